//! AMDGPU assembly and JSON streams, machines and weights, and the code that `schedule` writes.

mod assembly;
mod block;
mod decode;
mod directives;
mod expression;
mod json;
mod lines;
mod listing;
mod machine;
mod merged;
mod mnemonics;
mod operands;
mod read;
pub(crate) mod review;
mod rewrite;
mod syntax;

use std::path::Path;

use itertools::Itertools;
pub(crate) use machine::replace_weights;
pub(crate) use read::{Choices, Loaded, read};

use crate::Error;
use crate::schedule::{Machine, Plan, Problem, Stream};

impl Problem {
    /// Independent streams on a machine, with the built-in weights for its chip. The greedy rule is
    /// `priority` with `linear-weighted`.
    ///
    /// # Errors
    /// If a stream is malformed or ends inside a hold.
    pub fn new(machine: Machine, streams: Vec<Stream>) -> Result<Self, Error> {
        read::of_streams(machine, streams)
    }

    /// Reads files as the command does, for a machine or, without one, for the chip that they name. One
    /// assembly file gives its main loop, several give one block, and JSON gives independent streams.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(paths: &[impl AsRef<Path>], machine: Option<Machine>) -> Result<Self, Error> {
        read_paths(paths, Choices { machine, ..Choices::default() })
    }

    /// Reads straight-line assembly or JSON as streams that share no memory and no register.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read_independent(paths: &[impl AsRef<Path>], machine: Option<Machine>) -> Result<Self, Error> {
        read_paths(paths, Choices { machine, is_independent: true, ..Choices::default() })
    }

    /// The code of a plan, with its `s_nop` and `s_waitcnt`: the whole file for a block that was read
    /// from one, and otherwise the merged streams. It has passed the validator.
    ///
    /// # Errors
    /// If the plan is not valid, or the code could not be shown to be safe; with the line where there is one.
    pub fn to_assembly(&self, plan: &Plan) -> Result<String, Error> {
        match &self.block {
            Some(block) => rewrite::rewrite(self, block, plan),
            None => merged::merge(self, plan),
        }
    }
}

fn read_paths(paths: &[impl AsRef<Path>], choices: Choices) -> Result<Problem, Error> {
    let files: Vec<_> = paths.iter().map(|path| path.as_ref().into()).collect();
    read(&files, choices).map(|loaded| loaded.problem)
}

impl Stream {
    /// Reads straight-line AMDGPU assembly, and derives its classes, registers and holds.
    ///
    /// # Errors
    /// With the line of a branch or of an unknown mnemonic, or if there is not exactly one function.
    pub fn from_assembly(name: &str, text: &str, machine: &Machine) -> Result<Self, Error> {
        let streams = assembly::streams(&listing::read(text, machine)?, name, machine)?;
        streams
            .into_iter()
            .exactly_one()
            .map_err(|_| Error::input("there are several functions, not one stream"))
    }
}
