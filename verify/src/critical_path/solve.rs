//! One triangular solve in levels, and its time under a layout.

use std::collections::BTreeMap;

use super::problem::{Grid, Messages, Problem, Solves, Transport};
use crate::finding::{Checked, well_formed};

/// A supernode with its column and its row, in the factor that is solved.
#[derive(Clone, Default)]
pub(super) struct Supernode {
    /// In words, as all work is.
    pub(super) work: u64,
    /// Of a broadcast's message, and of a reduction's.
    pub(super) message_words: [u64; 2],
    /// The other blocks of its column, each with its row and its work.
    pub(super) updates: Vec<(usize, u64)>,
    /// The columns of the other blocks of its row.
    sources: Vec<usize>,
}

pub(super) struct Solve {
    pub(super) supernodes: Vec<Supernode>,
    /// The supernodes of each level of diagonal solves. Their updates are the level after it.
    pub(super) stages: Vec<Vec<usize>>,
}

pub(super) fn solves(problem: &Problem) -> Checked<Vec<Solve>> {
    let vectors = u64::from(problem.right_hand_sides.unwrap_or(1));
    let mut places: Vec<_> =
        problem.blocks.iter().map(|&[column, row, ..]| (column as usize, row as usize)).collect();
    places.sort_unstable();
    let count = places.iter().filter(|(column, row)| column == row).count();
    let is_triangular = places.iter().all(|&(column, row)| column <= row && row < count);
    well_formed(is_triangular && places.is_sorted_by(|one, next| one < next), "the blocks' places")?;
    let words = problem.blocks.iter().map(|&[.., width, height]| f64::from(width.max(height)).powi(2));
    well_formed(words.sum::<f64>() * (vectors as f64) < 1e18 && vectors > 0, "the blocks' sizes")?;

    let solve = |is_backward: bool| {
        let mut supernodes = vec![Supernode::default(); count];
        for &[column, row, width, height] in &problem.blocks {
            let [column, row] =
                if is_backward { [row, column] } else { [column, row] }.map(|index| index as usize);
            let work = u64::from(width) * u64::from(width.max(height)) * vectors;
            if column == row {
                supernodes[column].work = work;
                supernodes[column].message_words = [width, height].map(|words| u64::from(words) * vectors);
            } else {
                supernodes[column].updates.push((row, work));
                supernodes[row].sources.push(column);
            }
        }
        let (mut stage_of, mut stages) = (vec![0; count], Vec::<Vec<_>>::new());
        for index in (0..count).map(|index| if is_backward { count - 1 - index } else { index }) {
            stage_of[index] =
                supernodes[index].sources.iter().map(|&source| stage_of[source] + 1).max().unwrap_or(0);
            stages.resize(stages.len().max(stage_of[index] + 1), Vec::new());
            stages[stage_of[index]].push(index);
        }
        Solve { supernodes, stages }
    };
    Ok(match problem.solve {
        Solves::Forward => vec![solve(false)],
        Solves::Backward => vec![solve(true)],
        Solves::Both => vec![solve(false), solve(true)],
    })
}

impl Solve {
    /// The columns and rows of all its blocks.
    pub(super) fn places(&self) -> impl Iterator<Item = [usize; 2]> {
        let columns = self.supernodes.iter().enumerate();
        columns.flat_map(|(column, each)| {
            each.updates.iter().map(|&(row, _)| row).chain([column]).map(move |row| [column, row])
        })
    }

    /// `owner` gives the rank of the block at a column and a row.
    pub(super) fn time_ns(
        &self,
        problem: &Problem,
        grid: Grid,
        transport: &Transport,
        owner: &dyn Fn(usize, usize) -> usize,
    ) -> f64 {
        let stage_ns = |stage: &Vec<usize>| {
            // By rank, its solves, its updates and its communication.
            let mut loads = BTreeMap::<usize, (u64, u64, f64)>::new();
            for &index in stage {
                let (supernode, home) = (&self.supernodes[index], owner(index, index));
                let messages = |mut ranks: Vec<usize>| {
                    ranks.retain(|&rank| rank != home);
                    if problem.messages == Messages::Ranks {
                        ranks.sort_unstable();
                        ranks.dedup();
                    }
                    ranks.len()
                };
                let broadcasts =
                    messages(supernode.updates.iter().map(|&(row, _)| owner(index, row)).collect());
                let reductions =
                    messages(supernode.sources.iter().map(|&column| owner(column, index)).collect());
                supernode
                    .updates
                    .iter()
                    .for_each(|&(row, work)| loads.entry(owner(index, row)).or_default().1 += work);
                let load = loads.entry(home).or_default();
                load.0 += supernode.work;
                load.2 += transport.broadcast_ns(grid, broadcasts, supernode.message_words[0])
                    + transport.reduction_ns(grid, reductions, supernode.message_words[1]);
            }
            let (solves, updates, communication) = loads
                .values()
                .fold((0, 0, 0.0), |most, load| (load.0.max(most.0), load.1.max(most.1), load.2.max(most.2)));
            let has_updates = stage.iter().any(|&index| !self.supernodes[index].updates.is_empty());
            problem.total.join(transport.compute_ns(solves), communication)
                + if has_updates { transport.compute_ns(updates) } else { 0.0 }
        };
        self.stages.iter().map(stage_ns).sum()
    }
}
