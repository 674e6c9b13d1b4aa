//! Seeded properties: the engines against the reference enumeration, and against each other.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use tileplan::partition::{
    self, Convolution, DataType, FieldDimension, Objective, Problem, TileOrder, Vertices,
};
use tileplan::{Engine, Options, Outcome, Planner, Status};

use crate::common::rng;
use crate::reference::{Figures, all_plans, most_temp_bytes};
use crate::{objective, on, solve};

pub fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// With sizes up to about `scale` times the smallest, and no limits.
pub fn random_problem(rng: &mut ChaCha8Rng, scale: u64, tiles: &[u64]) -> Problem {
    let channels = |rng: &mut ChaCha8Rng| 1 + rng.random_range(0..40 * scale) / pick(rng, &[1, 1, 8]);
    let (inputs, outputs) = (channels(rng), channels(rng));
    let (inputs, outputs) = pick(
        rng,
        &[(inputs, outputs), (inputs, outputs), (inputs, outputs), (1, 1), (inputs.min(3), outputs.min(20))],
    );
    let layer = if rng.random_bool(0.4) {
        Convolution::matmul(channels(rng), inputs, outputs)
    } else {
        let rank = pick(rng, &[1, 2, 2, 2, 3]);
        let field = (0..rank).map(|_| {
            let (output, stride) =
                (rng.random_range(1..=4 + 6 * scale / (rank * rank)), pick(rng, &[1, 1, 1, 2, 3]));
            let mut dimension = FieldDimension::new(1, output, pick(rng, &[1, 1, 2, 3, 5]), stride);
            dimension.dilation = pick(rng, &[1, 1, 2]);
            let reach = (output - 1) * stride + (dimension.kernel - 1) * dimension.dilation + 1;
            dimension.input = reach.saturating_sub(pick(rng, &[0, 0, 2])).max(1);
            dimension
        });
        let field = field.collect();
        Convolution::new(pick(rng, &[1, 1, 2, 5]), inputs, outputs, field)
    };
    let mut problem = on(pick(rng, &["mk1", "mk2"]), layer.with_groups(pick(rng, &[1, 1, 1, 3, 8, 20])));
    (problem.dtype, problem.partials) = pick(
        rng,
        &[(DataType::F16, DataType::F16), (DataType::F16, DataType::F32), (DataType::F32, DataType::F32)],
    );
    problem.tile_order = pick(rng, &[TileOrder::Standard, TileOrder::Standard, TileOrder::FcBackward]);
    problem.target.tiles = pick(rng, tiles);
    problem.target.exchange_bytes_per_cycle = pick(rng, &[4.0, 4.0, 2.3, 0.01, 64.0, 1e9]);
    problem.target.tiles_per_bus = pick(rng, &[1, 2, 2, 3, 4]);
    problem.target.workers_per_tile = pick(rng, &[6, 6, 1, 8]);
    (problem.memory_limit_bytes, problem.resident) = (None, false);
    problem.vertices = pick(rng, &[Vertices::All, Vertices::All, Vertices::All, Vertices::Amp]);
    problem
}

/// Sets an objective, and limits at and around the figures of the best plans, so that they bind.
pub fn constrain(problem: &mut Problem, rng: &mut ChaCha8Rng) {
    let best = |objective| {
        let mut problem = problem.clone();
        problem.objective = objective;
        solve(&problem, Engine::Auto).metrics.unwrap()
    };
    let (fastest, smallest) = (best(Objective::Cycles), best(Objective::Memory));
    let mut between = |least: u64, most: u64| {
        let inside = rng.random_range(least..=most);
        pick(rng, &[least - 1, least, inside, inside, inside, most.max(least + 1) - 1, most, 4 * most])
    };
    problem.memory_limit_bytes = Some(between(smallest.temp_bytes, fastest.temp_bytes));
    let (max_cycles, room) =
        (between(fastest.cycles, smallest.cycles), between(smallest.temp_bytes, fastest.temp_bytes));
    if rng.random_bool(0.3) {
        let mut resident = problem.clone();
        (resident.resident, resident.memory_limit_bytes, resident.target.bytes_per_tile) =
            (true, None, 1 << 40);
        resident.target.bytes_per_tile = ((1 << 40) - most_temp_bytes(&resident) + room).clamp(1, 1 << 40);
        *problem = resident;
    }
    problem.objective =
        pick(rng, &[Objective::Cycles, Objective::Cycles, Objective::Memory, Objective::Tiles]);
    problem.max_cycles =
        (problem.objective == Objective::Tiles || rng.random_bool(0.2)).then_some(max_cycles);
}

/// The objective, then the second objective.
fn rank(problem: &Problem, [cycles, bytes, tiles]: Figures) -> [u64; 2] {
    match problem.objective {
        Objective::Cycles => [cycles, bytes],
        Objective::Memory => [bytes, cycles],
        _ => [tiles, cycles],
    }
}

fn rank_of(outcome: &Outcome<Problem>) -> Option<[u64; 2]> {
    outcome.metrics.as_ref().map(|m| rank(&outcome.problem, [m.cycles, m.temp_bytes, m.tiles]))
}

#[track_caller]
fn assert_sound(outcome: &Outcome<Problem>, optimum: Option<[u64; 2]>, is_exact: bool) {
    let (summary, problem) = (&outcome.summary, serde_json::to_string(&outcome.problem).unwrap());
    let context = format!("{} on {problem}", summary.engine);
    if is_exact {
        assert_eq!(rank_of(outcome), optimum, "{context}");
        assert_eq!(summary.status, optimum.map_or(Status::Infeasible, |_| Status::Optimal), "{context}");
    }
    let Some(optimum) = optimum else {
        return assert!(outcome.plan.is_none(), "{context}");
    };
    assert!(summary.lower_bound.expect(&context).as_u64().unwrap() <= optimum[0], "{context}");
    assert!(rank_of(outcome).is_none_or(|rank| rank >= optimum), "{context}");
}

#[test]
fn every_engine_agrees_with_the_reference() {
    let mut infeasible = 0;
    for seed in 0..150 {
        let rng = &mut rng(seed);
        let mut problem = random_problem(rng, 8, &[1, 2, 4, 7, 16, 30, 64]);
        constrain(&mut problem, rng);
        let plans = all_plans(&problem);
        let is_fast = |plan: &&Figures| problem.max_cycles.is_none_or(|most| plan[0] <= most);
        let is_small = |plan: &&Figures| plan[1] <= most_temp_bytes(&problem);
        let optimum = plans.iter().filter(is_fast).filter(is_small).map(|&plan| rank(&problem, plan)).min();
        infeasible += usize::from(optimum.is_none());
        for engine in Problem::engines() {
            let outcome = solve(&problem, engine);
            assert_sound(&outcome, optimum, engine != Engine::Swap);
            if outcome.summary.status == Status::Infeasible && most_temp_bytes(&problem) > 0 {
                let least = plans.iter().filter(is_fast).map(|plan| plan[1]).min();
                assert_eq!(outcome.details.least_temp_bytes, least, "seed {seed}");
                assert!(least.is_none_or(|least| {
                    outcome.summary.reason.unwrap().contains(&format!(" {least} bytes"))
                }));
            }
        }
    }
    assert!((12..75).contains(&infeasible), "{infeasible} cases are infeasible");
}

#[test]
fn milp_and_search_equal_exhaustive_on_whole_chips() {
    for seed in 1000..1020 {
        let rng = &mut rng(seed);
        let scale = pick(rng, &[10, 30, 60]);
        let mut problem = random_problem(rng, scale, &[200, 1216, 1472]);
        constrain(&mut problem, rng);
        let optimum = rank_of(&solve(&problem, Engine::Exhaustive));
        assert_sound(&solve(&problem, Engine::Search), optimum, true);
        assert_sound(&solve(&problem, Engine::Milp), optimum, true);
    }
}

#[test]
fn a_run_cut_short_is_sound_and_repeats() {
    for seed in 2000..2030 {
        let rng = &mut rng(seed);
        let mut problem = random_problem(rng, 8, &[16, 64]);
        constrain(&mut problem, rng);
        let optimum = rank_of(&solve(&problem, Engine::Exhaustive));
        for (engine, work) in itertools::iproduct!(Problem::engines(), [0, 3, 100]) {
            let options = Options::default().with_engine(engine).with_work_limit(work).with_seed(seed);
            let [first, second] = [(); 2].map(|()| partition::solve(problem.clone(), &options).unwrap());
            assert_sound(&first, optimum, false);
            assert_eq!(first.plan, second.plan);
        }
    }
}

#[test]
fn the_front_is_every_unbeaten_plan_and_each_proportion_selects_its_own() {
    for seed in 3000..3060 {
        let mut problem = random_problem(&mut rng(seed), 8, &[4, 16, 64]);
        let mut plans = all_plans(&problem);
        plans.sort_by_key(|plan| (plan[1], plan[0]));
        plans.retain(|plan| plan[1] <= problem.target.bytes_per_tile);
        plans.dedup_by(|later, kept| later[0] >= kept[0]);

        problem.front = true;
        let details = solve(&problem, Engine::Auto).details;
        assert!(details.is_front_complete);
        let found = details.front.iter().map(|point| [point.metrics.cycles, point.metrics.temp_bytes]);
        assert!(found.eq(plans.iter().map(|plan| [plan[0], plan[1]])), "seed {seed}");
        problem.front = false;
        for point in details.front {
            let limited = problem.clone().with_memory_proportion(point.memory_proportion).unwrap();
            let selected = solve(&limited, Engine::Auto).metrics.unwrap();
            assert_eq!(
                (selected.cycles, selected.temp_bytes),
                (point.metrics.cycles, point.metrics.temp_bytes)
            );
            assert_eq!(limited.check(&point.plan).unwrap().metrics, point.metrics);
        }
    }
}

#[test]
fn more_memory_or_more_tiles_never_costs_cycles() {
    for seed in 4000..4040 {
        let mut problem = random_problem(&mut rng(seed), 30, &[64, 1472]);
        let cycles = |problem: &Problem| objective(&solve(problem, Engine::Auto)).unwrap_or(u64::MAX);
        let by_memory = [0.002, 0.01, 0.03, 0.1, 0.6, 1.0]
            .map(|share| cycles(&problem.clone().with_memory_proportion(share).unwrap()));
        problem.memory_limit_bytes = Some(100_000);
        let by_tiles = [1, 2, 3, 17, 100, 101, 1472].map(|tiles| {
            problem.target.tiles = tiles;
            cycles(&problem)
        });
        assert!(by_memory.iter().rev().is_sorted() && by_tiles.iter().rev().is_sorted(), "seed {seed}");
    }
}

#[test]
fn pins_only_remove_candidates() {
    for seed in 5000..5060 {
        let rng = &mut rng(seed);
        let free = random_problem(rng, 8, &[16, 64]);
        let mut smallest = free.clone();
        smallest.objective = Objective::Memory;
        let donor = solve(&smallest, Engine::Auto).plan.unwrap();
        let mut pins = serde_json::to_value(&donor).unwrap();
        pins.as_object_mut().unwrap().retain(|_, _| rng.random_bool(0.4));
        let mut pinned = free.clone();
        pinned.constraints = serde_json::from_value(pins.clone()).unwrap();

        let outcome = solve(&pinned, Engine::Exhaustive);
        let plan = serde_json::to_value(&outcome.plan).unwrap();
        assert!(pins.as_object().unwrap().iter().all(|(name, pin)| &plan[name] == pin), "seed {seed}");
        let range = objective(&solve(&free, Engine::Auto))..=pinned.check(&donor).unwrap().objective.as_u64();
        assert!(range.contains(&objective(&outcome)), "seed {seed}");
        for engine in Problem::engines() {
            assert_sound(&solve(&pinned, engine), rank_of(&outcome), engine != Engine::Swap);
        }
    }
}

/// Tests are built with overflow checks, so a product that wrapped would panic.
#[test]
fn no_product_wraps_at_the_limits() {
    let shapes = [(31, 13, 8), (0, 31, 21), (0, 22, 30), (17, 17, 18), (22, 4, 26)];
    for ((m, k, n), (workers, units), tiles) in
        itertools::iproduct!(shapes, [(1, 1), (64, 1), (64, 256)], [1, 3, 1 << 12])
    {
        let mut problem = on("mk2", Convolution::matmul(1 << m, 1 << k, 1 << n));
        (problem.dtype, problem.memory_limit_bytes, problem.resident) = (DataType::F32, None, false);
        problem.vertices = Vertices::Amp;
        (problem.target.exchange_bytes_per_cycle, problem.target.tiles) = (0.01, tiles);
        (problem.target.workers_per_tile, problem.target.conv_units.f32) = (workers, vec![units]);
        // Padding to 256 units takes some shapes past the limit.
        if let Err(error) = problem.validate() {
            assert_eq!((error.kind(), units), (tileplan::ErrorKind::Limit, 256));
            continue;
        }
        for engine in [Engine::Auto, Engine::Exhaustive, Engine::Swap] {
            let outcome = partition::solve(
                problem.clone(),
                &Options::default().with_engine(engine).with_work_limit(5000),
            );
            assert!(objective(&outcome.unwrap()).unwrap() > (1 << 52) / 256 / tiles);
        }
    }
}
