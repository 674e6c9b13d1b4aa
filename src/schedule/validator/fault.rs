//! What the validator reports.

use std::fmt;

use itertools::Itertools;

/// A rule that a line breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) line: u32,
    pub(crate) message: String,
    /// The instructions at fault, without their lines, so that it is known again in another file.
    pub(crate) identity: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

/// The faults of a file that an earlier version of it did not have.
pub(crate) fn new_faults<'a>(before: &'a [Fault], after: &'a [Fault]) -> impl Iterator<Item = &'a Fault> {
    let mut known = before.iter().map(|fault| &fault.identity).counts();
    after.iter().filter(move |fault| {
        known
            .get_mut(&fault.identity)
            .and_then(|count| count.checked_sub(1).map(|less| *count = less))
            .is_none()
    })
}
