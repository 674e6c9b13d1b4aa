//! Verifies a stored result from its file alone.

use std::fmt;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::planner_named;
use super::response::Response;
use crate::budget::on_large_stack;
use crate::driver::stored::{self, refuse_unchecked};
use crate::formats::document;
use crate::formats::input::Input;
use crate::outcome::{FORMAT, disagreements, require_known_format};
use crate::report::{figure, printable};
use crate::sweep::result as sweep;
use crate::{BoundBy, Error, Status, Summary, Violation};

const SCOPE: &str = "This check re-verifies the plan, its cost and any bound by formula, not a solver's proof. \
    `tileplan-verify RESULT` proves a claimed bound again, without tileplan, or says why it cannot.";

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
    let passed = on_large_stack(|| source.parse(verify_any))?;
    Ok(Verdict { file: source.name().into(), passed })
}

impl Response {
    /// Checks the result from its JSON, as [`check`] would check its file.
    ///
    /// # Errors
    /// With the rule that it breaks.
    pub fn check(&self) -> Result<(), Violation> {
        on_large_stack(|| verify(&self.to_json()))?.map(drop)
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
    /// These two are a comparison's.
    #[serde(borrow)]
    results: Option<Vec<&'a RawValue>>,
    agree: Option<bool>,
    status: Option<IgnoredAny>,
    objective: Option<IgnoredAny>,
    plan: Option<IgnoredAny>,
    layers: Option<IgnoredAny>,
}

/// As [`verify`], or of a sweep, and says in sentences what passed.
fn verify_any(text: &str) -> Result<Result<Vec<String>, Violation>, Error> {
    // The rest of the text is left to the reader of its kind.
    let heading = serde_json::from_str::<Heading>(text).ok();
    match heading.filter(|heading| heading.planner.as_deref() == Some(sweep::NAME)) {
        Some(heading) => {
            require_known_format(heading.format)?;
            let check_plan = |text: &str| verify_one(&document::json(text)?, text);
            Ok(sweep::verify(text, &check_plan)?.map(|sentence| vec![sentence]))
        }
        None => Ok(verify(text)?.map(|summaries| summaries.iter().map(passed).collect())),
    }
}

/// Checks the text of any planner's result, or of a comparison, and returns each result's summary.
fn verify(text: &str) -> Result<Result<Vec<Summary>, Violation>, Error> {
    let heading: Heading = document::json(text)?;
    require_known_format(heading.format)?;
    let Some(results) = heading.results.as_ref().filter(|_| heading.planner.is_none()) else {
        return Ok(verify_one(&heading, text)?.map(|summary| vec![summary]));
    };
    let mut summaries = Vec::new();
    let mut outlines = Vec::new();
    for (index, text) in results.iter().map(|result| result.get()).enumerate() {
        match verify_one(&document::json(text)?, text)? {
            Ok(summary) => summaries.push(summary),
            Err(violation) => return Ok(Err(violation.within(format_args!("result {}", index + 1)))),
        }
        outlines.push(document::json(text)?);
    }
    let Heading { status, objective, plan, layers, .. } = heading;
    let verified =
        refuse_unchecked([("status", status), ("objective", objective), ("plan", plan), ("layers", layers)]);
    Ok(verified.and_then(|()| verify_agreement(&outlines, heading.agree)).map(|()| summaries))
}

fn verify_one(heading: &Heading, text: &str) -> Result<stored::Verdict, Error> {
    require_known_format(heading.format)?;
    let planner = planner_named(heading.planner.as_deref().unwrap_or_default())?;
    let verdict = (planner.verify)(text)?;
    let others = refuse_unchecked([("results", heading.results.as_ref().map(|_| IgnoredAny))]);
    Ok(verdict.and_then(|summary| others.map(|()| summary)))
}

/// As much of a result as it takes to hold it against another.
#[derive(Deserialize)]
struct Outline {
    #[serde(flatten)]
    summary: Summary,
    problem: Option<Value>,
    #[serde(default)]
    layers: Vec<Outline>,
}

impl Outline {
    fn has_problem_of(&self, other: &Self) -> bool {
        let layers = || {
            self.layers.iter().map(|layer| &layer.problem).eq(other.layers.iter().map(|layer| &layer.problem))
        };
        self.summary.planner == other.summary.planner
            && self.problem == other.problem
            && (self.problem.is_some() || layers())
    }
}

/// Results that contradict each other hold a false claim, whatever `agree` says.
fn verify_agreement(results: &[Outline], agree: Option<bool>) -> Result<(), Violation> {
    let Some(first) = results.first() else {
        return Err(Violation::new("the comparison has no results"));
    };
    if !results.iter().all(|result| result.has_problem_of(first)) {
        return Err(Violation::new("the results of the comparison are for different problems"));
    }
    let mut faults = disagreements(&results.iter().map(|result| &result.summary).collect_vec());
    for (index, layer) in first.layers.iter().enumerate() {
        let same = results
            .iter()
            .filter_map(|result| result.layers.get(index))
            .filter(|other| other.has_problem_of(layer));
        faults.extend(disagreements(&same.map(|other| &other.summary).collect_vec()));
    }
    match (faults.first(), agree) {
        (Some(fault), _) => Err(Violation::new(fault)),
        (None, Some(false)) => Err(Violation::new("`agree` is false, but the results agree")),
        (None, _) => Ok(()),
    }
}

/// Says what was checked as a fact, and what was only repeated as a claim.
fn passed(summary: &Summary) -> String {
    let Summary { planner, status, unit, .. } = summary;
    let plan = match summary.objective.map(figure::cost) {
        Some(cost) => format!("this `{planner}` result has a valid plan of {cost} {unit}"),
        None => format!("this `{planner}` result is consistent, but holds no whole plan"),
    };
    let claim = match (status, summary.lower_bound) {
        (Status::Optimal | Status::Infeasible, _) => status.to_string(),
        (_, Some(bound)) => format!("bounded below by {} {unit}", figure::cost(bound)),
        (_, None) => return plan,
    };
    match summary.bound_by {
        Some(BoundBy::Formula) => format!("{plan}; a formula shows that it is {claim}"),
        Some(method) => format!("{plan}; it is claimed {claim}, by {method}"),
        None => format!("{plan}; it is claimed {claim}"),
    }
}
