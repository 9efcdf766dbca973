//! What surrounds the data of a panel: its title, axes, limits, phases and faults.

use plotters::style::Color;

use super::Axis;
use super::canvas::{Align, Area, Canvas};
use super::font::Font;
use super::palette::{BAD, GRID, INK, Pen, RULE};

/// The room left of a plot, for the ticks of its vertical axis.
pub const GUTTER: f64 = 72.0;
/// The height of one row of small labels.
pub const LANE: f64 = 20.0;

/// A reference line, such as the goal.
#[derive(Clone, Copy)]
pub struct Limit {
    pub value: f64,
    pub label: &'static str,
}

impl Limit {
    pub(super) const PEN: Pen = Pen { colour: BAD, dashes: &[5.0, 5.0] };
    pub(super) const FONT: Font = Font::SMALL.coloured(BAD);
}

/// A stretch of time.
#[derive(Clone)]
pub struct Band {
    pub from: f64,
    pub to: f64,
    pub label: String,
    pub kind: BandKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BandKind {
    Phase,
    /// The phase that the figures are taken from.
    Focus,
    Fault,
}

impl Canvas {
    /// Returns where the title ends.
    pub(super) fn title(&mut self, title: &str, left: f64, right: f64, top: f64) -> f64 {
        let line = Font::TITLE.shorten(title, right - left);
        self.lines(&[line], Font::TITLE, (left, top), Align::Left) + 6.0
    }

    /// Draws the axis under `plot`, with as many labels as fit. Returns where they end.
    pub(super) fn x_axis(&mut self, plot: Area, axis: &Axis) -> f64 {
        let y = plot.bottom;
        self.rule((plot.left, y), (plot.right, y), RULE);
        let positions: Vec<f64> =
            axis.ticks.iter().map(|(v, _)| plot.across(axis.position(*v))).collect();
        let labels: Vec<String> =
            axis.ticks.iter().map(|(_, label)| Font::SMALL.shorten(label, 120.0)).collect();
        let clear = |step: usize| {
            (step..positions.len()).step_by(step).all(|at| {
                let widths = Font::SMALL.width(&labels[at]) + Font::SMALL.width(&labels[at - step]);
                positions[at] - positions[at - step] >= widths / 2.0 + 10.0
            })
        };
        let step = (1..positions.len()).find(|&step| clear(step)).unwrap_or(positions.len().max(1));
        let bounds =
            Area { left: plot.left - 60.0, right: plot.right + 60.0, top: y, bottom: y + 40.0 };
        for (index, (&x, label)) in positions.iter().zip(&labels).enumerate() {
            self.rule((x, y), (x, y + 5.0), RULE);
            if index % step == 0 {
                self.text_where_free(label, Font::SMALL, bounds, [((x, y + 18.0), Align::Centre)]);
            }
        }
        y + 28.0
    }

    /// Draws the axis left of `plot`, and a grid line for each tick.
    pub(super) fn y_axis(&mut self, plot: Area, axis: &Axis) {
        let bounds = Area {
            left: plot.left - GUTTER - 30.0,
            top: plot.top - LANE,
            bottom: plot.bottom + LANE,
            ..plot
        };
        for (value, label) in &axis.ticks {
            let y = plot.up(axis.position(*value));
            self.rule((plot.left, y), (plot.right, y), GRID);
            self.text_where_free(
                label,
                Font::SMALL,
                bounds,
                [((plot.left - 9.0, y), Align::Right)],
            );
        }
        self.rule((plot.left, plot.top), (plot.left, plot.bottom), RULE);
    }

    pub(super) fn level_line(&mut self, plot: Area, axis: &Axis, limit: Limit) {
        let y = plot.up(axis.position(limit.value));
        self.line([(plot.left, y), (plot.right, y)], Limit::PEN, 1.25);
    }

    /// Labels a horizontal limit wherever the data has left room.
    pub(super) fn level_label(&mut self, plot: Area, axis: &Axis, limit: Limit) {
        let y = plot.up(axis.position(limit.value));
        let along = (0..=40).rev().map(|step| plot.across(f64::from(step) / 40.0) - 5.0);
        let at = |dy| along.clone().map(move |x| ((x, y + dy), Align::Right));
        let positions = [-12.0, 12.0, -36.0].into_iter().flat_map(at);
        self.text_where_free(
            limit.label,
            Limit::FONT,
            Area { top: plot.top - 44.0, ..plot },
            positions,
        );
    }

    pub(super) fn shade(&mut self, plot: Area, axis: &Axis, bands: &[Band]) {
        for band in bands {
            let area = band.within(plot, axis);
            let edge = [(area.left, area.top), (area.left, area.bottom)];
            match band.kind {
                BandKind::Phase => self.line(edge, Pen::solid(GRID), 1.0),
                BandKind::Focus => self.fill(area, INK.mix(0.05)),
                BandKind::Fault => {
                    self.fill(area, BAD.mix(0.08));
                    self.fill(Area { bottom: area.top + 3.5, ..area }, BAD);
                    self.line(edge, Pen::solid(BAD), 1.25);
                }
            }
        }
    }

    /// Names the bands in lanes from `top` down: phases, then faults. Returns where they end.
    pub(super) fn name_bands(&mut self, plot: Area, axis: &Axis, bands: &[Band], top: f64) -> f64 {
        let (faults, phases): (Vec<_>, Vec<_>) =
            bands.iter().partition(|band| band.kind == BandKind::Fault);
        let mut bottom = top;
        for phase in phases {
            let area = phase.within(plot, axis);
            if area.width() >= Font::SMALL.width(&phase.label).min(60.0) + 8.0 {
                let label = Font::SMALL.shorten(&phase.label, area.width() - 8.0);
                bottom =
                    self.lines(&[label], Font::SMALL, (area.left + 4.0, top), Align::Left) + 1.0;
            }
        }
        let lanes =
            Area { left: plot.left - 4.0, top: bottom, bottom: bottom + 3.0 * LANE, ..plot };
        for fault in faults {
            let x = fault.within(plot, axis).left;
            let label =
                Limit::FONT.shorten(&fault.label, (plot.right - x).max(x - plot.left) - 4.0);
            let heights = [0.5, 1.5, 2.5].map(|lane| lanes.top + lane * LANE);
            let positions =
                heights.into_iter().flat_map(|y| [((x, y), Align::Left), ((x, y), Align::Right)]);
            if let Some((_, y)) = self.text_where_free(&label, Limit::FONT, lanes, positions) {
                bottom = bottom.max(y + LANE / 2.0);
            }
        }
        bottom + 2.0
    }
}

impl Band {
    fn within(&self, plot: Area, axis: &Axis) -> Area {
        let [left, right] = [self.from, self.to].map(|time| plot.across(axis.position(time)));
        Area { left, right, ..plot }
    }
}
