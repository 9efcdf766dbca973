//! The loader, through the entry point that the commands use.

mod clients;
mod messages;
mod overrides;
mod reading;
mod refusals;
mod schema;
mod urls;

use super::*;

const KEYS: &str = "keys: {pattern: 'item:$id', count: 100}";
const PHASES: &str = "phases: [{name: sale, duration: 5s, rate: 1000}]";

/// A scenario that uses every setting that goes with the lab.
const EVERYTHING: &str = include_str!("everything.yaml");

/// `fragment`, then whichever of the two required sections it lacks.
fn plan_with(fragment: &str, overrides: &Overrides) -> Result<Plan, Error> {
    let lacks = |section: &&str| !fragment.lines().any(|line| line.starts_with(&section[..5]));
    let sections: Vec<_> =
        [fragment].into_iter().chain([KEYS, PHASES].into_iter().filter(lacks)).collect();
    Plan::new(&Source::from_text("test.yaml", sections.join("\n")), overrides)
}

#[track_caller]
fn plan(fragment: &str) -> Plan {
    plan_with(fragment, &Overrides::default()).unwrap()
}

#[track_caller]
fn refusal_with(fragment: &str, overrides: &Overrides) -> String {
    match plan_with(fragment, overrides) {
        Ok(_) => panic!("accepted: {fragment}"),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn refusal(fragment: &str) -> String {
    refusal_with(fragment, &Overrides::default())
}

/// Each line is a fragment, with `|` between its lines, then ` => ` and a part of its refusal.
#[track_caller]
fn assert_refusals_with(table: &str, overrides: &Overrides) {
    for row in table.trim().lines() {
        let (fragment, expected) = row.trim().split_once(" => ").unwrap();
        let error = refusal_with(&fragment.replace(" | ", "\n"), overrides);
        assert!(error.contains(expected), "{row}\n{error}");
    }
}

#[track_caller]
fn assert_refusals(table: &str) {
    assert_refusals_with(table, &Overrides::default());
}

fn set(changes: &[&str]) -> Overrides {
    Overrides { set: changes.iter().map(|&change| change.into()).collect(), ..Overrides::default() }
}
