//! Small random layers on small random accelerators, as entries of ZigZag's files.

use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};
use tileplan::map::{Bypass, Hardware, MapSettings, Pad, Problem, Spatial, Timing};

use crate::common::{self, Scratch};

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

pub struct Instance {
    pub layer: Value,
    pub hardware: Value,
    pub mapping: Value,
    pub spatial: Spatial,
    pub settings: MapSettings,
}

impl Instance {
    /// Small enough to enumerate, with any mixture of the freedoms. One in four has huge loops,
    /// memories to match, and extreme costs and rates.
    pub fn new(seed: u64) -> Self {
        let rng = &mut common::rng(seed);
        let is_huge = rng.random_bool(0.25);
        let spatial =
            pick(rng, &[[Spatial::Given; 12].as_slice(), &[Spatial::Search, Spatial::Mixed]].concat());
        let mut settings = MapSettings {
            timing: pick(rng, &[Timing::Buffered, Timing::Buffered, Timing::Zigzag]),
            bypass: if rng.random_bool(0.15) { Bypass::All } else { Bypass::Declared },
            even: rng.random_bool(0.2),
            pad: Pad::None,
            ..MapSettings::default()
        };
        let is_wide = spatial != Spatial::Given || settings.bypass == Bypass::All;
        let primes = rng.random_range(3..=if is_wide { 3 } else { 4 });
        let mut layer =
            layer(rng, primes, if is_huge { &[2, 3, 7, 101, 257, 509] } else { &[2, 2, 2, 3, 3, 5] });
        if !is_huge && rng.random_bool(0.15) {
            // Padding adds primes, so the layer starts with few.
            settings.pad = pick(rng, &[Pad::Rough, Pad::Any]);
            layer = self::layer(rng, if settings.pad == Pad::Any { 2 } else { 1 }, &[2, 3, 5, 7]);
            if settings.pad == Pad::Rough {
                let sizes = layer["loop_sizes"].as_array_mut().unwrap();
                *sizes.choose_mut(rng).unwrap() = json!(pick(rng, &[37, 41]));
            }
        }
        let hardware = hardware(rng, if is_huge { Scale::Huge } else { Scale::Small });
        Self { mapping: mapping(rng, &layer), hardware, layer, spatial, settings }
    }

    /// Too large to enumerate, and on memories that are tight for it.
    pub fn middling(seed: u64, primes: usize) -> Self {
        let rng = &mut common::rng(seed);
        let layer = layer(rng, primes, &[2, 2, 2, 3, 3, 5]);
        let settings = MapSettings { even: rng.random_bool(0.2), ..MapSettings::default() };
        Self {
            mapping: mapping(rng, &layer),
            hardware: hardware(rng, Scale::Middling),
            layer,
            spatial: Spatial::Given,
            settings,
        }
    }

    pub fn problem(&self) -> Problem {
        let hardware =
            Hardware::read(Scratch::new().write("hardware.yaml", self.hardware.to_string())).unwrap();
        let mut problem = crate::problem(&self.layer, &hardware, &self.mapping);
        problem.spatial = self.spatial;
        self.settings.apply(&mut problem).unwrap();
        problem
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Small,
    Middling,
    Huge,
}

/// Convolutions (grouped, depthwise, strided, dilated, padded), matmuls, poolings and additions.
fn layer(rng: &mut ChaCha8Rng, primes: usize, factors: &[u64]) -> Value {
    let (equation, dims): (_, &[&str]) = match rng.random_range(0..8) {
        0..=2 => ("O[k][ox]+=W[k][c][fx]*I[c][ix]", &["K", "C", "OX", "FX"]),
        3 => ("O[g][k][ox]+=W[g][k][c][fx]*I[g][c][ix]", &["G", "K", "C", "OX", "FX"]),
        4 | 5 => ("O[d][k]+=I[d][c]*W[c][k]", &["C", "D", "K"]),
        6 => ("O[g][ox]+=I[g][ix]*W[]", &["G", "OX", "FX"]),
        _ => ("O[g][ox]=W[g][ox]+I[g][ox]", &["G", "OX"]),
    };
    let mut sizes = vec![1; dims.len()];
    for _ in 0..primes {
        let (size, factor) = (&mut sizes[rng.random_range(0..dims.len())], pick(rng, factors));
        *size *= if *size * factor < 1 << 32 { factor } else { 1 };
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
fn hardware(rng: &mut ChaCha8Rng, scale: Scale) -> Value {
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
        let growth: u64 = match scale {
            Scale::Small => 1,
            Scale::Middling => 4_u64.pow(index as u32),
            // A tile of a large prime then fills the memory to within a few bytes.
            Scale::Huge => pick(rng, &[1, 101, 257, 509, 101 * 257, 257 * 509, 509 * 509 * 257]),
        };
        let bits = pick(rng, &[24, 40, 64, 96, 128, 200, 400]) * (index as u64 + 1) * growth;
        let size = match (is_top, scale) {
            (true, Scale::Small) => 100_000,
            (true, _) => 1 << 55,
            (false, Scale::Huge) => bits + pick(rng, &[0, 0, 8, 16, 24]),
            (false, _) => bits,
        };
        let cost =
            if scale == Scale::Huge { pick(rng, &[1e-6, 1.0, 30.0, 1e3, 1e7]) } else { 4_f64.powi(index) };
        let memory = json!({
            "size": size, "r_cost": cost * rng.random_range(0.5..2.0), "w_cost": cost * rng.random_range(0.5..2.0),
            "area": 1, "latency": 1, "operands": operands, "served_dimensions": served,
            "force_double_buffering": rng.random_bool(0.15), "ports": ports(rng, &operands, scale),
        });
        memories.insert(format!("m{index}"), memory);
    }
    let array = json!({
        "unit_energy": 0.25, "unit_area": 1, "dimensions": ["D1", "D2"], "sizes": [pick(rng, &[2, 3, 4]), 2],
        "systolic_dimensions": pick(rng, &[&[][..], &["D1"]]),
    });
    json!({"name": "random", "memories": memories, "operational_array": array})
}

fn ports(rng: &mut ChaCha8Rng, operands: &[&str], scale: Scale) -> Value {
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
        let speed = if scale == Scale::Huge { pick(rng, &[1.0 / 64.0, 1.0, 1.0, 1e3, 1e7]) } else { 1.0 };
        let (least, most) = (least * speed, most * speed);
        json!({"name": format!("rw_port_{index}"), "type": "read_write", "bandwidth_min": least, "bandwidth_max": most, "allocation": allocation})
    };
    allocations.into_iter().enumerate().map(port).collect()
}

/// Unrollings that may not divide the layer, generated axes, and pins at either end.
fn mapping(rng: &mut ChaCha8Rng, layer: &Value) -> Value {
    let dims = layer["loop_dims"].as_array().unwrap();
    let mut entry = json!({"spatial_mapping": {}});
    for axis in ["D1", "D2"] {
        if rng.random_bool(0.9) {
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
