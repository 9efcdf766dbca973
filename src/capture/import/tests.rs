//! Logs drawn from known settings must give those settings back.

use std::fmt::Write;
use std::io::Cursor;

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Exp, Zipf};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::base::spelling::Range;
use crate::scenario::{ByteSize, Overrides, Pace, Phase, Plan, Scenario, Source};

type Random = Xoshiro256PlusPlus;

/// Builds a MONITOR log.
struct Capture {
    random: Random,
    now: f64,
    text: String,
}

impl Capture {
    fn new() -> Self {
        Self { random: Random::seed_from_u64(7), now: 0.0, text: "OK\n".to_owned() }
    }

    fn command(&mut self, words: &str) {
        let time = 1_700_000_000.0 + self.now;
        let words = words.replace(' ', "\" \"");
        writeln!(self.text, "{time:.6} [0 127.0.0.1:5000] \"{words}\"").unwrap();
    }

    /// Poisson arrivals, at a rate that goes from `rates.0` to `rates.1`.
    fn send(&mut self, seconds: f64, rates: (f64, f64), draw: impl Fn(&mut Random) -> String) {
        let start = self.now;
        while self.now < start + seconds {
            let words = draw(&mut self.random);
            self.command(&words);
            let rate = rates.0 + (rates.1 - rates.0) * (self.now - start) / seconds;
            self.now += Exp::new(rate).unwrap().sample(&mut self.random);
        }
    }

    fn steady(&mut self, seconds: f64, rate: f64, draw: impl Fn(&mut Random) -> String) {
        self.send(seconds, (rate, rate), draw);
    }

    fn bulk(&mut self, count: u32, words: impl Fn(u32) -> String) {
        for id in 1..=count {
            self.command(&words(id));
            self.now += 1e-5;
        }
    }
}

fn items(count: u32, exponent: f64) -> impl Fn(&mut Random) -> String + Copy {
    let zipf = Zipf::new(count.into(), exponent).unwrap();
    move |random| format!("GET item:{}", zipf.sample(random))
}

fn mixed(
    share: f64,
    one: impl Fn(&mut Random) -> String,
    other: impl Fn(&mut Random) -> String,
) -> impl Fn(&mut Random) -> String {
    move |random| if random.random_bool(share) { one(random) } else { other(random) }
}

fn always(words: &str) -> impl Fn(&mut Random) -> String {
    move |_| words.to_owned()
}

fn try_import(logs: &[&[u8]]) -> Result<Imported, Error> {
    let input =
        |log: &&[u8]| Input { label: "log".into(), reader: Box::new(Cursor::new(log.to_vec())) };
    import(logs.iter().map(input).collect(), None)
}

fn yaml(log: &str) -> String {
    try_import(&[log.as_bytes()]).unwrap().scenario
}

fn load(yaml: &str) -> Scenario {
    let plan = Plan::new(&Source::from_text("imported", yaml), &Overrides::default());
    plan.unwrap_or_else(|error| panic!("{error}\n{yaml}")).scenario
}

fn fitted(log: &str) -> Scenario {
    let yaml = yaml(log);
    println!("{yaml}");
    load(&yaml)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, margin: f64) {
    assert!((found - expected).abs() <= margin, "{found} is not within {margin} of {expected}");
}

#[track_caller]
fn assert_phase(phase: &Phase, seconds: f64, rate: f64, hot: &[(&str, f64)]) {
    let Pace::Steady(found) = phase.rate else { panic!("not steady: {phase:?}") };
    assert_near(found.per_second(None), rate, 0.05 * rate);
    assert_near(phase.duration.as_secs_f64(), seconds, 0.05 * seconds);
    assert_eq!(phase.hot.len(), hot.len(), "{phase:?}");
    for (found, &(key, share)) in phase.hot.iter().zip(hot) {
        assert_eq!(found.key, key);
        assert_near(found.share.unwrap().fraction(), share, 0.02);
    }
}

#[test]
fn the_exponent_comes_back_with_no_hot_key_invented() {
    for (count, exponent) in
        [(1000, 0.0), (10_000, 0.5), (10_000, 0.8), (1_000_000, 0.99), (1000, 1.2), (1000, 2.0)]
    {
        let mut capture = Capture::new();
        capture.steady(4.0, 10_000.0, items(count, exponent));
        let scenario = fitted(&capture.text);
        assert_eq!(scenario.keys[0].pattern.to_string(), "item:$id");
        assert_near(scenario.keys[0].zipf, exponent, 0.05);
        assert_eq!(scenario.phases.len(), 1);
        assert_phase(&scenario.phases[0], 4.0, 10_000.0, &[]);
    }
}

#[test]
fn keys_that_never_showed_up_are_estimated() {
    let mut capture = Capture::new();
    capture.steady(4.0, 10_000.0, items(100_000, 0.8));
    assert_near(fitted(&capture.text).keys[0].count as f64, 100_000.0, 25_000.0);
}

#[test]
fn a_sale_comes_back_without_its_load_and_clean_up() {
    let mut capture = Capture::new();
    capture.command("GET probe");
    capture.now += 0.5;
    capture.bulk(20_000, |id| format!("SET item:{id} {}", "v".repeat(40)));
    let calm = || {
        mixed(
            0.05,
            |random| items(20_000, 0.99)(random).replace("GET", "INCR"),
            items(20_000, 0.99),
        )
    };
    capture.steady(2.0, 4000.0, calm());
    capture.steady(3.0, 20_000.0, mixed(0.9, always("GET item:123456"), calm()));
    capture.steady(2.0, 4000.0, calm());
    capture.bulk(20_000, |id| format!("UNLINK item:{id}"));

    let scenario = fitted(&capture.text);
    let (group, [before, sale, after]) = (&scenario.keys[0], &scenario.phases[..]) else {
        panic!()
    };
    assert_phase(before, 2.0, 4000.0, &[]);
    assert_phase(sale, 3.0, 20_000.0, &[("item:123456", 0.9)]);
    assert_phase(after, 2.0, 4000.0, &[]);
    assert_near(group.zipf, 0.99, 0.05);
    assert_near(group.writes.fraction(), 0.05, 0.01);
    assert_eq!((group.count, group.size), (20_000, Range::exactly(ByteSize::b(40))));
    assert!(sale.hot[0].write_every.unwrap() > scenario.duration(), "it was never written");
}

#[test]
fn a_key_that_is_hot_throughout_is_told_from_the_curve() {
    for key in ["item:1", "item:777777"] {
        let mut capture = Capture::new();
        capture.steady(
            4.0,
            10_000.0,
            mixed(0.4, always(&format!("GET {key}")), items(10_000, 1.1)),
        );
        let scenario = fitted(&capture.text);
        assert_near(scenario.keys[0].zipf, 1.1, 0.05);
        assert_phase(&scenario.phases[0], 4.0, 10_000.0, &[(key, 0.4)]);
    }
}

#[test]
fn one_hot_key_can_take_the_place_of_another_at_the_same_rate() {
    let mut capture = Capture::new();
    capture.steady(2.0, 10_000.0, mixed(0.1, always("GET item:first"), items(10_000, 0.9)));
    capture.steady(3.0, 10_000.0, mixed(0.3, always("GET item:second"), items(10_000, 0.9)));
    let scenario = fitted(&capture.text);
    let [first, second] = &scenario.phases[..] else { panic!() };
    assert_phase(first, 2.0, 10_000.0, &[("item:first", 0.1)]);
    assert_phase(second, 3.0, 10_000.0, &[("item:second", 0.3)]);
}

#[test]
fn a_ramp_comes_back_as_one_phase() {
    let mut capture = Capture::new();
    capture.send(6.0, (2000.0, 20_000.0), items(1000, 1.0));
    let scenario = fitted(&capture.text);
    let [Phase { rate: Pace::Ramp { from, to }, .. }] = scenario.phases[..] else { panic!() };
    assert_near(from.per_second(None), 2000.0, 300.0);
    assert_near(to.per_second(None), 20_000.0, 1000.0);
}

#[test]
fn a_stall_that_is_made_up_for_is_no_phase() {
    let mut capture = Capture::new();
    capture.steady(2.0, 5000.0, items(1000, 1.0));
    capture.now += 0.4;
    capture.steady(0.1, 25_000.0, items(1000, 1.0));
    capture.steady(2.0, 5000.0, items(1000, 1.0));
    let [phase] = &fitted(&capture.text).phases[..] else { panic!() };
    assert_phase(phase, 4.5, 5000.0, &[]);
}

#[test]
fn the_logs_of_several_nodes_add_up() {
    let mut capture = Capture::new();
    capture.steady(3.0, 6000.0, items(1000, 1.0));
    let node = |is_odd: bool| -> String {
        let lines = capture.text.split_inclusive('\n');
        lines.filter(|line| (line.len() % 2 == 1) == is_odd).collect()
    };
    let (odd, even) = (node(true), node(false));
    let together = try_import(&[odd.as_bytes(), b"OK\n", even.as_bytes()]).unwrap();
    assert_phase(&load(&together.scenario).phases[0], 3.0, 6000.0, &[]);
    assert_eq!(together.notes, ["log is empty"]);
    assert_phase(&fitted(&(odd + &even)).phases[0], 3.0, 6000.0, &[]);
}

#[test]
fn each_family_of_keys_becomes_a_group_with_its_weight() {
    let mut capture = Capture::new();
    capture.steady(2.0, 10_000.0, |random| {
        match (random.random_range(0..10), random.random_range(1..500)) {
            (0..4, id) => format!("HGETALL app:7f3a:user:{id}:cart"),
            (4..7, id) => format!("GET app:7f3a:user:{id}:name"),
            (7..9, id) => format!("GET app:7f3a:{{sku{id}}}:商品"),
            _ => "GET app:7f3a:config".to_owned(),
        }
    });
    let groups = fitted(&capture.text).keys;
    let patterns: Vec<_> = groups.iter().map(|group| group.pattern.to_string()).collect();
    let expected = ["user:$id:cart", "user:$id:name", "{sku$id}:商品", "config"];
    assert_eq!(patterns, expected.map(|pattern| format!("app:7f3a:{pattern}")));
    for (group, weight) in groups.iter().zip([40.0, 30.0, 20.0, 10.0]) {
        assert_near(group.weight, weight, 2.0);
    }
}

#[test]
fn more_keys_than_the_census_holds_are_sampled() {
    let mut random = Random::seed_from_u64(1);
    let zipf = Zipf::new(3e6, 0.7).unwrap();
    let log: String = (0..900_000).map(|_| format!("k:{}\n", zipf.sample(&mut random))).collect();
    let yaml = yaml(&log);
    assert!(yaml.contains("for about "), "{yaml}");
    let group = &load(&yaml).keys[0];
    assert_near(group.zipf, 0.7, 0.05);
    assert_near(group.count as f64, 3e6, 0.75e6);
    assert!(group.preload.fraction() < 0.5, "3 GB would not run as it is");
}

#[test]
fn a_twitter_trace_gives_sizes_writes_and_rates() {
    let row = |n: u32| {
        let operation = if n.is_multiple_of(4) { "set" } else { "get" };
        format!("{},q:a,b{},8,300,1,{operation},0\n", n / 500, n % 97)
    };
    let scenario = fitted(&(0..5000).map(row).collect::<String>());
    assert_eq!(scenario.keys[0].size, Range::exactly(ByteSize::b(300)));
    assert_near(scenario.keys[0].writes.fraction(), 0.25, 0.001);
    assert_phase(&scenario.phases[0], 10.0, 500.0, &[]);
}

#[test]
fn how_a_capture_was_saved_or_ended_changes_nothing() {
    let mut capture = Capture::new();
    capture.steady(1.5, 200.0, items(100, 1.0));
    let clean = capture.text;
    let on_the_wire: String = clean.lines().map(|line| format!("+{line}\r\n")).collect();
    for saved in [
        on_the_wire,
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\n\n"),
        clean.trim_end().to_owned(),
        format!("{}^C", clean.trim_end()),
        format!("{clean}^C\n"),
        format!("{clean}1700000009.000000 [0 127.0.0.1:5000] \"GET\" \"ite"),
        format!("{clean}1700000009.000000 [0 127.0.0.1:5000] \"GET\""),
        format!("{clean}17000"),
    ] {
        let imported = try_import(&[saved.as_bytes()]).unwrap();
        assert_eq!((imported.scenario, imported.notes), (yaml(&clean), vec![]));
    }
}

#[test]
fn no_value_reaches_the_output() {
    let mut capture = Capture::new();
    let commands = [
        "SET k:1 s3cret",
        "AUTH s3cret",
        "MSET k:2 s3cret k:3 s3cret",
        "EVAL s3cret 1 k:1 s3cret",
        "PUBLISH s3cret s3cret",
        "NEW.THING s3cret",
    ];
    for words in commands.repeat(3) {
        capture.command(words);
    }
    let imported = try_import(&[(capture.text + "s3cret\n").as_bytes()]).unwrap();
    assert!(!format!("{}{:?}", imported.scenario, imported.notes).contains("s3cret"));
    assert_eq!(imported.notes, ["log:20: not a line of a MONITOR log; skipped 1 such in all"]);
}

#[test]
fn other_files_are_refused_with_the_reason() {
    for (file, reason) in [
        (&b"Dear reader,\nthis is a letter.\n"[..], "none of the known formats"),
        (b"id,name\n1,Ann\n", "none of the known formats"),
        (b"{\"key\":\"value\"}\n", "none of the known formats"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "none of the known formats"),
        (b"0,a,1,1,1,get,0\r0,b,1,1,1,get,0\r", "none of the known formats"),
        (b"\x1f\x8b\x08\0", "compressed"),
        (b"\xff\xfeO\0K\0", "UTF-16"),
        (b"\n\n", "empty"),
        (b"1700000000.000000 [0 lua] \"PING\"\n", "no request for a key"),
    ] {
        let error = try_import(&[file]).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
    let error = try_import(&[b"a:1\n", b"0,a,1,1,1,get,0\n"]).err().unwrap();
    std::assert_matches!(error, Error::MixedFormats { .. });
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_the_keys_and_times_the_output_loads(
        bursts in prop::collection::vec(
            (r#"(a|b|1|12|:|:|\.|\{|\}|\$id|#|\\"|\\n|\\xff|商){0,6}"#, 0..300_u32, 0.0..3.0, any::<(bool, bool)>()),
            1..12,
        ),
    ) {
        let mut capture = Capture::new();
        for (key, requests, pause, (writes, is_numbered)) in bursts {
            capture.now += pause;
            let id = |id: u32| if is_numbered { (id % 60).to_string() } else { String::new() };
            let command = if writes { "DEL" } else { "GET" };
            capture.bulk(requests + 1, |n| format!("{command} {}", key.replacen(':', &format!(":{}", id(n)), 1)));
        }
        load(&yaml(&capture.text));
    }
}
