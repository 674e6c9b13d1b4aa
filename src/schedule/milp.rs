//! The time-indexed integer model.
//!
//! Given a plan of `UB` cycles, `by(j, t)` is 1 if step j has issued by cycle t. It is 0 before
//! `head(j)` and 1 from `UB - tail(j)`. `done(t)` is 1 if all is done by t, for `LB <= t < UB`.
//!
//! ```text
//! minimise  UB - sum of done(t)
//! by(j, t-1) <= by(j, t)
//! by(j, t)   <= by(i, t - distance(i, j))
//! done(t)    <= by(j, t - latency(j))                  where no successor implies it
//! sum of busy(j, t) <= 1                               busy = by(j, t) - by(j+1, t) if j holds,
//!                                                      else by(j, t) - by(j, t-1)
//! sum of by(j, t) - by(j, t - latency(j)) <= capacity  over the users of each resource
//! ```

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use super::clock::Clock;
use super::graph::{Edge, Graph, StepId};
use super::problem::{Plan, Problem};
use crate::driver::run::Run;
use crate::milp::{Column, Model, Settings, Solution};
use crate::{BoundBy, Error};

/// A binary has a column, and at least one row of two coefficients.
const LEAST_ENTRIES_PER_BINARY: u128 = 4;
/// The most that the swap search spends before HiGHS starts.
const START_WORK: u64 = 100_000;
const START_SHARE: f64 = 0.25;

/// A binary, or the constant that stands for it.
#[derive(Clone, Copy)]
enum Bit {
    Fixed(bool),
    Free(Column),
}

pub(super) struct Encoding<'a> {
    graph: &'a Graph,
    pub(super) model: Model,
    /// By step, from its head on.
    issued_by: Vec<Vec<Column>>,
    done_by: Vec<(u32, Column)>,
}

impl<'a> Encoding<'a> {
    /// `cycles` runs from a lower bound to the cost of a plan.
    pub(super) fn new(problem: &Problem, graph: &'a Graph, cycles: Range<u32>) -> Result<Self, Error> {
        let window = |id: StepId| graph[id].head..cycles.end - graph[id].tail;
        let binaries = binary_count(graph, cycles.end);
        Model::require_size(binaries * LEAST_ENTRIES_PER_BINARY + cycles.len() as u128)?;
        let name = |id: StepId| format!("{}_{}", problem.streams[graph[id].stream].name, graph.position(id));

        let mut model = Model::new();
        model.add_constant(cycles.end.into());
        let mut columns = |id| {
            let name = name(id);
            window(id).map(|cycle| model.binary(format_args!("by_{name}_t{cycle}"))).collect()
        };
        let issued_by = graph.step_ids().map(&mut columns).collect();
        let done_by: Vec<_> =
            cycles.clone().map(|cycle| (cycle, model.binary(format_args!("done_t{cycle}")))).collect();
        done_by.iter().for_each(|&(_, column)| model.set_cost(column, -1.0));
        let mut encoding = Self { graph, model, issued_by, done_by };

        let mut ends_by_itself = vec![true; graph.steps.len()];
        for id in graph.step_ids().rev() {
            encoding.add_step(id, &name(id), ends_by_itself[id.index()]);
            for edge in graph.edges(id) {
                ends_by_itself[edge.from.index()] &= graph[edge.from].latency > edge.cycles + graph[id].tail;
            }
            encoding.model.check_size()?;
        }
        let slot_uses =
            graph.step_ids().map(|id| if graph[id].hold { (id, id.next(), 0) } else { (id, id, 1) });
        encoding.add_capacity("issue", slot_uses, 1)?;
        for resource in &graph.resources {
            let uses = resource.users.iter().map(|&id| (id, id, graph[id].latency));
            encoding.add_capacity(&resource.name, uses, resource.capacity)?;
        }
        Ok(encoding)
    }

    /// The cycles at which it is open whether the step has issued.
    fn window(&self, id: StepId) -> Range<u32> {
        self.graph[id].head..self.graph[id].head + self.issued_by[id.index()].len() as u32
    }

    /// Whether the step has issued by `cycle - earlier`.
    fn by(&self, id: StepId, cycle: u32, earlier: u32) -> Bit {
        match cycle.checked_sub(earlier + self.graph[id].head) {
            None => Bit::Fixed(false),
            Some(offset) => self.issued_by[id.index()]
                .get(offset as usize)
                .map_or(Bit::Fixed(true), |&column| Bit::Free(column)),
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

    fn implies(&mut self, name: impl Display, premise: Bit, consequence: Bit) {
        self.at_most(name, &[(premise, 1.0), (consequence, -1.0)], 0.0);
    }

    fn add_step(&mut self, id: StepId, name: &str, ends_by_itself: bool) {
        let graph = self.graph;
        for cycle in self.window(id) {
            let issued = self.by(id, cycle, 0);
            self.implies(format_args!("stays_{name}_t{cycle}"), self.by(id, cycle, 1), issued);
            for Edge { from, cycles } in graph.edges(id) {
                let before = graph.position(from);
                self.implies(
                    format_args!("after_{name}_{before}_t{cycle}"),
                    issued,
                    self.by(from, cycle, cycles),
                );
            }
        }
        for index in (0..self.done_by.len()).filter(|_| ends_by_itself) {
            let (cycle, done) = self.done_by[index];
            self.implies(
                format_args!("ends_{name}_t{cycle}"),
                Bit::Free(done),
                self.by(id, cycle, graph[id].latency),
            );
        }
    }

    /// Each use lasts from its first step's issue until so many cycles after its second step's.
    fn add_capacity(
        &mut self,
        name: &str,
        uses: impl Iterator<Item = (StepId, StepId, u32)>,
        capacity: usize,
    ) -> Result<(), Error> {
        let spans: Vec<_> =
            uses.map(|one| (self.window(one.0).start..self.window(one.1).end + one.2, one)).collect();
        Model::require_size(spans.iter().map(|(span, _)| span.len() as u128).sum())?;
        let mut rows = BTreeMap::<u32, Vec<(Bit, f64)>>::new();
        for (span, (first, second, cycles)) in spans {
            for cycle in span {
                let terms = [(self.by(first, cycle, 0), 1.0), (self.by(second, cycle, cycles), -1.0)];
                rows.entry(cycle).or_default().extend(terms);
            }
        }
        for (cycle, terms) in rows.into_iter().filter(|(_, terms)| terms.len() > 2 * capacity) {
            self.at_most(format_args!("{name}_t{cycle}"), &terms, capacity as f64);
        }
        self.model.check_size()
    }

    fn encode(&self, plan: &Plan) -> Solution {
        let clock = Clock::after(self.graph, &self.graph.turns_of(plan));
        let mut solution = Solution::zeros(&self.model);
        for id in self.graph.step_ids() {
            for (cycle, &column) in self.window(id).zip(&self.issued_by[id.index()]) {
                solution[column] = (cycle >= clock.issue_cycle(id)).into();
            }
        }
        for &(cycle, column) in &self.done_by {
            solution[column] = (cycle >= clock.end().plain).into();
        }
        solution
    }

    fn decode(&self, solution: &Solution) -> Plan {
        let mut steps: Vec<_> = self.graph.step_ids().collect();
        steps.sort_by_cached_key(|&id| {
            let waits = self.issued_by[id.index()].iter().filter(|&&column| !solution.is_set(column));
            self.graph[id].head as usize + waits.count()
        });
        Plan::new(steps.into_iter().map(|id| self.graph[id].stream).collect())
    }
}

/// Of the model for a plan with this many cycles.
pub(super) fn binary_count(graph: &Graph, cycles: u32) -> u128 {
    graph.steps.iter().map(|step| u128::from(cycles - step.tail - step.head)).sum()
}

/// A better plan makes a smaller model.
pub(super) fn improve_start(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    super::swap::anneal_best(&run.with_budget(run.budget().part(START_SHARE)), graph, 0, START_WORK);
    Ok(())
}

/// The model starts a cycle below the known bound. So it has an objective even where the plan is
/// optimal already, and HiGHS proves that for itself.
pub(super) fn encode_gap<'a>(run: &Run<Problem>, graph: &'a Graph) -> Result<Encoding<'a>, Error> {
    let Range { start, end } = super::gap(run);
    Encoding::new(run.problem(), graph, start.saturating_sub(1)..end)
}

/// Hands the gap to HiGHS, from the best plan so far.
pub(super) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let Some(start) = run.best() else { return Ok(()) };
    let Some(encoding) = run.unless_beyond_highs(encode_gap(run, graph))? else { return Ok(()) };
    // On these models presolve takes many times longer than the solve that it prepares.
    let settings = Settings { start: Some(encoding.encode(&start)), presolve: false, ..Settings::default() };
    let answer = encoding.model.solve(&settings, run.budget())?;
    if let Some(solution) = &answer.solution {
        run.offer(encoding.decode(solution));
    }
    if let Some(bound) = answer.whole_bound() {
        run.raise_bound(bound, BoundBy::Milp);
    }
    Ok(())
}
