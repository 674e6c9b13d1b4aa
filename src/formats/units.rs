//! Sizes and bandwidths with their units. A bare number is bits, or bits per cycle.

use super::number;
use crate::Error;
use crate::error::suggestion;
use crate::map::hardware::GREATEST_BANDWIDTH;

/// The size of a memory that is given as infinite.
const UNLIMITED_BITS: u64 = 1 << 62;
const PREFIXES: [char; 4] = ['k', 'm', 'g', 't'];

/// The number, and the letters after it.
fn split_unit(text: &str) -> (&str, &str) {
    let text = text.trim();
    let is_word = text.starts_with("0x") || text.starts_with("0X") || is_infinite(text);
    let is_unit = |c: char| !is_word && (c.is_ascii_alphabetic() || c == '/');
    let (amount, unit) = text.split_at(text.trim_end_matches(is_unit).len());
    (amount.trim_end(), unit)
}

fn is_infinite(text: &str) -> bool {
    let word = text.trim_start_matches(['+', '.']);
    ["inf", "infinite", "infinity", "unlimited"].iter().any(|name| word.eq_ignore_ascii_case(name))
}

/// The bits of a unit. `thousand` is what the prefix K stands for, unless it is written Ki.
fn unit_bits(unit: &str, thousand: f64) -> Result<f64, Error> {
    let prefix = PREFIXES.iter().position(|&prefix| unit.to_lowercase().starts_with(prefix));
    let rest = &unit[usize::from(prefix.is_some())..];
    let after_binary = rest.strip_prefix(['i', 'I']).filter(|_| prefix.is_some());
    let step = if after_binary.is_some() { 1024.0 } else { thousand };
    let scale = prefix.map_or(1.0, |prefix| step.powi(prefix as i32 + 1));
    match after_binary.unwrap_or(rest).to_lowercase().as_str() {
        "bit" | "bits" => Ok(scale),
        "byte" | "bytes" => Ok(8.0 * scale),
        "b" if rest.ends_with('B') => Ok(8.0 * scale),
        "b" if prefix.is_none() => Ok(scale),
        "b" => Err(Error::input(format_args!("`{unit}` may be bits or bytes; end it in `B` or in `bit`"))),
        _ => Err(Error::input(format_args!(
            "`{unit:.20}` is not a unit of size; choose from bit, B, KiB, MiB, GiB, TiB"
        ))),
    }
}

/// A memory's size. As usual for memories, a KB has 1,024 bytes.
pub(crate) fn size_bits(text: &str) -> Result<u64, Error> {
    let (amount, unit) = split_unit(text);
    let bits = match unit {
        _ if is_infinite(text.trim()) => f64::INFINITY,
        "" => match (number::whole(amount), number::real(amount)) {
            (Ok(bits), _) => return Ok(bits),
            (Err(_), Ok(bits)) if bits >= UNLIMITED_BITS as f64 => bits,
            (Err(error), _) => return Err(error),
        },
        _ => number::real(amount)? * unit_bits(unit, 1024.0)?,
    };
    if bits >= 0.0 {
        Ok((bits as u64).min(UNLIMITED_BITS))
    } else {
        Err(Error::input(format_args!("`{text:.40}` is not a size")))
    }
}

/// A bandwidth such as `128`, `16 B` or, given a clock, `25.6 GB/s`. A GB/s is 10^9 bytes a second.
pub(crate) fn bits_per_cycle(text: &str, clock_mhz: Option<f64>) -> Result<f64, Error> {
    let (amount, unit) = split_unit(text);
    let bits = match (unit, unit.strip_suffix("/s")) {
        _ if is_infinite(text.trim()) => f64::INFINITY,
        ("", _) => number::real(amount)?,
        (_, None) => number::real(amount)? * unit_bits(unit.trim_end_matches("/cycle"), 1024.0)?,
        (_, Some(unit)) => {
            let needs_clock = || Error::input(format_args!("`{text:.40}` needs the file's `clock_mhz`"));
            // Gb/s is bits by long custom.
            let unit = unit.strip_suffix('b').map_or_else(|| unit.into(), |prefix| format!("{prefix}bit"));
            number::real(amount)? * unit_bits(&unit, 1000.0)? / (clock_mhz.ok_or_else(needs_clock)? * 1e6)
        }
    };
    Ok(if bits > GREATEST_BANDWIDTH { GREATEST_BANDWIDTH } else { bits })
}

/// A number with one of these units, in the base unit, and whether it had one. `u` stands for `µ`.
pub(crate) fn quantity(text: &str, units: &[(&str, f64)]) -> Result<(f64, bool), Error> {
    let plain = text.replace(['µ', 'μ'], "u").replace("mm²", "mm").replace("mm2", "mm");
    let (amount, unit) = split_unit(&plain);
    let amount = number::real(amount)
        .or_else(|error| number::whole(amount).map(|whole| whole as f64).map_err(|_| error))?;
    if !(amount.is_finite() && amount >= 0.0) {
        return Err(Error::input(format_args!("expected a finite number of 0 or more, not `{text:.40}`")));
    }
    match units.iter().find(|&&(name, _)| name == unit) {
        Some((_, scale)) => Ok((amount * scale, true)),
        None if unit.is_empty() => Ok((amount, false)),
        None => {
            let choices = suggestion("", units.iter().map(|(name, _)| name));
            Err(Error::input(format_args!("`{unit:.20}` is not a unit of this figure; {choices}")))
        }
    }
}

/// A size in the largest unit that keeps it whole, as [`size_bits`] reads it.
pub(crate) fn size_text(bits: u64) -> String {
    let units = [("TiB", 43), ("GiB", 33), ("MiB", 23), ("KiB", 13), ("B", 3)];
    match units.into_iter().find(|&(_, shift)| bits > 0 && bits.trailing_zeros() >= shift) {
        Some((unit, shift)) => format!("{}{unit}", bits >> shift),
        None => bits.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_rates_take_units() {
        for text in
            ["8388608", "1MiB", "1 MB", "1024 KiB", "0.5e0 MiB ", "8 Mibit", "1048576 bytes", "0x800000"]
        {
            let expected = if text.starts_with("0.5") { 1 << 22 } else { 1 << 23 };
            assert_eq!(size_bits(text), Ok(expected), "{text}");
        }
        for text in ["1 Mb", "1 M", "-1 KiB", "KiB", "1.5", "nan B"] {
            assert!(size_bits(text).is_err(), "{text}");
        }
        assert_eq!([size_text(3 << 22), size_text(12)], ["1536KiB", "12"]);
        for text in ["128", "16B", "16 B/cycle", "8 GB/s", "64 Gb/s", "1_28.0"] {
            assert_eq!(bits_per_cycle(text, Some(500.0)), Ok(128.0), "{text}");
        }
        assert!(bits_per_cycle("8 GB/s", None).is_err());
    }
}
