//! The observers, the ranking and the schedulers, through the library.

use tileplan::schedule::{self, Class, CostFunction, Instruction, Peek, Problem, Scheduler, Stream};
use tileplan::{Engine, Options};

use crate::{compiled, gfx90a, plan, typed};

fn order(problem: &Problem, scheduler: Scheduler, cost: CostFunction, seed: u64) -> Vec<usize> {
    let mut problem = problem.clone();
    (problem.scheduler, problem.cost) = (scheduler, cost);
    let options = Options::default().with_engine(Engine::Greedy).with_seed(seed);
    schedule::solve(problem, &options).unwrap().plan.unwrap().order
}

/// The first stream's status after an order.
fn peek_after(problem: &Problem, digits: &str) -> Peek {
    let prepared = problem.prepare_merge().unwrap();
    let mut merger = prepared.merger();
    for stream in plan(digits).order {
        merger.issue(stream).unwrap();
    }
    merger.peek(0).unwrap()
}

#[test]
fn with_a_uniform_cost_both_ranking_schedulers_are_sequential() {
    let problem = compiled("gfx90a");
    let sequential = order(&problem, Scheduler::Sequential, CostFunction::None, 0);
    assert!(sequential.is_sorted());
    assert_eq!(order(&problem, Scheduler::Priority, CostFunction::Uniform, 0), sequential);
    assert_eq!(order(&problem, Scheduler::Cooperative, CostFunction::Uniform, 0), sequential);
}

#[test]
fn the_random_scheduler_follows_its_seed() {
    let random = |seed| order(&compiled("gfx942"), Scheduler::Random, CostFunction::None, seed);
    assert_eq!(random(1), random(1));
    assert_ne!(random(1), random(2));
}

#[test]
fn a_held_run_is_one_turn() {
    let problem = typed(&["s_add_u32 s0, s0, 1\nv_nop\ns_addc_u32 s1, s1, 0\nv_nop", "v_nop\nv_nop"]);
    assert_eq!(order(&problem, Scheduler::RoundRobin, CostFunction::None, 0), [0, 0, 0, 1, 0, 1]);
    let prepared = problem.prepare_merge().unwrap();
    let mut merger = prepared.merger();
    merger.issue(0).unwrap();
    assert_eq!(merger.holder(), Some(0));
    assert!(merger.issue(1).unwrap_err().to_string().contains("hold"));
}

#[test]
fn the_ranking_breaks_ties_by_index_and_skips_finished_streams() {
    let problem = typed(&["v_nop", "s_mov_b32 s0, 0", "v_nop", "v_nop"]);
    let prepared = problem.prepare_merge().unwrap();
    let mut merger = prepared.merger();
    merger.issue(2).unwrap();
    let ranking = merger.ranking(CostFunction::LinearWeighted).unwrap();
    assert_eq!(ranking.iter().map(|ranked| ranked.stream).collect::<Vec<_>>(), [0, 3, 1]);
    assert!(merger.ranking(CostFunction::None).is_err());
    assert!(merger.issue(2).is_err() && merger.issue(4).is_err() && merger.peek(4).is_none());
}

#[test]
fn waits_count_the_operations_of_all_streams() {
    let reader = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1";
    let writes = typed(&[reader, &"ds_write_b32 v8, v9\n".repeat(20)]);
    let peek = peek_after(&writes, "1011");
    assert_eq!((peek.wait.lgkm, peek.wait.vm, peek.queue_length.lgkm), (Some(2), None, 2));
    assert_eq!(peek_after(&writes, &format!("0{}", "1".repeat(20))).wait.lgkm, Some(15));
    for unordered in ["s_load_dword s0, s[2:3], 0", "flat_store_dword v[8:9], v7"] {
        assert_eq!(peek_after(&typed(&[reader, unordered]), "01").wait.lgkm, Some(0));
    }
    assert_eq!(peek_after(&typed(&[reader, reader]), "011").wait.lgkm, None);
}

#[test]
fn a_stall_is_the_time_until_the_resource_has_room() {
    let peek = peek_after(&typed(&[&"ds_write_b32 v0, v1\n".repeat(5)]), "0000");
    assert_eq!((peek.stall_cycles, peek.queue_length.lgkm), (16, 5));
}

#[test]
fn a_barrier_without_a_wait_is_free_except_under_the_simple_cost() {
    let mut problem = typed(&["s_barrier\nds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\ns_barrier"]);
    problem.weights.simple.is_scontrol = 7.0;
    let prepared = problem.prepare_merge().unwrap();
    let mut merger = prepared.merger();
    assert_eq!(merger.ranking(CostFunction::LinearWeighted).unwrap()[0].cost, 0.0);
    assert_eq!(merger.ranking(CostFunction::LinearWeightedSimple).unwrap()[0].cost, 7.0);
    merger.issue(0).and_then(|_| merger.issue(0)).unwrap();
    let cost = merger.ranking(CostFunction::LinearWeighted).unwrap()[0].cost;
    approx::assert_relative_eq!(cost, 16.0 * 57.427897 + 1126.0097 + 52.20563, epsilon = 1e-9);
}

#[test]
fn allocations_are_observed_and_running_out_is_avoided() {
    let vectors = |allocated, freed| {
        let mut instruction = Instruction::new(Class::Valu, "", "").unwrap();
        (instruction.allocates.vector, instruction.frees.vector) = (allocated, freed);
        instruction
    };
    let greedy_for_room = || Stream::new("large", vec![vectors(200, 0), vectors(0, 0), vectors(0, 200)]);
    let problem = Problem::new(gfx90a(), vec![greedy_for_room(), greedy_for_room()]).unwrap();
    let fresh = peek_after(&problem, "").registers.vector;
    assert_eq!(
        (fresh.allocated, fresh.high_water_rise, fresh.fraction_of_rest, fresh.runs_out),
        (200, 200, 200.0 / 56.0, false)
    );
    let crowded = peek_after(&problem, "1").registers.vector;
    assert_eq!((crowded.fraction_of_rest, crowded.runs_out), (200.0, true));
    assert_eq!(peek_after(&problem, "111").registers.vector.high_water_rise, 0);
    for seed in 0..10 {
        let order = order(&problem, Scheduler::Random, CostFunction::None, seed);
        assert_eq!(order[..3], [order[0]; 3]);
    }
}
