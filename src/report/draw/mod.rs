//! Panels and the canvas that they are drawn on. Nothing here knows what a trial is.

mod axis;
mod bars;
mod canvas;
mod columns;
mod font;
mod frame;
mod labels;
mod lines;
pub mod palette;
mod picture;
mod strips;

pub use axis::Axis;
pub use bars::{Bar, BarTable, Bars, Rest, Row};
pub use columns::{Column, Columns, Stack};
pub use frame::{Band, BandKind, Limit};
pub use lines::{Labels, Lines, Point, Series};
pub use palette::Pen;
pub use picture::{Panel, Picture};
pub use strips::{Segment, Strip, Strips};

#[cfg(test)]
pub use picture::parse;
