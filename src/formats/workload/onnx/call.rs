//! One operator with what is known of its inputs.

use super::proto::{Attribute, Node};
use super::value::Value;
use crate::{Error, ErrorKind};

pub(super) struct Call<'a> {
    pub(super) node: &'a Node,
    /// The node's type, behind its domain if that is neither ONNX's nor ONNX Runtime's.
    pub(super) kind: &'a str,
    /// The attributes of the function around it, which its own may stand for.
    pub(super) outer: &'a [(&'a str, &'a Attribute)],
    /// `None` for an input that is left out or whose shape is unknown.
    pub(super) inputs: Vec<Option<&'a Value>>,
    /// Of the inputs, as the user knows them. Empty for one that is left out.
    pub(super) names: Vec<&'a str>,
    /// The version of the standard operator set.
    pub(super) opset: i64,
}

/// A shape that the file leaves open, which a flag can settle. Any other error of a shape rule says
/// that the model contradicts itself.
pub(super) fn undetermined(reason: impl std::fmt::Display) -> Error {
    Error::usage(reason)
}

pub(super) fn is_undetermined(error: &Error) -> bool {
    error.kind() == ErrorKind::Usage
}

/// A flag as it must be typed in a shell.
pub(super) fn flag(flag: &str, name: &str, placeholder: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c)) {
        format!("{flag} {name}={placeholder}")
    } else {
        format!("{flag} '{}={placeholder}'", name.replace('\'', r"'\''"))
    }
}

/// Whether a list of words between spaces has this one.
pub(super) fn is_among(kind: &str, kinds: &str) -> bool {
    kinds.split(' ').any(|listed| listed == kind)
}

/// An axis counted from either end, as one counted from the front.
pub(super) fn axis_of(axis: i128, rank: usize) -> Result<usize, Error> {
    let from_front = usize::try_from(if axis < 0 { axis + rank as i128 } else { axis });
    let inside = from_front.ok().filter(|&axis| axis < rank);
    inside.ok_or_else(|| Error::input(format_args!("a tensor of {rank} axes has no axis {axis}")))
}

impl<'a> Call<'a> {
    pub(super) fn kind(&self) -> &'a str {
        self.kind
    }

    /// Whether it is one of ONNX Runtime's own operators. A few share a name with ONNX's.
    pub(super) fn is_contributed(&self) -> bool {
        self.node.domain.starts_with("com.microsoft")
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        let own = self.node.attribute.iter().find(|attribute| attribute.name == name)?;
        if own.ref_attr_name.is_empty() {
            return Some(own);
        }
        self.outer.iter().find(|(name, _)| *name == own.ref_attr_name).map(|&(_, given)| given)
    }

    pub(super) fn has_output(&self, position: usize) -> bool {
        self.node.output.get(position).is_some_and(|name| !name.is_empty())
    }

    pub(super) fn has_input(&self, position: usize) -> bool {
        self.names.get(position).is_some_and(|name| !name.is_empty())
    }

    pub(super) fn known(&self, position: usize) -> Option<&'a Value> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn input(&self, position: usize) -> Result<&'a Value, Error> {
        self.known(position).ok_or_else(|| match self.names.get(position) {
            Some(name) if !name.is_empty() => undetermined(format_args!("the shape of `{name}` is unknown")),
            _ => Error::input(format_args!("its input {} is missing", position + 1)),
        })
    }

    /// An input of at least `rank` axes.
    pub(super) fn ranked(&self, position: usize, rank: usize) -> Result<&'a Value, Error> {
        let input = self.input(position)?;
        if input.rank() < rank {
            let (name, shape) = (self.names[position], &input.shape);
            return Err(Error::input(format_args!("`{name}` is {shape:?}, but needs at least {rank} axes")));
        }
        Ok(input)
    }

    pub(super) fn all_inputs(&self) -> Result<Vec<&'a Value>, Error> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position)).collect()
    }

    /// The contents of an input.
    pub(super) fn numbers(&self, position: usize) -> Result<&'a [f64], Error> {
        let input = self.input(position)?;
        input.data().ok_or_else(|| {
            let name = self.names[position];
            let fix = match input.elements() {
                1 => format!("{} fixes", flag("--value", name, "N")),
                _ => "the file does not fix".into(),
            };
            undetermined(format_args!("it depends on the contents of `{name}`, which {fix}"))
        })
    }

    /// The first number of an input.
    pub(super) fn integer(&self, position: usize) -> Result<i128, Error> {
        let empty = || Error::input(format_args!("`{}` is empty", self.names[position]));
        self.integers(position)?.first().copied().ok_or_else(empty)
    }

    pub(super) fn integers(&self, position: usize) -> Result<Vec<i128>, Error> {
        Ok(self.numbers(position)?.iter().map(|&number| i128::from(number as i64)).collect())
    }

    pub(super) fn int(&self, name: &str) -> Option<i128> {
        self.attribute(name).map(|attribute| attribute.i.unwrap_or(0).into())
    }

    pub(super) fn required_int(&self, name: &str) -> Result<i128, Error> {
        self.int(name).ok_or_else(|| missing(name))
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub(super) fn ints(&self, name: &str) -> Option<Vec<i128>> {
        self.attribute(name).map(|attribute| attribute.ints.iter().map(|&value| value.into()).collect())
    }

    /// Empty if there is no such attribute.
    pub(super) fn text(&self, name: &str) -> Result<&'a str, Error> {
        let bytes = self.attribute(name).map_or(&[][..], |attribute| &attribute.s);
        std::str::from_utf8(bytes).map_err(|_| Error::input(format_args!("its `{name}` is not UTF-8")))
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
