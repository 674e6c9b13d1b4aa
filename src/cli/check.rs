//! `tileplan check`.

use clap::Args;

use super::output;
use crate::Error;
use crate::api::{self, AssemblyCheck, Input};

/// Those of compilers, of Triton's cache and of hand-written kernels.
const ASSEMBLY_EXTENSIONS: [&str; 5] = ["s", "asm", "amdgcn", "isa", "gcn"];

#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  tileplan plan --output result.json\n  tileplan check result.json\n  \
    tileplan check kernel.s\n  tileplan check kernel.s rescheduled.s")]
pub(super) struct Arguments {
    /// A result that --json or --output wrote, or AMDGPU assembly whose waits and nops are to be judged
    file: Input,
    /// A later version of that assembly, which must compute the same
    after: Option<Input>,
    /// For assembly: gfx90a, gfx942, gfx950 or a machine file [default: the chip that it names]
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<Input>,
    /// Pass a missing wait or nop that the first file lacks too
    #[arg(long, requires = "after")]
    allow_input_faults: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

/// Returns whether the check passed.
pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let Arguments { file, after, machine, allow_input_faults, json } = arguments;
    let print =
        |as_json: String, as_text: String| output::print_text(if *json { as_json + "\n" } else { as_text });
    if after.is_none() && machine.is_none() && !ASSEMBLY_EXTENSIONS.contains(&file.extension().as_str()) {
        let verdict = api::check(file)?;
        return print(verdict.to_json(), verdict.to_string()).map(|()| verdict.is_valid());
    }
    let verdict = api::check_assembly(&AssemblyCheck {
        file: after.as_ref().unwrap_or(file).clone(),
        before: after.as_ref().map(|_| file.clone()),
        machine: machine.clone(),
        allow_input_faults: *allow_input_faults,
    })?;
    print(verdict.to_json(), verdict.to_string()).map(|()| verdict.is_valid())
}
