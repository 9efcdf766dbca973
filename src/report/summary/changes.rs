//! What an entry changed in the scenario, and so whether it can be compared with another.

use super::TrialSummary;
use crate::base::{distinct, grouped};
use crate::results::{Aspect, Change};

impl TrialSummary {
    /// Whether the two met the same load, the same faults and the same goal, and are both real or
    /// both modelled.
    pub fn has_terms_of(&self, other: &Self) -> bool {
        self.trial.setup.changed_terms().eq(other.trial.setup.changed_terms())
            && !self.is_control(other)
            && self.is_service() == other.is_service()
    }

    pub fn is_service(&self) -> bool {
        self.trial.service.is_some()
    }

    /// Whether its own `set` changed any of those.
    pub fn changes_terms(&self) -> bool {
        self.trial.setup.changed_terms().any(|change| !change.swept)
    }

    /// Whether it differs from `before` by leaving the faults out, not by mitigating them.
    pub(super) fn is_control(&self, before: &Self) -> bool {
        let faulted = |entry: &Self| entry.trial.faults.iter().any(|fault| fault.planned);
        let bare = self.trial.complete && self.trial.setup.mechanisms.is_empty();
        let same_load =
            self.trial.setup.changed_terms().all(|it| it.swept || it.aspect == Aspect::Faults);
        bare && same_load && faulted(before) && !faulted(self)
    }

    /// Such as `changes the load: phases.0.rate at 50 rather than 400`.
    pub(super) fn changed_terms(&self, before: &Self) -> Vec<String> {
        if self.is_control(before) {
            return vec!["a control: the same load with no fault".into()];
        }
        let own = self.trial.setup.changed_terms().filter(|change| !change.swept);
        let describe = |changes: Vec<&Change>| match changes[0].aspect {
            Aspect::Faults => "changes the faults".into(),
            Aspect::Goal => format!("changes the goal: {}", settings(&changes)),
            _ => format!("changes the load: {}", settings(&changes)),
        };
        grouped(own, |a, b| a.aspect == b.aspect).into_iter().map(describe).collect()
    }

    /// The capacity that it has and `before` has not, nodes apart.
    pub(super) fn added_capacity(&self, before: &Self) -> Option<String> {
        // Where only `before` changed a setting, this entry has the scenario's own value.
        let theirs = &before.trial.setup.changes;
        let undone = theirs.iter().map(|it| Change { to: it.from.clone(), ..it.clone() });
        let ours = self.trial.setup.changes.iter().cloned().chain(undone);
        let against_before = |change: Change| {
            let from = theirs.iter().find(|it| it.path == change.path).map(|it| &it.to);
            Change { from: from.unwrap_or(&change.from).clone(), ..change }
        };
        let changes: Vec<_> =
            distinct(ours, |a, b| a.path == b.path).into_iter().map(against_before).collect();
        let is_added = |change: &&Change| {
            let counts_nodes = ["redis.shards", "redis.replicas"].contains(&change.path.as_str());
            change.aspect == Aspect::Capacity && change.from != change.to && !counts_nodes
        };
        let added: Vec<_> = changes.iter().filter(is_added).collect();
        (!added.is_empty()).then(|| settings(&added))
    }

    /// What its `set` does to how the service is built.
    pub(super) fn changed_design(&self) -> Option<String> {
        let setup = &self.trial.setup;
        let own = setup.changes.iter().filter(|it| it.aspect == Aspect::Design && !it.swept);
        let own: Vec<_> = own.collect();
        (!own.is_empty()).then(|| settings(&own))
    }
}

/// The first two changes, and a count of the rest.
fn settings(changes: &[&Change]) -> String {
    let describe = |&Change { path, from, to, .. }: &&Change| match (from, to) {
        (Some(from), Some(to)) => format!("{path} at {to} rather than {from}"),
        (None, Some(to)) => format!("{path} at {to}"),
        (_, None) => format!("no {path}"),
    };
    let more = (changes.len() > 2).then(|| format!("{} more", changes.len() - 2));
    changes.iter().take(2).map(describe).chain(more).collect::<Vec<_>>().join(", ")
}
