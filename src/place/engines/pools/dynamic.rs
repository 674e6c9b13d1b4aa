//! Solves the relaxation in integers, by dynamic programming over the buffers in order of time.
//!
//! A state is the room left in each row that has both decided and undecided buffers, counting no
//! more room than the undecided could fill. Its Lagrangian bound prunes it. If a layer has more
//! states than the width allows, those with the highest bounds go, and the least of these bounds
//! caps what the pass proves.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::prices::{Prices, whole_cycles};
use super::relaxation::Relaxation;
use crate::budget::Budget;
use crate::place::details::PRICE_BITS;

const FIRST_WIDTH: usize = 16;
const WIDENING: usize = 4;
/// In 8-byte words: of the children of one layer, and of the links back through all layers.
const MOST_WORDS: usize = 1 << 23;
/// What a child takes beside its rooms.
const WORDS_PER_CHILD: usize = 6;
const WORDS_PER_WORK: usize = 100;

/// A buffer's weight in one row.
struct Term {
    /// Where states keep the row's room.
    slot: usize,
    pool: usize,
    weight: u64,
    price: i128,
    /// The row's limit, if this is its first buffer.
    first_room: Option<u64>,
    /// Of the row's later buffers.
    later_weight: u64,
}

/// The decision on one buffer.
struct Layer {
    buffer: usize,
    terms: Vec<Term>,
}

/// How a state was reached: from which state of the layer before, by which pool.
#[derive(Clone, Copy)]
struct Link {
    parent: u32,
    pool: u32,
}

/// The states of a layer.
#[derive(Default)]
struct States {
    rooms: Vec<u64>,
    /// In the prices' units.
    bounds: Vec<i128>,
    links: Vec<Link>,
}

/// What is known of the relaxation below a cutoff.
pub(super) struct Assignment {
    /// The cheapest choice of pools that was found below the cutoff.
    pub(super) pools: Option<Vec<usize>>,
    /// No choice is cheaper. `u64::MAX` if there is none at all.
    pub(super) bound: u64,
    /// Whether nothing is cheaper than `pools`, or without them than the cutoff.
    pub(super) is_exact: bool,
}

pub(super) struct Programme<'a> {
    relaxation: &'a Relaxation<'a>,
    prices: &'a Prices,
    layers: Vec<Layer>,
    slots: usize,
}

impl<'a> Programme<'a> {
    pub(super) fn new(relaxation: &'a Relaxation<'a>, prices: &'a Prices) -> Self {
        let (buffers, rows) = (&relaxation.choices.problem.buffers, &relaxation.rows);
        let mut order: Vec<usize> = (0..buffers.len()).collect();
        let first_section = |buffer| relaxation.choices.pieces(buffer).first().map(|piece| piece.first);
        order.sort_by_key(|&buffer| (first_section(buffer), Reverse(buffers[buffer].size)));
        let mut weights = vec![Vec::new(); buffers.len()];
        for (index, row) in rows.iter().enumerate() {
            for &(buffer, weight) in row.terms.iter().filter(|&&(_, weight)| weight > 0) {
                weights[buffer].push((index, weight));
            }
        }
        let mut later_weights: Vec<u64> = rows.iter().map(|row| row.total_weight()).collect();
        let (mut slot_of, mut free_slots, mut slots) = (vec![None; rows.len()], Vec::new(), 0);
        let mut layers = Vec::new();
        for buffer in order {
            let mut terms = Vec::new();
            for &(row, weight) in &weights[buffer] {
                let first_room = slot_of[row].is_none().then_some(rows[row].most);
                let slot = slot_of[row].or_else(|| free_slots.pop()).unwrap_or(slots);
                slot_of[row] = Some(slot);
                slots = slots.max(slot + 1);
                later_weights[row] -= weight;
                let (pool, price, later_weight) = (rows[row].pool, prices.of_row(row), later_weights[row]);
                terms.push(Term { slot, pool, weight, price, first_room, later_weight });
            }
            free_slots.extend(terms.iter().filter(|term| term.later_weight == 0).map(|term| term.slot));
            layers.push(Layer { buffer, terms });
        }
        Self { relaxation, prices, layers, slots }
    }

    /// Makes ever wider passes, until one is exact or the budget or the memory is spent.
    pub(super) fn solve(&self, mut cutoff: u64, budget: &Budget) -> Assignment {
        let choices = self.relaxation.choices;
        let words_per_state = choices.problem.pools.len() * (self.slots + WORDS_PER_CHILD);
        let most_width = (MOST_WORDS / words_per_state.max(self.layers.len())).max(1);
        let mut known = Assignment { pools: None, bound: 0, is_exact: false };
        let mut width = FIRST_WIDTH.min(most_width);
        while let Some(pass) = self.pass(width, cutoff, budget) {
            known.bound = known.bound.max(pass.bound);
            known.is_exact = pass.is_exact;
            if let Some(pools) = pass.pools {
                cutoff = choices.total_cycles(&pools);
                known.pools = Some(pools);
            }
            if known.is_exact || width == most_width {
                break;
            }
            width = most_width.min(WIDENING * width);
        }
        known
    }

    /// `None` if the budget is spent first.
    fn pass(&self, width: usize, cutoff: u64, budget: &Budget) -> Option<Assignment> {
        let highest_bound = (i128::from(cutoff) - 1) << PRICE_BITS;
        let work_per_state = 1 + (self.slots / WORDS_PER_WORK) as u64;
        let mut meter = budget.meter();
        let mut states = States::default();
        if self.prices.scaled_bound <= highest_bound {
            states.rooms = vec![0; self.slots];
            states.bounds.push(self.prices.scaled_bound);
        }
        let (mut history, mut least_dropped) = (Vec::new(), u64::MAX);
        for layer in &self.layers {
            let mut children = States::default();
            for parent in 0..states.bounds.len() {
                if !meter.tick_by(work_per_state) {
                    return None;
                }
                for pool in self.relaxation.choices.fastest_first(layer.buffer) {
                    let from = children.rooms.len();
                    children.rooms.extend_from_slice(self.rooms(&states, parent));
                    let rise = self.decide(layer, pool, &mut children.rooms[from..]);
                    match rise.map(|rise| states.bounds[parent] + rise) {
                        Some(bound) if bound <= highest_bound => {
                            children.bounds.push(bound);
                            children.links.push(Link { parent: parent as u32, pool: pool as u32 });
                        }
                        _ => children.rooms.truncate(from),
                    }
                }
            }
            states = self.best_distinct(&children, width, &mut least_dropped);
            history.push(std::mem::take(&mut states.links));
        }
        // After the last layer no row has room, so at most one state is left, and its bound is its cost.
        let cost = states.bounds.first().map(|&bound| whole_cycles(bound));
        let least_kept = cost.unwrap_or(cutoff);
        Some(Assignment {
            pools: cost.map(|_| self.trace_back(&history)),
            bound: least_kept.min(least_dropped),
            is_exact: least_kept <= least_dropped,
        })
    }

    fn rooms<'s>(&self, states: &'s States, index: usize) -> &'s [u64] {
        &states.rooms[index * self.slots..][..self.slots]
    }

    /// Puts the layer's buffer in the pool, and returns how much the bound rises: by the reduced cost,
    /// and by the price of room that can no longer be filled. `None` if a row has no room for it.
    fn decide(&self, layer: &Layer, pool: usize, rooms: &mut [u64]) -> Option<i128> {
        let mut rise = self.prices.reduced_cost(layer.buffer, pool);
        for term in &layer.terms {
            let mut room = term.first_room.unwrap_or(rooms[term.slot]);
            if term.pool == pool {
                room = room.checked_sub(term.weight)?;
            }
            let unused = room.saturating_sub(term.later_weight);
            rise += term.price * i128::from(unused);
            rooms[term.slot] = room - unused;
        }
        Some(rise)
    }

    /// Equal states have the same completions, so only the one with the least bound stays.
    fn best_distinct(&self, children: &States, width: usize, least_dropped: &mut u64) -> States {
        let mut order: Vec<usize> = (0..children.bounds.len()).collect();
        order.sort_by_key(|&child| children.bounds[child]);
        let (mut kept, mut seen) = (States::default(), FxHashSet::default());
        for child in order {
            if !seen.insert(self.rooms(children, child)) {
                continue;
            }
            if kept.bounds.len() == width {
                *least_dropped = whole_cycles(children.bounds[child]).min(*least_dropped);
                break;
            }
            kept.rooms.extend_from_slice(self.rooms(children, child));
            kept.bounds.push(children.bounds[child]);
            kept.links.push(children.links[child]);
        }
        kept
    }

    fn trace_back(&self, history: &[Vec<Link>]) -> Vec<usize> {
        let (mut pools, mut state) = (vec![0; self.layers.len()], 0);
        for (layer, links) in self.layers.iter().zip(history).rev() {
            pools[layer.buffer] = links[state].pool as usize;
            state = links[state].parent as usize;
        }
        pools
    }
}
