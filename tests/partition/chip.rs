//! Layers and networks against the memory of the whole chip.

use serde_json::json;

use crate::command::matmul;
use crate::common::{Scratch, check, solved, tileplan};

#[test]
fn operands_larger_than_the_chip_are_infeasible_with_both_sizes() {
    for flags in
        [&["--json"][..], &["--json", "--relax"], &["--json", "--objective", "memory", "--engine", "milp"]]
    {
        let result = tileplan(matmul("1024x16384x49152", flags)).exits(1).json();
        assert_eq!((&result["status"], &result["bound_by"]), (&json!("infeasible"), &json!("formula")));
        let reason = result["reason"].as_str().unwrap();
        assert!(reason.contains("1744830464 bytes") && reason.contains("940572672"), "{reason}");
        check(&result).exits(0);
    }
    assert_eq!(solved(&matmul("1024x16384x49152", &["--off-chip"]))["objective"], 24_280_491);
}

#[test]
fn the_temporaries_count_too() {
    // 938,888,320 bytes of operands leave 1,144 on each tile.
    let result = tileplan(matmul("64x21600x21605", &["--json"])).exits(1).json();
    let reason = result["reason"].as_str().unwrap();
    assert!(
        reason.contains("cannot be resident") && reason.contains("the least memory that would do"),
        "{reason}"
    );
    let layer = &solved(&matmul("2048x16384x16384", &[]))["layers"][0];
    let room = 638_976 - (2 * 16384 * (16384 + 2 * 2048_u64)).div_ceil(1472);
    assert!(layer["metrics"]["temp_bytes"].as_u64().unwrap() <= room);
}

#[test]
fn a_network_says_how_many_chips_its_weights_need() {
    let layer = |id: u64, source: u64| {
        json!({"id": id, "name": format!("fc{id}"), "operator_type": "Gemm", "equation": "O[d][k]+=I[d][c]*W[c][k]",
            "loop_dims": ["D", "K", "C"], "loop_sizes": [64, 16384, 16384], "operand_source": {"I": source, "W": id},
            "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8}})
    };
    let scratch = Scratch::new();
    let network =
        scratch.write("wide.yaml", json!([layer(0, 0), layer(1, 0), layer(2, 1), layer(3, 2)]).to_string());
    let mut result = solved(&["partition", &network, "--target", "mk2"]);
    assert_eq!(
        result["weights"],
        json!({"bytes": 1_u64 << 31, "chip_bytes": 940_572_672, "fit": false, "chips": 3})
    );
    assert!(tileplan(["partition", &network, "--target", "mk2"]).stdout.contains("at least 3 chips"));
    check(&result).exits(0);
    result["weights"]["fit"] = json!(true);
    check(&result).exits(1);
    let one = solved(&["partition", &network, "--target", "mk2", "--layer", "fc2"]);
    assert_eq!((&one["weights"]["bytes"], &one["weights"]["fit"]), (&json!(1 << 29), &json!(true)));
}

#[test]
fn an_onnx_layer_has_its_weights_and_is_not_called_uncosted() {
    let Some(model) = crate::common::shared("map/workload/resnet18.onnx") else { return };
    let whole = solved(&["partition", &model, "--target", "mk2"]);
    assert!(!whole["notes"].to_string().contains("Conv"), "{}", whole["notes"]);
    let first = whole["layers"][0]["name"].as_str().unwrap();
    let bytes = solved(&["partition", &model, "--target", "mk2", "--layer", first])["weights"]["bytes"]
        .as_u64()
        .unwrap();
    // 64 filters of 3x7x7, and perhaps their biases.
    assert!((2 * 64 * 147..=2 * 64 * 148).contains(&bytes), "{bytes}");
}
