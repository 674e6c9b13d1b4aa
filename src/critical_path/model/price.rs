//! The model's times for a layout, straight from its definitions.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::choices::{Messages, Model, Total};
use super::graph::BlockGraph;
use super::grid::Grid;
use super::index::{BlockId, Supernode};
use super::metrics::Times;
use super::transport::{Transport, ceil_log2};

pub(crate) const NS_PER_S: f64 = 1e9;

/// How work and messages are counted and priced.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) model: Model,
    pub(crate) messages: Messages,
    pub(crate) right_hand_sides: u32,
}

impl Rules {
    /// The size of a message that holds this many words for each right-hand side.
    pub(crate) fn message_words(self, words: u32) -> u64 {
        u64::from(words) * u64::from(self.right_hand_sides)
    }

    /// The time of one word of a block's work, for all right-hand sides.
    pub(crate) fn word_ns(self, transport: &Transport) -> f64 {
        transport.word_ns() * f64::from(self.right_hand_sides)
    }
}

/// The busiest rank's times in one level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelTime {
    pub(crate) compute_ns: f64,
    pub(crate) comm_ns: f64,
}

impl LevelTime {
    pub(crate) fn total_ns(&self, total: Total) -> f64 {
        match total {
            Total::NoOverlap => self.compute_ns + self.comm_ns,
            Total::Overlap => self.compute_ns.max(self.comm_ns),
        }
    }
}

/// A supernode's messages, and the rank that pays for them.
#[derive(Clone, Copy)]
struct Exchange {
    owner: u32,
    broadcasts: u32,
    reductions: u32,
}

/// What a layout computes and sends, whatever the transport.
pub(crate) struct Traffic<'a> {
    graph: &'a BlockGraph,
    grid: Grid,
    rules: Rules,
    /// The busiest rank's work in each stage's solves and in its updates.
    peak_words: Vec<[u64; 2]>,
    exchanges: Vec<Exchange>,
}

/// The greatest sum of amounts on one rank. `sums` is all zeros before and after.
fn busiest<T: Copy + Default + PartialOrd + AddAssign>(sums: &mut [T], amounts: &[(u32, T)]) -> T {
    amounts.iter().for_each(|&(rank, amount)| sums[rank as usize] += amount);
    let totals = amounts.iter().map(|&(rank, _)| std::mem::take(&mut sums[rank as usize]));
    totals.fold(T::default(), |most, total| if total > most { total } else { most })
}

impl<'a> Traffic<'a> {
    /// `owners` holds each block's rank in `grid`.
    pub(crate) fn new(rules: Rules, graph: &'a BlockGraph, grid: Grid, owners: &[u32]) -> Self {
        let (mut sums, mut level) = (vec![0; grid.ranks() as usize], Vec::new());
        let load = |block: BlockId| (owners[block], graph.blocks()[block].work_words());
        let mut peak_words = Vec::with_capacity(graph.stage_count());
        for stage in graph.stages() {
            level.clear();
            level.extend(graph.members(stage).iter().map(|&node| load(graph.diagonal(node))));
            let solves = level.len();
            level.extend(graph.updates(stage).map(load));
            peak_words.push([&level[..solves], &level[solves..]].map(|loads| busiest(&mut sums, loads)));
        }

        let mut remote = Vec::new();
        let mut count = |owner: u32, blocks: &mut dyn Iterator<Item = BlockId>| {
            remote.clear();
            remote.extend(blocks.map(|block| owners[block]).filter(|&rank| rank != owner));
            if rules.messages == Messages::Ranks {
                remote.sort_unstable();
                remote.dedup();
            }
            remote.len() as u32
        };
        let exchange = |node| {
            let owner = owners[graph.diagonal(node)];
            let broadcasts = count(owner, &mut graph.column(node));
            Exchange { owner, broadcasts, reductions: count(owner, &mut graph.row(node).iter().copied()) }
        };
        let mut exchanges: Vec<_> = graph.supernodes().map(exchange).collect();
        if let (Model::Legacy, Some(last)) = (rules.model, exchanges.last_mut()) {
            last.reductions = 0;
        }
        Self { graph, grid, rules, peak_words, exchanges }
    }

    /// All broadcast messages, and all reduction messages.
    pub(crate) fn message_counts(&self) -> (u64, u64) {
        let sum = |part: fn(&Exchange) -> u32| self.exchanges.iter().map(part).map(u64::from).sum();
        (sum(|exchange| exchange.broadcasts), sum(|exchange| exchange.reductions))
    }

    pub(crate) fn histogram(&self) -> BTreeMap<u64, u64> {
        let mut bins = BTreeMap::new();
        for (node, exchange) in self.graph.supernodes().zip(&self.exchanges) {
            let diagonal = self.graph.blocks()[self.graph.diagonal(node)];
            let sent = [(diagonal.width, exchange.broadcasts), (diagonal.height, exchange.reductions)];
            for (words, count) in sent.into_iter().filter(|&(_, count)| count > 0) {
                *bins.entry(self.rules.message_words(words)).or_default() += u64::from(count);
            }
        }
        bins
    }

    fn exchange_ns(&self, node: Supernode, transport: &Transport) -> f64 {
        let is_legacy = self.rules.model == Model::Legacy;
        // The original converts the latency to seconds, and then adds it to nanoseconds.
        let latency = if is_legacy { transport.latency_ns / NS_PER_S } else { transport.latency_ns };
        let depth = |count: u32| f64::from(ceil_log2(count).max(u32::from(!is_legacy)));
        let rounded = |ns: f64| if is_legacy { ns.ceil() } else { ns };
        let diagonal = self.graph.blocks()[self.graph.diagonal(node)];
        let transfer_ns = |words: u32| transport.transfer_ns(self.rules.message_words(words));
        let broadcast = match (self.exchanges[node].broadcasts, transfer_ns(diagonal.width)) {
            (0, _) => 0.0,
            (count, transfer) if self.grid.broadcasts_by_tree() => latency + depth(count) * transfer,
            (count, transfer) => latency + rounded(f64::from(count) * transfer),
        };
        let reduction = match (self.exchanges[node].reductions, transfer_ns(diagonal.height)) {
            (0, _) => 0.0,
            (count, transfer) if self.grid.reduces_by_tree() => depth(count) * latency + transfer,
            (count, transfer) => f64::from(count) * rounded(latency + transfer),
        };
        broadcast + reduction
    }

    /// Each level's times, and the sum of all supernodes' communication.
    pub(crate) fn levels(&self, transport: &Transport) -> (Vec<LevelTime>, f64) {
        let compute_ns =
            |words: u64| transport.level_overhead_ns + self.rules.word_ns(transport) * words as f64;
        let mut levels = Vec::with_capacity(self.graph.level_count());
        let (mut sums, mut charges, mut sequential_ns) =
            (vec![0.0; self.grid.ranks() as usize], Vec::new(), 0.0);
        let charge = |&node: &Supernode| (self.exchanges[node].owner, self.exchange_ns(node, transport));
        for stage in self.graph.stages() {
            charges.clear();
            charges.extend(self.graph.members(stage).iter().map(charge));
            sequential_ns += charges.iter().map(|&(_, ns)| ns).sum::<f64>();
            let [solves, updates] = self.peak_words[stage];
            levels.push(LevelTime { compute_ns: compute_ns(solves), comm_ns: busiest(&mut sums, &charges) });
            if self.graph.has_updates(stage) {
                levels.push(LevelTime { compute_ns: compute_ns(updates), comm_ns: 0.0 });
            }
        }
        (levels, sequential_ns)
    }

    pub(crate) fn times(&self, transport: &Transport) -> Times {
        let (levels, sequential_ns) = self.levels(transport);
        let seconds = |part: fn(&LevelTime) -> f64| levels.iter().map(part).sum::<f64>() / NS_PER_S;
        let gemv_levels = levels.iter().filter(|level| level.compute_ns > level.comm_ns).count();
        Times {
            gemv_s: seconds(|level| level.compute_ns),
            comm_s: seconds(|level| level.comm_ns),
            no_overlap_s: seconds(|level| level.total_ns(Total::NoOverlap)),
            overlap_s: seconds(|level| level.total_ns(Total::Overlap)),
            seq_comm_s: sequential_ns / NS_PER_S,
            gemv_levels,
            comm_levels: levels.len() - gemv_levels,
        }
    }
}

/// One rank does all the work and sends nothing.
pub(crate) fn one_rank_s(rules: Rules, graph: &BlockGraph, transport: &Transport) -> f64 {
    let words: u128 = graph.blocks().iter().map(|block| u128::from(block.work_words())).sum();
    (transport.level_overhead_ns * graph.level_count() as f64 + rules.word_ns(transport) * words as f64)
        / NS_PER_S
}
