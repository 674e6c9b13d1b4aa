//! Every engine and bound against trying every offset.

use rand::RngExt;
use tileplan::place::{self, Buffer, Gap, Plan, Problem};
use tileplan::{BoundBy, Engine, Planner, Status};

use crate::common::rng;
use crate::random::Feature::*;
use crate::random::{
    CORE, buffers, collide, decorate, figures, fits, guillotine, least_peak, level_load, options, solve,
};

/// Returns whether the bound took more than a formula.
fn agrees(buffers: &[Buffer], engines: &[Engine]) -> bool {
    let (problem, optimum) = (Problem::new(buffers.to_vec()), least_peak(buffers));
    let mut was_hard = false;
    for &engine in engines {
        let context = format!("{engine} on {}", serde_json::to_string(&problem).unwrap());
        let outcome = solve(&problem, engine);
        let (Some(peak), Some(bound)) = figures(&outcome) else { panic!("no plan: {context}") };
        assert!(bound <= optimum && optimum <= peak, "{bound} <= {optimum} <= {peak}: {context}");
        let named =
            outcome.details.bottleneck.unwrap().buffers.into_iter().map(|index| buffers[index].clone());
        assert!(
            !fits(&named.collect::<Vec<_>>(), bound - 1),
            "the named buffers do not set the bound: {context}"
        );
        was_hard |= outcome.summary.bound_by != Some(BoundBy::Formula);
        if engine != Engine::Swap {
            assert_eq!(outcome.summary.status, Status::Optimal, "{context}");
            assert!(solve(&problem.clone().with_capacity(optimum), engine).plan.is_some(), "{context}");
            let tight = solve(&problem.clone().with_capacity(optimum - 1), engine);
            assert_eq!(tight.summary.status, Status::Infeasible, "{context}");
        }
    }
    was_hard
}

#[test]
fn all_engines_find_the_optimum_of_tiny_problems() {
    for (seed, feature) in
        (0..140).zip([Plain, Alignment, CommonAlignment, Pins, Gaps, Windows, All].iter().cycle())
    {
        let mut rng = rng(seed);
        let mut plain = level_load(&mut rng, 5, 5);
        plain.truncate(5);
        agrees(&decorate(&mut rng, plain, *feature), &Problem::engines());
    }
}

#[test]
fn the_search_proves_only_what_is_true() {
    for (feature, count) in
        [(Plain, 22), (Alignment, 9), (CommonAlignment, 8), (Pins, 10), (Gaps, 8), (Windows, 7), (All, 7)]
    {
        let is_hard = |&seed: &u64| {
            let mut rng = rng(seed);
            let load = rng.random_range(5..=7);
            let plain = level_load(&mut rng, count, load);
            let buffers = decorate(&mut rng, plain, feature);
            // The oracle is slow, so of the many problems that a formula settles it gets only a sample.
            let bound_by = solve(&Problem::new(buffers.clone()), Engine::Search).summary.bound_by;
            (seed < 25 || bound_by != Some(BoundBy::Formula))
                && agrees(&buffers, &[Engine::Search, Engine::Auto])
        };
        let hard = (0..500).filter(is_hard).count();
        assert!(hard >= 4, "only {hard} {feature:?} problems needed a proof by search");
    }
}

/// Too large for the oracle, so HiGHS is the witness, and these are large enough to restart and learn.
#[test]
fn the_search_agrees_with_highs_at_real_magnitudes() {
    for seed in 0..24 {
        let mut rng = rng(seed);
        let mut buffers = level_load(&mut rng, 14, 12);
        for buffer in &mut buffers {
            buffer.size = buffer.size * 40_000 + rng.random_range(0..1000) * (seed % 2);
        }
        let problem = Problem::new(buffers);
        let (search, milp) = (solve(&problem, Engine::Search), solve(&problem, Engine::Milp));
        assert_eq!(search.summary.status, Status::Optimal);
        assert_eq!(figures(&search), figures(&milp), "seed {seed}");
    }
}

#[test]
fn no_bound_passes_a_planted_optimum() {
    for seed in 0..30 {
        let mut rng = rng(seed);
        let mut buffers = guillotine(&mut rng, 150, 40);
        buffers.retain(|_| rng.random_bool(0.93));
        let outcome =
            place::solve(Problem::new(buffers), &options(Engine::Auto).with_work_limit(100_000)).unwrap();
        let (Some(peak), Some(bound)) = figures(&outcome) else { panic!("no plan") };
        assert!(bound <= 40 && peak <= 42, "seed {seed}: {bound}..{peak}");
    }
}

#[test]
fn the_checker_agrees_with_comparing_every_pair() {
    let mut verdicts = [0, 0];
    for seed in 0..2000 {
        let mut rng = rng(seed);
        let plain = level_load(&mut rng, 5, 5);
        let buffers = decorate(&mut rng, plain, Windows);
        let offsets: Vec<u64> = buffers.iter().map(|_| rng.random_range(0..25)).collect();
        let at = |index: usize| (&buffers[index], offsets[index]);
        let is_valid = (0..buffers.len()).all(|one| (0..one).all(|other| !collide(at(one), at(other))));
        assert_eq!(Problem::new(buffers).check(&Plan::new(offsets)).is_ok(), is_valid, "seed {seed}");
        verdicts[usize::from(is_valid)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}

#[test]
fn the_checker_names_each_broken_rule() {
    let buffers = [Buffer::new("a", 0..2, 4).with_alignment(4), Buffer::new("b", 1..3, 4).with_offset(8)];
    let problem = Problem::new(buffers).with_capacity(16);
    for (offsets, words) in [
        (vec![0], "1 offsets"),
        (vec![2, 8], "not a multiple of 4"),
        (vec![0, 4], "pinned to 8"),
        (vec![8, 8], "`a` and `b` overlap"),
        (vec![16, 8], "above the capacity"),
        (vec![u64::MAX - 3, 8], "64 bits"),
    ] {
        let violation = problem.check(&Plan::new(offsets)).unwrap_err().to_string();
        assert!(violation.contains(words), "{violation}");
    }
}

#[test]
fn the_optimum_can_exceed_the_max_load() {
    let aligned = [5, 3, 2].map(|size| Buffer::new(size, 0..1, size).with_alignment(4));
    for (buffers, load, peak) in [(buffers(CORE), 5, 6), (aligned.to_vec(), 10, 13)] {
        for engine in Problem::engines().into_iter().filter(|&engine| engine != Engine::Swap) {
            let outcome = solve(&Problem::new(buffers.clone()), engine);
            assert_eq!(figures(&outcome), (Some(peak), Some(peak)), "{engine}");
            assert_eq!(outcome.metrics.unwrap().max_load, load);
        }
    }
}

#[test]
fn a_small_core_certifies_a_large_problem() {
    let mut all = buffers(CORE.map(|(lower, upper, size)| (lower + 3000, upper + 3000, size * 1000)));
    let easy = level_load(&mut rng(1), 1500, 3000).into_iter();
    all.extend(easy.map(|buffer| Buffer::new("easy", buffer.lower..buffer.upper, buffer.size)));
    all.push(Buffer::new("roof", 0..4000, 7));
    let outcome = solve(&Problem::new(all), Engine::Auto);
    assert_eq!(figures(&outcome), (Some(6007), Some(6007)));
    let named = outcome.details.bottleneck.unwrap().buffers;
    assert!(named.len() >= 7 && named.iter().all(|&index| outcome.problem.buffers[index].id != "easy"));
}

#[test]
fn windows_may_interlock() {
    let a = Buffer::new("a", 0..10, 4).with_gap(Gap::new(3..7).with_window(3..4));
    for engine in Problem::engines() {
        let outcome = solve(&Problem::new([a.clone(), Buffer::new("b", 3..7, 3)]), engine);
        assert_eq!(outcome.plan.unwrap().offsets, [0, 0], "{engine}");
    }
}

#[test]
fn a_run_repeats_exactly_on_several_threads() {
    let problem = Problem::new(level_load(&mut rng(3), 400, 200));
    let options = options(Engine::Auto).with_threads(3).with_work_limit(150_000).with_seed(7);
    let plans = [0, 1].map(|_| place::solve(problem.clone(), &options).unwrap().plan.unwrap());
    assert_eq!(plans[0], plans[1]);
}

#[test]
fn a_large_plan_with_sums_near_64_bits_improves_repeatably() {
    let mut rng = rng(5);
    let buffer = |id: i64| {
        Buffer::new(id, id..id + rng.random_range(20..160), rng.random_range(1..i64::MAX as u64 / 1000))
    };
    let problem = Problem::new((0..1000).map(buffer));
    let [early, late, again] = [20_000, 500_000, 500_000].map(|work| {
        place::solve(problem.clone(), &options(Engine::Auto).with_threads(2).with_work_limit(work)).unwrap()
    });
    assert!(late.summary.objective < early.summary.objective);
    assert_eq!(late.plan, again.plan);
}

#[test]
fn every_engine_has_a_low_plan_without_time_or_work() {
    let mut rng = rng(4);
    let buffer = |id: i64| Buffer::new(id, id..id + rng.random_range(1..100), rng.random_range(1..1 << 20));
    let free: Vec<Buffer> = (0..20_000).map(buffer).collect();
    let mut pinned = free.clone();
    pinned[10_000].offset = Some(100);
    for (buffers, engine) in itertools::iproduct!([free, pinned], Problem::engines()) {
        for options in
            [options(engine).with_work_limit(0), options(engine).with_time_limit(Default::default())]
        {
            let outcome = place::solve(Problem::new(buffers.clone()), &options).unwrap();
            let (Some(peak), Some(bound)) = figures(&outcome) else { panic!("{engine}: no plan") };
            assert!(peak < bound + bound / 3, "{engine}: {peak} for a bound of {bound}");
        }
    }
}

#[test]
fn velas_triples_have_inclusive_ends_and_no_narrow_sums() {
    let options = options(Engine::Auto);
    let huge = [0, u32::MAX, u32::MAX, u32::MAX, u32::MAX, u32::MAX];
    assert_eq!(place::allocate(&huge, 0, &options).unwrap().peak, 2 * u64::from(u32::MAX));
    let core: Vec<u32> =
        CORE.iter().flat_map(|&(lower, upper, size)| [lower as u32, upper as u32 - 1, size as u32]).collect();
    let too_small = place::allocate(&core, 5, &options).unwrap();
    assert_eq!((too_small.peak, too_small.lower_bound, too_small.addresses.len()), (6, 6, 8));
    // With room to spare it stops before any proof.
    assert_eq!(place::allocate(&core, 100, &options).unwrap().lower_bound, 5);
    assert_eq!(place::allocate(&[], 0, &options).unwrap().peak, 0);
    assert!(
        place::allocate(&[0, 1], 0, &options).is_err() && place::allocate(&[5, 2, 1], 0, &options).is_err()
    );
}
