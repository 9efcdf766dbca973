//! Gives a stored result the fields that were added since it was written.

use serde_json::Value;

/// What the first release worked out from names each time that it read a result.
const LOSSLESS_FAULTS: [&str; 4] = ["delay", "slow_origin", "drop_fills", "delete_big_key"];
const STALE_MECHANISMS: [&str; 3] = ["l1_cache", "edge_cache", "replicas"];

/// A part that is damaged is left as it is, for its type to refuse.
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
