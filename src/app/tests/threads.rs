use super::*;
use crate::app::RequestError;

const ONE_THREAD: &str = "workers: 1, pool_timeout: 50ms";
const KEY: &str = "keys: {pattern: item}";

fn take_demand(service: &Service) -> u64 {
    service.apps[0].thread.router.take_traffic()[0].demand
}

/// The demand of one request that never gets the app's thread.
async fn demand_when_starved(service: &Service, write: Option<NonZeroU64>) -> u64 {
    let _taken = service.apps[0].threads.as_ref().unwrap().try_acquire().unwrap();
    take_demand(service);
    assert_eq!(service.serve(0, write).await.1, Err(RequestError::ThreadTimeout));
    take_demand(service)
}

#[test]
fn a_request_that_gets_no_thread_counts_the_commands_that_it_would_have_sent() {
    let counter = "keys: {pattern: item, kind: counter}";
    let stock = "keys: {pattern: item, kind: stock, units: 9}";
    for (keys, mitigation, read, write) in [
        (KEY, "none", 1, 1),
        (KEY, "{scattering: {copies: 3}}", 1, 3),
        (counter, "{buckets: {count: 4}}", 4, 1),
        (stock, "{buckets: {count: 4}}", 4, 1),
    ] {
        block_on_paused(async {
            let service = Service::with_apps(ONE_THREAD, keys, mitigation).await;
            assert_eq!(demand_when_starved(&service, None).await, read);
            assert_eq!(demand_when_starved(&service, Some(NonZeroU64::MIN)).await, write);
        });
    }
}

#[test]
fn a_read_that_l1_would_have_answered_is_no_demand() {
    block_on_paused(async {
        let service = Service::with_apps(ONE_THREAD, KEY, "{l1_cache: {ttl: 1s}}").await;
        service.redis.set_number("run:item", 1);
        service.serve(0, None).await.1.unwrap();
        assert_eq!(demand_when_starved(&service, None).await, 0);
        sleep_until_ms(2000).await;
        assert_eq!(demand_when_starved(&service, None).await, 1);
    });
}

#[test]
fn a_request_that_waits_for_a_thread_is_counted_once_and_as_it_arrives() {
    block_on_paused(async {
        let service = Service::with_apps(ONE_THREAD, KEY, "none").await;
        let midway = async {
            sleep_until_ms(2).await;
            take_demand(&service)
        };
        let (_, early) = tokio::join!(service.burst(None), midway);
        assert_eq!((early, take_demand(&service)), (20, 0));
    });
}
