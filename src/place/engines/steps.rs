//! A skyline on which things are only ever stacked. Each leaves two steps and levels those under it,
//! so stacking takes about constant time, where a [`Profile`](crate::place::model::profile::Profile) takes logarithmic.

use std::ops::Range;

pub(super) struct Steps {
    /// One bit for each section, set where a step starts.
    starts: Vec<u64>,
    /// Valid where a step starts.
    heights: Vec<u64>,
}

impl Steps {
    pub(super) fn flat(sections: usize) -> Self {
        let mut steps = Self { starts: vec![0; sections / 64 + 1], heights: vec![0; sections + 1] };
        steps.start_step(0, 0);
        steps
    }

    fn start_step(&mut self, section: usize, height: u64) {
        self.starts[section / 64] |= 1 << (section % 64);
        self.heights[section] = height;
    }

    fn height_at(&self, section: usize) -> u64 {
        let mut word = section / 64;
        let mut bits = self.starts[word] & (u64::MAX >> (63 - section % 64));
        while bits == 0 {
            word -= 1;
            bits = self.starts[word];
        }
        self.heights[64 * word + bits.ilog2() as usize]
    }

    /// Levels the sections at the top that `top_over` gives for their greatest height, and returns it.
    pub(super) fn stack(&mut self, Range { start, end }: Range<usize>, top_over: impl Fn(u64) -> u64) -> u64 {
        let (mut floor, after) = (self.height_at(start), self.height_at(end));
        for word in start / 64..=end / 64 {
            let from = if word == start / 64 { u64::MAX << (start % 64) } else { u64::MAX };
            let before = if word == end / 64 { (1 << (end % 64)) - 1 } else { u64::MAX };
            let mut covered = self.starts[word] & from & before;
            self.starts[word] ^= covered;
            while covered != 0 {
                floor = floor.max(self.heights[64 * word + covered.trailing_zeros() as usize]);
                covered &= covered - 1;
            }
        }
        let top = top_over(floor);
        self.start_step(start, top);
        self.start_step(end, after);
        top
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::Steps;

    #[test]
    fn steps_equal_a_height_for_each_section() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for sections in [1, 63, 64, 65, 128, 300] {
            let (mut steps, mut heights) = (Steps::flat(sections), vec![0; sections]);
            for _ in 0..500 {
                let start = rng.random_range(0..sections);
                let longest = if rng.random_bool(0.1) { sections } else { sections.min(start + 9) };
                let (end, size) = (rng.random_range(start + 1..=longest), rng.random_range(1..9));
                let top = heights[start..end].iter().max().unwrap() + size;
                heights[start..end].fill(top);
                assert_eq!(steps.stack(start..end, |floor| floor + size), top);
            }
        }
    }
}
