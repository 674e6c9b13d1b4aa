//! A finished sweep, which renders itself.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value};

use super::results::{Packed, Results};
use super::{pictures, report};
use crate::api::Format;
use crate::api::command::Json;
use crate::formats::destination::{check_destinations, write_file};
use crate::formats::table::write_rows;
use crate::report::{Medium, figure, printable};
use crate::sweep::front::Member;
use crate::sweep::result::{Stored, columns};
use crate::sweep::survey::{Standing, Survey};
use crate::{Error, Status};

/// Of a hardware file's name, in characters.
const LONGEST_STEM: usize = 120;

/// The chips of a sweep and their front. `Display` gives the text that the command prints.
#[derive(Debug)]
pub struct SweepResponse {
    survey: Survey,
    /// By record, for the chips of the front.
    results: Vec<Option<Results>>,
    notes: Vec<String>,
    /// The files that were read, which no output may replace.
    inputs: Vec<PathBuf>,
}

impl SweepResponse {
    /// The formats that [`Self::render`] and [`Self::save`] take.
    pub const FORMATS: [Format; 4] = [Format::Html, Format::Csv, Format::Svg, Format::Json];

    pub(super) fn new(
        survey: Survey,
        results: Vec<Option<Results>>,
        notes: Vec<String>,
        inputs: Vec<PathBuf>,
    ) -> Self {
        Self { survey, results, notes, inputs }
    }

    /// `optimal` if every chip is proved, ruled out by its bounds, or infeasible.
    pub fn status(&self) -> Status {
        self.survey.status()
    }

    /// Whether no chip failed, and there is a front or other shards may still have one.
    pub fn is_success(&self) -> bool {
        let Survey { front, standings, records, chip_count, .. } = &self.survey;
        let has_failed = standings.iter().any(|standing| matches!(standing, Standing::Failed(_)));
        !has_failed && (!front.members.is_empty() || records.len() < *chip_count)
    }

    /// What the readers assumed, and what was resumed or left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The rows of the CSV table, by column.
    pub fn points(&self) -> Vec<Map<String, Value>> {
        self.survey.rows().collect()
    }

    /// The rows and the front's whole results, as one line of JSON.
    ///
    /// # Errors
    /// If the request was for rows only, or an interrupt came before those results were made again.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(self.stored()?.to_json())
    }

    fn results_of(&self, member: Member) -> Vec<Packed> {
        let of_chip = self.results.get(member.chip).and_then(Option::as_ref);
        of_chip.and_then(|plans| plans.get(member.plan)).cloned().unwrap_or_default()
    }

    fn stored(&self) -> Result<Stored<Packed>, Error> {
        if self.survey.front.members.iter().any(|&member| self.results_of(member).is_empty()) {
            return Err(Error::usage(
                "the JSON result lacks the whole results of the front; run the sweep to its end",
            ));
        }
        Ok(self.survey.stored(&self.notes, |member| self.results_of(member)))
    }

    /// The contents of a file.
    ///
    /// # Errors
    /// For another format than [`Self::FORMATS`], and as [`Self::to_json`].
    pub fn render(&self, format: Format) -> Result<Vec<u8>, Error> {
        let mut contents = Vec::new();
        self.write(format, &mut contents).map_err(Error::usage)?;
        Ok(contents)
    }

    /// Writes a file, whole or not at all.
    ///
    /// # Errors
    /// As [`Self::render`], or if the file cannot be written or is one of the inputs.
    pub fn save(&self, format: Format, path: &Path) -> Result<(), Error> {
        self.require_no_input(&[path])?;
        write_file(path, |out| self.write(format, out))
    }

    fn require_no_input(&self, paths: &[&Path]) -> Result<(), Error> {
        let inputs = self.inputs.iter().map(PathBuf::as_path).collect_vec();
        paths.iter().try_for_each(|path| check_destinations(&[path], &inputs))
    }

    fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Html => {
                out.write_all(report::page(&self.survey, &self.notes, Medium::Html).to_html().as_bytes())
            }
            Format::Csv => write_rows(&columns(&self.survey.space), self.survey.rows(), out),
            Format::Svg => writeln!(out, "{}", pictures::sheet(&self.survey)),
            Format::Json => {
                self.stored().map_err(io::Error::other)?.write_json(out).and_then(|()| writeln!(out))
            }
            other => Err(io::Error::other(format!("a sweep cannot be written as {other}"))),
        }
    }

    /// Writes each chip of the front into a folder as a hardware file, and returns their paths. A
    /// file's comments say with which flags `plan` gives the front's figures.
    ///
    /// # Errors
    /// If a file cannot be written, or is one of the inputs.
    pub fn save_hardware(&self, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), cause))?;
        let chips = self.survey.front.members.iter().map(|member| member.chip).unique().collect_vec();
        let mut stems: Vec<String> = Vec::new();
        for &chip in &chips {
            let name = self.survey.records[chip].chip.name().replace('=', "-");
            let safe = name
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' });
            let stem: String = safe.skip_while(|c| matches!(c, '.' | '-')).take(LONGEST_STEM).collect();
            let is_taken = stems.iter().any(|other| other.eq_ignore_ascii_case(&stem));
            stems.push(if is_taken { format!("{stem}+{chip}") } else { stem });
        }
        let paths = stems.iter().map(|stem| folder.join(format!("{stem}.yaml"))).collect_vec();
        self.require_no_input(&paths.iter().map(PathBuf::as_path).collect_vec())?;
        for (&chip, path) in chips.iter().zip(&paths) {
            let text = self.hardware_file(chip)?;
            write_file(path, |out| out.write_all(text.as_bytes()))?;
        }
        Ok(paths)
    }

    fn hardware_file(&self, chip: usize) -> Result<String, Error> {
        let Survey { space, records, front, .. } = &self.survey;
        let record = &records[chip];
        let mut comments =
            vec![format!("On the front of {}, with an area of {}", space.name, figure::area(record.area))];
        let members = front.members.iter().filter(|member| member.chip == chip);
        for (load, run) in
            members.flat_map(|member| space.workloads.iter().zip(&record.plans[member.plan].runs))
        {
            comments.push(format!(
                "{}, with {}: {} cycles, {} pJ",
                load.name, run.flags, run.latency, run.energy
            ));
        }
        let line = |comment: String| {
            format!("# {}\n", printable(&comment).replace(['\n', '\u{2028}', '\u{2029}'], " "))
        };
        let mut hardware = space.hardware(&record.chip)?;
        hardware.name = record.chip.name();
        Ok(comments.into_iter().unique().map(line).collect::<String>() + &hardware.to_yaml()?)
    }
}

impl fmt::Display for SweepResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::page(&self.survey, &self.notes, Medium::Terminal).to_text())
    }
}
