//! The block DAG: each off-diagonal block waits for its column's diagonal block, and its row's
//! diagonal block waits for it.

use petgraph::graph::{DiGraph, NodeIndex};

use super::block::{Block, GREATEST_SIZE, MOST_BLOCKS, too_many_blocks};
use super::index::{BlockId, Groups, Stage, Supernode};
use crate::Error;
use crate::dag::Leveling;

/// Why a list of blocks is no factor.
#[derive(Debug)]
pub(crate) struct Fault {
    /// Of the block at fault, in the list as given.
    pub(crate) position: Option<usize>,
    pub(crate) error: Error,
}

impl Fault {
    fn at(position: usize, blocks: &[Block], error: Error) -> Self {
        let Block { col, row, .. } = blocks[position];
        Self {
            position: Some(position),
            error: error.in_field(format_args!("block at col {col}, row {row}")),
        }
    }
}

#[derive(Debug)]
pub(crate) struct BlockGraph {
    /// Each starts with its diagonal block.
    columns: Groups<Block>,
    /// Without the diagonal blocks.
    rows: Groups<BlockId>,
    stage_of: Vec<Stage>,
    stages: Groups<Supernode>,
    longest_chain: Vec<BlockId>,
}

impl BlockGraph {
    pub(crate) fn new(blocks: &[Block]) -> Result<Self, Fault> {
        let count = count_supernodes(blocks)?;
        let mut columns = Groups::new(count, blocks.iter().map(|&block| (block.col as usize, block)));
        columns.sort_each();
        refuse_repeats(blocks, columns.items())?;
        let numbered = (0..).map(BlockId).zip(columns.items());
        let updates = numbered.filter(|(_, block)| block.row != block.col);
        let rows = Groups::new(count, updates.map(|(id, block)| (block.row as usize, id)));
        let (stage_of, longest_chain) = level(&columns, &rows);
        let members = (0..).map(Supernode).zip(&stage_of).map(|(node, stage)| (stage.index(), node));
        let stages = Groups::new(longest_chain.len().div_ceil(2), members);
        Ok(Self { columns, rows, stage_of, stages, longest_chain })
    }

    /// Indexed by [`BlockId`].
    pub(crate) fn blocks(&self) -> &[Block] {
        self.columns.items()
    }

    pub(crate) fn supernode_count(&self) -> usize {
        self.columns.count()
    }

    pub(crate) fn supernodes(&self) -> impl DoubleEndedIterator<Item = Supernode> + Clone + use<> {
        (0..self.columns.count() as u32).map(Supernode)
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

    pub(crate) fn row_of(&self, block: BlockId) -> Supernode {
        Supernode(self.blocks()[block].row)
    }

    pub(crate) fn column_of(&self, block: BlockId) -> Supernode {
        Supernode(self.blocks()[block].col)
    }

    pub(crate) fn find(&self, col: u32, row: u32) -> Option<BlockId> {
        let column = ((col as usize) < self.supernode_count()).then(|| self.columns.get(col as usize))?;
        let offset = column.binary_search_by_key(&row, |block| block.row).ok()?;
        Some(BlockId(self.diagonal(Supernode(col)).0 + offset as u32))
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

    /// The blocks of a stage's second level. Only the last stage has none.
    pub(crate) fn updates(&self, stage: Stage) -> impl Iterator<Item = BlockId> + Clone {
        self.members(stage).iter().flat_map(|&node| self.column(node))
    }

    /// One block of each level. Among such chains, it has the most work.
    pub(crate) fn longest_chain(&self) -> &[BlockId] {
        &self.longest_chain
    }

    pub(crate) fn level_count(&self) -> usize {
        self.longest_chain.len()
    }
}

/// Checks each block alone, and that no diagonal block is missing. Memory goes by the number of
/// blocks, never by an index.
fn count_supernodes(blocks: &[Block]) -> Result<usize, Fault> {
    let whole = |error| Fault { position: None, error };
    if blocks.len() > MOST_BLOCKS {
        return Err(whole(too_many_blocks(blocks.len())));
    }
    let mut has_diagonal = vec![false; blocks.len() + 1];
    for (position, &block) in blocks.iter().enumerate() {
        check_block(block).map_err(|error| Fault::at(position, blocks, error))?;
        if let Some(seen) = has_diagonal.get_mut(block.row as usize) {
            *seen |= block.row == block.col;
        }
    }
    let last = blocks.iter().map(|block| block.row).max();
    let last = last.ok_or_else(|| whole(Error::input("there are no blocks")))?;
    let missing = has_diagonal.iter().take_while(|&&seen| seen).count() as u32;
    if missing > last {
        return Ok(missing as usize);
    }
    let user_of = |node: u32| blocks.iter().position(|block| block.col == node || block.row == node);
    let error = Error::input(format_args!(
        "supernode {missing} has no diagonal block; each index from 0 to the largest, {last}, needs one"
    ));
    Err(Fault::at(user_of(missing).or_else(|| user_of(last)).unwrap_or(0), blocks, error))
}

fn check_block(block: Block) -> Result<(), Error> {
    if block.col > block.row {
        return Err(Error::input("it is above the diagonal: col comes first, and must not exceed row"));
    }
    for (name, size) in [("width", block.width), ("height", block.height)] {
        if size == 0 {
            return Err(Error::input(format_args!("the {name} is 0, but must be at least 1")));
        }
        Error::if_above_limit(format_args!("the {name}"), size, GREATEST_SIZE)?;
    }
    Ok(())
}

fn refuse_repeats(given: &[Block], sorted: &[Block]) -> Result<(), Fault> {
    let place = |block: &Block| (block.col, block.row);
    let Some(pair) = sorted.windows(2).find(|pair| place(&pair[0]) == place(&pair[1])) else {
        return Ok(());
    };
    let second = (0..given.len()).filter(|&position| place(&given[position]) == place(&pair[0])).nth(1);
    Err(Fault::at(second.unwrap_or(0), given, Error::input("it is repeated; give each block once")))
}

/// The stage of each supernode, and one longest chain.
fn level(columns: &Groups<Block>, rows: &Groups<BlockId>) -> (Vec<Stage>, Vec<BlockId>) {
    let blocks = columns.items();
    let diagonal = |node: u32| NodeIndex::new(columns.span(node as usize).start as usize);
    let mut dag = DiGraph::<(), ()>::with_capacity(blocks.len(), 2 * (blocks.len() - columns.count()));
    blocks.iter().for_each(|_| _ = dag.add_node(()));
    // A node's incoming edges are added together, since the leveling reads them together.
    for (id, block) in blocks.iter().enumerate() {
        let mut waits_for = |other| _ = dag.add_edge(other, NodeIndex::new(id), ());
        if block.row == block.col {
            rows.get(block.row as usize).iter().for_each(|update| waits_for(NodeIndex::new(update.index())));
        } else {
            waits_for(diagonal(block.col));
        }
    }
    let Ok(leveling) = Leveling::new(&dag) else {
        unreachable!("every edge leads to a later block");
    };
    // One more block outweighs any work.
    let weight = |node: NodeIndex| (1_u128 << 64) + u128::from(blocks[node.index()].work_words());
    let (chain, _) = leveling.longest_path(&dag, weight);
    let stage = |node| Stage(leveling.levels[diagonal(node).index()] / 2);
    let stages = (0..columns.count() as u32).map(stage).collect();
    (stages, chain.into_iter().map(|node| BlockId(node.index() as u32)).collect())
}
