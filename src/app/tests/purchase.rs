use super::*;
use crate::app::RequestError;

const BUY: Option<NonZeroU64> = Some(NonZeroU64::MIN);
const BOUGHT: Outcome = Ok(Served::Bought);
const SOLD_OUT: Outcome = Ok(Served::SoldOut);
const STOCK: &str = "run:item";

async fn shop(purchase: &str, units: i64) -> Service {
    let keys = format!("keys: {{pattern: item, kind: stock, units: {units}, writes: 100%}}");
    let service = Service::start(&keys, &format!("{{purchase: {purchase}}}")).await;
    service.redis.set_number(STOCK, units);
    service
}

#[test]
fn naive_oversells_when_buyers_interleave() {
    block_on_paused(async {
        let service = shop("naive", 5).await;
        assert_eq!(service.burst(BUY).await, [(2, BOUGHT); 20]);
        assert_eq!(service.redis.number(STOCK), Some(-15));
    });
}

#[test]
fn naive_sells_exactly_the_stock_to_one_buyer_at_a_time() {
    block_on_paused(async {
        let service = shop("naive", 2).await;
        for expected in [(2, BOUGHT), (4, BOUGHT), (5, SOLD_OUT)] {
            assert_eq!(service.serve(0, BUY).await, expected);
        }
        assert_eq!(service.redis.number(STOCK), Some(0));
    });
}

#[test]
fn lua_and_local_quota_do_not_oversell_when_buyers_interleave() {
    for (purchase, took) in [("lua", 1), ("{local_quota: {batch: 2}}", 2)] {
        block_on_paused(async {
            let service = shop(purchase, 5).await;
            let ended = service.burst(BUY).await;
            assert_eq!((count(&ended, BOUGHT), count(&ended, SOLD_OUT)), (5, 15), "{purchase}");
            assert_eq!(service.redis.number(STOCK), Some(0), "{purchase}");
            assert_eq!(now_ms(), took, "{purchase}");
        });
    }
}

#[test]
fn local_quota_sells_a_batch_from_memory_and_returns_the_rest_at_shutdown() {
    block_on_paused(async {
        let service = shop("{local_quota: {batch: 10}}", 100).await;
        assert_eq!(service.burst(BUY).await, [(1, BOUGHT); 20]);
        assert_eq!(service.redis.times_of("EVALSHA"), [0; 4]);
        assert_eq!(service.redis.number(STOCK), Some(60));

        sleep_until_ms(200).await;
        assert_eq!(service.redis.times_of("INCRBY"), [101; 4]);
        assert_eq!(service.redis.number("run:item:sales"), Some(20));

        join_all(service.apps.iter().map(|app| app.shut_down())).await;
        assert_eq!(service.redis.number(STOCK), Some(80));
    });
}

#[test]
fn local_quota_strands_the_units_of_an_app_that_crashes() {
    block_on_paused(async {
        let mut service = shop("{local_quota: {batch: 10}}", 10).await;
        assert_eq!(service.serve(0, BUY).await, (1, BOUGHT));
        service.apps[0] = service.apps[0].restart();
        assert_eq!(service.serve(0, BUY).await, (2, SOLD_OUT));
        service.apps[0].shut_down().await;
        assert_eq!(service.redis.number(STOCK), Some(0));
    });
}

#[test]
fn local_quota_rechecks_an_empty_stock_only_after_100_ms() {
    block_on_paused(async {
        let service = shop("{local_quota: {batch: 1}}", 1).await;
        assert_eq!(service.serve(0, BUY).await, (1, BOUGHT));
        assert_eq!(service.serve(0, BUY).await, (2, SOLD_OUT));
        service.apps[1].give_back(service.key, 1).await.unwrap();
        sleep_until_ms(101).await;
        assert_eq!(service.serve(0, BUY).await, (101, SOLD_OUT));
        sleep_until_ms(102).await;
        assert_eq!(service.serve(0, BUY).await, (103, BOUGHT));
    });
}

#[test]
fn every_way_of_purchase_remembers_a_sell_out_until_the_app_itself_gives_a_unit_back() {
    for purchase in ["naive", "lua", "{local_quota: {batch: 1}}"] {
        block_on_paused(async {
            let service = shop(purchase, 1).await;
            assert_eq!(service.serve(0, BUY).await.1, BOUGHT);
            assert_eq!(service.serve(0, BUY).await.1, SOLD_OUT);
            let commands = service.redis.log().len();
            assert_eq!(service.serve(0, BUY).await.1, SOLD_OUT);
            assert_eq!(service.redis.log().len(), commands, "{purchase}");

            service.apps[0].give_back(service.key, 1).await.unwrap();
            assert_eq!(service.serve(0, BUY).await.1, BOUGHT, "{purchase}");
        });
    }
}

#[test]
fn a_purchase_that_times_out_is_counted_as_unknown() {
    block_on_paused(async {
        let service = shop("lua", 5).await;
        service.redis.script(&[(1000, ":1\r\n")]);
        let mut timings = Timings::default();
        let outcome = service.apps[0].serve(service.key, BUY, &mut timings).await;
        assert_eq!((now_ms(), outcome), (250, Err(RequestError::Timeout)));
        assert_eq!(timings.unknown, 1);
    });
}
