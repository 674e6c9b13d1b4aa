//! Every engine against plain enumeration, on seeded problems that try to hurt.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use tileplan::api::{Input, ModelFormat, Prepared, ScheduleRequest};
use tileplan::schedule::{self, Cause, Class, Instruction, Machine, Plan, Problem, Stream};
use tileplan::{BoundBy, Cost, Engine, Options, Planner, Status};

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
        let latency = match rng.random_range(0..200) {
            0 => 100_000,
            1..5 => rng.random_range(30..120),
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

/// Each has dependences, waits or hazards of its own. `@` is a vector register, and `#` an even one.
const LINES: [&str; 26] = [
    "v_mfma_f32_16x16x4f32 a[0:3], v@, v@, a[0:3]",
    "v_mfma_f32_4x4x4f16 a[4:7], v[#], v[#], a[4:7]",
    "v_mfma_f32_32x32x8f16 a[16:31], v[#], v[#], a[16:31]",
    "v_mfma_f64_4x4x4f64 v[#], v[#], v[#], 0",
    "v_accvgpr_read_b32 v@, a4",
    "v_fma_f64 v[#], v[#], v[#], 1.0",
    "v_add_f32 v@, v@, v@",
    "v_add_f32 v@, s4, v@",
    "v_exp_f32 v@, v@",
    "v_mov_b32_dpp v@, v@ row_shr:1",
    "v_readfirstlane_b32 s4, v@",
    "v_cmpx_lt_f32 vcc, v@, v@",
    "s_add_u32 s5, s5, 1",
    "s_load_dword s4, s[0:1], 0",
    "ds_read_b32 v@, v@",
    "ds_read_b64 v[#], v20",
    "ds_write_b32 v@, v@",
    "global_load_dword v@, v[#], off",
    "buffer_load_dword v@, v20, s[4:7], 0 offen",
    "global_store_dword v[#], v@, off",
    "buffer_load_dword v20, s[8:11], 0 offen lds",
    "flat_load_dword v@, v[#]",
    "buffer_wbl2",
    "s_barrier",
    "s_setprio 1",
    "s_cbranch_vccz .Lside",
];

/// Code with random waits and nops, which may be too few or too many.
fn random_code(rng: &mut ChaCha8Rng, length: usize, may_branch: bool) -> String {
    let mut code = String::new();
    for _ in 0..length {
        match rng.random_range(0..12) {
            0 | 1 => code += &format!("s_waitcnt vmcnt({})\n", rng.random_range(0..3)),
            2 | 3 => code += &format!("s_waitcnt lgkmcnt({})\n", rng.random_range(0..2)),
            4 => code += &format!("s_nop {}\n", rng.random_range(0..6)),
            _ => {}
        }
        for c in LINES[..LINES.len() - usize::from(!may_branch)].choose(rng).unwrap().chars() {
            match (c, rng.random_range(0..10)) {
                ('@', number) => code += &number.to_string(),
                ('#', number) => code += &format!("{}:{}", number & !1, number | 1),
                _ => code.push(c),
            }
        }
        code.push('\n');
    }
    code
}

/// A fragment, two streams, a loop or a block inside a loop.
fn random_files(rng: &mut ChaCha8Rng, most_instructions: usize) -> Vec<String> {
    let length = rng.random_range(1..=most_instructions);
    let shape = rng.random_range(0..5);
    let [before, after, side] = [(); 3].map(|()| random_code(rng, 2, false));
    let body = random_code(rng, length, shape >= 2);
    let inner = if shape == 4 { "s_cbranch_execz .Linner\n.Linner:\n" } else { "" };
    match shape {
        0 => vec![body],
        1 => vec![body, after],
        _ => vec![format!(
            "main:\n{before}.Lloop:\n{inner}{body}s_cbranch_scc1 .Lloop\n{after}s_endpgm\n.Lside:\n{side}s_endpgm\n"
        )],
    }
}

fn block_problems(
    seeds: std::ops::Range<u64>,
    most_instructions: usize,
) -> impl Iterator<Item = (u64, Vec<String>, Problem)> {
    // In the last, transcendentals share a unit that takes two at a time, in any order.
    let shared_unit = tileplan::api::model("gfx942")
        .unwrap()
        .replace("resources:", "resources:\n  slow: {classes: [trans, valu], latency: 5, capacity: 2}");
    let scratch = Scratch::new();
    let machines = ["gfx90a", "gfx942", "gfx950", &scratch.write("unit.yaml", shared_unit)]
        .map(|name| Machine::read(name).unwrap());
    seeds.map(move |seed| {
        let mut rng = rng(seed);
        let machine = with_random_memories(machines.choose(&mut rng).unwrap().clone(), &mut rng);
        let files = random_files(&mut rng, most_instructions);
        let paths: Vec<_> = files
            .iter()
            .enumerate()
            .map(|(index, text)| scratch.write(&format!("{index}.s"), text))
            .collect();
        (seed, files, Problem::read(&paths, Some(machine)).unwrap())
    })
}

#[test]
fn differential_blocks() {
    let (mut by_highs, mut by_search) = (0, 0);
    for (seed, _, problem) in block_problems(seeds(150), 7) {
        let results = meets_enumeration(&problem, schedule::solve, seed);
        let proved_by = |by| results.iter().filter(|result| result.bound_by == Some(by)).count();
        (by_highs, by_search) = (by_highs + proved_by(BoundBy::Milp), by_search + proved_by(BoundBy::Search));
        let search = results.iter().find(|result| result.engine == Engine::Search).unwrap();
        assert_eq!(search.status, Status::Optimal, "seed {seed}");
    }
    assert!(by_highs > 0 && by_search > 0, "the formula proves everything");
}

/// Enumeration runs on the engines' graph, so it is itself held against the checker alone.
#[test]
fn enumeration_finds_the_best_order_that_the_checker_takes() {
    for (seed, _, problem) in block_problems(seeds(150), 5).filter(|(.., problem)| problem.streams.len() == 1)
    {
        let count = problem.streams[0].instructions.len();
        let costs =
            (0..count).permutations(count).filter_map(|order| problem.check(&Plan::reordered(order)).ok());
        let least = costs.map(|checked| checked.metrics.cycles).min().map(Cost::from);
        let outcome =
            schedule::solve(problem.clone(), &options(seed).with_engine(Engine::Exhaustive)).unwrap();
        assert_eq!(outcome.summary.objective, least, "seed {seed}");
    }
}

/// Whatever the order, the code is written unless the input has a fault outside the block; and it costs
/// what the plan does.
#[test]
fn random_code_is_rewritten_safely() {
    let (scratch, mut rewritten) = (Scratch::new(), 0);
    for (seed, files, problem) in block_problems(seeds(400), 14) {
        let outcome =
            schedule::solve(problem.clone(), &options(seed).with_engine(Engine::Swap).with_work_limit(2000))
                .unwrap();
        let metrics = outcome.metrics.unwrap();
        assert!(Some(metrics.cycles) <= metrics.input_cycles, "seed {seed}");
        match problem.to_assembly(&outcome.plan.unwrap()) {
            Ok(output) if output != files[0] => {
                let mut again =
                    Problem::read(&[scratch.write("out.s", &output)], Some(problem.machine.clone())).unwrap();
                // Only the waits that were written are to count.
                again.block.as_mut().unwrap().edges.retain(|edge| edge.cause != Cause::Wait);
                let in_order = Plan::new(vec![0; metrics.issue_cycles.len()]);
                let cost = again.check(&in_order).ok().and_then(|checked| checked.metrics.input_cycles);
                // Nops outside the block become part of a fragment when it is read again.
                assert!(
                    !problem.block.unwrap().is_loop || cost == Some(metrics.cycles),
                    "seed {seed}: {cost:?}, {}\n{}\n{output}",
                    metrics.cycles,
                    files[0]
                );
                rewritten += 1;
            }
            Ok(_) => {}
            Err(error) => assert!(
                error.to_string().contains("outside the block"),
                "seed {seed}: {error}\n{}",
                files.join("\n")
            ),
        }
    }
    assert!(rewritten > 100);
}

#[test]
fn the_written_model_of_a_block_has_the_optimum() {
    let mut tried = 0;
    for (seed, files, problem) in block_problems(0..40, 6) {
        let machine = serde_json::to_value(&problem.machine).unwrap();
        let is_plain = machine["resources"]
            .as_object()
            .unwrap()
            .values()
            .all(|resource| resource["latency"].as_u64() < Some(30));
        if is_plain && machine["resources"]["slow"].is_null() {
            let optimum = schedule::solve(problem, &options(seed).with_engine(Engine::Exhaustive))
                .unwrap()
                .summary
                .objective
                .unwrap();
            let inputs = files.into_iter().map(|text| Input::bytes("a.s", text)).collect();
            written_models_have(
                ScheduleRequest { inputs, machine: Some(machine.into()), ..Default::default() },
                optimum.as_f64(),
            );
            tried += 1;
        }
    }
    assert!(tried > 10);
}

#[test]
fn each_pruning_rule_for_blocks_saves_work() {
    let problem = Problem::read(&[crate::data("kernels/attention-gfx942.s")], None).unwrap();
    let search = |options: Options| {
        schedule::solve(problem.clone(), &options.with_engine(Engine::Search)).unwrap().summary
    };
    let with_all = search(options(0));
    assert_eq!((with_all.status, with_all.objective), (Status::Optimal, Some(Cost::from(404_u64))));
    for rule in ["dominance", "no-idling", "deadlines"] {
        let without = search(options(0).without(rule).with_work_limit(2 * with_all.work));
        assert!(without.work > with_all.work, "{rule}: {} nodes for {}", without.work, with_all.work);
    }
}
