//! Hands out the layouts of a space by rising bound, and passes over those that cannot matter.
//!
//! Unrollings, paddings and bypasses form a tree that is far too large to list, so a branch is
//! bounded and split only when no other has a lower bound.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::goal::{Goal, Region};
use super::relaxation::Relaxation;
use super::space::{Candidate, Layout, Space};
use super::switches;
use crate::budget::Budget;
use crate::map::bound::{Formula, Paddings, Point};
use crate::map::model::tile::{Dims, Tile};
use crate::map::model::variant::{Memories, Variant, greatest_sizes, skip_choices};
use crate::map::problem::Problem;

/// Branches that wait at one time, which then take some 60 MiB. Past it the new ones are left to their bounds.
const MOST_BRANCHES: usize = 400_000;
/// A formula takes about as long as this many nodes of the search, for each choice of skips.
const FORMULA_WORK: u64 = 8;

/// What a branch needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Formula,
    /// The least sizes are parted from the larger ones.
    Padding,
    Relaxation,
    /// The next operand's choices of skips are parted.
    Skips,
}

#[derive(Clone, Copy)]
struct Branch {
    candidate: usize,
    paddings: Paddings,
    /// By operand, a position among its choices of skips; `None` stands for any.
    chosen: [Option<u8>; 3],
    stage: Stage,
    lower_bound: Point,
}

/// Of equal bounds the branch with less padding and fewer skips goes first, and so wins a full tie.
type Priority = Reverse<(u64, u64, u64, u32, usize)>;

pub(crate) struct Queue<'a> {
    problem: &'a Problem,
    candidates: Vec<Candidate>,
    greatest: Tile,
    choices: [Vec<Memories>; 3],
    /// The slots of those that have been split or dropped are used again.
    branches: Vec<Branch>,
    free_slots: Vec<usize>,
    waiting: BinaryHeap<Priority>,
    /// Those that only a later goal can be after.
    set_aside: Vec<usize>,
    /// Holds for all that is left out; infinite if nothing is.
    pub(crate) omitted: Point,
    /// The layout of the last split, whose tables its branches are likely to need next.
    relaxation: Option<(usize, Tile, Option<Relaxation>)>,
}

impl<'a> Queue<'a> {
    /// Nothing is handed out before [`Self::restart`].
    pub(crate) fn new(problem: &'a Problem, Space { candidates, omitted }: Space) -> Self {
        let choices = [0, 1, 2].map(|operand| skip_choices(problem, operand));
        let chosen = choices.each_ref().map(|own| (own.len() == 1).then_some(0));
        let mut branches = Vec::new();
        for (candidate, Candidate { unrolling, fractional }) in candidates.iter().enumerate() {
            for paddings in Paddings::all(problem, unrolling, *fractional) {
                let lower_bound =
                    Point { energy: 0.0, time: unrolling.temporal(&paddings.sizes).iterations() as f64 };
                branches.push(Branch { candidate, paddings, chosen, stage: Stage::Formula, lower_bound });
            }
        }
        Self {
            problem,
            candidates,
            greatest: greatest_sizes(problem),
            choices,
            set_aside: (0..branches.len()).collect(),
            branches,
            free_slots: Vec::new(),
            waiting: BinaryHeap::new(),
            omitted,
            relaxation: None,
        }
    }

    /// For a goal that may be after more than the last one.
    pub(crate) fn restart(&mut self, goal: &Goal) {
        let mut slots = std::mem::take(&mut self.set_aside);
        slots.extend(self.waiting.drain().map(|Reverse((.., slot))| slot));
        self.waiting = slots.into_iter().map(|slot| self.priority(slot, goal)).collect();
    }

    fn priority(&self, slot: usize, goal: &Goal) -> Priority {
        let Branch { paddings, chosen, lower_bound, .. } = &self.branches[slot];
        let skips =
            (0..3).filter_map(|operand| Some(self.choices[operand][usize::from(chosen[operand]?)].count()));
        // Bounds are not negative, so their bits sort as they do.
        let [value, second] = [goal.value(*lower_bound), goal.second_value(*lower_bound)].map(f64::to_bits);
        Reverse((value, second, paddings.sizes.iterations(), skips.sum(), slot))
    }

    /// Whether anything that the goal may be after is left to hand out.
    pub(crate) fn is_drained(&self) -> bool {
        self.waiting.is_empty()
    }

    /// No objective in a layout that is left to hand out, or left out, is lower.
    pub(crate) fn bound(&self, goal: &Goal) -> f64 {
        let first = self.waiting.peek().map_or(f64::INFINITY, |Reverse((value, ..))| f64::from_bits(*value));
        first.min(goal.value(self.omitted))
    }

    fn push(&mut self, branch: Branch, goal: &Goal) {
        if !goal.widest().admits(branch.lower_bound) {
            return;
        }
        let slot = match self.free_slots.pop() {
            Some(slot) => slot,
            None if self.branches.len() < MOST_BRANCHES => {
                self.branches.push(branch);
                self.branches.len() - 1
            }
            None => return self.omitted = self.omitted.lowered_to(branch.lower_bound),
        };
        self.branches[slot] = branch;
        self.waiting.push(self.priority(slot, goal));
    }

    /// The next layout that the goal may be after, with its bound. `None` if there is none, or the
    /// budget is spent.
    pub(crate) fn pop(&mut self, goal: &Goal, budget: &Budget) -> Option<(Layout, Point)> {
        while let Some(&Reverse((.., slot))) = self.waiting.peek() {
            let branch = self.branches[slot];
            if !goal.admits(branch.lower_bound) {
                self.waiting.pop();
                if goal.widest().admits(branch.lower_bound) {
                    &mut self.set_aside
                } else {
                    &mut self.free_slots
                }
                .push(slot);
                continue;
            }
            if budget.is_spent() {
                return None;
            }
            self.waiting.pop();
            self.free_slots.push(slot);
            match (branch.stage, branch.chosen.iter().position(Option::is_none)) {
                (Stage::Formula, _) => self.apply_formula(branch, goal, budget),
                (Stage::Padding, _) => self.split_paddings(branch, goal),
                (Stage::Relaxation, _) => self.apply_relaxation(branch, goal, budget),
                (Stage::Skips, Some(operand)) => self.split_skips(branch, operand, goal, budget),
                (Stage::Skips, None) => return Some((self.layout(&branch), branch.lower_bound)),
            }
        }
        None
    }

    fn layout(&self, branch: &Branch) -> Layout {
        let skipped =
            [0, 1, 2].map(|operand| self.choices[operand][usize::from(branch.chosen[operand].unwrap_or(0))]);
        Layout {
            unrolling: self.candidates[branch.candidate].unrolling.clone(),
            variant: Variant { sizes: branch.paddings.sizes, skipped },
        }
    }

    fn formula(&self, branch: &Branch, budget: &Budget) -> Option<Formula<'a>> {
        // Without a bound that rises with the sizes, unlimited padding would have no end.
        if !budget.is_on(switches::CASE_FORMULAS) && branch.paddings.growing == Dims::NONE {
            return None;
        }
        budget.spend(FORMULA_WORK * self.choices.iter().map(Vec::len).max().unwrap_or(1) as u64);
        Some(Formula::new(self.problem, &self.candidates[branch.candidate].unrolling, branch.paddings))
    }

    fn apply_formula(&mut self, mut branch: Branch, goal: &Goal, budget: &Budget) {
        if let Some(formula) = self.formula(&branch, budget) {
            branch.lower_bound = branch.lower_bound.raised_to(formula.bound([None; 3]));
        }
        branch.stage = if branch.paddings.growing == Dims::NONE { Stage::Relaxation } else { Stage::Padding };
        self.push(branch, goal);
    }

    fn split_paddings(&mut self, branch: Branch, goal: &Goal) {
        let unrolling = &self.candidates[branch.candidate].unrolling;
        let mut parts = vec![Paddings { growing: Dims::NONE, ..branch.paddings }];
        parts.extend(branch.paddings.larger(unrolling, &self.greatest));
        for paddings in parts {
            let cycles = self.candidates[branch.candidate].unrolling.temporal(&paddings.sizes).iterations();
            let lower_bound = branch.lower_bound.raised_to(Point { energy: 0.0, time: cycles as f64 });
            self.push(Branch { paddings, stage: Stage::Formula, lower_bound, ..branch }, goal);
        }
    }

    /// Raises the branch's bound on energy, where that can spare a graph.
    fn relax(&mut self, branch: &mut Branch, goal: &Goal, budget: &Budget) {
        let is_alone = self.waiting.is_empty() && self.choices.iter().all(|own| own.len() == 1);
        if is_alone || !goal.weighs_energy() || !budget.is_on(switches::ENERGY_RELAXATION) {
            return;
        }
        let (candidate, sizes) = (branch.candidate, branch.paddings.sizes);
        if self.relaxation.as_ref().is_none_or(|kept| (kept.0, kept.1) != (candidate, sizes)) {
            let unrolling = &self.candidates[candidate].unrolling;
            self.relaxation = Some((
                candidate,
                sizes,
                Relaxation::new(self.problem, unrolling, sizes, &self.choices, budget),
            ));
        }
        if let Some((.., Some(relaxation))) = &self.relaxation {
            let energy = relaxation.least_energy(branch.chosen.map(|choice| choice.map(usize::from)), budget);
            let bound = if energy.is_finite() { Point { energy, time: 0.0 } } else { Point::INFINITE };
            branch.lower_bound = branch.lower_bound.raised_to(bound);
        }
    }

    fn apply_relaxation(&mut self, mut branch: Branch, goal: &Goal, budget: &Budget) {
        self.relax(&mut branch, goal, budget);
        self.push(Branch { stage: Stage::Skips, ..branch }, goal);
    }

    fn split_skips(&mut self, branch: Branch, operand: usize, goal: &Goal, budget: &Budget) {
        let formula = self.formula(&branch, budget);
        for choice in 0..self.choices[operand].len() as u8 {
            let mut part = branch;
            part.chosen[operand] = Some(choice);
            if let Some(formula) = &formula {
                part.lower_bound =
                    part.lower_bound.raised_to(formula.bound(part.chosen.map(|own| own.map(usize::from))));
            }
            if goal.admits(part.lower_bound) && !budget.is_spent() {
                self.relax(&mut part, goal, budget);
            }
            self.push(part, goal);
        }
    }
}
