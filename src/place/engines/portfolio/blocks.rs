//! Joins buffers that tile a rectangle exactly into one block, and blocks into larger ones.
//!
//! A block has the same loads as its buffers, so the max load stays, and a plan for the blocks is a
//! plan for the buffers. A join may lose the best plan, so those least likely to be chance go first.
//! The joins are the two smallest tilings: two columns side by side, and four around a fifth.

use std::collections::BinaryHeap;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::budget::Budget;
use crate::place::model::instance::Instance;
use crate::place::problem::Buffer;

/// An edge between sections where more blocks end or start is left alone: too much would match by chance.
const MOST_AT_EDGE: usize = 40;
/// Scores are about the logarithm of the odds that a join is no chance.
const SETTLES_EDGE: f32 = 12.0;
const IS_PINWHEEL: f32 = 20.0;
pub(crate) const PINWHEELS: &str = "pinwheels";
const LEAST_SCORES: [f32; 3] = [f32::MIN, -2.0, 1.0];

struct Block {
    first: usize,
    end: usize,
    size: u64,
    /// The block that it was joined into, and its offset in that.
    parent: Option<(usize, u64)>,
}

/// Blocks with the same sections, to be stacked.
#[derive(Clone)]
struct Column {
    blocks: Vec<usize>,
    first: usize,
    end: usize,
    size: u64,
    /// Whether it takes all blocks that have these sections.
    is_whole: bool,
}

/// Columns that tile a rectangle, each with its offset.
struct Join {
    score: f32,
    columns: Vec<(Column, u64)>,
}

/// The items of an instance come first, and each block after its parts.
pub(super) struct Blocks {
    blocks: Vec<Block>,
    item_count: usize,
    /// For each column that leaves out a block with the same sections.
    partial_penalty: f32,
    pinwheels: bool,
    /// For each edge between sections, the unjoined blocks that end and that start there.
    ending: Vec<Vec<usize>>,
    starting: Vec<Vec<usize>>,
}

impl Blocks {
    /// Attempts differ in how bold they are. Alignment, pins and gaps are ignored.
    pub(super) fn new(instance: &Instance, attempt: usize, rng: &mut ChaCha8Rng, budget: &Budget) -> Self {
        let least_score = LEAST_SCORES[attempt % LEAST_SCORES.len()];
        let partial_penalty = if attempt == 0 { 2.0 } else { 0.5 + 3.0 * rng.random::<f32>() };
        let edges = instance.section_count() + 1;
        let (ending, starting) = (vec![Vec::new(); edges], vec![Vec::new(); edges]);
        let mut blocks = Self {
            blocks: Vec::new(),
            item_count: instance.len(),
            partial_penalty,
            pinwheels: budget.is_on(PINWHEELS),
            ending,
            starting,
        };
        for item in &instance.items {
            blocks.add(item.first as usize, item.end as usize, item.size);
        }
        let noise: Vec<f32> = (0..edges).map(|_| rng.random()).collect();
        let (mut queue, mut changed) = (BinaryHeap::new(), (0..edges).collect::<Vec<_>>());
        let rank = |join: &Join, edge: usize| ((join.score + noise[edge]) * 1024.0) as i32;
        let mut meter = budget.meter();
        loop {
            for edge in changed.drain(..).take_while(|_| meter.tick_by(2)) {
                let join = blocks.best_join(edge).filter(|join| join.score >= least_score);
                queue.extend(join.map(|join| (rank(&join, edge), edge)));
            }
            let Some((queued, edge)) = queue.pop().filter(|_| meter.tick_by(2)) else {
                return blocks;
            };
            if let Some(join) = blocks.best_join(edge).filter(|join| rank(join, edge) == queued) {
                changed = blocks.apply(&join);
            }
        }
    }

    fn add(&mut self, first: usize, end: usize, size: u64) {
        self.starting[first].push(self.blocks.len());
        self.ending[end].push(self.blocks.len());
        self.blocks.push(Block { first, end, size, parent: None });
    }

    /// Returns the edges whose joins may have changed.
    fn apply(&mut self, join: &Join) -> Vec<usize> {
        let (parent, mut size, mut edges) = (self.blocks.len(), 0, Vec::new());
        for (column, mut offset) in join.columns.iter().map(|(column, offset)| (column, *offset)) {
            for &block in &column.blocks {
                self.blocks[block].parent = Some((parent, offset));
                offset += self.blocks[block].size;
            }
            self.starting[column.first].retain(|block| !column.blocks.contains(block));
            self.ending[column.end].retain(|block| !column.blocks.contains(block));
            size = size.max(offset);
            edges.extend([column.first, column.end]);
        }
        edges.sort_unstable();
        self.add(edges[0], edges[edges.len() - 1], size);
        let ending =
            edges.iter().map(|&edge| &self.ending[edge]).filter(|ending| ending.len() <= MOST_AT_EDGE);
        let earlier: Vec<usize> = ending.flatten().map(|&block| self.blocks[block].first).collect();
        edges.extend(earlier);
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// Of each set of blocks with the same sections: all, each alone, and all but each.
    fn columns(&self, blocks: &[usize]) -> Vec<Column> {
        let sections = |block: usize| (self.blocks[block].first, self.blocks[block].end);
        let mut blocks = if blocks.len() <= MOST_AT_EDGE { blocks.to_vec() } else { Vec::new() };
        blocks.sort_unstable_by_key(|&block| (sections(block), block));
        let mut columns = Vec::new();
        for group in blocks.chunk_by(|&one, &other| sections(one) == sections(other)) {
            let (first, end) = sections(group[0]);
            let mut add = |blocks: Vec<usize>| {
                let size = blocks.iter().map(|&block| self.blocks[block].size).sum();
                columns.push(Column { is_whole: blocks.len() == group.len(), blocks, first, end, size });
            };
            add(group.to_vec());
            for &one in group.iter().filter(|_| group.len() > 1) {
                add(vec![one]);
                if group.len() > 2 {
                    add(group.iter().copied().filter(|&other| other != one).collect());
                }
            }
        }
        columns
    }

    /// Two columns that meet at this edge, or a pinwheel whose hub starts at it.
    fn best_join(&self, edge: usize) -> Option<Join> {
        if self.ending[edge].is_empty() {
            return None;
        }
        let (left, right) = (self.columns(&self.ending[edge]), self.columns(&self.starting[edge]));
        let mut best: Option<Join> = None;
        let mut consider = |odds: f32, columns: &[(&Column, u64)]| {
            let score = odds
                - self.partial_penalty * columns.iter().filter(|column| !column.0.is_whole).count() as f32;
            if best.as_ref().is_none_or(|best| score > best.score) {
                best = Some(Join {
                    score,
                    columns: columns.iter().map(|&(column, at)| (column.clone(), at)).collect(),
                });
            }
        };
        let whole_sizes = |columns: &[Column]| {
            let mut sizes: Vec<u64> =
                columns.iter().filter(|column| column.is_whole).map(|column| column.size).collect();
            sizes.sort_unstable();
            sizes
        };
        let (left_sizes, right_sizes) = (whole_sizes(&left), whole_sizes(&right));
        let all_pair_up = left_sizes == right_sizes && left_sizes.is_sorted_by(|one, other| one < other);
        let chances = ((left_sizes.len() * right_sizes.len()) as f32).ln();
        for before in &left {
            for after in right.iter().filter(|after| after.size == before.size) {
                let settles = all_pair_up && before.is_whole && after.is_whole;
                let odds = (before.size as f32).ln() - chances + if settles { SETTLES_EDGE } else { 0.0 };
                consider(odds, &[(before, 0), (after, 0)]);
            }
            if !self.pinwheels {
                continue;
            }
            let splits = right.iter().flat_map(|hub| right.iter().map(move |above| (hub, above)));
            for (hub, above) in
                splits.filter(|(hub, above)| hub.end < above.end && hub.size + above.size == before.size)
            {
                let (ending, starting) =
                    (self.columns(&self.ending[hub.end]), self.columns(&self.starting[hub.end]));
                for below in ending.iter().filter(|below| below.first == before.first) {
                    for after in starting
                        .iter()
                        .filter(|after| after.end == above.end && after.size == below.size + hub.size)
                    {
                        let odds = (before.size as f32 * after.size as f32).ln() + IS_PINWHEEL;
                        consider(
                            odds,
                            &[
                                (below, 0),
                                (after, 0),
                                (before, below.size),
                                (hub, below.size),
                                (above, after.size),
                            ],
                        );
                    }
                }
            }
        }
        best
    }

    /// The outermost blocks.
    pub(super) fn instance(&self) -> Instance {
        let roots = self.blocks.iter().filter(|block| block.parent.is_none());
        let buffers: Vec<Buffer> =
            roots.map(|block| Buffer::new("", block.first as i64..block.end as i64, block.size)).collect();
        Instance::of_all(&buffers)
    }

    /// The items' offsets, given those of [`Self::instance`].
    pub(super) fn offsets(&self, of_roots: &[u64]) -> Vec<u64> {
        let (mut offsets, mut of_roots) = (vec![0; self.blocks.len()], of_roots.iter().rev());
        for (index, block) in self.blocks.iter().enumerate().rev() {
            offsets[index] = match block.parent {
                Some((parent, offset)) => offsets[parent] + offset,
                None => of_roots.next().copied().unwrap_or(0),
            };
        }
        offsets.truncate(self.item_count);
        offsets
    }
}
