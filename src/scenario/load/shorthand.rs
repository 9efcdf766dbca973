//! Writes the short forms out, so that paths and types meet only one form.

use serde_json::Value;

use super::tree::{Content, YamlNode};
use crate::scenario::error::Problem;
use crate::scenario::mitigations::MECHANISMS;
use crate::scenario::schema::is_setting;

pub fn expand(root: &mut YamlNode) {
    for section in ["keys", "phases", "faults", "mitigations"] {
        root.get_mut(section).map(make_list);
    }
    for phase in items(root, "phases") {
        phase.get_mut("hot").map(make_list);
    }
    for setup in items(root, "keys").iter_mut().filter_map(|group| group.get_mut("setup")) {
        if setup.get("0").is_some_and(|first| first.text().is_some()) {
            setup.content = Content::List(vec![setup.clone()]);
        }
    }
    items(root, "mitigations").iter_mut().for_each(expand_entry);
}

/// An entry's `name`, or else its mechanisms joined by `+`.
pub fn name_of_entry(entry: &YamlNode) -> String {
    entry.get("name").and_then(YamlNode::text).unwrap_or_else(|| {
        let is_on = |name: &&str| {
            entry.get(name).is_some_and(|node| node.text().as_deref() != Some("false"))
        };
        let mechanisms: Vec<_> = MECHANISMS.iter().copied().filter(is_on).collect();
        if mechanisms.is_empty() { "none".to_owned() } else { mechanisms.join("+") }
    })
}

/// A better message for two common mistakes in an entry, where the nearest name would mislead.
pub fn explain_mistake(root: &YamlNode, mut problem: Problem) -> Problem {
    if let [list, index, name] = &problem.path[..]
        && list == "mitigations"
        && problem.is_unknown_setting
        && let Some(entry) = root.at(&format!("mitigations.{index}"))
    {
        let before = entry.entries().iter().map(|(name, _)| name).take_while(|own| *own != name);
        let mechanism = before.filter(|name| MECHANISMS.contains(&name.as_str())).last();
        if name.contains('+') && name.split('+').all(|part| MECHANISMS.contains(&part)) {
            problem.message = format!("to stack them, write `{{{}: }}`", name.replace('+', ": , "));
        } else if let Some(mechanism) = mechanism.filter(|_| is_setting(name)) {
            problem.message =
                format!("unknown here; if it is for `{mechanism}`, indent it under that");
        }
    }
    problem
}

fn items<'a>(root: &'a mut YamlNode, section: &str) -> &'a mut [YamlNode] {
    match root.get_mut(section) {
        Some(YamlNode { content: Content::List(items), .. }) => items,
        _ => &mut [],
    }
}

/// The one entry keeps the list's location, which shows that no list was written.
fn make_list(node: &mut YamlNode) {
    match node.content {
        Content::List(_) => {}
        Content::Empty => node.content = Content::List(Vec::new()),
        _ => node.content = Content::List(vec![node.clone()]),
    }
}

fn expand_entry(entry: &mut YamlNode) {
    if let Some(word) = entry.text() {
        let defaults = YamlNode { location: entry.location, content: Content::Empty };
        entry.content = Content::Mapping(vec![(word, defaults)]);
    }
    let Content::Mapping(settings) = &mut entry.content else { return };
    let is_bare = |node: &YamlNode| match &node.content {
        Content::Mapping(settings) => settings.is_empty(),
        other => matches!(other, Content::Empty),
    };
    settings.retain(|(name, node)| !(name == "none" && is_bare(node)));
    for (name, node) in settings.iter_mut().filter(|(_, node)| is_bare(node)) {
        let default: Value = match name.as_str() {
            "single_flight" => true.into(),
            "rebuild" => "mutex".into(),
            "ttl_jitter" => "10%".into(),
            "purchase" => "lua".into(),
            _ => continue,
        };
        node.content = Content::Scalar(default);
    }
}
