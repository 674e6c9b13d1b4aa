//! Names that tell layers and tensors apart, and that say where in the network a layer is.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::program::{Program, Step};

/// Hands out each name once, and later with a number.
#[derive(Default)]
pub(super) struct Unique {
    taken: FxHashSet<String>,
    last_number: FxHashMap<String, usize>,
}

impl Unique {
    pub(super) fn name(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_string();
        while !self.taken.insert(name.clone()) {
            let number = self.last_number.entry(wanted.into()).or_insert(1);
            *number += 1;
            name = format!("{wanted}@{number}");
        }
        name
    }
}

/// The position of each step that has a layer, with the layer's name.
pub(super) fn of_layers(program: &Program) -> Vec<(usize, String)> {
    let mut unique = Unique::default();
    let layers = program.steps.iter().enumerate().filter(|(_, step)| step.nest.is_some());
    let name = |(position, step): (usize, &Step)| {
        let own = module(program, step).unwrap_or(&step.site.name);
        (position, unique.name(&step.site.part.map_or_else(|| own.into(), |part| format!("{own}/{part}"))))
    };
    layers.map(name).collect()
}

/// For a node that the exporter has only numbered, such as `node_MatMul_43`: the module that it recorded,
/// or else the one that the weights are named after.
fn module<'a>(program: &'a Program, step: &'a Step) -> Option<&'a str> {
    if !step.site.is_numbered() {
        return None;
    }
    let weights = &program[program.stored(step.nest.as_ref()?.factors[1].slot)];
    step.site.module.as_deref().or_else(|| weights.name.strip_suffix(".weight"))
}
