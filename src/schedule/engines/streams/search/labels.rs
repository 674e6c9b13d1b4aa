//! Labels: what the rest of a schedule depends on after some turns, and how a turn changes it.
//!
//! A label is a row of numbers:
//!
//! | part | holds |
//! |---|---|
//! | now | the next free cycle |
//! | releases | for each resource, when its last `capacity` users leave, oldest first |
//! | cells | when the steps that wait for an issued step are ready |
//! | next | each stream's next step; together they are the label's node |
//! | ends | for each stream, the greatest `issue + tail` so far |
//!
//! The first three parts are its times, and none is kept below `now`. So a cell whose step has
//! issued reads as `now`, and a later step of the stream can take it over as it is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::budget::Budget;
use crate::schedule::engines::switches;
use crate::schedule::graph::streams::{Graph, StepId};
use crate::schedule::problem::Problem;

/// Stands for "no step".
const NONE: u32 = u32::MAX;
/// The index of `now`, which is also the cell of a step that waits for nothing.
const NOW: usize = 0;

/// A step as the search needs it. Each stream's steps are followed by one that marks its end.
#[derive(Clone, Default)]
struct StepData {
    is_end: bool,
    hold: bool,
    latency: u32,
    tail: u32,
    cell: u32,
    /// The releases of its resource; empty without one.
    releases: Range<u32>,
    /// Its part of [`Labels::pushes`].
    pushes: Range<u32>,
    /// The steps from this one to its stream's end.
    steps_left: u32,
}

/// What a stream still needs of one resource, from some step on.
#[derive(Clone, Copy, Default)]
struct Demand {
    users: u32,
    cycles: u32,
    /// The least time from this step to the next user.
    lag: u32,
    /// That user's cell. Until it is the user's, it is an earlier step's, and so no later.
    cell: u32,
    /// The least time from the last user's release to the end.
    after: u32,
}

/// A resource, and where a label keeps its release times.
struct Queue {
    releases: Range<usize>,
    latency: u32,
}

/// The layout of a label, and the steps that change it.
pub(super) struct Labels {
    steps: Vec<StepData>,
    /// A cell, and the distance from the issuing step to that cell's.
    pushes: Vec<(u32, u32)>,
    /// By move, then by resource.
    demands: Vec<Demand>,
    queues: Vec<Queue>,
    /// Each stream's first move.
    starts: Vec<u32>,
    /// For each stream, the one before it that has the same instructions.
    equal_streams: Vec<Option<usize>>,
    time_count: usize,
    pub(super) rules: Rules,
}

/// The pruning rules that are switched on.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) dominance: bool,
    no_idling: bool,
    symmetry: bool,
}

impl Labels {
    pub(super) fn new(problem: &Problem, graph: &Graph, budget: &Budget) -> Self {
        let rules = Rules {
            dominance: budget.is_on(switches::DOMINANCE),
            no_idling: budget.is_on(switches::NO_IDLING),
            symmetry: budget.is_on(switches::SYMMETRY),
        };
        let mut time_count = NOW + 1;
        let queues = graph.resources.iter().map(|resource| {
            time_count += resource.capacity;
            Queue {
                releases: time_count - resource.capacity..time_count,
                latency: resource.users.first().map_or(0, |&user| graph[user].latency),
            }
        });
        let queues = queues.collect();
        let equal_stream = |index: usize| {
            let instructions = &problem.streams[index].instructions;
            // A relaxed graph may have left a stream out.
            let is_equal = |&other: &usize| {
                !graph.streams[other].is_empty() && problem.streams[other].instructions == *instructions
            };
            (0..index).rev().find(is_equal)
        };
        let equal_streams = (0..problem.streams.len()).map(equal_stream).collect();
        let (steps, pushes, demands, starts) = Default::default();
        let mut labels = Self { steps, pushes, demands, queues, starts, equal_streams, time_count, rules };
        for steps in &graph.streams {
            let steps: Vec<_> = (steps.start.index()..steps.end.index()).map(StepId::new).collect();
            labels.add_steps(graph, &steps);
            labels.add_demands(graph, &steps);
        }
        labels
    }

    /// Gives each step that waits a cell, from the issue of the first step that it waits for.
    fn add_steps(&mut self, graph: &Graph, steps: &[StepId]) {
        self.starts.push(self.steps.len() as u32);
        let edges = steps
            .iter()
            .flat_map(|&to| graph.distances(to).iter().map(move |edge| (edge.from, to, edge.cycles)));
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable_by_key(|&edge| Reverse(edge));
        let mut cells = vec![NOW as u32; steps.len()];
        let mut free_cells = BinaryHeap::new();
        for (position, &id) in steps.iter().enumerate() {
            free_cells.extend(Some(Reverse(cells[position])).filter(|&Reverse(cell)| cell != NOW as u32));
            let first_push = self.pushes.len() as u32;
            while let Some((_, to, cycles)) = edges.pop_if(|&mut (from, ..)| from == id) {
                let cell = &mut cells[graph.position(to)];
                if *cell == NOW as u32 {
                    *cell = free_cells.pop().map_or(self.time_count as u32, |Reverse(cell)| cell);
                    self.time_count = self.time_count.max(*cell as usize + 1);
                }
                self.pushes.push((*cell, cycles));
            }
            let step = &graph[id];
            let releases = step.resource.map_or(NOW..NOW, |index| self.queues[index].releases.clone());
            self.steps.push(StepData {
                is_end: false,
                hold: step.hold,
                latency: step.latency,
                tail: step.tail,
                cell: cells[position],
                releases: releases.start as u32..releases.end as u32,
                pushes: first_push..self.pushes.len() as u32,
                steps_left: (steps.len() - position) as u32,
            });
        }
        self.steps.push(StepData { is_end: true, ..StepData::default() });
    }

    fn add_demands(&mut self, graph: &Graph, steps: &[StepId]) {
        let (first_step, queue_count) = (self.steps.len() - steps.len() - 1, self.queues.len());
        self.demands.resize(self.steps.len() * queue_count, Demand::default());
        for queue in 0..queue_count {
            // The user that each lag leads to, and the lag.
            let mut lags = vec![(NONE, 0); steps.len()];
            let (mut demand, mut user) = (Demand::default(), NONE);
            for (position, &id) in steps.iter().enumerate().rev() {
                let step = &graph[id];
                demand.lag = lags[position].1;
                if step.resource == Some(queue) {
                    let after = if user == NONE { step.tail - step.latency } else { demand.after };
                    let cell = self.steps[first_step + position].cell;
                    demand = Demand {
                        users: demand.users + 1,
                        cycles: demand.cycles + step.latency,
                        lag: 0,
                        cell,
                        after,
                    };
                    user = position as u32;
                }
                for edge in graph.edges(id) {
                    let lag = &mut lags[graph.position(edge.from)];
                    let known = if lag.0 == user { lag.1 } else { 0 };
                    *lag = (user, known.max(edge.cycles + demand.lag));
                }
                self.demands[(first_step + position) * queue_count + queue] = demand;
            }
        }
    }

    pub(super) fn stream_count(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn label_length(&self) -> usize {
        self.time_count + 2 * self.stream_count()
    }

    pub(super) fn root(&self) -> Vec<u32> {
        [vec![0; self.time_count], self.starts.clone(), vec![0; self.stream_count()]].concat()
    }

    pub(super) fn times<'l>(&self, label: &'l [u32]) -> &'l [u32] {
        &label[..self.time_count]
    }

    pub(super) fn node<'l>(&self, label: &'l [u32]) -> &'l [u32] {
        &label[self.time_count..][..self.stream_count()]
    }

    fn ends<'l>(&self, label: &'l [u32]) -> &'l [u32] {
        &label[self.time_count + self.stream_count()..]
    }

    /// What the issued steps alone force the total to. At the last node it is the total.
    pub(super) fn forced_total(&self, label: &[u32]) -> u32 {
        self.ends(label).iter().copied().max().unwrap_or(0)
    }

    fn earliest(label: &[u32], next: &StepData) -> u32 {
        label[next.cell as usize].max(label[next.releases.start as usize])
    }

    /// Lists the streams whose turn is worth trying; none at the last node.
    ///
    /// A stream is left out if another's step would be over before its own could issue, since
    /// that step can then go first and delay nothing. Of equal streams the first starts first.
    pub(super) fn candidates(&self, label: &[u32], into: &mut Vec<(usize, u32)>) {
        let node = self.node(label);
        let has_begun = |stream: usize| node[stream] > self.starts[stream];
        let mut cutoff = u32::MAX;
        into.clear();
        for (stream, &next) in node.iter().enumerate() {
            let next = &self.steps[next as usize];
            let waits_for_equal =
                !has_begun(stream) && self.equal_streams[stream].is_some_and(|other| !has_begun(other));
            if next.is_end || (self.rules.symmetry && waits_for_equal) {
                continue;
            }
            let at = Self::earliest(label, next);
            if self.rules.no_idling && !next.hold {
                cutoff = cutoff.min(at + if next.releases.is_empty() { 1 } else { next.latency });
            }
            into.push((stream, at));
        }
        into.retain(|&(_, at)| at < cutoff);
    }

    pub(super) fn take_turn(&self, label: &mut [u32], stream: usize) {
        let (times, rest) = label.split_at_mut(self.time_count);
        let (node, ends) = rest.split_at_mut(self.stream_count());
        loop {
            let next = &self.steps[node[stream] as usize];
            let at = Self::earliest(times, next).max(times[NOW]);
            times[NOW] = at + 1;
            let releases = &mut times[next.releases.start as usize..next.releases.end as usize];
            if let Some(last) = releases.len().checked_sub(1) {
                releases.copy_within(1.., 0);
                releases[last] = at + next.latency;
            }
            for &(cell, cycles) in &self.pushes[next.pushes.start as usize..next.pushes.end as usize] {
                times[cell as usize] = times[cell as usize].max(at + cycles);
            }
            ends[stream] = ends[stream].max(at + next.tail);
            node[stream] += 1;
            if !next.hold {
                times.iter_mut().for_each(|time| *time = (*time).max(at + 1));
                return;
            }
        }
    }

    /// Returns a lower bound on the total from this label on. `visit` sees when each stream and
    /// each resource could be done, as an estimate that no rounding flattens.
    pub(super) fn bound(&self, label: &[u32], starts: &mut Vec<u32>, mut visit: impl FnMut(f32)) -> u32 {
        let (node, now) = (self.node(label), label[NOW]);
        let (mut bound, mut steps_left) = (0, 0);
        starts.clear();
        for (&next, &end) in node.iter().zip(self.ends(label)) {
            let next = &self.steps[next as usize];
            let at = Self::earliest(label, next);
            let end = if next.is_end { end } else { end.max(at + next.tail) };
            visit(end as f32);
            (bound, steps_left) = (bound.max(end), steps_left + next.steps_left);
            starts.push(at);
        }
        visit((now + steps_left) as f32);
        for (index, queue) in self.queues.iter().enumerate() {
            let (mut users, mut cycles, mut start, mut after) = (0, 0, u32::MAX, u32::MAX);
            for (&next, &at) in node.iter().zip(starts.iter()) {
                let demand = &self.demands[next as usize * self.queues.len() + index];
                if demand.users > 0 {
                    (users, cycles) = (users + demand.users, cycles + demand.cycles);
                    start = start.min((at + demand.lag).max(label[demand.cell as usize]));
                    after = after.min(demand.after);
                }
            }
            if users == 0 {
                continue;
            }
            let releases = &label[queue.releases.clone()];
            if let [release] = releases {
                let end = start.max(*release) + cycles + after;
                visit(end as f32);
                bound = bound.max(end);
            } else {
                // Users take the places in rotation, so the last one's place is known.
                let capacity = releases.len() as u32;
                let (rounds, place) = ((users - 1) / capacity, (users - 1) % capacity);
                bound = bound
                    .max(releases[place as usize].max(start + place) + (rounds + 1) * queue.latency + after);
                let busy: u64 = releases.iter().map(|&release| u64::from(release.max(start))).sum();
                visit((busy + u64::from(cycles)) as f32 / capacity as f32 + after as f32);
            }
        }
        bound.max(now + steps_left)
    }
}
