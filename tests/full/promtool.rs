//! Prometheus's own checker reads `--metrics`.

use std::fs::{self, File};
use std::process::Command;

use crate::support::metrics::Scraped;

#[test]
fn promtool_accepts_every_metric() {
    let (page, ran) = Scraped::start().after_first_trial();
    assert_eq!(page.matches("# TYPE hotshard_").count(), 6, "{page}");
    let path = ran.dir.path().join("metrics");
    fs::write(&path, &page).unwrap();
    let checked = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(File::open(path).unwrap())
        .output()
        .expect("promtool is on PATH");
    assert!(checked.status.success(), "{}\n{page}", String::from_utf8_lossy(&checked.stderr));
}
