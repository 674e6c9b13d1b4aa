//! The `tileplan-verify` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    tileplan_verify::run_command_line(std::env::args_os()).into()
}
