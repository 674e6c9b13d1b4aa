//! Reads a result and its certificate, and hands them to their planner's rules.

use std::fmt::{self, Display};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::budget::{Budget, Limits};
use crate::claim::Stored;
use crate::finding::{Fault, Finding};
use crate::witness::Witness;
use crate::{critical_path, map, partition, place, plan, schedule};

const FORMAT: u32 = 1;

/// A file that is not a result, or not a certificate, of a format that this version knows.
#[derive(Clone, Debug)]
pub struct Unreadable(pub(crate) String);

impl Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize)]
struct Outline {
    planner: String,
    layers: Option<IgnoredAny>,
    arena: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Certificate {
    witnesses: Vec<Witness>,
}

#[derive(Deserialize)]
struct Layers<Layer> {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Arena {
    arena: Option<place::Stored>,
}

/// Verifies the JSON text of a result, with that of its certificate if there is one.
pub fn verify(result: &str, certificate: Option<&str>, limits: Limits) -> Result<Finding, Unreadable> {
    let budget = &Budget::new(limits);
    let text = Text::new(result, "result")?;
    let outline: Outline = text.read()?;
    let witnesses = match certificate {
        Some(certificate) => Text::new(certificate, "certificate")?.read::<Certificate>()?.witnesses,
        None => Vec::new(),
    };
    let mut finding = match (outline.planner.as_str(), outline.layers.is_some(), outline.arena.is_some()) {
        ("map", true, false) => map::verify_network(&text.read()?, &text.layers()?, budget),
        ("map", false, false) => map::verify(&text.read()?, &mut map::Prover::new(budget)),
        ("partition", true, false) => partition::verify_network(&text.read()?, &text.layers()?, budget),
        ("partition", false, false) => {
            partition::verify(&text.read()?, &mut partition::Optima::default(), budget)
        }
        ("place", false, false) => place::verify(&text.read()?, &witnesses, budget),
        ("plan", true, _) => {
            let arena = text.read::<Arena>()?.arena;
            plan::verify(&text.read()?, &text.layers()?, arena.as_ref(), &witnesses, budget)
        }
        ("schedule", false, false) => schedule::verify(&text.read()?, budget),
        ("critical-path", false, false) => critical_path::verify(&text.read()?, budget),
        (planner, ..) => {
            return Err(Unreadable(format!("the result is not one of a known planner: {planner:.40?}")));
        }
    };
    if !witnesses.iter().all(|witness| witness.suits(&outline.planner)) {
        finding.record(Fault::rejected("the certificate has a witness for a part that the result lacks"));
    }
    Ok(finding)
}

/// JSON of the known format.
struct Text<'a> {
    json: &'a str,
    kind: &'static str,
}

impl<'a> Text<'a> {
    fn new(json: &'a str, kind: &'static str) -> Result<Self, Unreadable> {
        let text = Self { json, kind };
        match text.read::<Version>()?.format {
            FORMAT => Ok(text),
            format => Err(Unreadable(format!("the {kind} has format {format}; this version reads {FORMAT}"))),
        }
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        serde_json::from_str(self.json).map_err(|error| {
            Unreadable(format!("this is not a tileplan {}: {:.300}", self.kind, error.to_string()))
        })
    }

    fn layers<Problem: DeserializeOwned, Plan: DeserializeOwned>(
        &self,
    ) -> Result<Vec<Stored<Problem, Plan>>, Unreadable> {
        Ok(self.read::<Layers<_>>()?.layers)
    }
}
