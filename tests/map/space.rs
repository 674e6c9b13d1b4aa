//! Bypass, padding, even mappings and mixed unrollings.

use itertools::Itertools;
use serde_json::{Value, json};
use tileplan::Engine;
use tileplan::map::{Bypass, Objective, Pad, Spatial};

use crate::common::{self, Scratch};
use crate::random::Instance;
use crate::{data, gemm, is_close, number, objective, proved_layer, run_layer, solve};

fn tiny_layer(positions: u64) -> Value {
    json!({
        "id": 0, "operator_type": "Conv", "equation": "O[k][ox]+=W[k][c][fx]*I[c][ix]",
        "dimension_relations": ["ix=ox+fx"], "loop_dims": ["K", "C", "OX", "FX"], "loop_sizes": [4, 2, positions, 3],
        "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
    })
}

fn tiny_hardware(scratch: &Scratch, from: &str, to: &str) -> String {
    scratch.write(
        "hardware.yaml",
        std::fs::read_to_string(data("tiny-hardware.yaml")).unwrap().replacen(from, to, 1),
    )
}

fn unroll_k() -> Value {
    json!({"D1": [["K", 2]]})
}

#[test]
fn a_prime_number_of_rows_is_padded_and_bypassed() {
    let least = |flags: &str| {
        let flags = ["--timing", "zigzag"].into_iter().chain(flags.split_whitespace()).collect_vec();
        proved_layer(
            &gemm([577, 768, 768]),
            "scratchpad",
            &json!({"D1": [["K", 16]], "D2": [["C", 12]]}),
            &flags,
        )
    };
    for (flags, energy, rows) in [
        ("--pad none", 1_218_874_204.8, None),
        ("", 992_277_465.6, Some(580)),
        ("--engine milp", 992_277_465.6, Some(580)),
        ("--pad any", 992_277_465.6, Some(580)),
        ("--pad none --even", 1_332_272_707.2, None),
        ("--pad none --bypass sum_pad", 833_943_196.8, None),
        ("--pad none --bypass global_buffer", 1_212_820_636.8, None),
        ("--pad none --bypass all", 558_989_366.4, None),
        ("--bypass all", 483_836_025.6, Some(578)),
    ] {
        let layer = least(&format!("--objective energy {flags}"))["layers"][0].take();
        assert!(is_close(number(&layer["objective"]), energy), "{flags}: {}", layer["objective"]);
        assert_eq!(layer["plan"]["padded"]["D"].as_u64(), rows, "{flags}");
        assert_eq!(
            [&layer["metrics"]["macs"], &layer["metrics"]["padded_macs"]],
            [577 * 768 * 768, rows.unwrap_or(577) * 768 * 768]
        );
    }
    assert_eq!(least("")["objective"], 1_786_400.0);
}

#[test]
fn each_freedom_gives_its_known_optimum_in_every_exact_engine() {
    let scratch = Scratch::new();
    let (tiny, small) = (data("tiny-hardware.yaml"), tiny_hardware(&scratch, "size: 256", "size: 160"));
    let energy = ["--objective", "energy"];
    let changes = [
        (6, &tiny[..], unroll_k(), &[][..], &["--bypass", "buf"][..], [87.0, 83.0]),
        (7, &tiny, unroll_k(), &energy, &["--pad", "any"], [8401.0, 6694.0]),
        (6, &small, unroll_k(), &energy, &["--even"], [6466.0, 6876.0]),
    ];
    for ((positions, hardware, unrolling, flags, change, expected), engine) in
        changes.iter().cartesian_product(["auto", "milp", "exhaustive"])
    {
        // HiGHS has only bounds on ZigZag's latency.
        if engine != "milp" || !flags.is_empty() {
            let least = |change: &[&str]| {
                let flags = [flags, change, &["--timing", "zigzag", "--engine", engine]].concat();
                number(&proved_layer(&tiny_layer(*positions), hardware, unrolling, &flags)["objective"])
            };
            assert_eq!(&[least(&[]), least(change)], expected, "{engine} {change:?}");
        }
    }
    let least = |spatial| {
        proved_layer(
            &tiny_layer(6),
            "scratchpad",
            &Value::Null,
            &["--timing", "zigzag", "--spatial", spatial],
        )
    };
    assert_eq!([&least("search")["objective"], &least("mixed")["objective"]], [12.0, 10.0]);
}

/// The instance with one dividing unrolling, and no freedom but evenness.
fn plain(seed: u64) -> Instance {
    let mut instance = Instance::middling(seed, 5);
    instance.mapping = json!({"spatial_mapping": {"D1": [], "D2": []}});
    (instance.spatial, instance.settings.pad) = (Spatial::Given, Pad::None);
    instance.settings.timing =
        [tileplan::map::Timing::Buffered, tileplan::map::Timing::Zigzag][seed as usize / 2 % 2];
    instance
}

fn least(instance: &Instance, seed: u64) -> f64 {
    let goal = [Objective::Latency, Objective::Energy][seed as usize % 2];
    objective(&solve(&instance.problem(), goal, Engine::Auto)).unwrap_or(f64::INFINITY)
}

#[test]
fn a_bypass_costs_what_the_hardware_without_that_level_does() {
    let mut gains = 0;
    for seed in 0..16 {
        let mut free = plain(seed);
        free.settings.bypass = Bypass::All;
        let pairs: Vec<(String, String)> =
            serde_json::from_value(json!(free.problem())["bypass"].take()).unwrap();
        let struck = pairs.iter().powerset().map(|skipped| {
            let mut instance = plain(seed);
            let memories = instance.hardware["memories"].as_object_mut().unwrap();
            for (name, operand) in skipped {
                let is_other = |entry: &Value| !entry.as_str().unwrap().starts_with(operand);
                memories[name]["operands"].as_array_mut().unwrap().retain(is_other);
                for port in memories[name]["ports"].as_array_mut().unwrap() {
                    port["allocation"].as_array_mut().unwrap().retain(is_other);
                }
            }
            memories.retain(|_, memory| memory["operands"] != json!([]));
            least(&instance, seed)
        });
        let (struck, found) = (struck.collect_vec(), least(&free, seed));
        let expected = struck.iter().copied().fold(f64::INFINITY, f64::min);
        assert!(is_close(found, expected), "seed {seed}: {found} for {expected}");
        gains += usize::from(expected < struck[0]);
    }
    assert!(gains > 3);
}

#[test]
fn with_any_padding_no_layer_costs_more_than_a_larger_one() {
    for seed in 0..24 {
        let mut free = plain(seed);
        free.settings.pad = Pad::Any;
        let unpadded = least(&plain(seed), seed);
        // A window's given length would have to grow too.
        if unpadded.is_infinite() || free.layer.get("pr_loop_sizes").is_some() {
            continue;
        }
        let found = least(&free, seed);
        for (dim, growth) in (0..free.layer["loop_sizes"].as_array().unwrap().len()).cartesian_product(0..4) {
            let mut larger = plain(seed);
            larger.layer["loop_sizes"][dim] = json!(number(&free.layer["loop_sizes"][dim]) as u64 + growth);
            assert!(
                found <= least(&larger, seed) * (1.0 + 1e-9),
                "seed {seed}: dimension {dim} grown by {growth}"
            );
        }
    }
}

#[test]
fn the_default_bypass_is_what_the_hardware_declares() {
    let scratch = Scratch::new();
    let hardware = tiny_hardware(&scratch, "    size: 256\n", "    size: 256\n    may_bypass: [I1, O]\n");
    let run = |more: &[&str]| {
        proved_layer(&tiny_layer(6), &hardware, &unroll_k(), &[&["--timing", "zigzag"], more].concat())
    };
    assert_eq!([&run(&[])["objective"], &run(&["--bypass", "none"])["objective"]], [83.0, 87.0]);
    assert_eq!(
        run(&["--bypass", "BUF:o, reg_w"])["layers"][0]["problem"]["bypass"],
        json!([["reg_w", "I2"], ["buf", "O"]])
    );
    assert!(
        proved_layer(
            &gemm([64; 3]),
            "scratchpad",
            &Value::Null,
            &["--bypass", "sum_pad", "--objective", "energy"]
        )["layers"][0]["notes"]
            .to_string()
            .contains("flatters")
    );
    for (list, words) in [("bfu", "no memory `bfu`"), ("dram", "top memory"), ("buf:I2", "it holds")] {
        run_layer(&tiny_layer(6), &hardware, &unroll_k(), &["--bypass", list])
            .is_refused(&["--bypass", words]);
    }
}

#[test]
fn check_refuses_what_the_problem_does_not_allow() {
    let tiny = data("tiny-hardware.yaml");
    let run = |positions, more: &[&str]| proved_layer(&tiny_layer(positions), &tiny, &unroll_k(), more);
    let refuses = |mut result: Value, field: &str, value: Value, words: &str| {
        result["layers"][0]["problem"][field] = value;
        let ran = common::check(&result).exits(1);
        assert!(format!("{}{}", ran.stdout, ran.stderr).contains(words), "{ran:?}");
    };
    refuses(run(6, &["--timing", "zigzag", "--bypass", "buf"]), "bypass", json!([]), "skips the memory buf");
    refuses(run(7, &["--objective", "energy", "--pad", "any"]), "pad", json!("rough"), "allows at most 7");
    let scratch = Scratch::new();
    let small = tiny_hardware(&scratch, "size: 256", "size: 160");
    refuses(
        proved_layer(&tiny_layer(6), &small, &unroll_k(), &["--objective", "energy"]),
        "even",
        json!(true),
        "leave it together",
    );
    let mixed = proved_layer(
        &tiny_layer(6),
        "scratchpad",
        &Value::Null,
        &["--timing", "zigzag", "--spatial", "mixed"],
    );
    refuses(mixed, "spatial", json!("search"), "not among those");
}

#[test]
fn padded_and_bypassed_plans_are_read_back() {
    let (scratch, tiny) = (Scratch::new(), data("tiny-hardware.yaml"));
    let (flags, plans) =
        (["--objective", "energy", "--pad", "any", "--bypass", "reg_w"], scratch.path("plans.yaml"));
    let run = |more: &[&str]| proved_layer(&tiny_layer(7), &tiny, &unroll_k(), &[&flags, more].concat());
    let first = run(&["--output", &plans]);
    assert!(scratch.read("plans.yaml").contains("padded"));
    assert_eq!(run(&["--evaluate", &plans])["layers"][0]["plan"], first["layers"][0]["plan"]);
}
