//! The settings of every request that reads a network.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::serde_as_text;
use crate::Error;
use crate::error::suggestion;
use crate::formats::input::Input;
use crate::formats::{number, workload};
use crate::models::Kind;
use crate::workload::{Precision, Settings, Workload};

/// What an ONNX file leaves open.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct OnnxSettings {
    /// The length of a symbolic ONNX dimension; may be repeated. An unbound batch is 1
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=N"))]
    pub dim: Vec<Binding>,
    /// The contents of an ONNX scalar, such as a condition or a number of trips; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "TENSOR=N"))]
    pub value: Vec<FixedValue>,
    /// The shape of an ONNX tensor that depends on the data; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "TENSOR=AxB"))]
    pub shape: Vec<FixedShape>,
}

impl OnnxSettings {
    pub(super) fn is_empty(&self) -> bool {
        self.dim.is_empty() && self.value.is_empty() && self.shape.is_empty()
    }

    /// Reads a network for a planner that does not use the layers' bit widths. ONNX tensors keep
    /// their own element types.
    pub(super) fn load(&self, input: &Input) -> Result<Workload, Error> {
        let settings = Settings { uses_element_types: true, ..self.settings()? };
        workload::read(input.open_as(Kind::Workload)?, &settings)
    }

    fn settings(&self) -> Result<Settings, Error> {
        let dims = self.dim.iter().map(|given| (&given.name, given.length));
        let values = self.value.iter().map(|given| (&given.tensor, given.value));
        let shapes = self.shape.iter().map(|given| (&given.tensor, given.shape.clone()));
        Ok(Settings {
            dims: by_name("--dim", "lengths", dims)?,
            values: by_name("--value", "values", values)?,
            shapes: by_name("--shape", "shapes", shapes)?,
            ..Settings::default()
        })
    }
}

fn by_name<'a, T: PartialEq>(
    flag: &str,
    plural: &str,
    given: impl Iterator<Item = (&'a String, T)>,
) -> Result<BTreeMap<String, T>, Error> {
    let mut settings = BTreeMap::new();
    for (name, setting) in given {
        if settings.get(name).is_some_and(|earlier| *earlier != setting) {
            return Err(Error::usage(format_args!("{flag} gives `{name}` two {plural}")));
        }
        settings.insert(name.clone(), setting);
    }
    Ok(settings)
}

/// How to read a network whose layers are mapped.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct WorkloadSettings {
    /// What an ONNX file leaves open
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub onnx: OnnxSettings,
    /// Bit widths of all layers; any subset. KV is the key-value cache, and W_scale a block's scale
    /// [default: the YAML file's; for ONNX I=8,W=8,O=16,O_final=8, but packed weights keep their width]
    #[cfg_attr(feature = "cli", arg(long, value_name = "I=8,W=8,O=16,O_final=8,KV=8"))]
    pub precision: Option<Precision>,
}

impl WorkloadSettings {
    /// Reads a network. Its `notes` and `uncosted_note` belong in the result.
    pub(super) fn load(&self, input: &Input) -> Result<Workload, Error> {
        let settings = self.onnx.settings()?.with_precision(self.precision.unwrap_or_default());
        workload::read(input.open_as(Kind::Workload)?, &settings)
    }
}

/// For `--layer`: keeps the layers of these names, or all if there are no names.
pub(super) fn select_layers(workload: &mut Workload, names: &[String], input: &Input) -> Result<(), Error> {
    let layers = &mut workload.layers;
    if let Some(name) = names.iter().find(|&name| layers.iter().all(|layer| &layer.name != name)) {
        let choices = suggestion(name, layers.iter().map(|layer| &layer.name));
        return Err(Error::usage(format_args!("there is no layer `{name}`; {choices}")).in_file(input));
    }
    layers.retain(|layer| names.is_empty() || names.contains(&layer.name));
    Ok(())
}

/// The length of a symbolic dimension. It parses from `NAME=N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// As the file has it.
    pub name: String,
    /// In elements.
    pub length: u64,
}

impl FromStr for Binding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::usage("expected a name and a length, such as sequence_length=128");
        let (name, length) = text.rsplit_once('=').ok_or_else(malformed)?;
        Ok(Self { name: name.trim().into(), length: number::whole(length)? })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.length)
    }
}

/// The contents of a scalar. It parses from `TENSOR=N`, where N may also be `true` or `false`.
#[derive(Clone, Debug, PartialEq)]
pub struct FixedValue {
    /// As the file has it.
    pub tensor: String,
    /// A condition is 0 or 1.
    pub value: f64,
}

impl FromStr for FixedValue {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::usage("expected a tensor and a number, such as use_cache=1");
        let (tensor, value) = text.rsplit_once('=').ok_or_else(malformed)?;
        let value = value.trim().to_lowercase();
        let real = value.parse().ok().filter(|real: &f64| real.is_finite());
        let truth = value.parse::<bool>().ok().map(f64::from);
        let whole = || number::integer(&value).ok().map(|whole| whole as f64);
        Ok(Self { tensor: tensor.trim().into(), value: real.or(truth).or_else(whole).ok_or_else(malformed)? })
    }
}

impl fmt::Display for FixedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.tensor, self.value)
    }
}

/// The shape of a tensor. It parses from `TENSOR=AxB` and `TENSOR=[A,B]`; a scalar's is `[]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedShape {
    /// As the file has it.
    pub tensor: String,
    /// The length of each axis.
    pub shape: Vec<u64>,
}

impl FromStr for FixedShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::usage("expected a tensor and a shape, such as boxes=100x4");
        let given = text.rsplit_once('=').filter(|(_, shape)| !shape.trim().is_empty());
        let (tensor, shape) = given.ok_or_else(malformed)?;
        let lengths = shape.trim().trim_matches(['[', ']', '(', ')']).split_terminator(['x', 'X', '×', ',']);
        Ok(Self { tensor: tensor.trim().into(), shape: lengths.map(number::whole).try_collect()? })
    }
}

impl fmt::Display for FixedShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=[{}]", self.tensor, self.shape.iter().format(","))
    }
}

serde_as_text!(Binding, FixedShape, FixedValue, Precision);
