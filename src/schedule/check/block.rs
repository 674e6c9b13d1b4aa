//! The checker of a block: replays an order on the stored edges, by the model's definition.

use crate::schedule::model::block::{Block, Edge};
use crate::schedule::problem::{Metrics, Plan, Problem};
use crate::{Checked, Violation};

/// The instruction at a place issues at least `cycles` after the one at the place `from` did, `trips` earlier.
#[derive(Clone, Copy)]
pub(crate) struct Constraint {
    pub(crate) from: usize,
    pub(crate) cycles: u64,
    pub(crate) trips: u64,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Edge(Edge),
    /// An index into the machine's resources.
    Resource(usize),
}

/// An order with its times.
pub(crate) struct Replay {
    pub(crate) order: Vec<usize>,
    /// By place.
    pub(crate) constraints: Vec<Vec<Constraint>>,
    pub(crate) issue_cycles: Vec<u64>,
    pub(crate) cycles: u64,
}

pub(super) fn check(problem: &Problem, block: &Block, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let Replay { order, issue_cycles, cycles, .. } = Replay::of_plan(problem, block, plan)?;
    let nops: u64 = block.nops(&order, &issue_cycles, cycles).into_iter().map(u64::from).sum();
    let input_cycles = Some(Replay::of_input(problem, block).cycles);
    let metrics = Metrics { cycles, strict_cycles: cycles, nops, issue_cycles, input_cycles };
    // Among equal plans the input's own order wins, and then the one with the fewest nops.
    Ok(Checked::new(cycles, metrics).ties_by(if order.is_sorted() { 0 } else { 1 + nops }))
}

/// Every instruction issues once, and after all that it depends on.
fn order_of(problem: &Problem, block: &Block, plan: &Plan) -> Result<Vec<usize>, Violation> {
    let count = problem.instruction_count();
    let order = problem.numbers(plan)?;
    let mut places = vec![None; count];
    for (place, &instruction) in order.iter().enumerate() {
        if places[instruction].replace(place).is_some() {
            return Err(Violation::new(format_args!(
                "the instruction of line {} issues twice",
                block.lines[instruction]
            )));
        }
    }
    if order.len() != count {
        return Err(Violation::new(format_args!(
            "the order has {} of the {count} instructions",
            order.len()
        )));
    }
    let is_broken = |edge: &&Edge| edge.trips == 0 && places[edge.to as usize] < places[edge.from as usize];
    match block.edges.iter().find(is_broken) {
        Some(edge) => Err(Violation::new(format_args!(
            "the instruction of line {} issues before that of line {}, which it depends on",
            block.lines[edge.to as usize], block.lines[edge.from as usize]
        ))),
        None => Ok(order),
    }
}

impl Replay {
    pub(crate) fn of_plan(problem: &Problem, block: &Block, plan: &Plan) -> Result<Self, Violation> {
        Ok(Self::new(problem, block, order_of(problem, block, plan)?, &[], 0))
    }

    /// With the input's own waits and nops, and any that it lacks.
    pub(crate) fn of_input(problem: &Problem, block: &Block) -> Self {
        let order = (0..problem.instruction_count()).collect();
        Self::new(problem, block, order, &block.input_edges, block.input_entry_slots)
    }

    fn new(
        problem: &Problem,
        block: &Block,
        order: Vec<usize>,
        more_edges: &[Edge],
        first_cycle: u32,
    ) -> Self {
        let latencies = problem.latencies();
        let constraints = constraints(problem, block, &order, more_edges, &latencies);
        let earliest = |&instruction: &usize| u64::from(block.entry_slots_of(instruction).max(first_cycle));
        let mut replay =
            Self { issue_cycles: order.iter().map(earliest).collect(), order, constraints, cycles: 0 };
        replay.delay(None);
        if block.is_loop {
            replay.find_period();
        } else {
            let ends = replay
                .order
                .iter()
                .zip(&replay.issue_cycles)
                .map(|(&one, at)| at + u64::from(latencies[one]));
            replay.cycles = ends.max().unwrap_or(0);
        }
        replay
    }

    /// Delays each instruction as its constraints demand, and says whether any was. Without a period,
    /// earlier trips do not count.
    fn delay(&mut self, period: Option<u64>) -> bool {
        let mut has_changed = false;
        for place in 0..self.order.len() {
            let mut at = place.checked_sub(1).map_or(0, |before| self.issue_cycles[before] + 1);
            for one in self.constraints[place].iter().filter(|one| one.trips == 0 || period.is_some()) {
                let ready = self.issue_cycles[one.from] + one.cycles;
                at = at.max(ready.saturating_sub(one.trips * period.unwrap_or(0)));
            }
            has_changed |= at > self.issue_cycles[place];
            self.issue_cycles[place] = self.issue_cycles[place].max(at);
        }
        has_changed
    }

    /// Finds the least period with which the issue times can repeat. What works for one period works
    /// for every longer one.
    fn find_period(&mut self) {
        let alone = self.issue_cycles.clone();
        let last = alone.len() - 1;
        let carries = |constraints: &&Vec<Constraint>| constraints.iter().any(|one| one.trips > 0);
        // A longest path enters no place twice from an earlier trip, unless the period is too short.
        let most_rounds = self.constraints.iter().filter(carries).count() + 1;
        let mut repeats = |period: u64| {
            self.issue_cycles.copy_from_slice(&alone);
            for _ in 0..most_rounds {
                let has_changed = self.delay(Some(period));
                if !has_changed || self.issue_cycles[last] >= period {
                    return self.issue_cycles[last] < period;
                }
            }
            false
        };
        let (mut too_short, mut step) = (alone[last], 1);
        while !repeats(too_short + step) {
            (too_short, step) = (too_short + step, 2 * step);
        }
        let mut enough = too_short + step;
        while too_short + 1 < enough {
            let middle = too_short.midpoint(enough);
            *(if repeats(middle) { &mut enough } else { &mut too_short }) = middle;
        }
        repeats(enough);
        self.cycles = enough;
    }
}

fn constraints(
    problem: &Problem,
    block: &Block,
    order: &[usize],
    more_edges: &[Edge],
    latencies: &[u32],
) -> Vec<Vec<Constraint>> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &instruction)| places[instruction] = place);
    let mut constraints = vec![Vec::new(); order.len()];
    for &edge in block.edges.iter().chain(more_edges) {
        let (from, to) = edge.ends();
        let (cycles, trips) = (edge.cycles(latencies).into(), edge.trips.into());
        constraints[places[to]].push(Constraint {
            from: places[from],
            cycles,
            trips,
            origin: Origin::Edge(edge),
        });
    }
    let resources: Vec<_> =
        problem.instructions().map(|one| problem.machine.resource_of(one.class)).collect();
    for (index, resource) in problem.machine.resources.values().enumerate() {
        let Some(capacity) = resource.capacity else { continue };
        let users: Vec<_> =
            (0..order.len()).filter(|&place| resources[order[place]] == Some(index)).collect();
        for (number, &place) in users.iter().enumerate() {
            // The user that must leave first, counted on into earlier trips.
            let (leaving, per_trip) = (number as i64 - i64::from(capacity), users.len() as i64);
            if leaving >= 0 || block.is_loop {
                let from = users[leaving.rem_euclid(per_trip) as usize];
                let (cycles, trips) =
                    (latencies[order[from]].into(), leaving.div_euclid(per_trip).unsigned_abs());
                constraints[place].push(Constraint { from, cycles, trips, origin: Origin::Resource(index) });
            }
        }
    }
    constraints
}
