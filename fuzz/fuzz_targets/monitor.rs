//! Any bytes as a MONITOR line, and as a whole log.

#![no_main]

use hotshard::internals::{Log, MonitorParser};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut fresh, mut used) = (MonitorParser::default(), MonitorParser::default());
    used.parse(br#"1.000000 [0 lua] "MGET" "a" "b""#).unwrap();
    let keys = fresh.parse(bytes).map(|line| line.keys().collect::<Vec<_>>());
    assert_eq!(keys, used.parse(bytes).map(|line| line.keys().collect()));
    assert!(keys.unwrap_or_default().concat().len() <= bytes.len());

    if let Ok(mut log) = Log::open(bytes) {
        while let Some(request) = log.next_request().unwrap() {
            assert!(request.key.len() <= bytes.len());
        }
    }
});
