//! A plot of lines or points, each labelled with its trial's name.

use plotters::style::Color;

use super::canvas::{Align, Area, Canvas, Spot};
use super::font::Font;
use super::frame::{GUTTER, LANE};
use super::{Axis, Band, Limit, Panel, Pen, labels};

pub struct Lines {
    pub title: String,
    pub x: Axis,
    pub x_title: String,
    pub y: Axis,
    pub height: f64,
    pub series: Vec<Series>,
    pub labels: Labels,
    pub bands: Vec<Band>,
    pub x_limit: Option<Limit>,
    pub y_limit: Option<Limit>,
}

/// One trial's line or points.
pub struct Series {
    pub trial: usize,
    pub name: String,
    pub pen: Pen,
    /// The height at which its name belongs.
    pub level: Option<f64>,
    /// `None` is a gap in the line.
    pub points: Vec<Option<Point>>,
}

#[derive(Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub spread: Option<(f64, f64)>,
    pub tip: String,
    /// Marks it with a dot: the trial that it stands for, that trial's pen, and whether hollow.
    pub dot: Option<(usize, Pen, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Labels {
    /// In a margin right of the plot: of this width, or else as wide as they need.
    Margin(Option<f64>),
    /// Next to each series' first point.
    Beside,
}

impl Lines {
    pub fn new(title: String, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self {
            title,
            x,
            x_title: String::new(),
            y,
            height: 310.0,
            series,
            labels: Labels::Margin(None),
            bands: Vec::new(),
            x_limit: None,
            y_limit: None,
        }
    }

    pub(super) fn spot(&self, plot: Area, x: f64, y: f64) -> Spot {
        (plot.across(self.x.position(x)), plot.up(self.y.position(y)))
    }

    fn stroke(&self, canvas: &mut Canvas, plot: Area, series: &Series) {
        let at = |point: &Point| self.spot(plot, point.x, point.y);
        for run in series.points.split(Option::is_none).filter(|run| !run.is_empty()) {
            let run: Vec<&Point> = run.iter().flatten().collect();
            let edge = |side: fn((f64, f64)) -> f64| {
                run.iter().map(move |p| self.spot(plot, p.x, p.spread.map_or(p.y, side)))
            };
            if run.iter().any(|point| point.spread.is_some() && point.dot.is_none()) {
                let outline = edge(|spread| spread.0).chain(edge(|spread| spread.1).rev());
                canvas.polygon(outline, series.pen.colour.mix(0.16));
            }
            match run.as_slice() {
                [lone] => canvas.dot(at(lone), 2.0, series.pen.colour, false),
                _ => canvas.line(run.iter().map(|point| at(point)), series.pen, 2.25),
            }
            canvas.tips(&series.name, run.iter().map(|point| (at(point), point.tip.as_str())));
            // The data comes first: a limit's name goes where no line passes.
            run.iter().for_each(|point| canvas.reserve(Area::around(at(point), 2.0, 1.0)));
        }
    }

    fn mark(&self, canvas: &mut Canvas, plot: Area, point: &Point) {
        let Some((trial, pen, hollow)) = point.dot else { return };
        let at = |y| self.spot(plot, point.x, y);
        canvas.of_trial(trial, |canvas| {
            if let Some((least, most)) = point.spread.filter(|s| at(s.0).1 - at(s.1).1 > 4.0) {
                canvas.whisker(at(least), at(most), pen.colour);
            }
            canvas.dot(at(point.y), 6.5, pen.colour, hollow);
        });
        canvas.reserve(Area::around(at(point.y), 6.5, 6.5));
    }
}

impl Panel for Lines {
    fn draw(&self, canvas: &mut Canvas, left: f64, right: f64, top: f64) -> f64 {
        let margin = match self.labels {
            Labels::Margin(Some(width)) => width,
            Labels::Margin(None) => labels::margin(&self.series, (right - left) * 0.36),
            Labels::Beside => 30.0,
        };
        let mut plot = Area { left: left + GUTTER, right: right - margin, top, bottom: top };
        plot.top = canvas.title(&self.title, plot.left, right, top);
        plot.top = canvas.name_bands(plot, &self.x, &self.bands, plot.top).max(plot.top + 8.0);
        plot.bottom = plot.top + self.height.max(LANE * self.series.len() as f64);

        canvas.y_axis(plot, &self.y);
        canvas.shade(plot, &self.x, &self.bands);
        let mut bottom = canvas.x_axis(plot, &self.x);
        let x_title = Font::SMALL.wrap(&self.x_title, plot.width(), 1);
        bottom =
            canvas.lines(&x_title, Font::SMALL, (plot.across(0.5), bottom + 2.0), Align::Centre);

        // The first is the "before", which no other may hide.
        for series in self.series.iter().rev() {
            canvas.of_trial(series.trial, |canvas| self.stroke(canvas, plot, series));
        }
        let points = self.series.iter().rev().flat_map(|series| series.points.iter().flatten());
        points.for_each(|point| self.mark(canvas, plot, point));
        if let Some(limit) = self.x_limit {
            let x = plot.across(self.x.position(limit.value));
            canvas.line([(x, plot.top), (x, plot.bottom)], Limit::PEN, 1.25);
            let positions = [(6.0, Align::Left), (-6.0, Align::Right)];
            let positions = positions.map(|(dx, align)| ((x + dx, plot.top + 12.0), align));
            canvas.text_where_free(limit.label, Limit::FONT, plot, positions);
        }
        if let Some(limit) = self.y_limit {
            canvas.level_line(plot, &self.y, limit);
            canvas.level_label(plot, &self.y, limit);
        }
        match self.labels {
            Labels::Margin(_) => labels::in_margin(canvas, &self.series, &self.y, plot, right),
            Labels::Beside => labels::beside(canvas, &self.series, plot, |point| {
                self.spot(plot, point.x, point.y)
            }),
        }
        bottom
    }
}
