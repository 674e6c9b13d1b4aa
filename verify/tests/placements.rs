//! The rules for arenas and pools, against every offset of every buffer.

use fastrand::Rng;
use serde_json::{Value, json};
use tileplan_verify::{Limits, Verdict, verify};

const TIMES: u64 = 4;
/// Above any least peak of the buffers here.
const BYTES: u64 = 32;

struct Buffer {
    stored: Value,
    size: u64,
    offsets: Vec<u64>,
    /// By time, a bit for each byte that it uses.
    bytes: Vec<u64>,
}

fn buffer(rng: &mut Rng) -> Buffer {
    let (lower, size, alignment) = (rng.u64(..TIMES), rng.u64(0..=5), rng.u64(1..=3));
    let (upper, pin) = (rng.u64(lower + 1..=TIMES), (rng.u8(..6) == 0).then(|| alignment * rng.u64(..3)));
    let mut bytes: Vec<_> =
        (0..TIMES).map(|time| u64::from((lower..upper).contains(&time)) * ((1 << size) - 1)).collect();
    let mut gaps = Vec::new();
    if rng.bool() {
        let (time, start) = (rng.u64(lower..upper), rng.u64(..=size));
        let end = rng.u64(start..=size);
        bytes[time as usize] = (1 << end) - (1 << start);
        gaps.push(json!({"lower": time, "upper": time + 1, "window": {"start": start, "end": end}}));
    }
    let stored = json!({
        "id": "", "lower": lower, "upper": upper, "size": size, "alignment": alignment, "offset": pin, "gaps": gaps,
    });
    let offsets =
        (0..BYTES).filter(|&offset| offset % alignment == 0 && pin.is_none_or(|pin| pin == offset)).collect();
    Buffer { stored, size, offsets, bytes }
}

fn fits(buffers: &[&Buffer], capacity: u64, used: &[u64]) -> bool {
    let Some((first, rest)) = buffers.split_first() else { return true };
    first.offsets.iter().filter(|&offset| offset + first.size <= capacity).any(|offset| {
        let pairs = || used.iter().zip(&first.bytes).map(|(used, own)| (used, own << offset));
        pairs().all(|(used, own)| used & own == 0)
            && fits(rest, capacity, &pairs().map(|(used, own)| used | own).collect::<Vec<_>>())
    })
}

/// Asserts that the optimum is certified, and neither one more nor infeasibility.
#[track_caller]
fn assert_optimum(problem: &Value, details: &Value, optimum: Option<u64>) {
    let is_certified = |bound: Option<u64>| {
        let status = if bound.is_some() { "unknown" } else { "infeasible" };
        let result = json!({"format": 1, "planner": "place", "status": status, "lower_bound": bound, "problem": problem, "details": details});
        let verdict = verify(&result.to_string(), None, Limits::default()).unwrap().verdict;
        assert_ne!(verdict, Verdict::Uncertified, "{result}");
        verdict == Verdict::Certified
    };
    assert!(is_certified(optimum), "{optimum:?} for {problem}");
    assert!(
        optimum.is_none_or(|optimum| !is_certified(Some(optimum + 1)) && !is_certified(None)),
        "{problem}"
    );
}

#[test]
fn loads_and_cores_prove_the_least_peak_and_no_more() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let mut buffers: Vec<_> = (0..rng.usize(2..=4)).map(|_| buffer(rng)).collect();
        let mut stored: Vec<_> = buffers.iter().map(|buffer| buffer.stored.clone()).collect();
        if buffers[0].size > 0 && rng.bool() {
            let (time, offset) = (rng.u64(..TIMES), rng.u64(..buffers[0].size));
            stored.push(json!({"id": "", "lower": time, "upper": time + 1, "size": 1, "inside": {"buffer": 0, "offset": offset}}));
            buffers[0].bytes[time as usize] |= 1 << offset;
        }
        let all: Vec<_> = buffers.iter().collect();
        let optimum = (0..BYTES).find(|&peak| fits(&all, peak, &[0; TIMES as usize]));
        let core: Vec<_> = (0..stored.len()).filter(|_| rng.bool()).collect();
        assert_optimum(&json!({"buffers": stored}), &json!({"bottleneck": {"buffers": core}}), optimum);
    }
}

#[test]
fn any_prices_prove_the_fewest_cycles_and_no_more() {
    for seed in 0..800 {
        let rng = &mut Rng::with_seed(seed);
        let buffers: Vec<_> = (0..4).map(|_| buffer(rng)).collect();
        let (capacity, most_cycles) = (rng.u64(3..10), rng.u64(10..60));
        let pools = json!([
            {"name": "fast", "capacity": capacity, "bytes_per_cycle": 2},
            {"name": "slow", "capacity": BYTES, "bytes_per_cycle": 0.5, "max_cycles": most_cycles},
        ]);
        let cycles = |set: u32| {
            let [fast, slow] = [0, 1].map(|pool| {
                (0..4)
                    .filter(|index| set >> index & 1 == pool)
                    .map(|index| &buffers[index])
                    .collect::<Vec<_>>()
            });
            let [fast_bytes, slow_bytes] =
                [&fast, &slow].map(|pool| pool.iter().map(|buffer| buffer.size).sum::<u64>());
            let is_valid =
                fits(&fast, capacity, &[0; TIMES as usize]) && fits(&slow, BYTES, &[0; TIMES as usize]);
            (is_valid && 4 * slow_bytes <= most_cycles).then_some(fast_bytes + 4 * slow_bytes)
        };
        let mut prices = vec![json!({"pool": 1, "step": 1, "price": rng.u64(..1 << 39)})];
        prices.extend((0..TIMES).map(
            |time| json!({"pool": 0, "time": time, "step": rng.u64(1..4), "price": rng.u64(..1 << 41)}),
        ));
        let stored: Vec<_> = buffers.iter().map(|buffer| &buffer.stored).collect();
        let details = json!({"price_bound": {"prices": prices}});
        assert_optimum(
            &json!({"buffers": stored, "pools": pools}),
            &details,
            (0..16).filter_map(cycles).min(),
        );
    }
}
