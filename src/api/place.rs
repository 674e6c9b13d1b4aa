//! `tileplan place`.

mod jobs;
mod placed;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use self::jobs::{Buffers, Micro, Overrides};
use super::command::{Command, Job};
use super::format::Format;
use super::stored;
use super::workload::OnnxSettings;
use crate::driver::stored::Verdict;
use crate::formats::input::Input;
#[cfg(feature = "cli")]
use crate::formats::number;
use crate::formats::place::{census, is_model, read_model, read_pools};
use crate::formats::source::Source;
use crate::place::runtime::settings::Settings;
use crate::place::validate::joint_alignment;
use crate::place::{Kernels, Problem, Share};
use crate::{Error, Outcome};

/// Pack buffers with lifetimes into an arena
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PlaceRequest {
    /// Buffers as MiniMalloc's .csv (id,lower,upper,size) or as .json, or a .tflite or .onnx model
    #[cfg_attr(
        feature = "cli",
        arg(
            value_name = "INPUT",
            required = false,
            required_unless_present = "minimalloc_input",
            default_value = "",
            hide_default_value = true
        )
    )]
    pub input: Input,
    /// Stop at the first plan within this many bytes, instead of minimising the peak
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = number::whole))]
    pub capacity: Option<u64>,
    /// Put every buffer at a multiple of this, as well as of its own alignment
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = number::whole))]
    pub alignment: Option<u64>,
    /// Choose among the memories of this YAML file, for the fewest transfer cycles
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub pools: Option<Input>,
    /// Which tensors of a model may share bytes [default: views for .tflite, none for .onnx]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LEVEL", value_enum, ignore_case = true))]
    pub share: Option<Share>,
    /// The kernel libraries that a .tflite model may run on, separated by commas [default: all]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "LIST", value_enum, ignore_case = true, value_delimiter = ',')
    )]
    pub kernels: Vec<Kernels>,
    /// The most scratch that any operator of a .tflite model takes, for kernels that are not known
    #[cfg_attr(feature = "cli", arg(long, value_name = "BYTES", value_parser = number::whole))]
    pub scratch: Option<u64>,
    /// Preserve this input of a .tflite model across runs; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub keep_input: Vec<String>,
    /// Replace the offline plan that a .tflite model already has
    #[cfg_attr(feature = "cli", arg(long))]
    pub replan: bool,
    /// How to read a network
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub reading: OnnxSettings,
}

impl PlaceRequest {
    /// The first flag given that only a `.tflite` model has a use for.
    fn runtime_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--share overlap", self.share == Some(Share::Overlap)),
            ("--kernels", !self.kernels.is_empty()),
            ("--scratch", self.scratch.is_some()),
            ("--keep-input", !self.keep_input.is_empty()),
            ("--replan", self.replan),
        ];
        flags.into_iter().find(|flag| flag.1).map(|flag| flag.0)
    }

    fn refuse_runtime_flags(&self) -> Result<(), Error> {
        self.runtime_flag()
            .map_or(Ok(()), |flag| Err(Error::usage(format_args!("{flag} is for .tflite models"))))
    }

    fn micro(&self, source: Source, overrides: Overrides) -> Result<Micro, Error> {
        let model = read_model(&source, self.replan)?;
        let kernels = if self.kernels.is_empty() { &Kernels::ALL[..] } else { &self.kernels };
        // In pools, tensors that share must also be in one memory.
        let usual_share = if overrides.pools.is_some() { Share::None } else { Share::Views };
        let settings = Settings {
            share: self.share.unwrap_or(usual_share),
            kernels: kernels.iter().copied().sorted().dedup().collect(),
            scratch: self.scratch,
            kept: Settings::inputs_named(&model, &self.keep_input)?,
            alignment: Settings::alignment_for(self.alignment)?,
            capacity: self.capacity,
            pools: overrides.pools.unwrap_or_default(),
        };
        Ok(Micro { source: source.into(), model, settings })
    }
}

impl Command for PlaceRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        census::require_within_limits(text)?;
        stored::one::<Problem>(text)
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Input> {
        [&self.input].into_iter().chain(&self.pools).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        let takes_a_plan = self.input.extension() == "tflite" && self.pools.is_none();
        [Format::Csv, Format::Header].into_iter().chain(takes_a_plan.then_some(Format::Tflite)).collect()
    }

    fn validate(&self) -> Result<(), Error> {
        self.input.require("an input")?;
        if self.capacity.is_some() && self.pools.is_some() {
            return Err(Error::usage("--capacity cannot be used with --pools; give each pool its capacity"));
        }
        if let Some(flag) = self.runtime_flag().filter(|_| self.pools.is_some()) {
            return Err(Error::usage(format_args!(
                "{flag} cannot be used with --pools: the runtime has one arena"
            )));
        }
        if self.input.extension() == "onnx" {
            self.refuse_runtime_flags()?;
        }
        let is_reference_only = self.kernels.iter().dedup().eq([&Kernels::Reference]);
        if self.share == Some(Share::Overlap) && !is_reference_only {
            return Err(Error::usage(
                "--share overlap needs a .tflite model and --kernels reference: CMSIS-NN writes its outputs in another order",
            ));
        }
        let alignment = self.alignment.map(|alignment| joint_alignment(alignment, 1)).transpose();
        alignment.map(drop).map_err(|error| error.in_field("--alignment"))
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let pools = self.pools.as_ref().map(|pools| read_pools(&pools.open()?)).transpose()?;
        let overrides = Overrides { alignment: self.alignment, capacity: self.capacity, pools };
        if self.input.extension() == "onnx" {
            let workload = self.reading.load(&self.input)?;
            let job = Buffers::of_network(&workload, self.share.unwrap_or_default(), &overrides);
            return Ok(Box::new(job.map_err(|error| error.in_file(&self.input))?));
        }
        if !self.reading.is_empty() {
            return Err(Error::usage("--dim is for ONNX models"));
        }
        let source = self.input.open()?;
        if is_model(&source) {
            return Ok(Box::new(self.micro(source, overrides)?));
        }
        self.refuse_runtime_flags()?;
        if self.share.is_some_and(|share| share != Share::None) {
            return Err(Error::usage(
                "--share is for models; a table says what is shared in its column `inside`",
            ));
        }
        Ok(Box::new(Buffers::of_file(source, overrides)?))
    }
}
