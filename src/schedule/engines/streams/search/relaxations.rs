//! Bounds from smaller problems that the dynamic programme can solve exactly.
//!
//! The formula treats a resource's users as free to queue up. In truth a stream's loads wait for
//! its earlier ones, and few streams may be unable to keep the resource full. A problem with only
//! some resources and their heaviest users keeps that effect, and has far fewer nodes.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::beam::{Beam, EXACT, RANKINGS};
use super::labels::Labels;
use crate::budget::Budget;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;

/// With more nodes the programme does not finish in seconds.
const MOST_NODES: f64 = 3e6;
const MOST_STEPS: usize = 10_000;
/// Of the sets of streams that are small enough, the largest are tried.
const STREAM_SETS: usize = 2;
const PROBE_WIDTH: usize = 8;

struct Relaxation {
    labels: Labels,
    nodes: f64,
    /// The cycles of its best known plan, past which it can prove nothing.
    upper_bound: u32,
}

pub(super) struct Relaxations(Vec<Relaxation>);

impl Relaxations {
    /// Builds the candidates, and has a narrow beam tell what each might prove.
    pub(super) fn new(problem: &Problem, graph: &Graph, gap: &Range<u32>, budget: &Budget) -> Self {
        let all: Vec<_> = (0..graph.resources.len()).collect();
        let few = (1..=2).flat_map(|count| all.iter().copied().combinations(count));
        let choices = few.chain([all.clone()]).unique().flat_map(|resources| {
            stream_sets(graph, &resources)
                .into_iter()
                .map(move |(streams, nodes)| (streams, resources.clone(), nodes))
        });
        let probe = |(streams, resources, nodes): (Vec<usize>, Vec<usize>, f64)| {
            let labels = Labels::new(problem, &graph.relaxed(&streams, &resources), budget);
            let found =
                Beam { ranking: RANKINGS[0], width: PROBE_WIDTH, gap: gap.clone() }.run(&labels, budget);
            Relaxation { labels, nodes, upper_bound: found.best.map_or(gap.end, |(cycles, _)| cycles) }
        };
        Self(choices.take_while(|_| !budget.is_spent()).map(probe).collect())
    }

    /// Solves those that promise the most for their size until the budget is spent. Returns a bound.
    pub(super) fn bound(&mut self, gap: &Range<u32>, budget: &Budget) -> u32 {
        let mut bound = gap.start;
        let mut untried: Vec<_> = self.0.iter_mut().collect();
        untried.iter_mut().for_each(|one| one.upper_bound = one.upper_bound.min(gap.end));
        while !budget.is_spent() {
            untried.retain(|one| one.upper_bound > bound);
            let promise = |one: &Relaxation| f64::from(one.upper_bound - bound) / one.nodes.sqrt().sqrt();
            let Some(index) = untried.iter().position_max_by(|a, b| promise(a).total_cmp(&promise(b))) else {
                break;
            };
            let one = untried.remove(index);
            // A good plan first, since it prunes the exact pass and may show that there is nothing to gain.
            for (ranking, width) in [(RANKINGS[0], PROBE_WIDTH * PROBE_WIDTH), (EXACT, usize::MAX)] {
                let found = Beam { ranking, width, gap: bound..one.upper_bound }.run(&one.labels, budget);
                one.upper_bound = found.best.map_or(one.upper_bound, |(cycles, _)| cycles);
                bound = bound.max(found.bound);
                if one.upper_bound <= bound {
                    break;
                }
            }
        }
        bound
    }
}

/// Sets of the streams that use these resources most, each with its number of nodes.
fn stream_sets(graph: &Graph, resources: &[usize]) -> Vec<(Vec<usize>, f64)> {
    let mut loads: Vec<_> = (0..graph.streams.len()).map(|stream| (stream, 0, 0)).collect();
    for resource in resources.iter().map(|&index| &graph.resources[index]) {
        for step in resource.users.iter().map(|&user| &graph[user]) {
            let (_, users, cycles) = &mut loads[step.stream];
            (*users, *cycles) = (*users + 1, *cycles + (step.latency as usize).div_ceil(resource.capacity));
        }
    }
    loads.sort_by_key(|&(.., cycles)| Reverse(cycles));
    let (mut sets, mut streams, mut nodes, mut steps) = (Vec::new(), Vec::new(), 1.0, 0);
    for (stream, users, _) in loads {
        (nodes, steps) = (nodes * (users + 2) as f64, steps + users);
        if users == 0 || nodes > MOST_NODES || steps > MOST_STEPS {
            break;
        }
        streams.push(stream);
        sets.push((streams.clone(), nodes));
    }
    // The formula is exact for one stream.
    sets.into_iter().skip(1).rev().take(STREAM_SETS).collect()
}
