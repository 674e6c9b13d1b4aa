//! ZigZag's cost model, which the checker and the engines share.
//!
//! An operand with n memories has n *links*: link a joins memory a, its upper end, to memory a - 1,
//! or to the multipliers. *Level* a is the slice of the loop order that memory a holds. Sizes are
//! bits, and loops are listed innermost first.

mod link;
mod nest;
mod tiling;
mod timing;
mod unrolling;

pub(super) use link::Link;
pub(super) use nest::{End, Flow, LinkId, Nest, Overlap, PortId, Site};
pub(super) use tiling::{Evaluation, Tiling};
pub(super) use timing::Runs;
pub(super) use unrolling::{AxisId, Unrolling};

use super::hardware::MOST_LEVELS;
use crate::workload::DimId;

pub(super) const MOST_LINKS: usize = 3 * MOST_LEVELS;
const MOST_DIMS: usize = 16;

/// Something for each link, or for the level at its upper end.
pub(super) type ByLink<T> = [T; MOST_LINKS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Loop {
    pub(super) dim: DimId,
    pub(super) size: u64,
}

/// A set of loops, as their product by dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile([u32; MOST_DIMS]);

impl Tile {
    pub(super) const EMPTY: Self = Self([1; MOST_DIMS]);

    pub(super) fn extent(&self, dim: DimId) -> u64 {
        self.0[dim.0].into()
    }

    /// No extent passes its dimension's size, which fits in 32 bits.
    pub(super) fn grow(&mut self, by: Loop) {
        self.0[by.dim.0] *= by.size as u32;
    }

    pub(super) fn shrink(&mut self, by: Loop) {
        self.0[by.dim.0] /= by.size as u32;
    }

    pub(super) fn iterations(&self) -> u64 {
        self.0.iter().map(|&extent| u64::from(extent)).product()
    }

    /// One loop for each dimension that has more than one iteration.
    pub(super) fn loops(&self) -> impl Iterator<Item = Loop> + '_ {
        let all = self.0.iter().enumerate().map(|(dim, &size)| Loop { dim: DimId(dim), size: size.into() });
        all.filter(|each| each.size > 1)
    }

    /// The dimensions in which the two differ.
    pub(super) fn differences(&self, other: &Self) -> Dims {
        Dims((0..MOST_DIMS).fold(0, |dims, dim| dims | u32::from(self.0[dim] != other.0[dim]) << dim))
    }
}

/// A set of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Dims(u32);

impl Dims {
    pub(super) fn contains(self, dim: DimId) -> bool {
        self.0 >> dim.0 & 1 == 1
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = DimId> {
        let rest = std::iter::successors(Some(self.0), |&dims| Some(dims & dims.wrapping_sub(1)));
        rest.take_while(|&dims| dims != 0).map(|dims| DimId(dims.trailing_zeros() as usize))
    }
}

impl FromIterator<DimId> for Dims {
    fn from_iter<I: IntoIterator<Item = DimId>>(dims: I) -> Self {
        Self(dims.into_iter().fold(0, |set, dim| set | 1 << dim.0))
    }
}
