//! The verdict in a sentence.

use std::fmt;

use super::improvement::{Improvement, improvements};
use super::trial::CostSummary;
use super::{Metric, Summary, TrialSummary, list};
use crate::base::figures::amount;
use crate::results::Verdict;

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

/// A claim, and the entries that it is about.
struct Claim<'a> {
    words: String,
    winner: Option<&'a TrialSummary>,
    metrics: Vec<Metric>,
}

impl<'a> Claim<'a> {
    fn without_winner(words: String) -> Self {
        Self { words, winner: None, metrics: Vec::new() }
    }

    /// `subject`, then the two most important improvements.
    fn of_improvements(
        subject: &str,
        winner: &'a TrialSummary,
        improvements: Vec<Improvement>,
    ) -> Self {
        let mut improvements: Vec<Improvement> = improvements.into_iter().take(2).collect();
        // A clause that names the loser ends the sentence.
        if improvements.first().is_some_and(|improvement| improvement.names_loser) {
            improvements.truncate(1);
        }
        let clauses: Vec<&str> =
            improvements.iter().map(|improvement| improvement.words.as_str()).collect();
        let words = format!("{subject} {}", clauses.join(" and "));
        Self {
            words,
            winner: Some(winner),
            metrics: improvements.iter().map(|it| it.metric).collect(),
        }
    }
}

impl Summary<'_> {
    pub fn headline(&self) -> Headline {
        let claim = match self.entries.as_slice() {
            [] => Claim::without_winner("no trial was measured".into()),
            [before, ..] => self.sweep_claim().unwrap_or_else(|| self.comparison_claim(before)),
        };
        let mut caveats = Vec::from_iter(claim.winner.map(|winner| {
            // If the claim is about staleness, name the other costs instead.
            let CostSummary { items, staleness } = &winner.costs;
            let claimed =
                staleness.filter(|_| claim.metrics.contains(&Metric::Oldest) && items.len() > 1);
            let others = items.iter().enumerate().filter(|&(index, _)| Some(index) != claimed);
            let costs: Vec<_> = others.map(|(_, cost)| cost.as_str()).take(2).collect();
            format!(
                "Its cost: {}.",
                if costs.is_empty() { "none measured".into() } else { costs.join("; ") }
            )
        }));
        let passing =
            self.entries.first().filter(|first| first.passes() && first.trial.search.is_none());
        let outdone = passing.filter(|first| claim.winner.is_some_and(|w| w.index != first.index));
        caveats.extend(outdone.map(|first| format!("{} already meets the goal.", first.mention())));
        caveats.extend(self.quickest_detector("Detection: "));
        let bound = self.entries.iter().filter(|entry| entry.generator_bound());
        let bound: Vec<String> = bound.map(TrialSummary::mention).collect();
        if !bound.is_empty() {
            caveats.push(format!("The generator could not keep up in {}.", list(&bound)));
        }
        Headline {
            claim: format!("{}: {}", self.run_name(), claim.words),
            caveats: caveats.join(" "),
            metrics: claim.metrics,
        }
    }

    /// The first entry against the first that passes, or else the one that served most.
    fn comparison_claim<'s>(&'s self, before: &'s TrialSummary) -> Claim<'s> {
        let Some(after) = self.best_rival(before) else { return alone(before) };
        let improvements = improvements(before, after);
        let name = after.mention();
        let unmet = self.goal().is_some() && !self.entries.iter().any(TrialSummary::passes);
        let decided = self.entries.iter().all(|e| e.trial.verdict != Some(Verdict::Inconclusive));
        let opening = match (unmet, decided) {
            (true, true) => "no trial meets the goal; ",
            (true, false) => "no trial is shown to meet the goal; ",
            (false, _) => "",
        };
        if !improvements.is_empty() {
            let mut claim =
                Claim::of_improvements(&format!("{opening}{name}"), after, improvements);
            let fell = Metric::Served.of(after) < Metric::Served.of(before).map(|s| s - 0.005);
            if fell && before.trial.search.is_none() {
                let (from, to) = (Metric::Served.label(before), Metric::Served.label(after));
                claim.words += &format!(", but success falls from {from} to {to}");
            }
            return claim;
        }
        if !before.rounds.is_empty() && !after.rounds.is_empty() {
            let words =
                format!("{name} is not clearly better than {} over the rounds", before.mention());
            return Claim::without_winner(format!("{opening}{words}"));
        }
        if after.passes() && before.trial.verdict == Some(Verdict::Fail) {
            let words = format!("{name} meets the goal, and {} does not", before.mention());
            return Claim { words, winner: Some(after), metrics: Vec::new() };
        }
        let name = before.mention();
        let figures = figures(before);
        Claim::without_winner(format!(
            "{opening}nothing clearly improves on {name}, which {figures}"
        ))
    }

    fn best_rival(&self, before: &TrialSummary) -> Option<&TrialSummary> {
        // A control shows what the fault did, and is no remedy for it.
        let rivals = self.entries[1..].iter().filter(|entry| !entry.is_control(before));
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
        let series = self.series();
        let turning = series.iter().filter_map(|entries| {
            let passing = entries.iter().find(|entry| entry.passes())?;
            let failing =
                entries.iter().find(|entry| entry.trial.verdict == Some(Verdict::Fail))?;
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
            let improvements = improvements(before, after);
            (!improvements.is_empty())
                .then(|| Claim::of_improvements(&subject, after, improvements))
        })
    }

    /// A sentence on the detector that found every hot key soonest without foresight.
    /// `prefix` goes before a sentence that starts with a trial's name.
    pub fn quickest_detector(&self, prefix: &str) -> Option<String> {
        let unaided = self.entries.iter().filter(|entry| !entry.trial.setup.foresight);
        let mut times: Vec<(f64, &TrialSummary)> =
            unaided.filter_map(|entry| Some((Metric::Detection.of(entry)?, entry))).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let &(time, best) = times.first()?;
        let within = Metric::Detection.show(time);
        Some(match times.get(1) {
            _ if time.is_infinite() => "No detector finds every hot key.".into(),
            None => format!("{prefix}{} finds each hot key within {within}.", best.mention()),
            Some(&(next, rival)) if next == time || Metric::Detection.overlaps(best, rival) => {
                format!("{prefix}{} and {} are about as quick.", best.mention(), rival.mention())
            }
            Some(_) => format!("{prefix}{} is the quickest, within {within}.", best.mention()),
        })
    }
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
    let winner = (!entry.trial.setup.mechanisms.is_empty()).then_some(entry);
    let harms = [Metric::Oversold, Metric::Recovery].into_iter();
    Claim { words, winner, metrics: harms.filter(|m| m.of(entry) > Some(0.0)).collect() }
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
    if Metric::P99.of(entry).is_some() {
        clauses[0] += &format!(" with a p99 of {}", Metric::P99.label(entry));
    }
    if Metric::Oversold.of(entry) > Some(0.0) {
        clauses.push(format!("oversells by {}", Metric::Oversold.label(entry)));
    }
    clauses.extend(Metric::Recovery.of(entry).map(|time| match time {
        0.0 => "rides out the fault".into(),
        f64::INFINITY => "does not recover".into(),
        _ => format!("recovers in {}", Metric::Recovery.show(time)),
    }));
    list(&clauses)
}
