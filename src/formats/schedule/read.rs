//! Files to a problem: which machine, which reading, and which block or streams.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block::{self, File, Parts};
use super::lines::{self, Target};
use super::{assembly, json, listing, machine, merged};
use crate::error::suggestion;
use crate::formats::input::Input;
use crate::formats::source::Source;
use crate::models::Kind;
use crate::schedule::listing::Listing;
use crate::schedule::{Machine, Problem, Reading, Stream, require_sizes};
use crate::{Error, Planner};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What the flags say about how files are read.
#[derive(Default)]
pub(crate) struct Choices {
    /// Without one, that of the chip that the files name.
    pub(crate) machine: Option<Machine>,
    /// Picks and orders streams by name. If it is empty, all are taken.
    pub(crate) streams: Vec<String>,
    pub(crate) block: Option<String>,
    pub(crate) keeps_order: bool,
    pub(crate) is_independent: bool,
    pub(crate) allows_input_faults: bool,
}

/// A problem, with what the user should know about its files.
pub(crate) struct Loaded {
    pub(crate) problem: Problem,
    pub(crate) notes: Vec<String>,
}

/// Files whose machine is known.
pub(super) struct Opened {
    pub(super) machine: Machine,
    /// Each with its streams, if it is JSON.
    pub(super) files: Vec<(Source, Option<Vec<Stream>>)>,
    notes: Vec<String>,
    /// Why code for this machine must not be written for those files.
    pub(super) mismatch: Option<Error>,
}

pub(super) fn open(inputs: &[Input], machine: Option<Machine>) -> Result<Opened, Error> {
    let (mut files, mut targets, mut instructions) = (Vec::new(), Vec::new(), 0);
    for input in inputs {
        let source = input.open()?;
        let (target, streams) = source.parse(|text| {
            if source.extension() != "json" && !text.trim_start().starts_with('{') {
                return Ok((lines::target(text), None));
            }
            json::read(text).map(|(target, streams)| (target, Some(streams)))
        })?;
        instructions += streams.iter().flatten().map(|stream| stream.instructions.len()).sum::<usize>();
        require_sizes(0, instructions)?;
        targets.extend(target.map(|target| (target, source.name().to_string())));
        files.push((source, streams));
    }
    let mut machine = machine.map_or_else(|| machine_for(&targets), Ok)?;
    if files.iter().any(|(_, streams)| streams.is_none()) {
        machine =
            machine::with_all_hazards(machine, targets.first().map(|(target, _)| target.chip.as_str()))?;
    }
    // Assembly that names no target may run with xnack, and JSON is always taken to.
    let is_all_assembly = files.iter().all(|(_, streams)| streams.is_none());
    machine.xnack &=
        !is_all_assembly || targets.iter().filter(|(target, _)| target.is_xnack_off).count() < files.len();

    let (mut notes, mut mismatch) = (Vec::new(), None);
    for (Target { chip, is_binding, line, .. }, file) in &targets {
        if !machine.name.to_lowercase().contains(chip) {
            notes.push(format!("{file} is for {chip}, but the machine is {}", machine.name));
        }
        if *is_binding && machine::chip_of(&machine).is_some_and(|own| own != *chip) {
            let message = format!(
                "the file is for {chip}, whose hazards are not those of {}; give a machine for that chip",
                machine.name
            );
            mismatch = Some(Error::usage(message).at_line(*line).in_file(file));
        }
    }
    Ok(Opened { machine, files, notes, mismatch })
}

fn machine_for(targets: &[(Target, String)]) -> Result<Machine, Error> {
    let choices = || Kind::Machine.built_ins().map(|model| model.name).join(", ");
    let Some((Target { chip, .. }, file)) = targets.first() else {
        return Err(Error::usage(format_args!(
            "no input names its chip; give --machine with {} or a file",
            choices()
        )));
    };
    if let Some((Target { chip: other, .. }, other_file)) =
        targets.iter().find(|(other, _)| other.chip != *chip)
    {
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

pub(super) fn listing_of(source: &Source, machine: &Machine) -> Result<Listing, Error> {
    // The mark is one of the file's bytes, which all come back.
    let mark = if source.bytes().starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    source.parse(|text| listing::read(&[mark, text].concat(), machine))
}

pub(crate) fn read(inputs: &[Input], choices: Choices) -> Result<Loaded, Error> {
    let mut opened = open(inputs, choices.machine.clone())?;
    let mut notes = std::mem::take(&mut opened.notes);
    let reading = Reading {
        allows_input_faults: choices.allows_input_faults,
        refusal: opened.mismatch.take(),
        ..Reading::default()
    };
    let is_independent = choices.is_independent || opened.files.iter().any(|(_, streams)| streams.is_some());
    let is_one_file = !is_independent && opened.files.len() == 1 && choices.streams.is_empty();
    if choices.block.is_some() && !is_one_file {
        return Err(Error::usage(
            "it chooses within one assembly file, and does not go with --streams or --independent",
        )
        .in_field("--block"));
    }
    if is_independent {
        let problem = independent(opened, &choices, &mut notes)?;
        return Ok(Loaded { problem, notes });
    }
    let parts = if is_one_file {
        one_block(&opened, &choices, reading, &mut notes)?
    } else {
        joined(&opened, &choices, reading)?
    };
    Ok(Loaded { problem: with_block(parts, opened.machine)?, notes })
}

pub(super) fn with_block(
    Parts { streams, block, kernel }: Parts,
    machine: Machine,
) -> Result<Problem, Error> {
    let problem =
        Problem { block: Some(block), kernel: Some(kernel.into()), ..of_streams(machine, streams)? };
    problem.validate().map(|()| problem)
}

/// With the built-in weights for the machine's chip.
pub(super) fn of_streams(machine: Machine, streams: Vec<Stream>) -> Result<Problem, Error> {
    let weights = machine::weights_for(&machine)?;
    let (scheduler, cost) = Default::default();
    let problem =
        Problem { machine, streams, block: None, kernel: None, scheduler, cost, weights, explain: false };
    problem.validate().map(|()| problem)
}

fn one_block(
    opened: &Opened,
    choices: &Choices,
    reading: Reading,
    notes: &mut Vec<String>,
) -> Result<Parts, Error> {
    let (source, machine) = (&opened.files[0].0, &opened.machine);
    let read = || {
        let file = File::new(listing_of(source, machine)?)?;
        let region = file.choose(choices.block.as_deref())?;
        if file.regions.len() > 1 {
            let kind = match (region.is_loop, region.is_part_of_loop) {
                (true, _) => "the loop",
                (_, true) => "the part of a loop",
                _ => "the straight block",
            };
            let label = file.label_name(region.label).map_or(String::new(), |name| format!(" at `{name}`"));
            let [first, last] = file.lines(region);
            let advice = if choices.block.is_none() { "; --list shows the choices for --block" } else { "" };
            notes.push(format!("the block is {kind}{label}, lines {first} to {last}{advice}"));
        }
        let stream_starts = if choices.keeps_order { vec![0] } else { Vec::new() };
        file.parts(
            region,
            &source.stem(),
            machine,
            Reading { file: source.name().into(), stream_starts, ..reading },
        )
    };
    let parts = read().map_err(|error| error.in_file(source.name()))?;
    if let [first, rest @ ..] = &parts.kernel.findings(machine).faults[..] {
        let more = if rest.is_empty() {
            String::new()
        } else {
            format!(" (and {} more; `tileplan check` lists them)", rest.len())
        };
        notes.push(format!("the input lacks a wait or a nop at {first}{more}"));
    }
    Ok(parts)
}

fn joined(opened: &Opened, choices: &Choices, reading: Reading) -> Result<Parts, Error> {
    let (mut files, mut statements) = (Vec::new(), 0);
    for (source, _) in &opened.files {
        let listing = listing_of(source, &opened.machine)?;
        let functions = assembly::functions(&listing, &source.stem(), &opened.machine)
            .map_err(|error| error.in_file(source.name()))?;
        statements += listing.statements.len();
        listing::require_lines(statements)?;
        files.push((listing, functions));
    }
    let all = files.iter().flat_map(|(listing, functions)| {
        functions.iter().map(move |function| (listing, function, function.name.clone()))
    });
    let streams = select(
        all.collect(),
        &choices.streams,
        |(.., name)| name,
        |(_, function, _)| function.statements.len(),
    )?;
    let chip = machine::chip_of(&opened.machine).unwrap_or_else(|| opened.machine.name.clone());
    let file = opened.files.iter().map(|(source, _)| source.name()).join(" and ") + ", joined";
    block::join(&streams, &chip, &opened.machine, Reading { file, refusal: None, ..reading })
}

fn independent(opened: Opened, choices: &Choices, notes: &mut Vec<String>) -> Result<Problem, Error> {
    let (mut streams, mut from_assembly) = (Vec::new(), 0);
    for (source, found) in opened.files {
        let read =
            || assembly::streams(&listing_of(&source, &opened.machine)?, &source.stem(), &opened.machine);
        let is_assembly = found.is_none();
        let found = found.map_or_else(read, Ok).map_err(|error| error.in_file(source.name()))?;
        from_assembly += if is_assembly { found.len() } else { 0 };
        streams.extend(found);
        require_sizes(0, streams.iter().map(|stream| stream.instructions.len()).sum())?;
    }
    if from_assembly > 1 && !choices.is_independent {
        return Err(Error::usage(
            "beside JSON streams, those in assembly would be taken to share no memory and no register; say so with --independent",
        ));
    }
    let streams =
        select(streams, &choices.streams, |stream| &mut stream.name, |stream| stream.instructions.len())?;
    if let Some((register, writer, other)) =
        (from_assembly > 0).then(|| merged::shared_register(&streams)).flatten()
    {
        notes.push(format!(
            "`{}` writes `{register}`, which `{}` uses too; the cycles take each stream to have registers of its own",
            writer.name, other.name
        ));
    }
    of_streams(opened.machine, streams)
}

/// Picks and orders streams by name. The second one called `copy` becomes `copy#2`.
fn select<T: Clone>(
    mut streams: Vec<T>,
    wanted: &[String],
    name_of: fn(&mut T) -> &mut String,
    length_of: fn(&T) -> usize,
) -> Result<Vec<T>, Error> {
    let number_repeated = |streams: &mut [T]| {
        let mut counts = FxHashMap::default();
        for name in streams.iter_mut().map(name_of) {
            let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                *name = format!("{name}#{count}");
            }
        }
    };
    number_repeated(&mut streams);
    if wanted.is_empty() {
        return require_sizes(streams.len(), 0).map(|()| streams);
    }
    let names = streams.iter_mut().map(|stream| name_of(stream).clone()).collect_vec();
    let find = |name: &str| {
        let in_any_case =
            || names.iter().positions(|found| found.eq_ignore_ascii_case(name)).exactly_one().ok();
        names
            .iter()
            .position(|found| found == name)
            .or_else(in_any_case)
            .map(|index| &streams[index])
            .ok_or_else(|| {
                Error::usage(format_args!("there is no stream `{name}`; {}", suggestion(name, &names)))
                    .in_field("--streams")
            })
    };
    let chosen: Vec<_> =
        wanted.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).map(find).try_collect()?;
    if chosen.is_empty() {
        return Err(Error::usage("name at least one stream").in_field("--streams"));
    }
    require_sizes(chosen.len(), chosen.iter().map(|stream| length_of(stream)).sum())?;
    let mut chosen = chosen.into_iter().cloned().collect_vec();
    number_repeated(&mut chosen);
    Ok(chosen)
}
