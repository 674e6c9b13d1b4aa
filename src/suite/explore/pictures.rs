//! The pictures of a sweep.

use itertools::Itertools;

use crate::report::Picture;
use crate::report::chart::{Axis, Chart, DotStyle, colour};
use crate::report::figure::{self, Units};
use crate::sweep::front::{Point, broken_limit};
use crate::sweep::record::Record;
use crate::sweep::survey::Survey;

pub(super) const BY_KEY_CAPTION: &str =
    "For each value of a key, the least figure of any plan that was made within the limits.";
/// From the least area to the greatest. Their order can be told in grey too.
const SHADES: [&str; 5] = ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"];
const MOST_FAINT_DOTS: usize = 2000;
const MOST_VALUES: usize = 200;

/// Every plan within the limits.
fn points(survey: &Survey) -> Vec<(&Record, Point)> {
    let plans = survey.records.iter().flat_map(|record| record.plans.iter().map(move |plan| (record, plan)));
    let allowed = plans.filter(|(record, plan)| broken_limit(&survey.space, record, plan).is_none());
    allowed.map(|(record, plan)| (record, Point::of(&survey.space, record, plan))).collect()
}

/// One figure of the points, in a unit that suits its least value.
struct Measure {
    name: &'static str,
    unit: &'static str,
    size: f64,
    figure: fn(Point) -> f64,
}

impl Measure {
    /// Latency, energy and area.
    fn all(points: &[(&Record, Point)]) -> [Self; 3] {
        let is_timed = points.iter().all(|(_, point)| point.seconds.is_some());
        let measure = |name, units: Units, figure: fn(Point) -> f64| {
            let least = points.iter().map(|&(_, point)| figure(point)).fold(f64::INFINITY, f64::min);
            let (size, unit) = figure::unit_for(10.0 * least, units);
            Self { name, unit, size, figure }
        };
        [
            measure("latency", if is_timed { figure::TIME } else { figure::CYCLES }, Point::time),
            measure("energy", figure::ENERGY, |point| point.energy),
            measure("area", &[(1.0, "mm²")], |point| point.area),
        ]
    }

    fn of(&self, point: Point) -> f64 {
        (self.figure)(point) / self.size
    }

    fn title(&self) -> String {
        format!("{} ({})", self.name, self.unit)
    }

    fn text(&self, point: Point) -> String {
        format!("{} {}", figure::rounded(self.of(point)), self.unit)
    }
}

/// Energy against latency, coloured by area. `None` without a plan.
pub(super) fn front(survey: &Survey) -> Option<Picture> {
    let points = points(survey);
    let measures = Measure::all(&points);
    let [latency, energy, _] = &measures;
    let areas = points.iter().map(|(_, point)| point.area).sorted_by(f64::total_cmp).dedup().collect_vec();
    let classes = areas.chunks(areas.len().div_ceil(SHADES.len()).max(1)).collect_vec();
    let shade = |class: usize| SHADES[class * (SHADES.len() - 1) / (classes.len() - 1).max(1)];
    let shade_of =
        |point: Point| shade(classes.iter().rposition(|class| class[0] <= point.area).unwrap_or(0));
    points.first()?;

    let axis = |measure: &Measure| {
        Axis::around(&measure.title(), points.iter().map(|&(_, point)| measure.of(point)))
    };
    let mut chart = Chart::new(
        "Energy against latency, coloured by area; the front is ringed",
        axis(latency),
        axis(energy),
    );
    let mut dot = |name: String, point: Point, style| {
        let tip = format!("{name}: {}", measures.iter().map(|measure| measure.text(point)).join(", "));
        chart.styled_dot((latency.of(point), energy.of(point)), shade_of(point), &tip, style);
    };
    for &(record, point) in points.iter().step_by(points.len().div_ceil(MOST_FAINT_DOTS)) {
        dot(record.chip.name(), point, DotStyle::Faint);
    }
    for &member in survey.front.members.iter().rev() {
        dot(survey.describe(member), member.point, DotStyle::Ringed);
    }
    for (index, class) in classes.iter().enumerate() {
        let ends = [class[0], class[class.len() - 1]].map(figure::rounded).into_iter().dedup().join(" to ");
        chart.key(&format!("{ends} mm²"), shade(index));
    }
    Some(chart.finish())
}

/// For each key with several values, a row of charts: the least latency, energy and area at each value.
pub(super) fn by_key(survey: &Survey) -> Vec<Picture> {
    let (points, space) = (points(survey), &survey.space);
    let measures = Measure::all(&points);
    let row = |key: &str| {
        let value = |record: &'_ Record| {
            record.chip.values.get(key).or((key == "hardware").then_some(&record.chip.hardware)).cloned()
        };
        let at_value =
            points.iter().filter_map(|&(record, point)| Some((value(record)?, point))).into_group_map();
        let listed = survey.records.iter().filter_map(value).unique();
        let values = listed.filter(|value| at_value.contains_key(value)).take(MOST_VALUES).collect_vec();
        let chart = |(index, measure): (usize, &Measure)| {
            let least = |value: &String| {
                at_value[value].iter().copied().min_by(|&a, &b| measure.of(a).total_cmp(&measure.of(b)))
            };
            let best = values.iter().filter_map(least).collect_vec();
            let greatest = best.iter().map(|&point| measure.of(point)).fold(0.0, f64::max);
            let axes = (Axis::categories(key, &values), Axis::linear(measure.unit, 0.0..1.1 * greatest));
            let mut chart = Chart::new(format_args!("Least {}", measure.name), axes.0, axes.1);
            chart.line(
                best.iter().enumerate().map(|(at, &point)| (at as f64, measure.of(point))),
                colour(index),
            );
            for (at, (value, &point)) in values.iter().zip(&best).enumerate() {
                chart.dot(
                    at as f64,
                    measure.of(point),
                    colour(index),
                    &format!("{key}={value}: {}", measure.text(point)),
                );
            }
            chart
        };
        (values.len() > 1).then(|| Chart::finish_row(&measures.iter().enumerate().map(chart).collect_vec()))
    };
    ["hardware"].into_iter().chain(space.keys().into_iter().map(String::as_str)).filter_map(row).collect()
}

/// All pictures, and the scaling rules.
pub(super) fn sheet(survey: &Survey) -> Picture {
    let rules = survey.space.rules().into_iter().map(|(part, rule)| format!("{part}: {rule}"));
    let lines = [BY_KEY_CAPTION.into(), "How costs scale:".into()].into_iter().chain(rules).collect_vec();
    Picture::sheet(front(survey).into_iter().chain(by_key(survey)).collect(), &lines)
}
