//! One run of a suite, as a line of a record file holds it.

use std::collections::HashSet;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::record_file::Entry;
use crate::outcome::FORMAT;
use crate::{BoundBy, Cost, Engine, Status, Stop, Summary};

/// All that decides a run's result. A suite never repeats a run with the same identity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunId {
    pub(crate) planner: String,
    /// The planner's own arguments.
    pub(crate) case: String,
    pub(crate) engine: Engine,
    pub(crate) seed: u64,
    /// In seconds.
    pub(crate) time_limit: f64,
    pub(crate) work_limit: Option<u64>,
    pub(crate) threads: usize,
    /// Of the input files' bytes, so that an edited file makes a new case.
    pub(crate) input_hash: String,
}

/// Runs of the same problem must agree, whatever their engines, seeds and limits.
pub(crate) type ProblemKey<'a> = (&'a str, &'a str, &'a str);

impl RunId {
    pub(crate) fn problem(&self) -> ProblemKey<'_> {
        (&self.planner, &self.case, &self.input_hash)
    }

    /// A problem under one seed. The engines' times are compared on it.
    pub(crate) fn instance(&self) -> (ProblemKey<'_>, u64) {
        (self.problem(), self.seed)
    }

    pub(crate) fn limits(&self) -> (u64, Option<u64>, usize) {
        (self.time_limit.to_bits(), self.work_limit, self.threads)
    }
}

impl Eq for RunId {}

impl std::hash::Hash for RunId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.instance(), self.engine, self.work_limit, self.threads).hash(state);
    }
}

/// How a run ended: with a result's status, or without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    /// The case could not be read or run.
    Error,
    /// The result failed `tileplan check`.
    Rejected,
    #[serde(untagged)]
    Result(Status),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::names::of(self))
    }
}

/// What a run says of its problem, or of one layer of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    pub(crate) status: Ending,
    pub(crate) objective: Option<Cost>,
    pub(crate) lower_bound: Option<Cost>,
}

impl Claim {
    pub(crate) fn of(summary: &Summary) -> Self {
        let Summary { objective, lower_bound, .. } = *summary;
        Self { name: summary.name.clone(), status: Ending::Result(summary.status), objective, lower_bound }
    }

    /// As much of a result as the rules of agreement need. `None` for a run without a result.
    pub(crate) fn as_summary(&self, engine: Engine) -> Option<Summary> {
        let Ending::Result(status) = self.status else {
            return None;
        };
        Some(Summary {
            format: FORMAT,
            planner: String::new(),
            name: None,
            repeats: None,
            engine,
            status,
            objective: self.objective,
            lower_bound: self.lower_bound,
            unit: String::new(),
            bound_by: None,
            reason: None,
            seconds: 0.0,
            work: 0,
            stopped_by: None,
            notes: Vec::new(),
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "a record that `tileplan bench` wrote")]
pub(crate) struct Record {
    pub(crate) format: u32,
    #[serde(flatten)]
    pub(crate) id: RunId,
    /// Under the case's name in the suite, if it has one.
    #[serde(flatten)]
    pub(crate) claim: Claim,
    pub(crate) unit: Option<String>,
    pub(crate) bound_by: Option<BoundBy>,
    /// Without reading the inputs and checking the result.
    pub(crate) seconds: f64,
    pub(crate) work: u64,
    pub(crate) stopped_by: Option<Stop>,
    /// Whether the whole result passed `tileplan check`.
    pub(crate) checked: bool,
    pub(crate) error: Option<String>,
    /// Whether there is a plan, but one for which its command would exit with 1, as for a network that
    /// does not fit its memory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) does_not_fit: bool,
    /// Of tileplan.
    pub(crate) version: String,
    /// Where there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) layers: Vec<Claim>,
}

/// Of each run the first record with a result, or else the last attempt, in the order of the runs.
pub(crate) fn one_for_each_run(records: &[Record]) -> Vec<&Record> {
    let mut by_run = IndexMap::new();
    for record in records {
        let kept: &mut &Record = by_run.entry(&record.id).or_insert(record);
        if !kept.has_result() {
            *kept = record;
        }
    }
    // Mending an input that could not be read changes its hash, but the run is the same.
    let without_hash = |record: &Record| RunId { input_hash: String::new(), ..record.id.clone() };
    let made: HashSet<_> = records.iter().filter(|record| record.has_result()).map(without_hash).collect();
    let is_mended =
        |record: &Record| record.claim.status == Ending::Error && made.contains(&without_hash(record));
    by_run.into_values().filter(|record| !is_mended(record)).collect()
}

impl Entry for Record {
    const COMMAND: &str = "bench";

    fn format(&self) -> u32 {
        self.format
    }
}

impl Record {
    /// A run without a result.
    pub(crate) fn failed(id: RunId, ending: Ending, error: impl ToString) -> Self {
        Self {
            format: FORMAT,
            id,
            claim: Claim { name: None, status: ending, objective: None, lower_bound: None },
            unit: None,
            bound_by: None,
            seconds: 0.0,
            work: 0,
            stopped_by: None,
            checked: false,
            does_not_fit: false,
            error: Some(error.to_string()),
            version: env!("CARGO_PKG_VERSION").into(),
            layers: Vec::new(),
        }
    }

    /// A run whose result has passed the check.
    pub(crate) fn checked(id: RunId, summary: &Summary, layers: &[&Summary]) -> Self {
        Self {
            claim: Claim::of(summary),
            unit: Some(summary.unit.clone()),
            bound_by: summary.bound_by,
            seconds: summary.seconds,
            work: summary.work,
            stopped_by: summary.stopped_by,
            checked: true,
            error: None,
            layers: layers.iter().filter(|_| layers.len() > 1).map(|layer| Claim::of(layer)).collect(),
            ..Self::failed(id, Ending::Error, "")
        }
    }

    pub(crate) fn has_result(&self) -> bool {
        matches!(self.claim.status, Ending::Result(_))
    }

    /// Whether the run proved its plan optimal, or that there is none.
    pub(crate) fn is_proved(&self) -> bool {
        matches!(self.claim.status, Ending::Result(Status::Optimal | Status::Infeasible))
    }

    pub(crate) fn gap(&self) -> Option<f64> {
        self.claim.as_summary(self.id.engine)?.gap()
    }
}
