//! The sizes past which a problem is refused.

use std::fmt::Display;

use crate::Error;

pub(crate) const MOST_TILES: u64 = 1 << 20;
pub(crate) const MOST_BYTES_PER_TILE: u64 = 1 << 40;
pub(crate) const MOST_WORKERS: u64 = 64;
pub(crate) const MOST_CONV_UNITS: u64 = 256;
pub(crate) const MOST_CONV_UNIT_CHOICES: usize = 8;
pub(crate) const MOST_FIELD_DIMENSIONS: usize = 3;
/// Of any one dimension, stride or dilation.
pub(crate) const GREATEST_DIMENSION: u64 = 1 << 31;
/// With the channels padded to whole grains. Under the limits above, no plan takes 2^11 cycles for
/// each of them, even at the slowest exchange rate, so no cost passes 64 bits.
pub(crate) const MOST_MACS: u64 = 1 << 52;
/// The same for the other vertices and for reshaped layers, of which none takes 2^15 cycles for each.
pub(crate) const MOST_NARROW_MACS: u64 = 1 << 48;
pub(crate) const MOST_COMBINED_GROUPS: u64 = 256;
/// The engines keep a table of the ways to split the batch, the field and the kernel.
pub(crate) const MOST_FIELD_SPLITS: usize = 500_000;

/// Refuses zero, and anything above `most`.
pub(crate) fn require_count(field: impl Display, count: u64, most: u64) -> Result<(), Error> {
    match count {
        0 => Err(Error::input("must be 1 or more, not 0").in_field(field)),
        _ if count > most => Err(Error::limit(field, count, most)),
        _ => Ok(()),
    }
}
