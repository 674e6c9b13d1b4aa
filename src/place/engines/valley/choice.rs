//! Where to branch, and which item to try first. None of this bears on a proof, except that the
//! section must lie in a valley: a run of equal floors with higher ones on both sides.

use std::ops::Range;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::space::{Level, Space};
use super::state::{NO_LEVEL, State};

/// Factors on a section's score: for slack of a whole capacity, for lying inside its valley and not
/// at a wall, and in a dive for a floor at the capacity.
const SLACK_PENALTY: f32 = 20.0;
const MIDDLE_PENALTY: f32 = 3.0;
const DIVE_HEIGHT_PENALTY: f32 = 100.0;
const WEIGHT_MEMORY: f32 = 0.7;
/// Terms of an item's merit: for the logarithm of its key, for each end at a wall of the valley, for a
/// top level with that wall, and for each capacity that its guide is lower.
const KEY_WEIGHT: f32 = 0.5;
const KEY_NOISE: f32 = 0.7;
const FLUSH_BONUS: f32 = 1.0;
const LEVEL_BONUS: f32 = 0.5;
const GUIDE_BONUS: f32 = 100.0;

pub(super) struct Branching {
    /// How often each section has failed lately, plus 1.
    pub(super) weights: Vec<f32>,
    /// The bits of a positive float, which order as it does; `u32::MAX` outside the valleys.
    scores: Vec<u32>,
    /// The sections that have changed since they were scored.
    stale: Range<usize>,
    per_level: f32,
    priorities: Vec<f32>,
    /// An offset for each item to prefer, or none.
    pub(super) guide: Vec<Level>,
    guide_bonus: f32,
    rng: ChaCha8Rng,
    /// How much a section's height counts against it.
    height_penalty: f32,
}

pub(super) fn hull(one: Range<usize>, other: Range<usize>) -> Range<usize> {
    if one.is_empty() { other } else { one.start.min(other.start)..one.end.max(other.end) }
}

impl Branching {
    pub(super) fn new(space: &Space, rng: ChaCha8Rng) -> Self {
        let sections = space.instance.section_count();
        Self {
            weights: vec![1.0; sections],
            scores: vec![u32::MAX; sections],
            stale: 0..sections,
            per_level: 0.0,
            priorities: Vec::new(),
            guide: Vec::new(),
            guide_bonus: 0.0,
            rng,
            height_penalty: 0.0,
        }
    }

    /// Prepares the descent of this number, counted from 0. The key of the items' order rotates.
    pub(super) fn restart(&mut self, space: &Space, capacity: u64, number: u64) {
        self.per_level = space.unit as f32 / capacity.max(1) as f32;
        self.fade();
        let noise = if number < 3 { 0.0 } else { KEY_NOISE };
        self.guide_bonus = if number.is_multiple_of(2) { GUIDE_BONUS * self.per_level } else { 0.0 };
        self.priorities.clear();
        for item in &space.instance.items {
            let sections = item.sections().len() as f32;
            let key = [item.life as f32, sections * item.size as f32, sections][number as usize % 3];
            let spread = self.rng.random::<f32>() - self.rng.random::<f32>();
            self.priorities.push(KEY_WEIGHT * (key.ln() + noise * spread));
        }
    }

    /// Lets old failures count for less.
    pub(super) fn fade(&mut self) {
        for weight in &mut self.weights {
            *weight = 1.0 + (*weight - 1.0) * WEIGHT_MEMORY;
        }
        self.stale = 0..self.scores.len();
    }

    /// Keeps the skyline even, as a dive needs it. Every other dive trusts the items' keys more.
    pub(super) fn work_upwards(&mut self, number: u64) {
        self.height_penalty = DIVE_HEIGHT_PENALTY;
        if number % 2 == 1 {
            self.priorities.iter_mut().for_each(|priority| *priority *= 3.0);
        }
    }

    pub(super) fn touch(&mut self, sections: Range<usize>) {
        if !sections.is_empty() {
            self.stale = hull(self.stale.clone(), sections);
        }
    }

    /// The run of equal floors around a section. It ends where no unplaced item crosses.
    fn run_around(state: &State, section: usize) -> Range<usize> {
        let sections = &state.sections;
        let continues =
            |next: usize| sections[next].entering > 0 && sections[next].floor == sections[next - 1].floor;
        let start = (1..=section).rev().find(|&next| !continues(next)).unwrap_or(0);
        start..(section + 1..sections.len()).find(|&next| !continues(next)).unwrap_or(sections.len())
    }

    /// The floors left and right of a run; [`NO_LEVEL`] where no unplaced item crosses.
    fn walls(state: &State, run: &Range<usize>) -> [Level; 2] {
        let is_crossed = |edge: usize| state.sections.get(edge).is_some_and(|section| section.entering > 0);
        let left = if is_crossed(run.start) { state.sections[run.start - 1].floor } else { NO_LEVEL };
        [left, if is_crossed(run.end) { state.sections[run.end].floor } else { NO_LEVEL }]
    }

    /// Few choices, little slack and many failures make a section urgent.
    pub(super) fn section(&mut self, space: &Space, state: &mut State) -> usize {
        let stale = std::mem::take(&mut self.stale);
        let mut next = stale.start.saturating_sub(1);
        while next < self.scores.len().min(stale.end + 1) {
            let run = Self::run_around(state, next);
            let floor = state.sections[next].floor;
            state.visits += 2 * run.len() as u64;
            next = run.end;
            if Self::walls(state, &run).iter().any(|&wall| wall <= floor) {
                self.scores[run].fill(u32::MAX);
                continue;
            }
            for index in run.clone() {
                let section = &state.sections[index];
                let may_stay_empty = f32::from(section.highest_floor > floor);
                let slack = (section.highest_floor - floor) as f32 * self.per_level;
                let branches = section.on_floor as f32 + may_stay_empty - 0.9;
                let ease = 1.0 + may_stay_empty + SLACK_PENALTY * slack;
                let position = if index == run.start || index + 1 == run.end { 1.0 } else { MIDDLE_PENALTY };
                let height = 1.0 + self.height_penalty * floor as f32 * self.per_level;
                let weight = if space.rules.failure_weights { self.weights[index] } else { 1.0 };
                self.scores[index] = (branches * ease * position * height / weight).to_bits();
            }
        }
        state.visits += self.scores.len() as u64 / 4;
        let least = self.scores.iter().copied().min();
        self.scores.iter().position(|&score| Some(score) == least).unwrap_or(0)
    }

    /// Sorts slabs on the section's floor, the most promising first: the long and large, and those
    /// that leave the skyline with fewer steps.
    pub(super) fn rank(&self, space: &Space, state: &State, section: usize, slabs: &mut [u32]) {
        if slabs.len() < 2 {
            return;
        }
        let valley = Self::run_around(state, section);
        let [left, right] = Self::walls(state, &valley);
        let merit = |index: u32| {
            let (slab, (bottom, height)) = (space.slabs[index as usize], state.extents[index as usize]);
            let fit = |is_flush: bool, wall: Level| {
                f32::from(is_flush) * (FLUSH_BONUS + LEVEL_BONUS * f32::from(bottom + height == wall))
            };
            let too_low = self.guide.get(slab.item as usize).map_or(0, |&guide| guide - bottom);
            self.priorities[slab.item as usize]
                + fit(slab.first as usize == valley.start, left)
                + fit(slab.end as usize == valley.end, right)
                - too_low as f32 * self.guide_bonus
        };
        slabs.sort_unstable_by(|&one, &other| merit(other).total_cmp(&merit(one)).then(one.cmp(&other)));
    }
}
