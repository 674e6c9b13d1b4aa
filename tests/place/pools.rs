//! Several memories.

use rand::RngExt;
use serde_json::json;
use tileplan::place::{Buffer, Pool, Problem};
use tileplan::{Bandwidth, Engine, Planner, Status};

use crate::common::{Scratch, check_guards, rng, solved, tileplan};
use crate::random::{CORE, Feature, buffers, decorate, figures, fits, level_load, solve};

const BUFFERS: &str = "id,lower,upper,size\na,0,2,40\nb,1,3,48\nc,2,4,40\n";
pub const POOLS: &str =
    "- {name: sram, capacity: 64, bytes_per_cycle: 16}\n- {name: dram, bytes_per_cycle: 2.3}\n";

/// Tries every choice of pools, and in each pool every offset.
fn fewest_cycles(problem: &Problem) -> Option<u64> {
    let count = problem.pools.len();
    let cost_of = |code: usize| {
        let of_pool = |(index, pool): (usize, &Pool)| {
            let is_here = |&(position, _): &(u32, &Buffer)| code / count.pow(position) % count == index;
            let mut members: Vec<Buffer> =
                (0..).zip(&problem.buffers).filter(is_here).map(|member| member.1.clone()).collect();
            for buffer in &mut members {
                buffer.alignment = num_integer::lcm(buffer.alignment, pool.alignment);
            }
            let rate = Bandwidth::from_per_cycle(pool.bytes_per_cycle).unwrap();
            let cycles: u64 =
                members.iter().map(|buffer| rate.cycles(buffer.size * buffer.accesses).unwrap()).sum();
            let is_valid =
                members.iter().all(|buffer| buffer.pool.as_ref().is_none_or(|name| *name == pool.name))
                    && pool.max_cycles.is_none_or(|most| cycles <= most)
                    && fits(&members, pool.capacity.unwrap_or(100));
            is_valid.then_some(cycles)
        };
        problem.pools.iter().enumerate().map(of_pool).sum::<Option<u64>>()
    };
    (0..count.pow(problem.buffers.len() as u32)).filter_map(cost_of).min()
}

fn random_problem(seed: u64) -> Problem {
    let mut rng = rng(seed);
    let mut plain = level_load(&mut rng, 6, 7);
    plain.truncate(6);
    let feature = [Feature::Plain, Feature::Alignment, Feature::Pins, Feature::All][seed as usize % 4];
    let mut buffers = decorate(&mut rng, plain, feature);
    let mut pools =
        vec![Pool::new("slow", 0.7), Pool::new("fast", 4.0).with_capacity(rng.random_range(3..8))];
    pools[1].alignment = rng.random_range(1..=2);
    pools.extend(rng.random_bool(0.3).then(|| Pool::new("middle", 1.5).with_capacity(3)));
    pools[0].capacity = rng.random_bool(0.3).then(|| rng.random_range(2..8));
    pools[seed as usize % 2].max_cycles = rng.random_bool(0.3).then(|| rng.random_range(5..40));
    for buffer in &mut buffers {
        buffer.accesses = rng.random_range(0..6);
        buffer.size *= u64::from(!buffer.gaps.is_empty() || rng.random_bool(0.95));
        buffer.pool = rng.random_bool(0.1).then(|| pools[rng.random_range(0..2)].name.clone());
    }
    Problem::new(buffers).with_pools(pools)
}

#[test]
fn all_engines_agree_with_trying_everything() {
    let mut infeasible = 0;
    for seed in 0..120 {
        let problem = random_problem(seed);
        let optimum = fewest_cycles(&problem);
        infeasible += usize::from(optimum.is_none());
        for engine in Problem::engines() {
            let (outcome, context) = (solve(&problem, engine), format!("{engine}, seed {seed}"));
            let (cycles, bound) = figures(&outcome);
            if engine == Engine::Swap {
                let ordered = |cost: Option<u64>| cost.unwrap_or(u64::MAX);
                assert!(
                    ordered(bound) <= ordered(optimum) && ordered(optimum) <= ordered(cycles),
                    "{context}"
                );
            } else {
                let status = if optimum.is_some() { Status::Optimal } else { Status::Infeasible };
                assert_eq!((outcome.summary.status, cycles), (status, optimum), "{context}");
            }
        }
    }
    assert!((5..60).contains(&infeasible), "{infeasible}");
}

#[test]
fn packing_decides_where_the_loads_alone_would_fit() {
    let pools = [Pool::new("fast", 2.0).with_capacity(5), Pool::new("slow", 1.0)];
    let problem = Problem::new(buffers(CORE)).with_pools(pools);
    for engine in [Engine::Auto, Engine::Milp, Engine::Search, Engine::Exhaustive] {
        assert_eq!(figures(&solve(&problem, engine)), (Some(16), Some(16)), "{engine}");
    }
}

#[test]
fn pins_that_overlap_go_to_different_pools() {
    let buffers = ["a", "b"].map(|id| Buffer::new(id, 0..2, 8).with_offset(0));
    let problem = Problem::new(buffers).with_pools([Pool::new("fast", 16.0), Pool::new("slow", 1.0)]);
    for engine in Problem::engines() {
        assert_eq!(figures(&solve(&problem, engine)).0, Some(17), "{engine}");
    }
}

#[test]
fn the_command_chooses_pools_and_writes_them() {
    let scratch = Scratch::new();
    let (input, pools) = (scratch.write("in.csv", BUFFERS), scratch.write("pools.yaml", POOLS));
    let [table, picture] = ["out.csv", "out.svg"].map(|name| scratch.path(name));
    let result = solved(&["place", &input, "--pools", &pools, "--output", &table, "--output", &picture]);
    assert_eq!((&result["objective"], &result["unit"]), (&json!(52), &json!("cycles")));
    assert_eq!(result["plan"]["pools"], json!([0, 1, 0]));
    assert_eq!(
        scratch.read("out.csv"),
        "id,lower,upper,size,pool,offset\na,0,2,40,sram,0\nb,1,3,48,dram,0\nc,2,4,40,sram,0\n"
    );
    assert!(scratch.read("out.svg").contains("dram"));
    check_guards(&result, |result| result["plan"]["pools"][1] = json!(7));
    tileplan(["compare", "place", &input, "--pools", &pools]).exits(0);
}

#[test]
fn bad_pools_are_refused() {
    let scratch = Scratch::new();
    let input = scratch.write("in.csv", BUFFERS);
    for (text, words) in [
        ("- {name: a, capacty: 4, bytes_per_cycle: 1}", "capacty"),
        ("- {name: a, bytes_per_cycle: 0}", "positive"),
        ("- {name: a, bytes_per_cycle: 1, alignment: 0}", "alignment"),
        ("- {name: a, bytes_per_cycle: 1}\n- {name: a, bytes_per_cycle: 2}", "two pools"),
        ("[]", "list of pools"),
    ] {
        tileplan(["place", &input, "--pools", &scratch.write("pools.yaml", text)])
            .is_refused(&["pools.yaml", words]);
    }
    let pools = scratch.write("pools.yaml", POOLS);
    tileplan(["place", &input, "--pools", &pools, "--capacity", "9"]).is_refused(&["--capacity"]);
    let misnamed = scratch.write("in.csv", "id,lower,upper,size,pool\na,0,1,1,srma\n");
    tileplan(["place", &misnamed, "--pools", &pools]).is_refused(&["line 2", "`sram`"]);
}
