//! Shapes and text, drawn by plotters to SVG, in groups that a page can hide and explain.

use std::fmt::Write;

use askama::filters::{Html, escape};
use plotters::coord::Shift;
use plotters::element::{Drawable, PointCollection};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::font::{FAMILY, Font};
use super::palette::{PAPER, Pen};
use crate::base::text::plain;

/// plotters takes whole coordinates, so the SVG has this many units to a pixel.
pub const UNITS: f64 = 4.0;
/// plotters divides the size of text by this.
const POINTS: f64 = 1.24;

/// In pixels, from the top left.
pub type Spot = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn around((x, y): Spot, half_width: f64, half_height: f64) -> Self {
        let (top, bottom) = (y - half_height, y + half_height);
        Self { left: x - half_width, top, right: x + half_width, bottom }
    }

    pub fn width(self) -> f64 {
        self.right - self.left
    }

    /// The x that lies this fraction of the way from the left.
    pub fn across(self, fraction: f64) -> f64 {
        self.left + fraction * self.width()
    }

    /// The y that lies this fraction of the way from the bottom.
    pub fn up(self, fraction: f64) -> f64 {
        self.bottom - fraction * (self.bottom - self.top)
    }

    pub fn holds(self, other: Self) -> bool {
        let across = self.left <= other.left && other.right <= self.right;
        across && self.top <= other.top && other.bottom <= self.bottom
    }

    fn meets(self, other: Self) -> bool {
        let across = self.left < other.right && other.left < self.right;
        across && self.top < other.bottom && other.top < self.bottom
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Centre,
    Right,
}

impl Font {
    /// The room that `text` takes at `spot`, with a little padding on each side.
    pub fn area(self, text: &str, (x, y): Spot, align: Align) -> Area {
        let half = self.width(text) / 2.0;
        let centre = match align {
            Align::Left => x + half,
            Align::Centre => x,
            Align::Right => x - half,
        };
        Area::around((centre, y), half + 4.0, self.size * 0.6)
    }
}

#[derive(Default)]
pub struct Canvas {
    pub svg: String,
    /// Where labels must not go.
    taken: Vec<Area>,
}

impl Canvas {
    pub fn fill(&mut self, area: Area, colour: impl Color) {
        let corners = [units((area.left, area.top)), units((area.right, area.bottom))];
        if corners[0].0 < corners[1].0 && corners[0].1 < corners[1].1 {
            self.element(&Rectangle::new(corners, colour.filled()));
        }
    }

    pub fn polygon(&mut self, spots: impl IntoIterator<Item = Spot>, colour: impl Color) {
        self.element(&Polygon::new(Vec::from_iter(spots.into_iter().map(units)), colour.filled()));
    }

    pub fn line(&mut self, spots: impl IntoIterator<Item = Spot>, pen: Pen, width: f64) {
        let style = pen.colour.stroke_width((width * UNITS) as u32);
        let path = PathElement::new(Vec::from_iter(spots.into_iter().map(units)), style);
        if pen.dashes.is_empty() {
            return self.element(&path);
        }
        let dashes: Vec<String> = pen.dashes.iter().map(|px| (px * UNITS).to_string()).collect();
        self.group("stroke-dasharray", &dashes.join(" "), |canvas| canvas.element(&path));
    }

    /// A thin straight line, as for an axis or a grid.
    pub fn rule(&mut self, from: Spot, to: Spot, colour: RGBColor) {
        self.line([from, to], Pen::solid(colour), 1.0);
    }

    pub fn dot(&mut self, spot: Spot, radius: f64, colour: RGBColor, hollow: bool) {
        let circle = |radius: f64, colour: RGBColor| {
            Circle::new(units(spot), (radius * UNITS) as u32, colour.filled())
        };
        self.element(&circle(radius, colour));
        if hollow {
            self.element(&circle(radius - 2.2, PAPER));
        }
    }

    /// A line between two spots with a cap on each, for the spread of a figure.
    pub fn whisker(&mut self, from: Spot, to: Spot, colour: RGBColor) {
        let (dx, dy) = if from.1 == to.1 { (0.0, 4.0) } else { (4.0, 0.0) };
        let cap = |(x, y): Spot| [(x - dx, y - dy), (x + dx, y + dy), (x, y)];
        self.line([&cap(from)[..], &[to], &cap(to)].concat(), Pen::solid(colour), 1.5);
    }

    /// Writes one line whose middle is at the height of `spot`.
    pub fn text(&mut self, text: &str, font: Font, spot: Spot, align: Align) {
        if text.is_empty() {
            return;
        }
        let anchor = match align {
            Align::Left => HPos::Left,
            Align::Centre => HPos::Center,
            Align::Right => HPos::Right,
        };
        let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
        let style = FontDesc::new(FontFamily::Name(FAMILY), font.size * UNITS * POINTS, weight)
            .color(&font.colour)
            .pos(Pos::new(anchor, VPos::Center));
        // plotters centres the small letters, which leaves capitals and figures too high.
        let spot_of_ink = units((spot.0, spot.1 + font.size * 0.07));
        self.element(&Text::new(plain(text), spot_of_ink, style));
        self.reserve(font.area(text, spot, align));
    }

    /// Writes lines downwards from `top`, and returns where they end.
    pub fn lines(&mut self, lines: &[String], font: Font, (x, top): Spot, align: Align) -> f64 {
        lines.iter().fold(top, |top, line| {
            self.text(line, font, (x, top + font.line_height() / 2.0), align);
            top + font.line_height()
        })
    }

    /// Writes `text` at the first of `positions` that is free and inside `bounds`, if there is one.
    pub fn text_where_free(
        &mut self,
        text: &str,
        font: Font,
        bounds: Area,
        positions: impl IntoIterator<Item = (Spot, Align)>,
    ) -> Option<Spot> {
        let (spot, align) = positions.into_iter().find(|&(spot, align)| {
            let area = font.area(text, spot, align);
            bounds.holds(area) && !self.taken.iter().any(|taken| taken.meets(area))
        })?;
        self.text(text, font, spot, align);
        Some(spot)
    }

    pub fn reserve(&mut self, area: Area) {
        self.taken.push(area);
    }

    /// Draws what the page hides along with this trial.
    pub fn of_trial(&mut self, trial: usize, draw: impl FnOnce(&mut Self)) {
        self.group("data-trial", &trial.to_string(), draw);
    }

    /// Draws what shows `tip` under the pointer.
    pub fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        self.group("data-tip", &plain(tip), draw);
    }

    /// Gives the page a tip for each spot, to show when the pointer is near it.
    pub fn tips<'a>(&mut self, name: &str, tips: impl IntoIterator<Item = (Spot, &'a str)>) {
        let tips = tips.into_iter().map(|(spot, tip)| (units(spot), plain(tip)));
        let json = serde_json::json!([plain(name), Vec::from_iter(tips)]);
        self.group("data-tips", &json.to_string(), |_| {});
    }

    fn group(&mut self, attribute: &str, value: &str, draw: impl FnOnce(&mut Self)) {
        let Ok(value) = escape(value, Html);
        let _ = write!(self.svg, "<g {attribute}=\"{value}\">");
        draw(self);
        self.svg.push_str("</g>\n");
    }

    /// plotters writes whole documents, with no groups. So each element gets a document of its
    /// own, and what is between the outer tags is kept.
    fn element<E>(&mut self, element: &E)
    where
        for<'a> &'a E: PointCollection<'a, (i32, i32)>,
        for<'a> E: Drawable<SVGBackend<'a>>,
    {
        let mut document = String::new();
        let boundless = (i32::MAX as u32, i32::MAX as u32);
        let area: DrawingArea<_, Shift> = SVGBackend::with_string(&mut document, boundless).into();
        area.draw(element).expect("a String takes any write");
        drop(area);
        let inner = document.split_once('\n').and_then(|(_, rest)| rest.strip_suffix("</svg>\n"));
        self.svg.push_str(inner.unwrap_or_default());
    }
}

fn units((x, y): Spot) -> (i32, i32) {
    ((x * UNITS).round() as i32, (y * UNITS).round() as i32)
}
