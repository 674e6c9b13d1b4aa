//! What a planner provides, and the driver that runs one: bound, engine, check.

use std::fmt::Debug;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::budget::{Budget, on_large_stack};
use crate::driver::run::{Findings, Run};
use crate::{Cost, Engine, Error, Options, Outcome, Violation, error, milp};

/// Keeps [`Planner`] to this crate, so that it can grow.
pub trait Sealed {
    /// The planner's engines, `auto` first.
    fn engine_list() -> Vec<Engine>;
}

impl<P: Solver> Sealed for P {
    fn engine_list() -> Vec<Engine> {
        P::ENGINES.iter().map(|&(engine, _)| engine).collect()
    }
}

/// A problem that tileplan can solve, and the checker of its plans.
pub trait Planner:
    Sealed + Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema + 'static
{
    /// The decisions.
    type Plan: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + JsonSchema;
    /// The checker's figures for a plan.
    type Metrics: Clone + Debug + Send + Sync + Serialize + JsonSchema;
    /// What engines find beside the plan.
    type Details: Clone + Debug + Default + Send + Sync + Serialize + JsonSchema;

    /// The planner's command name.
    const NAME: &'static str;

    /// Refuses a problem that is malformed or past a limit.
    ///
    /// # Errors
    /// With the field at fault.
    fn validate(&self) -> Result<(), Error>;

    /// Checks a plan for a valid problem and costs it, from the definitions and without any engine.
    ///
    /// # Errors
    /// With the rule that the plan breaks.
    fn check(&self, plan: &Self::Plan) -> Result<Checked<Self::Metrics>, Violation>;

    /// The planner's engines, `auto` first.
    fn engines() -> Vec<Engine> {
        Self::engine_list()
    }
}

/// The checker's word on a valid plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked<M> {
    /// The plan's cost.
    pub objective: Cost,
    /// Its other figures.
    pub metrics: M,
    /// Decides between plans of equal objective; less is better.
    pub(crate) tie_break: Cost,
}

impl<M> Checked<M> {
    pub(crate) fn new(objective: impl Into<Cost>, metrics: M) -> Self {
        Self { objective: objective.into(), metrics, tie_break: Cost::Whole(0) }
    }

    pub(crate) fn ties_by(self, second_objective: impl Into<Cost>) -> Self {
        let tie_break = second_objective.into();
        Self { tie_break, ..self }
    }
}

/// An engine offers plans and bounds to the run until it has a proof or the budget is spent.
pub(crate) type EngineFn<P> = fn(&Run<P>) -> Result<(), Error>;

/// The engines behind a [`Planner`].
pub(crate) trait Solver: Planner {
    /// The one list of engines, `auto` first. The command line, `compare` and the tests walk it.
    const ENGINES: &'static [(Engine, EngineFn<Self>)];

    /// The names of the heuristics and pruning rules that [`Options::without`] can switch off.
    fn switches() -> Vec<&'static str> {
        Vec::new()
    }

    /// The unit of the objective.
    fn unit(&self) -> &str;

    /// Raises the bounds that need no engine, or proves a plain conflict.
    fn prepare(run: &Run<Self>) -> Result<(), Error>;

    /// Raises the greatest bound, or proves the conflict, that any engine of any release credits to a
    /// formula. `check` refutes a stored `formula` claim that goes beyond it.
    fn apply_formulas(run: &Run<Self>) -> Result<(), Error> {
        Self::prepare(run)
    }

    /// The model that `--write-model` writes.
    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error>;
}

pub(crate) fn engine_fn<P: Solver>(engine: Engine) -> Result<EngineFn<P>, Error> {
    let found = P::ENGINES.iter().find(|&&(name, _)| name == engine);
    found.map(|&(_, run)| run).ok_or_else(|| {
        let choices = error::suggestion("", P::engines().iter().map(Engine::to_string));
        Error::usage(format_args!("{} has no engine `{engine}`; {choices}", P::NAME))
    })
}

/// Solves a problem under a caller's options.
pub(crate) fn solve<P: Solver>(problem: P, options: &Options) -> Result<Outcome<P>, Error> {
    solve_within(problem, options.engine, &Budget::new(options))
}

/// Solves a problem as one part of a larger job.
pub(crate) fn solve_within<P: Solver>(
    problem: P,
    engine: Engine,
    budget: &Budget,
) -> Result<Outcome<P>, Error> {
    let mut attempt = Attempt::new(problem, engine)?;
    attempt.advance(budget)?;
    Ok(attempt.finish())
}

/// Checks and bounds without an engine: `look` hands in the plan that is given, and whatever bounds
/// it can find.
pub(crate) fn assess<P: Solver>(
    problem: P,
    engine: Engine,
    budget: &Budget,
    look: impl FnOnce(&Run<P>) -> Result<(), Error>,
) -> Result<Outcome<P>, Error> {
    let mut attempt = Attempt::new(problem, engine)?;
    attempt.take_turn(budget, look)?;
    Ok(attempt.finish())
}

/// A problem being solved. A later call to `advance` keeps the earlier plan and bounds.
pub(crate) struct Attempt<P: Solver> {
    problem: P,
    engine: Engine,
    findings: Findings<P>,
    prepared: bool,
    seconds: f64,
    work: u64,
    pub(crate) stopped_by: Option<crate::Stop>,
}

impl<P: Solver> Attempt<P> {
    pub(crate) fn new(problem: P, engine: Engine) -> Result<Self, Error> {
        engine_fn::<P>(engine)?;
        problem.validate()?;
        Ok(Self {
            problem,
            engine,
            findings: Findings::default(),
            prepared: false,
            seconds: 0.0,
            work: 0,
            stopped_by: None,
        })
    }

    pub(crate) fn advance(&mut self, budget: &Budget) -> Result<(), Error> {
        let is_first_turn = !std::mem::replace(&mut self.prepared, true);
        let engine = engine_fn::<P>(self.engine)?;
        self.take_turn(budget, |run| {
            if is_first_turn {
                P::prepare(run)?;
            }
            if run.is_infeasible() { Ok(()) } else { engine(run) }
        })
    }

    fn take_turn(
        &mut self,
        budget: &Budget,
        work: impl FnOnce(&Run<P>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let budget = budget.with_work_cap(u64::MAX);
        let run = Run::new(&self.problem, &self.findings, &budget);
        on_large_stack(|| work(&run))?;
        self.stopped_by = budget.stop().filter(|_| !run.is_settled());
        self.seconds += started.elapsed().as_secs_f64();
        self.work += budget.work_done();
        Ok(())
    }

    /// Of the best plan so far.
    pub(crate) fn objective(&self) -> Option<Cost> {
        self.findings.objective()
    }

    pub(crate) fn finish(self) -> Outcome<P> {
        let mut outcome = self.findings.into_outcome(self.problem, self.engine);
        outcome.summary.seconds = self.seconds;
        outcome.summary.work = self.work;
        outcome.summary.stopped_by = self.stopped_by;
        outcome
    }
}
