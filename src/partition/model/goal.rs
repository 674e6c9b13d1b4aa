//! What makes one plan better than another.

use std::ops::{Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What to minimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "PartitionObjective")]
#[non_exhaustive]
pub enum Objective {
    /// Cycles, then memory.
    #[default]
    Cycles,
    /// Temporary memory on a tile, then cycles.
    Memory,
    /// Tiles under a cycle limit, then cycles.
    Tiles,
}

crate::names::display_as_in_json!(Objective);

impl Objective {
    pub(crate) const ALL: [Self; 3] = [Self::Cycles, Self::Memory, Self::Tiles];

    /// The figures in the order in which they decide.
    pub(crate) fn priorities(self) -> [Self; 3] {
        match self {
            Self::Cycles => [Self::Cycles, Self::Memory, Self::Tiles],
            Self::Memory => [Self::Memory, Self::Cycles, Self::Tiles],
            Self::Tiles => [Self::Tiles, Self::Cycles, Self::Memory],
        }
    }
}

/// The three figures of a plan, or bounds or limits on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Figures {
    pub(crate) cycles: u64,
    pub(crate) temp_bytes: u64,
    pub(crate) tiles: u64,
}

impl Figures {
    /// As a limit: there is none.
    pub(crate) const UNLIMITED: u64 = u64::MAX;

    pub(crate) fn is_within(self, limits: Self) -> bool {
        self.cycles <= limits.cycles && self.temp_bytes <= limits.temp_bytes && self.tiles <= limits.tiles
    }
}

impl Index<Objective> for Figures {
    type Output = u64;

    fn index(&self, figure: Objective) -> &u64 {
        match figure {
            Objective::Cycles => &self.cycles,
            Objective::Memory => &self.temp_bytes,
            Objective::Tiles => &self.tiles,
        }
    }
}

impl IndexMut<Objective> for Figures {
    fn index_mut(&mut self, figure: Objective) -> &mut u64 {
        match figure {
            Objective::Cycles => &mut self.cycles,
            Objective::Memory => &mut self.temp_bytes,
            Objective::Tiles => &mut self.tiles,
        }
    }
}

/// An objective under limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub(crate) objective: Objective,
    pub(crate) limits: Figures,
}

impl Goal {
    /// Less is better.
    pub(crate) fn rank(&self, figures: Figures) -> [u64; 3] {
        self.objective.priorities().map(|figure| figures[figure])
    }

    /// The goal of the least that the limit on `figure` could be.
    pub(crate) fn least(mut self, figure: Objective) -> Self {
        self.limits[figure] = Figures::UNLIMITED;
        Self { objective: figure, ..self }
    }
}
