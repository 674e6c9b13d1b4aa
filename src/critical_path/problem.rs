//! The question, and the plan that answers it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::choices::{Layout, Messages, Model, Solve, Total};
use super::model::factor::Factor;
use super::model::graph::BlockGraph;
use super::model::grid::Grid;
use super::model::price::Rules;
use super::model::transport::Transport;
use crate::Error;

pub(crate) const MOST_RANKS: u32 = 1 << 24;
const MOST_TRANSPORTS: usize = 32;
const MOST_RIGHT_HAND_SIDES: u32 = 1_000_000;

/// The grids that a plan may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Processes {
    /// This grid.
    Grid(Grid),
    /// Any grid of exactly this many ranks.
    Ranks(u32),
}

impl Processes {
    pub(crate) fn rank_count(self) -> u64 {
        match self {
            Self::Grid(grid) => u64::from(grid.rows) * u64::from(grid.cols),
            Self::Ranks(count) => count.into(),
        }
    }

    /// With the fewest process rows first.
    pub(crate) fn grids(self) -> Vec<Grid> {
        match self {
            Self::Grid(grid) => vec![grid],
            Self::Ranks(count) => {
                let short_sides = (1..=count.isqrt()).filter(|&side| count.is_multiple_of(side));
                let sides = short_sides.flat_map(|side| [side, count / side]).sorted().dedup();
                sides.map(|rows| Grid::new(rows, count / rows)).collect()
            }
        }
    }

    pub(crate) fn validate(self) -> Result<(), Error> {
        match self.rank_count() {
            0 => Err(Error::input("the number of ranks, and each side of a grid, must be at least 1")),
            count if count > MOST_RANKS.into() => Err(Error::limit("the number of ranks", count, MOST_RANKS)),
            _ => Ok(()),
        }
    }
}

/// A triangular solve with a factor, and the choices that are open.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CriticalPath")]
#[non_exhaustive]
pub struct Problem {
    /// The grids to choose from.
    pub processes: Processes,
    /// The transports to choose from. Of equal block-cyclic plans, the earlier one wins.
    pub transports: Vec<Transport>,
    /// The time to minimise.
    pub total: Total,
    /// The owners to choose from.
    pub layout: Layout,
    /// The formulas for messages.
    pub model: Model,
    /// What counts as one message.
    pub messages: Messages,
    /// The solves to price.
    #[serde(default)]
    pub solve: Solve,
    /// The vectors that are solved for together. They multiply each block's work and each message's size.
    #[serde(default = "one")]
    pub right_hand_sides: u32,
    /// The blocks.
    #[serde(rename = "blocks")]
    pub factor: Factor,
}

fn one() -> u32 {
    1
}

impl Problem {
    /// The block-cyclic solve in the corrected model, without overlap. It is the forward one, unless
    /// the factor was read from a file of an upper triangle.
    pub fn new(factor: Factor, processes: Processes, transports: Vec<Transport>) -> Self {
        let (total, layout, model, messages) = Default::default();
        let solve = factor.origin.solve;
        Self { processes, transports, total, layout, model, messages, solve, right_hand_sides: 1, factor }
    }

    pub(crate) fn graph(&self) -> Result<&BlockGraph, Error> {
        self.factor.graph(self.solve)
    }

    pub(crate) fn rules(&self) -> Rules {
        Rules { model: self.model, messages: self.messages, right_hand_sides: self.right_hand_sides }
    }

    pub(crate) fn validate_parts(&self) -> Result<(), Error> {
        self.factor.columns()?;
        self.processes.validate()?;
        if self.right_hand_sides == 0 {
            return Err(Error::input("the number of right-hand sides must be at least 1"));
        }
        Error::if_above_limit(
            "the number of right-hand sides",
            self.right_hand_sides,
            MOST_RIGHT_HAND_SIDES,
        )?;
        if self.model == Model::Legacy && (self.solve, self.right_hand_sides) != (Solve::Forward, 1) {
            return Err(Error::usage(
                "the legacy model prices only a forward solve with one right-hand side; use the corrected model",
            ));
        }
        if self.model == Model::Legacy && self.layout != Layout::Cyclic {
            return Err(Error::usage(
                "the legacy model prices block-cyclic layouts only; choose layouts in the corrected model",
            ));
        }
        match self.transports.len() {
            0 => return Err(Error::input("there is no transport to choose from")),
            count @ 1.. if count > MOST_TRANSPORTS => {
                return Err(Error::limit("the number of transports", count, MOST_TRANSPORTS));
            }
            _ => {}
        }
        if let Some(name) = self.transports.iter().map(|transport| &transport.name).duplicates().next() {
            return Err(Error::input(format_args!("two transports are called `{name:.40}`; rename one")));
        }
        self.transports.iter().try_for_each(|transport| {
            transport
                .validate()
                .map_err(|error| error.in_field(format_args!("transport {:.40}", transport.name)))
        })
    }
}

/// A grid, a transport and the owner of every block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CriticalPathPlan")]
#[non_exhaustive]
pub struct Plan {
    /// The grid.
    pub grid: Grid,
    /// The name of one of the problem's transports.
    pub transport: String,
    /// Each supernode's process row; empty in a free layout. The block at `col`, `row` is on rank
    /// `rows[row] * grid.cols + cols[col]`.
    #[serde(
        default,
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "crate::critical_path::model::block::one_for_each"
    )]
    pub rows: Vec<u32>,
    /// Each supernode's process column; empty in a free layout.
    #[serde(
        default,
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "crate::critical_path::model::block::one_for_each"
    )]
    pub cols: Vec<u32>,
    /// `[col, row, rank]` of each block in a free layout; otherwise empty. The blocks of a backward
    /// solve are named by their place in U, so `col` is the greater. Both solves share the diagonal blocks.
    #[serde(
        default,
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "crate::critical_path::model::block::one_for_each"
    )]
    pub ranks: Vec<[u32; 3]>,
}

impl Plan {
    /// A plan that gives each supernode a process row and a process column.
    pub fn on_grid(grid: Grid, transport: impl Into<String>, rows: Vec<u32>, cols: Vec<u32>) -> Self {
        Self { grid, transport: transport.into(), rows, cols, ranks: Vec::new() }
    }

    /// A plan that gives each block a rank, as `[col, row, rank]`.
    pub fn free(grid: Grid, transport: impl Into<String>, ranks: Vec<[u32; 3]>) -> Self {
        Self { grid, transport: transport.into(), rows: Vec::new(), cols: Vec::new(), ranks }
    }
}
