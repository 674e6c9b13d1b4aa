//! Verifies a stored result from its file alone.

use std::fmt;

use serde::Deserialize;

use super::request::planner_named;
use super::response::Response;
use crate::budget::on_large_stack;
use crate::driver::stored;
use crate::formats::document;
use crate::formats::input::Input;
use crate::outcome::{FORMAT, require_known_format};
use crate::report::{figure, printable};
use crate::{Error, Summary, Violation};

const SCOPE: &str = "This check re-verifies the plan and its cost, not a solver's proof of the bound.";

/// What [`check`] found. `Display` gives the text that the command prints.
#[derive(Clone, Debug)]
pub struct Verdict {
    file: String,
    /// A sentence for each result that passed.
    passed: Result<Vec<String>, Violation>,
}

/// Verifies a result that a planner or `compare` wrote.
///
/// # Errors
/// If it cannot be read as a result. A result that fails the check is a [`Verdict`].
pub fn check(result: &Input) -> Result<Verdict, Error> {
    let source = result.open()?;
    let verdicts = on_large_stack(|| source.parse(verify))?;
    let passed = verdicts.into_iter().map(|verdict| verdict.map(|summary| passed(&summary))).collect();
    Ok(Verdict { file: source.name().into(), passed })
}

impl Response {
    /// Checks the result from its JSON, as [`check`] would check its file.
    ///
    /// # Errors
    /// With the rule that it breaks.
    pub fn check(&self) -> Result<(), Violation> {
        let verdicts = on_large_stack(|| verify(&self.to_json()))?;
        verdicts.into_iter().try_for_each(|verdict| verdict.map(drop))
    }
}

impl Verdict {
    /// Whether the result passed.
    pub fn is_valid(&self) -> bool {
        self.passed.is_ok()
    }

    /// Why it failed.
    pub fn violation(&self) -> Option<&Violation> {
        self.passed.as_ref().err()
    }

    /// The verdict as one line of JSON.
    pub fn to_json(&self) -> String {
        let violation = self.violation().map(Violation::to_string);
        serde_json::json!({"format": FORMAT, "valid": self.is_valid(), "violation": violation, "scope": SCOPE})
            .to_string()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: String| writeln!(f, "{}", printable(&format!("{}: {text}", self.file)));
        match &self.passed {
            Ok(sentences) => sentences.iter().try_for_each(|sentence| line(format!("passed: {sentence}")))?,
            Err(violation) => line(format!("failed: {violation}"))?,
        }
        writeln!(f, "{SCOPE}")
    }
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
fn verify(text: &str) -> Result<Vec<stored::Verdict>, Error> {
    let heading: Heading = document::json(text)?;
    if heading.results.is_empty() {
        return Ok(vec![verify_one(&heading, text)?]);
    }
    let texts = heading.results.iter().map(|result| result.get());
    texts.map(|text| verify_one(&document::json(text)?, text)).collect()
}

fn verify_one(heading: &Heading, text: &str) -> Result<stored::Verdict, Error> {
    require_known_format(heading.format)?;
    let planner = planner_named(heading.planner.as_deref().unwrap_or_default())?;
    (planner.verify)(text)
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
