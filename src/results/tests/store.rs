use std::fs;

use crate::results::sample::{overloaded, run};
use crate::results::*;

#[test]
fn a_saved_result_opens_the_same_and_leaves_no_other_file() {
    let dir = tempfile::tempdir().unwrap();
    let run = run([overloaded().trial()]);
    run.save(dir.path()).unwrap();
    run.save(dir.path()).unwrap();
    assert_eq!(Run::open(dir.path()).unwrap(), run);
    assert_eq!(Run::open(&dir.path().join(RESULT_FILE)).unwrap(), run);
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn a_missing_damaged_or_newer_result_says_what_is_wrong() {
    let dir = tempfile::tempdir().unwrap();
    let error = || Run::open(dir.path()).unwrap_err().to_string();
    assert!(error().contains("there is no result at"));

    let valid = serde_json::to_string(&run([overloaded().trial()])).unwrap();
    for (json, expected) in [
        (valid[..200].to_owned(), "is damaged"),
        ("[]".into(), "names no `format`"),
        (valid.replace("\"format\":1", "\"format\":2"), "upgrade hotshard"),
        (valid.replace("\"round\":0", "\"round\":\"one\""), "trials[0].round"),
        (valid.replace("\"round\":0", "\"round\":1e30"), "trials[0].round: 1e+30 is out of range"),
        (valid.replace("\"HIST", "\"MIST"), "trials[0].total.latency_ms.histogram"),
    ] {
        fs::write(dir.path().join(RESULT_FILE), json).unwrap();
        assert!(error().contains(expected), "{expected}: {}", error());
    }
}
