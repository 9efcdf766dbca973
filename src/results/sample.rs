//! Made-up results for tests: calm, a spike, and calm again.

use super::*;

/// How a trial does during the spike.
#[derive(Clone, Debug)]
pub struct Spike {
    pub name: String,
    pub mechanism: Option<&'static str>,
    /// Shares of the requests offered; the rest is served.
    pub timed_out: f64,
    pub shed: f64,
    pub stale: f64,
    pub oldest_ms: f64,
    pub p99_ms: f64,
    /// Commands per second for each node; those after the third are replicas.
    pub demand: Vec<u64>,
    /// Origin queries per second, if there is an origin.
    pub queries: Option<u64>,
}

pub const STEP_S: f64 = 0.25;
const PHASES: [(&str, u32, u64); 3] =
    [("calm", 8, 2_400), ("sale", 20, 25_200), ("after", 8, 2_400)];

pub fn spike(name: &str) -> Spike {
    Spike {
        name: name.into(),
        mechanism: (name != "none").then_some("l1_cache"),
        timed_out: 0.0,
        shed: 0.0,
        stale: 0.0,
        oldest_ms: 1000.0,
        p99_ms: 6.0,
        demand: vec![8_400; 3],
        queries: None,
    }
}

/// One shard is overloaded.
pub fn overloaded() -> Spike {
    Spike { timed_out: 0.38, p99_ms: 250.0, demand: vec![23_500, 840, 860], ..spike("none") }
}

pub fn run(trials: impl IntoIterator<Item = Trial>) -> Run {
    let judged = |mut trial: Trial| {
        trial.judge();
        trial
    };
    Run {
        format: FORMAT,
        complete: true,
        name: "flash-sale".into(),
        version: "0.1.0".into(),
        command: ["hotshard", "run", "flash-sale"].map(String::from).into(),
        scenario: serde_json::json!({"name": "flash-sale"}),
        capacity: Some(14_000.0),
        trials: trials.into_iter().map(judged).collect(),
        ..Run::default()
    }
}

/// A histogram that is flat from a third of `most_ms` up to it.
pub fn times(samples: u64, most_ms: f64) -> Distribution {
    let mut histogram = empty_histogram();
    for part in (0..8).filter(|_| samples > 0) {
        let micros = most_ms * 1e3 * (1.0 - part as f64 / 11.0);
        histogram.record_n(micros as u64, (samples + 7 - part) / 8).unwrap();
    }
    Distribution::from(&histogram)
}

impl Spike {
    pub fn trial(&self) -> Trial {
        let node = |index: usize| NodeStats {
            address: format!("127.0.0.1:{}", 7000 + index),
            shard: index as u32 % 3 + 1,
            role: if index < 3 { Role::Primary } else { Role::Replica },
            ..NodeStats::default()
        };
        let mut trial = Trial {
            name: self.name.clone(),
            complete: true,
            started: 1_800_000_000.0,
            goal: Some(Slo { success: Some(0.999), p99_ms: Some(50.0), ..Slo::default() }),
            nodes: (0..self.demand.len()).map(node).collect(),
            setup: Setup {
                server: Some("Redis 7.0.15".into()),
                lab: true,
                cpu_limit: Some(0.1),
                mechanisms: self.mechanism.map(String::from).into_iter().collect(),
                hot_keys: vec!["product_detail:123456".into()],
                ..Setup::default()
            },
            ..Trial::default()
        };
        let calm = Self { p99_ms: 0.3, demand: vec![800; self.demand.len()], ..spike("") };
        for (name, steps, rate) in PHASES {
            if name == "sale" { self } else { &calm }.add_phase(&mut trial, name, steps, rate);
        }
        let queries = trial.intervals.iter().map(|interval| interval.origin_queries).sum();
        let peak_in_use = trial.intervals.iter().map(|i| i.origin_in_use).max().unwrap();
        trial.origin = (self.queries).map(|_| Origin {
            queries,
            connections: 500,
            peak_in_use,
            ..Origin::default()
        });
        trial
    }

    fn add_phase(&self, trial: &mut Trial, name: &str, steps: u32, rate: u64) {
        let (start_s, duration_s) =
            (trial.intervals.len() as f64 * STEP_S, f64::from(steps) * STEP_S);
        let over = |per_second: u64, seconds: f64| (per_second as f64 * seconds) as u64;
        let demand =
            |seconds| self.demand.iter().map(|&rate| over(rate, seconds)).collect::<Vec<_>>();
        let mut phase = Phase {
            name: name.into(),
            start_s,
            duration_s,
            hot: self.stats(over(rate, duration_s * 0.9), 1.0),
            bystanders: self.stats(over(rate, duration_s * 0.1), 1.0),
            demand: demand(duration_s),
            ..Phase::default()
        };
        for step in 0..steps {
            let jitter = 1.0 - f64::from((step * 7 + self.name.len() as u32) % 5) * 0.04;
            let stats = self.stats(over(rate, STEP_S), jitter);
            phase.stats.add(&stats);
            trial.intervals.push(Interval {
                start_s: start_s + f64::from(step) * STEP_S,
                duration_s: STEP_S,
                phase: trial.phases.len(),
                stats,
                demand: demand(STEP_S),
                origin_queries: over(self.queries.unwrap_or(0), STEP_S),
                origin_in_use: (self.queries.unwrap_or(0) / 10).min(500) as u32,
                ..Interval::default()
            });
        }
        trial.total.add(&phase.stats);
        trial.nodes.iter_mut().zip(&phase.demand).for_each(|(node, demand)| node.demand += demand);
        trial.phases.push(phase);
    }

    fn stats(&self, offered: u64, jitter: f64) -> Stats {
        let part = |share: f64| (offered as f64 * share).round() as u64;
        let (shed, timed_out) = (part(self.shed), part(self.timed_out));
        Stats {
            offered,
            ok: offered - shed - timed_out,
            shed,
            timed_out,
            missed_goal: shed + timed_out,
            stale: Some(part(self.stale)),
            reads_after_write: offered / 1000,
            latency_ms: times(offered - shed, self.p99_ms * jitter),
            stale_age_ms: times(part(self.stale), self.oldest_ms),
            ..Stats::default()
        }
    }
}

pub fn fault(label: &str, start_s: f64, end_s: f64) -> Fault {
    Fault { label: label.into(), start_s, end_s: Some(end_s), planned: true, recovery_s: None }
}

pub fn change(path: &str, aspect: Aspect) -> Change {
    Change {
        path: path.into(),
        from: Some("400".into()),
        to: Some("50".into()),
        aspect,
        swept: false,
    }
}

impl Trial {
    /// Makes half the requests that were due in these seconds miss the goal.
    pub fn unhealthy(mut self, seconds: std::ops::Range<f64>) -> Self {
        for interval in self.intervals.iter_mut().filter(|i| seconds.contains(&i.start_s)) {
            let stats = &mut interval.stats;
            stats.failed = stats.ok / 2;
            stats.ok -= stats.failed;
            stats.missed_goal += stats.failed;
        }
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}
