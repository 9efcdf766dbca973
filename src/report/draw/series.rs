//! One trial's line or points on a plot.

use super::Pen;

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
