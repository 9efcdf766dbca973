//! Rows of panels under a heading: as SVG for the page, and as that SVG rasterised.

use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{FontdbResolver, Options, Resolvers, Tree, fontdb};

use super::canvas::{Align, Canvas, UNITS};
use super::font::{self, Font};
use super::palette::{INK, MUTED};

const WIDTH: f64 = 1600.0;
const MARGIN: f64 = 44.0;
const GAP: f64 = 40.0;
/// A picture of hundreds of trials is scaled down to this, which viewers can still open.
const TALLEST: f64 = 16_000.0;

pub trait Panel {
    /// Draws between `left` and `right` from `top` down, and returns where it ends.
    fn draw(&self, canvas: &mut Canvas, left: f64, right: f64, top: f64) -> f64;
}

pub struct Picture {
    /// The stem of its file's name.
    pub name: &'static str,
    pub title: String,
    /// Under the title, as prominent as it needs to be to qualify it.
    pub caption: String,
    pub subtitle: String,
    body: Canvas,
    height: f64,
}

impl Picture {
    pub fn new(name: &'static str, title: String, caption: String, subtitle: String) -> Self {
        Self { name, title, caption, subtitle, body: Canvas::default(), height: 8.0 }
    }

    /// Adds panels side by side, in equal widths.
    pub fn row(&mut self, panels: &[&dyn Panel]) {
        let width = (WIDTH - 2.0 * MARGIN + GAP) / panels.len() as f64;
        let top = self.height;
        for (index, panel) in (0..).zip(panels) {
            let left = MARGIN + width * f64::from(index);
            let bottom = panel.draw(&mut self.body, left, left + width - GAP, top);
            self.height = self.height.max(bottom + GAP - 6.0);
        }
    }

    /// The panels alone: a page sets the heading as text of its own.
    pub fn panels_svg(&self) -> String {
        document(&self.body.svg, self.height)
    }

    pub fn svg(&self) -> String {
        let mut heading = Canvas::default();
        let width = WIDTH - 2.0 * MARGIN;
        let title = |size| Font { size, ..Font::TITLE };
        let mut sizes = [29.0, 27.0, 25.0].into_iter().map(title);
        let title = sizes.find(|font| font.width(&self.title) <= width).unwrap_or(title(27.0));
        let mut top = 24.0;
        for (text, font, most) in [
            (&self.title, title, 3),
            (&self.caption, Font { size: 20.0, bold: false, colour: INK }, 3),
            (&self.subtitle, Font { size: 16.0, bold: false, colour: MUTED }, 5),
        ] {
            let lines = font.wrap(text, width, most);
            if !lines.is_empty() {
                top = heading.lines(&lines, font, (MARGIN, top), Align::Left) + 7.0;
            }
        }
        top = (top + 18.0).round();
        let body = format!("<g transform=\"translate(0 {})\">{}</g>", top * UNITS, self.body.svg);
        document(&(heading.svg + &body), top + self.height)
    }

    pub fn png(&self) -> Vec<u8> {
        let tree = parse(&self.svg());
        let scale = (TALLEST as f32 / tree.size().height()).min(1.0);
        let [width, height] = [tree.size().width(), tree.size().height()].map(|px| px * scale);
        let mut pixmap = Pixmap::new(width.ceil() as u32, height.ceil() as u32)
            .expect("a picture is neither empty nor endless");
        pixmap.fill(Color::WHITE);
        resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
        pixmap.encode_png().expect("a Vec takes any write")
    }
}

fn document(content: &str, height: f64) -> String {
    let height = height.ceil();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {} {}\" stroke-linejoin=\"round\" stroke-linecap=\"round\">\n{content}</svg>",
        WIDTH * UNITS,
        height * UNITS
    )
}

/// Lays the SVG out. The system's fonts are slow to load, so only text that needs them does.
pub fn parse(svg: &str) -> Tree {
    static EMBEDDED: LazyLock<FontdbResolver> = LazyLock::new(|| FontdbResolver::new(embedded));
    static ALL: LazyLock<FontdbResolver> = LazyLock::new(|| {
        FontdbResolver::new(|| {
            let mut fonts = embedded();
            fonts.load_system_fonts();
            fonts
        })
    });
    let font: &FontdbResolver = if font::covers(svg) { &EMBEDDED } else { &ALL };
    Tree::from_str(svg, &Options::default(), &Resolvers { font, ..Resolvers::default() })
        .expect("the canvas writes sound SVG")
}

fn embedded() -> fontdb::Database {
    let mut fonts = fontdb::Database::new();
    for file in font::files() {
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(file)));
    }
    fonts
}
