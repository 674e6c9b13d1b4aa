//! The block DAG: each off-diagonal block waits for its column's diagonal block, and its row's
//! diagonal block waits for it.
//!
//! Supernodes are numbered in the order in which they are solved: upwards through the matrix in a
//! forward solve, and downwards in a backward one. So every block lies below the diagonal here, and
//! the engines see one kind of DAG. With both solves each supernode is there twice, and the two are
//! *twins*, which share their ranks. The one in the first solve is the *lead*.

use itertools::Either;
use petgraph::graph::{DiGraph, NodeIndex};

use super::block::Block;
use super::choices::Solve;
use super::index::{BlockId, Groups, Stage, Supernode};
use crate::dag::Leveling;

#[derive(Debug)]
pub(crate) struct BlockGraph {
    solve: Solve,
    /// Each starts with its diagonal block.
    columns: Groups<Block>,
    /// Without the diagonal blocks.
    rows: Groups<BlockId>,
    stage_of: Vec<Stage>,
    stages: Groups<Supernode>,
    /// The last stage of each solve.
    last_stages: Vec<Stage>,
}

impl BlockGraph {
    /// `lower` holds the sorted columns of a lower triangular factor.
    pub(crate) fn new(lower: &Groups<Block>, solve: Solve) -> Self {
        let count = lower.count() * solve.count();
        let turned = |block: &Block| {
            let last = count as u32 - 1;
            Block::new(last - block.row, last - block.col, block.width, block.height)
        };
        let forward = if solve == Solve::Backward { &[] } else { lower.items() };
        let backward = if solve == Solve::Forward { &[] } else { lower.items() };
        // Taken from the end, the turned blocks reach each column in the order of their rows.
        let blocks = forward.iter().copied().chain(backward.iter().rev().map(turned));
        let columns = Groups::new(count, blocks.map(|block| (block.col as usize, block)));
        let numbered = (0..).map(BlockId).zip(columns.items());
        let updates = numbered.filter(|(_, block)| block.row != block.col);
        let rows = Groups::new(count, updates.map(|(id, block)| (block.row as usize, id)));

        let (mut stage_of, mut last_stages, mut first) = (Vec::with_capacity(count), Vec::new(), 0);
        for depths in depths(&columns, &rows).chunks(lower.count()) {
            stage_of.extend(depths.iter().map(|depth| Stage(first + depth)));
            first += depths.iter().max().map_or(0, |deepest| deepest + 1);
            last_stages.push(Stage(first - 1));
        }
        let members = (0..).map(Supernode).zip(&stage_of).map(|(node, stage)| (stage.index(), node));
        let stages = Groups::new(first as usize, members);
        Self { solve, columns, rows, stage_of, stages, last_stages }
    }

    /// Indexed by [`BlockId`].
    pub(crate) fn blocks(&self) -> &[Block] {
        self.columns.items()
    }

    pub(crate) fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (0..self.blocks().len() as u32).map(BlockId)
    }

    /// Twins count twice.
    pub(crate) fn supernode_count(&self) -> usize {
        self.columns.count()
    }

    pub(crate) fn supernodes(&self) -> impl DoubleEndedIterator<Item = Supernode> + Clone + use<> {
        (0..self.columns.count() as u32).map(Supernode)
    }

    /// The matrix's supernodes. The leads are the first so many here.
    pub(crate) fn lead_count(&self) -> usize {
        self.columns.count() / self.solve.count()
    }

    /// In the matrix's order.
    pub(crate) fn leads(&self) -> impl DoubleEndedIterator<Item = Supernode> + Clone {
        (0..self.lead_count() as u32).map(|index| self.numbered(index, self.solve == Solve::Backward))
    }

    pub(crate) fn is_backward(&self, node: Supernode) -> bool {
        self.solve == Solve::Backward || node.index() >= self.lead_count()
    }

    fn numbered(&self, index: u32, is_backward: bool) -> Supernode {
        Supernode(if is_backward { self.columns.count() as u32 - 1 - index } else { index })
    }

    /// A supernode's number in the matrix.
    pub(crate) fn index_of(&self, node: Supernode) -> u32 {
        self.numbered(node.0, self.is_backward(node)).0
    }

    pub(crate) fn twin(&self, node: Supernode) -> Option<Supernode> {
        (self.solve == Solve::Both).then(|| self.numbered(node.0, true))
    }

    pub(crate) fn with_twin(&self, node: Supernode) -> impl Iterator<Item = Supernode> + use<> {
        std::iter::once(node).chain(self.twin(node))
    }

    pub(crate) fn lead(&self, node: Supernode) -> Supernode {
        self.twin(node).map_or(node, |twin| twin.min(node))
    }

    /// The block itself or, for a twin's diagonal block, the lead's, whose rank it has.
    pub(crate) fn lead_block(&self, block: BlockId) -> BlockId {
        let node = self.column_of(block);
        if node == self.row_of(block) { self.diagonal(self.lead(node)) } else { block }
    }

    /// The blocks whose ranks a free layout chooses.
    pub(crate) fn lead_blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.block_ids().filter(|&block| self.lead_block(block) == block)
    }

    pub(crate) fn diagonal(&self, node: Supernode) -> BlockId {
        BlockId(self.columns.span(node.index()).start)
    }

    /// The off-diagonal blocks of a column, by row.
    pub(crate) fn column(&self, node: Supernode) -> impl ExactSizeIterator<Item = BlockId> + Clone + use<> {
        let span = self.columns.span(node.index());
        (span.start + 1..span.end).map(BlockId)
    }

    /// The off-diagonal blocks of a row, by column.
    pub(crate) fn row(&self, node: Supernode) -> &[BlockId] {
        self.rows.get(node.index())
    }

    /// The blocks that a supernode shares with those after it in the matrix, each with that supernode,
    /// in the matrix's order: its column of L, or its row of U.
    pub(crate) fn upward(&self, node: Supernode) -> impl Iterator<Item = (BlockId, Supernode)> + Clone {
        match self.is_backward(node) {
            true => Either::Left(self.row(node).iter().rev().map(|&block| (block, self.column_of(block)))),
            false => Either::Right(self.column(node).map(|block| (block, self.row_of(block)))),
        }
    }

    pub(crate) fn row_of(&self, block: BlockId) -> Supernode {
        Supernode(self.blocks()[block].row)
    }

    pub(crate) fn column_of(&self, block: BlockId) -> Supernode {
        Supernode(self.blocks()[block].col)
    }

    /// A block's `[col, row]` in the matrix. Those of a backward solve lie above the diagonal.
    pub(crate) fn place_of(&self, block: BlockId) -> [u32; 2] {
        [self.column_of(block), self.row_of(block)].map(|node| self.index_of(node))
    }

    /// The lead block at this place in the matrix.
    pub(crate) fn find(&self, col: u32, row: u32) -> Option<BlockId> {
        let is_backward = self.solve == Solve::Backward || (self.solve == Solve::Both && col > row);
        if col.max(row) as usize >= self.lead_count() {
            return None;
        }
        let [col, row] = [col, row].map(|index| self.numbered(index, is_backward));
        let offset = self.columns.get(col.index()).binary_search_by_key(&row.0, |block| block.row).ok()?;
        Some(BlockId(self.diagonal(col).0 + offset as u32))
    }

    pub(crate) fn stage_of(&self, node: Supernode) -> Stage {
        self.stage_of[node]
    }

    pub(crate) fn stage_count(&self) -> usize {
        self.stages.count()
    }

    pub(crate) fn stages(&self) -> impl DoubleEndedIterator<Item = Stage> + Clone + use<> {
        (0..self.stages.count() as u32).map(Stage)
    }

    /// The supernodes whose diagonal blocks are solved in a stage.
    pub(crate) fn members(&self, stage: Stage) -> &[Supernode] {
        self.stages.get(stage.index())
    }

    /// All but the last stage of a solve have a second level.
    #[inline]
    pub(crate) fn has_updates(&self, stage: Stage) -> bool {
        !self.last_stages.contains(&stage)
    }

    /// The blocks of a stage's second level.
    pub(crate) fn updates(&self, stage: Stage) -> impl Iterator<Item = BlockId> + Clone {
        self.members(stage).iter().flat_map(|&node| self.column(node))
    }

    pub(crate) fn level_count(&self) -> usize {
        2 * self.stage_count() - self.last_stages.len()
    }

    pub(crate) fn first_solve_levels(&self) -> usize {
        2 * self.last_stages[0].index() + 1
    }

    /// One block of each level, solve after solve. Among such chains it has the most work, and of
    /// equal blocks it takes the earlier.
    pub(crate) fn longest_chain(&self) -> Vec<BlockId> {
        let words = |block: BlockId| self.blocks()[block].work_words();
        // For each supernode, the work of the heaviest chain that ends with it, and the block before.
        let mut chains: Vec<(u64, Option<BlockId>)> = Vec::with_capacity(self.supernode_count());
        for node in self.supernodes() {
            let is_just_before =
                |&&block: &&BlockId| self.stage_of(self.column_of(block)).0 + 1 == self.stage_of(node).0;
            let through = |&block: &BlockId| (chains[self.column_of(block)].0 + words(block), Some(block));
            let ways = self.row(node).iter().rev().filter(is_just_before).map(through);
            let (before, block) = ways.max_by_key(|&(words, _)| words).unwrap_or_default();
            chains.push((before + words(self.diagonal(node)), block));
        }
        let mut chain = Vec::with_capacity(self.level_count());
        for &stage in self.last_stages.iter().rev() {
            let mut next = self.members(stage).iter().rev().copied().max_by_key(|&node| chains[node].0);
            while let Some(node) = next {
                chain.push(self.diagonal(node));
                chain.extend(chains[node].1);
                next = chains[node].1.map(|block| self.column_of(block));
            }
        }
        chain.reverse();
        chain
    }
}

/// For each supernode, the most others that are solved one after another before it.
fn depths(columns: &Groups<Block>, rows: &Groups<BlockId>) -> Vec<u32> {
    let mut dag = DiGraph::<(), ()>::with_capacity(columns.count(), rows.items().len());
    (0..columns.count()).for_each(|_| _ = dag.add_node(()));
    // A supernode's incoming edges are added together, since the leveling reads them together.
    for &update in rows.items() {
        let Block { col, row, .. } = columns.items()[update];
        dag.add_edge(NodeIndex::new(col as usize), NodeIndex::new(row as usize), ());
    }
    let Ok(leveling) = Leveling::new(&dag) else {
        unreachable!("every edge leads to a later supernode");
    };
    leveling.levels
}
