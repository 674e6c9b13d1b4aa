//! An exact search for families with holes, which one window cannot describe.
//!
//! A node is a set of decisions "this block lies above that one", with every family at the least offset
//! that they allow. If no blocks collide there, no plan under these decisions is lower. Otherwise one of
//! a colliding pair must lie above the other, which gives two branches.

use super::joined::Joined;
use crate::budget::Meter;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::place::check::{Use, sweep_uses};
use crate::place::problem::{Buffer, Plan, Problem};
use crate::place::validate::joint_alignment;

/// Each node sweeps all blocks, and the depth can reach the number of their pairs.
const MOST_BLOCKS: usize = 400;

struct Search<'a> {
    run: &'a Run<'a, Problem>,
    joined: &'a Joined<'a>,
    /// The joined buffers, for their sizes, alignments and pins.
    families: &'a [Buffer],
    /// By family, those that must lie above it, each with the least difference of their offsets.
    above: Vec<Vec<(usize, i128)>>,
    /// A common multiple of all alignments.
    period: u64,
    /// Only plans with a lower peak are sought.
    cutoff: u64,
    meter: Meter<'a>,
    is_cut_short: bool,
}

pub(super) fn search(run: &Run<Problem>, joined: &Joined, families: &[Buffer]) {
    let capacity = run.problem().capacity;
    let is_answered = capacity.is_some() && run.objective().is_some();
    if is_answered || !run.should_go_on() || joined.families.blocks.len() > MOST_BLOCKS {
        return;
    }
    let best = run.objective().and_then(|peak| peak.as_u64());
    let period = families.iter().try_fold(1, |period, family| joint_alignment(period, family.alignment));
    let mut search = Search {
        run,
        joined,
        families,
        above: vec![Vec::new(); families.len()],
        period: period.unwrap_or(u64::MAX),
        cutoff: best.or(capacity.map(|capacity| capacity.saturating_add(1))).unwrap_or(u64::MAX),
        meter: run.budget().meter(),
        is_cut_short: false,
    };
    let lowest: Vec<u64> = families.iter().map(|family| family.offset.unwrap_or(0)).collect();
    search.visit(&lowest);
    if !search.is_cut_short {
        run.prove_optimal(Evidence::Search);
    }
}

impl Search<'_> {
    fn visit(&mut self, offsets: &[u64]) {
        let tops = self.families.iter().zip(offsets).map(|(family, offset)| offset + family.size);
        let peak = tops.max().unwrap_or(0);
        if peak >= self.cutoff || !self.tick() {
            return;
        }
        let joined = self.joined;
        let (blocks, family_of) = (&joined.families.blocks, &joined.joined_as);
        let uses = blocks
            .iter()
            .enumerate()
            .map(|(index, block)| Use::new(index, 0, offsets[family_of[block.outermost]], &block.segment));
        let Err(collision) = sweep_uses(uses.collect()) else {
            self.cutoff = peak;
            self.run.offer(Plan::new(joined.offsets(offsets)));
            self.is_cut_short = self.run.problem().capacity.is_some() || self.run.is_settled();
            return;
        };
        for (upper, lower) in [(collision.one, collision.other), (collision.other, collision.one)] {
            let (upper, lower) = (&blocks[upper], &blocks[lower]);
            let distance = i128::from(lower.segment.bytes.end) - i128::from(upper.segment.bytes.start);
            let base = family_of[lower.outermost];
            self.above[base].push((family_of[upper.outermost], distance));
            if let Some(raised) = self.raise_above(base, offsets) {
                self.visit(&raised);
            }
            self.above[base].pop();
        }
    }

    fn tick(&mut self) -> bool {
        self.is_cut_short = self.is_cut_short || !self.meter.tick();
        !self.is_cut_short
    }

    /// The least offsets that meet the decisions after one more was made on `base`, if any are under the cutoff.
    fn raise_above(&mut self, base: usize, before: &[u64]) -> Option<Vec<u64>> {
        let (mut offsets, mut moved) = (before.to_vec(), vec![base]);
        while let Some(lower) = moved.pop() {
            // If `base` must rise by a whole period, the same decisions make it rise again, for ever.
            if offsets[base] - before[base] >= self.period || (lower == base && !self.tick()) {
                return None;
            }
            for &(upper, distance) in &self.above[lower] {
                let (least, family) = (i128::from(offsets[lower]) + distance, &self.families[upper]);
                if least > offsets[upper].into() {
                    let raised = u64::try_from(least).ok()?.checked_next_multiple_of(family.alignment)?;
                    if family.offset.is_some() || raised.checked_add(family.size)? >= self.cutoff {
                        return None;
                    }
                    offsets[upper] = raised;
                    moved.push(upper);
                }
            }
        }
        Some(offsets)
    }
}
