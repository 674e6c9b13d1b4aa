//! What `explore` is asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::settings::{Setting, sort_keywords};
use crate::api::{HardwareSettings, Input};
use crate::formats::document;
use crate::suite::shard::Shard;
use crate::sweep::survey::Criterion;
use crate::{Error, Options};

/// Sweep a space of chips for the front of area, energy and latency
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ExploreRequest {
    /// A YAML file of hardware, workloads and the keys to vary, or a built-in space
    #[cfg_attr(feature = "cli", arg(required_unless_present = "merge"))]
    pub space: Option<Input>,
    /// Name the best chip and plan within the space's limits
    #[serde(alias = "minimize")]
    #[cfg_attr(feature = "cli", arg(long, alias = "minimize", value_enum, ignore_case = true))]
    pub minimise: Option<Criterion>,
    /// Changes to the hardware before it is varied
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub edits: HardwareSettings,
    /// Make every plan of every chip, even where its bounds are beaten
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_skip: bool,
    /// Plan only part I of N, counted from 1
    #[cfg_attr(feature = "cli", arg(long, value_name = "I/N", conflicts_with = "merge"))]
    pub shard: Option<Shard>,
    /// Summarise these record files instead of sweeping. A JSON result also needs the space
    #[cfg_attr(feature = "cli", arg(long, value_name = "RECORDS", num_args = 1..))]
    pub merge: Vec<Input>,
    /// Keep no whole results of the front, which only the JSON result needs
    #[cfg_attr(feature = "cli", arg(skip))]
    pub rows_only: bool,
}

impl ExploreRequest {
    /// As [`Request::settings`](crate::api::Request::settings).
    pub fn settings() -> Vec<Setting> {
        Setting::all_of(Self::json_schema)
    }

    /// As [`Request::from_keywords`](crate::api::Request::from_keywords).
    ///
    /// # Errors
    /// With the keyword at fault, and for an unknown one the nearest.
    pub fn from_keywords(keywords: Map<String, Value>) -> Result<(Self, Options), Error> {
        let mut options = Options::default();
        let fields = sort_keywords(&Self::settings(), keywords, &mut options)?;
        Ok((document::typed(fields.into())?, options))
    }
}
