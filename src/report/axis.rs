//! The scale and the ticks of one side of a chart.

use std::ops::Range;

use itertools::Itertools;

use super::figure;

const LEAST_LOGARITHMIC_RATIO: f64 = 4.0;

pub(crate) struct Axis {
    pub(super) title: String,
    /// From the left or the bottom.
    pub(super) range: Range<f64>,
    is_logarithmic: bool,
    pub(super) ticks: Vec<(f64, String)>,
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

    /// Just wider than these positive values: logarithmic if they span much, and otherwise linear.
    pub(crate) fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (least, greatest) = values.into_iter().minmax().into_option().unwrap_or((0.0, 1.0));
        if least <= 0.0 || greatest < LEAST_LOGARITHMIC_RATIO * least {
            let margin = ((greatest - least) * 0.06).max(greatest * 1e-3);
            return Self::linear(title, (least - margin).max(0.0)..greatest + margin);
        }
        let margin = (greatest / least).powf(0.05);
        let range = least / margin..greatest * margin;
        let steps: &[f64] = match greatest / least {
            ..30.0 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
            ..3000.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let powers = range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
        let values = powers.flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)));
        let ticks =
            values.filter(|value| range.contains(value)).map(|value| (value, figure::brief(value))).collect();
        Self { title: title.into(), range, is_logarithmic: true, ticks }
    }

    /// Named positions for a horizontal axis. Position `i` is at `i`.
    pub(crate) fn categories(title: &str, names: &[impl AsRef<str>]) -> Self {
        let ticks =
            names.iter().enumerate().map(|(index, name)| (index as f64, name.as_ref().into())).collect();
        Self {
            title: title.into(),
            range: -0.5..names.len().max(1) as f64 - 0.5,
            is_logarithmic: false,
            ticks,
        }
    }

    /// Named lanes for a vertical axis, from the top. Lane `i` spans `i..i + 1`.
    pub(crate) fn lanes(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let tick = |(index, name): (usize, String)| (index as f64 + 0.5, name);
        let names = names.into_iter().map(|name| name.as_ref().to_string());
        let ticks: Vec<_> = names.enumerate().map(tick).collect();
        Self { title: String::new(), range: ticks.len().max(1) as f64..0.0, is_logarithmic: false, ticks }
    }

    pub(super) fn has_lanes(&self) -> bool {
        self.range.start > self.range.end
    }

    pub(super) fn fraction(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.max(self.range.start).ln() } else { value };
        (scaled(value) - scaled(self.range.start)) / (scaled(self.range.end) - scaled(self.range.start))
    }
}
