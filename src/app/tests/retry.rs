use super::*;
use crate::app::RequestError;
use crate::client::mock::SEED;

const KEY: &str = "keys: {pattern: item}";

#[test]
fn no_pause_is_longer_than_max_backoff() {
    block_on_paused(async {
        let apps = "retry: {attempts: 9, backoff: 40ms, max_backoff: 100ms}";
        let service = Service::with_apps(apps, KEY, "none").await;
        (0..9).for_each(|_| service.redis.script(&[(0, "-LOADING\r\n")]));
        assert_eq!(service.serve(0, None).await.1, Err(RequestError::Failed("LOADING")));
        let times = service.redis.times_of("GET");
        let pauses: Vec<_> = times.array_windows().map(|[before, after]| after - before).collect();
        assert!(pauses.len() == 8 && (20..=61).contains(&pauses[0]), "{pauses:?}");
        assert!(pauses[2..].iter().all(|pause| (50..=101).contains(pause)), "{pauses:?}");
    });
}

#[test]
fn no_pause_outlasts_the_trial() {
    block_on_paused(async {
        let service = Service::with_apps("retry: {attempts: 3, backoff: 1h}", KEY, "none").await;
        service.redis.stop(SEED);
        let (ms, outcome) = service.serve(0, None).await;
        assert_eq!((ms, outcome.is_ok()), (30_000, false));
    });
}

#[test]
fn a_timeout_is_retried_unless_that_is_switched_off() {
    for (timeouts, sent) in [(true, 2), (false, 1)] {
        block_on_paused(async {
            let apps = format!("timeout: 20ms, retry: {{attempts: 2, timeouts: {timeouts}}}");
            let service = Service::with_apps(&apps, KEY, "none").await;
            service.redis.script(&[(25, "$-1\r\n")]);
            assert_eq!(service.serve(0, None).await.1.is_ok(), timeouts);
            assert_eq!(service.redis.times_of("GET").len(), sent);
        });
    }
}

#[test]
fn a_pausing_request_can_hold_its_connection_and_a_full_pool_is_not_retried() {
    for (holds, expected) in
        [(true, RequestError::PoolTimeout), (false, RequestError::Failed("node unreachable"))]
    {
        block_on_paused(async {
            let apps = format!(
                "connections: 1, connect: lazy, pool_timeout: 0, \
                 retry: {{attempts: 2, backoff: 100ms, holds_connection: {holds}}}"
            );
            let service = Service::with_apps(&apps, KEY, "none").await;
            service.redis.stop(SEED);
            let (first, (ms, second)) = tokio::join!(service.serve(0, None), async {
                sleep_until_ms(10).await;
                service.serve(0, None).await
            });
            assert_eq!(first.1, Err(RequestError::Failed("node unreachable")));
            assert_eq!((second, ms == 10), (Err(expected), holds));
        });
    }
}
