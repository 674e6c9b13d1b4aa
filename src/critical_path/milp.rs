//! The layout as an integer model, in microseconds.
//!
//! | column | meaning |
//! |---|---|
//! | `use` | this grid and transport are chosen; every constant of their part is multiplied by it |
//! | `row[k,p]`, `col[k,q]` | supernode `k` has process row `p`, process column `q` |
//! | `on[j,i,r]` | the block at col `j`, row `i` is on rank `r`; binary only in a free layout |
//! | `bcast[k,n]`, `reduce[k,n]` | the `n`-th block of `k`, or its `n`-th rank, needs a message |
//! | `.._any`, `.._over` | there is a message; there are more than 2, 4, 8, ... |
//! | `pays[k,r]` | what rank `r` pays for the messages of `k` |
//! | `solve[s]`, `comm[s]`, `update[s]` | the busiest rank's times in stage `s` |
//!
//! With a block-cyclic layout only `use` is left, with each choice's time as its cost.

use std::fmt::Display;

use itertools::Itertools;

use super::bound::Floors;
use super::field::{self, Field};
use super::index::{BlockId, Stage, Supernode};
use super::scenario::{Owners, Scenario, Tariff};
use super::{Grid, Layout, Plan, Problem, Total, check, cyclic};
use crate::milp::{Column, Model, Settings, Solution};
use crate::run::Run;
use crate::{BoundBy, Error, ErrorKind};

const NS_PER_US: f64 = 1e3;
const US_PER_S: f64 = 1e6;
/// HiGHS takes no smaller coefficient. Leaving out such a time only weakens the bound.
const LEAST_US: f64 = 2e-9;

type Terms = Vec<(Column, f64)>;

fn us(ns: f64) -> f64 {
    Some(ns / NS_PER_US).filter(|&us| us >= LEAST_US).unwrap_or(0.0)
}

/// A model, with the value that each column has in the starting plan.
#[derive(Default)]
struct Builder {
    model: Model,
    start: Vec<(Column, f64)>,
}

impl Builder {
    fn starting_at(&mut self, column: Column, value: f64) -> Column {
        self.start.push((column, value));
        column
    }

    fn value(&self, terms: &[(Column, f64)]) -> f64 {
        terms.iter().map(|&(column, factor)| factor * self.start[column.index()].1).sum()
    }

    fn binary(&mut self, name: impl Display, is_set: bool) -> Column {
        let column = self.model.binary(name);
        self.starting_at(column, f64::from(is_set))
    }

    fn continuous(&mut self, name: impl Display, most: f64, value: f64) -> Column {
        let column = self.model.continuous(name, 0.0, most);
        self.starting_at(column, value)
    }

    /// A column that is at least each of these sums.
    fn maximum(&mut self, name: impl Display, most: f64, sums: Vec<Terms>) -> Result<Column, Error> {
        let value = sums.iter().map(|sum| self.value(sum)).fold(0.0, f64::max);
        let column = self.continuous(&name, most, value);
        for (index, sum) in sums.into_iter().enumerate() {
            self.model.at_most(format_args!("{name}_{index}"), sum.into_iter().chain([(column, -1.0)]), 0.0);
        }
        self.model.check_size().map(|()| column)
    }

    fn sum_to(&mut self, name: impl Display, parts: impl IntoIterator<Item = Column>, whole: Column) {
        self.model.equal(name, parts.into_iter().map(|part| (part, 1.0)).chain([(whole, -1.0)]), 0.0);
    }

    /// One binary per item and label. Labels are all alike, so they appear in the items' order;
    /// `start` is renumbered to match.
    fn choices(
        &mut self,
        names: impl Iterator<Item = (usize, String)>,
        labels: u32,
        used: Column,
        start: Option<Vec<u32>>,
    ) -> Vec<Vec<Column>> {
        let (mut seen, mut all) = (Vec::new(), Vec::new());
        for (position, (item, name)) in (0..).zip(names) {
            let chosen = start.as_ref().map(|start| {
                seen.iter().position(|&label| label == start[item]).unwrap_or_else(|| {
                    seen.push(start[item]);
                    seen.len() - 1
                }) as u32
            });
            let binary = |label| self.binary(format_args!("{name}_{label}"), chosen == Some(label));
            let columns: Vec<_> = (0..labels).map(binary).collect();
            columns.iter().skip(position + 1).for_each(|&unused| self.model.set_bounds(unused, 0.0, 0.0));
            self.sum_to(name, columns.iter().copied(), used);
            all.push((item, columns));
        }
        all.into_iter().sorted().map(|(_, columns)| columns).collect()
    }
}

/// The columns of one grid and transport.
struct Part<'a> {
    scenario: Scenario<'a>,
    /// The corner of the scenario's grid that is modelled.
    grid: Grid,
    /// Sets the names of one part apart from those of the others.
    prefix: String,
    used: Column,
    rows: Vec<Vec<Column>>,
    cols: Vec<Vec<Column>>,
    /// By block, then rank.
    on: Vec<Vec<Column>>,
}

fn add_use(builder: &mut Builder, scenario: &Scenario, is_start: bool) -> Column {
    builder.binary(format_args!("use_{}_{}", scenario.grid, scenario.transport.name), is_start)
}

impl<'a> Part<'a> {
    fn add(
        builder: &mut Builder,
        scenario: Scenario<'a>,
        prefix: String,
        start: Option<&Owners>,
    ) -> Result<Self, Error> {
        let (graph, grid) = (scenario.graph, scenario.usable_grid());
        let used = add_use(builder, &scenario, start.is_some());
        let mut part =
            Self { scenario, grid, prefix, used, rows: Vec::new(), cols: Vec::new(), on: Vec::new() };
        if scenario.is_free() {
            let names =
                (0..graph.blocks().len()).rev().map(|block| (block, part.block_name(BlockId(block as u32))));
            part.on = builder.choices(names, grid.ranks(), used, start.cloned());
        } else {
            part.add_grid_layout(builder, start.map(|owners| scenario.plan(owners)))?;
        }
        let mut floors = Floors::new(scenario);
        graph.stages().try_for_each(|stage| part.add_stage(builder, stage, &mut floors))?;
        Ok(part)
    }

    fn block_name(&self, block: BlockId) -> String {
        let block = self.scenario.graph.blocks()[block];
        format!("{}on_{}_{}", self.prefix, block.col, block.row)
    }

    fn add_grid_layout(&mut self, builder: &mut Builder, start: Option<Plan>) -> Result<(), Error> {
        let (graph, grid, prefix) = (self.scenario.graph, self.grid, &self.prefix);
        let names = |kind: &'static str| {
            (0..graph.supernode_count()).rev().map(move |node| (node, format!("{prefix}{kind}_{node}")))
        };
        let (rows, cols) = start.map(|plan| (plan.rows, plan.cols)).unzip();
        self.rows = builder.choices(names("row"), grid.rows, self.used, rows);
        self.cols = builder.choices(names("col"), grid.cols, self.used, cols);
        for block in (0..graph.blocks().len() as u32).map(BlockId) {
            let (rows, cols) = (&self.rows[graph.row_of(block)], &self.cols[graph.column_of(block)]);
            if grid.rows == 1 || grid.cols == 1 {
                self.on.push(if grid.rows == 1 { cols } else { rows }.clone());
                continue;
            }
            let name = self.block_name(block);
            let product = |(rank, (&row, &col))| {
                let value = builder.value(&[(row, 1.0)]) * builder.value(&[(col, 1.0)]);
                builder.continuous(format_args!("{name}_{rank}"), 1.0, value)
            };
            let on: Vec<_> = rows.iter().cartesian_product(cols).enumerate().map(product).collect();
            for (index, (ranks, &row)) in on.chunks(cols.len()).zip(rows).enumerate() {
                builder.sum_to(format_args!("{name}_row_{index}"), ranks.iter().copied(), row);
            }
            for (index, &col) in cols.iter().enumerate() {
                builder.sum_to(
                    format_args!("{name}_col_{index}"),
                    on[index..].iter().copied().step_by(cols.len()),
                    col,
                );
            }
            self.on.push(on);
            builder.model.check_size()?;
        }
        Ok(())
    }

    /// What each rank pays for a supernode's messages, and the most that this can be.
    fn add_messages(&self, builder: &mut Builder, node: Supernode) -> Result<(Vec<Column>, f64), Error> {
        let (scenario, graph, prefix) = (&self.scenario, self.scenario.graph, &self.prefix);
        let by_row =
            |block| if scenario.is_free() { &self.on[block] } else { &self.rows[graph.row_of(block)] };
        let by_col =
            |block| if scenario.is_free() { &self.on[block] } else { &self.cols[graph.column_of(block)] };
        let diagonal = graph.diagonal(node);
        let sides = [
            (
                "bcast",
                scenario.broadcast(node),
                by_row(diagonal),
                graph.column(node).map(by_row).collect_vec(),
            ),
            (
                "reduce",
                scenario.reduction(node),
                by_col(diagonal),
                graph.row(node).iter().copied().map(by_col).collect(),
            ),
        ];
        let (mut cost, mut most_us) = (Terms::new(), 0.0);
        for (kind, tariff, own, others) in
            sides.into_iter().filter(|side| side.2.len() > 1 && !side.3.is_empty())
        {
            let name = format!("{prefix}{kind}_{}", node.0);
            let differs = |other: &Vec<Column>, label: usize| vec![(other[label], 1.0), (own[label], -1.0)];
            let reasons: Vec<Vec<Terms>> = match scenario.counts_ranks() {
                true => (0..own.len())
                    .map(|label| others.iter().map(|other| differs(other, label)).collect())
                    .collect(),
                false => others
                    .iter()
                    .map(|other| (0..own.len()).map(|label| differs(other, label)).collect())
                    .collect(),
            };
            let message = |(index, sums)| builder.maximum(format_args!("{name}_{index}"), 1.0, sums);
            let messages: Vec<_> = reasons.into_iter().enumerate().map(message).try_collect()?;
            let most = if scenario.counts_ranks() { others.len().min(own.len() - 1) } else { others.len() };
            cost.extend(add_tariff(builder, &name, tariff, &messages, most as u32)?);
            most_us += us(tariff.ns(most as u32));
        }
        if most_us == 0.0 {
            return Ok((Vec::new(), 0.0));
        }
        let (name, cost_us) = (format!("{prefix}pays_{}", node.0), builder.value(&cost));
        let share = |(rank, &on): (usize, &Column)| {
            let pays = builder.continuous(
                format_args!("{name}_{rank}"),
                most_us,
                cost_us * builder.value(&[(on, 1.0)]),
            );
            builder.model.at_most(format_args!("{name}_{rank}"), [(pays, 1.0), (on, -most_us)], 0.0);
            pays
        };
        let shares: Vec<_> = self.on[diagonal].iter().enumerate().map(share).collect();
        builder.model.at_most(name, cost.into_iter().chain(shares.iter().map(|&pays| (pays, -1.0))), 0.0);
        Ok((shares, most_us))
    }

    fn add_stage(&self, builder: &mut Builder, stage: Stage, floors: &mut Floors) -> Result<(), Error> {
        let (scenario, graph, prefix) = (&self.scenario, self.scenario.graph, &self.prefix);
        let (floor, overhead_ns, ranks) =
            (floors.of(stage), scenario.transport.level_overhead_ns, 0..self.grid.ranks() as usize);
        let level = |blocks: Vec<BlockId>, floor_ns: f64| {
            let load = |rank: usize| {
                blocks.iter().map(move |&block| (self.on[block][rank], us(scenario.block_ns(block))))
            };
            let loads = ranks.clone().map(|rank| load(rank).chain([(self.used, us(overhead_ns))]).collect());
            let most_us = us(overhead_ns + blocks.iter().map(|&block| scenario.block_ns(block)).sum::<f64>());
            (loads.chain([vec![(self.used, us(overhead_ns + floor_ns))]]).collect_vec(), most_us)
        };
        let members = graph.members(stage);
        let paid: Vec<_> = members.iter().map(|&node| self.add_messages(builder, node)).try_collect()?;
        let comm =
            |rank: usize| paid.iter().filter_map(|(shares, _)| Some((*shares.get(rank)?, 1.0))).collect();
        let comm = (ranks.clone().map(comm).collect_vec(), paid.iter().map(|(_, most_us)| most_us).sum());
        let solve = level(members.iter().map(|&node| graph.diagonal(node)).collect(), floor.solve_ns);
        let mut times = match scenario.problem.total {
            Total::NoOverlap => vec![("solve", solve), ("comm", comm)],
            Total::Overlap => vec![("solve", ([solve.0, comm.0].concat(), solve.1.max(comm.1)))],
        };
        if stage.index() + 1 < graph.stage_count() {
            times.push(("update", level(graph.updates(stage).collect(), floor.update_ns())));
        }
        let mut total = vec![(self.used, -us(floor.total_ns))];
        for (kind, (sums, most_us)) in times {
            // Twice the most, so that rounding cannot cut off the layout that reaches it.
            let time = builder.maximum(format_args!("{prefix}{kind}_{}", stage.0), 2.0 * most_us, sums)?;
            builder.model.set_cost(time, 1.0);
            total.push((time, 1.0));
        }
        builder.model.at_least(format_args!("{prefix}floor_{}", stage.0), total, 0.0);
        Ok(())
    }

    fn plan(&self, solution: &Solution) -> Plan {
        let label = |columns: &Vec<Column>| {
            columns.iter().position(|&column| solution.is_set(column)).unwrap_or(0) as u32
        };
        self.scenario.plan(&match self.scenario.is_free() {
            true => self.on.iter().map(label).collect(),
            false => self.scenario.owners_by(|node| label(&self.rows[node]), |node| label(&self.cols[node])),
        })
    }
}

/// The cost of up to `most` of these messages.
fn add_tariff(
    builder: &mut Builder,
    name: &str,
    tariff: Tariff,
    messages: &[Column],
    most: u32,
) -> Result<Terms, Error> {
    let each = |factor: f64| messages.iter().map(move |&message| (message, factor));
    let any = builder.maximum(format_args!("{name}_any"), 1.0, each(1.0).map(|term| vec![term]).collect())?;
    if !tariff.is_tree {
        return Ok(each(us(tariff.step_ns)).chain([(any, us(tariff.opening_ns))]).collect());
    }
    let (mut cost, count) = (vec![(any, us(tariff.ns(1)))], builder.value(&each(1.0).collect_vec()));
    for reach in (1..u32::BITS).map(|depth| 1 << depth).take_while(|&reach| reach < most) {
        let name = format!("{name}_over_{reach}");
        let over = builder.binary(&name, count > f64::from(reach));
        builder.model.at_most(name, each(1.0).chain([(over, -f64::from(most - reach))]), reach.into());
        cost.push((over, us(tariff.step_ns)));
    }
    Ok(cost)
}

/// Refuses a model whose `on` columns and their rows alone are too many.
fn require_size(scenarios: &[Scenario]) -> Result<(), Error> {
    let entries = |scenario: &Scenario| {
        4 * scenario.graph.blocks().len() as u128 * u128::from(scenario.usable_grid().ranks())
    };
    Model::require_size(scenarios.iter().map(entries).sum())
}

fn layout_model<'a>(
    scenarios: &[Scenario<'a>],
    start: Option<&Plan>,
) -> Result<(Builder, Vec<Part<'a>>), Error> {
    require_size(scenarios)?;
    let (mut builder, mut parts) = (Builder::default(), Vec::new());
    for (index, &scenario) in scenarios.iter().enumerate() {
        let start =
            start.filter(|plan| plan.grid == scenario.grid && plan.transport == scenario.transport.name);
        let owners = start.and_then(|plan| check::owners(scenario.problem, plan).ok());
        let prefix = if scenarios.len() == 1 { String::new() } else { format!("c{index}_") };
        parts.push(Part::add(&mut builder, scenario, prefix, owners.as_ref())?);
    }
    builder.model.equal("one_choice", parts.iter().map(|part| (part.used, 1.0)), 1.0);
    Ok((builder, parts))
}

fn cyclic_model(choices: &[cyclic::Priced]) -> Model {
    let mut builder = Builder::default();
    let used = choices.iter().map(|choice| add_use(&mut builder, &choice.scenario, false)).collect_vec();
    used.iter()
        .zip(choices)
        .for_each(|(&used, choice)| builder.model.set_cost(used, choice.total_ns / NS_PER_US));
    builder.model.equal("one_choice", used.iter().map(|&used| (used, 1.0)), 1.0);
    builder.model
}

pub(super) fn model(problem: &Problem) -> Result<Model, Error> {
    problem.refuse_faults()?;
    Ok(match problem.layout {
        Layout::Cyclic => cyclic_model(&cyclic::prices(problem)?.flatten().collect_vec()),
        _ => layout_model(&field::scenarios(problem)?, None)?.0.model,
    })
}

pub(super) fn solve(run: &Run<Problem>) -> Result<(), Error> {
    let solved = if run.problem().layout == Layout::Cyclic { solve_cyclic(run) } else { solve_layout(run) };
    match solved {
        Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Solver) => {
            run.note(format_args!("HiGHS did not run: {error}"));
            Ok(())
        }
        other => other,
    }
}

fn solve_cyclic(run: &Run<Problem>) -> Result<(), Error> {
    if let Some(choices) = cyclic::offer_fastest(run)? {
        let answer = cyclic_model(&choices).solve(&Settings::default(), run.budget())?;
        answer.bound().map(|bound_us| run.raise_bound(bound_us / US_PER_S, BoundBy::Milp));
    }
    Ok(())
}

fn solve_layout(run: &Run<Problem>) -> Result<(), Error> {
    let (field, best) = (Field::open(run)?, run.best());
    let is_wanted = |scenario: &Scenario| {
        let is = |grid: Grid, transport: &str| grid == scenario.grid && transport == scenario.transport.name;
        field.candidates.iter().any(|open| is(open.scenario.grid, &open.scenario.transport.name))
            || best.as_ref().is_some_and(|plan| is(plan.grid, &plan.transport))
    };
    // The best plan's own grid and transport stay in, so that HiGHS has a start to be held to.
    let (problem, graph) = (run.problem(), run.problem().factor.graph()?);
    let all = problem.processes.grids().into_iter().cartesian_product(&problem.transports);
    let scenarios = all
        .map(|(grid, transport)| Scenario { problem, graph, grid, transport })
        .filter(is_wanted)
        .collect_vec();
    let (Builder { model, start: values }, parts) = layout_model(&scenarios, best.as_ref())?;
    let mut start = Solution::zeros(&model);
    values.into_iter().for_each(|(column, value)| start[column] = value);
    let answer = model.solve(&Settings { start: Some(start), ..Settings::default() }, run.budget())?;
    if let Some(solution) = &answer.solution {
        parts
            .iter()
            .filter(|part| solution.is_set(part.used))
            .for_each(|part| _ = run.offer(part.plan(solution)));
    }
    if let Some(bound_us) = answer.bound().filter(|_| !run.is_settled()) {
        run.raise_bound(bound_us / US_PER_S, BoundBy::Milp);
    }
    Ok(())
}
