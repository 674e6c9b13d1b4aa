//! A finished placement, and the files that it gives.

use std::sync::Arc;

use crate::api::command::{Json, Report};
use crate::api::format::Format;
use crate::formats::place::header::Header;
use crate::formats::place::{tflite, write_table};
use crate::formats::source::Source;
use crate::place::origins::Origins;
use crate::place::runtime::policy::{Output, PlannerTable};
use crate::place::{Plan, Problem};
use crate::report::{self, Medium, Page, Picture};
use crate::{Error, Outcome, Summary};

/// What only a TensorFlow Lite model's result has.
pub(super) struct Runtime {
    pub(super) source: Arc<Source>,
    pub(super) output: Output,
    pub(super) planner: PlannerTable,
}

impl Runtime {
    fn model(&self) -> Result<Option<Vec<u8>>, Error> {
        let original = self.source.bytes();
        match &self.output {
            Output::Unchanged => Ok(Some(original.to_vec())),
            Output::Planned(pins) => tflite::with_plan(original, Some(pins)).map(Some),
            Output::WithoutOwnPlan => tflite::with_plan(original, None).map(Some),
            Output::Nothing => Ok(None),
        }
    }
}

pub(super) struct Placed {
    name: String,
    outcome: Outcome<Problem>,
    origins: Option<Arc<Origins>>,
    runtime: Option<Runtime>,
}

impl Placed {
    pub(super) fn new(
        name: String,
        mut outcome: Outcome<Problem>,
        origins: Option<Arc<Origins>>,
        runtime: Option<Runtime>,
    ) -> Self {
        if let Some(closest) = &outcome.details.closest {
            let peak = report::figure::count(closest.peak);
            let note =
                format!("the closest plan needs {peak} bytes; the JSON result and the picture hold it");
            outcome.summary.notes.push(note);
        }
        Self { name, outcome, origins, runtime }
    }

    fn header(&self, plan: &Plan) -> Vec<u8> {
        let (problem, planner) =
            (&self.outcome.problem, self.runtime.as_ref().map(|runtime| &runtime.planner));
        let mut names: Vec<&str> = match &self.origins {
            Some(origins) => origins.buffers.iter().map(|origin| origin.name.as_str()).collect(),
            None => problem.buffers.iter().map(|buffer| buffer.id.as_str()).collect(),
        };
        names.truncate(planner.map_or(usize::MAX, |planner| planner.requests.len()));
        Header { title: &self.name, problem, plan, names, planner }.to_string().into_bytes()
    }
}

impl Report for Placed {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    fn is_success(&self) -> bool {
        self.outcome.details.model.as_ref().map_or(self.outcome.plan.is_some(), |model| model.meets_request)
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        report::place::page(&self.name, &self.outcome, self.origins.as_deref(), medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::place::arena_picture(&self.name, &self.outcome)
    }

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let plan = self.outcome.plan.as_ref();
        match (format, &self.runtime) {
            (Format::Tflite, Some(runtime)) => runtime.model(),
            (Format::Header, _) => Ok(plan.map(|plan| self.header(plan))),
            _ => plan.map(|plan| write_table(&self.outcome.problem, plan)).transpose(),
        }
    }
}
