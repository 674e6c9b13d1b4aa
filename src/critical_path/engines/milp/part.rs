//! The columns and rows of one grid and transport.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::builder::{Builder, Terms};
use crate::Error;
use crate::critical_path::bound::StageBounds;
use crate::critical_path::model::choices::Total;
use crate::critical_path::model::grid::Grid;
use crate::critical_path::model::index::{BlockId, Stage, Supernode};
use crate::critical_path::problem::Plan;
use crate::critical_path::scenario::{MessageCost, Owners, Scenario};
use crate::milp::{Column, Solution};

/// The columns of one grid and transport.
pub(super) struct Part<'a> {
    scenario: Scenario<'a>,
    /// The corner of the scenario's grid that is modelled.
    grid: Grid,
    /// Sets the names of one part apart from those of the others.
    prefix: String,
    pub(super) used: Column,
    rows: Vec<Vec<Column>>,
    cols: Vec<Vec<Column>>,
    /// By block, then rank.
    on: Vec<Vec<Column>>,
}

pub(super) fn add_use(builder: &mut Builder, scenario: &Scenario, is_start: bool) -> Column {
    builder.binary(format_args!("use_{}_{}", scenario.grid, scenario.transport.name), is_start)
}

impl<'a> Part<'a> {
    pub(super) fn add(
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
            let names = graph.lead_blocks().rev().map(|block| (block.index(), part.block_name(block)));
            let chosen = builder.choices(names, grid.ranks(), used, start.cloned());
            part.on =
                graph.block_ids().map(|block| chosen[&graph.lead_block(block).index()].clone()).collect();
        } else {
            part.add_grid_layout(builder, start.map(|owners| scenario.plan(owners)))?;
        }
        let mut bounds = StageBounds::new(scenario);
        graph.stages().try_for_each(|stage| part.add_stage(builder, stage, &mut bounds))?;
        Ok(part)
    }

    fn block_name(&self, block: BlockId) -> String {
        let [col, row] = self.scenario.graph.place_of(block);
        format!("{}on_{col}_{row}", self.prefix)
    }

    fn add_grid_layout(&mut self, builder: &mut Builder, start: Option<Plan>) -> Result<(), Error> {
        let (graph, grid, prefix) = (self.scenario.graph, self.grid, &self.prefix);
        let names = |kind: &'static str| {
            (0..graph.lead_count()).rev().map(move |node| (node, format!("{prefix}{kind}_{node}")))
        };
        let (rows, cols) = start.map(|plan| (plan.rows, plan.cols)).unzip();
        let by_supernode = |chosen: BTreeMap<usize, Vec<Column>>| {
            graph.supernodes().map(|node| chosen[&(graph.index_of(node) as usize)].clone()).collect()
        };
        self.rows = by_supernode(builder.choices(names("row"), grid.rows, self.used, rows));
        self.cols = by_supernode(builder.choices(names("col"), grid.cols, self.used, cols));
        for block in graph.block_ids() {
            if graph.lead_block(block) != block {
                self.on.push(self.on[graph.lead_block(block)].clone());
                continue;
            }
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
        let unit = builder.unit;
        let (mut cost, mut longest) = (Terms::new(), 0.0);
        for (kind, message_cost, own, others) in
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
            cost.extend(add_message_cost(builder, &name, message_cost, &messages, most as u32)?);
            longest += unit.of(message_cost.ns(most as u32));
        }
        if longest == 0.0 {
            return Ok((Vec::new(), 0.0));
        }
        let (name, start_cost) = (format!("{prefix}pays_{}", node.0), builder.value(&cost));
        let share = |(rank, &on): (usize, &Column)| {
            let pays = builder.continuous(
                format_args!("{name}_{rank}"),
                longest,
                start_cost * builder.value(&[(on, 1.0)]),
            );
            builder.model.at_most(format_args!("{name}_{rank}"), [(pays, 1.0), (on, -longest)], 0.0);
            pays
        };
        let shares: Vec<_> = self.on[diagonal].iter().enumerate().map(share).collect();
        builder.model.at_most(name, cost.into_iter().chain(shares.iter().map(|&pays| (pays, -1.0))), 0.0);
        Ok((shares, longest))
    }

    fn add_stage(&self, builder: &mut Builder, stage: Stage, bounds: &mut StageBounds) -> Result<(), Error> {
        let (scenario, graph, prefix) = (&self.scenario, self.scenario.graph, &self.prefix);
        let unit = builder.unit;
        let (bound, overhead_ns, ranks) =
            (bounds.of(stage), scenario.transport.level_overhead_ns, 0..self.grid.ranks() as usize);
        let level = |blocks: Vec<BlockId>, least_ns: f64| {
            let load = |rank: usize| {
                blocks.iter().map(move |&block| (self.on[block][rank], unit.of(scenario.block_ns(block))))
            };
            let loads =
                ranks.clone().map(|rank| load(rank).chain([(self.used, unit.of(overhead_ns))]).collect());
            let longest =
                unit.of(overhead_ns + blocks.iter().map(|&block| scenario.block_ns(block)).sum::<f64>());
            (loads.chain([vec![(self.used, unit.of(overhead_ns + least_ns))]]).collect_vec(), longest)
        };
        let members = graph.members(stage);
        let paid: Vec<_> = members.iter().map(|&node| self.add_messages(builder, node)).try_collect()?;
        let comm =
            |rank: usize| paid.iter().filter_map(|(shares, _)| Some((*shares.get(rank)?, 1.0))).collect();
        let comm = (ranks.clone().map(comm).collect_vec(), paid.iter().map(|(_, longest)| longest).sum());
        let solve = level(members.iter().map(|&node| graph.diagonal(node)).collect(), bound.solve_ns);
        let mut times = match scenario.problem.total {
            Total::NoOverlap => vec![("solve", solve), ("comm", comm)],
            Total::Overlap => vec![("solve", ([solve.0, comm.0].concat(), solve.1.max(comm.1)))],
        };
        if graph.has_updates(stage) {
            times.push(("update", level(graph.updates(stage).collect(), bound.update_ns())));
        }
        let mut total = vec![(self.used, -unit.of(bound.total_ns))];
        for (kind, (sums, longest)) in times {
            // Twice the most, so that rounding cannot cut off the layout that reaches it.
            let time = builder.maximum(format_args!("{prefix}{kind}_{}", stage.0), 2.0 * longest, sums)?;
            builder.model.set_cost(time, 1.0);
            total.push((time, 1.0));
        }
        builder.model.at_least(format_args!("{prefix}formula_{}", stage.0), total, 0.0);
        Ok(())
    }

    pub(super) fn plan(&self, solution: &Solution) -> Plan {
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
fn add_message_cost(
    builder: &mut Builder,
    name: &str,
    message_cost: MessageCost,
    messages: &[Column],
    most: u32,
) -> Result<Terms, Error> {
    let unit = builder.unit;
    let each = |factor: f64| messages.iter().map(move |&message| (message, factor));
    let any = builder.maximum(format_args!("{name}_any"), 1.0, each(1.0).map(|term| vec![term]).collect())?;
    if !message_cost.is_tree {
        return Ok(each(unit.of(message_cost.step_ns))
            .chain([(any, unit.of(message_cost.opening_ns))])
            .collect());
    }
    let (mut cost, count) =
        (vec![(any, unit.of(message_cost.ns(1)))], builder.value(&each(1.0).collect_vec()));
    for reach in (1..u32::BITS).map(|depth| 1 << depth).take_while(|&reach| reach < most) {
        let name = format!("{name}_over_{reach}");
        let over = builder.binary(&name, count > f64::from(reach));
        builder.model.at_most(name, each(1.0).chain([(over, -f64::from(most - reach))]), reach.into());
        cost.push((over, unit.of(message_cost.step_ns)));
    }
    Ok(cost)
}
