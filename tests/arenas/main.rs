//! The files of `place`, shared buffers, and arenas for TensorFlow Lite Micro.

#[path = "../common/mod.rs"]
mod common;

mod built;
mod differential;
mod files;
mod header;
mod inside;
mod models;
mod networks;
mod runtime;
mod samples;
mod tflite;
