//! Seeded layers on seeded hardware, as results store them. The tests of both programs use them.

use fastrand::Rng;
use serde_json::{Value, json};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A convolution with this many prime factors, on memories that are about as large as its tiles.
pub fn problem(seed: u64, primes: usize) -> Value {
    let rng = &mut Rng::with_seed(seed);
    let (names, mut sizes) = (["K", "C", "OX", "FX", "B"], [1_u64; 5]);
    for _ in 0..primes {
        let dim = if sizes[3] > 1 { pick(rng, &[0, 1, 2, 4]) } else { rng.usize(..5) };
        sizes[dim] *= pick(rng, &[2, 2, 2, 3, 3, 5]);
    }
    let dims: Vec<_> =
        names.iter().zip(sizes).map(|(name, size)| json!({"name": name, "size": size})).collect();
    let layer = json!({
        "operator_type": "Conv",
        "dims": dims,
        "operands": [
            {"name": "O", "indices": ["B", "K", "OX"], "bits": 16},
            {"name": "W", "indices": ["K", "C", "FX"], "bits": pick(rng, &[4, 8])},
            {"name": "I", "indices": ["B", "C", "IX"], "bits": 8},
        ],
        "windows": [{
            "input": "IX", "output": "OX", "filter": "FX",
            "stride": rng.u64(1..=2), "dilation": pick(rng, &[1, 1, 2]), "extent": null, "padding": [0, 0],
        }],
        "final_output_bits": pick(rng, &[8, 8, 8, 16, 32]),
    });

    let (count, served_from) = (rng.usize(2..=if primes > 4 { 4 } else { 3 }), rng.usize(0..3));
    let (mut memories, mut bypass) = (Vec::new(), Vec::new());
    for level in 0..count {
        let is_top = level + 1 == count;
        let sets: [&[&str]; 6] =
            [&["O"], &["I2"], &["I1", "O"], &["I1", "I2"], &["I2", "O"], &["I1", "I2", "O"]];
        let operands = if is_top { sets[5] } else { pick(rng, &sets) };
        let size = if is_top {
            1 << 50
        } else {
            rng.u64(5..16) << (2 + level + rng.usize(..=(level + 1) * primes / 5))
        };
        let served = if is_top || level >= served_from { &["D1"][..] } else { &[] };
        bypass.extend(
            operands
                .iter()
                .filter(|_| !is_top && rng.u8(..10) == 0)
                .map(|slot| json!([format!("m{level}"), slot])),
        );
        memories.push(json!({
            "name": format!("m{level}"), "size_bits": size, "area": 0, "operands": operands, "served_axes": served,
            "read_energy": rng.f64() * 5_f64.powi(level as i32), "write_energy": rng.f64() * 5_f64.powi(level as i32),
            "force_double_buffering": !is_top && rng.u8(..8) == 0, "ports": ports(rng, operands),
        }));
    }
    let (length, dim) = (rng.u64(2..=4), rng.usize(..5));
    let factor = sizes[dim].min(length);
    let pin = (rng.u8(..6) == 0).then(|| json!({"dim": pick(rng, &names), "size": null}));
    let [innermost, outermost] = if rng.bool() { [pin, None] } else { [None, pin] }.map(Vec::from_iter);
    let (objective, macs) =
        (pick(rng, &["energy", "latency", "edp", "roofline"]), sizes.iter().product::<u64>());
    json!({
        "objective": objective, "spatial": pick(rng, &["given", "given", "given", "search", "mixed"]),
        "max_port_cycles": (rng.u8(..6) == 0).then(|| macs * rng.u64(1..4)),
        "max_latency": (objective == "energy" && rng.u8(..3) == 0).then(|| macs * rng.u64(2..6)),
        "timing": pick(rng, &["buffered", "buffered", "zigzag"]), "pad": "none", "even": rng.u8(..6) == 0,
        "bypass": bypass, "revision": 1, "lpf_limit": 6, "layer": layer,
        "hardware": {
            "name": "random", "axes": [{"name": "D1", "length": length, "is_systolic": rng.bool()}],
            "mac_energy": 0.25, "mac_area": 1, "memories": memories,
        },
        "memory_operands": ["O", "I2", "I1"],
        "spatial_mappings": [if factor > 1 { json!({"D1": [[names[dim], factor]]}) } else { json!({}) }],
        "spatial_hints": {}, "pins": {"innermost": innermost, "outermost": outermost},
    })
}

fn ports(rng: &mut Rng, operands: &[&str]) -> Vec<Value> {
    let directions: &[&[&str]] =
        if rng.bool() { &[&["tl", "th", "fl", "fh"]] } else { &[&["tl", "th"], &["fl", "fh"]] };
    let port = |(index, directions): (usize, &&[&str])| {
        let flows =
            operands.iter().flat_map(|slot| directions.iter().map(move |direction| [*slot, *direction]));
        let flows: Vec<_> =
            flows.filter(|[slot, direction]| *slot == "O" || ["tl", "fh"].contains(direction)).collect();
        let width = pick(rng, &[8.0, 16.0, 24.0, 25.6, 64.0]);
        json!({"name": format!("port_{index}"), "bandwidth_min": 8, "bandwidth_max": width, "allocation": flows})
    };
    directions.iter().enumerate().map(port).collect()
}
