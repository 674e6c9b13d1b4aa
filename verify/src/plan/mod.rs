//! `plan`: a whole network, with the tensors that stay on chip, its layers and its arena.

mod arena;
mod check;
mod dataflow;
mod fusions;
mod problem;
mod stage;
mod traffic;

use crate::budget::Budget;
use crate::claim::{self, Proof, ROUNDING, Scale, Status};
use crate::finding::{Checked, Fault, Finding, ill_formed, require, well_formed};
use crate::map::problem::Objective;
use crate::map::{self, Goal, Prover};
use crate::place;
use crate::witness::{Witness, Witnesses};
use dataflow::Dataflow;
use fusions::Fusions;
use problem::{Fuse, Operators, Plan, Problem};
use stage::{Network, Variant};
use traffic::Chip;

/// A latency may pass a deadline by this part of it.
const DEADLINE_SLACK: f64 = 1e-12;
const ENERGY: Goal = Goal::Least(Objective::Energy);
const LATENCY: Goal = Goal::Least(Objective::Latency);
const GROUPS: &str = "no rule covers layers that are fused by tiles";

pub(crate) type Stored = claim::Stored<Problem, Plan>;

pub(crate) fn verify(
    stored: &Stored,
    layers: &[map::Stored],
    arena: Option<&place::Stored>,
    certificate: &[Witness],
    budget: &Budget,
) -> Finding {
    let prover = &mut Prover::new(budget);
    let arena_finding = arena.map(|arena| place::verify(arena, certificate, budget));
    let findings: Vec<_> = layers.iter().map(|layer| map::verify(layer, prover)).collect();
    let whole = stored.finding(|finding| {
        let problem = stored.problem()?;
        let graph = &problem.graph;
        dataflow::validate(graph, layers.len())?;
        let file_order: Vec<_> = (0..graph.operators.len()).collect();
        let (order, kept) =
            stored.plan.as_ref().map_or((&file_order, &[][..]), |plan| (&plan.order, &plan.kept));
        let steps = &dataflow::steps(graph, order)?;
        if stored.plan.as_ref().is_some_and(|plan| !plan.groups.is_empty()) {
            return Err(Fault::uncertified(GROUPS));
        }
        let network = &network(problem, layers, steps, budget)?;
        let parts = check::parts(network, kept, layers, budget)?;
        if let Some(arena) = arena {
            let merges = problem.fuse != Fuse::None || problem.operators == Operators::All;
            arena::require_buffers(problem, &Dataflow::new(graph, steps, merges), kept, arena.problem()?)?;
        }

        let first = &network.distinct_layers[0];
        let deadline = problem.max_latency.map(|deadline| deadline * (1.0 + DEADLINE_SLACK));
        let goal = if deadline.is_some() { ENERGY } else { Goal::Least(first.objective) };
        let mut cost = parts.total(goal).filter(|_| stored.plan.is_some());
        if let Some((energy, latency)) = cost.and(parts.total(ENERGY).zip(parts.total(LATENCY))) {
            stored.metrics.unwrap_or_default().require(energy, latency)?;
            // A result that misses its deadline still holds the fastest plan.
            cost.take_if(|_| deadline.is_some_and(|deadline| latency > deadline));
        }
        let is_placed = arena.is_some_and(|arena| arena.plan.is_some());
        require!(cost.is_none() || is_placed, "the plan has no arena");

        let known = |goal: Goal| -> Vec<(Variant, f64)> {
            let optima = layers.iter().zip(&findings).zip(&parts.layers).filter_map(
                |((layer, found), &(variant, ..))| {
                    let is_own = goal == Goal::Least(layer.problem.as_ref()?.objective);
                    Some((
                        variant,
                        found
                            .certified_bound
                            .filter(|&bound| is_own && Some(bound) >= found.objective && found.optimal)?,
                    ))
                },
            );
            optima.collect()
        };
        stored.judge(finding, goal.scale(first), cost, |target| {
            if problem.fuse == Fuse::Tiles {
                return Ok(Proof::by_rule(0.0, GROUPS));
            }
            let fusions = Fusions::new(network, budget)?;
            let mut least =
                |goal: Goal, target| fusions.least(goal, goal.scale(first), target, &known(goal), prover);
            let Some(deadline) = deadline else { return least(goal, target) };
            if stored.status == Status::Infeasible {
                let late = if LATENCY.scale(first) == Scale::Cycles {
                    deadline.floor() + 1.0
                } else {
                    deadline * (1.0 + 3.0 * ROUNDING)
                };
                let fastest = least(LATENCY, late)?;
                let is_late = fastest.bound >= LATENCY.scale(first).threshold(late);
                return Ok(if is_late { Proof::reaching(target) } else { Proof { bound: 0.0, ..fastest } });
            }
            let mut bound = least(ENERGY, target)?.bound;
            let multiplier = Witnesses { certificate, details: stored.details.as_ref() }.multiplier();
            if let Some(multiplier) = multiplier
                .filter(|price| (1e-30..=1e30).contains(price) && bound < Scale::Real.threshold(target))
            {
                let paid = multiplier * deadline * (1.0 + ROUNDING);
                bound = bound.max(least(Goal::Priced(multiplier), target + paid)?.bound - paid);
            }
            Ok(Proof::by_rule(bound, "a price on the deadline proves less"))
        })
    });
    whole.with_parts(findings, arena_finding)
}

fn network<'a>(
    problem: &'a Problem,
    layers: &'a [map::Stored],
    steps: &[usize],
    budget: &Budget,
) -> Checked<Network<'a>> {
    let (distinct_layers, positions) = match problem.hardware {
        Some(_) => (problem.distinct_layers.iter().collect(), problem.layers.clone()),
        None => (
            layers.iter().map(map::Stored::problem).collect::<Checked<Vec<_>>>()?,
            (0..layers.len()).collect(),
        ),
    };
    require!(positions.len() == layers.len(), "the result must have one layer for each of the problem's");
    well_formed(positions.iter().all(|&position| position < distinct_layers.len()), "its layers")?;
    let first = *distinct_layers.first().ok_or_else(|| ill_formed("that it has no layers"))?;
    let hardware = problem.hardware.as_ref().unwrap_or(&first.hardware);
    let mut products_only = hardware.clone();
    products_only.vector_unit = None;
    for layer in &distinct_layers {
        layer.validate()?;
        let is_alike =
            (layer.objective, layer.timing) == (first.objective, first.timing) && layer.max_latency.is_none();
        let has_hardware = layer.hardware == *hardware || layer.hardware == products_only;
        require!(is_alike && has_hardware, "the layers do not share the network's hardware and settings");
    }
    // Less room must not add unrollings, so the whole hardware decides whether they are searched.
    let distinct_layers = distinct_layers
        .iter()
        .map(|layer| map::without_idle_fallback(layer, budget))
        .collect::<Checked<_>>()?;
    let dataflow = Dataflow::new(&problem.graph, steps, true);
    Ok(Network { problem, chip: Chip::new(hardware)?, dataflow, distinct_layers, layers: positions })
}
