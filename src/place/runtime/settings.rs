//! What a user asks of a model's arena.

use itertools::Itertools;

use super::model::{ALIGNMENT, Model};
use crate::Error;
use crate::error::suggestion;
use crate::place::heads::Kernels;
use crate::place::problem::Pool;
use crate::place::share::Share;
use crate::place::validate::joint_alignment;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) share: Share,
    /// Not empty.
    pub(crate) kernels: Vec<Kernels>,
    /// The most scratch that any operator takes, in any library.
    pub(crate) scratch: Option<u64>,
    /// The buffers of the inputs that no run may overwrite.
    pub(crate) kept: Vec<usize>,
    /// Of every tensor; a multiple of the runtime's own.
    pub(crate) alignment: u64,
    pub(crate) capacity: Option<u64>,
    /// With any, only the tensors are placed, and the runtime has no say.
    pub(crate) pools: Vec<Pool>,
}

impl Settings {
    /// The alignment of the tensors, if the user asks for multiples of `asked`.
    pub(crate) fn alignment_for(asked: Option<u64>) -> Result<u64, Error> {
        joint_alignment(ALIGNMENT, asked.unwrap_or(1))
    }

    pub(super) fn needs_alignment(&self) -> bool {
        self.alignment > ALIGNMENT
    }

    /// The buffers of the model's inputs that have these names or ids.
    pub(crate) fn inputs_named(model: &Model, names: &[String]) -> Result<Vec<usize>, Error> {
        let graph = &model.graph;
        let inputs = || graph.subgraphs[0].inputs.iter().copied();
        let mut buffers = Vec::new();
        for name in names {
            let mut found = inputs().filter(|&input| graph[input].name == *name).collect_vec();
            if found.is_empty() {
                found.extend(inputs().filter(|&input| graph[input].address.to_string() == *name));
            }
            if found.is_empty() {
                let label = |input| match &graph[input] {
                    tensor if tensor.name.is_empty() => tensor.address.to_string(),
                    tensor => tensor.name.clone(),
                };
                let choices = suggestion(name, inputs().map(label));
                return Err(Error::usage(format_args!(
                    "--keep-input: the model has no input `{name:.80}`; {choices}"
                )));
            }
            buffers.extend(found.into_iter().filter_map(|input| model.buffer_of(input)));
        }
        Ok(buffers.into_iter().sorted().dedup().collect())
    }
}
