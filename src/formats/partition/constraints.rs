//! Pins as JSON: flat, like a result's `plan`, or nested, like Poplibs' `planConstraints`.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::Error;
use crate::error::suggestion;
use crate::formats::document;
use crate::formats::input::Input;
use crate::formats::number::Whole;
use crate::partition::{ChannelSplit, Constraints, MOST_FIELD_DIMENSIONS, Method, SLIC_WINDOW};

const MOST_CONSTRAINT_BYTES: usize = 1 << 20;
const NAMES: [&str; 14] = [
    "swapOperands",
    "expandDims",
    "combineConvGroupsFactor",
    "method",
    "convGroupsPerGroup",
    "inChansPerGroup",
    "partialChansPerGroup",
    "numAmpConvUnits",
    "convGroupSplit",
    "batchSplit",
    "fieldSplit",
    "kernelSplit",
    "inChanSplit",
    "outChanSplit",
];
const METHODS: [Method; 5] = [Method::Amp, Method::Slic, Method::Vmac, Method::Hmac, Method::OuterProduct];
/// Poplibs puts the pins of its first level, the split over tiles, under these keys.
const WRAPPERS: [&str; 4] = ["planconstraints", "0", "partition", "transform"];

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
            let value @ Value::Object(_) = document::small_json(text)? else {
                return Err(Error::input(r#"expected an object of pins, such as {"batchSplit": 2}"#));
            };
            let mut pins = Self::default();
            pins.read_value(&[], &value)?;
            Ok(pins)
        })
    }

    /// Lists count as objects with the keys 0, 1, ..., and `a.b` as `b` inside `a`.
    fn read_value(&mut self, path: &[String], value: &Value) -> Result<(), Error> {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(entries) if !entries.is_empty() => {
                entries.iter().map(|(key, value)| (key.clone(), value)).collect()
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            }
            _ => {
                return self
                    .read_pin(path, value)
                    .map_err(|error| error.in_field(format_args!("{:.100}", path.join("."))));
            }
        };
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
        let is_free = value.is_null() || value.is_array() || value.is_object() || value == "";
        match keys[..] {
            [] | ["outchanflattendims"] if is_free => Ok(()),
            ["1", "transform", ref rest @ ..] => require_no_transform(rest, value, is_free),
            ["expanddims"] if is_free && !value.is_null() => {
                self.expand_dims.get_or_insert_default();
                Ok(())
            }
            [name, ..] if is_free && NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)) => Ok(()),
            ["swapoperands"] => set(&mut self.swap_operands, flag(value)?),
            ["numampconvunits"] | ["method", "convunits"] => set(&mut self.num_amp_conv_units, count(value)?),
            ["convgroupsplit"] => set(&mut self.conv_group_split, count(value)?),
            ["batchsplit"] => set(&mut self.batch_split, count(value)?),
            ["fieldsplit", ref rest @ ..] => set(by_dimension(&mut self.field_split, rest)?, count(value)?),
            ["kernelsplit", ref rest @ ..] => set(by_dimension(&mut self.kernel_split, rest)?, count(value)?),
            ["inchansplit", ref rest @ ..] => set(by_kind(&mut self.in_chan_split, rest)?, count(value)?),
            ["outchansplit", ref rest @ ..] => set(by_kind(&mut self.out_chan_split, rest)?, count(value)?),
            ["expanddims"] | ["expanddims", _] => {
                let Whole(dimension) = Whole::deserialize(value).map_err(Error::input)?;
                self.expand_dims
                    .get_or_insert_default()
                    .push(usize::try_from(dimension).unwrap_or(usize::MAX));
                Ok(())
            }
            ["combineconvgroupsfactor" | "combineconvgroups"] | ["combineconvgroupsfactor", _] => {
                set(&mut self.combine_conv_groups_factor, count(value)?)
            }
            ["convgroupspergroup"] => set(&mut self.conv_groups_per_group, count(value)?),
            ["inchanspergroup"] => set(&mut self.in_chans_per_group, count(value)?),
            ["partialchanspergroup"] => set(&mut self.partial_chans_per_group, count(value)?),
            ["method"] | ["method", "type"] => set(&mut self.method, method(value)?),
            ["convinputloadelems"] | ["method", "convinputloadelems"] => {
                set(&mut self.conv_input_load_elems, count(value)?)
            }
            // A chain of SLIC is four units.
            ["method", "convunitchainsrequired"] => {
                set(&mut self.num_amp_conv_units, count(value)?.saturating_mul(4))
            }
            ["slicwindowwidth"] | ["method", "windowwidth"] if count(value)? == SLIC_WINDOW => Ok(()),
            ["uselimitedversion"] | ["method", "uselimitedversion"] if flag(value)? => Ok(()),
            ["outchanflattendims" | "slicwindowwidth" | "uselimitedversion", ..] | ["method", _, ..] => {
                Err(not_modelled())
            }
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

fn not_modelled() -> Error {
    Error::input("this choice of Poplibs is not modelled; remove it")
}

/// Poplibs also saves the transform of its second level, within a tile. The model has none there.
fn require_no_transform(keys: &[&str], value: &Value, is_empty: bool) -> Result<(), Error> {
    match keys {
        _ if is_empty => Ok(()),
        ["swapoperands"] if !flag(value)? => Ok(()),
        ["combineconvgroupsfactor" | "combineconvgroups", ..] if count(value)? == 1 => Ok(()),
        _ => Err(not_modelled()),
    }
}

fn method(value: &Value) -> Result<Method, Error> {
    let name = value.as_str().unwrap_or_default().trim();
    let letters = |name: &str| name.to_uppercase().replace(['_', '-'], "");
    // Earlier versions of Poplibs call HMAC just MAC.
    let found = METHODS.into_iter().find(|method| {
        letters(&method.to_string()) == letters(name) || (*method == Method::Hmac && letters(name) == "MAC")
    });
    found.ok_or_else(|| {
        Error::input(format_args!(
            "there is no such method; {}",
            suggestion(name, METHODS.map(|method| method.to_string()))
        ))
    })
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
