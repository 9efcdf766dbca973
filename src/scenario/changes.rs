//! How an entry's `set` makes its trial differ from the scenario, and what kind of difference that is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Scenario;

const CLIENT_SETTINGS: [&str; 18] = [
    "client",
    "connections",
    "pipeline",
    "pool_timeout",
    "timeout",
    "on_timeout",
    "connect",
    "handshake",
    "when_down",
    "on_readonly",
    "refresh",
    "refresh.on_error",
    "refresh.every",
    "retry.attempts",
    "retry.backoff",
    "retry.max_backoff",
    "retry.timeouts",
    "retry.holds_connection",
];

/// One setting that differs. A value is as the scenario would write it, and null if it is unset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub aspect: Aspect,
    /// Whether `--sweep` made it, and not the entry.
    pub swept: bool,
}

/// What a setting is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// What users ask for.
    Load,
    Faults,
    Goal,
    /// What somebody has to pay for.
    Capacity,
    /// How the service is built, which is what a fix may change.
    Design,
}

impl Aspect {
    /// Whether trials that differ in it cannot be compared.
    pub fn is_term(self) -> bool {
        matches!(self, Self::Load | Self::Faults | Self::Goal)
    }

    fn of(path: &str, from: Option<&str>, to: Option<&str>) -> Self {
        let names: Vec<&str> = path.split('.').filter(|it| it.parse::<usize>().is_err()).collect();
        let share = |value: Option<&str>| value?.trim_end_matches('%').parse::<f64>().ok();
        match names[..] {
            ["slo", ..] => Self::Goal,
            ["faults", "delete_big_key", "with"] => Self::Design,
            ["faults", ..] => Self::Faults,
            ["phases", "hot", "key" | "size"] => Self::Design,
            ["phases", ..] => Self::Load,
            // Warming a cache is a fix. Leaving keys out makes their reads cheap.
            ["keys", "preload"] if share(to) > share(from) => Self::Design,
            ["keys", "weight" | "count" | "zipf" | "trace" | "writes" | "absent", ..]
            | ["keys", "preload" | "units" | "unpaid", ..] => Self::Load,
            // With no origin, a miss costs nothing.
            ["origin", "connections"] if to.is_none() => Self::Load,
            ["origin", "connections" | "latency" | "url", ..]
            | ["apps", "instances" | "connections" | "workers"]
            | ["redis", "shards" | "replicas" | "limits", ..]
            | ["redis", "config", "maxmemory" | "maxclients" | "io-threads"] => Self::Capacity,
            _ => Self::Design,
        }
    }
}

impl Scenario {
    /// The settings in which it differs from `base`, its entries apart.
    pub fn changes_from(&self, base: &Self) -> Vec<Change> {
        let (before, after) = (base.settings(), self.settings());
        let added = after.keys().filter(|path| !before.contains_key(*path));
        let change = |path: &String| {
            let (from, to) = (before.get(path).cloned(), after.get(path).cloned());
            // Another group has other writes and sizes.
            let group = |scenario: &Self, key: &Option<String>| scenario.group_of(key.as_ref()?);
            let moves_hot_key = path.ends_with(".key") && group(base, &from) != group(self, &to);
            let aspect = if moves_hot_key {
                Aspect::Load
            } else {
                Aspect::of(path, from.as_deref(), to.as_deref())
            };
            (from != to).then(|| Change { path: path.clone(), from, to, aspect, swept: false })
        };
        before.keys().chain(added).filter_map(change).collect()
    }

    /// The settings that describe the apps' client, if `apps.client` names one.
    pub fn client_settings(&self) -> Option<Vec<(String, String)>> {
        self.apps.client?;
        let mut all = self.settings();
        let take = |name: &&str| Some(((*name).to_owned(), all.remove(&format!("apps.{name}"))?));
        Some(CLIENT_SETTINGS.iter().filter_map(take).collect())
    }

    fn settings(&self) -> BTreeMap<String, String> {
        let mut json = self.to_json();
        json["mitigations"].take();
        let mut settings = BTreeMap::new();
        flatten(String::new(), &json, &mut settings);
        settings
    }
}

fn flatten(path: String, value: &Value, settings: &mut BTreeMap<String, String>) {
    let mut descend = |name: &str, inner: &Value| {
        let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        flatten(path, inner, settings);
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, inner)| descend(name, inner)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, inner)| descend(&index.to_string(), inner))
        }
        Value::Null => {}
        Value::String(text) => drop(settings.insert(path, text.clone())),
        other => drop(settings.insert(path, other.to_string().trim_end_matches(".0").to_owned())),
    }
}
