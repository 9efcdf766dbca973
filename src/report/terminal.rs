//! The report as a terminal shows it.

use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, LineStyle,
    TableStyle, Width,
};
use console::{measure_text_width, style};

use super::summary::Summary;
use super::tables::{self, Column, Table};
use crate::base::text::plain;
use crate::results::Verdict;

const WIDTH: usize = 100;
/// The least width of a column of prose, and the space after every column.
const PROSE: usize = 18;
const GAP: u16 = 2;
const SHORT: usize = 10;
const LONG_NAME: usize = 28;

pub fn report(summary: &Summary) -> String {
    let tables = tables::overview(summary).into_iter().chain(tables::findings(summary));
    let warnings = summary.warnings().into_iter().map(|warning| format!("warning: {warning}"));
    sections(&summary.headline().to_string(), &summary.subtitle(), tables, warnings)
}

pub fn sections(
    headline: &str,
    subtitle: &str,
    tables: impl Iterator<Item = Table>,
    warnings: impl Iterator<Item = String>,
) -> String {
    let mut sections = vec![format!("{}\n{}", style(wrap(headline)).bold(), wrap(subtitle))];
    sections
        .extend(tables.map(|table| format!("{}\n{}", style(&table.title).bold(), render(&table))));
    sections.extend(warnings.map(|warning| style(wrap(&warning)).yellow().to_string()));
    sections.join("\n\n").trim_end().to_owned()
}

fn render(table: &Table) -> String {
    let mut output = comfy_table::Table::new();
    output
        .load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')))
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16)
        .set_header(table.columns.iter().map(|column| &column.name));
    if !console::colors_enabled() {
        output.force_no_tty();
    }
    for row in &table.rows {
        output.add_row(row.cells.iter().zip(&table.columns).map(|(cell, column)| {
            let colour = match cell.verdict {
                Some(Verdict::Pass) => Color::Green,
                Some(Verdict::Fail) => Color::Red,
                Some(Verdict::Inconclusive) => Color::Yellow,
                None => return Cell::new(stacked(&cell.text, column)),
            };
            Cell::new(&cell.text).fg(colour).add_attribute(Attribute::Bold)
        }));
    }
    for (index, (drawn, column)) in output.column_iter_mut().zip(&table.columns).enumerate() {
        drawn.set_padding((0, GAP));
        if column.figure {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        // A table grows too wide rather than break a word, or part a figure from its unit.
        let cells = table.rows.iter().map(|row| stacked(&row.cells[index].text, column));
        let least = cells.map(|text| unbreakable(&text)).chain([longest_word(&column.name)]).max();
        let least = least.unwrap_or(0).max(if column.prose { PROSE } else { 0 });
        let least = u16::try_from(least).unwrap_or(u16::MAX).saturating_add(GAP);
        drawn.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(least)));
    }
    output.trim_fmt()
}

/// The width that a cell needs: all of a short line, and the longest word of any other.
fn unbreakable(text: &str) -> usize {
    let needs = |line| measure_text_width(line).min(longest_word(line).max(SHORT));
    text.lines().map(needs).max().unwrap_or(0)
}

fn longest_word(text: &str) -> usize {
    text.split(' ').map(measure_text_width).max().unwrap_or(0)
}

/// Puts a figure's spread, and each mechanism of a long name, on a line of its own. That leaves the
/// prose its room.
fn stacked(text: &str, column: &Column) -> String {
    if column.figure {
        text.replace(" (", "\n(")
    } else if !column.prose && measure_text_width(text) > LONG_NAME {
        text.replace('+', "+\n")
    } else {
        text.to_owned()
    }
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in plain(text).split(' ') {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(word) < WIDTH => {
                *line = format!("{line} {word}");
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
