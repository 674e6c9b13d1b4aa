//! A graph in which each choice of the values that stay on chip is a path, and a bound on all paths.

use std::collections::BTreeMap;

use super::stage::{Network, Variant};
use super::traffic::Figures;
use crate::budget::Budget;
use crate::claim::{Limit, Proof, Scale};
use crate::finding::{Checked, Fault};
use crate::map::problem::Timing;
use crate::map::{Goal, Prover};

const MOST_ARCS: usize = 1 << 21;
/// Of one kernel, the values that it may keep, or let go.
const MOST_CHOICES: usize = 16;

/// It runs a kernel, and then lets some values go.
struct Arc {
    from: usize,
    to: usize,
    others: Figures,
    layer: Option<(Variant, f64)>,
    /// Of the values on chip, how many there are.
    kept: usize,
}

/// A node is a moment between two kernels, with the values that are then on chip. Node 0 is the start.
pub(super) struct Fusions<'a> {
    network: &'a Network<'a>,
    /// By kernel.
    arcs: Vec<Arc>,
    nodes: usize,
    end: usize,
}

fn subsets(values: &[usize]) -> Checked<impl Iterator<Item = Vec<usize>>> {
    if values.len() > MOST_CHOICES {
        return Err(Fault::too_large("the number of an operator's tensors"));
    }
    let subset =
        |set: usize| (0..values.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| values[bit]).collect();
    Ok((0..1 << values.len()).map(subset))
}

impl<'a> Fusions<'a> {
    pub(super) fn new(network: &'a Network, budget: &Budget) -> Checked<Self> {
        let dataflow = &network.dataflow;
        let stops: Vec<_> = (0..dataflow.values.len()).map(|value| network.last_stops(value)).collect();
        let (mut arcs, mut nodes, mut before) = (Vec::new(), 1, BTreeMap::from([(Vec::new(), 0)]));
        for (index, kernel) in dataflow.kernels.iter().enumerate() {
            let keepable: Vec<_> =
                kernel.writes.iter().copied().filter(|&value| !stops[value].is_empty()).collect();
            let mut after = BTreeMap::new();
            for (held, &from) in &before {
                for new in subsets(&keepable)? {
                    let mut on_chip = [&held[..], &new].concat();
                    on_chip.sort_unstable();
                    budget.spend(200)?;
                    let Some(stage) = network.stage(index, &on_chip)? else { continue };
                    let read: Vec<_> =
                        held.iter().copied().filter(|&value| stops[value].contains(&index)).collect();
                    for leaving in subsets(&read)? {
                        budget.spend(20)?;
                        let staying: Vec<_> =
                            on_chip.iter().copied().filter(|value| !leaving.contains(value)).collect();
                        if staying.iter().any(|&value| stops[value].last() <= Some(&index)) {
                            continue;
                        }
                        let spills =
                            leaving.iter().filter_map(|&value| network.spill(value, index).transpose());
                        let others = spills.chain([Ok(stage.vector)]).sum::<Checked<_>>()?;
                        let fresh = nodes + after.len();
                        let (to, layer) = (
                            *after.entry(staying).or_insert(fresh),
                            stage.layer.map(|(_, variant, runs)| (variant, runs)),
                        );
                        arcs.push(Arc { from, to, others, layer, kept: on_chip.len() });
                    }
                    if arcs.len() > MOST_ARCS {
                        return Err(Fault::too_large("the number of fusions"));
                    }
                }
            }
            (nodes, before) = (nodes + after.len(), after);
        }
        // Keeping nothing is always allowed, so that node exists.
        Ok(Self { network, arcs, nodes, end: before[&Vec::new()] })
    }

    /// Its cost with each layer at its bound, and its arcs. They are missing if the cost is infinite.
    fn shortest_path(
        &self,
        goal: Goal,
        bounds: &BTreeMap<Variant, (f64, Option<Limit>)>,
    ) -> (f64, Vec<&Arc>) {
        let mut best = vec![(f64::INFINITY, None); self.nodes];
        best[0].0 = 0.0;
        for arc in &self.arcs {
            let layer = arc.layer.map_or(0.0, |(variant, runs)| runs * bounds[&variant].0);
            let cost = best[arc.from].0 + arc.others.value(goal) + layer;
            if cost < best[arc.to].0 {
                best[arc.to] = (cost, Some(arc));
            }
        }
        (best[self.end].0, std::iter::successors(best[self.end].1, |arc| best[arc.from].1).collect())
    }

    /// Proves `target`, or else the least cost of a path. Only the layers of a shortest path are ever searched.
    pub(super) fn least(
        &self,
        goal: Goal,
        scale: Scale,
        target: f64,
        known: &[(Variant, f64)],
        prover: &mut Prover,
    ) -> Checked<Proof> {
        // Each variant has a bound and, once it is searched, the reason why that is no higher.
        let mut bounds: BTreeMap<_, _> =
            self.arcs.iter().filter_map(|arc| Some((arc.layer?.0, (0.0, None)))).collect();
        for &(variant, optimum) in known {
            self.settle(
                goal,
                &mut bounds,
                variant,
                Proof { bound: optimum, limit: Limit::Plan(String::new()) },
            );
        }
        loop {
            prover.budget.spend(4 * self.arcs.len())?;
            let (cost, path) = self.shortest_path(goal, &bounds);
            if cost >= scale.threshold(target) {
                return Ok(Proof::reaching(cost));
            }
            let variants = path.iter().filter_map(|arc| Some(arc.layer?.0));
            let open = variants.clone().filter(|variant| bounds[variant].1.is_none()).map(|variant| {
                let (&largest, (_, limit)) =
                    bounds.range(variant..=Variant { room: u64::MAX, ..variant }).next_back()?;
                Some(largest)
                    .filter(|_| limit.is_none() && self.room_only_helps(goal, variant))
                    .or(Some(variant))
            });
            let mut open: Vec<_> = open.flatten().collect();
            open.sort_unstable();
            open.dedup();
            if open.is_empty() {
                // Values that are never on chip together can all have the offset 0.
                let is_plan = path.iter().all(|arc| arc.kept <= 1)
                    && variants.clone().all(|variant| matches!(bounds[&variant].1, Some(Limit::Plan(_))));
                let limit = match is_plan {
                    true => {
                        Limit::Plan(format!("the best fusion, with each layer's best mapping, costs {cost}"))
                    }
                    false => Limit::Rule("a fusion costs less, unless its tensors cannot be given offsets"),
                };
                return Ok(Proof { bound: cost, limit });
            }
            for variant in open {
                let proof = prover.least(&self.network.layer_problem(variant), goal, target)?;
                self.settle(goal, &mut bounds, variant, proof);
            }
        }
    }

    /// Whether a variant's bound holds for less room too. Room decides which operand ZigZag doubles first, and
    /// whether the listed unrollings give way to searched ones.
    fn room_only_helps(&self, goal: Goal, variant: Variant) -> bool {
        let problem = &self.network.distinct_layers[variant.layer];
        (problem.timing == Timing::Buffered || !goal.counts_latency()) && problem.fixed_axes.is_none()
    }

    fn settle(
        &self,
        goal: Goal,
        bounds: &mut BTreeMap<Variant, (f64, Option<Limit>)>,
        variant: Variant,
        proof: Proof,
    ) {
        if self.room_only_helps(goal, variant) {
            bounds
                .range_mut(Variant { room: 0, ..variant }..variant)
                .for_each(|(_, (bound, _))| *bound = proof.bound.max(*bound));
        }
        bounds.insert(variant, (proof.bound, Some(proof.limit)));
    }
}
