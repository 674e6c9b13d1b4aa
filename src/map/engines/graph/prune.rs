//! Drops the arcs that lie on no path of interest, measure after measure, until few go.

use super::build::CaseLattice;
use super::measure::Role;
use super::paths::{ARCS_PER_WORK, Arc, DROPPED, Graph, SINK, Table, greater, lesser};
use crate::budget::Budget;
use crate::map::bound::Point;
use crate::map::engines::goal::Region;

/// Another pass, or a copy without the dropped arcs, is worth its time if this share of them went.
const NOTABLE_SHARE: f64 = 0.15;

/// A graph while it is being pruned.
struct Pruner {
    graph: Graph,
    /// By node, the time to beat for the least energy of a path through it.
    time_to_beat: Vec<f64>,
    dropped: usize,
}

impl Graph {
    /// Keeps every path that is valid and in the region; `None` if there is none. Raises `lower_bound`,
    /// which then holds for those paths only.
    pub(crate) fn prune(
        self,
        case: &CaseLattice,
        region: &impl Region,
        lower_bound: &mut Point,
        budget: &Budget,
    ) -> Option<Self> {
        let nest = &case.nest;
        let mut pruner =
            Pruner { time_to_beat: vec![f64::INFINITY; self.node_count()], graph: self, dropped: 0 };
        loop {
            let arcs_before = pruner.graph.arc_count();
            let mut loads = None;
            for measure in pruner.graph.measures(case, region.time_measure()) {
                if !budget.spend((2 * pruner.graph.arc_count() / ARCS_PER_WORK) as u64 + 1) {
                    return pruner.compact().map(|pruner| pruner.graph);
                }
                let role = measure.role(nest);
                let own_loads = if measure.needs_loads() {
                    &loads.get_or_insert_with(|| pruner.graph.least_loads(nest))[..]
                } else {
                    &[]
                };
                let tables = pruner.graph.tables(nest, measure, own_loads);
                match (tables.as_slice().try_into(), tables.as_slice().try_into()) {
                    (Ok(one), _) => pruner.prune_by::<1>(one, role, region, lower_bound)?,
                    (_, Ok(two)) => pruner.prune_by::<2>(two, role, region, lower_bound)?,
                    _ => {}
                }
                if pruner.dropped as f64 > NOTABLE_SHARE * pruner.graph.arc_count() as f64 {
                    (pruner, loads) = (pruner.compact()?, None);
                }
            }
            if pruner.dropped > 0 {
                pruner = pruner.compact()?;
            }
            if pruner.graph.arc_count() as f64 >= (1.0 - NOTABLE_SHARE) * arcs_before as f64 {
                return Some(pruner.graph);
            }
        }
    }
}

impl Pruner {
    /// `None` if no path is left.
    fn prune_by<const N: usize>(
        &mut self,
        tables: &[Table; N],
        role: Role,
        region: &impl Region,
        lower_bound: &mut Point,
    ) -> Option<()> {
        let graph = &mut self.graph;
        let to_go = graph.least_to_go(tables);
        let through = |so_far: [f64; N], node: usize| {
            (0..N).map(|index| so_far[index] + to_go[node][index]).fold(f64::INFINITY, lesser)
        };
        let mut so_far = vec![[f64::INFINITY; N]; graph.node_count()];
        so_far[graph.source()] = tables.each_ref().map(|table| table.constant);
        let least = through(so_far[graph.source()], graph.source());
        match role {
            Role::Energy => lower_bound.energy = greater(lower_bound.energy, least),
            Role::Time => lower_bound.time = greater(lower_bound.time, least),
            Role::AtMost(limit) if least > limit => return None,
            Role::AtMost(_) => {}
        }
        if !least.is_finite() || !region.admits(*lower_bound) {
            return None;
        }
        self.time_to_beat[SINK] = f64::INFINITY;
        for node in (1..graph.node_count()).rev() {
            let here = so_far[node];
            if role == Role::Energy {
                self.time_to_beat[node] = region.time_to_beat(through(here, node));
            }
            let span = graph.span(node);
            for arc in graph.arcs[span].iter_mut().filter(|arc| arc.label != DROPPED) {
                let to = arc.to as usize;
                let there =
                    std::array::from_fn(|index| here[index] + tables[index].costs[arc.label as usize]);
                let least = through(there, to);
                let is_kept = match role {
                    Role::AtMost(limit) => least <= limit,
                    Role::Energy => least.is_finite() && lower_bound.time < region.time_to_beat(least),
                    Role::Time => least < lesser(self.time_to_beat[node], self.time_to_beat[to]),
                };
                if is_kept {
                    so_far[to] = std::array::from_fn(|index| lesser(so_far[to][index], there[index]));
                } else {
                    arc.label = DROPPED;
                    self.dropped += 1;
                }
            }
        }
        through(so_far[SINK], SINK).is_finite().then_some(())
    }

    /// Without the dropped arcs and all that only they led to.
    fn compact(self) -> Option<Self> {
        const GONE: u32 = u32::MAX;
        let Self { mut graph, mut time_to_beat, .. } = self;
        let (mut nodes, mut labels) = (vec![GONE; graph.node_count()], vec![GONE; graph.placements.len()]);
        let (mut placements, mut kept_nodes, mut kept_arcs, mut start) = (Vec::new(), 1, 0, 0);
        nodes[SINK] = SINK as u32;
        for node in 1..nodes.len() {
            let end = graph.arc_ends[node] as usize;
            for position in std::mem::replace(&mut start, end)..end {
                let arc = graph.arcs[position];
                let to = nodes[arc.to as usize];
                if arc.label == DROPPED || to == GONE {
                    continue;
                }
                let label = graph.placement_of(arc).map_or(arc.label, |placement| {
                    if labels[placement] == GONE {
                        labels[placement] = graph.first_placement + placements.len() as u32;
                        placements.push(graph.placements[placement]);
                    }
                    labels[placement]
                });
                graph.arcs[kept_arcs] = Arc { to, label };
                kept_arcs += 1;
            }
            if kept_arcs > graph.arc_ends[kept_nodes - 1] as usize {
                (nodes[node], graph.arc_ends[kept_nodes]) = (kept_nodes as u32, kept_arcs as u32);
                time_to_beat[kept_nodes] = time_to_beat[node];
                kept_nodes += 1;
            }
        }
        graph.arc_ends.truncate(kept_nodes);
        graph.arc_ends.shrink_to_fit();
        graph.arcs.truncate(kept_arcs);
        graph.arcs.shrink_to_fit();
        graph.placements = placements;
        time_to_beat.truncate(kept_nodes);
        (nodes.last() != Some(&GONE)).then_some(Self { graph, time_to_beat, dropped: 0 })
    }
}
