//! The relaxed problem: the cheapest layout when each stage costs the weighted mean of its terms.
//!
//! With `x` and `y` for having the anchor's process row and process column, a load on the anchor's rank
//! is `x·y ≥ x + y − 1`. So the process rows, which decide the broadcasts, and the process columns,
//! which decide the reductions, can be chosen apart.

use super::labelling::Labelling;
use super::weights::{Part, StageTerms, Term};
use crate::critical_path::bound::StageBounds;
use crate::critical_path::model::index::{BlockId, Supernode};
use crate::critical_path::scenario::{MessageCost, Owners, Scenario};
use crate::tolerance::critical_path::RUNNING_TOTAL_DRIFT;

/// The table entries of the process rows, and of the process columns.
const MOST_SIZES: [usize; 2] = [5_000_000, 1_500_000];
/// Reading this many table entries counts as one node.
const ENTRIES_PER_NODE: usize = 64;

/// By [`Part`], then [`Ranks`].
type Means = [[f64; 4]; 3];

/// An off-diagonal block that makes a message if two supernodes' labels differ.
struct Link {
    /// The supernode that pays.
    payer: Supernode,
    /// The earlier of the two in the matrix, and its edge to the other.
    column: u32,
    edge: u32,
    /// What each of the payer's blocks costs at least, however many need a message.
    ns: f64,
}

pub(super) struct Dual<'a> {
    scenario: Scenario<'a>,
    /// One over the number of each kind of [`Ranks`].
    shares: [f64; 4],
    stages: Vec<StageTerms>,
    rows: Labelling<'a>,
    /// Only the anchor's label and one other: more could only add reductions.
    cols: Labelling<'a>,
    /// A forward solve's broadcasts are not among them: `rows` prices those exactly.
    broadcasts: Vec<Link>,
    reductions: Vec<Link>,
    /// By supernode: the work of its column, and its dearest broadcast.
    column_ns: Vec<f64>,
    most_broadcast_ns: Vec<f64>,
    rounds: u32,
}

/// The greatest price for each of `blocks` blocks that never exceeds the cost of their messages.
fn price_per_block(scenario: &Scenario, cost: MessageCost, blocks: usize) -> f64 {
    if scenario.counts_ranks() {
        return cost.ns(1) / blocks as f64;
    }
    // Between two powers of two, a tree's cost for each message falls.
    let counts = (0..u32::BITS).map(|depth| (1 << depth).min(blocks as u32));
    counts.map(|count| cost.ns(count) / f64::from(count)).fold(f64::INFINITY, f64::min)
}

fn links(
    scenario: &Scenario,
    labelling: &Labelling,
    payer: Supernode,
    cost: MessageCost,
    blocks: &[BlockId],
) -> Vec<Link> {
    let ns = price_per_block(scenario, cost, blocks.len());
    let link = |&block: &BlockId| {
        let [col, row] = scenario.graph.place_of(block);
        let column = col.min(row);
        Some(Link { payer, column, edge: labelling.edge(column, col.max(row))?, ns })
    };
    blocks.iter().filter_map(link).collect()
}

impl<'a> Dual<'a> {
    /// `None` if the tables would be too large.
    pub(super) fn new(scenario: Scenario<'a>) -> Option<Self> {
        let (graph, grid) = (scenario.graph, scenario.usable_grid());
        // The supernode with the most blocks is the dearest to keep apart from the others.
        let anchor = graph
            .index_of(graph.leads().max_by_key(|&lead| graph.row(lead).len() + graph.column(lead).len())?);
        let mut rows = Labelling::new(scenario, grid.rows, anchor, MOST_SIZES[0])?;
        let cols = Labelling::new(scenario, grid.cols.min(2), anchor, MOST_SIZES[1])?;
        let mut formula = StageBounds::new(scenario);
        let stages: Vec<_> =
            graph.stages().map(|stage| StageTerms::new(&scenario, stage, formula.of(stage))).collect();
        for &(term, _) in stages.iter().flat_map(|stage| &stage.maxima).flat_map(|maximum| &maximum.terms) {
            if let Term::Column(node) = term {
                rows.watch_busiest(node.0);
            }
        }

        let (mut broadcasts, mut reductions) = (Vec::new(), Vec::new());
        let (mut column_ns, mut most_broadcast_ns) = (Vec::new(), Vec::new());
        for node in graph.supernodes() {
            let (row, column): (_, Vec<_>) = (graph.row(node), graph.column(node).collect());
            let work_ns =
                |blocks: &[BlockId]| blocks.iter().map(|&block| scenario.block_ns(block)).sum::<f64>();
            column_ns.push(work_ns(&column));
            reductions.extend(links(&scenario, &cols, node, scenario.reduction(node), row));
            if graph.is_backward(node) {
                let own = links(&scenario, &rows, node, scenario.broadcast(node), &column);
                most_broadcast_ns.push(own.iter().map(|link| link.ns).sum());
                broadcasts.extend(own);
            } else {
                most_broadcast_ns.push(scenario.broadcast(node).ns(rows.kept_row_count(node.0)));
            }
        }
        let shares = [grid.ranks(), grid.cols, grid.rows, 1].map(|ranks| 1.0 / f64::from(ranks));
        Some(Self {
            scenario,
            shares,
            stages,
            rows,
            cols,
            broadcasts,
            reductions,
            column_ns,
            most_broadcast_ns,
            rounds: 0,
        })
    }

    /// What a round counts as.
    pub(super) fn work(&self) -> u64 {
        (self.scenario.graph.blocks().len() / 2 + (self.rows.size + self.cols.size) / ENTRIES_PER_NODE + 1)
            as u64
    }

    /// Solves the relaxed problem once, improves the weights, and returns a lower bound.
    pub(super) fn round(&mut self) -> f64 {
        self.choose_weights(false);
        let bound_ns = self.solve();
        self.rounds += 1;
        let value_ns = self.learn();
        debug_assert!(
            (bound_ns - value_ns).abs() <= RUNNING_TOTAL_DRIFT * self.scale_ns(),
            "{bound_ns} is not {value_ns}"
        );
        bound_ns
    }

    /// The lower bound under the mean weights of the rounds so far.
    pub(super) fn mean_bound_ns(&mut self) -> f64 {
        self.choose_weights(true);
        self.solve()
    }

    /// The process rows that the last round chose, in one process column.
    pub(super) fn layout(&self) -> Owners {
        let rows = self.rows.chosen_labels(self.scenario.usable_grid().rows);
        self.scenario.owners_by(|node| rows[self.scenario.graph.index_of(node) as usize], |_| 0)
    }

    /// No sum in a round is larger than this, so it says how much may be lost to rounding.
    pub(super) fn scale_ns(&self) -> f64 {
        let work_ns: f64 = self.scenario.graph.block_ids().map(|block| self.scenario.block_ns(block)).sum();
        let messages_ns = self.most_broadcast_ns.iter().sum::<f64>()
            + self.reductions.iter().map(|link| link.ns).sum::<f64>();
        work_ns + messages_ns + self.stages.iter().map(|stage| stage.formula_ns).sum::<f64>()
    }

    fn choose_weights(&mut self, is_mean: bool) {
        for stage in &mut self.stages {
            stage.mix.choose(is_mean);
            stage.maxima.iter_mut().for_each(|maximum| maximum.mix.choose(is_mean));
        }
    }

    fn solve(&mut self) -> f64 {
        let graph = self.scenario.graph;
        self.rows.clear_costs();
        self.cols.clear_costs();
        // The weight of one rank's time in each mean, and of each supernode's own messages.
        let (mut means, mut own) =
            (vec![Means::default(); self.stages.len()], vec![0.0; graph.supernode_count()]);
        let mut constant_ns = 0.0;
        for (stage, means) in self.stages.iter().zip(&mut means) {
            let [of_formula, of_maxima] = [stage.mix.weights[0], stage.mix.weights[1]];
            constant_ns += of_formula * stage.formula_ns + of_maxima * stage.overhead_ns;
            for maximum in &stage.maxima {
                for (&(term, added_ns), weight) in maximum.terms.iter().zip(&maximum.mix.weights) {
                    let weight = of_maxima * weight;
                    constant_ns += weight * added_ns;
                    match term {
                        Term::Formula(ns) => constant_ns += weight * ns,
                        Term::Mean(part, ranks) => {
                            means[part as usize][ranks as usize] = weight * self.shares[ranks as usize]
                        }
                        Term::Messages(node) => own[node] = weight,
                        Term::Column(node) => self.rows.column_costs[node].busiest = weight,
                    }
                }
            }
        }
        for node in graph.supernodes() {
            constant_ns += self.charge(node, &means, own[node]);
        }
        for (links, is_reduction) in [(&self.broadcasts, false), (&self.reductions, true)] {
            for link in links {
                let [all, in_row, in_col, on_anchor] = means[graph.stage_of(link.payer)][Part::Comm as usize];
                let (labelling, always, anchored) = match is_reduction {
                    true => (&mut self.cols, all, in_col),
                    false => (&mut self.rows, all + in_col, in_row + on_anchor),
                };
                let cost = &mut labelling.edge_costs[link.edge as usize];
                cost.always += (always + own[link.payer]) * link.ns;
                match graph.index_of(link.payer) == link.column {
                    true => cost.if_column_anchored += anchored * link.ns,
                    false => cost.if_row_anchored += anchored * link.ns,
                }
            }
        }
        constant_ns + self.rows.minimise() + self.cols.minimise()
    }

    /// Adds the costs of a supernode's own labels, and returns the constant that goes with them.
    fn charge(&mut self, node: Supernode, means: &[Means], own_weight: f64) -> f64 {
        let graph = self.scenario.graph;
        let [solve, comm, update] = means[graph.stage_of(node)];
        let (mut if_in_row, mut if_in_col, mut constant_ns) = (0.0, 0.0, 0.0);
        let solve_ns = self.scenario.block_ns(graph.diagonal(node));
        let [_, in_row, _, on_anchor] = solve;
        if_in_row += (in_row + on_anchor) * solve_ns;
        for ([_, _, in_col, on_anchor], ns) in [(solve, solve_ns), (update, self.column_ns[node])] {
            if_in_col += (in_col + on_anchor) * ns;
            constant_ns -= on_anchor * ns;
        }
        for &block in graph.row(node) {
            let [_, in_row, _, on_anchor] =
                means[graph.stage_of(graph.column_of(block))][Part::Update as usize];
            if_in_row += (in_row + on_anchor) * self.scenario.block_ns(block);
        }
        // Outside the anchor's process column, a supernode gets back the most that its broadcast can cost.
        let [all, in_row, in_col, on_anchor] = comm;
        if_in_col += (in_col + on_anchor) * self.most_broadcast_ns[node];
        constant_ns -= (in_col + on_anchor) * self.most_broadcast_ns[node];

        let index = graph.index_of(node) as usize;
        self.cols.column_costs[index].if_anchored += if_in_col;
        let cost = &mut self.rows.column_costs[index];
        cost.if_anchored += if_in_row;
        if !graph.is_backward(node) {
            (cost.broadcast, cost.anchored_broadcast) = (all + in_col + own_weight, in_row + on_anchor);
        }
        constant_ns
    }

    /// The sums over each kind of ranks, and each supernode's messages, under the labels just chosen.
    fn measure(&self) -> (Vec<Means>, Vec<f64>) {
        let graph = self.scenario.graph;
        let (mut broadcast_ns, mut reduction_ns) =
            (vec![0.0; graph.supernode_count()], vec![0.0; graph.supernode_count()]);
        for (links, labelling, paid_ns) in [
            (&self.broadcasts, &self.rows, &mut broadcast_ns),
            (&self.reductions, &self.cols, &mut reduction_ns),
        ] {
            for link in links.iter().filter(|link| labelling.is_cut(link.column, link.edge)) {
                paid_ns[link.payer] += link.ns;
            }
        }
        let anchored = |labelling: &Labelling| -> Vec<f64> {
            graph
                .supernodes()
                .map(|node| f64::from(labelling.chosen(graph.index_of(node)).is_anchored))
                .collect()
        };
        let (in_row, in_col) = (anchored(&self.rows), anchored(&self.cols));
        let (mut sums, mut messages_ns) = (vec![Means::default(); self.stages.len()], Vec::new());
        for node in graph.supernodes() {
            let (x, y) = (in_row[node], in_col[node]);
            let sent_ns = match graph.is_backward(node) {
                true => broadcast_ns[node],
                false => {
                    let messages =
                        self.rows.chosen(node.0).messages[usize::from(self.scenario.counts_ranks())];
                    self.scenario.broadcast(node).ns(messages.into())
                }
            };
            let (summed_ns, refund_ns) = (reduction_ns[node], (1.0 - y) * self.most_broadcast_ns[node]);
            let (solve_ns, update_ns) = (self.scenario.block_ns(graph.diagonal(node)), self.column_ns[node]);
            let in_row_ns: f64 = graph
                .column(node)
                .map(|block| in_row[graph.row_of(block)] * self.scenario.block_ns(block))
                .sum();
            let parts = [
                [solve_ns, x * solve_ns, y * solve_ns, (x + y - 1.0) * solve_ns],
                [
                    sent_ns + summed_ns,
                    x * sent_ns,
                    sent_ns - refund_ns + y * summed_ns,
                    x * sent_ns - refund_ns,
                ],
                [update_ns, in_row_ns, y * update_ns, in_row_ns - (1.0 - y) * update_ns],
            ];
            for (sum, part) in
                sums[graph.stage_of(node)].as_flattened_mut().iter_mut().zip(parts.as_flattened())
            {
                *sum += part;
            }
            messages_ns.push(sent_ns + summed_ns);
        }
        (sums, messages_ns)
    }

    /// Shows each mix the values of its terms, and returns the weighted sum of all.
    fn learn(&mut self) -> f64 {
        let (sums, messages_ns) = self.measure();
        let (importance, mut total_ns) = (f64::from(self.rounds).powi(2), 0.0);
        for (stage, sums) in self.stages.iter_mut().zip(sums) {
            let value_ns = |&(term, added_ns): &(Term, f64)| {
                added_ns
                    + match term {
                        Term::Formula(ns) => ns,
                        Term::Mean(part, ranks) => {
                            sums[part as usize][ranks as usize] * self.shares[ranks as usize]
                        }
                        Term::Messages(node) => messages_ns[node],
                        Term::Column(node) => self.rows.chosen_busiest_ns(node.0),
                    }
            };
            let mut maxima_ns = stage.overhead_ns;
            for maximum in &mut stage.maxima {
                let values: Vec<_> = maximum.terms.iter().map(value_ns).collect();
                maxima_ns += maximum.mix.learn(&values, importance * stage.mix.weights[1]);
            }
            total_ns += stage.mix.learn(&[stage.formula_ns, maxima_ns], importance);
        }
        total_ns
    }
}
