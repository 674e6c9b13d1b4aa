//! A suite's runs: named, solved and checked.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexSet;
use itertools::Itertools;

use super::batch::guarded;
use super::expand::Case;
use super::hash::input_hash;
use super::record::{Ending, Record, RunId};
use super::shard::Shard;
use crate::Error;
use crate::api::{self, Input};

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

impl PlannedRun {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.case.request.inputs().into_iter().filter_map(Input::path)
    }

    /// `None` after an interrupt, since a run that was cut short must be made again.
    pub(super) fn execute(&self) -> Option<Record> {
        let ended = guarded(&self.case.options.interrupt, || self.solve())?;
        let mut record = ended.unwrap_or_else(|error| Record::failed(self.id.clone(), Ending::Error, error));
        record.claim.name.clone_from(&self.case.name);
        Some(record)
    }

    /// The result is checked from its JSON, as `tileplan check` would check its file.
    fn solve(&self) -> Result<Record, Error> {
        let response = api::run(&self.case.request, &self.case.options)?;
        Ok(match response.check() {
            Ok(()) => Record {
                does_not_fit: response.summary().objective.is_some() && !response.is_success(),
                ..Record::checked(self.id.clone(), response.summary(), &response.layers())
            },
            Err(violation) => Record::failed(self.id.clone(), Ending::Rejected, violation),
        })
    }
}
