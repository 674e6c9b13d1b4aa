//! The least distances between instructions, and the times that they allow.

use rustc_hash::FxHashMap;

use super::problem::{Instruction, Machine, Problem};
use crate::budget::Budget;
use crate::finding::{Checked, Fault, well_formed};

/// With these two, no sum of distances can wrap.
const MOST_INSTRUCTIONS: usize = 1 << 20;
const MOST_EDGES: usize = 1 << 24;

/// An instruction issues at least `distance` cycles after `from` did, `trips` trips of the loop earlier.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) distance: i64,
    pub(super) trips: i64,
}

/// Instructions are numbered stream after stream. An edge within one trip leads to a higher number.
#[derive(Clone)]
pub(super) struct Graph {
    pub(super) is_loop: bool,
    /// By instruction.
    pub(super) edges_into: Vec<Vec<Edge>>,
    pub(super) entries: Vec<i64>,
    pub(super) latencies: Vec<i64>,
    pub(super) holds: Vec<bool>,
    /// The resources that have a capacity, each with it and with its users, rising.
    pub(super) resources: Vec<(usize, Vec<usize>)>,
    /// Where each stream starts, and where the last one ends.
    pub(super) starts: Vec<usize>,
}

impl Graph {
    pub(super) fn new(problem: &Problem, budget: &Budget) -> Checked<Self> {
        let resources = &problem.machine.resources;
        let instructions: Vec<_> = problem.streams.iter().flat_map(|stream| &stream.instructions).collect();
        let count = instructions.len();
        well_formed(
            count <= MOST_INSTRUCTIONS && resources.len().max(problem.machine.hazards.len()) <= 1024,
            "its size",
        )?;
        let is_queue = |capacity, latency: Option<u32>| capacity == 1 || (capacity > 1 && latency.is_some());
        let mut all = resources.values();
        well_formed(
            all.all(|each| {
                each.latency != Some(0)
                    && each.capacity.is_none_or(|capacity| is_queue(capacity, each.latency))
            }),
            "a resource",
        )?;
        let mut users = vec![Vec::new(); resources.len()];
        let mut latencies = Vec::new();
        for (index, instruction) in instructions.iter().enumerate() {
            budget.spend(resources.values().map(|each| each.classes.len()).sum())?;
            let resource = resources.values().position(|each| each.classes.contains(&instruction.class));
            resource.inspect(|&resource| users[resource].push(index));
            latencies.push(
                resource
                    .and_then(|resource| resources[resource].latency)
                    .unwrap_or(instruction.passes.max(1))
                    .into(),
            );
        }
        let lengths = problem.streams.iter().map(|stream| stream.instructions.len());
        let mut graph = Self {
            is_loop: problem.block.as_ref().is_some_and(|block| block.is_loop),
            edges_into: vec![Vec::new(); count],
            entries: vec![0; count],
            latencies,
            holds: instructions
                .iter()
                .map(|instruction| instruction.hold && problem.block.is_none())
                .collect(),
            resources: resources
                .values()
                .zip(users)
                .filter_map(|(each, users)| Some((each.capacity? as usize, users)))
                .collect(),
            starts: lengths
                .chain([0])
                .scan(0, |start, length| Some(std::mem::replace(start, *start + length)))
                .collect(),
        };
        let Some(block) = &problem.block else {
            for (stream, start) in problem.streams.iter().zip(graph.starts.clone()) {
                graph.add_stream(&problem.machine, &stream.instructions, start, budget)?;
            }
            return Ok(graph);
        };
        graph.entries.iter_mut().zip(&block.entry_slots).for_each(|(entry, &slot)| *entry = slot.into());
        for edge in &block.edges {
            let is_ordered = if edge.trips == 0 { edge.from < edge.to } else { block.is_loop };
            well_formed(is_ordered && edge.from.max(edge.to) < count, "an edge")?;
            let own = if ["result", "wait"].contains(&edge.cause.as_str()) {
                graph.latencies[edge.from]
            } else {
                1
            };
            graph.edges_into[edge.to].push(Edge {
                from: edge.from,
                distance: own + i64::from(edge.slots),
                trips: edge.trips.into(),
            });
        }
        Ok(graph)
    }

    fn add_stream(
        &mut self,
        machine: &Machine,
        stream: &[Instruction],
        start: usize,
        budget: &Budget,
    ) -> Checked<()> {
        well_formed(stream.last().is_none_or(|last| !last.hold), "a hold")?;
        let (mut writers, mut edges) = (FxHashMap::default(), 0);
        for (index, instruction) in stream.iter().enumerate() {
            let (this, into) = (start + index, &mut self.edges_into[start + index]);
            let mut add = |from, distance| into.push(Edge { from, distance, trips: 0 });
            if index > 0 {
                add(this - 1, i64::from(instruction.nops) + 1);
            }
            let overwritten = instruction.defs.iter().filter(|_| machine.overwrite_waits);
            for register in instruction.uses.iter().chain(&instruction.src_c).chain(overwritten) {
                let lead =
                    if instruction.src_a.contains(register) { machine.src_a_lead_cycles.into() } else { 0 };
                writers.get(register).inspect(|&&writer| add(writer, self.latencies[writer] + lead));
            }
            writers.extend(instruction.defs.iter().map(|register| (register, this)));
            for (hazard, slots) in
                machine.hazards.iter().filter_map(|hazard| Some((hazard, hazard.slots_after(instruction)?)))
            {
                // Instructions that are further apart keep the distance by themselves.
                for (offset, second) in stream[index + 1..].iter().take(slots.max(0) as usize).enumerate() {
                    budget.spend(8)?;
                    if hazard.joins(instruction, second) {
                        self.edges_into[this + 1 + offset].push(Edge {
                            from: this,
                            distance: slots + 1,
                            trips: 0,
                        });
                        edges += 1;
                    }
                }
            }
            if edges > MOST_EDGES {
                return Err(Fault::too_large("the number of hazards"));
            }
        }
        Ok(())
    }

    /// Makes each of a resource's users, which issue in this order, wait for the one `capacity` before it.
    pub(super) fn queue(&mut self, users: &[usize], capacity: usize) {
        for (position, &user) in users.iter().enumerate() {
            let trips = capacity.saturating_sub(position).div_ceil(users.len());
            if trips == 0 || self.is_loop {
                let from = users[position + trips * users.len() - capacity];
                self.edges_into[user].push(Edge {
                    from,
                    distance: self.latencies[from],
                    trips: trips as i64,
                });
            }
        }
    }

    /// Raises the times along each edge once, in an `order` that follows those within one trip. Only a `period` lets
    /// the others count. Returns whether any time rose.
    pub(super) fn settle(&self, times: &mut [i64], order: &[usize], period: Option<i64>) -> bool {
        let mut has_risen = false;
        for &to in order {
            for edge in self.edges_into[to].iter().filter(|edge| edge.trips == 0 || period.is_some()) {
                let time = (times[edge.from] + edge.distance)
                    .saturating_sub(edge.trips.saturating_mul(period.unwrap_or(0)));
                has_risen |= time > times[to];
                times[to] = times[to].max(time);
            }
        }
        has_risen
    }

    /// The least period of a loop for which times from `earliest` up exist within one period.
    pub(super) fn least_period(&self, earliest: &[i64], order: &[usize], budget: &Budget) -> Checked<i64> {
        let edges = self.edges_into.iter().flatten();
        let (size, carried) =
            (order.len() + edges.clone().count(), edges.clone().filter(|edge| edge.trips > 0).count());
        let mut straight = earliest.to_vec();
        self.settle(&mut straight, order, None);
        let last = straight.iter().copied().max().unwrap_or(-1);
        let (mut refuted, mut enough) = (last, last + 1 + edges.map(|edge| edge.distance).max().unwrap_or(0));
        while refuted + 1 < enough {
            let (period, mut times, mut is_met) = (refuted.midpoint(enough), straight.clone(), false);
            // A longest path takes each carried edge at most once, unless it is endless.
            for _ in 0..carried + 2 {
                budget.spend(size)?;
                is_met = !self.settle(&mut times, order, Some(period));
                if is_met || times.iter().any(|&time| time >= period) {
                    break;
                }
            }
            if is_met { enough = period } else { refuted = period }
        }
        Ok(enough)
    }
}
