//! Times an order as it grows, by both counts, and takes steps back.

use crate::schedule::graph::streams::{Graph, StepId};
use crate::schedule::problem::Plan;

/// A cycle by the plain count and by the strict one. The plain one orders first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cycles {
    pub(crate) plain: u32,
    pub(crate) strict: u32,
}

impl Cycles {
    fn plus(self, cycles: u32) -> Self {
        Self { plain: self.plain + cycles, strict: self.strict + cycles }
    }

    fn latest(self, other: Self) -> Self {
        Self { plain: self.plain.max(other.plain), strict: self.strict.max(other.strict) }
    }
}

/// The state after some step.
#[derive(Clone, Copy, Default)]
struct Mark {
    next_free: Cycles,
    next_slot: u32,
    end: Cycles,
}

pub(crate) struct Clock<'a> {
    graph: &'a Graph,
    next: Vec<StepId>,
    issued: Vec<StepId>,
    /// By step; valid for those issued.
    marks: Vec<Mark>,
    last: Mark,
    /// By resource: when each user so far leaves it.
    releases: Vec<Vec<Cycles>>,
}

impl<'a> Clock<'a> {
    pub(crate) fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            next: graph.streams.iter().map(|steps| steps.start).collect(),
            issued: Vec::with_capacity(graph.steps.len()),
            marks: vec![Mark::default(); graph.steps.len()],
            last: Mark::default(),
            releases: vec![Vec::new(); graph.resources.len()],
        }
    }

    /// A clock that has taken these turns.
    pub(crate) fn after(graph: &'a Graph, turns: &[usize]) -> Self {
        let mut clock = Self::new(graph);
        turns.iter().for_each(|&stream| clock.take_turn(stream));
        clock
    }

    /// `None` if the stream has ended.
    pub(crate) fn next_step(&self, stream: usize) -> Option<StepId> {
        Some(self.next[stream]).filter(|&step| step < self.graph.streams[stream].end)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.issued.len() == self.graph.steps.len()
    }

    pub(crate) fn nops_before(&self, step: StepId) -> u32 {
        let slots = self
            .graph
            .hazards(step)
            .iter()
            .map(|edge| self.marks[edge.from.index()].next_slot - 1 + edge.cycles);
        slots.max().unwrap_or(0).saturating_sub(self.last.next_slot)
    }

    fn room_for(&self, step: StepId) -> Cycles {
        let blocker =
            |index: usize| self.releases[index].iter().nth_back(self.graph.resources[index].capacity - 1);
        self.graph[step].resource.and_then(blocker).copied().unwrap_or_default()
    }

    pub(crate) fn stall_cycles(&self, step: StepId) -> u32 {
        self.room_for(step).plain.saturating_sub(self.last.next_free.plain)
    }

    /// The cycles until the step could issue, by the plain count.
    pub(crate) fn delay_cycles(&self, step: StepId) -> u32 {
        let ready = self.graph.distances(step).iter().map(|edge| self.issue_cycle(edge.from) + edge.cycles);
        ready.fold(self.room_for(step).plain, u32::max).saturating_sub(self.last.next_free.plain)
    }

    /// Issues the stream's next step, which must exist.
    pub(crate) fn issue(&mut self, stream: usize) -> StepId {
        let id = self.next[stream];
        let (step, nops, free) = (&self.graph[id], self.nops_before(id), self.last.next_free);
        let mut at = self.room_for(id).latest(Cycles { strict: free.strict + nops, ..free });
        for edge in self.graph.distances(id) {
            at = at.latest(self.marks[edge.from.index()].next_free.plus(edge.cycles - 1));
        }
        if let Some(resource) = step.resource {
            self.releases[resource].push(at.plus(step.latency));
        }
        let end = self.last.end.latest(at.plus(step.latency));
        self.last = Mark { next_free: at.plus(1), next_slot: self.last.next_slot + nops + 1, end };
        self.marks[id.index()] = self.last;
        self.next[stream] = id.next();
        self.issued.push(id);
        id
    }

    /// Issues the stream's next step, and the held run that it may start.
    pub(crate) fn take_turn(&mut self, stream: usize) {
        let graph = self.graph;
        while graph[self.issue(stream)].hold {}
    }

    /// Takes back the last turn.
    pub(crate) fn undo_turn(&mut self) {
        while let Some(id) = self.issued.pop() {
            let step = &self.graph[id];
            self.next[step.stream] = id;
            if let Some(resource) = step.resource {
                self.releases[resource].pop();
            }
            if self.issued.last().is_none_or(|&before| !self.graph[before].hold) {
                break;
            }
        }
        self.last = self.issued.last().map_or(Mark::default(), |step| self.marks[step.index()]);
    }

    /// For a step that has issued.
    pub(crate) fn issue_cycle(&self, step: StepId) -> u32 {
        self.marks[step.index()].next_free.plain - 1
    }

    /// When all that has issued is done.
    pub(crate) fn end(&self) -> Cycles {
        self.last.end
    }

    pub(crate) fn plan(&self) -> Plan {
        Plan::new(self.issued.iter().map(|&step| self.graph[step].stream).collect())
    }
}
