//! Proofs at magnitudes where floating point fails, and the evidence that results keep for them.

use num_integer::Integer;
use rand::RngExt;
use serde_json::json;
use tileplan::place::{self, Buffer, Gap, Pool, Price, Problem};
use tileplan::{Bandwidth, BoundBy, Engine, Status};

use crate::common::models::optimum_of_file;
use crate::common::{Scratch, repository, rng, solved, tileplan};
use crate::hostile;
use crate::random::{CORE, buffers, figures, level_load, options, solve};

const EXACT_ENGINES: [Engine; 4] = [Engine::Auto, Engine::Milp, Engine::Search, Engine::Exhaustive];

fn data(name: &str) -> String {
    repository(&format!("tests/data/place/proofs/{name}"))
}

#[test]
fn arenas_on_which_highs_errs_are_proved_to_the_byte() {
    for (name, least) in
        [("aligned-four", 738_245), ("interlocking", 24_500_483), ("aligned-six", 23_102_761)]
    {
        let problem = Problem::read(data(&format!("{name}.csv"))).unwrap();
        for engine in EXACT_ENGINES {
            assert_eq!(figures(&solve(&problem, engine)), (Some(least), Some(least)), "{name}, {engine}");
            assert!(solve(&problem.clone().with_capacity(least), engine).plan.is_some(), "{name}, {engine}");
            let too_small = solve(&problem.clone().with_capacity(least - 1), engine);
            assert_eq!(too_small.summary.status, Status::Infeasible, "{name}, {engine}");
        }
    }
}

#[test]
fn pools_on_which_highs_errs_are_proved_to_the_cycle() {
    for (name, least) in [
        ("two-pools", 59_768_836_u64),
        ("barely-fits", 197_132_349),
        ("one-cycle-apart", 22_544_429),
        ("gigabytes", 1_811_939_328),
    ] {
        let (input, pools) = (data(&format!("{name}.csv")), data(&format!("{name}.yaml")));
        for engine in EXACT_ENGINES.map(|engine| engine.to_string()) {
            let result =
                solved(&["place", &input, "--pools", &pools, "--engine", &engine, "--time-limit", "600"]);
            let found = (&result["status"], &result["objective"]);
            assert_eq!(found, (&json!("optimal"), &json!(least)), "{name}, {engine}");
        }
    }
}

#[test]
fn highs_is_credited_only_for_small_numbers() {
    for (scale, odd, by) in [(1 << 30, 0, BoundBy::Milp), (1 << 30, 1, BoundBy::Search)] {
        let arena =
            Problem::new(buffers(CORE.map(|(lower, upper, size)| (lower, upper, size * scale + odd))));
        let summary = solve(&arena, Engine::Milp).summary;
        assert_eq!((summary.status, summary.bound_by), (Status::Optimal, Some(by)));
    }
    for (scale, by) in [(100, BoundBy::Milp), (1 << 30, BoundBy::Search)] {
        let pools = [Pool::new("fast", 8.0).with_capacity(6 * scale), Pool::new("slow", 1.0)];
        let problem = Problem::new(buffers([4, 3, 2].map(|size| (0, 1, size * scale + 1)))).with_pools(pools);
        let summary = solve(&problem, Engine::Milp).summary;
        assert_eq!((summary.status, summary.bound_by), (Status::Optimal, Some(by)));
    }
}

#[test]
fn a_long_network_of_odd_gigabyte_tensors_is_proved_in_pools() {
    let mut rng = rng(0);
    let tensor = |id: i64| {
        Buffer::new(id, id..id + rng.random_range(2..5), rng.random_range(1 << 30..1 << 33))
            .with_accesses(rng.random_range(2..9))
    };
    let pools = [Pool::new("hbm", 64.0).with_capacity(9_000_000_001), Pool::new("host", 3.0)];
    let problem = Problem::new((0..200).map(tensor)).with_pools(pools);
    let outcome = place::solve(problem, &options(Engine::Auto).with_work_limit(500_000)).unwrap();
    assert_eq!((outcome.summary.status, outcome.summary.bound_by), (Status::Optimal, Some(BoundBy::Search)));
}

/// Each of the two can only lie one byte higher than the other, for terabytes.
#[test]
fn a_cycle_that_gains_one_byte_is_refuted_at_once() {
    const SIZE: u64 = 1 << 40;
    let with_windows = |id: &str, first, second| {
        let gaps = [Gap::new(0..1).with_window(first), Gap::new(1..2).with_window(second)];
        gaps.into_iter().fold(Buffer::new(id, 0..2, 2 * SIZE), Buffer::with_gap)
    };
    let one = with_windows("a", 0..SIZE + 1, SIZE..2 * SIZE);
    let other = with_windows("b", SIZE..2 * SIZE, 0..SIZE);
    for engine in EXACT_ENGINES {
        let options = options(engine).with_work_limit(10_000);
        let outcome = place::solve(Problem::new([one.clone(), other.clone()]), &options).unwrap();
        assert_eq!(figures(&outcome), (Some(4 * SIZE), Some(4 * SIZE)), "{engine}");
    }
}

/// The Lagrangian bound as `docs/design/pools.md` defines it, for buffers without gaps or pins.
fn priced_bound(problem: &Problem, prices: &[Price]) -> u64 {
    let cycles = |buffer: &Buffer, index: usize| {
        let pool = &problem.pools[index];
        let cycles =
            Bandwidth::from_per_cycle(pool.bytes_per_cycle).unwrap().cycles(buffer.size * buffer.accesses)?;
        let is_open = buffer.pool.as_ref().is_none_or(|name| *name == pool.name)
            && pool.capacity.is_none_or(|capacity| buffer.size <= capacity)
            && pool.max_cycles.is_none_or(|most| cycles <= most);
        is_open.then_some(cycles)
    };
    let weight = |buffer: &Buffer, price: &Price| match (cycles(buffer, price.pool), price.time) {
        (Some(cycles), None) => cycles,
        (Some(_), Some(time)) if (buffer.lower..buffer.upper).contains(&time) => {
            buffer.size.div_ceil(price.step)
        }
        _ => 0,
    };
    let mut total = 0_i128;
    for price in prices {
        let pool = &problem.pools[price.pool];
        let most = price.time.map_or(pool.max_cycles, |_| pool.capacity).unwrap().div_ceil(price.step);
        let unit = problem.buffers.iter().fold(0, |unit, buffer| weight(buffer, price).gcd(&unit));
        total -= i128::from(price.price) * i128::from(most - most % unit);
    }
    for buffer in &problem.buffers {
        let cost_in = |pool: usize| {
            let own = prices.iter().filter(|price| price.pool == pool);
            let charge: i128 =
                own.map(|price| i128::from(price.price) * i128::from(weight(buffer, price))).sum();
            Some((i128::from(cycles(buffer, pool)?) << 40) + charge)
        };
        total += (0..problem.pools.len()).filter_map(cost_in).min().unwrap();
    }
    (total.max(0) as u128).div_ceil(1 << 40) as u64
}

#[test]
fn the_stored_prices_give_their_bound() {
    let mut priced = 0;
    for seed in 0..600 {
        let mut rng = rng(seed);
        let magnitude = hostile::magnitude(&mut rng);
        let problem = hostile::pools(&mut rng, magnitude);
        if problem.buffers.iter().any(|buffer| buffer.offset.is_some() || !buffer.gaps.is_empty()) {
            continue;
        }
        let outcome = solve(&problem, Engine::Auto);
        if let (Some(bound), Some(cycles)) = (&outcome.details.price_bound, figures(&outcome).0) {
            assert_eq!(priced_bound(&problem, &bound.prices), bound.cycles, "seed {seed}");
            assert!(bound.cycles <= cycles, "seed {seed}");
            priced += usize::from(!bound.prices.is_empty());
        }
    }
    assert!(priced > 50, "{priced}");
}

#[test]
fn written_models_have_the_problems_optima() {
    let scratch = Scratch::new();
    let pools = scratch.write("pools.yaml", crate::pools::POOLS);
    for seed in 0..6 {
        let mut problem = level_load(&mut rng(seed), 7, 100);
        problem[0].alignment = 8;
        let input = scratch.write("in.json", serde_json::to_string(&problem).unwrap());
        let model = scratch.path(["model.lp", "model.mps"][seed as usize % 2]);
        let result = solved(&["place", &input, "--write-model", &model]);
        assert_eq!(optimum_of_file(&model).map(f64::round), result["objective"].as_f64(), "seed {seed}");
        let too_small = (result["objective"].as_u64().unwrap() - 1).to_string();
        tileplan(["place", &input, "--capacity", &too_small, "--write-model", &model]).exits(1);
        assert_eq!(optimum_of_file(&model), None, "seed {seed}");
        let result = solved(&["place", &input, "--pools", &pools, "--write-model", &model]);
        assert_eq!(optimum_of_file(&model).map(f64::round), result["objective"].as_f64(), "seed {seed}");
    }
    // These loads fit the fast pool, but the buffers cannot be packed in it.
    let input = scratch.write("in.json", serde_json::to_string(&buffers(CORE)).unwrap());
    let pools = "[{name: fast, capacity: 5, bytes_per_cycle: 2}, {name: slow, bytes_per_cycle: 1}]";
    let (pools, model) = (scratch.write("pools.yaml", pools), scratch.path("model.lp"));
    solved(&["place", &input, "--pools", &pools, "--write-model", &model]);
    assert_eq!(optimum_of_file(&model).map(f64::round), Some(16.0));
}
