//! The command line: arguments, files and exit codes. No planning happens here.

mod bench;
mod check;
mod compare;
mod critical_path;
mod flags;
mod job;
mod map;
mod models;
mod output;
mod partition;
mod place;
mod plan;
mod planners;
mod progress;
mod schedule;
mod schema;
mod solve;
mod workload;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::flags::{OutputFlags, SearchFlags};
use self::planners::{PLANNERS, PlannerCommand};
use crate::budget::on_large_stack;
use crate::{Error, Interrupt, Options};

const NO_PLAN: u8 = 1;
const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Checked plans, lower bounds and optimality proofs for accelerators and their compilers.
#[derive(Parser)]
#[command(
    name = "tileplan",
    version,
    after_help = "Examples:\n  tileplan plan --output report.html\n  tileplan map resnet18 --hardware systolic\n\n\
                  Exit codes: 0 a plan, 1 no plan or a failed check, 2 bad usage or input, 130 Ctrl-C."
)]
struct Cli {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Solve(PlannerCommand),
    /// Verify a stored result from its file alone
    Check(check::Arguments),
    /// Run every engine of a planner, and see whether they agree
    #[command(
        after_help = "Example:\n  tileplan compare partition --matmul 256x256x256 --target mk2 --tiles 16"
    )]
    Compare {
        #[command(subcommand)]
        planner: PlannerCommand,
    },
    /// Run a suite of cases, or summarise its records
    Bench(bench::Arguments),
    /// List the built-in workloads and machines, or print one
    Models(models::Arguments),
    /// Print the JSON Schema of results
    Schema(schema::Arguments),
    /// Print shell completions
    #[command(
        after_help = "Example:\n  tileplan completions bash > ~/.local/share/bash-completion/completions/tileplan"
    )]
    Completions {
        /// The shell that will load them
        shell: clap_complete::Shell,
    },
}

/// The whole command line, with the shared flags after each planner's own.
fn definition() -> clap::Command {
    fn with_shared_flags(parent: clap::Command) -> clap::Command {
        PLANNERS.iter().fold(parent, |parent, planner| {
            parent.mut_subcommand(planner.name, |own| {
                let about = own.get_about().cloned().unwrap_or_default();
                OutputFlags::augment_args(SearchFlags::augment_args(own)).about(about).long_about(None)
            })
        })
    }
    with_shared_flags(Cli::command()).mut_subcommand("compare", with_shared_flags).max_term_width(110)
}

/// Runs `tileplan` on the process's arguments.
pub fn run_command_line() -> ExitCode {
    let matches = definition().get_matches();
    let interrupt = Interrupt::default();
    let flag = interrupt.clone();
    // Without a handler Ctrl-C still ends the process; only the best plan so far is lost.
    _ = ctrlc::set_handler(move || {
        if flag.is_raised() {
            std::process::exit(INTERRUPTED.into());
        }
        flag.raise();
    });
    let ended = on_large_stack(|| dispatch(&matches, &interrupt))
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    if let Err(error) = &ended {
        output::tell(format_args!("error: {error}"));
    }
    ExitCode::from(match ended {
        _ if interrupt.is_raised() => INTERRUPTED,
        Ok(true) => 0,
        Ok(false) => NO_PLAN,
        Err(_) => BAD_INPUT,
    })
}

fn dispatch(matches: &clap::ArgMatches, interrupt: &Interrupt) -> Result<bool, Error> {
    let innermost =
        std::iter::successors(Some(matches), |outer| Some(outer.subcommand()?.1)).last().unwrap_or(matches);
    let search = || SearchFlags::from_arg_matches(innermost).map_err(Error::usage);
    let outputs = || OutputFlags::from_arg_matches(innermost).map_err(Error::usage);
    let options = |planner: &PlannerCommand| -> Result<Options, Error> {
        let mut options = search()?.options(interrupt);
        planner.command().adjust(&mut options);
        Ok(options)
    };
    match Cli::from_arg_matches(matches).map_err(Error::usage)?.action {
        Action::Solve(planner) => solve::run(planner.command(), &options(&planner)?, &outputs()?),
        Action::Compare { .. } if search()?.engine.is_some() => {
            Err(Error::usage("compare runs every engine; leave out --engine"))
        }
        Action::Compare { planner } => compare::run(planner.command(), &options(&planner)?, &outputs()?),
        Action::Check(arguments) => check::run(&arguments),
        Action::Bench(arguments) => bench::run(&arguments, interrupt),
        Action::Models(arguments) => models::run(&arguments),
        Action::Schema(arguments) => schema::run(&arguments),
        Action::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "tileplan", &mut script);
            output::print(|out| out.write_all(&script)).map(|()| true)
        }
    }
}
