//! Writes to the standard streams without panicking.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use crate::Error;
use crate::report::printable;

/// A reader that has gone away, as `head` does, is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("standard output", cause)),
        _ => Ok(()),
    }
}

pub(crate) fn print_text(text: impl Display) -> Result<(), Error> {
    print(|out| write!(out, "{text}"))
}

/// One line on standard error.
pub(crate) fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}
