//! A plan kept only as who lies above whom, so that buffers can slide. The peak is then the longest
//! chain of buffers, and the chain through a buffer at any other place can be read off its neighbours.
//! Every order gives a valid plan. It is for items without pins or gaps.

use std::ops::Range;

use crate::place::engines::steps::Steps;
use crate::place::model::instance::{Instance, Item, Packing, aligned};

/// In one round, during which the clock is not read.
const MOST_INSERTED: usize = 256;
pub(super) const STACKED_PER_WORK: usize = 12;
const SCANNED_PER_WORK: usize = 600;

/// An index of [`Chains::links`]; unless the chains are a window's, also that of an item.
pub(crate) type LinkId = u32;

#[derive(Clone)]
pub(super) struct Link {
    pub(super) sections: Range<usize>,
    pub(super) size: u64,
    pub(super) alignment: u64,
    /// The longest chains below and above it that come from outside a window.
    pub(super) floor: u64,
    pub(super) roof: u64,
    /// The longest chain from the bottom through it, and from it to the top. Tails leave alignment
    /// out, since they only guide the moves.
    pub(super) top: u64,
    pub(super) tail: u64,
}

impl Link {
    fn new(item: &Item) -> Self {
        let Item { size, alignment, .. } = *item;
        Self { sections: item.sections(), size, alignment, floor: 0, roof: 0, top: 0, tail: 0 }
    }

    fn top_over(&self, floor: u64) -> u64 {
        aligned(floor, self.alignment) + self.size
    }

    pub(super) fn chain(&self) -> u64 {
        (self.top - self.size).saturating_add(self.tail)
    }

    pub(super) fn meets(&self, sections: &Range<usize>) -> bool {
        (self.sections.start < sections.end) & (sections.start < self.sections.end)
    }
}

/// A height for a link to rest on, and the chain through it there.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) floor: u64,
    pub(super) chain: u64,
}

pub(crate) struct Chains {
    pub(super) links: Vec<Link>,
    /// The links that are placed, from the bottom up, after their tops.
    pub(super) order: Vec<(u64, LinkId)>,
    pub(super) section_count: usize,
    pub(super) mean_sections: usize,
    pub(super) peak: u64,
    /// The shakes since the last gain or insertion.
    pub(super) failed_shakes: u32,
    pub(super) work: usize,
}

impl Chains {
    /// With no item placed.
    pub(crate) fn empty(instance: &Instance) -> Self {
        let sections: usize = instance.items.iter().map(|item| item.sections().len()).sum();
        Self {
            links: instance.items.iter().map(Link::new).collect(),
            order: Vec::new(),
            section_count: instance.section_count(),
            mean_sections: sections.div_ceil(instance.len().max(1)),
            peak: 0,
            failed_shakes: 0,
            work: 0,
        }
    }

    pub(crate) fn of(instance: &Instance, packing: &Packing) -> Self {
        let mut chains = Self::empty(instance);
        chains.start_from(packing.offsets.iter().copied().zip(0..));
        chains
    }

    /// Places only these links, in the order of their offsets.
    pub(crate) fn start_from(&mut self, offsets: impl Iterator<Item = (u64, LinkId)>) {
        self.order = offsets.collect();
        self.order.sort_unstable();
        self.measure();
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak
    }

    pub(crate) fn failed_shakes(&self) -> u32 {
        self.failed_shakes
    }

    /// All items must be placed.
    pub(crate) fn packing(&self) -> Packing {
        Packing { offsets: self.links.iter().map(|link| link.top - link.size).collect(), peak: self.peak }
    }

    /// The work since the last call.
    pub(crate) fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.work) as u64
    }

    /// Places some of the last of `waiting`, each where its chain is shortest, and takes them off the list.
    pub(crate) fn insert_some(&mut self, waiting: &mut Vec<LinkId>) {
        // About as many as can lie side by side. More would stray too far from the list's order.
        let count =
            (self.section_count / (2 * self.mean_sections)).clamp(1, MOST_INSERTED).min(waiting.len());
        let (mut moves, mut skipped) = (Vec::new(), Vec::new());
        for link in waiting.drain(waiting.len() - count..).rev() {
            let place = self.is_undisturbed(link, &moves).then(|| self.best_place(link, |_| Some(0)));
            match place.flatten() {
                Some(place) => moves.push((place.floor, link)),
                None => skipped.push(link),
            }
        }
        waiting.extend(skipped.into_iter().rev());
        self.failed_shakes = 0;
        self.apply(&moves);
    }

    pub(super) fn link(&self, link: LinkId) -> &Link {
        &self.links[link as usize]
    }

    /// Places are judged by the tops of neighbours, so neighbours never move at once.
    pub(super) fn is_undisturbed(&self, link: LinkId, moves: &[(u64, LinkId)]) -> bool {
        !moves.iter().any(|&(_, moved)| self.link(moved).meets(&self.link(link).sections))
    }

    /// The place with the least chain plus `penalty`, which is told the link's top there and may refuse it.
    pub(super) fn best_place(
        &mut self,
        id: LinkId,
        mut penalty: impl FnMut(u64) -> Option<u64>,
    ) -> Option<Place> {
        self.work += 1 + self.order.len() / SCANNED_PER_WORK;
        let link = self.link(id);
        let others = self.order.iter().rev().filter(|&&(_, other)| other != id);
        let neighbours =
            others.map(|&(_, other)| self.link(other)).filter(|other| other.meets(&link.sections));
        let mut longest_above = 0;
        let places =
            neighbours.map(|other| (other.top, other.tail)).chain([(0, 0)]).filter_map(|(floor, tail)| {
                let top = link.top_over(floor);
                let chain = top.saturating_add(longest_above);
                longest_above = longest_above.max(tail);
                Some((chain.saturating_add(penalty(top)?), floor, chain))
            });
        places.min().map(|(_, floor, chain)| Place { floor, chain })
    }

    /// Puts each link just above all whose tops are at most its new floor.
    pub(super) fn apply(&mut self, moves: &[(u64, LinkId)]) {
        // No link that stays has a top of 0, since none is empty.
        moves.iter().for_each(|&(_, link)| self.links[link as usize].top = 0);
        self.order.retain(|&(_, link)| self.links[link as usize].top > 0);
        for &(floor, link) in moves {
            self.order.insert(self.order.partition_point(|&(top, _)| top <= floor), (floor, link));
        }
        self.measure();
    }

    /// Stacks the links in their order.
    pub(super) fn measure(&mut self) {
        let [mut below, mut above] = [(); 2].map(|()| Steps::flat(self.section_count));
        self.peak = 0;
        for (top, link) in &mut self.order {
            let link = &mut self.links[*link as usize];
            link.top = below.stack(link.sections.clone(), |floor| link.top_over(floor.max(link.floor)));
            (*top, self.peak) = (link.top, self.peak.max(link.top.saturating_add(link.roof)));
        }
        for &(_, link) in self.order.iter().rev() {
            let link = &mut self.links[link as usize];
            link.tail = above.stack(link.sections.clone(), |roof| roof.max(link.roof) + link.size);
        }
        self.order.sort_unstable_by_key(|&(top, _)| top);
        self.work += 1 + self.order.len() / STACKED_PER_WORK;
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::place::problem::Buffer;

    fn random_instance(rng: &mut ChaCha8Rng) -> Instance {
        let buffer = |_| {
            let (lower, life) = (rng.random_range(0..600), rng.random_range(1..40));
            Buffer::new("", lower..lower + life, rng.random_range(1..100))
                .with_alignment(1 << rng.random_range(0..4))
        };
        Instance::of_all(&(0..300).map(buffer).collect_vec())
    }

    fn assert_valid(instance: &Instance, Packing { offsets, peak }: Packing) {
        let top = |index: usize| offsets[index] + instance.items[index].size;
        assert_eq!((0..instance.len()).map(top).max(), Some(peak));
        assert!(instance.items.iter().zip(&offsets).all(|(item, offset)| offset % item.alignment == 0));
        for (one, other) in (0..instance.len()).cartesian_product(0..instance.len()) {
            let is_apart = top(one) <= offsets[other] || top(other) <= offsets[one];
            assert!(is_apart || !instance.are_neighbours(one, other));
        }
    }

    #[test]
    fn inserted_and_shaken_plans_are_valid_and_only_get_lower() {
        for seed in 0..4 {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let instance = random_instance(&mut rng);
            let (mut chains, mut waiting) =
                (Chains::empty(&instance), (0..instance.len() as LinkId).collect_vec());
            while !waiting.is_empty() {
                chains.insert_some(&mut waiting);
            }
            assert_valid(&instance, chains.packing());
            assert_eq!(Chains::of(&instance, &chains.packing()).peak(), chains.peak());
            let in_random_order = Packing { offsets: (0..instance.len() as u64).collect(), peak: 0 };
            let (inserted_peak, mut chains) = (chains.peak(), Chains::of(&instance, &in_random_order));
            let first_peak = chains.peak();
            assert!(inserted_peak < first_peak);
            for _ in 0..30 {
                let peak_before = chains.peak();
                chains.shake(&mut rng);
                assert!(chains.peak() <= peak_before);
                assert_valid(&instance, chains.packing());
            }
            assert!(chains.peak() < first_peak, "nothing was gained on {first_peak}");
        }
    }
}
