//! Reads a planner's stored result for its checker.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Error;
use crate::driver::layers::Total;
use crate::driver::planner::Solver;
use crate::driver::stored::{Stored, StoredLayers, Verdict};
use crate::formats::document;

/// Whether a result has layers. The library's `solve` gives one layer's result by itself.
pub(super) fn has_layers(text: &str) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Outline {
        layers: Option<IgnoredAny>,
    }
    Ok(document::json::<Outline>(text)?.layers.is_some())
}

/// Checks a result of one problem.
pub(super) fn one<P: Solver>(text: &str) -> Result<Verdict, Error> {
    let stored: Stored<P> = document::json(text)?;
    Ok(stored.verify().map(|_| stored.summary))
}

/// Checks a result with layers. `total` tells from a layer's problem how their objectives combine.
pub(super) fn layers<P: Solver>(text: &str, total: impl Fn(&P) -> Total) -> Result<Verdict, Error> {
    let stored: StoredLayers<P> = document::json(text)?;
    let total = stored.layers.first().map_or(Total::Sum, |layer| total(&layer.problem));
    Ok(stored.verify(total).map(|_| stored.summary))
}
