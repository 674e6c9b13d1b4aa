//! A sparse factor on a machine, and its layout, as results store them.

use serde::Deserialize;

use crate::finding::{Checked, well_formed};

const MOST_RANKS: usize = 1 << 20;
/// A side of the grid from which its messages go along a tree.
const TREE_FROM: usize = 8;

/// An unknown field could widen the space, so it is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problem {
    processes: Processes,
    pub(super) transports: Vec<Transport>,
    pub(super) total: Total,
    pub(super) layout: Layout,
    pub(super) model: String,
    pub(super) messages: Messages,
    #[serde(default)]
    pub(super) solve: Solves,
    pub(super) right_hand_sides: Option<u16>,
    /// Of L: the column, the row, the width and the height.
    pub(super) blocks: Vec<[u32; 4]>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Processes {
    Grid([u32; 2]),
    Ranks(u32),
}

#[derive(Deserialize)]
pub(super) struct Transport {
    pub(super) name: String,
    latency_ns: f64,
    bandwidth_gb_per_s: Vec<f64>,
    memory_gb_per_s: f64,
    pub(super) level_overhead_ns: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Total {
    NoOverlap,
    Overlap,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Layout {
    Cyclic,
    Grid,
    Free,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Messages {
    Blocks,
    Ranks,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Solves {
    #[default]
    Forward,
    Backward,
    Both,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(super) grid: Grid,
    pub(super) transport: String,
    #[serde(default)]
    pub(super) rows: Vec<usize>,
    #[serde(default)]
    pub(super) cols: Vec<usize>,
    /// The column, the row and the rank.
    #[serde(default)]
    pub(super) ranks: Vec<[usize; 3]>,
}

/// The process rows and columns.
pub(super) type Grid = [usize; 2];

impl Problem {
    /// All that are allowed. It refuses transports that cannot be priced too.
    pub(super) fn grids(&self) -> Checked<Vec<Grid>> {
        let is_rate = |rate: &f64| (1e-30..=1e30).contains(rate);
        let is_priced = |each: &Transport| {
            [each.latency_ns, each.level_overhead_ns].iter().all(|time| (0.0..=1e30).contains(time))
                && !each.bandwidth_gb_per_s.is_empty()
                && each.bandwidth_gb_per_s.iter().chain([&each.memory_gb_per_s]).all(is_rate)
        };
        well_formed(!self.transports.is_empty() && self.transports.iter().all(is_priced), "a transport")?;
        let (ranks, only_rows) = match self.processes {
            Processes::Grid([rows, columns]) => (rows.saturating_mul(columns) as usize, Some(rows as usize)),
            Processes::Ranks(ranks) => (ranks as usize, None),
        };
        well_formed((1..=MOST_RANKS).contains(&ranks), "the number of ranks")?;
        let rows = (1..=ranks)
            .filter(|&rows| ranks.is_multiple_of(rows) && only_rows.is_none_or(|only| only == rows));
        Ok(rows.map(|rows| [rows, ranks / rows]).collect())
    }
}

impl Total {
    /// Of a level's computation and communication.
    pub(super) fn join(self, compute_ns: f64, communication_ns: f64) -> f64 {
        if self == Self::Overlap { compute_ns.max(communication_ns) } else { compute_ns + communication_ns }
    }
}

impl Transport {
    pub(super) fn compute_ns(&self, words: u64) -> f64 {
        self.level_overhead_ns + 8.0 * words as f64 / self.memory_gb_per_s
    }

    fn message_ns(&self, words: u64) -> f64 {
        let entry = (words.next_power_of_two().ilog2() as usize).min(self.bandwidth_gb_per_s.len() - 1);
        8.0 * words as f64 / self.bandwidth_gb_per_s[entry]
    }

    pub(super) fn broadcast_ns(&self, [rows, _]: Grid, messages: usize, words: u64) -> f64 {
        let steps = if rows >= TREE_FROM { depth(messages) } else { messages as f64 };
        if messages == 0 { 0.0 } else { self.latency_ns + steps * self.message_ns(words) }
    }

    pub(super) fn reduction_ns(&self, [_, columns]: Grid, messages: usize, words: u64) -> f64 {
        match messages {
            1.. if columns >= TREE_FROM => depth(messages) * self.latency_ns + self.message_ns(words),
            _ => messages as f64 * (self.latency_ns + self.message_ns(words)),
        }
    }
}

fn depth(messages: usize) -> f64 {
    messages.next_power_of_two().ilog2().max(1).into()
}
