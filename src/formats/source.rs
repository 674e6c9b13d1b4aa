//! An input file, from the disk or built in.

use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::Error;
use crate::error::suggestion;
use crate::models::Kind;

const MOST_TEXT_BYTES: u64 = 512 << 20;
/// Protocol buffers and FlatBuffers cannot be larger.
const MOST_MODEL_BYTES: u64 = 2 << 30;

pub(crate) struct Source {
    /// The path as the user gave it, or the built-in file's name.
    name: String,
    bytes: Cow<'static, [u8]>,
}

/// In lower case and without the dot; empty if there is none.
pub(crate) fn extension_of(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn size_limit(name: &str) -> u64 {
    let is_model = matches!(extension_of(name).as_str(), "onnx" | "tflite");
    if is_model { MOST_MODEL_BYTES } else { MOST_TEXT_BYTES }
}

fn require_size(name: &str, bytes: u64) -> Result<(), Error> {
    let checked = Error::if_above_limit("the file's size in bytes", bytes, size_limit(name));
    checked.map_err(|error| error.in_file(name))
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let limit = size_limit(&name);
        let failed = |cause| Error::io(&name, cause);
        let file = File::open(path).map_err(failed)?;
        let mut size = file.metadata().map_err(failed)?.len();
        let mut bytes = Vec::new();
        // A pipe does not say how long it is.
        if size <= limit {
            bytes.reserve_exact(size as usize);
            size = file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)? as u64;
        }
        require_size(&name, size)?;
        Ok(Self { name, bytes: bytes.into() })
    }

    pub(crate) fn copy_of(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        require_size(name, bytes.len() as u64)?;
        Ok(Self::from_bytes(name, bytes.to_vec()))
    }

    /// The file at this path or, if there is none, the built-in file of this name.
    pub(crate) fn named(kind: Kind, path: &Path) -> Result<Self, Error> {
        let is_file = match path.metadata() {
            Ok(found) => !found.is_dir(),
            Err(cause) => cause.kind() != ErrorKind::NotFound,
        };
        if is_file { Self::read(path) } else { Self::built_in(kind, &path.to_string_lossy()) }
    }

    pub(crate) fn built_in(kind: Kind, name: &str) -> Result<Self, Error> {
        let found = kind.find(name).map(|model| Self::from_bytes(model.name, model.text.as_bytes()));
        found.ok_or_else(|| {
            let choices = suggestion(name, kind.built_ins().map(|model| model.name));
            Error::io(name, format_args!("no such file or built-in {}; {choices}", kind.folder()))
        })
    }

    pub(crate) fn from_bytes(name: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The name without folders and extension, for titles.
    pub(crate) fn stem(&self) -> String {
        Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn extension(&self) -> String {
        extension_of(&self.name)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Hands the text to a reader, and names the file in its errors.
    pub(crate) fn parse<T>(&self, read: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
        let (text, ..) = encoding_rs::UTF_8.decode(&self.bytes);
        read(&text).map_err(|error| error.in_file(&self.name))
    }
}
