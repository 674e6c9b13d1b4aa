//! A simulation of a mapping, cycle by cycle, with real buffers and dependencies.
//!
//! It takes from the timing model only what each transfer needs and which links are doubled, and so
//! tests that model's formula.

use std::ops::Range;

use super::nest::{Link, Nest};
use super::tile::ByLink;
use crate::workload::Layer;

/// The transfers of one kind over one link, which run in turn.
#[derive(Clone, Debug)]
struct Stream {
    is_drain: bool,
    is_doubled: bool,
    period: i64,
    transfers: i64,
    /// The periods of the operand's lower links, by which it must run ahead of the array.
    lead: i64,
    /// For each end, its port and the cycles of one transfer.
    ends: Vec<(usize, u64)>,
    /// The loads or drains of the link below. Without them the array takes their place.
    below: Option<usize>,
    /// The loads or returns of the link above, and its drains.
    fill_above: Option<usize>,
    drain_above: Option<usize>,
    /// For a return the drain of its link, and for a drain the return.
    partner: Option<usize>,
}

/// A mapping, ready to be simulated.
#[derive(Clone, Debug)]
pub(crate) struct Replay {
    /// By the order in which ties for a port are broken.
    streams: Vec<Stream>,
    steps: i64,
    /// The cycles that a step needs of each port, to read and write its sums.
    step_cycles: Vec<u64>,
    /// The streams that feed the array, and the one that empties the first level of outputs.
    feeds: Vec<usize>,
    first_drain: Option<usize>,
    drain_cycles: u64,
}

/// How far a stream has come.
#[derive(Clone, Copy)]
struct Position {
    finished: i64,
    /// The steps that the finished transfers cover.
    reach: i64,
    /// By end, the cycles that the transfer at hand still needs.
    left: [u64; 2],
}

impl Replay {
    /// `links` are costed under the buffered timing.
    pub(crate) fn new(nest: &Nest, links: &ByLink<Link>) -> Self {
        // A stream is a link, and whether it is a drain.
        let ends = |id: usize, is_drain: bool| -> Vec<(usize, u64)> {
            let site = &nest.sites[id];
            let is_return = site.operand == Layer::OUTPUT && !is_drain;
            let exists = site.operand == Layer::OUTPUT || !is_drain;
            let flows = site.flows.iter().filter(|flow| exists && flow.is_return == is_return);
            let needs = flows.map(|flow| (flow.port.0, links[id].needed_cycles[flow.slot] as u64));
            needs.filter(|&(_, cycles)| cycles > 0).collect()
        };
        let array_output = nest.shapes[Layer::OUTPUT].links.start;
        let mut kinds: Vec<_> = (0..nest.sites.len()).flat_map(|id| [(id, true), (id, false)]).collect();
        kinds.retain(|&(id, is_drain)| id != array_output && !ends(id, is_drain).is_empty());
        kinds.sort_by_key(|&(id, _)| (links[id].period, nest.sites[id].depth, nest.sites[id].operand));
        let find = |id: usize, is_drain: bool| kinds.iter().position(|&kind| kind == (id, is_drain));
        let stream = |&(id, is_drain): &(usize, bool)| {
            let site = &nest.sites[id];
            let is_output = site.operand == Layer::OUTPUT;
            let lower: Range<usize> = id - site.depth + usize::from(is_output)..id;
            Stream {
                is_drain,
                is_doubled: links[id].is_doubled,
                period: links[id].period as i64,
                transfers: links[id].transfers as i64,
                lead: lower.clone().map(|below| links[below].period as i64).sum(),
                ends: ends(id, is_drain),
                below: lower.last().and_then(|below| find(below, is_output)),
                fill_above: find(id + 1, false).filter(|_| !site.is_top),
                drain_above: find(id + 1, true).filter(|_| !site.is_top),
                partner: find(id, !is_drain),
            }
        };
        let mut step_cycles = vec![0; nest.ports.len()];
        for (port, cycles) in [ends(array_output, true), ends(array_output, false)].concat() {
            step_cycles[port] += cycles;
        }
        Self {
            streams: kinds.iter().map(stream).collect(),
            steps: nest.cycles as i64,
            step_cycles,
            feeds: nest.shapes[1..].iter().filter_map(|shape| find(shape.links.start, false)).collect(),
            first_drain: find(array_output + 1, true),
            drain_cycles: nest.drain_cycles,
        }
    }

    /// The cycles until all is finished. `None` if that is over `most_cycles`.
    pub(crate) fn cycles(&self, most_cycles: u64) -> Option<u64> {
        let start = |stream: &Stream| Position { finished: 0, reach: 0, left: stream.needs() };
        let mut state = State { replay: self, positions: self.streams.iter().map(start).collect(), steps: 0 };
        let mut step_left = self.step_cycles.clone();
        // By port, when the most urgent end is due, with its stream and its position there.
        let mut served: Vec<Option<(i64, usize, usize)>> = vec![None; step_left.len()];
        for cycle in 0..=most_cycles {
            if state.is_finished() {
                return Some(cycle + self.drain_cycles);
            }
            let is_stepping = state.can_step();
            for (index, stream) in self.streams.iter().enumerate().filter(|&(index, _)| state.is_ready(index))
            {
                for (end, &(port, _)) in stream.ends.iter().enumerate() {
                    let Some(due) = state.due(index, end) else { continue };
                    if served[port].is_none_or(|(earliest, ..)| due < earliest) {
                        served[port] = Some((due, index, end));
                    }
                }
            }
            for (served, step_left) in served.iter_mut().zip(&mut step_left) {
                let claim = served.take();
                if is_stepping && *step_left > 0 {
                    *step_left -= 1;
                } else if let Some((_, index, end)) = claim {
                    state.serve(index, end);
                }
            }
            if is_stepping && step_left.iter().all(|&left| left == 0) {
                state.steps += 1;
                step_left.copy_from_slice(&self.step_cycles);
            }
        }
        None
    }
}

impl Stream {
    fn needs(&self) -> [u64; 2] {
        [0, 1].map(|end| self.ends.get(end).map_or(0, |&(_, cycles)| cycles))
    }
}

struct State<'a> {
    replay: &'a Replay,
    positions: Vec<Position>,
    /// The steps that the array has finished.
    steps: i64,
}

impl State<'_> {
    fn is_finished(&self) -> bool {
        self.steps == self.replay.steps && self.positions.iter().all(|each| each.reach == self.replay.steps)
    }

    /// A stream that does not exist has passed every step.
    fn has_passed(&self, stream: Option<usize>, step: i64) -> bool {
        stream.is_none_or(|stream| self.positions[stream].reach > step)
    }

    /// Whether the level below a drain has room, and its partial sums, for the outputs of a step.
    fn is_open(&self, drain: Option<usize>, step: i64) -> bool {
        let Some(drain) = drain else { return true };
        let (stream, position) = (&self.replay.streams[drain], &self.positions[drain]);
        let has_spare_tile = stream.is_doubled || position.left.iter().all(|&left| left <= 1);
        let tiles = if has_spare_tile { 2 } else { 1 };
        self.has_passed(stream.partner, step) && step < position.reach + tiles * stream.period
    }

    fn can_step(&self) -> bool {
        self.steps < self.replay.steps
            && self.replay.feeds.iter().all(|&feed| self.has_passed(Some(feed), self.steps))
            && self.is_open(self.replay.first_drain, self.steps)
    }

    /// The steps that the side below a stream is done with.
    fn below(&self, stream: &Stream) -> i64 {
        let below = stream.below.map_or(self.steps, |below| self.positions[below].reach);
        match stream.partner {
            Some(drain) if !stream.is_drain => below.min(self.positions[drain].reach + stream.period),
            _ => below,
        }
    }

    fn is_ready(&self, index: usize) -> bool {
        let (stream, Position { finished, reach, .. }) = (&self.replay.streams[index], self.positions[index]);
        if finished == stream.transfers {
            false
        } else if stream.is_drain {
            self.below(stream) >= reach + stream.period && self.is_open(stream.drain_above, reach)
        } else {
            self.below(stream) >= reach - stream.period && self.has_passed(stream.fill_above, reach)
        }
    }

    /// When an end of a ready stream is due. `None` if it is done, or must wait for room.
    fn due(&self, index: usize, end: usize) -> Option<i64> {
        let (stream, Position { reach, left, .. }) = (&self.replay.streams[index], self.positions[index]);
        if left[end] == 0 {
            return None;
        }
        if stream.is_drain {
            let periods = if stream.is_doubled || left[end] == 1 { 2 } else { 1 };
            return Some(reach + stream.lead + periods * stream.period);
        }
        let is_first_cycle = left[end] == stream.ends[end].1;
        (stream.is_doubled || is_first_cycle || self.below(stream) >= reach).then_some(reach - stream.lead)
    }

    fn serve(&mut self, index: usize, end: usize) {
        let (stream, position) = (&self.replay.streams[index], &mut self.positions[index]);
        position.left[end] -= 1;
        if position.left == [0; 2] {
            let (finished, reach) = (position.finished + 1, position.reach + stream.period);
            *position = Position { finished, reach, left: stream.needs() };
        }
    }
}
