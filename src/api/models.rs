//! The built-in files.

use crate::Error;
use crate::error::suggestion;
use crate::models::{BuiltIn, Kind};

/// A file that is built in.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct BuiltInFile {
    /// What an input calls it.
    pub name: &'static str,
    /// What it describes, such as `hardware`.
    pub kind: &'static str,
    /// One sentence.
    pub description: &'static str,
}

fn all() -> impl Iterator<Item = BuiltIn> {
    Kind::ALL.into_iter().flat_map(Kind::built_ins)
}

/// Lists the built-in files.
pub fn models() -> Vec<BuiltInFile> {
    let describe = |model: BuiltIn| BuiltInFile {
        name: model.name,
        kind: model.kind.folder(),
        description: model.description(),
    };
    all().map(describe).collect()
}

/// The text of the built-in file `NAME` or `KIND/NAME`.
///
/// # Errors
/// With the nearest name, if there is no such file.
pub fn model(name: &str) -> Result<&'static str, Error> {
    let (folder, name) = name.split_once('/').map_or((None, name), |(folder, name)| (Some(folder), name));
    let kinds = Kind::ALL.into_iter().filter(|kind| folder.is_none_or(|folder| folder == kind.folder()));
    let model = kinds.into_iter().find_map(|kind| kind.find(name)).ok_or_else(|| {
        let choices = suggestion(name, all().map(|model| model.name));
        Error::usage(format_args!("there is no built-in {} `{name}`; {choices}", folder.unwrap_or("file")))
    })?;
    Ok(model.text)
}
