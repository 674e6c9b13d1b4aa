//! Runs a suite, and resumes it from its records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::expand::Expander;
use super::file::{self, Keys, Setting};
use super::journal::Journal;
use super::merge::gather;
use super::record::{Record, one_for_each_run};
use super::response::SuiteResponse;
use super::runs::{self, PlannedRun};
use super::shard::Shard;
use crate::api::Input;
use crate::report::{figure, printable};
use crate::{Engine, Error, Options};

/// A suite to run, and what replaces its own settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SuiteRequest {
    /// The TOML file. Its paths are relative to its folder.
    pub suite: Input,
    /// Only this part of the runs.
    pub shard: Option<Shard>,
    /// The folder that `{data}` stands for.
    pub data: Option<PathBuf>,
    /// The engines to run.
    pub engine: Vec<Engine>,
    /// The seconds for each run.
    pub time_limit: Option<f64>,
    /// The nodes or moves for each run.
    pub work_limit: Option<u64>,
    /// The seeds to run.
    pub seed: Vec<u64>,
}

impl SuiteRequest {
    fn overrides(&self) -> Keys {
        fn settings(values: impl IntoIterator<Item = impl ToString>) -> Vec<Setting> {
            values.into_iter().map(|value| Setting::One(value.to_string())).collect()
        }
        let keys = [
            ("engine", settings(&self.engine)),
            ("time-limit", settings(self.time_limit)),
            ("work-limit", settings(self.work_limit)),
            ("seed", settings(&self.seed)),
        ];
        keys.into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(key, values)| (key.into(), values))
            .collect()
    }
}

/// A suite whose cases are multiplied out into runs.
pub struct Suite {
    title: String,
    file: Input,
    runs: Vec<PlannedRun>,
    options: Options,
}

impl Suite {
    /// Reads the suite. Of `options`, the threads are the cores to spread the runs over, and the
    /// interrupt and the progress are the whole suite's.
    ///
    /// # Errors
    /// With the case and the key at fault. Every shard refuses a suite with a fault anywhere.
    pub fn new(request: &SuiteRequest, options: &Options) -> Result<Self, Error> {
        let absolute = |path: &Path| path.canonicalize().map_err(|cause| Error::io(path.display(), cause));
        let suite = request.suite.open()?.parse(file::read)?;
        let suite_folder = request.suite.path().and_then(Path::parent).unwrap_or(Path::new(""));
        let suite_folder = suite_folder.strip_prefix(".").unwrap_or(suite_folder);
        let data_folder = request.data.as_deref().map(absolute).transpose()?;
        // The cores go to runs side by side, not to threads inside a run.
        let each_run = Options { threads: 1, interrupt: options.interrupt.clone(), ..Options::default() };
        let expander = Expander {
            suite_folder,
            data_folder: data_folder.as_deref(),
            overrides: &request.overrides(),
            options: &each_run,
        };
        let cases = expander.expand(&suite).map_err(|error| error.in_file(&request.suite))?;
        Ok(Self {
            title: format!("{}{}", request.suite, request.shard.map(Shard::label).unwrap_or_default()),
            file: request.suite.clone(),
            runs: runs::plan(cases, request.shard),
            options: options.clone(),
        })
    }

    /// Every file that it reads.
    pub fn inputs(&self) -> Vec<&Path> {
        self.runs.iter().flat_map(PlannedRun::inputs).chain(self.file.path()).unique().collect()
    }

    /// Each run as a command line.
    pub fn list(&self) -> Vec<String> {
        let line = |PlannedRun { id, .. }: &PlannedRun| {
            let work = id.work_limit.map(|work| format!(" --work-limit {work}")).unwrap_or_default();
            let search = format!(
                "--engine {} --seed {} --threads {} --time-limit {}",
                id.engine, id.seed, id.threads, id.time_limit
            );
            format!("{} {} {search}{work}", id.planner, printable(&id.case))
        };
        self.runs.iter().map(line).collect()
    }

    /// Makes the runs for which the record file has no result, and adds each to it as it ends.
    ///
    /// # Errors
    /// If the record file cannot be read or written. A run that fails is a record.
    pub fn run(&self, record_file: Option<&Path>) -> Result<SuiteResponse, Error> {
        let (mut journal, earlier) = record_file.map(Journal::open::<Record>).transpose()?.unzip();
        let earlier = earlier.map(|file| file.records).unwrap_or_default();
        let mut records: HashMap<_, _> = one_for_each_run(&earlier)
            .into_iter()
            .map(|record| (record.id.clone(), record.clone()))
            .collect();
        let recorded = self.runs.iter().filter(|run| records.contains_key(&run.id)).count();
        let is_done = |run: &PlannedRun| records.get(&run.id).is_some_and(Record::has_result);
        let open = self.runs.iter().filter(|run| !is_done(run)).collect_vec();
        let resumed = self.runs.len() - open.len();

        let mut notes = Vec::new();
        let runs = |count| figure::counted(count, "run");
        if resumed > 0 {
            notes.push(format!("resumed: the record file held {} already", runs(resumed)));
        }
        if recorded > resumed {
            notes.push(format!("tried again: {} that had failed", runs(recorded - resumed)));
        }
        if records.len() > recorded {
            let others = runs(records.len() - recorded);
            notes.push(format!(
                "left out: the record file also holds {others} of other cases, inputs or limits"
            ));
        }
        let widest = open.iter().map(|run| run.id.threads).max().unwrap_or(1);
        let batch = Batch { options: &self.options, width: widest, done: resumed, open: open.len() };
        let made = batch.run(journal.as_mut(), |index| open[index].execute())?;
        if made.len() < open.len() {
            notes.push(format!("interrupted, with {} still to make", runs(open.len() - made.len())));
        }
        records.extend(made.into_iter().map(|record| (record.id.clone(), record)));
        let records = self.runs.iter().filter_map(|run| records.remove(&run.id)).collect();
        Ok(SuiteResponse::new(self.title.clone(), records, notes))
    }
}

/// Summarises record files. `into` gets every record that it lacks, and those that it holds already
/// stay and count too.
///
/// # Errors
/// If a file cannot be read as records, or `into` cannot be written.
pub fn merge(files: &[Input], into: Option<&Path>) -> Result<SuiteResponse, Error> {
    let (records, mut notes) = gather::<Record>(files, into)?;
    let repeats = records.len() - one_for_each_run(&records).len();
    if repeats > 0 {
        notes.push(format!(
            "left out of the figures: {} of a run",
            figure::counted(repeats, "further record")
        ));
    }
    Ok(SuiteResponse::new(figure::counted(files.len(), "record file"), records, notes))
}
