//! The witnesses that `tileplan-verify` takes beside a result.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::FORMAT;
use crate::{BoundBy, Error, Summary};

/// As much of a result as holds witnesses.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Found {
    bound_by: Option<BoundBy>,
    details: Details,
    arena: Option<Box<Found>>,
}

#[derive(Default, Deserialize)]
struct Details {
    bottleneck: Option<Value>,
    price_bound: Option<Value>,
    multiplier: Option<f64>,
}

impl Found {
    fn witnesses(self) -> Vec<Value> {
        let Details { bottleneck, price_bound, multiplier } = self.details;
        let needs_core = price_bound.is_none() && self.bound_by != Some(BoundBy::Formula);
        let own = [
            bottleneck
                .filter(|_| needs_core)
                .map(|core| json!({"part": "arena", "rule": "core", "buffers": core["buffers"]})),
            price_bound.map(|bound| json!({"part": "pools", "rule": "prices", "prices": bound["prices"]})),
            multiplier
                .map(|multiplier| json!({"part": "network", "rule": "price", "multiplier": multiplier})),
        ];
        own.into_iter().flatten().chain(self.arena.into_iter().flat_map(|arena| arena.witnesses())).collect()
    }
}

/// One line of JSON. `result` gives the result's text, which is long, and is asked for only if it can hold a witness.
pub(super) fn certificate(summary: &Summary, result: impl FnOnce() -> String) -> Result<String, Error> {
    let is_load = summary.unit == "bytes" && summary.bound_by == Some(BoundBy::Formula);
    let found = match summary.planner.as_str() {
        "place" | "plan" if !is_load => serde_json::from_str(&result()).map_err(Error::input)?,
        _ => Found::default(),
    };
    Ok(format!("{}\n", json!({"format": FORMAT, "witnesses": found.witnesses()})))
}
