use serde_json::{Value, json};
use tileplan::api::Input;
use tileplan::map::Hardware;

use crate::common::{self, shared};
use crate::{UNROLL_8, UNROLL_32, built_in, gemm, is_noted, mapped, notes, run, text};

fn load(text: &str) -> Result<Hardware, tileplan::Error> {
    Hardware::load(&Input::bytes("chip.yaml", text))
}

#[track_caller]
fn stored(text: &str) -> Value {
    serde_json::to_value(load(text).unwrap()).unwrap()
}

#[track_caller]
fn is_refused(text: &str, words: &[&str]) {
    let message = load(text).unwrap_err().to_string();
    words.iter().for_each(|word| assert!(message.contains(word), "no `{word}` in: {message}"));
}

#[track_caller]
fn small_with(right: &str, other: &str) -> String {
    assert!(text("small.yaml").contains(right));
    text("small.yaml").replacen(right, other, 1)
}

#[test]
fn a_repeated_key_is_an_error_where_an_item_is_lost_and_else_a_note() {
    is_refused(&small_with("  dram:", "  buffer:"), &["`buffer`", "lines 4 and 15"]);
    is_refused(&small_with("  dram:\n", ""), &["`size`", "`ports`", "lines 5 and 15"]);
    let twice = small_with("    size: 65536", "    size: 1\n    size: 65536");
    assert_eq!(stored(&twice), stored(&text("small.yaml")));
    is_noted([&text("fc.yaml"), &twice, UNROLL_32], &["chip.yaml", "`size`", "lines 5 and 6"]);
}

#[test]
fn merged_keys_are_not_repeated_keys() {
    let merged = "operational_array: {sizes: [4], unit_energy: 1, unit_area: 1}\nmemories:\n  \
        a: &a {size: 64, r_cost: 1, w_cost: 2, bandwidth: 8}\n  b:\n    <<: *a\n    size: 1 MiB\n";
    let memories = stored(merged)["memories"].take();
    assert_eq!((&memories[1]["size_bits"], &memories[1]["write_energy"]), (&json!(1 << 23), &json!(2.0)));
    assert!(load(merged).unwrap().notes().is_empty());
}

#[test]
fn zigzags_own_hardware_is_read() {
    let Some(folder) = shared("map/hardware") else { return };
    let tpu = Hardware::read(format!("{folder}/tpu_like.yaml")).unwrap();
    assert!(tpu.notes().concat().contains("`ports` is repeated, on lines 67 and 74"));
    let generic = Hardware::read(format!("{folder}/generic_array_cacti.yaml")).unwrap();
    assert!(generic.notes().concat().contains("the last has it"));
}

#[test]
fn two_ports_of_one_name_are_refused() {
    is_refused(&small_with("name: w_port_1", "name: r_port_1"), &["line 14", "`r_port_1`", "earlier port"]);
}

#[test]
fn pyyamls_scalars_are_read() {
    let clean = stored(&text("small.yaml"));
    for (right, other) in [
        ("bandwidth_max: 128", "bandwidth_max: 0200"),
        ("bandwidth_max: 128", "bandwidth_max: 0x80"),
        ("bandwidth_max: 128", "bandwidth_max: 0b1000_0000"),
        ("w_cost: 1000.0", "w_cost: 1_000.0"),
        ("w_cost: 1000.0", "w_cost: 1.0e+3"),
        ("w_cost: 1000.0", "w_cost: 1000."),
        ("size: 65536", "size: 65_536\n    force_double_buffering: off\n    auto_cost_extraction: No"),
        ("sizes: [32, 32]", "sizes: [040, 0x20]"),
    ] {
        assert_eq!(stored(&small_with(right, other)), clean, "{other}");
    }
    for word in ["yes", "On", "TRUE"] {
        let doubled = stored(&small_with("latency: 1", &format!("force_double_buffering: {word}")));
        assert_eq!(doubled["memories"][0]["force_double_buffering"], true);
    }
    is_noted(
        [&text("fc.yaml"), &small_with("max: 128", "max: 0200"), UNROLL_32],
        &["`0200`", "octal", "128"],
    );
}

#[test]
fn an_ideal_memory_is_never_the_limit() {
    let (layer, ideal) = (gemm(0, "g", [64, 48, 96]), text("ideal.yaml"));
    let latency = |width: &str| {
        let result = mapped([&layer, &ideal.replace("1000000000000000", width), UNROLL_8]);
        common::check(&result).exits(0);
        assert_eq!(result["status"], "optimal");
        result["objective"].as_f64().unwrap()
    };
    let finite = latency("100000000");
    for width in ["1000000000000000", ".inf", "1e30", "99999999999999999999999999", "inf"] {
        assert_eq!(latency(width), finite, "{width}");
    }
    is_refused(&ideal.replace("bandwidth_max: 1000000000000000", "bandwidth_max: .nan"), &["bandwidth_max"]);
}

#[test]
fn the_older_layout_is_the_same_machine() {
    let (older, current) = (text("older.yaml"), text("older-as-current.yaml"));
    assert_eq!(stored(&older), stored(&current));
    let oldest = older.replace("unit_", "multiplier_");
    assert_eq!(stored(&oldest), stored(&current));
    let early = format!("{UNROLL_8}  core_allocation: [1]\n  core_allocation_is_fixed: yes\n");
    let layer = gemm(0, "g", [64, 48, 96]);
    let result = mapped([&layer, &older, &early]);
    assert_eq!(result["metrics"], mapped([&layer, &current, UNROLL_8])["metrics"]);
    assert_eq!(notes(&result), notes(&mapped([&layer, &current, UNROLL_8])));
    is_refused(&older.replace("tl: r_port_1, fl: w_port_2", "tl: w_port_1, fl: w_port_2"), &["a write port"]);
    is_refused(&older.replace("r_bw: 16, ", ""), &["`sums`", "`r_bw` is missing"]);
}

#[test]
fn a_shared_port_of_the_older_layout_keeps_the_energy_of_a_written_bit() {
    let shared_port = text("older.yaml")
        .replace("w_bw: 256", "w_bw: 128")
        .replace("{fh: w_port_1, tl: r_port_1}", "{fh: rw_port_1, tl: rw_port_1}")
        .replace(
            "w_port_1, tl: r_port_1, fl: w_port_1, th: r_port_1",
            "rw_port_1, tl: rw_port_1, fl: rw_port_1",
        );
    let buffer = stored(&shared_port)["memories"][1].take();
    assert_eq!(
        (&buffer["ports"][0]["bandwidth_max"], &buffer["write_energy"]),
        (&json!(256.0), &json!(28.0))
    );
}

#[test]
fn streams_cores_are_read() {
    let core = text("older-as-current.yaml");
    let extras = "utilization: 30.9\noperator_types: [Gemm]\noperand_precision: {input: bf16}\ndataflows: {D1: ['K, 8']}\n";
    let whole = format!("type: zigzag.compute\n{core}{extras}");
    assert_eq!(stored(&whole), stored(&core));
    let tiled = format!("{UNROLL_8}  core_allocation: [0]\n  inter_core_tiling:\n    - K, *\n");
    is_noted([&text("fc.yaml"), &whole, &tiled], &["`utilization`", "`dataflows`", "inter_core_tiling"]);
    is_refused("name: four\ncores:\n  0: ./tpu.yaml\n", &["multi-core accelerator of Stream"]);
}

#[test]
fn other_tools_files_are_refused_by_their_formats_name() {
    let (layer, small) = (text("fc.yaml"), text("small.yaml"));
    let refused = |files: [&str; 3], words: &[&str]| run("plan", files, &[]).is_refused(words);
    refused([&text("timeloop-problem.yaml"), &small, UNROLL_32], &["net.yaml", "Timeloop problem"]);
    refused([&layer, &text("timeloop-architecture.yaml"), UNROLL_32], &["Timeloop architecture", "energies"]);
    refused([&layer, &small, "mapping:\n  - target: DRAM\n    type: temporal\n"], &["Timeloop mapping"]);
    let templated = "{% set N = 2 %}\nworkload:\n  rank_sizes: {M: {{N}}}\n  einsums:\n  - name: A\n";
    refused([templated, &small, UNROLL_32], &["AccelForge workload"]);
    refused(
        [&layer, "arch:\n  nodes:\n  - !Memory\n    name: Main\n", UNROLL_32],
        &["AccelForge architecture"],
    );
}

#[test]
fn the_short_form_stands_for_its_ports() {
    let short = "name: small\nclock_mhz: 500\noperational_array: {sizes: 32x32, unit_energy: 0.05, unit_area: 0.0004}\nmemories:\n  \
        buffer: {size: 8 KiB, r_cost: 40, w_cost: 45, area: 0.1, bandwidth: 1KiB, bandwidth_min: 8B}\n  \
        dram: {size: 1GiB, r_cost: 900, w_cost: 1000, bandwidth: 8 GB/s, bandwidth_min: 8}\n";
    let metrics =
        |hardware: &str| mapped([&text("fc.yaml"), hardware, UNROLL_32])["layers"][0]["metrics"].take();
    let (short, long) = (metrics(short), metrics(&text("small.yaml")));
    assert_eq!((&short["energy"], &short["latency"]), (&long["energy"], &long["latency"]));
    let npu = built_in("hardware/npu");
    assert!(npu.lines().count() <= 20 && load(&npu).unwrap().notes().is_empty());
}

#[test]
fn all_errors_show_in_one_run_and_none_follows_from_another() {
    let faulty = text("small.yaml")
        .replace("unit_energy: 0.05", "unit_energy: -1")
        .replace("size: 65536", "size: 64 Kb")
        .replace("r_cost: 40.0", "r_cots: 40.0")
        .replace("\"O, fh\"", "\"O, hf\"")
        .replace("area: 0\n", "area: 0\n    may_bypass: [O]\n");
    let lines = [
        "line 2: operational_array: unit_energy",
        "line 5",
        "line 6",
        "did you mean `r_cost`",
        "line 14",
        "line 20",
    ];
    is_refused(&faulty, &[&["chip.yaml: 5 errors"], &lines[..]].concat());
    is_refused(&small_with("served_dimensions: [D1, D2]\n", "\n"), &["`served_dimensions` is missing"]);
    is_refused(&small_with("    ports:", "    bandwidth: 8\n    ports:"), &["in place of `ports`"]);
}

#[test]
fn unset_options_stay_out_of_stored_results() {
    let plain = stored(&text("small.yaml")).to_string();
    assert!(["may_bypass", "vector_unit", "clock_mhz"].iter().all(|key| !plain.contains(key)));
    let npu = stored(&built_in("hardware/npu"));
    assert_eq!((&npu["clock_mhz"], &npu["vector_unit"]["lanes"]), (&json!(1000.0), &json!(16)));
    is_refused(
        &built_in("hardware/npu").replace("memory: buffer", "memory: bufer"),
        &["did you mean `buffer`"],
    );
}

#[test]
fn no_damaged_file_panics() {
    for original in [text("older.yaml"), built_in("hardware/npu")] {
        let read = |bytes: &Vec<u8>| Hardware::load(&Input::bytes("chip.yaml", bytes.clone())).is_err();
        assert!((1..600).contains(&common::mutations(original.as_bytes(), 600).filter(read).count()));
    }
}
