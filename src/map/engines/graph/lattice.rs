//! The sets of loops that can lie below a cut, ordered by inclusion.

use itertools::Itertools;

use crate::map::model::pins::Frame;
use crate::map::model::tile::{Dims, Loop, Tile};

/// A position in [`Lattice::tiles`]. A tile comes after all that it contains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TileId(pub(crate) u32);

impl TileId {
    pub(crate) const EMPTY: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// One way to grow a tile: a pinned loop, or a prime factor of a dimension.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) by: Loop,
    stride: u32,
}

/// A path of pinned loops, then every set of the free primes, then the other pinned loops.
pub(crate) struct Lattice {
    /// Taking steps in rising position is always a valid order.
    pub(crate) steps: Vec<Step>,
    pub(crate) tiles: Vec<Tile>,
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
    pub(crate) fn size(primes: &[Loop]) -> f64 {
        primes.iter().dedup_with_count().map(|(count, _)| count as f64 + 1.0).product()
    }

    pub(crate) fn new(temporal: &Tile, frame: &Frame) -> Self {
        let free = frame.free_primes(temporal).into_iter().dedup_with_count().collect_vec();
        let pinned = |loops: &[Loop]| loops.iter().map(|&each| (1, each)).collect_vec();
        let width = frame.inner.len() + free.len() + frame.outer.len();
        let mut lattice = Self {
            steps: Vec::new(),
            tiles: vec![Tile::EMPTY],
            taken: vec![0; width],
            next: vec![0],
            last: vec![0],
        };
        let [first, last] = [pinned(&frame.inner), pinned(&frame.outer)];
        for group in first.chunks(1).chain([&free[..]]).chain(last.chunks(1)) {
            let start = lattice.tiles.len() - 1;
            for &(count, by) in group {
                lattice.multiply(start, by, count, width);
            }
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

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.tiles.capacity() * (size_of::<Tile>() + 2 * size_of::<u64>()) + self.taken.capacity()
    }

    pub(crate) fn whole(&self) -> TileId {
        TileId(self.tiles.len() as u32 - 1)
    }

    /// The steps that the tile can take, and where they lead.
    pub(crate) fn above(&self, tile: TileId) -> impl Iterator<Item = (usize, TileId)> {
        positions(self.next[tile.index()]).map(move |step| (step, self.after(tile, step)))
    }

    /// Where a step leads from a tile that can take it.
    pub(crate) fn after(&self, tile: TileId, step: usize) -> TileId {
        TileId(tile.0 + self.steps[step].stride)
    }

    fn taken(&self, tile: TileId, step: usize) -> u8 {
        self.taken[tile.index() * self.steps.len() + step]
    }

    /// The loops that can be the outermost of `tile` but are not in `inner`, and the tile without each.
    pub(crate) fn below(&self, tile: TileId, inner: TileId) -> impl Iterator<Item = (Loop, TileId)> {
        let outside = positions(self.last[tile.index()])
            .filter(move |&step| self.taken(tile, step) > self.taken(inner, step));
        outside.map(move |step| (self.steps[step].by, TileId(tile.0 - self.steps[step].stride)))
    }

    /// A step from `inner` towards `tile` that is over none of the `barred` dimensions.
    pub(crate) fn first_step(&self, inner: TileId, tile: TileId, barred: Dims) -> Option<usize> {
        let is_fit = |&step: &usize| {
            self.taken(tile, step) > self.taken(inner, step) && !barred.contains(self.steps[step].by.dim)
        };
        positions(self.next[inner.index()]).find(is_fit)
    }

    /// Appends the loops from `inner` to `tile`, starting outside the `barred` dimensions if it can.
    pub(crate) fn extend_order(&self, order: &mut Vec<Loop>, inner: TileId, tile: TileId, barred: Dims) {
        let first = self.first_step(inner, tile, barred);
        order.extend(first.map(|step| self.steps[step].by));
        for (step, Step { by, .. }) in self.steps.iter().enumerate() {
            let count = self.taken(tile, step) - self.taken(inner, step) - u8::from(first == Some(step));
            order.extend(std::iter::repeat_n(by, count.into()));
        }
    }
}
