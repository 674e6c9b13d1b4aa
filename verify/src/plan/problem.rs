//! A network on an accelerator, and its plan, as results store them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::map::problem::{Hardware, Problem as LayerProblem};

/// An unknown field could widen the space, so it is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    pub(super) max_latency: Option<f64>,
    #[serde(default)]
    pub(super) operators: Operators,
    #[serde(default)]
    pub(super) fuse: Fuse,
    #[serde(default)]
    pub(super) share: Share,
    /// Without it, the result's layers have the whole layers and the hardware.
    pub(super) hardware: Option<Hardware>,
    #[serde(default)]
    pub(super) distinct_layers: Vec<LayerProblem>,
    #[serde(default)]
    pub(super) layers: Vec<usize>,
    pub(super) graph: Graph,
    #[serde(default, rename = "slack")]
    _slack: IgnoredAny,
    #[serde(default, rename = "fuse_depth")]
    _fuse_depth: IgnoredAny,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Operators {
    #[default]
    Products,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fuse {
    #[default]
    None,
    Tensors,
    Tiles,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Share {
    #[default]
    None,
    #[serde(alias = "view")]
    Views,
    InPlace,
    Overlap,
}

#[derive(Deserialize)]
pub(super) struct Graph {
    pub(super) operators: Vec<Operator>,
    pub(super) tensors: Vec<Tensor>,
    #[serde(default)]
    pub(super) behaviours: Vec<Behaviour>,
    #[serde(default)]
    pub(super) keeps_order: bool,
}

#[derive(Deserialize)]
pub(super) struct Operator {
    pub(super) operator_type: String,
    pub(super) layer: Option<usize>,
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
}

#[derive(Deserialize)]
pub(super) struct Tensor {
    pub(super) role: Role,
    pub(super) shape: Option<Vec<u64>>,
    pub(super) bits: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Role {
    Input,
    Activation,
    Output,
    Weight,
    InputOutput,
    Past,
    Cache,
}

#[derive(Deserialize)]
pub(super) struct Behaviour {
    pub(super) repeats: Option<u64>,
    pub(super) work: Option<Work>,
    /// The least level at which its output may lie on an input.
    #[serde(default)]
    pub(super) sharing: Share,
    pub(super) operands: Option<[Access; 3]>,
}

#[derive(Deserialize)]
pub(super) struct Access {
    pub(super) tensor: usize,
}

#[derive(Deserialize)]
pub(super) struct Work {
    pub(super) class: Class,
    pub(super) elements: u64,
    #[serde(default)]
    pub(super) reads: Vec<Transfer>,
    #[serde(default)]
    pub(super) writes: Vec<Transfer>,
    pub(super) rides_on: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Class {
    View,
    Copy,
    Elementwise,
    Transcendental,
    Rotary,
    Softmax,
    Norm,
    Reduction,
}

#[derive(Deserialize)]
pub(super) struct Transfer {
    pub(super) tensor: usize,
    pub(super) elements: u64,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(super) order: Vec<usize>,
    #[serde(default)]
    pub(super) kept: Vec<Kept>,
    #[serde(default)]
    pub(super) groups: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Kept {
    pub(super) tensor: usize,
    pub(super) until: usize,
    pub(super) spilled: bool,
    pub(super) offset: u64,
}

impl Role {
    pub(super) fn is_written(self) -> bool {
        matches!(self, Self::Activation | Self::Output | Self::Cache)
    }

    pub(super) fn is_in_arena(self) -> bool {
        !matches!(self, Self::Weight | Self::Past | Self::Cache)
    }

    pub(super) fn lives_to_end(self) -> bool {
        matches!(self, Self::Output | Self::InputOutput | Self::Cache)
    }
}

impl Tensor {
    /// 0 if its shape is unknown. It saturates.
    pub(super) fn bytes(&self) -> u64 {
        let bits = self.shape.iter().flatten().copied().fold(self.bits.into(), u64::saturating_mul);
        if self.shape.is_some() { bits.div_ceil(8) } else { 0 }
    }
}

impl Graph {
    pub(super) fn work(&self, operator: usize) -> Option<&Work> {
        self.behaviours.get(operator)?.work.as_ref()
    }

    pub(super) fn repeats(&self, operator: usize) -> u64 {
        self.behaviours.get(operator).and_then(|behaviour| behaviour.repeats).unwrap_or(1)
    }

    /// The tensors of a layer's operands, if they are known.
    pub(super) fn operands(&self, operator: usize) -> Option<[usize; 3]> {
        match (self.behaviours.get(operator), &self.operators[operator]) {
            (Some(behaviour), _) => Some(behaviour.operands.as_ref()?.each_ref().map(|access| access.tensor)),
            (None, Operator { outputs, inputs, .. }) => {
                [&outputs[..], inputs].concat().try_into().ok().filter(|_| outputs.len() == 1)
            }
        }
    }
}
