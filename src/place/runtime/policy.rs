//! What `tileplan place` does differently for a TensorFlow Lite model.

use crate::budget::Budget;
use crate::driver::planner::{Solver, assess, solve_within};
use crate::place::problem::{Plan, Problem};
use crate::{Engine, Error, Outcome};

const UNCOUNTED: &str = "kernel scratch buffers and the arena's persistent tail are not counted; the runtime \
                         adds them, so measure the arena on the target";

pub(crate) struct Model {
    own_plan: Option<Vec<Option<u64>>>,
    /// What the runtime reaches without a plan.
    greedy_peak: u64,
}

impl Model {
    /// `problem` is the model's own, before any flag has changed it.
    pub(crate) fn new(own_plan: Option<Vec<Option<u64>>>, problem: &Problem) -> Self {
        Self { own_plan, greedy_peak: problem.peak_of_greedy_by_size() }
    }

    /// The peak of the tensors that the model's own plan pins. With pools that plan has no say.
    fn own_peak(&self, problem: &Problem) -> Option<u64> {
        let offsets = self.own_plan.as_ref().filter(|_| problem.pools.is_empty())?;
        let tops =
            problem.buffers.iter().zip(offsets).filter_map(|(buffer, offset)| Some((*offset)? + buffer.size));
        Some(tops.max().unwrap_or(0))
    }

    pub(crate) fn own_plan_serves(&self, problem: &Problem) -> bool {
        self.own_peak(problem).is_some_and(|peak| problem.capacity.is_none_or(|capacity| peak <= capacity))
    }

    fn beats_greedy(&self, outcome: &Outcome<Problem>) -> bool {
        outcome.metrics.as_ref().is_some_and(|metrics| metrics.peak < self.greedy_peak)
    }

    pub(crate) fn solve(
        &self,
        problem: Problem,
        engine: Engine,
        budget: &Budget,
    ) -> Result<Outcome<Problem>, Error> {
        let is_planned = self.own_peak(&problem).is_some();
        let mut outcome = if is_planned {
            self.report_own_plan(problem, engine, budget)?
        } else {
            solve_within(problem, engine, budget)?
        };
        if !is_planned && outcome.plan.is_some() && outcome.problem.pools.is_empty() {
            let greedy = self.greedy_peak;
            outcome.summary.notes.push(match self.beats_greedy(&outcome) {
                true => format!("the runtime's own greedy needs {greedy} bytes; --output FILE.tflite attaches this plan"),
                false => format!("the runtime's own greedy needs only {greedy} bytes, so no plan is attached to a .tflite copy"),
            });
        }
        outcome.summary.notes.push(UNCOUNTED.into());
        Ok(outcome)
    }

    /// Has the checker, and no engine, look at the model's own plan.
    fn report_own_plan(
        &self,
        problem: Problem,
        engine: Engine,
        budget: &Budget,
    ) -> Result<Outcome<Problem>, Error> {
        assess(problem, engine, budget, |run| {
            let peak = self.own_peak(run.problem()).unwrap_or(0);
            run.note(format_args!(
                "the model already has an offline plan, which reaches {peak} bytes; it is not replanned"
            ));
            let offsets: Option<Vec<u64>> = self.own_plan.iter().flatten().copied().collect();
            match offsets.map(|offsets| run.try_offer(Plan::new(offsets))) {
            Some(Ok(_)) => Problem::prepare(run)?,
            Some(Err(violation)) => run.note(format_args!(
                "that plan is not confirmed, though an NPU compiler may overlap tensors on purpose: {violation}"
            )),
            None => run.note("that plan leaves some tensors to the runtime"),
        }
            Ok(())
        })
    }

    pub(crate) fn facts(&self, problem: &Problem) -> (&'static str, u64) {
        self.own_peak(problem).map_or(("runtime's greedy", self.greedy_peak), |peak| ("its own plan", peak))
    }

    /// The plan, if attaching it gains anything.
    pub(crate) fn plan_to_attach<'a>(&self, outcome: &'a Outcome<Problem>) -> Option<&'a Plan> {
        outcome.plan.as_ref().filter(|_| self.own_plan.is_none() && self.beats_greedy(outcome))
    }
}
