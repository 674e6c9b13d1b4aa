//! Runs HiGHS on a thread that can be left behind, since it may overrun its own time limit.
#![allow(unsafe_code, reason = "callbacks and the node count are only in HiGHS's C API")]

use std::ffi::{c_char, c_int, c_void};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use good_lp::{Expression, ProblemVariables, SolverModel, constraint, variable};
use highs::{HighsModelStatus, HighsSolutionStatus, SolvedModel};
use highs_sys::{HighsCallbackDataIn, HighsCallbackDataOut};

use super::left_behind::{LEFT_BEHIND, MOST_LEFT_BEHIND};
use super::model::{Model, Sense};
use super::settings::Settings;
use crate::Error;
use crate::budget::{Budget, WORKER_STACK_BYTES};

/// `kHighsCallbackMipImprovingSolution`
const ON_BETTER_SOLUTION: c_int = 4;
/// `kHighsCallbackMipInterrupt`
const ON_POLL: c_int = 6;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long HiGHS gets to stop by itself once the budget is spent.
const GRACE: Duration = Duration::from_millis(100);

/// How HiGHS ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The search tree is closed. Only the bound says what that proves.
    Solved,
    Infeasible,
    /// A limit was met, or HiGHS could not be trusted.
    Stopped,
}

/// HiGHS's own answer, without the model's constant.
#[derive(Clone)]
pub(super) struct Raw {
    pub(super) verdict: Verdict,
    pub(super) values: Option<Vec<f64>>,
    pub(super) bound: Option<f64>,
    pub(super) nodes: u64,
}

impl Raw {
    pub(super) fn stopped() -> Self {
        Self { verdict: Verdict::Stopped, values: None, bound: None, nodes: 0 }
    }

    pub(super) fn infeasible() -> Self {
        Self { verdict: Verdict::Infeasible, ..Self::stopped() }
    }
}

/// One solve, shared by the caller, the worker and HiGHS's callback.
struct Job {
    model: Model,
    settings: Settings,
    second_opinion: bool,
    budget: Budget,
    so_far: Mutex<Raw>,
}

pub(super) fn solve(
    model: &Model,
    settings: &Settings,
    second_opinion: bool,
    budget: &Budget,
) -> Result<Raw, Error> {
    if !LEFT_BEHIND.wait_for_fewer_than(MOST_LEFT_BEHIND, || budget.is_spent()) {
        let stuck = Error::solver("earlier solves have overrun their time limits and still run");
        return if budget.is_spent() { Ok(Raw::stopped()) } else { Err(stuck) };
    }
    let job = Arc::new(Job {
        model: model.clone(),
        settings: settings.clone(),
        second_opinion,
        budget: budget.clone(),
        so_far: Mutex::new(Raw::stopped()),
    });
    let (sender, receiver) = mpsc::channel();
    let worker_job = Arc::clone(&job);
    let worker = thread::Builder::new()
        .stack_size(WORKER_STACK_BYTES / 8)
        .spawn(move || _ = sender.send(worker_job.run()))
        .map_err(|cause| Error::solver(format_args!("cannot start a thread for HiGHS: {cause}")))?;
    loop {
        let is_last_wait = budget.is_spent();
        match receiver.recv_timeout(if is_last_wait { GRACE } else { POLL_INTERVAL }) {
            Ok(answer) => return answer,
            Err(RecvTimeoutError::Timeout) if !is_last_wait => {}
            Err(_) => {
                LEFT_BEHIND.add(worker);
                return Ok(job.so_far().clone());
            }
        }
    }
}

impl Job {
    fn so_far(&self) -> MutexGuard<'_, Raw> {
        self.so_far.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) -> Result<Raw, Error> {
        let mut highs = self.load()?;
        self.configure(&mut highs)?;
        let pointer = highs.as_mut_ptr();
        // SAFETY: `pointer` is a live HiGHS instance, and `self` outlives it: the instance is
        // dropped before this function returns. The callback only reads through the pointer.
        unsafe {
            let job = std::ptr::from_ref(self).cast_mut().cast();
            highs_sys::Highs_setCallback(pointer, Some(on_event), job);
            highs_sys::Highs_startCallback(pointer, ON_BETTER_SOLUTION);
            highs_sys::Highs_startCallback(pointer, ON_POLL);
        }
        Ok(match highs.try_solve() {
            Ok(solved) => self.read(&solved),
            // A numerical failure proves nothing, but the solutions so far can still be checked.
            Err(_) => Raw { bound: None, ..self.so_far().clone() },
        })
    }

    /// good_lp's own `solve` hides the bound, so the model is taken out of it.
    fn load(&self) -> Result<highs::Model, Error> {
        let mut variables = ProblemVariables::new();
        let mut objective = Expression::with_capacity(self.model.column_count());
        let mut columns = Vec::with_capacity(self.model.column_count());
        for spec in &self.model.variables {
            let bounded = variable().min(spec.lower).max(spec.upper);
            let column = variables.add(if spec.is_integer { bounded.integer() } else { bounded });
            objective.add_mul(spec.cost, column);
            columns.push(column);
        }
        let mut problem = variables.minimise(objective).using(good_lp::highs);
        for row in self.model.rows() {
            let mut sum = Expression::with_capacity(row.terms.len());
            for &(column, factor) in row.terms {
                sum.add_mul(factor, columns[column.index()]);
            }
            problem.add_constraint(match row.sense {
                Sense::AtMost => constraint::leq(sum, row.limit),
                Sense::AtLeast => constraint::geq(sum, row.limit),
                Sense::Equal => constraint::eq(sum, row.limit),
            });
        }
        problem.try_into_inner().map_err(Error::solver)
    }

    /// Options set through good_lp would be dropped with it, so they are set here.
    fn configure(&self, highs: &mut highs::Model) -> Result<(), Error> {
        macro_rules! set {
            ($option:literal, $value:expr) => {
                highs
                    .try_set_option($option, $value)
                    .map_err(|_| Error::solver(concat!("HiGHS refused the option ", $option)))?
            };
        }
        let settings = &self.settings;
        let in_range = |count: u64| i32::try_from(count).unwrap_or(i32::MAX);
        let seed = self.budget.seed() % (1 << 30) + u64::from(self.second_opinion);
        // The default relative gap of 1e-4 calls wrong answers optimal.
        set!("mip_rel_gap", 0.0);
        set!("mip_abs_gap", settings.absolute_gap);
        set!("mip_feasibility_tolerance", settings.tolerance);
        set!("threads", 1);
        set!("random_seed", in_range(seed));
        set!("time_limit", self.budget.time_left().as_secs_f64());
        set!("mip_max_nodes", in_range(self.budget.work_left().unwrap_or(u64::MAX)));
        set!("mip_allow_restart", !self.second_opinion);
        let presolve = settings.presolve != self.second_opinion;
        set!("presolve", if presolve { "choose" } else { "off" });
        // It costs several milliseconds a solve, and only looks for a first solution.
        set!("mip_heuristic_run_feasibility_jump", settings.start.is_none() && settings.presolve);
        if let Some(target) = settings.target {
            set!("objective_target", target - self.model.constant);
        }
        if let Some(start) = &settings.start {
            let taken = highs.try_set_solution(Some(&start.0), None, None, None);
            taken.map_err(|_| Error::solver("HiGHS refused the start solution"))?;
        }
        Ok(())
    }

    fn read(&self, solved: &SolvedModel) -> Raw {
        use HighsModelStatus as Ended;
        let mut nodes = 0_i64;
        // SAFETY: the instance is live, the name ends in NUL, and `nodes` is a 64-bit integer.
        unsafe {
            highs_sys::Highs_getInt64InfoValue(solved.as_ptr(), c"mip_node_count".as_ptr(), &raw mut nodes);
        }
        let nodes = u64::try_from(nodes).unwrap_or(0);
        let verdict = match solved.status() {
            Ended::Optimal => Verdict::Solved,
            // Every column is bounded, so the model cannot be unbounded.
            Ended::Infeasible | Ended::UnboundedOrInfeasible => {
                return Raw { nodes, ..Raw::infeasible() };
            }
            Ended::ReachedTimeLimit
            | Ended::ReachedSolutionLimit
            | Ended::ReachedInterrupt
            | Ended::ObjectiveTarget => Verdict::Stopped,
            _ => return Raw { nodes, ..Raw::stopped() },
        };
        let has_solution = solved.primal_solution_status() == HighsSolutionStatus::Feasible;
        // Without an integer column HiGHS solves a linear programme, and leaves the MIP bound at 0.
        let bound = if self.model.variables.iter().any(|variable| variable.is_integer) {
            solved.double_info_value(c"mip_dual_bound").ok()
        } else {
            (verdict == Verdict::Solved).then(|| solved.objective_value())
        };
        Raw {
            verdict,
            // HiGHS may disown its best solution for missing a row by a hair; the checker can still take it.
            values: has_solution
                .then(|| solved.get_solution().columns().to_vec())
                .or_else(|| self.so_far().values.take()),
            bound: bound.filter(|bound| bound.is_finite()),
            nodes,
        }
    }
}

/// Records each better solution and bound, and passes on the wish to stop.
unsafe extern "C" fn on_event(
    event: c_int,
    _message: *const c_char,
    output: *const HighsCallbackDataOut,
    input: *mut HighsCallbackDataIn,
    job: *mut c_void,
) {
    // SAFETY: `job` is the pointer that `Job::run` registered; HiGHS's two are null or valid.
    let pointers = unsafe { (job.cast::<Job>().as_ref(), output.as_ref(), input.as_mut()) };
    let (Some(job), Some(output), input) = pointers else {
        return;
    };
    let mut so_far = job.so_far();
    so_far.nodes = u64::try_from(output.mip_node_count).unwrap_or(0);
    let columns = job.model.column_count();
    let is_whole = usize::try_from(output.mip_solution_size) == Ok(columns);
    if event == ON_BETTER_SOLUTION && is_whole && !output.mip_solution.is_null() {
        // SAFETY: HiGHS points at `mip_solution_size` values for the length of this call.
        let values = unsafe { std::slice::from_raw_parts(output.mip_solution, columns) };
        so_far.values = Some(values.to_vec());
    }
    if let (ON_POLL, Some(input)) = (event, input) {
        so_far.bound = Some(output.mip_dual_bound).filter(|bound| bound.is_finite());
        input.user_interrupt = c_int::from(job.budget.is_spent());
    }
}
