//! The verdict in a sentence.

use std::fmt;

use super::improvement::{improvements, setback};
use super::trial::CostSummary;
use super::{Metric, Summary, TrialSummary, cost, latency, list};
use crate::base::figures::amount;
use crate::results::{Verdict, Warning};

pub struct Headline {
    pub claim: String,
    /// A sentence on what the winner cost, and any that must qualify the claim.
    pub caveats: String,
    /// The figures that the claim rests on.
    pub metrics: Vec<Metric>,
}

impl fmt::Display for Headline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", format!("{}. {}", self.claim, self.caveats).trim_end())
    }
}

/// A claim, and the entry that it is about.
#[derive(Default)]
struct Claim<'a> {
    words: String,
    subject: Option<&'a TrialSummary>,
    /// What the subject costs, if it is a fix.
    costs: Option<CostSummary>,
    metrics: Vec<Metric>,
}

impl<'a> Claim<'a> {
    /// `opening`, then the two most important improvements of `winner` on `before`.
    fn of_improvements(
        opening: &str,
        before: &TrialSummary,
        winner: &'a TrialSummary,
    ) -> Option<Self> {
        let mut improvements = improvements(before, winner);
        // A clause that names the loser ends the sentence.
        improvements.truncate(if improvements.first()?.names_loser { 1 } else { 2 });
        let clauses: Vec<&str> = improvements.iter().map(|it| it.words.as_str()).collect();
        let claim = Self::of_win(format!("{opening} {}", clauses.join(" and ")), before, winner);
        Some(Self { metrics: improvements.iter().map(|it| it.metric).collect(), ..claim })
    }

    /// `words`, then where `winner` does worse than `before`.
    fn of_win(mut words: String, before: &TrialSummary, winner: &'a TrialSummary) -> Self {
        words.extend(setback(before, winner).map(|setback| format!(", but {setback}")));
        // Another load is no fix, so it has no cost to name.
        let costs = winner.has_terms_of(before).then(|| cost::of(winner, before));
        Self { words, subject: Some(winner), costs, metrics: Vec::new() }
    }

    fn cost(&self) -> Option<String> {
        let CostSummary { items, staleness, .. } = self.costs.as_ref()?;
        // If the claim is about staleness, name the other costs instead.
        let claimed =
            staleness.filter(|_| self.metrics.contains(&Metric::Oldest) && items.len() > 1);
        let others = items.iter().enumerate().filter(|&(index, _)| Some(index) != claimed);
        let costs: Vec<_> = others.map(|(_, cost)| cost.as_str()).take(2).collect();
        let costs = if costs.is_empty() { "none measured".into() } else { costs.join("; ") };
        Some(format!("Its cost: {costs}."))
    }
}

impl Summary<'_> {
    pub fn headline(&self) -> Headline {
        let claim = match self.before() {
            None => Claim { words: "no trial was measured".into(), ..Claim::default() },
            Some(before) => self.sweep_claim().unwrap_or_else(|| self.comparison_claim(before)),
        };
        let outdone = self.before().filter(|before| {
            let has_rival = claim.subject.is_some_and(|it| it.index != before.index);
            has_rival && claim.costs.is_some() && before.passes() && before.trial.search.is_none()
        });
        let those = |test: fn(&TrialSummary) -> bool| {
            let entries = self.entries.iter().filter(|entry| test(entry));
            let names: Vec<String> = entries.map(TrialSummary::mention).collect();
            (!names.is_empty()).then(|| list(&names))
        };
        let caveats = [
            claim.subject.and_then(TrialSummary::changed_design).map(|it| format!("It has {it}.")),
            claim.cost(),
            claim.subject.and_then(why_no_pass),
            claim.subject.and_then(not_sustained),
            self.before().and_then(|before| {
                Some(format!("The bottleneck in {}: {}.", before.mention(), before.bottleneck()?))
            }),
            outdone.map(|before| format!("{} already meets the goal.", before.mention())),
            those(TrialSummary::changes_terms)
                .map(|names| format!("Not the scenario's load, faults or goal: {names}.")),
            self.quickest_detector("Detection: "),
            those(TrialSummary::generator_bound)
                .map(|names| format!("The generator could not keep up in {names}.")),
            those(|entry| entry.trial.drifted())
                .map(|names| format!("A node was not what 1x says in {names}.")),
        ];
        Headline {
            claim: format!("{}: {}", self.run_name(), claim.words),
            caveats: caveats.into_iter().flatten().collect::<Vec<_>>().join(" "),
            metrics: claim.metrics,
        }
    }

    /// `before` against the first that passes, or else the one that served most.
    fn comparison_claim<'s>(&'s self, before: &'s TrialSummary) -> Claim<'s> {
        let Some(after) = self.best_rival(before) else { return alone(before) };
        let (name, other) = (after.mention(), before.mention());
        let opening = self.unmet(before);
        if let Some(claim) = Claim::of_improvements(&format!("{opening}{name}"), before, after) {
            claim
        } else if !before.rounds.is_empty() && !after.rounds.is_empty() {
            let words =
                format!("{opening}{name} is not clearly better than {other} over the rounds");
            Claim { words, ..Claim::default() }
        } else if after.passes() && before.fails() {
            Claim::of_win(format!("{name} meets the goal, and {other} does not"), before, after)
        } else {
            let figures = figures(before);
            let words = format!("{opening}nothing clearly improves on {other}, which {figures}");
            Claim { words, subject: Some(before), ..Claim::default() }
        }
    }

    /// What opens a claim where no trial on the terms of `before` passes.
    fn unmet(&self, before: &TrialSummary) -> String {
        let (fair, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| entry.has_terms_of(before));
        let which = if others.iter().any(|entry| entry.passes()) { "comparable " } else { "" };
        match fair.iter().filter_map(|entry| entry.trial.verdict).max() {
            Some(Verdict::Fail) => format!("no {which}trial meets the goal; "),
            Some(Verdict::Inconclusive) => format!("no {which}trial is shown to meet the goal; "),
            Some(Verdict::Pass) | None => String::new(),
        }
    }

    fn best_rival(&self, before: &TrialSummary) -> Option<&TrialSummary> {
        let rivals =
            self.entries.iter().filter(|it| it.index != before.index && it.has_terms_of(before));
        let rivals: Vec<&TrialSummary> = rivals.filter(|entry| entry.stats().offered > 0).collect();
        if before.trial.search.is_none() && self.goal().is_some() {
            // Where the first entry passes too, a rival must also improve on it.
            let stands_out =
                |entry: &TrialSummary| !before.passes() || !improvements(before, entry).is_empty();
            if let Some(first) = rivals.iter().find(|entry| entry.passes() && stands_out(entry)) {
                return Some(first);
            }
            if before.passes() {
                return None;
            }
        }
        let merit = |entry: &TrialSummary| {
            let figure = |metric: Metric| metric.of(entry).unwrap_or(0.0);
            let served = (figure(Metric::Served) * 1e4).round();
            let lower = [Metric::Oversold, Metric::OriginQueries, Metric::P99].map(|m| -figure(m));
            (figure(Metric::Headroom), served, lower)
        };
        rivals
            .into_iter()
            .reduce(|best, entry| if merit(entry) > merit(best) { entry } else { best })
    }

    /// Compares a worse and a better value of the swept setting, for a mitigation that it affects.
    fn sweep_claim(&self) -> Option<Claim<'_>> {
        let mut series = self.series();
        let is_real = self.before()?.is_service();
        series.retain(|entries| !entries[0].changes_terms() && entries[0].is_service() == is_real);
        let turning = series.iter().filter_map(|entries| {
            let passing = entries.iter().find(|entry| entry.passes())?;
            let failing = entries.iter().find(|entry| entry.fails())?;
            Some((*failing, *passing))
        });
        let mut mitigated = series.clone();
        mitigated.sort_by_key(|entries| entries[0].trial.setup.mechanisms.is_empty());
        let ends = mitigated.iter().flat_map(|entries| {
            let (first, last) = (entries[0], entries[entries.len() - 1]);
            [(first, last), (last, first)]
        });
        turning.chain(ends).find_map(|(before, after)| {
            let path = self.run.sweep.as_ref()?;
            let name = &after.trial.name;
            let (worse, better) = (before.trial.swept.as_ref()?, after.trial.swept.as_ref()?);
            let subject = format!("with {path} at {better} rather than {worse}, {name}");
            Claim::of_improvements(&subject, before, after)
        })
    }

    /// A sentence on the detector that found every hot key soonest without foresight.
    /// `prefix` goes before a sentence that starts with a trial's name.
    pub fn quickest_detector(&self, prefix: &str) -> Option<String> {
        let unaided = self
            .entries
            .iter()
            .filter(|entry| !entry.trial.setup.foresight && !entry.changes_terms());
        let mut times: Vec<(f64, &TrialSummary)> =
            unaided.filter_map(|entry| Some((Metric::Detection.of(entry)?, entry))).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let &(time, best) = times.first()?;
        let within = Metric::Detection.show(time);
        Some(match times.get(1) {
            _ if time.is_infinite() => "No detector finds every hot key.".into(),
            None => format!("{prefix}{} finds each hot key within {within}.", best.mention()),
            Some(&(next, rival))
                if Metric::Detection.show(next) == within
                    || Metric::Detection.overlaps(best, rival) =>
            {
                format!("{prefix}{} and {} are about as quick.", best.mention(), rival.mention())
            }
            Some(_) => format!("{prefix}{} is the quickest, within {within}.", best.mention()),
        })
    }
}

fn why_no_pass(entry: &TrialSummary) -> Option<String> {
    let verdict = match entry.trial.verdict.filter(|_| entry.trial.search.is_none())? {
        Verdict::Pass => return None,
        Verdict::Fail => "fails",
        Verdict::Inconclusive => "is inconclusive",
    };
    let reasons = entry.reasons();
    (!reasons.is_empty()).then(|| format!("Why it {verdict}: {}.", reasons.join("; ")))
}

fn not_sustained(entry: &TrialSummary) -> Option<String> {
    entry.trial.warnings.iter().find_map(|warning| match warning {
        Warning::NotSustained { queue } => Some(format!("It may not last: {}.", queue.reason())),
        _ => None,
    })
}

/// The claim where no other entry is worth comparing with this one.
fn alone(entry: &TrialSummary) -> Claim<'_> {
    let verdict = match entry.trial.verdict {
        _ if entry.trial.search.is_some() => "",
        Some(Verdict::Pass) => " meets the goal: it",
        Some(Verdict::Fail) => " misses the goal: it",
        Some(Verdict::Inconclusive) => " is inconclusive: it",
        None => "",
    };
    let words = format!("{}{verdict} {}", entry.mention(), figures(entry));
    let has_costs = entry.is_service() && !entry.costs.items.is_empty() && entry.passes();
    let costs =
        (has_costs || !entry.trial.setup.mechanisms.is_empty()).then(|| entry.costs.clone());
    let harms = [Metric::Oversold, Metric::Recovery].into_iter();
    Claim {
        words,
        subject: Some(entry),
        costs,
        metrics: harms.filter(|m| m.of(entry) > Some(0.0)).collect(),
    }
}

fn holds_up_to(entry: &TrialSummary, scale: f64) -> String {
    let search = entry.least_headroom().search.as_ref();
    let bound = if search.is_some_and(|search| search.at_least) { "at least" } else { "up to" };
    match search.and_then(|search| search.rate) {
        Some(rate) => format!("holds {bound} {} requests/s", amount(rate)),
        None => format!("holds {bound} {}", Metric::Headroom.show(scale)),
    }
}

/// How one entry did, as the rest of a sentence about it.
fn figures(entry: &TrialSummary) -> String {
    match Metric::Headroom.of(entry) {
        Some(0.0) => return "meets the goal at no scale tried".into(),
        Some(scale) => return holds_up_to(entry, scale),
        None if entry.stats().offered == 0 => return "was offered no requests".into(),
        None => {}
    }
    let mut clauses = vec![format!("serves {}", Metric::Served.label(entry))];
    if Metric::P99.of(entry).is_some_and(f64::is_finite)
        && latency::much_shed(entry.stats()).is_none()
    {
        clauses[0] += &format!(" with a p99 of {}", Metric::P99.label(entry));
    }
    if Metric::Oversold.of(entry) > Some(0.0) {
        clauses.push(format!("oversells by {}", Metric::Oversold.label(entry)));
    }
    let recovery = Metric::Recovery.of(entry).filter(|&time| time > 0.0 || entry.may_have_held());
    clauses.extend(recovery.map(|time| match time {
        0.0 => "rides out the fault".into(),
        f64::INFINITY => "does not recover".into(),
        _ => format!("recovers in {}", Metric::Recovery.show(time)),
    }));
    list(&clauses)
}
