//! The flags that every planner takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::api::text::seconds;
use crate::budget::MOST_THREADS;
use crate::formats::number::whole;
use crate::{Engine, Interrupt, Options};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Search")]
pub(crate) struct SearchFlags {
    /// How to search [default: auto]
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) engine: Option<Engine>,
    /// Return the best plan so far, with its bound, after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    time_limit: Duration,
    /// Stop after this many nodes or moves, for runs that must repeat exactly
    #[arg(long, value_name = "N", value_parser = whole)]
    work_limit: Option<u64>,
    /// Worker threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_THREADS as u64))]
    pub(crate) threads: Option<u64>,
    /// Seeds every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Switch off these heuristics or pruning rules, to measure what they gain
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_short_help = true)]
    without: Vec<String>,
}

impl SearchFlags {
    pub(crate) fn options(&self, interrupt: &Interrupt) -> Options {
        Options {
            engine: self.engine.unwrap_or_default(),
            time_limit: self.time_limit,
            work_limit: self.work_limit,
            threads: self.threads.map_or(Options::default().threads, |threads| threads as usize),
            seed: self.seed,
            interrupt: interrupt.clone(),
            without: self.without.clone(),
            progress: None,
        }
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// Print the result as JSON, and nothing else
    #[arg(long)]
    pub(crate) json: bool,
    /// Write a .json result, an .svg picture, an .html report or one of the planner's own formats; may be repeated
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Vec<PathBuf>,
    /// Write the integer model as .lp or .mps
    #[arg(long, value_name = "FILE")]
    pub(crate) write_model: Option<PathBuf>,
    /// Write the witnesses with which tileplan-verify proves the result again
    #[arg(long, value_name = "FILE")]
    pub(crate) certificate: Option<PathBuf>,
}
