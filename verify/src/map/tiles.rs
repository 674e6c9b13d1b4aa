//! The sets of loops that can lie below a cut, and the steps from one to the next.

use super::mapping::{Loop, live_pins};
use super::nest::Nest;
use super::space::divisors;
use crate::budget::Budget;
use crate::finding::{Checked, Fault};

const MOST_TILES: usize = 1 << 18;

/// Tile 0 is empty, the last is whole, and every step leads to a later one. The pinned loops form a path at
/// each end. Between them lie all products of the other loops' prime factors.
pub(super) struct Tiles {
    dims: usize,
    extents: Vec<u64>,
    steps: Vec<(Loop, usize)>,
    /// By tile, where its steps start.
    starts: Vec<usize>,
}

/// Calls `visit` with the tiles for each choice of sizes for the pinned loops.
pub(super) fn for_each_pinning(
    nest: &Nest,
    budget: &Budget,
    visit: &mut dyn FnMut(&Tiles) -> Checked<()>,
) -> Checked<()> {
    let pins = &nest.machine.problem.pins;
    let inner = live_pins(nest, &pins.innermost);
    let (inner_count, pins) = (inner.len(), [inner, live_pins(nest, &pins.outermost)].concat());
    let mut open = vec![(Vec::new(), nest.temporal.clone())];
    while let Some((pinned, rest)) = open.pop() {
        let Some(&(dim, size)) = pins.get(pinned.len()) else {
            let (inner, outer) = pinned.split_at(inner_count);
            visit(&Tiles::new(inner, &rest, outer, budget)?)?;
            continue;
        };
        for factor in
            divisors(rest[dim], budget)?.into_iter().filter(|&factor| size.is_none_or(|size| size == factor))
        {
            let mut rest = rest.clone();
            rest[dim] /= factor;
            open.push(([&pinned[..], &[Loop { dim, factor }]].concat(), rest));
        }
    }
    Ok(())
}

impl Tiles {
    fn new(inner: &[Loop], free: &[u64], outer: &[Loop], budget: &Budget) -> Checked<Self> {
        // The free tiles are numbered in mixed radix, with a digit for each prime of each dimension.
        let (mut digits, mut count) = (Vec::new(), 1);
        for (dim, mut rest) in free.iter().copied().enumerate() {
            for factor in divisors(rest, budget)? {
                let mut exponent = 0;
                while rest.is_multiple_of(factor) {
                    (rest, exponent) = (rest / factor, exponent + 1);
                }
                if exponent > 0 {
                    digits.push((Loop { dim, factor }, exponent, count));
                    count *= exponent + 1;
                }
            }
        }
        if count > MOST_TILES {
            return Err(Fault::too_large("the number of tiles"));
        }
        budget.spend(count * digits.len())?;
        let (dims, total) = (free.len(), inner.len() + count + outer.len());
        let mut tiles = Self { dims, extents: vec![1; total * dims], steps: Vec::new(), starts: vec![0] };
        let mut counter = vec![0; digits.len()];
        for tile in 0..total {
            let last_free = inner.len() + count - 1;
            if let Some(&pinned) = inner.get(tile).or_else(|| outer.get(tile.checked_sub(last_free)?)) {
                tiles.add_step(tile, pinned, tile + 1);
            } else if tile < last_free {
                let mut is_lowest = true;
                for (&(prime, exponent, stride), digit) in digits.iter().zip(&mut counter) {
                    let has_more = *digit < exponent;
                    if has_more {
                        tiles.add_step(tile, prime, tile + stride);
                    }
                    if is_lowest {
                        (*digit, is_lowest) = if has_more { (*digit + 1, false) } else { (0, true) };
                    }
                }
            }
            tiles.starts.push(tiles.steps.len());
        }
        Ok(tiles)
    }

    fn add_step(&mut self, from: usize, step: Loop, to: usize) {
        self.extents.copy_within(from * self.dims..(from + 1) * self.dims, to * self.dims);
        self.extents[to * self.dims + step.dim] *= step.factor;
        self.steps.push((step, to));
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn extents(&self, tile: usize) -> &[u64] {
        &self.extents[tile * self.dims..][..self.dims]
    }

    /// The loops that may come next, each with the tile that it gives.
    pub(super) fn steps(&self, tile: usize) -> &[(Loop, usize)] {
        &self.steps[self.starts[tile]..self.starts[tile + 1]]
    }

    pub(super) fn is_within(&self, tile: usize, outer: usize) -> bool {
        self.extents(tile).iter().zip(self.extents(outer)).all(|(&own, other)| other.is_multiple_of(own))
    }

    /// Loops that lead from a tile to one that it is within, and whose first `may_start`.
    pub(super) fn path(
        &self,
        mut from: usize,
        to: usize,
        may_start: impl Fn(Loop) -> bool,
    ) -> Option<Vec<Loop>> {
        let mut loops = Vec::new();
        while from != to {
            let leads_on = |&&(step, next): &&(Loop, usize)| {
                self.is_within(next, to) && (!loops.is_empty() || may_start(step))
            };
            let &(step, next) = self.steps(from).iter().find(leads_on)?;
            loops.push(step);
            from = next;
        }
        Some(loops)
    }
}
