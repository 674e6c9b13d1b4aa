//! From the steps that run to a workload: its layers with their widths and names, and its graph.

mod graph;
mod names;
mod riding;
mod widths;

use itertools::Itertools;

use super::program::Program;
use crate::Error;
use crate::workload::{InZigZag, NamedLayer, Settings, Workload};

/// With `uses_element_types`, the tensors are sized by their types and not by the layers' widths.
pub(super) fn workload(mut program: Program, settings: &Settings) -> Result<Workload, Error> {
    widths::set_layers(&mut program, &settings.precision)?;
    riding::gather(&mut program);
    let mut layers = Vec::new();
    for (position, name) in names::of_layers(&program) {
        let step = &mut program.steps[position];
        let own_name = std::mem::replace(&mut step.site.name, name.clone());
        let Some(nest) = &step.nest else { continue };
        let in_zigzag = InZigZag {
            name: Some(own_name).filter(|own| *own != name),
            crosses_taps: matches!(&*step.kind, "Conv" | "QLinearConv") && nest.layer.windows.len() == 2,
            is_mirrored: nest.is_mirrored,
        };
        let (id, repeats) = (step.site.position as u64, step.repeats);
        layers.push(NamedLayer { id, repeats, in_zigzag, ..NamedLayer::new(name, nest.layer.clone()) });
    }
    let (graph, slots) = graph::of(&program);
    let mut workload = Workload::new(layers, graph, std::mem::take(&mut program.notes));
    workload.unknown_shape = slots.iter().find_map(|&slot| program.required(slot).err());
    if settings.uses_element_types {
        widths::from_element_types(&mut workload, &program, &slots);
    } else {
        widths::from_layers(&mut workload.graph, &program, &slots, &settings.precision);
        workload.notes.extend(widths::notes(&program, &settings.precision));
    }
    let hidden = workload.graph.products_left_out();
    if !hidden.is_empty() {
        let kinds = hidden.iter().map(|(kind, count)| format!("{count} {kind}")).join(", ");
        workload.notes.insert(0, format!("the MACs leave out any products inside {kinds}"));
    }
    Ok(workload)
}
