//! The same load, as each tool is told it.

use std::process::Command;
use std::{env, fs};

use crate::bare;
use crate::load::{Load, Servers};
use crate::support::hotshard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Hotshard,
    Memtier,
    RedisBenchmark,
    Bare,
}

const MEMTIER: &str = "memtier_benchmark";
const REDIS_BENCHMARK: &str = "redis-benchmark";

pub fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}

/// Says which peers there are.
pub fn introduce() {
    for program in ["redis-server", MEMTIER, REDIS_BENCHMARK, "redis-cli", "oha", "k6"] {
        match Command::new(program).arg("--version").output() {
            Ok(output) => println!(
                "{}",
                String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or(program)
            ),
            Err(_) => println!("{program} is not on PATH, so its figures are missing"),
        }
    }
}

impl Tool {
    /// `None` if the tool is missing, or cannot do this work.
    pub fn command(self, load: &Load, servers: &Servers) -> Option<Command> {
        let Load { pipeline, connections, threads, keys, size, .. } = *load;
        let (port, dir) = (servers.port, servers.nodes[0].dir.path());
        let peer = |program, words: String, cluster_flag: &str| {
            let mut command = Command::new(which::which(program).ok()?);
            command.current_dir(dir).args(words.split_whitespace());
            command.args(load.cluster.then_some(cluster_flag));
            command.args(load.tls.then_some(["--tls", "--cacert", "ca.pem"]).into_iter().flatten());
            Some(command)
        };
        match self {
            Self::Hotshard => {
                fs::write(dir.join("load.yaml"), scenario(load)).unwrap();
                let mut command = hotshard(dir);
                command.args([
                    "run",
                    "load.yaml",
                    "--url",
                    &servers.url(load),
                    "--threads",
                    &threads.to_string(),
                ]);
                Some(command)
            }
            Self::Memtier => {
                let (clients, ratio) =
                    (connections / threads, if load.half_writes { "1:1" } else { "0:1" });
                let words = format!(
                    "-s 127.0.0.1 -p {port} -t {threads} -c {clients} --pipeline {pipeline} --ratio {ratio} -d {size} \
                     --key-prefix key: --key-minimum 1 --key-maximum {keys} --key-pattern Z:Z --key-zipf-exp 0.99 \
                     --distinct-client-seed --test-time 60 --hide-histogram"
                );
                peer(MEMTIER, words, "--cluster-mode")
            }
            // It cannot mix reads with writes. In a cluster it makes up names that hold no value.
            Self::RedisBenchmark if load.half_writes || load.cluster => None,
            Self::RedisBenchmark => {
                // With a million misses for each hit, uniform draws would not be the same work.
                let (range, threads) = (
                    load.loaded_keys(),
                    if threads > 1 { format!("--threads {threads}") } else { String::new() },
                );
                let words = format!(
                    "-h 127.0.0.1 -p {port} -c {connections} -P {pipeline} -r {range} -t get -n 2000000000 -q {threads}"
                );
                peer(REDIS_BENCHMARK, words, "--cluster").filter(|_| range == keys)
            }
            Self::Bare => {
                let mut command = Command::new(env::current_exe().unwrap());
                command.args([bare::VERB, &port.to_string(), &pipeline.to_string()]);
                Some(command)
            }
        }
    }
}

fn scenario(load: &Load) -> String {
    let Load { pipeline, apps, keys, size, .. } = *load;
    let (read_only, writes) = if load.half_writes { (false, 50) } else { (true, 0) };
    let tls = if load.tls { ", tls: {ca: ca.pem}" } else { "" };
    format!(
        "redis: {{read_only: {read_only}, spare_memory: 8GB{tls}}}
apps: {{instances: {apps}, connections: {}, pipeline: {pipeline}, pool_timeout: 10s, timeout: 10s}}
keys: {{pattern: 'key:$id', count: {keys}, zipf: 0.99, size: {size}B, writes: {writes}%}}
phases: [{{duration: 60s, rate: max}}]",
        load.connections / apps
    )
}
