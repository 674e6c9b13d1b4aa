//! Operators that take a part of a tensor, or reduce it.

use itertools::{Itertools, izip};

use super::super::call::{Call, axis_of, counted, missing};
use super::super::value::{Element, Value, length, lengths};
use super::layout::axes_of;
use crate::Error;

pub(super) fn slice(call: &Call) -> Result<Value, Error> {
    let (input, starts) = (call.input(0)?, call.required_list("starts", 1)?);
    let count = starts.len();
    let ends = counted(call.required_list("ends", 2)?, "ends", count)?;
    let axes = call.list("axes", 3)?.unwrap_or_else(|| (0..count as i128).collect());
    let axes = axes_of(&counted(axes, "axes", count)?, input.rank())?;
    let steps = counted(call.list("steps", 4)?.unwrap_or_else(|| vec![1; count]), "steps", count)?;
    let (mut shape, mut walks) = (input.shape.clone(), vec![(0, 1); input.rank()]);
    for (axis, start, end, step) in izip!(axes, starts, ends, steps) {
        let size = i128::from(shape[axis]);
        let [start, end] = [start, end].map(|at| if at < 0 { at + size } else { at });
        let (start, end) = match step {
            0 => return Err(Error::input("a step is 0")),
            1.. => (start.clamp(0, size), end.clamp(0, size)),
            _ => (start.max(0).min(size - 1), end.clamp(-1, size - 1)),
        };
        shape[axis] = length(num_integer::div_ceil(end - start, step).max(0))?;
        walks[axis] = (start, step);
    }
    let source = |(&at, &(start, step)): (&u64, &(i128, i128))| (start + i128::from(at) * step) as u64;
    Ok(input.like(shape).filled(|index| input.at(&index.iter().zip(&walks).map(source).collect_vec())))
}

pub(super) fn split(call: &Call) -> Result<Vec<Value>, Error> {
    let (input, count) = (call.input(0)?, call.node.output.len());
    let axis = call.axis(0, input.rank())?;
    let whole = input.shape[axis];
    let parts = match call.list("split", 1)?.filter(|parts| !parts.is_empty()) {
        Some(parts) => lengths(counted(parts, "split", count)?)?,
        None => {
            let most = whole.div_ceil(count.max(1) as u64);
            (0..count as u64).map(|part| whole.saturating_sub(part * most).min(most)).collect()
        }
    };
    if parts.iter().copied().fold(0, u64::saturating_add) != whole {
        return Err(Error::input(format_args!("the parts {parts:?} do not add up to {whole}")));
    }
    let mut end = 0;
    let part = |length: u64| {
        let (mut shape, start) = (input.shape.clone(), end);
        (shape[axis], end) = (length, end + length);
        input.like(shape).filled(|index| {
            let mut index = index.to_vec();
            index[axis] += start;
            input.at(&index)
        })
    };
    Ok(parts.into_iter().map(part).collect())
}

pub(super) fn gather(call: &Call) -> Result<Value, Error> {
    let (input, indices) = (call.input(0)?, call.input(1)?);
    let axis = call.axis(0, input.rank())?;
    let shape = [&input.shape[..axis], &indices.shape[..], &input.shape[axis + 1..]].concat();
    Ok(input.like(shape).filled(|index| {
        let (outer, rest) = index.split_at(axis);
        let (own, inner) = rest.split_at(indices.rank());
        let at = axis_of(i128::from(indices.at(own)? as i64), input.shape[axis] as usize).ok()?;
        input.at(&[outer, &[at as u64], inner].concat())
    }))
}

/// `GatherBlockQuantized`.
pub(super) fn gather_quantized(call: &Call) -> Result<Value, Error> {
    let (table, indices) = (unpacked_table(call)?, call.input(1)?);
    let axis = axis_of(call.int("gather_axis").unwrap_or(0), table.len())?;
    Ok(call.input(2)?.like([&table[..axis], &indices.shape[..], &table[axis + 1..]].concat()))
}

/// The shape of a `GatherBlockQuantized`'s table in elements. Bytes hold several, along the last axis.
pub(crate) fn unpacked_table(call: &Call) -> Result<Vec<u64>, Error> {
    let table = call.ranked(0, 1)?;
    let mut shape = table.shape.clone();
    if table.element == Element::UINT8 {
        shape[table.rank() - 1] *= 8 / length(call.int("bits").unwrap_or(4))?.clamp(1, 8);
    }
    Ok(shape)
}

pub(super) fn gather_nd(call: &Call) -> Result<Value, Error> {
    let (input, indices) = (call.input(0)?, call.ranked(1, 1)?);
    let (outer, depth) = indices.shape.split_at(indices.rank() - 1);
    let used = depth[0] + length(call.int("batch_dims").unwrap_or(0))?;
    let inner = input.shape.get(used as usize..).ok_or_else(|| Error::input("its indices are too deep"))?;
    Ok(input.like([outer, inner].concat()))
}

pub(super) fn one_hot(call: &Call) -> Result<Value, Error> {
    let mut shape = call.input(0)?.shape.clone();
    shape.insert(call.axis(-1, shape.len() + 1)?, length(call.integer(1)?)?);
    Ok(call.input(2)?.like(shape))
}

pub(super) fn top_k(call: &Call) -> Result<Vec<Value>, Error> {
    let input = call.input(0)?;
    let count = if call.has_input(1) { call.integers(1)?.first().copied() } else { call.int("k") };
    let mut shape = input.shape.clone();
    shape[call.axis(-1, input.rank())?] = length(count.ok_or_else(|| missing("k"))?)?;
    Ok(vec![input.like(&*shape), Value::new(Element::INT64, shape)])
}

/// `Reduce*`, `ArgMax` and `ArgMin`.
pub(super) fn reduce(call: &Call) -> Result<Value, Error> {
    let (input, gives_index) = (call.input(0)?, call.kind().starts_with("Arg"));
    let axes = match call.list("axes", 1)?.filter(|axes| !axes.is_empty()) {
        _ if gives_index => vec![call.axis(0, input.rank())?],
        Some(axes) => axes_of(&axes, input.rank())?,
        None if call.flag("noop_with_empty_axes") => Vec::new(),
        None => (0..input.rank()).collect(),
    };
    let keeps_axes = call.int("keepdims") != Some(0);
    let left = |axis| if axes.contains(&axis) { keeps_axes.then_some(1) } else { Some(input.shape[axis]) };
    let element = if gives_index { Element::INT64 } else { input.element };
    let output = Value::new(element, (0..input.rank()).filter_map(left).collect_vec());
    let is_total = output.elements() == 1;
    Ok(output.filled(|_| {
        let all = input.data().filter(|_| is_total)?.iter().copied();
        match call.kind() {
            "ReduceProd" => Some(all.product()),
            "ReduceSum" => Some(all.sum()),
            "ReduceMax" => all.reduce(f64::max),
            "ReduceMin" => all.reduce(f64::min),
            _ => None,
        }
    }))
}
