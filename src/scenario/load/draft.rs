//! A scenario that can still be changed by path, and that knows where each setting was written.

use super::change::{Change, name_in};
use super::tree::{Content, Location, YamlNode};
use super::{shorthand, yaml};
use crate::base::text::printable;
use crate::scenario::error::Problem;
use crate::scenario::{Error, Source};

#[derive(Clone)]
pub struct Draft<'a> {
    pub(super) source: &'a Source,
    pub(super) root: YamlNode,
}

impl<'a> Draft<'a> {
    pub fn parse(source: &'a Source) -> Result<Self, Error> {
        let mut root = yaml::parse(&source.text, None)
            .map_err(|malformed| Error::new(at_line(source, malformed.line), malformed.message))?;
        let Content::Mapping(sections) = &mut root.content else {
            let found = if root.text().is_some() { "text".to_owned() } else { root.describe() };
            let message = format!(
                "expected a scenario with `keys` and `phases`, found {found}; \
                 `hotshard new` prints one to start from"
            );
            return Err(Error::new(&source.label, message));
        };
        // A place to keep anchors, as in Compose files.
        sections.retain(|(name, _)| !name.starts_with("x-"));
        sections.retain(|(name, text)| {
            name != "description" || !matches!(text.content, Content::Empty)
        });
        shorthand::expand(&mut root);
        Ok(Self { source, root })
    }

    pub fn with(mut self, changes: &[Change]) -> Result<Self, Error> {
        for change in changes {
            change.apply(&mut self.root).map_err(|message| self.refuse(change, &message))?;
            shorthand::expand(&mut self.root);
        }
        Ok(self)
    }

    /// The `set` of an entry of `mitigations`.
    pub fn changes_of(&self, entry: usize) -> Result<Vec<Change>, Error> {
        let set =
            self.root.at(&format!("mitigations.{entry}.set")).map_or(&[][..], YamlNode::entries);
        let checked = |(path, value): &(String, YamlNode)| {
            let change = Change { path: path.clone(), value: value.clone() };
            let refusal = match path.as_str() {
                _ if change.is_of_entries() => "write it in the entry itself, not under `set`",
                "name" | "description" => "it belongs to the whole run",
                "seed" => "all trials get the same seeded traffic",
                "redis" | "apps" => {
                    "this would drop the section's other settings; \
                     name each one with dots, as in `redis.shards: 6`"
                }
                _ => return Ok(change),
            };
            Err(self.refuse(&change, refusal))
        };
        set.iter().map(checked).collect()
    }

    /// Whether the setting was written, rather than left to its default.
    pub fn has(&self, dotted_path: &str) -> bool {
        self.root.at(dotted_path).is_some()
    }

    /// Whether the setting was written by a change since `earlier`.
    pub fn has_other_than(&self, earlier: &Self, dotted_path: &str) -> bool {
        let location = |draft: &Self| draft.root.at(dotted_path).map(|node| node.location);
        self.has(dotted_path) && location(self) != location(earlier)
    }

    /// Points at the setting if it was written, or else at its nearest parent that was.
    pub fn locate(&self, problem: Problem) -> Error {
        let mut node = Some(&self.root);
        let mut location = self.root.location;
        let mut list = "";
        let mut shown = Vec::new();
        for step in &problem.path {
            let inner = node.and_then(|node| node.get(step));
            let in_list = matches!(node, Some(YamlNode { content: Content::List(_), .. }));
            match inner.filter(|_| in_list) {
                Some(item) if node.is_some_and(|list| is_bare_entry(list, item)) => {}
                Some(item) if list == "mitigations" && item.get("name").is_none() => {
                    shown.push(step.clone());
                }
                Some(item) => shown.push(name_in(list, item).unwrap_or_else(|| step.clone())),
                None => shown.push(step.clone()),
            }
            location = inner.map_or(location, |inner| inner.location);
            (node, list) = (inner, step);
        }
        let path: Vec<_> = shown.iter().map(|step| printable(step)).collect();
        match path.join(".") {
            path if path.is_empty() => Error::new(&self.source.label, problem),
            path => Error::new(self.describe(location), format_args!("{path}: {problem}")),
        }
    }

    fn refuse(&self, change: &Change, message: &str) -> Error {
        let path = printable(&change.path);
        Error::new(self.describe(change.value.location), format_args!("{path}: {message}"))
    }

    fn describe(&self, location: Location) -> String {
        match location {
            Location::Flag(flag) => flag.to_owned(),
            Location::File(_) if location == self.root.location => self.source.label.clone(),
            Location::File(position) => {
                at_line(self.source, yaml::line_of(&self.source.text, position))
            }
        }
    }
}

/// Whether `item` was written alone, with no list around it.
fn is_bare_entry(list: &YamlNode, item: &YamlNode) -> bool {
    list.location == item.location && list.get("1").is_none()
}

fn at_line(source: &Source, line: Option<usize>) -> String {
    line.map_or_else(|| source.label.clone(), |line| format!("{}:{line}", source.label))
}
