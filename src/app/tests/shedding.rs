use super::*;
use crate::app::RequestError;

const SHED: Outcome = Err(RequestError::Shed);
const FAILED: Outcome = Err(RequestError::REFUSED_LATE);
const KEY: &str = "keys: {pattern: item}";
const BREAKER: &str = "circuit_breaker: {requests: 1}";

#[test]
fn a_request_that_waited_for_a_thread_before_it_was_refused_has_failed() {
    block_on_paused(async {
        let limit = "{rate_limit: {total: 4, burst: 4}}";
        let service = Service::with_apps("workers: 1", KEY, limit).await;
        let ended = join_all([service.serve(0, None), service.serve(0, None)]).await;
        assert_eq!(ended[1], (1, FAILED));
        assert_eq!(service.serve(0, None).await, (1, SHED));
    });
}

#[test]
fn a_request_that_waited_for_the_limiter_and_then_met_an_open_breaker_has_failed() {
    block_on_paused(async {
        let both = format!("{{rate_limit: {{total: 4, burst: 4, max_wait: 5s}}, {BREAKER}}}");
        let service = Service::start(KEY, &both).await;
        service.redis.script(&[(1, "-OOM\r\n")]);
        service.serve(0, None).await.1.unwrap_err();
        assert_eq!(service.serve(0, None).await, (1000, FAILED));
    });
}

#[test]
fn a_miss_that_the_origins_breaker_refuses_has_failed_and_so_have_those_who_shared_it() {
    block_on_paused(async {
        let sections = format!("{KEY}, origin: {{latency: 1s, timeout: 10ms}}");
        let service =
            Service::start(&sections, &format!("{{single_flight: true, {BREAKER}}}")).await;
        assert_eq!(service.serve(0, None).await, (11, Err(RequestError::Timeout)));
        let ended = join_all([service.serve(0, None), service.serve(0, None)]).await;
        assert_eq!(ended, [(12, FAILED); 2]);
    });
}

#[test]
fn a_write_that_is_shed_invalidates_nothing() {
    block_on_paused(async {
        let mitigation = format!("{{l1_cache: {{ttl: 1s}}, {BREAKER}}}");
        let service = Service::start(KEY, &mitigation).await;
        service.redis.set_number("run:item", 1);
        service.serve(0, None).await.1.unwrap();
        service.redis.script(&[(1, "-OOM\r\n")]);
        service.apps[0].serve(Key::absent(0, 1), None, &mut Timings::default()).await.unwrap_err();
        assert_eq!(service.serve(0, Some(NonZeroU64::MIN)).await.1, SHED);
        assert!(service.serve(0, None).await.1.is_ok(), "the key is still in L1");
    });
}
