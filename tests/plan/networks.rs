//! Small networks, and the accelerator that they run on.

use serde_json::Value;

use crate::common::{Scratch, repository, solved};
use crate::onnx_text::model;

/// Two branches that widen and narrow again, listed side by side.
pub const BRANCHES: &str = "
    input x [2,4]; weight up [4,16]; weight down [16,2]; weight up2 [4,8]; weight down2 [8,2]
    a = MatMul x up; b = MatMul x up2; r = Relu a; c = MatMul r down; d = MatMul b down2
    y = Add c d; output y";

pub fn hardware() -> String {
    repository("tests/data/plan/small.yaml")
}

/// A chain of matmuls in YAML, each with its name and its sizes C, D and K.
pub fn matmuls(layers: &[(&str, [u64; 3])]) -> String {
    let entry = |(id, (name, sizes)): (usize, &(&str, [u64; 3]))| {
        serde_json::json!({
            "id": id, "name": name, "operator_type": "Gemm", "equation": "O[d][k]+=I[d][c]*W[c][k]",
            "loop_dims": ["C", "D", "K"], "loop_sizes": sizes,
            "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
            "operand_source": {"I": id.saturating_sub(1), "W": id},
        })
    };
    Value::from_iter(layers.iter().enumerate().map(entry)).to_string()
}

/// The result of `plan` for an ONNX model on the small accelerator, with every tensor stored and only
/// the products costed.
#[track_caller]
pub fn planned(text: &str, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    let (file, plain) =
        (scratch.write("net.onnx", model(text)), ["--fuse", "none", "--operators", "products"]);
    solved(&[&["plan", &file, "--hardware", &hardware()], &plain[..], flags].concat())
}
