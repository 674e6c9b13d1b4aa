//! The files of `place`, shared buffers, and arenas for TensorFlow Lite Micro.

#[path = "../common/mod.rs"]
mod common;

mod files;
mod tflite;
