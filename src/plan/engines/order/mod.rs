//! An execution order with a low peak of live bytes.
//!
//! The file's order and a depth-first one are each improved where their peak is: a window of steps
//! around it is reordered, until a peak cannot be lowered. The result is never worse than the
//! file's order, and is that order unless another is better.

mod window;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use self::window::{MOST_STEPS, Window};
use crate::budget::Budget;
use crate::plan::model::dataflow::{Dataflow, OperatorId, steps_of};

/// Moves tried from each start; a fifth of a second or so.
const MOST_MOVES: u64 = 4_000_000;

pub(crate) fn choose(flow: &Dataflow, budget: &Budget) -> Vec<OperatorId> {
    if flow.graph.keeps_order {
        return flow.file_order();
    }
    let needs = |operator| {
        flow.written_bytes(operator) + flow.inputs(operator).map(|input| flow.bytes[input.0]).sum::<u64>()
    };
    let least_bytes = flow.file_order().into_iter().map(needs).max().unwrap_or(0);
    let starts = [flow.file_order(), depth_first(flow)].into_iter().dedup();
    let improved = starts.map(|start| improve(flow, start, least_bytes, &budget.detached(Some(MOST_MOVES))));
    let candidates = std::iter::once(flow.file_order()).chain(improved);
    candidates.min_by_key(|order| flow.peak_bytes(order)).unwrap_or_default()
}

/// Runs each operator just before it is needed. Of several sources, the one whose own peak is
/// furthest above what it leaves behind goes first, which is best if the graph is a tree.
fn depth_first(flow: &Dataflow) -> Vec<OperatorId> {
    let operators = flow.file_order();
    let left_bytes = operators.iter().map(|&operator| flow.written_bytes(operator)).collect_vec();
    let (mut peaks, mut sources) = (Vec::<u64>::new(), Vec::new());
    let mut is_read = vec![false; operators.len()];
    for &operator in &operators {
        let surplus = |source: &OperatorId| (Reverse(peaks[source.0] - left_bytes[source.0]), *source);
        let ranked = flow.sources(operator).sorted_by_key(surplus).dedup().collect_vec();
        let (mut held, mut peak) = (0_u64, 0);
        for source in &ranked {
            peak = peak.max(held.saturating_add(peaks[source.0]));
            held += left_bytes[source.0];
            is_read[source.0] = true;
        }
        peaks.push(peak.max(held + left_bytes[operator.0]));
        sources.push(ranked.into_iter());
    }
    let (mut order, mut is_seen) = (Vec::new(), vec![false; operators.len()]);
    let mut stack = operators.into_iter().rev().filter(|operator| !is_read[operator.0]).collect_vec();
    while let Some(&top) = stack.last() {
        match sources[top.0].find(|source| !std::mem::replace(&mut is_seen[source.0], true)) {
            Some(source) => stack.push(source),
            None => order.extend(stack.pop()),
        }
    }
    order
}

/// No order's peak is below `least_bytes`.
fn improve(
    flow: &Dataflow,
    mut order: Vec<OperatorId>,
    least_bytes: u64,
    budget: &Budget,
) -> Vec<OperatorId> {
    let (mut loads, mut steps) = (flow.loads(&order), steps_of(&order));
    let mut by_load: BTreeSet<(u64, usize)> = loads.iter().copied().zip(0..).collect();
    let length = order.len().min(MOST_STEPS);
    let mut meter = budget.meter();
    while let Some(&(peak_bytes, at)) = by_load.last().filter(|&&(load, _)| load > least_bytes) {
        let starts = [length / 2, length * 7 / 8, length / 8]
            .map(|before| at.saturating_sub(before).min(order.len() - length));
        let lowered = starts.into_iter().unique().find_map(|start| {
            let window = Window::new(flow, &order, &steps, start..start + length, loads[start], &mut meter)?;
            Some((start, window.reorder(least_bytes, peak_bytes, &mut meter)?))
        });
        let Some((start, reordered)) = lowered else { break };
        for (step, (operator, load)) in (start..).zip(reordered) {
            by_load.remove(&(loads[step], step));
            by_load.insert((load, step));
            (order[step], loads[step], steps[operator.0]) = (operator, load, step);
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Options;
    use crate::workload::{Graph, Operator, Role, Tensor, TensorId};

    fn tensor(role: Role, bytes: u64) -> Tensor {
        Tensor { name: String::new(), role, shape: Some(vec![bytes]), bits: 8 }
    }

    fn add(graph: &mut Graph, inputs: Vec<TensorId>, outputs: impl IntoIterator<Item = Tensor>) -> TensorId {
        let outputs = outputs.into_iter().map(|output| graph.add_tensor(output)).collect();
        graph.operators.push(Operator {
            name: String::new(),
            operator_type: String::new(),
            layer: None,
            inputs,
            outputs,
        });
        TensorId(graph.tensors.len() - 1)
    }

    fn random_graph(seed: u64, operators: usize) -> Graph {
        let mut rng = Budget::new(&Options::default()).rng(seed);
        let mut graph =
            Graph { tensors: vec![tensor(Role::Input, 9), tensor(Role::Input, 20)], ..Graph::default() };
        for _ in 0..operators {
            let inputs = (0..rng.random_range(1..3))
                .map(|_| TensorId(rng.random_range(0..graph.tensors.len())))
                .collect();
            let count = 1 + usize::from(rng.random_bool(0.2));
            let mut output = || {
                tensor(
                    if rng.random_bool(0.2) { Role::Output } else { Role::Activation },
                    rng.random_range(0..50),
                )
            };
            add(&mut graph, inputs, (0..count).map(|_| output()));
        }
        graph
    }

    #[test]
    fn small_graphs_get_the_least_peak() {
        let mut improved = 0;
        for seed in 0..300 {
            let graph = random_graph(seed, 6);
            let flow = Dataflow::new(&graph).unwrap();
            let valid =
                flow.file_order().into_iter().permutations(6).filter(|order| flow.check_order(order).is_ok());
            let least = valid.map(|order| flow.peak_bytes(&order)).min().unwrap();
            let order = choose(&flow, &Budget::new(&Options::default()));
            flow.check_order(&order).unwrap();
            assert_eq!(flow.peak_bytes(&order), least, "seed {seed}");
            assert_eq!(order == flow.file_order(), flow.peak_bytes(&flow.file_order()) == least);
            improved += usize::from(order != flow.file_order());
        }
        assert!(improved > 50);
    }

    #[test]
    fn graphs_longer_than_a_window_improve_too() {
        for seed in 0..3 {
            let graph = random_graph(seed, 150);
            let flow = Dataflow::new(&graph).unwrap();
            let order = choose(&flow, &Budget::new(&Options::default()));
            flow.check_order(&order).unwrap();
            assert!(flow.peak_bytes(&order) < flow.peak_bytes(&flow.file_order()), "seed {seed}");
        }
    }

    #[test]
    fn branches_listed_side_by_side_run_one_after_another() {
        let mut graph = Graph::default();
        let input = graph.add_tensor(tensor(Role::Input, 10));
        let wide =
            (0..500).map(|_| add(&mut graph, vec![input], [tensor(Role::Activation, 1000)])).collect_vec();
        let narrow =
            wide.into_iter().map(|wide| add(&mut graph, vec![wide], [tensor(Role::Activation, 1)])).collect();
        add(&mut graph, narrow, [tensor(Role::Output, 1)]);
        let flow = Dataflow::new(&graph).unwrap();
        assert_eq!(flow.peak_bytes(&choose(&flow, &Budget::new(&Options::default()))), 10 + 499 + 1000);
    }
}
