//! The rule `core`: a search of all placements of a few families, by which of two blocks lies above.

use super::family::{Block, Family, MOST_BYTES, common_multiple};
use crate::budget::Budget;
use crate::finding::Checked;

/// The depth of the search is at most the number of their pairs.
const MOST_BLOCKS: usize = 64;

pub(super) fn is_small<'a>(families: impl IntoIterator<Item = &'a Family>) -> bool {
    families.into_iter().map(|family| family.blocks.len()).sum::<usize>() <= MOST_BLOCKS
}

/// The offsets of a placement with a peak of at most `capacity`, if there is one. The families must be small.
pub(super) fn fit(families: &[Family], capacity: u64, budget: &Budget) -> Checked<Option<Vec<u64>>> {
    let blocks = families
        .iter()
        .enumerate()
        .flat_map(|(index, family)| family.blocks.iter().map(move |&block| (index, block)));
    let mut search = Search {
        families,
        blocks: blocks.collect(),
        capacity: capacity.min(2 * MOST_BYTES),
        period: families.iter().map(|family| family.alignment).fold(1, common_multiple),
        orders: Vec::new(),
        budget,
    };
    let lowest: Vec<_> = families.iter().map(|family| family.pin.unwrap_or(0)).collect();
    let is_valid = |(family, offset): (&Family, &u64)| {
        offset.is_multiple_of(family.alignment) && offset + family.size <= capacity
    };
    if families.iter().zip(&lowest).all(is_valid) { search.separate(lowest) } else { Ok(None) }
}

struct Search<'a> {
    families: &'a [Family],
    /// Each with its family.
    blocks: Vec<(usize, Block)>,
    capacity: u64,
    /// A multiple of all alignments, unless it is [`MOST_BYTES`].
    period: u64,
    /// Pairs of a block and one that lies above it.
    orders: Vec<(usize, usize)>,
    budget: &'a Budget,
}

impl Search<'_> {
    fn bytes(&self, block: usize, offsets: &[u64]) -> (u64, u64) {
        let (family, block) = self.blocks[block];
        (offsets[family] + block.start, offsets[family] + block.end)
    }

    /// `offsets` are the least that keep the orders.
    fn separate(&mut self, offsets: Vec<u64>) -> Checked<Option<Vec<u64>>> {
        self.budget.spend(self.blocks.len().pow(2))?;
        let mut by_start: Vec<_> = (0..self.blocks.len()).collect();
        by_start.sort_by_key(|&block| self.bytes(block, &offsets).0);
        if !self.stacks_fit(&by_start, &offsets) {
            return Ok(None);
        }
        let collides = |&(lower, upper): &(usize, usize)| {
            let (one, other) = (self.blocks[lower].1, self.blocks[upper].1);
            one.lower < other.upper
                && other.lower < one.upper
                && self.bytes(upper, &offsets).0 < self.bytes(lower, &offsets).1
        };
        let pairs = (0..by_start.len()).flat_map(|upper| (0..upper).map(move |lower| (lower, upper)));
        let Some((one, other)) =
            pairs.map(|(lower, upper)| (by_start[lower], by_start[upper])).find(collides)
        else {
            return Ok(Some(offsets));
        };
        for order in [(one, other), (other, one)] {
            self.orders.push(order);
            let found =
                self.raised(offsets.clone(), self.blocks[order.0].0)?.map(|raised| self.separate(raised));
            self.orders.pop();
            if let Some(found) = found.transpose()?.flatten() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// At each time, the blocks that start at or above some level must fit above it.
    fn stacks_fit(&self, by_start: &[usize], offsets: &[u64]) -> bool {
        self.blocks.iter().all(|(_, first)| {
            let live = by_start.iter().filter(|&&block| self.blocks[block].1.is_live(first.lower));
            let top = live.fold(0, |top, &block| {
                self.bytes(block, offsets).0.max(top).saturating_add(self.blocks[block].1.bytes())
            });
            top <= self.capacity
        })
    }

    /// The least offsets that keep the newest order too, whose lower block is of the family `under`.
    fn raised(&self, mut offsets: Vec<u64>, under: usize) -> Checked<Option<Vec<u64>>> {
        let (before, mut is_settled) = (offsets[under], false);
        while !std::mem::replace(&mut is_settled, true) {
            self.budget.spend(self.orders.len())?;
            for &(lower, upper) in &self.orders {
                let (top, bottom) = (self.bytes(lower, &offsets).1, self.bytes(upper, &offsets).0);
                if top <= bottom {
                    continue;
                }
                let index = self.blocks[upper].0;
                let family = &self.families[index];
                (offsets[index], is_settled) =
                    ((offsets[index] + (top - bottom)).next_multiple_of(family.alignment), false);
                let is_endless = self.period < MOST_BYTES && offsets[under] - before >= self.period;
                if family.pin.is_some() || offsets[index] + family.size > self.capacity || is_endless {
                    return Ok(None);
                }
            }
        }
        Ok(Some(offsets))
    }
}
