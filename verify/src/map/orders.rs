//! The orders of the loops between a mapping's cuts. Only ZigZag's latency depends on them.

use rustc_hash::FxHashSet;

use super::incumbent::Incumbent;
use super::mapping::{Loop, Mapping};
use super::nest::Nest;
use super::placements::{Placement, may_precede};
use super::shape::Role;
use super::tiles::Tiles;
use super::zigzag::{Chain, Runs};
use crate::budget::Budget;
use crate::finding::{Checked, Fault};

const MOST_STATES: usize = 1 << 19;
/// Each round is a bound by itself, so the number is only a matter of time.
const STALL_ROUNDS: usize = 12;

/// A placement for every link, all on one path of the graph.
pub(super) struct Cuts<'a> {
    nest: &'a Nest<'a>,
    tiles: &'a Tiles,
    placements: Vec<&'a Placement>,
    /// Their distinct tiles and the whole one, rising. The loops between two neighbours are a segment.
    bounds: Vec<usize>,
}

/// How far a level's runs have come, from its outer end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Run {
    Unstarted,
    Of(Role),
    Ended,
}

/// The outer part of an order, as far as the latency can tell.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Outer {
    /// The loops that are still to be ordered.
    tile: usize,
    runs: [Vec<Runs>; 3],
    /// By operand, for the level of the last loop.
    open: [Run; 3],
}

impl<'a> Cuts<'a> {
    pub(super) fn new(nest: &'a Nest, tiles: &'a Tiles, placements: Vec<&'a Placement>) -> Self {
        let mut bounds: Vec<_> = placements.iter().map(|each| each.tile).chain([tiles.count() - 1]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        Self { nest, tiles, placements, bounds }
    }

    fn of(&self, operand: usize) -> impl Iterator<Item = &'a Placement> {
        self.placements.iter().copied().filter(move |each| each.link.operand == operand)
    }

    /// Loops from a cut's tile to a larger one, in an order that leaves the cuts there merged.
    fn path(&self, cut: usize, to: usize) -> Option<Vec<Loop>> {
        self.tiles.path(cut, to, |first| self.may_follow(cut, first))
    }

    fn may_follow(&self, tile: usize, next: Loop) -> bool {
        let mut here = self.placements.iter().filter(|each| each.tile == tile);
        here.all(|each| may_precede(self.nest, each.link.operand, each.link.index, next.dim))
    }

    pub(super) fn any_mapping(&self) -> Mapping {
        self.mapping(
            self.bounds.windows(2).filter_map(|ends| self.path(ends[0], ends[1])).flatten().collect(),
        )
    }

    fn mapping(&self, order: Vec<Loop>) -> Mapping {
        let cut = |each: &Placement| {
            let periods = order
                .iter()
                .scan(1.0, |period, each| Some(std::mem::replace(period, *period * each.factor as f64)));
            periods.take_while(|&period| period < each.link.period).count()
        };
        let cuts = [0, 1, 2].map(|operand| {
            [0].into_iter().chain(self.of(operand).skip(1).map(cut)).chain([order.len()]).collect()
        });
        Mapping { order, cuts }
    }

    /// Lowers the incumbent to the best order under ZigZag's timing. None takes less than `least_time`.
    pub(super) fn try_every_order(
        &self,
        energy: f64,
        least_time: f64,
        incumbent: &mut Incumbent,
        budget: &Budget,
    ) -> Checked<()> {
        let nest = self.nest;
        let chain =
            Chain { nest, links: [0, 1, 2].map(|operand| self.of(operand).map(|each| &each.link).collect()) };
        let no_runs = [0, 1, 2].map(|operand| vec![Runs::NONE; nest.depth(operand)]);
        budget.spend(500)?;
        let least_stall = chain.stall(&no_runs);
        if !can_be_on_time(&chain, least_stall, incumbent.latest(energy)) {
            return Ok(());
        }
        // Runs only lower a share, so those in a memory that is at most half full change nothing.
        let is_tracked = nest.machine.chains.each_ref().map(|memories| {
            let is_tight = |&memory: &usize| {
                chain.shares(memory, &no_runs).iter().map(|(.., share)| share).sum::<f64>() > 0.5
            };
            memories.iter().map(is_tight).collect::<Vec<_>>()
        });
        let mut steps_into = vec![Vec::new(); self.tiles.count()];
        for from in 0..self.tiles.count() {
            self.tiles.steps(from).iter().for_each(|&(step, to)| steps_into[to].push((step, from)));
        }
        budget.spend(4 * self.tiles.count())?;
        let level = |operand, tile| self.of(operand).skip(1).filter(|each| each.tile < tile).count();

        let whole = Outer { tile: self.tiles.count() - 1, runs: no_runs.clone(), open: [Run::Ended; 3] };
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(whole, Vec::new())]);
        while let Some((mut outer, loops)) = pending.pop().filter(|_| incumbent.is_open(energy, least_time)) {
            budget.spend(100)?;
            let tile = outer.tile;
            let Some(&cut) = self.bounds.iter().rfind(|&&cut| cut < tile) else {
                let latency = chain.latency(chain.stall(&outer.runs));
                if incumbent.is_open(energy, latency) {
                    let mapping = self.mapping(loops.into_iter().rev().collect());
                    incumbent.lower(incumbent.goal.value(energy, latency), nest, &mapping);
                }
                continue;
            };
            let levels = [0, 1, 2].map(|operand| level(operand, tile));
            for operand in 0..3 {
                if tile + 1 == self.tiles.count() || level(operand, tile + 1) != levels[operand] {
                    outer.open[operand] =
                        if is_tracked[operand][levels[operand]] { Run::Unstarted } else { Run::Ended };
                }
            }
            let mut push = |outer: Outer, more: &[Loop]| {
                if seen.insert(outer.clone()) {
                    pending.push((outer, loops.iter().chain(more.iter().rev()).copied().collect()));
                }
            };
            if outer.open == [Run::Ended; 3] {
                self.path(cut, tile).inspect(|rest| push(Outer { tile: cut, ..outer }, rest));
                continue;
            }
            for &(step, from) in &steps_into[tile] {
                if self.tiles.is_within(cut, from) && self.may_follow(from, step) {
                    push(self.stepped(&outer, levels, step, from), &[step]);
                }
            }
            if seen.len() > MOST_STATES {
                return Err(Fault::too_large("the number of loop orders"));
            }
        }
        Ok(())
    }

    /// With one more loop, inside the others, which leaves `tile`.
    fn stepped(&self, outer: &Outer, levels: [usize; 3], step: Loop, tile: usize) -> Outer {
        let mut next = Outer { tile, ..outer.clone() };
        for (operand, open) in next.open.iter_mut().enumerate() {
            let (role, runs) = (self.nest.role(operand, step.dim), &mut next.runs[operand][levels[operand]]);
            let goes_on = role != Role::Windowed && [Run::Unstarted, Run::Of(role)].contains(open);
            *open = if goes_on { Run::Of(role) } else { Run::Ended };
            match *open {
                Run::Of(Role::Relevant) => runs.relevant *= step.factor,
                Run::Of(_) => runs.irrelevant *= step.factor,
                _ => {}
            }
        }
        next
    }
}

/// Loading never rises with the stall. So an upper bound on the stall of a plan that is on time gives a lower
/// bound on its loading, and that a better bound on the stall.
fn can_be_on_time(chain: &Chain, least_stall: f64, latest: f64) -> bool {
    let allowed = latest - chain.nest.cycles - chain.nest.drain;
    let mut most_stall = allowed;
    for _ in (0..STALL_ROUNDS).filter(|_| allowed.is_finite()) {
        let next = allowed - chain.loading(most_stall);
        if next < least_stall || next >= most_stall {
            return next >= least_stall;
        }
        most_stall = next;
    }
    true
}
