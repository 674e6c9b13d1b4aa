//! Tables and masks that an exporter computes again in every block, from the same tensors.

use rustc_hash::FxHashMap;

use super::super::program::{Program, SlotId};

#[derive(PartialEq, Eq, Hash)]
enum Argument {
    Tensor(SlotId),
    /// The bits of a constant scalar.
    Number(u64),
}

/// Lets every reader of such a tensor read the first that is equal to it.
pub(super) fn merge(program: &mut Program) {
    let (mut firsts, mut replaced) = (FxHashMap::default(), FxHashMap::<SlotId, SlotId>::default());
    let mut steps = std::mem::take(&mut program.steps);
    for step in &mut steps {
        let reads = step.effect.iter_mut().flat_map(|effect| &mut effect.reads).map(|(slot, _)| slot);
        let factors = step.nest.iter_mut().flat_map(|nest| &mut nest.factors).map(|factor| &mut factor.slot);
        for slot in step.inputs.iter_mut().chain(reads).chain(factors) {
            *slot = replaced.get(slot).copied().unwrap_or(*slot);
        }
        if let ("Cos" | "Sin" | "Where", &[output], 1) = (step.kind.as_str(), &step.outputs[..], step.repeats)
        {
            let argument = |&slot: &SlotId| {
                let number = program
                    .value(slot)
                    .filter(|_| program.is_constant(slot))
                    .and_then(|value| value.number());
                number.map_or(Argument::Tensor(slot), |number| Argument::Number(number.to_bits()))
            };
            let arguments: Vec<_> = step.inputs.iter().map(argument).collect();
            let first = *firsts
                .entry((step.kind.clone(), arguments, program.shape(output).to_vec()))
                .or_insert(output);
            replaced.insert(output, first);
        }
    }
    program.steps = steps;
}
