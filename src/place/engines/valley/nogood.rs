//! The nogoods that are kept, so that a failure is not searched for twice.

use super::conflict::{Conflict, Literal};
use std::ops::Range;

use super::space::Level;
use super::state::State;

#[derive(Clone, Copy)]
struct Watch {
    least: Level,
    nogood: u32,
}

struct Nogood {
    literals: Range<u32>,
    /// Whether it has pruned a node since the last reduce.
    was_used: bool,
}

/// The nogoods learned so far. Each is watched at one item that is still too low for it.
pub(super) struct Learned {
    literals: Vec<Literal>,
    nogoods: Vec<Nogood>,
    watches: Vec<Vec<Watch>>,
}

impl Learned {
    pub(super) fn new(items: usize) -> Self {
        Self { literals: Vec::new(), nogoods: Vec::new(), watches: vec![Vec::new(); items] }
    }

    /// `watched` is one of the literals, and is about to be undone.
    pub(super) fn add(&mut self, literals: impl Iterator<Item = Literal>, watched: Literal) {
        let from = self.literals.len() as u32;
        self.literals.extend(literals);
        self.watches[watched.item as usize]
            .push(Watch { least: watched.least, nogood: self.nogoods.len() as u32 });
        self.nogoods.push(Nogood { literals: from..self.literals.len() as u32, was_used: false });
    }

    /// Call when an item has risen. Fails with a nogood that now holds.
    #[inline]
    pub(super) fn allow(&mut self, item: usize, state: &mut State, conflict: &mut Conflict) -> bool {
        state.visits += self.watches[item].len() as u64;
        let mut position = 0;
        while let Some(&watch) = self.watches[item].get(position) {
            position += 1;
            if state.lowest[item] < watch.least {
                continue;
            }
            let nogood = &mut self.nogoods[watch.nogood as usize];
            let literals = &self.literals[nogood.literals.start as usize..nogood.literals.end as usize];
            // A placed item is unplaced again no sooner than this raise is undone, so the watch may stay.
            let is_false = |literal: &Literal| {
                state.is_placed[literal.item as usize] || state.lowest[literal.item as usize] < literal.least
            };
            let Some(found) = literals.iter().position(is_false) else {
                nogood.was_used = true;
                literals.iter().for_each(|&literal| conflict.add(literal));
                return false;
            };
            state.visits += found as u64 + 8;
            let Literal { item: other, least } = literals[found];
            if state.lowest[other as usize] < least {
                position -= 1;
                self.watches[item].swap_remove(position);
                self.watches[other as usize].push(Watch { least, ..watch });
            }
        }
        true
    }

    pub(super) fn len(&self) -> usize {
        self.nogoods.len()
    }

    pub(super) fn literal_count(&self) -> usize {
        self.literals.len()
    }

    /// At the root: keeps the newest `kept`, and as many that were used.
    pub(super) fn reduce(&mut self, kept: usize, lowest: &[Level]) {
        let old = std::mem::replace(self, Self::new(lowest.len()));
        let (older, newest) = old.nogoods.split_at(old.nogoods.len().saturating_sub(kept));
        let used: Vec<&Nogood> = older.iter().filter(|nogood| nogood.was_used).collect();
        for nogood in used[used.len().saturating_sub(kept)..].iter().copied().chain(newest) {
            let literals = &old.literals[nogood.literals.start as usize..nogood.literals.end as usize];
            let rise = |literal: &&Literal| literal.least - lowest[literal.item as usize];
            if let Some(&watched) = literals.iter().max_by_key(rise).filter(|literal| rise(literal) > 0) {
                self.add(literals.iter().copied(), watched);
            }
        }
    }
}
