//! The loops that a `temporal_ordering` pins at the two ends of an order.

use super::factors::prime_loops;
use super::tile::{Loop, Tile};
use crate::map::problem::{Pin, Problem};

/// The loops at the two ends of an order, both innermost first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub(crate) inner: Vec<Loop>,
    pub(crate) outer: Vec<Loop>,
}

impl Frame {
    /// What is left of the temporal loops between the ends, as primes in rising order.
    pub(crate) fn free_primes(&self, temporal: &Tile) -> Vec<Loop> {
        let mut free = *temporal;
        for &pinned in self.inner.iter().chain(&self.outer) {
            free.shrink(pinned);
        }
        prime_loops(&free)
    }

    /// The order with these loops between the ends.
    pub(crate) fn around(&self, free: &[Loop]) -> Vec<Loop> {
        [&self.inner, free, &self.outer].concat()
    }

    /// The number of loops at each end.
    pub(crate) fn lengths(&self) -> [usize; 2] {
        [self.inner.len(), self.outer.len()]
    }
}

/// The pins that apply, those of dimensions that still run in time, each with its whole loop.
pub(crate) fn active_pins<'a>(problem: &Problem, pins: &'a [Pin], temporal: &Tile) -> Vec<(Loop, &'a Pin)> {
    let whole =
        |pin: &Pin| problem.layer.dim_id(&pin.dim).map(|dim| Loop { dim, size: temporal.extent(dim) });
    pins.iter().filter_map(|pin| Some((whole(pin).filter(|whole| whole.size > 1)?, pin))).collect()
}

/// Sizes for the first few pins.
#[derive(Clone)]
struct Sizing {
    /// What no pin has taken.
    free: Tile,
    loops: Vec<Loop>,
    /// Those of the loops whose pins left the size open.
    chosen: Vec<Loop>,
}

/// Up to `most` ways to size the pinned loops, and whether that is all. `sizes` gets what is left
/// of a dimension and the sizes chosen so far, and offers the sizes for a pin that has none.
pub(crate) fn frames(
    problem: &Problem,
    temporal: &Tile,
    most: usize,
    sizes: impl Fn(Loop, &[Loop]) -> Vec<u64>,
) -> (Vec<Frame>, bool) {
    let mut pins = active_pins(problem, &problem.pins.innermost, temporal);
    let inner_count = pins.len();
    pins.extend(active_pins(problem, &problem.pins.outermost, temporal));
    // The sized pins take their share first, so that no choice for the others is a dead end by them.
    let mut free = *temporal;
    for (whole, size) in pins.iter().filter_map(|(whole, pin)| Some((whole, pin.size?))) {
        if !free.extent(whole.dim).is_multiple_of(size) {
            return (Vec::new(), true);
        }
        free.shrink(Loop { size, ..*whole });
    }
    let mut found = vec![Sizing { free, loops: Vec::new(), chosen: Vec::new() }];
    let mut is_complete = true;
    for (Loop { dim, .. }, pin) in pins {
        let mut longer = Vec::new();
        for sizing in &found {
            let left = Loop { dim, size: sizing.free.extent(dim) };
            let options = pin.size.map_or_else(|| sizes(left, &sizing.chosen), |size| vec![size]);
            for size in options.into_iter().rev().filter(|&size| size > 1) {
                let mut next = sizing.clone();
                next.loops.push(Loop { dim, size });
                if pin.size.is_none() {
                    next.free.shrink(Loop { dim, size });
                    next.chosen.push(Loop { dim, size });
                }
                longer.push(next);
            }
            if longer.len() > most {
                is_complete = false;
                break;
            }
        }
        found = longer;
    }
    let frame = |Sizing { mut loops, .. }| Frame { outer: loops.split_off(inner_count), inner: loops };
    (found.into_iter().take(most).map(frame).collect(), is_complete)
}
