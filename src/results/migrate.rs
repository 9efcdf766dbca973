//! Gives a stored result the fields that were added since it was written. Those that can only be
//! measured stay at their defaults, and no stored figure or verdict changes.

use serde_json::Value;

use super::{Run, Verdict};

/// The first release derived `may_be_stale` from these names.
const STALE_MECHANISMS: [&str; 3] = ["l1_cache", "edge_cache", "replicas"];

/// A part that is damaged is left as it is, so that deserializing reports it.
pub(super) fn add_fields(run: &mut Value) {
    for setup in items(run, "trials").filter_map(|trial| trial.get_mut("setup")) {
        let may_be_stale =
            items(setup, "mechanisms").any(|name| STALE_MECHANISMS.iter().any(|it| name == it));
        if let Some(setup) = setup.as_object_mut() {
            setup.entry("may_be_stale").or_insert(may_be_stale.into());
        }
    }
}

/// The first release did not store why a trial failed.
pub(super) fn add_breaches(run: &mut Run) {
    for trial in &mut run.trials {
        if trial.verdict == Some(Verdict::Fail) && trial.breaches.is_empty() {
            trial.breaches = trial.find_breaches();
        }
    }
}

fn items<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::results::sample::{overloaded, run, spike};
    use crate::results::{RESULT_FILE, Run};

    #[test]
    fn a_result_from_before_two_fields_were_added_opens_with_their_values() {
        let current = run([overloaded().trial(), spike("l1_cache").trial()]);
        let mut old = json!(current);
        for (parent, field) in [
            ("/trials/0", "breaches"),
            ("/trials/0/setup", "may_be_stale"),
            ("/trials/1/setup", "may_be_stale"),
        ] {
            old.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(field).unwrap();
        }
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(RESULT_FILE), old.to_string()).unwrap();

        let [none, l1_cache] = &Run::open(dir.path()).unwrap().trials[..] else { panic!() };
        assert_eq!((none.breaches.len(), &none.breaches), (2, &current.trials[0].breaches));
        assert!(!none.setup.may_be_stale);
        assert!(l1_cache.setup.may_be_stale);
    }
}
