//! Every engine meets enumeration on seeded networks: branching graphs, buffers within a few bytes of
//! full, extreme costs and rates, deadlines on the edge of a plan, and runs cut short.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tileplan::map::{Bypass, Hardware, Mapping, Objective, Timing};
use tileplan::plan::{self, Fuse, Network, Operators, Outcome, Problem};
use tileplan::workload::{Settings, Workload};
use tileplan::{Engine, Options, Planner, Status};

use crate::common::differential::{falsehood, options, passes_check, seeds};
use crate::common::{Scratch, rng};
use crate::onnx_text::model;

/// Enough to finish a small layer.
const FULL_WORK: u64 = 200_000;

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// Registers for the sums, a buffer that may hold weights too, perhaps one for weights alone, and a DRAM.
fn hardware(rng: &mut ChaCha8Rng) -> String {
    let scale = pick(rng, &[1e-6, 1.0, 1.0, 1e9]);
    let memory = |rng: &mut ChaCha8Rng, size: u64, cost: f64, operands: &[&str], served: &[&str]| {
        let ways = |operand: &&str| ["tl", "fl", "th", "fh"].map(|way| format!("{operand}, {way}"));
        let bandwidth = pick(rng, &[0.0625, 1.0, 8.0, 8.0, 16.0, 24.0, 1e6]);
        json!({
            "size": size, "r_cost": scale * cost, "w_cost": scale * cost * 1.25, "area": 0, "latency": 1,
            "operands": operands, "served_dimensions": served,
            "ports": [{
                "name": "rw_port_1", "type": "read_write", "bandwidth_min": f64::min(bandwidth, 8.0),
                "bandwidth_max": bandwidth, "allocation": operands.iter().flat_map(ways).collect_vec(),
            }],
        })
    };
    let mut memories = vec![("sums", memory(rng, 32, 1.0, &["O"], &[]))];
    let (buffer_bits, weight_bits) = (8 * rng.random_range(4..36), 8 * rng.random_range(1..14));
    let kind = rng.random_range(0..3);
    if kind == 0 {
        memories.push(("weights", memory(rng, weight_bits, 3.0, &["I2"], &["D1"])));
    }
    let operands = if kind == 1 { &["I1", "I2", "O"][..] } else { &["I1", "O"] };
    memories.push(("buffer", memory(rng, buffer_bits, 4.0, operands, &["D1"])));
    let (dram_bits, dram_cost) =
        (pick(rng, &[160, 1 << 20, 1 << 20, 1 << 43]), pick(rng, &[2.0, 100.0, 1e5]));
    memories.push(("dram", memory(rng, dram_bits, dram_cost, &["I1", "I2", "O"], &["D1"])));
    // The memories' order matters, and a JSON object would sort them.
    let listed = memories.iter().map(|(name, memory)| format!("  {name}: {memory}\n")).join("");
    let array = json!({"dimensions": ["D1"], "sizes": [2], "unit_energy": scale / 4.0, "unit_area": 1});
    let near = pick(rng, &["sums", "buffer", "buffer", "dram"]);
    let unit = json!({"lanes": pick(rng, &[1, 64]), "unit_energy": scale, "unit_area": 0, "memory": near});
    let unit = if rng.random_bool(0.7) { format!("vector_unit: {unit}") } else { String::new() };
    format!("name: random\noperational_array: {array}\nmemories:\n{listed}{unit}")
}

/// Products, convolutions along one axis and additions, each on the output of any earlier one.
fn layers(rng: &mut ChaCha8Rng) -> Value {
    let (rows, is_convolution) = (pick(rng, &[2, 2, 3, 4]), rng.random_bool(0.3));
    let (mut columns, mut layers) = (Vec::<u64>::new(), Vec::new());
    for id in 0..rng.random_range(2..5) {
        let source = if rng.random_bool(0.7) { id.max(1) - 1 } else { rng.random_range(0..=id) };
        let inner = columns.get(source).copied().unwrap_or(2);
        let other = (0..id).filter(|&other| columns[other] == inner).collect_vec();
        let addend = other.choose(rng).copied().filter(|_| source < id && rng.random_bool(0.3));
        let outer = if addend.is_some() { inner } else { pick(rng, &[1, 2, 2, 3]) };
        let row = if is_convolution { "OY" } else { "D" };
        let mut layer = match addend {
            Some(_) => json!({
                "operator_type": "Add", "equation": format!("O[{row}][k]=I[{row}][k]+W[{row}][k]"),
                "loop_dims": [row, "K"], "loop_sizes": [rows, outer],
            }),
            None if is_convolution => json!({
                "operator_type": "Conv", "equation": "O[oy][k]+=I[iy][c]*W[c][k][fy]",
                "loop_dims": ["OY", "C", "K", "FY"], "loop_sizes": [rows, inner, outer, 2],
                "dimension_relations": ["iy=1*oy+1*fy"], "pr_loop_dims": ["IY"], "pr_loop_sizes": [rows],
            }),
            None => json!({
                "operator_type": "Gemm", "equation": "O[d][k]+=I[d][c]*W[c][k]",
                "loop_dims": ["D", "C", "K"], "loop_sizes": [rows, inner, outer],
            }),
        };
        layer["id"] = json!(id);
        layer["operand_precision"] =
            json!({"W": pick(rng, &[4, 8]), "I": 8, "O": 16, "O_final": pick(rng, &[8, 8, 16])});
        layer["operand_source"] = json!({"I": source, "W": addend.unwrap_or(id)});
        columns.push(outer);
        layers.push(layer);
    }
    layers.into()
}

/// Products with views and vector operators between them, each on any earlier tensor. Some are outputs too.
fn operators(rng: &mut ChaCha8Rng) -> String {
    let mut text =
        format!("input t0 [{},2]; weight w [2,2]; weight b [2]; t1 = MatMul t0 w", pick(rng, &[2, 4]));
    let count = rng.random_range(3..7);
    for id in 2..=count {
        let other = rng.random_range(0..id);
        let source = if rng.random_bool(0.8) { id - 1 } else { rng.random_range(0..id) };
        let product = format!("MatMul t{source} w");
        let operator = match rng.random_range(0..10) {
            0 => format!("Relu t{source}"),
            1 => format!("Add t{source} b"),
            2 | 3 => format!("Add t{source} t{other}"),
            4 => format!("Softmax t{source} axis={}", rng.random_range(0..2)),
            5 => format!("Identity t{source}"),
            _ => product,
        };
        text += &format!("; t{id} = {operator}");
        if id == count || rng.random_bool(0.15) {
            text += &format!("; output t{id}");
        }
    }
    text
}

/// The problem, and the files that it was read from.
fn random_problem(seed: u64) -> (Problem, String) {
    let (mut rng, scratch) = (rng(seed), Scratch::new());
    let (hardware, is_onnx) = (hardware(&mut rng), rng.random_bool(0.4));
    let layers = if is_onnx { operators(&mut rng) } else { layers(&mut rng).to_string() };
    let file =
        if is_onnx { scratch.write("net.onnx", model(&layers)) } else { scratch.write("net.yaml", &layers) };
    let mapping =
        json!([{"name": "default", "spatial_mapping": {"D1": [pick(&mut rng, &["K, 2", "C, 2"])]}}]);
    let workload = Workload::read(file, &Settings::default()).unwrap();
    let accelerator = Hardware::read(scratch.write("chip.yaml", &hardware)).unwrap();
    let requests = Mapping::read(scratch.write("mapping.yaml", mapping.to_string())).unwrap();
    let requests = Some(&requests).filter(|_| rng.random_bool(0.85));
    let mut problem = Problem::new(&workload, &accelerator, requests).unwrap();
    problem.fuse = pick(&mut rng, &[Fuse::None, Fuse::Tensors, Fuse::Tiles, Fuse::Tiles]);
    problem.operators = pick(&mut rng, &[Operators::All, Operators::All, Operators::Products]);
    problem.mappings.timing = pick(&mut rng, &[Timing::Buffered, Timing::Buffered, Timing::Zigzag]);
    problem.mappings.even = rng.random_bool(0.1);
    if rng.random_bool(0.15) {
        problem.mappings.bypass = Bypass::Listed(vec!["buffer".into()]);
    }
    problem.fuse_depth = rng.random_range(2..5);
    problem.objective =
        pick(&mut rng, &[Objective::Latency, Objective::Energy, Objective::Edp, Objective::Roofline]);
    let settings = format!(
        "{}, {}, depth {}, {:?}",
        problem.fuse, problem.operators, problem.fuse_depth, problem.mappings
    );
    (problem, format!("{settings}\n{hardware}\n{layers}\n{mapping}"))
}

/// Returns enumeration's result, and how many of the exact engines' whole runs were left open.
fn meets_enumeration(problem: &Problem, seed: u64, context: &str) -> (Outcome, usize) {
    let run = |options: Options| {
        let context = format!("seed {seed}, {}, {context}", options.engine);
        let outcome =
            plan::solve(problem.clone(), &options).unwrap_or_else(|error| panic!("{context}: {error}"));
        passes_check(&outcome, &context);
        (outcome, context)
    };
    let (reference, context) = run(options(seed).with_engine(Engine::Exhaustive));
    let status = reference.summary.status;
    assert!(matches!(status, Status::Optimal | Status::Infeasible), "{context}: enumeration ended {status}");
    let (mut rng, mut open) = (rng(seed), 0);
    for engine in Network::engines() {
        let whole =
            (engine != Engine::Exhaustive).then_some(if engine == Engine::Swap { 500 } else { FULL_WORK });
        for work in whole.into_iter().chain([1 << rng.random_range(0..9)]) {
            let (outcome, context) = run(options(seed).with_engine(engine).with_work_limit(work));
            // A slack that counts from an unproved latency is another problem.
            if outcome.problem.max_latency == reference.problem.max_latency {
                assert_eq!(
                    falsehood(&outcome.summary, reference.summary.objective),
                    None,
                    "{context}, work {work}"
                );
            }
            let is_exact = work == FULL_WORK && matches!(engine, Engine::Auto | Engine::Search);
            open += usize::from(is_exact && outcome.summary.status != status);
        }
    }
    (reference, open)
}

#[test]
fn differential_objectives() {
    let (mut kept, mut groups, mut open, mut count) = (0, 0, 0, 0);
    for seed in seeds(60) {
        let (problem, files) = random_problem(seed);
        let context = format!("{}, {files}", problem.objective);
        let (reference, unproved) = meets_enumeration(&problem, seed, &context);
        kept += reference.plan.kept.len();
        groups += reference.plan.groups.len();
        open += unproved;
        count += 1;
    }
    assert!(count < 60 || (kept > 0 && groups > 0), "{kept} kept tensors and {groups} groups");
    assert!(open * 100 <= count, "{open} runs of {count} problems were left open");
}

#[test]
fn differential_deadlines() {
    let (mut traded, mut open, mut count) = (0, 0, 0);
    for seed in seeds(40) {
        let (mut problem, files) = random_problem(seed);
        let mut ends = [Objective::Latency, Objective::Energy].map(|objective| {
            problem.objective = objective;
            plan::solve(problem.clone(), &options(seed))
                .unwrap()
                .metrics
                .map_or(1.0, |metrics| metrics.latency)
        });
        ends.sort_by(f64::total_cmp);
        let mut rng = rng(!seed);
        let between = ends[0] + rng.random_range(0.0..1.0) * (ends[1] - ends[0]);
        match pick(&mut rng, &[ends[0] - 1.0, ends[0], between, between, ends[1] - 1.0, 1e15, 0.0]) {
            0.0 => problem.slack = Some(pick(&mut rng, &[0.0, 1.0, 20.0])),
            cycles => problem.max_latency = Some(cycles.ceil() as u64),
        }
        let context = format!("{:?} {:?}, {files}", problem.max_latency, problem.slack);
        let (reference, unproved) = meets_enumeration(&problem, seed, &context);
        traded +=
            usize::from(reference.metrics.is_some_and(|it| ends[0] < it.latency && it.latency < ends[1]));
        open += unproved;
        count += 1;
    }
    assert!(count < 40 || traded > 0, "no plan lay between the fastest and the most frugal");
    assert!(open * 100 <= count, "{open} runs of {count} problems were left open");
}
