//! A group of upright bars for each trial, on one scale. Groups that do not fit start a new row.

use super::canvas::{Align, Area, Canvas};
use super::font::Font;
use super::frame::GUTTER;
use super::palette::{INK, PAPER, RULE};
use super::{Axis, Limit, Panel, Pen};

const NAME: Font = Font { size: 15.0, ..Font::SMALL };
const NOTE: Font = Font::SMALL.coloured(INK);

/// The least room for a group, which its note and its name need.
const NARROWEST: f64 = 96.0;

pub struct Columns {
    pub title: String,
    pub axis: Axis,
    pub limit: Option<Limit>,
    pub height: f64,
    pub stacks: Vec<Stack>,
}

/// One trial's columns.
pub struct Stack {
    pub trial: usize,
    pub name: String,
    pub pen: Pen,
    /// Written above the tallest column.
    pub note: String,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub value: f64,
    pub pale: bool,
    /// Written under it, if there is room under all.
    pub label: String,
    pub tip: String,
}

impl Panel for Columns {
    fn draw(&self, canvas: &mut Canvas, left: f64, right: f64, top: f64) -> f64 {
        let mut top = canvas.title(&self.title, left + GUTTER, right, top) + 22.0;
        let width = right - left - GUTTER;
        let most = self.stacks.iter().map(|stack| stack.columns.len()).max().unwrap_or(1).max(1);
        let fitting = (width / (most as f64 * 5.0 + 20.0).max(NARROWEST)).max(1.0) as usize;
        let rows = self.stacks.len().div_ceil(fitting).max(1);
        let per_row = self.stacks.len().div_ceil(rows).max(1);
        // The widest columns that let every row fit; a group takes the room that its own need.
        let need =
            |stack: &Stack, pitch: f64| (stack.columns.len() as f64 * pitch + 20.0).max(NARROWEST);
        let total = |row: &[Stack], pitch| row.iter().map(|stack| need(stack, pitch)).sum::<f64>();
        let fits = |&pitch: &f64| self.stacks.chunks(per_row).all(|row| total(row, pitch) <= width);
        let pitch =
            (5..=46).rev().map(f64::from).find(fits).unwrap_or((width - 20.0) / most as f64);
        let labels = self.stacks.iter().flat_map(|stack| &stack.columns);
        let labelled =
            Font::SMALL.widest(labels.map(|column| column.label.as_str())) + 4.0 <= pitch;

        let height = if rows > 1 { 170.0 } else { self.height };
        for stacks in self.stacks.chunks(per_row) {
            let plot = Area { left: left + GUTTER, right, top, bottom: top + height };
            canvas.y_axis(plot, &self.axis);
            if let Some(limit) = self.limit {
                canvas.level_line(plot, &self.axis, limit);
            }
            let mut edge = plot.left;
            let slack = (width - total(stacks, pitch)) / stacks.len() as f64;
            for stack in stacks {
                let cell = need(stack, pitch) + slack;
                let centre = edge + cell / 2.0;
                edge += cell;
                canvas.of_trial(stack.trial, |canvas| {
                    let below = self.stack(canvas, stack, plot, (centre, pitch), labelled);
                    let name = NAME.wrap(&stack.name, cell - 8.0, 2);
                    top = top.max(canvas.lines(&name, NAME, (centre, below), Align::Centre) + 24.0);
                });
            }
            canvas.rule((plot.left, plot.bottom), (right, plot.bottom), RULE);
            if let Some(limit) = self.limit {
                canvas.level_label(plot, &self.axis, limit);
            }
        }
        top - 24.0
    }
}

impl Columns {
    /// Returns where what it wrote under the axis ends.
    fn stack(
        &self,
        canvas: &mut Canvas,
        stack: &Stack,
        plot: Area,
        (centre, pitch): (f64, f64),
        labelled: bool,
    ) -> f64 {
        let first = centre - pitch * stack.columns.len() as f64 / 2.0;
        let mut highest = plot.bottom;
        for (index, column) in (0..).zip(&stack.columns) {
            let left = first + pitch * f64::from(index);
            let top = plot.up(self.axis.position(column.value));
            let area = Area { left, right: left + pitch - (pitch * 0.1).max(0.75), top, ..plot };
            let colour = if column.pale { stack.pen.faded() } else { stack.pen }.colour;
            canvas.with_tip(&column.tip, |canvas| canvas.fill(area, colour));
            canvas.reserve(area);
            if labelled {
                let spot = (area.across(0.5), plot.bottom + 14.0);
                canvas.text(&column.label, Font::SMALL, spot, Align::Centre);
            }
            highest = highest.min(top);
        }
        let spot = (centre, highest - 13.0);
        canvas.fill(NOTE.area(&stack.note, spot, Align::Centre), PAPER);
        canvas.text(&stack.note, NOTE, spot, Align::Centre);
        plot.bottom + if labelled { 26.0 } else { 8.0 }
    }
}
