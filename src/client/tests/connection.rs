use super::*;
use crate::client::Script;

fn pipelined() -> Settings {
    Settings { pipeline: 3, ..serial() }
}

#[test]
fn pipelined_replies_reach_their_commands_in_order() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, pipelined()).await;
        redis.script(&[(10, ":1\r\n")]);
        redis.script(&[(10, "-OOM no memory\r\n")]);
        redis.script(&[(12, ":3\r\n")]);
        let expected = [
            (10, Ok(Reply::Integer(1))),
            (10, Err(Failure::Refused("OOM"))),
            (12, Ok(Reply::Integer(3))),
        ];
        assert_eq!(get_many(&client, 3).await, expected);
        assert_eq!(redis.times_of("GET"), [0, 0, 0]);
    });
}

#[test]
fn a_reply_split_across_reads_is_delivered_with_its_last_byte() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, pipelined()).await;
        redis.script(&[(1, "$"), (2, "5\r\n12"), (3, "345\r"), (4, "\n:6")]);
        redis.script(&[(5, "7\r\n")]);
        let ended = get_many(&client, 2).await;
        let (4, Ok(Reply::Bulk(value))) = ended[0] else { panic!("{ended:?}") };
        assert_eq!(value.number(), Some(12345));
        assert_eq!(ended[1], (5, Ok(Reply::Integer(67))));
    });
}

#[test]
fn a_close_mid_pipeline_fails_all_in_flight_and_resends_none() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, pipelined()).await;
        redis.script(&[(1, ":1\r\n")]);
        redis.script(&[(2, "$5\r\nha")]);
        let (ended, ()) = tokio::join!(get_many(&client, 5), async {
            sleep_until_ms(3).await;
            redis.stop(SEED);
            redis.start(SEED);
        });
        let lost = (3, Err(Failure::ConnectionLost));
        // The fifth was still waiting, so it goes out on the new connection.
        assert_eq!(ended, [(1, Ok(Reply::Integer(1))), lost, lost, lost, (18, Ok(Reply::Nil))]);
        assert_eq!(redis.times_of("GET"), [0, 0, 0, 1, 8]);
    });
}

#[test]
fn the_reply_to_an_abandoned_command_goes_to_no_other() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, pipelined()).await;
        redis.script(&[(1, ":1\r\n")]);
        redis.script(&[(2, ":2\r\n")]);
        drop(send(&client, Op::Get, 1));
        assert_eq!(get_many(&client, 1).await, [(2, Ok(Reply::Integer(2)))]);
        assert_eq!(client.0.state.borrow().calls.0.len(), 0);
    });
}

#[test]
fn noscript_is_retried_with_eval() {
    block_on_paused(async {
        let redis = MockRedis::new(10);
        let client = connect(&redis, serial()).await;
        redis.script(&[(10, "-NOSCRIPT No matching script\r\n")]);
        redis.script(&[(10, ":1\r\n")]);
        let take = send(&client, Op::Run(Script::Take, 1), 1);
        assert_eq!(timed(take).await, (20, Ok(Reply::Integer(1))));
        assert_eq!([redis.times_of("EVALSHA"), redis.times_of("EVAL")], [[0], [10]]);
    });
}
