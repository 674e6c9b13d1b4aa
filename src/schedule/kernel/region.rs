//! The stretches of a file that can be scheduled as one block.

use std::cell::LazyCell;
use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::schedule::model::listing::{Effect, Kind, Label, Listing};

/// Code that control enters only at its top. Branches out of it are fences.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    /// From its first line of code to its last.
    pub(crate) statements: Range<usize>,
    /// The label that it repeats from or, if it is no loop, the last one before it.
    pub(crate) label: Option<usize>,
    pub(crate) function: Option<usize>,
    /// Whether it ends in a branch to its own label.
    pub(crate) is_loop: bool,
    /// Whether it is part of a loop that has branches inside, and no loop of one block.
    pub(crate) is_part_of_loop: bool,
    /// Without waits and nops. A line that is not understood counts as one.
    pub(crate) instructions: usize,
    pub(crate) passes: u64,
}

impl Region {
    pub(crate) fn straight(statements: Range<usize>) -> Self {
        Self { statements, ..Self::default() }
    }

    /// The greatest is the main loop.
    pub(crate) fn rank(&self) -> (bool, u64, usize) {
        (self.is_loop || self.is_part_of_loop, self.passes, self.instructions)
    }
}

/// In the file's order. Padding after a program's end is no region.
pub(crate) fn regions(listing: &Listing) -> Vec<Region> {
    let (mut all, mut open): (Vec<Region>, Option<Region>) = (Vec::new(), None);
    // The labels between the last region and the open one.
    let (mut labels, mut function) = (Vec::new(), None);
    for (index, statement) in listing.statements.iter().enumerate() {
        let mut is_last = matches!(statement.kind, Kind::End { .. });
        if let Some(label) = statement.label() {
            if label.starts_block() && open.is_some() {
                all.extend(open.take());
                labels.clear();
            }
            labels.extend(open.is_none().then_some(index));
            function = Some(index).filter(|_| label.starts_function()).or(function);
        } else if statement.is_code() && !is_last {
            let named = || {
                labels.iter().rfind(|&&at| listing.statements[at].label().is_some_and(Label::starts_block))
            };
            let region = open.get_or_insert_with(|| Region {
                statements: index..index,
                label: named().or(labels.last()).copied(),
                function,
                ..Region::default()
            });
            region.statements.end = index + 1;
            region.passes += statement.instruction().map_or(0, |instruction| u64::from(instruction.passes));
            let is_reached = statement.falls_in || index == 0;
            let counts =
                statement.instruction().is_some() || statement.effect() > Effect::Nothing && is_reached;
            region.instructions += usize::from(counts);
            if let Some(own) = statement.target().filter(|target| labels.binary_search(target).is_ok()) {
                (region.is_loop, region.label) = (true, Some(own));
            }
            is_last = region.is_loop || !statement.falls_out();
        }
        if is_last {
            all.extend(open.take());
            labels.clear();
        }
    }
    all.extend(open);
    all.retain(|region| region.instructions > 0);
    mark_parts_of_loops(listing, &mut all);
    all
}

/// By statement, a number that it shares with all that it can reach and be reached from.
fn cycles(listing: &Listing) -> Vec<usize> {
    let count = listing.statements.len();
    let edges = (0..count).flat_map(|from| listing.successors(from).map(move |to| (from as u32, to as u32)));
    let mut numbers = vec![usize::MAX; count];
    for (number, members) in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)).into_iter().enumerate() {
        members.into_iter().for_each(|member| numbers[member.index()] = number);
    }
    numbers
}

/// A backward branch that control can come back to closes a loop around the regions that it spans.
fn mark_parts_of_loops(listing: &Listing, regions: &mut [Region]) {
    let cycles = LazyCell::new(|| cycles(listing));
    let mut loops_before = vec![0];
    regions.iter().for_each(|region| {
        loops_before.push(loops_before[loops_before.len() - 1] + usize::from(region.is_loop))
    });
    // By region: the end of the longest loop that starts there.
    let mut ends = vec![0; regions.len() + 1];
    for (branch, statement) in listing.statements.iter().enumerate() {
        let Some(target) = statement.target().filter(|&target| target < branch) else { continue };
        let first_after = |index: usize| regions.partition_point(|region| region.statements.start <= index);
        let (start, end) = (first_after(target), first_after(branch));
        if loops_before[start] == loops_before[end] && cycles[target] == cycles[branch] {
            ends[start] = ends[start].max(end);
        }
    }
    let mut end = 0;
    for (index, region) in regions.iter_mut().enumerate() {
        end = end.max(ends[index]);
        let first = region.statements.start;
        region.is_part_of_loop =
            index < end && listing.predecessors(first).any(|before| cycles[before] == cycles[first]);
    }
}
