//! Colours that stay apart for colour-blind readers: Okabe and Ito's, and one of Paul Tol's.

use plotters::style::RGBColor;

pub const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
pub const MUTED: RGBColor = RGBColor(0x59, 0x59, 0x59);
pub const RULE: RGBColor = RGBColor(0x99, 0x99, 0x99);
pub const GRID: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);
pub const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);
pub const GOOD: RGBColor = RGBColor(0x16, 0x7a, 0x3a);
pub const BAD: RGBColor = RGBColor(0xc6, 0x28, 0x28);
pub const UNSURE: RGBColor = RGBColor(0x9a, 0x67, 0x00);
/// Requests that failed or timed out, and those that were shed.
pub const LOST: RGBColor = RGBColor(0xf4, 0xbd, 0xb5);
pub const SHED: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);

/// The first is the grey of "before".
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x55, 0x55, 0x55),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x33, 0x22, 0x88),
];

/// Lengths of dash and gap, in turn.
const DASHES: [&[f64]; 5] =
    [&[], &[9.0, 6.0], &[1.0, 5.0], &[10.0, 5.0, 1.0, 5.0], &[4.0, 5.0, 4.0, 11.0]];

/// How one trial is drawn, in every picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    pub colour: RGBColor,
    pub dashes: &'static [f64],
}

impl Pen {
    pub const fn solid(colour: RGBColor) -> Self {
        Self { colour, dashes: &[] }
    }

    pub fn new(colour: usize, dashes: usize) -> Self {
        Self { colour: COLOURS[colour % COLOURS.len()], dashes: DASHES[dashes % DASHES.len()] }
    }

    /// The colours in turn, then again with each kind of dash.
    pub fn nth(index: usize) -> Self {
        Self::new(index, index / COLOURS.len())
    }

    /// Halfway to white.
    pub fn faded(self) -> Self {
        let RGBColor(r, g, b) = self.colour;
        Self { colour: RGBColor(128 + r / 2, 128 + g / 2, 128 + b / 2), ..self }
    }

    /// Its colour, darkened where that is too pale to read as text.
    pub fn ink(self) -> RGBColor {
        let RGBColor(r, g, b) = self.colour;
        let dim = |channel: u8| (f64::from(channel) * 0.78) as u8;
        if self.is_pale() { RGBColor(dim(r), dim(g), dim(b)) } else { self.colour }
    }

    /// The colour for text on top of it.
    pub fn contrast(self) -> RGBColor {
        if self.is_pale() { INK } else { PAPER }
    }

    pub fn css(self) -> String {
        let RGBColor(r, g, b) = self.colour;
        format!("#{r:02x}{g:02x}{b:02x}")
    }

    fn is_pale(self) -> bool {
        let RGBColor(r, g, b) = self.colour;
        0.3 * f64::from(r) + 0.59 * f64::from(g) + 0.11 * f64::from(b) > 140.0
    }
}
