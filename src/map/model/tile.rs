//! Loops, sets of loops and sets of dimensions.

use crate::map::hardware::MOST_LEVELS;
use crate::workload::{DimId, Layer};

pub(crate) const MOST_LINKS: usize = 3 * MOST_LEVELS;
const MOST_DIMS: usize = 16;

/// A position among a nest's links. The output's come first, and an operand's run innermost first.
pub(crate) type LinkId = usize;
/// Something for each link, or for the level at its upper end.
pub(crate) type ByLink<T> = [T; MOST_LINKS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Loop {
    pub(crate) dim: DimId,
    pub(crate) size: u64,
}

/// A set of loops, as their product by dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile([u32; MOST_DIMS]);

impl Tile {
    pub(crate) const EMPTY: Self = Self([1; MOST_DIMS]);

    pub(crate) const GREATEST_EXTENT: u64 = u32::MAX as u64;

    /// All loops of the layer.
    pub(crate) fn of_layer(layer: &Layer) -> Self {
        let mut tile = Self::EMPTY;
        for (index, dim) in layer.dims.iter().enumerate() {
            tile.set(DimId(index), dim.size);
        }
        tile
    }

    pub(crate) fn set(&mut self, dim: DimId, extent: u64) {
        self.0[dim.0] = extent as u32;
    }

    pub(crate) fn extent(&self, dim: DimId) -> u64 {
        self.0[dim.0].into()
    }

    /// No extent passes its dimension's size, which fits in 32 bits.
    pub(crate) fn grow(&mut self, by: Loop) {
        self.0[by.dim.0] *= by.size as u32;
    }

    pub(crate) fn shrink(&mut self, by: Loop) {
        self.0[by.dim.0] /= by.size as u32;
    }

    pub(crate) fn iterations(&self) -> u64 {
        self.0.iter().map(|&extent| u64::from(extent)).fold(1, u64::saturating_mul)
    }

    /// One loop for each dimension that has more than one iteration.
    pub(crate) fn loops(&self) -> impl Iterator<Item = Loop> + '_ {
        let all = self.0.iter().enumerate().map(|(dim, &size)| Loop { dim: DimId(dim), size: size.into() });
        all.filter(|each| each.size > 1)
    }

    /// The dimensions in which the two differ.
    pub(crate) fn differences(&self, other: &Self) -> Dims {
        Dims((0..MOST_DIMS).fold(0, |dims, dim| dims | u32::from(self.0[dim] != other.0[dim]) << dim))
    }
}

/// A set of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Dims(u32);

impl Dims {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << MOST_DIMS) - 1);

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) fn without(self, dim: DimId) -> Self {
        Self(self.0 & !(1 << dim.0))
    }

    pub(crate) fn contains(self, dim: DimId) -> bool {
        self.0 >> dim.0 & 1 == 1
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = DimId> {
        let rest = std::iter::successors(Some(self.0), |&dims| Some(dims & dims.wrapping_sub(1)));
        rest.take_while(|&dims| dims != 0).map(|dims| DimId(dims.trailing_zeros() as usize))
    }
}

impl FromIterator<DimId> for Dims {
    fn from_iter<I: IntoIterator<Item = DimId>>(dims: I) -> Self {
        Self(dims.into_iter().fold(0, |set, dim| set | 1 << dim.0))
    }
}
