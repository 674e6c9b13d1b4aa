//! A network's activations for `place`, with the names and shapes that explain its arena.

use super::engines::order;
use super::model::buffers;
use super::model::dataflow::{Dataflow, OperatorId};
use crate::budget::Budget;
use crate::place::origins::{Origin, Origins};
use crate::place::{Problem, Share};
use crate::workload::Workload;
use crate::{Error, Options};

pub(crate) struct Activations {
    pub(crate) problem: Problem,
    pub(crate) origins: Origins,
    /// What the user should know of them.
    pub(crate) notes: Vec<String>,
}

impl Activations {
    /// Under an order with a low max load.
    pub(crate) fn of(workload: &Workload, level: Share) -> Result<Self, Error> {
        if let Some(cause) = &workload.unknown_shape {
            return Err(cause.clone());
        }
        let flow = Dataflow::new(&workload.graph)?;
        let (file_order, chosen) =
            (flow.file_order(), order::choose(&flow, &Budget::new(&Options::default())));
        // The choice counts every tensor in full, so with sharing the file's order may be as good.
        let loads = |level| {
            Ok::<_, Error>([
                buffers::of_graph(&flow, &file_order, level).max_load()?,
                buffers::of_graph(&flow, &chosen, level).max_load()?,
            ])
        };
        let [before, after] = loads(level)?;
        let mut notes = workload.notes.clone();
        if after < before {
            notes.push(format!(
                "the operators were reordered, which lowers the most live bytes from {before} to {after}; \
                 each runs at the time at which its outputs become live"
            ));
        }
        let load = before.min(after);
        for higher in [Share::Views, Share::InPlace].into_iter().filter(|&higher| higher > level) {
            if let Some(lower_load) = loads(higher)?.into_iter().min().filter(|&lower_load| lower_load < load)
            {
                notes.push(format!("--share {higher} lowers the max load from {load} to {lower_load} bytes"));
                break;
            }
        }
        let order = if after < before { &chosen } else { &file_order };
        Ok(Self { problem: buffers::of_graph(&flow, order, level), origins: origins(&flow, order), notes })
    }
}

fn origins(flow: &Dataflow, order: &[OperatorId]) -> Origins {
    let tensors = flow.lifetimes(order).into_iter().map(|life| {
        let tensor = &flow.graph.tensors[life.tensor.0];
        Origin::tensor(
            &tensor.name,
            &format!("{}-bit", tensor.bits),
            tensor.shape.as_deref().unwrap_or_default(),
        )
    });
    let operators = order.iter().map(|operator| &flow.graph.operators[operator.0]);
    let names = operators.map(|operator| format!("`{:.60}` ({})", operator.name, operator.operator_type));
    Origins { buffers: tensors.collect(), operators: (0..).zip(names).collect() }
}
