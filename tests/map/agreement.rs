//! Every engine against plain enumeration.

use rand::RngExt;
use serde_json::json;
use tileplan::map::{Objective, Problem};
use tileplan::{Engine, Options, Outcome, Planner, Status};

use crate::random::Instance;
use crate::{common, is_close, objective, solve};

const OBJECTIVES: [Objective; 4] =
    [Objective::Latency, Objective::Energy, Objective::Edp, Objective::Roofline];

/// `TILEPLAN_TEST_CASES` runs more of them.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TILEPLAN_TEST_CASES").map_or(usual, |count| count.parse().unwrap())
}

/// What decides between plans of equal objective.
fn second_objective(outcome: &Outcome<Problem>) -> Option<f64> {
    let metrics = outcome.metrics.as_ref()?;
    Some(if matches!(outcome.problem.objective, Objective::Energy | Objective::Edp) {
        metrics.latency
    } else {
        metrics.energy
    })
}

#[track_caller]
fn assert_consistent(found: &Outcome<Problem>, truth: &Outcome<Problem>, must_prove: bool, seed: u64) {
    let context = || {
        format!(
            "seed {seed}: {:?}\nagainst {:?}\n{}\n{}",
            found.summary,
            truth.summary,
            json!(truth.plan),
            json!(truth.problem)
        )
    };
    let Some(optimum) = objective(truth) else {
        assert!(
            found.plan.is_none() && (!must_prove || found.summary.status == Status::Infeasible),
            "{}",
            context()
        );
        return;
    };
    assert!(
        found.summary.lower_bound.is_some_and(|bound| bound.as_f64() <= optimum * (1.0 + 1e-9)),
        "{}",
        context()
    );
    assert!(objective(found).is_none_or(|value| value >= optimum * (1.0 - 1e-9)), "{}", context());
    if must_prove {
        assert!(
            found.summary.status == Status::Optimal && is_close(objective(found).unwrap(), optimum),
            "{}",
            context()
        );
    }
}

#[test]
fn every_engine_agrees_with_enumeration() {
    let (mut solved, mut infeasible, mut stalled) = (0, 0, 0);
    for seed in seeds(400) {
        let (mut problem, rng) = (Instance::new(seed).problem(), &mut common::rng(!seed));
        let goal = OBJECTIVES[[0, 1, 0, 2, 3][seed as usize % 5]];
        if let (true, Some(least)) =
            (rng.random_bool(0.25), objective(&solve(&problem, Objective::Roofline, Engine::Search)))
        {
            problem.max_port_cycles = Some((least * rng.random_range(0.9..1.5)) as u64);
        }
        let truth = solve(&problem, goal, Engine::Exhaustive);
        solved += usize::from(truth.summary.status == Status::Optimal);
        infeasible += usize::from(truth.summary.status == Status::Infeasible);
        stalled += usize::from(truth.metrics.as_ref().is_some_and(|metrics| metrics.stall_cycles > 0.0));
        for engine in Problem::engines()
            .into_iter()
            .filter(|&engine| engine != Engine::Exhaustive && (engine != Engine::Swap || seed % 7 == 0))
        {
            let found = solve(&problem, goal, engine);
            let is_native = matches!(engine, Engine::Auto | Engine::Search);
            let is_linear = engine == Engine::Milp && matches!(goal, Objective::Energy | Objective::Roofline);
            assert_consistent(&found, &truth, is_native || is_linear, seed);
            if let (true, Some(second), Some(best)) =
                (is_native && goal != Objective::Edp, second_objective(&found), second_objective(&truth))
            {
                assert!(
                    second <= best * (1.0 + 1e-9),
                    "seed {seed}: the tie is broken at {second}, not {best}"
                );
            }
        }
        // A run that is cut short has a sound bound too.
        for engine in [Engine::Search, Engine::Milp] {
            let options = Options::default().with_engine(engine).with_work_limit(rng.random_range(0..120));
            assert_consistent(
                &tileplan::map::solve(truth.problem.clone(), &options).unwrap(),
                &truth,
                false,
                seed,
            );
        }
    }
    assert!(
        solved > 200 && infeasible > 10 && stalled > 100,
        "{solved} solved, {infeasible} infeasible, {stalled} stalled"
    );
}

#[test]
fn more_capacity_never_raises_the_least_energy() {
    let mut lowered = 0;
    for seed in seeds(300) {
        let mut instance = Instance::new(seed);
        let small = instance.problem();
        instance.spatial = tileplan::map::Spatial::Given;
        // The same unrolling, though more room would allow a wider one.
        instance.mapping["spatial_mapping"] = json!(small)["spatial_mappings"][0].take();
        let least = |instance: &Instance| {
            objective(&solve(&instance.problem(), Objective::Energy, Engine::Auto)).unwrap_or(f64::INFINITY)
        };
        let before = least(&instance);
        let memories = instance.hardware["memories"].as_object_mut().unwrap();
        let count = memories.len();
        let memory = memories.values_mut().nth(seed as usize % count).unwrap();
        memory["size"] = json!(memory["size"].as_u64().unwrap() * 3);
        let after = least(&instance);
        assert!(after <= before * (1.0 + 1e-12), "seed {seed}: {before} became {after}");
        lowered += usize::from(after < before);
    }
    assert!(lowered > 10);
}
