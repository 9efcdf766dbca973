//! Gives a stored result the fields that were added since it was written.

use serde_json::Value;

/// The first release stored neither field, and derived both from these names.
const LOSSLESS_FAULTS: [&str; 4] = ["delay", "slow_origin", "drop_fills", "delete_big_key"];
const STALE_MECHANISMS: [&str; 3] = ["l1_cache", "edge_cache", "replicas"];

/// A part that is damaged is left as it is, so that deserializing reports it.
pub(super) fn migrate(run: &mut Value) {
    for trial in items(run, "trials") {
        for fault in items(trial, "faults").filter_map(Value::as_object_mut) {
            let name = fault.get("label").and_then(|label| label.as_str()?.split(' ').next());
            let can_lose_writes = name.is_none_or(|name| !LOSSLESS_FAULTS.contains(&name));
            fault.entry("can_lose_writes").or_insert(can_lose_writes.into());
        }
        let Some(setup) = trial.get_mut("setup") else { continue };
        let may_be_stale =
            items(setup, "mechanisms").any(|name| STALE_MECHANISMS.iter().any(|it| name == it));
        if let Some(setup) = setup.as_object_mut() {
            setup.entry("may_be_stale").or_insert(may_be_stale.into());
        }
    }
}

fn items<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::results::sample::{fault, run, spike};
    use crate::results::{RESULT_FILE, Run};

    #[test]
    fn a_result_from_before_two_fields_were_added_opens_with_their_values() {
        let mut current = run(["none", "l1_cache"].map(|name| spike(name).trial()));
        current.trials[0].faults = vec![fault("delay all", 1.0, 2.0), fault("kill all", 3.0, 4.0)];
        let mut old = json!(current);
        for (parent, field) in [
            ("/trials/0/faults/0", "can_lose_writes"),
            ("/trials/0/faults/1", "can_lose_writes"),
            ("/trials/0/setup", "may_be_stale"),
            ("/trials/1/setup", "may_be_stale"),
        ] {
            old.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(field).unwrap();
        }
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(RESULT_FILE), old.to_string()).unwrap();

        let [none, l1_cache] = &Run::open(dir.path()).unwrap().trials[..] else { panic!() };
        let [delay, kill] = &none.faults[..] else { panic!() };
        assert!(!delay.can_lose_writes);
        assert!(kill.can_lose_writes);
        assert!(!none.setup.may_be_stale);
        assert!(l1_cache.setup.may_be_stale);
    }
}
