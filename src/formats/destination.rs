//! Writes files whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

/// Refuses, before any work is done, outputs that could not be written or would replace an input.
pub(crate) fn check_destinations(outputs: &[&Path], inputs: &[&Path]) -> Result<(), Error> {
    for (index, &path) in outputs.iter().enumerate() {
        let refuse = |reason: &str| Err(Error::usage(reason).in_file(path.display()));
        let is_same = |other: &&Path| path.is_file() && same_file::is_same_file(path, other).unwrap_or(false);
        if inputs.iter().any(is_same) {
            return refuse("this is an input; choose another name for the output");
        }
        if outputs[..index].iter().any(|other| resolved(other) == resolved(path) || is_same(other)) {
            return refuse("this output is named twice");
        }
        if path.is_dir() {
            return refuse("this is a folder; name a file");
        }
        if !folder_of(path).is_dir() {
            return refuse("its folder does not exist");
        }
        if !is_device(path) {
            draft_for(&resolved(path)).map_err(|cause| Error::io(path.display(), cause.kind()))?;
        }
    }
    Ok(())
}

/// Writes beside the file and then renames, so that a failure leaves what was there.
pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let fill = |file: &fs::File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    };
    let written = if is_device(path) {
        fs::File::create(path).and_then(|file| fill(&file))
    } else {
        let path = resolved(path);
        draft_for(&path).and_then(|draft| {
            fill(draft.as_file())?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        })
    };
    written.map_err(|cause| Error::io(path.display(), cause))
}

/// Such as a named pipe, which a rename would replace.
fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Through any links, so that a link keeps pointing at the file.
fn resolved(path: &Path) -> PathBuf {
    let in_folder =
        |_| folder_of(path).canonicalize().map(|folder| folder.join(path.file_name().unwrap_or_default()));
    path.canonicalize().or_else(in_folder).unwrap_or_else(|_| path.into())
}

/// With the permissions of the file that it replaces, or those of any new file.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let create = |draft: &Path| fs::File::create_new(draft);
    let draft = tempfile::Builder::new().prefix(".tileplan-").make_in(folder_of(path), create)?;
    if let Ok(replaced) = path.metadata() {
        draft.as_file().set_permissions(replaced.permissions())?;
    }
    Ok(draft)
}
