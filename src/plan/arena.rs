//! From a graph to an order, the lifetimes under it and their placement.

use super::dataflow::{Dataflow, Lifetime, OperatorId};
use super::order;
use crate::budget::Budget;
use crate::driver::planner::Attempt;
use crate::place::{self, Buffer};
use crate::workload::Workload;
use crate::{Engine, Error, Options, Outcome, Stop};

/// One buffer for each tensor that takes room. Time counts the steps of `order`.
pub(super) fn buffers(flow: &Dataflow, order: &[OperatorId]) -> place::Problem {
    let buffer = |Lifetime { tensor, bytes, first, last }| {
        Buffer::new(&flow.graph.tensors[tensor.0].name, first as i64..last as i64 + 1, bytes)
    };
    place::Problem::new(flow.lifetimes(order).into_iter().map(buffer))
}

/// A network's activations under an order with a low peak, and what the user should know of them.
pub(crate) fn of_workload(workload: &Workload) -> Result<(place::Problem, Vec<String>), Error> {
    if let Some(cause) = &workload.unknown_shape {
        return Err(cause.clone());
    }
    let flow = Dataflow::new(&workload.graph)?;
    let order = order::choose(&flow, &Budget::new(&Options::default()));
    let mut notes = workload.notes.clone();
    if order != flow.file_order() {
        let [before, after] = [&flow.file_order(), &order].map(|order| flow.peak_bytes(order));
        notes.push(format!(
            "the operators were reordered, which lowers the most live bytes from {before} to {after}; \
             each runs at the time at which its outputs become live"
        ));
    }
    Ok((buffers(&flow, &order), notes))
}

/// An order and the placement under it, which can be worked on again.
pub(super) struct Arena {
    order: Vec<OperatorId>,
    attempt: Attempt<place::Problem>,
}

impl Arena {
    /// Fewer live bytes do not always pack into fewer, so where the file's order could still win,
    /// it is placed too.
    pub(super) fn start(flow: &Dataflow, engine: Engine, budget: &Budget) -> Result<Self, Error> {
        let place = |order: Vec<OperatorId>, budget: &Budget| {
            let mut attempt = Attempt::new(buffers(flow, &order), engine)?;
            attempt.advance(budget).map(|()| Self { order, attempt })
        };
        let order = order::choose(flow, budget);
        if order == flow.file_order() {
            return place(order, budget);
        }
        let reordered = place(order, &budget.part(0.5))?;
        if reordered.bytes() <= flow.peak_bytes(&flow.file_order()) {
            return Ok(reordered);
        }
        Ok(std::cmp::min_by_key(place(flow.file_order(), budget)?, reordered, Self::bytes))
    }

    fn bytes(&self) -> u64 {
        self.attempt.objective().and_then(|peak| peak.as_u64()).unwrap_or(u64::MAX)
    }

    /// Goes on, if it was the clock that stopped it.
    pub(super) fn resume(&mut self, budget: &Budget) -> Result<(), Error> {
        if self.attempt.stopped_by == Some(Stop::TimeLimit) && !budget.is_spent() {
            self.attempt.advance(budget)?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (Vec<OperatorId>, Outcome<place::Problem>) {
        (self.order, self.attempt.finish())
    }
}
