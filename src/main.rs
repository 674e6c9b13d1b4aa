//! The `tileplan` command.

fn main() -> std::process::ExitCode {
    tileplan::run_command_line(std::env::args_os()).into()
}
