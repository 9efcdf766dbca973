//! What each trial's mitigation cost, in a few words.

use super::improvement::beyond_chance;
use super::latency::FAST_MS;
use super::trial::CostSummary;
use super::{Metric, TrialSummary};
use crate::base::figures::{amount, bytes, counted, millis, percent};
use crate::results::{Role, Stats};

/// Fewer extra commands than this per request come from retries and redirects.
const FAN_OUT: f64 = 1.2;
/// A p99 that rises by a smaller factor may have done so by chance.
const SLOWER: f64 = 1.5;

/// Nodes are counted against `before`.
pub(super) fn of(entry: &TrialSummary, before: &TrialSummary) -> CostSummary {
    let mut costs = audit(entry);
    costs.extend(shed(entry));
    let more_nodes = entry.trial.nodes.len().saturating_sub(before.trial.nodes.len());
    costs.extend((more_nodes > 0).then(|| counted(more_nodes as u64, "more node")));
    costs.extend(entry.added_capacity(before));
    let readers = entry
        .trial
        .nodes
        .iter()
        .filter(|node| node.role == Role::Replica && node.demand > 0)
        .count();
    if more_nodes == 0 && entry.uses("replicas") {
        costs.push(format!("load on {}", counted(readers as u64, "replica")));
    }
    // Writes to replicas or an origin take several commands with no mitigation at all.
    for (metric, what) in [(Metric::WriteFanOut, "write"), (Metric::ReadFanOut, "read")] {
        let commands = metric.of(entry).filter(|&commands| commands >= FAN_OUT);
        let commands = commands.filter(|_| !entry.trial.setup.mechanisms.is_empty());
        costs.extend(commands.map(|n| format!("{} commands for each hot {what}", amount(n))));
    }
    let parts = entry.trial.setup.parts_read;
    costs.extend(parts.map(|(read, all)| format!("a read gets {read} of a value's {all} parts")));
    let staleness = stale(entry).map(|words| {
        costs.push(words);
        costs.len() - 1
    });
    let queries = Metric::OriginQueries.of(entry).zip(Metric::OriginQueries.of(before));
    let more_queries =
        queries.filter(|&(ours, theirs)| ours > theirs * FAN_OUT && beyond_chance(ours, theirs));
    costs.extend(
        more_queries.map(|(ours, theirs)| format!("{} more origin queries", amount(ours - theirs))),
    );
    let p99 = Metric::P99.of(entry).zip(Metric::P99.of(before));
    let slower =
        p99.filter(|&(ours, theirs)| ours.is_finite() && ours > FAST_MS.max(SLOWER * theirs));
    costs.extend(slower.map(|(ours, _)| format!("p99 rises to {}", millis(ours))));
    costs.extend(overheads(entry, before));
    if entry.trial.setup.mechanisms.is_empty() {
        costs.extend(bystander_harm(entry));
    }
    let mut terms = entry.changed_terms(before);
    let design = entry.changed_design();
    let otherwise = if design.is_some() || !entry.trial.setup.mechanisms.is_empty() {
        vec!["no cost measured".into()]
    } else {
        Vec::from_iter((terms.is_empty() && !entry.is_service()).then(|| "no mitigation".into()))
    };
    terms.extend(design);
    CostSummary { items: costs, terms, otherwise, staleness }
}

impl TrialSummary {
    pub(super) fn uses(&self, mechanism: &str) -> bool {
        self.trial.setup.mechanisms.iter().any(|name| name == mechanism)
    }

    /// False if the phase names no hot key and the most popular key gets little of the traffic.
    pub(super) fn has_hot_key(&self) -> bool {
        !self.phase.hot_keys.is_empty()
            || self.phase.stats.share(self.phase.hot.offered) >= Some(0.05)
    }
}

fn audit(entry: &TrialSummary) -> Vec<String> {
    let stock = entry.trial.stock.clone().unwrap_or_default();
    let findings = [
        (stock.oversold, "unit", " oversold"),
        (entry.trial.lost_writes(), "acknowledged write", " lost"),
        (entry.trial.doubled_writes(), "write", " applied twice"),
        (stock.stranded, "unit", " stranded"),
        (stock.false_sellouts, "false sell-out", ""),
    ];
    let found = findings.into_iter().filter(|&(number, ..)| number > 0);
    found.map(|(number, noun, verb)| counted(entry.per_round(number), noun) + verb).collect()
}

/// The phase in focus if the cost shows there, or else the whole trial, with words to say so.
fn where_seen(entry: &TrialSummary, seen: fn(&Stats) -> bool) -> Option<(&Stats, &'static str)> {
    [(&entry.phase.stats, ""), (&entry.trial.total, " overall")].into_iter().find(|(s, _)| seen(s))
}

fn shed(entry: &TrialSummary) -> Option<String> {
    let (stats, scope) = where_seen(entry, |stats| stats.shed > 0)?;
    let bystanders = match entry.phase.bystanders.success().filter(|_| entry.has_hot_key()) {
        Some(1.0) => ", every bystander served".into(),
        Some(share) => format!(", {} of bystanders served", percent(share)),
        None => String::new(),
    };
    Some(format!("{} shed{scope}{bystanders}", percent(stats.share(stats.shed)?)))
}

fn stale(entry: &TrialSummary) -> Option<String> {
    let Some((stats, scope)) = where_seen(entry, |stats| stats.stale > Some(0) && stats.ok > 0)
    else {
        let setup = &entry.trial.setup;
        if setup.cached_for_ms > 0.0 {
            return Some(format!("answers may be stale by up to {}", millis(setup.cached_for_ms)));
        }
        let unknown = entry.trial.total.ok > 0 && entry.trial.total.stale.is_none();
        return (setup.may_be_stale && unknown)
            .then(|| "stale answers possible, not measured".into());
    };
    let share = percent(stats.stale? as f64 / stats.ok as f64);
    // With few writes, the oldest answer seen may be far short of what the TTL allows.
    let seen = entry.trial.total.stale_age_ms.max.unwrap_or(0.0);
    let age = millis(seen.max(entry.trial.setup.cached_for_ms));
    Some(format!("{share} of answers stale{scope}, by up to {age}"))
}

fn overheads(entry: &TrialSummary, before: &TrialSummary) -> Vec<String> {
    let costs = &entry.trial.costs;
    let each = |number| entry.per_round(number);
    let probes = entry.trial.detection.as_ref().map_or(0, |detection| detection.commands);
    let reports = entry.trial.detection.as_ref().map_or(0, |detection| detection.messages);
    let wait = millis(costs.waited_s * 1e3 / costs.waits.max(1) as f64);
    let waits = if costs.waited_s < 0.01 { 0 } else { costs.waits };
    // The result has one sum for waits at the limiter, for a stock quota and for a fetch.
    let may_queue = entry.trial.stock.is_some() || entry.uses("rate_limit");
    let reason = if may_queue { "" } else { " for another's fetch" };
    let copies = match costs.extra_bytes {
        0 => String::new(),
        size => format!(" ({})", bytes(size)),
    };
    // Fewer attempts than before are a gain.
    let were_fewer = each(costs.retries) < before.per_round(before.trial.costs.retries);
    let retries = if were_fewer { 0 } else { costs.retries };
    let overheads = [
        (
            waits,
            format!("{} waited {wait} on average{reason}", counted(each(costs.waits), "request")),
        ),
        (probes, counted(each(probes), "detector command")),
        (reports, counted(each(reports), "detector message")),
        (costs.invalidations, counted(each(costs.invalidations), "invalidation")),
        (costs.extra_keys, counted(costs.extra_keys, "more key") + &copies),
        (costs.app_bytes, format!("{} of memory per app", bytes(costs.app_bytes))),
        (retries, counted(each(retries), "extra attempt")),
        (entry.churns().into(), entry.opened()),
    ];
    overheads.into_iter().filter(|&(number, _)| number > 0).map(|(_, words)| words).collect()
}

/// The harm to bystanders in a trial with no mitigation.
fn bystander_harm(entry: &TrialSummary) -> Option<String> {
    let bystanders = &entry.phase.bystanders;
    let harmed = bystanders.share(bystanders.timed_out + bystanders.failed).filter(|&s| s > 0.0)?;
    let how = if bystanders.failed == 0 { "timed out" } else { "failed" };
    if !entry.has_hot_key() {
        return None;
    }
    let too = if entry.phase.hot.ok < entry.phase.hot.offered { " too" } else { "" };
    Some(format!("{} of bystanders {how}{too}", percent(harmed)))
}
