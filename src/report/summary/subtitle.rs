//! What the figures were measured on and against: the subtitle of every picture.

use super::{Summary, TrialSummary, Unit, list, name};
use crate::base::distinct;
use crate::base::figures::{amount, bytes, counted, percent, rate, seconds};
use crate::base::text::plain;
use crate::results::{Audience, Clause, Slo};
use crate::scenario::Deployment;

/// The page's copy of the scenario has the rest.
const LONGEST_DESCRIPTION: usize = 200;

impl Summary<'_> {
    pub fn subtitle(&self) -> String {
        let Some(first) = self.before() else { return String::new() };
        let rounds = self.entries.iter().map(|entry| entry.rounds.len()).max().filter(|&n| n > 0);
        let description = self.run.scenario["description"].as_str().map(plain);
        let sentences = [
            description
                .map(|text| console::truncate_str(text.trim(), LONGEST_DESCRIPTION, "…").into()),
            Some(self.servers(first)),
            config(first),
            self.load(first),
            self.goal().map(goal),
            self.foresight(),
            self.services(),
            self.run.sweep.as_ref().map(|path| format!("After @: the value of {path}.")),
            rounds.map(|n| format!("{n} rounds, pooled; ranges span them, counts are per round.")),
            (self.run.slice.as_ref()).map(|s| format!("This is slice {}/{} alone.", s.index, s.of)),
        ];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub fn in_lab(&self) -> bool {
        self.entries.iter().any(|entry| entry.trial.setup.lab)
    }

    /// The command that repeats the run, ready to paste into a shell.
    pub fn command(&self) -> Option<String> {
        let bare = |c: char| c.is_alphanumeric() || "-_=+.,:/@%".contains(c);
        let quoted = |word: &String| {
            if !word.is_empty() && word.chars().all(bare) {
                word.clone()
            } else {
                format!("'{}'", plain(word).replace('\'', r"'\''"))
            }
        };
        let words: Vec<String> = self.run.command.iter().map(quoted).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    fn servers(&self, first: &TrialSummary) -> String {
        let setup = &first.trial.setup;
        let nodes = &first.trial.nodes;
        let shards = nodes.iter().map(|node| node.shard).max().unwrap_or(1);
        let mut words = setup.server.clone().unwrap_or_else(|| "Redis".into());
        words += if setup.lab { " in the lab, " } else { " (your own), " };
        words += &counted(shards.into(), "shard");
        if nodes.len() > shards as usize {
            words += &format!(" on {} nodes", nodes.len());
        }
        words += match setup.topology {
            Some(Deployment::Sentinel) => " under Sentinel",
            Some(Deployment::Endpoint) => " behind one endpoint",
            Some(Deployment::Cluster) | None => "",
        };
        let link = [
            setup.ops_limit.map(|ops| amount(ops) + " commands"),
            setup.bandwidth_limit.map(bytes),
        ];
        let link: Vec<String> = link.into_iter().flatten().map(|limit| limit + "/s").collect();
        let limits = [
            setup.cpu_limit.map(|share| format!("{} of a core", percent(share))),
            (!link.is_empty()).then(|| format!("{} by a modelled link", list(&link))),
        ];
        match list(&limits.into_iter().flatten().collect::<Vec<_>>()) {
            limits if !limits.is_empty() => {
                words +=
                    &format!(", {}held to {limits}", if nodes.len() > 1 { "each " } else { "" })
            }
            _ if setup.lab => words += " with no limit",
            _ => {}
        }
        words.extend(self.run.capacity.map(|capacity| format!(" (1x = {})", rate(capacity))));
        words.extend(first.trial.origin.as_ref().map(|origin| {
            let kind = if origin.real { "real" } else { "modelled" };
            format!("; a {kind} origin with {}", counted(origin.connections.into(), "connection"))
        }));
        words + "."
    }

    fn load(&self, first: &TrialSummary) -> Option<String> {
        let phase = &first.phase;
        let hot = phase.stats.share(phase.hot.offered)?;
        let opening = match &self.focus {
            Some(name) => format!("Figures are for the phase “{name}”: "),
            None => "Load: ".into(),
        };
        let offered =
            |entry: &TrialSummary| entry.rate(entry.phase.stats.offered, entry.phase.duration_s);
        let varies = (self.entries.iter().filter(|entry| entry.trial.complete))
            .any(|entry| (offered(entry) / offered(first) - 1.0).abs() > 0.05);
        let pace = if first.trial.search.is_some() {
            "each trial at its own largest scale".into()
        } else if phase.closed_loop {
            "as many requests as are answered".into()
        } else if varies {
            format!("{} requests/s in {}", amount(offered(first)), first.mention())
        } else {
            format!("{} requests/s", amount(offered(first)))
        };
        let named =
            if phase.hot_keys.is_empty() { &first.trial.setup.hot_keys } else { &phase.hot_keys };
        let keys = match named.as_slice() {
            [] => "the most popular key".into(),
            [key] => key.clone(),
            keys => format!("{} hot keys", keys.len()),
        };
        let length = seconds(phase.duration_s);
        let hot_share = if first.has_hot_key() {
            format!(", {} on {keys}", percent(hot))
        } else {
            String::new()
        };
        Some(format!("{opening}{pace} for {length}{hot_share}."))
    }

    fn foresight(&self) -> Option<String> {
        let names = self.names_of(|entry| entry.trial.setup.foresight)?;
        Some(format!("Told the hot keys in advance (foresight): {names}."))
    }

    fn services(&self) -> Option<String> {
        let counted = self.names_of(|entry| entry.trial.setup.counted_by_servers)?;
        let real = self.names_of(TrialSummary::is_service);
        let whose = if real.as_ref() == Some(&counted) {
            "Demand".into()
        } else {
            format!("In {counted}, demand")
        };
        let real = real.map(|names| format!("Your real service, over HTTP: {names}. "));
        Some(format!(
            "{}{whose} is the servers' own count, without what never reached them.",
            real.unwrap_or_default()
        ))
    }

    fn names_of(&self, chosen: impl Fn(&TrialSummary) -> bool) -> Option<String> {
        let entries = self.entries.iter().filter(|entry| chosen(entry));
        let names = distinct(entries.map(|entry| &entry.trial.name), PartialEq::eq);
        (!names.is_empty()).then(|| list(&names))
    }
}

/// The lab's settings that are not the server's defaults. A cluster's matter only with a fault.
fn config(first: &TrialSummary) -> Option<String> {
    let matters = |name: &str| !name.starts_with("cluster-") || !first.trial.faults.is_empty();
    let settings = first.trial.setup.config.iter().filter(|(name, _)| matters(name));
    let settings: Vec<_> = settings.map(|(name, value)| format!("{name} {value}")).collect();
    (!settings.is_empty()).then(|| format!("Server settings: {}.", settings.join(", ")))
}

fn goal(goal: &Slo) -> String {
    let within = |clause| {
        Some(format!("{} within {}", name(clause), Unit::Millis.exact(goal.bound(clause)?)))
    };
    let mut clauses =
        Vec::from_iter(goal.success.map(|share| format!("{} success", Unit::Share.exact(share))));
    clauses.extend(Clause::PERCENTILES.into_iter().chain([Clause::Staleness]).filter_map(within));
    if goal.lost_writes > 0 {
        clauses.push(format!("at most {} lost or doubled", counted(goal.lost_writes, "write")));
    }
    let whose = match goal.of {
        Audience::All => "",
        Audience::Hot => " for hot requests",
        Audience::Bystanders => " for bystanders",
    };
    format!("Goal{whose}: {}.", clauses.join(", "))
}
