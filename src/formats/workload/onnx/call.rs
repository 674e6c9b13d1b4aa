//! One operator with what is known of its inputs.

use super::proto;
use super::value::Value;
use crate::Error;

pub(super) struct Call<'a> {
    pub(super) node: &'a proto::Node,
    /// `None` for an input that is left out or whose shape is unknown.
    pub(super) inputs: Vec<Option<&'a Value>>,
    /// The version of the standard operator set.
    pub(super) opset: i64,
}

/// An axis counted from either end, as one counted from the front.
pub(super) fn axis_of(axis: i128, rank: usize) -> Result<usize, Error> {
    let from_front = usize::try_from(if axis < 0 { axis + rank as i128 } else { axis });
    let inside = from_front.ok().filter(|&axis| axis < rank);
    inside.ok_or_else(|| Error::input(format_args!("a tensor of {rank} axes has no axis {axis}")))
}

impl<'a> Call<'a> {
    pub(super) fn kind(&self) -> &'a str {
        &self.node.op_type
    }

    pub(super) fn has_input(&self, position: usize) -> bool {
        self.node.input.get(position).is_some_and(|name| !name.is_empty())
    }

    pub(super) fn known(&self, position: usize) -> Option<&'a Value> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn input(&self, position: usize) -> Result<&'a Value, Error> {
        self.known(position).ok_or_else(|| match self.node.input.get(position) {
            Some(name) if !name.is_empty() => Error::input(format_args!("the shape of `{name}` is unknown")),
            _ => Error::input(format_args!("its input {} is missing", position + 1)),
        })
    }

    /// An input of at least `rank` axes.
    pub(super) fn ranked(&self, position: usize, rank: usize) -> Result<&'a Value, Error> {
        let input = self.input(position)?;
        if input.rank() < rank {
            let (name, shape) = (&self.node.input[position], &input.shape);
            return Err(Error::input(format_args!("`{name}` is {shape:?}, but needs at least {rank} axes")));
        }
        Ok(input)
    }

    pub(super) fn all_inputs(&self) -> Result<Vec<&'a Value>, Error> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position)).collect()
    }

    /// The contents of an input.
    pub(super) fn numbers(&self, position: usize) -> Result<&'a [f64], Error> {
        self.input(position)?.data().ok_or_else(|| {
            let name = &self.node.input[position];
            Error::input(format_args!("it depends on the contents of `{name}`, which the file does not fix"))
        })
    }

    pub(super) fn integers(&self, position: usize) -> Result<Vec<i128>, Error> {
        Ok(self.numbers(position)?.iter().map(|&number| i128::from(number as i64)).collect())
    }

    pub(super) fn int(&self, name: &str) -> Option<i128> {
        self.node.attribute(name).map(|attribute| attribute.i.into())
    }

    pub(super) fn required_int(&self, name: &str) -> Result<i128, Error> {
        self.int(name).ok_or_else(|| missing(name))
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub(super) fn ints(&self, name: &str) -> Option<Vec<i128>> {
        self.node.attribute(name).map(|attribute| attribute.ints.iter().map(|&value| value.into()).collect())
    }

    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        std::str::from_utf8(&self.node.attribute(name)?.s).ok()
    }

    /// A list that older operator sets keep in an attribute and newer ones in an input.
    pub(super) fn list(&self, name: &str, position: usize) -> Result<Option<Vec<i128>>, Error> {
        if self.has_input(position) { self.integers(position).map(Some) } else { Ok(self.ints(name)) }
    }

    pub(super) fn required_list(&self, name: &str, position: usize) -> Result<Vec<i128>, Error> {
        self.list(name, position)?.ok_or_else(|| missing(name))
    }

    /// The `axis` attribute.
    pub(super) fn axis(&self, default: i128, rank: usize) -> Result<usize, Error> {
        axis_of(self.int("axis").unwrap_or(default), rank)
    }
}

pub(super) fn missing(name: &str) -> Error {
    Error::input(format_args!("it has no `{name}`"))
}

/// Refuses a list that does not have one entry for each of `count` things.
pub(super) fn counted<T>(list: Vec<T>, name: &str, count: usize) -> Result<Vec<T>, Error> {
    if list.len() == count {
        return Ok(list);
    }
    Err(Error::input(format_args!("`{name}` has {} entries, not {count}", list.len())))
}
