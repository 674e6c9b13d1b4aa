//! A node of the search: the lowest offset of each unplaced item, and what follows for each section.
//! Changes are undone through trails.

use std::ops::Range;

use super::conflict::{Conflict, Literal};
use super::space::{Level, Space};

/// The bottom of a placed slab, and the floor of a section that has no unplaced one.
pub(super) const NO_LEVEL: Level = Level::MAX;

#[derive(Clone, Copy)]
pub(super) struct Section {
    /// The least bottom of its unplaced slabs.
    pub(super) floor: Level,
    /// How many of them are at the floor.
    pub(super) on_floor: u32,
    /// How many there are.
    unplaced: u32,
    /// The highest floor from which all of them still fit.
    pub(super) highest_floor: Level,
    /// The unplaced slabs that are also in the section before.
    pub(super) entering: u32,
    members: u32,
}

/// An item's lowest offset rose from `old`. It would have from `premise` too.
#[derive(Clone, Copy)]
pub(super) struct Raise {
    pub(super) item: u32,
    pub(super) old: Level,
    pub(super) premise: Level,
}

/// A set of levels that may report more than it was given.
#[derive(Clone, Copy, Default)]
pub(super) struct LevelFilter([u64; 4]);

impl LevelFilter {
    pub(super) const FULL: Self = Self([u64::MAX; 4]);

    fn position(level: Level) -> (usize, u64) {
        let hash = (level as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
        (hash as usize / 64, 1 << (hash % 64))
    }

    pub(super) fn add(&mut self, level: Level) {
        let (word, bit) = Self::position(level);
        self.0[word] |= bit;
    }

    pub(super) fn may_hold(&self, level: Level) -> bool {
        let (word, bit) = Self::position(level);
        self.0[word] & bit != 0
    }
}

/// The lengths of the trails.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) raises: usize,
    floors: usize,
    placed: usize,
}

pub(super) struct State {
    /// The offset of a placed item, and the lowest that another may have.
    pub(super) lowest: Vec<Level>,
    pub(super) highest: Vec<Level>,
    pub(super) is_placed: Vec<bool>,
    /// The lowest bottom and the height of each slab.
    pub(super) extents: Vec<(Level, Level)>,
    pub(super) sections: Vec<Section>,
    /// The slabs of each section, the unplaced first.
    members: Vec<u32>,
    pub(super) raises: Vec<Raise>,
    floors: Vec<(u32, u32, Level)>,
    pub(super) placed: Vec<u32>,
    /// Slabs looked at, as a measure of time.
    pub(super) visits: u64,
}

impl State {
    /// The root. Its sections are yet to be revisited.
    pub(super) fn new(space: &Space, lowest: Vec<Level>, highest: Vec<Level>) -> Self {
        let empty = Section {
            floor: NO_LEVEL,
            on_floor: 0,
            unplaced: 0,
            highest_floor: Level::MIN,
            entering: 0,
            members: 0,
        };
        let mut sections = vec![empty; space.instance.section_count()];
        for slab in &space.slabs {
            let top = highest[slab.item as usize] + slab.lift + slab.height;
            for section in &mut sections[slab.sections()] {
                section.members += 1;
                section.entering += 1;
                section.highest_floor = section.highest_floor.max(top);
            }
            sections[slab.first as usize].entering -= 1;
        }
        let mut total = 0;
        for section in &mut sections {
            let start = total;
            total += std::mem::replace(&mut section.members, start);
        }
        let mut members = vec![0; total as usize];
        for (index, slab) in (0..).zip(&space.slabs) {
            for section in &mut sections[slab.sections()] {
                members[(section.members + section.unplaced) as usize] = index;
                section.unplaced += 1;
                section.highest_floor -= slab.height;
            }
        }
        Self {
            extents: space
                .slabs
                .iter()
                .map(|slab| (lowest[slab.item as usize] + slab.lift, slab.height))
                .collect(),
            is_placed: vec![false; lowest.len()],
            lowest,
            highest,
            sections,
            members,
            raises: Vec::new(),
            floors: Vec::new(),
            placed: Vec::new(),
            visits: total.into(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { raises: self.raises.len(), floors: self.floors.len(), placed: self.placed.len() }
    }

    #[inline]
    fn member_range(&self, section: usize) -> Range<usize> {
        let section = &self.sections[section];
        section.members as usize..(section.members + section.unplaced) as usize
    }

    #[inline]
    pub(super) fn unplaced_in(&self, section: usize) -> &[u32] {
        &self.members[self.member_range(section)]
    }

    /// The slabs that share a section with this one: the unplaced ones, and some that are [`NO_LEVEL`].
    #[inline]
    pub(super) fn around(&self, space: &Space, slab: u32) -> impl Iterator<Item = u32> {
        let sections = space.slabs[slab as usize].sections();
        let later = space.slab_starts[sections.start + 1]..space.slab_starts[sections.end];
        self.unplaced_in(sections.start).iter().copied().chain(later)
    }

    #[inline]
    fn set_lowest(&mut self, space: &Space, item: usize, level: Level) {
        self.lowest[item] = level;
        for &slab in space.slabs_of(item) {
            self.extents[slab as usize].0 = level + space.slabs[slab as usize].lift;
        }
    }

    /// Lifts the item to `level` or the next offset that it may have.
    #[inline]
    pub(super) fn raise(&mut self, space: &Space, item: usize, level: Level, premise: Level) {
        let old = self.lowest[item];
        self.raises.push(Raise { item: item as u32, old, premise: premise.min(old) });
        self.set_lowest(space, item, space.snap(item, level));
    }

    /// Fixes the item at its lowest offset, under all its unplaced neighbours.
    pub(super) fn place(&mut self, space: &Space, item: usize) {
        self.is_placed[item] = true;
        self.placed.push(item as u32);
        for &index in space.slabs_of(item) {
            let slab = space.slabs[index as usize];
            let bottom = std::mem::replace(&mut self.extents[index as usize].0, NO_LEVEL);
            self.sections[slab.first as usize].entering += 1;
            for section in slab.sections() {
                let range = self.member_range(section);
                let members = &mut self.members[range];
                let position = members.iter().position(|&member| member == index).unwrap_or(0);
                members.swap(position, members.len() - 1);
                let section = &mut self.sections[section];
                section.unplaced -= 1;
                section.entering -= 1;
                section.highest_floor += slab.height;
            }
            let later = space.slab_starts[slab.first as usize + 1]..space.slab_starts[slab.end as usize];
            let earlier = self.member_range(slab.first as usize);
            self.visits += (later.len() + earlier.len()) as u64;
            for position in earlier {
                self.lift_over(space, self.members[position], bottom, slab.height);
            }
            for other in later {
                self.lift_over(space, other, bottom, slab.height);
            }
        }
    }

    #[inline]
    fn lift_over(&mut self, space: &Space, slab: u32, bottom: Level, height: Level) {
        if self.extents[slab as usize].0 < bottom + height {
            let slab = space.slabs[slab as usize];
            let premise = bottom - slab.height - slab.lift + 1;
            self.raise(space, slab.item as usize, bottom + height - slab.lift, premise);
        }
    }

    /// Recomputes a section's floor. Fails if, for some level up to `changed_up_to`, the slabs that
    /// start at or above it do not fit above it.
    #[inline]
    pub(super) fn revisit(
        &mut self,
        space: &Space,
        index: usize,
        changed_up_to: Level,
        conflict: &mut Conflict,
    ) -> bool {
        let members = &self.members[self.member_range(index)];
        let section = &mut self.sections[index];
        let (mut floor, mut on_floor, mut reach) = (NO_LEVEL, 0_u32, section.highest_floor);
        for &slab in members {
            let (bottom, height) = self.extents[slab as usize];
            on_floor = if bottom < floor { 0 } else { on_floor };
            floor = floor.min(bottom);
            on_floor += u32::from(bottom == floor);
            reach += if bottom <= section.highest_floor { height } else { 0 };
        }
        self.visits += members.len() as u64 + 4;
        if (floor, on_floor) != (section.floor, section.on_floor) {
            self.floors.push((index as u32, section.on_floor, section.floor));
            (section.floor, section.on_floor) = (floor, on_floor);
        }
        // Stacks the slabs up from the highest floor, each once the stack has reached its bottom.
        let mut reached = section.highest_floor;
        while reach < changed_up_to {
            if reach == reached {
                return !self.explain_overflow(space, index, reach, conflict);
            }
            if !space.rules.stacking {
                break;
            }
            reached = reach;
            let extents = members.iter().map(|&slab| self.extents[slab as usize]);
            let stacked: Level =
                extents.map(|(bottom, height)| if bottom <= reached { height } else { 0 }).sum();
            reach = section.highest_floor + stacked;
            self.visits += members.len() as u64;
        }
        true
    }

    /// Adds the section's slabs that start above `level`, if there are any, as needing to.
    fn explain_overflow(&self, space: &Space, section: usize, level: Level, conflict: &mut Conflict) -> bool {
        let above = self.unplaced_in(section).iter().filter(|&&slab| self.extents[slab as usize].0 > level);
        for slab in above.map(|&slab| space.slabs[slab as usize]) {
            conflict.add(Literal { item: slab.item, least: level + 1 - slab.lift });
        }
        !conflict.is_empty()
    }

    pub(super) fn undo(&mut self, space: &Space, mark: Mark) {
        while self.raises.len() > mark.raises
            && let Some(raise) = self.raises.pop()
        {
            self.set_lowest(space, raise.item as usize, raise.old);
        }
        for (section, on_floor, floor) in self.floors.drain(mark.floors..).rev() {
            let section = &mut self.sections[section as usize];
            (section.floor, section.on_floor) = (floor, on_floor);
        }
        while self.placed.len() > mark.placed
            && let Some(item) = self.placed.pop()
        {
            self.is_placed[item as usize] = false;
            self.set_lowest(space, item as usize, self.lowest[item as usize]);
            for slab in space.slabs_of(item as usize).iter().map(|&slab| space.slabs[slab as usize]) {
                for section in &mut self.sections[slab.sections()] {
                    section.unplaced += 1;
                    section.entering += 1;
                    section.highest_floor -= slab.height;
                }
                self.sections[slab.first as usize].entering -= 1;
            }
        }
    }
}
