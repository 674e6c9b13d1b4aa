//! What a planner's engines provide, and the driver that runs one: bound, engine, check.

use std::time::Instant;

use crate::budget::{Budget, on_large_stack};
use crate::driver::run::{Findings, Run};
use crate::planner::{Planner, Sealed};
use crate::{Engine, Error, Options, Outcome, error, milp};

impl<P: Solver> Sealed for P {
    fn engine_list() -> Vec<Engine> {
        P::ENGINES.iter().map(|&(engine, _)| engine).collect()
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

    pub(crate) fn finish(self) -> Outcome<P> {
        let unit = self.problem.unit().into();
        let mut outcome = self.findings.into_outcome(self.problem, self.engine, unit);
        outcome.summary.seconds = self.seconds;
        outcome.summary.work = self.work;
        outcome.summary.stopped_by = self.stopped_by;
        outcome
    }
}
