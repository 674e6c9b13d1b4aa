//! What a result says of a TensorFlow Lite Micro model: its real heads, and whether it gets the plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::share::Share;

/// A library of kernels for TensorFlow Lite Micro. Each asks for scratch of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kernels {
    /// The runtime's portable kernels.
    Reference,
    /// CMSIS-NN in plain C, as on a Cortex-M0 or M3.
    Cmsis,
    /// CMSIS-NN with the DSP extension, as on a Cortex-M4, M7 or M33.
    CmsisDsp,
    /// CMSIS-NN with Helium, as on a Cortex-M55 or M85.
    CmsisMve,
}

crate::names::display_as_in_json!(Kernels);

impl Kernels {
    pub(crate) const ALL: [Self; 4] = [Self::Reference, Self::Cmsis, Self::CmsisDsp, Self::CmsisMve];
}

/// What the runtime makes of a model, by a replay of its planner. The checker does not vouch for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelDetails {
    /// The level of the problem's buffers, for which the bound holds.
    pub share: Share,
    /// Whether the `.tflite` output carries this plan.
    pub attached: bool,
    /// Why it does, or does not.
    pub reason: String,
    /// Whether there is a model to write that meets the capacity, the alignment and the kept inputs.
    pub meets_request: bool,
    /// No library whose operators take at most this many bytes of scratch gets a larger head from the plan.
    pub margin: Option<u64>,
    /// The operators whose scratch is not known. The heads leave it out.
    pub unknown_scratch: Vec<String>,
    /// One for each library that was asked for.
    pub heads: Vec<Head>,
    /// The operators that run while the buffers of the bottleneck compete.
    pub bottleneck_operators: Vec<String>,
    /// The tensors in the head. They are the problem's first buffers, in this order.
    pub tensors: Vec<TensorDetails>,
}

/// The bytes of the arena's non-persistent part under one library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Head {
    /// The library.
    pub kernels: Kernels,
    /// Without a plan, or with the model's own if it keeps that.
    pub unplanned: u64,
    /// With the plan, if there is one.
    pub planned: Option<u64>,
}

/// A tensor in the head.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TensorDetails {
    /// Its buffer's id.
    pub id: String,
    /// As in the model.
    pub name: String,
    /// Of an element, such as `int8`.
    #[serde(rename = "type")]
    pub element: String,
    /// As the runtime has it after its kernels are prepared.
    pub shape: Vec<i32>,
    /// The operator that writes it.
    pub operator: Option<String>,
    /// In the plan.
    pub offset: Option<u64>,
    /// The id of the first tensor among those that share its offset.
    pub group: String,
}
