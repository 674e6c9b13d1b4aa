//! `tileplan check` as a request: it takes a stored result, or assembly.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::check::{Verdict, check};
use super::schedule::{AssemblyCheck, AssemblyVerdict, check_assembly};
use crate::Error;
use crate::formats::input::Input;

/// Those of compilers, of Triton's cache and of hand-written kernels.
const ASSEMBLY_EXTENSIONS: [&str; 5] = ["s", "asm", "amdgcn", "isa", "gcn"];

/// Verify a stored result from its file alone, or the waits and nops of AMDGPU assembly
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct CheckRequest {
    /// A result that --json or --output wrote, or AMDGPU assembly whose waits and nops are to be judged
    pub file: Input,
    /// A later version of that assembly, which must compute the same
    pub after: Option<Input>,
    /// For assembly: gfx90a, gfx942, gfx950 or a machine file [default: the chip that it names]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub machine: Option<Input>,
    /// Pass a missing wait or nop that the first file lacks too
    #[cfg_attr(feature = "cli", arg(long, requires = "after"))]
    pub allow_input_faults: bool,
}

/// What a [`CheckRequest`] found. `Display` gives the text that the command prints.
#[non_exhaustive]
pub enum CheckResponse {
    /// Of a stored result.
    Result(Verdict),
    /// Of assembly.
    Assembly(AssemblyVerdict),
}

impl CheckRequest {
    /// Checks the files.
    ///
    /// # Errors
    /// If one cannot be read. A file that fails the check is a response.
    pub fn run(&self) -> Result<CheckResponse, Error> {
        let Self { file, after, machine, allow_input_faults } = self;
        if after.is_none() && machine.is_none() && !ASSEMBLY_EXTENSIONS.contains(&file.extension().as_str()) {
            return check(file).map(CheckResponse::Result);
        }
        let request = AssemblyCheck {
            file: after.as_ref().unwrap_or(file).clone(),
            before: after.as_ref().map(|_| file.clone()),
            machine: machine.clone(),
            allow_input_faults: *allow_input_faults,
        };
        check_assembly(&request).map(CheckResponse::Assembly)
    }
}

impl CheckResponse {
    /// Whether the check passed.
    pub fn is_valid(&self) -> bool {
        match self {
            Self::Result(verdict) => verdict.is_valid(),
            Self::Assembly(verdict) => verdict.is_valid(),
        }
    }

    /// The verdict as one line of JSON.
    pub fn to_json(&self) -> String {
        match self {
            Self::Result(verdict) => verdict.to_json(),
            Self::Assembly(verdict) => verdict.to_json(),
        }
    }
}

impl fmt::Display for CheckResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(verdict) => verdict.fmt(f),
            Self::Assembly(verdict) => verdict.fmt(f),
        }
    }
}
