//! Why a node failed. A nogood is a set of items, each with a least offset, that cannot be packed
//! within the capacity even with all other items left out. It holds at every lower capacity too.

use super::space::Level;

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
