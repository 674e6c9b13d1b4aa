//! Seeded problems, and an oracle for them that shares nothing with the planner.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use tileplan::place::{self, Buffer, Gap, Problem};
use tileplan::{Engine, Options, Outcome};

/// As (lower, upper, size). Its max load is 5 and its least peak 6.
pub const CORE: [(i64, i64, u64); 8] =
    [(0, 1, 2), (0, 2, 3), (1, 3, 1), (1, 4, 1), (2, 4, 2), (2, 3, 1), (3, 5, 2), (4, 5, 3)];

pub fn buffers(rows: impl IntoIterator<Item = (i64, i64, u64)>) -> Vec<Buffer> {
    rows.into_iter()
        .enumerate()
        .map(|(id, (lower, upper, size))| Buffer::new(id, lower..upper, size))
        .collect()
}

/// With one thread and no time limit to speak of.
pub fn options(engine: Engine) -> Options {
    Options::default().with_engine(engine).with_threads(1).with_time_limit(Duration::from_secs(600))
}

pub fn solve(problem: &Problem, engine: Engine) -> Outcome<Problem> {
    place::solve(problem.clone(), &options(engine)).unwrap()
}

/// The objective and the bound.
pub fn figures(outcome: &Outcome<Problem>) -> (Option<u64>, Option<u64>) {
    [outcome.summary.objective, outcome.summary.lower_bound].map(|cost| cost?.as_u64()).into()
}

/// A load that is the same at all times, as in the problems that are hardest to pack.
pub fn level_load(rng: &mut ChaCha8Rng, count: usize, load: u64) -> Vec<Buffer> {
    let (mut rows, mut live, mut time) = (Vec::new(), Vec::<(i64, u64)>::new(), 0);
    loop {
        let mut free = load - live.iter().map(|row| row.1).sum::<u64>();
        while free > 0 {
            live.push((time, rng.random_range(1..=free.min(load * 3 / 5))));
            free -= live[live.len() - 1].1;
        }
        time += 1;
        let is_last = rows.len() + live.len() >= count;
        let ended = live.extract_if(.., |_| is_last || rng.random_bool(0.45));
        rows.extend(ended.map(|(lower, size)| (lower, time, size)));
        if is_last {
            return buffers(rows);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Feature {
    Plain,
    Alignment,
    CommonAlignment,
    Pins,
    Gaps,
    Windows,
    All,
}

pub fn decorate(rng: &mut ChaCha8Rng, mut buffers: Vec<Buffer>, feature: Feature) -> Vec<Buffer> {
    use Feature::*;
    let mut pinned_up_to = 0;
    for buffer in &mut buffers {
        match if let All = feature {
            *[Plain, Alignment, Pins, Gaps, Windows].choose(rng).unwrap()
        } else {
            feature
        } {
            Alignment => buffer.alignment = rng.random_range(1..=4),
            CommonAlignment => buffer.alignment = *[2, 2, 4].choose(rng).unwrap(),
            Pins if rng.random_bool(0.25) => {
                buffer.offset = Some(pinned_up_to + rng.random_range(0..3));
                pinned_up_to = buffer.offset.unwrap() + buffer.size;
            }
            kind @ (Gaps | Windows) if rng.random_bool(0.6) => {
                let (time, high) =
                    (rng.random_range(buffer.lower..=buffer.upper), rng.random_range(0..=buffer.size));
                let low = if let Windows = kind { rng.random_range(0..=high) } else { 0 };
                buffer.upper += 2;
                buffer.gaps.push(Gap::new(time..time + 1).with_window(low..high));
            }
            _ => {}
        }
    }
    buffers
}

fn bytes_at(buffer: &Buffer, offset: u64, time: i64) -> Range<u64> {
    let used = match buffer.gaps.iter().find(|gap| (gap.lower..gap.upper).contains(&time)) {
        Some(gap) => gap.window.clone().unwrap_or_default(),
        None if (buffer.lower..buffer.upper).contains(&time) => 0..buffer.size,
        None => 0..0,
    };
    offset + used.start..offset + used.end
}

pub fn collide(one: (&Buffer, u64), other: (&Buffer, u64)) -> bool {
    (one.0.lower..one.0.upper).any(|time| {
        let (one, other) = (bytes_at(one.0, one.1, time), bytes_at(other.0, other.1, time));
        one.start.max(other.start) < one.end.min(other.end)
    })
}

/// Tries every offset of every buffer.
pub fn fits(buffers: &[Buffer], capacity: u64) -> bool {
    fn extend(buffers: &[&Buffer], capacity: u64, offsets: &mut Vec<u64>) -> bool {
        let Some(&buffer) = buffers.get(offsets.len()) else {
            return true;
        };
        (0..(capacity + 1).saturating_sub(buffer.size)).any(|offset| {
            let is_allowed = offset % buffer.alignment == 0 && buffer.offset.is_none_or(|pin| pin == offset);
            is_allowed
                && !buffers.iter().zip(&*offsets).any(|(&other, &at)| collide((buffer, offset), (other, at)))
                && {
                    offsets.push(offset);
                    let is_found = extend(buffers, capacity, offsets);
                    offsets.pop();
                    is_found
                }
        })
    }
    let mut pins_first: Vec<&Buffer> = buffers.iter().collect();
    pins_first.sort_by_key(|buffer| (buffer.offset.is_none(), buffer.lower));
    extend(&pins_first, capacity, &mut Vec::new())
}

pub fn least_peak(buffers: &[Buffer]) -> u64 {
    (0..).find(|&capacity| fits(buffers, capacity)).unwrap()
}

/// Cuts a square of this side into about `count` buffers, so the least peak is `side`.
pub fn guillotine(rng: &mut ChaCha8Rng, count: usize, side: u64) -> Vec<Buffer> {
    let mut rows = vec![(0, side as i64, side)];
    while rows.len() < count {
        let index = rng.random_range(0..rows.len());
        let (lower, upper, size) = rows[index];
        if rng.random_bool(0.5) && upper - lower > 1 {
            rows[index].1 = rng.random_range(lower + 1..upper);
            rows.push((rows[index].1, upper, size));
        } else if size > 1 {
            rows[index].2 = rng.random_range(1..size);
            rows.push((lower, upper, size - rows[index].2));
        }
    }
    buffers(rows)
}
