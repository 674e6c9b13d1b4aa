//! `partition`: every split of every variant is costed.

mod cost;
mod problem;
mod variant;

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::claim::{self, Limit, Proof, Scale};
use crate::finding::{Checked, Fault, Finding, require};
use cost::Splits;
use problem::{ChannelSplit, Choices, Count, Objective, Problem};
use variant::Variant;

pub(crate) type Stored = claim::Stored<Problem, Choices>;
/// By problem, since a network repeats its layers.
pub(crate) type Optima = FxHashMap<String, Option<(Count, Splits)>>;

pub(crate) fn verify(stored: &Stored, optima: &mut Optima, budget: &Budget) -> Finding {
    stored.finding(|finding| {
        let problem = stored.problem()?;
        problem.validate()?;
        let pins = &problem.pins();
        let variants = variant::variants(problem, pins);
        let cost =
            stored.plan.as_ref().map(|plan| cost_of(problem, &variants, pins, plan, budget)).transpose()?;
        stored.judge(finding, Scale::Whole, cost, |target| {
            let key = format!("{problem:?}");
            let best = match optima.get(&key) {
                Some(&best) => best,
                None => least(problem, variants.iter(), &[pins], budget)?,
            };
            optima.insert(key, best);
            Ok(best.map_or(Proof::reaching(target), |(cost, splits)| Proof {
                bound: cost as f64,
                limit: Limit::Plan(format!("{splits:?} costs {cost}")),
            }))
        })
    })
}

pub(crate) fn verify_network(stored: &Stored, layers: &[Stored], budget: &Budget) -> Finding {
    let optima = &mut Optima::default();
    let findings = layers.iter().map(|layer| verify(layer, optima, budget)).collect();
    let adds_up =
        layers.iter().flat_map(|layer| &layer.problem).all(|problem| problem.objective == Objective::Cycles);
    stored.judge_totals(
        layers,
        findings,
        Scale::Whole,
        if adds_up { claim::sum } else { |most, _, cost| most.max(cost) },
    )
}

/// A plan is a full set of pins, so it is valid if it leaves a candidate.
fn cost_of(
    problem: &Problem,
    variants: &[Variant],
    pins: &Choices,
    plan: &Choices,
    budget: &Budget,
) -> Checked<f64> {
    let mut plan = plan.clone();
    plan.expand_dims.get_or_insert_default();
    plan.method.get_or_insert_default();
    plan.combine_conv_groups_factor.get_or_insert(1);
    plan.conv_groups_per_group.get_or_insert(1);
    plan.in_chans_per_group.get_or_insert(problem.full_grain());
    plan.partial_chans_per_group.get_or_insert(*plan.num_amp_conv_units.get_or_insert(0));
    let channels = [plan.in_chan_split, plan.out_chan_split]
        .into_iter()
        .flat_map(|split| [split.parallel, split.serial]);
    let mut counts = channels
        .chain([plan.conv_group_split, plan.batch_split])
        .chain([&plan.field_split[..], &plan.kernel_split].concat());
    let has_rank = [&plan.field_split, &plan.kernel_split]
        .iter()
        .all(|splits| splits.len() == problem.layer.field.len());
    require!(
        has_rank && plan.swap_operands.is_some() && counts.all(|count| count.is_some()),
        "the plan lacks a split"
    );
    let found =
        least(problem, variants.iter().filter(|variant| variant.meets(&plan)), &[pins, &plan], budget)?;
    found
        .map(|(cost, _)| cost as f64)
        .ok_or_else(|| Fault::rejected("the plan is not in the space, or breaks a pin or a limit"))
}

/// The valid plan of least objective among those that meet all of `pins`.
fn least<'a>(
    problem: &Problem,
    variants: impl Iterator<Item = &'a Variant>,
    pins: &[&Choices],
    budget: &Budget,
) -> Checked<Option<(Count, Splits)>> {
    let (tiles, mut stages, mut best) = (problem.target.tiles, FxHashMap::default(), None::<(Count, Splits)>);
    let is_minimal = |parts: Count, size: Count| (parts - 1) * size.div_ceil(parts) < size;
    let is_allowed = |parts, pin: &dyn Fn(&Choices) -> Option<Count>| {
        pins.iter().all(|&pins| pin(pins).is_none_or(|pin| pin == parts))
    };
    let options = |size: Count, pin: &dyn Fn(&Choices) -> Option<Count>| -> Vec<_> {
        (1..=size.min(tiles)).filter(|&parts| is_allowed(parts, pin) && is_minimal(parts, size)).collect()
    };
    let channel_options = |size: Count, pin: fn(&Choices) -> ChannelSplit| {
        let mut options = Vec::new();
        for parallel in (1..=size.min(tiles)).filter(|&parts| is_allowed(parts, &|pins| pin(pins).parallel)) {
            let serials = 1..=(size / parallel).min(tiles);
            budget.spend(*serials.end() as usize)?;
            let serials = serials.filter(|&parts| {
                is_allowed(parts, &|pins| pin(pins).serial) && is_minimal(parallel * parts, size)
            });
            options.extend(serials.map(|serial| [parallel, serial]));
        }
        Ok(options)
    };
    for variant in variants {
        let field = &variant.layer.field;
        let output = |dim: usize| field.get(dim).map_or(1, |each| each.output);
        let kernel = |dim: usize| if dim + 1 < field.len() { field[dim].kernel } else { 1 };
        let mut axes = vec![
            options(variant.grains[0], &|pins| pins.conv_group_split),
            options(variant.layer.batch, &|pins| pins.batch_split),
        ];
        axes.extend((0..3).map(|dim| options(output(dim), &|pins| *pins.field_split.get(dim)?)));
        axes.extend((0..3).map(|dim| options(kernel(dim), &|pins| *pins.kernel_split.get(dim)?)));
        let in_options = channel_options(variant.grains[1], |pins| pins.in_chan_split)?;
        let out_options = channel_options(variant.grains[2], |pins| pins.out_chan_split)?;

        let mut pending = vec![([1; 8], 0, tiles)];
        while let Some((mut parts, axis, tiles_left)) = pending.pop() {
            budget.spend(1)?;
            if let Some(options) = axes.get(axis) {
                for &option in options.iter().take_while(|&&option| option <= tiles_left) {
                    parts[axis] = option;
                    pending.push((parts, axis + 1, tiles_left / option));
                }
                continue;
            }
            let [groups, batch, field @ .., outer_taps, middle_taps, inner_taps] = parts;
            for &inputs in in_options.iter().take_while(|inputs| inputs[0] <= tiles_left) {
                let mut splits = Splits {
                    groups,
                    batch,
                    field,
                    kernel: [outer_taps, middle_taps, inner_taps],
                    inputs,
                    outputs: [1; 2],
                };
                let stages = stages.entry(splits.depth()).or_insert_with_key(|&depth| cost::stages(depth));
                for &outputs in out_options.iter().take_while(|outputs| inputs[0] * outputs[0] <= tiles_left)
                {
                    budget.spend(10)?;
                    splits.outputs = outputs;
                    let cost = (inputs[1] == 1 || outputs[1] == 1)
                        .then(|| cost::objective(problem, variant, &splits, stages));
                    if let Some(cost) =
                        cost.flatten().filter(|&cost| best.is_none_or(|(least, _)| cost < least))
                    {
                        best = Some((cost, splits));
                    }
                }
            }
        }
    }
    Ok(best)
}
