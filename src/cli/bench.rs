//! `tileplan bench`: runs a suite, or summarises the records of earlier runs.

mod expand;
mod journal;
mod outputs;
mod runs;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;

use self::expand::Expander;
use self::journal::Journal;
use self::outputs::{Outputs, absolute};
use self::runs::{PlannedRun, Shard};
use super::{flags, output};
use crate::budget::{MOST_THREADS, in_parallel};
use crate::formats::source::Source;
use crate::formats::suite::{Keys, Setting};
use crate::formats::{records, suite};
use crate::report::{figure, printable};
use crate::suite::Record;
use crate::{Engine, Error, Interrupt, Options};

#[derive(Args, Debug)]
#[command(
    group = ArgGroup::new("source").args(["suite", "merge"]).required(true),
    group = ArgGroup::new("running")
        .args(["shard", "data", "list", "threads", "engine", "time_limit", "work_limit", "seed"])
        .multiple(true)
        .conflicts_with("merge"),
    after_help = "Examples:\n  tileplan bench benchmarks/smoke.toml --output runs.jsonl --output runs.html\n  \
                  tileplan bench --merge shard-*.jsonl --output runs.csv\n\n\
                  A suite:\n  engine = [\"milp\", \"exhaustive\"]\n  [[case]]\n  planner = \"place\"\n  \
                  input = \"buffers/*.csv\"\n  alignment = [1, 16]\n\n\
                  The exit code is 1 if engines disagree or a result fails its check."
)]
pub(super) struct Arguments {
    /// A TOML file of cases, whose keys are the planners' flags and whose lists multiply out
    suite: Option<PathBuf>,
    /// Summarise these record files instead of running a suite
    #[arg(long, value_name = "RECORDS", num_args = 1..)]
    merge: Vec<PathBuf>,
    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// The folder that {data} stands for in the suite's paths
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// Print the runs, and make none
    #[arg(long, conflicts_with_all = ["output", "json"])]
    list: bool,
    /// The cores to spread the runs over [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_THREADS as u64))]
    threads: Option<u64>,
    /// Write .jsonl records, from which the same command resumes, a .csv table, an .html report,
    /// an .svg plot or a .json summary; may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as JSON, and nothing else
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Instead of the suite's settings")]
struct Overrides {
    /// The engines to run
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    engine: Vec<Engine>,
    /// The time for each run
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    time_limit: Option<Duration>,
    /// The nodes or moves for each run
    #[arg(long, value_name = "N", value_parser = flags::whole)]
    work_limit: Option<u64>,
    /// The seeds to run
    #[arg(long, value_name = "N", value_delimiter = ',')]
    seed: Vec<u64>,
}

impl Overrides {
    fn keys(&self) -> Keys {
        fn settings(values: impl IntoIterator<Item = impl ToString>) -> Vec<Setting> {
            values.into_iter().map(|value| Setting::One(value.to_string())).collect()
        }
        let keys = [
            ("engine", settings(&self.engine)),
            ("time-limit", settings(self.time_limit.map(|limit| limit.as_secs_f64()))),
            ("work-limit", settings(self.work_limit)),
            ("seed", settings(&self.seed)),
        ];
        keys.into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(key, values)| (key.into(), values))
            .collect()
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split('/').map(|number| number.trim().parse().ok()).collect_tuple();
    match numbers {
        Some((Some(index), Some(count))) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("expected I/N with I from 1 to N, such as 1/4"),
    }
}

/// Returns whether the engines agree and every result passed its check.
pub(super) fn run(arguments: &Arguments, interrupt: &Interrupt) -> Result<bool, Error> {
    let outputs = Outputs::new(&arguments.output, arguments.json)?;
    match &arguments.suite {
        Some(path) => run_suite(path, arguments, outputs, interrupt),
        None => merge(&arguments.merge, &outputs),
    }
}

fn merge(paths: &[PathBuf], outputs: &Outputs) -> Result<bool, Error> {
    outputs.check_destinations(&paths.iter().map(PathBuf::as_path).collect_vec())?;
    let (mut all, mut notes) = (Vec::new(), Vec::new());
    for path in paths {
        let file = Source::read(path)?.parse(records::read)?;
        if file.is_torn {
            notes.push(format!(
                "the last line of {} is cut short and left out; resume its suite",
                path.display()
            ));
        }
        all.extend(file.records);
    }
    let repeats = all.len() - all.iter().unique_by(|record| &record.id).count();
    if repeats > 0 {
        notes.push(format!(
            "left out of the figures: {} of a run",
            figure::counted(repeats, "further record")
        ));
    }
    outputs.finish(&figure::counted(paths.len(), "record file"), &all, &notes)
}

fn run_suite(
    path: &Path,
    arguments: &Arguments,
    mut outputs: Outputs,
    interrupt: &Interrupt,
) -> Result<bool, Error> {
    let suite_file = absolute(path)?;
    let runs = plan(path, arguments, interrupt)?;
    if arguments.list {
        return list(&runs).map(|()| true);
    }
    let inputs = runs.iter().flat_map(PlannedRun::inputs).chain([suite_file.as_path()]);
    outputs.check_destinations(&inputs.unique().collect_vec())?;
    let (journal, earlier) =
        outputs.take_record_file()?.map(|path| Journal::open(&path)).transpose()?.unzip();
    let mut records: HashMap<_, _> =
        earlier.into_iter().flatten().map(|record| (record.id.clone(), record)).collect();

    let open = runs.iter().filter(|run| !records.contains_key(&run.id)).collect_vec();
    let resumed = runs.len() - open.len();
    let mut notes = Vec::new();
    if resumed > 0 {
        notes.push(format!("resumed: the record file held {} already", figure::counted(resumed, "run")));
    }
    if records.len() > resumed {
        let others = figure::counted(records.len() - resumed, "run");
        notes.push(format!("left out: the record file also holds {others} of other cases, inputs or limits"));
    }
    let cores = arguments.threads.map_or(Options::default().threads, |threads| threads as usize);
    let made = execute(&open, cores, journal, resumed)?;
    records.extend(made.into_iter().map(|record| (record.id.clone(), record)));

    let records = runs.iter().filter_map(|run| records.remove(&run.id)).collect_vec();
    if records.len() < runs.len() {
        notes.push(format!(
            "interrupted, with {} still to make",
            figure::counted(runs.len() - records.len(), "run")
        ));
    }
    let shard = arguments.shard.map(|Shard { index, count }| format!(", shard {index} of {count}"));
    outputs.finish(&format!("{}{}", path.display(), shard.unwrap_or_default()), &records, &notes)
}

/// Moves the process into the suite's folder, so that every flag's path is relative to the suite.
fn plan(path: &Path, arguments: &Arguments, interrupt: &Interrupt) -> Result<Vec<PlannedRun>, Error> {
    let suite = Source::read(path)?.parse(suite::read)?;
    let data_folder = arguments
        .data
        .as_ref()
        .map(|folder| folder.canonicalize().map_err(|cause| Error::io(folder.display(), cause)));
    let data_folder = data_folder.transpose()?;
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        std::env::set_current_dir(folder).map_err(|cause| Error::io(folder.display(), cause))?;
    }
    let definition = super::definition();
    let expander = Expander {
        definition: &definition,
        data_folder: data_folder.as_deref(),
        overrides: &arguments.overrides.keys(),
    };
    let shard = arguments.shard.unwrap_or(Shard { index: 1, count: 1 });
    let planned = expander.expand(&suite).and_then(|lines| runs::plan(lines, definition, shard, interrupt));
    planned.map_err(|error| error.in_file(path.display()))
}

fn list(runs: &[PlannedRun]) -> Result<(), Error> {
    output::print(|out| {
        runs.iter().map(|run| &run.id).try_for_each(|id| {
            let work = id.work_limit.map(|work| format!(" --work-limit {work}")).unwrap_or_default();
            let search = format!(
                "--engine {} --seed {} --threads {} --time-limit {}",
                id.engine, id.seed, id.threads, id.time_limit
            );
            writeln!(out, "{} {} {search}{work}", id.planner, printable(&id.case))
        })
    })
}

/// Makes the runs side by side, and records each as it ends. A record that cannot be written stops them all.
fn execute(
    runs: &[&PlannedRun],
    cores: usize,
    journal: Option<Journal>,
    resumed: usize,
) -> Result<Vec<Record>, Error> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} runs, {elapsed} {wide_msg}");
    let bar = ProgressBar::new((resumed + runs.len()) as u64).with_position(resumed as u64);
    let bar = bar
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    let widest = runs.iter().map(|run| run.id.threads).max().unwrap_or(1);
    let journal = Mutex::new(Ok(journal));
    let lock = || journal.lock().unwrap_or_else(PoisonError::into_inner);
    let records = in_parallel((cores / widest).max(1), runs.len(), |index| {
        let run = runs[index];
        lock().as_ref().ok()?;
        bar.set_message(printable(&format!("{} {}: {}", run.id.planner, run.id.engine, run.id.case)));
        let record = run.execute()?;
        let mut state = lock();
        if let Ok(Some(journal)) = &mut *state
            && let Err(error) = journal.append(&record)
        {
            *state = Err(error);
        }
        bar.inc(1);
        Some(record)
    });
    bar.finish_and_clear();
    journal.into_inner().unwrap_or_else(PoisonError::into_inner)?;
    Ok(records.into_iter().flatten().collect())
}
