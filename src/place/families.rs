//! Buffers that lie inside one another. An outermost buffer and all that are in it form a family,
//! whose members keep their distances and may share bytes.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::problem::{Buffer, Problem, Segment};
use crate::Error;

/// Pairs of a segment and an earlier stretch of its family's bytes that it covers.
const MOST_COVERINGS: usize = 10_000_000;

/// Where a buffer lies in its family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seat {
    pub(super) outermost: usize,
    /// Bytes from the start of the outermost buffer.
    pub(super) shift: u64,
}

/// Bytes that a family uses for a stretch of time. No two blocks of a family overlap.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) outermost: usize,
    /// A member that uses them.
    pub(super) member: usize,
    /// Its bytes count from the start of the outermost buffer.
    pub(super) segment: Segment,
}

pub(super) struct Families {
    /// By buffer.
    pub(super) seats: Vec<Seat>,
    /// By outermost buffer, then by time. Together they are the bytes that any member uses.
    pub(super) blocks: Vec<Block>,
}

impl Families {
    /// An error comes with the buffer at fault.
    pub(super) fn of(buffers: &[Buffer]) -> Result<Self, (usize, Error)> {
        let seats = seats(buffers)?;
        let mut uses = Vec::new();
        for (member, (buffer, seat)) in buffers.iter().zip(&seats).enumerate() {
            uses.extend(buffer.segments().map(|Segment { time, bytes }| {
                let bytes = seat.shift + bytes.start..seat.shift + bytes.end;
                Block { outermost: seat.outermost, member, segment: Segment { time, bytes } }
            }));
        }
        uses.sort_by_key(|block| (block.outermost, block.segment.time.start));
        let (mut blocks, mut coverings) = (Vec::new(), 0);
        for family in uses.chunk_by(|one, other| one.outermost == other.outermost) {
            let mut busy_until = BTreeMap::from([(0, i64::MIN)]);
            for block in family {
                coverings += cover(&mut busy_until, block, &mut blocks) - 1;
                let what = "the number of times that one buffer covers a part of another";
                Error::if_above_limit(what, coverings, MOST_COVERINGS)
                    .map_err(|error| (block.member, error))?;
            }
        }
        Ok(Self { seats, blocks })
    }

    /// The most bytes in use at one time, and the first such time.
    pub(super) fn max_load(&self) -> (u64, i64) {
        let changes = self.blocks.iter().flat_map(|Block { segment, .. }| {
            let bytes = segment.bytes.end - segment.bytes.start;
            [(segment.time.start, true, bytes), (segment.time.end, false, bytes)]
        });
        let (mut load, mut most) = (0, (0, 0));
        for (time, is_start, bytes) in changes.sorted_unstable() {
            load = if is_start { load + bytes } else { load - bytes };
            if load > most.0 {
                most = (load, time);
            }
        }
        most
    }
}

impl Problem {
    /// The most bytes in use at one time. The sizes must have a sum in 64 bits.
    pub(crate) fn max_load(&self) -> Result<u64, Error> {
        Families::of(&self.buffers).map(|families| families.max_load().0).map_err(|(_, error)| error)
    }
}

/// Adds the parts of `block` that no block which starts earlier holds, and returns the number of
/// stretches of bytes that it met. `busy_until` has, for the bytes from each key to the next, the time
/// from which they are free.
fn cover(busy_until: &mut BTreeMap<u64, i64>, block: &Block, blocks: &mut Vec<Block>) -> usize {
    let Segment { time, bytes } = &block.segment;
    for edge in [bytes.start, bytes.end] {
        let until = busy_until.range(..=edge).next_back().map_or(i64::MIN, |(_, &until)| until);
        busy_until.insert(edge, until);
    }
    let edges: Vec<(u64, i64)> =
        busy_until.range(bytes.start..=bytes.end).map(|(&at, &until)| (at, until)).collect();
    let (first_new, mut until_below) = (blocks.len(), None);
    for pair in edges.windows(2) {
        let ((low, until), (high, _)) = (pair[0], pair[1]);
        if until < time.end {
            let time = until.max(time.start)..time.end;
            match blocks[first_new..].last_mut().map(|last| &mut last.segment) {
                Some(last) if last.time == time && last.bytes.end == low => last.bytes.end = high,
                _ => blocks.push(Block { segment: Segment { time, bytes: low..high }, ..*block }),
            }
        }
        let until = until.max(time.end);
        if until_below.replace(until) == Some(until) {
            busy_until.remove(&low);
        } else {
            busy_until.insert(low, until);
        }
    }
    edges.len() - 1
}

fn seats(buffers: &[Buffer]) -> Result<Vec<Seat>, (usize, Error)> {
    let mut seats: Vec<Option<Seat>> = vec![None; buffers.len()];
    let mut path = Vec::new();
    for start in 0..buffers.len() {
        let mut index = start;
        let mut seat = loop {
            let fault = |fault: std::fmt::Arguments| Err((index, Error::input(fault)));
            if let Some(seat) = seats[index] {
                break seat;
            }
            let Some(inside) = buffers[index].inside.as_deref() else {
                break *seats[index].insert(Seat { outermost: index, shift: 0 });
            };
            let Some(outer) = buffers.get(inside.buffer) else {
                return fault(format_args!(
                    "it is inside buffer {}, but there is no such buffer",
                    inside.buffer
                ));
            };
            if inside.offset.checked_add(buffers[index].size).is_none_or(|end| end > outer.size) {
                return fault(format_args!(
                    "its {} bytes at {} reach past the {} bytes of `{:.80}`, which it is inside",
                    buffers[index].size, inside.offset, outer.size, outer.id
                ));
            }
            if path.len() == buffers.len() {
                return fault(format_args!("it is inside itself, by way of `{:.80}`", outer.id));
            }
            path.push((index, inside.offset));
            index = inside.buffer;
        };
        while let Some((inner, offset)) = path.pop() {
            seat.shift += offset;
            seats[inner] = Some(seat);
        }
    }
    Ok(seats.into_iter().flatten().collect())
}
