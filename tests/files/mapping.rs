use serde_json::{Value, json};

use crate::common::{self, Scratch};
use crate::{UNROLL_8, UNROLL_32, built_in, gemm, is_noted, mapped, notes, run, text};

fn chip() -> String {
    built_in("hardware/systolic")
}

fn entry(name: &str) -> String {
    format!("- name: {name}\n  spatial_mapping: {{D1: ['K, 4'], D2: ['C, 4']}}\n")
}

fn first_factors(result: &Value) -> Value {
    let layers = result["layers"].as_array().unwrap();
    layers.iter().map(|layer| layer["plan"]["spatial_mapping"]["D1"][0][1].clone()).collect()
}

#[test]
fn a_layers_entry_does_not_take_its_whole_type() {
    let layers = gemm(0, "gemm", [12, 4, 4]) + &gemm(1, "head", [12, 64, 96]);
    let files = [&layers, &chip(), &(entry("gemm") + UNROLL_32)].map(|text| text.clone());
    let files = files.each_ref().map(String::as_str);
    assert_eq!(first_factors(&mapped(files)), json!([4, 32]));
    assert_eq!(first_factors(&run("map", files, &["--layer", "head"]).exits(0).json()), json!([32]));
}

#[test]
fn a_type_in_another_letter_case_counts_unless_one_is_spelt_exactly() {
    let layer = gemm(0, "head", [12, 64, 96]);
    let loose = entry("GEMM") + UNROLL_32;
    assert_eq!(first_factors(&mapped([&layer, &chip(), &loose])), json!([4]));
    assert_eq!(first_factors(&run("plan", [&layer, &chip(), &loose], &[]).exits(0).json()), json!([4]));
    is_noted([&layer, &chip(), &loose], &["`GEMM`", "`Gemm`"]);
    let both = entry("GEMM") + &UNROLL_32.replace("default", "Gemm");
    assert_eq!(first_factors(&mapped([&layer, &chip(), &both])), json!([32]));
}

#[test]
fn what_matches_nothing_is_noted() {
    let (layer, chip) = (gemm(0, "fc1", [8, 32, 32]), chip());
    let noted = |mapping: &str, words: &[&str]| is_noted([&layer, &chip, mapping], words);
    noted(&(entry("FC1") + &entry("Conv") + UNROLL_32), &["`FC1` (did you mean `fc1`?)", "`Conv`"]);
    noted(
        "- name: default\n  spatial_mapping_hint: {D1: [M, K], D3: [C]}\n",
        &["no loop `M`", "no axis `D3`"],
    );
    noted(&format!("{UNROLL_32}  temporal_ordering: [[OX, 2]]\n"), &["no loop `OX`"]);
    noted(&format!("{UNROLL_32}  memory_operand_links: {{X: I1}}\n"), &["no operand `X`"]);
    noted(&(entry("fc1") + &entry("fc1")), &["the first counts", "`fc1`"]);
    assert!(!notes(&mapped([&layer, &chip, UNROLL_32])).contains("mapping"));
    let built_in =
        ["map", "transformer-block", "--hardware", "systolic", "--mapping", "systolic", "--engine", "swap"];
    assert!(!notes(&common::solved(&[&built_in[..], &["--work-limit", "10"]].concat())).contains("mapping"));
}

#[test]
fn repeated_keys_lose_no_layer_entry_or_unrolling() {
    let (layers, chip) = (gemm(0, "large", [8, 8, 8]) + &gemm(1, "small", [8, 4, 4]), chip());
    let refused = |layers: &str, mapping: &str, words: &[&str]| {
        run("map", [layers, &chip, mapping], &[]).is_refused(words)
    };
    refused(&layers.replace("- id: 1", "  id: 1"), UNROLL_32, &["net.yaml", "`id` on lines 1 and 10"]);
    refused(&layers.replace("{W: 8,", "{w: 4, W: 8,"), UNROLL_32, &["operand_precision", "twice"]);
    refused(&layers, &(entry("large") + &UNROLL_32.replace('-', " ")), &["mapping.yaml", "lines 1 and 3"]);
    refused(&layers, &UNROLL_32.replace("D2", "D1"), &["`D1`", "more than once"]);
    refused(&layers, &UNROLL_32.replace("D2", "d1"), &["`d1`", "twice"]);
}

#[test]
fn octal_loop_sizes_are_read_as_zigzag_reads_them() {
    let layer = gemm(0, "0200", [8, 4, 4]).replace("[8, 4, 4]", "[010, 04, 09]");
    let result = mapped([&layer, &chip(), UNROLL_32]);
    assert_eq!(
        (&result["layers"][0]["name"], &result["metrics"]["macs"]),
        (&json!("0200"), &json!(8 * 4 * 9))
    );
    assert!(notes(&result).contains("`010`") && !notes(&result).contains("`0200`"));
}

#[test]
fn a_written_mapping_reads_back_though_its_plan_is_padded() {
    let (scratch, layer, chip) =
        (Scratch::new(), gemm(0, "fc", [577, 16, 16]), built_in("hardware/scratchpad"));
    let flags = ["--objective", "energy", "--write-mapping", &scratch.path("out.yaml")];
    let first = run("map", [&layer, &chip, &entry("default")], &flags).exits(0).json();
    assert!(first["layers"][0]["plan"]["padded"]["D"].is_u64());
    let again = run("map", [&layer, &chip, &scratch.read("out.yaml")], &flags[..2]).exits(0).json();
    assert_eq!(first["objective"], again["objective"]);
}

#[test]
fn the_faults_figures_are_right() {
    let latency = |files: [&str; 3]| {
        run("map", files, &["--timing", "zigzag", "--pad", "none"]).exits(0).json()["objective"].take()
    };
    let (layers, layer) =
        (gemm(0, "gemm", [12, 4, 4]) + &gemm(1, "head", [12, 64, 96]), gemm(0, "g", [64, 48, 96]));
    let head = run(
        "map",
        [&layers, &chip(), &(entry("gemm") + UNROLL_32)],
        &["--timing", "zigzag", "--layer", "head"],
    );
    assert_eq!(head.exits(0).json()["objective"], 519.0);
    assert_eq!(
        latency([&text("fc.yaml"), &text("small.yaml").replace("max: 128", "max: 0200"), UNROLL_32]),
        504.0
    );
    assert_eq!(latency([&layer, &text("older.yaml"), UNROLL_8]), 6911.0);
    assert_eq!(latency([&layer, &text("ideal.yaml"), UNROLL_8]), 9335.0);
}

#[test]
fn a_written_mapping_reads_back_though_layers_share_a_name() {
    let layers = gemm(0, "fc", [8, 64, 96]) + &gemm(1, "fc", [8, 96, 160]) + &gemm(2, "default", [8, 16, 16]);
    for command in ["map", "plan"] {
        let scratch = Scratch::new();
        let flags = ["--write-mapping", &scratch.path("out.yaml")];
        let first = run(command, [&layers, &chip(), UNROLL_32], &flags).exits(0).json();
        let again = run(command, [&layers, &chip(), &scratch.read("out.yaml")], &[]).exits(0).json();
        assert_eq!(first["objective"], again["objective"]);
        assert!(notes(&again).contains("`fc`") && !notes(&again).contains("match no"), "{}", notes(&again));
    }
}
