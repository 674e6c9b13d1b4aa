//! Sorts a list of blocks into columns, or says why it is no factor.

use super::block::{Block, GREATEST_SIZE, MOST_BLOCKS, too_many_blocks};
use super::index::Groups;
use crate::Error;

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

/// Each column starts with its diagonal block.
pub(crate) fn sorted_columns(blocks: &[Block]) -> Result<Groups<Block>, Fault> {
    let mut columns =
        Groups::new(count_supernodes(blocks)?, blocks.iter().map(|&block| (block.col as usize, block)));
    columns.sort_each();
    refuse_repeats(blocks, columns.items())?;
    Ok(columns)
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
        return Err(Error::input(
            "it is above the diagonal: col comes first, and must not exceed row. For an upper factor, give its transpose and --solve backward",
        ));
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
