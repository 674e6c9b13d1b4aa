//! Times whole orders: a block's end, or a loop's least period.

use crate::schedule::graph::block::{Carried, Graph, wrap_around};

const NONE: usize = usize::MAX;
/// A longer cycle of delays is found by the limit on rounds.
const LONGEST_CYCLE_SOUGHT: usize = 32;

pub(super) struct Timer<'a> {
    graph: &'a Graph,
    /// By instruction, for the last order that was timed.
    pub(super) times: Vec<u32>,
    /// The graph's, and those of that order's units.
    pub(super) carried: Vec<Carried>,
    /// By unit, in that order.
    pub(super) users: Vec<Vec<usize>>,
    /// The earliest cycles that earlier trips allow.
    releases: Vec<u32>,
    /// By instruction: the one whose release its time follows from.
    origins: Vec<usize>,
    /// By instruction: the origin of the time that its release follows from.
    parents: Vec<usize>,
}

impl<'a> Timer<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        let count = graph.len();
        Self {
            graph,
            times: vec![0; count],
            carried: graph.carried.clone(),
            users: vec![Vec::new(); graph.units.len()],
            releases: graph.releases.clone(),
            origins: vec![0; count],
            parents: vec![NONE; count],
        }
    }

    /// Issues each instruction as early as its trip and its release allow, and returns the end.
    fn pass(&mut self, order: &[usize]) -> u32 {
        let graph = self.graph;
        self.users.iter_mut().for_each(Vec::clear);
        let (mut previous, mut end) = (None, 0);
        for &one in order {
            let (mut at, mut origin) = (self.releases[one], one);
            let mut follow = |(earlier, cycles): (usize, u32)| {
                if self.times[earlier] + cycles > at {
                    (at, origin) = (self.times[earlier] + cycles, self.origins[earlier]);
                }
            };
            previous.into_iter().for_each(|previous| follow((previous, 1)));
            graph.predecessors(one).for_each(&mut follow);
            if let Some(unit) = graph.unit_of[one] {
                let leaving = self.users[unit].iter().nth_back(graph.units[unit].capacity - 1);
                leaving.into_iter().for_each(|&user| follow((user, graph.latencies[user])));
                self.users[unit].push(one);
            }
            (self.times[one], self.origins[one], previous) = (at, origin, Some(one));
            end = end.max(at + graph.end_cycles(one));
        }
        end
    }

    /// Whether the order takes at most `total` cycles. If so, `times` shows how.
    pub(super) fn fits(&mut self, order: &[usize], total: u32) -> bool {
        let graph = self.graph;
        self.releases.copy_from_slice(&graph.releases);
        let mut fits = self.pass(order) <= total;
        if !graph.is_loop || !fits {
            return fits;
        }
        self.carried.truncate(graph.carried.len());
        for (unit, users) in graph.units.iter().zip(&self.users) {
            self.carried.extend(wrap_around(users, unit.capacity, &graph.latencies));
        }
        self.parents.fill(NONE);
        for _ in 0..=self.carried.len() {
            let mut has_changed = false;
            for edge in &self.carried {
                let ready = i64::from(self.times[edge.from]) + edge.distance(total);
                if ready > i64::from(self.times[edge.to].max(self.releases[edge.to])) {
                    (self.releases[edge.to], self.parents[edge.to], has_changed) =
                        (ready as u32, self.origins[edge.from], true);
                    // A delay that follows from itself would grow for ever.
                    let ancestors = std::iter::successors(Some(self.parents[edge.to]), |&one| {
                        self.parents.get(one).copied()
                    });
                    fits &= ancestors.take(LONGEST_CYCLE_SOUGHT).all(|one| one != edge.to);
                }
            }
            if !has_changed {
                return true;
            }
            if !fits || self.pass(order) > total {
                break;
            }
        }
        false
    }

    pub(super) fn cycles(&mut self, order: &[usize]) -> u32 {
        self.releases.copy_from_slice(&self.graph.releases);
        let mut least = self.pass(order);
        if !self.graph.is_loop || self.fits(order, least) {
            return least;
        }
        let mut step = 1;
        while step > 0 {
            if self.fits(order, least + step) {
                step /= 2;
            } else {
                (least, step) = (least + step, 2 * step);
            }
        }
        least + 1
    }
}
