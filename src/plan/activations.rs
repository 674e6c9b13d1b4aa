//! A network's activations for `place`, with the names and shapes that explain its arena.

use rustc_hash::FxHashMap;

use super::arena;
use super::model::sharing;
use crate::Error;
use crate::place::origins::{Origin, Origins};
use crate::place::{Problem, Share};
use crate::workload::{TensorId, Workload};

pub(crate) struct Activations {
    pub(crate) problem: Problem,
    pub(crate) origins: Origins,
    /// What the user should know of them.
    pub(crate) notes: Vec<String>,
}

impl Activations {
    pub(crate) fn of(workload: &Workload, level: Share) -> Result<Self, Error> {
        let graph = &workload.graph;
        let (apart, mut notes) = arena::of_workload(workload)?;
        // In ONNX no two tensors have one name.
        let named: FxHashMap<&str, usize> =
            graph.tensors.iter().map(|tensor| tensor.name.as_str()).zip(0..).collect();
        let tensors: Vec<TensorId> =
            apart.buffers.iter().map(|buffer| TensorId(named[buffer.id.as_str()])).collect();
        let at = |level| {
            let mut problem = apart.clone();
            sharing::join(&mut problem.buffers, &tensors, graph, level);
            problem
        };
        let problem = at(level);
        let load = problem.max_load()?;
        for higher in [Share::Views, Share::InPlace].into_iter().filter(|&higher| higher > level) {
            let lower_load = at(higher).max_load()?;
            if lower_load < load {
                notes.push(format!("--share {higher} lowers the max load from {load} to {lower_load} bytes"));
                break;
            }
        }

        let mut writers = vec![None; graph.tensors.len()];
        for operator in &graph.operators {
            operator.outputs.iter().for_each(|output| writers[output.0] = Some(operator));
        }
        let mut origins = Origins::default();
        for (buffer, id) in problem.buffers.iter().zip(&tensors) {
            let tensor = &graph.tensors[id.0];
            let shape = tensor.shape.as_deref().unwrap_or_default();
            origins.buffers.push(Origin::tensor(&tensor.name, &format!("{} bits", tensor.bits), shape));
            if let Some(operator) = writers[id.0] {
                origins
                    .operators
                    .insert(buffer.lower, format!("`{:.60}` ({})", operator.name, operator.operator_type));
            }
        }
        Ok(Self { problem, origins, notes })
    }
}
