//! Bad input and bad usage. Infeasibility and time-outs are results, not errors.

use std::fmt::{self, Display};

/// What went wrong, in broad terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or value is malformed or contradicts itself.
    Input,
    /// The input is past a documented size limit.
    Limit,
    /// The options do not go together.
    Usage,
    /// A file could not be read or written.
    Io,
    /// HiGHS refused a model.
    Solver,
}

/// An error that names the file, the line or field, and what to change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.location, .0.message)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    kind: ErrorKind,
    location: Location,
    message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Location {
    file: Option<String>,
    line: Option<u64>,
    field: Option<String>,
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!("line {line}"));
        [&self.file, &line, &self.field].into_iter().flatten().try_for_each(|part| write!(f, "{part}: "))
    }
}

impl Error {
    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Parts { kind, location: Location::default(), message: message.to_string() }))
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn solver(message: impl Display) -> Self {
        Self::new(ErrorKind::Solver, message)
    }

    pub(crate) fn io(path: impl Display, cause: impl Display) -> Self {
        Self::new(ErrorKind::Io, cause).in_file(path)
    }

    /// Reads "`what` is `found`, above the limit of `limit`", so `what` is a noun phrase such
    /// as "the number of buffers".
    pub(crate) fn limit(what: impl Display, found: impl Display, limit: impl Display) -> Self {
        let message = format_args!("{what} is {found}, above the limit of {limit}");
        Self::new(ErrorKind::Limit, message)
    }

    /// Fails with [`Self::limit`] if `found` is above `limit`.
    pub(crate) fn if_above_limit<T: PartialOrd + Display>(
        what: impl Display,
        found: T,
        limit: T,
    ) -> Result<(), Self> {
        if found > limit { Err(Self::limit(what, found, limit)) } else { Ok(()) }
    }

    /// Names the file, unless an inner reader already has.
    pub(crate) fn in_file(mut self, file: impl Display) -> Self {
        self.0.location.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the line, counted from 1, unless an inner reader already has.
    pub(crate) fn at_line(mut self, line: impl TryInto<u64>) -> Self {
        self.0.location.line = self.0.location.line.or(line.try_into().ok());
        self
    }

    /// Names the line of a file whose inner reader saw only that line.
    pub(crate) fn on_line(mut self, line: impl TryInto<u64>) -> Self {
        self.0.location.line = line.try_into().ok();
        self
    }

    /// Names the field or item. Outer calls go in front: "memory `dram`: size".
    pub(crate) fn in_field(mut self, field: impl Display) -> Self {
        self.0.location.field = Some(match self.0.location.field.take() {
            Some(inner) => format!("{field}: {inner}"),
            None => field.to_string(),
        });
        self
    }

    /// What went wrong, in broad terms.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line of the input, counted from 1, where one is known.
    pub fn line(&self) -> Option<u64> {
        self.0.location.line
    }
}

/// Why the checker rejects a plan or a stored result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Violation(String);

impl Violation {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// Says which part of a larger result is at fault.
    pub(crate) fn within(self, part: impl Display) -> Self {
        Self(format!("{part}: {}", self.0))
    }
}

impl From<Error> for Violation {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}

/// The end of a message about an unknown `name`: the nearest choice, or else all of them.
pub(crate) fn suggestion<S: AsRef<str>>(name: &str, choices: impl IntoIterator<Item = S>) -> String {
    const NEAR_ENOUGH: f64 = 0.85;
    const MOST_LISTED: usize = 20;
    let choices: Vec<S> = choices.into_iter().collect();
    let name: String = name.to_lowercase().chars().take(200).collect();
    let likeness = |choice: &str| strsim::jaro_winkler(&name, &choice.to_lowercase());
    let nearest = choices
        .iter()
        .map(|choice| (likeness(choice.as_ref()), choice.as_ref()))
        .min_by(|a, b| b.0.total_cmp(&a.0));
    match nearest {
        None => "there are none to choose from".into(),
        Some((score, choice)) if score >= NEAR_ENOUGH => format!("did you mean `{choice}`?"),
        Some(_) => {
            let listed: Vec<&str> = choices.iter().take(MOST_LISTED).map(S::as_ref).collect();
            let rest = if choices.len() > MOST_LISTED { ", ..." } else { "" };
            format!("choose from {}{rest}", listed.join(", "))
        }
    }
}
