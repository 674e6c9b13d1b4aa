//! The sizes of a fused attention, in each of the forms that ONNX and ONNX Runtime define.

use super::super::call::{Call, counted};
use super::super::value::{Value, length, lengths};
use crate::Error;

pub(crate) const KINDS: &str = "Attention QAttention MultiHeadAttention GroupQueryAttention";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// ONNX's `Attention`.
    Standard,
    MultiHead,
    GroupQuery,
    /// ONNX Runtime's `Attention` and `QAttention`. They hold the projection of queries, keys and values,
    /// and their past and present hold the keys and the values in one tensor.
    Projecting,
}

/// Which inputs hold the queries, the keys and the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Apart,
    /// The second holds both keys and values.
    KeysWithValues,
    /// The first holds all three.
    Together,
}

#[derive(Clone, Copy)]
pub(crate) struct Attention {
    pub(crate) form: Form,
    pub(crate) packing: Packing,
    pub(crate) batch: u64,
    pub(crate) heads: u64,
    /// It divides `heads`.
    pub(crate) key_heads: u64,
    pub(crate) queries: u64,
    /// The positions that this run adds to the past.
    pub(crate) new_keys: u64,
    /// The positions that a query is multiplied by.
    pub(crate) total: u64,
    /// The positions of the present: `total`, or more in a buffer of fixed length.
    pub(crate) capacity: u64,
    pub(crate) key_size: u64,
    pub(crate) value_size: u64,
    /// The position of the past among the inputs, if there is one. The past values follow the past keys.
    pub(crate) past: Option<usize>,
}

/// Batch, heads, positions and the size of a head.
type ByHead = [u64; 4];

fn head_count(call: &Call, name: &str) -> Result<u64, Error> {
    match length(call.required_int(name)?)? {
        0 => Err(Error::input(format_args!("its `{name}` is 0"))),
        count => Ok(count),
    }
}

fn head_size(features: u64, heads: u64) -> Result<u64, Error> {
    if features.is_multiple_of(heads) {
        return Ok(features / heads);
    }
    Err(Error::input(format_args!("{heads} heads do not divide {features} features")))
}

/// An input of three axes holds its heads side by side in the last. One of five is packed.
fn by_head(call: &Call, position: usize, heads: &str) -> Result<ByHead, Error> {
    match call.ranked(position, 3)?.shape[..] {
        [batch, positions, features] => {
            let heads = head_count(call, heads)?;
            Ok([batch, heads, positions, head_size(features, heads)?])
        }
        [batch, heads, positions, size] | [batch, positions, heads, _, size] => {
            Ok([batch, heads, positions, size])
        }
        _ => Err(Error::input(format_args!("`{}` has too many axes", call.names[position]))),
    }
}

/// The queries, the keys and the values.
fn parts(call: &Call, form: Form) -> Result<(Packing, [ByHead; 3]), Error> {
    let (heads, key_heads) = match form {
        Form::Standard => ("q_num_heads", "kv_num_heads"),
        Form::GroupQuery => ("num_heads", "kv_num_heads"),
        Form::MultiHead | Form::Projecting => ("num_heads", "num_heads"),
    };
    let first = &call.ranked(0, 3)?.shape;
    let part = |heads: u64, size: u64| [first[0], heads, first[1], size];
    Ok(match form {
        Form::Projecting => {
            let (heads, weights) = (head_count(call, heads)?, &call.ranked(1, 2)?.shape);
            let widths = match call.ints("qkv_hidden_sizes").filter(|sizes| !sizes.is_empty()) {
                Some(sizes) => lengths(counted(sizes, "qkv_hidden_sizes", 3)?)?,
                None => vec![weights[1] / 3; 3],
            };
            if weights[..] != [first[2], widths.iter().sum()] {
                return Err(Error::input(format_args!(
                    "the weights {weights:?} do not fit the input {first:?}"
                )));
            }
            let projected = |index: usize| head_size(widths[index], heads).map(|size| part(heads, size));
            (Packing::Together, [projected(0)?, projected(1)?, projected(2)?])
        }
        Form::GroupQuery if !call.has_input(1) => {
            let (heads, key_heads) = (head_count(call, heads)?, head_count(call, key_heads)?);
            let size = head_size(first[2], heads + 2 * key_heads)?;
            (Packing::Together, [part(heads, size), part(key_heads, size), part(key_heads, size)])
        }
        Form::MultiHead if first.len() == 5 => (Packing::Together, [by_head(call, 0, heads)?; 3]),
        Form::MultiHead if call.input(1)?.rank() == 5 => {
            let keys = by_head(call, 1, key_heads)?;
            (Packing::KeysWithValues, [by_head(call, 0, heads)?, keys, keys])
        }
        _ => {
            let (keys, values) = (by_head(call, 1, key_heads)?, by_head(call, 2, key_heads)?);
            (Packing::Apart, [by_head(call, 0, heads)?, keys, values])
        }
    })
}

impl Attention {
    pub(crate) fn of(call: &Call) -> Result<Self, Error> {
        let (form, past) = match call.kind() {
            "MultiHeadAttention" => (Form::MultiHead, 6),
            "GroupQueryAttention" => (Form::GroupQuery, 3),
            "QAttention" => (Form::Projecting, 8),
            _ if call.is_contributed() => (Form::Projecting, 4),
            _ => (Form::Standard, 4),
        };
        let (packing, [query, key, value]) = parts(call, form)?;
        let ([batch, heads, queries, key_size], [_, key_heads, new_keys, _]) = (query, key);
        let is_grouped = key_heads > 0 && heads.is_multiple_of(key_heads);
        if !is_grouped || key != [batch, key_heads, new_keys, key_size] || value[..3] != key[..3] {
            return Err(Error::input(format_args!(
                "the queries {query:?}, keys {key:?} and values {value:?} (batch, heads, positions, size) do not fit"
            )));
        }
        let attention = Self {
            form,
            packing,
            batch,
            heads,
            key_heads,
            queries,
            new_keys,
            total: new_keys,
            capacity: new_keys,
            key_size,
            value_size: value[3],
            past: Some(past).filter(|&position| call.has_input(position)),
        };
        if attention.past.is_some() { attention.with_past(call, past) } else { Ok(attention) }
    }

    fn with_past(self, call: &Call, position: usize) -> Result<Self, Error> {
        let shape = &call.ranked(position, 4)?.shape;
        let &[batch, heads, stored, size] = shape.last_chunk().expect("the past has four axes or more");
        // A size of 0 is yet to be found, and a quantized cache packs several elements into one.
        let has_size = size == self.key_size || size == 0 || call.flag("kv_cache_bit_width");
        let rank = if self.form == Form::Projecting { 5 } else { 4 };
        if [batch, heads] != [self.batch, self.key_heads] || !has_size || shape.len() != rank {
            return Err(Error::input(format_args!(
                "the past `{}` is {shape:?}, but the keys have a batch of {} and {} heads of size {}",
                call.names[position], self.batch, self.key_heads, self.key_size
            )));
        }
        let appended = stored + self.new_keys;
        // Past and present may be one buffer of fixed length. Then an input says how much of it is used.
        let used_before = match self.form {
            Form::MultiHead if call.has_input(8) => Some(8),
            Form::Projecting if call.flag("past_present_share_buffer") => Some(6),
            _ => None,
        };
        let total = match (used_before, call.known(6).and_then(Value::number)) {
            (Some(position), _) => length(call.integer(position)?)? + self.new_keys,
            (None, Some(total)) if self.form == Form::GroupQuery => length(total as i128)?,
            _ => appended,
        };
        // A sliding cache holds only the last positions.
        let total = if call.flag("sliding_window_cache") { total.min(stored) } else { total };
        if total != appended && !(self.new_keys..=stored).contains(&total) {
            return Err(Error::input(format_args!(
                "its total length is {total}, but the past of {stored} and {} new position(s) make {appended}",
                self.new_keys
            )));
        }
        Ok(Self { total, capacity: total.max(stored), ..self })
    }

    /// The result, the present and the scores.
    pub(super) fn outputs(self, call: &Call) -> Result<Vec<Value>, Error> {
        let Self { batch, heads, key_heads, queries, total, capacity, .. } = self;
        // The quantized operator's results have the type of its bias.
        let input = call.input(if call.kind() == "QAttention" { 2 } else { 0 })?;
        let result = if self.form == Form::Standard && input.rank() == 4 {
            input.like([batch, heads, queries, self.value_size])
        } else {
            input.like([batch, queries, heads.saturating_mul(self.value_size)])
        };
        if self.form == Form::Projecting {
            return Ok(vec![result, input.like([2, batch, heads, capacity, self.key_size])]);
        }
        let present = |offset: usize, size: u64| match self.past.and_then(|past| call.known(past + offset)) {
            Some(past) if call.flag("kv_cache_bit_width") => {
                past.like([batch, key_heads, capacity, past.shape.last().copied().unwrap_or(size)])
            }
            past => past.or(call.known(1 + offset)).unwrap_or(input).like([batch, key_heads, capacity, size]),
        };
        let (keys, values) = (present(0, self.key_size), present(1, self.value_size));
        Ok(vec![result, keys, values, input.like([batch, heads, queries, total])])
    }

    /// How many positions before and after its own a query may see. `None` is any number.
    pub(crate) fn reach(self, call: &Call) -> [Option<u64>; 2] {
        let count = |name: &str| call.int(name).and_then(|count| u64::try_from(count).ok());
        let is_causal = match self.form {
            Form::Standard => call.flag("is_causal"),
            Form::GroupQuery => call.int("causal") != Some(0),
            Form::MultiHead | Form::Projecting => call.flag("unidirectional"),
        };
        // ONNX Runtime's window counts the query's own position.
        let before =
            count("left_window_size").or(count("local_window_size").and_then(|size| size.checked_sub(1)));
        [before, if is_causal { Some(0) } else { count("right_window_size") }]
    }

    /// Of one head's pairs of a query and a key, those that a causal mask or a window discards.
    pub(crate) fn masked_pairs(self, call: &Call) -> u128 {
        let (queries, total) = (i128::from(self.queries), i128::from(self.total));
        let is_padded = self.form == Form::Standard && call.has_input(6);
        let first = if is_padded { total - queries } else { total - i128::from(self.new_keys) };
        // The sum of `start + step`, held between 0 and `total`, over `queries` steps.
        let ramp = |start: i128| {
            let triangle = |end: i128| end.max(0) * (end.max(0) - 1) / 2;
            let below = |end: i128| triangle(end) - triangle(end - total);
            below(start + queries) - below(start)
        };
        let [before, after] = self.reach(call).map(|reach| reach.map(i128::from));
        let too_early = before.map_or(0, |before| ramp(first - before));
        let too_late = after.map_or(0, |after| queries * total - ramp(first + after + 1));
        (too_early + too_late).unsigned_abs()
    }
}
