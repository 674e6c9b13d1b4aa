//! Every engine against plain enumeration, under both timings and every freedom.

use std::ops::Range;

use rand::RngExt;
use tileplan::map::{self, Objective, Pad, Problem, Timing};
use tileplan::{BoundBy, Engine, Outcome, Planner, Status};

use crate::common::differential::{falsehood, passes_check, seeds};
use crate::random::Instance;
use crate::{common, objective, options, solve};

/// Tilings that enumeration may cost; a problem with more is passed over.
const MOST_TILINGS: u64 = 25_000;
/// Moves of the heuristics, whose plans and bounds are only checked for truth.
const HEURISTIC_WORK: u64 = 400;

/// The seed's problem, at times with a limit on ports or latency near the least that can be met.
pub fn problem(seed: u64) -> Problem {
    use Objective::{Edp, Energy, Latency, Roofline};
    let (mut problem, rng) = (Instance::new(seed).problem(), &mut common::rng(!seed));
    let goal = [Latency, Energy, Latency, Edp, Roofline][seed as usize % 5];
    let mut near_least = |problem: &Problem, goal| {
        let mut problem = problem.clone();
        problem.objective = goal;
        let least = objective(&map::solve(problem, &options().with_work_limit(100_000)).unwrap())?;
        Some(if rng.random_bool(0.5) {
            least + rng.random_range(-1..=1) as f64
        } else {
            least * rng.random_range(0.9..1.5)
        })
    };
    match seed / 5 % 6 {
        0 => problem.max_port_cycles = near_least(&problem, Roofline).map(|cycles| cycles as u64),
        1 if goal != Roofline => problem.max_latency = near_least(&problem, Latency),
        _ => {}
    }
    problem.objective = goal;
    problem
}

/// What decides between plans of equal objective.
fn second_objective(outcome: &Outcome<Problem>) -> Option<f64> {
    let metrics = outcome.metrics.as_ref()?;
    Some(if outcome.problem.objective == Objective::Energy { metrics.latency } else { metrics.energy })
}

#[test]
fn differential_every_engine_meets_enumeration() {
    let (mut count, mut infeasible, mut stalled, mut padded, mut bypassed, mut by_highs) = (0, 0, 0, 0, 0, 0);
    for seed in seeds(500) {
        let (problem, rng) = (problem(seed), &mut common::rng(seed));
        let run = |options: tileplan::Options| map::solve(problem.clone(), &options.with_seed(seed)).unwrap();
        let truth = run(options().with_engine(Engine::Exhaustive).with_work_limit(MOST_TILINGS));
        if !matches!(truth.summary.status, Status::Optimal | Status::Infeasible) {
            continue;
        }
        let context = |found: &Outcome<Problem>| {
            let (problem, plan) = (serde_json::json!(problem), serde_json::json!(truth.plan));
            format!("seed {seed}: {:?}\nagainst {:?}\n{plan}\n{problem}", found.summary, truth.summary)
        };
        let is_true = |found: &Outcome<Problem>| {
            assert_eq!(falsehood(&found.summary, truth.summary.objective), None, "{}", context(found));
        };
        // With a token first dive, the later rounds do the work.
        for native in [run(options()), run(options().without("first-dive"))] {
            is_true(&native);
            assert_eq!(native.summary.status, truth.summary.status, "{}", context(&native));
            // Huge costs can differ by less than the tolerance for ties.
            let is_small = objective(&truth).is_some_and(|optimum| optimum < 1e9);
            let breaks_ties = is_small && problem.objective != Objective::Edp && problem.pad != Pad::Any;
            if let (true, Some(second), Some(best)) =
                (breaks_ties, second_objective(&native), second_objective(&truth))
            {
                let is_tie = objective(&native) >= objective(&truth);
                assert!(
                    !is_tie || second <= best * (1.0 + 1e-9),
                    "the tie is broken at {second}: {}",
                    context(&native)
                );
            }
        }
        let milp = run(options().with_engine(Engine::Milp));
        is_true(&milp);
        passes_check(&milp, &format!("seed {seed}"));
        let needs_latency =
            matches!(problem.objective, Objective::Latency | Objective::Edp) || problem.max_latency.is_some();
        if problem.timing == Timing::Buffered || !needs_latency {
            assert_eq!(milp.summary.status, truth.summary.status, "{}", context(&milp));
        }
        for engine in Problem::engines() {
            let is_heuristic = matches!(engine, Engine::Swap | Engine::Loma);
            let work = if is_heuristic && seed % 2 == 0 { HEURISTIC_WORK } else { rng.random_range(0..150) };
            let cut_short = run(options().with_engine(engine).with_work_limit(work));
            is_true(&cut_short);
            if engine == Engine::Auto {
                passes_check(&cut_short, &format!("seed {seed}"));
            }
        }
        count += 1;
        infeasible += usize::from(truth.plan.is_none());
        stalled += usize::from(truth.metrics.as_ref().is_some_and(|metrics| metrics.stall_cycles > 0.0));
        padded += usize::from(truth.plan.as_ref().is_some_and(|plan| !plan.padded.is_empty()));
        bypassed += usize::from(truth.plan.as_ref().is_some_and(|plan| !plan.bypassed.is_empty()));
        by_highs += usize::from(milp.summary.bound_by == Some(BoundBy::Milp));
    }
    let tally = [count, infeasible, stalled, padded, bypassed, by_highs];
    println!("compared, infeasible, stalled, padded, bypassed, proved by HiGHS: {tally:?}");
    assert!(
        seeds(500) != (0..500)
            || (infeasible > 10 && stalled > 100 && padded > 3 && bypassed > 10 && by_highs > 150),
        "{tally:?}"
    );
}

/// Past the reach of enumeration, the search with and without its rules and HiGHS check each other.
#[test]
fn differential_exact_engines_agree_on_larger_layers() {
    // These take longer, so a long run has a tenth as many.
    let Range { start, end } = seeds(300);
    for seed in start / 10..end / 10 {
        let problem = Instance::middling(seed, 7 + seed as usize % 6).problem();
        let goal =
            [Objective::Latency, Objective::Energy, Objective::Edp, Objective::Roofline][seed as usize % 4];
        let search = solve(&problem, goal, Engine::Search);
        assert!(matches!(search.summary.status, Status::Optimal | Status::Infeasible), "seed {seed}");
        let bare = options().without("dominance").without("certain-stall").without("energy-relaxation");
        for options in [options().without("first-dive"), bare, options().with_engine(Engine::Milp)] {
            let other = map::solve(search.problem.clone(), &options.with_work_limit(3_000_000)).unwrap();
            assert_eq!(falsehood(&other.summary, search.summary.objective), None, "seed {seed}");
        }
    }
}
