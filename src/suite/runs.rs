//! A suite's runs: named, solved and checked.

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hasher;
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fnv::FnvHasher;
use indexmap::IndexSet;
use itertools::Itertools;

use super::expand::Case;
use super::record::{Ending, Record, RunId};
use super::shard::Shard;
use crate::Error;
use crate::api::{self, Input};
use crate::milp::wait_for_left_behind;

pub(super) struct PlannedRun {
    pub(super) id: RunId,
    case: Case,
}

/// The shard's runs, each once. Instances are dealt out in turn, so that one machine times all the
/// engines on an instance.
pub(super) fn plan(cases: Vec<Case>, shard: Option<Shard>) -> Vec<PlannedRun> {
    let (mut runs, mut instances, mut file_hashes) = (Vec::new(), IndexSet::new(), HashMap::new());
    for case in cases {
        let Case { request, options, arguments, .. } = &case;
        let (instance, _) = instances.insert_full((request.planner(), arguments.clone(), options.seed));
        if shard.is_none_or(|shard| shard.has(instance)) {
            let id = RunId {
                planner: request.planner().into(),
                case: arguments.clone(),
                engine: options.engine,
                seed: options.seed,
                time_limit: options.time_limit.as_secs_f64(),
                work_limit: options.work_limit,
                threads: options.threads,
                input_hash: input_hash(&request.inputs(), &mut file_hashes),
            };
            runs.push(PlannedRun { id, case });
        }
    }
    runs.into_iter().unique_by(|run| run.id.clone()).collect()
}

/// FNV-1a, since records outlive the standard library's choice of hash.
fn input_hash(inputs: &[&Input], file_hashes: &mut HashMap<PathBuf, u64>) -> String {
    let mut hasher = FnvHasher::default();
    for input in inputs {
        let hash =
            input.path().map_or(0, |path| *file_hashes.entry(path.into()).or_insert_with(|| file_hash(path)));
        hasher.write(&hash.to_le_bytes());
    }
    format!("{:016x}", hasher.finish())
}

/// 0 for what cannot be read: the run itself will say why.
fn file_hash(path: &Path) -> u64 {
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
        return 0;
    };
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 16, file), FnvHasher::default());
    while let Ok(bytes @ [_, ..]) = reader.fill_buf() {
        let length = bytes.len();
        hasher.write(bytes);
        reader.consume(length);
    }
    hasher.finish()
}

impl PlannedRun {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.case.request.inputs().into_iter().filter_map(Input::path)
    }

    /// `None` after an interrupt, since a run that was cut short must be made again.
    pub(super) fn execute(&self) -> Option<Record> {
        let is_interrupted = || self.case.options.interrupt.is_raised();
        wait_for_left_behind(is_interrupted);
        if is_interrupted() {
            return None;
        }
        // One run's panic must not cost the others.
        let ended = catch_unwind(AssertUnwindSafe(|| self.solve()))
            .unwrap_or_else(|_| Err(Error::solver("internal fault, please report it: the run panicked")));
        let mut record = ended.unwrap_or_else(|error| Record::failed(self.id.clone(), Ending::Error, error));
        record.claim.name.clone_from(&self.case.name);
        (!is_interrupted()).then_some(record)
    }

    /// The result is checked from its JSON, as `tileplan check` would check its file.
    fn solve(&self) -> Result<Record, Error> {
        let response = api::run(&self.case.request, &self.case.options)?;
        Ok(match response.check() {
            Ok(()) => Record::checked(self.id.clone(), response.summary(), &response.layers()),
            Err(violation) => Record::failed(self.id.clone(), Ending::Rejected, violation),
        })
    }
}
