//! Reorders a few consecutive steps, by dynamic programming over the set of operators that have run.
//!
//! The live bytes after a set do not depend on its order, so each set keeps only its least peak.
//! The answer is the best for the window as long as no step has more than [`BEAM`] sets.

use std::ops::Range;

use indexmap::IndexMap;

use crate::budget::Meter;
use crate::plan::model::dataflow::{Dataflow, OperatorId};

/// One bit for each operator of the window.
type Set = u64;

pub(super) const MOST_STEPS: usize = Set::BITS as usize;
const BEAM: usize = 256;

struct Member {
    operator: OperatorId,
    sources: Set,
    written_bytes: u64,
    /// Tensors that die once this operator and the rest of the set have run, with their bytes.
    frees: Vec<(Set, u64)>,
}

pub(super) struct Window {
    members: Vec<Member>,
    /// Live before the first step.
    start_bytes: u64,
}

#[derive(Clone, Copy)]
struct State {
    peak_bytes: u64,
    live_bytes: u64,
    done: Set,
    /// The position of the state before, among those of its step.
    parent: usize,
}

impl Window {
    /// `first_load` is the load at the window's first step. `None` once the meter has run out.
    pub(super) fn new(
        flow: &Dataflow,
        order: &[OperatorId],
        steps: &[usize],
        range: Range<usize>,
        first_load: u64,
        meter: &mut Meter,
    ) -> Option<Self> {
        let bit = |operator: OperatorId| -> Set {
            let step = steps[operator.0];
            if range.contains(&step) { 1 << (step - range.start) } else { 0 }
        };
        let mut members = Vec::new();
        for &operator in &order[range.clone()] {
            let mut frees = IndexMap::<Set, u64>::new();
            let outputs = flow.graph.operators[operator.0].outputs.iter().copied();
            for tensor in
                flow.inputs(operator).chain(outputs.filter(|output| flow.readers[output.0].is_empty()))
            {
                let readers = &flow.readers[tensor.0];
                meter.tick_by(1 + readers.len() as u64 / 16).then_some(())?;
                let lives_on = flow.graph.tensors[tensor.0].role.lives_to_end();
                if !lives_on && readers.iter().all(|reader| steps[reader.0] < range.end) {
                    *frees.entry(readers.iter().fold(0, |set, &reader| set | bit(reader))).or_default() +=
                        flow.bytes[tensor.0];
                }
            }
            let sources = flow.sources(operator).fold(0, |set, source| set | bit(source));
            let (written_bytes, frees) = (flow.written_bytes(operator), frees.into_iter().collect());
            members.push(Member { operator, sources, written_bytes, frees });
        }
        Some(Self { start_bytes: first_load - members.first()?.written_bytes, members })
    }

    /// The operators with their loads, in an order whose peak is below `cutoff_bytes`. Peaks at or
    /// below `least_bytes` count as equal.
    pub(super) fn reorder(
        &self,
        least_bytes: u64,
        cutoff_bytes: u64,
        meter: &mut Meter,
    ) -> Option<Vec<(OperatorId, u64)>> {
        let mut history =
            vec![vec![State { peak_bytes: least_bytes, live_bytes: self.start_bytes, done: 0, parent: 0 }]];
        for step in 0..self.members.len() {
            let mut next = Vec::new();
            for (parent, state) in history[step].iter().enumerate() {
                let moves = self.moves(state, parent).filter(|after| after.peak_bytes < cutoff_bytes);
                let first = next.len();
                for after in moves {
                    // A move that raises neither the peak nor the live bytes only helps the later ones.
                    if after.peak_bytes == state.peak_bytes && after.live_bytes <= state.live_bytes {
                        next.truncate(first);
                        next.push(after);
                        break;
                    }
                    next.push(after);
                }
                meter.tick_by(2 + (next.len() - first) as u64).then_some(())?;
            }
            next.sort_unstable_by_key(|state| (state.done, state.peak_bytes, state.parent));
            next.dedup_by_key(|state| state.done);
            if next.len() > BEAM {
                next.select_nth_unstable_by_key(BEAM, |state| {
                    (state.peak_bytes, state.live_bytes, state.done)
                });
                next.truncate(BEAM);
            }
            history.push(next);
        }
        let (mut state, mut reordered) = (*history.pop()?.first()?, Vec::new());
        for states in history.iter().rev() {
            let before = states[state.parent];
            let member = &self.members[(state.done ^ before.done).trailing_zeros() as usize];
            reordered.push((member.operator, before.live_bytes + member.written_bytes));
            state = before;
        }
        reordered.reverse();
        Some(reordered)
    }

    fn moves(&self, state: &State, parent: usize) -> impl Iterator<Item = State> {
        self.members.iter().enumerate().filter_map(move |(position, member)| {
            let done = state.done | 1 << position;
            (done != state.done && member.sources & !done == 0).then(|| {
                let load = state.live_bytes + member.written_bytes;
                let freed: u64 =
                    member.frees.iter().filter(|&&(set, _)| set & !done == 0).map(|&(_, bytes)| bytes).sum();
                State { peak_bytes: state.peak_bytes.max(load), live_bytes: load - freed, done, parent }
            })
        })
    }
}
