//! A draft to a scenario: its types, the defaults that depend on other settings, and its files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::Draft;
use super::library::complete_apps;
use super::shorthand::{explain_mistake, name_of_entry};
use crate::base::spelling::Range;
use crate::base::{ServerUrl, hide_passwords};
use crate::scenario::error::Problem;
use crate::scenario::{
    ByteSize, Error, Group, Mitigation, Pattern, Phase, Redis, Scenario, Trace, config, limits,
};

/// The traces read so far, so that all trials share one copy of each.
#[derive(Default)]
pub struct Traces(HashMap<PathBuf, Arc<Trace>>);

impl Draft<'_> {
    pub fn resolve(&self, traces: &mut Traces) -> Result<Scenario, Error> {
        self.complete(traces).map_err(|problem| self.locate(problem))
    }

    fn complete(&self, traces: &mut Traces) -> Result<Scenario, Problem> {
        let mut scenario =
            Scenario::deserialize(&self.root).map_err(|it| explain_mistake(&self.root, it))?;
        if !self.has("name") {
            let stem = Path::new(&self.source.label).file_stem().and_then(|stem| stem.to_str());
            let letters = stem.unwrap_or("scenario").chars().filter(|letter| !letter.is_control());
            scenario.name = letters.take(limits::NAME_LENGTH).collect();
        }
        self.complete_redis(&mut scenario.redis)?;
        if let Some(written) = self.root.get("apps") {
            scenario.apps = complete_apps(written, &scenario.redis)?;
        }
        for (index, group) in scenario.keys.iter_mut().enumerate() {
            self.complete_group(group, &format!("keys.{index}"), traces)?;
        }
        for (index, phase) in scenario.phases.iter_mut().enumerate() {
            if !self.has(&format!("phases.{index}.name")) {
                phase.name = Phase::default_name(index);
            }
        }
        if let Some(origin) = &mut scenario.origin
            && origin.url.is_some()
            && !self.has("origin.latency")
        {
            origin.latency = Range::exactly(Duration::ZERO);
        }
        if scenario.mitigations.is_empty() {
            scenario.mitigations.push(Mitigation::default());
        }
        for (index, entry) in scenario.mitigations.iter_mut().enumerate() {
            self.complete_entry(entry, &format!("mitigations.{index}"));
        }
        Ok(scenario)
    }

    fn complete_redis(&self, redis: &mut Redis) -> Result<(), Problem> {
        redis.url = redis.url.take().map(ServerUrl::or_password_from_env);
        if redis.has_standby() && !self.has("redis.replicas") {
            redis.replicas = 1;
        }
        for (name, value) in &mut redis.config {
            *value = config::for_server(name, value).map_err(|message| {
                Problem::new(message).inside(name).inside("config").inside("redis")
            })?;
        }
        let tls = &mut redis.tls;
        for (name, file) in [("ca", &mut tls.ca), ("cert", &mut tls.cert), ("key", &mut tls.key)] {
            if let Some(file) = file {
                *file = self.full_path(&format!("redis.tls.{name}"), file)?;
            }
        }
        Ok(())
    }

    fn complete_group(
        &self,
        group: &mut Group,
        at: &str,
        traces: &mut Traces,
    ) -> Result<(), Problem> {
        if let Some(trace) = &mut group.trace {
            let setting = format!("{at}.trace");
            *trace = match traces.0.entry(self.full_path(&setting, &trace.path)?) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    let read = Trace::read(new.key()).map_err(|why| Problem::at(&setting, why))?;
                    new.insert(Arc::new(read)).clone()
                }
            };
            group.count = trace.names.len() as u64;
            if !self.has(&format!("{at}.pattern")) {
                group.pattern = Pattern::after("");
            }
        }
        if group.pattern.tail.is_none() && !self.has(&format!("{at}.count")) {
            group.count = 1;
        }
        if let Some(value) = group.value.as_ref().filter(|_| !self.has(&format!("{at}.size"))) {
            let size = ByteSize::b(value.size(group.count));
            group.size = Range::exactly(size.max(limits::MIN_VALUE_SIZE));
        }
        if !self.has(&format!("{at}.name")) {
            group.name = group.pattern.stem();
        }
        Ok(())
    }

    fn complete_entry(&self, entry: &mut Mitigation, at: &str) {
        entry.name = self.root.at(at).map_or_else(|| "none".to_owned(), name_of_entry);
        entry.set.values_mut().for_each(drop_passwords);
        if let Some(split) = &mut entry.split_value
            && !self.has(&format!("{at}.split_value.parts_read"))
        {
            split.parts_read = split.parts;
        }
    }
}

fn drop_passwords(value: &mut Value) {
    match value {
        Value::String(text) => *text = hide_passwords(text),
        Value::Object(settings) => settings.values_mut().for_each(drop_passwords),
        Value::Array(items) => items.iter_mut().for_each(drop_passwords),
        _ => {}
    }
}
