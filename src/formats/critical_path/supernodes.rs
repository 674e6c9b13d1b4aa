//! Cuts a factor's pattern into supernodes and blocks, after symbolic Cholesky if asked.
//!
//! The filled pattern is never stored, so time and memory go by the entries and the blocks. Row
//! `i` of the factor is the part of the elimination tree between the matrix's entries of that row
//! and `i`. A weight of +1 at each entry, and -1 at `i` and where each two neighbouring entries'
//! paths meet, sums to 1 over the subtree of just those columns (Gilbert, Ng and Peyton).

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::pattern::Pattern;
use crate::Error;
use crate::critical_path::{Block, MOST_BLOCKS};

const NO_PARENT: u32 = u32::MAX;

struct Supernodes {
    of_column: Vec<u32>,
    /// The first column of each, and then the order.
    starts: Vec<u32>,
}

impl Supernodes {
    /// `continues(j)` says whether column `j - 1` has the rows of column `j`, and row `j`.
    fn new(order: usize, max_width: u32, continues: impl Fn(usize) -> bool) -> Self {
        let (mut of_column, mut starts) = (vec![0], vec![0]);
        for column in 1..order {
            if column as u32 - starts[starts.len() - 1] == max_width || !continues(column) {
                starts.push(column as u32);
            }
            of_column.push(starts.len() as u32 - 1);
        }
        starts.push(order as u32);
        Self { of_column, starts }
    }

    fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    fn last_column(&self, node: u32) -> usize {
        self.starts[node as usize + 1] as usize - 1
    }

    fn block(&self, col: u32, row: u32, height: u32) -> Block {
        Block::new(col, row, self.starts[col as usize + 1] - self.starts[col as usize], height)
    }

    fn diagonals(&self) -> Vec<Block> {
        let square = |block: Block| Block::new(block.col, block.row, block.width, block.width);
        (0..self.count()).map(|node| square(self.block(node, node, 0))).collect()
    }
}

/// The blocks of a factor, sorted by column, then row.
pub(super) fn given_blocks(pattern: &Pattern, max_width: u32) -> Vec<Block> {
    let (columns, rows): (Vec<_>, Vec<_>) =
        pattern.entries.iter().map(|&(row, col)| (col, row)).sorted_unstable().unzip();
    let mut starts = vec![0_u32; pattern.order + 1];
    columns.iter().for_each(|&column| starts[column as usize + 1] += 1);
    (0..pattern.order).for_each(|column| starts[column + 1] += starts[column]);
    let below = |column: usize| &rows[starts[column] as usize..starts[column + 1] as usize];
    let continues =
        |column: usize| below(column - 1).split_first() == Some((&(column as u32), below(column)));
    let nodes = Supernodes::new(pattern.order, max_width, continues);
    let mut blocks = nodes.diagonals();
    for node in 0..nodes.count() {
        let groups = below(nodes.last_column(node))
            .iter()
            .map(|&row| nodes.of_column[row as usize])
            .dedup_with_count();
        blocks.extend(groups.map(|(height, row)| nodes.block(node, row, height as u32)));
    }
    blocks.sort_unstable();
    blocks
}

/// Each column's first row below the diagonal in the factor. `entries` are sorted by row.
fn elimination_tree(order: usize, entries: &[(u32, u32)]) -> Vec<u32> {
    let (mut parents, mut shortcuts) = (vec![NO_PARENT; order], vec![NO_PARENT; order]);
    for &(row, mut column) in entries {
        while column < row {
            let next = std::mem::replace(&mut shortcuts[column as usize], row);
            if next == NO_PARENT {
                parents[column as usize] = row;
            }
            column = next;
        }
    }
    parents
}

/// The columns in an order where each subtree is a run that ends with its root.
fn postorder(parents: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1_u32; parents.len()];
    for (column, &parent) in parents.iter().enumerate().filter(|&(_, &parent)| parent != NO_PARENT) {
        sizes[parent as usize] += sizes[column];
    }
    let (mut order, mut ends, mut roots_end) =
        (vec![0; parents.len()], vec![0; parents.len()], parents.len() as u32);
    for column in (0..parents.len()).rev() {
        let end = ends.get_mut(parents[column] as usize).unwrap_or(&mut roots_end);
        let position = *end - 1;
        *end -= sizes[column];
        ends[column] = position;
        order[position as usize] = column as u32;
    }
    order
}

/// For each entry `(row, column)`, where its path up the tree meets that of the row's entry before
/// it in postorder. For a row's first entry, that is the row itself.
fn meeting_points(parents: &[u32], entries: &[(u32, u32)]) -> Vec<u32> {
    let order = postorder(parents);
    let mut positions = vec![0; order.len()];
    (0_u32..).zip(&order).for_each(|(position, &column)| positions[column as usize] = position);
    let by_position = (0_u32..).zip(entries).map(|(entry, &(_, column))| (positions[column as usize], entry));
    let mut by_position = by_position.sorted_unstable().peekable();
    // Tarjan's offline method: a finished subtree joins its parent, whose number the set bears.
    let (mut sets, mut tops) = (UnionFind::<u32>::new(order.len()), (0..order.len() as u32).collect_vec());
    let (mut previous, mut points) = (positions, vec![0; entries.len()]);
    previous.fill(NO_PARENT);
    for (position, &column) in (0_u32..).zip(&order) {
        for (_, entry) in by_position.peeking_take_while(|&(at, _)| at == position) {
            let row = entries[entry as usize].0;
            points[entry as usize] = match std::mem::replace(&mut previous[row as usize], column) {
                NO_PARENT => row,
                before => tops[sets.find_mut(before) as usize],
            };
        }
        let parent = parents[column as usize];
        if parent != NO_PARENT {
            sets.union(column, parent);
            tops[sets.find_mut(parent) as usize] = parent;
        }
    }
    points
}

/// A matrix's symbolic Cholesky factor, by its elimination tree.
pub(super) struct Elimination<'a> {
    pattern: &'a Pattern,
    parents: Vec<u32>,
    points: Vec<u32>,
    /// The entries of each of the factor's columns below the diagonal.
    rows_below: Vec<i32>,
}

impl<'a> Elimination<'a> {
    pub(super) fn new(pattern: &'a Pattern) -> Self {
        let entries = &pattern.entries;
        let parents = elimination_tree(pattern.order, entries);
        let points = meeting_points(&parents, entries);
        let mut rows_below = vec![0_i32; pattern.order];
        for (&(_, column), &point) in entries.iter().zip(&points) {
            rows_below[column as usize] += 1;
            rows_below[point as usize] -= 1;
        }
        for (column, &parent) in parents.iter().enumerate().filter(|&(_, &parent)| parent != NO_PARENT) {
            rows_below[parent as usize] += rows_below[column];
        }
        Self { pattern, parents, points, rows_below }
    }

    /// The factor's entries, with the diagonal.
    pub(super) fn entry_count(&self) -> u64 {
        self.rows_below.iter().map(|&rows| rows as u64 + 1).sum()
    }

    /// Sorted by column, then row.
    pub(super) fn blocks(self, max_width: u32) -> Result<Vec<Block>, Error> {
        let Self { pattern, parents, points, rows_below } = self;
        let entries = &pattern.entries;
        let continues = |column: usize| {
            parents[column - 1] as usize == column && rows_below[column - 1] == rows_below[column] + 1
        };
        let nodes = Supernodes::new(pattern.order, max_width, continues);
        let node_of = |column: u32| nodes.of_column.get(column as usize).copied().unwrap_or(NO_PARENT);
        let node_parents =
            (0..nodes.count()).map(|node| node_of(parents[nodes.last_column(node)])).collect_vec();

        // Only the blocks' columns at first, so that too many are refused before they take memory.
        let mut columns = Vec::new();
        let (mut row_starts, mut seen_by) =
            (vec![0; node_parents.len() + 1], vec![NO_PARENT; node_parents.len()]);
        let block_rows =
            || entries.chunk_by(|a, b| node_of(a.0) == node_of(b.0)).map(|run| (node_of(run[0].0), run));
        for (row, run) in block_rows() {
            row_starts[row as usize] = columns.len();
            for &(_, column) in run {
                let mut node = node_of(column);
                while node < row && std::mem::replace(&mut seen_by[node as usize], row) != row {
                    columns.push(node);
                    node = node_parents[node as usize];
                }
            }
            row_starts[row as usize + 1] = columns.len();
            if columns.len() + node_parents.len() > MOST_BLOCKS {
                let found = format!("{} or more", columns.len() + node_parents.len());
                return Err(Error::limit("the factor's number of blocks", found, MOST_BLOCKS)
                    .in_field("reorder the matrix to reduce its fill, as --ordering amd does"));
            }
        }

        let (mut blocks, mut heights, mut points) =
            (nodes.diagonals(), vec![0_i32; node_parents.len()], points.into_iter());
        for (row, run) in block_rows() {
            for (&(_, column), point) in run.iter().zip(&mut points) {
                heights[node_of(column) as usize] += 1;
                heights[node_of(point) as usize] -= 1;
            }
            let columns = &mut columns[row_starts[row as usize]..row_starts[row as usize + 1]];
            columns.sort_unstable();
            for &mut node in columns {
                let height = std::mem::take(&mut heights[node as usize]);
                heights[node_parents[node as usize] as usize] += height;
                blocks.push(nodes.block(node, row, height as u32));
            }
            heights[row as usize] = 0;
        }
        blocks.sort_unstable();
        Ok(blocks)
    }
}
