//! A made-up run of each kind, and of each extreme.

use std::sync::LazyLock;

use crate::results::sample::{Spike, fault, overloaded, run, spike};
use crate::results::*;

pub const HOSTILE: &str = "</script><b>|x\u{1b}[2J";

pub fn flash_sale() -> Run {
    let cache =
        Spike { stale: 0.74, p99_ms: 0.4, demand: vec![700, 560, 560], ..spike("l1_cache") };
    let replicas = Spike { stale: 0.004, oldest_ms: 12.0, p99_ms: 14.0, ..spike("replicas") };
    let replicas = Spike { demand: vec![11_700, 420, 430, 11_800, 420, 430], ..replicas };
    let limit =
        Spike { shed: 0.57, p99_ms: 5.0, demand: vec![9_200, 840, 860], ..spike("rate_limit") };
    let scattering = spike("scattering").trial().with(|trial| {
        trial.setup.foresight = true;
        trial.costs =
            Costs { hot_writes: 2, hot_write_commands: 32, extra_keys: 15, ..Costs::default() };
    });
    run([overloaded().trial(), cache.trial(), replicas.trial(), scattering, limit.trial()])
}

pub fn changed(mut base: Run, change: impl Fn(usize, &mut Trial)) -> Run {
    for (index, trial) in base.trials.iter_mut().enumerate() {
        change(index, trial);
        trial.judge();
    }
    base
}

pub fn stampede() -> Run {
    let trial = |name, queries| Spike { queries: Some(queries), ..spike(name) }.trial();
    let waiting =
        trial("single_flight", 8).with(|t| (t.costs.waits, t.costs.waited_s) = (900, 45.0));
    changed(run([trial("none", 1_200), waiting, trial("mutex", 4)]), |_, trial| {
        let group =
            |name: &str| Group { name: name.into(), stats: trial.total.clone(), origin_queries: 5 };
        trial.groups = vec![group("products"), group("orders")];
    })
}

pub fn outage() -> Run {
    let killed = |trial: Trial, until| {
        trial
            .unhealthy(3.0..until)
            .with(|trial| trial.faults.push(fault("kill hot-primary", 3.0, 4.0)))
    };
    let control = Spike { mechanism: None, ..spike("control") }.trial();
    let breaker = Spike { shed: 0.0005, ..spike("breaker") }.trial();
    run([
        killed(Spike { timed_out: 0.5, ..spike("none") }.trial(), 99.0),
        control,
        killed(breaker, 4.5),
    ])
}

pub fn stock_rush() -> Run {
    changed(run(["naive", "lua"].map(|name| spike(name).trial())), |index, trial| {
        let oversold = [40, 0][index];
        trial.stock =
            Some(Stock { units: 1000, sold: 1000 + oversold, oversold, ..Stock::default() });
    })
}

pub fn price_change() -> Run {
    let trial =
        |(name, oldest_ms)| Spike { stale: 0.02, oldest_ms, p99_ms: 0.5, ..spike(name) }.trial();
    let caches = [("ttl", 1000.0), ("pubsub", 4.0), ("tracking", 4.2)].map(trial);
    changed(run(caches.into_iter().chain([spike("none").trial()])), |_, trial| {
        trial.goal.as_mut().unwrap().staleness_ms = Some(100.0);
    })
}

pub fn detectors() -> Run {
    let found = [("known", Some(0.0)), ("client", Some(0.3)), ("proxy", Some(1.1)), ("lfu", None)];
    let trials = found.map(|(name, found_after_s)| {
        spike(name).trial().with(|trial| {
            trial.setup.foresight = name == "known";
            trial.detection = Some(Detection {
                detector: name.into(),
                onsets: vec![Onset { key: "product:7".into(), at_s: 2.0, found_after_s }],
                precision: Some(0.9),
                recall: found_after_s.map(|after| 1.0 - after / 5.0),
                commands: if name == "lfu" { 48_000 } else { 0 },
                ..Detection::default()
            });
        })
    });
    run([overloaded().trial()].into_iter().chain(trials))
}

pub fn headroom() -> Run {
    let names = ["none", "scattering", "l1_cache", "rate_limit"];
    changed(run(names.map(|name| spike(name).trial())), |index, trial| {
        trial.headroom = [Some(0.5), Some(1.5), Some(8.0), None][index];
        let verdict =
            |scale| if Some(scale) <= trial.headroom { Verdict::Pass } else { Verdict::Fail };
        let steps = [1.0, 2.0, 0.5, 1.5]
            .map(|scale| Step { scale, verdict: verdict(scale), growing_queue: None })
            .into();
        let rate = trial.headroom.map(|scale| scale * 1e4);
        trial.search = Some(Search { at_least: index == 2, rate, steps });
    })
}

pub fn sweep(names: &[&str], values: u32) -> Run {
    let trial = |name: &str, step: u32| {
        let ttl = 10 * step * step;
        let p99_ms = 120.0 / f64::from(step * step);
        let stale = f64::from(step) / 40.0;
        let cache = Spike { stale, oldest_ms: ttl.into(), p99_ms, ..spike(name) };
        match name {
            "none" => (step == 1).then(|| overloaded().trial()),
            _ => Some(Trial { swept: Some(format!("{ttl}ms")), ..cache.trial() }),
        }
    };
    let trials =
        (1..=values).flat_map(|step| names.iter().filter_map(move |name| trial(name, step)));
    Run { sweep: Some("l1_cache.ttl".into()), ..run(trials) }
}

/// Two entries, with this p99 in each round.
pub fn repeated(rounds: &[[f64; 2]]) -> Run {
    run((0..).zip(rounds).flat_map(|(round, p99s)| {
        let trial =
            |name, p99_ms| Trial { round, goal: None, ..Spike { p99_ms, ..spike(name) }.trial() };
        [trial("none", p99s[0]), trial("replicas", p99s[1])]
    }))
}

fn crowded() -> Run {
    let trial = |index: u32| {
        let name = match index {
            1 => HOSTILE.into(),
            2 => "本地缓存加限流".into(),
            _ => format!("l1_cache+single_flight+rate_limit+circuit_breaker-variant-{index}"),
        };
        let share = f64::from(index) / 30.0;
        let demand = (1..=24).map(|node| node * 600).collect();
        let spike = Spike { shed: share, timed_out: share, stale: 0.1, demand, ..spike(&name) };
        Spike { queries: Some(90_000), ..spike }.trial().with(|trial| {
            trial.phases[0].warmup = true;
            trial.phases[1].name = "the long evening rush after the televised advertisement".into();
            let thin = |n| Phase {
                name: format!("step {n}"),
                start_s: 7.0 + f64::from(n) / 10.0,
                duration_s: 0.1,
                ..Phase::default()
            };
            trial.phases.extend((0..20).map(thin));
            trial.faults = (0..8)
                .map(|n| fault(&format!("delay shard-{n}"), 8.0 + f64::from(n) / 9.0, 9.0))
                .collect();
            trial.intervals[12].stats = Stats::default();
        })
    };
    Run { name: "a-rather-long-name-".repeat(5), ..run((0..12).map(trial)) }
}

pub fn interrupted() -> Run {
    let cut = spike("l1_cache").trial().with(|trial| {
        trial.complete = false;
        trial.phases.truncate(1);
        trial.intervals.truncate(8);
    });
    Run { complete: false, ..run([overloaded().trial(), cut]) }
}

pub fn all() -> Vec<(&'static str, Run)> {
    static ALL: LazyLock<Vec<(&str, Run)>> = LazyLock::new(make_all);
    ALL.clone()
}

fn make_all() -> Vec<(&'static str, Run)> {
    let lone = Spike { demand: vec![900], ..spike("none") }.trial();
    let dead = [Spike { timed_out: 1.0, ..overloaded() }, Spike { shed: 1.0, ..spike("limit") }];
    vec![
        ("flash-sale", flash_sale()),
        ("stampede", stampede()),
        ("outage", outage()),
        ("stock-rush", stock_rush()),
        ("price-change", price_change()),
        ("detectors", detectors()),
        ("headroom", headroom()),
        ("sweep", sweep(&["none", "l1_cache"], 4)),
        ("double-sweep", sweep(&["none", "l1_cache", "edge_cache"], 3)),
        ("long-sweep", sweep(&["l1_cache"], 30)),
        ("repeated", repeated(&[[30.0, 8.0], [45.0, 5.0], [38.0, 12.0]])),
        ("crowded", crowded()),
        ("interrupted", interrupted()),
        ("lone", Run { capacity: None, ..run([Trial { goal: None, ..lone }]) }),
        ("all-failed", run(dead.map(|spike| spike.trial()))),
        ("blank", run([Trial::default()])),
        ("empty", run([])),
    ]
}
