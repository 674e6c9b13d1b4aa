//! Charts: boxes, lines and dots in data coordinates, with axes and a legend.

use std::ops::Range;

use svg::node::Node;
use svg::node::element::{Circle, Group, Line, Polyline, Rectangle, Title};

pub(crate) use super::axis::Axis;
use super::picture::{
    CHARACTER_WIDTH, Drawing, INK, NARROW, Picture, WIDE, label, rounded, shortened, shortened_in_front,
    wrapped, xml_text,
};

const LINE_HEIGHT: f64 = 18.0;
const LANE_HEIGHT: f64 = 22.0;
const AXIS_HEIGHT: f64 = 44.0;
const RIGHT: f64 = 24.0;
const LONGEST_LABEL: usize = 36;
/// A chart with more marks is not drawn a second time for narrow screens.
const MOST_MARKS_DRAWN_TWICE: usize = 6000;
const GRID: &str = "#e2e6eb";
const PALETTE: [&str; 10] = [
    "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2", "#b07aa1", "#edc948", "#9c755f", "#ff9da7",
    "#8a93a0",
];

/// The colour of a series. They repeat after ten.
pub(crate) fn colour(series: usize) -> &'static str {
    PALETTE[series % PALETTE.len()]
}

type Point = (f64, f64);

enum Mark {
    Block { from: Point, to: Point, fill: String, name: String, tip: String },
    Line { points: Vec<Point>, stroke: String },
    Dot { at: Point, fill: String, tip: String, style: DotStyle },
    Level(f64, String),
    Moment(f64, String),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DotStyle {
    Plain,
    /// Small and pale, as a background.
    Faint,
    /// With a dark ring.
    Ringed,
}

/// All text on a chart is plain text. Callers keep the number of marks to some thousands.
pub(crate) struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    marks: Vec<Mark>,
    legend: Vec<(String, &'static str)>,
}

/// Where the plot lies in a drawing, in pixels.
struct Frame<'a> {
    chart: &'a Chart,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Chart {
    pub(crate) fn new(title: impl ToString, x: Axis, y: Axis) -> Self {
        Self { title: title.to_string(), x, y, marks: Vec::new(), legend: Vec::new() }
    }

    /// A box. `name` is written on it if it fits, and `tip` shows under the pointer.
    pub(crate) fn block(&mut self, x: Range<f64>, y: Range<f64>, fill: &str, name: &str, tip: &str) {
        let (from, to) = ((x.start, y.start), (x.end, y.end));
        self.marks.push(Mark::Block { from, to, fill: fill.into(), name: name.into(), tip: tip.into() });
    }

    pub(crate) fn line(&mut self, points: impl IntoIterator<Item = Point>, stroke: &str) {
        self.marks.push(Mark::Line { points: points.into_iter().collect(), stroke: stroke.into() });
    }

    pub(crate) fn dot(&mut self, x: f64, y: f64, fill: &str, tip: &str) {
        self.styled_dot((x, y), fill, tip, DotStyle::Plain);
    }

    pub(crate) fn styled_dot(&mut self, at: Point, fill: &str, tip: &str, style: DotStyle) {
        self.marks.push(Mark::Dot { at, fill: fill.into(), tip: tip.into(), style });
    }

    /// A dashed line across the chart at this height, such as a bound or a capacity.
    pub(crate) fn level(&mut self, y: f64, name: &str) {
        self.marks.push(Mark::Level(y, name.into()));
    }

    /// A dashed line up the chart, such as a deadline.
    pub(crate) fn moment(&mut self, x: f64, name: &str) {
        self.marks.push(Mark::Moment(x, name.into()));
    }

    /// An entry of the legend.
    pub(crate) fn key(&mut self, name: &str, fill: &'static str) {
        self.legend.push((shortened(name, LONGEST_LABEL), fill));
    }

    pub(crate) fn finish(self) -> Picture {
        let narrow = (self.marks.len() <= MOST_MARKS_DRAWN_TWICE).then(|| self.draw(NARROW, 260.0));
        Picture::new(self.draw(WIDE, 320.0), narrow)
    }

    /// Small charts side by side, and on a narrow screen one below another.
    pub(crate) fn finish_row(charts: &[Self]) -> Picture {
        let width = WIDE / charts.len().max(2) as f64;
        let wide = Drawing::beside(charts.iter().map(|chart| chart.draw(width, 140.0)));
        Picture::new(wide, Some(Drawing::below(charts.iter().map(|chart| chart.draw(NARROW, 110.0)))))
    }

    /// The title and the legend come first, so that they are seen however long the chart is.
    fn draw(&self, width: f64, plot_height: f64) -> Drawing {
        let (mut group, mut y) = (Group::new(), 0.0);
        for line in wrapped(&shortened(&self.title, 220), width / 1.15) {
            y += LINE_HEIGHT;
            group.append(label(8.0, y, "start", &line).set("font-size", 14).set("font-weight", "bold"));
        }
        let mut x = width;
        for (name, fill) in &self.legend {
            let room = name.chars().count() as f64 * CHARACTER_WIDTH + 28.0;
            if x + room > width {
                (x, y) = (8.0, y + LINE_HEIGHT + 2.0);
            }
            let swatch = Rectangle::new().set("x", x).set("y", y - 10.0).set("width", 12).set("height", 12);
            group.append(swatch.set("fill", *fill));
            group.append(label(x + 17.0, y, "start", name));
            x += room;
        }
        let most_characters = LONGEST_LABEL.min((0.4 * width / CHARACTER_WIDTH) as usize);
        let widest = self.y.ticks.iter().map(|(_, name)| name.chars().count()).max().unwrap_or(0);
        let has_lanes = self.y.has_lanes();
        let left = widest.min(most_characters) as f64 * CHARACTER_WIDTH + if has_lanes { 14.0 } else { 36.0 };
        let plot_height = if has_lanes { LANE_HEIGHT * self.y.range.start } else { plot_height };
        // A plot that is taller than a screen has its scale above it too.
        let is_tall = plot_height > 500.0;
        let top = y + if is_tall { 38.0 } else { 22.0 };
        let frame = Frame { chart: self, left, right: width - RIGHT, top, bottom: top + plot_height };
        group.append(frame.axes(most_characters, is_tall));
        self.marks.iter().for_each(|mark| frame.draw(mark, &mut group));
        Drawing { group, width, height: frame.bottom + AXIS_HEIGHT }
    }
}

impl Frame<'_> {
    fn at(&self, (x, y): Point) -> Point {
        let across = self.left + self.chart.x.fraction(x) * (self.right - self.left);
        (rounded(across), rounded(self.bottom - self.chart.y.fraction(y) * (self.bottom - self.top)))
    }

    fn draw(&self, mark: &Mark, group: &mut Group) {
        let (across, up) = (&self.chart.x, &self.chart.y);
        let dashed = |from, to| segment(from, to, INK).set("stroke-dasharray", "5 4");
        match mark {
            Mark::Block { from, to, fill, name, tip } => {
                let (from, to) = (self.at(*from), self.at(*to));
                let (width, height) = ((to.0 - from.0).abs(), (to.1 - from.1).abs());
                let mut block = Rectangle::new().set("x", from.0.min(to.0)).set("y", from.1.min(to.1));
                block = block.set("fill", fill.as_str());
                block = block.set("width", rounded(width.max(0.3))).set("height", rounded(height.max(0.3)));
                if width.min(height) > 3.0 {
                    block = block.set("stroke", "#fff").set("stroke-width", 0.5);
                }
                group.append(if tip.is_empty() { block } else { block.add(Title::new(xml_text(tip))) });
                if !name.is_empty()
                    && height >= 13.0
                    && width >= name.chars().count() as f64 * CHARACTER_WIDTH + 4.0
                {
                    let text = label((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0 + 4.0, "middle", name);
                    group.append(text.set("pointer-events", "none"));
                }
            }
            Mark::Line { points, stroke } => {
                let points: Vec<_> =
                    points.iter().map(|&point| self.at(point)).map(|(x, y)| format!("{x},{y}")).collect();
                let line = Polyline::new().set("points", points.join(" ")).set("fill", "none");
                group.append(line.set("stroke", stroke.as_str()).set("stroke-width", 1.8));
            }
            Mark::Dot { at, fill, tip, style } => {
                let (x, y) = self.at(*at);
                let dot = Circle::new().set("cx", x).set("cy", y).set("fill", fill.as_str());
                let dot = match style {
                    DotStyle::Plain => dot.set("r", 4),
                    DotStyle::Faint => dot.set("r", 3).set("opacity", 0.45),
                    DotStyle::Ringed => dot.set("r", 5).set("stroke", INK).set("stroke-width", 1.2),
                };
                group.append(if tip.is_empty() { dot } else { dot.add(Title::new(xml_text(tip))) });
            }
            Mark::Level(y, name) => {
                let (from, to) = (self.at((across.range.start, *y)), self.at((across.range.end, *y)));
                group.append(dashed(from, to));
                group.append(label(to.0 - 4.0, to.1 - 4.0, "end", name));
            }
            Mark::Moment(x, name) => {
                let (from, to) = (self.at((*x, up.range.start)), self.at((*x, up.range.end)));
                group.append(dashed(from, to));
                group.append(label(
                    to.0,
                    to.1 - 4.0,
                    if across.fraction(*x) > 0.8 { "end" } else { "middle" },
                    name,
                ));
            }
        }
    }

    fn axes(&self, most_characters: usize, has_scale_above: bool) -> Group {
        let Self { chart, left, right, top, bottom } = *self;
        let mut axes = Group::new();
        // A label that would run into the one before it is left out.
        let mut free_from = f64::MIN;
        for (value, name) in &chart.x.ticks {
            let (x, _) = self.at((*value, chart.y.range.start));
            axes.append(segment((x, top), (x, bottom), GRID));
            let name = shortened(name, most_characters);
            let half = name.chars().count() as f64 * CHARACTER_WIDTH / 2.0 + 2.0;
            if x - half >= free_from {
                free_from = x + half;
                axes.append(label(x, bottom + 16.0, "middle", &name));
                if has_scale_above {
                    axes.append(label(x, top - 18.0, "middle", &name));
                }
            }
        }
        let mut free_above = f64::MAX;
        for (value, name) in &chart.y.ticks {
            let (_, y) = self.at((chart.x.range.start, *value));
            if !chart.y.has_lanes() {
                axes.append(segment((left, y), (right, y), GRID));
            }
            if chart.y.has_lanes() || y <= free_above {
                free_above = y - 14.0;
                axes.append(label(left - 6.0, y + 4.0, "end", &shortened_in_front(name, most_characters)));
            }
        }
        let upright = format!("translate(16 {}) rotate(-90)", (top + bottom) / 2.0);
        axes.add(segment((left, bottom), (right, bottom), INK))
            .add(label((left + right) / 2.0, bottom + 35.0, "middle", &chart.x.title))
            .add(label(0.0, 0.0, "middle", &chart.y.title).set("transform", upright))
    }
}

fn segment(from: (f64, f64), to: (f64, f64), stroke: &str) -> Line {
    Line::new().set("x1", from.0).set("y1", from.1).set("x2", to.0).set("y2", to.1).set("stroke", stroke)
}
