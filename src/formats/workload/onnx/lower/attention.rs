//! A fused attention in the plain operators that an exporter would write for it.

use super::super::call::Call;
use super::super::infer::attention::{Attention, Form, Packing};
use super::super::program::SlotId;
use super::super::value::Value;
use super::builder::Builder;
use crate::Error;

/// Between batch, positions, heads, size and batch, heads, positions, size.
const HEADS_AND_POSITIONS: [i64; 4] = [0, 2, 1, 3];

/// The result, the present and the scores.
pub(super) fn take_apart(
    builder: &mut Builder,
    call: &Call,
    outputs: &[Value],
) -> Result<Vec<Option<SlotId>>, Error> {
    let sizes = Attention::of(call)?;
    builder.program.key_size = Some(sizes.key_size);
    let [mut queries, mut keys, values] = by_head(builder, call, sizes)?;
    if sizes.form == Form::GroupQuery {
        for (tensor, scale) in [(&mut queries, 14), (&mut keys, 15)] {
            if let Some(scale) = builder.optional(scale) {
                *tensor = builder.apply("RMSNormalization", "norm", &[*tensor, scale])?;
            }
        }
    }
    if call.flag("do_rotary") {
        let tables: &[usize] = if sizes.form == Form::GroupQuery { &[7, 8, 9] } else { &[] };
        let tables: Vec<_> = tables.iter().filter_map(|&position| builder.optional(position)).collect();
        for tensor in [&mut queries, &mut keys] {
            *tensor = builder.apply("RotaryEmbedding", "rotary", &[&[*tensor], &tables[..]].concat())?;
        }
    }
    let [keys, values] = with_past(builder, call, sizes, [keys, values])?;

    let repeated = repeat(builder, sizes, keys)?;
    let transposed = builder.transpose(repeated, &[0, 1, 3, 2])?;
    let scores = product(builder, call, sizes, "scores", [queries, transposed])?;
    let shares = weigh(builder, call, sizes, scores)?;
    let repeated = repeat(builder, sizes, values)?;
    let mut result = product(builder, call, sizes, "context", [shares, repeated])?;
    if outputs[0].rank() == 3 {
        let by_position = builder.transpose(result, &HEADS_AND_POSITIONS)?;
        result = builder.reshape(by_position, &outputs[0].shape)?;
    }
    if sizes.form == Form::Projecting {
        let stack =
            |builder: &mut Builder| builder.shaped("Concat", "present", &[keys, values], &outputs[1].shape);
        return Ok(vec![Some(result), call.has_output(1).then(|| stack(builder)).transpose()?]);
    }
    let shows_shares = call.int("qk_matmul_output_mode") == Some(3) || call.int("qk_output") == Some(2);
    Ok([result, keys, values, if shows_shares { shares } else { scores }].map(Some).into())
}

/// The queries, the new keys and the new values, each as batch, heads, positions, size.
fn by_head(builder: &mut Builder, call: &Call, sizes: Attention) -> Result<[SlotId; 3], Error> {
    let Attention { batch, heads, key_heads, queries, new_keys, key_size, value_size, .. } = sizes;
    let shapes = [
        vec![batch, queries, heads, key_size],
        vec![batch, new_keys, key_heads, key_size],
        vec![batch, new_keys, key_heads, value_size],
    ];
    let mut first = builder.input(0)?;
    if sizes.form == Form::Projecting {
        let projected = builder.matmul("projection", [first, builder.input(1)?])?;
        first = builder.add_given("bias", projected, &[2])?;
    }
    let parts = match sizes.packing {
        Packing::Together => builder.parts("split", first, &shapes)?,
        Packing::KeysWithValues => {
            [vec![first], builder.parts("split", builder.input(1)?, &shapes[1..])?].concat()
        }
        Packing::Apart => vec![first, builder.input(1)?, builder.input(2)?],
    };
    let mut arranged = |index: usize| {
        if sizes.packing == Packing::Apart && call.input(index)?.rank() == 4 {
            return Ok(parts[index]);
        }
        let bias: &[usize] = if sizes.form == Form::MultiHead { &[3] } else { &[] };
        let biased = builder.add_given("bias", parts[index], bias)?;
        let by_position = builder.reshape(biased, &shapes[index])?;
        builder.transpose(by_position, &HEADS_AND_POSITIONS)
    };
    Ok([arranged(0)?, arranged(1)?, arranged(2)?])
}

/// The keys and the values of all positions.
fn with_past(
    builder: &mut Builder,
    call: &Call,
    sizes: Attention,
    new: [SlotId; 2],
) -> Result<[SlotId; 2], Error> {
    let Some(position) = sizes.past else { return Ok(new) };
    let first = builder.input(position)?;
    let past = match sizes.form {
        Form::Projecting => builder.parts("past", first, &vec![builder.shape(first)[1..].to_vec(); 2])?,
        _ => vec![first, builder.input(position + 1)?],
    };
    if sizes.capacity > sizes.total {
        let (used, all) = (sizes.total, sizes.capacity);
        builder
            .program
            .note(&format!("attention reads {used} of the {all} positions that the past has room for"));
    }
    let bits =
        call.int("kv_cache_bit_width").and_then(|bits| u32::try_from(bits).ok()).filter(|&bits| bits > 0);
    let mut append = |index: usize, label: &str, size: u64| {
        let shape = |positions: u64| vec![sizes.batch, sizes.key_heads, positions, size];
        let present = builder.shaped("Concat", label, &[past[index], new[index]], &shape(sizes.total))?;
        let storage = &mut builder.program[present].storage;
        (storage.shape, storage.bits) = (Some(shape(sizes.capacity)), bits);
        Ok::<_, Error>(present)
    };
    Ok([append(0, "keys", sizes.key_size)?, append(1, "values", sizes.value_size)?])
}

/// Gives each query head the keys or values of its group.
fn repeat(builder: &mut Builder, sizes: Attention, shared: SlotId) -> Result<SlotId, Error> {
    let Attention { batch, heads, key_heads, total, .. } = sizes;
    if heads == key_heads {
        return Ok(shared);
    }
    let size = builder.shape(shared)[3];
    let single = builder.reshape(shared, &[batch, key_heads, 1, total, size])?;
    let repeated =
        builder.shaped("Expand", "repeat", &[single], &[batch, key_heads, heads / key_heads, total, size])?;
    builder.reshape(repeated, &[batch, heads, total, size])
}

fn product(
    builder: &mut Builder,
    call: &Call,
    sizes: Attention,
    part: &'static str,
    factors: [SlotId; 2],
) -> Result<SlotId, Error> {
    let output = builder.matmul(part, factors)?;
    if let Some(nest) = &mut builder.last().nest {
        let macs_per_pair = nest.layer.macs() / sizes.queries / sizes.total;
        nest.masked_macs = macs_per_pair * sizes.masked_pairs(call) as u64;
    }
    Ok(output)
}

/// Caps, masks and normalises the scores.
fn weigh(builder: &mut Builder, call: &Call, sizes: Attention, mut scores: SlotId) -> Result<SlotId, Error> {
    if call.attribute("softcap").and_then(|cap| cap.f).is_some_and(|cap| cap > 0.0) {
        scores = builder.apply("Tanh", "cap", &[scores])?;
    }
    let masks: &[usize] = match sizes.form {
        Form::Standard => &[3],
        Form::MultiHead => &[4, 5],
        Form::GroupQuery => &[10],
        Form::Projecting if call.kind() == "QAttention" => &[5],
        Form::Projecting => &[3, 5],
    };
    let mut terms = vec![scores];
    terms.extend(masks.iter().filter_map(|&position| builder.optional(position)));
    // A mask that follows from the positions takes a pass too, though nothing is read for it.
    if terms.len() > 1 || sizes.reach(call) != [None; 2] {
        scores = builder.apply("Add", "mask", &terms)?;
    }
    builder.apply("Softmax", "softmax", &[scores])
}
