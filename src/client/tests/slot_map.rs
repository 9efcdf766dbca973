use super::*;
use crate::workload::keyspace::Slot;

/// Two shards with a replica each. Port 7000 has all but the last slot, and so every test key.
async fn cluster() -> (MockRedis, Client) {
    let redis = MockRedis::new(10);
    redis.set_slots(&[(0, 16382, &[7000, 7002]), (16383, 16383, &[7001, 7003])]);
    let client = connect(&redis, serial()).await;
    let cluster = client.0.router.cluster.clone();
    tokio::task::spawn_local(async move { cluster.follow(None).await });
    (redis, client)
}

fn redirect(code: &str, port: u16) -> String {
    format!("-{code} {} 127.0.0.1:{port}\r\n", Slot::of(b"run:k:1").index())
}

fn get_at(ms: u64, port: u16) -> (u64, u16, String) {
    (ms, port, "GET run:k:1".into())
}

/// By shard number.
fn primaries(client: &Client) -> Vec<String> {
    client.0.router.cluster.primaries().iter().map(|node| node.address.to_string()).collect()
}

#[test]
fn moved_is_followed_at_once_and_triggers_a_refresh() {
    block_on_paused(async {
        let (redis, client) = cluster().await;
        let mut topology = client.0.router.cluster.watch_topology();
        redis.set_slots(&[(0, 0, &[7000, 7002]), (1, 16383, &[7001, 7003])]);
        redis.script(&[(10, &redirect("MOVED", 7001))]);
        assert_eq!(get_many(&client, 1).await, [(20, Ok(Reply::Nil))]);
        topology.changed().await.unwrap();
        assert_eq!(now_ms(), 100, "refreshes are at least 100 ms apart");
        sleep_until_ms(101).await;
        get_many(&client, 1).await;
        assert_eq!(redis.log(), [get_at(0, 7000), get_at(10, 7001), get_at(101, 7001)]);
    });
}

#[test]
fn ask_redirects_one_command_and_triggers_no_refresh() {
    block_on_paused(async {
        let (redis, client) = cluster().await;
        // A refresh would pick this up, and reroute the second GET.
        redis.set_slots(&[(0, 0, &[7000, 7002]), (1, 16383, &[7001, 7003])]);
        redis.script(&[(10, &redirect("ASK", 7001))]);
        redis.script(&[(10, "+OK\r\n")]);
        redis.script(&[(10, ":7\r\n")]);
        assert_eq!(get_many(&client, 1).await, [(20, Ok(Reply::Integer(7)))]);
        sleep_until_ms(500).await;
        get_many(&client, 1).await;
        let asking = (10, 7001, "ASKING".into());
        assert_eq!(redis.log(), [get_at(0, 7000), asking, get_at(10, 7001), get_at(500, 7000)]);
    });
}

#[test]
fn a_redirect_loop_fails_after_five_redirects() {
    block_on_paused(async {
        let (redis, client) = cluster().await;
        for port in [7001, 7000].repeat(5) {
            redis.script(&[(10, &redirect("MOVED", port))]);
        }
        assert_eq!(get_many(&client, 1).await, [(60, Err(Failure::Refused("MOVED")))]);
        assert_eq!(redis.times_of("GET"), [0, 10, 20, 30, 40, 50]);
    });
}

#[test]
fn a_refresh_after_a_failover_keeps_shard_numbers() {
    block_on_paused(async {
        let (redis, client) = cluster().await;
        let mut topology = client.0.router.cluster.watch_topology();
        assert_eq!(primaries(&client), ["127.0.0.1:7000", "127.0.0.1:7001"]);
        sleep_until_ms(150).await;
        // Slot 0 moves too, so that numbering the shards in slot order would swap them.
        let other: &[u16] = &[7001, 7003];
        redis.set_slots(&[(0, 0, other), (1, 16382, &[7002]), (16383, 16383, other)]);
        redis.stop(7000);
        topology.changed().await.unwrap();
        assert_eq!(now_ms(), 150, "the lost connection triggers the refresh");
        assert_eq!(primaries(&client), ["127.0.0.1:7002", "127.0.0.1:7001"]);
        sleep_until_ms(151).await;
        assert_eq!(get_many(&client, 1).await, [(161, Ok(Reply::Nil))]);
        assert_eq!(redis.log(), [get_at(151, 7002)]);
    });
}
