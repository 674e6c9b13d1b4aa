//! Tests of `tileplan plan`.

#[path = "../common/mod.rs"]
mod common;

mod claims;
mod command;
mod deadline;
mod differential;
mod fusion;
mod networks;
#[path = "../networks/onnx_text.rs"]
#[allow(dead_code, reason = "the tests of the reader use the rest")]
mod onnx_text;
mod report;
mod vector;
mod yaml;
