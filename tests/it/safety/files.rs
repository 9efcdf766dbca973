//! A report replaces only hotshard's own files, and a stored result opens.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::process::Signal;
use tempfile::TempDir;

use super::{IDLE, LONG};
use crate::support::{hotshard, run, start, stored_result, wait_until};

#[track_caller]
fn assert_exits(dir: &Path, words: &str, code: i32, message: &str) {
    let output = hotshard(dir).args(words.split(' ')).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(code) && text.contains(message), "{words}: {text}");
}

#[test]
fn a_users_file_with_a_reports_name_is_kept() {
    for name in ["summary.md", "report.html", "latency.png", "none.hlog"] {
        let dir = TempDir::new().unwrap();
        let dir = dir.path();
        fs::write(dir.join("s.yaml"), IDLE).unwrap();
        fs::write(dir.join(name), "mine").unwrap();
        assert_exits(dir, "run s.yaml --out .", 2, name);
        stored_result().save(dir).unwrap();
        assert_exits(dir, "report .", 2, name);
        fs::rename(dir.join(name), dir.join("compare.png")).unwrap();
        assert_exits(dir, "compare . . --out .", 2, "compare.png");
        symlink("compare.png", dir.join(name)).unwrap();
        assert_exits(dir, "report .", 2, name);
        assert_eq!(fs::read(dir.join("compare.png")).unwrap(), b"mine");
    }
}

#[test]
fn a_report_is_drawn_again_unless_one_of_its_files_has_been_edited() {
    let ran = run(IDLE, &[]);
    fs::write(ran.out().join("notes.md"), "mine").unwrap();
    assert_exits(&ran.out(), "report .", 0, "");
    let summary = ran.out().join("summary.md");
    let edited = fs::read_to_string(&summary).unwrap().replacen("\n", "\nMy notes\n", 1);
    fs::write(&summary, &edited).unwrap();
    assert_exits(&ran.out(), "report .", 2, "summary.md");
    assert_eq!(fs::read_to_string(&summary).unwrap(), edited);
}

#[test]
fn a_report_of_the_first_release_is_drawn_again() {
    let dir = TempDir::new().unwrap();
    stored_result().save(dir.path()).unwrap();
    assert_exits(dir.path(), "report .", 0, "");
    for file in fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()) {
        let contents = fs::read(&file).unwrap();
        let seal = memchr::memmem::find(&contents, b"written by hotshard");
        fs::write(&file, &contents[..seal.unwrap_or(contents.len())]).unwrap();
    }
    assert_exits(dir.path(), "report .", 0, "");
}

#[test]
fn two_runs_cannot_claim_one_folder() {
    let first = start(LONG, &[]);
    let dir = first.dir.path().to_owned();
    // The lab's folder is made after the report's has been claimed.
    wait_until(|| fs::read_dir(&dir).unwrap().count() > 2);
    fs::write(dir.join("short.yaml"), IDLE).unwrap();
    assert_exits(&dir, "run short.yaml --out out", 2, "in use by another run");
    first.signal(Signal::INT);
    assert_eq!(first.finish().code, Some(130));
}

#[test]
fn a_result_with_an_unknown_kind_of_warning_opens_whole() {
    let (dir, mut json) = (TempDir::new().unwrap(), serde_json::to_value(stored_result()).unwrap());
    json["trials"][0]["warnings"] = serde_json::json!([{"kind": "solar_flare", "strength": 9}]);
    fs::write(dir.path().join("result.json"), json.to_string()).unwrap();
    assert_exits(dir.path(), "report .", 0, "solar_flare");
    let opened = hotshard::results::Run::open(dir.path()).unwrap();
    assert_eq!(serde_json::to_value(opened).unwrap(), json);
}

#[test]
fn a_result_that_appears_during_a_run_is_kept_and_so_is_the_runs_own() {
    let running = start(LONG, &[]);
    let out = running.dir.path().join("out");
    // The lab's folder is made after the report's has been claimed.
    wait_until(|| fs::read_dir(running.dir.path()).unwrap().count() > 2);
    fs::write(out.join("result.json"), "mine").unwrap();
    running.signal(Signal::INT);
    let ran = running.finish();
    ran.assert_stopped(130, "It is untouched");
    assert_eq!(fs::read(out.join("result.json")).unwrap(), b"mine");
    let entries = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().path());
    let [refuge] = &entries.filter(|path| path.is_dir()).collect::<Vec<_>>()[..] else { panic!() };
    hotshard::results::Run::open(refuge).unwrap();
}

#[test]
fn a_misplaced_url_is_not_repeated_with_its_password() {
    let dir = TempDir::new().unwrap();
    assert_exits(dir.path(), "run s.yaml redis://:hunter2@cache", 2, "'redis://cache'");
}

#[test]
fn marks_that_reorder_text_do_not_reach_the_terminal() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("s.yaml"), format!("name: a\u{202e}b\n{IDLE}")).unwrap();
    assert_exits(dir.path(), "check s.yaml", 0, "a\u{fffd}b");
}
