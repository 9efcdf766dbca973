//! A strip of time for each trial: what became of the requests that were offered.

use super::canvas::{Align, Area, Canvas};
use super::font::Font;
use super::frame::GUTTER;
use super::palette::{BAD, LOST, RULE, SHED};
use super::{Axis, Band, Panel, Pen};

pub struct Strips {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub bands: Vec<Band>,
    pub strips: Vec<Strip>,
}

pub struct Strip {
    pub trial: usize,
    pub name: String,
    pub pen: Pen,
    /// Under its name; true marks bad news.
    pub notes: Vec<(String, bool)>,
    /// At the times that they hit this trial.
    pub faults: Vec<Band>,
    pub segments: Vec<Segment>,
}

/// Requests per second during one interval.
pub struct Segment {
    pub from: f64,
    pub to: f64,
    pub served: f64,
    pub shed: f64,
    pub lost: f64,
    pub tip: String,
}

impl Strips {
    /// The room right of the strips, for names and notes.
    pub const MARGIN: f64 = 330.0;

    fn strip(&self, canvas: &mut Canvas, strip: &Strip, plot: Area) {
        let spot = |x, y| (plot.across(self.x.position(x)), plot.up(self.y.position(y)));
        let stacked = |s: &Segment| [s.served + s.shed + s.lost, s.served + s.shed, s.served];
        for (layer, colour) in [LOST, SHED, strip.pen.colour].into_iter().enumerate() {
            let step = |s: &Segment| [s.from, s.to].map(|time| spot(time, stacked(s)[layer]));
            let steps = strip.segments.iter().flat_map(step);
            let ends = strip.segments.last().zip(strip.segments.first());
            let floor = ends.map(|(last, first)| [spot(last.to, 0.0), spot(first.from, 0.0)]);
            canvas.polygon(steps.chain(floor.into_iter().flatten()), colour);
        }
        canvas.shade(plot, &self.x, &strip.faults);
        let tips =
            strip.segments.iter().map(|s| (spot((s.from + s.to) / 2.0, s.served), s.tip.as_str()));
        canvas.tips(&strip.name, tips);

        let x = plot.right + 14.0;
        let width = Self::MARGIN - 14.0;
        let font = Font::BODY.bold().coloured(strip.pen.ink());
        let mut y =
            canvas.lines(&font.wrap(&strip.name, width, 1), font, (x, plot.top), Align::Left);
        for (note, bad) in &strip.notes {
            let font = if *bad { Font::SMALL.coloured(BAD) } else { Font::SMALL };
            let room = ((plot.bottom + 12.0 - y) / font.line_height()) as usize;
            let mut lines = font.wrap(note, width, 2);
            if room == 1 && lines.len() > 1 {
                // Its figures come first, so the end is what is cut.
                lines = vec![font.wrap(note, width - font.width("…"), 2).swap_remove(0) + "…"];
            }
            if lines.len() <= room {
                y = canvas.lines(&lines, font, (x, y), Align::Left);
            }
        }
    }
}

impl Panel for Strips {
    fn draw(&self, canvas: &mut Canvas, left: f64, right: f64, top: f64) -> f64 {
        let mut plot = Area { left: left + GUTTER, right: right - Self::MARGIN, top, bottom: top };
        let mut legend = plot.right;
        for (label, colour) in [("failed or timed out", LOST), ("shed", SHED)] {
            canvas.text(label, Font::SMALL, (legend, top + 12.0), Align::Right);
            legend -= Font::SMALL.width(label) + 14.0;
            canvas.fill(Area::around((legend, top + 12.0), 8.0, 7.0), colour);
            legend -= 26.0;
        }
        let below = canvas.title(&self.title, plot.left, legend, top);
        plot.bottom = canvas.name_bands(plot, &self.x, &self.bands, below) - 16.0;

        // The highest tick alone gives the scale: a strip has no room for more.
        let mut scale = self.y.clone();
        scale.ticks.drain(1.min(scale.ticks.len())..scale.ticks.len().saturating_sub(1).max(1));
        let lines = |strip: &Strip| -> usize {
            let wrapped =
                |(note, _): &(String, bool)| Font::SMALL.wrap(note, Self::MARGIN - 14.0, 2).len();
            strip.notes.iter().map(wrapped).sum()
        };
        let lines = self.strips.iter().map(lines).max().unwrap_or(0) as f64;
        let needed = Font::BODY.line_height() + Font::SMALL.line_height() * lines - 11.0;
        let height = if self.strips.len() > 8 { 64.0 } else { needed.clamp(88.0, 160.0) };
        for strip in &self.strips {
            plot.top = plot.bottom + 22.0;
            plot.bottom = plot.top + height;
            canvas.y_axis(plot, &scale);
            canvas.of_trial(strip.trial, |canvas| self.strip(canvas, strip, plot));
            canvas.rule((plot.left, plot.bottom), (plot.right, plot.bottom), RULE);
        }
        canvas.x_axis(plot, &self.x)
    }
}
