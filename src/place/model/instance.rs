//! The engines' view of the buffers of one memory. Time is reduced to sections: the maximal sets
//! of segments that are live together, of which there are at most as many as segments.

use std::ops::Range;

use num_integer::Integer;

use crate::place::model::profile::Profile;
use crate::place::problem::Buffer;

/// A segment of a buffer: the bytes `low..high` of it, in the sections `first..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) first: u32,
    pub(crate) end: u32,
    pub(crate) low: u64,
    pub(crate) high: u64,
}

impl Piece {
    pub(crate) fn sections(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }

    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.first < other.end && other.first < self.end
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.high - self.low
    }
}

/// The least multiple of `alignment` from `offset` up. Most alignments are 1, and need no division.
#[inline]
pub(crate) fn aligned(offset: u64, alignment: u64) -> u64 {
    if alignment == 1 { offset } else { offset.next_multiple_of(alignment) }
}

/// A buffer that uses memory at some time.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    /// Its index in the problem.
    pub(crate) buffer: usize,
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) pin: Option<u64>,
    /// The length of its lifetime, in the problem's time.
    pub(crate) life: u64,
    /// Its first piece's first section and its last piece's end.
    pub(crate) first: u32,
    pub(crate) end: u32,
    pieces: Range<u32>,
}

impl Item {
    pub(crate) fn sections(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }

    /// The least multiple of its alignment from `offset` up.
    #[inline]
    pub(crate) fn aligned(&self, offset: u64) -> u64 {
        aligned(offset, self.alignment)
    }

    /// The greatest multiple of its alignment up to `offset`.
    #[inline]
    pub(crate) fn aligned_down(&self, offset: u64) -> u64 {
        if self.alignment == 1 { offset } else { offset - offset % self.alignment }
    }

    /// Whether their lifetimes overlap, gaps included.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.first < other.end && other.first < self.end
    }
}

/// Offsets for the items of an [`Instance`].
#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub(crate) offsets: Vec<u64>,
    pub(crate) peak: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Instance {
    pub(crate) items: Vec<Item>,
    pieces: Vec<Piece>,
    /// For each section, a time at which all of it is live.
    pub(crate) moments: Vec<i64>,
}

impl Instance {
    /// All buffers, with their own alignments. Those that never use a byte are left out.
    pub(crate) fn of_all(buffers: &[Buffer]) -> Self {
        Self::new(buffers, buffers.iter().map(|buffer| buffer.alignment).enumerate())
    }

    /// The buffers of these indices, with these alignments.
    pub(crate) fn new(buffers: &[Buffer], members: impl Iterator<Item = (usize, u64)>) -> Self {
        let mut builder = Builder::default();
        for (index, alignment) in members {
            let buffer = &buffers[index];
            let Buffer { size, offset: pin, .. } = *buffer;
            let life = buffer.upper.abs_diff(buffer.lower);
            let item = Item { buffer: index, size, alignment, pin, life, first: 0, end: 0, pieces: 0..0 };
            builder.add(item, buffer.segments().map(|segment| (segment.time, segment.bytes)));
        }
        builder.finish(|time| time)
    }

    /// These items alone, in this order.
    pub(crate) fn subset(&self, items: impl IntoIterator<Item = usize>) -> Self {
        let mut builder = Builder::default();
        for index in items {
            let pieces = self.pieces_of(index).iter();
            let segments = pieces.map(|piece| (piece.first.into()..piece.end.into(), piece.low..piece.high));
            builder.add(self.items[index].clone(), segments);
        }
        builder.finish(|section| self.moments[section as usize])
    }

    /// The parts between which no buffer lives on, in order of time.
    pub(crate) fn into_components(self) -> Vec<Self> {
        let mut reach = vec![0; self.section_count()];
        for item in &self.items {
            reach[item.first as usize] = item.end.max(reach[item.first as usize]);
        }
        let (mut count, mut end) = (0, 0);
        let component_of = (0..).zip(reach).map(|(section, reach)| {
            count += usize::from(section == end);
            end = end.max(reach).max(section + 1);
            count - 1
        });
        let component_of: Vec<usize> = component_of.collect();
        if count == 1 {
            return vec![self];
        }
        let mut members = vec![Vec::new(); count];
        for (index, item) in self.items.iter().enumerate() {
            members[component_of[item.first as usize]].push(index);
        }
        members.into_iter().map(|items| self.subset(items)).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    pub(crate) fn section_count(&self) -> usize {
        self.moments.len()
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    #[inline]
    pub(crate) fn pieces_of(&self, item: usize) -> &[Piece] {
        let range = &self.items[item].pieces;
        &self.pieces[range.start as usize..range.end as usize]
    }

    /// The pairs of pieces of two items that are live together.
    pub(crate) fn meetings(&self, one: usize, other: usize) -> impl Iterator<Item = (Piece, Piece)> {
        let others = self.pieces_of(other);
        self.pieces_of(one).iter().flat_map(move |&piece| {
            let later = &others[others.partition_point(|other| other.end <= piece.first)..];
            later.iter().take_while(move |other| other.meets(&piece)).map(move |&other| (piece, other))
        })
    }

    pub(crate) fn are_neighbours(&self, one: usize, other: usize) -> bool {
        one != other && self.meetings(one, other).next().is_some()
    }

    pub(crate) fn is_live(&self, item: usize, section: usize) -> bool {
        self.pieces_of(item).iter().any(|piece| piece.sections().contains(&section))
    }

    /// Whether a window starts above its buffer's offset. Only then can two buffers interlock, so
    /// that neither lies above the other, and orders of buffers no longer cover every plan.
    pub(crate) fn can_interlock(&self) -> bool {
        self.pieces.iter().any(|piece| piece.low > 0)
    }

    /// Whether some item is more than one piece.
    pub(crate) fn has_gaps(&self) -> bool {
        self.pieces.len() > self.items.len()
    }

    pub(crate) fn has_pins(&self) -> bool {
        self.items.iter().any(|item| item.pin.is_some())
    }

    /// Some best plan has all its offsets at multiples of this.
    pub(crate) fn unit(&self) -> u64 {
        let of_items = self.items.iter().flat_map(|item| {
            [item.size, item.pin.unwrap_or(0), if item.alignment > 1 { item.alignment } else { 0 }]
        });
        let of_pieces = self.pieces.iter().flat_map(|piece| [piece.low, piece.high]);
        of_items.chain(of_pieces).fold(0, |unit, bytes| if unit == 1 { 1 } else { bytes.gcd(&unit) }).max(1)
    }

    /// For each section, the sum of `weight` over its pieces.
    pub(crate) fn totals(&self, weight: impl Fn(&Item, &Piece) -> u64) -> Vec<u64> {
        let mut totals = vec![0_u64; self.section_count() + 1];
        for (index, item) in self.items.iter().enumerate() {
            for piece in self.pieces_of(index) {
                let (first, end, weight) = (piece.first as usize, piece.end as usize, weight(item, piece));
                totals[first] = totals[first].wrapping_add(weight);
                totals[end] = totals[end].wrapping_sub(weight);
            }
        }
        totals.pop();
        for section in 1..totals.len() {
            totals[section] = totals[section].wrapping_add(totals[section - 1]);
        }
        totals
    }

    /// The bytes in use in each section.
    pub(crate) fn loads(&self) -> Vec<u64> {
        self.totals(|_, piece| piece.bytes())
    }

    /// For each item, the highest load during its life.
    pub(crate) fn urgencies(&self) -> Vec<u64> {
        let loads = Profile::from_heights(&self.loads());
        self.items.iter().map(|item| loads.highest(item.sections())).collect()
    }

    pub(crate) fn packing(&self, offsets: Vec<u64>) -> Packing {
        let peak = self.items.iter().zip(&offsets).map(|(item, offset)| offset + item.size).max();
        Packing { offsets, peak: peak.unwrap_or(0) }
    }
}

#[derive(Default)]
struct Builder {
    items: Vec<Item>,
    pieces: Vec<Piece>,
    starts: Vec<(i64, u32)>,
    ends: Vec<(i64, u32)>,
}

impl Builder {
    fn add(&mut self, item: Item, segments: impl Iterator<Item = (Range<i64>, Range<u64>)>) {
        let from = self.pieces.len() as u32;
        for (time, bytes) in segments {
            self.starts.push((time.start, self.pieces.len() as u32));
            self.ends.push((time.end, self.pieces.len() as u32));
            self.pieces.push(Piece { first: 0, end: 0, low: bytes.start, high: bytes.end });
        }
        let pieces = from..self.pieces.len() as u32;
        if !pieces.is_empty() {
            self.items.push(Item { pieces, ..item });
        }
    }

    /// A section opens with each start that follows an end.
    fn finish(self, moment_of: impl Fn(i64) -> i64) -> Instance {
        let Self { mut items, mut pieces, mut starts, mut ends } = self;
        starts.sort_unstable_by_key(|start| start.0);
        ends.sort_unstable_by_key(|end| end.0);
        let (mut ends, mut moments) = (ends.into_iter().peekable(), Vec::new());
        for (time, piece) in starts {
            let mut continues_section = true;
            while let Some((_, ended)) = ends.next_if(|end| end.0 <= time) {
                pieces[ended as usize].end = moments.len() as u32;
                continues_section = false;
            }
            if continues_section {
                moments.pop();
            }
            pieces[piece as usize].first = moments.len() as u32;
            moments.push(moment_of(time));
        }
        for (_, ended) in ends {
            pieces[ended as usize].end = moments.len() as u32;
        }
        for item in &mut items {
            item.first = pieces[item.pieces.start as usize].first;
            item.end = pieces[item.pieces.end as usize - 1].end;
        }
        Instance { items, pieces, moments }
    }
}
