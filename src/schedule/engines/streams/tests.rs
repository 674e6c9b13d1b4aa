//! Every engine and bound against plain enumeration through the checker, on seeded small problems.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::milp;
use crate::budget::Budget;
use crate::driver::planner::solve;
use crate::schedule::graph::streams::Graph;
use crate::schedule::model::instruction::{Class, Instruction, Stream};
use crate::schedule::model::machine::Machine;
use crate::schedule::problem::{Plan, Problem};
use crate::{BoundBy, Cost, Engine, Options, Outcome, Planner, Status};

fn random_instruction(rng: &mut ChaCha8Rng) -> Instruction {
    use Class::*;
    let class = *[Salu, Valu, Trans, AccRead, Mfma, Mfma, VmemRead, VmemRead, VmemWrite, LdsRead, LdsWrite]
        .choose(rng)
        .unwrap();
    let mut registers = || *["", "v0", "v1", "v[0:1]", "v2", "s0", "vcc"].choose(rng).unwrap();
    let mut instruction = Instruction::new(class, registers(), registers()).unwrap();
    if class == Mfma {
        (instruction.src_a, instruction.src_c) = (instruction.uses.clone(), registers().parse().unwrap());
        (instruction.passes, instruction.f32_inputs) = (*[2, 4, 8].choose(rng).unwrap(), rng.random());
    }
    instruction.hold = rng.random_bool(0.15);
    instruction.nops = if rng.random_bool(0.05) { 3 } else { 0 };
    instruction
}

/// Problems with their optima. Some streams are empty, and some are equal.
pub(crate) fn solved_problems(count: u64) -> impl Iterator<Item = (u64, Problem, u32)> {
    let blanks = ["gfx90a", "gfx942"].map(|chip| {
        let idle = Stream::new("idle", vec![Instruction::bare(Class::Salu)]);
        Problem::new(Machine::read(chip).unwrap(), vec![idle]).unwrap()
    });
    (0..count).map(move |seed| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut problem = blanks.choose(&mut rng).unwrap().clone();
        for name in ["vmem", "lds"] {
            problem.machine =
                problem.machine.with_resource(name, rng.random_range(1..12), rng.random_range(1..4)).unwrap();
        }
        (problem.machine.overwrite_waits, problem.machine.src_a_lead_cycles) =
            (rng.random_bool(0.8), rng.random_range(0..2));
        let shapes: [&[usize]; 5] = [&[7, 6], &[8, 0, 5], &[3, 3, 3], &[4, 3, 3], &[2, 2, 2, 2]];
        problem.streams.clear();
        for &length in *shapes.choose(&mut rng).unwrap() {
            let twin = problem
                .streams
                .last()
                .filter(|last| last.instructions.len() == length && rng.random_bool(0.3));
            let mut instructions: Vec<_> = (0..length).map(|_| random_instruction(&mut rng)).collect();
            instructions.last_mut().into_iter().for_each(|last| last.hold = false);
            problem.streams.push(twin.cloned().unwrap_or(Stream::new("s", instructions)));
        }
        let optimum = least_cycles(&problem, &mut Plan::new(Vec::new()));
        (seed, problem, optimum)
    })
}

fn least_cycles(problem: &Problem, plan: &mut Plan) -> u32 {
    if plan.order.len() == problem.instruction_count() {
        return problem.check(plan).map_or(u32::MAX, |checked| checked.metrics.cycles as u32);
    }
    let mut least = u32::MAX;
    for (index, stream) in problem.streams.iter().enumerate() {
        if plan.order.iter().filter(|&&other| other == index).count() < stream.instructions.len() {
            plan.order.push(index);
            least = least.min(least_cycles(problem, plan));
            plan.order.pop();
        }
    }
    least
}

#[test]
fn engines_agree_with_enumeration() {
    let mut beyond_formula = 0;
    for (seed, problem, optimum) in solved_problems(250) {
        let optimum = Some(Cost::from(u64::from(optimum)));
        for engine in Problem::engines() {
            let options = Options::default()
                .with_engine(engine)
                .with_threads(1)
                .with_time_limit(std::time::Duration::MAX);
            let Outcome { summary, details, metrics, .. } = solve(problem.clone(), &options).unwrap();
            assert!(summary.lower_bound <= optimum && optimum <= summary.objective, "{engine}, seed {seed}");
            match engine {
                Engine::Greedy => {
                    assert_eq!(details.greedy[0].strict_cycles, metrics.unwrap().strict_cycles, "seed {seed}")
                }
                Engine::Swap => {}
                _ => assert_eq!(summary.status, Status::Optimal, "{engine}, seed {seed}"),
            }
            beyond_formula += usize::from(summary.bound_by == Some(BoundBy::Milp));
        }
    }
    assert!(beyond_formula > 30, "the formula alone proves nearly all");
}

/// With no help from the formula or from a good start.
#[test]
fn the_integer_model_alone_has_the_optimum() {
    let budget = Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX));
    for (seed, problem, optimum) in solved_problems(60) {
        let graph = Graph::new(&problem);
        let model = milp::encode(&problem, &graph, 0..optimum + 2).unwrap().model;
        let answer = model.solve(&Default::default(), &budget).unwrap();
        assert_eq!(answer.whole_bound(), Some(optimum.into()), "seed {seed}");
    }
}
