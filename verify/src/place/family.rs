//! Buffers that move as one, and the rectangles of time and bytes that they use.

use num_integer::Integer;

use super::problem::{Buffer, Problem};
use crate::budget::Budget;
use crate::finding::{Checked, ill_formed, well_formed};

/// No sum of a few sizes, offsets or alignments below this can wrap.
pub(super) const MOST_BYTES: u64 = 1 << 61;

/// The bytes `start..end`, from a family's offset, during the times `lower..upper`.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) lower: i64,
    pub(super) upper: i64,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// An outermost buffer and all that lie inside it.
#[derive(Clone)]
pub(super) struct Family {
    /// Positions among the buffers, each with its shift. The outermost comes first.
    pub(super) members: Vec<(usize, u64)>,
    pub(super) size: u64,
    pub(super) alignment: u64,
    pub(super) pin: Option<u64>,
    /// None is empty, and no two overlap.
    pub(super) blocks: Vec<Block>,
}

impl Block {
    pub(super) fn is_live(self, time: i64) -> bool {
        (self.lower..self.upper).contains(&time)
    }

    pub(super) fn bytes(self) -> u64 {
        self.end - self.start
    }
}

/// It saturates at [`MOST_BYTES`].
pub(super) fn common_multiple(one: u64, other: u64) -> u64 {
    (one / one.gcd(&other)).saturating_mul(other).min(MOST_BYTES)
}

impl Family {
    /// Every address of a block is a multiple of this. It is 0 for the address 0.
    pub(super) fn step(&self, block: Block) -> u64 {
        self.pin.map_or(self.alignment.gcd(&block.start), |pin| pin + block.start)
    }
}

pub(super) fn families(problem: &Problem, budget: &Budget) -> Checked<Vec<Family>> {
    let buffers = &problem.buffers;
    let mut inner = vec![Vec::new(); buffers.len()];
    for (index, buffer) in buffers.iter().enumerate() {
        let is_small = buffer.size.max(buffer.alignment).max(buffer.offset.unwrap_or(0)) < MOST_BYTES;
        well_formed(is_small && buffer.alignment > 0 && buffer.lower <= buffer.upper, "a buffer")?;
        if let Some(inside) = buffer.inside {
            let fits = |outer: &Buffer| inside.offset.saturating_add(buffer.size) <= outer.size;
            well_formed(buffers.get(inside.buffer).is_some_and(fits), "a buffer inside another")?;
            inner[inside.buffer].push((index, inside.offset));
        }
    }
    let mut families = Vec::new();
    for (outermost, buffer) in buffers.iter().enumerate().filter(|(_, buffer)| buffer.inside.is_none()) {
        let mut family =
            Family { members: Vec::new(), size: buffer.size, alignment: 1, pin: None, blocks: Vec::new() };
        let mut pending = vec![(outermost, 0_u64)];
        while let Some((index, shift)) = pending.pop() {
            let member = &buffers[index];
            pending.extend(inner[index].iter().map(|&(inner, offset)| (inner, shift + offset)));
            family.members.push((index, shift));
            family.alignment = common_multiple(family.alignment, member.alignment);
            well_formed(
                shift.is_multiple_of(member.alignment) && family.alignment < MOST_BYTES,
                "an alignment",
            )?;
            if let Some(offset) = member.offset {
                let pin =
                    offset.checked_sub(shift).filter(|&pin| family.pin.is_none_or(|other| other == pin));
                family.pin = Some(pin.ok_or_else(|| ill_formed("the pins of a family"))?);
            }
            add_blocks(&mut family.blocks, member, shift)?;
        }
        if family.members.len() > 1 {
            family.blocks = without_overlaps(&family.blocks, budget)?;
        }
        families.push(family);
    }
    let members: usize = families.iter().map(|family| family.members.len()).sum();
    well_formed(members == buffers.len(), "buffers that lie inside each other")?;
    Ok(families)
}

fn add_blocks(blocks: &mut Vec<Block>, buffer: &Buffer, shift: u64) -> Checked<()> {
    let mut add = |lower, upper, start, end| {
        blocks.extend((lower < upper && start < end).then(|| Block {
            lower,
            upper,
            start: shift + start,
            end: shift + end,
        }));
    };
    let mut time = buffer.lower;
    for gap in &buffer.gaps {
        let (start, end) = gap.window.as_ref().map_or((0, 0), |window| (window.start, window.end));
        well_formed([time, gap.lower, gap.upper, buffer.upper].is_sorted() && end <= buffer.size, "a gap")?;
        add(time, gap.lower, 0, buffer.size);
        add(gap.lower, gap.upper, start, end);
        time = gap.upper;
    }
    add(time, buffer.upper, 0, buffer.size);
    Ok(())
}

/// Blocks that cover the same bytes at each time, and each byte once.
fn without_overlaps(blocks: &[Block], budget: &Budget) -> Checked<Vec<Block>> {
    let mut times: Vec<_> = blocks.iter().flat_map(|block| [block.lower, block.upper]).collect();
    times.sort_unstable();
    times.dedup();
    let mut by_start = blocks.to_vec();
    by_start.sort_by_key(|block| block.start);
    let (mut parts, mut last_slice) = (Vec::<Block>::new(), 0);
    for stretch in times.windows(2) {
        budget.spend(blocks.len())?;
        let mut slice: Vec<Block> = Vec::new();
        for block in by_start.iter().filter(|block| block.is_live(stretch[0])) {
            match slice.last_mut().filter(|last| block.start <= last.end) {
                Some(last) => last.end = last.end.max(block.end),
                None => slice.push(Block { lower: stretch[0], upper: stretch[1], ..*block }),
            }
        }
        let bytes = |block: &Block| (block.start, block.end);
        if parts[last_slice..].iter().map(bytes).eq(slice.iter().map(bytes)) {
            parts[last_slice..].iter_mut().for_each(|part| part.upper = stretch[1]);
        } else {
            last_slice = parts.len();
            parts.extend(slice);
        }
        well_formed(parts.len() <= 64 * blocks.len(), "the holes of a family")?;
    }
    Ok(parts)
}

/// The times at which blocks end, with `false`, and start, with `true`, in order.
pub(super) fn events(families: &[Family]) -> Vec<(i64, bool, usize, Block)> {
    let blocks = families
        .iter()
        .enumerate()
        .flat_map(|(index, family)| family.blocks.iter().map(move |&block| (index, block)));
    let mut events: Vec<_> = blocks
        .flat_map(|(index, block)| [(block.lower, true, index, block), (block.upper, false, index, block)])
        .collect();
    events.sort_by_key(|&(time, is_start, ..)| (time, is_start));
    events
}
