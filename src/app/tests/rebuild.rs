use super::*;
use crate::app::{Found, RequestError, Source};

const READ: Option<NonZeroU64> = None;

async fn cache(mitigation: &str) -> Service {
    let sections = "origin: {latency: 100ms, timeout: 1s}, keys: {pattern: item, ttl: 2s}";
    Service::start(sections, mitigation).await
}

fn found(version: u64, source: Source) -> Outcome {
    Ok(Served::Read(Found { version: Some(version), source }))
}

/// The origin's queries since the last call.
fn take_queries(service: &Service) -> u64 {
    service.origin.as_ref().unwrap().take_usage().queries[0]
}

/// Fills the cache, then reads every 10 ms until well past the expiry. Returns the misses.
async fn misses_across_an_expiry(service: &Service) -> usize {
    service.serve(0, READ).await.1.unwrap();
    take_queries(service);
    let reads = (20..300).map(async |step| {
        sleep_until_ms(step * 10).await;
        service.serve(0, READ).await
    });
    let ended = join_all(reads).await;
    assert!(ended.iter().all(|(_, outcome)| outcome.is_ok()));
    count(&ended, found(0, Source::Miss))
}

#[test]
fn with_no_mitigation_every_miss_queries_the_origin() {
    block_on_paused(async {
        let service = cache("none").await;
        // GET, the query, SET.
        assert_eq!(service.burst(READ).await, [(102, found(0, Source::Miss)); 20]);
        assert_eq!(take_queries(&service), 20);
    });
}

#[test]
fn single_flight_queries_the_origin_once_per_app() {
    block_on_paused(async {
        let service = cache("single_flight").await;
        assert_eq!(service.burst(READ).await, [(102, found(0, Source::Miss)); 20]);
        assert_eq!(take_queries(&service), 4);
    });
}

#[test]
fn mutex_queries_the_origin_once_for_many_misses() {
    block_on_paused(async {
        let service = cache("{rebuild: mutex}").await;
        let ended = service.burst(READ).await;
        assert_eq!(count(&ended, found(0, Source::Miss)), 20);
        assert_eq!(take_queries(&service), 1);
        // GET, the lock, a second GET, the query; then the fill and the unlock.
        assert_eq!(service.redis.times_of("SET run:item"), [103]);
        assert_eq!(service.redis.times_of("EVALSHA run:item:lock")[0], 104);
        assert_eq!(ended[0].0, 104);
        // The others poll, with a random pause of at most 75 ms and two round trips in between.
        assert!(ended[19].0 <= 104 + 77, "{ended:?}");
    });
}

#[test]
fn mutex_waiters_give_up_after_the_origin_timeout() {
    block_on_paused(async {
        let service = cache("{rebuild: mutex}").await;
        service.redis.set_number("run:item:lock", 1);
        let ended = service.burst(READ).await;
        assert_eq!(count(&ended, Err(RequestError::Timeout)), 20);
        assert!(ended.iter().all(|(ms, _)| (1001..=1001 + 77).contains(ms)), "{ended:?}");
        assert_eq!(take_queries(&service), 0);
    });
}

#[test]
fn logical_expiry_serves_the_stale_value_while_one_request_refreshes() {
    block_on_paused(async {
        let service = cache("{rebuild: logical_expiry}").await;
        service.serve(0, READ).await.1.unwrap();
        service.origin.as_ref().unwrap().lease().await.write(service.key, 7, 0.0).await.unwrap();
        take_queries(&service);

        sleep_until_ms(3000).await;
        assert_eq!(service.burst(READ).await, [(3001, found(0, Source::Redis)); 20]);
        sleep_until_ms(3100).await;
        assert_eq!(service.burst(READ).await, [(3101, found(0, Source::Redis)); 20]);
        sleep_until_ms(3104).await;
        assert_eq!(service.burst(READ).await, [(3105, found(7, Source::Redis)); 20]);
        sleep_until_ms(4000).await;
        assert_eq!(service.redis.times_of("SET run:item"), [103, 3103]);
        assert_eq!(take_queries(&service), 1);
    });
}

#[test]
fn with_no_mitigation_reads_miss_from_the_expiry_until_the_first_fill() {
    block_on_paused(async {
        let service = cache("none").await;
        // The key expires at 2101, and the read at 2110 fills it at 2211.
        assert_eq!(misses_across_an_expiry(&service).await, 11);
        assert_eq!(take_queries(&service), 11);
    });
}

#[test]
fn early_refresh_refills_once_shortly_before_the_expiry() {
    block_on_paused(async {
        let service = cache("{rebuild: early_refresh}").await;
        assert_eq!(misses_across_an_expiry(&service).await, 0);
        assert_eq!(take_queries(&service), 1);
        // The seed picks the time: within a few query times of the expiry at 2101.
        let fills = service.redis.times_of("SET run:item");
        std::assert_matches!(fills[..], [101, 1600..2101]);
    });
}
