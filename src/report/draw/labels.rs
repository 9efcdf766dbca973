//! Puts each series' name near its data and clear of the other names.

use super::canvas::{Align, Area, Canvas, Spot};
use super::font::Font;
use super::frame::LANE;
use super::palette::RULE;
use super::{Axis, Point, Series};

const FONT: Font = Font::SMALL.bold();
/// The room before a name in the margin, for a sample of its line.
const SAMPLE: f64 = 42.0;

/// The margin that the names need, up to `most`.
pub fn margin(series: &[Series], most: f64) -> f64 {
    (FONT.widest(series.iter().map(|series| series.name.as_str())) + SAMPLE + 1.0).min(most)
}

pub fn in_margin(canvas: &mut Canvas, all: &[Series], y: &Axis, plot: Area, right: f64) {
    let height = |series: &Series| plot.up(series.level.map_or(0.0, |level| y.position(level)));
    let mut order: Vec<&Series> = all.iter().collect();
    order.sort_by(|a, b| height(a).total_cmp(&height(b)));
    let mut heights: Vec<f64> = order.iter().map(|series| height(series)).collect();
    spread_out(&mut heights, plot.top + LANE / 2.0, plot.bottom - LANE / 2.0);
    for (series, y) in order.into_iter().zip(heights) {
        canvas.of_trial(series.trial, |canvas| {
            canvas.line([(plot.right + 10.0, y), (plot.right + SAMPLE - 7.0, y)], series.pen, 2.25);
            let name = FONT.shorten(&series.name, right - plot.right - SAMPLE);
            let font = FONT.coloured(series.pen.ink());
            canvas.text(&name, font, (plot.right + SAMPLE, y), Align::Left);
        });
    }
}

/// Moves sorted heights a lane apart: down from `top`, then back up from `bottom`.
fn spread_out(heights: &mut [f64], top: f64, bottom: f64) {
    heights.iter_mut().fold(top, |least, y| {
        *y = y.max(least);
        *y + LANE
    });
    heights.iter_mut().rev().fold(bottom, |most, y| {
        *y = y.min(most);
        *y - LANE
    });
}

/// `spot` says where a point is drawn.
pub fn beside(canvas: &mut Canvas, all: &[Series], plot: Area, spot: impl Fn(&Point) -> Spot) {
    for series in all {
        let Some(point) = series.points.iter().flatten().next() else { continue };
        let (x, y) = spot(point);
        let name = FONT.shorten(&series.name, plot.width() / 4.0);
        let shifts =
            (0..80).map(|n| f64::from((n + 1) / 2) * if n % 2 == 0 { 10.0 } else { -10.0 });
        let positions = shifts.flat_map(|dy| {
            let dx = if dy.abs() > 10.0 { 30.0 } else { 12.0 };
            [((x + dx, y + dy), Align::Left), ((x - dx, y + dy), Align::Right)]
        });
        canvas.of_trial(series.trial, |canvas| {
            let spot =
                canvas.text_where_free(&name, FONT.coloured(series.pen.ink()), plot, positions);
            if let Some((to_x, to_y)) = spot.filter(|spot| (spot.1 - y).abs() > 11.0) {
                let side = (to_x - x).signum();
                canvas.rule((x + side * 7.0, y), (to_x - side * 4.0, to_y), RULE);
            }
        });
    }
}
