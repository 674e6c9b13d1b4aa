//! The `plan` module.
mod choice;
mod dataflow;
mod order;
