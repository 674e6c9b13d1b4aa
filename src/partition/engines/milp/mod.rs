//! The engine `milp`: outer approximation with HiGHS.
//!
//! The model never overprices a plan. Each round asks HiGHS for a plan that may beat the best one,
//! costs it exactly, forbids it and adds tangents at it. The round that finds nothing is the proof.
//! The solver's tolerances can only admit more plans, so they cost rounds and not correctness.

mod cases;
mod model;
mod terms;

use self::cases::Case;
use self::model::{Encoding, Question};
use super::space::{Choice, Space};
use super::{auto, conflict, swap};
use crate::Error;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::{Model, Settings, Verdict};
use crate::partition::model::goal::{Figures, Goal, Objective};
use crate::partition::problem::Problem;
use crate::tolerance::partition::{BOUND_SLACK, HIGHS_FEASIBILITY};

/// The descent for a first plan gets this part of the time.
const DESCENT_SHARE: f64 = 0.25;
/// A term's cost in the objective. It keeps HiGHS's absolute tolerances small beside the terms.
const TERM_COST: f64 = 1000.0;
/// HiGHS's word counts on up to this many tiles. On more, half a tile is too close to its tolerance in
/// the row of logarithms. `docs/design/partition.md` has the experiment.
const TRUSTED_TILES: u64 = 1 << 16;
/// Beyond that, HiGHS gets this part of the budget, and the native search the rest.
const UNTRUSTED_SHARE: f64 = 0.5;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let space = Space::new(run.problem());
    let mut proof = Proof::start(&space, run.problem().goal(), run.budget());
    let is_trusted = space.tiles <= TRUSTED_TILES;
    let ended = proof.complete(&run.budget().part(if is_trusted { 1.0 } else { UNTRUSTED_SHARE }));
    if let Some((choice, _)) = proof.best {
        run.offer(space.plan(choice));
    }
    match (run.unless_beyond_highs(ended)?, proof.bound) {
        (Some(Ending::Closed(Some(evidence))), _) => conflict::conclude(run, &space, evidence),
        _ if !is_trusted => {
            run.note(
                "there are too many tiles for HiGHS's bound to count, so the native search gives the bound",
            );
            return auto::run(run);
        }
        (_, Some((bound, evidence))) => _ = run.raise_bound(bound, evidence),
        (_, None) => {}
    }
    auto::ensure_plan(run, &space);
    Ok(())
}

/// Whether the bounds of single options show that no plan is within the limits.
pub(super) fn rules_out_every_option(space: &Space, goal: Goal, budget: &Budget) -> bool {
    let Ok(mut cases) = cases::all_cases(space, goal.limits, budget) else {
        return false;
    };
    cases::prune(&mut cases, goal.limits, budget);
    cases.is_empty()
}

/// The model of the last round, with the best plan let back in at its exact cost. If the rounds
/// end within the budget, its optimum is the problem's; otherwise it is a lower bound.
pub(crate) fn integer_model(problem: &Problem, budget: &Budget) -> Result<Model, Error> {
    let (space, budget) = (Space::new(problem), budget.part(0.5));
    let mut proof = Proof::start(&space, problem.goal(), &budget);
    proof.settle(Stage::Objective, &budget)?;
    let mut question = proof.question(Stage::Objective);
    question.caps = question.scales;
    let unlimited =
        Figures { cycles: Figures::UNLIMITED, temp_bytes: Figures::UNLIMITED, tiles: space.tiles };
    let mut cases =
        cases::all_cases(&space, if proof.best.is_some() { question.caps } else { unlimited }, &budget)?;
    // With no plan, pruning could leave an empty model, which would show nothing.
    if proof.best.is_some() {
        cases::prune(&mut cases, question.caps, &budget);
    }
    Model::require_size(entry_estimate(&cases))?;

    let mut encoding = Encoding::new(&space, &cases, question, &proof.visited);
    let (figure, scale) = (question.minimise, question.scales[question.minimise].max(1) as f64);
    let objective = encoding.model.integer(figure, 0.0, scale);
    encoding.model.set_cost(objective, 1.0);
    let terms = encoding.objective_terms.iter().map(|&term| (term, -1.0));
    encoding.model.at_least("sum_of_terms", terms.chain([(objective, 1.0 / scale)]), 0.0);
    for &choice in &proof.visited {
        let is_as_good = space.figures(choice).is_some_and(|figures| figures.is_within(question.caps));
        match encoding.binaries_of(choice) {
            Some(binaries) if is_as_good => {
                let chosen = binaries.into_iter().map(|column| (column, -scale));
                encoding.model.at_least("exact_cost", chosen.chain([(objective, 1.0)]), -3.0 * scale);
            }
            _ => encoding.forbid(choice),
        }
    }
    Ok(encoding.model)
}

fn entry_estimate(cases: &[Case]) -> u128 {
    let options: usize = cases.iter().flat_map(|case| &case.axes).map(Vec::len).sum();
    (options * (terms::TERM_NAMES.len() + 3)) as u128
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Objective,
    /// The objective is held at its optimum, and the second objective is minimised.
    TieBreak,
}

/// How the rounds of a stage ended.
enum Ending {
    /// Nothing beats the best plan. There is no evidence where HiGHS's word does not count.
    Closed(Option<Evidence>),
    /// A limit came first.
    Stopped,
}

struct Proof<'a> {
    space: &'a Space,
    goal: Goal,
    best: Option<(Choice, Figures)>,
    /// The plans that have been costed exactly. None beats `best`.
    visited: Vec<Choice>,
    /// On the objective.
    bound: Option<(u64, Evidence)>,
}

impl<'a> Proof<'a> {
    fn start(space: &'a Space, goal: Goal, budget: &Budget) -> Self {
        // A work limit must not cut the descent short: without a plan to prune by, one node can take seconds.
        let descent = budget.detached(None).part(DESCENT_SHARE);
        let best = swap::descend_from_starts(space, goal, &descent);
        budget.spend(descent.work_done());
        Self { space, goal, best, visited: best.iter().map(|&(choice, _)| choice).collect(), bound: None }
    }

    fn question(&self, stage: Stage) -> Question {
        let (mut scales, [objective, second_objective, _]) =
            (self.goal.limits, self.goal.objective.priorities());
        let Some((_, best)) = self.best else {
            // Any plan will do, and the limit that is hard to meet leads to one.
            let minimise =
                if scales.cycles == Figures::UNLIMITED { Objective::Memory } else { Objective::Cycles };
            return Question { minimise, caps: scales, scales };
        };
        let minimise = if stage == Stage::Objective { objective } else { second_objective };
        (scales[objective], scales[minimise]) = (best[objective], best[minimise]);
        let mut caps = scales;
        // Ties in cycles are rare, so visiting them is cheaper than a second proof.
        if objective != Objective::Cycles {
            caps[minimise] -= 1;
        }
        Question { minimise, caps, scales }
    }

    /// Settles the objective, and then its ties.
    fn complete(&mut self, budget: &Budget) -> Result<Ending, Error> {
        let ending = self.settle(Stage::Objective, budget)?;
        // Under `cycles` the first proof has visited all ties already.
        if matches!(ending, Ending::Closed(_))
            && self.best.is_some()
            && self.goal.objective != Objective::Cycles
        {
            self.settle(Stage::TieBreak, budget)?;
        }
        Ok(ending)
    }

    /// Runs rounds until nothing can beat the best plan at this stage.
    fn settle(&mut self, stage: Stage, budget: &Budget) -> Result<Ending, Error> {
        if budget.is_spent() {
            return Ok(Ending::Stopped);
        }
        let (mut cases, mut pruned_for) =
            (cases::all_cases(self.space, self.question(stage).scales, budget)?, None);
        let is_trusted = self.space.tiles <= TRUSTED_TILES;
        let settings = Settings { tolerance: HIGHS_FEASIBILITY, is_trusted, ..Settings::default() };
        loop {
            let question = self.question(stage);
            // The best plan's options stay, so that HiGHS has the last word on its optimality.
            if pruned_for != Some(question.scales) {
                pruned_for = Some(question.scales);
                cases::prune(&mut cases, question.scales, budget);
            }
            if cases.is_empty() {
                return Ok(Ending::Closed(Some(Evidence::Formula)));
            }
            if budget.is_spent() {
                return Ok(Ending::Stopped);
            }
            Model::require_size(entry_estimate(&cases))?;
            let mut encoding = Encoding::new(self.space, &cases, question, &self.visited);
            self.visited.iter().for_each(|&choice| encoding.forbid(choice));
            encoding.objective_terms.iter().for_each(|&term| encoding.model.set_cost(term, TERM_COST));
            let answer = encoding.model.solve(&settings, budget)?;
            if answer.verdict == Verdict::Infeasible {
                return Ok(Ending::Closed(Evidence::of_highs(&answer)));
            }
            if let (Some(bound), Some(evidence)) = (answer.bound(), Evidence::of_highs(&answer))
                && question.minimise == self.goal.objective
            {
                // The model holds only the plans below the scale that have not been visited.
                let share = (bound / TERM_COST - BOUND_SLACK).min(1.0);
                let bound = (share * question.scales[question.minimise] as f64) as u64;
                if self.bound.as_ref().is_none_or(|&(known, _)| known < bound) {
                    self.bound = Some((bound, evidence));
                }
            }
            match answer.solution.and_then(|solution| encoding.decode(&solution)) {
                Some(choice) if !self.visited.contains(&choice) => self.visit(choice),
                _ => return Ok(Ending::Stopped),
            }
        }
    }

    fn visit(&mut self, choice: Choice) {
        self.visited.push(choice);
        if let Some(figures) =
            self.space.figures(choice).filter(|figures| figures.is_within(self.goal.limits))
            && self.best.is_none_or(|(_, best)| self.goal.rank(figures) < self.goal.rank(best))
        {
            self.best = Some((choice, figures));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::RngExt;

    use super::*;
    use crate::Options;
    use crate::partition::engines::exhaustive;
    use crate::partition::{Convolution, FieldDimension, Target};

    fn budget() -> Budget {
        Budget::new(&Options::default().with_time_limit(Duration::from_secs(600)))
    }

    /// Small problems under each objective, with the rank of their best plan.
    fn problems() -> impl Iterator<Item = (Problem, Option<[u64; 2]>)> {
        let mut rng = budget().rng(1);
        Objective::ALL.into_iter().cycle().take(36).map(move |objective| {
            let mut size = |most: u64| rng.random_range(1..=most);
            let field = vec![FieldDimension::new(9, 9, size(3), 1); size(2) as usize];
            let layer = Convolution::new(size(4), size(200), size(100), field).with_groups(size(2));
            let target = Target { tiles: size(40), ..Target::read("mk2").unwrap() };
            let (memory_limit_bytes, max_cycles) = (Some(size(60_000)), Some(size(400_000)));
            let problem =
                Problem { objective, memory_limit_bytes, max_cycles, ..Problem::new(layer, target) };
            let (space, goal) = (Space::new(&problem), problem.goal());
            let fitting = exhaustive::plans(&space).filter(|(_, figures)| figures.is_within(goal.limits));
            let best = fitting.map(|(_, figures)| goal.rank(figures)).min();
            (problem, best.map(|[first, second, _]| [first, second]))
        })
    }

    /// The descent nearly always starts the rounds at the optimum, which would hide a model that cuts it off.
    #[test]
    fn the_rounds_find_the_optimum_without_a_first_plan() {
        for (problem, optimum) in problems() {
            let (space, goal) = (Space::new(&problem), problem.goal());
            let mut proof = Proof { space: &space, goal, best: None, visited: Vec::new(), bound: None };
            assert!(matches!(proof.complete(&budget()).unwrap(), Ending::Closed(Some(_))));
            let found = proof.best.map(|(_, figures)| goal.rank(figures));
            assert_eq!(found.map(|[first, second, _]| [first, second]), optimum, "{problem:?}");
        }
    }
}
