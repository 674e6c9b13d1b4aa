//! The record file of a running suite or sweep. It grows by whole lines, so a kill costs no finished run.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::record_file::{self, Entry, RecordFile};
use crate::Error;
use crate::formats::source::Source;

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    /// Up to the end of the last whole line.
    length: u64,
}

impl Journal {
    /// Opens or creates the file, and returns the records that it holds already.
    pub(super) fn open<R: Entry>(path: &Path) -> Result<(Self, RecordFile<R>), Error> {
        let failed = |cause: io::Error| Error::io(path.display(), cause);
        if path.exists() && !path.is_file() {
            return Err(Error::usage("records need a plain file, to resume from").in_file(path.display()));
        }
        let file = File::options().create(true).append(true).open(path).map_err(failed)?;
        // Some cluster file systems have no locks; the suite still runs there.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let message =
                format!("another tileplan {} is writing this file; give each shard its own", R::COMMAND);
            return Err(Error::usage(message).in_file(path.display()));
        }
        let source = Source::read(path)?;
        let (found, bytes) = (source.parse(record_file::read)?, source.bytes());
        let mut journal = Self { path: path.into(), file, length: bytes.len() as u64 };
        if found.is_torn {
            journal.length = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end as u64 + 1);
            journal.file.set_len(journal.length).map_err(failed)?;
        } else if bytes.last().is_some_and(|&last| last != b'\n') {
            journal.write("\n").map_err(failed)?;
        }
        Ok((journal, found))
    }

    pub(super) fn append(&mut self, record: &impl Entry) -> Result<(), Error> {
        record_file::line(record)
            .and_then(|line| self.write(&line))
            .map_err(|cause| Error::io(self.path.display(), cause))
    }

    /// Adds a record as another file holds it.
    pub(super) fn append_line(&mut self, line: &str) -> Result<(), Error> {
        self.write(&format!("{line}\n")).map_err(|cause| Error::io(self.path.display(), cause))
    }

    /// What a full disk let through of the text is taken back.
    fn write(&mut self, text: &str) -> io::Result<()> {
        self.file.write_all(text.as_bytes()).inspect_err(|_| _ = self.file.set_len(self.length))?;
        self.length += text.len() as u64;
        Ok(())
    }
}
