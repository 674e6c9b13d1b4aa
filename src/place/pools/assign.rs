//! The integer model that chooses pools. It knows nothing of offsets, so its optimum is a bound.
//!
//! ```text
//! minimise sum cycles_bp x_bp,   sum over p of x_bp = 1,   sum over b of cycles_bp x_bp <= max_cycles_p
//! for each limited pool and section:   sum bytes_b x_bp <= capacity_p
//!     and, if all offsets are multiples of a:   sum ceil(bytes_b / a) x_bp <= ceil(capacity_p / a)
//! for each set S that is proved not to fit in p:   sum over S of x_bp <= |S| - 1
//! ```

use num_integer::Integer;

use super::choices::Choices;
use crate::Error;
use crate::budget::Budget;
use crate::milp::{Answer, Column, Model, Settings, Solution};
use crate::place::Plan;
use crate::place::instance::Piece;

pub(super) struct Assigner {
    model: Model,
    /// For each buffer, its open pools with their columns.
    columns: Vec<Vec<(usize, Column)>>,
}

impl Assigner {
    pub(super) fn new(choices: &Choices) -> Result<Self, Error> {
        let (buffers, pools) = (&choices.problem.buffers, &choices.problem.pools);
        Model::require_size((buffers.len() * (2 * pools.len() + 1)) as u128)?;
        let mut assigner = Self { model: Model::new(), columns: Vec::new() };
        let model = &mut assigner.model;
        for (index, buffer) in buffers.iter().enumerate() {
            let least = choices.least_cycles(index);
            let mut column_for = |pool: usize| {
                let column = model.binary(format_args!("{}_in_{}", buffer.id, pools[pool].name));
                model.set_cost(column, (choices.cycles(index, pool).unwrap_or(least) - least) as f64);
                (pool, column)
            };
            let columns: Vec<_> = choices.fastest_first(index).map(&mut column_for).collect();
            model.equal(
                format_args!("one_pool_{}", buffer.id),
                columns.iter().map(|&(_, column)| (column, 1.0)),
                1.0,
            );
            assigner.columns.push(columns);
        }
        model.add_constant((0..buffers.len()).map(|buffer| choices.least_cycles(buffer)).sum::<u64>() as f64);
        for (index, pool) in pools.iter().enumerate() {
            if let Some(most) = pool.max_cycles {
                let term = |buffer| Some((assigner.column(buffer, index)?, choices.cycles(buffer, index)?));
                let terms: Vec<_> = (0..buffers.len()).filter_map(term).collect();
                assigner.add_knapsack(format_args!("cycles_{}", pool.name), &terms, most);
            }
            if let Some(capacity) = pool.capacity {
                assigner.add_load_rows(choices, index, capacity)?;
            }
        }
        Ok(assigner)
    }

    fn column(&self, buffer: usize, pool: usize) -> Option<Column> {
        self.columns[buffer].iter().find(|open| open.0 == pool).map(|open| open.1)
    }

    /// Divided by the weights' greatest common divisor, and left out if it cannot bind.
    fn add_knapsack(&mut self, name: std::fmt::Arguments, terms: &[(Column, u64)], most: u64) {
        if terms.iter().map(|term| term.1).sum::<u64>() > most {
            let unit = terms.iter().fold(0, |unit, term| term.1.gcd(&unit));
            let terms = terms.iter().map(|&(column, weight)| (column, (weight / unit) as f64));
            self.model.at_most(name, terms, (most / unit) as f64);
        }
    }

    fn add_load_rows(&mut self, choices: &Choices, pool: usize, capacity: u64) -> Result<(), Error> {
        let name = &choices.problem.pools[pool].name;
        let open = (0..self.columns.len()).filter_map(|buffer| Some((buffer, self.column(buffer, pool)?)));
        let pieces = open.flat_map(|(buffer, column)| {
            let step = choices.alignment(buffer, pool);
            choices.pieces(buffer).iter().map(move |&piece| (piece, column, step.gcd(&piece.low)))
        });
        let mut waiting: Vec<(Piece, Column, u64)> = pieces.collect();
        waiting.sort_by_key(|part| part.0.first);
        let (mut waiting, mut live) = (waiting.into_iter().peekable(), Vec::new());
        for (section, moment) in (0..).zip(&choices.all.moments) {
            live.retain(|part: &(Piece, _, _)| part.0.end > section);
            live.extend(std::iter::from_fn(|| waiting.next_if(|part| part.0.first == section)));
            let in_steps = |step: u64| {
                live.iter().map(|part| (part.1, part.0.bytes().div_ceil(step))).collect::<Vec<_>>()
            };
            self.add_knapsack(format_args!("load_{name}_at_{moment}"), &in_steps(1), capacity);
            let step = live.iter().fold(0, |step, part| part.2.gcd(&step));
            if live.iter().any(|part| part.0.bytes() % step != 0) {
                self.add_knapsack(
                    format_args!("steps_{name}_at_{moment}"),
                    &in_steps(step),
                    capacity.div_ceil(step),
                );
            }
            self.model.check_size()?;
        }
        Ok(())
    }

    /// Rules out that all these buffers are in the pool. Only a proof allows that.
    pub(super) fn forbid(&mut self, pool: usize, buffers: &[usize]) {
        let terms: Vec<_> =
            buffers.iter().filter_map(|&buffer| Some((self.column(buffer, pool)?, 1.0))).collect();
        self.model.at_most(
            format_args!("no_packing_{}", self.model.row_count()),
            terms,
            buffers.len() as f64 - 1.0,
        );
    }

    pub(super) fn solve(&self, start: Option<&Plan>, budget: &Budget) -> Result<Answer, Error> {
        let start = start.map(|plan| {
            let mut solution = Solution::zeros(&self.model);
            let chosen =
                plan.pools.iter().enumerate().filter_map(|(buffer, &pool)| self.column(buffer, pool));
            chosen.for_each(|column| solution[column] = 1.0);
            solution
        });
        self.model.solve(&Settings { start, ..Settings::default() }, budget)
    }

    pub(super) fn pools(&self, solution: &Solution) -> Vec<usize> {
        let chosen = |open: &Vec<(usize, Column)>| {
            open.iter()
                .max_by(|one, other| solution[one.1].total_cmp(&solution[other.1]))
                .map_or(0, |open| open.0)
        };
        self.columns.iter().map(chosen).collect()
    }

    pub(super) fn into_model(self) -> Model {
        self.model
    }
}
