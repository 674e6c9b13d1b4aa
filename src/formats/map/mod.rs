//! ZigZag's hardware and mapping files, and the files of plans that `map` writes and reads back.

pub(crate) mod hardware;
mod mapping;
pub(crate) mod plans;
mod words;
pub(crate) mod written_mapping;
