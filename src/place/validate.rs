//! What makes a problem well formed, and its limits.

use itertools::Itertools;
use num_integer::Integer;

use super::check::{self, Overlap, Placed};
use super::families::{Families, Seat};
use super::problem::{Buffer, Pool, Problem};
use crate::error::suggestion;
use crate::{Bandwidth, Error};

pub(crate) const MOST_BUFFERS: usize = 10_000_000;
pub(crate) const MOST_GAPS: usize = 10_000_000;
pub(crate) const MOST_POOLS: usize = 64;
/// Buffers times pools.
const MOST_CHOICES: usize = 20_000_000;
/// All buffers stacked, with their padding, on the highest pin. Two such sums add up in 64 bits.
const MOST_BYTES: u64 = i64::MAX as u64;

/// A fault, with the index of the buffer at fault if there is one, so that a reader can name its line.
pub(crate) struct Fault {
    pub(crate) buffer: Option<usize>,
    pub(crate) error: Error,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { buffer: None, error }
    }
}

impl Problem {
    pub(crate) fn find_fault(&self) -> Result<(), Fault> {
        let gaps = self.buffers.iter().map(|buffer| buffer.gaps.len()).sum();
        for (what, found, limit) in [
            ("the number of buffers", self.buffers.len(), MOST_BUFFERS),
            ("the number of gaps", gaps, MOST_GAPS),
            ("the number of buffers times pools", self.buffers.len() * self.pools.len(), MOST_CHOICES),
        ] {
            if found > limit {
                return Err(Error::limit(what, found, limit).into());
            }
        }
        if self.capacity.is_some() && !self.pools.is_empty() {
            return Err(Error::usage("a capacity does not go with pools; give each pool its own").into());
        }
        validate_pools(&self.pools)?;
        let mut totals = Totals::default();
        for (index, buffer) in self.buffers.iter().enumerate() {
            let checked = validate_buffer(buffer).and_then(|()| totals.add(buffer, &self.pools));
            checked.map_err(|error| self.blame(index, error))?;
        }
        if self.is_nested() { self.validate_families() } else { self.validate_pins() }
    }

    fn blame(&self, index: usize, error: Error) -> Fault {
        let error = error.in_field(format_args!("buffer `{:.80}`", self.buffers[index].id));
        Fault { buffer: Some(index), error }
    }

    /// Pins that may go to different pools are no conflict.
    fn validate_pins(&self) -> Result<(), Fault> {
        let pinned = self.buffers.iter().enumerate().filter_map(|(index, buffer)| {
            let offset = buffer.offset?;
            let pool = if self.pools.len() > 1 { self.pinned_pool(buffer)? } else { 0 };
            Some(Placed { index, pool, offset })
        });
        check::sweep(&self.buffers, pinned).map(drop).map_err(|overlap| self.blame_pins(&overlap))
    }

    fn blame_pins(&self, overlap: &Overlap) -> Fault {
        let (earlier, later) = (overlap.one.min(overlap.other), overlap.one.max(overlap.other));
        let message = format_args!(
            "its pinned offset overlaps that of `{:.80}` at time {}; move or clear one of them",
            self.buffers[earlier].id, overlap.time
        );
        self.blame(later, Error::input(message))
    }

    /// What a member demands holds for its whole family, so the demands must agree.
    fn validate_families(&self) -> Result<(), Fault> {
        let families = Families::of(&self.buffers).map_err(|(index, error)| self.blame(index, error))?;
        let mut demands = vec![Demands { alignment: 1, offset: None, pool: None }; self.buffers.len()];
        for (index, &seat) in families.seats.iter().enumerate() {
            demands[seat.outermost].add(self, index, seat).map_err(|error| self.blame(index, error))?;
        }
        let mut totals = Totals::default();
        for (index, (buffer, demands)) in self.buffers.iter().zip(&demands).enumerate() {
            let whole = Buffer { alignment: demands.alignment, offset: demands.offset, ..buffer.clone() };
            let checked = validate_buffer(&whole).and_then(|()| totals.add(&whole, &self.pools));
            checked.map_err(|error| self.blame(index, error.in_field("with the buffers inside it")))?;
        }
        let pin_of = |outermost: usize| {
            let Demands { offset, pool, .. } = demands[outermost];
            Some((if self.pools.len() > 1 { pool? } else { 0 }, offset?))
        };
        check::sweep_families(&families, pin_of).map(drop).map_err(|overlap| self.blame_pins(&overlap))
    }
}

/// What the members of a family ask of its outermost buffer.
#[derive(Clone, Copy)]
struct Demands {
    alignment: u64,
    offset: Option<u64>,
    pool: Option<usize>,
}

impl Demands {
    fn add(&mut self, problem: &Problem, index: usize, Seat { outermost, shift }: Seat) -> Result<(), Error> {
        let (buffer, outer) = (&problem.buffers[index], &problem.buffers[outermost].id);
        let fault = |fault: &str| {
            Err(Error::input(format_args!("it lies {shift} bytes into `{outer:.80}`, {fault}")))
        };
        if !shift.is_multiple_of(buffer.alignment) {
            return fault(&format!("which is not a multiple of its alignment {}", buffer.alignment));
        }
        self.alignment = joint_alignment(self.alignment, buffer.alignment)?;
        if let Some(pin) = buffer.offset
            && pin.checked_sub(shift).is_none_or(|start| *self.offset.get_or_insert(start) != start)
        {
            return fault(&format!("which does not agree with its pinned offset {pin}"));
        }
        if problem.pinned_pool(buffer).is_some_and(|pool| *self.pool.get_or_insert(pool) != pool) {
            return fault("but is pinned to another pool");
        }
        Ok(())
    }
}

pub(crate) fn validate_pools(pools: &[Pool]) -> Result<(), Error> {
    Error::if_above_limit("the number of pools", pools.len(), MOST_POOLS)?;
    if let Some(name) = pools.iter().map(|pool| &pool.name).duplicates().next() {
        return Err(Error::input(format_args!("two pools are called `{name:.80}`; rename one")));
    }
    pools.iter().try_for_each(|pool| {
        let rate = Bandwidth::from_per_cycle(pool.bytes_per_cycle);
        let checked = rate.map_err(|error| error.in_field("bytes_per_cycle"));
        checked
            .and_then(|_| validate_alignment(pool.alignment))
            .map_err(|error| error.in_field(format_args!("pool `{:.80}`", pool.name)))
    })
}

fn validate_alignment(alignment: u64) -> Result<(), Error> {
    match alignment {
        0 => Err(Error::input("the alignment is 0; write 1 for none")),
        _ => Ok(()),
    }
}

fn validate_buffer(buffer: &Buffer) -> Result<(), Error> {
    let Buffer { lower, upper, size, alignment, .. } = *buffer;
    if upper <= lower {
        return Err(Error::input(format_args!(
            "its lifetime [{lower}, {upper}) is {}; upper is the first dead time and must be above lower",
            if upper == lower { "empty" } else { "reversed" }
        )));
    }
    validate_alignment(alignment)?;
    if let Some(offset) = buffer.offset.filter(|offset| offset % alignment != 0) {
        return Err(Error::input(format_args!(
            "its pinned offset {offset} is not a multiple of its alignment {alignment}"
        )));
    }
    let mut free_from = lower;
    for gap in &buffer.gaps {
        let fault = if gap.upper <= gap.lower {
            "is empty or reversed".into()
        } else if gap.lower < lower || gap.upper > upper {
            format!("is not within its lifetime [{lower}, {upper})")
        } else if gap.lower < free_from {
            "starts before the gap in front of it ends".into()
        } else if gap.window.as_ref().is_some_and(|window| window.start > window.end || window.end > size) {
            format!("has a window that is reversed or passes its size of {size}")
        } else {
            free_from = gap.upper;
            continue;
        };
        return Err(Error::input(format_args!("its gap [{}, {}) {fault}", gap.lower, gap.upper)));
    }
    Ok(())
}

/// The least common multiple of two alignments.
pub(crate) fn joint_alignment(one: u64, other: u64) -> Result<u64, Error> {
    validate_alignment(one.min(other))?;
    (one / one.gcd(&other)).checked_mul(other).ok_or_else(|| {
        Error::input(format_args!("the alignments {one} and {other} have no common multiple in 64 bits"))
    })
}

/// Sums that no plan of ours exceeds.
#[derive(Default)]
struct Totals {
    highest_pin: u128,
    padded_bytes: u128,
    cycles: u128,
}

impl Totals {
    fn add(&mut self, buffer: &Buffer, pools: &[Pool]) -> Result<(), Error> {
        let unknown = buffer.pool.as_ref().filter(|&name| pools.iter().all(|pool| pool.name != *name));
        if let Some(name) = unknown.filter(|_| !pools.is_empty()) {
            let choices = suggestion(name, pools.iter().map(|pool| &pool.name));
            return Err(Error::input(format_args!("there is no pool `{name:.80}`; {choices}")));
        }
        let (mut alignment, mut cycles) = (buffer.alignment, 0);
        for pool in pools {
            alignment = alignment.max(joint_alignment(buffer.alignment, pool.alignment)?);
            cycles = cycles.max(pool.cycles(buffer)?);
        }
        self.highest_pin = self.highest_pin.max(buffer.offset.unwrap_or(0).into());
        self.padded_bytes += u128::from(buffer.size) + u128::from(alignment - 1);
        self.cycles += u128::from(cycles);
        for (what, total) in [
            ("the sum of the sizes, their padding and the highest pin", self.highest_pin + self.padded_bytes),
            ("the sum of the transfer cycles", self.cycles),
        ] {
            if total > MOST_BYTES.into() {
                return Err(Error::limit(what, total, format_args!("{MOST_BYTES} (signed 64 bits)")));
            }
        }
        Ok(())
    }
}
