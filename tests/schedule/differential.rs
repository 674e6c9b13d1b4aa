//! Every engine against plain enumeration, on seeded problems that try to hurt.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use tileplan::api::{Input, ModelFormat, Prepared, ScheduleRequest};
use tileplan::schedule::{self, Class, Instruction, Machine, Problem, Stream};
use tileplan::{BoundBy, Engine, Options, Status};

use crate::common::differential::{meets_enumeration, options, seeds};
use crate::common::models::optimum_of_file;
use crate::common::{Scratch, rng};

fn instruction(rng: &mut ChaCha8Rng) -> Instruction {
    use Class::*;
    let classes =
        [Salu, Smem, Valu, Trans, AccRead, Mfma, Mfma, VmemRead, VmemRead, VmemWrite, LdsRead, LdsWrite];
    let class = *classes.choose(rng).unwrap();
    let mut registers = || *["", "v0", "v1", "v[0:1]", "v2", "s0", "vcc"].choose(rng).unwrap();
    let mut instruction = Instruction::new(class, registers(), registers()).unwrap();
    if class == Mfma {
        instruction.src_c = registers().parse().unwrap();
        (instruction.passes, instruction.f32_inputs) = (*[1, 2, 4, 8, 16].choose(rng).unwrap(), rng.random());
    }
    instruction.hold = rng.random_bool(0.15);
    instruction
}

/// Latencies are mostly small, so that resources and hazards compete, and now and then at their limit.
pub fn with_random_memories(mut machine: Machine, rng: &mut ChaCha8Rng) -> Machine {
    for name in ["vmem", "lds"] {
        let latency = match rng.random_range(0..40) {
            0 => 100_000,
            1 => rng.random_range(30..120),
            _ => rng.random_range(1..14),
        };
        let capacity = *[1, 1, 2, 3, 1_000_000].choose(rng).unwrap();
        machine = machine.with_resource(name, latency, capacity).unwrap();
    }
    machine
}

fn stream_problems(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (u64, Problem)> {
    let blanks = ["gfx90a", "gfx942"].map(|chip| {
        let idle = Stream::new("idle", vec![Instruction::new(Class::Salu, "", "").unwrap()]);
        Problem::new(Machine::read(chip).unwrap(), vec![idle]).unwrap()
    });
    seeds.map(move |seed| {
        let mut rng = rng(seed);
        let mut problem = blanks.choose(&mut rng).unwrap().clone();
        problem.machine = with_random_memories(problem.machine, &mut rng);
        problem.streams.clear();
        let shapes: [&[usize]; 5] = [&[5, 4], &[6, 0, 3], &[3, 3, 2], &[2, 2, 2, 1], &[1]];
        for &length in *shapes.choose(&mut rng).unwrap() {
            let mut instructions: Vec<_> = (0..length).map(|_| instruction(&mut rng)).collect();
            instructions.last_mut().into_iter().for_each(|last| last.hold = false);
            let equal = problem
                .streams
                .last()
                .filter(|last| last.instructions.len() == length && rng.random_bool(0.3));
            problem.streams.push(equal.cloned().unwrap_or(Stream::new("s", instructions)));
        }
        (seed, problem)
    })
}

#[test]
fn differential_streams() {
    let mut by_highs = 0;
    for (seed, problem) in stream_problems(seeds(100)) {
        let results = meets_enumeration(&problem, schedule::solve, seed);
        by_highs += results.iter().filter(|result| result.bound_by == Some(BoundBy::Milp)).count();
        let search = results.iter().find(|result| result.engine == Engine::Search).unwrap();
        assert_eq!(search.status, Status::Optimal, "seed {seed}");
    }
    assert!(by_highs > 0, "HiGHS never proves anything");
}

/// Asserts that both kinds of file hold a model with this optimum.
#[track_caller]
pub fn written_models_have(request: ScheduleRequest, optimum: f64) {
    let (prepared, scratch) = (Prepared::new(&request.into()).unwrap(), Scratch::new());
    // With little work the model starts from a poor plan, and has to improve on it.
    let options = options(0).with_work_limit(1);
    for (format, name) in [(ModelFormat::Lp, "model.lp"), (ModelFormat::Mps, "model.mps")] {
        let path = scratch.write(name, prepared.integer_model(format, &options).unwrap());
        assert_eq!(optimum_of_file(&path).map(f64::round), Some(optimum));
    }
}

#[test]
fn the_written_model_of_streams_has_the_optimum() {
    let figures = |text: &str| Some(text.parse().unwrap());
    let inputs = vec![Input::from(crate::data("example.json"))];
    written_models_have(
        ScheduleRequest { inputs, vmem: figures("5,1"), lds: figures("6,1"), ..Default::default() },
        15.0,
    );
}

#[test]
fn each_pruning_rule_for_streams_saves_work() {
    let work = |problem: &Problem, options: Options| {
        let summary = schedule::solve(problem.clone(), &options.with_engine(Engine::Search)).unwrap().summary;
        assert_eq!(summary.status, Status::Optimal);
        (summary.objective, summary.work)
    };
    let mut problem = crate::compiled("gfx90a");
    problem.streams = ["mma16", "mma16", "mma32"]
        .map(|name| problem.streams.iter().find(|one| one.name == name).unwrap().clone())
        .into();
    let (optimum, with_all) = work(&problem, options(0));
    for rule in ["dominance", "no-idling", "symmetry"] {
        let (found, without) = work(&problem, options(0).without(rule));
        assert!(found == optimum && without > with_all, "{rule}: {without} nodes for {with_all}");
    }
}
