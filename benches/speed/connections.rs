//! What a new connection costs a server, which is what `limits.ops` charges for one.

use std::process::Command;

use hotshard::internals::Limits;
use redis::InfoDict;

use crate::load::{Load, Servers};
use crate::measure::{GENERATOR_CORE, median, on_core, show, time};

const ROUNDS: usize = 5;

pub fn all() {
    let header = ["transport", "a GET", "a connection", "in GETs", "`limits.ops` charges"];
    show("The server's CPU time, under 50 clients", &header, [false, true].map(row));
}

fn row(tls: bool) -> Vec<String> {
    let servers = Servers::ready_for(&Load { tls, keys: 1000, ..Load::USUAL });
    let round = |_| {
        let get = micros_per_get(&servers, tls, "-k 1 -n 50000");
        (get, micros_per_get(&servers, tls, "-k 0 -n 2000") - get)
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    vec![
        if tls { "TLS" } else { "TCP" }.into(),
        format!("{:.1} µs", median(rounds.iter().map(|(get, _)| *get))),
        format!("{:.0} µs", median(rounds.iter().map(|(_, connection)| *connection))),
        format!("{:.1}", median(rounds.iter().map(|(get, connection)| connection / get))),
        Limits::connection_cost(tls).to_string(),
    ]
}

/// With `-k 0`, redis-benchmark opens a connection for each GET.
fn micros_per_get(servers: &Servers, tls: bool, flags: &str) -> f64 {
    let server = &servers.nodes[0];
    let totals = || {
        let info: InfoDict = server.ask("INFO cpu");
        let seconds = ["used_cpu_sys", "used_cpu_user"].map(|it| info.get::<f64>(it).unwrap());
        (seconds[0] + seconds[1], server.calls("get"))
    };
    let words = format!("-h 127.0.0.1 -p {} -c 50 -r 1000 -t get -q {flags}", servers.port);
    let mut command = Command::new("redis-benchmark");
    command.current_dir(&server.dir).args(words.split(' '));
    command.args(tls.then_some(["--tls", "--cacert", "ca.pem"]).into_iter().flatten());
    let before = totals();
    on_core(Some(GENERATOR_CORE), || time(&mut command));
    let after = totals();
    (after.0 - before.0) * 1e6 / (after.1 - before.1) as f64
}
