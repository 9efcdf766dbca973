//! `report`, `compare` and `merge`, on a real stored result.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hotshard::results::{Run, Slice};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{self, Ran, stored_result};

/// Runs `hotshard WORDS` in a folder that holds these results.
fn beside(results: &[(&str, &Run)], words: &str) -> Ran {
    let dir = TempDir::new().unwrap();
    results.iter().for_each(|(name, run)| run.save(&dir.path().join(name)).unwrap());
    let child = support::hotshard(dir.path()).args(words.split(' ')).spawn().unwrap();
    support::Running { dir, child }.finish()
}

fn files(dir: &Path) -> BTreeMap<String, Vec<u8>> {
    let file = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    };
    fs::read_dir(dir).unwrap().map(Result::unwrap).map(file).collect()
}

fn slice(index: u32) -> Run {
    Run { slice: Some(Slice { index, of: 2, run_id: "one".into() }), ..stored_result() }
}

/// Later versions may add fields, but not drop or change one.
fn assert_kept(stored: &Value, opened: &Value, path: &str) {
    match stored {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| {
            let kept = opened.get(name).unwrap_or_else(|| panic!("{path}.{name} is lost"));
            assert_kept(field, kept, &format!("{path}.{name}"));
        }),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
            assert_kept(item, &opened[index], &format!("{path}[{index}]"));
        }),
        _ => assert_eq!(stored, opened, "{path}"),
    }
}

#[test]
fn a_format_1_result_opens_whole() {
    let stored = serde_json::from_str(include_str!("../fixtures/format-1.json")).unwrap();
    assert_kept(&stored, &serde_json::to_value(stored_result()).unwrap(), "");
    stored_result().trials.iter().for_each(support::assert_accounted);
}

#[test]
fn a_stored_result_gives_the_same_files_every_time() {
    let run = stored_result();
    let ran = ["report out", "report out/result.json"].map(|words| beside(&[("out", &run)], words));
    assert_eq!(ran[0].code, Some(0), "{}", ran[0].stderr);
    assert!(ran[0].stdout.starts_with("format-1: ") && !ran[0].stdout.contains('\u{1b}'));
    let written = files(&ran[0].out());
    assert!(written == files(&ran[1].out()));
    for name in ["summary", "latency", "timeline", "skew"] {
        assert!(written[&format!("{name}.png")].starts_with(b"\x89PNG"));
    }
    for name in ["report.html", "summary.md", "none.hlog", "l1_cache.hlog"] {
        assert!(!written[name].is_empty());
    }
}

#[test]
fn only_narrows_the_report_and_keeps_the_result() {
    let run = stored_result();
    let ran = beside(&[("out", &run)], "report out --only l1_cache");
    assert!(
        ran.stdout.contains("\nl1_cache ") && !ran.stdout.contains("\nnone "),
        "{}",
        ran.stdout
    );
    assert_eq!(ran.result(), run);
    beside(&[("out", &run)], "report out --only l1").assert_stopped(2, "no trial called \"l1\"");
}

#[test]
fn a_missing_result_exits_2_and_an_unwritable_report_3() {
    beside(&[], "report nowhere").assert_stopped(2, "there is no result at nowhere");
    let run = stored_result();
    let blocked = beside(&[("out", &run), ("out/summary.png", &run)], "report out");
    blocked.assert_stopped(3, "cannot write out/summary.png");
}

#[test]
fn compare_prints_both_runs_and_draws_them_on_request() {
    let (before, mut after) = (stored_result(), stored_result());
    after.scenario["keys"][0]["zipf"] = 1.5.into();
    let ran = beside(&[("a", &before), ("b", &after)], "compare a b --out out");
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert!(ran.stdout.contains("The loads differ"), "{}", ran.stdout);
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("l1_cache ")).count(), 2);
    assert_eq!(Vec::from_iter(files(&ran.out()).into_keys()), ["compare.png"]);
}

#[test]
fn merge_leaves_an_ordinary_result_and_report() {
    let ran = beside(&[("a", &slice(0)), ("b", &slice(1))], "merge b a --out out");
    let merged = ran.result();
    assert_eq!((ran.code, merged.slice), (Some(0), None));
    assert_eq!(merged.trials[0].total.offered, 2 * slice(0).trials[0].total.offered);
    assert!(ran.out().join("summary.png").exists());
}

#[test]
fn merge_names_the_folder_at_fault_and_overwrites_no_result() {
    let (first, second, whole) = (slice(0), slice(1), stored_result());
    let results = [("a", &first), ("b", &second), ("whole", &whole)];
    beside(&results, "merge a --out out").assert_stopped(2, "slice 1/2 is missing");
    beside(&results, "merge a whole --out out").assert_stopped(2, "whole: it is not a slice");
    let ran = beside(&results, "merge a b --out whole");
    ran.assert_stopped(2, "already holds a result");
    assert_eq!(Run::open(&ran.dir.path().join("whole")).unwrap(), whole);
}
