//! A table with a row per trial: its name, a bar for each figure, and its verdict and cost.

use plotters::style::RGBColor;

use super::canvas::{Align, Area, Canvas};
use super::font::Font;
use super::frame::LANE;
use super::palette::{BAD, INK, MUTED, PAPER, RULE};
use super::{Axis, Limit, Panel, Pen};

const GAP: f64 = 58.0;
const REMARK_LINES: usize = 4;
const NAME: Font = Font { size: 16.5, ..Font::BODY };
const REMARK: Font = Font { size: 15.5, ..Font::BODY };

pub struct BarTable {
    pub rows: Vec<Row>,
    pub figures: Vec<Bars>,
    /// The title of the last column; without one, the column is left out.
    pub remarks_title: Option<&'static str>,
}

pub struct Row {
    pub trial: usize,
    pub name: String,
    pub pen: Pen,
    pub verdict: (&'static str, RGBColor),
    /// The most important first: those that do not fit are left out.
    pub remarks: Vec<String>,
}

pub struct Bars {
    pub title: String,
    pub axis: Axis,
    pub limit: Option<Limit>,
    /// True for parts of a whole, which are labelled inside.
    pub shares: bool,
    /// One for each row.
    pub bars: Vec<Bar>,
}

pub struct Bar {
    /// Infinite for what never happened, which gets a bar that runs off the axis.
    pub value: Option<f64>,
    pub spread: Option<(f64, f64)>,
    pub label: String,
    pub tip: String,
    pub rest: Vec<Rest>,
}

/// A further part of the whole, after the bar.
pub struct Rest {
    pub share: f64,
    pub colour: RGBColor,
    /// Ways to label it, the longest first.
    pub labels: [String; 2],
}

impl Panel for BarTable {
    fn draw(&self, canvas: &mut Canvas, left: f64, right: f64, top: f64) -> f64 {
        let names = NAME.widest(self.rows.iter().map(|row| row.name.as_str())).clamp(60.0, 230.0);
        let remarks = if self.remarks_title.is_some() { 480.0 } else { 0.0 };
        let (first, last) = (left + names + 12.0, right - remarks);
        let limits = self.figures.iter().any(|figure| figure.limit.is_some());
        let rows_top = top + 30.0 + if limits { LANE - 4.0 } else { 0.0 };
        let verdicts = REMARK.bold().widest(self.rows.iter().map(|row| row.verdict.0));
        let remarks_left = last + if verdicts > 0.0 { verdicts + 16.0 } else { 0.0 };
        let remarks_of = |row: &Row| row.fitting_remarks(right - remarks_left);
        let remarked = self.rows.iter().filter(|_| self.remarks_title.is_some());
        let lines = remarked.map(|row| remarks_of(row).len()).max().unwrap_or(0);
        let least: f64 = if self.rows.len() > 8 { 48.0 } else { 54.0 };
        let pitch = least.max(REMARK.line_height() * lines as f64 + 10.0);
        let rows_bottom = rows_top + pitch * self.rows.len() as f64;
        let middles = || (0..).map(|row| rows_top + pitch * (f64::from(row) + 0.5));

        let width = (last - first) / self.figures.len().max(1) as f64;
        for (column, figure) in (0..).zip(&self.figures) {
            let left = first + width * f64::from(column);
            let cell = Area { left, right: left + width - GAP, top: rows_top, bottom: rows_bottom };
            canvas.title(&figure.title, left, cell.right + GAP - 12.0, top);
            let plot = figure.frame(canvas, cell);
            for ((row, bar), y) in self.rows.iter().zip(&figure.bars).zip(middles()) {
                let lane = Area { top: y - least * 0.32, bottom: y + least * 0.32, ..plot };
                canvas.of_trial(row.trial, |canvas| {
                    canvas.with_tip(&bar.tip, |canvas| figure.bar(canvas, bar, row.pen, lane));
                });
            }
        }
        if let Some(title) = self.remarks_title {
            canvas.title(title, last, right, top);
        }
        for (row, y) in self.rows.iter().zip(middles()) {
            canvas.of_trial(row.trial, |canvas| {
                let name = NAME.wrap(&row.name, names + 0.5, 2);
                centred(canvas, &name, NAME.coloured(MUTED), (first - 12.0, y), Align::Right);
                if self.remarks_title.is_some() {
                    let (verdict, colour) = row.verdict;
                    canvas.text(verdict, REMARK.bold().coloured(colour), (last, y), Align::Left);
                    centred(canvas, &remarks_of(row), REMARK, (remarks_left, y), Align::Left);
                }
            });
        }
        rows_bottom + 28.0
    }
}

fn centred(canvas: &mut Canvas, lines: &[String], font: Font, (x, y): (f64, f64), align: Align) {
    canvas.lines(lines, font, (x, y - font.line_height() * lines.len() as f64 / 2.0), align);
}

impl Row {
    /// As many whole remarks as [`REMARK_LINES`] hold, a line to each where they allow it.
    fn fitting_remarks(&self, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for remark in &self.remarks {
            let room = REMARK_LINES - lines.len();
            match lines.last_mut() {
                Some(line) if REMARK.width(&format!("{line}; {remark}")) <= width => {
                    *line = format!("{line}; {remark}");
                }
                _ if room == 0 => break,
                _ => lines.extend(REMARK.wrap(remark, width, room)),
            }
        }
        lines
    }
}

impl Bars {
    /// Draws the axes and the limit, and returns the room that the bars may take.
    fn frame(&self, canvas: &mut Canvas, cell: Area) -> Area {
        let overhang = |bar: &Bar| {
            let end = bar.spread.map(|spread| spread.1).or(bar.value).filter(|v| v.is_finite())?;
            let room = cell.width() + GAP - 32.0 - Font::BODY.width(&bar.label);
            Some(room / self.axis.position(end).max(0.01))
        };
        let fitted = self.bars.iter().filter(|_| !self.shares).filter_map(overhang);
        let width = fitted.fold(cell.width() - 4.0, f64::min).max(cell.width() / 4.0);
        let plot = Area { right: cell.left + width, ..cell };
        canvas.x_axis(plot, &self.axis);
        canvas.rule((plot.left, plot.top), (plot.left, plot.bottom), RULE);
        if let Some(limit) = self.limit {
            let x = plot.across(self.axis.position(limit.value));
            let half = Limit::FONT.width(limit.label) / 2.0;
            let centre = x.min(cell.right + GAP - 12.0 - half).max(cell.left + half);
            canvas.text(limit.label, Limit::FONT, (centre, plot.top - 9.0), Align::Centre);
            canvas.line([(x, plot.top + 2.0), (x, plot.bottom)], Limit::PEN, 1.25);
        }
        plot
    }

    fn bar(&self, canvas: &mut Canvas, bar: &Bar, pen: Pen, lane: Area) {
        let (x, y) = (|value: f64| lane.across(self.axis.position(value)), lane.up(0.5));
        let Some(value) = bar.value.filter(|value| value.is_finite()) else {
            let mut font = Font::BODY.coloured(MUTED);
            if bar.value.is_some() {
                let right =
                    lane.right.max(lane.left + Font::BODY.bold().width(&bar.label) + 12.0) + 4.0;
                let tip = (right + 12.0, y);
                let corners = [(lane.left, lane.top), (right, lane.top), tip, (right, lane.bottom)];
                canvas.polygon(corners.into_iter().chain([(lane.left, lane.bottom)]), BAD);
                font = Font::BODY.bold().coloured(PAPER);
            }
            return canvas.text(&bar.label, font, (lane.left + 8.0, y), Align::Left);
        };
        let filled = Area { right: x(value), ..lane };
        canvas.fill(filled, pen.colour);
        let mut parts = Vec::new();
        bar.rest.iter().fold(value, |from, rest| {
            let area = Area { left: x(from), right: x(from + rest.share), ..lane };
            canvas.fill(area, rest.colour);
            parts.push((area, rest));
            from + rest.share
        });
        let mut end = filled.right;
        if let Some((least, most)) = bar.spread.filter(|(least, most)| x(*most) - x(*least) >= 2.0)
        {
            // Inside a whole, labels take the middle of the lane.
            let y = if self.shares { lane.bottom } else { y };
            canvas.whisker((x(least), y), (x(most), y), INK);
            end = if most.is_finite() && !self.shares { x(most) } else { end };
        }

        if self.shares {
            let inside = Font::BODY.bold().coloured(pen.contrast());
            if inside.width(&bar.label) + 14.0 <= filled.width() {
                canvas.text(&bar.label, inside, (lane.left + 8.0, y), Align::Left);
            } else {
                canvas.text(&bar.label, Font::BODY.bold(), (end + 6.0, y), Align::Left);
            }
            for (area, rest) in parts {
                let font = Font::SMALL.coloured(INK);
                let positions =
                    [((area.across(0.5), y), Align::Centre), ((area.right - 6.0, y), Align::Right)];
                let mut labels = rest.labels.iter();
                labels.find_map(|label| canvas.text_where_free(label, font, area, positions));
            }
            return;
        }
        // The background behind a label keeps the limit's line from striking it through.
        canvas.fill(Font::BODY.area(&bar.label, (end + 7.0, y), Align::Left), PAPER);
        canvas.text(&bar.label, Font::BODY, (end + 7.0, y), Align::Left);
    }
}
