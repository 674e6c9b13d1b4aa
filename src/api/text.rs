//! Settings that a request holds as typed values, and that flags, suites and JSON give as text.

use std::time::Duration;

/// Serialises a type by its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($setting:ty),*) => {$(
        impl serde::Serialize for $setting {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $setting {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $setting {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($setting).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                <String as schemars::JsonSchema>::json_schema(generator)
            }
        }
    )*};
}
pub(crate) use serde_as_text;

/// Seconds, with or without `s`. `inf` means no limit.
pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().trim_end_matches('s').parse().ok().filter(|&seconds: &f64| seconds >= 0.0);
    let seconds = seconds.ok_or("expected a number of seconds, 0 or more")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// A time with units, as MiniMalloc's `--timeout` takes it, or plain seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let with_units = |_| humantime::parse_duration(text.trim());
    seconds(text).or_else(with_units).map_err(|_| "expected a time such as 10s, 500ms or 1m30s".into())
}
