//! A suite's runs: parsed as the planners' own command lines, solved and checked.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::FromArgMatches;
use indexmap::IndexSet;
use itertools::Itertools;

use super::expand::CommandLine;
use crate::budget::{Budget, on_large_stack};
use crate::cli::check;
use crate::cli::flags::SearchFlags;
use crate::cli::planners::PlannerCommand;
use crate::formats::suite::in_case;
use crate::suite::{Ending, Record, RunId};
use crate::{Error, Interrupt, Options};

const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

pub(super) struct PlannedRun {
    pub(super) id: RunId,
    name: Option<String>,
    planner: PlannerCommand,
    options: Options,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

/// The shard's runs, each once. Instances are dealt out in turn, so that one machine times all the
/// engines on an instance. Every shard refuses a suite with a fault anywhere.
pub(super) fn plan(
    lines: Vec<CommandLine>,
    mut definition: clap::Command,
    shard: Shard,
    interrupt: &Interrupt,
) -> Result<Vec<PlannedRun>, Error> {
    let (mut runs, mut instances, mut file_hashes) = (Vec::new(), IndexSet::new(), HashMap::new());
    for line in lines {
        let index = line.case_index;
        let mut run = parse(line, &mut definition, interrupt).map_err(|error| in_case(error, index))?;
        let (instance, _) = instances.insert_full((run.id.planner.clone(), run.id.case.clone(), run.id.seed));
        if instance % shard.count + 1 == shard.index {
            run.id.input_hash = input_hash(&run.inputs(), &mut file_hashes);
            runs.push(run);
        }
    }
    Ok(runs.into_iter().unique_by(|run| run.id.clone()).collect())
}

fn parse(
    line: CommandLine,
    definition: &mut clap::Command,
    interrupt: &Interrupt,
) -> Result<PlannedRun, Error> {
    // The usage line and the hint at --help that follow clap's message would mislead here.
    let explain = |error: clap::Error| {
        let message = error.to_string();
        let message = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        Error::input(format_args!("{:.400}", message.split_whitespace().join(" ")))
    };
    let words = ["tileplan", line.planner].into_iter().chain(line.arguments.iter().map(String::as_str));
    let matches = definition.try_get_matches_from_mut(words).map_err(explain)?;
    let planner = PlannerCommand::from_arg_matches(&matches).map_err(explain)?;
    let search = SearchFlags::from_arg_matches(matches.subcommand().map_or(&matches, |(_, own)| own))
        .map_err(explain)?;
    if let Some((flag, _)) = planner.command().side_files().first() {
        return Err(Error::input(format_args!(
            "`{flag}` has no place in a suite, which writes only records"
        )));
    }
    // The cores go to runs side by side, not to threads inside a run.
    let mut options = Options {
        threads: search.threads.map_or(1, |threads| threads as usize),
        ..search.options(interrupt)
    };
    planner.command().adjust(&mut options);
    let id = RunId {
        planner: line.planner.into(),
        case: line.case,
        engine: options.engine,
        seed: options.seed,
        time_limit: options.time_limit.as_secs_f64(),
        work_limit: options.work_limit,
        threads: options.threads,
        input_hash: String::new(),
    };
    Ok(PlannedRun { id, name: line.name, planner, options })
}

/// FNV-1a, since records outlive any library's choice of hash.
fn fnv(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
}

fn input_hash(inputs: &[&Path], file_hashes: &mut HashMap<PathBuf, u64>) -> String {
    let file_hashes =
        inputs.iter().map(|&path| *file_hashes.entry(path.into()).or_insert_with(|| file_hash(path)));
    format!("{:016x}", file_hashes.fold(FNV_OFFSET, |hash, file| fnv(hash, &file.to_le_bytes())))
}

/// 0 for a built-in name, and for what cannot be read: the run itself will say why.
fn file_hash(path: &Path) -> u64 {
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
        return 0;
    };
    let (mut reader, mut hash) = (BufReader::with_capacity(1 << 16, file), FNV_OFFSET);
    while let Ok(bytes @ [_, ..]) = reader.fill_buf() {
        let length = bytes.len();
        hash = fnv(hash, bytes);
        reader.consume(length);
    }
    hash
}

impl PlannedRun {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        self.planner.command().inputs()
    }

    /// `None` after Ctrl-C, since a run that was cut short must be made again.
    pub(super) fn execute(&self) -> Option<Record> {
        let is_interrupted = || self.options.interrupt.is_raised();
        if is_interrupted() {
            return None;
        }
        // A thread of its own gives the run the stack of a plain command, and keeps a panic from the other runs.
        let ended = on_large_stack(|| self.solve())
            .unwrap_or_else(|_| Err(Error::solver("internal fault, please report it: the run panicked")));
        let mut record = ended.unwrap_or_else(|error| Record::failed(self.id.clone(), Ending::Error, error));
        record.claim.name.clone_from(&self.name);
        (!is_interrupted()).then_some(record)
    }

    /// The result is checked from its JSON, as `tileplan check` would check its file.
    fn solve(&self) -> Result<Record, Error> {
        let budget = Budget::new(&self.options);
        let report = self.planner.command().load()?.run(self.options.engine, &budget)?;
        let mut json = Vec::new();
        report.json().write_json(&mut json).map_err(Error::solver)?;
        let verdicts = check::verify(&String::from_utf8_lossy(&json)).map_err(Into::into);
        Ok(match verdicts.and_then(|verdicts| verdicts.into_iter().collect::<Result<Vec<_>, _>>()) {
            Ok(_) => Record::checked(self.id.clone(), report.summary(), &report.parts()),
            Err(violation) => Record::failed(self.id.clone(), Ending::Rejected, violation),
        })
    }
}
