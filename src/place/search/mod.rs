//! The valley search: a complete depth-first search for a plan within a capacity.
//!
//! Each unplaced item has a lowest offset, and each section a floor, the least of those. A node
//! picks a section in a valley of the floors and branches on the item that sits on its floor; in a
//! last branch none does, and each must then rest on an unplaced neighbour. A section fails if the
//! items that start at or above some level do not fit above it.
//!
//! Every failure is explained by a nogood (see [`nogood`]). A decision that did not raise an item
//! into the nogood is jumped over, and the nogood of an exhausted node is kept, so the many orders
//! that lead to one skyline are refuted once. The root's nogood names the items that do not fit.

mod backtrack;
mod choice;
mod dive;
mod nogood;
mod space;
mod state;

use std::ops::Range;
use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use self::choice::{Chooser, hull};
pub(super) use self::dive::Dive;
use self::nogood::{Conflict, Learned, Literal};
use self::space::Level;
pub(super) use self::space::Space;
use self::state::{GONE, Mark, Sieve, State};
use super::instance::Packing;
use crate::budget::{Budget, Meter};

/// A node counts as one unit of work, and one more for this many slabs that it looks at.
const VISITS_PER_WORK: u64 = 1024;
const MOST_LITERALS: usize = 1_000_000;
const KEPT_NOGOODS: usize = 1000;
/// Of the shortest descent between two restarts.
const NODES_PER_ITEM: u64 = 4;

pub(super) enum Answer {
    Fits(Packing),
    /// These items alone do not fit.
    Refuted(Vec<usize>),
    /// No plan was found, but windows that interlock might allow one.
    Exhausted,
    /// The budget is spent. The search can go on later.
    Paused,
}

/// A node whose branches are being tried.
struct Frame {
    section: usize,
    mark: Mark,
    /// Its slabs in [`Search::candidates`].
    candidates: Range<usize>,
    /// The candidate being tried; past the last, the branch in which none sits on the floor.
    branch: usize,
    /// Where the nogoods of its failed branches start in [`Search::reasons`].
    reasons: usize,
    changed: Range<usize>,
}

pub(super) struct Search {
    space: Arc<Space>,
    capacity: u64,
    state: State,
    chooser: Chooser,
    learned: Learned,
    /// Not empty while the current node has failed.
    conflict: Conflict,
    frames: Vec<Frame>,
    candidates: Vec<u32>,
    reasons: Vec<Literal>,
    restarts: u64,
    nodes_before_restart: u64,
}

/// 1, 1, 2, 1, 1, 2, 4, ... from index 0.
fn luby(index: u64) -> u64 {
    let length = (index + 2).next_power_of_two();
    if index + 2 == length { length / 2 } else { luby(index + 1 - length / 2) }
}

impl Search {
    pub(super) fn new(space: Arc<Space>, capacity: u64, rng: ChaCha8Rng) -> Self {
        let items = space.blocks.len();
        let mut search = Self {
            state: Self::root(&space, capacity),
            chooser: Chooser::new(&space, rng),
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
        let items = 0..space.blocks.len();
        let lowest = items.clone().map(|item| space.blocks[item].pin.unwrap_or_else(|| space.snap(item, 0)));
        State::new(space, lowest.collect(), items.map(|item| space.ceiling(item, capacity)).collect())
    }

    fn check_root(&mut self) {
        self.conflict.clear();
        if (0..self.space.blocks.len()).all(|item| self.is_under_ceiling(item)) {
            self.revisit(0..self.state.sections.len(), GONE, Sieve::FULL);
        }
    }

    pub(super) fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The section that has failed most of late.
    pub(super) fn hardest_section(&self) -> Option<usize> {
        let weights = &self.chooser.weights;
        (0..weights.len())
            .filter(|&section| weights[section] > 1.0)
            .max_by_key(|&section| weights[section].to_bits())
    }

    /// Starts again at another capacity, with all that was learned and still holds.
    pub(super) fn set_capacity(&mut self, capacity: u64) {
        self.frames.clear();
        self.state = Self::root(&self.space, capacity);
        if capacity > self.capacity {
            self.learned.cull(0, &self.state.lowest);
        }
        (self.capacity, self.nodes_before_restart) = (capacity, 0);
        self.check_root();
    }

    /// Has some descents try these offsets first.
    pub(super) fn follow(&mut self, packing: &Packing) {
        self.chooser.guide =
            packing.offsets.iter().map(|offset| (offset / self.space.unit) as Level).collect();
    }

    pub(super) fn run(&mut self, budget: &Budget) -> Answer {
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
    fn packing(&self) -> Option<Packing> {
        let is_complete = self.conflict.is_empty() && self.state.placed.len() == self.space.blocks.len();
        let offsets = self.state.lowest.iter().map(|&level| level as u64 * self.space.unit);
        is_complete.then(|| self.space.instance.packing(offsets.collect()))
    }

    fn tick(&mut self, meter: &mut Meter) -> bool {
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

    fn restart(&mut self) {
        if let Some(first) = self.frames.first() {
            self.state.undo(&self.space, first.mark);
        }
        self.frames.clear();
        self.candidates.clear();
        self.reasons.clear();
        if self.learned.len() > 3 * KEPT_NOGOODS || self.learned.literal_count() > MOST_LITERALS {
            self.learned.cull(KEPT_NOGOODS.min(self.learned.len() / 4), &self.state.lowest);
        }
        self.chooser.restart(&self.space, self.capacity, self.restarts);
        self.nodes_before_restart = NODES_PER_ITEM * self.space.blocks.len() as u64 * luby(self.restarts);
        self.restarts += 1;
    }

    fn on_floor(&self, section: usize) -> impl Iterator<Item = u32> {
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

    fn open_frame(&mut self) {
        let mut section = self.chooser.section(&mut self.state);
        if self.space.has_gaps && !self.is_safe_to_branch_on(section) {
            let sections = &self.state.sections;
            section = (0..sections.len()).min_by_key(|&index| sections[index].floor).unwrap_or(section);
        }
        let is_next_of_its_kind = |&slab: &u32| {
            let twin = self.space.blocks[self.space.slabs[slab as usize].item as usize].twin;
            twin.is_none_or(|twin| self.state.is_placed[twin as usize])
        };
        let mut candidates = std::mem::take(&mut self.candidates);
        let from = candidates.len();
        candidates.extend(self.on_floor(section).filter(is_next_of_its_kind));
        self.chooser.rank(&self.space, &self.state, section, &mut candidates[from..]);
        let (mark, reasons) = (self.state.mark(), self.reasons.len());
        let frame =
            Frame { section, mark, candidates: from..candidates.len(), branch: from, reasons, changed: 0..0 };
        self.candidates = candidates;
        self.enter(frame);
    }

    /// Takes the frame's current branch, and propagates.
    fn enter(&mut self, mut frame: Frame) {
        self.nodes_before_restart = self.nodes_before_restart.saturating_sub(1);
        let items = &self.space.instance.items;
        let (mut changed, mut left) = (0..0, Sieve::default());
        left.add(self.state.sections[frame.section].floor);
        if frame.branch < frame.candidates.end {
            let item = self.space.slabs[self.candidates[frame.branch] as usize].item as usize;
            self.state.place(&self.space, item);
            changed = items[item].sections();
        } else {
            for (item, level) in self.supports(frame.section) {
                self.state.raise(&self.space, item, level, GONE);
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
        let left = if self.space.has_gaps { Sieve::FULL } else { left };
        frame.changed = changed.clone();
        self.chooser.touch(changed.clone());
        let section = frame.section;
        self.frames.push(frame);
        let is_allowed = raised.into_iter().all(|position| {
            let item = self.state.raises[position].item as usize;
            self.is_under_ceiling(item) && self.learned.allow(item, &mut self.state, &mut self.conflict)
        });
        if is_allowed {
            self.revisit(changed, highest, left);
        } else {
            self.chooser.weights[section] += 1.0;
        }
    }

    fn is_under_ceiling(&mut self, item: usize) -> bool {
        let ceiling = self.state.ceilings[item];
        if self.state.lowest[item] > ceiling {
            self.conflict.add(Literal { item: item as u32, least: ceiling + 1 });
        }
        self.conflict.is_empty()
    }

    /// `left` has the levels that items have left. A section whose floor is not among them, and that
    /// has slack up to the highest new bottom, is as it was.
    fn revisit(&mut self, mut sections: Range<usize>, changed_up_to: Level, left: Sieve) {
        let fails = |&index: &usize| {
            let section = &self.state.sections[index];
            (section.highest_floor < changed_up_to || left.may_hold(section.floor))
                && !self.state.revisit(&self.space, index, changed_up_to, &mut self.conflict)
        };
        if let Some(failed) = sections.find(fails) {
            self.chooser.weights[failed] += 1.0;
        }
    }

    /// The offset to which each item on a section's floor rises if none sits there. It rests on a
    /// neighbour; the lowest of them on one that is not among them.
    fn supports(&self, section: usize) -> Vec<(usize, Level)> {
        let (space, state) = (&*self.space, &self.state);
        let items = self.on_floor(section).map(|slab| space.slabs[slab as usize].item as usize);
        let mut supports: Vec<(usize, Level)> = items.map(|item| (item, GONE)).collect();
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
        let lowest = supports.iter().map(|support| support.1).min().unwrap_or(GONE);
        let thinnest = supports.iter().map(|support| space.blocks[support.0].least_height).min().unwrap_or(0);
        for (item, level) in &mut supports {
            let on_anything = lowest.saturating_add(thinnest).min(*level);
            *level = on_anything.min(state.ceilings[*item] + 1).max(state.lowest[*item] + 1);
        }
        supports
    }
}
