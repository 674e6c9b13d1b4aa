//! The command line, on the small example in `tests/data/map`.

use serde_json::{Value, json};

use crate::common::{self, Ran, Scratch, tileplan};
use crate::data;

fn text(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap()
}

/// Runs `map --json` on the small layer, under ZigZag's timing.
fn tiny_on(hardware: &str, mapping: &str, arguments: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let (hardware, mapping) =
        (scratch.write("hardware.yaml", hardware), scratch.write("mapping.yaml", mapping));
    let start =
        ["map", &data("tiny-workload.yaml"), "--hardware", &hardware, "--mapping", &mapping, "--json"];
    tileplan(start.iter().chain(&["--timing", "zigzag"]).chain(arguments))
}

const UNROLL_K: &str = "- name: default\n  spatial_mapping:\n    D1:\n      - K, 2\n";

fn tiny(arguments: &[&str]) -> Ran {
    tiny_on(&text("tiny-hardware.yaml"), UNROLL_K, arguments)
}

fn edited(from: &str, to: &str) -> Ran {
    let hardware = text("tiny-hardware.yaml");
    assert!(hardware.contains(from), "{from}");
    tiny_on(&hardware.replacen(from, to, 1), UNROLL_K, &["--objective", "energy"])
}

fn order(result: &Value) -> Vec<Value> {
    let levels = result["layers"][0]["plan"]["temporal_levels"]["O"].as_array().unwrap();
    levels.iter().flat_map(|level| level.as_array().unwrap().clone()).collect()
}

#[test]
fn the_worked_example_is_costed() {
    let plan = json!({
        "spatial_mapping": {"D1": [["K", 2]]},
        "temporal_levels": {
            "O": [[["OX", 2], ["FX", 3], ["C", 2]], [["OX", 3]], [["K", 2]]],
            "W": [[["OX", 2], ["FX", 3]], [["C", 2], ["OX", 3], ["K", 2]]],
            "I": [[["OX", 2], ["FX", 3], ["C", 2], ["OX", 3], ["K", 2]], []],
        },
    });
    let scratch = Scratch::new();
    let result = tiny(&["--evaluate", &scratch.write("plan.json", plan.to_string())]).exits(0).json();
    let metrics = &result["layers"][0]["metrics"];
    let figures =
        ["energy", "latency", "stall_cycles", "onload_cycles", "offload_cycles", "roofline", "area"];
    assert_eq!(
        figures.map(|field| metrics[field].as_f64().unwrap()),
        [6466.0, 95.0, 7.0, 8.0, 7.0, 88.0, 2.0]
    );
    assert_eq!(result["lower_bound"], tiny(&[]).json()["objective"]);
    common::check(&result).exits(0);

    let (mut short, mut overfull) = (plan.clone(), plan);
    short["temporal_levels"]["W"][0][0][1] = json!(3);
    tiny(&["--evaluate", &scratch.write("short.json", short.to_string())])
        .is_refused(&["short.json", "same loops"]);
    overfull["temporal_levels"]["W"] = overfull["temporal_levels"]["I"].clone();
    let result = tiny(&["--evaluate", &scratch.write("overfull.json", overfull.to_string())]).exits(1).json();
    assert!(result["layers"][0]["notes"][0].as_str().unwrap().contains("reg_w would hold 96 bits"));
}

#[test]
fn port_limits_trade_against_energy() {
    let least = |limit: &str| tiny(&["--objective", "energy", "--max-port-cycles", limit]);
    assert_eq!(
        ["88", "131", "132", "134"].map(|limit| least(limit).json()["objective"].clone()),
        [6466.0, 6466.0, 5560.0, 5132.0]
    );
    assert!(least("87").exits(1).json()["reason"].as_str().unwrap().contains("within 87 cycles"));
    assert_eq!(tiny(&["--objective", "roofline"]).json()["objective"], json!(88));
}

#[test]
fn written_plans_and_mappings_are_read_back() {
    let scratch = Scratch::new();
    let [yaml, stored, mapping] =
        ["plans.yaml", "result.json", "mapping.yaml"].map(|name| scratch.path(name));
    let start = ["map", "transformer-block", "--hardware", "systolic", "--objective", "energy"];
    let run = |more: &[&str]| common::solved(&[&start, more].concat());
    let first = run(&["--output", &yaml, "--output", &stored, "--write-mapping", &mapping]);
    assert_eq!(first["status"], "optimal");
    for more in [["--evaluate", &yaml], ["--evaluate", &stored], ["--mapping", &mapping]] {
        assert_eq!(run(&more)["objective"], first["objective"], "{more:?}");
    }
}

#[test]
fn loma_saves_every_ordering() {
    let scratch = Scratch::new();
    let result = tiny(&["--orderings", &scratch.path("orderings.csv")]).exits(0).json();
    assert_eq!((&result["engine"], &result["objective"]), (&json!("loma"), &json!(92.0)));
    let mut reader = csv::Reader::from_path(scratch.path("orderings.csv")).unwrap();
    let energies: Vec<f64> = reader.records().map(|row| row.unwrap()[3].parse().unwrap()).collect();
    assert_eq!((energies.len(), energies.into_iter().reduce(f64::min)), (120, Some(5132.0)));
}

#[test]
fn pins_hold_at_both_ends() {
    let pinned = |pins: &str| {
        tiny_on(&text("tiny-hardware.yaml"), &format!("{UNROLL_K}  temporal_ordering: {pins}\n"), &[])
    };
    let loops = order(&pinned(r#"[[K, 2], [B, 4], ["*", "*"], [OX, "*"], [FX, 3]]"#).exits(0).json());
    assert_eq!(
        (&loops[0], &loops[loops.len() - 2][0], &loops[loops.len() - 1]),
        (&json!(["K", 2]), &json!("OX"), &json!(["FX", 3]))
    );
    assert!(pinned("[[OX, 4]]").exits(1).json()["reason"].as_str().unwrap().contains("OX 6"));
    pinned("[[OX, 2], [FX]]").is_refused(&["mapping.yaml", "temporal_ordering"]);
}

#[test]
fn files_as_people_type_them_read_the_same() {
    let (hardware, clean) = (text("tiny-hardware.yaml"), tiny(&[]).json()["layers"][0]["problem"].take());
    let typed = format!(
        "\u{feff}# mine\n{}",
        hardware.replace("I1, tl", "i1,TL").replace("size: 1000000", "size: 1e6")
    )
    .replace('\n', "\r\n");
    for spelling in ["[K, 2]", "k,2", "[[K, 2]]", "{K: 2}", "['K 2']"] {
        let mapping = format!("- name: Default\n  spatial_mapping:\n    d1: {spelling}\n");
        assert_eq!(
            tiny_on(&typed, &mapping, &[]).exits(0).json()["layers"][0]["problem"],
            clean,
            "{spelling}"
        );
    }
}

#[test]
fn quoted_costs_and_pasted_spaces_read_the_same() {
    let energy = |ran: Ran| ran.exits(0).json()["objective"].clone();
    let plain = energy(edited("r_cost: 0.5", "r_cost: 0.5"));
    assert_eq!(energy(edited("r_cost: 0.5", "r_cost: '0.5'")), plain);
    assert_eq!(energy(edited("    r_cost: 0.5", "\u{a0}\u{a0}  r_cost:\u{a0}0.5")), plain);
    assert_ne!(energy(edited("r_cost: 0.5", "r_cost: '0.75'")), plain);
    edited("r_cost: 0.5", "r_cost: 0,5").is_refused(&["expected a number", "`0,5`"]);
    tiny_on("\n", UNROLL_K, &[]).is_refused(&["the file is empty"]);
}

#[test]
fn bad_hardware_is_refused_by_name() {
    edited("  unit_area: 1", "  is_imc: True").is_refused(&["hardware.yaml", "in-memory computing"]);
    edited("    area: 0", "    auto_cost_extraction: true").is_refused(&["reg_w", "CACTI"]);
    edited("    area: 0", "    arae: 0").is_refused(&["line 7", "arae"]);
    edited("r_cost: 0.5", "r_cost: -1").is_refused(&["reg_w", "r_cost"]);
    edited("bandwidth_max: 8", "bandwidth_max: 0").is_refused(&["r_port_1", "bandwidth_max"]);
    edited("- I2, fh", "- I2, fl").is_refused(&["reg_w", "I2, fh"]);
    edited("- I2, tl", "- I2, fh").is_refused(&["a read port cannot take"]);
    edited("served_dimensions: []", "served_dimensions: [D7]").is_refused(&["D7"]);
    tiny(&["--layer", "tiny_cnov"]).is_refused(&["did you mean `tiny_conv`"]);
}

#[test]
fn what_does_not_fit_is_named() {
    let result = edited("size: 1000000", "size: 500").exits(1).json();
    assert_eq!(result["status"], "infeasible");
    assert!(
        result["reason"].as_str().unwrap().contains("dram has 500 bits, but needs at least 512"),
        "{}",
        result["reason"]
    );
}

#[test]
fn check_rejects_corrupted_plans() {
    let result = tiny(&[]).json();
    let corruptions: [fn(&mut Value); 5] = [
        |layer| layer["plan"]["spatial_mapping"]["D1"] = json!([["C", 2]]),
        |layer| layer["plan"]["temporal_levels"]["W"].as_array_mut().unwrap().reverse(),
        |layer| layer["plan"]["temporal_levels"]["O"][0] = json!([["K", u64::MAX]]),
        |layer| layer["problem"]["hardware"]["memories"][2]["size_bits"] = json!(8),
        |layer| layer["metrics"]["energy"] = json!(1.0),
    ];
    for corrupt in corruptions {
        common::check_guards(&result, |result| corrupt(&mut result["layers"][0]));
    }
}

#[test]
fn a_saved_result_still_passes() {
    tileplan(["check", &data("format-1.json")]).exits(0);
}

#[test]
fn engines_are_compared_and_the_model_is_written() {
    let scratch = Scratch::new();
    let (workload, hardware, model) =
        (data("tiny-workload.yaml"), data("tiny-hardware.yaml"), scratch.path("model.lp"));
    let compared = common::solved(&[
        "compare",
        "map",
        &workload,
        "--hardware",
        &hardware,
        "--objective",
        "energy",
        "--write-model",
        &model,
    ]);
    let result = |engine: &str| {
        compared["results"].as_array().unwrap().iter().find(|result| result["engine"] == engine).unwrap()
    };
    assert_eq!(compared["agree"], true);
    assert_eq!([&result("milp")["bound_by"], &result("exhaustive")["bound_by"]], ["milp", "enumeration"]);
    assert!(scratch.read("model.lp").contains("cut_O_below_dram"));
}

#[test]
fn spatial_search_is_never_worse() {
    let start = ["map", "resnet18", "--hardware", "systolic", "--mapping", "systolic", "--objective", "edp"];
    let first_layer = |spatial| {
        let result = common::solved(&[&start[..], &["--spatial", spatial, "--time-limit", "600"]].concat());
        assert_eq!(result["status"], "optimal");
        common::check(&result).exits(0);
        result["layers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|layer| layer["objective"].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    let (given, searched) = (first_layer("given"), first_layer("search"));
    assert!(
        given.iter().zip(&searched).all(|(given, searched)| searched <= &(given * (1.0 + 1e-9)))
            && searched[0] < given[0] / 2.0
    );
}

#[test]
fn awkward_loop_sizes_get_a_plan_and_a_bound() {
    for sizes in ["4294967291, 3, 7", "3491888400, 720, 60"] {
        let scratch = Scratch::new();
        let layer = format!(
            "- {{id: 0, operator_type: Gemm, equation: 'O[d][k]+=I[d][c]*W[c][k]', loop_dims: [C, D, K], loop_sizes: [{sizes}], \
             operand_precision: {{W: 8, I: 8, O: 16, O_final: 8}}, operand_source: {{W: 0, I: 0}}}}"
        );
        let hardware = text("tiny-hardware.yaml").replace("size: 1000000", "size: 1e15");
        let (layer, hardware) =
            (scratch.write("layer.yaml", layer), scratch.write("hardware.yaml", hardware));
        let result = common::solved(&["map", &layer, "--hardware", &hardware, "--work-limit", "20000"]);
        assert!(result["lower_bound"].as_f64().unwrap() > 0.0);
        common::check(&result).exits(0);
    }
}

#[test]
fn damaged_files_cause_no_panic() {
    let (workload, hardware) = (data("tiny-workload.yaml"), data("tiny-hardware.yaml"));
    let start = ["map", &workload, "--work-limit", "3000", "--hardware"];
    common::survives_mutations(
        "hardware.yaml",
        text("tiny-hardware.yaml").as_bytes(),
        250,
        &[&start[..], &["{}"]].concat(),
    );
    let mapping = format!(
        "{UNROLL_K}  temporal_ordering: [[OX, 2], ['*', '*'], [C, '*']]\n  memory_operand_links: {{W: I2}}\n"
    );
    common::survives_mutations(
        "mapping.yaml",
        mapping.as_bytes(),
        100,
        &[&start[..], &[&hardware, "--mapping", "{}"]].concat(),
    );
    let result = text("format-1.json");
    common::survives_mutations("result.json", result.as_bytes(), 250, &["check", "{}"]);
    common::survives_mutations(
        "plan.json",
        result.as_bytes(),
        60,
        &[&start[..], &[&hardware, "--evaluate", "{}"]].concat(),
    );
}
