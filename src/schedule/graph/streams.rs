//! The problem as engines see it: steps, and the least distances between them.
//!
//! Steps are numbered stream by stream, so every edge runs to a higher number and one pass in
//! either direction finds the longest paths.

mod relax;

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::schedule::model::hazard::OpenHazard;
use crate::schedule::model::instruction::{Counter, PerCounter, Stream};
use crate::schedule::model::machine::Machine;
use crate::schedule::model::register::Register;
use crate::schedule::model::traits::Traits;
use crate::schedule::problem::{Plan, Problem};

/// How far back a path that implies an edge is looked for. An edge that stays does no harm.
const REDUCTION_WINDOW: usize = 128;

/// An instruction, by its number among all streams'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepId(u32);

impl StepId {
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The step that has this edge issues at least `cycles` after `from`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: StepId,
    pub(crate) cycles: u32,
}

pub(crate) struct Step {
    pub(crate) stream: usize,
    pub(crate) latency: u32,
    /// An index into [`Graph::resources`].
    pub(crate) resource: Option<usize>,
    pub(crate) hold: bool,
    /// The earliest cycle at which it can issue.
    pub(crate) head: u32,
    /// The least time from its issue to the end.
    pub(crate) tail: u32,
    /// The youngest operation of its stream that it must wait for, on each counter.
    pub(crate) awaits: PerCounter<Option<StepId>>,
    /// From the user of its own stream that must leave the resource first.
    queue: Option<Edge>,
    distances: Range<u32>,
    hazards: Range<u32>,
}

/// A resource that can be full.
pub(crate) struct Resource {
    pub(crate) name: String,
    /// If above 1, all users have one latency.
    pub(crate) capacity: usize,
    pub(crate) users: Vec<StepId>,
}

pub(crate) struct Graph {
    pub(crate) steps: Vec<Step>,
    /// The steps of each stream.
    pub(crate) streams: Vec<Range<StepId>>,
    pub(crate) resources: Vec<Resource>,
    distances: Vec<Edge>,
    hazards: Vec<Edge>,
}

impl Index<StepId> for Graph {
    type Output = Step;

    fn index(&self, step: StepId) -> &Step {
        &self.steps[step.index()]
    }
}

/// The last writers of a register.
#[derive(Clone, Copy)]
struct Writers {
    any: StepId,
    counted: PerCounter<Option<StepId>>,
}

impl Graph {
    /// The problem must be valid.
    pub(crate) fn new(problem: &Problem) -> Self {
        let mut graph = Self::with_resources(Vec::new());
        let machine = &problem.machine;
        let mut user_counts = vec![0; machine.resources.len()];
        let instructions = problem.streams.iter().flat_map(|stream| &stream.instructions);
        instructions
            .filter_map(|one| machine.resource_of(one.class))
            .for_each(|index| user_counts[index] += 1);
        let limited = machine.resources.iter().zip(user_counts).map(|((name, resource), users)| {
            let capacity = resource.capacity.filter(|&capacity| capacity < users)? as usize;
            graph.resources.push(Resource { name: name.clone(), capacity, users: Vec::new() });
            Some(graph.resources.len() - 1)
        });
        let limited: Vec<_> = limited.collect();
        for stream in &problem.streams {
            graph.add_stream(machine, &limited, stream);
        }
        graph.find_tails();
        graph
    }

    fn with_resources(resources: Vec<Resource>) -> Self {
        Self { steps: Vec::new(), streams: Vec::new(), resources, distances: Vec::new(), hazards: Vec::new() }
    }

    /// Makes the next step a user, and returns its edge from the user of its stream that must leave first.
    fn join_queue(&mut self, resource: usize) -> Option<Edge> {
        let Resource { capacity, users, .. } = &mut self.resources[resource];
        let from = users.iter().nth_back(*capacity - 1).copied();
        users.push(StepId::new(self.steps.len()));
        let from = from.filter(|from| self.streams.last().is_some_and(|stream| stream.contains(from)))?;
        Some(Edge { from, cycles: self[from].latency })
    }

    fn add_stream(&mut self, machine: &Machine, limited: &[Option<usize>], stream: &Stream) {
        let start = StepId::new(self.steps.len());
        self.streams.push(start..StepId::new(start.index() + stream.instructions.len()));
        let mut writers: FxHashMap<&Register, Writers> = FxHashMap::default();
        let mut operations: PerCounter<Vec<StepId>> = PerCounter::default();
        let mut open: Vec<(StepId, OpenHazard)> = Vec::new();
        let (mut edges, mut paths) = (Vec::new(), Vec::new());

        for instruction in &stream.instructions {
            let id = StepId::new(self.steps.len());
            open.retain(|(first, hazard)| id.0 - first.0 <= hazard.slots);
            let listed = open.iter().filter(|(_, hazard)| hazard.applies_to(instruction));
            edges.clear();
            edges.extend(listed.map(|&(from, hazard)| Edge { from, cycles: hazard.slots + 1 }));
            if id > start && instruction.nops > 0 {
                edges.push(Edge { from: StepId(id.0 - 1), cycles: instruction.nops + 1 });
            }
            let hazards = append(&mut self.hazards, &edges);

            let mut awaits = PerCounter::default();
            for counter in Counter::ALL {
                let younger = instruction.wait[counter];
                awaits[counter] =
                    younger.and_then(|count| operations[counter].iter().nth_back(count as usize)).copied();
            }
            let reads = instruction.reads().map(|register| (register, Some(0)));
            let early = instruction.src_a.iter().map(|register| (register, Some(machine.src_a_lead_cycles)));
            let writes =
                instruction.defs.iter().map(|register| (register, machine.overwrite_waits.then_some(0)));
            for (register, lead_cycles) in reads.chain(early).chain(writes) {
                let Some(&Writers { any: from, counted }) = writers.get(register) else { continue };
                edges.extend(lead_cycles.map(|lead| Edge { from, cycles: self[from].latency + lead }));
                Counter::ALL
                    .into_iter()
                    .for_each(|counter| awaits[counter] = awaits[counter].max(counted[counter]));
            }

            let resource = machine.resource_of(instruction.class).and_then(|index| limited[index]);
            let queue = resource.and_then(|index| self.join_queue(index));
            self.drop_implied(&mut edges, queue, &mut paths);
            let distances = append(&mut self.distances, &edges);
            let (stream, latency) = (self.streams.len() - 1, machine.latency_cycles(instruction));
            let hold = instruction.hold;
            self.steps.push(Step {
                stream,
                latency,
                resource,
                hold,
                head: 0,
                tail: latency,
                awaits,
                queue,
                distances,
                hazards,
            });
            self.steps[id.index()].head =
                self.edges(id).map(|edge| self[edge.from].head + edge.cycles).max().unwrap_or(0);

            for register in instruction.defs.iter() {
                let entry =
                    writers.entry(register).or_insert(Writers { any: id, counted: PerCounter::default() });
                entry.any = id;
                instruction.joins().iter().for_each(|&counter| entry.counted[counter] = Some(id));
            }
            instruction.joins().iter().for_each(|&counter| operations[counter].push(id));
            open.extend(machine.hazards_from(instruction, Traits::default()).map(|hazard| (id, hazard)));
        }
    }

    /// Drops the edges into the next step that a longer path implies. Fewer edges make smaller
    /// labels and fewer rows. `paths[k]` is the longest path from `k` steps before.
    fn drop_implied(&self, edges: &mut Vec<Edge>, queue: Option<Edge>, paths: &mut Vec<u32>) {
        let back = |edge: &Edge| self.steps.len() - edge.from.index();
        edges.retain(|edge| edge.cycles as usize > back(edge));
        edges.sort_unstable_by_key(|edge| (back(edge), u32::MAX - edge.cycles));
        edges.dedup_by_key(|edge| edge.from);
        let window = edges.last().map_or(0, back).min(REDUCTION_WINDOW);
        paths.clear();
        paths.extend(0..=window as u32);
        let lengthen = |paths: &mut [u32], edge: Edge, rest: u32| {
            if let Some(path) = paths.get_mut(back(&edge)) {
                *path = (*path).max(edge.cycles + rest);
            }
        };
        queue.into_iter().for_each(|edge| lengthen(paths, edge, 0));
        for steps_back in 1..=window {
            let step = StepId::new(self.steps.len() - steps_back);
            if let Some(index) = edges.iter().position(|edge| edge.from == step) {
                if edges[index].cycles > paths[steps_back] {
                    paths[steps_back] = edges[index].cycles;
                } else {
                    edges.remove(index);
                }
            }
            let rest = paths[steps_back];
            self.edges(step).for_each(|edge| lengthen(paths, edge, rest));
        }
    }

    fn find_tails(&mut self) {
        let mut tails: Vec<u32> = self.steps.iter().map(|step| step.latency).collect();
        for step in self.step_ids().rev() {
            self.steps[step.index()].tail = tails[step.index()];
            for edge in self.edges(step) {
                tails[edge.from.index()] = tails[edge.from.index()].max(edge.cycles + tails[step.index()]);
            }
        }
    }

    pub(crate) fn step_ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    /// The edges into a step that neither the order of issue nor its resource implies.
    pub(crate) fn distances(&self, step: StepId) -> &[Edge] {
        let Range { start, end } = self[step].distances;
        &self.distances[start as usize..end as usize]
    }

    /// All edges into a step.
    pub(crate) fn edges(&self, step: StepId) -> impl Iterator<Item = Edge> {
        let follows = step > self.streams[self[step].stream].start;
        let neighbour = follows.then(|| Edge { from: StepId(step.0 - 1), cycles: 1 });
        self.distances(step).iter().copied().chain(self[step].queue).chain(neighbour)
    }

    /// The hazards into a step, whose distances count slots in the emitted code.
    pub(crate) fn hazards(&self, step: StepId) -> &[Edge] {
        let Range { start, end } = self[step].hazards;
        &self.hazards[start as usize..end as usize]
    }

    /// The index of a step within its stream.
    pub(crate) fn position(&self, step: StepId) -> usize {
        step.index() - self.streams[self[step].stream].start.index()
    }

    /// The stream of each turn of a plan. A turn is one instruction, or a held run.
    pub(crate) fn turns_of(&self, plan: &Plan) -> Vec<usize> {
        let mut next: Vec<_> = self.streams.iter().map(|steps| steps.start).collect();
        let mut ends_turn = |stream: &usize| {
            let step = next[*stream];
            next[*stream] = step.next();
            !self[step].hold
        };
        plan.order.iter().copied().filter(|stream| ends_turn(stream)).collect()
    }

    /// The number of turns that each stream takes.
    pub(crate) fn turn_counts(&self) -> Vec<usize> {
        let count = |steps: &Range<StepId>| {
            self.steps[steps.start.index()..steps.end.index()].iter().filter(|step| !step.hold).count()
        };
        self.streams.iter().map(count).collect()
    }
}

fn append(all: &mut Vec<Edge>, edges: &[Edge]) -> Range<u32> {
    let start = all.len() as u32;
    all.extend(edges);
    start..all.len() as u32
}
