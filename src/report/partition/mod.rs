//! The report of `partition`.

mod pictures;
mod words;

use itertools::Itertools;

pub(crate) use self::pictures::picture;
use self::words::{SPLITS_KEY, cycle_parts, splits, vertex};
use super::layers::{layer_notes, name_of};
use super::{Cell, Medium, Page, Table, cells, figure};
use crate::partition::{
    Convolution, FieldDimension, Metrics, NetworkResult, Objective, Plan, Problem, Weights,
};
use crate::{Layers, Outcome};

pub(crate) fn page(name: &str, network: &NetworkResult, medium: Medium) -> Page {
    let result = &network.layers;
    let first = &result.layers[0];
    let mut page = Page::new(format_args!("Partition of {name} on {}", first.problem.target.name));
    page.summary(objective_label(&first.problem), &result.summary);
    describe_setting(&mut page, &first.problem);
    page.fact("weights", weights(&network.weights));
    if let [layer] = &result.layers[..] {
        describe_layer(&mut page, layer);
    } else {
        describe_network(&mut page, result, medium);
    }
    if result.layers.iter().any(|layer| layer.problem.front || result.layers.len() > 1) {
        page.text(SPLITS_KEY);
    }
    page.notes(layer_notes(&result.layers, &result.summary)).notes(&result.summary.notes);
    page
}

fn objective_label(problem: &Problem) -> &'static str {
    match problem.objective {
        Objective::Cycles => "time",
        Objective::Memory => "memory",
        Objective::Tiles => "size",
    }
}

fn describe_setting(page: &mut Page, problem: &Problem) {
    let Problem { target, dtype, partials, .. } = problem;
    let (tiles, bytes) =
        (figure::counted(target.tiles as usize, "tile"), figure::count(target.bytes_per_tile));
    page.fact("target", format_args!("{tiles} of {bytes} bytes, {} tile order", problem.tile_order));
    page.fact("types", format_args!("{dtype}, with {partials} partial sums"));
    if let Some(cycles) = problem.max_cycles {
        page.fact("cycle limit", figure::count(cycles));
    }
}

fn weights(weights: &Weights) -> String {
    let [bytes, chip_bytes] = [weights.bytes, weights.chip_bytes].map(figure::count);
    match weights.fit {
        true => format!("{bytes} bytes, which fit the chip's {chip_bytes}"),
        false => format!(
            "{bytes} bytes, which do not fit the chip's {chip_bytes}: they need at least {} chips",
            figure::count(weights.chips)
        ),
    }
}

fn describe_layer(page: &mut Page, layer: &Outcome<Problem>) {
    let problem = &layer.problem;
    page.fact("layer", shape(&problem.layer));
    if let (Some(plan), Some(metrics)) = (&layer.plan, &layer.metrics) {
        let limit = problem.memory_limit_bytes.map(|limit| format!(", of {} allowed", figure::count(limit)));
        let (tiles, bytes) =
            (figure::counted(metrics.tiles as usize, "tile"), figure::count(metrics.temp_bytes));
        page.fact(
            "uses",
            format_args!("{tiles}, with {bytes} bytes on the fullest{}", limit.unwrap_or_default()),
        );
        page.fact("runs with", variant(plan, metrics));
        describe_speed(page, problem, metrics.cycles as f64, problem.layer.macs() as f64);
        page.table(split_table(plan)).table(cycle_table(metrics));
        page.picture(pictures::cycles(&[layer]));
    }
    describe_front(page, layer);
}

fn describe_speed(page: &mut Page, problem: &Problem, cycles: f64, macs: f64) {
    if let Some(clock_ghz) = problem.target.clock_ghz {
        let seconds = cycles / (clock_ghz * 1e9);
        let (time, rate) = (figure::seconds(seconds), 2.0 * macs / seconds / 1e12);
        page.fact(
            format_args!("at {clock_ghz} GHz"),
            format_args!("{time} and {rate:.2} TFLOP/s, in the model"),
        );
    }
}

fn describe_front(page: &mut Page, layer: &Outcome<Problem>) {
    if !layer.problem.front {
        return;
    }
    let front = &layer.details.front;
    if front.is_empty() {
        page.text("The front is empty: no plan was found that fits a tile.");
        return;
    }
    let mut table = Table::new(["proportion", "temp bytes", "cycles", "tiles", "splits"]);
    for point in front {
        let proportion = Cell::number(point.memory_proportion, point.memory_proportion.to_string());
        let Metrics { temp_bytes, cycles, tiles, .. } = point.metrics;
        table.row(cells![proportion, temp_bytes, cycles, tiles, splits(&layer.problem, &point.plan)]);
    }
    page.heading(format_args!(
        "Front: {} that no other beats in both cycles and memory",
        figure::counted(front.len(), "plan")
    ));
    page.picture(pictures::fronts(&[layer])).table(table);
}

fn describe_network(page: &mut Page, result: &Layers<Problem>, medium: Medium) {
    let layers: Vec<_> = result.layers.iter().collect();
    let mut table = Table::new([
        "layer",
        "splits",
        "tiles",
        "temp bytes",
        "exchange",
        "compute",
        "reduction",
        "loop",
        "cycles",
    ]);
    for layer in &layers {
        let runs = layer.summary.repeats.map(|runs| format!(" (x{runs})")).unwrap_or_default();
        let name =
            format!("{}{runs}{}", name_of(layer), if layer.details.mispriced.is_some() { " !" } else { "" });
        let splits =
            layer.plan.as_ref().map_or(layer.summary.status.to_string(), |plan| splits(&layer.problem, plan));
        let figures = layer.metrics.as_ref().map_or([None; 7], |metrics| columns(metrics).map(Some));
        table.row(cells![name, splits].into_iter().chain(figures.map(Cell::from)).collect());
    }
    if let Some(all) =
        layers.iter().map(|layer| layer.metrics.as_ref().map(columns)).collect::<Option<Vec<_>>>()
    {
        // Layers run in turn: they share the tiles and the memory, and add their cycles.
        let total = |column: usize| {
            all.iter()
                .zip(&layers)
                .map(|(figures, layer)| {
                    figures[column].saturating_mul(if column < 2 { 1 } else { layer.summary.runs() })
                })
                .fold(0, if column < 2 { u64::max } else { u64::saturating_add })
        };
        table.total(cells!["total", ""].into_iter().chain((0..7).map(total).map(Cell::from)).collect());
        let macs =
            layers.iter().map(|layer| layer.problem.layer.macs() as f64 * layer.summary.runs() as f64).sum();
        describe_speed(page, &layers[0].problem, total(6) as f64, macs);
    }
    page.table(table).picture(pictures::cycles(&layers));
    if layers.iter().any(|layer| layer.details.mispriced.is_some()) {
        page.text("! marks a layer that --vertices amp prices badly.");
    }
    for layer in layers {
        let mut section = Page::new(format_args!("Layer {}", name_of(layer)));
        match medium {
            Medium::Html => {
                describe_layer(section.summary(objective_label(&layer.problem), &layer.summary), layer)
            }
            Medium::Terminal if layer.problem.front => describe_front(&mut section, layer),
            Medium::Terminal => continue,
        }
        page.section(section);
    }
}

fn columns(metrics: &Metrics) -> [u64; 7] {
    let Metrics {
        tiles,
        temp_bytes,
        exchange_cycles,
        compute_cycles,
        reduction_cycles,
        loop_cycles,
        cycles,
        ..
    } = *metrics;
    [tiles, temp_bytes, exchange_cycles, compute_cycles, reduction_cycles, loop_cycles, cycles]
}

fn shape(layer: &Convolution) -> String {
    let Convolution { groups, batch, in_channels, out_channels, field, .. } = layer;
    let groups = if *groups > 1 { format!("{groups} groups, each ") } else { String::new() };
    if let Some(rows) = layer.matmul_rows() {
        return format!("{groups}a {rows}x{in_channels} matrix times a {in_channels}x{out_channels} one");
    }
    let sizes = |size: fn(&FieldDimension) -> u64| field.iter().map(size).join("x");
    format!(
        "{groups}{in_channels} to {out_channels} channels, batch {batch}, field {} to {}, kernel {}, stride {}",
        sizes(|dimension| dimension.input),
        sizes(|dimension| dimension.output),
        sizes(|dimension| dimension.kernel),
        sizes(|dimension| dimension.stride),
    )
}

fn variant(plan: &Plan, metrics: &Metrics) -> String {
    let reduction = match &metrics.reduction_stages[..] {
        [] => "no reduction".to_string(),
        stages => format!("a reduction by {}", stages.iter().join(", then ")),
    };

    let parts = [
        Some(vertex(plan)),
        (plan.num_amp_conv_units > 0).then(|| format!("{} convolution units", plan.num_amp_conv_units)),
        (plan.combine_conv_groups_factor > 1)
            .then(|| format!("{} groups combined", plan.combine_conv_groups_factor)),
        (!plan.expand_dims.is_empty())
            .then(|| format!("the taps of dimension {} as channels", plan.expand_dims.iter().join(" and "))),
        plan.swap_operands.then(|| "M and N swapped".into()),
        Some(reduction),
    ];
    parts.into_iter().flatten().join(", ")
}

fn split_table(plan: &Plan) -> Table {
    let mut table = Table::new(["split", "tiles", "trips"]);
    let by_dimension =
        |parts: &[u64]| Cell::number(parts.iter().product::<u64>() as f64, parts.iter().join(" x "));
    table.row(cells!["convGroupSplit", plan.conv_group_split, ""]);
    table.row(cells!["batchSplit", plan.batch_split, ""]);
    table.row(cells!["fieldSplit", by_dimension(&plan.field_split), ""]);
    table.row(cells!["kernelSplit", by_dimension(&plan.kernel_split), ""]);
    table.row(cells!["inChanSplit", plan.in_chan_split.parallel, plan.in_chan_split.serial]);
    table.row(cells!["outChanSplit", plan.out_chan_split.parallel, plan.out_chan_split.serial]);
    table
}

fn cycle_table(metrics: &Metrics) -> Table {
    let mut table = Table::new(["part", "cycles", "share"]);
    for (part, cycles) in cycle_parts(metrics) {
        table.row(cells![part, cycles, Cell::percent(cycles as f64 / metrics.cycles as f64)]);
    }
    table.total(cells!["total", metrics.cycles, ""]);
    table
}
