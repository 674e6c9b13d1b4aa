//! The one list of the planners' requests.

use std::sync::OnceLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::command::Command;
use super::critical_path::CriticalPathRequest;
use super::format::Format;
use super::map::MapRequest;
use super::partition::PartitionRequest;
use super::place::PlaceRequest;
use super::plan::PlanRequest;
use super::schedule::ScheduleRequest;
use super::settings::{Setting, require_known, sort_keywords};
use crate::driver::stored::Verdict;
use crate::error::suggestion;
use crate::formats::document;
use crate::formats::input::Input;
use crate::{Error, Options};

/// What is needed of a planner without a request.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(super) verify: fn(&str) -> Result<Verdict, Error>,
    pub(super) result_schema: fn(&mut SchemaGenerator) -> Schema,
    settings: fn() -> &'static [Setting],
    parse: fn(Value) -> Result<Request, Error>,
}

/// The planner that a file's `planner` field names, in any letter case.
pub(crate) fn planner_named(name: &str) -> Result<&'static Entry, Error> {
    let plain = name.trim().to_lowercase().replace('_', "-");
    PLANNERS.iter().find(|planner| planner.name == plain).ok_or_else(|| {
        let choices = suggestion(name, PLANNERS.iter().map(|planner| planner.name));
        Error::input(format_args!("there is no planner `{name:.40}`; {choices}")).in_field("planner")
    })
}

macro_rules! planners {
    ($($name:literal, $variant:ident($request:ty);)*) => {
        /// What to plan: a command's inputs and its own flags. In JSON, `planner` names the command and
        /// the other keys are the flags without their dashes.
        #[derive(Clone, Debug, Serialize)]
        #[serde(tag = "planner")]
        #[non_exhaustive]
        pub enum Request {
            $(#[doc = concat!("`tileplan ", $name, "`.")] #[serde(rename = $name)] $variant($request),)*
        }

        impl Request {
            /// The planner's command name.
            pub fn planner(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            pub(crate) fn command(&self) -> &dyn Command {
                match self {
                    $(Self::$variant(request) => request,)*
                }
            }
        }

        $(impl From<$request> for Request {
            fn from(request: $request) -> Self {
                Self::$variant(request)
            }
        })*

        pub(crate) const PLANNERS: &[Entry] = &[$(Entry {
            name: $name,
            verify: <$request>::verify,
            result_schema: <$request>::result_schema,
            settings: || {
                static SETTINGS: OnceLock<Vec<Setting>> = OnceLock::new();
                SETTINGS.get_or_init(|| Setting::all_of(<$request>::json_schema))
            },
            parse: |value| document::typed(value).map(Request::$variant),
        },)*];
    };
}

planners! {
    "plan", Plan(PlanRequest);
    "map", Map(MapRequest);
    "place", Place(PlaceRequest);
    "partition", Partition(PartitionRequest);
    "schedule", Schedule(ScheduleRequest);
    "critical-path", CriticalPath(CriticalPathRequest);
}

impl Entry {
    pub(crate) fn settings(&self) -> &'static [Setting] {
        (self.settings)()
    }

    /// The request with these values, by [`Setting::key`].
    pub(crate) fn request(&self, values: Map<String, Value>) -> Result<Request, Error> {
        (self.parse)(values.into())
    }
}

/// By hand, to name the nearest key. serde cannot refuse an unknown one beside nested `flatten`.
impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let read = |mut values: Map<String, Value>| {
            let name = values.remove("planner").unwrap_or_default();
            let planner = planner_named(name.as_str().unwrap_or_default())?;
            let settings = planner.settings();
            let known: Vec<_> = settings.iter().map(|setting| setting.key.as_str()).collect();
            values.keys().try_for_each(|key| require_known(key, &known))?;
            planner.request(values)
        };
        read(Map::deserialize(from)?).map_err(D::Error::custom)
    }
}

impl Request {
    /// The settings of a planner's request.
    ///
    /// # Errors
    /// If there is no such planner.
    pub fn settings(planner: &str) -> Result<&'static [Setting], Error> {
        planner_named(planner).map(Entry::settings)
    }

    /// A request and its options from a call in another language, whose keywords are the command's flags.
    /// A value may be text as the flag takes it, a number, a list, or a table of `NAME=VALUE` pairs.
    ///
    /// # Errors
    /// With the keyword at fault, and for an unknown one the nearest.
    pub fn from_keywords(planner: &str, keywords: Map<String, Value>) -> Result<(Self, Options), Error> {
        let (planner, mut options) = (planner_named(planner)?, Options::default());
        let fields = sort_keywords(planner.settings(), keywords, &mut options)?;
        Ok((planner.request(fields)?, options))
    }

    /// Every input that a run may read.
    pub fn inputs(&self) -> Vec<&Input> {
        self.command().inputs()
    }

    /// The formats in which its response can be written.
    pub fn formats(&self) -> Vec<Format> {
        [vec![Format::Json, Format::Svg, Format::Html, Format::Certificate], self.command().own_formats()]
            .concat()
    }
}
