//! The least cost over a layer's whole space.

use rustc_hash::FxHashMap;

use super::goal::Goal;
use super::incumbent::Incumbent;
use super::nest::{Machine, Nest, Unrolled, along, drain_cycles, temporal_sizes, unrolled};
use super::problem::{MOST_MACS, Objective, Problem, Spatial};
use super::shape::Shape;
use super::space::Space;
use super::{tiles, walk};
use crate::budget::Budget;
use crate::claim::{Limit, Proof};
use crate::finding::{Checked, Fault};

const MOST_SKIPS: usize = 12;

/// Remembers its proofs, since a network repeats its layers.
pub(crate) struct Prover<'a> {
    pub(crate) budget: &'a Budget,
    proofs: FxHashMap<String, Proof>,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(budget: &'a Budget) -> Self {
        Self { budget, proofs: FxHashMap::default() }
    }

    /// Proves `target`, or else the least cost.
    pub(crate) fn least(&mut self, problem: &Problem, goal: Goal, target: f64) -> Checked<Proof> {
        let key = format!("{goal:?} {problem:?}");
        self.budget.spend(key.len())?;
        let is_final = |proof: &&Proof| proof.bound >= target || !matches!(proof.limit, Limit::Target);
        if let Some(proof) = self.proofs.get(&key).filter(is_final) {
            return Ok(proof.clone());
        }
        let space = &Space::new(problem)?;
        let proof =
            Search::run(space, has_searched_unrollings(space, self.budget)?, goal, target, self.budget)?;
        self.proofs.insert(key, proof.clone());
        Ok(proof)
    }
}

pub(super) fn has_searched_unrollings(space: &Space, budget: &Budget) -> Checked<bool> {
    if space.problem.spatial != Spatial::Given || space.problem.fixed_axes.is_none() {
        return Ok(space.problem.spatial != Spatial::Given);
    }
    match Search::run(space, false, Goal::Any, f64::INFINITY, budget)?.limit {
        Limit::Target => Ok(true),
        Limit::Plan(_) => Ok(false),
        Limit::Rule(reason) => Err(Fault::uncertified(reason)),
    }
}

/// The same problem, without `fixed_axes` unless they widen its space.
pub(crate) fn without_idle_fallback(problem: &Problem, budget: &Budget) -> Checked<Problem> {
    let is_needed =
        problem.spatial == Spatial::Given && has_searched_unrollings(&Space::new(problem)?, budget)?;
    let mut problem = problem.clone();
    problem.fixed_axes.take_if(|_| !is_needed);
    Ok(problem)
}

struct Search<'a> {
    space: &'a Space<'a>,
    is_searched: bool,
    /// One for each set of skips.
    machines: Vec<Machine<'a>>,
    /// No unrolling has more iterations.
    multipliers: f64,
    incumbent: Incumbent,
    budget: &'a Budget,
}

impl<'a> Search<'a> {
    fn run(
        space: &'a Space,
        is_searched: bool,
        goal: Goal,
        target: f64,
        budget: &'a Budget,
    ) -> Checked<Proof> {
        let problem = space.problem;
        if space.skips.len() > MOST_SKIPS {
            return Err(Fault::too_large("the number of memories to bypass"));
        }
        let machine = |set: usize| {
            let skips = space.skips.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
            Machine::new(problem, &skips.map(|(_, &skip)| skip).collect::<Vec<_>>())
        };
        let axes = problem.hardware.axes.iter().enumerate();
        let widest = |axis| space.listed.iter().map(|loops| along(loops, axis)).max().unwrap_or(1);
        let mut search = Self {
            space,
            is_searched,
            machines: (0..1 << space.skips.len()).map(machine).collect(),
            multipliers: axes
                .map(|(index, axis)| if is_searched { axis.length } else { widest(index) } as f64)
                .product(),
            incumbent: Incumbent::new(problem, goal, target),
            budget,
        };
        search.pad(&mut problem.layer.sizes(), 0)?;
        Ok(search.incumbent.proof)
    }

    /// Tries every size of this dimension and the later ones, until the layer is too large by itself.
    fn pad(&mut self, sizes: &mut [u64], dim: usize) -> Checked<()> {
        let Some(&least) = sizes.get(dim) else {
            return self.unroll(&Shape::new(&self.space.problem.layer, sizes.to_vec())?);
        };
        for size in least..=self.space.greatest_sizes[dim] {
            sizes[dim] = size;
            self.budget.spend(16 + self.space.listed.len())?;
            if !self.is_open_at(sizes) {
                break;
            }
            let divides = |loops: &Vec<Unrolled>| size.is_multiple_of(unrolled(loops, dim));
            if size == least || self.is_searched || self.space.listed.iter().any(divides) {
                self.pad(sizes, dim + 1)?;
            }
        }
        sizes[dim] = least;
        Ok(())
    }

    /// Whether the multiplications alone leave room for a better plan. Larger sizes leave no more.
    fn is_open_at(&self, sizes: &[u64]) -> bool {
        let problem = self.space.problem;
        let macs: f64 = sizes.iter().map(|&size| size as f64).product();
        macs <= MOST_MACS
            && self.incumbent.is_open(macs * problem.hardware.mac_energy, (macs / self.multipliers).floor())
    }

    fn unroll(&mut self, shape: &Shape) -> Checked<()> {
        let (space, budget) = (self.space, self.budget);
        let searched = if self.is_searched { space.searched(&shape.sizes, budget)? } else { Vec::new() };
        let has_drain = self.incumbent.goal != Goal::Least(Objective::Roofline);
        let least_time = |loops: &[Unrolled]| {
            let drain = if has_drain { drain_cycles(space.problem, loops) } else { 0.0 };
            temporal_sizes(&shape.sizes, loops).product::<u64>() as f64 + drain
        };
        let unrollings =
            space.listed.iter().chain(&searched).filter(|loops| space.suits(loops, &shape.sizes));
        let mut unrollings: Vec<_> = unrollings.map(|loops| (least_time(loops), loops)).collect();
        unrollings.sort_by(|one, other| one.0.total_cmp(&other.0));
        for (time, loops) in unrollings {
            for machine in &self.machines {
                if !self.incumbent.is_open(0.0, time) {
                    return Ok(());
                }
                budget.spend(500)?;
                let nest = &Nest::new(machine, shape, loops)?;
                tiles::for_each_pinning(nest, budget, &mut |tiles| {
                    walk::settle(nest, tiles, &mut self.incumbent, budget)
                })?;
            }
        }
        Ok(())
    }
}
