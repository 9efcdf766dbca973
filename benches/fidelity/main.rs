//! `make fidelity`: each incident as the modelled apps meet it, and as the real library does.
//! Name clients or incidents to run only those: `cargo bench --bench fidelity -- glide sentinel`.

#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::{env, fs};

use comfy_table::{Table, presets};
use hotshard::internals::{Limits, Overrides, Plan, Source, percent};
use hotshard::results::{Fault, Resource, Trial, Verdict};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/fidelity");
const CLIENTS: [&str; 3] = ["redis-py", "glide", "phpredis"];
const INCIDENTS: [&str; 6] =
    ["short-timeouts", "long-timeouts", "frozen-node", "killed-primary", "sentinel", "l1-cache"];

/// Two figures are close within this many points, and within the larger of this time and share.
const SERVED_WITHIN: f64 = 0.1;
const RECOVERY_WITHIN: (f64, f64) = (1.0, 0.25);

struct Outcome {
    verdict: Verdict,
    served: f64,
    /// From the start of the fault or the spike.
    recovery_s: Option<f64>,
    connections: u64,
    was_out_of_cpu: bool,
}

fn main() -> ExitCode {
    let words: Vec<String> = env::args().skip(1).collect();
    let chosen = |names: &[&'static str]| {
        let named: Vec<_> =
            names.iter().filter(|&it| words.iter().any(|word| word == it)).collect();
        if named.is_empty() { names.to_vec() } else { named.into_iter().copied().collect() }
    };
    let mut table = Table::new();
    let header =
        ["incident", "client", "verdict", "served", "recovered after", "connections", "agree"];
    table.load_style(presets::ASCII_MARKDOWN).set_header(header);
    let (mut pairs, mut alike, mut close) = (0, 0, 0);
    for incident in chosen(&INCIDENTS) {
        for client in chosen(&CLIENTS) {
            eprintln!("{incident} with {client}");
            let [model, real] = play(incident, client).map(Outcome::of);
            pairs += 1;
            alike += usize::from(model.is_like(&real));
            close += usize::from(model.is_close_to(&real));
            let figures = model.cells().into_iter().zip(real.cells());
            let figures = figures.map(|(model, real)| format!("{model} / {real}"));
            let names = [incident, client].map(String::from).into_iter();
            table.add_row(names.chain(figures).chain([agreement(&model, &real)]));
        }
    }
    println!("The model / the real client\n\n{table}\n");
    println!(
        "Of {pairs} pairs, {alike} agree on the verdict and on recovery, and {close} are close."
    );
    ExitCode::from(u8::from(alike < pairs))
}

/// One run, with the modelled trial and then the real service.
fn play(incident: &str, client: &str) -> [Trial; 2] {
    let yaml = fs::read_to_string(format!("{HERE}/incidents/{incident}.yaml")).unwrap();
    let set = vec![format!("apps.client={client}")];
    let overrides = Overrides { set, ..Overrides::default() };
    let plan = Plan::new(&Source::from_text(incident, &yaml), &overrides).unwrap();
    let (redis, apps) = (&plan.scenario.redis, &plan.scenario.apps);
    let l1_ttl = plan.trials[0].mitigation.l1_cache.map(|cache| cache.ttl).unwrap_or_default();
    let variables = format!(
        "CLUSTER={} TIMEOUT={} L1_TTL={} WORKERS={}",
        u8::from(redis.shards > 1),
        apps.timeout.0.as_secs_f64(),
        l1_ttl.as_secs_f64(),
        apps.connections
    );
    let python = support::PYTHON;
    let program = match client {
        "redis-py" => format!("'{python}' -B '{HERE}/services/redis_py.py'"),
        "glide" => format!("'{python}' -B '{HERE}/services/valkey_glide.py'"),
        _ => format!("php -d apc.enable_cli=1 '{HERE}/services/phpredis.php'"),
    };
    let mut flags = vec![
        format!("--set={}", overrides.set[0]),
        format!("--service=real={variables} {program}"),
    ];
    // A node that takes as many of PHP's requests, each a connection, AUTH and GET, as of others.
    if let Some(ops) = redis.limits.ops.filter(|_| client == "phpredis") {
        let per_request = f64::from(Limits::connection_cost(false) + 2);
        flags.push(format!("--set=redis.limits.ops={}", ops * per_request));
    }
    support::start_with("run", &yaml, |command| command.args(flags)).finish().trials()
}

impl Outcome {
    fn of(mut trial: Trial) -> Self {
        let verdict = trial.verdict.unwrap();
        let mut filled = trial.phases.iter().flat_map(|phase| trial.bottlenecks(phase));
        let was_out_of_cpu = filled.any(|it| it.kind == Resource::ServiceCpu);
        // The judge times the recovery from a fault, so the spike is given to it as one.
        if let Some(spike) = trial.phases.iter().find(|phase| phase.name == "spike") {
            let (start_s, end_s) = (spike.start_s, Some(spike.start_s + spike.duration_s));
            trial.faults = vec![Fault { start_s, end_s, ..Fault::default() }];
            trial.judge();
        }
        Self {
            verdict,
            served: trial.total.success().unwrap(),
            recovery_s: trial.faults[0].recovery_s,
            connections: trial.connections_opened(),
            was_out_of_cpu,
        }
    }

    fn is_like(&self, real: &Self) -> bool {
        self.verdict == real.verdict && self.recovery_s.is_some() == real.recovery_s.is_some()
    }

    fn is_close_to(&self, real: &Self) -> bool {
        let (seconds, share) = RECOVERY_WITHIN;
        let is_near = |(model, real): (f64, f64)| (model - real).abs() <= seconds.max(share * real);
        self.is_like(real)
            && (self.served - real.served).abs() <= SERVED_WITHIN
            && self.recovery_s.zip(real.recovery_s).is_none_or(is_near)
    }

    fn cells(&self) -> [String; 4] {
        [
            self.verdict.word().into(),
            percent(self.served),
            self.recovery_s.map_or("never".into(), |seconds| format!("{seconds:.1} s")),
            self.connections.to_string(),
        ]
    }
}

fn agreement(model: &Outcome, real: &Outcome) -> String {
    let word = match (model.is_like(real), model.is_close_to(real)) {
        (_, true) => "closely",
        (true, false) => "in kind",
        (false, false) => "NO",
    };
    format!("{word}{}", if real.was_out_of_cpu { " (the service was short of CPU)" } else { "" })
}
