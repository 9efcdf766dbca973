//! HTTP requests against nginx, beside the HTTP load tools.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::{fs, iter};

use hotshard::internals::Process;
use tempfile::TempDir;

use crate::measure::{
    GENERATOR_CORE, ROUNDS, SERVER_CORE, beside_peers, on_core, show, steady_speed,
};
use crate::support::{free_port, hotshard, wait_until};
use crate::tools::is_on_path;

pub fn all() {
    if !is_on_path("nginx") {
        return println!("\nnginx is not on PATH, so the figures for HTTP are missing");
    }
    let rows =
        [(50, 100), (1000, 100), (50, 16 * 1024)].map(|(connections, size)| row(connections, size));
    show(
        "HTTP requests per CPU-second of the generator, and hotshard's ratio to each",
        &["connections, answer", "hotshard", "oha", "k6"],
        rows,
    );
}

fn row(connections: u32, size: usize) -> Vec<String> {
    let (dir, port) = (TempDir::new().unwrap(), free_port("127.0.0.1"));
    let url = format!("http://127.0.0.1:{port}");
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{ worker_connections 4096; }}
http {{
    access_log off; keepalive_requests 100000000; open_file_cache max=10;
    server {{
        listen 127.0.0.1:{port} backlog=4096;
        location /product/ {{ root .; try_files /answer =404; }}
        location /status {{ stub_status; }}
    }}
}}"
    );
    let scenario = format!(
        "apps: {{instances: 1, connections: {connections}, http_timeout: 10s}}
keys: {{pattern: 'product:$id', count: 100000, preload: 0%, http: '/product/$id'}}
phases: {{duration: 60s, rate: max}}"
    );
    let script = format!(
        "import http from 'k6/http';\nexport default () => {{ http.get('{url}/product/1') }};"
    );
    let files = [
        ("nginx.conf", settings),
        ("answer", "x".repeat(size)),
        ("load.yaml", scenario),
        ("load.js", script),
    ];
    files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());

    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(dir.path()).current_dir(&dir);
    let _nginx = on_core(Some(SERVER_CORE), || Process::spawn(&mut nginx).unwrap());
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());

    let peer = |program, words: String| {
        let mut command = Command::new(which::which(program).ok()?);
        command.current_dir(&dir).args(words.split_whitespace());
        Some(command)
    };
    let tools = || {
        let mut ours = hotshard(dir.path());
        ours.args([
            "run",
            "load.yaml",
            "--only=web",
            "--threads=1",
            &format!("--service=web={url}"),
        ]);
        [
            Some(ours),
            peer("oha", format!("--no-tui -c {connections} -z 60s {url}/product/1")),
            peer(
                "k6",
                format!(
                    "run -q --no-usage-report --address 127.0.0.1:0 -u {connections} -d 60s load.js"
                ),
            ),
        ]
    };
    let requests = || requests_of(port);
    let speed = |tool: Option<Command>| {
        Some(steady_speed(tool?, Some(GENERATOR_CORE), requests, requests).per_cpu_second)
    };
    let rounds: Vec<_> = (0..3 * ROUNDS).map(|_| tools().map(speed).to_vec()).collect();
    iter::once(format!("{connections}, {size} B")).chain(beside_peers(&rounds)).collect()
}

/// By nginx's own count, which is the third number of the third line.
fn requests_of(port: u16) -> u64 {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(b"GET /status HTTP/1.0\r\n\r\n").unwrap();
    let mut status = String::new();
    stream.read_to_string(&mut status).unwrap();
    let (_, counts) = status.split_once("handled requests").unwrap();
    counts.split_whitespace().nth(2).unwrap().parse().unwrap()
}
