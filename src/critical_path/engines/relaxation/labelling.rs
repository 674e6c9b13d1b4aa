//! The cheapest labels for one side of the grid, by dynamic programming up the elimination tree.
//!
//! Costs depend only on which supernodes of one column share a label, and on which share the anchor's.
//! The rows of a column are rows of its parent's column too, or the parent itself, so a table over the
//! partitions of those rows sums up a whole subtree. A row that breaks this rule, or makes a table too
//! large, is left out of the column together with its costs, none of which is negative.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::partitions::{Partition, Partitions};
use crate::critical_path::model::index::Supernode;
use crate::critical_path::scenario::Scenario;

/// The partitions of one column.
const MOST_PARTITIONS: usize = 30_000;

/// A supernode, by its number in the matrix.
struct Column {
    /// The rows that are kept, the last in the matrix first. So the parent ends the list.
    rows: Vec<u32>,
    /// The number of its first row among all columns' rows.
    first_edge: usize,
    /// Where its table starts.
    first_entry: usize,
    /// Each child, with the index of the restrictions from this column's partitions to its rows'.
    children: Vec<(u32, u32)>,
}

/// What a column pays if one of its rows has another label.
#[derive(Clone, Copy, Default)]
pub(super) struct EdgeCost {
    pub(super) always: f64,
    /// More, if the row has the anchor's label.
    pub(super) if_row_anchored: f64,
    /// More, if the column has.
    pub(super) if_column_anchored: f64,
}

/// The weights of a column's own costs.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnCost {
    /// Paid if it has the anchor's label. It may be negative.
    pub(super) if_anchored: f64,
    /// The weight of its broadcast.
    pub(super) broadcast: f64,
    /// More weight for that, if it has the anchor's label.
    pub(super) anchored_broadcast: f64,
    /// The weight of the most work that it has on one label.
    pub(super) busiest: f64,
}

pub(super) struct Labelling<'a> {
    scenario: Scenario<'a>,
    anchor: u32,
    partitions: Partitions,
    columns: Vec<Column>,
    restrictions: Vec<Vec<u32>>,
    /// By edge.
    edge_ns: Vec<f64>,
    /// By column, then partition of its rows; empty until it is needed.
    busiest_ns: Vec<Vec<f64>>,
    /// By column, then partition of its rows: the subtree's least cost, and the partition that has it.
    least: Vec<f64>,
    cheapest: Vec<u32>,
    /// By column, the partition of its rows, and that with the column itself.
    chosen: Vec<[u32; 2]>,
    pub(super) column_costs: Vec<ColumnCost>,
    pub(super) edge_costs: Vec<EdgeCost>,
    /// The table entries that one solve reads.
    pub(super) size: usize,
}

/// Up to `most` rows of each column: its parent, and the heaviest of those that the parent keeps.
fn kept_rows(scenario: &Scenario, most: usize) -> Vec<Vec<(u32, f64)>> {
    let graph = scenario.graph;
    let mut kept: Vec<Vec<(u32, f64)>> = vec![Vec::new(); graph.lead_count()];
    for lead in graph.leads().rev() {
        let mut rows =
            graph.upward(lead).map(|(block, node)| (graph.index_of(node), scenario.block_ns(block)));
        let Some(parent) = rows.next() else { continue };
        let inherited =
            rows.filter(|&(row, _)| kept[parent.0 as usize].iter().any(|&(other, _)| other == row));
        let heaviest = inherited.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(most - 1);
        let rows = heaviest.chain([parent]).sorted_by_key(|&(row, _)| Reverse(row)).collect();
        kept[graph.index_of(lead) as usize] = rows;
    }
    kept
}

/// Fills `sums` with the sum over each subset of the amounts, indexed by its mask.
fn subset_sums(sums: &mut Vec<f64>, amounts: impl Iterator<Item = f64>) {
    sums.clear();
    sums.push(0.0);
    for amount in amounts {
        let half = sums.len();
        sums.extend_from_within(..);
        sums[half..].iter_mut().for_each(|sum| *sum += amount);
    }
}

impl<'a> Labelling<'a> {
    /// Keeps as many rows as tables of `most_size` allow. `None` if one row for each column is too many.
    pub(super) fn new(scenario: Scenario<'a>, labels: u32, anchor: u32, most_size: usize) -> Option<Self> {
        let partitions = Partitions::new(labels, MOST_PARTITIONS);
        let size_of = |kept: &[Vec<(u32, f64)>]| {
            let own = |rows: &[(u32, f64)]| partitions.lists[rows.len() + 1].len();
            let in_parent =
                |rows: &[(u32, f64)]| rows.last().map_or(0, |&(parent, _)| own(&kept[parent as usize]));
            kept.iter().map(|rows| own(rows) + in_parent(rows)).sum::<usize>()
        };
        let most_rows = if labels == 1 { 1 } else { partitions.most_rows() };
        let kept = (1..=most_rows)
            .rev()
            .map(|most| kept_rows(&scenario, most))
            .find(|kept| size_of(kept) <= most_size)?;

        let (mut columns, mut edge_ns, mut entries) = (Vec::new(), Vec::new(), 0);
        for rows in &kept {
            let numbers = rows.iter().map(|&(row, _)| row).collect();
            columns.push(Column {
                rows: numbers,
                first_edge: edge_ns.len(),
                first_entry: entries,
                children: Vec::new(),
            });
            edge_ns.extend(rows.iter().map(|&(_, ns)| ns));
            entries += partitions.lists[rows.len()].len();
        }
        let (mut restrictions, mut known) = (Vec::new(), FxHashMap::default());
        for (child, rows) in (0..).zip(&kept) {
            let Some(&(parent, _)) = rows.last() else { continue };
            let column = &mut columns[parent as usize];
            let shared =
                column.rows.iter().chain([&parent]).positions(|&row| rows.iter().any(|&(own, _)| own == row));
            let (count, mask) = (column.rows.len() + 1, shared.map(|position| 1 << position).sum::<u16>());
            let index = *known.entry((count, mask)).or_insert_with(|| {
                restrictions.push(partitions.restrictions(count, mask));
                restrictions.len() as u32 - 1
            });
            column.children.push((child, index));
        }
        Some(Self {
            scenario,
            anchor,
            size: size_of(&kept),
            partitions,
            restrictions,
            busiest_ns: vec![Vec::new(); columns.len()],
            least: vec![0.0; entries],
            cheapest: vec![0; entries],
            chosen: vec![[0; 2]; columns.len()],
            column_costs: vec![ColumnCost::default(); columns.len()],
            edge_costs: vec![EdgeCost::default(); edge_ns.len()],
            edge_ns,
            columns,
        })
    }

    /// The number of the edge from a column to one of its rows, if that row is kept.
    pub(super) fn edge(&self, column: u32, row: u32) -> Option<u32> {
        let Column { rows, first_edge, .. } = &self.columns[column as usize];
        rows.iter().position(|&kept| kept == row).map(|position| (first_edge + position) as u32)
    }

    pub(super) fn kept_row_count(&self, column: u32) -> u32 {
        self.columns[column as usize].rows.len() as u32
    }

    /// Lets a column's `busiest` have a weight.
    pub(super) fn watch_busiest(&mut self, column: u32) {
        let Column { rows, first_edge, .. } = &self.columns[column as usize];
        let busiest_ns = |partition: &Partition| {
            let mut loads_ns = [0.0; 16];
            for row in 0..rows.len() {
                loads_ns[partition.label(1 + row)] += self.edge_ns[first_edge + row];
            }
            loads_ns.into_iter().fold(0.0, f64::max)
        };
        self.busiest_ns[column as usize] = self.partitions.lists[rows.len()].iter().map(busiest_ns).collect();
    }

    pub(super) fn clear_costs(&mut self) {
        self.column_costs.fill(ColumnCost::default());
        self.edge_costs.fill(EdgeCost::default());
    }

    /// Chooses the cheapest labels, and returns their cost.
    pub(super) fn minimise(&mut self) -> f64 {
        let (mut costs, mut sums, mut total) = (Vec::new(), Default::default(), 0.0);
        for index in 0..self.columns.len() {
            self.own_costs(index, &mut costs, &mut sums);
            let column = &self.columns[index];
            for &(child, restriction) in &column.children {
                let table = &self.least[self.columns[child as usize].first_entry..];
                for (cost, &entry) in costs.iter_mut().zip(&self.restrictions[restriction as usize]) {
                    *cost += table[entry as usize];
                }
            }
            let busiest = self.column_costs[index].busiest;
            for (entry, ends) in self.partitions.extensions[column.rows.len()].windows(2).enumerate() {
                // The first extension puts the column in the anchor's class.
                let end = if index as u32 == self.anchor { ends[0] + 1 } else { ends[1] };
                let (mut cheapest, mut least) = (ends[0], costs[ends[0] as usize]);
                for other in ends[0] + 1..end {
                    if costs[other as usize] < least {
                        (cheapest, least) = (other, costs[other as usize]);
                    }
                }
                let work = self.busiest_ns[index].get(entry).map_or(0.0, |ns| busiest * ns);
                self.least[column.first_entry + entry] = least + work;
                self.cheapest[column.first_entry + entry] = cheapest;
            }
            if column.rows.is_empty() {
                total += self.least[column.first_entry];
            }
        }
        for (index, column) in self.columns.iter().enumerate().rev() {
            let partition = self.cheapest[column.first_entry + self.chosen[index][0] as usize];
            self.chosen[index][1] = partition;
            for &(child, restriction) in &column.children {
                self.chosen[child as usize][0] = self.restrictions[restriction as usize][partition as usize];
            }
        }
        total
    }

    /// Fills `costs` with what a column pays under each of its partitions, without its children.
    fn own_costs(&self, index: usize, costs: &mut Vec<f64>, sums: &mut [Vec<f64>; 3]) {
        let (column, own) = (&self.columns[index], self.column_costs[index]);
        let edges = &self.edge_costs[column.first_edge..][..column.rows.len()];
        let [apart, apart_if_anchored, from_anchored] = sums;
        subset_sums(apart, edges.iter().map(|edge| edge.always));
        subset_sums(apart_if_anchored, edges.iter().map(|edge| edge.always + edge.if_column_anchored));
        subset_sums(from_anchored, edges.iter().map(|edge| edge.if_row_anchored));

        // By whether the column is anchored, then by its number of messages.
        let mut by_messages = [[0.0; 16], [own.if_anchored; 16]];
        if own.broadcast + own.anchored_broadcast > 0.0 {
            let broadcast = self.scenario.broadcast(Supernode(index as u32));
            let [if_free, if_anchored] = &mut by_messages;
            for messages in 1..=column.rows.len() {
                let ns = broadcast.ns(messages as u32);
                if_free[messages] += own.broadcast * ns;
                if_anchored[messages] += (own.broadcast + own.anchored_broadcast) * ns;
            }
        }
        let (counting, apart) =
            (usize::from(self.scenario.counts_ranks()), [&apart[..], &apart_if_anchored[..]]);
        let cost = |partition: &Partition| {
            let side = usize::from(partition.is_anchored);
            by_messages[side][usize::from(partition.messages[counting] & 15)]
                + apart[side][usize::from(partition.remote)]
                + from_anchored[usize::from(partition.remote & partition.anchored)]
        };
        costs.clear();
        costs.extend(self.partitions.lists[column.rows.len() + 1].iter().map(cost));
    }

    /// The partition that `minimise` chose for a column.
    pub(super) fn chosen(&self, column: u32) -> &Partition {
        let rows = self.columns[column as usize].rows.len();
        &self.partitions.lists[rows + 1][self.chosen[column as usize][1] as usize]
    }

    /// Names for the chosen classes, of `count` in all, by column. A subtree that starts a class gets the
    /// emptiest name that is free.
    pub(super) fn chosen_labels(&self, count: u32) -> Vec<u32> {
        let mut sizes = vec![1; self.columns.len()];
        for (index, column) in self.columns.iter().enumerate() {
            if let Some(&parent) = column.rows.last() {
                sizes[parent as usize] += sizes[index];
            }
        }
        let (mut labels, mut loads) = (vec![0; self.columns.len()], vec![0_u32; count as usize]);
        for (index, Column { rows, .. }) in self.columns.iter().enumerate().rev() {
            let partition = self.chosen(index as u32);
            let mate = (0..rows.len()).find(|row| partition.remote >> row & 1 == 0);
            let label = match mate {
                _ if partition.is_anchored => 0,
                Some(row) => labels[rows[row] as usize],
                None => {
                    let free =
                        (1..count).filter(|&label| rows.iter().all(|&row| labels[row as usize] != label));
                    free.min_by_key(|&label| loads[label as usize]).unwrap_or(0)
                }
            };
            if let Some(&parent) = rows.last() {
                loads[labels[parent as usize] as usize] -= sizes[index];
            }
            loads[label as usize] += sizes[index];
            labels[index] = label;
        }
        labels
    }

    /// Whether the ends of one of a column's edges got different labels.
    pub(super) fn is_cut(&self, column: u32, edge: u32) -> bool {
        self.chosen(column).remote >> (edge as usize - self.columns[column as usize].first_edge) & 1 == 1
    }

    /// The most work that a watched column got on one label.
    pub(super) fn chosen_busiest_ns(&self, column: u32) -> f64 {
        self.busiest_ns[column as usize][self.chosen[column as usize][0] as usize]
    }
}
