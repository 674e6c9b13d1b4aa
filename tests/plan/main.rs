//! Tests of reading networks, and of `tileplan plan`.

#[path = "../common/mod.rs"]
mod common;

mod onnx_layers;
mod onnx_shapes;
mod onnx_text;
mod yaml;
