//! Why a node failed. A nogood is a set of items, each with a least offset, that cannot be packed
//! within the capacity even with all other items left out. It holds at every lower capacity too.

use std::ops::Range;

use super::space::Level;
use super::state::State;

const ABSENT: Level = Level::MIN;

/// "This item is unplaced, and its offset is `least` or more."
#[derive(Clone, Copy, Debug)]
pub(super) struct Literal {
    pub(super) item: u32,
    pub(super) least: Level,
}

/// The nogood that is being traced back through the decisions.
pub(super) struct Conflict {
    least: Vec<Level>,
    pub(super) items: Vec<u32>,
    /// Whether it took branching to find, which makes it worth keeping.
    pub(super) is_derived: bool,
}

impl Conflict {
    pub(super) fn new(items: usize) -> Self {
        Self { least: vec![ABSENT; items], items: Vec::new(), is_derived: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Of two literals of one item, the higher stays.
    #[inline]
    pub(super) fn add(&mut self, Literal { item, least }: Literal) {
        let known = &mut self.least[item as usize];
        if *known == ABSENT {
            self.items.push(item);
        }
        *known = least.max(*known);
    }

    /// The item's least offset, which is very low if it takes no part.
    #[inline]
    pub(super) fn least(&mut self, item: u32) -> &mut Level {
        &mut self.least[item as usize]
    }

    pub(super) fn literals(&self) -> impl Iterator<Item = Literal> {
        self.items.iter().map(|&item| Literal { item, least: self.least[item as usize] })
    }

    /// Raises each item's least offset to `least` of it.
    pub(super) fn lift(&mut self, least: impl Fn(u32) -> Level) {
        for &item in &self.items {
            self.least[item as usize] = self.least[item as usize].max(least(item));
        }
    }

    pub(super) fn clear(&mut self) {
        self.is_derived = false;
        for item in self.items.drain(..) {
            self.least[item as usize] = ABSENT;
        }
    }
}

#[derive(Clone, Copy)]
struct Watch {
    least: Level,
    nogood: u32,
}

struct Nogood {
    literals: Range<u32>,
    /// Whether it has pruned a node since the last cull.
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
    pub(super) fn cull(&mut self, kept: usize, lowest: &[Level]) {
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
