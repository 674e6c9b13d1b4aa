//! The choice of pools without offsets, as knapsack rows in integers. Its optimum is a lower bound.
//!
//! ```text
//! minimise sum cycles_bp x_bp,   sum over p of x_bp = 1,   sum over b of cycles_bp x_bp <= max_cycles_p
//! for each limited pool and section:   sum bytes_b x_bp <= capacity_p
//!     and, if all offsets are multiples of a:   sum ceil(bytes_b / a) x_bp <= ceil(capacity_p / a)
//! for each set S that is proved not to fit in p:   sum over S of x_bp <= |S| - 1
//! ```

use num_integer::Integer;

use crate::Error;
use crate::milp::Model;
use crate::place::model::choices::Choices;
use crate::place::model::instance::Piece;

#[derive(Clone, Copy)]
pub(super) enum Limit {
    Cycles,
    /// The pool's capacity at this time, counted in steps of this many bytes.
    Load {
        time: i64,
        step: u64,
    },
    /// A set that is proved not to fit.
    Cut,
}

/// The weights of the buffers that go to the pool add up to at most `most`. All together they pass it.
pub(super) struct Row {
    pub(super) pool: usize,
    pub(super) limit: Limit,
    /// Buffers with their weights.
    pub(super) terms: Vec<(usize, u64)>,
    pub(super) most: u64,
}

impl Row {
    pub(super) fn total_weight(&self) -> u64 {
        self.terms.iter().map(|&(_, weight)| weight).sum()
    }

    /// The greatest common divisor of the weights. It divides `most` too.
    pub(super) fn unit(&self) -> u64 {
        self.terms.iter().fold(0, |unit, (_, weight)| if unit == 1 { 1 } else { weight.gcd(&unit) }).max(1)
    }

    pub(super) fn weight_in(&self, pools: &[usize]) -> u64 {
        let chosen = self.terms.iter().filter(|&&(buffer, _)| pools[buffer] == self.pool);
        chosen.map(|&(_, weight)| weight).sum()
    }
}

pub(super) struct Relaxation<'a> {
    pub(super) choices: &'a Choices<'a>,
    pub(super) rows: Vec<Row>,
    /// Columns and coefficients.
    pub(super) entries: usize,
}

impl<'a> Relaxation<'a> {
    /// Fails if it would be too large for an integer model.
    pub(super) fn new(choices: &'a Choices<'a>) -> Result<Self, Error> {
        let (count, pools) = (choices.problem.buffers.len(), &choices.problem.pools);
        let mut relaxation = Self { choices, rows: Vec::new(), entries: count * (2 * pools.len() + 1) };
        Model::require_size(relaxation.entries as u128)?;
        for (index, pool) in pools.iter().enumerate() {
            if let Some(most) = pool.max_cycles {
                let terms = (0..count).filter_map(|buffer| Some((buffer, choices.cycles(buffer, index)?)));
                relaxation.add_row(index, Limit::Cycles, terms.collect(), most);
            }
            if let Some(capacity) = pool.capacity {
                relaxation.add_load_rows(index, capacity)?;
            }
        }
        Ok(relaxation)
    }

    /// Leaves out a row that cannot bind.
    fn add_row(&mut self, pool: usize, limit: Limit, terms: Vec<(usize, u64)>, most: u64) {
        let mut row = Row { pool, limit, terms, most };
        if row.total_weight() > most {
            row.most -= most % row.unit();
            self.entries += row.terms.len();
            self.rows.push(row);
        }
    }

    fn add_load_rows(&mut self, pool: usize, capacity: u64) -> Result<(), Error> {
        /// A piece that always starts at a multiple of `step`.
        struct Member {
            buffer: usize,
            piece: Piece,
            step: u64,
        }
        let choices = self.choices;
        let mut waiting = Vec::new();
        for buffer in (0..choices.items.len()).filter(|&buffer| choices.cycles(buffer, pool).is_some()) {
            for &piece in choices.pieces(buffer) {
                waiting.push(Member { buffer, piece, step: choices.alignment(buffer, pool).gcd(&piece.low) });
            }
        }
        waiting.sort_by_key(|member| member.piece.first);
        let (mut waiting, mut live) = (waiting.into_iter().peekable(), Vec::<Member>::new());
        for (section, &time) in (0..).zip(&choices.all.moments) {
            live.retain(|member| member.piece.end > section);
            while let Some(member) = waiting.next_if(|member| member.piece.first == section) {
                live.push(member);
            }
            let common_step = live.iter().fold(0, |step, member| member.step.gcd(&step));
            let has_padding = live.iter().any(|member| member.piece.bytes() % common_step != 0);
            for step in std::iter::once(1).chain(has_padding.then_some(common_step)) {
                let terms = live.iter().map(|member| (member.buffer, member.piece.bytes().div_ceil(step)));
                self.add_row(pool, Limit::Load { time, step }, terms.collect(), capacity.div_ceil(step));
            }
            Model::require_size(self.entries as u128)?;
        }
        Ok(())
    }

    /// Rules out that all these buffers are in the pool. Only a proof allows that.
    pub(super) fn add_cut(&mut self, pool: usize, buffers: &[usize]) {
        let terms = buffers.iter().map(|&buffer| (buffer, 1)).collect();
        self.add_row(pool, Limit::Cut, terms, buffers.len() as u64 - 1);
    }

    /// Whether a choice of open pools meets every row exactly.
    pub(super) fn admits(&self, pools: &[usize]) -> bool {
        self.rows.iter().all(|row| row.weight_in(pools) <= row.most)
    }
}
