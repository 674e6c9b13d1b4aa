//! The relaxation as a model for HiGHS: a binary for each buffer and open pool.

use super::relaxation::{Limit, Relaxation};
use crate::Error;
use crate::budget::Budget;
use crate::milp::{Answer, Column, Model, Settings, Solution};
use crate::tolerance::place as tolerance;

/// HiGHS's word counts only if no row's limit, in units of its weights' common divisor, and no
/// buffer's extra cycles pass these. `docs/design/pools.md` has the experiment.
const MOST_TRUSTED_LIMIT: u64 = 65_536;
const MOST_TRUSTED_CYCLES: u64 = 10_000_000;

pub(super) struct Encoding {
    pub(super) model: Model,
    /// For each buffer, its open pools with their columns.
    columns: Vec<Vec<(usize, Column)>>,
    is_trusted: bool,
}

impl Encoding {
    pub(super) fn new(relaxation: &Relaxation) -> Self {
        let choices = relaxation.choices;
        let (buffers, pools) = (&choices.problem.buffers, &choices.problem.pools);
        let mut encoding = Self { model: Model::new(), columns: Vec::new(), is_trusted: true };
        for (index, buffer) in buffers.iter().enumerate() {
            let mut columns = Vec::new();
            for (pool, cycles) in choices.open(index) {
                let extra = cycles - choices.least_cycles(index);
                let column = encoding.model.binary(format_args!("{}_in_{}", buffer.id, pools[pool].name));
                encoding.model.set_cost(column, extra as f64);
                encoding.is_trusted &= extra <= MOST_TRUSTED_CYCLES;
                columns.push((pool, column));
            }
            let terms = columns.iter().map(|&(_, column)| (column, 1.0));
            encoding.model.equal(format_args!("one_pool_{}", buffer.id), terms, 1.0);
            encoding.columns.push(columns);
        }
        encoding.model.add_constant(choices.least_total() as f64);
        encoding.is_trusted &= choices.least_total() <= MOST_TRUSTED_CYCLES * buffers.len() as u64;
        for (index, row) in relaxation.rows.iter().enumerate() {
            let (pool, unit) = (&pools[row.pool].name, row.unit());
            let name = match row.limit {
                Limit::Cycles => format!("cycles_{pool}"),
                Limit::Load { time, step: 1 } => format!("load_{pool}_at_{time}"),
                Limit::Load { time, .. } => format!("steps_{pool}_at_{time}"),
                Limit::Cut => format!("no_packing_{index}"),
            };
            let term = |&(buffer, weight)| Some((encoding.column(buffer, row.pool)?, weight / unit));
            let terms: Vec<(Column, u64)> = row.terms.iter().filter_map(term).collect();
            let terms = terms.into_iter().map(|(column, weight)| (column, weight as f64));
            encoding.model.at_most(name, terms, (row.most / unit) as f64);
            encoding.is_trusted &= row.most / unit <= MOST_TRUSTED_LIMIT;
        }
        encoding
    }

    pub(super) fn column(&self, buffer: usize, pool: usize) -> Option<Column> {
        self.columns[buffer].iter().find(|open| open.0 == pool).map(|open| open.1)
    }

    /// `start` is the pools of a plan.
    pub(super) fn solve(&self, start: Option<&[usize]>, budget: &Budget) -> Result<Answer, Error> {
        let start = start.map(|pools| {
            let mut solution = Solution::zeros(&self.model);
            for column in pools.iter().enumerate().filter_map(|(buffer, &pool)| self.column(buffer, pool)) {
                solution[column] = 1.0;
            }
            solution
        });
        let is_trusted = self.is_trusted;
        let tolerance =
            if is_trusted { tolerance::PLACE_FEASIBILITY } else { tolerance::LARGE_POOLS_FEASIBILITY };
        self.model.solve(&Settings { start, is_trusted, tolerance, ..Settings::default() }, budget)
    }

    pub(super) fn pools(&self, solution: &Solution) -> Vec<usize> {
        let chosen = |open: &Vec<(usize, Column)>| {
            let likeliest = open.iter().max_by(|one, other| solution[one.1].total_cmp(&solution[other.1]));
            likeliest.map_or(0, |&(pool, _)| pool)
        };
        self.columns.iter().map(chosen).collect()
    }
}
