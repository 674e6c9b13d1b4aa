//! `tileplan check`: verifies a stored result from its file alone.

use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;

use super::{output, planners};
use crate::formats::document;
use crate::formats::source::Source;
use crate::layers::Total;
use crate::outcome::{FORMAT, require_known_format};
use crate::report::{figure, printable};
use crate::stored::{Stored, StoredLayers};
use crate::{Error, Planner, Summary, Violation};

const SCOPE: &str = "This check re-verifies the plan and its cost, not a solver's proof of the bound.";

/// The summary of a result that passed, or why it failed.
pub(crate) type Verdict = Result<Summary, Violation>;

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  tileplan plan --output result.json\n  tileplan check result.json")]
pub(super) struct Arguments {
    /// A result that --json or --output wrote
    result: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

/// Checks a result of one problem.
pub(crate) fn one<P: Planner>(text: &str) -> Result<Verdict, Error> {
    let stored: Stored<P> = document::json(text)?;
    Ok(stored.verify().map(|_| stored.summary))
}

/// Checks a result with layers. `total` tells from a layer's problem how their objectives combine.
pub(crate) fn layers<P: Planner>(text: &str, total: impl Fn(&P) -> Total) -> Result<Verdict, Error> {
    let stored: StoredLayers<P> = document::json(text)?;
    let total = stored.layers.first().map_or(Total::Sum, |layer| total(&layer.problem));
    Ok(stored.verify(total).map(|_| stored.summary))
}

#[derive(Deserialize)]
#[serde(expecting = "a result that tileplan wrote")]
struct Heading<'a> {
    format: u32,
    planner: Option<String>,
    /// Those of `compare`.
    #[serde(borrow, default)]
    results: Vec<&'a serde_json::value::RawValue>,
}

/// Checks the text of any planner's result, or each of the results that `compare` printed.
pub(crate) fn verify(text: &str) -> Result<Vec<Verdict>, Error> {
    let heading: Heading = document::json(text)?;
    if heading.results.is_empty() {
        return Ok(vec![verify_one(&heading, text)?]);
    }
    let texts = heading.results.iter().map(|result| result.get());
    texts.map(|text| verify_one(&document::json(text)?, text)).collect()
}

fn verify_one(heading: &Heading, text: &str) -> Result<Verdict, Error> {
    require_known_format(heading.format)?;
    let planner = planners::named(heading.planner.as_deref().unwrap_or_default())?;
    (planner.verify)(text)
}

/// Returns whether the check passed.
pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let source = Source::read(&arguments.result)?;
    let verdict: Result<Vec<_>, _> = source.parse(verify)?.into_iter().collect();
    let violation = verdict.as_ref().err().map(Violation::to_string);
    let text = match &verdict {
        _ if arguments.json => {
            serde_json::json!({"format": FORMAT, "valid": verdict.is_ok(), "violation": violation, "scope": SCOPE})
                .to_string()
        }
        Ok(summaries) => {
            let lines = summaries.iter().map(|summary| format!("{}: passed: {}\n", source.name(), passed(summary)));
            lines.collect::<String>() + SCOPE
        }
        Err(violation) => format!("{}: failed: {violation}\n{SCOPE}", source.name()),
    };
    output::print_text(printable(&text) + "\n")?;
    Ok(verdict.is_ok())
}

fn passed(summary: &Summary) -> String {
    let Summary { planner, status, unit, .. } = summary;
    match summary.objective.map(figure::cost) {
        Some(cost) => {
            format!("this `{planner}` result has a valid plan of {cost} {unit}; its status is {status}")
        }
        None => {
            format!("this `{planner}` result is consistent, but holds no whole plan; its status is {status}")
        }
    }
}
