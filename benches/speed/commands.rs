//! The time of everything but the load.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use hotshard::internals::{Zipf, millis, stream};
use hotshard::results::Run;
use tempfile::TempDir;

use crate::load::{Load, Servers};
use crate::measure::{ROUNDS, median, show, time};
use crate::support::{hotshard, run, start};
use crate::tools::is_on_path;

const PRELOADED: u64 = 1_000_000;
const LOG_LINES: u64 = 5_000_000;

pub fn all() {
    let (dir, servers) = (TempDir::new().unwrap(), Servers::empty(&Load::USUAL));
    let (dir, url) = (dir.path(), servers.url(&Load::USUAL));
    let ours = |words: &str| time(hotshard(dir).args(words.split(' ')));
    let redis_cli = |flags: &[&str]| {
        let mut command = Command::new("redis-cli");
        command.args(["-u", &url]).args(flags);
        command
    };
    let mut rows = Vec::new();
    let mut row = |name: &str, ours: &dyn Fn() -> f64, peer: Option<(&str, &dyn Fn() -> f64)>| {
        let peer = peer.filter(|_| is_on_path("redis-cli"));
        let rounds = [(); ROUNDS].map(|()| (ours(), peer.map_or(0.0, |(_, theirs)| theirs())));
        let [ours, theirs] =
            [median(rounds.map(|round| round.0)), median(rounds.map(|round| round.1))];
        let peer = peer.map_or("-".into(), |(name, _)| {
            format!("{name}: {} ({:.2}x)", millis(theirs * 1e3), theirs / ours)
        });
        rows.push(vec![name.to_owned(), millis(ours * 1e3), peer]);
    };

    row("start-up, to the first request in a lab", &start_up, None);
    row("check flash-sale", &|| ours("check flash-sale"), None);

    let sets = (1..=PRELOADED).map(|id| {
        redis::cmd("SET")
            .arg((format!("hotshard:0123456789ab:key:{id}"), [b'x'; 100].as_slice(), "PX", 900_000))
            .get_packed_command()
    });
    write_all(&dir.join("sets"), sets);
    let preload = || {
        servers.nodes[0].ask::<()>("FLUSHALL");
        let yaml = format!(
            "redis: {{spare_memory: 8GB}}\nkeys: {{pattern: 'key:$id', count: {PRELOADED}, size: 100B}}\nphases: [{{duration: 10ms, rate: 1}}]"
        );
        run(&yaml, &["--url", &url]).trials::<1>()[0].generator.preload_s
    };
    let pipe = || time(redis_cli(&["--pipe"]).stdin(File::open(dir.join("sets")).unwrap()));
    row("preload a million keys", &preload, Some(("redis-cli --pipe", &pipe)));

    servers.nodes[0].ask::<()>("CONFIG SET maxmemory-policy allkeys-lfu");
    let both = || time(&mut redis_cli(&["--hotkeys"])) + time(&mut redis_cli(&["--memkeys"]));
    row(
        "scan a million keys",
        &|| ours(&format!("scan {url} --method lfu")),
        Some(("redis-cli --hotkeys, --memkeys", &both)),
    );

    let (zipf, mut random) = (Zipf::new(10_000_000, 0.9), stream("log", &[1]));
    let line = |line: u64| {
        format!(
            "{}.{:06} [0 127.0.0.1:50000] \"GET\" \"item:{}\"\n",
            1_700_000_000 + line / 100_000,
            line % 100_000 * 10,
            zipf.draw(&mut random)
        )
    };
    write_all(&dir.join("monitor.log"), (0..LOG_LINES).map(line));
    row("import five million MONITOR lines", &|| ours("import monitor.log"), None);

    fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/reports/flash-sale/result.json"),
        dir.join("result.json"),
    )
    .unwrap();
    row("report of flash-sale", &|| ours("report ."), None);

    let start_at =
        humantime::format_rfc3339(SystemTime::now() + Duration::from_secs(2)).to_string();
    let slice = |index| {
        start(
            "{keys: {pattern: k}, phases: [{duration: 9s, rate: 20k}]}",
            &["--url", &url, "--slice", &format!("{index}/4"), "--start-at", &start_at],
        )
    };
    let slices = [0, 1, 2, 3].map(slice).map(|slice| slice.finish());
    let merge = || {
        time(
            hotshard(dir)
                .arg("merge")
                .args(slices.iter().map(|slice| slice.out()))
                .arg("--out")
                .arg(TempDir::new().unwrap().path()),
        )
    };
    row("merge four slices, with the report", &merge, None);

    show("Commands", &["command", "hotshard", "peer"], rows);
}

fn start_up() -> f64 {
    let began = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let ran = run("{keys: {pattern: k}, phases: [{duration: 10ms, rate: 1}]}", &[]);
    Run::open(&ran.out()).unwrap().trials[0].started - began.as_secs_f64()
}

fn write_all(path: &Path, parts: impl Iterator<Item = impl AsRef<[u8]>>) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    parts.for_each(|part| file.write_all(part.as_ref()).unwrap());
    file.flush().unwrap();
}
