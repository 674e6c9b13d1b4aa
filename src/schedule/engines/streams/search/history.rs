//! The turns that led to each label, as a tree that sheds its dead branches.

/// A label's last turn. The root has none.
#[derive(Clone, Copy, Default)]
pub(super) struct Link(u32);

const FIRST_COLLECTION: usize = 1 << 20;

pub(super) struct History {
    /// A link's parent is always an earlier one.
    parents: Vec<u32>,
    streams: Vec<u8>,
    collect_at: usize,
}

impl History {
    /// With what a collection needs.
    pub(super) const BYTES_PER_LINK: usize = 9;

    pub(super) fn new() -> Self {
        Self { parents: vec![0], streams: vec![0], collect_at: FIRST_COLLECTION }
    }

    pub(super) fn len(&self) -> usize {
        self.parents.len()
    }

    pub(super) fn extend(&mut self, parent: Link, stream: u8) -> Link {
        self.parents.push(parent.0);
        self.streams.push(stream);
        Link(self.len() as u32 - 1)
    }

    pub(super) fn turns_to(&self, Link(last): Link) -> Vec<usize> {
        let links = std::iter::successors(Some(last), |&link| Some(self.parents[link as usize]));
        let mut turns: Vec<_> =
            links.take_while(|&link| link > 0).map(|link| self.streams[link as usize].into()).collect();
        turns.reverse();
        turns
    }

    /// Once the tree has doubled, keeps only what leads to the links of these items.
    pub(super) fn collect<T>(&mut self, items: &mut [T], link_of: impl Fn(&mut T) -> &mut Link) {
        if self.len() < self.collect_at {
            return;
        }
        // First 1 for a link that stays, and then its new number.
        let mut numbers = vec![0_u32; self.len()];
        items.iter_mut().for_each(|item| numbers[link_of(item).0 as usize] = 1);
        for link in (1..self.len()).rev() {
            numbers[self.parents[link] as usize] |= numbers[link];
        }
        numbers[0] = 0;
        let mut kept = 1;
        for link in 1..self.len() {
            if numbers[link] == 1 {
                numbers[link] = kept as u32;
                (self.parents[kept], self.streams[kept]) =
                    (numbers[self.parents[link] as usize], self.streams[link]);
                kept += 1;
            }
        }
        items.iter_mut().map(link_of).for_each(|link| link.0 = numbers[link.0 as usize]);
        self.parents.truncate(kept);
        self.streams.truncate(kept);
        self.collect_at = FIRST_COLLECTION.max(2 * kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collection_keeps_the_live_turns_and_no_others() {
        let (mut history, mut ends) = (History::new(), [Link::default(); 2]);
        for turn in 0..FIRST_COLLECTION / 2 {
            history.extend(ends[0], 9);
            ends = [history.extend(ends[0], (turn % 5) as u8), history.extend(ends[0], 7)];
        }
        let before = ends.map(|end| history.turns_to(end));
        history.collect(&mut ends, |link| link);
        assert_eq!(ends.map(|end| history.turns_to(end)), before);
        assert_eq!(history.len(), FIRST_COLLECTION / 2 + 2);
    }
}
