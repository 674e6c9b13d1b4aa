//! What vector operators and copies cost.

use std::iter::Sum;

use super::problem::{Class, Graph, Role, Work};
use crate::finding::{Checked, ill_formed};
use crate::map::Goal;
use crate::map::problem::Direction::{self, FromHigher, FromLower, ToHigher, ToLower};
use crate::map::problem::{Hardware, Objective, Slot};

/// Of one or more vector operators and copies.
#[derive(Clone, Copy, Default)]
pub(super) struct Figures {
    pub(super) energy: f64,
    pub(super) cycles: f64,
    /// The sum of each run's energy times its cycles.
    product: f64,
}

impl Figures {
    fn new(energy: f64, cycles: f64) -> Self {
        Self { energy, cycles, product: energy * cycles }
    }

    pub(super) fn value(self, goal: Goal) -> f64 {
        if goal == Goal::Least(Objective::Edp) { self.product } else { goal.value(self.energy, self.cycles) }
    }
}

impl Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            energy: total.energy + part.energy,
            cycles: total.cycles + part.cycles,
            product: total.product + part.product,
        })
    }
}

pub(super) struct Chip<'a> {
    pub(super) hardware: &'a Hardware,
    /// Positions among the memories.
    pub(super) keep: Option<usize>,
    pub(super) vector: usize,
}

struct Access {
    /// A memory, and one of its ports.
    port: (usize, usize),
    energy: f64,
    cycles: f64,
}

impl<'a> Chip<'a> {
    pub(super) fn new(hardware: &'a Hardware) -> Checked<Self> {
        hardware.validate()?;
        let memories = &hardware.memories;
        let is_below_top =
            |index, slot| hardware.chain(slot).iter().rev().skip(1).any(|&other| other == index);
        let is_shared =
            |index: usize| hardware.axes.iter().all(|axis| memories[index].served_axes.contains(&axis.name));
        let keep = (0..memories.len()).rfind(|&index| {
            is_shared(index) && is_below_top(index, Slot::I1) && is_below_top(index, Slot::O)
        });
        let vector = match &hardware.vector_unit {
            Some(unit) => memories.iter().position(|memory| memory.name == unit.memory),
            None => keep.or(hardware.chain(Slot::O).pop()),
        };
        Ok(Self { hardware, keep, vector: vector.ok_or_else(|| ill_formed("the vector unit"))? })
    }

    fn access(&self, index: usize, slot: Slot, direction: Direction, bits: f64) -> Checked<Access> {
        let memory = &self.hardware.memories[index];
        let position = memory.port(slot, direction).ok_or_else(|| ill_formed("a flow without a port"))?;
        let port = &memory.ports[position];
        let energy = port.words(bits).trunc() * memory.word_energy(direction);
        Ok(Access { port: (index, position), energy, cycles: port.cycles(bits) })
    }

    /// A copy from the keep memory to the outputs' top.
    pub(super) fn spill(&self, bytes: u64) -> Checked<Figures> {
        let (mut energy, mut cycles, bits) = (0.0, 0.0, bytes as f64 * 8.0);
        for link in self.hardware.chain(Slot::O).windows(2).filter(|link| Some(link[0]) >= self.keep) {
            let (lower, upper) = (
                self.access(link[0], Slot::O, ToHigher, bits)?,
                self.access(link[1], Slot::O, FromLower, bits)?,
            );
            energy += lower.energy + upper.energy;
            cycles += lower.cycles.max(upper.cycles);
        }
        Ok(Figures::new(energy, cycles))
    }

    /// All runs of an operator's work. `is_on_chip` says of a tensor whether it is used in the keep memory.
    pub(super) fn operator(
        &self,
        graph: &Graph,
        (operator, work): (usize, &Work),
        has_passes: bool,
        is_on_chip: impl Fn(usize) -> bool,
    ) -> Checked<Figures> {
        let mut accesses = Vec::new();
        let (reads, writes) =
            (work.reads.iter().map(|each| (each, true)), work.writes.iter().map(|each| (each, false)));
        for (transfer, is_read) in reads.chain(writes) {
            let tensor = &graph.tensors[transfer.tensor];
            let (bits, is_constant) =
                (transfer.elements as f64 * f64::from(tensor.bits), tensor.role == Role::Weight);
            let (slot, outer, inner) = match is_read {
                true => (if is_constant { Slot::I2 } else { Slot::I1 }, ToLower, FromHigher),
                false => (Slot::O, FromLower, ToHigher),
            };
            let chain = self.hardware.chain(slot);
            let home = self
                .keep
                .filter(|_| slot != Slot::I2 && is_on_chip(transfer.tensor))
                .unwrap_or(chain[chain.len() - 1]);
            accesses.push(self.access(home, slot, outer, bits)?);
            for memory in
                chain.into_iter().filter(|memory| slot != Slot::I2 && (self.vector..home).contains(memory))
            {
                accesses.extend([
                    self.access(memory, slot, inner, bits)?,
                    self.access(memory, slot, outer, bits)?,
                ]);
            }
        }
        accesses.sort_by_key(|access| access.port);
        let by_port = accesses.chunk_by(|one, other| one.port == other.port);
        let mut cycles =
            by_port.map(|on_port| on_port.iter().map(|access| access.cycles).sum()).fold(0.0, f64::max);
        let mut energy: f64 = accesses.iter().map(|access| access.energy).sum();
        if let Some(unit) = self.hardware.vector_unit.as_ref().filter(|_| has_passes) {
            let passes = unit.passes.get(&graph.operators[operator].operator_type).copied().unwrap_or(
                match work.class {
                    Class::View | Class::Copy => 0,
                    Class::Elementwise | Class::Reduction => 1,
                    Class::Rotary => 3,
                    Class::Transcendental | Class::Norm => 4,
                    Class::Softmax => 6,
                },
            );
            let elements = u128::from(passes) * u128::from(work.elements);
            energy += elements as f64 * unit.unit_energy;
            cycles = cycles.max(elements.div_ceil(unit.lanes.into()) as f64);
        }
        let repeats = graph.repeats(operator) as f64;
        Ok(Figures { energy: energy * repeats, cycles: cycles * repeats, product: energy * cycles * repeats })
    }
}
