//! Instruction streams as JSON or AMDGPU assembly, machines and weights, and the merged code.

mod assembly;
mod decode;
mod json;
mod lines;
mod machine;
mod merged;
mod mnemonics;
mod operands;

use std::path::Path;

use itertools::Itertools;
pub(crate) use machine::replace_weights;
use rustc_hash::FxHashMap;

use super::input::Input;
use super::source::Source;
use crate::error::suggestion;
use crate::models::Kind;
use crate::schedule::{Machine, Problem, Stream, require_sizes};
use crate::{Error, Planner};

/// A file of streams. Assembly cannot be decoded until the machine is known.
enum StreamFile {
    Json(Vec<Stream>),
    Assembly(Source),
}

/// A problem, with what the user should know about its files.
pub(crate) struct Loaded {
    pub(crate) problem: Problem,
    pub(crate) notes: Vec<String>,
}

/// Reads streams for a machine or, without one, for the chip that the files name. `wanted` picks
/// and orders streams by name; if it is empty, all are taken.
pub(crate) fn read(files: &[Input], machine: Option<Machine>, wanted: &[String]) -> Result<Loaded, Error> {
    let (mut inputs, mut chips, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let source = file.open()?;
        let (chip, streams) = source.parse(|text| {
            if source.extension() == "json" || text.trim_start().starts_with('{') {
                json::read(text).map(|(chip, streams)| (chip, Some(streams)))
            } else {
                Ok((lines::chip(text), None))
            }
        })?;
        chips.extend(chip.map(|chip| (chip, source.name().to_string())));
        inputs.push(streams.map_or(StreamFile::Assembly(source), StreamFile::Json));
    }
    let machine = machine.map_or_else(|| machine_for(&chips), Ok)?;
    for (chip, file) in chips.iter().filter(|(chip, _)| !machine.name.to_lowercase().contains(chip)) {
        notes.push(format!("{file} is for {chip}, but the machine is {}", machine.name));
    }

    let mut streams = Vec::new();
    for input in inputs {
        match input {
            StreamFile::Json(found) => streams.extend(found),
            StreamFile::Assembly(source) => {
                let read = source.parse(|text| assembly::read(text, &source.stem(), &machine))?;
                notes.extend(read.note().map(|note| format!("{}: {note}", source.name())));
                streams.extend(read.streams);
            }
        }
        require_sizes(0, streams.iter().map(|stream| stream.instructions.len()).sum())?;
    }
    number_repeated_names(&mut streams);
    if !wanted.is_empty() {
        streams = select(&streams, wanted)?;
        number_repeated_names(&mut streams);
    }
    Ok(Loaded { problem: Problem::new(machine, streams)?, notes })
}

fn machine_for(chips: &[(String, String)]) -> Result<Machine, Error> {
    let choices = || Kind::Machine.built_ins().map(|model| model.name).join(", ");
    let Some((chip, file)) = chips.first() else {
        return Err(Error::usage(format_args!(
            "no input names its chip; give --machine with {} or a file",
            choices()
        )));
    };
    if let Some((other, other_file)) = chips.iter().find(|(other, _)| other != chip) {
        return Err(Error::input(format_args!(
            "{file} is for {chip}, but {other_file} is for {other}; choose one with --machine"
        )));
    }
    if Kind::Machine.find(chip).is_none() {
        let message =
            format!("there is no built-in machine `{chip:.40}`; give --machine with {} or a file", choices());
        return Err(Error::input(message).in_field("arch").in_file(file));
    }
    machine::read(&Source::built_in(Kind::Machine, chip)?)
}

/// The second stream called `copy` becomes `copy#2`.
fn number_repeated_names(streams: &mut [Stream]) {
    let mut counts = FxHashMap::default();
    for stream in streams {
        let count = counts.entry(stream.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            stream.name = format!("{}#{count}", stream.name);
        }
    }
}

fn select(streams: &[Stream], wanted: &[String]) -> Result<Vec<Stream>, Error> {
    let find = |name: &str| {
        let exact = streams.iter().find(|stream| stream.name == name);
        let in_any_case =
            || streams.iter().filter(|stream| stream.name.eq_ignore_ascii_case(name)).exactly_one().ok();
        exact.or_else(in_any_case).ok_or_else(|| {
            let advice = suggestion(name, streams.iter().map(|stream| &stream.name));
            Error::usage(format_args!("there is no stream `{name}`; {advice}")).in_field("--streams")
        })
    };
    let names = wanted.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    let chosen: Vec<_> = names.map(find).try_collect()?;
    require_sizes(chosen.len(), chosen.iter().map(|stream| stream.instructions.len()).sum())?;
    Ok(chosen.into_iter().cloned().collect())
}

impl Problem {
    /// Streams on a machine, with the built-in weights for its chip. The greedy rule is `priority`
    /// with `linear-weighted`.
    ///
    /// # Errors
    /// If a stream is malformed or ends inside a hold.
    pub fn new(machine: Machine, streams: Vec<Stream>) -> Result<Self, Error> {
        let weights = machine::weights_for(&machine)?;
        let (scheduler, cost) = Default::default();
        let problem = Self { machine, streams, scheduler, cost, weights, explain: false };
        problem.validate().map(|()| problem)
    }

    /// Reads files of JSON streams or assembly for a machine or, without one, for the chip that they name.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(paths: &[impl AsRef<Path>], machine: Option<Machine>) -> Result<Self, Error> {
        let files: Vec<_> = paths.iter().map(|path| path.as_ref().into()).collect();
        read(&files, machine, &[]).map(|loaded| loaded.problem)
    }
}

impl Stream {
    /// Reads straight-line AMDGPU assembly, and derives its classes, registers and holds.
    ///
    /// # Errors
    /// With the line of a branch or of an unknown mnemonic, or if there is not exactly one function.
    pub fn from_assembly(name: &str, text: &str, machine: &Machine) -> Result<Self, Error> {
        let streams = assembly::read(text, name, machine)?.streams;
        streams
            .into_iter()
            .exactly_one()
            .map_err(|_| Error::input("there are several functions, not one stream"))
    }
}
