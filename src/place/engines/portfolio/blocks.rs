//! Joins buffers that tile a rectangle exactly into one block, and blocks into larger ones.
//!
//! A block has the same loads as its buffers, so the max load stays, and a plan for the blocks is a
//! plan for the buffers. A join may lose the best plan, so those least likely to be chance go first.
//! Each join is of two columns of equal height, one of which starts where the other ends.

use std::collections::BinaryHeap;

use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::budget::Budget;
use crate::place::model::instance::Instance;
use crate::place::problem::Buffer;

/// An edge between sections where more blocks end or start is left alone: too much would match by chance.
const MOST_AT_EDGE: usize = 40;
/// Scores are about the logarithm of the odds that a join is no chance.
/// This is added where every column that ends at the edge has exactly one match.
const ALL_PAIR_UP: f32 = 12.0;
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

/// Two columns of equal size that meet at an edge.
struct Join {
    score: f32,
    before: Column,
    after: Column,
}

/// The items of an instance come first, and each block after its parts.
pub(super) struct Blocks {
    blocks: Vec<Block>,
    item_count: usize,
    /// For each column that leaves out a block with the same sections.
    partial_penalty: f32,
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
        let mut blocks =
            Self { blocks: Vec::new(), item_count: instance.len(), partial_penalty, ending, starting };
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
    fn apply(&mut self, Join { before, after, .. }: &Join) -> Vec<usize> {
        let parent = self.blocks.len();
        for column in [before, after] {
            let mut offset = 0;
            for &block in &column.blocks {
                self.blocks[block].parent = Some((parent, offset));
                offset += self.blocks[block].size;
            }
            self.starting[column.first].retain(|block| !column.blocks.contains(block));
            self.ending[column.end].retain(|block| !column.blocks.contains(block));
        }
        self.add(before.first, after.end, before.size);
        vec![before.first, before.end, after.end]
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

    /// The join at this edge that is least likely to be chance: of large columns, among few others.
    fn best_join(&self, edge: usize) -> Option<Join> {
        let (left, right) = (self.columns(&self.ending[edge]), self.columns(&self.starting[edge]));
        let whole_sizes = |columns: &[Column]| -> Vec<u64> {
            columns.iter().filter(|column| column.is_whole).map(|column| column.size).sorted().collect()
        };
        let (left_sizes, right_sizes) = (whole_sizes(&left), whole_sizes(&right));
        let all_pair_up = left_sizes == right_sizes && left_sizes.is_sorted_by(|one, other| one < other);
        let chances = ((left_sizes.len() * right_sizes.len()) as f32).ln();
        let mut best: Option<Join> = None;
        for before in &left {
            for after in right.iter().filter(|after| after.size == before.size) {
                let partial_columns = u8::from(!before.is_whole) + u8::from(!after.is_whole);
                let mut score = (before.size as f32).ln() - chances;
                score -= self.partial_penalty * f32::from(partial_columns);
                if all_pair_up && partial_columns == 0 {
                    score += ALL_PAIR_UP;
                }
                if best.as_ref().is_none_or(|best| score > best.score) {
                    best = Some(Join { score, before: before.clone(), after: after.clone() });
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
