//! `summary.md`: a short report, for a pull request or a ticket.

use super::summary::Summary;
use super::tables::{self, Table};
use crate::base::text::plain;

pub fn summary(summary: &Summary) -> String {
    let headline = summary.headline();
    let mut blocks = vec![format!("# {}", escape(&headline.claim)), escape(&headline.caveats)];
    blocks.extend([escape(&summary.subtitle()), "![The run in one picture](summary.png)".into()]);
    blocks.extend(tables::overview(summary).as_ref().map(table));
    let warnings = summary.warnings();
    if !warnings.is_empty() {
        let items: Vec<String> =
            warnings.iter().map(|text| format!("- {}", escape(text))).collect();
        blocks.push(format!("## Warnings\n\n{}", items.join("\n")));
    }
    let top_keys = tables::top_keys(summary).map(|mut keys| {
        keys.rows.truncate(3);
        keys
    });
    let rest =
        tables::findings(summary).into_iter().chain(top_keys).chain(tables::slowest(summary, 1));
    blocks.extend(rest.map(|rest| table(&rest)));
    // An indented block has no closing fence that the command could contain.
    blocks.extend(summary.command().map(|command| format!("## To repeat\n\n    {command}")));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = |figure| if figure { "--:" } else { "---" }.to_owned();
    let mut lines = vec![
        format!("## {}\n", escape(&table.title)),
        line(table.columns.iter().map(|column| escape(&column.name)).collect()),
        line(table.columns.iter().map(|column| rule(column.figure)).collect()),
    ];
    lines.extend(
        table.rows.iter().map(|row| line(row.cells.iter().map(|c| escape(&c.text)).collect())),
    );
    lines.join("\n")
}

/// Text that stays text in a heading, a paragraph or a cell.
fn escape(text: &str) -> String {
    let chars: Vec<char> = plain(text).trim().chars().collect();
    let in_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &c) in chars.iter().enumerate() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Inside a word it is no emphasis, and `l1_cache` stays readable in the source.
            '_' if in_word(at.checked_sub(1)) && in_word(Some(at + 1)) => escaped.push(c),
            '-' | '+' if at == 0 => escaped.extend(['\\', c]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
