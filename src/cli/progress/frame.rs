//! The live view, laid out to fit a terminal.

use console::{Color, measure_text_width, style, truncate_str};

use super::reading::Figures;
use crate::base::figures::counted;

/// Sets the view in line with the text above it, on a terminal that is at least `ROOMY`.
const INDENT: usize = 6;
const ROOMY: usize = 60;
const GAP: &str = "   ";
const SHORTEST_BAR: usize = 9;
const LONGEST_BAR: usize = 41;
/// A node at this share of 1x is shown as warm.
const WARM: f64 = 0.7;

#[derive(Clone, Debug, Default)]
pub enum Frame {
    #[default]
    Blank,
    Preparing,
    Running(Figures),
}

impl Frame {
    /// Never wider or taller than asked, since a view that wraps or scrolls cannot be redrawn.
    pub fn draw(&self, height: usize, width: usize) -> Vec<String> {
        let indent = if width >= ROOMY { INDENT } else { 0 };
        let width = width - indent;
        let lines = match self {
            Self::Blank => Vec::new(),
            Self::Preparing => vec!["getting the servers and the keys ready".into()],
            Self::Running(figures) => {
                let phase = style(&figures.phase).for_stderr().bold().to_string();
                let mut lines = flow([phase, figures.time_left()], width);
                lines.extend(flow(figures.requests(), width));
                lines.extend(nodes(figures, height.saturating_sub(lines.len()), width));
                lines
            }
        };
        let fit = |line: &String| format!("{:indent$}{}", "", truncate_str(line, width, "…"));
        lines.iter().take(height).map(fit).collect()
    }
}

/// Puts as many parts on each line as fit.
fn flow(parts: impl IntoIterator<Item = String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        let fits = |line: &str| measure_text_width(&[line, GAP, &part].concat()) <= width;
        match lines.last_mut() {
            Some(line) if fits(line) => line.extend([GAP, &part]),
            _ => lines.push(part),
        }
    }
    lines
}

/// In columns if one is too long, and only the busiest nodes if that is not enough.
fn nodes(figures: &Figures, height: usize, width: usize) -> Vec<String> {
    let all = &figures.nodes;
    let name_width = all.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let load_width = if figures.capacity.is_some() { "0.25x".len() } else { "250,000/s".len() };
    let around_bar = name_width + load_width + 2 + GAP.len();
    let width = width + GAP.len();
    let columns = all.len().div_ceil(height.max(1)).min(width / (around_bar + SHORTEST_BAR)).max(1);
    let bar_width = (width / columns).saturating_sub(around_bar).min(LONGEST_BAR);

    let mut shown: Vec<_> = all.iter().enumerate().collect();
    shown.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
    let busiest = shown.first().map_or(0.0, |(_, node)| node.1);
    if all.len() > columns * height {
        shown.truncate(columns * height.saturating_sub(1).max(1));
    }
    shown.sort_by_key(|&(place, _)| place);

    let mut lines = vec![Vec::new(); shown.len().div_ceil(columns)];
    for (&(_, (name, demand)), row) in shown.iter().zip((0..lines.len()).cycle()) {
        let bar = match figures.capacity {
            Some(capacity) => bar_against_1x(demand / capacity, bar_width),
            None => bar(demand / busiest, bar_width),
        };
        lines[row].push(format!("{name:name_width$} {bar} {:>load_width$}", figures.load(*demand)));
    }
    let hidden = (all.len() - shown.len()) as u64;
    let rest = (hidden > 0).then(|| format!("and {}", counted(hidden, "quieter node")));
    lines.iter().map(|cells| cells.join(GAP)).chain(rest).collect()
}

/// From 0 to 2x, with a mark at 1x that shows an overload without colour too.
fn bar_against_1x(load: f64, width: usize) -> String {
    let half = width.saturating_sub(1) / 2;
    let colour = match load {
        1.0.. => Color::Red,
        WARM.. => Color::Yellow,
        _ => Color::Green,
    };
    let [below, above] =
        [load, load - 1.0].map(|part| style(bar(part, half)).for_stderr().fg(colour));
    format!("{below}│{above}")
}

fn bar(share: f64, width: usize) -> String {
    let filled = ((share * width as f64).ceil() as usize).min(width);
    "█".repeat(filled) + &"·".repeat(width - filled)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The last shard is the hot one.
    fn view(shards: usize, capacity: Option<f64>, height: usize, width: usize) -> Vec<String> {
        let node = |n| (format!("shard-{n}"), if n == shards { 15_000.0 } else { 1000.0 });
        let frame = Frame::Running(Figures {
            phase: "sale".into(),
            left: Duration::from_millis(64_100),
            offered: 16_000.0,
            served: 11_000.0,
            p99: Some(Duration::from_millis(250)),
            nodes: (1..=shards).map(node).collect(),
            capacity,
        });
        let lines = frame.draw(height, width);
        lines.iter().map(|line| console::strip_ansi_codes(line).into()).collect()
    }

    #[test]
    fn the_hot_shard_passes_the_mark_at_1x() {
        let expected = [
            "sale   1m 5s left",
            "offered 16,000/s",
            "served 11,000/s (69%)   p99 250 ms",
            "shard-1 █·········│··········  0.1x",
            "shard-2 ██████████│█████·····  1.5x",
        ];
        assert_eq!(view(2, Some(10_000.0), 24, 35), expected);
    }

    #[test]
    fn without_1x_the_bars_are_set_against_the_busiest_node() {
        let expected = ["shard-1 █·········   1,000/s", "shard-2 ██████████  15,000/s"];
        assert_eq!(view(2, None, 24, 28)[4..], expected);
    }

    #[test]
    fn many_nodes_go_into_columns_and_then_give_way_to_the_busiest() {
        assert_eq!(view(24, Some(10_000.0), 23, 80).concat().matches("shard-").count(), 24);
        let narrow = view(24, Some(10_000.0), 8, 36);
        assert!(narrow[6].starts_with("shard-24 ") && narrow[6].ends_with(" 1.5x"), "{narrow:#?}");
        assert_eq!(narrow[7], "and 20 quieter nodes");
    }

    #[test]
    fn the_view_fits_any_terminal() {
        for (height, width) in (0..30).flat_map(|height| (1..130).map(move |width| (height, width)))
        {
            let lines = view(24, (width % 2 == 0).then_some(10_000.0), height, width);
            let widest = lines.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
            assert!(lines.len() <= height && widest <= width, "{height} by {width}: {lines:#?}");
        }
    }
}
