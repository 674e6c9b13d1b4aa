//! The flags that `map` and `plan` share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::Problem;
use crate::Error;

/// How layers are timed, and which mappings are searched.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct MapSettings {}

impl MapSettings {
    /// Sets them in a layer's problem.
    ///
    /// # Errors
    /// If they name what the problem's hardware lacks.
    pub fn apply(&self, _problem: &mut Problem) -> Result<(), Error> {
        Ok(())
    }
}
