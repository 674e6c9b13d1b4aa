//! An instance in the search's units, indexed by section. It does not depend on the capacity.

use std::ops::Range;

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::rules::Rules;
use crate::budget::Budget;
use crate::place::engines::greedy::neighbour_counts;
use crate::place::model::instance::Instance;

/// A node's time and the trail's memory grow with the pairs of neighbours.
const MOST_PAIRS: u64 = 6_000_000;
/// Pieces summed over sections.
const MOST_INCIDENCES: u64 = 12_000_000;
/// Sums of a few heights must fit in 63 bits.
const MOST_UNITS: u128 = 1 << 60;

/// A height or an offset, in units.
pub(super) type Level = i64;

#[derive(Clone, Copy)]
pub(super) struct Slab {
    pub(super) first: u32,
    pub(super) end: u32,
    pub(super) item: u32,
    /// How far above its item's offset it starts.
    pub(super) lift: Level,
    pub(super) height: Level,
}

impl Slab {
    pub(super) fn sections(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

pub(super) struct Domain {
    /// Its alignment.
    pub(super) step: Level,
    pub(super) pin: Option<Level>,
    pub(super) least_height: Level,
    /// An identical item, which is always placed first.
    pub(super) twin: Option<u32>,
    slabs: Range<u32>,
    /// The offsets at which it would overlap a pinned item, by start.
    forbidden: Vec<Range<Level>>,
}

pub(crate) struct Space {
    pub(crate) instance: Instance,
    /// In bytes.
    pub(super) unit: u64,
    pub(super) domains: Vec<Domain>,
    /// The pieces, by first section.
    pub(super) slabs: Vec<Slab>,
    /// For each section, the first slab that starts in it or later.
    pub(super) slab_starts: Vec<u32>,
    slab_lists: Vec<u32>,
    pub(super) has_gaps: bool,
    pub(super) rules: Rules,
}

impl Space {
    /// `None` if the instance is too large to search as a whole.
    pub(crate) fn new(instance: &Instance, budget: &Budget) -> Option<Self> {
        // Where all offsets are multiples of one alignment, rounding the sizes up loses nothing, as
        // long as each item's highest offset comes from its true size.
        let common = instance.items.iter().fold(0, |common, item| item.alignment.gcd(&common)).max(1);
        let padded = |low: u64, high: u64| (low - low % common, high.next_multiple_of(common));
        let of_pieces =
            instance.pieces().iter().flat_map(|piece| <[u64; 2]>::from(padded(piece.low, piece.high)));
        let of_items = instance.items.iter().flat_map(|item| {
            [item.pin.unwrap_or(0), if item.alignment > common { item.alignment } else { 0 }]
        });
        let unit = of_pieces.chain(of_items).fold(0, |unit, bytes| bytes.gcd(&unit)).max(1);
        if !is_searchable(instance, unit) {
            return None;
        }
        let rules = Rules::of(budget);
        let units = |bytes: u64| (bytes / unit) as Level;

        let (mut slabs, mut domains) = (Vec::new(), Vec::new());
        let mut last_of_kind = FxHashMap::default();
        for (index, item) in (0_u32..).zip(&instance.items) {
            let (pieces, from) = (instance.pieces_of(index as usize), slabs.len());
            slabs.extend(pieces.iter().map(|piece| {
                let (low, high) = padded(piece.low, piece.high);
                Slab {
                    first: piece.first,
                    end: piece.end,
                    item: index,
                    lift: units(low),
                    height: units(high - low),
                }
            }));
            let is_solid = item.pin.is_none() && pieces.len() == 1 && pieces[0].bytes() == item.size;
            let kind = (item.first, item.end, item.size, item.alignment);
            domains.push(Domain {
                step: units(item.alignment).max(1),
                pin: item.pin.map(units),
                least_height: slabs[from..].iter().map(|slab| slab.height).min().unwrap_or(0),
                twin: (is_solid && rules.symmetry).then(|| last_of_kind.insert(kind, index)).flatten(),
                slabs: from as u32..slabs.len() as u32,
                forbidden: Vec::new(),
            });
        }
        let mut by_first: Vec<u32> = (0..slabs.len() as u32).collect();
        by_first.sort_by_key(|&slab| slabs[slab as usize].first);
        let mut slab_lists = vec![0; slabs.len()];
        for (position, &slab) in (0..).zip(&by_first) {
            slab_lists[slab as usize] = position;
        }
        let slabs: Vec<Slab> = by_first.iter().map(|&slab| slabs[slab as usize]).collect();
        let first_from = |section| slabs.partition_point(|slab| (slab.first as usize) < section) as u32;
        let slab_starts = (0..=instance.section_count()).map(first_from).collect();
        let has_gaps = slabs.len() > domains.len() || instance.can_interlock();
        let mut space = Self {
            instance: instance.clone(),
            unit,
            domains,
            slabs,
            slab_starts,
            slab_lists,
            has_gaps,
            rules,
        };
        space.forbid_pinned_bytes();
        Some(space)
    }

    fn forbid_pinned_bytes(&mut self) {
        let mut live: Vec<Slab> = Vec::new();
        for slab in self.instance.has_pins().then_some(&self.slabs).into_iter().flatten() {
            live.retain(|other| other.end > slab.first);
            for (pinned, free) in live.iter().flat_map(|other| [(slab, other), (other, slab)]) {
                if let (Some(pin), None) =
                    (self.domains[pinned.item as usize].pin, self.domains[free.item as usize].pin)
                {
                    let level_with = pin + pinned.lift - free.lift;
                    self.domains[free.item as usize]
                        .forbidden
                        .push(level_with - free.height + 1..level_with + pinned.height);
                }
            }
            live.push(*slab);
        }
        for domain in &mut self.domains {
            domain.forbidden.sort_unstable_by_key(|range| range.start);
            domain.forbidden.dedup_by(|next, kept| {
                let is_joined = next.start <= kept.end;
                if is_joined {
                    kept.end = kept.end.max(next.end);
                }
                is_joined
            });
        }
    }

    #[inline]
    pub(super) fn slabs_of(&self, item: usize) -> &[u32] {
        let range = &self.domains[item].slabs;
        &self.slab_lists[range.start as usize..range.end as usize]
    }

    /// The least offset from `level` up that is aligned and clear of the pins.
    #[inline]
    pub(super) fn snap(&self, item: usize, level: Level) -> Level {
        let domain = &self.domains[item];
        let aligned = |level: Level| {
            if domain.step == 1 { level } else { Integer::next_multiple_of(&level, &domain.step) }
        };
        let mut level = aligned(level);
        for range in &domain.forbidden[domain.forbidden.partition_point(|range| range.end <= level)..] {
            if range.start > level {
                break;
            }
            level = aligned(level.max(range.end));
        }
        level
    }

    /// The highest offset at which the item ends within `capacity` bytes; negative if there is none.
    pub(super) fn highest_offset(&self, item: usize, capacity: u64) -> Level {
        let domain = &self.domains[item];
        let Some(room) = capacity.checked_sub(self.instance.items[item].size) else {
            return -1;
        };
        let room = (room / self.unit).min(MOST_UNITS as u64) as Level;
        domain.pin.unwrap_or(Level::MAX).min(room - room % domain.step)
    }
}

fn is_searchable(instance: &Instance, unit: u64) -> bool {
    let incidences: u64 = instance.pieces().iter().map(|piece| u64::from(piece.end - piece.first)).sum();
    let pieces = (0..instance.len()).map(|item| instance.pieces_of(item).len() as u64);
    let pairs =
        neighbour_counts(instance).into_iter().zip(pieces).map(|(count, pieces)| count * pieces).sum::<u64>()
            / 2;
    let highest_pin = instance.items.iter().filter_map(|item| item.pin).max().unwrap_or(0);
    let stacked: u128 = instance.items.iter().map(|item| u128::from(item.size + item.alignment)).sum();
    incidences <= MOST_INCIDENCES
        && pairs <= MOST_PAIRS
        && (stacked + u128::from(highest_pin)) / u128::from(unit) < MOST_UNITS
}
