//! A target as YAML, or as JSON, which YAML includes.

use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, Error as _};
use serde_json::Value;

use crate::Error;
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::number::{Real, Whole, lenient};
use crate::models::Kind;
use crate::partition::{ConvUnits, Target};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a target, as `tileplan models mk2` prints one")]
struct TargetFile {
    name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tiles: u64,
    #[serde(deserialize_with = "lenient")]
    bytes_per_tile: u64,
    exchange_bytes_per_cycle: Real,
    #[serde(deserialize_with = "lenient")]
    tiles_per_bus: u64,
    #[serde(deserialize_with = "lenient")]
    workers_per_tile: u64,
    conv_units: ConvUnitsFile,
    clock_ghz: Option<Real>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "the counts for `f16`, `mixed` and `f32`")]
struct ConvUnitsFile {
    #[serde(deserialize_with = "counts")]
    f16: Vec<u64>,
    #[serde(deserialize_with = "counts")]
    mixed: Vec<u64>,
    #[serde(deserialize_with = "counts")]
    f32: Vec<u64>,
}

/// One count, or a list of them.
fn counts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u64>, D::Error> {
    let values = match Value::deserialize(from)? {
        Value::Null => Vec::new(),
        Value::Array(values) => values,
        value => vec![value],
    };
    values.iter().map(|value| Ok(Whole::deserialize(value).map_err(D::Error::custom)?.0)).collect()
}

impl Target {
    /// Reads a YAML or JSON file, or the built-in target `mk1` or `mk2`.
    ///
    /// # Errors
    /// With the file, and the line or field at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    pub(crate) fn load(input: &Input) -> Result<Self, Error> {
        let source = input.open_as(Kind::Target)?;
        source.parse(|text| {
            let file: TargetFile = document::yaml(text)?;
            let ConvUnitsFile { f16, mixed, f32 } = file.conv_units;
            let target = Self {
                name: file.name.unwrap_or_else(|| source.stem()),
                tiles: file.tiles,
                bytes_per_tile: file.bytes_per_tile,
                exchange_bytes_per_cycle: file.exchange_bytes_per_cycle.0,
                tiles_per_bus: file.tiles_per_bus,
                workers_per_tile: file.workers_per_tile,
                conv_units: ConvUnits { f16, mixed, f32 },
                clock_ghz: file.clock_ghz.map(|ghz| ghz.0),
            };
            target.validate().map(|()| target)
        })
    }
}
