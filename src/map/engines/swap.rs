//! Swap search: simulated annealing over the order of the primes and the cuts.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::allocate::allocate;
use super::goal::{Aim, Goal};
use super::queue::Queue;
use super::search::cases::whole_space;
use super::space::Case;
use super::{search, start};
use crate::Error;
use crate::budget::Meter;
use crate::driver::run::Run;
use crate::map::model::nest::Nest;
use crate::map::model::tiling::Tiling;
use crate::map::problem::Problem;

const WALKS: usize = 12;
const MOVES_PER_LOOP: usize = 1000;
/// The relative worsening that is taken with probability 1/e, at a walk's start and end.
const TEMPERATURES: [f64; 2] = [0.1, 1e-4];
/// How much the second objective counts, so that a walk has a slope on the plateaus of the first.
const TIE_WEIGHT: f64 = 1e-3;
/// The rest of the budget goes to the bound.
const WALKS_SHARE: f64 = 0.9;

pub(crate) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget().part(WALKS_SHARE));
    start::offer(run);
    // The walks go to the cases of least bound.
    let goal = Goal::new(problem, Aim::Least(problem.objective));
    let mut queue = Queue::new(problem, whole_space(problem, &budget));
    queue.restart(&goal);
    let layouts = std::iter::from_fn(|| queue.pop(&goal, &budget));
    let cases: Vec<Case> = layouts.flat_map(|(layout, _)| layout.cases(problem).0).take(WALKS).collect();
    let mut meter = budget.meter();
    for (walk, case) in cases.iter().cycle().take(WALKS).enumerate() {
        let nest = case.layout.nest(problem);
        if let Some(tiling) = anneal(&nest, case, &mut budget.rng(walk as u64), &mut meter) {
            run.offer(nest.plan(&tiling.joined(case.frame.lengths())));
        }
    }
    drop(meter);
    search::raise_bound(run);
    Ok(())
}

/// The best valid tiling of one walk.
fn anneal(nest: &Nest, case: &Case, rng: &mut ChaCha8Rng, meter: &mut Meter) -> Option<Tiling> {
    let mut current = start::first_tiling(nest, &case.frame);
    let free = case.frame.inner.len()..current.loops.len() - case.frame.outer.len();
    let moves = MOVES_PER_LOOP * current.loops.len().max(1);
    let cooling = (TEMPERATURES[1] / TEMPERATURES[0]).powf(1.0 / moves as f64);
    let (mut height, mut temperature, mut best) = (f64::INFINITY, TEMPERATURES[0], None);
    let mut candidate = current.clone();
    for _ in (0..moves).take_while(|_| meter.tick()) {
        let scored = score(nest, &candidate);
        let valid_rank = scored.and_then(|(_, rank)| rank);
        if let Some(rank) = valid_rank.filter(|rank| best.as_ref().is_none_or(|(known, _)| rank < known)) {
            best = Some((rank, candidate.clone()));
        }
        let candidate_height = scored.map_or(f64::INFINITY, |(height, _)| height);
        if candidate_height <= height - temperature * rng.random::<f64>().ln() {
            height = candidate_height;
            std::mem::swap(&mut current, &mut candidate);
        }
        temperature *= cooling;
        candidate.loops.clone_from(&current.loops);
        candidate.cuts = current.cuts;
        perturb(nest, &mut candidate, free.clone(), rng);
    }
    best.map(|(_, tiling)| tiling)
}

/// What the walk descends on, in logarithms, and the rank of a tiling that also keeps the limits.
fn score(nest: &Nest, tiling: &Tiling) -> Option<(f64, Option<(f64, f64)>)> {
    const LIMIT_PENALTY: f64 = 4.0;
    let evaluation = nest.fits(tiling).then(|| nest.evaluate(tiling).ok())??;
    let rank = nest.rank(&evaluation);
    let height = rank.0.ln_1p() + TIE_WEIGHT * rank.1.ln_1p();
    if nest.keeps_limits(&evaluation) {
        return Some((height, Some(rank)));
    }
    let excess =
        |cycles: f64, limit: Option<f64>| limit.map_or(0.0, |limit| (cycles / limit.max(1.0)).ln().max(0.0));
    let busiest = nest.busiest_port_cycles(&evaluation.links) as f64;
    let excess = excess(busiest, nest.problem.max_port_cycles.map(|limit| limit as f64))
        + excess(evaluation.latency, nest.problem.max_latency);
    Some((height + TEMPERATURES[0] + LIMIT_PENALTY * excess, None))
}

fn perturb(nest: &Nest, tiling: &mut Tiling, free: std::ops::Range<usize>, rng: &mut ChaCha8Rng) {
    let link = rng.random_range(0..nest.sites.len());
    let moves_cut = free.len() < 2 || rng.random_bool(0.4);
    if moves_cut && nest.sites[link].depth > 0 {
        let (links, cut) =
            (nest.shapes[nest.sites[link].operand].links.clone(), rng.random_range(0..=tiling.loops.len()));
        tiling.cuts[links.start + 1..=link].iter_mut().for_each(|lower| *lower = cut.min(*lower));
        tiling.cuts[link..links.end].iter_mut().for_each(|upper| *upper = cut.max(*upper));
    } else if free.len() >= 2 {
        let [from, to] = [(); 2].map(|()| rng.random_range(free.clone()));
        if rng.random_bool(0.5) {
            tiling.loops.swap(from, to);
        } else {
            // The other loops stay on their side of every cut.
            let moved = tiling.loops.remove(from);
            tiling.loops.insert(to, moved);
            for cut in &mut tiling.cuts {
                *cut -= usize::from(*cut > from);
                *cut += usize::from(*cut > to);
            }
        }
        if rng.random_bool(0.15) {
            tiling.cuts = allocate(nest, &tiling.loops).unwrap_or(tiling.cuts);
        }
    }
}
