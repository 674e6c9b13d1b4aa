//! A network's activations alone, for `place`.

use super::engines::order;
use super::model::buffers;
use super::model::dataflow::Dataflow;
use crate::budget::Budget;
use crate::workload::Workload;
use crate::{Error, Options, place};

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
    Ok((buffers::of_graph(&flow, &order), notes))
}
