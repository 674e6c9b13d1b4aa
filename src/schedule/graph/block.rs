//! A block's dependence graph, without the edges that others imply.
//!
//! Instructions are numbered in the input's order, so every edge within a trip runs to a higher number.

use itertools::Itertools;
use petgraph::csr::Csr;

use crate::schedule::model::block::Block;
use crate::schedule::problem::Problem;

/// The ancestors that are visited in all, in one pass that looks back from every instruction.
const MOST_VISITS: usize = 1_500_000;
const LEAST_LOOK_BACK: usize = 32;

/// An edge from an earlier trip of a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) cycles: u32,
    pub(crate) trips: u32,
}

impl Carried {
    /// The distance that is left of it within one trip of `period` cycles. It may be negative.
    pub(crate) fn distance(&self, period: u32) -> i64 {
        i64::from(self.cycles) - i64::from(self.trips) * i64::from(period)
    }
}

/// A resource whose users may come in any order, as those of the matrix unit do.
pub(crate) struct Unit {
    pub(crate) name: String,
    /// If above 1, all users have one latency.
    pub(crate) capacity: usize,
    pub(crate) users: Vec<usize>,
}

pub(crate) struct Graph {
    pub(crate) is_loop: bool,
    predecessors: Csr<(), u32>,
    successors: Csr<(), u32>,
    pub(crate) carried: Vec<Carried>,
    pub(crate) latencies: Vec<u32>,
    /// The earliest cycle of each instruction, for hazards with earlier code.
    pub(crate) releases: Vec<u32>,
    pub(crate) units: Vec<Unit>,
    /// An index into `units`.
    pub(crate) unit_of: Vec<Option<usize>>,
    /// For each resource with a capacity: its users' latencies divided by that, rounded up.
    pub(crate) loads: Vec<(String, u32)>,
}

impl Graph {
    /// The problem must be valid.
    pub(crate) fn new(problem: &Problem, block: &Block) -> Self {
        let latencies = problem.latencies();
        let count = latencies.len();
        let mut incoming: Vec<Vec<(usize, u32)>> = vec![Vec::new(); count];
        let mut carried = Vec::new();
        for edge in &block.edges {
            let ((from, to), cycles) = (edge.ends(), edge.cycles(&latencies));
            match edge.trips {
                0 => incoming[to].push((from, cycles)),
                trips => carried.push(Carried { from, to, cycles, trips }),
            }
        }

        let resources =
            problem.instructions().map(|one| problem.machine.resource_of(one.class)).collect_vec();
        let (mut units, mut unit_of, mut loads) = (Vec::new(), vec![None; count], Vec::new());
        for (index, (name, resource)) in problem.machine.resources.iter().enumerate() {
            let users = resources.iter().positions(|&found| found == Some(index)).collect_vec();
            let Some(capacity) = resource.capacity.filter(|_| !users.is_empty()) else { continue };
            loads.push((
                name.clone(),
                users.iter().map(|&user| latencies[user]).sum::<u32>().div_ceil(capacity),
            ));
            let capacity = capacity as usize;
            let has_one_order =
                users.iter().tuple_windows().all(|(&a, &b)| incoming[b].iter().any(|&(from, _)| from == a));
            if has_one_order {
                users
                    .iter()
                    .zip(users.iter().skip(capacity))
                    .for_each(|(&from, &to)| incoming[to].push((from, latencies[from])));
                carried.extend(wrap_around(&users, capacity, &latencies).filter(|_| block.is_loop));
            } else {
                users.iter().for_each(|&user| unit_of[user] = Some(units.len()));
                units.push(Unit { name: name.clone(), capacity, users });
            }
        }
        // A trip takes a cycle for each instruction, and starts after the last has ended.
        carried.retain(|edge| u64::from(edge.cycles) > u64::from(edge.trips - 1) * count as u64 + 1);

        drop_implied(&mut incoming);
        let edges = incoming.iter().enumerate().flat_map(|(to, edges)| {
            edges.iter().map(move |&(from, cycles)| (from as u32, to as u32, cycles))
        });
        Self {
            is_loop: block.is_loop,
            predecessors: compress(edges.clone().map(|(from, to, cycles)| (to, from, cycles)), count),
            successors: compress(edges, count),
            carried,
            releases: (0..count).map(|index| block.entry_slots_of(index)).collect(),
            latencies,
            units,
            unit_of,
            loads,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.latencies.len()
    }

    /// Within a trip, each with its distance in cycles.
    pub(crate) fn predecessors(&self, instruction: usize) -> impl Iterator<Item = (usize, u32)> {
        neighbours(&self.predecessors, instruction)
    }

    pub(crate) fn successors(&self, instruction: usize) -> impl Iterator<Item = (usize, u32)> {
        neighbours(&self.successors, instruction)
    }

    /// From an instruction's issue to the end: a block waits for its results, and a trip does not.
    pub(crate) fn end_cycles(&self, instruction: usize) -> u32 {
        if self.is_loop { 1 } else { self.latencies[instruction] }
    }
}

fn neighbours(edges: &Csr<(), u32>, instruction: usize) -> impl Iterator<Item = (usize, u32)> {
    let node = instruction as u32;
    edges
        .neighbors_slice(node)
        .iter()
        .zip(edges.edges_slice(node))
        .map(|(&other, &cycles)| (other as usize, cycles))
}

fn compress(edges: impl Iterator<Item = (u32, u32, u32)>, count: usize) -> Csr<(), u32> {
    let mut compressed =
        Csr::from_sorted_edges(&edges.sorted_unstable().collect_vec()).expect("no pair has two edges");
    while compressed.node_count() < count {
        compressed.add_node(());
    }
    compressed
}

/// How many instructions back a pass looks from each, so that it takes about linear time.
pub(crate) fn look_back(count: usize) -> usize {
    (MOST_VISITS / count).max(LEAST_LOOK_BACK)
}

/// The edges into the first users of a resource from those of earlier trips that must leave before.
pub(crate) fn wrap_around(
    users: &[usize],
    capacity: usize,
    latencies: &[u32],
) -> impl Iterator<Item = Carried> {
    users.iter().take(capacity).enumerate().map(move |(number, &to)| {
        let trips = (capacity - number).div_ceil(users.len());
        let from = users[number + trips * users.len() - capacity];
        Carried { from, to, cycles: latencies[from], trips: trips as u32 }
    })
}

/// Keeps an edge only if no other path is as long. One that stays needlessly does no harm.
fn drop_implied(incoming: &mut [Vec<(usize, u32)>]) {
    let (window, mut paths) = (look_back(incoming.len()), vec![0; incoming.len()]);
    for to in 0..incoming.len() {
        let mut edges = std::mem::take(&mut incoming[to]);
        edges.sort_unstable_by_key(|&(from, cycles)| (from, u32::MAX - cycles));
        edges.dedup_by_key(|&mut (from, _)| from);
        let start = edges.first().map_or(to, |&(from, _)| from).max(to.saturating_sub(window));
        paths[start..to].fill(0);
        let mut kept = Vec::new();
        for from in (start..to).rev() {
            if let Some((_, cycles)) =
                edges.pop_if(|edge| edge.0 == from).filter(|&(_, cycles)| cycles > paths[from])
            {
                kept.push((from, cycles));
                paths[from] = cycles;
            }
            let rest = paths[from];
            for &(earlier, cycles) in incoming[from].iter().filter(|_| rest > 0) {
                paths[earlier] = paths[earlier].max(cycles + rest);
            }
        }
        kept.extend(edges);
        incoming[to] = kept;
    }
}
