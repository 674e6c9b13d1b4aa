//! Small random layers on small random accelerators, as entries of ZigZag's files.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};
use tileplan::map::{Hardware, Problem, Spatial};

use crate::common::{self, Scratch};

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

pub struct Instance {
    pub layer: Value,
    pub hardware: Value,
    pub mapping: Value,
    pub spatial: Spatial,
}

impl Instance {
    pub fn new(seed: u64) -> Self {
        let rng = &mut common::rng(seed);
        let spatial = if rng.random_bool(0.08) { Spatial::Search } else { Spatial::Given };
        let layer = layer(rng, if spatial == Spatial::Search { 3 } else { 5 });
        Self { hardware: hardware(rng), mapping: mapping(rng, &layer), layer, spatial }
    }

    pub fn problem(&self) -> Problem {
        let hardware =
            Hardware::read(Scratch::new().write("hardware.yaml", self.hardware.to_string())).unwrap();
        let mut problem = crate::problem(&self.layer, &hardware, &self.mapping);
        problem.spatial = self.spatial;
        problem
    }
}

/// Convolutions (grouped, depthwise, strided, dilated, padded), matmuls, poolings and additions.
fn layer(rng: &mut ChaCha8Rng, most_primes: usize) -> Value {
    let (equation, dims): (_, &[&str]) = match rng.random_range(0..8) {
        0..=2 => ("O[k][ox]+=W[k][c][fx]*I[c][ix]", &["K", "C", "OX", "FX"]),
        3 => ("O[g][k][ox]+=W[g][k][c][fx]*I[g][c][ix]", &["G", "K", "C", "OX", "FX"]),
        4 | 5 => ("O[d][k]+=I[d][c]*W[c][k]", &["C", "D", "K"]),
        6 => ("O[g][ox]+=I[g][ix]*W[]", &["G", "OX", "FX"]),
        _ => ("O[g][ox]=W[g][ox]+I[g][ox]", &["G", "OX"]),
    };
    let mut sizes = vec![1; dims.len()];
    for _ in 0..rng.random_range(3..=most_primes) {
        sizes[rng.random_range(0..dims.len())] *= pick(rng, &[2, 2, 2, 3, 3, 5]);
    }
    let (partial_bits, final_bits) =
        pick(rng, &[(16, 8), (16, 8), (16, 8), (24, 8), (8, 8), (8, 32), (8, 16)]);
    let weight_bits = if equation.ends_with("[]") { 0 } else { pick(rng, &[4, 8, 8]) };
    let mut layer = json!({
        "id": 0, "operator_type": "Conv", "equation": equation, "loop_dims": dims, "loop_sizes": sizes,
        "operand_precision": {"W": weight_bits, "I": 8, "O": partial_bits, "O_final": final_bits},
        "operand_source": {"W": 0, "I": 0},
    });
    if dims.contains(&"FX") {
        layer["dimension_relations"] =
            json!([format!("ix={}*ox+{}*fx", pick(rng, &[1, 1, 2, 3]), pick(rng, &[1, 1, 2, 3]))]);
        if rng.random_bool(0.3) {
            layer["pr_loop_dims"] = json!(["IX"]);
            layer["pr_loop_sizes"] = json!([rng.random_range(2..8)]);
        }
    }
    layer
}

/// Shared and private memories in any order, so that one operand's top can be another's middle.
fn hardware(rng: &mut ChaCha8Rng) -> Value {
    let (mut memories, mut depths) = (Map::new(), [0; 3]);
    let inner_count = rng.random_range(1..=3);
    for index in 0..=inner_count {
        let is_top = index == inner_count;
        let mut holds = |operand: &usize| {
            if is_top {
                depths[*operand] == 0 || rng.random_bool(0.93)
            } else {
                depths[*operand] < 2 && rng.random_bool(0.6)
            }
        };
        let mut operands: Vec<usize> = (0..3).filter(&mut holds).collect();
        operands.iter().for_each(|&operand| depths[operand] += 1);
        operands.shuffle(rng);
        let operands: Vec<_> = operands.into_iter().map(|operand| ["O", "I1", "I2"][operand]).collect();
        if operands.is_empty() {
            continue;
        }
        let served = if is_top {
            &["D1", "D2"][..]
        } else {
            pick(rng, &[&[][..], &["D1"], &["D1", "D2"], &["D1", "D2"]])
        };
        let size = if is_top { 100_000 } else { pick(rng, &[24, 40, 64, 96, 128, 200, 400]) * (index + 1) };
        let cost = 4_f64.powi(index);
        let memory = json!({
            "size": size, "r_cost": cost * rng.random_range(0.5..2.0), "w_cost": cost * rng.random_range(0.5..2.0),
            "area": 1, "latency": 1, "operands": operands, "served_dimensions": served,
            "force_double_buffering": rng.random_bool(0.15), "ports": ports(rng, &operands),
        });
        memories.insert(format!("m{index}"), memory);
    }
    let array = json!({
        "unit_energy": 0.25, "unit_area": 1, "dimensions": ["D1", "D2"], "sizes": [pick(rng, &[2, 3, 4]), 2],
        "systolic_dimensions": pick(rng, &[&[][..], &["D1"]]),
    });
    json!({"name": "random", "memories": memories, "operational_array": array})
}

fn ports(rng: &mut ChaCha8Rng, operands: &[&str]) -> Value {
    let mut allocations = vec![Vec::new(); pick(rng, &[1, 1, 2, 3])];
    for (operand, direction) in itertools::iproduct!(operands, ["tl", "fh", "fl", "th"]) {
        let is_return = *operand == "O" && matches!(direction, "tl" | "fh");
        if !(is_return && rng.random_bool(0.02)) {
            let port = rng.random_range(0..allocations.len());
            allocations[port].push(format!("{operand}, {direction}"));
        }
    }
    let port = |(index, allocation): (usize, Vec<String>)| {
        let (least, most) = pick(
            rng,
            &[(4.0, 4.0), (8.0, 8.0), (8.0, 16.0), (8.0, 25.6), (16.0, 32.0), (16.0, 64.0), (8.0, 128.0)],
        );
        json!({"name": format!("rw_port_{index}"), "type": "read_write", "bandwidth_min": least, "bandwidth_max": most, "allocation": allocation})
    };
    allocations.into_iter().enumerate().map(port).collect()
}

/// Unrollings that may not divide the layer, generated axes, and pins at either end.
fn mapping(rng: &mut ChaCha8Rng, layer: &Value) -> Value {
    let dims = layer["loop_dims"].as_array().unwrap();
    let mut entry = json!({"spatial_mapping": {}});
    for axis in ["D1", "D2"] {
        if rng.random_bool(0.95) {
            entry["spatial_mapping"][axis] = json!([[dims.choose(rng), pick(rng, &[1, 1, 2, 3, 4])]]);
        }
    }
    if rng.random_bool(0.2) {
        let mut pins = vec![json!(["*", "*"])];
        for _ in 0..rng.random_range(1..=3) {
            pins.push(json!([dims.choose(rng), if rng.random_bool(0.7) { json!("*") } else { json!(2) }]));
        }
        pins.shuffle(rng);
        entry["temporal_ordering"] = json!(pins);
    }
    entry
}
