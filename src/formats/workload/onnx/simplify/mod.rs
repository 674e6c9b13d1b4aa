//! Rewrites the ways in which exporters spell one computation into one form.

mod attention;
mod chains;
mod layout;
mod operands;
mod repeated;

use super::program::{Program, SlotId};

pub(super) fn simplify(program: &mut Program) {
    let was_needed = needed(program);
    repeated::merge(program);
    chains::collapse(program);
    let products = attention::find_products(program);
    attention::mark_caches(program, &products);
    operands::read_in_place(program, &products);
    remove_unneeded(program, &was_needed);
}

/// By slot, whether a step reads it or it is an output of the network.
fn needed(program: &Program) -> Vec<bool> {
    let readers = program.readers().into_iter().zip(&program.slots);
    readers.map(|(readers, slot)| slot.is_output || !readers.is_empty()).collect()
}

/// Removes the steps whose outputs only the rewriting has made needless.
fn remove_unneeded(program: &mut Program, was_needed: &[bool]) {
    let mut is_needed: Vec<bool> = program.slots.iter().map(|slot| slot.is_output).collect();
    let mut kept = Vec::new();
    for step in std::mem::take(&mut program.steps).into_iter().rev() {
        let any = |flags: &[bool]| step.outputs.iter().any(|&SlotId(output)| flags[output]);
        if any(&is_needed) || !any(was_needed) {
            step.inputs.iter().for_each(|input| is_needed[input.0] = true);
            kept.push(step);
        }
    }
    kept.reverse();
    program.steps = kept;
}
