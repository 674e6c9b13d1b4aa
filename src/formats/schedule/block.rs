//! Assembly as a block: a region of one file, or several streams joined.

use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;

use super::assembly::Function;
use super::{listing, syntax};
use crate::Error;
use crate::error::suggestion;
use crate::schedule::listing::{Kind, Listing};
use crate::schedule::{
    Block, Body, Counter, Instruction, Kernel, Machine, Reading, Region, Stream, UnderWay, regions,
};

/// A block with its instructions, and the file that it is written back into.
pub(super) struct Parts {
    pub(super) streams: Vec<Stream>,
    pub(super) block: Block,
    pub(super) kernel: Kernel,
}

/// A file, and the regions that it can offer.
pub(super) struct File {
    pub(super) listing: Arc<Listing>,
    pub(super) regions: Vec<Region>,
    under_way: UnderWay,
}

impl File {
    pub(super) fn new(listing: Listing) -> Result<Self, Error> {
        let regions = regions(&listing);
        if regions.is_empty() {
            return Err(Error::input("there are no instructions to schedule"));
        }
        Ok(Self { under_way: UnderWay::new(&listing), listing: Arc::new(listing), regions })
    }

    pub(super) fn label_name(&self, statement: Option<usize>) -> Option<&str> {
        Some(&self.listing.statements[statement?].label()?.name)
    }

    pub(super) fn lines(&self, region: &Region) -> [u32; 2] {
        [region.statements.start, region.statements.end - 1].map(|index| self.listing.statements[index].line)
    }

    /// What `--block` calls it. A function's own name stands for its main block.
    pub(super) fn name_of(&self, region: &Region) -> String {
        let is_main =
            || std::ptr::eq(region, self.main(|other| other.function == region.function).unwrap_or(region));
        let label = self
            .label_name(region.label)
            .filter(|name| name.parse::<u32>().is_err() && (region.label != region.function || is_main()));
        label.map_or_else(|| self.lines(region)[0].to_string(), String::from)
    }

    /// The first of those that rank highest.
    pub(super) fn main(&self, is_candidate: impl Fn(&Region) -> bool) -> Option<&Region> {
        self.regions.iter().filter(|region| is_candidate(region)).rev().max_by_key(|region| region.rank())
    }

    /// The region that a label, a function's name or a line's number stands for.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<&Region, Error> {
        let Some(wanted) = wanted.map(|wanted| wanted.trim().trim_end_matches(':')) else {
            return Ok(self.main(|_| true).unwrap_or(&self.regions[0]));
        };
        let statements = &self.listing.statements;
        let label = statements.iter().position(|one| one.label().is_some_and(|label| label.name == wanted));
        let found = match (wanted.parse::<u32>(), label) {
            (Ok(line), _) => self.regions.iter().find(|region| {
                let top = region.label.map_or(self.lines(region)[0], |label| statements[label].line);
                (top..=self.lines(region)[1]).contains(&line)
            }),
            (_, Some(label)) => self.main(|region| region.function == Some(label)).or_else(|| {
                let next_code = (label..statements.len()).find(|&index| statements[index].is_code())?;
                self.regions.iter().find(|region| region.statements.contains(&next_code))
            }),
            _ => None,
        };
        found.ok_or_else(|| {
            let names = self
                .regions
                .iter()
                .sorted_by_key(|region| std::cmp::Reverse(region.rank()))
                .filter_map(|region| self.label_name(region.label));
            let advice = suggestion(wanted, names);
            Error::usage(format_args!(
                "there is no block at `{wanted:.60}`; {advice} (--list shows the loops)"
            ))
            .in_field("--block")
        })
    }

    /// The first line of a region that cannot be scheduled.
    pub(super) fn fault(&self, region: &Region, machine: &Machine) -> Option<Error> {
        self.listing.statements[region.statements.clone()]
            .iter()
            .find_map(|statement| listing::fault(statement, machine))
    }

    /// A region as one stream of this name.
    pub(super) fn parts(
        &self,
        region: &Region,
        name: &str,
        machine: &Machine,
        reading: Reading,
    ) -> Result<Parts, Error> {
        self.fault(region, machine).map_or(Ok(()), Err)?;
        let (kernel, block) =
            Kernel::new(self.listing.clone(), &self.under_way, region.clone(), machine, reading)?;
        let instructions = kernel.body.instructions.iter().map(|one| Instruction::clone(one)).collect();
        Ok(Parts { streams: vec![Stream::new(name, instructions)], block, kernel })
    }
}

/// Streams in a row are one fragment, in which each keeps its order.
pub(super) fn join(
    streams: &[(&Listing, &Function, String)],
    chip: &str,
    machine: &Machine,
    reading: Reading,
) -> Result<Parts, Error> {
    let xnack =
        if machine.xnack && streams.iter().all(|(listing, ..)| !listing.has_xnack) { ":xnack-" } else { "" };
    let mut text = format!("; arch: {}{xnack}\n", syntax::one_line(chip));
    let (mut lines, mut stream_starts) = (Vec::new(), Vec::new());
    for (listing, function, name) in streams {
        stream_starts.push(lines.len());
        for statement in &listing.statements[function.statements.clone()] {
            match &statement.kind {
                Kind::Instruction(instruction) => {
                    _ = writeln!(text, "\t{:63} ; {}", instruction.asm, syntax::one_line(name));
                    lines.push(statement.line);
                }
                Kind::Wait(counts) => {
                    let counts = Counter::ALL
                        .iter()
                        .filter_map(|&counter| Some(format!("{counter}cnt({})", counts[counter]?)))
                        .join(" ");
                    text.extend((!counts.is_empty()).then(|| format!("\ts_waitcnt {counts}\n")));
                }
                Kind::Nop(slots) => text += &syntax::nops(*slots, "\n"),
                _ => {}
            }
        }
    }
    let file = File::new(listing::read(&text, machine)?)?;
    let mut parts = file.parts(&file.regions[0], "", machine, Reading { stream_starts, ..reading })?;
    let mut instructions = parts.streams.remove(0).instructions.into_iter();
    for (listing, function, name) in streams {
        let length = Body::new(listing, &Region::straight(function.statements.clone())).len();
        parts.streams.push(Stream::new(name, instructions.by_ref().take(length).collect()));
    }
    parts.block.lines = lines;
    Ok(parts)
}
