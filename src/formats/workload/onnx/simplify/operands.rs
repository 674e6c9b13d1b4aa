//! Lets a matrix product read its operands where they lie.
//!
//! A transposition only changes which loop runs along which axis, a repeat is a loop that the operand
//! does not depend on, and a constant factor goes into the scale of the output.

use super::super::program::{Factor, Nest, Program, Rearrangement, SlotId};
use super::layout::Layout;
use crate::workload::Layer;

/// A tensor that has the elements of another.
#[derive(Clone)]
struct Alias {
    source: SlotId,
    layout: Layout,
    /// Whether making it is more than a reshape.
    saves_work: bool,
    /// Of the steps that make it.
    repeats: u64,
}

pub(super) fn read_in_place(program: &mut Program, is_attention: &[bool]) {
    let mut aliases: Vec<Option<Alias>> = vec![None; program.slots.len()];
    let mut steps = std::mem::take(&mut program.steps);
    for (step, &is_attention) in steps.iter_mut().zip(is_attention) {
        if let (Some(rearrangement), &[input, ..], &[output, ..]) =
            (&step.rearrangement, &step.inputs[..], &step.outputs[..])
        {
            let start = || Alias {
                source: input,
                layout: Layout::of(program.shape(input)),
                saves_work: false,
                repeats: step.repeats,
            };
            let before =
                aliases[input.0].clone().filter(|alias| alias.repeats == step.repeats).unwrap_or_else(start);
            let layout = before.layout.after(rearrangement, program.shape(output));
            let saves_work = before.saves_work || *rearrangement != Rearrangement::Reshape;
            aliases[output.0] = layout.map(|layout| Alias { layout, saves_work, ..before });
        }
        let Some(nest) = step.nest.as_mut().filter(|nest| nest.is_matrix_product()) else { continue };
        for factor in [1, 0] {
            let read = nest.factors[factor].slot;
            let Some(alias) = aliases[read.0].as_ref().filter(|alias| alias.repeats == step.repeats) else {
                continue;
            };
            let is_worthwhile = alias.saves_work || is_attention || program[alias.source].cache.is_some();
            if is_worthwhile && read_source(nest, factor, alias, program.shape(alias.source).len()) {
                let position =
                    step.inputs.iter().position(|&input| input == read).expect("a factor is an input");
                step.inputs[position] = alias.source;
            }
        }
    }
    program.steps = steps;
}

/// Whether the layer could do without the alias. If so, it now reads the source.
fn read_source(nest: &mut Nest, factor: usize, alias: &Alias, rank: usize) -> bool {
    let (own, loops) = (["I", "W"][factor], &nest.factors[factor].loops);
    let mut layer = nest.layer.clone();
    for (axis, copies) in alias.layout.copies().into_iter().enumerate().filter(|&(_, copies)| copies > 1) {
        if !loops.get(axis).and_then(Option::as_ref).is_some_and(|name| share(&mut layer, own, name, copies))
        {
            return false;
        }
    }
    if layer.validate().is_err() {
        return false;
    }
    let loops = (0..rank).map(|axis| loops.get(alias.layout.axis_of(axis)?)?.clone()).collect();
    (nest.layer, nest.factors[factor]) = (layer, Factor { slot: alias.source, loops });
    true
}

/// Moves `copies` iterations of a batch loop to the loop that only the other operand and the output depend
/// on: the heads that share a key become more rows of queries. Says whether it is such a loop.
fn share(layer: &mut Layer, repeated: &str, batch: &str, copies: u64) -> bool {
    let is_batch = layer.operands.iter().all(|operand| operand.indices.iter().any(|index| index == batch));
    let rows = if repeated == "W" { "D" } else { "K" };
    let (true, Some(batch), Some(rows)) = (is_batch, layer.dim_id(batch), layer.dim_id(rows)) else {
        return false;
    };
    layer.dims[batch.0].size /= copies;
    layer.dims[rows.0].size *= copies;
    true
}
