//! The plainest tiling of a layer, which settles without a search that most layers have a plan.

use super::factors::primes;
use super::nest::Nest;
use super::pins::{self, Frame};
use super::spatial::listed_unrollings;
use super::tiling::Tiling;
use super::unrolling::Unrolling;
use crate::map::problem::{Problem, Spatial};
use crate::workload::Layer;

/// One way to size the pinned loops, if that is easily found.
pub(crate) fn first_frame(nest: &Nest) -> Option<Frame> {
    let (frames, _) = pins::frames(nest.problem, &nest.temporal, 1, |left, _| {
        vec![left.size, primes(left.size).first().copied().unwrap_or(1)]
    });
    frames.into_iter().next()
}

/// Needs least of every memory, unless loops are pinned: the sums are finished in the output's
/// first level, and nothing else is kept below the top.
pub(crate) fn smallest_tiling(nest: &Nest, frame: &Frame) -> Tiling {
    let output = &nest.shapes[Layer::OUTPUT];
    let mut free = frame.free_primes(&nest.temporal);
    free.sort_by_key(|each| !output.irrelevant.contains(each.dim));
    let mut tiling = Tiling { loops: frame.around(&free), ..Tiling::default() };
    let reductions = tiling.loops.iter().take_while(|each| output.irrelevant.contains(each.dim)).count();
    tiling.cuts[output.links.start + 1..output.links.end].fill(reductions);
    tiling
}

/// Whether the generated axes may have to be searched: no listed unrolling is seen to have a plan.
pub(crate) fn may_need_fallback(problem: &Problem) -> bool {
    let has_plan = |unrolling: Unrolling| {
        let nest = Nest::smallest(problem, unrolling);
        first_frame(&nest).is_some_and(|frame| nest.evaluate_valid(&smallest_tiling(&nest, &frame)).is_some())
    };
    problem.spatial == Spatial::Given
        && problem.fixed_axes.is_some()
        && !listed_unrollings(problem).any(has_plan)
}
