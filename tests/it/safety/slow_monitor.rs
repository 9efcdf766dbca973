//! MONITOR over a link that is slower than the server's traffic.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::cache::full_cache;
use crate::support::detect::findings;
use crate::support::relay::link;
use crate::support::{Server, assert_within, run};

/// Runs `work` with the URL of a link of 1.6 MB a second, while 20 MB a second are written. Also
/// returns the writes per second.
fn behind_a_slow_link<T: Send>(server: &Server, work: impl FnOnce(String) -> T + Send) -> (T, f64) {
    let slow = link(Arc::new(Mutex::new(server.address().to_string())), Duration::from_millis(10));
    let url = format!("redis://:{}@{slow}", server.password());
    let (mut connection, began, mut writes) =
        (server.connect(&server.address()), Instant::now(), 0);
    thread::scope(|scope| {
        let working = scope.spawn(|| work(url));
        while !working.is_finished() {
            redis::cmd("SET").arg("user:1").arg(&[b'u'; 10_000]).exec(&mut connection).unwrap();
            writes += 1;
            thread::sleep((Duration::from_micros(500) * writes).saturating_sub(began.elapsed()));
        }
        (working.join().unwrap(), f64::from(writes) / began.elapsed().as_secs_f64())
    })
}

#[test]
fn scan_hangs_up_and_divides_by_the_time_that_the_lines_cover() {
    let server = full_cache(15_000_000);
    let scan = |url: String| findings(&url, "--only hot --method monitor --duration 4s");
    let (found, rate) = behind_a_slow_link(&server, scan);
    server.assert_unharmed();
    assert!(found.notes.concat().contains("fell behind"), "{found:?}");
    // Over the whole duration it would be a twelfth. A busy machine bunches the writes.
    assert_within(found.hot[0].per_second.unwrap() / rate, 0.2..=20.0);
}

#[test]
fn the_detector_hangs_up_too() {
    let server = full_cache(15_000_000);
    let yaml = "keys: {pattern: 'k:$id', count: 10}\nphases: {duration: 4s, rate: 20}
mitigations: {l1_cache: {admit: hot}, detect: {monitor: {window: 1m}}}";
    let (ran, _) = behind_a_slow_link(&server, |url| run(yaml, &["--url", &url]));
    ran.trials::<1>();
    server.assert_unharmed();
}
