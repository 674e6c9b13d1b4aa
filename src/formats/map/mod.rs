//! ZigZag's hardware and mapping files, and the files of plans that `map` writes and reads back.

pub(crate) mod hardware;
mod mapping;
pub(crate) mod plans;
mod words;
pub(crate) mod written_mapping;

pub(crate) fn write_mapping(layers: &[crate::Outcome<crate::map::Problem>]) -> Option<Vec<u8>> {
    written_mapping::write_mapping(layers, &[])
}

use words::loops;
