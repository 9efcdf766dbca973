//! A scenario as it is stored in a result.

use serde_json::Value;

use super::{Scenario, check};

impl Scenario {
    /// As resolved, with the defaults that apply and no secrets. It loads again as a scenario.
    pub fn to_json(&self) -> Value {
        let mut json = serde_json::to_value(self).unwrap_or_default();
        // The entries of services come last, and belong to the command line.
        if let Some(entries) = json["mitigations"].as_array_mut() {
            entries.truncate(self.mitigations.iter().filter(|it| it.service.is_none()).count());
        }
        for setting in check::idle_settings(self) {
            if let Some(value) = json.pointer_mut(&format!("/{}", setting.path.join("/"))) {
                *value = Value::Null;
            }
        }
        drop_unset(&mut json);
        json
    }
}

pub(super) fn drop_unset(json: &mut Value) {
    match json {
        Value::Array(list) => list.iter_mut().for_each(drop_unset),
        Value::Object(settings) => settings.retain(|name, value| {
            // In a `set`, a null or an empty list is a change like any other.
            if name != "set" {
                drop_unset(value);
            }
            match value {
                Value::Array(list) => !list.is_empty(),
                Value::Object(inner) => !inner.is_empty(),
                other => !other.is_null(),
            }
        }),
        _ => {}
    }
}
