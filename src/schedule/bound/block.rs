//! Bounds for a block: each resource's load, and the earliest cycles that dependences and resources allow.

use super::jackson::{Use, one_at_a_time};
use crate::schedule::graph::block::{Graph, look_back};

/// The edges that are visited in all while the carried ones are followed from trip to trip.
const MOST_CARRY_VISITS: usize = 4_000_000;

/// Instruction j issues no sooner than `heads[j]`, and at least `tails[j]` cycles before the end.
#[derive(Clone)]
pub(crate) struct Windows {
    pub(crate) heads: Vec<u32>,
    pub(crate) tails: Vec<u32>,
}

/// A bound, and what sets it.
pub(crate) struct Bound {
    pub(crate) cycles: u32,
    pub(crate) reason: String,
}

pub(crate) fn formula(graph: &Graph, heads: &[u32]) -> Bound {
    let count = graph.len();
    let mut best =
        Bound { cycles: count as u32, reason: "the issue slot, which takes one instruction a cycle".into() };
    let mut raise = |cycles: u32, reason: &dyn Fn() -> String| {
        if cycles > best.cycles {
            best = Bound { cycles, reason: reason() };
        }
        best.cycles
    };
    for (name, load) in &graph.loads {
        raise(*load, &|| format!("the load of `{name}`"));
    }
    let busiest = graph.loads.iter().max_by_key(|(_, load)| load).filter(|&&(_, load)| load as usize > count);
    let everything: Vec<_> = (0..count).map(|one| (one, heads[one], graph.end_cycles(one))).collect();
    let known = raise(least_span(graph, &everything), &|| match busiest {
        Some((name, load)) => {
            format!("the chain of dependences, with the resources along it; `{name}` alone needs {load}")
        }
        None => format!(
            "the chain of dependences, with the resources along it; the issue slot alone needs {count}"
        ),
    });

    if !graph.carried.is_empty() {
        let windows =
            Windows { heads: heads.into(), tails: (0..count).map(|one| graph.end_cycles(one)).collect() };
        let (mut least, mut step) = (known, 1);
        // A period that is too short shows that all shorter ones are.
        while step > 0 {
            match windows.within(graph, least + step - 1) {
                None => (least, step) = (least + step, 2 * step),
                Some(_) => step /= 2,
            }
        }
        raise(least, &|| "a chain of dependences from one trip into the next".into());
    }
    best
}

/// The least time from a start to an end, between which all these instructions issue. Each comes with
/// its least distances from the start and to the end.
fn least_span(graph: &Graph, between: &[(usize, u32, u32)]) -> u32 {
    let mut span = one_at_a_time(
        between.iter().map(|&(_, head, tail)| Use { head, cycles: 1, after: tail - 1 }).collect(),
    );
    for (index, _) in graph.units.iter().enumerate().filter(|(_, unit)| unit.capacity == 1) {
        let users = between.iter().filter(|&&(one, ..)| graph.unit_of[one] == Some(index));
        // The last user may outlast the end, so all that follows is made longer, and the result shorter.
        let shift = users.clone().map(|&(one, ..)| graph.latencies[one]).max().unwrap_or(0);
        let uses = users.map(|&(one, head, tail)| Use {
            head,
            cycles: graph.latencies[one],
            after: tail + shift - graph.latencies[one],
        });
        span = span.max(one_at_a_time(uses.collect()) - shift);
    }
    span
}

/// Whether both use a unit that takes one instruction at a time.
fn take_turns(graph: &Graph, a: usize, b: usize) -> bool {
    graph.unit_of[a] == graph.unit_of[b]
        && graph.unit_of[a].is_some_and(|unit| graph.units[unit].capacity == 1)
}

/// An instruction issues after its ancestors, which must share the issue slot and the units.
pub(crate) fn heads(graph: &Graph) -> Vec<u32> {
    let (mut heads, window) = (graph.releases.clone(), look_back(graph.len()));
    let (mut paths, mut ancestors) = (vec![0; graph.len()], Vec::new());
    for one in 0..graph.len() {
        let start = one.saturating_sub(window);
        paths[start..=one].fill(0);
        ancestors.clear();
        for other in (start..=one).rev() {
            if other < one && paths[other] == 0 {
                continue;
            }
            if other < one {
                let least = if take_turns(graph, one, other) { graph.latencies[other] } else { 0 };
                ancestors.push((other, heads[other], paths[other].max(least)));
            }
            graph
                .predecessors(other)
                .for_each(|(earlier, cycles)| paths[earlier] = paths[earlier].max(paths[other] + cycles));
        }
        let direct = graph.predecessors(one).map(|(earlier, cycles)| heads[earlier] + cycles);
        heads[one] = direct.fold(heads[one].max(least_span(graph, &ancestors)), u32::max);
    }
    heads
}

/// The same for descendants.
fn tails(graph: &Graph) -> Vec<u32> {
    let (count, window) = (graph.len(), look_back(graph.len()));
    let mut tails: Vec<_> = (0..count).map(|one| graph.end_cycles(one)).collect();
    let (mut paths, mut descendants) = (vec![0; count], Vec::new());
    for one in (0..count).rev() {
        let end = count.min(one + 1 + window);
        paths[one..end].fill(0);
        descendants.clear();
        for other in one..end {
            if other > one && paths[other] == 0 {
                continue;
            }
            descendants.push((other, paths[other], tails[other]));
            if other > one && take_turns(graph, one, other) {
                descendants
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, head, _)| *head = graph.latencies[one].max(*head));
            }
            graph
                .successors(other)
                .for_each(|(later, cycles)| paths[later] = paths[later].max(paths[other] + cycles));
        }
        let direct = graph.successors(one).map(|(later, cycles)| tails[later] + cycles);
        tails[one] = direct.fold(least_span(graph, &descendants), u32::max);
    }
    tails
}

impl Windows {
    pub(crate) fn new(graph: &Graph, heads: Vec<u32>) -> Self {
        Self { heads, tails: tails(graph) }
    }

    /// The windows of any plan of at most `total` cycles, which for a loop the carried edges narrow.
    /// `None` if one is empty, and so there is no such plan.
    pub(crate) fn within(&self, graph: &Graph, total: u32) -> Option<Self> {
        let Self { mut heads, mut tails } = self.clone();
        let is_open =
            |heads: &[u32], tails: &[u32]| heads.iter().zip(tails).all(|(head, tail)| head + tail <= total);
        for _ in 0..=MOST_CARRY_VISITS / (4 * graph.len() + graph.carried.len()) {
            if !is_open(&heads, &tails) {
                return None;
            }
            let mut has_changed = false;
            let mut raise = |value: &mut u32, least: i64| {
                has_changed |= least > i64::from(*value);
                *value = least.clamp((*value).into(), i64::from(total.max(*value)) + 1) as u32;
            };
            for edge in &graph.carried {
                let (head, tail) = (i64::from(heads[edge.from]), i64::from(tails[edge.to]));
                raise(&mut heads[edge.to], head + edge.distance(total));
                raise(&mut tails[edge.from], tail + edge.distance(total));
            }
            if !has_changed {
                break;
            }
            for one in 0..graph.len() {
                heads[one] = graph
                    .predecessors(one)
                    .map(|(earlier, cycles)| heads[earlier] + cycles)
                    .fold(heads[one], u32::max);
            }
            for one in (0..graph.len()).rev() {
                tails[one] = graph
                    .successors(one)
                    .map(|(later, cycles)| tails[later] + cycles)
                    .fold(tails[one], u32::max);
            }
        }
        is_open(&heads, &tails).then_some(Self { heads, tails })
    }
}
