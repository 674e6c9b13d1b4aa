//! Weights that are stored in another form than the one in which they are used.

use super::super::call::{Call, is_among};
use super::super::infer::select::unpacked_table;
use super::super::program::{BlockParameter, Program, SlotId};
use super::super::value::{Element, length, product};
use crate::Error;
use crate::workload::Precision;

/// A constant that one of these makes of another is stored only once.
const VIEWS: &str = "Cast DequantizeLinear Flatten Identity Reshape Squeeze Transpose Unsqueeze";
/// Wider integers behind a `DequantizeLinear` are biases.
const WIDEST_WEIGHT: u32 = 16;

/// Notes what an operator tells about the storage of the constants that it reads. `folded` is its output,
/// if that is a constant too.
pub(crate) fn record_storage(
    program: &mut Program,
    call: &Call,
    inputs: &[Option<SlotId>],
    folded: Option<SlotId>,
) -> Result<(), Error> {
    let constant = |position: usize| {
        let slot = inputs.get(position).copied().flatten().filter(|&slot| program.is_constant(slot));
        slot.map(|slot| program.stored(slot))
    };
    let stated_bits = || {
        let bits = call.int("bits").unwrap_or(4);
        let fault = || Error::input(format_args!("its `bits` is {bits}, and must be from 1 to 8"));
        u32::try_from(bits).ok().filter(|bits| (1..=8).contains(bits)).ok_or_else(fault)
    };
    let own_bits = call.known(0).and_then(|value| value.element.bits());
    let source = constant(0);
    // The weights, their width, their shape in elements, and the positions of their scales and zero points.
    let packing = match (call.kind(), own_bits) {
        ("MatMulNBits" | "MatMulBnb4", _) => {
            let shape = vec![length(call.required_int("N")?)?, length(call.required_int("K")?)?];
            Some((constant(1), stated_bits()?, Some(shape), [2, 3].map(constant)))
        }
        ("GatherBlockQuantized", Some(bits)) => {
            let bits = if call.input(0)?.element == Element::UINT8 { stated_bits()? } else { bits };
            Some((source, bits, Some(unpacked_table(call)?), [2, 3].map(constant)))
        }
        ("DequantizeLinear", Some(bits @ ..=WIDEST_WEIGHT)) => {
            // One scale for a channel of ordinary weights is applied like a bias.
            let has_blocks = call.flag("block_size") || bits < Precision::DEFAULT_BITS;
            Some((source, bits, None, [1, 2].map(|position| constant(position).filter(|_| has_blocks))))
        }
        _ => None,
    };
    if let Some((Some(weights), bits, shape, [scales, zero_points])) = packing {
        let blocks = scales.and_then(|scales| program.elements(scales));
        for slot in [scales, zero_points].into_iter().flatten() {
            let element = program.value(slot).map(|value| value.element);
            let is_packed = Some(slot) == zero_points && shape.is_some() && element == Some(Element::UINT8);
            let storage = &mut program[slot].storage;
            let is_scale = Some(slot) == scales;
            storage.serves_as =
                Some(if is_scale { BlockParameter::Scale } else { BlockParameter::ZeroPoint });
            storage.bits = if is_packed { Some(bits) } else { element.and_then(Element::bits) };
            storage.shape = blocks.filter(|_| is_packed).map(|blocks| vec![blocks]);
        }
        let storage = &mut program[weights].storage;
        (storage.bits, storage.shape) = (Some(bits), shape.or(storage.shape.take()));
        storage.blocks = [scales, zero_points].into_iter().flatten().collect();
    }
    if let Some(output) = folded.filter(|_| is_among(call.kind(), VIEWS)) {
        program[output].storage.source = source;
    }
    Ok(())
}

/// The scales and zero points that are read with this many elements of a constant, or with all of it.
pub(super) fn block_reads(program: &Program, weights: SlotId, elements: Option<u64>) -> Vec<(SlotId, u64)> {
    let count = |slot: SlotId| match &program[slot].storage.shape {
        Some(shape) => product(shape),
        None => program.elements(slot).unwrap_or(0),
    };
    let weights = program.stored(weights);
    let (whole, taken) = (count(weights).max(1), elements.unwrap_or(count(weights)));
    let share = |slot: SlotId| (u128::from(count(slot)) * u128::from(taken)).div_ceil(whole.into());
    let blocks = program[weights].storage.blocks.iter();
    blocks.map(|&slot| (slot, u64::try_from(share(slot)).unwrap_or(u64::MAX))).collect()
}
