//! Pins as JSON: flat, like a result's `plan`, or nested, like Poplibs' `planConstraints`.

use std::fmt::{self, Display};
use std::path::Path;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Error;
use crate::error::suggestion;
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::number::Whole;
use crate::partition::{ChannelSplit, Constraints, MOST_FIELD_DIMENSIONS};

const MOST_CONSTRAINT_BYTES: usize = 1 << 20;
const NAMES: [&str; 8] = [
    "swapOperands",
    "numAmpConvUnits",
    "convGroupSplit",
    "batchSplit",
    "fieldSplit",
    "kernelSplit",
    "inChanSplit",
    "outChanSplit",
];
/// Poplibs puts the pins of its first level, the only one here, under these keys.
const WRAPPERS: [&str; 4] = ["planconstraints", "0", "partition", "transform"];

/// JSON that keeps a repeated key, so that two pins which contradict each other are both seen.
#[derive(Deserialize)]
#[serde(untagged)]
enum Node {
    Object(Entries),
    List(Vec<Node>),
    Value(Value),
}

struct Entries(Vec<(String, Node)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(entry) = object.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl Constraints {
    /// Reads a JSON file of pins under Poplibs' constraint names.
    ///
    /// # Errors
    /// With the file, and the line or key at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(&path.as_ref().into())
    }

    pub(crate) fn load(input: &Input) -> Result<Self, Error> {
        input.open()?.parse(|text| {
            Error::if_above_limit("the file's size in bytes", text.len(), MOST_CONSTRAINT_BYTES)?;
            if !document::json::<Value>(text)?.is_object() {
                return Err(Error::input(r#"expected an object of pins, such as {"batchSplit": 2}"#));
            }
            let mut pins = Self::default();
            pins.read_value(&[], &document::json(text)?)?;
            Ok(pins)
        })
    }

    /// Lists count as objects with the keys 0, 1, ..., and `a.b` as `b` inside `a`.
    fn read_value(&mut self, path: &[String], node: &Node) -> Result<(), Error> {
        let children: Vec<(String, &Node)> = match node {
            Node::Object(Entries(entries)) => {
                entries.iter().map(|(key, child)| (key.clone(), child)).collect()
            }
            Node::List(items) => {
                items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            }
            Node::Value(_) => Vec::new(),
        };
        if children.is_empty() {
            let value = if let Node::Value(value) = node { value } else { &Value::Null };
            return self
                .read_pin(path, value)
                .map_err(|error| error.in_field(format_args!("{:.100}", path.join("."))));
        }
        children.into_iter().try_for_each(|(key, child)| {
            let keys = key.split('.').map(|key| key.trim().to_string());
            self.read_value(&path.iter().cloned().chain(keys).collect::<Vec<_>>(), child)
        })
    }

    fn read_pin(&mut self, path: &[String], value: &Value) -> Result<(), Error> {
        let keys: Vec<String> = path.iter().map(|key| key.to_lowercase().replace(['_', '-'], "")).collect();
        let keys: Vec<&str> =
            keys.iter().map(String::as_str).skip_while(|key| WRAPPERS.contains(key)).collect();
        // Poplibs writes an empty list as an empty string.
        let is_free = value.is_null() || value == "";
        match keys[..] {
            [] | ["expanddims" | "outchanflattendims"] if is_free => Ok(()),
            [name, ..] if is_free && NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)) => Ok(()),
            ["swapoperands"] => set(&mut self.swap_operands, flag(value)?),
            ["numampconvunits" | "partialchanspergroup"] => set(&mut self.num_amp_conv_units, count(value)?),
            ["convgroupsplit"] => set(&mut self.conv_group_split, count(value)?),
            ["batchsplit"] => set(&mut self.batch_split, count(value)?),
            ["fieldsplit", ref rest @ ..] => set(by_dimension(&mut self.field_split, rest)?, count(value)?),
            ["kernelsplit", ref rest @ ..] => set(by_dimension(&mut self.kernel_split, rest)?, count(value)?),
            ["inchansplit", ref rest @ ..] => set(by_kind(&mut self.in_chan_split, rest)?, count(value)?),
            ["outchansplit", ref rest @ ..] => set(by_kind(&mut self.out_chan_split, rest)?, count(value)?),
            ["method"] | ["method", "type"]
                if value.as_str().is_some_and(|name| name.eq_ignore_ascii_case("amp")) =>
            {
                Ok(())
            }
            ["method", "convunits"] => set(&mut self.num_amp_conv_units, count(value)?),
            ["method", ..] => Err(Error::input("only the method AMP is modelled")),
            [
                "expanddims"
                | "outchanflattendims"
                | "combineconvgroupsfactor"
                | "convgroupspergroup"
                | "inchanspergroup"
                | "slicwindowwidth"
                | "uselimitedversion",
                ..,
            ] => Err(Error::input("this choice of Poplibs is not modelled; remove it")),
            [name, _, ..] if NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)) => {
                Err(Error::input("expected one value here, not a list or an object"))
            }
            _ => {
                let choices = suggestion(keys.first().unwrap_or(&""), NAMES);
                Err(Error::input(format_args!("there is no such constraint; {choices}")))
            }
        }
    }
}

fn set<T: PartialEq + Display + Copy>(pin: &mut Option<T>, value: T) -> Result<(), Error> {
    match pin.replace(value) {
        Some(earlier) if earlier != value => {
            Err(Error::input(format_args!("pinned to both {earlier} and {value}")))
        }
        _ => Ok(()),
    }
}

fn count(value: &Value) -> Result<u64, Error> {
    match Whole::deserialize(value).map_err(Error::input)? {
        Whole(0) => Err(Error::input("must be 1 or more, not 0")),
        Whole(count) => Ok(count),
    }
}

/// Poplibs writes every value as a string.
fn flag(value: &Value) -> Result<bool, Error> {
    let spelt = || value.as_str()?.trim().to_lowercase().parse().ok();
    value.as_bool().or_else(spelt).ok_or_else(|| Error::input("expected true or false"))
}

fn by_dimension<'a>(pins: &'a mut Vec<Option<u64>>, keys: &[&str]) -> Result<&'a mut Option<u64>, Error> {
    let dimension = keys.first().filter(|_| keys.len() == 1).and_then(|key| key.parse::<usize>().ok());
    let Some(dimension) = dimension.filter(|&dimension| dimension < MOST_FIELD_DIMENSIONS) else {
        return Err(Error::input(format_args!(
            r#"expected a split for each of up to {MOST_FIELD_DIMENSIONS} dimensions, such as [4, 2] or {{"1": 2}}"#
        )));
    };
    pins.resize(pins.len().max(dimension + 1), None);
    Ok(&mut pins[dimension])
}

fn by_kind<'a>(pins: &'a mut ChannelSplit<Option<u64>>, keys: &[&str]) -> Result<&'a mut Option<u64>, Error> {
    match keys {
        ["parallel"] => Ok(&mut pins.parallel),
        ["serial"] => Ok(&mut pins.serial),
        _ => Err(Error::input(r#"expected `parallel` or `serial` inside, such as {"parallel": 4}"#)),
    }
}
