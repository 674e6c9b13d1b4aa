//! Numbers as text.

use crate::Cost;

/// With thousands marks: `1,048,576`.
pub(crate) fn count(value: impl Into<u128>) -> String {
    let digits = value.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Five significant digits or all the whole ones, and an exponent when very large or small.
pub(crate) fn real(value: f64) -> String {
    let size = value.abs();
    if size != 0.0 && !(1e-3..1e13).contains(&size) {
        format!("{value:.4e}")
    } else if size >= 1000.0 || size.fract() == 0.0 {
        format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as u64))
    } else {
        let decimals = (4 - size.log10().floor() as i32) as usize;
        format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
    }
}

pub(crate) fn cost(value: Cost) -> String {
    value.as_u64().map_or_else(|| real(value.as_f64()), count)
}

/// A fraction in per cent. Only an exact zero reads `0%`.
pub(crate) fn percent(fraction: f64) -> String {
    match fraction.abs() {
        0.0 => "0%".into(),
        ..0.00005 => "<0.01%".into(),
        ..0.1 => format!("{:.2}%", fraction * 100.0),
        _ => format!("{:.1}%", fraction * 100.0),
    }
}

/// Three significant digits in s, ms, µs or ns.
pub(crate) fn seconds(value: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| value >= scale).unwrap_or(units[0]);
    let scaled = value / scale;
    let decimals = usize::from(scaled < 100.0) + usize::from(scaled < 10.0);
    format!("{scaled:.decimals$} {unit}")
}

/// Short, for an axis: `1.5M`.
pub(crate) fn brief(value: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")];
    match units.into_iter().find(|&(least, _)| value.abs() >= least) {
        Some(_) if value.abs() >= 1e15 => format!("{value:.2e}"),
        Some((_, "k")) => format!("{}k", real(value / 1e3)),
        Some((scale, unit)) => format!("{}{unit}", real(value / scale)),
        None if value != 0.0 && value.abs() < 1e-3 => format!("{:e}", value as f32),
        None => real(value),
    }
}

/// `1 layer`, `2 layers`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well() {
        assert_eq!(count(1_048_576_u64), "1,048,576");
        assert_eq!(
            [real(0.25), real(12.345678), real(6466.4), real(3e15)],
            ["0.25", "12.346", "6,466", "3.0000e15"]
        );
        assert_eq!([percent(0.0), percent(1e-7), percent(0.256)], ["0%", "<0.01%", "25.6%"]);
        assert_eq!([seconds(0.0123), brief(1.5e6)], ["12.3 ms", "1.5M"]);
    }
}
