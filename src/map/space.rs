//! The search space as a list of cases: an unrolling, with a size for each pinned loop.

use super::factors::{divisors, prime_loops};
use super::model::{Loop, Tile, Unrolling};
use super::problem::{Pin, Problem, Spatial};
use super::spatial::Rules;
use crate::budget::Budget;

const MOST_CASES: usize = 250_000;

/// The loops at the two ends of an order, both innermost first.
#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    pub(super) inner: Vec<Loop>,
    pub(super) outer: Vec<Loop>,
}

impl Frame {
    /// What is left of the temporal loops between the ends.
    pub(super) fn free(&self, temporal: &Tile) -> Tile {
        let mut free = *temporal;
        self.inner.iter().chain(&self.outer).for_each(|&pinned| free.shrink(pinned));
        free
    }

    /// The order with these loops between the ends.
    pub(super) fn around(&self, free: &[Loop]) -> Vec<Loop> {
        [&self.inner, free, &self.outer].concat()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) unrolling: Unrolling,
    pub(super) frame: Frame,
}

impl Case {
    /// The loops between the ends, as primes in rising order.
    pub(super) fn free_primes(&self, problem: &Problem) -> Vec<Loop> {
        prime_loops(&self.frame.free(&self.unrolling.temporal(&problem.layer)))
    }
}

pub(super) struct Space {
    /// Those of the given unrollings, then the searched ones by rising compute cycles.
    pub(super) cases: Vec<Case>,
    /// If not, only a formula bounds the cases that are left out.
    pub(super) is_complete: bool,
}

impl Space {
    pub(super) fn new(problem: &Problem, budget: &Budget) -> Self {
        let (unrollings, mut is_complete) = unrollings(problem, budget);
        let mut cases = Vec::new();
        for unrolling in unrollings {
            let temporal = unrolling.temporal(&problem.layer);
            let (frames, is_all) =
                frames(problem, &temporal, MOST_CASES - cases.len(), |left, _| divisors(left.size));
            cases.extend(frames.into_iter().map(|frame| Case { unrolling: unrolling.clone(), frame }));
            is_complete &= is_all;
        }
        Self { cases, is_complete }
    }
}

pub(super) fn given_unrollings(problem: &Problem) -> impl Iterator<Item = Unrolling> {
    problem.spatial_mappings.iter().flat_map(|mapping| Unrolling::resolve(problem, mapping))
}

/// The given unrollings, then any searched ones by rising compute cycles, and whether that is all.
pub(super) fn unrollings(problem: &Problem, budget: &Budget) -> (Vec<Unrolling>, bool) {
    let given: Vec<_> = given_unrollings(problem).collect();
    if problem.spatial == Spatial::Given {
        return (given, true);
    }
    let (mut searched, is_complete) = Rules::new(problem).searched(budget);
    searched.retain(|unrolling| !given.contains(unrolling));
    searched.sort_by_key(|unrolling| std::cmp::Reverse(unrolling.product(|_, _| true)));
    ([given, searched].concat(), is_complete)
}

/// The pins that apply: those of dimensions that still run in time.
pub(super) fn active_pins<'a>(problem: &Problem, pins: &'a [Pin], temporal: &Tile) -> Vec<(Loop, &'a Pin)> {
    let whole =
        |pin: &Pin| problem.layer.dim_id(&pin.dim).map(|dim| Loop { dim, size: temporal.extent(dim) });
    pins.iter().filter_map(|pin| Some((whole(pin).filter(|whole| whole.size > 1)?, pin))).collect()
}

/// Up to `most` ways to size the pinned loops, and whether that is all. `sizes` gets what is left
/// of a dimension and the loops sized so far, and offers the sizes for a pin that has none.
pub(super) fn frames(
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
    let (mut found, mut is_complete) = (vec![(free, Vec::new(), Vec::new())], true);
    for (Loop { dim, .. }, pin) in pins {
        let mut longer = Vec::new();
        for (free, loops, chosen) in &found {
            let left = Loop { dim, size: free.extent(dim) };
            for size in pin
                .size
                .map_or_else(|| sizes(left, chosen), |size| vec![size])
                .into_iter()
                .rev()
                .filter(|&size| size > 1)
            {
                let (mut free, mut chosen): (Tile, Vec<Loop>) = (*free, chosen.clone());
                if pin.size.is_none() {
                    free.shrink(Loop { dim, size });
                    chosen.push(Loop { dim, size });
                }
                longer.push((free, [&loops[..], &[Loop { dim, size }]].concat(), chosen));
            }
            if longer.len() > most {
                is_complete = false;
                break;
            }
        }
        found = longer;
    }
    is_complete &= found.len() <= most;
    let frame =
        |(_, mut inner, _): (Tile, Vec<Loop>, _)| Frame { outer: inner.split_off(inner_count), inner };
    (found.into_iter().take(most).map(frame).collect(), is_complete)
}
