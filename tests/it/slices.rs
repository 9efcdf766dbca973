//! Slices of one run, each a process of its own.

use std::time::{Duration, SystemTime};

use hotshard::results::{Counters, Run, Trial, Unauditable, Warning};

use crate::support::{Server, assert_accounted, hotshard, start, trials, wait_until};
use crate::traffic::PATIENT;

const SALE: &str = "
keys: [{name: items, pattern: 'k:$id', count: 500, writes: 10%}, {name: views, pattern: 'v:$id', count: 50, preload: 50%, kind: counter, writes: 100%}]
phases: [{duration: 1s, rate: 2000, hot: {key: 'k:hot', share: 30%}}]
mitigations: [none, {name: again}]";

fn soon() -> String {
    humantime::format_rfc3339_millis(SystemTime::now() + Duration::from_secs(1)).to_string()
}

#[test]
fn four_slices_merged_offer_the_requests_of_one_run_and_count_what_the_server_did() {
    let (server, yaml, start_at) = (Server::standalone(), format!("{PATIENT}{SALE}"), soon());
    let slices = [0, 1, 2, 3].map(|index| {
        start(
            &yaml,
            &["--url", &server.url(), "--slice", &format!("{index}/4"), "--start-at", &start_at],
        )
    });
    let slices = slices.map(|slice| slice.finish());
    slices.iter().for_each(|slice| drop(slice.trials::<2>()));
    let dir = slices[0].dir.path();
    let merging = hotshard(dir)
        .arg("merge")
        .args(slices.iter().map(|slice| slice.out()))
        .args(["--out", "merged"])
        .output()
        .unwrap();
    assert!(merging.status.success(), "{merging:?}");

    let merged = Run::open(&dir.join("merged")).unwrap().trials;
    let offered = |trial: &Trial| {
        (
            trial
                .intervals
                .iter()
                .map(|interval| interval.group_offered.clone())
                .collect::<Vec<_>>(),
            trial.hot.offered,
        )
    };
    let [whole] = trials(&yaml, &["--only", "none"]);
    for trial in &merged {
        assert_accounted(trial);
        assert_eq!(
            (offered(trial), trial.total.misses, trial.total.stale),
            (offered(&whole), 0, None)
        );
        assert_eq!(trial.counters, whole.counters);
    }
    // One INCR for each trial tried the user's permissions.
    assert_eq!(
        server.calls("incr") - 2,
        merged.iter().map(|trial| trial.groups[1].stats.ok).sum::<u64>()
    );
    assert!(server.keys().is_empty());
}

#[test]
fn merged_slices_add_up_what_their_audits_found() {
    let (server, start_at) = (Server::standalone(), soon());
    let yaml = format!("{PATIENT}\nkeys: {{pattern: k}}\nphases: [{{duration: 200ms, rate: 100}}]");
    let slice =
        |which| start(&yaml, &["--url", &server.url(), "--slice", which, "--start-at", &start_at]);
    let mut slices = ["0/2", "1/2"].map(slice).map(|slice| slice.finish().result());
    let unaudited = |writes| Warning::Unaudited { writes, why: Unauditable::Custom };
    for run in &mut slices {
        let trial = &mut run.trials[0];
        trial.counters =
            Some(Counters { acknowledged: 10, unknown: 4, repeated: 3, ..Counters::default() });
        (trial.lost_values, trial.warnings) = (2, vec![unaudited(5)]);
    }
    // Two requests were never acknowledged, and six attempts were repeats.
    for (stored, lost, doubled) in [(19, 1, 0), (22, 0, 0), (25, 0, 3), (99, 0, 6)] {
        slices[0].trials[0].counters.as_mut().unwrap().stored = stored;
        let merged = Run::merge(&slices).unwrap().trials.remove(0);
        assert_eq!((merged.lost_writes(), merged.doubled_writes()), (lost + 2, doubled));
        assert!(merged.warnings.contains(&unaudited(10)), "{:?}", merged.warnings);
    }
}

#[test]
fn a_slice_that_starts_late_says_so() {
    let (server, start_at) = (Server::standalone(), soon());
    let yaml = format!(
        "{PATIENT}\nkeys: {{pattern: k}}\nphases: [{{duration: 2s, rate: 200, arrivals: even}}]"
    );
    let slice =
        |which| start(&yaml, &["--url", &server.url(), "--slice", which, "--start-at", &start_at]);
    let first = slice("0/2");
    wait_until(|| server.calls("get") > 30);
    let [late] = slice("1/2").finish().trials();
    first.finish().trials::<1>();
    assert!(
        late.warnings.iter().any(|warning| matches!(warning, Warning::LateStart { slice: 1, .. }))
    );
    assert_eq!((late.total.ok, late.total.misses), (200, 0));
}
