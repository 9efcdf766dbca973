//! hotshard beside the other generators, flat out, in interleaved rounds.

use crate::load::{Load, Servers};
use crate::measure::{GENERATOR_CORE, ROUNDS, beside_peers, show};
use crate::tools::Tool;

const TITLE: &str = "Requests per CPU-second of the generator, and hotshard's ratio to each";

pub fn headline() {
    let tools = [Tool::Hotshard, Tool::Memtier, Tool::RedisBenchmark, Tool::Bare];
    let rows = [1, 16, 64].map(|pipeline| {
        row(&pipeline.to_string(), Load { pipeline, ..Load::USUAL }, &tools, 3 * ROUNDS)
    });
    show(
        TITLE,
        &["pipeline", "hotshard", "memtier_benchmark", "redis-benchmark", "bare loop"],
        rows,
    );
}

pub fn inputs() {
    let usual = Load::USUAL;
    let rows = [
        ("1,000 keys", Load { keys: 1000, ..usual }),
        ("100 million keys", Load { keys: 100_000_000, ..usual }),
        ("16 B values", Load { size: 16, ..usual }),
        ("4 KiB values", Load { size: 4096, keys: 10_000, ..usual }),
        ("1 MiB values, pipeline 1", Load { size: 1 << 20, keys: 100, pipeline: 1, ..usual }),
        ("half writes", Load { half_writes: true, ..usual }),
        ("cluster of three", Load { cluster: true, ..usual }),
        ("TLS", Load { tls: true, ..usual }),
        ("8 apps", Load { apps: 8, connections: 48, ..usual }),
        ("1,000 apps", Load { apps: 1000, connections: 1000, ..usual }),
        ("two threads", Load { apps: 2, threads: 2, ..usual }),
    ];
    let rows = rows.map(|(name, load)| {
        row(name, load, &[Tool::Hotshard, Tool::Memtier, Tool::RedisBenchmark], ROUNDS)
    });
    show(TITLE, &["pipeline 16, with", "hotshard", "memtier_benchmark", "redis-benchmark"], rows);
}

/// The first tool is hotshard.
fn row(name: &str, load: Load, tools: &[Tool], rounds: usize) -> Vec<String> {
    let (servers, core) =
        (Servers::ready_for(&load), (load.threads == 1).then_some(GENERATOR_CORE));
    let speed =
        |tool: &Tool| Some(servers.speed_of(tool.command(&load, &servers)?, core).per_cpu_second);
    let rounds: Vec<Vec<_>> = (0..rounds).map(|_| tools.iter().map(speed).collect()).collect();
    let row = [vec![name.into()], beside_peers(&rounds)].concat();
    eprintln!("{}", row.join("  "));
    row
}
