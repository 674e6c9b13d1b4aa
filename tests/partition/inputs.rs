//! Flags, targets and constraints: as people write them, and damaged.

use serde_json::json;

use crate::command::matmul;
use crate::common::{Scratch, solved, survives_mutations, tileplan};

const MK2: &str = include_str!("../../models/target/mk2.yaml");
const POPLIBS_PINS: &str = r#"{"method": "AMP", "numAmpConvUnits": "8", "0": {
    "transform": {"swapOperands": "true", "expandDims": "", "outChanFlattenDims": []},
    "partition": {"fieldSplit": {"0": "2"}, "inChanSplit": {"serial": "2"}}}}"#;

fn on_target(target: &str) -> [&str; 7] {
    ["partition", "--matmul", "64x64x64", "--tiles", "16", "--target", target]
}

#[test]
fn bad_flags_get_clear_errors() {
    let refusals: [(&str, &[&str], &str); 13] = [
        ("0x64x64", &[], "M of a matmul"),
        ("64x64x0", &[], "1 or more"),
        ("64x64", &[], "three sizes"),
        ("64x-1x64", &[], "negative"),
        ("4294967296x1x1", &[], "limit"),
        ("2000000000x2000000000x2000000000", &[], "multiply-accumulates"),
        ("8x8x8", &["--tiles", "0"], "tiles"),
        ("8x8x8", &["--tiles", "9999999999"], "limit"),
        ("8x8x8", &["--memory-proportion", "60"], "from 0 to 1"),
        ("8x8x8", &["--memory-proportion", "-0.1"], "from 0 to 1"),
        ("8x8x8", &["--memory-proportion", "nan"], "from 0 to 1"),
        ("8x8x8", &["--objective", "tiles"], "--max-cycles"),
        ("8x8x8", &["--dtype", "f32", "--partials", "f16"], "--partials"),
    ];
    for (shape, flags, word) in refusals {
        tileplan(matmul(shape, flags)).is_refused(&[word]);
    }
    tileplan(on_target("mk3")).is_refused(&["mk3", "built-in target"]);
    tileplan(["partition", "resnet18", "--target", "mk2", "--layer", "conv_1"])
        .is_refused(&["did you mean `conv1`"]);
}

#[test]
fn a_target_reads_the_same_however_it_is_saved() {
    let scratch = Scratch::new();
    let as_json = json!({"tiles": 1472.0, "bytes_per_tile": "638,976", "exchange_bytes_per_cycle": "4.0",
        "tiles_per_bus": 2, "workers_per_tile": 6, "conv_units": {"mixed": 8}});
    for text in [MK2.to_string(), format!("\u{feff}{}", MK2.replace('\n', "\r\n")), as_json.to_string()] {
        assert_eq!(solved(&on_target(&scratch.write("own.yaml", text)))["objective"], 2504);
    }
}

#[test]
fn an_own_target_may_have_a_fractional_rate_and_any_bus() {
    let scratch = Scratch::new();
    let pins = scratch
        .write("pins.json", r#"{"swapOperands": false, "fieldSplit": [2], "outChanSplit.parallel": 8}"#);
    let input_cycles = |bus: &str, order| {
        let text = MK2.replace("per_cycle: 4", "per_cycle: 2.3").replace("per_bus: 2", bus);
        let target = scratch.write("own.yaml", text);
        let result =
            solved(&[&on_target(&target)[..], &["--constraints", &pins, "--tile-order", order]].concat());
        result["layers"][0]["metrics"]["input_exchange_cycles"].clone()
    };
    // 1,792 elements of 2 bytes, at 37 sixteenths of a byte in a cycle.
    assert_eq!(input_cycles("per_bus: 4", "standard"), 775);
    assert_eq!(input_cycles("per_bus: 3", "standard"), 1550);
    assert_eq!(input_cycles("per_bus: 4", "fc-backward"), 1550);
}

#[test]
fn a_bad_target_names_its_field() {
    let scratch = Scratch::new();
    for rate in ["0", "-4", ".nan", ".inf", "fast", "~", "2,3"] {
        let target = scratch.write("own.yaml", MK2.replace("per_cycle: 4", &format!("per_cycle: {rate}")));
        tileplan(on_target(&target))
            .is_refused(&["own.yaml", if rate.starts_with('.') { "line 4" } else { "number" }]);
    }
    let faults = [
        ("tiles_per_bus: 2", "tiles_per_bus: 0", "tiles_per_bus"),
        ("workers_per_tile", "worker_per_tile", "worker_per_tile"),
        ("mixed: [8]", "mixed: [0]", "conv_units"),
        ("mixed: [8]", "", "conv_units.mixed"),
    ];
    for (good, bad, word) in faults {
        tileplan(on_target(&scratch.write("own.yaml", MK2.replace(good, bad)))).is_refused(&[word]);
    }
}

#[test]
fn pins_read_the_same_in_each_form() {
    let scratch = Scratch::new();
    let plan = |pins: &str| {
        let result = solved(&matmul("100x256x300", &["--constraints", &scratch.write("pins.json", pins)]));
        result["layers"][0]["plan"].clone()
    };
    let pinned = plan(POPLIBS_PINS);
    assert_eq!(
        (&pinned["swapOperands"], &pinned["fieldSplit"], &pinned["inChanSplit"]["serial"]),
        (&json!(true), &json!([2]), &json!(2))
    );
    assert_eq!(
        plan(r#"{"swapOperands": true, "fieldSplit": [2], "inChanSplit": {"parallel": null, "serial": 2}}"#),
        pinned
    );
    assert_eq!(
        plan("\u{feff}{\"swap_operands\": true,\r\n\"fieldSplit.0\": 2.0, \"InChanSplit.Serial\": 2}"),
        pinned
    );
    assert_eq!(plan(&pinned.to_string()), pinned);
    assert_ne!(plan("{}"), pinned);
}

#[test]
fn impossible_and_misspelt_pins_get_clear_errors() {
    let scratch = Scratch::new();
    let refusals = [
        (r#"{"batchSplit": 2}"#, "not a minimal split of 1"),
        (r#"{"batchSplit": 0}"#, "1 or more"),
        (r#"{"batchSplit": 1.5}"#, "whole number"),
        (r#"{"batchSplit": [1]}"#, "one value"),
        (r#"{"fieldSplit": [2, 2]}"#, "no dimension 1"),
        (r#"{"fieldSplit": [71]}"#, "use 36 or 72"),
        (r#"{"kernelSplit": [2]}"#, "never split"),
        (r#"{"outChanSplit": {"parallel": 4, "serial": 1}}"#, "can be 3 or 5"),
        (r#"{"outChanSplit": {"parallel": 18446744073709551615}}"#, "1472 tiles"),
        (r#"{"outChanSplit": 3}"#, "`parallel` or `serial`"),
        (r#"{"inChanSplit": {"serial": 2}, "outChanSplit": {"serial": 3}}"#, "only one"),
        (r#"{"fieldSplit": [72], "inChanSplit": {"parallel": 32}}"#, "2304 tiles"),
        (r#"{"numAmpConvUnits": 16}"#, "8 units"),
        (r#"{"feildSplit": [2]}"#, "did you mean `fieldSplit`"),
        (r#"{"method": "SLICK"}"#, "did you mean `SLIC`"),
        (r#"{"method": "OUTER_PRODUCT"}"#, "AMP or SLIC"),
        (r#"{"inChansPerGroup": 3, "method": "AMP"}"#, "4 or 8 or 16"),
        (r#"{"method": {"type": "AMP", "convInputLoadElems": 2}}"#, "--dtype"),
        (r#"{"0": {"transform": {"expandDims": [1]}}}"#, "no dimension 1"),
        (r#"{"0": {"transform": {"outChanFlattenDims": [0]}}}"#, "not modelled"),
        (r#"{"1": {"transform": {"swapOperands": "true"}}}"#, "not modelled"),
        (r#"{"batchSplit": 1, "0": {"partition": {"batchSplit": 2}}}"#, "both"),
        (r#"{"batchSplit": 2, "batchSplit": 1}"#, "batchSplit"),
        ("[]", "object"),
    ];
    for (pins, words) in refusals {
        tileplan(matmul("72x512x72", &["--constraints", &scratch.write("pins.json", pins)]))
            .is_refused(&[words]);
    }
    let pins = scratch.write("pins.json", r#"{"swapOperands": true}"#);
    tileplan(["partition", "resnet18", "--target", "mk2", "--constraints", &pins])
        .is_refused(&["only a matmul"]);
}

#[test]
fn damaged_files_cause_no_panic() {
    survives_mutations(
        "own.yaml",
        MK2.as_bytes(),
        150,
        &["partition", "--matmul", "64x64x64", "--target", "{}"],
    );
    survives_mutations(
        "pins.json",
        POPLIBS_PINS.as_bytes(),
        150,
        &matmul("64x64x64", &["--constraints", "{}"]),
    );
    survives_mutations(
        "result.json",
        include_bytes!("../data/partition/format-1.json"),
        200,
        &["check", "{}"],
    );
}
