//! Transfer rates as scaled integers, so that every planner and checker gets the same cycles.

use crate::Error;

/// Rates are kept in sixteenths of a unit per cycle.
const SCALE: u64 = 16;
const GREATEST_SCALED_RATE: u64 = i32::MAX as u64;

/// A rate in units per cycle, rounded to a sixteenth. The unit, bits or bytes, is the caller's.
///
/// ```
/// let rate = tileplan::Bandwidth::from_per_cycle(2.3)?;
/// assert_eq!(rate.scaled(), 37);
/// assert_eq!(rate.cycles(4000), Some(1730));
/// # Ok::<(), tileplan::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bandwidth {
    scaled: u64,
}

impl Bandwidth {
    /// Scales by 16, rounds halves away from zero and clamps to 1..=2^31 - 1.
    ///
    /// # Errors
    /// If the rate is not a positive, finite number.
    pub fn from_per_cycle(units_per_cycle: f64) -> Result<Self, Error> {
        if !(units_per_cycle.is_finite() && units_per_cycle > 0.0) {
            return Err(Error::input(format_args!(
                "a rate must be a positive number, not {units_per_cycle}"
            )));
        }
        let scaled = (units_per_cycle * SCALE as f64).round() as u64;
        Ok(Self { scaled: scaled.clamp(1, GREATEST_SCALED_RATE) })
    }

    /// The rate in sixteenths of a unit per cycle.
    pub fn scaled(self) -> u64 {
        self.scaled
    }

    /// Twice the rate, after rounding and clamping.
    pub(crate) fn doubled(self) -> Self {
        Self { scaled: self.scaled * 2 }
    }

    /// The cycles to move `units`, rounded up once. `None` if they do not fit in 64 bits.
    #[inline]
    pub fn cycles(self, units: u64) -> Option<u64> {
        match units.checked_mul(SCALE) {
            Some(scaled_units) => Some(scaled_units.div_ceil(self.scaled)),
            None => (u128::from(units) * u128::from(SCALE)).div_ceil(u128::from(self.scaled)).try_into().ok(),
        }
    }
}
