//! The origin's tables and connections, on a real MariaDB.

use futures_util::future::try_join_all;
use hotshard::internals::{Database, DatabaseError, Secret};

use crate::mariadb::{MariaDb, PASSWORD};
use crate::support::{hotshard, run};

async fn create(server: &MariaDb, connections: u32) -> Result<Database, DatabaseError> {
    Database::create(&Secret::new(server.url()), connections, &[12_000, 3]).await
}

#[tokio::test]
async fn every_product_starts_at_version_zero_and_keeps_its_newest_write() {
    let server = MariaDb::start(20).await;
    let database = create(&server, 2).await.unwrap();
    for (group, id) in [(0, 1), (0, 12_000), (1, 3)] {
        assert_eq!(database.read(group, id).await.unwrap(), Some(0));
    }
    for (group, id) in [(0, 0), (0, 12_001), (1, 4), (2, 1)] {
        assert_eq!(database.read(group, id).await.unwrap(), None);
    }
    database.write(1, 3, 7).await.unwrap();
    database.write(1, 3, 6).await.unwrap();
    assert_eq!(database.read(1, 3).await.unwrap(), Some(7));
    assert_eq!(database.read(0, 3).await.unwrap(), Some(0));
}

#[tokio::test]
async fn a_read_or_write_is_one_statement_on_a_connection_opened_up_front() {
    let mut server = MariaDb::start(600).await;
    let database = create(&server, 500).await.unwrap();
    assert_eq!(server.status("Threads_connected").await, 501);

    let counters = ["Com_select", "Com_update", "Com_admin_commands", "Connections"];
    let mut before = Vec::new();
    for counter in counters {
        before.push(server.status(counter).await);
    }
    for _ in 0..3 {
        try_join_all((1..=500).map(|id| database.read(0, id))).await.unwrap();
    }
    try_join_all((1..=200).map(|id| database.write(0, id, 1))).await.unwrap();
    for ((counter, before), added) in counters.into_iter().zip(before).zip([1500, 200, 0, 0]) {
        assert_eq!(server.status(counter).await - before, added, "{counter}");
    }
}

#[tokio::test]
async fn only_its_own_tables_are_dropped_even_if_nobody_asks() {
    let mut server = MariaDb::start(20).await;
    server.run("CREATE TABLE shop.product (id INT)").await;
    let (first, second) = (create(&server, 2).await.unwrap(), create(&server, 2).await.unwrap());
    assert_eq!(server.tables().await.len(), 7);

    first.drop_tables().await.unwrap();
    assert_eq!(server.tables().await.len(), 4);
    assert_eq!(second.read(0, 1).await.unwrap(), Some(0));
    drop(second);
    assert_eq!(server.tables().await, ["product"]);
}

#[tokio::test]
async fn a_fill_that_fails_leaves_no_table() {
    let mut server = MariaDb::start(20).await;
    server.run("REVOKE INSERT ON shop.* FROM app@localhost").await;
    let error = create(&server, 2).await.err().unwrap().to_string();
    assert!(error.contains("INSERT command denied"), "{error}");
    assert_eq!(server.tables().await, [""; 0]);
}

#[tokio::test]
async fn a_broken_connection_is_replaced() {
    let mut server = MariaDb::start(20).await;
    let database = create(&server, 3).await.unwrap();
    server.run("KILL USER app").await;
    // A query that was already on a dying connection fails, and is not sent twice.
    for _ in 0..3 {
        let _ = database.read(0, 1).await;
    }
    let reads = try_join_all((1..=3).map(|id| database.read(0, id))).await.unwrap();
    assert_eq!(reads, [Some(0); 3]);
}

#[tokio::test]
async fn too_few_connections_and_a_wrong_password_are_named_without_the_password() {
    let mut server = MariaDb::start(20).await;
    let wrong = Secret::new(server.url().replace(PASSWORD, &format!("{PASSWORD}2")));
    let denied = Database::create(&wrong, 1, &[]).await.err().unwrap();
    let crowded = create(&server, 50).await.err().unwrap();
    assert!(denied.to_string().contains("Access denied"), "{denied}");
    assert!(crowded.to_string().contains("Raise its max_connections"), "{crowded}");
    assert!(!format!("{denied} {denied:?} {crowded} {crowded:?}").contains(PASSWORD));
    assert_eq!(server.tables().await, [""; 0]);
}

#[tokio::test]
async fn writes_are_seen_by_other_connections_where_autocommit_is_off() {
    let mut server = MariaDb::start(20).await;
    server.run("SET GLOBAL autocommit = 0").await;
    let database = create(&server, 4).await.unwrap();
    database.write(0, 1, 7).await.unwrap();
    let reads = try_join_all((0..8).map(|_| database.read(0, 1))).await.unwrap();
    assert_eq!(reads, [Some(7); 8]);
}

#[tokio::test]
async fn a_pool_that_would_crowd_other_clients_out_is_refused_before_it_is_opened() {
    let mut server = MariaDb::start(151).await;
    let yaml = format!(
        "origin: {{url: '{}'}}\nkeys: {{count: 9}}\nphases: {{duration: 100ms, rate: 10}}",
        server.url()
    );
    for pool in [500, 145] {
        run(&yaml, &["--set", &format!("origin.connections={pool}")])
            .assert_stopped(2, "has room for 135");
    }
    server.run("ALTER USER app@localhost WITH MAX_USER_CONNECTIONS 20").await;
    run(&yaml, &["--set", "origin.connections=20"]).assert_stopped(2, "has room for 15");
    assert!(server.status("Max_used_connections").await < 5);
    run(&yaml, &["--set", "origin.connections=15", "--repeat", "2"]).trials::<2>();
}

#[tokio::test]
async fn the_rows_follow_the_requests_and_are_shown_and_bounded_first() {
    let mut server = MariaDb::start(20).await;
    let yaml = format!(
        "origin: {{url: '{}', connections: 2, timeout: 20s}}\napps: {{pool_timeout: 20s, timeout: 20s}}
keys: {{count: 500M, zipf: 0, preload: 0, writes: 20%}}\nphases: {{duration: 1s, rate: 100}}",
        server.url()
    );
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("s.yaml"), &yaml).unwrap();
    let check = hotshard(dir.path()).args(["check", "s.yaml"]).output().unwrap();
    assert!(String::from_utf8(check.stdout).unwrap().contains("201 rows"));
    run(&yaml, &["--set", "phases.duration=24h", "--scale", "2"])
        .assert_stopped(2, "at most 10,000,000 rows");

    let written = server.status("Handler_write").await;
    let [trial] = run(&yaml, &[]).trials();
    assert_eq!((trial.total.ok, trial.total.stale), (trial.total.offered, Some(0)));
    assert_eq!(server.status("Handler_write").await - written, 2 * 201 + 16);
}
