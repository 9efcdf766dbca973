use super::keyspace::tests::planned;
use super::*;

fn workload(yaml: &str) -> Arc<Workload> {
    let (trial, keyspace) = planned(yaml);
    Arc::new(Workload::new(&trial.scenario, Arc::new(keyspace), None))
}

/// Runs `apps` on a clock that is never late.
fn requests_of(workload: &Arc<Workload>, apps: &[u32]) -> Vec<Request> {
    let mut schedule = Schedule::new(workload.clone(), apps, 1);
    let mut now = Duration::ZERO;
    let mut requests = Vec::new();
    loop {
        match schedule.next(now) {
            Next::Due(request) => {
                requests.push(Request { app: apps[request.app] as usize, ..request })
            }
            Next::Wait(until) => now = until,
            Next::TooLate(..) => panic!("the clock is never late"),
            Next::Done => return requests,
        }
    }
}

const ALL: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
const SALE: &str = "
keys:
  - {name: items, pattern: 'item:$id', count: 1000, zipf: 0.99, writes: 10%, absent: 5%, weight: 3}
  - {name: carts, pattern: 'cart:$id', count: 10, zipf: 0, weight: 1}
phases:
  - {duration: 1s, rate: {from: 0, to: 4000}}
  - duration: 5s
    rate: 8000
    hot: [{key: 'item:1', share: 50%, write_every: 2s}, {key: 'item:x', rate: 2000}]";

#[test]
fn any_split_of_the_apps_offers_the_same_requests() {
    let workload = workload(SALE);
    let mut split =
        [requests_of(&workload, &[0, 3, 6]), requests_of(&workload, &[1, 2, 4, 5, 7])].concat();
    split.sort_by_key(|request| (request.due, request.app));
    assert_eq!(split, requests_of(&workload, &ALL));
}

/// Stored runs repeat, and slices agree, only while these stay the same. The first two are XXH3's
/// published values; the rest were computed with its C library and a separate xoshiro256++.
#[test]
fn hashes_and_random_streams_never_change() {
    use rand::RngExt;

    use crate::base::hash;

    assert_eq!(hash::of_bytes(b""), 0x2d06_8005_38d3_94c2);
    assert_eq!(hash::of_bytes(b"abc"), 0x78af_5f94_892f_3950);
    assert_eq!(Key::absent(1, 7).digest(), 0x09b2_1c70_ef62_a073);
    let mut random = stream("keys", &[1, 2]);
    assert_eq!(random.random::<u64>(), 0x5485_f9a5_0b22_fac0);
    assert_eq!(random.random::<u64>(), 0xd4d8_e858_85af_868f);
}

#[test]
fn another_seed_gives_other_requests() {
    assert_ne!(
        requests_of(&workload(SALE), &[0]),
        requests_of(&workload(&format!("{SALE}\nseed: 99")), &[0])
    );
}

#[test]
fn drawn_traffic_matches_what_is_expected() {
    let workload = workload(SALE);
    let sale: Vec<_> =
        requests_of(&workload, &ALL).into_iter().filter(|request| request.phase == 1).collect();
    let share = |wanted: &dyn Fn(&Request) -> bool| {
        sale.iter().filter(|r| wanted(r)).count() as f64 / sale.len() as f64
    };
    assert!((sale.len() as f64 / workload.expected_requests(1).unwrap() - 1.0).abs() < 0.02);
    for (key, expected) in workload.expected_top(1, 15) {
        assert!((share(&|request| request.key == key) - expected).abs() < 0.006, "{key:?}");
    }
    assert!(
        (share(&|request| !request.key.exists()) - 0.8 * 0.5 * 0.75 * 0.9 * 0.05).abs() < 0.002
    );
}

#[test]
fn write_every_takes_the_place_of_the_groups_writes() {
    let workload = workload(SALE);
    let hot = workload.keyspace.hot_key("item:1").unwrap();
    let writes = requests_of(&workload, &ALL)
        .into_iter()
        .filter(|r| r.phase == 1 && r.key == hot && r.write);
    assert_eq!(writes.map(|write| write.due.as_millis()).collect::<Vec<_>>(), [1125, 3125, 5125]);
}

#[test]
fn even_arrivals_are_spread_through_the_second_however_many_apps_share_them() {
    let workload = workload(
        "{apps: {instances: 200}, keys: {pattern: k}, phases: [{duration: 3s, rate: 100, arrivals: even}]}",
    );
    let due = requests_of(&workload, &(0..200).collect::<Vec<_>>())
        .into_iter()
        .map(|r| (r.due.as_micros() + 1) / 1000);
    assert!(due.eq((5..3000).step_by(10)));
}

#[test]
fn poisson_gaps_vary_as_much_as_their_mean() {
    let requests =
        requests_of(&workload("{keys: {pattern: k}, phases: [{duration: 20s, rate: 1000}]}"), &ALL);
    let long = requests
        .windows(2)
        .filter(|pair| pair[1].due - pair[0].due > Duration::from_millis(1))
        .count();
    assert!((long as f64 / requests.len() as f64 - (-1.0_f64).exp()).abs() < 0.015);
}

#[test]
fn a_closed_loop_waits_for_requests_to_end() {
    let mut schedule = Schedule::new(
        workload("{keys: {pattern: k}, phases: [{duration: 1s, rate: max}]}"),
        &[0],
        1,
    );
    let now = Duration::from_millis(5);
    let end = Duration::from_secs(1);
    let Next::Due(first) = schedule.next(now) else { panic!("one request may start") };
    assert_eq!(schedule.next(now), Next::Wait(end));
    schedule.release(&first);
    std::assert_matches!(schedule.next(now), Next::Due(_));
    assert_eq!(schedule.next(end), Next::Done);
}

#[test]
fn a_backlog_too_late_to_send_is_counted_in_full_in_few_steps() {
    let workload =
        workload("{keys: {pattern: k}, phases: [{duration: 10s, rate: 50000000, arrivals: even}]}");
    let mut schedule = Schedule::new(workload, &ALL, 1);
    let (mut steps, mut counted) = (0, 0);
    while let Next::TooLate(_, requests) = schedule.next(Duration::from_secs(60)) {
        (steps, counted) = (steps + 1, counted + requests);
    }
    assert_eq!(counted, 500_000_000);
    assert!(steps < 10_000, "{steps}");
}

#[test]
fn a_phase_shorter_than_write_every_still_has_its_write() {
    let workload = workload(
        "{keys: {pattern: k}, phases: [{duration: 1s, rate: 9, hot: {key: k, share: 100%, write_every: 1h}}]}",
    );
    assert_eq!(requests_of(&workload, &ALL).iter().filter(|request| request.write).count(), 1);
}
