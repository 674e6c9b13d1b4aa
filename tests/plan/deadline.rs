//! `--max-latency`, against enumeration of every plan of every layer.

use approx::assert_relative_eq;
use itertools::{Itertools, iproduct};
use rand::RngExt;
use serde_json::json;
use tileplan::map::{self, Hardware};
use tileplan::plan::{self, Problem};
use tileplan::workload::{Settings, Workload};
use tileplan::{Engine, Options, Planner, Status};

use crate::common::{Scratch, check, check_guards, repository, rng, solved, tileplan};
use crate::networks::{BRANCHES, hardware, matmuls, planned};
use crate::onnx_text::model;

/// The distinct (latency, energy) of every unrolling, order and set of cuts that the checker accepts.
fn all_costs(problem: &map::Problem, sizes: [u64; 3]) -> Vec<(f64, f64)> {
    const DIMS: [&str; 3] = ["C", "D", "K"];
    let mut costs = Vec::new();
    for unrolled in [None, Some(0), Some(1), Some(2)] {
        let mut loops = Vec::new();
        for (dim, name) in DIMS.into_iter().enumerate() {
            let mut left = if unrolled == Some(dim) { sizes[dim].div_ceil(2) } else { sizes[dim] };
            while let Some(prime) = (2..=left).find(|prime| left % prime == 0) {
                loops.push((name, prime));
                left /= prime;
            }
        }
        let (count, spatial) = (loops.len(), Vec::from_iter(unrolled.map(|dim| (DIMS[dim], 2))));
        for order in loops.into_iter().permutations(count).unique() {
            for (o, i, w) in iproduct!(0..=count, 0..=count, 0..=count) {
                let levels = json!({"O": order.split_at(o), "I": order.split_at(i), "W": order.split_at(w)});
                let plan = json!({"spatial_mapping": {"D1": spatial}, "temporal_levels": levels});
                let checked = problem.check(&serde_json::from_value(plan).unwrap());
                costs.extend(checked.map(|checked| (checked.metrics.latency, checked.metrics.energy)));
            }
        }
    }
    undominated(costs)
}

fn undominated(mut costs: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    costs.sort_by(|a, b| a.partial_cmp(b).unwrap());
    costs.dedup_by(|later, kept| later.1 >= kept.1);
    costs
}

#[test]
fn the_least_energy_within_a_deadline_is_that_of_enumeration() {
    let (accelerator, scratch) = (Hardware::read(hardware()).unwrap(), Scratch::new());
    let options = Options::default().with_time_limit(std::time::Duration::from_secs(600));
    let (mut trades, mut open) = (0, 0);
    for seed in 0..6 {
        let mut rng = rng(seed);
        let mut shapes =
            [(); 4].map(|()| [[2, 4, 6], [3, 4, 6], [2, 4, 5]].map(|sizes| sizes[rng.random_range(0..3)]));
        shapes[3] = shapes[0];
        let file = scratch.write("net.yaml", matmuls(&shapes.map(|sizes| ("layer", sizes))));
        let mut problem =
            Problem::new(&Workload::read(file, &Settings::default()).unwrap(), &accelerator, None).unwrap();
        let fastest = plan::solve(problem.clone(), &options).unwrap();
        let front = fastest.layers.iter().zip(shapes).fold(vec![(0.0, 0.0)], |sums, (layer, sizes)| {
            undominated(
                iproduct!(sums, all_costs(&layer.problem, sizes))
                    .map(|(a, b)| (a.0 + b.0, a.1 + b.1))
                    .collect(),
            )
        });
        assert_relative_eq!(fastest.summary.objective.unwrap().as_f64(), front[0].0, max_relative = 1e-9);
        trades += front.len() - 1;

        for share in [0.0, 0.2, 0.5, 0.8, 2.0] {
            let deadline = (front[0].0 + share * (front[front.len() - 1].0 - front[0].0)).ceil();
            let least = front.iter().rfind(|costs| costs.0 <= deadline).unwrap().1;
            problem.max_latency = Some(deadline as u64);
            let exact =
                [Engine::Auto, Engine::Exhaustive].map(|engine| (options.clone().with_engine(engine), true));
            let hurried = [0, 40, 400].map(|work| (options.clone().with_work_limit(work), false));
            for (options, is_exact) in
                exact.into_iter().chain(hurried).chain([(options.clone().with_engine(Engine::Swap), false)])
            {
                let outcome = plan::solve(problem.clone(), &options).unwrap();
                let (summary, case) =
                    (&outcome.summary, format!("seed {seed}, deadline {deadline}, {options:?}"));
                assert!(
                    summary.lower_bound.is_none_or(|bound| bound.as_f64() <= least * (1.0 + 1e-9)),
                    "{case}"
                );
                assert!(
                    summary.status == Status::Optimal || (!is_exact && summary.status != Status::Infeasible),
                    "{case}"
                );
                let Some(energy) = summary.objective.map(|energy| energy.as_f64()) else { continue };
                assert!(
                    outcome.metrics.unwrap().latency <= deadline && energy >= least * (1.0 - 1e-9),
                    "{case}"
                );
                assert!(summary.status != Status::Optimal || energy <= least * (1.0 + 1e-6), "{case}");
                open += usize::from(summary.status == Status::Feasible && summary.stopped_by.is_some());
            }
        }
    }
    assert!(trades > 30 && open > 0, "{trades} trades, {open} runs with incomplete fronts");
}

#[test]
fn a_deadline_that_cannot_be_met_gets_the_least_latency() {
    let least = planned(BRANCHES, &[])["objective"].as_f64().unwrap();
    let scratch = Scratch::new();
    let (file, too_soon) = (scratch.write("net.onnx", model(BRANCHES)), (least.ceil() - 1.0).to_string());
    let flags = ["--operators", "products", "--max-latency", &too_soon, "--json"];
    let result = tileplan([&["plan", &file, "--hardware", &hardware()], &flags[..]].concat()).exits(1).json();
    assert_eq!((&result["status"], &result["objective"]), (&json!("infeasible"), &json!(null)));
    assert!(
        result["reason"].as_str().unwrap().contains(&format!("the least latency is {least} cycles")),
        "{}",
        result["reason"]
    );
    assert_eq!(
        (result["details"]["least_latency"].as_f64(), result["metrics"]["latency"].as_f64()),
        (Some(least), Some(least))
    );
    check(&result).exits(0);
    assert_eq!(planned(BRANCHES, &["--max-latency", &least.ceil().to_string()])["status"], "optimal");
}

#[test]
fn check_holds_a_plan_to_its_deadline() {
    let result = planned(BRANCHES, &["--max-latency", "1e6"]);
    assert_eq!(result["objective"], result["metrics"]["energy"]);
    assert_relative_eq!(
        result["objective"].as_f64().unwrap(),
        planned(BRANCHES, &["--objective", "energy"])["objective"].as_f64().unwrap(),
        max_relative = 1e-9
    );
    let latency = result["metrics"]["latency"].as_f64().unwrap();
    check_guards(&result, |result| result["problem"]["max_latency"] = json!(latency.ceil() as u64 - 1));
}

#[test]
fn convolutions_meet_the_optima_of_map_at_both_ends() {
    for (input, kernel) in
        [("[1,2,6,6]", "[3,2,3,3]"), ("[1,1,5,6]", "[1,1,3,3]"), ("[1,1,6,5]", "[1,1,3,3]")]
    {
        let text = format!("input x {input}; weight w {kernel}; y = Conv x w");
        let figure = |flags: &[&str], field: &str| planned(&text, flags)["metrics"][field].as_f64().unwrap();
        let loose = figure(&["--max-latency", "1e9"], "energy");
        assert_relative_eq!(loose, figure(&["--objective", "energy"], "energy"), max_relative = 1e-6);
        let tight = figure(&["--max-latency", &figure(&[], "latency").ceil().to_string()], "energy");
        assert!((loose..=figure(&[], "energy")).contains(&tight), "{text}");
    }
}

#[test]
fn the_fastest_plan_says_what_a_little_slack_saves() {
    let network = repository("tests/data/plan/faults/latency-wastes-energy.yaml");
    let run = |flags: &[&str]| {
        let command = [
            "plan",
            &network,
            "--hardware",
            "scratchpad",
            "--timing",
            "zigzag",
            "--pad",
            "none",
            "--time-limit",
            "600",
        ];
        solved(&[&command[..], flags].concat())
    };
    let (fastest, frugal) = (run(&[]), run(&["--slack", "1%"]));
    assert_eq!(
        (&fastest["objective"], &fastest["metrics"]["energy"]),
        (&json!(4_611_605.0), &json!(7_118_640_000.0))
    );
    assert!(fastest["notes"].to_string().contains("--slack 1 saves"), "{}", fastest["notes"]);
    assert_eq!(
        (&frugal["status"], &frugal["problem"]["max_latency"]),
        (&json!("optimal"), &json!(4_657_721))
    );
    assert_relative_eq!(frugal["objective"].as_f64().unwrap(), 2_704_219_008.0, max_relative = 1e-6);
    assert!(!frugal["notes"].to_string().contains("--slack"));
    check(&frugal).exits(0);
}

#[test]
fn a_deadline_that_does_not_bind_is_settled_by_the_least_energy() {
    let scratch = Scratch::new();
    let file = scratch.write("net.yaml", matmuls(&[("up", [576, 1, 1536]), ("down", [1536, 1, 576])]));
    let flags = ["plan", &file, "--hardware", "npu", "--slack", "5", "--time-limit", "600"];
    let [with, without] =
        [&[][..], &["--without", "least-energy"]].map(|more| solved(&[&flags[..], more].concat()));
    assert_eq!((&with["status"], &without["status"]), (&json!("optimal"), &json!("optimal")));
    let [energy, same] = [&with, &without].map(|result| result["objective"].as_f64().unwrap());
    assert_relative_eq!(energy, same, max_relative = 1e-6);
    assert!(with["work"].as_u64() < without["work"].as_u64());
}

#[test]
fn a_slack_from_an_unproved_latency_is_never_optimal() {
    let unproved = (0..14).filter(|power| {
        let flags =
            ["plan", "transformer-block", "--hardware", "npu", "--slack", "1000", "--time-limit", "600"];
        let result = solved(&[&flags[..], &["--work-limit", &(1 << power).to_string()]].concat());
        let is_unproved = result["notes"].to_string().contains("not proved to be the least latency");
        assert!(!is_unproved || result["status"] == "feasible", "{}", result["status"]);
        is_unproved
    });
    assert!(unproved.count() > 0);
}
