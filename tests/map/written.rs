//! The models of `--write-model`, read back and solved.

use serde_json::{Value, json};
use tileplan::map::{Objective, Timing};

use crate::common::models::optimum_of_file;
use crate::common::{self, Scratch};
use crate::random::Instance;
use crate::{data, gemm, number, run_layer};

#[track_caller]
fn assert_same(optimum: Option<f64>, result: &Value, context: &str) {
    assert_eq!(result["status"], "optimal", "{context}");
    let is_same = |optimum| approx::relative_eq!(optimum, number(&result["objective"]), max_relative = 1e-7);
    assert!(optimum.is_some_and(is_same), "{context}: {optimum:?} for {}", result["objective"]);
}

#[test]
fn a_written_model_has_the_problems_optimum() {
    let scratch = Scratch::new();
    for seed in 0..24 {
        let Instance { layer, hardware, mut mapping, settings, .. } = Instance::middling(seed, 4);
        mapping["name"] = json!("default");
        let files = [json!([layer]), hardware, json!([mapping])].map(|file| file.to_string());
        let [layer, hardware, mapping] =
            [0, 1, 2].map(|index| scratch.write(&format!("{index}.yaml"), &files[index]));
        let goal =
            [Objective::Latency, Objective::Energy, Objective::Roofline][seed as usize % 3].to_string();
        let model = scratch.path(["model.lp", "model.mps"][seed as usize % 2]);
        let mut arguments =
            vec!["map", &layer, "--hardware", &hardware, "--mapping", &mapping, "--objective", &goal];
        arguments.extend(["--time-limit", "600"]);
        arguments.extend(settings.even.then_some("--even"));
        arguments.extend(if seed % 5 == 0 { &["--bypass", "all"][..] } else { &[] });
        if common::tileplan(&arguments).code == 0 {
            let result = common::solved(&[&arguments[..], &["--write-model", &model]].concat());
            assert_same(optimum_of_file(&model), &result, &format!("seed {seed}"));
        }
    }
}

#[test]
fn a_large_model_keeps_the_optimum_over_all_unrollings_and_paddings() {
    let scratch = Scratch::new();
    let model = scratch.path("model.lp");
    for flags in [&["--objective", "energy", "--spatial", "search"][..], &["--slack", "1"], &[]] {
        let result = run_layer(
            &gemm([197, 48, 64]),
            "scratchpad",
            &Value::Null,
            &[flags, &["--write-model", &model]].concat(),
        );
        assert_same(optimum_of_file(&model), &result.exits(0).json(), &flags.join(" "));
    }
}

#[test]
fn a_model_that_is_not_the_problem_gets_a_note_and_one_cut_short_is_not_written() {
    let (scratch, hardware) = (Scratch::new(), data("tiny-hardware.yaml"));
    let model = scratch.path("model.lp");
    let run = |more: &[&str]| {
        run_layer(&gemm([4, 4, 6]), &hardware, &Value::Null, &[more, &["--write-model", &model]].concat())
    };
    run(&["--work-limit", "3"]).is_refused(&["no integer model"]);
    assert!(!std::path::Path::new(&model).exists());
    for flags in [["--objective", "edp"], ["--timing", &Timing::Zigzag.to_string()]] {
        assert!(run(&flags).exits(0).stderr.contains("the written model"), "{flags:?}");
    }
}
