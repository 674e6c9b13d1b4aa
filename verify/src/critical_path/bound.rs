//! The rule `levels`: each stage's work spread over the ranks, with the broadcasts that spreading it needs.

use std::collections::BTreeMap;

use super::problem::{Grid, Layout, Messages, Problem, Transport};
use super::solve::Solve;

/// However these works are put into bins, the fullest has this much: its share, or k + 1 of the k × bins + 1 largest.
fn fullest(works: impl Iterator<Item = u64>, bins: usize) -> u64 {
    let mut works: Vec<_> = works.collect();
    works.sort_unstable_by(|one, other| other.cmp(one));
    let sums: Vec<_> =
        works.iter().chain(&[0]).scan(0, |sum, work| Some(std::mem::replace(sum, *sum + work))).collect();
    let crowded = (0..works.len()).step_by(bins).enumerate().map(|(k, last)| sums[last + 1] - sums[last - k]);
    crowded.fold(sums[works.len()].div_ceil(bins as u64), u64::max)
}

/// For lines of blocks, each on one process line of `across` and spread over the `along` ranks of that.
fn fullest_on_grid(lines: &BTreeMap<usize, Vec<u64>>, along: usize, across: usize) -> u64 {
    let shared = fullest(lines.values().map(|line| line.iter().sum()), across).div_ceil(along as u64);
    lines.values().map(|line| fullest(line.iter().copied(), along)).fold(shared, u64::max)
}

pub(super) fn stage_ns(
    problem: &Problem,
    solve: &Solve,
    stage: &[usize],
    grid: Grid,
    transport: &Transport,
) -> f64 {
    let ranks = grid[0] * grid[1];
    let solves =
        transport.compute_ns(fullest(stage.iter().map(|&index| solve.supernodes[index].work), ranks));
    let (mut columns, mut rows) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for &column in stage {
        for &(row, work) in &solve.supernodes[column].updates {
            columns.entry(column).or_default().push(work);
            rows.entry(row).or_default().push(work);
        }
    }
    if columns.is_empty() {
        return solves;
    }
    let mut least = fullest(columns.values().flatten().copied(), ranks);
    if problem.layout == Layout::Grid {
        least = least
            .max(fullest_on_grid(&columns, grid[0], grid[1]))
            .max(fullest_on_grid(&rows, grid[1], grid[0]));
    }
    // For the busiest rank to have fewer words of updates than a step's, its column needs one more message.
    let mut steps = Vec::new();
    for (&column, works) in &mut columns {
        works.sort_unstable();
        let (all, words) = (works.iter().sum::<u64>(), solve.supernodes[column].message_words[0]);
        let mut at_home = if problem.messages == Messages::Blocks { all } else { 0 };
        for (messages, largest) in works.iter().rev().enumerate() {
            let costs =
                [messages, messages + 1].map(|messages| transport.broadcast_ns(grid, messages, words));
            steps.push((all.div_ceil(messages as u64 + 1).max(at_home), costs));
            at_home = at_home.saturating_sub(*largest);
        }
    }
    steps.retain(|&(words, _)| words > least);
    steps.sort_by_key(|&(words, _)| std::cmp::Reverse(words));
    let (mut dearest, mut all, mut best) = (0.0, 0.0, f64::INFINITY);
    for (words, [before, after]) in steps.into_iter().chain([(least, [0.0; 2])]) {
        let broadcasts = f64::max(dearest, all / ranks as f64);
        best = best.min(problem.total.join(solves, broadcasts) + transport.compute_ns(words));
        (dearest, all) = (dearest.max(after), all + after - before);
    }
    best
}
