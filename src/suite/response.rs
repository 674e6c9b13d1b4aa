//! The files and the summary that `bench` ends with.

use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::Error;
use crate::cli::job::Json;
use crate::cli::output::{self, format_of, write_file};
use crate::formats::records;
use crate::report::{self, Medium};
use crate::suite::{Record, Tally};

const RECORDS: &str = "jsonl";
const FORMATS: [&str; 5] = [RECORDS, "csv", "html", "svg", "json"];

pub(super) struct Outputs {
    /// By format. The paths are absolute, since a suite runs in its own folder.
    files: Vec<(&'static str, PathBuf)>,
    prints_json: bool,
}

impl Outputs {
    pub(super) fn new(paths: &[PathBuf], prints_json: bool) -> Result<Self, Error> {
        let files =
            paths.iter().map(|path| Ok((format_of("output of bench", path, &FORMATS)?, absolute(path)?)));
        Ok(Self { files: files.collect::<Result<_, Error>>()?, prints_json })
    }

    pub(super) fn check_destinations(&self, inputs: &[&Path]) -> Result<(), Error> {
        output::check_destinations(&self.files.iter().map(|(_, path)| path.as_path()).collect_vec(), inputs)
    }

    /// Hands over the record file, which a suite appends to as it runs.
    pub(super) fn take_record_file(&mut self) -> Result<Option<PathBuf>, Error> {
        let paths =
            self.files.extract_if(.., |(format, _)| *format == RECORDS).map(|(_, path)| path).collect_vec();
        paths
            .into_iter()
            .at_most_one()
            .map_err(|_| Error::usage("a suite writes one .jsonl file, not several"))
    }

    /// Returns whether the engines agree and every result passed its check.
    pub(super) fn finish(&self, title: &str, records: &[Record], notes: &[String]) -> Result<bool, Error> {
        let tally = Tally::of(records);
        let records = records.iter().unique_by(|record| &record.id).collect_vec();
        let page = |medium| report::bench::page(title, &tally, &records, notes, medium);
        let write_json = |out: &mut dyn Write| tally.write_json(out).and_then(|()| writeln!(out));
        let save = |(format, path): &(&str, PathBuf)| {
            write_file(path, |out| match *format {
                RECORDS => {
                    records.iter().try_for_each(|record| out.write_all(records::line(record)?.as_bytes()))
                }
                "csv" => records::write_csv(&records, out),
                "html" => out.write_all(page(Medium::Html).to_html().as_bytes()),
                "svg" => writeln!(out, "{}", report::bench::picture(&tally)),
                _ => write_json(out),
            })
        };
        // One output that fails must not cost the user the others.
        let written = self.files.iter().map(save).collect_vec();
        if self.prints_json {
            notes.iter().for_each(output::tell);
            output::print(write_json)?;
        } else {
            output::print_text(page(Medium::Terminal).to_text())?;
        }
        written.into_iter().collect::<Result<(), _>>()?;
        Ok(tally.is_sound())
    }
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(|cause| Error::io(path.display(), cause))
}
