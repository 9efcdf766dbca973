//! The ways in which client libraries differ.

use super::*;

const NIL: Result<Reply, Failure> = Ok(Reply::Nil);

/// When the client tried to connect, after discovery.
fn connects(redis: &MockRedis) -> Vec<u64> {
    redis.connect_times()[1..].to_vec()
}

#[test]
fn a_timeout_closes_the_connection_and_the_next_command_pays_for_another() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, settings("connections: 1, timeout: 30ms, handshake: 3")).await;
        redis.delay_pings(12);
        redis.script(&[(50, ":1\r\n")]);
        assert_eq!(get_many(&client, 1).await, [(30, Err(Failure::Timeout))]);
        sleep_until_ms(100).await;
        // Each round trip has its own timeout, so the three may take longer than one.
        assert_eq!(get_many(&client, 1).await, [(146, NIL)]);
        assert_eq!(connects(&redis), [0, 100]);
        assert_eq!(client.0.router.take_traffic()[0].connections, 1);
    });
}

#[test]
fn a_slow_handshake_times_its_command_out_unsent_and_the_next_tries_again() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let apps = "connections: 1, timeout: 30ms, handshake: 1, connect: lazy";
        let client = connect(&redis, settings(apps)).await;
        redis.delay_pings(40);
        let unsent = Err(Failure::ConnectTimeout);
        assert_eq!(get_many(&client, 2).await, [(30, unsent), (60, unsent)]);
        assert_eq!((connects(&redis), redis.log()), (vec![0, 30], vec![]));
    });
}

#[test]
fn a_lazy_pool_grows_only_when_every_open_connection_is_busy() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client =
            connect(&redis, settings("connections: 3, connect: lazy, pool_timeout: 0")).await;
        for _ in 0..2 {
            get_many(&client, 1).await;
        }
        assert_eq!(connects(&redis), [0]);
        let expected = [(30, NIL), (30, NIL), (30, NIL), (20, Err(Failure::PoolTimeout))];
        assert_eq!(get_many(&client, 4).await, expected);
        assert_eq!(connects(&redis), [0, 20, 20]);
    });
}

#[test]
fn a_lazy_pool_tries_a_dead_node_once_for_each_command() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, settings("connect: lazy")).await;
        redis.stop(SEED);
        assert_eq!(get_many(&client, 3).await, [(0, Err(Failure::Unreachable)); 3]);
        sleep_until_ms(500).await;
        redis.start(SEED);
        assert_eq!(get_many(&client, 1).await, [(510, NIL)]);
        assert_eq!(connects(&redis), [0, 0, 0, 500]);
    });
}

#[test]
fn each_request_opens_a_connection_and_its_later_commands_use_it() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, settings("connect: per_request")).await;
        for is_first in [true, false, true, true] {
            let answer = client.send_in_request(0, Op::Get.on(key(&client, 1)), is_first).await;
            assert_eq!(answer.reply, NIL);
        }
        assert_eq!(connects(&redis), [0, 20, 30]);
    });
}

#[test]
fn a_multiplexed_connection_takes_every_command_and_outlives_their_timeouts() {
    block_on_paused(async {
        let redis = MockRedis::new(50);
        let apps = "connections: 1, pipeline: unlimited, timeout: 30ms, connect: lazy";
        let client = connect(&redis, settings(apps)).await;
        assert_eq!(get_many(&client, 500).await, [(30, Err(Failure::Timeout)); 500]);
        get_many(&client, 1).await;
        assert_eq!((connects(&redis), redis.times_of("GET").len()), (vec![0], 501));
    });
}

#[test]
fn queued_commands_wait_out_the_backoff_and_a_write_in_flight_is_sent_again() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let apps = "connections: 1, pipeline: unlimited, timeout: none, when_down: queue, \
                    retry: {backoff: 50ms, max_backoff: 150ms}";
        let client = connect(&redis, settings(apps)).await;
        let (write, read) = (send(&client, Op::IncrBy(1), 1), send(&client, Op::Get, 2));
        sleep_until_ms(5).await;
        redis.stop(SEED);
        sleep_until_ms(320).await;
        redis.start(SEED);
        let (write, read) = (write.await, read.await);
        assert_eq!((write.reply, write.lost), (Ok(Reply::Integer(2)), 1));
        assert_eq!((read.reply, read.lost, now_ms()), (NIL, 0, 470));
        assert_eq!(connects(&redis), [0, 10, 60, 160, 310, 460]);
    });
}

#[test]
fn a_queued_command_times_out_and_is_never_sent() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, settings("when_down: queue, pool_timeout: 50ms")).await;
        redis.stop(SEED);
        sleep_until_ms(20).await;
        assert_eq!(get_many(&client, 1).await, [(70, Err(Failure::PoolTimeout))]);
        redis.start(SEED);
        sleep_until_ms(500).await;
        assert_eq!(redis.log(), []);
    });
}

#[test]
fn readonly_closes_the_connection_unless_it_is_kept() {
    for (choice, expected) in [("reconnect", vec![0, 10]), ("keep", vec![0])] {
        block_on_paused(async {
            let redis = MockRedis::new(10);
            let apps = format!("connections: 1, on_readonly: {choice}");
            let client = connect(&redis, settings(&apps)).await;
            redis.script(&[(10, "-READONLY a replica\r\n")]);
            let refused = (10, Err(Failure::Refused("READONLY")));
            assert_eq!(get_many(&client, 2).await, [refused, (20, NIL)]);
            assert_eq!(connects(&redis), expected);
        });
    }
}

#[test]
fn a_timeout_behind_a_cut_link_frees_the_connection() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, settings("connections: 1, timeout: 30ms")).await;
        let node = client.0.router.cluster.node(0);
        node.link.cut();
        let expected = [(30, Err(Failure::Timeout)), (60, Err(Failure::ConnectTimeout))];
        assert_eq!(get_many(&client, 2).await, expected);
        node.link.mend();
        assert_eq!(get_many(&client, 1).await, [(70, NIL)]);
    });
}

#[test]
fn a_client_finds_the_new_primary_when_its_refresh_says() {
    let cases = [
        ("{every: none}", Some(1100..=1300)),
        // The timer of the first of eight apps fires after an eighth of its period.
        ("{on_error: false, every: 16s}", Some(2000..=2100)),
        ("{on_error: false, every: none}", None),
        ("never", None),
    ];
    for (refresh, expected) in cases {
        block_on_paused(async {
            let redis = MockRedis::new(10);
            redis.set_slots(&[(0, 16382, &[7000, 7002]), (16383, 16383, &[7001])]);
            let client = connect(&redis, settings(&format!("refresh: {refresh}"))).await;
            let cluster = client.0.router.cluster.clone();
            tokio::task::spawn_local(async move { cluster.follow(None).await });
            redis.stop(7000);
            for ms in (100..4000).step_by(50) {
                sleep_until_ms(ms).await;
                if ms == 1100 {
                    redis.set_slots(&[(0, 16382, &[7002]), (16383, 16383, &[7001])]);
                }
                get_many(&client, 1).await;
            }
            let found = redis.times_of("GET").first().copied();
            let is_right = match (found, &expected) {
                (Some(ms), Some(range)) => range.contains(&ms),
                (found, expected) => found.is_none() && expected.is_none(),
            };
            assert!(is_right, "{refresh}: {found:?}");
        });
    }
}
