//! The execution order, which is chosen first and changes no layer.

use super::order;
use crate::budget::Budget;
use crate::driver::planner::solve_within;
use crate::place::Share;
use crate::plan::model::buffers;
use crate::plan::model::dataflow::{Dataflow, OperatorId};
use crate::plan::model::fusion::Fusion;
use crate::plan::model::schedule::Schedule;
use crate::plan::problem::Network;
use crate::{Engine, Error};

/// The schedule under an order with a small arena. The operators of a kernel run one after another.
pub(super) fn schedule<'a>(
    network: &'a Network,
    flow: &'a Dataflow<'a>,
    engine: Engine,
    budget: &Budget,
) -> Result<Schedule<'a>, Error> {
    let listed = Schedule::new(network, flow, flow.file_order()).map_err(Error::input)?;
    if flow.graph.keeps_order {
        return Ok(listed);
    }
    let order = if listed.stores_values() {
        let kernels =
            buffers::stored_graph(&listed, &Fusion::default().apply(&listed).map_err(Error::input)?);
        let order = smallest_arena(&Dataflow::new(&kernels)?, network.share, engine, budget)?;
        listed.operators_of(order.into_iter().map(|kernel| kernel.0))
    } else {
        smallest_arena(flow, network.share, engine, budget)?
    };
    Schedule::new(network, flow, order).map_err(Error::input)
}

/// Fewer live bytes do not always pack into fewer, so where the file's order could still win, both
/// are placed.
fn smallest_arena(
    flow: &Dataflow,
    share: Share,
    engine: Engine,
    budget: &Budget,
) -> Result<Vec<OperatorId>, Error> {
    let bytes = |order: &[OperatorId], budget: &Budget| -> Result<u64, Error> {
        let placed = solve_within(buffers::of_graph(flow, order, share), engine, budget)?;
        Ok(placed.metrics.map_or(u64::MAX, |metrics| metrics.peak))
    };
    let (listed, chosen) = (flow.file_order(), order::choose(flow, budget));
    if chosen == listed {
        return Ok(listed);
    }
    let reordered_bytes = bytes(&chosen, &budget.part(0.5))?;
    let is_better = reordered_bytes <= buffers::of_graph(flow, &listed, share).max_load()?
        || reordered_bytes < bytes(&listed, budget)?;
    Ok(if is_better { chosen } else { listed })
}
