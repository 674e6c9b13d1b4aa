//! Chooses pools under the relaxation, and raises the bound that this proves. HiGHS proves one only
//! where its numbers are small; elsewhere it proposes, and the dynamic programme decides.

use super::dynamic::Programme;
use super::milp::Encoding;
use super::prices::Prices;
use super::relaxation::Relaxation;
use crate::budget::Budget;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::Verdict;
use crate::place::model::choices::Choices;
use crate::place::problem::Problem;
use crate::{Cost, Error};

/// Shares of the budget that is left: for the prices, for HiGHS in `auto` and in `milp`, and for
/// one try of the dynamic programme.
const PRICING_SHARE: f64 = 0.1;
const AUTO_HIGHS_SHARE: f64 = 0.4;
const MILP_HIGHS_SHARE: f64 = 0.8;
const EXACT_SHARE: f64 = 0.5;
/// For the try of the dynamic programme that comes before HiGHS, and for the first after it.
const QUICK_WORK: u64 = 20_000;
const FIRST_EXACT_WORK: u64 = 200_000;
const NO_CHOICE: &str = "no choice of pools meets the capacities, the pins and max_cycles";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// The dynamic programme for as long as it is quick, and then HiGHS.
    Auto,
    Highs,
    Exact,
}

pub(super) struct Assigner<'a> {
    run: &'a Run<'a, Problem>,
    relaxation: Relaxation<'a>,
    prices: Prices,
    method: Method,
    is_exact_quick: bool,
    /// Whether only the dynamic programme can prove the relaxation's optimum, and has yet to.
    awaits_proof: bool,
    /// What its next try gets.
    exact_work: u64,
    /// Pools that meet the relaxation, at less than the best plan's cycles when they were found.
    pub(super) candidate: Option<Vec<usize>>,
}

impl<'a> Assigner<'a> {
    /// Raises the Lagrangian bound. Fails if the relaxation is too large.
    pub(super) fn new(
        run: &'a Run<'a, Problem>,
        choices: &'a Choices<'a>,
        method: Method,
    ) -> Result<Self, Error> {
        let relaxation = Relaxation::new(choices)?;
        let slowest = |buffer| choices.open(buffer).map(|(_, cycles)| cycles).max().unwrap_or(0);
        let most_cycles: u64 = (0..choices.items.len()).map(slowest).sum();
        let target = run.objective().and_then(Cost::as_u64).unwrap_or(most_cycles);
        let prices = Prices::new(&relaxation, target, &run.budget().part(PRICING_SHARE));
        let witness = prices.witness(&relaxation);
        if witness.cycles > most_cycles {
            run.prove_infeasible(NO_CHOICE, Evidence::Search);
        } else if method != Method::Highs {
            run.raise_bound(witness.cycles, Evidence::Search);
        }
        run.details(|details| details.price_bound = Some(witness));
        let is_exact_quick = method == Method::Auto;
        Ok(Self {
            run,
            relaxation,
            prices,
            method,
            is_exact_quick,
            awaits_proof: false,
            exact_work: FIRST_EXACT_WORK,
            candidate: None,
        })
    }

    /// Rules out that all these buffers are in the pool. Only a proof allows that.
    pub(super) fn add_cut(&mut self, pool: usize, buffers: &[usize]) {
        self.relaxation.add_cut(pool, buffers);
        self.candidate = None;
    }

    /// Solves the relaxation as it now stands.
    pub(super) fn solve(&mut self) -> Result<(), Error> {
        self.awaits_proof = false;
        if self.is_exact_quick {
            self.is_exact_quick = self.solve_exactly(&self.run.budget().with_work_cap(QUICK_WORK));
            if self.is_exact_quick {
                return Ok(());
            }
        }
        if self.method == Method::Exact || !self.ask_highs()? {
            self.awaits_proof = true;
            self.try_harder();
        }
        Ok(())
    }

    /// If the relaxation's optimum is still unproved, tries again, with twice the work each time.
    pub(super) fn try_harder(&mut self) {
        if self.awaits_proof {
            let budget = self.run.budget().part(EXACT_SHARE).with_work_cap(self.exact_work);
            self.awaits_proof = !self.solve_exactly(&budget);
        }
        if self.awaits_proof {
            self.exact_work = self.exact_work.saturating_mul(2);
        }
    }

    /// The cycles that a new candidate must beat.
    fn cutoff(&self) -> u64 {
        let of_candidate = self.candidate.as_ref().map(|pools| self.relaxation.choices.total_cycles(pools));
        let of_plan = self.run.objective().and_then(Cost::as_u64);
        of_candidate.into_iter().chain(of_plan).min().unwrap_or(u64::MAX)
    }

    /// Says whether the relaxation's optimum is proved.
    fn solve_exactly(&mut self, budget: &Budget) -> bool {
        let found = Programme::new(&self.relaxation, &self.prices).solve(self.cutoff(), budget);
        match found.bound {
            u64::MAX => self.run.prove_infeasible(NO_CHOICE, Evidence::Search),
            bound => _ = self.run.raise_bound(bound, Evidence::Search),
        }
        if found.pools.is_some() {
            self.candidate = found.pools;
        }
        found.is_exact
    }

    /// Says whether HiGHS's word counts.
    fn ask_highs(&mut self) -> Result<bool, Error> {
        let share = if self.method == Method::Highs { MILP_HIGHS_SHARE } else { AUTO_HIGHS_SHARE };
        let (encoding, best) = (Encoding::new(&self.relaxation), self.run.best());
        let start = best.as_ref().map(|plan| &plan.pools[..]);
        let answer = encoding.solve(start, &self.run.budget().part(share));
        let Some(answer) = self.run.unless_beyond_highs(answer)? else {
            self.method = Method::Exact;
            return Ok(false);
        };
        if let Some(pools) = answer.solution.as_ref().map(|solution| encoding.pools(solution))
            && self.relaxation.admits(&pools)
            && self.relaxation.choices.total_cycles(&pools) < self.cutoff()
        {
            self.candidate = Some(pools);
        }
        let evidence = Evidence::of_highs(&answer);
        match (evidence.clone(), answer.whole_bound()) {
            (Some(evidence), _) if answer.verdict == Verdict::Infeasible => {
                self.run.prove_infeasible(NO_CHOICE, evidence);
            }
            (Some(evidence), Some(bound)) => _ = self.run.raise_bound(bound, evidence),
            _ => {}
        }
        if !self.run.is_infeasible() {
            self.run.raise_bound(self.prices.bound(), Evidence::Search);
        }
        Ok(evidence.is_some())
    }
}
