//! What tables and pictures call the parts of a plan.

use itertools::Itertools;

use crate::partition::{ChannelSplit, Method, Metrics, Plan, Problem};

pub(super) const SPLITS_KEY: &str = "Splits: g groups, b batch, f field, k kernel, i input and o output channels; \
                          *N is a loop of N trips, uN the convolution units, and swap exchanges M and N. \
                          A vertex such as SLIC 4x1x1 has grains of 4 groups, 1 channel in and 1 out; cN combines N \
                          groups, and xD expands the taps of dimension D into channels.";

/// With its grains of groups, input channels and output channels.
pub(super) fn vertex(plan: &Plan) -> String {
    let grains = [Some(plan.conv_groups_per_group), plan.in_chans_per_group, plan.partial_chans_per_group];
    format!("{} {}", plan.method, grains.iter().flatten().join("x"))
}

/// In the words of [`SPLITS_KEY`], without what is 1 or no choice.
pub(super) fn splits(problem: &Problem, plan: &Plan) -> String {
    let parts = |letter: char, parts: &[u64]| {
        parts.iter().any(|&part| part > 1).then(|| format!("{letter}{}", parts.iter().join("x")))
    };
    let channels = |letter: char, split: ChannelSplit| match split.serial {
        1 => parts(letter, &[split.parallel]),
        trips => Some(format!("{letter}{}*{trips}", split.parallel)),
    };
    let is_plain = plan.method == Method::Amp
        && plan.in_chans_per_group == Some(problem.full_grain())
        && plan.partial_chans_per_group == Some(plan.num_amp_conv_units);
    let words = [
        (!is_plain).then(|| vertex(plan)),
        parts('c', &[plan.combine_conv_groups_factor]),
        (!plan.expand_dims.is_empty()).then(|| format!("x{}", plan.expand_dims.iter().join(","))),
        parts('g', &[plan.conv_group_split]),
        parts('b', &[plan.batch_split]),
        parts('f', &plan.field_split),
        parts('k', &plan.kernel_split),
        channels('i', plan.in_chan_split),
        channels('o', plan.out_chan_split),
        (problem.conv_unit_choices().len() > 1 && plan.num_amp_conv_units > 0)
            .then(|| format!("u{}", plan.num_amp_conv_units)),
        plan.swap_operands.then(|| "swap".into()),
    ];
    Some(words.into_iter().flatten().join(" "))
        .filter(|words| !words.is_empty())
        .unwrap_or_else(|| "none".into())
}

/// The parts of a plan's cycles, by name.
pub(super) fn cycle_parts(metrics: &Metrics) -> [(&'static str, u64); 6] {
    [
        ("exchange of inputs", metrics.input_exchange_cycles),
        ("exchange of weights", metrics.weight_exchange_cycles),
        ("exchange of partial sums", metrics.partials_exchange_cycles),
        ("compute", metrics.compute_cycles),
        ("reduction", metrics.reduction_cycles),
        ("loop copies", metrics.loop_cycles),
    ]
}
