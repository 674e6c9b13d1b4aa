//! One plain buffer for each family.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Error;
use crate::place::details::Bottleneck;
use crate::place::families::{Block, Families};
use crate::place::problem::{Buffer, Gap, Plan, Problem};
use crate::place::validate::joint_alignment;

/// A gap has one window, but a family may use bytes on both sides of a hole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holes {
    /// The window spans the holes. Every plan of the joined problem is then a plan.
    Filled,
    /// The window is one of the blocks. Every bound of the joined problem is then a bound.
    Avoided,
}

pub(super) struct Joined<'a> {
    original: &'a Problem,
    pub(super) families: Families,
    /// By original buffer, its joined buffer.
    pub(super) joined_as: Vec<usize>,
    /// By joined buffer, its original ones.
    members: Vec<Vec<usize>>,
}

impl<'a> Joined<'a> {
    pub(super) fn new(original: &'a Problem) -> Result<Self, Error> {
        let families = Families::of(&original.buffers).map_err(|(_, error)| error)?;
        let (mut joined_as, mut members) = (vec![0; original.buffers.len()], Vec::new());
        for (index, seat) in families.seats.iter().enumerate() {
            if seat.outermost == index {
                joined_as[index] = members.len();
                members.push(vec![index]);
            }
        }
        for (index, seat) in
            families.seats.iter().enumerate().filter(|(index, seat)| seat.outermost != *index)
        {
            joined_as[index] = joined_as[seat.outermost];
            members[joined_as[index]].push(index);
        }
        Ok(Self { original, families, joined_as, members })
    }

    /// The joined problem, and whether it has just the plans of the original, as it does without holes.
    pub(super) fn problem(&self, holes: Holes) -> Result<(Problem, bool), Error> {
        let (mut buffers, mut is_exact) = (Vec::with_capacity(self.members.len()), true);
        let mut later = &self.families.blocks[..];
        for members in &self.members {
            let blocks;
            (blocks, later) =
                later.split_at(later.iter().take_while(|block| block.outermost == members[0]).count());
            let mut buffer = self.whole(members)?;
            if members.len() > 1 {
                is_exact &= !set_gaps(&mut buffer, blocks, holes);
            }
            buffers.push(buffer);
        }
        let Problem { capacity, ref pools, enough, .. } = *self.original;
        Ok((Problem { buffers, capacity, pools: pools.clone(), enough }, is_exact))
    }

    /// The outermost buffer with the lifetimes, alignments, pins and traffic of all members.
    fn whole(&self, members: &[usize]) -> Result<Buffer, Error> {
        let mut whole = self.original.buffers[members[0]].clone();
        let mut traffic = Vec::new();
        for &index in &members[1..] {
            let (member, shift) = (&self.original.buffers[index], self.families.seats[index].shift);
            whole.lower = whole.lower.min(member.lower);
            whole.upper = whole.upper.max(member.upper);
            whole.alignment = joint_alignment(whole.alignment, member.alignment)?;
            whole.offset = whole.offset.or(member.offset.map(|offset| offset - shift));
            whole.hint = whole.hint.or(member.hint.and_then(|hint| hint.checked_sub(shift)));
            whole.pool = whole.pool.or_else(|| member.pool.clone());
            traffic.push(member.size.saturating_mul(member.accesses));
        }
        whole.inner_traffic = traffic.into();
        Ok(whole)
    }

    /// From the offsets of the joined buffers, those of the original ones.
    pub(super) fn offsets(&self, joined: &[u64]) -> Vec<u64> {
        self.joined_as
            .iter()
            .zip(&self.families.seats)
            .map(|(&index, seat)| joined[index] + seat.shift)
            .collect()
    }

    pub(super) fn plan(&self, joined: &Plan) -> Plan {
        let pools = self.joined_as.iter().filter_map(|&index| joined.pools.get(index).copied());
        Plan::new(self.offsets(&joined.offsets)).with_pools(pools.collect())
    }

    /// The same bottleneck, with the members that are live in its time.
    pub(super) fn bottleneck(&self, joined: &Bottleneck) -> Bottleneck {
        let all = &self.original.buffers;
        let is_live = |&index: &usize| all[index].lower < joined.upper && joined.lower < all[index].upper;
        let live_members = |&family: &usize| {
            let live: Vec<usize> = self.members[family].iter().copied().filter(is_live).collect();
            if live.is_empty() { vec![self.members[family][0]] } else { live }
        };
        let members = Bottleneck::new(all, joined.buffers.iter().flat_map(live_members), joined.bytes);
        Bottleneck { buffers: members.buffers, ..*joined }
    }
}

/// Gives the buffer a gap wherever the blocks use less than all of it, and says whether they leave a hole.
fn set_gaps(buffer: &mut Buffer, blocks: &[Block], holes: Holes) -> bool {
    let mut events: Vec<(i64, bool, &Range<u64>)> = Vec::new();
    for Block { segment, .. } in blocks {
        events
            .extend([(segment.time.start, true, &segment.bytes), (segment.time.end, false, &segment.bytes)]);
    }
    let nothing = 0..0;
    events.push((buffer.upper, false, &nothing));
    events.sort_by_key(|&(time, is_start, bytes)| (time, is_start, bytes.is_empty()));

    buffer.gaps.clear();
    let mut in_use = BTreeMap::<u64, u64>::new();
    let (mut since, mut load, mut has_hole) = (buffer.lower, 0, false);
    for (time, is_start, bytes) in events {
        if time > since {
            let ends = in_use.first_key_value().zip(in_use.last_key_value());
            let mut window = ends.map(|((&low, _), (_, &high))| low..high);
            if window.as_ref().is_some_and(|window| window.end - window.start > load) {
                has_hole = true;
                if holes == Holes::Avoided {
                    window = in_use.first_key_value().map(|(&low, &high)| low..high);
                }
            }
            match buffer.gaps.last_mut() {
                _ if window == Some(0..buffer.size) => {}
                Some(last) if last.upper == since && last.window == window => last.upper = time,
                _ => buffer.gaps.push(Gap { lower: since, upper: time, window }),
            }
            since = time;
        }
        if is_start {
            in_use.insert(bytes.start, bytes.end);
            load += bytes.end - bytes.start;
        } else {
            in_use.remove(&bytes.start);
            load -= bytes.end - bytes.start;
        }
    }
    has_hole
}
