//! SVG pictures, drawn once for wide screens and paper, and once for narrow screens.

use std::fmt;

use svg::Document;
use svg::node::Node;
use svg::node::element::{Group, Rectangle, Text};

/// In pixels.
pub(super) const WIDE: f64 = 960.0;
pub(super) const NARROW: f64 = 380.0;
/// Of the 12 px font, on average.
pub(super) const CHARACTER_WIDTH: f64 = 7.0;
pub(super) const INK: &str = "#1c2430";

/// Shapes, with the room that they take.
#[derive(Clone, Default)]
pub(super) struct Drawing {
    pub(super) group: Group,
    pub(super) width: f64,
    pub(super) height: f64,
}

impl Drawing {
    pub(super) fn beside(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self::default(), |whole, part| whole.with(whole.width, 0.0, part))
    }

    pub(super) fn below(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self::default(), |whole, part| whole.with(0.0, whole.height, part))
    }

    fn with(&self, x: f64, y: f64, part: Self) -> Self {
        Self {
            group: self.group.clone().add(part.group.set("transform", format!("translate({x} {y})"))),
            width: self.width.max(x + part.width),
            height: self.height.max(y + part.height),
        }
    }

    fn text(lines: &[String], width: f64) -> Self {
        let mut drawing = Self { width, ..Self::default() };
        for line in lines.iter().flat_map(|line| wrapped(line, width)) {
            drawing.height += 18.0;
            drawing.group.append(label(8.0, drawing.height - 4.0, "start", &line));
        }
        drawing
    }

    fn into_document(self) -> Document {
        let Self { group, width, height } = self;
        let document =
            Document::new().set("viewBox", (0, 0, width, height)).set("width", width).set("height", height);
        let document = document.set("font-family", "sans-serif").set("font-size", 12).set("fill", INK);
        document
            .add(Rectangle::new().set("width", width).set("height", height).set("fill", "#fff"))
            .add(group)
    }
}

/// `Display` gives the wide drawing as an SVG document.
pub(crate) struct Picture {
    wide: Drawing,
    narrow: Option<Drawing>,
}

impl Picture {
    pub(super) fn new(wide: Drawing, narrow: Option<Drawing>) -> Self {
        Self { wide, narrow }
    }

    /// Pictures one below another, and lines of text under them.
    pub(crate) fn sheet(pictures: Vec<Self>, lines: &[String]) -> Self {
        let parts = pictures.into_iter().map(|picture| picture.wide);
        Self::new(Drawing::below(parts.chain([Drawing::text(lines, WIDE)])), None)
    }

    /// The style sheet shows one of the two drawings.
    pub(super) fn to_html(&self) -> String {
        let shown =
            |drawing: &Drawing, class: &str| drawing.clone().into_document().set("class", class).to_string();
        match &self.narrow {
            Some(narrow) => shown(&self.wide, "wide") + &shown(narrow, "narrow"),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wide.clone().into_document().fmt(f)
    }
}

/// Lines that fit this many pixels, broken at spaces.
pub(super) fn wrapped(text: &str, width: f64) -> Vec<String> {
    let most_characters = ((width - 16.0) / CHARACTER_WIDTH) as usize;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < most_characters => {
                line.extend([" ", word])
            }
            _ => lines.push(shortened(word, most_characters)),
        }
    }
    lines
}

/// XML has no way to write most control characters.
pub(super) fn xml_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

pub(super) fn shortened(text: &str, characters: usize) -> String {
    if text.chars().count() <= characters { text.into() } else { format!("{text:.0$}…", characters - 1) }
}

/// For a path of modules, whose end says the most.
pub(super) fn shortened_in_front(text: &str, characters: usize) -> String {
    let length = text.chars().count();
    if length <= characters {
        return text.into();
    }
    ['…'].into_iter().chain(text.chars().skip(length + 1 - characters)).collect()
}

pub(super) fn label(x: f64, y: f64, anchor: &str, text: &str) -> Text {
    Text::new(xml_text(text)).set("x", rounded(x)).set("y", rounded(y)).set("text-anchor", anchor)
}

pub(super) fn rounded(pixels: f64) -> f64 {
    (pixels * 100.0).round() / 100.0
}
