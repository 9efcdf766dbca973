//! The embedded font, and how much room text takes in it.

use std::sync::LazyLock;

use plotters::style::RGBColor;
use skrifa::charmap::Charmap;
use skrifa::instance::{LocationRef, Size};
use skrifa::metrics::GlyphMetrics;
use skrifa::{FontRef, MetadataProvider};

use super::palette::{INK, MUTED};

/// A browser without DejaVu Sans usually has Verdana, whose letters are as wide.
pub const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

/// In ems: room for a glyph of a system font, such as a Chinese character.
const FOREIGN_WIDTH: f32 = 1.05;

struct Face {
    glyphs: Charmap<'static>,
    metrics: GlyphMetrics<'static>,
}

pub fn files() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

static FACES: LazyLock<[Face; 2]> = LazyLock::new(|| {
    files().map(|file| {
        let font = FontRef::new(file).expect("the embedded font is sound");
        let metrics = font.glyph_metrics(Size::new(1000.0), LocationRef::default());
        Face { glyphs: font.charmap(), metrics }
    })
});

/// Whether the embedded font can draw all of `text`.
pub fn covers(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii() || FACES.iter().all(|face| face.glyphs.map(c).is_some()))
}

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
}

impl Font {
    pub const TITLE: Self = Self { size: 18.0, bold: true, colour: INK };
    pub const BODY: Self = Self { size: 16.0, bold: false, colour: INK };
    pub const SMALL: Self = Self { size: 14.5, bold: false, colour: MUTED };

    pub const fn coloured(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    pub const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.3
    }

    pub fn width(self, text: &str) -> f64 {
        let face = &FACES[usize::from(self.bold)];
        let advance = |c| Some(face.metrics.advance_width(face.glyphs.map(c)?)? / 1000.0);
        f64::from(text.chars().map(|c| advance(c).unwrap_or(FOREIGN_WIDTH)).sum::<f32>())
            * self.size
    }

    pub fn widest<'a>(self, texts: impl IntoIterator<Item = &'a str>) -> f64 {
        texts.into_iter().map(|text| self.width(text)).fold(0.0, f64::max)
    }

    /// `text`, less its middle if it is too wide: names often differ only at their ends.
    pub fn shorten(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let room = width - self.width("…");
        let head: String = self.fitting(text.chars(), room * 0.6).collect();
        let tail: Vec<char> = self.fitting(text.chars().rev(), room - self.width(&head)).collect();
        format!("{head}…{}", String::from_iter(tail.into_iter().rev()))
    }

    /// Breaks `text` into at most `most` lines, between words where it can.
    pub fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() && lines.len() + 1 < most && self.width(rest) > width {
            let fits: usize = self.fitting(rest.chars(), width).map(char::len_utf8).sum();
            let after = |marks: &[char]| rest[..fits].rfind(marks).map(|at| at + 1);
            let end = after(&[' ']).or_else(|| after(&['+', '-', '_', ':'])).unwrap_or(fits);
            lines.push(rest[..end].trim_end().to_owned());
            rest = rest[end..].trim_start();
        }
        lines.extend((!rest.is_empty()).then(|| self.shorten(rest, width)));
        lines
    }

    fn fitting(self, chars: impl Iterator<Item = char>, width: f64) -> impl Iterator<Item = char> {
        chars.scan(0.0, move |used, c| {
            *used += self.width(c.encode_utf8(&mut [0; 4]));
            (*used <= width).then_some(c)
        })
    }
}
