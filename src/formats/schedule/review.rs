//! Looks at assembly without scheduling it: its blocks, its faults, and how it differs from another file.

use std::sync::Arc;

use super::block::File;
use super::read::{self, Opened};
use crate::Error;
use crate::formats::input::Input;
use crate::schedule::listing::Listing;
use crate::schedule::{Machine, Problem, Reading};

/// A loop, a part of one, or the main block of a function without loops.
pub(crate) struct Listed {
    pub(crate) function: Option<String>,
    /// What `--block` calls it.
    pub(crate) name: String,
    pub(crate) lines: [u32; 2],
    pub(crate) is_loop: bool,
    pub(crate) is_part_of_loop: bool,
    pub(crate) is_default: bool,
    pub(crate) instructions: usize,
    pub(crate) passes: u64,
    /// Or why it cannot be scheduled.
    pub(crate) problem: Result<Problem, Error>,
}

fn open_assembly(inputs: &[Input], machine: Option<Machine>) -> Result<Opened, Error> {
    let opened = read::open(inputs, machine)?;
    match opened.files.iter().find(|(_, streams)| streams.is_some()) {
        Some((source, _)) => {
            Err(Error::usage("this holds JSON streams, where assembly is needed").in_file(source.name()))
        }
        None => Ok(opened),
    }
}

/// Hands each block worth listing to `visit`, in the file's order.
pub(crate) fn list(
    input: &Input,
    machine: Option<Machine>,
    mut visit: impl FnMut(Listed) -> Result<(), Error>,
) -> Result<(), Error> {
    let Opened { machine, files, .. } = open_assembly(std::slice::from_ref(input), machine)?;
    let source = &files[0].0;
    let file =
        File::new(read::listing_of(source, &machine)?).map_err(|error| error.in_file(source.name()))?;
    let default = file.choose(None)?;
    for regions in file.regions.chunk_by(|a, b| a.function == b.function) {
        let main = regions.iter().rev().max_by_key(|region| region.rank());
        for region in regions
            .iter()
            .filter(|&region| region.rank().0 || main.is_some_and(|main| std::ptr::eq(main, region)))
        {
            let parts = file.parts(region, &source.stem(), &machine, Reading::default());
            visit(Listed {
                function: file.label_name(region.function).map(String::from),
                name: file.name_of(region),
                lines: file.lines(region),
                is_loop: region.is_loop,
                is_part_of_loop: region.is_part_of_loop,
                is_default: std::ptr::eq(region, default),
                instructions: region.instructions,
                passes: region.passes,
                problem: parts.and_then(|parts| read::with_block(parts, machine.clone())),
            })?;
        }
    }
    Ok(())
}

/// A file's name and its lines.
type NamedListing = (String, Arc<Listing>);

/// Reads files for the validator, each with its name. A line of a main block that is not understood is
/// an error, since a verdict without it would be worth little.
pub(crate) fn listings(
    inputs: &[Input],
    machine: Option<Machine>,
) -> Result<(Machine, Vec<NamedListing>), Error> {
    let Opened { machine, files, mismatch, .. } = open_assembly(inputs, machine)?;
    mismatch.map_or(Ok(()), Err)?;
    let read = |source| {
        let file = File::new(read::listing_of(source, &machine)?)?;
        let fault = file.fault(file.choose(None)?, &machine).filter(|_| inputs.len() == 1);
        fault.map_or(Ok(file.listing), Err)
    };
    let named = files.iter().map(|(source, _)| {
        Ok((source.name().into(), read(source).map_err(|error: Error| error.in_file(source.name()))?))
    });
    let listings = named.collect::<Result<_, Error>>()?;
    Ok((machine, listings))
}
