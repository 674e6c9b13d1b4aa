//! Where an input comes from: a file, a built-in name, or the caller's memory.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::source::{Source, extension_of};
use crate::Error;
use crate::models::Kind;

/// What a request reads. In JSON it is a string, or an object with the fields of another variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a path, a built-in name, or an object with `value`, or `name` and `bytes`")]
#[non_exhaustive]
pub enum Input {
    /// A file or, if there is none, the built-in file of this name.
    Path(PathBuf),
    /// A built-in file, whatever the current folder holds.
    BuiltIn {
        /// As `tileplan models` lists it.
        built_in: String,
    },
    /// The contents of a file.
    Bytes {
        /// Stands for the file in messages and titles. Its extension tells the format.
        name: String,
        /// The contents; in JSON, as Base64.
        #[serde(with = "base64_text")]
        #[schemars(with = "String")]
        bytes: Vec<u8>,
    },
    /// What a YAML or JSON file would hold.
    Value {
        /// The list or table.
        value: serde_json::Value,
    },
}

mod base64_text {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

/// What messages and titles call an [`Input::Value`]. JSON is also YAML, so every reader takes it.
const VALUE_NAME: &str = "value.json";

impl Input {
    /// The contents of a file. The extension of `name` tells the format.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes { name: name.into(), bytes: bytes.into() }
    }

    /// The file that it may be read from.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }

    /// In lower case and without the dot; empty if there is none.
    pub(crate) fn extension(&self) -> String {
        extension_of(self.to_string())
    }

    /// Fails if a request left this input at its default.
    pub(crate) fn require(&self, name: &str) -> Result<(), Error> {
        if *self == Self::default() { Err(Error::usage(format_args!("{name} is required"))) } else { Ok(()) }
    }

    /// For inputs of which none is built in.
    pub(crate) fn open(&self) -> Result<Source, Error> {
        match self {
            Self::Path(path) => Source::read(path),
            Self::BuiltIn { built_in } => Err(Error::io(built_in, "no file of this kind is built in")),
            Self::Bytes { name, bytes } => Source::copy_of(name, bytes),
            Self::Value { value } => Source::copy_of(VALUE_NAME, format!("{value:#}").as_bytes()),
        }
    }

    pub(crate) fn open_as(&self, kind: Kind) -> Result<Source, Error> {
        match self {
            Self::Path(path) => Source::named(kind, path),
            Self::BuiltIn { built_in } => Source::built_in(kind, built_in),
            _ => self.open(),
        }
    }
}

/// No input yet: a request that needs one refuses it.
impl Default for Input {
    fn default() -> Self {
        Self::Path(PathBuf::new())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::BuiltIn { built_in: name } | Self::Bytes { name, .. } => name.fmt(f),
            Self::Value { .. } => VALUE_NAME.fmt(f),
        }
    }
}

macro_rules! from_paths {
    ($($path:ty),*) => {$(
        impl From<$path> for Input {
            fn from(path: $path) -> Self {
                Self::Path(path.into())
            }
        }
    )*};
}
from_paths!(&str, String, &Path, PathBuf, OsString);

impl From<serde_json::Value> for Input {
    fn from(value: serde_json::Value) -> Self {
        Self::Value { value }
    }
}
