//! How a memory's energy and area follow its size and the width of its ports.
//!
//! With a size changed and its costs kept, the largest memory would always win.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Hardware, Memory};
use crate::Error;

/// Wires grow with the side of a square memory.
const ENERGY_EXPONENT: f64 = 0.5;
const AREA_EXPONENT: f64 = 1.0;

/// A memory of one size, as a memory compiler gives it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(crate) size_bits: u64,
    /// Of an access as wide as the base file's port.
    pub(crate) read_energy: f64,
    pub(crate) write_energy: f64,
    pub(crate) area: f64,
}

/// What is absent takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub(crate) energy_exponent: Option<f64>,
    pub(crate) area_exponent: Option<f64>,
    /// Added for each bit per cycle of each port.
    pub(crate) area_per_port_bit: Option<f64>,
    /// By rising size. If there are any, they stand in place of the exponents.
    pub(crate) table: Vec<Sample>,
}

/// The rules, by the memory's name.
pub(crate) type Scaling = IndexMap<String, Rule>;

/// The width of the widest port that reads, or that writes.
fn width(memory: &Memory, is_read: bool) -> f64 {
    let ports =
        memory.ports.iter().filter(|port| port.allocation.iter().any(|(_, way)| way.is_read() == is_read));
    ports.map(|port| port.bandwidth_max).reduce(f64::max).unwrap_or(1.0)
}

impl Rule {
    /// Of energy and of area. A top memory is off the chip, where a bit costs the same at any size.
    pub(crate) fn exponents(&self, is_top: bool) -> (f64, f64) {
        let (energy, area) = if is_top { (0.0, 0.0) } else { (ENERGY_EXPONENT, AREA_EXPONENT) };
        (self.energy_exponent.unwrap_or(energy), self.area_exponent.unwrap_or(area))
    }

    /// Gives `memory`, an edited copy of the base's memory at `index`, the costs of its size and width.
    pub(crate) fn apply(&self, base: &Hardware, index: usize, memory: &mut Memory) -> Result<(), Error> {
        let original = &base.memories[index];
        let sized = if self.table.is_empty() {
            let growth = memory.size_bits as f64 / original.size_bits as f64;
            let (energy, area) = self.exponents(base.is_top(index));
            Sample {
                size_bits: memory.size_bits,
                read_energy: original.read_energy * growth.powf(energy),
                write_energy: original.write_energy * growth.powf(energy),
                area: original.area * growth.powf(area),
            }
        } else {
            self.interpolate(memory.size_bits)?
        };
        let port_bits: f64 = memory.ports.iter().map(|port| port.bandwidth_max).sum();
        memory.read_energy = sized.read_energy * (width(memory, true) / width(original, true));
        memory.write_energy = sized.write_energy * (width(memory, false) / width(original, false));
        memory.area = sized.area + self.area_per_port_bit.unwrap_or(0.0) * port_bits;
        Ok(())
    }

    /// On logarithms, so that a power law through two rows is followed exactly.
    fn interpolate(&self, size_bits: u64) -> Result<Sample, Error> {
        if let Some(&row) = self.table.iter().find(|row| row.size_bits == size_bits) {
            return Ok(row);
        }
        let around =
            self.table.windows(2).find(|pair| (pair[0].size_bits..pair[1].size_bits).contains(&size_bits));
        let Some([below, above]) = around else {
            let (least, greatest) = (self.table[0].size_bits, self.table[self.table.len() - 1].size_bits);
            return Err(Error::input(format_args!(
                "its `table` runs from {least} to {greatest} bits and is not extrapolated; add a row that reaches {size_bits}"
            )));
        };
        let growth = |bits: u64| (bits as f64 / below.size_bits as f64).ln();
        let weight = growth(size_bits) / growth(above.size_bits);
        let between =
            |figure: fn(&Sample) -> f64| figure(below).powf(1.0 - weight) * figure(above).powf(weight);
        Ok(Sample {
            size_bits,
            read_energy: between(|row| row.read_energy),
            write_energy: between(|row| row.write_energy),
            area: between(|row| row.area),
        })
    }

    /// The rule in words.
    pub(crate) fn describe(&self, is_top: bool) -> String {
        let law = |exponent: f64| match exponent {
            0.0 => "is the same at any size".into(),
            1.0 => "grows in proportion to size".into(),
            _ => format!("grows with size^{exponent}"),
        };
        let (energy, area) = self.exponents(is_top);
        let by_size = match self.table.len() {
            0 => format!("a bit's energy {}; area {}", law(energy), law(area)),
            rows => format!("a bit's energy and the area follow a table of {rows} sizes"),
        };
        let by_width =
            self.area_per_port_bit.map(|area| format!(", plus {area} for each bit of its ports' width"));
        by_size + &by_width.unwrap_or_default()
    }
}
