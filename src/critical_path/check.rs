//! Decides whether a plan is one of the problem's, and prices it.

use indexmap::IndexMap;

use super::model::block::Block;
use super::model::choices::{Layout, Solve};
use super::model::graph::BlockGraph;
use super::model::index::BlockId;
use super::model::metrics::Metrics;
use super::model::price;
use super::model::price::{LevelTime, NS_PER_S, Traffic};
use super::model::transport::Transport;
use super::problem::{Plan, Problem};
use crate::{Checked, Violation};

pub(crate) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    let (graph, transport) = (problem.graph()?, transport_of(problem, plan)?);
    let traffic = Traffic::new(problem.rules(), graph, plan.grid, &owners(problem, plan)?);
    let priced = |transport: &Transport| (transport.name.clone(), traffic.times(transport));
    let transports: IndexMap<_, _> = problem.transports.iter().map(priced).collect();
    let (bcast_messages, reduce_messages) = traffic.message_counts();
    let parts_s = (problem.solve == Solve::Both).then(|| {
        let levels = traffic.levels(transport).0;
        let (forward, backward) = levels.split_at(graph.first_solve_levels());
        let seconds = |part: &[LevelTime]| {
            part.iter().map(|level| level.total_ns(problem.total)).sum::<f64>() / NS_PER_S
        };
        (seconds(forward), seconds(backward))
    });
    let (forward_s, backward_s) = parts_s.unzip();
    let metrics = Metrics {
        supernodes: graph.lead_count(),
        dag_nodes: graph.blocks().len(),
        dag_levels: graph.level_count(),
        times: transports[&plan.transport].clone(),
        forward_s,
        backward_s,
        one_rank_s: price::one_rank_s(problem.rules(), graph, transport),
        bcast_messages,
        reduce_messages,
        histogram: traffic.histogram(),
        transports,
        longest_chain: graph.longest_chain().into_iter().map(|block| graph.place_of(block)).collect(),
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
    let graph = problem.graph()?;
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
        if labels.len() != graph.lead_count() {
            let (found, wanted) = (labels.len(), graph.lead_count());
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
    let rank = |[col, row]: [u32; 2]| plan.grid.rank(plan.rows[row as usize], plan.cols[col as usize]);
    Ok(graph.block_ids().map(|block| rank(graph.place_of(block))).collect())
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
    let rank = |block: BlockId| {
        let [col, row] = graph.place_of(block);
        owners[graph.lead_block(block)].ok_or_else(|| broken(col, row, "has no rank"))
    };
    graph.block_ids().map(rank).collect()
}

impl Problem {
    /// The rank that a plan gives to each of [`Factor::blocks`](super::Factor::blocks) or, if only the
    /// backward solve is priced, to its transpose.
    ///
    /// # Errors
    /// If the plan is not one of this problem's.
    pub fn block_ranks(&self, plan: &Plan) -> Result<Vec<u32>, Violation> {
        self.ranks_in(plan, self.solve == Solve::Backward)
    }

    /// The rank of each block, or of its transpose, in a solve that the problem has.
    pub(crate) fn ranks_in(&self, plan: &Plan, is_backward: bool) -> Result<Vec<u32>, Violation> {
        let (owners, graph) = (owners(self, plan)?, self.graph()?);
        let find = |block: &Block| {
            if is_backward { graph.find(block.row, block.col) } else { graph.find(block.col, block.row) }
        };
        Ok(self.factor.blocks().iter().filter_map(find).map(|block| owners[block]).collect())
    }

    /// A plan's compute and communication, level by level.
    pub(crate) fn level_times(&self, plan: &Plan) -> Result<Vec<LevelTime>, Violation> {
        let traffic = Traffic::new(self.rules(), self.graph()?, plan.grid, &owners(self, plan)?);
        Ok(traffic.levels(transport_of(self, plan)?).0)
    }
}
