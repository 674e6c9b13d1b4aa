//! The tiled machine, and the number formats that it computes in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exchange::{ExchangeEstimator, TileOrder};
use super::limits;
use super::limits::require_count;
use crate::Error;

/// The format of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DataType {
    /// Two bytes.
    #[serde(alias = "half")]
    #[cfg_attr(feature = "cli", value(alias = "half"))]
    F16,
    /// Four bytes.
    #[serde(alias = "float")]
    #[cfg_attr(feature = "cli", value(alias = "float"))]
    F32,
}

crate::names::display_as_in_json!(DataType);

impl DataType {
    pub(crate) fn bytes(self) -> u64 {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
        }
    }
}

/// The numbers of convolution units that a tile can run with. Each is one more variant to solve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ConvUnits {
    /// With f16 inputs and f16 partial sums.
    pub f16: Vec<u64>,
    /// With f16 inputs and f32 partial sums.
    pub mixed: Vec<u64>,
    /// With f32 inputs.
    pub f32: Vec<u64>,
}

/// A machine of equal tiles, each with its own memory, joined by an exchange.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Target {
    /// For reports.
    pub name: String,
    /// The tiles that a plan may use.
    pub tiles: u64,
    /// One tile's memory.
    pub bytes_per_tile: u64,
    /// What one tile receives in a cycle; it may be a fraction.
    pub exchange_bytes_per_cycle: f64,
    /// The tiles that share an exchange bus; 1 if none do.
    pub tiles_per_bus: u64,
    /// The threads that take turns on a tile.
    pub workers_per_tile: u64,
    /// The output channels that a tile computes at once.
    pub conv_units: ConvUnits,
    /// Turns cycles into time, in reports only.
    pub clock_ghz: Option<f64>,
}

impl Target {
    /// All tiles' memory.
    pub(crate) fn chip_bytes(&self) -> u64 {
        self.tiles * self.bytes_per_tile
    }

    /// The bytes that this share of a tile's memory comes to, rounded down.
    pub fn memory_share_bytes(&self, proportion: f64) -> u64 {
        // In binary, 0.29 of 100 is a hair under 29.
        (self.bytes_per_tile as f64 * proportion * (1.0 + 2.0 * f64::EPSILON)) as u64
    }

    /// The share with the fewest decimals that comes to between `least_bytes` and `most_bytes`.
    pub(crate) fn shortest_proportion(&self, least_bytes: u64, most_bytes: u64) -> f64 {
        let exact = least_bytes as f64 / self.bytes_per_tile as f64;
        let rounded_up =
            (0..15).map(|decimals| 10_f64.powi(decimals)).map(|scale| (exact * scale).ceil() / scale);
        let is_inside = |&share: &f64| (least_bytes..=most_bytes).contains(&self.memory_share_bytes(share));
        rounded_up.into_iter().find(is_inside).unwrap_or(exact)
    }

    /// The exchange estimator of this machine.
    ///
    /// # Errors
    /// If the rate is not a positive number, or a bus has no tile.
    pub fn exchange(&self, order: TileOrder) -> Result<ExchangeEstimator, Error> {
        ExchangeEstimator::new(self.exchange_bytes_per_cycle, self.tiles_per_bus, order)
    }

    /// The key in `conv_units` for these types, and its counts.
    pub(crate) fn conv_units_for(&self, inputs: DataType, partials: DataType) -> (&'static str, &[u64]) {
        match (inputs, partials) {
            (DataType::F16, DataType::F16) => ("f16", &self.conv_units.f16),
            (DataType::F16, DataType::F32) => ("mixed", &self.conv_units.mixed),
            (DataType::F32, _) => ("f32", &self.conv_units.f32),
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        require_count("tiles", self.tiles, limits::MOST_TILES)?;
        require_count("bytes_per_tile", self.bytes_per_tile, limits::MOST_BYTES_PER_TILE)?;
        require_count("workers_per_tile", self.workers_per_tile, limits::MOST_WORKERS)?;
        self.exchange(TileOrder::Standard)?;
        for counts in [&self.conv_units.f16, &self.conv_units.mixed, &self.conv_units.f32] {
            if counts.len() > limits::MOST_CONV_UNIT_CHOICES {
                let error =
                    Error::limit("the number of choices", counts.len(), limits::MOST_CONV_UNIT_CHOICES);
                return Err(error.in_field("conv_units"));
            }
            counts
                .iter()
                .try_for_each(|&count| require_count("conv_units", count, limits::MOST_CONV_UNITS))?;
        }
        match self.clock_ghz {
            Some(clock) if !(clock.is_finite() && clock > 0.0) => {
                Err(Error::input(format_args!("must be a positive number, not {clock}"))
                    .in_field("clock_ghz"))
            }
            _ => Ok(()),
        }
    }
}
