//! Tests of reading networks, and of `tileplan plan`.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod deadline;
mod differential;
mod networks;
mod onnx_layers;
mod onnx_shapes;
mod onnx_text;
mod report;
mod yaml;
