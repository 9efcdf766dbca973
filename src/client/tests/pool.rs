use super::*;

const NIL: Result<Reply, Failure> = Ok(Reply::Nil);

#[test]
fn commands_wait_in_order_for_a_free_slot() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, serial()).await;
        let answers = join_all([1, 2, 3].map(|id| send(&client, Op::Get, id))).await;
        let waits: Vec<_> = answers.iter().map(|answer| answer.waited.get().as_millis()).collect();
        assert_eq!(waits, [0, 10, 20]);
        let sent = [1, 2, 3].map(|id| redis.times_of(&format!("GET run:k:{id}")));
        assert_eq!(sent, [[0], [10], [20]]);
        assert_eq!(now_ms(), 30);
    });
}

#[test]
fn the_pool_has_connections_times_pipeline_slots() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, Settings { connections: 2, pipeline: 3, ..serial() }).await;
        get_many(&client, 8).await;
        assert_eq!(redis.times_of("GET"), [0, 0, 0, 0, 0, 0, 10, 10]);
    });
}

#[test]
fn a_command_that_waits_for_pool_timeout_fails_unsent() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, Settings { pool_timeout: MS * 15, ..serial() }).await;
        // Out of step with the pool's periodic check.
        sleep_until_ms(2).await;
        let expected = [(12, NIL), (22, NIL), (17, Err(Failure::PoolTimeout))];
        assert_eq!(get_many(&client, 3).await, expected);
        sleep_until_ms(100).await;
        assert_eq!(redis.times_of("GET"), [2, 12]);
    });
}

#[test]
fn a_zero_pool_timeout_fails_at_once_when_the_pool_is_full() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, Settings { pool_timeout: Duration::ZERO, ..serial() }).await;
        assert_eq!(get_many(&client, 2).await, [(10, NIL), (0, Err(Failure::PoolTimeout))]);
    });
}

#[test]
fn on_a_kept_connection_a_timed_out_command_holds_its_slot_and_its_late_reply_is_discarded() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client =
            connect(&redis, Settings { timeout: MS * 30, on_timeout: OnTimeout::Keep, ..serial() })
                .await;
        redis.script(&[(50, ":1\r\n")]);
        redis.script(&[(25, ":2\r\n")]);
        // The second command's timeout runs from when it is sent.
        let expected = [(30, Err(Failure::Timeout)), (75, Ok(Reply::Integer(2)))];
        assert_eq!(get_many(&client, 2).await, expected);
        assert_eq!(redis.times_of("GET"), [0, 50]);
    });
}

#[test]
fn it_reconnects_5_ms_after_a_loss_then_every_100_ms() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, serial()).await;
        sleep_until_ms(20).await;
        redis.stop(SEED);
        sleep_until_ms(150).await;
        redis.start(SEED);
        sleep_until_ms(224).await;
        assert_eq!(get_many(&client, 1).await, [(224, Err(Failure::Unreachable))]);
        sleep_until_ms(226).await;
        assert_eq!(get_many(&client, 1).await, [(236, NIL)]);
        // The first is for discovery.
        assert_eq!(redis.connect_times(), [0, 0, 25, 125, 225]);
    });
}

#[test]
fn waiting_commands_fail_as_soon_as_the_reconnect_is_refused() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, serial()).await;
        let (ended, ()) = tokio::join!(get_many(&client, 2), async {
            sleep_until_ms(3).await;
            redis.stop(SEED);
        });
        assert_eq!(ended, [(3, Err(Failure::ConnectionLost)), (8, Err(Failure::Unreachable))]);
    });
}
