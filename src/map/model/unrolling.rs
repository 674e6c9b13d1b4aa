//! Loops that are unrolled over the array, and what they leave to run in time.

use itertools::Itertools;
use num_rational::Ratio;

use super::tile::{Loop, Tile};
use crate::Violation;
use crate::map::problem::{NamedLoop, Problem, SpatialMapping};
use crate::workload::{DimId, Layer};

/// A position among the hardware's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AxisId(pub(crate) usize);

/// Unrolled loops in the order of their mapping. No axis or dimension is overfilled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Unrolling(pub(crate) Vec<(AxisId, Loop)>);

/// An unrolled loop that is shortened, if need be, so that whole passes cover its dimension.
pub(crate) struct Share {
    pub(crate) axis: AxisId,
    pub(crate) dim: DimId,
    pub(crate) size: Ratio<u64>,
}

impl Share {
    pub(crate) fn real(&self) -> f64 {
        *self.size.numer() as f64 / *self.size.denom() as f64
    }
}

impl Loop {
    pub(crate) fn resolve(layer: &Layer, (name, size): &NamedLoop) -> Result<Self, Violation> {
        match layer.dim_id(name) {
            None => Err(Violation::new(format_args!("the layer has no dimension `{name:.40}`"))),
            Some(_) if *size == 0 => {
                Err(Violation::new(format_args!("a loop over {name} has no iterations")))
            }
            Some(dim) => Ok(Self { dim, size: *size }),
        }
    }

    pub(crate) fn named(self, layer: &Layer) -> NamedLoop {
        (layer.dims[self.dim.0].name.clone(), self.size)
    }
}

impl Unrolling {
    /// No dimension may be unrolled past its extent in `sizes`.
    pub(crate) fn resolve(
        problem: &Problem,
        sizes: &Tile,
        mapping: &SpatialMapping,
    ) -> Result<Self, Violation> {
        let mut unrolling = Self::default();
        for (name, loops) in mapping {
            let found = problem.hardware.axes.iter().find_position(|axis| &axis.name == name);
            let (index, axis) =
                found.ok_or_else(|| Violation::new(format_args!("the array has no axis `{name:.40}`")))?;
            if let Some(dim) = loops.iter().map(|(dim, _)| dim).duplicates().next() {
                return Err(Violation::new(format_args!("{dim:.40} is twice on the axis {name}")));
            }
            for named in loops {
                unrolling.0.push((AxisId(index), Loop::resolve(&problem.layer, named)?));
            }
            let used = unrolling.along(AxisId(index));
            if used > axis.length {
                return Err(Violation::new(format_args!(
                    "{used} iterations do not fit the {} of {name}",
                    axis.length
                )));
            }
        }
        for (index, dim) in problem.layer.dims.iter().enumerate() {
            let (used, size) = (unrolling.of(DimId(index)), sizes.extent(DimId(index)));
            if used > size {
                return Err(Violation::new(format_args!(
                    "{} is unrolled {used} times, past its size {size}",
                    dim.name
                )));
            }
        }
        Ok(unrolling)
    }

    /// With every axis, an unused one too.
    pub(crate) fn named(&self, problem: &Problem) -> SpatialMapping {
        let axes = &problem.hardware.axes;
        let is_in_order = self.0.is_sorted_by_key(|&(axis, _)| axis);
        let used = self.0.iter().filter(|_| !is_in_order).map(|&(axis, _)| axis);
        let loops = |axis| {
            self.0
                .iter()
                .filter(move |unrolled| unrolled.0 == axis)
                .map(|(_, each)| each.named(&problem.layer))
        };
        let order = used.chain((0..axes.len()).map(AxisId)).unique();
        order.map(|axis| (axes[axis.0].name.clone(), loops(axis).collect())).collect()
    }

    pub(crate) fn product(&self, counts: impl Fn(AxisId, DimId) -> bool) -> u64 {
        let counted = self.0.iter().filter(|(axis, each)| counts(*axis, each.dim));
        counted.fold(1, |product, (_, each)| product.saturating_mul(each.size))
    }

    pub(crate) fn along(&self, axis: AxisId) -> u64 {
        self.product(|other, _| other == axis)
    }

    pub(crate) fn of(&self, dim: DimId) -> u64 {
        self.product(|_, other| other == dim)
    }

    /// The multipliers that it uses.
    pub(crate) fn multipliers(&self) -> u64 {
        self.product(|_, _| true)
    }

    /// Whether the two have the same loops, in any order.
    pub(crate) fn has_loops_of(&self, other: &Self) -> bool {
        self.0.iter().sorted().eq(other.0.iter().sorted())
    }

    /// Whether every size is a multiple of its unrolling.
    pub(crate) fn divides(&self, sizes: &Tile) -> bool {
        self.0.iter().all(|(_, each)| sizes.extent(each.dim).is_multiple_of(self.of(each.dim)))
    }

    /// The loops that are left to run in time.
    pub(crate) fn temporal(&self, sizes: &Tile) -> Tile {
        let mut tile = *sizes;
        for (_, each) in &self.0 {
            tile.set(each.dim, sizes.extent(each.dim).div_ceil(self.of(each.dim)));
        }
        tile
    }

    /// A dimension that its unrolling does not divide gives up the excess in its first largest factor.
    pub(crate) fn shares(&self, sizes: &Tile) -> Vec<Share> {
        let share = |(position, &(axis, Loop { dim, size })): (usize, &(AxisId, Loop))| {
            let same_dim = self.0.iter().enumerate().filter(|(_, (_, other))| other.dim == dim);
            let largest =
                same_dim.rev().max_by_key(|(_, (_, other))| other.size).map(|(position, _)| position);
            let (whole, unrolled) = (sizes.extent(dim), self.of(dim));
            let shortened = Ratio::new(whole, whole.div_ceil(unrolled) * (unrolled / size));
            Share { axis, dim, size: if largest == Some(position) { shortened } else { size.into() } }
        };
        self.0.iter().enumerate().map(share).collect()
    }
}
