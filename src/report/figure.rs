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

/// Units by falling size, each with its size in the figure's own unit.
pub(crate) type Units<'a> = &'a [(f64, &'static str)];

pub(crate) const TIME: Units = &[(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];
pub(crate) const ENERGY: Units =
    &[(1e15, "kJ"), (1e12, "J"), (1e9, "mJ"), (1e6, "µJ"), (1e3, "nJ"), (1.0, "pJ")];
pub(crate) const CYCLES: Units = &[(1e9, "G cycles"), (1e6, "M cycles"), (1e3, "k cycles"), (1.0, "cycles")];
const POWER: Units = &[(1e3, "kW"), (1.0, "W"), (1e-3, "mW"), (1e-6, "µW")];
const BYTES: Units = &[(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB")];

/// The largest unit that the value fills once it is rounded, or else the smallest.
pub(crate) fn unit_for(value: f64, units: Units) -> (f64, &'static str) {
    *units.iter().find(|&&(size, _)| value >= 0.9995 * size).unwrap_or(&units[units.len() - 1])
}

/// Three significant digits, or all the whole ones.
pub(crate) fn rounded(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.001 => format!("{value:.2e}"),
        ..99.95 => {
            let decimals = 2 - (value * 1.0005).log10().floor() as i32;
            format!("{value:.0$}", decimals as usize)
        }
        _ => real(value.round()),
    }
}

pub(crate) fn in_units(value: f64, units: Units) -> String {
    let (size, unit) = unit_for(value, units);
    format!("{} {unit}", rounded(value / size))
}

pub(crate) fn seconds(value: f64) -> String {
    if value == 0.0 { "0 s".into() } else { in_units(value, TIME) }
}

/// Such as `4.06 mJ`.
pub(crate) fn energy(picojoules: f64) -> String {
    in_units(picojoules, ENERGY)
}

/// The mean power of spending this energy in this time.
pub(crate) fn power(picojoules: f64, seconds: f64) -> String {
    in_units(picojoules * 1e-12 / seconds, POWER)
}

pub(crate) fn bytes(count: f64) -> String {
    if count < 1024.0 { format!("{} B", count.round()) } else { in_units(count, BYTES) }
}

pub(crate) fn area(square_millimetres: f64) -> String {
    format!("{} mm²", rounded(square_millimetres))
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
        assert_eq!([energy(4.06e9), energy(999.9e6), energy(0.5)], ["4.06 mJ", "1.00 mJ", "0.500 pJ"]);
        assert_eq!([power(4e9, 0.01), bytes(1536.0), area(9.999)], ["400 mW", "1.50 KiB", "10.0 mm²"]);
    }
}
