//! A first plan, at once.

use super::loma::allocate;
use super::model::{Nest, Tiling};
use super::problem::{Problem, Spatial};
use super::search::fused;
use super::space::{self, Case};
use crate::driver::run::Run;
use crate::workload::Layer;

/// Offers plain tilings of the given unrollings, so that a run without time still has a plan.
pub(super) fn offer(run: &Run<Problem>) {
    let problem = run.problem();
    let none = (problem.spatial == Spatial::Search).then(Default::default);
    for unrolling in space::given_unrollings(problem).chain(none) {
        let nest = Nest::new(problem, unrolling.clone());
        let (frames, _) = space::frames(problem, &nest.temporal, 1, |left, _| {
            vec![left.size, super::factors::primes(left.size).first().copied().unwrap_or(1)]
        });
        for frame in frames {
            let pinned = [frame.inner.len(), frame.outer.len()];
            let tiling = first_tiling(&nest, &Case { unrolling: unrolling.clone(), frame });
            if nest.evaluate_valid(&tiling).is_some() {
                run.offer(nest.plan(&fused(tiling, pinned)));
                return;
            }
        }
    }
}

/// The reductions innermost, and the memories filled greedily if that works.
pub(super) fn first_tiling(nest: &Nest, case: &Case) -> Tiling {
    let mut tiling = smallest_tiling(nest, case);
    tiling.cuts = allocate(nest, &tiling.loops).unwrap_or(tiling.cuts);
    tiling
}

/// Needs least of every memory, unless loops are pinned: the sums are finished in the output's
/// first level, and nothing else is kept below the top.
pub(super) fn smallest_tiling(nest: &Nest, case: &Case) -> Tiling {
    let output = &nest.shapes[Layer::OUTPUT];
    let mut free = case.free_primes(nest.problem);
    free.sort_by_key(|each| !output.irrelevant.contains(each.dim));
    let mut tiling = Tiling { loops: case.frame.around(&free), ..Tiling::default() };
    let reductions = tiling
        .loops
        .iter()
        .take_while(|each| nest.outputs_shrink() && output.irrelevant.contains(each.dim))
        .count();
    tiling.cuts[output.links.start + 1..output.links.end].fill(reductions);
    tiling
}
