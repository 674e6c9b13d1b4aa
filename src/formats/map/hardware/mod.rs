//! The hardware file: ZigZag's layouts, Stream's cores, and the short form.

pub(crate) mod edit;
mod ports;
mod read;
mod write;
