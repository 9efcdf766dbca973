//! The findings of `hotshard scan`, as a terminal shows them.

use std::fmt;

use super::tables::Table;
use super::terminal::sections;
use crate::base::figures::{bytes, counted, percent, rate, seconds};
use crate::base::text::plain_lines;
use crate::capture::scan::{Findings, Method};

/// A key's name can take megabytes. `--json` has all of it.
const LONGEST_NAME: usize = 200;

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match self.method {
            Some(Method::Server) => {
                "Method: server (HOTKEYS), which shows the traffic of just now."
            }
            Some(Method::Lfu) => {
                "Method: lfu (OBJECT FREQ), which estimates the last minutes' traffic."
            }
            Some(Method::Monitor) => "Method: monitor, which shows the traffic of just now.",
            None => "Big keys only.",
        };
        let (hot, big) = (self.hot_table(), self.big_table());
        let headline = if self.method.is_some() && self.hot.is_empty() {
            format!("{method} No key was in use.")
        } else {
            method.to_owned()
        };
        let cost = format!(
            "Scanned {} on {} in {}, with {} and {} read.",
            counted(self.keys_scanned, "key"),
            counted(self.nodes.len() as u64, "node"),
            seconds(self.took_s),
            counted(self.commands, "command"),
            bytes(self.bytes_read),
        );
        let tables = [hot, big].into_iter().filter(|table| !table.rows.is_empty());
        f.write_str(&sections(&headline, &cost, tables, std::iter::empty()))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n\nnote: {}", plain_lines(note)))
    }
}

impl Findings {
    fn hot_table(&self) -> Table {
        let [share, figure] = match self.method {
            Some(Method::Server) => ["#share of time", "#share of bytes"],
            Some(Method::Lfu) => ["#share", "#counter"],
            Some(Method::Monitor) | None => ["#share", "#rate"],
        };
        let mut table = Table::new("Hot keys", &["key", "node", share, figure]);
        for hot in &self.hot {
            let figures = [
                hot.share_of_bytes.map(percent),
                hot.lfu_counter.map(|counter| counter.to_string()),
                hot.per_second.map(rate),
            ];
            let figure = figures.into_iter().flatten().next().unwrap_or_default();
            table.push(0, [shorten(&hot.key), hot.node.clone(), percent(hot.share), figure]);
        }
        table
    }

    fn big_table(&self) -> Table {
        let mut table = Table::new("Big keys", &["key", "node", "type", "#memory", "#share"]);
        for big in &self.big {
            let key = shorten(&big.key);
            let node = big.node.clone();
            let kind = big.r#type.clone();
            table.push(0, [key, node, kind, bytes(big.bytes), percent(big.share)]);
        }
        table
    }
}

fn shorten(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}
