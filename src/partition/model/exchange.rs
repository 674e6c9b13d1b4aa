//! The exchange estimator: the cycles that one tile needs to receive some elements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bandwidth, Error};

/// How the parts of a layer are numbered onto tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TileOrder {
    /// Output channels vary fastest, so the tiles of a bus want the same inputs.
    #[default]
    Standard,
    /// The order of a fully connected layer's backward pass.
    FcBackward,
    /// The order of a fully connected layer's weight update.
    FcWeightUpdate,
}

crate::names::display_as_in_json!(TileOrder);

/// Prices transfers between tiles, at a rate that is rounded to a sixteenth of a byte per cycle.
///
/// ```
/// use tileplan::partition::{ExchangeEstimator, TileOrder};
///
/// let exchange = ExchangeEstimator::new(2.3, 2, TileOrder::Standard)?;
/// assert_eq!(exchange.cycles(1000, 4), Some(1730));
/// // Both tiles of a bus receive the same inputs at once.
/// assert_eq!(exchange.input_cycles(1000, 4, 8), Some(865));
/// # Ok::<(), tileplan::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExchangeEstimator {
    rate: Bandwidth,
    /// `None` where neighbouring tiles cannot share a transfer.
    tiles_sharing_inputs: Option<u64>,
}

impl ExchangeEstimator {
    /// `tiles_per_bus` is 1 on a machine whose tiles share no bus.
    ///
    /// # Errors
    /// If the rate is not a positive number, or a bus has no tile.
    pub fn new(bytes_per_cycle: f64, tiles_per_bus: u64, order: TileOrder) -> Result<Self, Error> {
        let rate = Bandwidth::from_per_cycle(bytes_per_cycle)
            .map_err(|error| error.in_field("exchange_bytes_per_cycle"))?;
        if tiles_per_bus == 0 {
            return Err(Error::input("must be 1 or more; 1 means no sharing").in_field("tiles_per_bus"));
        }
        let is_shared = tiles_per_bus > 1 && order == TileOrder::Standard;
        Ok(Self { rate, tiles_sharing_inputs: is_shared.then_some(tiles_per_bus) })
    }

    /// The cycles to receive weights or partial sums. `None` if they or the bytes pass 64 bits.
    pub fn cycles(&self, elements: u64, bytes_per_element: u64) -> Option<u64> {
        self.rate.cycles(elements.checked_mul(bytes_per_element)?)
    }

    /// The cycles to receive inputs, when `out_chan_split` tiles in a row want the same ones.
    /// The rate is doubled if those tiles fill whole buses, whatever a bus's size.
    pub fn input_cycles(&self, elements: u64, bytes_per_element: u64, out_chan_split: u64) -> Option<u64> {
        self.input_rate(out_chan_split).cycles(elements.checked_mul(bytes_per_element)?)
    }

    pub(crate) fn rate(&self) -> Bandwidth {
        self.rate
    }

    pub(crate) fn input_rate(&self, out_chan_split: u64) -> Bandwidth {
        match self.tiles_sharing_inputs {
            Some(tiles) if out_chan_split.is_multiple_of(tiles) => self.rate.doubled(),
            _ => self.rate,
        }
    }
}
