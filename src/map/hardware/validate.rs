//! What makes an accelerator sound, and its limits.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::{Direction, GREATEST_BANDWIDTH, Hardware, MOST_LEVELS, Memory, MemoryOperand, VectorUnit};
use crate::Error;
use crate::error::suggestion;

pub(crate) const MOST_MEMORIES: usize = 64;
pub(crate) const MOST_PORTS: usize = 16;
const MOST_AXES: usize = 8;
const MOST_PASSES: u64 = 10_000;
const GREATEST_AXIS_LENGTH: u64 = 1 << 24;
const MOST_MULTIPLIERS: u64 = 1 << 40;
/// Keeps every product of energy and latency finite.
const COSTS: RangeInclusive<f64> = 0.0..=1e30;
/// Rates are kept in sixteenths of a bit per cycle.
const BANDWIDTHS: RangeInclusive<f64> = 1.0 / 16.0..=GREATEST_BANDWIDTH;
const CLOCKS_MHZ: RangeInclusive<f64> = 0.001..=100_000.0;

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Whole,
    Array,
    /// With its position.
    Memory(usize),
    VectorUnit,
}

pub(crate) struct Fault {
    pub(crate) part: Part,
    /// The key of the hardware file that is at fault.
    pub(crate) key: &'static str,
    pub(crate) error: Error,
}

/// What each key's test found.
type Tests = Vec<(&'static str, Result<(), Error>)>;

impl Hardware {
    /// Fails with the first of [`Self::faults`].
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Some(Fault { part, error, .. }) = self.faults().into_iter().next() else { return Ok(()) };
        Err(match part {
            Part::Whole => error,
            Part::Array => error.in_field("operational_array"),
            Part::Memory(index) => error.in_field(format_args!("memory `{}`", self.memories[index].name)),
            Part::VectorUnit => error.in_field("vector_unit"),
        })
    }

    pub(crate) fn faults(&self) -> Vec<Fault> {
        let mut parts = vec![(Part::Array, self.test_array()), (Part::Whole, self.test_whole())];
        let memories = self.memories.iter().enumerate().take(MOST_MEMORIES);
        parts.extend(memories.map(|(index, memory)| (Part::Memory(index), self.test_memory(index, memory))));
        parts.extend(self.vector_unit.iter().map(|unit| (Part::VectorUnit, self.test_vector_unit(unit))));
        let faults = |(part, tests): (Part, Tests)| {
            tests.into_iter().filter_map(move |(key, result)| Some(Fault { part, key, error: result.err()? }))
        };
        parts.into_iter().flat_map(faults).collect()
    }

    fn test_whole(&self) -> Tests {
        let levels = |operand| match self.chain(operand).count() {
            0 => Err(Error::input(format_args!("no memory lists the operand {operand}"))),
            count => {
                Error::if_above_limit(format_args!("the number of memories of {operand}"), count, MOST_LEVELS)
            }
        };
        let mut tests: Tests = MemoryOperand::ALL.map(|operand| ("memories", levels(operand))).into();
        tests.extend(self.clock_mhz.map(|clock| in_range("clock_mhz", clock, CLOCKS_MHZ)));
        tests
    }

    fn test_array(&self) -> Tests {
        let count = Error::if_above_limit("the number of dimensions", self.axes.len(), MOST_AXES);
        if count.is_err() {
            return vec![("sizes", count)];
        }
        let mut tests = vec![
            in_range("unit_energy", self.mac_energy, COSTS),
            in_range("unit_area", self.mac_area, COSTS),
        ];
        for name in self.axes.iter().map(|axis| &axis.name).duplicates() {
            tests.push((
                "dimensions",
                Err(Error::input(format_args!("the dimension `{name}` is listed twice"))),
            ));
        }
        for axis in &self.axes {
            let what = format_args!("the size of `{}`", axis.name);
            tests.push(match axis.length {
                0 => ("sizes", Err(Error::input(format_args!("{what} is 0; it must be at least 1")))),
                length => ("sizes", Error::if_above_limit(what, length, GREATEST_AXIS_LENGTH)),
            });
        }
        if self.multipliers() > MOST_MULTIPLIERS {
            tests.push(("sizes", Err(Error::limit("the number of multipliers", self.multipliers(), "2^40"))));
        }
        tests
    }

    fn test_memory(&self, index: usize, memory: &Memory) -> Tests {
        let mut tests = vec![
            in_range("r_cost", memory.read_energy, COSTS),
            in_range("w_cost", memory.write_energy, COSTS),
            in_range("area", memory.area, COSTS),
            ("ports", Error::if_above_limit("the number of ports", memory.ports.len(), MOST_PORTS)),
        ];
        if memory.size_bits == 0 {
            tests.push(fault("size", "must be at least 1 bit".into()));
        }
        if memory.operands.is_empty() || !memory.operands.iter().all_unique() {
            tests.push(fault("operands", "list one or more of I1, I2 and O, each once".into()));
        }
        let axes = || self.axes.iter().map(|axis| &axis.name);
        if let Some(name) = memory.served_axes.iter().find(|name| !axes().contains(name)) {
            let message = format!("the array has no dimension `{name}`; {}", suggestion(name, axes()));
            tests.push(fault("served_dimensions", message));
        }
        for port in &memory.ports {
            let widths = validate_bandwidth(port.bandwidth_min)
                .map_err(|error| error.in_field("bandwidth_min"))
                .and(validate_bandwidth(port.bandwidth_max).map_err(|error| error.in_field("bandwidth_max")));
            let is_ordered = port.bandwidth_min <= port.bandwidth_max;
            let order =
                if is_ordered { Ok(()) } else { Err(Error::input("bandwidth_min is above bandwidth_max")) };
            tests.push((
                "ports",
                widths.and(order).map_err(|error| error.in_field(format_args!("port `{}`", port.name))),
            ));
        }
        for operand in memory.may_bypass.iter().unique().filter(|operand| !memory.operands.contains(operand))
        {
            tests.push(fault("may_bypass", format!("it does not hold {operand}")));
        }
        for &operand in memory.operands.iter().unique() {
            let is_top = self.chain(operand).all(|(other, _)| other <= index);
            if is_top && memory.may_bypass.contains(&operand) {
                tests.push(fault(
                    "may_bypass",
                    format!("it is the top memory of {operand}, which no plan can skip"),
                ));
            }
            let needed = &Direction::of_link(operand == MemoryOperand::O)[..if is_top { 1 } else { 2 }];
            for direction in needed.iter().filter(|&&direction| memory.port_for(operand, direction).is_none())
            {
                let message = format!("no port's allocation has `{operand}, {direction}`; add it to one");
                tests.push(("ports", Err(Error::input(message))));
            }
        }
        tests
    }

    fn test_vector_unit(&self, unit: &VectorUnit) -> Tests {
        let mut tests = vec![
            in_range("unit_energy", unit.unit_energy, COSTS),
            in_range("unit_area", unit.unit_area, COSTS),
        ];
        if unit.lanes == 0 {
            tests.push(fault("lanes", "must be at least 1".into()));
        }
        let names = || self.memories.iter().map(|memory| &memory.name);
        if !names().contains(&unit.memory) {
            let nearest = suggestion(&unit.memory, names());
            tests.push(fault("memory", format!("there is no memory `{}`; {nearest}", unit.memory)));
        }
        for (name, &passes) in &unit.passes {
            let what = format_args!("the number of passes of `{name}`");
            tests.push(("passes", Error::if_above_limit(what, passes, MOST_PASSES)));
        }
        tests
    }
}

fn fault(key: &'static str, message: String) -> (&'static str, Result<(), Error>) {
    (key, Err(Error::input(message).in_field(key)))
}

fn in_range(key: &'static str, value: f64, range: RangeInclusive<f64>) -> (&'static str, Result<(), Error>) {
    if range.contains(&value) {
        return (key, Ok(()));
    }
    fault(key, format!("must be from {} to {:e}, not {value:?}", range.start(), range.end()))
}

pub(crate) fn validate_bandwidth(bits_per_cycle: f64) -> Result<(), Error> {
    if BANDWIDTHS.contains(&bits_per_cycle) {
        return Ok(());
    }
    Err(Error::input(format_args!("must be at least {} bits, not {bits_per_cycle:?}", BANDWIDTHS.start())))
}
