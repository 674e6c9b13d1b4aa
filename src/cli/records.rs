//! The outputs of a command that keeps records.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::solve::by_extension;
use crate::Error;
use crate::api::{Format, Input};
use crate::formats::destination::check_destinations;

pub(super) struct Outputs {
    pub(super) records: Option<PathBuf>,
    pub(super) summaries: Vec<(Format, PathBuf)>,
}

impl Outputs {
    /// `formats` are those of the summaries.
    pub(super) fn new(paths: &[PathBuf], formats: &[Format]) -> Result<Self, Error> {
        let files = by_extension(paths, &[&[Format::Records], formats].concat())?;
        let (records, summaries): (Vec<_>, _) =
            files.into_iter().partition(|(format, _)| *format == Format::Records);
        let records = records.into_iter().map(|(_, path)| path).at_most_one();
        Ok(Self {
            records: records.map_err(|_| Error::usage("give one .jsonl file, not several"))?,
            summaries,
        })
    }

    /// The record file only grows, so it may be among the `merged` files.
    pub(super) fn check(&self, inputs: &[&Path], merged: &[Input]) -> Result<(), Error> {
        let summaries = self.summaries.iter().map(|(_, path)| path.as_path()).collect_vec();
        check_destinations(&summaries.iter().copied().chain(self.records.as_deref()).collect_vec(), inputs)?;
        check_destinations(&summaries, &merged.iter().filter_map(Input::path).collect_vec())
    }
}
