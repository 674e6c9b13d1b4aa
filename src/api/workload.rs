//! The flags of every command that reads a network.

use std::path::Path;

use clap::Args;

use crate::Error;
use crate::error::suggestion;
use crate::formats::number;
use crate::workload::{Precision, Settings, Workload};

/// `--dim`, for commands that do not use the layers' bit widths.
#[derive(Args, Clone, Debug, Default)]
pub(crate) struct DimFlags {
    /// The length of a symbolic ONNX dimension; may be repeated. An unbound batch is 1
    #[arg(long = "dim", value_name = "NAME=N", value_parser = binding)]
    dims: Vec<(String, u64)>,
}

impl DimFlags {
    pub(crate) fn is_empty(&self) -> bool {
        self.dims.is_empty()
    }

    /// Reads a file or a built-in workload. ONNX tensors keep their own element types.
    pub(crate) fn load(&self, path: &Path) -> Result<Workload, Error> {
        Workload::read(path, &Settings { uses_element_types: true, ..self.settings()? })
    }

    fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        for (name, length) in &self.dims {
            if settings.dims.insert(name.clone(), *length).is_some_and(|earlier| earlier != *length) {
                return Err(Error::usage(format_args!("--dim gives `{name}` two lengths")));
            }
        }
        Ok(settings)
    }
}

/// `--dim` and `--precision`.
#[derive(Args, Clone, Debug, Default)]
pub(crate) struct WorkloadFlags {
    #[command(flatten)]
    dims: DimFlags,
    /// Bit widths of all layers; any subset [default: the YAML file's; for ONNX I=8,W=8,O=16,O_final=8]
    #[arg(long, value_name = "I=8,W=8,O=16,O_final=8")]
    precision: Option<Precision>,
}

impl WorkloadFlags {
    /// Reads a file or a built-in workload. Its `notes` and `uncosted_note` belong in the result.
    pub(crate) fn load(&self, path: &Path) -> Result<Workload, Error> {
        Workload::read(path, &self.dims.settings()?.with_precision(self.precision.unwrap_or_default()))
    }
}

/// For `--layer`: keeps the layers of these names, or all if there are no names.
pub(super) fn select_layers(workload: &mut Workload, names: &[String], path: &Path) -> Result<(), Error> {
    let layers = &mut workload.layers;
    if let Some(name) = names.iter().find(|&name| layers.iter().all(|layer| &layer.name != name)) {
        let choices = suggestion(name, layers.iter().map(|layer| &layer.name));
        return Err(
            Error::usage(format_args!("there is no layer `{name}`; {choices}")).in_file(path.display())
        );
    }
    layers.retain(|layer| names.is_empty() || names.contains(&layer.name));
    Ok(())
}

fn binding(text: &str) -> Result<(String, u64), Error> {
    let malformed = || Error::usage("expected a name and a length, such as sequence_length=128");
    let (name, length) = text.rsplit_once('=').ok_or_else(malformed)?;
    Ok((name.trim().into(), number::whole(length)?))
}
