//! Bounds for several pools: by prices on their limits, and by a search of the choices that those leave open.

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::family::{Family, common_multiple};
use super::problem::Problem;
use super::separation;
use crate::budget::Budget;
use crate::claim::{Limit, Proof};
use crate::finding::{Checked, Fault, require};
use crate::witness::Price;

/// Prices are whole numbers of 2^-40 cycles.
const PRICE_BITS: u32 = 40;
/// The search goes as deep as there are families.
const MOST_SEARCHED: usize = 2_000;
const MOST_TERMS: usize = 1 << 22;
const MOST_REMEMBERED: usize = 1 << 25;
const GAP: &str = "the prices and the pools' loads prove less";

/// A sum over the families that go to one pool, which every plan keeps within a limit.
struct Row {
    pool: usize,
    /// The families of a weight above 0, in order.
    weights: Vec<(usize, u64)>,
    limit: u64,
}

struct Pools<'a> {
    problem: &'a Problem,
    families: Vec<Family>,
    /// By family and pool, its cycles if the pool is open to it.
    cycles: Vec<Vec<Option<u64>>>,
    budget: &'a Budget,
}

impl Pools<'_> {
    fn in_pool(&self, family: usize, pool: usize) -> Family {
        let family = self.families[family].clone();
        Family { alignment: common_multiple(family.alignment, self.problem.pools[pool].alignment), ..family }
    }

    /// That of a pool's bytes at a time, in steps, or else that of its cycles. `None` if there is no such limit.
    fn row(&self, pool: usize, time: Option<i64>, step: u64) -> Checked<Option<Row>> {
        self.budget.spend(self.families.len())?;
        let Some(limits) = self.problem.pools.get(pool).filter(|_| step > 0) else { return Ok(None) };
        let weight = |family: usize| {
            let cycles = self.cycles[family][pool]?;
            let Some(time) = time else { return Some(cycles) };
            let live = self.families[family].blocks.iter().filter(|block| block.is_live(time));
            let aligned = live.filter(|&&block| self.in_pool(family, pool).step(block).is_multiple_of(step));
            Some(aligned.map(|block| block.bytes().div_ceil(step)).sum())
        };
        let weights = (0..self.families.len())
            .filter_map(|family| Some((family, weight(family).filter(|&weight| weight > 0)?)));
        let weights: Vec<_> = weights.collect();
        let divisor = weights.iter().fold(0, |divisor, (_, weight)| weight.gcd(&divisor)).max(1);
        let limit = if time.is_some() {
            limits.capacity.map(|bytes| bytes.div_ceil(step))
        } else {
            limits.max_cycles
        };
        Ok(limit.map(|limit| Row { pool, weights, limit: limit / divisor * divisor }))
    }

    /// All that can be broken.
    fn rows(&self) -> Checked<Vec<Row>> {
        let blocks = || {
            self.families
                .iter()
                .enumerate()
                .flat_map(|(index, family)| family.blocks.iter().map(move |&block| (index, block)))
        };
        let mut times: Vec<_> = blocks().map(|(_, block)| block.lower).collect();
        times.sort_unstable();
        times.dedup();
        let (mut rows, mut terms) = (Vec::new(), 0);
        let can_break = |row: &Row| {
            row.weights.iter().map(|&(_, weight)| u128::from(weight)).sum::<u128>() > row.limit.into()
        };
        for pool in 0..self.problem.pools.len() {
            rows.extend(self.row(pool, None, 1)?.filter(can_break));
            for &time in &times {
                let live = blocks()
                    .filter(|&(family, block)| block.is_live(time) && self.cycles[family][pool].is_some());
                let common =
                    live.fold(0, |step, (family, block)| self.in_pool(family, pool).step(block).gcd(&step));
                for step in [1].into_iter().chain((common > 1).then_some(common)) {
                    let row = self.row(pool, Some(time), step)?.filter(can_break);
                    terms += row.as_ref().map_or(0, |row| row.weights.len());
                    rows.extend(row);
                }
                if terms > MOST_TERMS {
                    return Err(Fault::too_large("the number of buffers that are live together"));
                }
            }
        }
        Ok(rows)
    }

    /// The bound of the prices, and by family and pool how much choosing that pool adds to it, in units of a price.
    /// `None` if a sum overflows.
    fn priced(&self, rows: &[(Row, u64)]) -> Option<(i128, Vec<Vec<i128>>)> {
        let scaled = |cycles: &Option<u64>| i128::from(cycles.unwrap_or(0)) << PRICE_BITS;
        let mut costs: Vec<Vec<_>> =
            self.cycles.iter().map(|pools| pools.iter().map(scaled).collect()).collect();
        let mut bound = 0_i128;
        for (row, price) in rows {
            let priced = |amount: u64| i128::from(amount).checked_mul((*price).into());
            bound = bound.checked_sub(priced(row.limit)?)?;
            for &(family, weight) in &row.weights {
                costs[family][row.pool] = costs[family][row.pool].checked_add(priced(weight)?)?;
            }
        }
        for (costs, cycles) in costs.iter_mut().zip(&self.cycles) {
            let least =
                costs.iter().zip(cycles).filter_map(|(&cost, cycles)| cycles.and(Some(cost))).min()?;
            bound = bound.checked_add(least)?;
            costs.iter_mut().for_each(|cost| *cost -= least);
        }
        Some((bound, costs))
    }
}

pub(super) fn prove(
    problem: &Problem,
    families: &[Family],
    prices: &[Price],
    target: f64,
    budget: &Budget,
) -> Checked<Proof> {
    let mut families = families.to_vec();
    families.sort_by_key(|family| family.blocks.iter().map(|block| block.lower).min());
    budget.spend(problem.buffers.len() * problem.pools.len())?;
    let cycles = families.iter().map(|family| {
        let members = family.members.iter().map(|&(member, _)| &problem.buffers[member]);
        let offset = family.pin.unwrap_or(0);
        let open = problem.pools.iter().map(|pool| {
            let cycles = members.clone().map(|member| member.cycles(pool)).fold(0, u64::saturating_add);
            let is_open =
                members.clone().all(|member| member.pool.as_ref().is_none_or(|name| *name == pool.name))
                    && offset.is_multiple_of(pool.alignment)
                    && offset.is_multiple_of(family.alignment)
                    && pool.capacity.is_none_or(|capacity| offset + family.size <= capacity)
                    && pool.max_cycles.is_none_or(|most| cycles <= most);
            is_open.then_some(cycles)
        });
        open.collect()
    });
    let pools = &Pools { problem, cycles: cycles.collect(), families, budget };
    if pools.cycles.iter().any(|pools| pools.iter().all(Option::is_none)) {
        return Ok(Proof::reaching(target));
    }
    let mut priced_rows = Vec::new();
    for price in prices {
        let row = pools.row(price.pool, price.time, price.step)?;
        require!(row.is_some(), "a price is on a limit that the problem does not have");
        priced_rows.extend(row.map(|row| (row, price.price)));
    }
    let (floor, extras) = pools.priced(&priced_rows).ok_or_else(|| Fault::too_large("a price"))?;
    let by_prices = Proof::by_rule(whole_cycles(floor), GAP);
    if by_prices.bound >= target || pools.families.len() > MOST_SEARCHED {
        return Ok(by_prices);
    }
    let rows = &pools.rows()?;
    let mut terms = vec![Vec::new(); pools.families.len()];
    for (index, row) in rows.iter().enumerate() {
        row.weights.iter().for_each(|&(family, weight)| terms[family].push((index, weight)));
    }
    let mut search = Search {
        pools,
        rows,
        terms,
        extras,
        packs: separation::is_small(&pools.families),
        rooms: rows.iter().map(|row| row.limit.into()).collect(),
        chosen: Vec::new(),
        arrivals: FxHashMap::default(),
        remembered: 0,
        proof: Proof::reaching(target),
    };
    search.choose(0.0, floor)?;
    Ok(search.proof)
}

fn whole_cycles(priced: i128) -> f64 {
    priced.max(0).unsigned_abs().div_ceil(1 << PRICE_BITS) as f64
}

struct Search<'a> {
    pools: &'a Pools<'a>,
    rows: &'a [Row],
    /// By family, its rows with its weights.
    terms: Vec<Vec<(usize, u64)>>,
    extras: Vec<Vec<i128>>,
    /// Whether a choice counts only if each pool can be packed.
    packs: bool,
    /// By row, what is left of its limit.
    rooms: Vec<i128>,
    chosen: Vec<usize>,
    /// By the number of families chosen and the rooms of the rows that are under way, the fewest cycles so far.
    arrivals: FxHashMap<(usize, Vec<i128>), f64>,
    remembered: usize,
    proof: Proof,
}

impl Search<'_> {
    fn choose(&mut self, cycles: f64, floor: i128) -> Checked<()> {
        let (pools, family) = (self.pools, self.chosen.len());
        pools.budget.spend(16 + self.rows.len())?;
        if cycles.max(whole_cycles(floor)) >= self.proof.bound {
            return Ok(());
        }
        if family == pools.families.len() {
            if !self.packs {
                self.proof = Proof::by_rule(cycles, GAP);
            } else if self.can_be_packed()? {
                self.proof = Proof {
                    bound: cycles,
                    limit: Limit::Plan("another choice of pools can be packed".into()),
                };
            }
            return Ok(());
        }
        if !self.packs && self.is_dominated(cycles) {
            return Ok(());
        }
        let open =
            pools.cycles[family].iter().enumerate().filter_map(|(pool, cycles)| Some((pool, (*cycles)?)));
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|&(pool, _)| self.extras[family][pool]);
        for (pool, own) in open {
            if self.take_room(family, pool, 1) {
                self.chosen.push(pool);
                self.choose(cycles + own as f64, floor.saturating_add(self.extras[family][pool]))?;
                self.chosen.pop();
            }
            self.take_room(family, pool, -1);
        }
        Ok(())
    }

    /// Returns whether all of its rows still hold.
    fn take_room(&mut self, family: usize, pool: usize, sign: i128) -> bool {
        let terms = self.terms[family].iter().filter(|&&(row, _)| self.rows[row].pool == pool);
        terms.clone().for_each(|&(row, weight)| self.rooms[row] -= sign * i128::from(weight));
        terms.clone().all(|&(row, _)| self.rooms[row] >= 0)
    }

    fn is_dominated(&mut self, cycles: f64) -> bool {
        let next = self.chosen.len();
        let is_under_way =
            |row: &Row| row.weights[0].0 < next && next <= row.weights[row.weights.len() - 1].0;
        let rooms = self.rows.iter().zip(&self.rooms).filter(|(row, _)| is_under_way(row));
        let state: (usize, Vec<_>) = (next, rooms.map(|(_, &room)| room).collect());
        let is_dominated = self.arrivals.get(&state).is_some_and(|&earlier| earlier <= cycles);
        if !is_dominated && self.remembered < MOST_REMEMBERED {
            self.remembered += 16 + 2 * state.1.len();
            self.arrivals.insert(state, cycles);
        }
        is_dominated
    }

    fn can_be_packed(&self) -> Checked<bool> {
        for (index, pool) in self.pools.problem.pools.iter().enumerate() {
            let own = (0..self.chosen.len()).filter(|&family| self.chosen[family] == index);
            let own: Vec<_> = own.map(|family| self.pools.in_pool(family, index)).collect();
            if separation::fit(&own, pool.capacity.unwrap_or(u64::MAX), self.pools.budget)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
