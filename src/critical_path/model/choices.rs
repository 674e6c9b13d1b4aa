//! The settings of a problem that are one word each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::display_as_in_json;

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident as $schema:literal { $($variants:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
        #[serde(rename_all = "kebab-case")]
        #[schemars(rename = $schema)]
        #[non_exhaustive]
        pub enum $name { $($variants)* }

        display_as_in_json!($name);
    )*};
}

choices! {
    /// Which triangular solves are priced.
    Solve as "SolveDirection" {
        /// The solve with the lower factor L.
        #[default]
        Forward,
        /// The solve with the upper factor U, the transpose of L.
        Backward,
        /// The sum of the two, on one layout.
        Both,
    }
    /// The time to minimise.
    Total as "SolveTotal" {
        /// Each level computes, then communicates.
        #[default]
        #[serde(alias = "no_overlap")]
        #[cfg_attr(feature = "cli", value(alias = "no_overlap"))]
        NoOverlap,
        /// Each level takes the longer of its compute and its communication.
        Overlap,
    }
    /// The owners that a plan may give to blocks.
    Layout as "SolveLayout" {
        /// Block-cyclic only.
        #[default]
        Cyclic,
        /// Any process row and any process column for each supernode.
        Grid,
        /// Any rank for each block.
        Free,
    }
    /// The formulas for messages.
    Model as "SolveModel" {
        /// The published model without its program's defects.
        #[default]
        Corrected,
        /// The figures that the original program prints.
        Legacy,
    }
    /// What counts as one message.
    Messages as "SolveMessages" {
        /// Each block on another rank than its diagonal block.
        #[default]
        Blocks,
        /// Each other rank that has such blocks.
        Ranks,
    }
}

impl Solve {
    pub(crate) fn count(self) -> usize {
        if self == Self::Both { 2 } else { 1 }
    }
}
