//! Where engines hand in plans and bounds. Every plan passes the checker here, and a bound
//! above a checked plan is caught here.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::evidence::Evidence;
use crate::budget::Budget;
use crate::options::{Progress, ProgressSink};
use crate::outcome::FORMAT;
use crate::{BoundBy, Checked, Cost, Engine, Error, ErrorKind, Outcome, Planner, Status, Summary, Violation};

struct State<P: Planner> {
    best: Option<(P::Plan, Checked<P::Metrics>)>,
    /// The greatest bound of each method, so that a faulty one can be dropped alone.
    bounds: Vec<(Cost, BoundBy)>,
    conflict: Option<(String, BoundBy)>,
    /// See [`Run::withhold_optimality`].
    is_stand_in: bool,
    details: P::Details,
    notes: Vec<String>,
}

impl<P: Planner> State<P> {
    fn objective(&self) -> Option<Cost> {
        self.best.as_ref().map(|(_, checked)| checked.objective)
    }

    /// Among equal bounds, the one that was proved first.
    fn bound(&self) -> Option<(Cost, BoundBy)> {
        let greater = |a: (Cost, BoundBy), b: (Cost, BoundBy)| if b.0 > a.0 { b } else { a };
        self.bounds.iter().copied().reduce(greater)
    }

    fn status(&self) -> Status {
        match self.conflict {
            Some(_) => Status::Infeasible,
            None => Status::derive(self.objective(), self.bound().map(|(bound, _)| bound)),
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A fault of ours fails every test, and in a release is withdrawn and reported.
    fn fault(&mut self, fault: String) {
        debug_assert!(false, "{fault}");
        self.note(format!("internal fault, please report it: {fault}"));
    }

    fn withdraw_false_claims(&mut self) {
        let Some(objective) = self.objective() else {
            return;
        };
        while let Some(index) = self.bounds.iter().position(|(bound, _)| bound.exceeds(objective)) {
            let (bound, by) = self.bounds.remove(index);
            self.fault(format!("the {by} bound {bound} is above a checked plan of {objective}"));
        }
        if let Some((reason, by)) = self.conflict.take() {
            self.fault(format!("a checked plan refutes the {by} conflict \"{reason}\""));
        }
    }
}

/// All that is known of one problem so far.
pub(super) struct Findings<P: Planner>(Mutex<State<P>>);

impl<P: Planner> Default for Findings<P> {
    fn default() -> Self {
        Self(Mutex::new(State {
            best: None,
            bounds: Vec::new(),
            conflict: None,
            is_stand_in: false,
            details: P::Details::default(),
            notes: Vec::new(),
        }))
    }
}

impl<P: Planner> Findings<P> {
    pub(super) fn into_outcome(self, problem: P, engine: Engine, unit: String) -> Outcome<P> {
        let mut state = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(objective) = state.objective().filter(|_| state.is_stand_in) {
            state.bounds.retain(|(bound, _)| !bound.matches(objective));
        }
        let (status, objective) = (state.status(), state.objective());
        // Rounding may leave a real bound a hair above the objective that it proves.
        let capped = |bound| objective.filter(|&least| least <= bound).unwrap_or(bound);
        let (lower_bound, bound_by) = state.bound().map(|(bound, by)| (capped(bound), by)).unzip();
        let (reason, conflict_by) = state.conflict.unzip();
        let (plan, checked) = state.best.unzip();
        Outcome {
            summary: Summary {
                format: FORMAT,
                planner: P::NAME.into(),
                name: None,
                repeats: None,
                engine,
                status,
                objective,
                lower_bound: lower_bound.filter(|_| reason.is_none()),
                unit,
                bound_by: conflict_by.or(bound_by),
                reason,
                seconds: 0.0,
                work: 0,
                stopped_by: None,
                notes: state.notes,
            },
            metrics: checked.map(|checked| checked.metrics),
            details: state.details,
            problem,
            plan,
        }
    }
}

/// An engine's view of a run. Threads may share it.
pub(crate) struct Run<'a, P: Planner> {
    problem: &'a P,
    findings: &'a Findings<P>,
    budget: Budget,
    progress: Option<ProgressSink>,
}

impl<'a, P: Planner> Run<'a, P> {
    pub(super) fn new(problem: &'a P, findings: &'a Findings<P>, budget: &Budget) -> Self {
        Self {
            problem,
            findings,
            // Sub-problems that an engine solves must not report their figures as this run's.
            budget: budget.with_progress(None),
            progress: budget.progress().cloned(),
        }
    }

    /// The same run, for a stage with a smaller budget.
    pub(crate) fn with_budget(&self, budget: Budget) -> Self {
        Self { problem: self.problem, findings: self.findings, budget, progress: self.progress.clone() }
    }

    pub(crate) fn problem(&self) -> &'a P {
        self.problem
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// For an engine that has progress to report before it has a plan.
    pub(crate) fn progress(&self) -> Option<&ProgressSink> {
        self.progress.as_ref()
    }

    fn state(&self) -> MutexGuard<'a, State<P>> {
        self.findings.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn changed(&self, state: &mut State<P>) {
        state.withdraw_false_claims();
        if let Some(sink) = &self.progress {
            sink.report(Progress::Gap {
                objective: state.objective(),
                lower_bound: state.bound().map(|(bound, _)| bound),
            });
        }
    }

    /// Hands in a plan that the engine holds to be valid, and says whether it is the new best.
    pub(crate) fn offer(&self, plan: P::Plan) -> bool {
        self.try_offer(plan).unwrap_or_else(|violation| {
            self.state().fault(format!("the checker rejected an engine's plan: {violation}"));
            false
        })
    }

    /// Hands in a plan that may be invalid, such as a user's hint or a rounded solution.
    pub(crate) fn try_offer(&self, plan: P::Plan) -> Result<bool, Violation> {
        let checked = self.problem.check(&plan)?;
        let rank = |checked: &Checked<P::Metrics>| (checked.objective, checked.tie_break);
        let mut state = self.state();
        let is_better = state.best.as_ref().is_none_or(|(_, best)| rank(&checked) < rank(best));
        if is_better {
            state.best = Some((plan, checked));
            self.changed(&mut state);
        }
        Ok(is_better)
    }

    /// A copy of the best plan so far.
    pub(crate) fn best(&self) -> Option<P::Plan> {
        self.state().best.as_ref().map(|(plan, _)| plan.clone())
    }

    /// The checker's figures for the best plan so far.
    pub(crate) fn best_metrics(&self) -> Option<P::Metrics> {
        self.state().best.as_ref().map(|(_, checked)| checked.metrics.clone())
    }

    pub(crate) fn objective(&self) -> Option<Cost> {
        self.state().objective()
    }

    pub(crate) fn lower_bound(&self) -> Option<Cost> {
        self.state().bound().map(|(bound, _)| bound)
    }

    /// Claims that no plan in the whole space costs less, and says whether that is news.
    pub(crate) fn raise_bound(&self, bound: impl Into<Cost>, evidence: Evidence) -> bool {
        let (bound, by) = (bound.into(), evidence.bound_by());
        let mut state = self.state();
        let is_news = bound.as_f64().is_finite() && state.bound().is_none_or(|(known, _)| bound > known);
        if is_news {
            state.bounds.retain(|&(_, method)| method != by);
            state.bounds.push((bound, by));
            self.changed(&mut state);
        }
        is_news
    }

    /// Claims that the whole space holds nothing better than the best plan, or, with none, nothing.
    pub(crate) fn prove_optimal(&self, evidence: Evidence) {
        match self.objective() {
            Some(_) if self.is_settled() => {}
            Some(objective) => _ = self.raise_bound(objective, evidence),
            None => self.prove_infeasible("no plan meets all the constraints", evidence),
        }
    }

    /// Claims that no plan exists. The first reason given stands.
    pub(crate) fn prove_infeasible(&self, reason: impl ToString, evidence: Evidence) {
        let mut state = self.state();
        state.conflict.get_or_insert_with(|| (reason.to_string(), evidence.bound_by()));
        self.changed(&mut state);
    }

    /// For a problem that only stands in for the user's, which may allow fewer plans. Its best plan may
    /// not be one of those, so a bound that would make it optimal is left out of the outcome.
    pub(crate) fn withhold_optimality(&self) {
        self.state().is_stand_in = true;
    }

    pub(crate) fn is_infeasible(&self) -> bool {
        self.state().conflict.is_some()
    }

    /// Whether the best plan is proved optimal, or the problem infeasible.
    pub(crate) fn is_settled(&self) -> bool {
        matches!(self.state().status(), Status::Optimal | Status::Infeasible)
    }

    /// Whether there is a gap left and budget to work on it.
    pub(crate) fn should_go_on(&self) -> bool {
        !self.is_settled() && !self.budget.is_spent()
    }

    /// Tells the user something, once.
    pub(crate) fn note(&self, note: impl ToString) {
        self.state().note(note.to_string());
    }

    /// A model that is too large for HiGHS, or has numbers that it would misread, is no error: the
    /// run keeps what it has, with a note.
    pub(crate) fn unless_beyond_highs<T>(&self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Solver) => {
                self.note(format_args!("HiGHS could not take the model: {error}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Says how large a space is whose enumeration met a limit. `size` is such as "10^9 orders".
    pub(crate) fn note_unfinished_enumeration(&self, size: impl Display) {
        self.note(format_args!("there are {size}, too many to enumerate within the limit"));
    }

    /// Reads or changes the details. `visit` must not call back into the run.
    pub(crate) fn details<T>(&self, visit: impl FnOnce(&mut P::Details) -> T) -> T {
        visit(&mut self.state().details)
    }
}
