//! The hardware file: ZigZag's layouts, Stream's cores, and the short form.

mod ports;
mod read;
