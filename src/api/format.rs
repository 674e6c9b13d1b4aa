//! The forms in which a result can be written.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::formats::source::extension_of;

/// A form of a result. [`Request::formats`](super::Request::formats) lists those of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// The whole result, which `check` reads.
    Json,
    /// A picture.
    Svg,
    /// A report in one file.
    Html,
    /// The planner's own table.
    Csv,
    /// The mappings, as `map --evaluate` reads them.
    Yaml,
    /// A TensorFlow Lite model with its plan.
    Tflite,
    /// A placement as a C header.
    Header,
    /// AMDGPU assembly.
    Assembly,
    /// A suite's records, as JSON Lines.
    Records,
    /// A mapping file for ZigZag.
    Mapping,
    /// LOMA's orderings, as CSV.
    Orderings,
    /// The number of messages of each size, as CSV.
    Histogram,
    /// The witnesses that `tileplan-verify` takes beside the result, as JSON.
    Certificate,
}

crate::names::display_as_in_json!(Format);

impl Format {
    /// The extensions that choose it, the usual one first. There are none for a format that is asked
    /// for by name.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Json => &["json"],
            Self::Svg => &["svg"],
            Self::Html => &["html", "htm"],
            Self::Csv => &["csv"],
            Self::Yaml => &["yaml", "yml"],
            Self::Tflite => &["tflite"],
            Self::Header => &["h"],
            Self::Assembly => &["s"],
            Self::Records => &["jsonl"],
            Self::Mapping | Self::Orderings | Self::Histogram | Self::Certificate => &[],
        }
    }

    /// The one among `choices` that the path's extension names.
    ///
    /// # Errors
    /// With the extensions to choose from.
    pub fn of_path(path: &Path, choices: &[Self]) -> Result<Self, Error> {
        let extension = extension_of(path);
        let found = choices.iter().find(|format| format.extensions().contains(&extension.as_str()));
        found.copied().ok_or_else(|| {
            let usual = choices.iter().filter_map(|format| format.extensions().first()).join(", .");
            let message = format_args!("--output writes .{usual}; end the name with one of them");
            Error::usage(message).in_file(path.display())
        })
    }
}
