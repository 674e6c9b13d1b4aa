//! The sets of loops that can lie below a cut, ordered by inclusion.

use itertools::Itertools;

use crate::map::factors::prime_loops;
use crate::map::model::{Dims, Loop, Tile};
use crate::map::space::Frame;

/// A position in [`Lattice::tiles`]. A tile comes after all that it contains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::map) struct TileId(pub(in crate::map) u32);

impl TileId {
    pub(in crate::map) const EMPTY: Self = Self(0);

    pub(in crate::map) fn index(self) -> usize {
        self.0 as usize
    }
}

/// One way to grow a tile: a pinned loop, or a prime factor of a dimension.
#[derive(Clone, Copy)]
pub(in crate::map) struct Step {
    pub(in crate::map) by: Loop,
    stride: u32,
}

/// A path of pinned loops, then every set of the free primes, then the other pinned loops.
pub(in crate::map) struct Lattice {
    /// Taking steps in rising position is always a valid order.
    pub(in crate::map) steps: Vec<Step>,
    pub(in crate::map) tiles: Vec<Tile>,
    /// By tile and step, how often the tile has taken it.
    taken: Vec<u8>,
    /// By tile, the steps that it can take next, and those that it can have taken last.
    next: Vec<u64>,
    last: Vec<u64>,
}

fn positions(set: u64) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(set), |&set| Some(set & set.wrapping_sub(1)));
    rest.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as usize)
}

impl Lattice {
    /// The number of sets of these sorted primes.
    pub(in crate::map) fn size(primes: &[Loop]) -> f64 {
        primes.iter().dedup_with_count().map(|(count, _)| count as f64 + 1.0).product()
    }

    pub(in crate::map) fn new(temporal: &Tile, frame: &Frame) -> Self {
        let free = prime_loops(&frame.free(temporal)).into_iter().dedup_with_count().collect_vec();
        let pinned = |loops: &[Loop]| loops.iter().map(|&each| (1, each)).collect_vec();
        let width = frame.inner.len() + free.len() + frame.outer.len();
        let mut lattice = Self {
            steps: Vec::new(),
            tiles: vec![Tile::EMPTY],
            taken: vec![0; width],
            next: vec![0],
            last: vec![0],
        };
        let [inner, outer] = [pinned(&frame.inner), pinned(&frame.outer)];
        for group in inner.chunks(1).chain([&free[..]]).chain(outer.chunks(1)) {
            let start = lattice.tiles.len() - 1;
            group.iter().for_each(|&(count, by)| lattice.multiply(start, by, count, width));
        }
        lattice
    }

    /// Adds `count` copies of the tiles from `start` on, each grown once more.
    fn multiply(&mut self, start: usize, by: Loop, count: usize, width: usize) {
        let (step, stride) = (self.steps.len(), self.tiles.len() - start);
        self.steps.push(Step { by, stride: stride as u32 });
        for below in start..start + count * stride {
            let mut tile = self.tiles[below];
            tile.grow(by);
            self.taken.extend_from_within(below * width..(below + 1) * width);
            self.taken[self.tiles.len() * width + step] += 1;
            self.tiles.push(tile);
            self.next.push(self.next[below]);
            self.next[below] |= 1 << step;
            // The first tile of a group was reached by an earlier group, but its copies were not.
            self.last.push(if below == start { 0 } else { self.last[below] } | 1 << step);
        }
    }

    pub(in crate::map) fn whole(&self) -> TileId {
        TileId(self.tiles.len() as u32 - 1)
    }

    /// The steps that the tile can take, and where they lead.
    pub(in crate::map) fn above(&self, tile: TileId) -> impl Iterator<Item = (usize, TileId)> {
        positions(self.next[tile.index()]).map(move |step| (step, TileId(tile.0 + self.steps[step].stride)))
    }

    fn taken(&self, tile: TileId, step: usize) -> u8 {
        self.taken[tile.index() * self.steps.len() + step]
    }

    /// The loops that can be the outermost of `tile` but are not in `floor`, and the tile without each.
    pub(in crate::map) fn below(&self, tile: TileId, floor: TileId) -> impl Iterator<Item = (Loop, TileId)> {
        let outside = positions(self.last[tile.index()])
            .filter(move |&step| self.taken(tile, step) > self.taken(floor, step));
        outside.map(move |step| (self.steps[step].by, TileId(tile.0 - self.steps[step].stride)))
    }

    /// A step from `floor` towards `tile` that is over none of the `barred` dimensions.
    pub(in crate::map) fn first_step(&self, floor: TileId, tile: TileId, barred: Dims) -> Option<usize> {
        let is_fit = |&step: &usize| {
            self.taken(tile, step) > self.taken(floor, step) && !barred.contains(self.steps[step].by.dim)
        };
        positions(self.next[floor.index()]).find(is_fit)
    }

    /// Appends the loops from `floor` to `tile`, starting outside the `barred` dimensions if it can.
    pub(in crate::map) fn extend_order(
        &self,
        order: &mut Vec<Loop>,
        floor: TileId,
        tile: TileId,
        barred: Dims,
    ) {
        let first = self.first_step(floor, tile, barred);
        order.extend(first.map(|step| self.steps[step].by));
        for (step, Step { by, .. }) in self.steps.iter().enumerate() {
            let count = self.taken(tile, step) - self.taken(floor, step) - u8::from(first == Some(step));
            order.extend(std::iter::repeat_n(by, count.into()));
        }
    }
}
