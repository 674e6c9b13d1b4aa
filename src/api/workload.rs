//! The settings of every request that reads a network.

use std::fmt;
use std::str::FromStr;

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
}

impl OnnxSettings {
    pub(super) fn is_empty(&self) -> bool {
        self.dim.is_empty()
    }

    /// Reads a network for a planner that does not use the layers' bit widths. ONNX tensors keep
    /// their own element types.
    pub(super) fn load(&self, input: &Input) -> Result<Workload, Error> {
        let settings = Settings { uses_element_types: true, ..self.settings()? };
        workload::read(input.open_as(Kind::Workload)?, &settings)
    }

    fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        for Binding { name, length } in &self.dim {
            if settings.dims.insert(name.clone(), *length).is_some_and(|earlier| earlier != *length) {
                return Err(Error::usage(format_args!("--dim gives `{name}` two lengths")));
            }
        }
        Ok(settings)
    }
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
    /// Bit widths of all layers; any subset [default: the YAML file's; for ONNX I=8,W=8,O=16,O_final=8]
    #[cfg_attr(feature = "cli", arg(long, value_name = "I=8,W=8,O=16,O_final=8"))]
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

serde_as_text!(Binding, Precision);
