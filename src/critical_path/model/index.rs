//! Typed indices, and lists grouped by one.

use std::ops::{Index, IndexMut, Range};

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub(crate) u32);

        impl $name {
            pub(crate) fn index(self) -> usize {
                self.0 as usize
            }
        }

        indices!(@into $name, Vec<T>);
        indices!(@into $name, [T]);
    )*};
    (@into $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            fn index(&self, at: $name) -> &T {
                &self[at.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            fn index_mut(&mut self, at: $name) -> &mut T {
                &mut self[at.index()]
            }
        }
    };
}

indices! {
    /// A block row and the block column of the same number, in the order of solving.
    Supernode;
    /// A block's place when all are sorted by column, then row.
    BlockId;
    /// Level `2s`, with its diagonal solves, and level `2s + 1`, with their columns' updates.
    Stage;
}

/// Items in numbered groups, each in the order given.
#[derive(Debug)]
pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    pub(crate) fn new(count: usize, members: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 2];
        members.clone().for_each(|(group, _)| starts[group + 2] += 1);
        (2..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut items = vec![T::default(); starts[count + 1] as usize];
        for (group, item) in members {
            items[starts[group + 1] as usize] = item;
            starts[group + 1] += 1;
        }
        starts.pop();
        Self { starts, items }
    }

    pub(crate) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn span(&self, group: usize) -> Range<u32> {
        self.starts[group]..self.starts[group + 1]
    }

    pub(crate) fn get(&self, group: usize) -> &[T] {
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// All items, group after group.
    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn sort_each(&mut self)
    where
        T: Ord,
    {
        for ends in self.starts.windows(2) {
            self.items[ends[0] as usize..ends[1] as usize].sort_unstable();
        }
    }
}
