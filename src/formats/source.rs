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

    pub(crate) fn is_built_in(&self) -> bool {
        matches!(self.bytes, Cow::Borrowed(_))
    }

    /// A reader's notes, each with the file's name in front.
    pub(crate) fn locate(&self, notes: Vec<String>) -> Vec<String> {
        notes.into_iter().map(|note| format!("{}: {note}", self.name)).collect()
    }

    /// Hands the text to a reader, and names the file in its errors.
    pub(crate) fn parse<T>(&self, read: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
        let (text, _, has_errors) = encoding_rs::UTF_8.decode(&self.bytes);
        let result = match has_errors.then(|| self.first_lost_line(&text)).flatten() {
            Some(line) => Err(not_utf8().at_line(line)),
            None => read(&text),
        };
        result.map_err(|error| error.in_file(&self.name))
    }

    /// The first line on which decoding lost a letter that a reader would use.
    fn first_lost_line(&self, text: &str) -> Option<usize> {
        let extension = self.extension();
        let is_used = |before: &str| match extension.as_str() {
            "yaml" | "yml" | "toml" => !before.trim_start().starts_with('#') && !before.contains(" #"),
            "mtx" => !before.starts_with('%'),
            // A table's reader knows where the title ends, and tests the rows itself.
            "csv" | "tsv" => false,
            _ => true,
        };
        let is_lost = |line: &str| {
            line.split_once(char::REPLACEMENT_CHARACTER).is_some_and(|(before, _)| is_used(before))
        };
        // A kill may cut a file of records inside a letter, and its reader drops that last line.
        let is_whole = |line: &&str| extension != "jsonl" || line.ends_with('\n');
        text.split_inclusive('\n').filter(is_whole).position(is_lost).map(|index| index + 1)
    }
}

pub(super) fn not_utf8() -> Error {
    Error::input("this line is not UTF-8 text; save the file as UTF-8")
}
