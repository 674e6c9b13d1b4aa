//! The cost of what no layer's loop nest covers: copies between memories, and vector operators.

use crate::Bandwidth;
use crate::map::hardware::{Direction, Memory, MemoryOperand};
use crate::map::{Hardware, Objective};
use crate::tolerance::plan as tolerance;
use crate::workload::{Class, Work};

/// Whether a latency meets a deadline.
pub(in crate::plan) fn meets(latency: f64, deadline: f64) -> bool {
    latency <= deadline * (1.0 + tolerance::DEADLINE)
}

/// A memory's position in the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::plan) struct MemoryId(pub(in crate::plan) usize);

/// A memory, and the position of one of its ports.
pub(in crate::plan) type PortId = (MemoryId, usize);

/// The cost of one copy, or of one run of an operator beside its layer.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::plan) struct Charge {
    pub(in crate::plan) energy: f64,
    pub(in crate::plan) cycles: f64,
    /// Read from and written to top memories.
    pub(in crate::plan) top_bits: f64,
    /// The busiest port, unless the vector unit takes longer.
    pub(in crate::plan) limited_by: Option<PortId>,
}

impl Charge {
    /// It counts as a layer of its own.
    pub(in crate::plan) fn cost(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Energy => self.energy,
            Objective::Latency | Objective::Roofline => self.cycles,
            Objective::Edp => self.energy * self.cycles,
        }
    }
}

/// Where a vector operator finds an input, or leaves an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::plan) enum Location {
    /// The top memory of the weights.
    Weights,
    /// The top memory of the inputs, or of the outputs.
    Top,
    /// The keep memory.
    OnChip,
}

/// The accelerator, with the memories that fusion and vector operators use.
pub(in crate::plan) struct Memories<'a> {
    pub(in crate::plan) hardware: &'a Hardware,
    /// The outermost memory that holds inputs and outputs, is the top of neither, and serves every axis.
    pub(in crate::plan) keep: Option<MemoryId>,
    /// The one that vector operators read and write.
    vector: MemoryId,
}

impl<'a> Memories<'a> {
    pub(in crate::plan) fn new(hardware: &'a Hardware) -> Self {
        let mut memories = Self { hardware, keep: None, vector: MemoryId(0) };
        let suits_outputs = |id: &MemoryId| memories.shared_below_top(MemoryOperand::O).any(|it| it == *id);
        let keep = memories.shared_below_top(MemoryOperand::I1).filter(suits_outputs).last();
        let unit = hardware.vector_unit.as_ref();
        let named = unit.and_then(|unit| hardware.memories.iter().position(|it| it.name == unit.memory));
        memories.vector = named.map(MemoryId).or(keep).unwrap_or(memories.top(MemoryOperand::O));
        memories.keep = keep;
        memories
    }

    pub(in crate::plan) fn get(&self, id: MemoryId) -> &'a Memory {
        &self.hardware.memories[id.0]
    }

    pub(in crate::plan) fn port_name(&self, (memory, port): PortId) -> String {
        format!("{}.{}", self.get(memory).name, self.get(memory).ports[port].name)
    }

    fn chain(&self, operand: MemoryOperand) -> impl Iterator<Item = MemoryId> {
        self.hardware.chain(operand).map(|(index, _)| MemoryId(index))
    }

    pub(in crate::plan) fn top(&self, operand: MemoryOperand) -> MemoryId {
        self.chain(operand).last().expect("valid hardware has a memory for each operand")
    }

    /// The operand's memories that have one instance, without its top.
    fn shared_below_top(&self, operand: MemoryOperand) -> impl Iterator<Item = MemoryId> {
        let top = self.top(operand);
        let is_shared = |id: MemoryId| self.hardware.axes.iter().all(|axis| self.get(id).serves(axis));
        self.chain(operand).filter(move |&id| id != top && is_shared(id))
    }

    /// Where a group holds weights that a layer reads as this operand.
    pub(in crate::plan) fn hold_memory(&self, operand: MemoryOperand) -> Option<MemoryId> {
        self.shared_below_top(operand).last()
    }

    /// The bits of the keep memory, or 0 if there is none.
    pub(in crate::plan) fn keep_bits(&self) -> u64 {
        self.keep.map_or(0, |keep| self.get(keep).size_bits)
    }

    /// Whether a layer can have the keep memory as the top of this operand.
    pub(in crate::plan) fn can_reach(&self, operand: MemoryOperand) -> bool {
        self.keep.is_some_and(|keep| self.get(keep).operands.contains(&operand))
    }

    pub(in crate::plan) fn vector_unit_can_reach(&self) -> bool {
        self.keep.is_some_and(|keep| self.vector <= keep)
    }

    /// One transfer over each of the operand's links above `lower`, one link after another.
    pub(in crate::plan) fn copy(&self, operand: MemoryOperand, lower: MemoryId, bits: u64) -> Charge {
        let [at_upper, at_lower] = Direction::of_link(operand == MemoryOperand::O);
        let route: Vec<_> = self.chain(operand).filter(|&id| id >= lower).collect();
        let (mut traffic, mut cycles) = (Traffic::new(self), 0.0);
        for link in route.windows(2) {
            let lower_cycles = traffic.add(link[0], operand, at_lower, bits);
            let upper_cycles = traffic.add(link[1], operand, at_upper, bits);
            cycles += lower_cycles.max(upper_cycles);
        }
        Charge { cycles, ..traffic.charge() }
    }

    /// One run of a vector operator. All its transfers stream at once, beside its arithmetic.
    pub(in crate::plan) fn vector_work(
        &self,
        reads: impl Iterator<Item = (Location, u64)>,
        writes: impl Iterator<Item = (Location, u64)>,
        element_passes: f64,
    ) -> Charge {
        let mut traffic = Traffic::new(self);
        for (location, bits) in reads {
            self.stream(&mut traffic, MemoryOperand::I1, location, bits);
        }
        for (location, bits) in writes {
            self.stream(&mut traffic, MemoryOperand::O, location, bits);
        }
        let mut charge = traffic.charge();
        if let Some(unit) = &self.hardware.vector_unit {
            charge.energy += element_passes * unit.unit_energy;
            let cycles = (element_passes / unit.lanes as f64).ceil();
            if cycles > charge.cycles {
                charge.cycles = cycles;
                charge.limited_by = None;
            }
        }
        charge
    }

    /// Moves bits between their location and the vector unit, through the operand's memories.
    fn stream(&self, traffic: &mut Traffic, operand: MemoryOperand, location: Location, bits: u64) {
        let outermost = match (location, self.keep) {
            (Location::Weights, _) => {
                traffic.add(self.top(MemoryOperand::I2), MemoryOperand::I2, Direction::ToLower, bits);
                return;
            }
            (Location::OnChip, Some(keep)) => keep,
            _ => self.top(operand),
        };
        let [at_upper, at_lower] = Direction::of_link(operand == MemoryOperand::O);
        traffic.add(outermost, operand, at_upper, bits);
        for passed in self.chain(operand).filter(|id| (self.vector..outermost).contains(id)) {
            traffic.add(passed, operand, at_lower, bits);
            traffic.add(passed, operand, at_upper, bits);
        }
    }

    /// The elements of an operator's work, times its passes over each.
    pub(in crate::plan) fn element_passes(&self, operator_type: &str, work: &Work) -> f64 {
        let usual = match work.class {
            Class::View | Class::Copy => 0,
            Class::Elementwise | Class::Reduction => 1,
            Class::Rotary => 3,
            Class::Transcendental | Class::Norm => 4,
            Class::Softmax => 6,
        };
        let given = self.hardware.vector_unit.as_ref().and_then(|unit| unit.passes_of(operator_type));
        given.unwrap_or(usual) as f64 * work.elements as f64
    }
}

/// Accesses so far, with the cycles for which they keep each port busy.
struct Traffic<'a> {
    memories: &'a Memories<'a>,
    energy: f64,
    top_bits: f64,
    busy_cycles: Vec<(PortId, f64)>,
}

impl<'a> Traffic<'a> {
    fn new(memories: &'a Memories<'a>) -> Self {
        Self { memories, energy: 0.0, top_bits: 0.0, busy_cycles: Vec::new() }
    }

    /// Counts one end of one transfer as `map` does, and returns its cycles.
    fn add(&mut self, id: MemoryId, operand: MemoryOperand, direction: Direction, bits: u64) -> f64 {
        let memory = self.memories.get(id);
        let position = memory.port_for(operand, direction).expect("valid hardware has a port for each link");
        let port = &memory.ports[position];
        let narrow_words = (bits as f64 / port.bandwidth_min).ceil();
        let words = (narrow_words * (port.bandwidth_min / port.bandwidth_max)).trunc();
        self.energy += words * if direction.is_read() { memory.read_energy } else { memory.write_energy };
        if id == self.memories.top(operand) {
            self.top_bits += words * port.bandwidth_max;
        }
        let rate = Bandwidth::from_per_cycle(port.bandwidth_max).ok();
        let cycles = rate.and_then(|rate| rate.cycles(bits)).unwrap_or(u64::MAX) as f64;
        match self.busy_cycles.iter_mut().find(|(port, _)| *port == (id, position)) {
            Some((_, busy)) => *busy += cycles,
            None => self.busy_cycles.push(((id, position), cycles)),
        }
        cycles
    }

    fn charge(&self) -> Charge {
        let busiest = self.busy_cycles.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        Charge {
            energy: self.energy,
            cycles: busiest.map_or(0.0, |&(_, cycles)| cycles),
            top_bits: self.top_bits,
            limited_by: busiest.map(|&(port, _)| port),
        }
    }
}
