//! The tree of the valley search: its nodes, their branches and restarts.

use std::ops::Range;
use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::choice::{Branching, hull};
use super::conflict::{Conflict, Literal};
use super::nogood::Learned;
use super::space::{Level, Space};
use super::state::{LevelFilter, Mark, NO_LEVEL, State};
use crate::budget::{Budget, Meter};
use crate::place::engines::answer::{Answer, luby};
use crate::place::model::instance::Packing;

/// A node counts as one unit of work, and one more for this many slabs that it looks at.
const VISITS_PER_WORK: u64 = 1024;
const MOST_LITERALS: usize = 1_000_000;
const KEPT_NOGOODS: usize = 1000;
/// Of the shortest descent between two restarts.
const NODES_PER_ITEM: u64 = 4;

/// A node whose branches are being tried.
pub(super) struct Frame {
    pub(super) section: usize,
    pub(super) mark: Mark,
    /// Its slabs in [`Search::candidates`].
    pub(super) candidates: Range<usize>,
    /// The candidate being tried; past the last, the branch in which none sits on the floor.
    pub(super) branch: usize,
    /// Where the nogoods of its failed branches start in [`Search::reasons`].
    pub(super) reasons: usize,
    pub(super) changed: Range<usize>,
}

pub(crate) struct Search {
    pub(super) space: Arc<Space>,
    pub(super) capacity: u64,
    pub(super) state: State,
    pub(super) branching: Branching,
    pub(super) learned: Learned,
    /// Not empty while the current node has failed.
    pub(super) conflict: Conflict,
    pub(super) frames: Vec<Frame>,
    pub(super) candidates: Vec<u32>,
    pub(super) reasons: Vec<Literal>,
    pub(super) restarts: u64,
    nodes_before_restart: u64,
}

impl Search {
    pub(crate) fn new(space: Arc<Space>, capacity: u64, rng: ChaCha8Rng) -> Self {
        let items = space.domains.len();
        let mut search = Self {
            state: Self::root(&space, capacity),
            branching: Branching::new(&space, rng),
            learned: Learned::new(items),
            conflict: Conflict::new(items),
            space,
            capacity,
            frames: Vec::new(),
            candidates: Vec::new(),
            reasons: Vec::new(),
            restarts: 0,
            nodes_before_restart: 0,
        };
        search.check_root();
        search
    }

    fn root(space: &Space, capacity: u64) -> State {
        let items = 0..space.domains.len();
        let lowest = items.clone().map(|item| space.domains[item].pin.unwrap_or_else(|| space.snap(item, 0)));
        State::new(space, lowest.collect(), items.map(|item| space.highest_offset(item, capacity)).collect())
    }

    pub(super) fn check_root(&mut self) {
        self.conflict.clear();
        if (0..self.space.domains.len()).all(|item| self.is_in_range(item)) {
            self.revisit(0..self.state.sections.len(), NO_LEVEL, LevelFilter::FULL);
        }
    }

    pub(crate) fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The section that has failed most of late.
    pub(crate) fn hardest_section(&self) -> Option<usize> {
        let weights = &self.branching.weights;
        (0..weights.len())
            .filter(|&section| weights[section] > 1.0)
            .max_by_key(|&section| weights[section].to_bits())
    }

    /// Starts again at another capacity, with all that was learned and still holds.
    pub(crate) fn set_capacity(&mut self, capacity: u64) {
        self.frames.clear();
        self.state = Self::root(&self.space, capacity);
        if capacity > self.capacity {
            self.learned.reduce(0, &self.state.lowest);
        }
        (self.capacity, self.nodes_before_restart) = (capacity, 0);
        self.check_root();
    }

    /// Has some descents try these offsets first.
    pub(crate) fn follow(&mut self, packing: &Packing) {
        self.branching.guide =
            packing.offsets.iter().map(|offset| (offset / self.space.unit) as Level).collect();
    }

    pub(crate) fn run(&mut self, budget: &Budget) -> Answer {
        let mut meter = budget.meter();
        loop {
            if !self.conflict.is_empty() && self.frames.is_empty() {
                return self.refutation();
            }
            if let Some(packing) = self.packing() {
                return Answer::Fits(packing);
            }
            if !self.tick(&mut meter) {
                return Answer::Paused;
            }
            if self.conflict.is_empty() {
                if self.nodes_before_restart == 0 || self.learned.literal_count() > 2 * MOST_LITERALS {
                    self.restart();
                }
                self.open_frame();
            } else {
                self.backtrack();
            }
        }
    }

    /// Once all items are placed.
    pub(super) fn packing(&self) -> Option<Packing> {
        let is_complete = self.conflict.is_empty() && self.state.placed.len() == self.space.domains.len();
        let offsets = self.state.lowest.iter().map(|&level| level as u64 * self.space.unit);
        is_complete.then(|| self.space.instance.packing(offsets.collect()))
    }

    pub(super) fn tick(&mut self, meter: &mut Meter) -> bool {
        let work = 1 + self.state.visits / VISITS_PER_WORK;
        self.state.visits %= VISITS_PER_WORK;
        meter.tick_by(work)
    }

    fn refutation(&self) -> Answer {
        let instance = &self.space.instance;
        if instance.can_interlock() {
            return Answer::Exhausted;
        }
        let mut core: Vec<usize> = self.conflict.items.iter().map(|&item| item as usize).collect();
        // The pins shaped the offsets that the others may have.
        let pins = (0..instance.len()).filter(|&item| instance.items[item].pin.is_some());
        let pins: Vec<usize> =
            pins.filter(|&pin| core.iter().any(|&item| instance.are_neighbours(pin, item))).collect();
        core.extend(pins);
        core.sort_unstable();
        core.dedup();
        Answer::Refuted(core)
    }

    pub(super) fn restart(&mut self) {
        if let Some(first) = self.frames.first() {
            self.state.undo(&self.space, first.mark);
        }
        self.frames.clear();
        self.candidates.clear();
        self.reasons.clear();
        if self.learned.len() > 3 * KEPT_NOGOODS || self.learned.literal_count() > MOST_LITERALS {
            self.learned.reduce(KEPT_NOGOODS.min(self.learned.len() / 4), &self.state.lowest);
        }
        self.branching.restart(&self.space, self.capacity, self.restarts);
        self.nodes_before_restart = NODES_PER_ITEM * self.space.domains.len() as u64 * luby(self.restarts);
        if !self.space.rules.restarts {
            self.nodes_before_restart = u64::MAX;
        }
        self.restarts += 1;
    }

    pub(super) fn on_floor(&self, section: usize) -> impl Iterator<Item = u32> {
        let floor = self.state.sections[section].floor;
        let slabs = self.state.unplaced_in(section).iter().copied();
        slabs.filter(move |&slab| self.state.extents[slab as usize].0 == floor)
    }

    /// An item with gaps may reach out of the valley, and would then bury what is lower there.
    fn is_safe_to_branch_on(&self, section: usize) -> bool {
        let items = self.on_floor(section).map(|slab| self.space.slabs[slab as usize].item);
        items.flat_map(|item| self.space.slabs_of(item as usize)).all(|&slab| {
            let sections = &self.state.sections[self.space.slabs[slab as usize].sections()];
            sections.iter().all(|section| section.floor == self.state.extents[slab as usize].0)
        })
    }

    pub(super) fn open_frame(&mut self) {
        let mut section = self.branching.section(&self.space, &mut self.state);
        if self.space.has_gaps && !self.is_safe_to_branch_on(section) {
            let sections = &self.state.sections;
            section = (0..sections.len()).min_by_key(|&index| sections[index].floor).unwrap_or(section);
        }
        let is_next_of_its_kind = |&slab: &u32| {
            let twin = self.space.domains[self.space.slabs[slab as usize].item as usize].twin;
            twin.is_none_or(|twin| self.state.is_placed[twin as usize])
        };
        let mut candidates = std::mem::take(&mut self.candidates);
        let from = candidates.len();
        candidates.extend(self.on_floor(section).filter(is_next_of_its_kind));
        self.branching.rank(&self.space, &self.state, section, &mut candidates[from..]);
        let (mark, reasons) = (self.state.mark(), self.reasons.len());
        let frame =
            Frame { section, mark, candidates: from..candidates.len(), branch: from, reasons, changed: 0..0 };
        self.candidates = candidates;
        self.enter(frame);
    }

    /// Takes the frame's current branch, and propagates.
    pub(super) fn enter(&mut self, mut frame: Frame) {
        self.nodes_before_restart = self.nodes_before_restart.saturating_sub(1);
        let items = &self.space.instance.items;
        let (mut changed, mut left) = (0..0, LevelFilter::default());
        left.add(self.state.sections[frame.section].floor);
        if frame.branch < frame.candidates.end {
            let item = self.space.slabs[self.candidates[frame.branch] as usize].item as usize;
            self.state.place(&self.space, item);
            changed = items[item].sections();
        } else {
            for (item, level) in self.supports(frame.section) {
                self.state.raise(&self.space, item, level, NO_LEVEL);
            }
        }
        let (raised, mut highest) = (frame.mark.raises..self.state.raises.len(), 0);
        for raise in &self.state.raises[raised.clone()] {
            changed = hull(changed, items[raise.item as usize].sections());
            left.add(raise.old);
            for &slab in self.space.slabs_of(raise.item as usize) {
                highest = highest.max(self.state.extents[slab as usize].0);
            }
        }
        self.state.visits += (12 * raised.len() + changed.len()) as u64;
        let left = if self.space.has_gaps { LevelFilter::FULL } else { left };
        frame.changed = changed.clone();
        self.branching.touch(changed.clone());
        let section = frame.section;
        self.frames.push(frame);
        let is_allowed = raised.into_iter().all(|position| {
            let item = self.state.raises[position].item as usize;
            self.is_in_range(item) && self.learned.allow(item, &mut self.state, &mut self.conflict)
        });
        if is_allowed {
            self.revisit(changed, highest, left);
        } else {
            self.branching.weights[section] += 1.0;
        }
    }

    fn is_in_range(&mut self, item: usize) -> bool {
        let highest = self.state.highest[item];
        if self.state.lowest[item] > highest {
            self.conflict.add(Literal { item: item as u32, least: highest + 1 });
        }
        self.conflict.is_empty()
    }

    /// `left` has the levels that items have left. A section whose floor is not among them, and that
    /// has slack up to the highest new bottom, is as it was.
    fn revisit(&mut self, mut sections: Range<usize>, changed_up_to: Level, left: LevelFilter) {
        let fails = |&index: &usize| {
            let section = &self.state.sections[index];
            (section.highest_floor < changed_up_to || left.may_hold(section.floor))
                && !self.state.revisit(&self.space, index, changed_up_to, &mut self.conflict)
        };
        if let Some(failed) = sections.find(fails) {
            self.branching.weights[failed] += 1.0;
        }
    }

    /// The offset to which each item on a section's floor rises if none sits there. It rests on a
    /// neighbour; the lowest of them on one that is not among them.
    fn supports(&self, section: usize) -> Vec<(usize, Level)> {
        let (space, state) = (&*self.space, &self.state);
        let items = self.on_floor(section).map(|slab| space.slabs[slab as usize].item as usize);
        let mut supports: Vec<(usize, Level)> = items.map(|item| (item, NO_LEVEL)).collect();
        let floor = state.sections[section].floor;
        let is_fellow = |other: u32| {
            let item = space.slabs[other as usize].item as usize;
            state.extents[other as usize].0 == floor && space.instance.is_live(item, section)
        };
        for (item, level) in &mut supports {
            for &slab in space.slabs_of(*item) {
                for other in state.around(space, slab) {
                    let (bottom, height) = state.extents[other as usize];
                    if bottom < *level && bottom + height < *level && !is_fellow(other) {
                        *level = bottom + height;
                    }
                }
            }
        }
        let lowest = supports.iter().map(|support| support.1).min().unwrap_or(NO_LEVEL);
        let thinnest =
            supports.iter().map(|support| space.domains[support.0].least_height).min().unwrap_or(0);
        for (item, level) in &mut supports {
            let on_anything = lowest.saturating_add(thinnest).min(*level);
            *level = on_anything.min(state.highest[*item] + 1).max(state.lowest[*item] + 1);
        }
        supports
    }
}
