//! Solves a network's layers: equal ones once, in parallel, with the time shared fairly.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::{Budget, in_parallel};
use crate::driver::planner::{Attempt, Solver};
use crate::options::Progress;
use crate::{Cost, Engine, Error, Outcome, Planner, Status, Stop, Summary};

/// A layer that ran out of time starts again only with this many times its earlier share.
const WORTH_A_RESTART: f64 = 1.5;

/// How the layers' objectives make the network's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Total {
    Sum,
    Max,
}

impl Total {
    /// `None` if there are no costs, or one is missing.
    pub(crate) fn of(self, costs: impl IntoIterator<Item = Option<Cost>>) -> Option<Cost> {
        let combine = |a: Cost, b: Cost| match self {
            Self::Sum => a.plus(b),
            Self::Max if b > a => b,
            Self::Max => a,
        };
        costs.into_iter().reduce(|a, b| Some(combine(a?, b?)))?
    }

    /// The weakest status of the layers, with their total objective and bound.
    pub(crate) fn summarise(self, layers: &[&Summary]) -> Option<Summary> {
        let weakest = layers.iter().rev().max_by_key(|layer| layer.status)?;
        let name = weakest.name.as_deref().unwrap_or_default();
        let total = |figure: fn(&Summary) -> Option<Cost>| {
            let runs = |layer: &Summary| if self == Self::Sum { layer.runs() } else { 1 };
            self.of(layers.iter().map(|layer| Some(figure(layer)?.times(runs(layer)))))
        };
        Some(Summary {
            name: None,
            repeats: None,
            objective: total(|layer| layer.objective),
            lower_bound: total(|layer| layer.lower_bound),
            bound_by: match weakest.status {
                Status::Infeasible => weakest.bound_by,
                _ => layers.iter().filter_map(|layer| layer.bound_by).max(),
            },
            reason: weakest.reason.as_ref().map(|reason| format!("layer {name}: {reason}")),
            stopped_by: layers.iter().filter_map(|layer| layer.stopped_by).max(),
            notes: Vec::new(),
            ..(*weakest).clone()
        })
    }
}

/// One result per layer, and their total.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(bound = "P: Planner", rename = "{P}Layers")]
#[non_exhaustive]
pub struct Layers<P: Planner> {
    /// The weakest status of the layers, with their total objective and bound.
    #[serde(flatten)]
    pub summary: Summary,
    /// The layers, in the order given. Each summary has the layer's name.
    pub layers: Vec<Outcome<P>>,
}

impl<P: Planner> Layers<P> {
    /// Counts each layer as often as it runs.
    pub(crate) fn with_repeats(mut self, repeats: impl IntoIterator<Item = u64>, total: Total) -> Self {
        for (layer, runs) in self.layers.iter_mut().zip(repeats) {
            layer.summary.repeats = (runs != 1).then_some(runs);
        }
        if let Some(sums) =
            total.summarise(&self.layers.iter().map(|layer| &layer.summary).collect::<Vec<_>>())
        {
            self.summary.objective = sums.objective;
            self.summary.lower_bound = sums.lower_bound;
        }
        self
    }
}

/// The positions of equal layers, by their first.
pub(crate) fn equal_layers<'a, P: Planner + 'a>(
    layers: impl Iterator<Item = &'a P>,
) -> Result<Vec<Vec<usize>>, Error> {
    let mut groups = IndexMap::<String, Vec<usize>>::new();
    for (position, problem) in layers.enumerate() {
        groups.entry(serde_json::to_string(problem).map_err(Error::input)?).or_default().push(position);
    }
    Ok(groups.into_values().collect())
}

/// Solves named problems. A work limit applies to each distinct layer.
pub(crate) fn solve_layers<P: Solver>(
    named_problems: Vec<(String, P)>,
    total: Total,
    engine: Engine,
    budget: &Budget,
) -> Result<Layers<P>, Error> {
    let started = Instant::now();
    crate::driver::planner::engine_fn::<P>(engine)?;
    let (mut distinct, mut shape_of) = (Vec::new(), vec![0; named_problems.len()]);
    for positions in equal_layers(named_problems.iter().map(|(_, problem)| problem))? {
        positions.iter().for_each(|&position| shape_of[position] = distinct.len());
        let (name, problem) = named_problems[positions[0]].clone();
        let attempt = Attempt::new(problem, engine).map_err(|error| in_layer(error, &name))?;
        distinct.push(Shape { name, attempt, share: Duration::ZERO });
    }

    advance_all(distinct.iter_mut().collect(), budget)?;
    // Layers that started early did not know how much time the others would leave.
    let timed_out = |shape: &&mut Shape<P>| shape.attempt.stopped_by == Some(Stop::TimeLimit);
    let mut open: Vec<_> = distinct.iter_mut().filter(timed_out).collect();
    let share = fair_share(budget, open.len());
    open.retain(|shape| share > shape.share.mul_f64(WORTH_A_RESTART));
    advance_all(open, budget)?;

    let solved: Vec<_> = distinct.into_iter().map(|shape| shape.attempt.finish()).collect();
    let named = |((name, _), shape): ((String, P), usize)| {
        let mut outcome = solved[shape].clone();
        outcome.summary.name = Some(name);
        outcome
    };
    let layers: Vec<_> = named_problems.into_iter().zip(shape_of).map(named).collect();
    let summaries: Vec<_> = layers.iter().map(|layer| &layer.summary).collect();
    let no_layers = || Error::input("the workload has no layer to plan");
    let mut summary = total.summarise(&summaries).ok_or_else(no_layers)?;
    summary.seconds = started.elapsed().as_secs_f64();
    summary.work = solved.iter().map(|outcome| outcome.summary.work).sum();
    Ok(Layers { summary, layers })
}

/// A distinct problem, under the name of its first layer.
struct Shape<P: Solver> {
    name: String,
    attempt: Attempt<P>,
    /// The time that its last turn was given.
    share: Duration,
}

fn in_layer(error: Error, name: &str) -> Error {
    error.in_field(format_args!("layer {name}"))
}

/// The time for the next of `waiting` layers, if each of the others needs as much.
pub(crate) fn fair_share(budget: &Budget, waiting: usize) -> Duration {
    budget.time_left().div_f64(waiting.div_ceil(budget.threads()).max(1) as f64)
}

fn advance_all<P: Solver>(shapes: Vec<&mut Shape<P>>, budget: &Budget) -> Result<(), Error> {
    let total = shapes.len();
    let shapes: Vec<_> = shapes.into_iter().map(Mutex::new).collect();
    let done = AtomicUsize::new(0);
    let work_limit = budget.work_left();
    let advance = |index: usize| {
        let mut shape = shapes[index].lock().unwrap_or_else(PoisonError::into_inner);
        shape.share = fair_share(budget, total - index);
        let own = budget
            .detached(work_limit)
            .with_time_cap(shape.share)
            .with_threads(budget.threads() / total)
            .with_progress(budget.progress().filter(|_| total == 1).cloned());
        let advanced = shape.attempt.advance(&own);
        if let Some(sink) = budget.progress() {
            let done = done.fetch_add(1, Relaxed) + 1;
            sink.report(Progress::Layers { done, total });
        }
        advanced.map_err(|error| in_layer(error, &shape.name))
    };
    in_parallel(budget.threads(), total, advance).into_iter().collect()
}
