//! `--fuse`: the reference values, the rules that `check` holds a plan to, and graphs that strain the search.

use approx::assert_relative_eq;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Scratch, check, repository, solved};
use crate::networks::{hardware, matmuls};

/// A result for a YAML network on the tiny accelerator, whose buffer holds 32 bytes.
pub fn on_tiny(network: &str, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    let mapping = json!([{"name": "default", "spatial_mapping": {"D1": ["K, 2"]}}]).to_string();
    let files = [scratch.write("net.yaml", network), scratch.write("mapping.yaml", mapping)];
    let hardware = repository("tests/data/map/tiny-hardware.yaml");
    let command = ["plan", &files[0], "--hardware", &hardware, "--mapping", &files[1], "--time-limit", "600"];
    solved(&[&command[..], flags].concat())
}

/// Its first output can stay on chip as a whole.
pub fn small_pair() -> String {
    matmuls(&[("first", [4, 4, 4]), ("second", [4, 4, 2])])
}

/// Its first output is twice the buffer.
pub fn large_pair() -> String {
    matmuls(&[("first", [2, 8, 8]), ("second", [8, 8, 2])])
}

/// Layers with the sizes D, C and K, each with the layer that it reads as `I`, and as `W` if it is an addition.
fn graph(layers: &[([u64; 3], usize, Option<usize>)]) -> String {
    let entry = |(id, &([rows, inner, columns], input, addend)): (
        usize,
        &([u64; 3], usize, Option<usize>),
    )| {
        let (kind, equation, dims, sizes) = match addend {
            Some(_) => ("Add", "O[d][k]=I[d][k]+W[d][k]", json!(["D", "K"]), json!([rows, columns])),
            None => {
                ("Gemm", "O[d][k]+=I[d][c]*W[c][k]", json!(["D", "C", "K"]), json!([rows, inner, columns]))
            }
        };
        json!({
            "id": id, "name": format!("layer{id}"), "operator_type": kind, "equation": equation,
            "loop_dims": dims, "loop_sizes": sizes, "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
            "operand_source": {"I": input, "W": addend.unwrap_or(id)},
        })
    };
    Value::from_iter(layers.iter().enumerate().map(entry)).to_string()
}

#[track_caller]
fn assert_proved(result: &Value, objective: f64) {
    assert_eq!(result["status"], "optimal");
    assert_relative_eq!(result["objective"].as_f64().unwrap(), objective, max_relative = 1e-9);
}

#[test]
fn two_tiny_products_have_their_reference_optima() {
    let cases = [
        (small_pair(), [[4964.0, 69.0], [3796.0, 60.0], [3796.0, 60.0]]),
        (large_pair(), [[12_828.0, 192.0], [12_828.0, 192.0], [9296.0, 164.0]]),
    ];
    for (network, optima) in cases {
        for (fuse, optima) in ["none", "tensors", "tiles"].into_iter().zip(optima) {
            for ((objective, optimum), engine) in
                ["energy", "latency"].into_iter().zip(optima).cartesian_product(["auto", "milp"])
            {
                let flags =
                    ["--fuse", fuse, "--objective", objective, "--engine", engine, "--timing", "zigzag"];
                let result = on_tiny(&network, &flags);
                // Under ZigZag's timing HiGHS only bounds a layer's latency.
                if engine == "auto" || objective == "energy" {
                    assert_proved(&result, optimum);
                }
                assert!(result["lower_bound"].as_f64().unwrap() <= optimum * (1.0 + 1e-9));
                check(&result).exits(0);
            }
        }
    }
    let banded = on_tiny(&large_pair(), &["--fuse", "tiles", "--objective", "energy"]);
    assert_eq!(
        banded["plan"]["groups"],
        json!([{"operators": [0, 1], "bands": {"D": 4}, "weights_held": false}])
    );
    assert_eq!((&banded["layers"][1]["repeats"], &banded["metrics"]["macs"]), (&json!(4), &json!(256)));
}

#[test]
fn the_built_in_networks_have_their_reference_energies() {
    let cases = [
        ("transformer-block", [837_716_520.96, 665_891_880.96, 665_891_880.96]),
        ("resnet18", [1_584_768_668.92, 1_144_224_238.92, 1_144_224_238.92]),
        ("mobilenetv2", [1_560_233_313.83, 741_933_213.83, 565_624_160.07]),
    ];
    for (network, optima) in cases {
        for (fuse, optimum) in ["none", "tensors", "tiles"].into_iter().zip(optima) {
            let flags =
                ["--mapping", "systolic", "--objective", "energy", "--fuse", fuse, "--time-limit", "600"];
            let result = solved(&[&["plan", network], &flags[..]].concat());
            assert_proved(&result, optimum);
            check(&result).exits(0);
        }
    }
}

#[test]
fn activations_stay_in_a_buffer_that_holds_them() {
    let network = repository("tests/data/plan/faults/activations-on-chip.yaml");
    let result =
        solved(&["plan", &network, "--mapping", "systolic", "--timing", "zigzag", "--time-limit", "600"]);
    assert_eq!((&result["status"], result["plan"]["kept"].as_array().unwrap().len()), (&json!("optimal"), 2));
    assert!(result["objective"].as_f64().unwrap() <= 17_735.0, "{}", result["objective"]);
    assert_eq!(result["details"]["unfused"]["latency"], 30_909.0);
    let (metrics, input, weights, output) =
        (&result["metrics"], 1024 * 64, 64 * 64 + 64 * 128 + 128 * 32, 1024 * 32);
    assert_eq!(metrics["kept_bytes"], 1024 * (64 + 128));
    assert_eq!(result["arena"]["problem"]["buffers"].as_array().unwrap().len(), 2);
    assert!(metrics["dram_bytes"].as_u64().unwrap() >= input + weights + output);
}

#[test]
fn a_tensor_that_a_reader_cannot_reach_is_spilled_at_its_cost() {
    // The buffer holds no `W`, so the addition needs the first output in the DRAM.
    let network = graph(&[([2, 2, 4], 0, None), ([2, 4, 4], 0, None), ([2, 0, 4], 1, Some(0))]);
    let result = on_tiny(&network, &["--objective", "energy"]);
    let kept = result["plan"]["kept"].as_array().unwrap();
    assert_eq!(
        kept.iter().map(|it| json!([it["tensor"], it["until"], it["spilled"]])).collect_vec(),
        [json!([0, 1, true]), json!([1, 2, false])]
    );
    // 64 bits are two reads of the buffer at 4 pJ, and four writes of the DRAM at 120 pJ.
    assert_eq!(
        (&result["metrics"]["copy_energy"], &result["metrics"]["copy_cycles"]),
        (&json!(488.0), &json!(4.0))
    );
    check(&result).exits(0);
}

#[test]
fn hardware_without_a_keep_memory_is_planned_unfused_with_a_note() {
    let scratch = Scratch::new();
    let result = solved(&["plan", &scratch.write("net.yaml", small_pair()), "--hardware", &hardware()]);
    assert_eq!((&result["plan"]["kept"], &result["metrics"]["keep_memory"]), (&json!([]), &json!(null)));
    assert!(result["notes"].to_string().contains("nothing stays on chip"));
}

#[test]
fn more_tensors_than_are_tracked_keep_the_bound_true() {
    // Ten outputs are live at once, and the chain that follows adds them up from the last.
    let mut layers = vec![([1, 2, 2], 0, None)];
    layers.extend((0..9).map(|source| ([1, 2, 2], source, None)));
    layers.extend((0..9).map(|step| ([1, 0, 2], 8 - step, Some(9 + step))));
    let network = graph(&layers);
    let [searched, enumerated] = ["auto", "exhaustive"]
        .map(|engine| on_tiny(&network, &["--objective", "energy", "--engine", engine]));
    let figure = |result: &Value, field: &str| result[field].as_f64().unwrap();
    assert_eq!(enumerated["status"], "optimal");
    let optimum = figure(&enumerated, "objective");
    assert!(figure(&searched, "lower_bound") <= optimum && optimum <= figure(&searched, "objective"));
    assert!(
        figure(&searched, "lower_bound") > 0.9 * optimum && figure(&searched, "objective") < 1.1 * optimum
    );
}

#[test]
fn each_rule_of_the_search_saves_work_and_changes_no_optimum() {
    let space =
        ["--hardware", "dot-product", "--spatial", "given", "--fuse", "tiles", "--objective", "energy"];
    let flags = [&["plan", "mobilenetv2", "--time-limit", "600"], &space[..]].concat();
    let whole = solved(&flags);
    for rule in ["larger-room", "lazy-layers"] {
        let without = solved(&[&flags[..], &["--without", rule]].concat());
        assert_proved(&without, whole["objective"].as_f64().unwrap());
        assert!(without["work"].as_u64() > whole["work"].as_u64(), "{rule}");
    }
}

#[test]
fn check_derives_each_layer_afresh_and_holds_the_plan_to_the_rules() {
    let kept = on_tiny(&small_pair(), &["--objective", "energy"]);
    let banded = on_tiny(&large_pair(), &["--objective", "energy", "--fuse", "tiles"]);
    let twice = json!([kept["plan"]["kept"][0], kept["plan"]["kept"][0]]);
    let corruptions = [
        (&kept, "/plan/kept", json!([]), "its problem is not the one"),
        (&kept, "/plan/kept", twice, "kept twice"),
        (&kept, "/plan/kept/0/spilled", json!(true), "`spilled` is wrong"),
        (&kept, "/plan/kept/0/until", json!(7), "at step 7"),
        (&kept, "/plan/kept/0/offset", json!(17), "kept"),
        (&kept, "/plan/kept/0/tensor", json!(2), "can stay on chip"),
        (&kept, "/plan/kept/0/tensor", json!(99), "no tensor 99"),
        (&kept, "/problem/fuse", json!("none"), "can stay on chip"),
        (&kept, "/layers/0/problem/hardware/memories/2/size_bits", json!(512), "its problem is not the one"),
        (&kept, "/problem/hardware/memories/2/size_bits", json!(512), "differ in their hardware"),
        (&kept, "/metrics/dram_bytes", json!(1), "dram_bytes"),
        (&banded, "/problem/fuse", json!("tensors"), "only `tiles`"),
        (&banded, "/plan/groups/0/bands", json!({"D": 3}), "3 parts along D"),
        (&banded, "/plan/groups/0/bands", json!({"D": 0}), "0 parts along D"),
        (&banded, "/plan/groups/0/bands", json!({"K": 2}), "cut along `K`"),
        (&banded, "/plan/groups/0/bands", json!({}), "at least 2 bands"),
        (&banded, "/plan/groups/0/bands", json!({"D": 8}), "its problem is not the one"),
        (&banded, "/plan/groups/0/operators", json!([0]), "successive steps"),
        (&banded, "/plan/groups/0/weights_held", json!(true), "no weights"),
        (&banded, "/layers/0/repeats", json!(2), "runs 4 times"),
    ];
    for (result, field, value, complaint) in corruptions {
        let mut corrupted = result.clone();
        *corrupted.pointer_mut(field).unwrap() = value;
        let verdict = check(&corrupted).exits(1).stdout;
        assert!(verdict.contains(complaint), "{field}: {verdict}");
    }
}
