//! Pictures: boxes, lines and dots in data coordinates, with axes and a legend.

use std::fmt;
use std::ops::Range;

use svg::Document;
use svg::node::Node;
use svg::node::element::{Circle, Group, Line, Polyline, Rectangle, Text, Title};

use super::figure;

const WIDTH: f64 = 960.0;
const TOP: f64 = 40.0;
const RIGHT: f64 = 24.0;
const AXIS_HEIGHT: f64 = 48.0;
const LEGEND_ROW_HEIGHT: f64 = 20.0;
/// Of the 12 px font, on average.
const CHARACTER_WIDTH: f64 = 7.0;
const LONGEST_LABEL: usize = 36;
const INK: &str = "#1c2430";
const GRID: &str = "#e2e6eb";
const PALETTE: [&str; 10] = [
    "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2", "#b07aa1", "#edc948", "#9c755f", "#ff9da7",
    "#8a93a0",
];

/// The colour of a series. They repeat after ten.
pub(crate) fn colour(series: usize) -> &'static str {
    PALETTE[series % PALETTE.len()]
}

/// An SVG document.
pub(crate) struct Picture(Document);

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// XML has no way to write most control characters.
fn xml_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

fn shortened(text: &str, characters: usize) -> String {
    if text.chars().count() <= characters { text.into() } else { format!("{text:.0$}…", characters - 1) }
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> Text {
    Text::new(xml_text(text)).set("x", rounded(x)).set("y", rounded(y)).set("text-anchor", anchor)
}

fn rounded(pixels: f64) -> f64 {
    (pixels * 100.0).round() / 100.0
}

pub(crate) struct Axis {
    title: String,
    /// From the left or the bottom.
    range: Range<f64>,
    is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    pub(crate) fn linear(title: &str, range: Range<f64>) -> Self {
        Self::stepped(title, range, 0.0)
    }

    /// With ticks at whole numbers only.
    pub(crate) fn whole(title: &str, range: Range<f64>) -> Self {
        Self::stepped(title, range, 1.0)
    }

    fn stepped(title: &str, range: Range<f64>, least_step: f64) -> Self {
        let range = if range.end > range.start {
            range
        } else {
            range.start..range.start + range.start.abs().max(1.0)
        };
        let rough = ((range.end - range.start) / 8.0).max(least_step);
        let decade = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough).unwrap_or(10.0) * decade;
        let values = (0..10).map(|index| ((range.start / step).ceil() + f64::from(index)) * step);
        let ticks = values.filter(|&value| value <= range.end + step * 1e-9);
        let ticks = ticks.map(|value| (value, figure::brief(value))).collect();
        Self { title: title.into(), range, is_logarithmic: false, ticks }
    }

    /// Widened to whole powers of ten. The range must be positive.
    pub(crate) fn logarithmic(title: &str, range: Range<f64>) -> Self {
        let first = range.start.max(1e-12).log10().floor() as i32;
        let last = (range.end.log10().ceil() as i32).clamp(first + 1, first + 40);
        let ticks = (first..=last)
            .map(|power| 10_f64.powi(power))
            .map(|value| (value, figure::brief(value)))
            .collect();
        Self {
            title: title.into(),
            range: 10_f64.powi(first)..10_f64.powi(last),
            is_logarithmic: true,
            ticks,
        }
    }

    /// Named lanes for a vertical axis, from the top. Lane `i` spans `i..i + 1`.
    pub(crate) fn lanes(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let tick = |(index, name): (usize, String)| (index as f64 + 0.5, name);
        let names = names.into_iter().map(|name| shortened(name.as_ref(), LONGEST_LABEL));
        let ticks: Vec<_> = names.enumerate().map(tick).collect();
        Self { title: String::new(), range: ticks.len().max(1) as f64..0.0, is_logarithmic: false, ticks }
    }

    fn has_lanes(&self) -> bool {
        self.range.start > self.range.end
    }

    fn fraction(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.max(self.range.start).ln() } else { value };
        (scaled(value) - scaled(self.range.start)) / (scaled(self.range.end) - scaled(self.range.start))
    }
}

/// All text on a chart is plain text. Callers keep the number of marks to some thousands.
pub(crate) struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    left: f64,
    plot_height: f64,
    marks: Group,
    legend: Vec<(String, &'static str)>,
}

impl Chart {
    pub(crate) fn new(title: impl ToString, x: Axis, y: Axis) -> Self {
        let widest = y.ticks.iter().map(|(_, name)| name.chars().count()).max().unwrap_or(0);
        let left = widest as f64 * CHARACTER_WIDTH + if y.has_lanes() { 20.0 } else { 44.0 };
        let plot_height = if y.has_lanes() { 22.0 * y.range.start } else { 340.0 };
        Self { title: title.to_string(), x, y, left, plot_height, marks: Group::new(), legend: Vec::new() }
    }

    fn at(&self, x: f64, y: f64) -> (f64, f64) {
        let across = self.left + self.x.fraction(x) * (WIDTH - RIGHT - self.left);
        (rounded(across), rounded(TOP + (1.0 - self.y.fraction(y)) * self.plot_height))
    }

    /// A box. `name` is written on it if it fits, and `tip` shows under the pointer.
    pub(crate) fn block(&mut self, x: Range<f64>, y: Range<f64>, fill: &str, name: &str, tip: &str) {
        let (from, to) = (self.at(x.start, y.start), self.at(x.end, y.end));
        let (width, height) = ((to.0 - from.0).abs(), (to.1 - from.1).abs());
        let mut block =
            Rectangle::new().set("x", from.0.min(to.0)).set("y", from.1.min(to.1)).set("fill", fill);
        block = block.set("width", rounded(width.max(0.3))).set("height", rounded(height.max(0.3)));
        if width.min(height) > 3.0 {
            block = block.set("stroke", "#fff").set("stroke-width", 0.5);
        }
        self.marks.append(if tip.is_empty() { block } else { block.add(Title::new(xml_text(tip))) });
        if !name.is_empty() && height >= 13.0 && width >= name.chars().count() as f64 * CHARACTER_WIDTH + 4.0
        {
            let text = label((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0 + 4.0, "middle", name);
            self.marks.append(text.set("pointer-events", "none"));
        }
    }

    pub(crate) fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, stroke: &str) {
        let points: Vec<_> = points.into_iter().map(|(x, y)| self.at(x, y)).collect();
        let points: Vec<_> = points.iter().map(|(x, y)| format!("{x},{y}")).collect();
        let line = Polyline::new().set("points", points.join(" ")).set("fill", "none");
        self.marks.append(line.set("stroke", stroke).set("stroke-width", 1.8));
    }

    pub(crate) fn dot(&mut self, x: f64, y: f64, fill: &str, tip: &str) {
        let (x, y) = self.at(x, y);
        let dot = Circle::new().set("cx", x).set("cy", y).set("r", 4).set("fill", fill);
        self.marks.append(dot.add(Title::new(xml_text(tip))));
    }

    /// A dashed line across the chart at this height, such as a bound or a capacity.
    pub(crate) fn level(&mut self, y: f64, name: &str) {
        let (from, to) = (self.at(self.x.range.start, y), self.at(self.x.range.end, y));
        self.marks.append(segment(from, to, INK).set("stroke-dasharray", "5 4"));
        self.marks.append(label(to.0 - 4.0, to.1 - 4.0, "end", name));
    }

    /// A dashed line up the chart, such as a deadline.
    pub(crate) fn moment(&mut self, x: f64, name: &str) {
        let (from, to) = (self.at(x, self.y.range.start), self.at(x, self.y.range.end));
        self.marks.append(segment(from, to, INK).set("stroke-dasharray", "5 4"));
        let anchor = if self.x.fraction(x) > 0.8 { "end" } else { "middle" };
        self.marks.append(label(to.0, to.1 - 4.0, anchor, name));
    }

    /// An entry of the legend.
    pub(crate) fn key(&mut self, name: &str, fill: &'static str) {
        self.legend.push((shortened(name, LONGEST_LABEL), fill));
    }

    pub(crate) fn finish(self) -> Picture {
        let (mut legend, mut x, mut y) = (Group::new(), self.left, TOP + self.plot_height + AXIS_HEIGHT);
        for (name, fill) in &self.legend {
            let width = name.chars().count() as f64 * CHARACTER_WIDTH + 32.0;
            if x + width > WIDTH {
                (x, y) = (self.left, y + LEGEND_ROW_HEIGHT);
            }
            legend.append(
                Rectangle::new()
                    .set("x", x)
                    .set("y", y)
                    .set("width", 12)
                    .set("height", 12)
                    .set("fill", *fill),
            );
            legend.append(label(x + 17.0, y + 10.0, "start", name));
            x += width;
        }
        let height = y + if self.legend.is_empty() { 0.0 } else { LEGEND_ROW_HEIGHT };
        let document =
            Document::new().set("viewBox", (0, 0, WIDTH, height)).set("width", WIDTH).set("height", height);
        let document = document.set("font-family", "sans-serif").set("font-size", 12).set("fill", INK);
        let background = Rectangle::new().set("width", WIDTH).set("height", height).set("fill", "#fff");
        let title = label(8.0, 18.0, "start", &shortened(&self.title, 110))
            .set("font-size", 14)
            .set("font-weight", "bold");
        Picture(document.add(background).add(title).add(self.axes()).add(self.marks).add(legend))
    }

    fn axes(&self) -> Group {
        let (mut axes, bottom, right) = (Group::new(), TOP + self.plot_height, WIDTH - RIGHT);
        for (value, name) in &self.x.ticks {
            let (x, _) = self.at(*value, self.y.range.start);
            axes.append(segment((x, TOP), (x, bottom), GRID));
            axes.append(label(x, bottom + 16.0, "middle", name));
        }
        for (value, name) in &self.y.ticks {
            let (_, y) = self.at(self.x.range.start, *value);
            if !self.y.has_lanes() {
                axes.append(segment((self.left, y), (right, y), GRID));
            }
            axes.append(label(self.left - 6.0, y + 4.0, "end", name));
        }
        let upright = format!("translate(16 {}) rotate(-90)", TOP + self.plot_height / 2.0);
        axes.add(segment((self.left, bottom), (right, bottom), INK))
            .add(label((self.left + right) / 2.0, bottom + 36.0, "middle", &self.x.title))
            .add(label(0.0, 0.0, "middle", &self.y.title).set("transform", upright))
    }
}

fn segment(from: (f64, f64), to: (f64, f64), stroke: &str) -> Line {
    Line::new().set("x1", from.0).set("y1", from.1).set("x2", to.0).set("y2", to.1).set("stroke", stroke)
}
