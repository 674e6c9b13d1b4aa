//! Sharing among the tensors of ONNX models.

use serde_json::json;

use crate::common::{check, repository, tileplan};
use crate::samples::{place, says};

#[test]
fn an_activation_overwrites_its_input() {
    let model = repository("tests/data/arenas/in-place.onnx");
    let apart = place(&model, &[]).exits(0).json();
    assert!(apart["objective"] == 16_384 && says(&apart, "--share in-place lowers the max load"));
    let shared = place(&model, &["--share", "in-place"]).exits(0).json();
    assert_eq!((&shared["status"], &shared["objective"]), (&json!("optimal"), &json!(10_240)));
    check(&shared).exits(0);

    let page = tileplan(["place", &model]).exits(0).stdout;
    assert!(page.contains("(Relu)") && page.contains("32-bit, 1x8x16x16"), "{page}");
}

#[test]
fn flags_for_the_runtime_are_refused_elsewhere() {
    let [model, table] =
        ["in-place.onnx", "concatenation.csv"].map(|name| repository(&format!("tests/data/arenas/{name}")));
    place(&model, &["--share", "overlap"]).is_refused(&["--share overlap is for .tflite"]);
    place(&table, &["--replan"]).is_refused(&["--replan is for .tflite"]);
    place(&table, &["--share", "views"]).is_refused(&["`inside`"]);
}
