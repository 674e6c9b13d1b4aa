//! Numbers as people and spreadsheets write them.

use serde::de::{Deserialize, Deserializer, Error as _};
use serde_json::Value;

use crate::Error;

/// Doubles hold every whole number up to here.
const GREATEST_EXACT_REAL: f64 = (1u64 << 53) as f64;

/// Reads `1024`, `+1024`, `1024.0`, `1024,00`, `1.024e3`, `0x400`, `1_024`, `1 024` and `1,024`.
/// A number that could be read in two ways, or that a spreadsheet has rounded, is an error.
pub(crate) fn integer(text: &str) -> Result<i128, Error> {
    let text = text.trim();
    if let Ok(plain) = text.parse::<i64>() {
        return Ok(plain.into());
    }
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let fault = |fault: &str| Error::input(format_args!("`{text:.40}` {fault}"));
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u128::from_str_radix(hex, 16).map_err(|_| fault("is not a whole number"))?,
        None => decimal(digits).map_err(fault)?,
    };
    u64::try_from(magnitude)
        .map(|value| sign * i128::from(value))
        .map_err(|_| fault("does not fit in 64 bits"))
}

fn decimal(text: &str) -> Result<u128, &'static str> {
    const NOT_WHOLE: &str = "is not a whole number";
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let joined = |parts: &[&str]| parts.concat().parse().map_err(|_| "does not fit in 64 bits");
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
        let power: usize = exponent.parse().map_err(|_| NOT_WHOLE)?;
        let kept = fraction.trim_end_matches('0');
        if !is_digits(&[whole, fraction].concat()) || kept.len() > power {
            return Err(NOT_WHOLE);
        }
        // A spreadsheet's display of a long number; the digits that it dropped are lost.
        if text.contains("E+") && !kept.is_empty() && fraction.len() < power {
            return Err("looks rounded by a spreadsheet; save the column with all its digits");
        }
        return joined(&[whole, kept, &"0".repeat((power - kept.len()).min(40))]);
    }
    let mut parts: Vec<&str> = text.split([',', '.', '_', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let mut marks: Vec<char> = text.chars().filter(|c| !c.is_ascii_digit()).collect();
    if text.ends_with('.') {
        parts.pop();
        marks.pop();
    }
    if !parts.iter().all(|part| is_digits(part)) {
        return Err(NOT_WHOLE);
    }
    let last = parts[parts.len() - 1];
    let is_grouped = |parts: &[&str], marks: &[char]| {
        let is_first_group = parts[0].len() <= 3 && !parts[0].starts_with('0');
        let has_groups = is_first_group && parts[1..].iter().all(|part| part.len() == 3);
        marks.iter().all(|&mark| mark == '_') || (has_groups && marks.iter().all(|&mark| mark == marks[0]))
    };
    if marks == ['.'] && is_grouped(&parts, &marks) {
        return Err("may be a fraction or a number with a thousands mark; write it in plain digits");
    }
    if is_grouped(&parts, &marks) {
        return joined(&parts);
    }
    let before = marks.len() - 1;
    let is_zero_fraction = matches!(marks[before], '.' | ',') && last.bytes().all(|byte| byte == b'0');
    if is_zero_fraction
        && !marks[..before].contains(&marks[before])
        && is_grouped(&parts[..=before], &marks[..before])
    {
        return joined(&parts[..=before]);
    }
    Err(NOT_WHOLE)
}

/// An [`integer`] that is not negative.
pub(crate) fn whole(text: &str) -> Result<u64, Error> {
    let negative = || Error::input(format_args!("`{:.40}` is negative", text.trim()));
    u64::try_from(integer(text)?).map_err(|_| negative())
}

/// For `deserialize_with`: a [`whole`] number in YAML or JSON, also as `1e9`, `16.0` or `"16"`.
pub(crate) fn lenient<'de, D: Deserializer<'de>, T: TryFrom<u64>>(from: D) -> Result<T, D::Error> {
    let Whole(value) = Whole::deserialize(from)?;
    T::try_from(value).map_err(|_| D::Error::custom(format_args!("{value} is too large")))
}

/// A [`lenient`] number, for lists and options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Whole(pub(crate) u64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let is_exact = |real: &f64| real.fract() == 0.0 && (0.0..=GREATEST_EXACT_REAL).contains(real);
        match &value {
            Value::String(text) => whole(text).map_err(D::Error::custom),
            _ => (value.as_u64().or(value.as_f64().filter(is_exact).map(|real| real as u64))).ok_or_else(
                || {
                    D::Error::custom(format_args!(
                        "expected a whole number of 0 or more, not {:.40}",
                        value.to_string()
                    ))
                },
            ),
        }
        .map(Self)
    }
}

/// A real number in YAML or JSON, also in quotes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Real(pub(crate) f64);

impl<'de> Deserialize<'de> for Real {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(from)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        real(&text).map(Self).map_err(D::Error::custom)
    }
}

/// Reads `2.5`, `25e-1` and `1_100.0`.
pub(crate) fn real(text: &str) -> Result<f64, Error> {
    let not_real = |_| Error::input(format_args!("expected a number such as 2.5, not `{text:.40}`"));
    text.trim().replace('_', "").parse().map_err(not_real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_number_is_read() {
        let spellings = "1024|+1024|1024.|1024.0|1024,00|1024.000|1.024e3|1.024E+03|0x400|1_024|1 024|1,024|1,024.00|1.024,0";
        for text in spellings.split('|') {
            assert_eq!(integer(text), Ok(1024), "{text}");
        }
        assert_eq!(integer("1.048.576"), Ok(1_048_576));
        assert_eq!(integer("1E+06"), Ok(1_000_000));
        assert_eq!(integer("-3.0"), Ok(-3));
        assert_eq!(whole("18446744073709551615"), Ok(u64::MAX));
    }

    #[test]
    fn doubtful_numbers_are_refused() {
        for text in [
            "",
            "x",
            "1.5",
            "1,5",
            "1.024",
            "1.05E+06",
            "1e-1",
            "1e99",
            "12,34,5",
            "18446744073709551616",
            "-1",
        ] {
            assert!(whole(text).is_err(), "{text}");
        }
    }
}
