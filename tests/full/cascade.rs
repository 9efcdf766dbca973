//! The second half of the incident, against a real database.

use crate::mariadb::{MariaDb, PASSWORD};
use crate::support::run;

#[tokio::test]
async fn a_dead_shard_floods_the_database_and_both_count_the_same_queries() {
    let mut database = MariaDb::start(50).await;
    database.run("SET GLOBAL log_output = 'TABLE', general_log = ON").await;
    // 20 connections at 100 ms serve 200 queries a second, and the dead shard's keys bring 900.
    let yaml = format!(
        "
redis: {{shards: 3}}
apps: {{pool_timeout: 10s, timeout: 10s}}
origin: {{url: '{}', connections: 20, latency: 100ms, timeout: 1s}}
keys:
  - {{name: products, pattern: 'product:$id', count: 1000, weight: 1, writes: 5%}}
  - {{name: orders, pattern: 'order:$id', count: 100000, zipf: 0, weight: 1, preload: 0%}}
phases:
  - {{name: calm, duration: 2s, rate: 100}}
  - {{name: outage, duration: 4s, rate: 1000, hot: {{key: 'product:123456', share: 90%}}}}
faults: [{{at: 2s, kill: hot-primary}}]
",
        database.url()
    );
    let ran = run(&yaml, &[]);
    let [trial] = ran.trials();

    let origin = trial.origin.as_ref().unwrap();
    assert!(origin.real && origin.peak_in_use == 20 && origin.peak_waiting > 100, "{origin:?}");
    assert!(trial.phases[0].stats.success() > Some(0.9));
    assert!(trial.groups[1].stats.success() < Some(0.75), "orders never touch the hot product");

    let mut logged = async |pattern: &str| {
        let count =
            format!("SELECT COUNT(*) FROM mysql.general_log WHERE argument LIKE '{pattern}'");
        database.column::<u64>(&count).await[0]
    };
    let (joins, updates) = (logged("SELECT s.%JOIN%JOIN%").await, logged("UPDATE %").await);
    assert!(joins > 100 && updates > 0);
    assert_eq!(origin.queries, joins + updates);

    assert_eq!(database.tables().await, [""; 0]);
    let result = std::fs::read_to_string(ran.out().join("result.json")).unwrap();
    assert!(![result, ran.stdout, ran.stderr].concat().contains(PASSWORD));
}
