//! Buffers inside others: the checker and every engine meet an enumeration that works byte by byte.

use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tileplan::place::{self, Buffer, Gap, Plan, Pool, Problem};
use tileplan::{Cost, Planner, Status};

use crate::common::differential::{falsehood, meets_enumeration, options, seeds};
use crate::common::rng;

const TIMES: i64 = 5;

/// Up to three outermost buffers of a few bytes. Each inner one comes after the one that holds it.
fn generate(rng: &mut ChaCha8Rng) -> Problem {
    let (outermost, mut buffers) = (rng.random_range(2..=3), Vec::<Buffer>::new());
    for index in 0..outermost + rng.random_range(1..=4) {
        let outer = (index >= outermost).then(|| rng.random_range(0..index) / rng.random_range(1..=2));
        let size = outer
            .map_or(rng.random_range(1..=6), |outer| rng.random_range(1..=buffers[outer].size).div_ceil(2));
        let lower = rng.random_range(0..TIMES);
        let mut buffer = Buffer::new(index, lower..rng.random_range(lower + 1..=TIMES), size);
        buffer.accesses = rng.random_range(1..5);
        if let Some(outer) = outer {
            buffer = buffer.with_inside(outer, rng.random_range(0..=buffers[outer].size - size));
        }
        match rng.random_range(0..12) {
            0 | 1 => buffer.alignment = rng.random_range(2..=3),
            2 => buffer.offset = Some(rng.random_range(0..5)),
            3 | 4 => buffer.gaps.push(Gap::new(lower..lower + 1).with_window(size / 2..size)),
            _ => {}
        }
        buffers.push(buffer);
    }
    match rng.random_range(0..6) {
        0 | 1 => Problem::new(buffers).with_capacity(rng.random_range(4..12)),
        2 => Problem::new(buffers).with_pools([
            Pool::new("fast", 4.0).with_capacity(rng.random_range(3..9)),
            Pool::new("slow", 0.75).with_capacity(rng.random_range(5..12)),
        ]),
        _ => Problem::new(buffers),
    }
}

/// The definition, with a table of who owns each byte at each time.
fn is_valid(problem: &Problem, plan: &Plan) -> bool {
    let (mut family, mut owners) = (Vec::new(), std::collections::BTreeMap::new());
    problem.buffers.iter().enumerate().all(|(index, buffer)| {
        family.push(buffer.inside.as_ref().map_or(index, |inside| family[inside.buffer]));
        let (offset, pool) = (plan.offsets[index], plan.pools.get(index));
        let capacity = pool.map_or(problem.capacity, |&pool| problem.pools[pool].capacity);
        let mut used = (buffer.lower..buffer.upper).flat_map(|time| {
            let gap = buffer.gaps.iter().find(|gap| gap.lower == time);
            gap.map_or(0..buffer.size, |gap| gap.window.clone().unwrap())
                .map(move |byte| (pool, time, offset + byte))
        });
        offset % buffer.alignment == 0
            && buffer.offset.is_none_or(|pin| pin == offset)
            && capacity.is_none_or(|capacity| offset + buffer.size <= capacity)
            && used.all(|byte| *owners.entry(byte).or_insert(family[index]) == family[index])
    })
}

/// Tries every pool and offset for the outermost buffers, and holds the checker to the definition.
fn optimum(problem: &Problem, known_peak: Option<u64>) -> Option<u64> {
    let capacities = problem.pools.iter().map(|pool| pool.capacity).chain([problem.capacity, known_peak]);
    let top = capacities.flatten().max().unwrap_or(24);
    let pools = 0..problem.pools.len().max(1);
    let outermost = problem.buffers.iter().filter(|buffer| buffer.inside.is_none());
    let choices =
        outermost.map(|buffer| pools.clone().cartesian_product(0..=top.saturating_sub(buffer.size)));
    let cost = |mut places: Vec<(usize, u64)>| {
        for inside in problem.buffers.iter().filter_map(|buffer| buffer.inside.as_deref()) {
            places.push((places[inside.buffer].0, places[inside.buffer].1 + inside.offset));
        }
        let (pools, offsets) = places.into_iter().unzip();
        let plan =
            if problem.pools.is_empty() { Plan::new(offsets) } else { Plan::new(offsets).with_pools(pools) };
        let checked = problem.check(&plan);
        assert_eq!(checked.is_ok(), is_valid(problem, &plan), "{problem:?} {plan:?}");
        checked.ok()?.objective.as_u64()
    };
    choices.multi_cartesian_product().filter_map(cost).min()
}

/// The same problem with every count of bytes multiplied.
fn scaled(mut problem: Problem, unit: u64) -> Problem {
    problem.capacity = problem.capacity.map(|capacity| capacity * unit);
    for buffer in &mut problem.buffers {
        (buffer.size, buffer.alignment) = (buffer.size * unit, buffer.alignment * unit);
        buffer.offset = buffer.offset.map(|offset| offset * unit);
        buffer.inside.iter_mut().for_each(|inside| inside.offset *= unit);
        for window in buffer.gaps.iter_mut().filter_map(|gap| gap.window.as_mut()) {
            *window = window.start * unit..window.end * unit;
        }
    }
    problem
}

#[test]
fn differential_buffers_inside_others() {
    for seed in seeds(300) {
        let rng = &mut rng(seed);
        let problem =
            std::iter::repeat_with(|| generate(rng)).find(|problem| problem.validate().is_ok()).unwrap();
        let context = format!("seed {seed}, {}", serde_json::to_string(&problem).unwrap());
        let auto = place::solve(problem.clone(), &options(seed).with_work_limit(20_000)).unwrap();
        let optimum = optimum(&problem, auto.metrics.as_ref().map(|metrics| metrics.peak));
        assert_eq!(falsehood(&auto.summary, optimum.map(Cost::from)), None, "{context}");
        if !problem.pools.is_empty() {
            for engine in Problem::engines() {
                let outcome =
                    place::solve(problem.clone(), &options(seed).with_engine(engine).with_work_limit(2000));
                assert_eq!(
                    falsehood(&outcome.unwrap().summary, optimum.map(Cost::from)),
                    None,
                    "{engine}, {context}"
                );
            }
            continue;
        }
        let unit = [1, 1, 48, 1 << 36][rng.random_range(0..4)];
        if problem.capacity.is_some() {
            assert_eq!(auto.plan.is_some(), optimum.is_some(), "{context}");
            assert_ne!(auto.summary.status, Status::Unknown, "{context}");
            continue;
        }
        assert_eq!(
            (auto.summary.status, auto.summary.objective),
            (Status::Optimal, optimum.map(Cost::from)),
            "{context}"
        );
        let results = meets_enumeration(&scaled(problem, unit), place::solve, seed);
        assert_eq!(results[0].objective, optimum.map(|peak| Cost::from(peak * unit)), "{context}");
    }
}
