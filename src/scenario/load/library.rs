//! `apps.client`: a library's defaults, for the settings that a scenario leaves out.

use std::sync::LazyLock;

use super::tree::{Content, YamlNode};
use super::yaml;
use crate::scenario::error::Problem;
use crate::scenario::{Apps, Deployment, Depth, OnTimeout, Redis, Timeout};

use serde::Deserialize;

static TABLE: LazyLock<YamlNode> = LazyLock::new(|| {
    yaml::parse(include_str!("libraries.yaml"), None).ok().expect("the table is valid YAML")
});

/// The `apps` that were `written`, with every default that depends on another setting.
pub fn complete_apps(written: &YamlNode, redis: &Redis) -> Result<Apps, Problem> {
    let mut settings = written.clone();
    let library = written.get("client").and_then(YamlNode::text);
    if let Some(rows) = library.and_then(|name| TABLE.get(&name)) {
        let topology = match redis.deployment() {
            Some(Deployment::Sentinel) => "sentinel",
            Some(Deployment::Cluster) => "cluster",
            Some(Deployment::Endpoint) | None => "standalone",
        };
        for row in [topology, "all"].into_iter().filter_map(|name| rows.get(name)) {
            fill_in(&mut settings, row);
        }
    }
    let mut apps = Apps::deserialize(&settings).map_err(|problem| problem.inside("apps"))?;
    if settings.get("on_timeout").is_none() && apps.pipeline != Depth(1) {
        apps.on_timeout = OnTimeout::Keep;
    }
    // Where the pool cannot fill, all that a request waits for is a reconnect or a thread.
    let has_room = apps.pipeline == Depth::UNLIMITED
        || apps.pool_timeout == Timeout(Default::default())
            && apps.workers.is_some_and(|workers| workers <= apps.connections);
    if has_room && written.get("pool_timeout").is_none() {
        apps.pool_timeout = apps.timeout;
    }
    Ok(apps)
}

fn fill_in(settings: &mut YamlNode, defaults: &YamlNode) {
    let Content::Mapping(own) = &mut settings.content else { return };
    for (name, default) in defaults.entries() {
        match own.iter_mut().find(|(known, _)| known == name) {
            Some((_, given)) => fill_in(given, default),
            None => own.push((name.clone(), default.clone())),
        }
    }
}
