//! Decides whether a plan is one of the problem's, and prices it.

use indexmap::IndexMap;

use super::model::choices::Layout;
use super::model::graph::BlockGraph;
use super::model::metrics::Metrics;
use super::model::price;
use super::model::price::{LevelTime, Traffic};
use super::model::transport::Transport;
use super::problem::{Plan, Problem};
use crate::{Checked, Violation};

pub(crate) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let (graph, transport) = (problem.factor.graph()?, transport_of(problem, plan)?);
    let traffic = Traffic::new(problem.rules(), graph, plan.grid, &owners(problem, plan)?);
    let priced = |transport: &Transport| (transport.name.clone(), traffic.times(transport));
    let transports: IndexMap<_, _> = problem.transports.iter().map(priced).collect();
    let (bcast_messages, reduce_messages) = traffic.message_counts();
    let chain = graph.longest_chain().iter().map(|&block| graph.blocks()[block]);
    let metrics = Metrics {
        supernodes: graph.supernode_count(),
        dag_nodes: graph.blocks().len(),
        dag_levels: graph.level_count(),
        times: transports[&plan.transport].clone(),
        one_rank_s: price::one_rank_s(graph, transport),
        bcast_messages,
        reduce_messages,
        histogram: traffic.histogram(),
        transports,
        longest_chain: chain.map(|block| [block.col, block.row]).collect(),
    };
    Ok(Checked::new(metrics.times.total_s(problem.total), metrics))
}

fn transport_of<'a>(problem: &'a Problem, plan: &Plan) -> Result<&'a Transport, Violation> {
    let found = problem.transports.iter().find(|transport| transport.name == plan.transport);
    found.ok_or_else(|| Violation::new(format_args!("the transport `{:.40}` is not allowed", plan.transport)))
}

/// Each block's rank, in the graph's order of blocks.
pub(crate) fn owners(problem: &Problem, plan: &Plan) -> Result<Vec<u32>, Violation> {
    problem.validate_parts()?;
    let graph = problem.factor.graph()?;
    if !problem.processes.grids().contains(&plan.grid) {
        return Err(Violation::new(format_args!("the grid {} is not allowed", plan.grid)));
    }
    if !plan.ranks.is_empty() {
        return match problem.layout {
            Layout::Free if plan.rows.is_empty() && plan.cols.is_empty() => free_owners(graph, plan),
            Layout::Free => Err(Violation::new("the plan has both `ranks` and `rows` or `cols`")),
            layout => {
                Err(Violation::new(format_args!("a {layout} layout has `rows` and `cols`, not `ranks`")))
            }
        };
    }
    for (field, labels, side) in [("rows", &plan.rows, plan.grid.rows), ("cols", &plan.cols, plan.grid.cols)]
    {
        if labels.len() != graph.supernode_count() {
            let (found, wanted) = (labels.len(), graph.supernode_count());
            return Err(Violation::new(format_args!("{field} has {found} entries for {wanted} supernodes")));
        }
        for (node, &label) in (0_u32..).zip(labels) {
            let broken =
                |rule: &str| Violation::new(format_args!("{field}[{node}] is {label}, which is {rule}"));
            if label >= side {
                return Err(broken("outside the grid"));
            }
            if problem.layout == Layout::Cyclic && label != node % side {
                return Err(broken("not block-cyclic"));
            }
        }
    }
    let rank = |col: u32, row: u32| plan.grid.rank(plan.rows[row as usize], plan.cols[col as usize]);
    Ok(graph.blocks().iter().map(|block| rank(block.col, block.row)).collect())
}

fn free_owners(graph: &BlockGraph, plan: &Plan) -> Result<Vec<u32>, Violation> {
    let broken =
        |col, row, rule: &str| Violation::new(format_args!("the block at col {col}, row {row} {rule}"));
    let mut owners = vec![None; graph.blocks().len()];
    for &[col, row, rank] in &plan.ranks {
        let block = graph.find(col, row).ok_or_else(|| broken(col, row, "is not in the factor"))?;
        if rank >= plan.grid.ranks() {
            return Err(broken(col, row, "has a rank outside the grid"));
        }
        if owners[block].replace(rank).is_some() {
            return Err(broken(col, row, "has two ranks"));
        }
    }
    let ranked = owners.into_iter().zip(graph.blocks());
    ranked.map(|(rank, block)| rank.ok_or_else(|| broken(block.col, block.row, "has no rank"))).collect()
}

impl Problem {
    /// The rank that a plan gives to each of [`Factor::blocks`](super::Factor::blocks).
    ///
    /// # Errors
    /// If the plan is not one of this problem's.
    pub fn block_ranks(&self, plan: &Plan) -> Result<Vec<u32>, Violation> {
        let (owners, graph) = (owners(self, plan)?, self.factor.graph()?);
        let ids = self.factor.blocks().iter().filter_map(|block| graph.find(block.col, block.row));
        Ok(ids.map(|block| owners[block]).collect())
    }

    /// A plan's compute and communication, level by level.
    pub(crate) fn level_times(&self, plan: &Plan) -> Result<Vec<LevelTime>, Violation> {
        let traffic = Traffic::new(self.rules(), self.factor.graph()?, plan.grid, &owners(self, plan)?);
        Ok(traffic.levels(transport_of(self, plan)?).0)
    }
}
