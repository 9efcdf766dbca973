//! Changes by path: `--set`, `--sweep` and an entry's `set`.

use super::shorthand::name_of_entry;
use super::tree::{Content, Location, YamlNode};
use super::yaml;
use crate::base::hide_passwords;
use crate::base::spelling::Word;
use crate::base::text::{printable, quote, suggest};
use crate::scenario::mitigations::MECHANISMS;
use crate::scenario::overrides::Overrides;
use crate::scenario::schema::is_setting;
use crate::scenario::{Error, Pattern, Phase, limits};

/// Gives the setting at `path` a value. An empty value removes it.
pub struct Change {
    pub(super) path: String,
    pub(super) value: YamlNode,
}

/// The values of `--sweep`, each as typed and as a change.
pub struct Sweep {
    pub values: Vec<(String, Change)>,
}

impl Sweep {
    pub fn parse(argument: &str) -> Result<Self, Error> {
        let refuse = |message: &str| Err(Error::new("--sweep", message));
        let Some((path, list)) = argument.split_once('=') else {
            return refuse("expected PATH=A,B,C, as in `l1_cache.ttl=100ms,1s,10s`");
        };
        let typed = split_outside_brackets(list);
        if !(2..=limits::TRIALS).contains(&typed.len()) {
            return refuse(&format!("give 2 to {} values, with commas between", limits::TRIALS));
        }
        let mut values: Vec<(String, Change)> = Vec::new();
        for value in typed {
            if values.iter().any(|(earlier, _)| earlier == value) {
                return refuse(&format!("{} is given twice", quote(value)));
            }
            let shown = hide_passwords(value);
            values.push((shown, Change::parse("--sweep", path, value)?));
        }
        Ok(Self { values })
    }
}

fn split_outside_brackets(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut quoted = false;
    let separates = |letter| {
        match letter {
            '"' | '\'' => quoted = !quoted,
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && !quoted
    };
    list.split(separates).map(str::trim).collect()
}

impl Change {
    pub fn from_flags(overrides: &Overrides) -> Result<Vec<Self>, Error> {
        let mut changes = Vec::new();
        for argument in &overrides.set {
            let (path, value) = argument
                .split_once('=')
                .ok_or_else(|| Error::new("--set", "expected PATH=VALUE, as in `keys.zipf=1.2`"))?;
            changes.push(Self::parse("--set", path, value)?);
        }
        if let Some(url) = &overrides.url {
            let value = YamlNode::scalar(Location::Flag("--url"), url.as_str());
            changes.push(Self { path: "redis.url".to_owned(), value });
        }
        if let Some(seed) = overrides.seed {
            let value = YamlNode::scalar(Location::Flag("--seed"), seed);
            changes.push(Self { path: "seed".to_owned(), value });
        }
        Ok(changes)
    }

    fn parse(flag: &'static str, path: &str, value: &str) -> Result<Self, Error> {
        let refuse = |message| Error::new(flag, format!("{}: {message}", printable(path)));
        // An unset shell variable must not remove a setting.
        if value.trim().is_empty() {
            return Err(refuse("a value is missing; `null` removes the setting".to_owned()));
        }
        let value = yaml::parse(value, Some(flag)).map_err(|malformed| {
            refuse(format!("{}; put text in quotes, as in '\"{{a}}:$id\"'", malformed.message))
        })?;
        Ok(Self { path: path.trim().to_owned(), value })
    }

    /// Whether it is about the entries of `mitigations`, by its long path or its short one.
    pub(super) fn is_of_entries(&self) -> bool {
        self.path.split('.').next().is_some_and(|first| first == "mitigations" || is_part(first))
    }

    /// The error says why the path reaches nothing.
    pub(super) fn apply(&self, root: &mut YamlNode) -> Result<(), String> {
        let mut steps: Vec<&str> = match self.path.strip_prefix("redis.address_map.") {
            Some(address) => vec!["redis", "address_map", address],
            None => self.path.split('.').collect(),
        };
        if steps.contains(&"") || steps.len() > limits::NESTING {
            return Err("expected names with dots between, as in `keys.zipf`".to_owned());
        }
        if is_part(steps[0]) {
            steps.insert(0, "mitigations");
        }
        self.enter(root, "", &steps)
    }

    fn removes(&self) -> bool {
        matches!(self.value.content, Content::Empty)
    }

    /// Follows `steps` from `node`, which is the setting called `name`.
    fn enter(&self, node: &mut YamlNode, name: &str, steps: &[&str]) -> Result<(), String> {
        let [step, rest @ ..] = steps else {
            *node = self.value.clone();
            return Ok(());
        };
        let empty = YamlNode { location: self.value.location, content: Content::Empty };
        let word = node.text();
        match &mut node.content {
            Content::List(items) => self.enter_list(items, name, steps),
            Content::Mapping(entries) => {
                let found = entries.iter().position(|(name, _)| name == step);
                match found {
                    Some(index) if rest.is_empty() && self.removes() => drop(entries.remove(index)),
                    Some(index) => self.enter(&mut entries[index].1, step, rest)?,
                    None if self.removes() => return Err("there is nothing to remove".to_owned()),
                    None => {
                        let mut added = empty;
                        if ["faults", "mitigations"].contains(step) {
                            added.content = Content::List(Vec::new());
                        }
                        self.enter(&mut added, step, rest)?;
                        entries.push(((*step).to_owned(), added));
                    }
                }
                Ok(())
            }
            Content::Empty | Content::Scalar(_) => {
                // A bare choice, such as `detect: client`, opens into its settings.
                let is_choice = ["detect", "purchase"].contains(&name);
                let opened = word.filter(|_| is_choice).map(|word| (word, empty));
                node.content = Content::Mapping(opened.into_iter().collect());
                self.enter(node, name, steps)
            }
        }
    }

    fn enter_list(
        &self,
        items: &mut Vec<YamlNode>,
        list: &str,
        steps: &[&str],
    ) -> Result<(), String> {
        let (step, rest) = (steps[0], &steps[1..]);
        let name = |(index, item)| name_in(list, item).or_else(|| default_name(list, index, item));
        let names: Vec<_> = items.iter().enumerate().map(name).collect();
        // `l1_cache.ttl` means the mechanism, even where an entry has its name.
        let means_part = list == "mitigations"
            && is_part(step)
            && !rest.first().is_some_and(|next| is_part(next) || ["name", "set"].contains(next));
        // A group whose pattern is `count:$id` must not hide `keys.count`.
        let means_setting =
            means_part || rest.is_empty() && is_setting(step) && list != "mitigations";
        let named = names.iter().position(|name| name.as_deref() == Some(step) && !means_setting);
        match named.or(step.parse().ok()) {
            Some(index) if index >= items.len() => {
                Err(format!("`{list}` has {} entries, counted from 0", items.len()))
            }
            Some(index) if rest.is_empty() && self.removes() => {
                items.remove(index);
                Ok(())
            }
            Some(index) => self.enter(&mut items[index], "", rest),
            None if is_setting(step) => self.enter_each(items, list, steps),
            None if rest.is_empty() && !items.is_empty() && !self.removes() => {
                // Deserializing will refuse it, and can suggest the nearest name.
                self.enter(&mut items[0], "", steps)
            }
            None => {
                let names: Vec<_> = names.into_iter().flatten().collect();
                let nearest = suggest(step, &names);
                Err(format!("no entry of `{list}` is named {}; {nearest}", quote(step)))
            }
        }
    }

    /// Reaches every entry, but gives none a mechanism, a fault or a hot key that it lacked.
    fn enter_each(&self, items: &mut [YamlNode], list: &str, steps: &[&str]) -> Result<(), String> {
        let must_have = match (list, steps) {
            _ if self.removes() => 1,
            ("mitigations", ["detect" | "purchase", _, _, ..]) => 2,
            ("mitigations", _) | ("phases", ["hot", _, ..]) => 1,
            ("faults", [name, ..]) => usize::from(!["at", "for"].contains(name)),
            _ => 0,
        };
        let has = |item: &&mut YamlNode| match must_have {
            0 => true,
            1 => item.get(steps[0]).is_some(),
            _ => item.get(steps[0]).is_some_and(|choice| {
                choice.get(steps[1]).is_some() || choice.text().as_deref() == Some(steps[1])
            }),
        };
        let reached: Vec<_> = items.iter_mut().filter(has).collect();
        if reached.is_empty() {
            let lacked = quote(&steps[..must_have.max(1)].join("."));
            return Err(format!("no entry of `{list}` has {lacked}"));
        }
        reached.into_iter().try_for_each(|item| self.enter(item, "", steps))
    }
}

/// Whether it is a part of an entry of `mitigations` that a short path may start with.
fn is_part(name: &str) -> bool {
    MECHANISMS.contains(&name) || ["detect", "from"].contains(&name)
}

/// The name by which a path may address an entry of a list.
pub(super) fn name_in(list: &str, item: &YamlNode) -> Option<String> {
    match list {
        "mitigations" => Some(name_of_entry(item)),
        "hot" => item.get("key")?.text(),
        _ => item.get("name")?.text(),
    }
}

fn default_name(list: &str, index: usize, item: &YamlNode) -> Option<String> {
    match list {
        "phases" => Some(Phase::default_name(index)),
        "keys" => Some(Pattern::parse(&item.get("pattern")?.text()?).ok()?.stem()),
        _ => None,
    }
}
