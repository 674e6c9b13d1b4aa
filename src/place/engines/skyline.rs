//! The skyline rule: fill a valley of the skyline with the first buffer of a given order that lies
//! within it. If there is none, the valley rises to its lower neighbour.
//!
//! The plan is the same whichever valley goes first, so the leftmost does, which keeps the work local
//! in memory. Each buffer counts as solid for its whole life, and nothing goes under a pin.

use super::waiting::Waiting;
use crate::place::model::instance::{Instance, Packing};
use crate::place::model::profile::Profile;

const NONE: u32 = u32::MAX;
/// Items between two calls of `goes_on`.
const STRIDE: usize = 4096;

/// A level stretch of the skyline, stored at its first section.
#[derive(Clone, Copy)]
struct Level {
    height: u64,
    end: u32,
    previous: u32,
}

/// Neighbouring stretches always differ in height.
struct Skyline(Vec<Level>);

impl Skyline {
    fn over_pins(instance: &Instance) -> Self {
        let sections = instance.section_count();
        let mut skyline = Self(vec![Level { height: 0, end: NONE, previous: NONE }; sections]);
        skyline.set_end(0, sections as u32);
        if instance.has_pins() {
            let mut tops = Profile::flat(sections);
            for item in &instance.items {
                tops.raise(item.sections(), item.pin.map_or(0, |pin| pin + item.size));
            }
            let mut first = 0;
            for section in 0..sections {
                let height = tops.highest(section..section + 1);
                if section > 0 && height != skyline.height(first) {
                    skyline.split(first, section as u32);
                    first = section as u32;
                }
                skyline.0[first as usize].height = height;
            }
        }
        skyline
    }

    /// Beyond both ends stands a wall of any height.
    fn height(&self, first: u32) -> u64 {
        self.0.get(first as usize).map_or(u64::MAX, |level| level.height)
    }

    fn set_end(&mut self, first: u32, end: u32) {
        self.0[first as usize].end = end;
        if let Some(next) = self.0.get_mut(end as usize) {
            next.previous = first;
        }
    }

    fn split(&mut self, first: u32, at: u32) {
        let level = self.0[first as usize];
        self.0[at as usize].height = level.height;
        self.set_end(at, level.end);
        self.set_end(first, at);
    }

    /// Joins the stretch with neighbours of the new height, and returns where the result starts.
    fn lift(&mut self, first: u32, height: u64) -> u32 {
        self.0[first as usize].height = height;
        let Level { mut end, previous, .. } = self.0[first as usize];
        if self.height(end) == height {
            end = self.0[end as usize].end;
        }
        let first = if self.height(previous) == height { previous } else { first };
        self.set_end(first, end);
        first
    }
}

/// `None` once a top passes `most`, or `goes_on` says no.
pub(super) fn pack(
    instance: &Instance,
    order: &[usize],
    most: u64,
    goes_on: impl Fn() -> bool,
) -> Option<Packing> {
    let mut offsets: Vec<u64> = instance.items.iter().map(|item| item.pin.unwrap_or(0)).collect();
    if offsets.is_empty() {
        return Some(instance.packing(offsets));
    }
    let (mut waiting, mut skyline) = (Waiting::new(instance, order), Skyline::over_pins(instance));
    let (mut first, mut placed) = (0, 0);
    while placed < waiting.capacity() {
        let Level { height, end, previous } = skyline.0[first as usize];
        let (left, right) = (skyline.height(previous), skyline.height(end));
        if left.min(right) < height {
            first = if left < height { previous } else { end };
            continue;
        }
        let Some(index) = waiting.take(first as usize..end as usize) else {
            first = skyline.lift(first, left.min(right));
            continue;
        };
        let item = &instance.items[index];
        offsets[index] = item.aligned(height);
        let top = offsets[index] + item.size;
        placed += 1;
        if top > most || (placed % STRIDE == 0 && !goes_on()) {
            return None;
        }
        if item.end < end {
            skyline.split(first, item.end);
        }
        if first < item.first {
            skyline.split(first, item.first);
        }
        first = skyline.lift(item.first, top);
    }
    Some(instance.packing(offsets)).filter(|packing| packing.peak <= most)
}
