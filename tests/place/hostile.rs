//! Seeded problems that try to hurt a floating-point solver, small enough to enumerate.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use tileplan::place::{Buffer, Gap, Pool, Problem};

/// From a few bytes to terabytes, with many near the edge of the range in which HiGHS is trusted.
pub fn magnitude(rng: &mut ChaCha8Rng) -> u64 {
    1 << if rng.random_bool(0.4) { rng.random_range(3..=14) } else { rng.random_range(15..=42) }
}

fn buffers(rng: &mut ChaCha8Rng, count: usize, magnitude: u64, last_start: i64) -> Vec<Buffer> {
    const ALIGNMENTS: [&[u64]; 6] = [&[1], &[1], &[4, 16, 64], &[1, 3, 5], &[16], &[1, 2, 4096]];
    let alignments = *ALIGNMENTS.choose(rng).unwrap();
    let (size_kind, has_gaps, has_pins) =
        (rng.random_range(0..4), rng.random_bool(0.3), rng.random_bool(0.15));
    let mut pinned_up_to = 0_u64;
    let mut buffer = |id: usize| {
        let size = match size_kind {
            0 => magnitude + rng.random_range(0..50),
            1 => magnitude / 4 * rng.random_range(1..=4) + rng.random_range(0..4),
            2 if rng.random_bool(0.3) => rng.random_range(0..64),
            _ => rng.random_range(magnitude / 8..=magnitude),
        };
        let lower = rng.random_range(0..=last_start);
        let mut buffer = Buffer::new(id, lower..lower + rng.random_range(1..=5), size)
            .with_alignment(*alignments.choose(rng).unwrap());
        if has_gaps && rng.random_bool(0.4) {
            let time = rng.random_range(buffer.lower..buffer.upper);
            let high = if rng.random_bool(0.5) { size } else { rng.random_range(0..=size) };
            let window = rng.random_range(0..=high)..high;
            buffer.gaps.push(Gap::new(time..rng.random_range(time + 1..=buffer.upper)).with_window(window));
        }
        if has_pins && rng.random_bool(0.3) {
            let offset = (pinned_up_to + rng.random_range(0..=magnitude)).next_multiple_of(buffer.alignment);
            buffer.offset = Some(offset);
            pinned_up_to = offset + size;
        }
        buffer
    };
    (0..count).map(&mut buffer).collect()
}

pub fn arena(rng: &mut ChaCha8Rng, magnitude: u64) -> Problem {
    let count = rng.random_range(3..=6);
    Problem::new(buffers(rng, count, magnitude, 4))
}

/// Each limit is within a few bytes or cycles of what some set of the buffers needs.
pub fn pools(rng: &mut ChaCha8Rng, magnitude: u64) -> Problem {
    const RATES: [f64; 8] = [0.0625, 0.7, 2.3, 4.0, 16.0, 64.0, 1024.0, 1e8];
    let (count, last_start) = (rng.random_range(3..=7), *[0, 0, 2, 5].choose(rng).unwrap());
    let mut buffers = buffers(rng, count, magnitude, last_start);
    if buffers.iter().any(|buffer| !buffer.gaps.is_empty()) {
        buffers.truncate(5);
    }
    let mut pools: Vec<Pool> =
        (0..rng.random_range(2..=3)).map(|index| Pool::new(index, *RATES.choose(rng).unwrap())).collect();
    pools.sort_by(|one, other| other.bytes_per_cycle.total_cmp(&one.bytes_per_cycle));
    let has_accesses = rng.random_bool(0.5);
    let (mut bytes, mut traffic) = (vec![0; pools.len()], vec![0; pools.len()]);
    for buffer in &mut buffers {
        buffer.accesses = if has_accesses { rng.random_range(0..10) } else { 2 };
        let pool = rng.random_range(0..pools.len());
        buffer.pool = rng.random_bool(0.04).then(|| pools[pool].name.clone());
        if buffer.lower <= last_start && last_start < buffer.upper {
            bytes[pool] += buffer.size;
        }
        traffic[pool] += buffer.size * buffer.accesses;
    }
    let (last, is_last_limited) = (pools.len() - 1, rng.random_bool(0.4));
    for (index, pool) in pools.iter_mut().enumerate() {
        let mut near = |value: u64| value.saturating_add_signed(rng.random_range(-3..=12));
        let capacity = near(bytes[index]);
        let cycles = near((traffic[index] as f64 / pool.bytes_per_cycle) as u64);
        pool.capacity = (index < last || is_last_limited).then_some(capacity);
        pool.max_cycles = rng.random_bool(0.12).then_some(cycles);
        pool.alignment = *[1, 1, 1, 1, 2, 64].choose(rng).unwrap();
    }
    Problem::new(buffers).with_pools(pools)
}
