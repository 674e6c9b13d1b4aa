//! Reads the tables of a [`Node`] key by key, and goes on past a fault so that one run shows all.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use itertools::Itertools;

use super::tree::Node;
use crate::Error;
use crate::error::suggestion;

const MOST_ERRORS: usize = 50;

/// The errors and notes of one file.
#[derive(Default)]
pub(crate) struct Findings {
    errors: RefCell<Vec<Error>>,
    notes: RefCell<Vec<String>>,
    /// Places and their keys that have an error, whose consequences need no second one.
    failed: RefCell<BTreeSet<(String, String)>>,
}

impl Findings {
    pub(crate) fn add(&self, error: Error) {
        self.errors.borrow_mut().push(error);
    }

    pub(crate) fn has_failed(&self, place: &str, key: &str) -> bool {
        let failed = self.failed.borrow();
        [key, ""].iter().any(|&key| failed.contains(&(place.into(), key.into())))
    }

    /// The notes, or all errors as one, in the order of their lines.
    pub(crate) fn finish(self) -> Result<Vec<String>, Error> {
        let mut errors = self.errors.into_inner();
        errors.sort_by_key(|error| error.line().unwrap_or(u64::MAX));
        match errors.len() {
            0 => Ok(self.notes.into_inner()),
            1 => Err(errors.remove(0)),
            count => {
                let rest = if count > MOST_ERRORS { "\n  ..." } else { "" };
                let listed = errors.iter().take(MOST_ERRORS).join("\n  ");
                Err(Error::input(format_args!("{count} errors\n  {listed}{rest}")))
            }
        }
    }
}

/// One table of the file.
pub(crate) struct Fields<'a> {
    node: &'a Node,
    /// Such as "memory `dram`"; empty at the top.
    place: String,
    findings: &'a Findings,
}

impl<'a> Fields<'a> {
    /// Any key but the `known` ones is an error.
    pub(crate) fn new(node: &'a Node, place: impl Display, known: &[&str], findings: &'a Findings) -> Self {
        let fields = Self { node, place: place.to_string(), findings };
        match node.table() {
            Err(error) => fields.fail("", error),
            Ok(entries) => {
                for (key, value) in entries.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
                    let nearest = suggestion(key, known);
                    if let Some(meant) = known.iter().find(|known| nearest.contains(&format!("`{known}`"))) {
                        findings.failed.borrow_mut().insert((fields.place.clone(), (*meant).into()));
                    }
                    let error = Error::input(format_args!("unknown key `{key:.60}`; {nearest}"));
                    findings.add(fields.placed(error).at_line(value.line));
                }
            }
        }
        fields
    }

    /// A table inside this one.
    pub(crate) fn inner<'n>(&self, node: &'n Node, name: impl Display, known: &[&str]) -> Fields<'n>
    where
        'a: 'n,
    {
        let place = if self.place.is_empty() { name.to_string() } else { format!("{}: {name}", self.place) };
        Fields::new(node, place, known, self.findings)
    }

    /// `None` also for a key without a value.
    pub(crate) fn get(&self, key: &str) -> Option<&'a Node> {
        self.node.get(key).filter(|value| !value.is_null())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.node.get(key).is_some()
    }

    /// `None` if the key is absent or its value is at fault.
    pub(crate) fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, Error>,
    ) -> Option<T> {
        read(self.get(key)?).map_err(|error| self.fail(key, error.in_field(key))).ok()
    }

    pub(crate) fn required<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, Error>,
    ) -> Option<T> {
        if self.get(key).is_none() && !self.findings.has_failed(&self.place, key) {
            self.fail(key, Error::input(format_args!("`{key}` is missing")));
        }
        self.optional(key, read)
    }

    /// As [`Self::report`], for a key that could not be read.
    pub(crate) fn fail(&self, key: &str, error: Error) {
        self.findings.failed.borrow_mut().insert((self.place.clone(), key.into()));
        self.report(key, error);
    }

    /// Records an error on the line of this key or, if it is absent, of the table.
    pub(crate) fn report(&self, key: &str, error: Error) {
        self.findings.add(self.placed(error).at_line(self.node.get(key).unwrap_or(self.node).line));
    }

    pub(crate) fn has_failed(&self, key: &str) -> bool {
        self.findings.has_failed(&self.place, key)
    }

    /// Runs `read`, and marks the key as at fault if that records an error.
    pub(crate) fn within<T>(&self, key: &str, read: impl FnOnce() -> T) -> T {
        let before = self.findings.errors.borrow().len();
        let value = read();
        if self.findings.errors.borrow().len() > before {
            self.findings.failed.borrow_mut().insert((self.place.clone(), key.into()));
        }
        value
    }

    pub(crate) fn note(&self, note: impl Display) {
        self.findings.notes.borrow_mut().push(self.placed(Error::input(note)).to_string());
    }

    fn placed(&self, error: Error) -> Error {
        if self.place.is_empty() { error } else { error.in_field(&self.place) }
    }
}
