//! Each trial's colour and dash, which are the same in every chart.

use crate::report::draw::Pen;
use crate::report::summary::{Summary, TrialSummary};

/// In a sweep of several mitigations, the colour tells the mitigation and the dash the value.
pub fn pen(summary: &Summary, entry: &TrialSummary) -> Pen {
    let series = summary.series();
    let pen_in = |(colour, entries): (usize, &Vec<&TrialSummary>)| {
        Some(Pen::new(colour, entries.iter().position(|other| other.index == entry.index)?))
    };
    let several = series.iter().filter(|entries| entries.len() > 1).count() > 1;
    let swept = series.iter().enumerate().find_map(pen_in).filter(|_| several);
    swept.unwrap_or_else(|| Pen::nth(entry.index))
}
