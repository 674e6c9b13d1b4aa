//! Shortens the longest chain inside a window of time, where a round of moves is cheap.

use std::ops::Range;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::order::{Chains, Link, LinkId, STACKED_PER_WORK};
use crate::place::engines::steps::Steps;

/// How far a window reaches to each side, in mean lifetimes.
const REACH: Range<f64> = 2.0..6.0;
const ROUNDS: usize = 60;
const LINKS_PER_TRY: usize = 15;
/// Shares of the peak: how far under it a chain still counts as long, the lengthening that is taken
/// with probability 1/e, and the excess at which a shake is given up after a third of its rounds.
const NEAR: f64 = 0.003;
const TEMPERATURE: f64 = 0.0005;
const HOPELESS: f64 = 0.01;

/// The links that meet some sections. Those that reach out of them slide, but keep their order.
struct Window {
    sections: Range<usize>,
    chains: Chains,
    /// By link, which it is in the whole, and whether it may move.
    sources: Vec<LinkId>,
    is_inside: Vec<bool>,
}

impl Chains {
    /// The peak never rises. After a failure, a kick first throws a large link of the longest chain
    /// somewhere else, which single moves cannot do, as it takes many of them to make room.
    pub(crate) fn shake(&mut self, rng: &mut ChaCha8Rng) {
        let with_kick = self.failed_shakes > 0;
        self.failed_shakes += 1;
        let long = self.long_links(0.0, |_| true);
        let Some(centre) = self.choose_by_size(&long, rng) else { return };
        let centre = rng.random_range(self.link(centre).sections.clone());
        let reach = (rng.random_range(REACH) * self.mean_sections as f64) as usize;
        let mut window =
            Window::new(self, centre.saturating_sub(reach)..self.section_count.min(centre + reach));
        let found = window.search(with_kick, rng);
        self.work += window.chains.work + self.order.len() / STACKED_PER_WORK;
        let (merged, peak_before) = (self.merged(&window.sections, &found), self.peak);
        let before = std::mem::replace(&mut self.order, merged);
        self.measure();
        if self.peak < peak_before {
            self.failed_shakes = 0;
        } else if self.peak > peak_before {
            // The window does not see chains that leave it and come back.
            self.order = before;
            self.measure();
        }
    }

    /// Of the links that are admitted, those whose chain is within this share of their longest.
    fn long_links(&self, share: f64, admits: impl Fn(LinkId) -> bool) -> Vec<LinkId> {
        let links = self.order.iter().map(|&(_, link)| link).filter(|&link| admits(link));
        let longest = links.clone().map(|link| self.link(link).chain()).max().unwrap_or(0);
        let long = longest - (share * longest as f64) as u64;
        links.filter(|&link| self.link(link).chain() >= long).collect()
    }

    fn choose_by_size(&self, links: &[LinkId], rng: &mut ChaCha8Rng) -> Option<LinkId> {
        links.choose_weighted(rng, |&link| self.link(link).size as f64).ok().copied()
    }

    /// An order in which the links that meet the sections lie as given, and all others as before.
    fn merged(&self, sections: &Range<usize>, inner: &[LinkId]) -> Vec<(u64, LinkId)> {
        let outer = self.order.iter().copied();
        let mut earlier =
            outer.clone().filter(|&(_, link)| self.link(link).sections.end <= sections.start).peekable();
        let mut later = outer.filter(|&(_, link)| self.link(link).sections.start >= sections.end).peekable();
        let mut merged = Vec::with_capacity(self.order.len());
        for &id in inner {
            let link = self.link(id);
            if link.sections.start < sections.start {
                merged.extend(earlier.peeking_take_while(|&(top, _)| top < link.top));
            }
            if link.sections.end > sections.end {
                merged.extend(later.peeking_take_while(|&(top, _)| top < link.top));
            }
            merged.push((link.top, id));
        }
        merged.extend(earlier.chain(later));
        merged
    }
}

impl Window {
    fn new(whole: &Chains, sections: Range<usize>) -> Self {
        let rising = whole.order.iter().map(|&(_, link)| whole.link(link));
        let floors = Self::from_outside(whole, &sections, rising.clone(), |link| link.top);
        let roofs = Self::from_outside(whole, &sections, rising.rev(), |link| link.tail);
        let sources = whole.order.iter().map(|&(_, link)| link);
        let sources = sources.filter(|&link| whole.link(link).meets(&sections)).collect_vec();
        let members = || sources.iter().map(|&link| whole.link(link));
        let clip = |section: usize| section.clamp(sections.start, sections.end) - sections.start;
        let links = members().zip(floors).zip(roofs.into_iter().rev()).map(|((link, floor), roof)| Link {
            sections: clip(link.sections.start)..clip(link.sections.end),
            floor,
            roof,
            ..*link
        });
        let mut chains = Chains {
            links: links.collect(),
            order: members().map(|link| link.top).zip(0..).collect(),
            section_count: sections.len(),
            work: 0,
            ..*whole
        };
        chains.measure();
        let is_inside =
            |link: &Link| sections.start <= link.sections.start && link.sections.end <= sections.end;
        Self { is_inside: members().map(is_inside).collect(), sections, chains, sources }
    }

    /// For each link that meets the sections, the greatest `length` among the earlier ones that meet it and not them.
    fn from_outside<'a>(
        whole: &Chains,
        sections: &Range<usize>,
        links: impl Iterator<Item = &'a Link>,
        length: impl Fn(&Link) -> u64,
    ) -> Vec<u64> {
        let (mut steps, mut lengths) = (Steps::flat(whole.section_count), Vec::new());
        for link in links {
            let Range { start, end } = link.sections;
            if link.meets(sections) {
                let parts =
                    [start..sections.start, sections.end..end].into_iter().filter(|part| !part.is_empty());
                lengths.push(parts.map(|part| steps.stack(part, |height| height)).max().unwrap_or(0));
            } else {
                steps.stack(start..end, |_| length(link));
            }
        }
        lengths
    }

    /// Returns the lowest order met, as links of the whole.
    fn search(&mut self, with_kick: bool, rng: &mut ChaCha8Rng) -> Vec<LinkId> {
        let (mut least_peak, mut best) = (self.chains.peak, self.chains.order.clone());
        let kicked = if with_kick { self.kick(rng) } else { None };
        for round in 0..ROUNDS {
            if round == ROUNDS / 3 && self.chains.peak as f64 > least_peak as f64 * (1.0 + HOPELESS) {
                break;
            }
            // Left free, the kicked link would go straight back.
            self.move_some(kicked.filter(|_| round < ROUNDS / 2), rng);
            if self.chains.peak <= least_peak {
                least_peak = self.chains.peak;
                best.clone_from(&self.chains.order);
            }
        }
        best.into_iter().map(|(_, link)| self.sources[link as usize]).collect()
    }

    fn kick(&mut self, rng: &mut ChaCha8Rng) -> Option<LinkId> {
        let long = self.chains.long_links(0.0, |link| self.is_inside[link as usize]);
        let link = self.chains.choose_by_size(&long, rng)?;
        let Link { top: old_top, size, .. } = *self.chains.link(link);
        let penalty = |top: u64| (top.abs_diff(old_top) > size / 2).then(|| rng.random_range(0..=size / 2));
        let place = self.chains.best_place(link, penalty)?;
        self.chains.apply(&[(place.floor, link)]);
        Some(link)
    }

    /// Moves links of long chains to where their own chain is shortest.
    fn move_some(&mut self, held: Option<LinkId>, rng: &mut ChaCha8Rng) {
        let chains = &mut self.chains;
        let mut long = chains.long_links(NEAR * rng.random::<f64>(), |link| self.is_inside[link as usize]);
        let mut moves = Vec::new();
        for _ in 0..long.len().min(1 + chains.order.len() / LINKS_PER_TRY) {
            let link = long.swap_remove(rng.random_range(0..long.len()));
            if Some(link) == held || !chains.is_undisturbed(link, &moves) {
                continue;
            }
            let leeway = -TEMPERATURE * chains.peak as f64 * rng.random::<f64>().ln();
            let (old_top, longest) =
                (chains.link(link).top, chains.link(link).chain().saturating_add(leeway as u64));
            let place = chains.best_place(link, |top| (top != old_top).then_some(0));
            moves.extend(place.filter(|place| place.chain <= longest).map(|place| (place.floor, link)));
        }
        if !moves.is_empty() {
            chains.apply(&moves);
        }
    }
}
