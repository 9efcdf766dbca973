use super::*;

#[test]
fn l1_memory_is_the_size_of_the_reply_whatever_the_scenario_says() {
    let hash = "keys: {pattern: item, kind: custom, read: [HGETALL, $key]}";
    for (keys, reply, bytes) in [
        ("keys: {pattern: item, size: 1MB}", "$10\r\n0123456789\r\n", 10),
        ("keys: {pattern: item, kind: counter}", "$2\r\n42\r\n", 2),
        (hash, "*2\r\n$4\r\nname\r\n$3\r\nmug\r\n", 7),
    ] {
        block_on_paused(async {
            let service = Service::start(keys, "l1_cache").await;
            service.redis.script(&[(1, reply)]);
            service.serve(0, None).await.1.unwrap();
            assert_eq!(service.apps[0].memory(), bytes, "{keys}");
        });
    }
}

#[test]
fn the_peak_of_l1_memory_outlasts_an_invalidation_and_a_restart() {
    block_on_paused(async {
        let keys = "keys: {pattern: item, size: 300B}, origin: {latency: 1ms}";
        let service = Service::start(keys, "l1_cache").await;
        service.serve(0, None).await.1.unwrap();
        service.apps[0].invalidate(service.key);
        assert_eq!(service.apps[0].memory(), 300);
        assert_eq!(service.apps[0].restart().memory(), 300);
    });
}
