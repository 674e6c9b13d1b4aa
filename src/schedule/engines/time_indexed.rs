//! The columns and rows that both integer models are made of.
//!
//! `by(j, t)` is 1 if instruction j has issued by cycle t. It is a constant outside j's window.
//! `done(t)` is 1 if the plan takes at most t cycles, and the objective is `UB - sum of done(t)`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::milp::{Column, Model, Settings, Solution};
use crate::schedule::graph::block::Carried;
use crate::schedule::problem::{Plan, Problem};

/// A binary has a column, and at least one row of two coefficients.
const LEAST_ENTRIES_PER_BINARY: u128 = 4;
/// HiGHS's bound counts for models with at most this many binaries. `docs/design/schedule-streams.md` has
/// the experiment.
const MOST_TRUSTED_BINARIES: usize = 15_000;

/// A binary, or the constant that stands for it.
#[derive(Clone, Copy)]
enum Bit {
    Fixed(bool),
    Free(Column),
}

/// A place in a resource is taken from the issue of `first` until `cycles` after that of `last`.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) first: usize,
    pub(crate) last: usize,
    pub(crate) cycles: u32,
}

impl Use {
    pub(crate) fn of(instruction: usize, cycles: u32) -> Self {
        Self { first: instruction, last: instruction, cycles }
    }
}

struct Window {
    name: String,
    /// The cycles at which it is open whether the instruction has issued.
    cycles: Range<u32>,
    columns: Vec<Column>,
}

pub(crate) struct TimeIndexed {
    pub(crate) model: Model,
    windows: Vec<Window>,
    /// From a lower bound to `UB`.
    totals: Range<u32>,
    done_by: Vec<Column>,
    /// For each unit that must be free again within a trip: the cycle of its first use, and its uses.
    spans: Vec<(Column, Vec<Use>)>,
}

impl TimeIndexed {
    /// Each instruction has a name, and issues within `start..=end` of its window.
    pub(crate) fn new(windows: Vec<(String, Range<u32>)>, totals: Range<u32>) -> Result<Self, Error> {
        let binaries: u128 = windows.iter().map(|(_, cycles)| cycles.len() as u128).sum();
        Model::require_size(binaries * LEAST_ENTRIES_PER_BINARY + totals.len() as u128)?;
        let mut model = Model::new();
        model.add_constant(totals.end.into());
        let with_columns = |(name, cycles): (String, Range<u32>)| {
            let columns: Vec<_> =
                cycles.clone().map(|cycle| model.binary(format_args!("by_{name}_t{cycle}"))).collect();
            for (pair, cycle) in columns.windows(2).zip(cycles.start + 1..) {
                model.at_most(format_args!("stays_{name}_t{cycle}"), [(pair[0], 1.0), (pair[1], -1.0)], 0.0);
            }
            Window { name, cycles, columns }
        };
        let windows = windows.into_iter().map(with_columns).collect();
        let done_by: Vec<_> =
            totals.clone().map(|cycle| model.binary(format_args!("done_t{cycle}"))).collect();
        done_by.iter().for_each(|&column| model.set_cost(column, -1.0));
        Ok(Self { model, windows, totals, done_by, spans: Vec::new() })
    }

    /// Whether the instruction has issued by `cycle - earlier`.
    fn by(&self, instruction: usize, cycle: u32, earlier: u32) -> Bit {
        let window = &self.windows[instruction];
        match cycle.checked_sub(earlier + window.cycles.start) {
            None => Bit::Fixed(false),
            Some(offset) => {
                window.columns.get(offset as usize).map_or(Bit::Fixed(true), |&column| Bit::Free(column))
            }
        }
    }

    /// Leaves out a row that no choice could break.
    fn at_most(&mut self, name: impl Display, terms: &[(Bit, f64)], limit: f64) {
        let fixed: f64 =
            terms.iter().filter(|(bit, _)| matches!(bit, Bit::Fixed(true))).map(|(_, factor)| factor).sum();
        let free = terms.iter().filter_map(|&(bit, factor)| match bit {
            Bit::Free(column) => Some((column, factor)),
            Bit::Fixed(_) => None,
        });
        if fixed + free.clone().map(|(_, factor)| factor.max(0.0)).sum::<f64>() > limit {
            self.model.at_most(name, free, limit - fixed);
        }
    }

    /// `to` issues at least `cycles` after `from`. The windows must already allow for that.
    pub(crate) fn add_distance(&mut self, from: usize, to: usize, cycles: u32) -> Result<(), Error> {
        let name = format!("after_{}_{from}", self.windows[to].name);
        for cycle in self.windows[to].cycles.clone() {
            let terms = [(self.by(to, cycle, 0), 1.0), (self.by(from, cycle, cycles), -1.0)];
            self.at_most(format_args!("{name}_t{cycle}"), &terms, 0.0);
        }
        self.model.check_size()
    }

    /// The plan ends at least `cycles` after the instruction issues.
    pub(crate) fn add_tail(&mut self, instruction: usize, cycles: u32) -> Result<(), Error> {
        let name = format!("ends_{}", self.windows[instruction].name);
        for (index, total) in self.totals.clone().enumerate() {
            let terms = [(Bit::Free(self.done_by[index]), 1.0), (self.by(instruction, total, cycles), -1.0)];
            self.at_most(format_args!("{name}_t{total}"), &terms, 0.0);
        }
        self.model.check_size()
    }

    pub(crate) fn add_capacity(
        &mut self,
        name: &str,
        uses: impl Iterator<Item = Use>,
        capacity: usize,
    ) -> Result<(), Error> {
        let span =
            |one: &Use| self.windows[one.first].cycles.start..self.windows[one.last].cycles.end + one.cycles;
        let spans: Vec<_> = uses.map(|one| (span(&one), one)).collect();
        Model::require_size(spans.iter().map(|(span, _)| span.len() as u128).sum())?;
        let mut rows = BTreeMap::<u32, Vec<(Bit, f64)>>::new();
        for (span, Use { first, last, cycles }) in spans {
            for cycle in span {
                let terms = [(self.by(first, cycle, 0), 1.0), (self.by(last, cycle, cycles), -1.0)];
                rows.entry(cycle).or_default().extend(terms);
            }
        }
        for (cycle, terms) in rows.into_iter().filter(|(_, terms)| terms.len() > 2 * capacity) {
            self.at_most(format_args!("{name}_t{cycle}"), &terms, capacity as f64);
        }
        self.model.check_size()
    }

    /// `factor` times an instruction's issue cycle, as terms and a constant.
    fn time(&self, instruction: usize, factor: f64) -> (Vec<(Column, f64)>, f64) {
        let window = &self.windows[instruction];
        (
            window.columns.iter().map(|&column| (column, -factor)).collect(),
            factor * f64::from(window.cycles.end),
        )
    }

    /// The same for the objective.
    fn total(&self, factor: f64) -> (Vec<(Column, f64)>, f64) {
        (self.done_by.iter().map(|&column| (column, -factor)).collect(), factor * f64::from(self.totals.end))
    }

    fn add_sum(
        &mut self,
        name: impl Display,
        parts: Vec<(Vec<(Column, f64)>, f64)>,
        limit: f64,
    ) -> Result<(), Error> {
        let constant: f64 = parts.iter().map(|(_, constant)| constant).sum();
        self.model.at_most(name, parts.into_iter().flat_map(|(terms, _)| terms), limit - constant);
        self.model.check_size()
    }

    /// An edge from an earlier trip, where the objective is the period.
    pub(crate) fn add_carried(&mut self, number: usize, edge: &Carried) -> Result<(), Error> {
        let (latest, earliest) = (self.windows[edge.from].cycles.end, self.windows[edge.to].cycles.start);
        if i64::from(latest) + edge.distance(self.totals.start) <= i64::from(earliest) {
            return Ok(());
        }
        let mut parts = vec![self.total(-f64::from(edge.trips))];
        if edge.from != edge.to {
            parts.extend([self.time(edge.from, 1.0), self.time(edge.to, -1.0)]);
        }
        self.add_sum(format_args!("carried_{number}"), parts, -f64::from(edge.cycles))
    }

    /// All of these uses lie within one period, so that the next trip's first follows the last.
    pub(crate) fn add_span(&mut self, name: &str, uses: Vec<Use>) -> Result<(), Error> {
        let first = self.model.continuous(format_args!("first_{name}"), 0.0, self.totals.end.into());
        for &Use { first: user, cycles, .. } in &uses {
            let parts = vec![(vec![(first, 1.0)], 0.0), self.time(user, -1.0)];
            self.add_sum(format_args!("from_first_{user}"), parts, 0.0)?;
            let parts = vec![self.time(user, 1.0), (vec![(first, -1.0)], 0.0), self.total(-1.0)];
            self.add_sum(format_args!("within_trip_{user}"), parts, -f64::from(cycles))?;
        }
        self.spans.push((first, uses));
        Ok(())
    }

    /// The solution that stands for a plan of `total` cycles.
    pub(crate) fn solution(&self, issue_cycles: &[u32], total: u32) -> Solution {
        let mut solution = Solution::zeros(&self.model);
        for (window, &issued) in self.windows.iter().zip(issue_cycles) {
            for (cycle, &column) in window.cycles.clone().zip(&window.columns) {
                solution[column] = (cycle >= issued).into();
            }
        }
        for (cycle, &column) in self.totals.clone().zip(&self.done_by) {
            solution[column] = (cycle >= total).into();
        }
        for (first, uses) in &self.spans {
            solution[*first] = uses.iter().map(|one| issue_cycles[one.first]).min().unwrap_or(0).into();
        }
        solution
    }

    /// Solves the model, and hands the run its plan and, where HiGHS is trusted, its bound. `to_plan`
    /// gets the instructions in the order of issue.
    pub(crate) fn solve(
        &self,
        run: &Run<Problem>,
        start: Solution,
        to_plan: impl Fn(Vec<usize>) -> Plan,
    ) -> Result<(), Error> {
        let is_trusted = self.model.column_count() <= MOST_TRUSTED_BINARIES;
        // On these models presolve takes many times longer than the solve that it prepares.
        let settings = Settings { start: Some(start), presolve: false, is_trusted, ..Settings::default() };
        let answer = self.model.solve(&settings, run.budget())?;
        if let Some(solution) = &answer.solution {
            let mut order: Vec<_> = (0..self.windows.len()).collect();
            order.sort_by_cached_key(|&instruction| {
                let window = &self.windows[instruction];
                window.cycles.start as usize
                    + window.columns.iter().filter(|&&column| !solution.is_set(column)).count()
            });
            run.offer(to_plan(order));
        }
        match (answer.whole_bound(), Evidence::of_highs(&answer)) {
            (Some(bound), Some(evidence)) => _ = run.raise_bound(bound, evidence),
            (Some(_), None) if !run.is_settled() => run.note(format_args!(
                "HiGHS's bound is not counted, since the model has over {MOST_TRUSTED_BINARIES} binaries"
            )),
            _ => {}
        }
        Ok(())
    }
}
