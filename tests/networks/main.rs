//! Tests of reading networks from ONNX.

#[path = "../common/mod.rs"]
mod common;

mod attention;
mod control;
mod costs;
mod layers;
mod limits;
mod node_tests;
mod onnx_text;
mod shapes;
