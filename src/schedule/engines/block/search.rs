//! The native search: is there an order of at most T cycles?
//!
//! It is depth first, over sets of issued instructions. Inside the tree, earlier trips are seen only
//! through each instruction's window, so its times are lower bounds. A whole order is then timed in
//! earnest. `docs/design/schedule-blocks.md` says why each rule is sound.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::timer::Timer;
use crate::Error;
use crate::budget::{Budget, Meter};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::schedule::bound::block::Windows;
use crate::schedule::engines::gap::gap;
use crate::schedule::engines::switches;
use crate::schedule::graph::block::Graph;
use crate::schedule::problem::Problem;

pub(super) const FIRST_WORK: u64 = 2_000;
/// A unit of work is a node, or a look at this many instructions.
const INSTRUCTIONS_PER_WORK: usize = 16;
/// Past this, no more dead ends are remembered.
const MOST_REMEMBERED_BYTES: usize = 128 << 20;
/// The search recurses once for each instruction, and each node looks at all of them.
const MOST_INSTRUCTIONS: usize = 20_000;

/// The `search` engine.
pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let mut work = FIRST_WORK;
    while run.should_go_on() && narrow_gap(run, context, work) {
        work = work.saturating_mul(2);
    }
    Ok(())
}

/// Raises the bound and then improves the plan, each until a question takes more than `work`. Says
/// whether the block is small enough to be searched.
pub(super) fn narrow_gap(run: &Run<Problem>, context: &Context, work: u64) -> bool {
    if context.graph.len() > MOST_INSTRUCTIONS {
        return false;
    }
    let is_answered = |total: u32| match decide(context, total, &run.budget().with_work_cap(work)) {
        Answer::Order(order) => context.offer(run, &order),
        Answer::None => run.raise_bound(u64::from(total) + 1, Evidence::Search),
        Answer::Unknown => false,
    };
    // Steps double, so that a gap of long latencies closes soon.
    let mut step = 1;
    while gap(run).start + step < gap(run).end && run.should_go_on() && is_answered(gap(run).start + step - 1)
    {
        step *= 2;
    }
    while run.should_go_on() && is_answered(gap(run).end - 1) {}
    true
}

enum Answer {
    Order(Vec<usize>),
    None,
    Unknown,
}

/// How the search below a node ended.
#[derive(Clone, Copy, PartialEq)]
enum Subtree {
    Found,
    /// No order keeps even to the windows.
    Dead,
    /// Some order keeps to the windows, but none fits once it is timed as a loop.
    Rejected,
    Stopped,
}

/// All that the rest of an order depends on, beside the set of issued instructions.
struct Label {
    /// The next free cycle, and then the times at which each unit's latest users leave.
    free: Vec<u32>,
    /// The instructions that issued ones hold back beyond that cycle, with when they are ready.
    held_back: Vec<(u32, u32)>,
}

struct Search<'a> {
    graph: &'a Graph,
    timer: Timer<'a>,
    total: u32,
    windows: Windows,
    /// Longest tail first.
    by_urgency: Vec<usize>,
    order: Vec<usize>,
    issued: Vec<u64>,
    /// By instruction: its predecessors that have not issued, and the earliest cycle that the others allow.
    blockers: Vec<usize>,
    ready: Vec<u32>,
    /// By unit: when each user so far leaves it.
    releases: Vec<Vec<u32>>,
    dead_ends: FxHashMap<Vec<u64>, Vec<Label>>,
    remembered_bytes: usize,
    budget: &'a Budget,
    meter: Meter<'a>,
}

fn decide(context: &Context, total: u32, budget: &Budget) -> Answer {
    let (graph, count) = (&context.graph, context.graph.len());
    let Some(windows) = context.windows.within(graph, total) else { return Answer::None };
    let mut search = Search {
        graph,
        timer: Timer::new(graph),
        total,
        by_urgency: (0..count).sorted_by_key(|&one| u32::MAX - windows.tails[one]).collect(),
        order: Vec::with_capacity(count),
        issued: vec![0; count.div_ceil(64)],
        blockers: (0..count).map(|one| graph.predecessors(one).count()).collect(),
        ready: windows.heads.clone(),
        windows,
        releases: vec![Vec::new(); graph.units.len()],
        dead_ends: FxHashMap::default(),
        remembered_bytes: 0,
        budget,
        meter: budget.meter(),
    };
    match search.expand(0) {
        Subtree::Found => Answer::Order(search.order),
        Subtree::Dead | Subtree::Rejected => Answer::None,
        Subtree::Stopped => Answer::Unknown,
    }
}

impl Search<'_> {
    fn waiting(&self) -> impl Iterator<Item = usize> {
        self.by_urgency.iter().copied().filter(|&one| self.issued[one / 64] & 1 << (one % 64) == 0)
    }

    fn latest(&self, one: usize) -> u32 {
        self.total - self.windows.tails[one]
    }

    fn earliest(&self, one: usize, now: u32) -> u32 {
        let leaving =
            |unit: usize| self.releases[unit].iter().nth_back(self.graph.units[unit].capacity - 1).copied();
        self.ready[one].max(now).max(self.graph.unit_of[one].and_then(leaving).unwrap_or(0))
    }

    /// Whether the most urgent instructions, however many, can still share the issue slot and the units.
    fn has_room(&self, now: u32) -> bool {
        // For the issue slot and each unit: the first start, the cycles in all, and the last end allowed.
        let mut demands = vec![(u32::MAX, 0, 0); 1 + self.graph.units.len()];
        self.waiting().all(|one| {
            let unit = self.graph.unit_of[one].filter(|&unit| self.graph.units[unit].capacity == 1);
            let mut uses = [(0, 1)].into_iter().chain(unit.map(|unit| (1 + unit, self.graph.latencies[one])));
            let (earliest, latest) = (self.earliest(one, now), self.latest(one));
            uses.all(|(resource, cycles)| {
                let (start, sum, end) = &mut demands[resource];
                (*start, *sum, *end) = (earliest.min(*start), *sum + cycles, (latest + cycles).max(*end));
                earliest <= latest && *start + *sum <= *end
            })
        })
    }

    fn label(&self, now: u32) -> Label {
        let units = self.graph.units.iter().zip(&self.releases);
        let leaving = units.flat_map(|(unit, releases)| releases.iter().rev().take(unit.capacity));
        let is_held_back = |&one: &usize| self.ready[one] > now.max(self.windows.heads[one]);
        Label {
            free: [now].into_iter().chain(leaving.map(|&cycle| cycle.max(now))).collect(),
            held_back: self.waiting().filter(is_held_back).map(|one| (one as u32, self.ready[one])).collect(),
        }
    }

    fn is_dominated(&self, label: &Label) -> bool {
        let is_nowhere_later = |dead: &Label| {
            dead.free.iter().zip(&label.free).all(|(theirs, ours)| theirs <= ours)
                && dead
                    .held_back
                    .iter()
                    .all(|&(one, ready)| ready <= self.ready[one as usize].max(label.free[0]))
        };
        self.dead_ends.get(&self.issued).is_some_and(|labels| labels.iter().any(is_nowhere_later))
    }

    fn remember(&mut self, label: Label) {
        self.remembered_bytes += 256 + 8 * (self.issued.len() + label.free.len() + label.held_back.len());
        if self.remembered_bytes <= MOST_REMEMBERED_BYTES {
            self.dead_ends.entry(self.issued.clone()).or_default().push(label);
        }
    }

    /// `now` is the next free cycle.
    fn expand(&mut self, now: u32) -> Subtree {
        let graph = self.graph;
        if !self.meter.tick_by(1 + (graph.len() / INSTRUCTIONS_PER_WORK) as u64) {
            return Subtree::Stopped;
        }
        if self.order.len() == graph.len() {
            return if self.timer.fits(&self.order, self.total) { Subtree::Found } else { Subtree::Rejected };
        }
        if self.budget.is_on(switches::DEADLINES) && !self.has_room(now) {
            return Subtree::Dead;
        }
        let label = self.budget.is_on(switches::DOMINANCE).then(|| self.label(now));
        if label.as_ref().is_some_and(|label| self.is_dominated(label)) {
            return Subtree::Dead;
        }

        let mut candidates = self
            .waiting()
            .filter(|&one| self.blockers[one] == 0)
            .map(|one| (self.earliest(one, now), one))
            .collect_vec();
        candidates.sort_by_key(|&(at, _)| at);
        let is_over = |&(at, one): &(u32, usize)| at + graph.unit_of[one].map_or(1, |_| graph.latencies[one]);
        let first_over =
            candidates.iter().map(is_over).min().filter(|_| self.budget.is_on(switches::NO_IDLING));
        let mut result = Subtree::Dead;
        for (at, one) in candidates {
            // Idling can only help by what the windows do not see.
            if result == Subtree::Dead && first_over.is_some_and(|over| at >= over) {
                break;
            }
            match self.branch(one, at) {
                Subtree::Dead => {}
                Subtree::Rejected => result = Subtree::Rejected,
                ended => return ended,
            }
        }
        label.filter(|_| result == Subtree::Dead).into_iter().for_each(|label| self.remember(label));
        result
    }

    /// Issues an instruction, searches on, and takes it back unless an order is found.
    fn branch(&mut self, one: usize, at: u32) -> Subtree {
        let graph = self.graph;
        if at > self.latest(one) {
            return Subtree::Dead;
        }
        let before = graph.successors(one).map(|(later, _)| self.ready[later]).collect_vec();
        for (later, cycles) in graph.successors(one) {
            (self.ready[later], self.blockers[later]) =
                (self.ready[later].max(at + cycles), self.blockers[later] - 1);
        }
        graph.unit_of[one].into_iter().for_each(|unit| self.releases[unit].push(at + graph.latencies[one]));
        self.issued[one / 64] ^= 1 << (one % 64);
        self.order.push(one);

        let result = self.expand(at + 1);
        if result != Subtree::Found {
            self.order.pop();
            self.issued[one / 64] ^= 1 << (one % 64);
            graph.unit_of[one].into_iter().for_each(|unit| _ = self.releases[unit].pop());
            for ((later, _), ready) in graph.successors(one).zip(before) {
                (self.ready[later], self.blockers[later]) = (ready, self.blockers[later] + 1);
            }
        }
        result
    }
}
