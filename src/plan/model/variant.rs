//! A layer as it is mapped in a plan: cut into bands or whole, on hardware that is edited so that its
//! operands start and end where the plan has them.

use std::sync::Arc;

use super::traffic::{Memories, MemoryId};
use crate::Error;
use crate::map::{self, Objective};
use crate::plan::problem::Network;
use crate::workload::Layer;

/// The dimensions along which a group may be cut.
pub(in crate::plan) const CUT_DIMS: [&str; 4] = ["OY", "D", "H", "B"];

/// The number of parts along each of [`CUT_DIMS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Cut(pub(in crate::plan) [u64; 4]);

impl Cut {
    pub(in crate::plan) const NONE: Self = Self([1; 4]);

    pub(in crate::plan) fn bands(self) -> u64 {
        self.0.into_iter().fold(1, u64::saturating_mul)
    }

    /// The dimensions that have several parts.
    pub(in crate::plan) fn dims(self) -> impl Iterator<Item = (&'static str, u64)> {
        CUT_DIMS.into_iter().zip(self.0).filter(|&(_, parts)| parts != 1)
    }

    /// One band of a layer whose sizes the parts divide. Its windows keep the whole layer's cap.
    pub(in crate::plan) fn band_of(self, layer: &Layer) -> Layer {
        let mut band = layer.clone();
        for (name, parts) in self.dims() {
            band.dims.iter_mut().filter(|dim| dim.name == name).for_each(|dim| dim.size /= parts);
            for (window, whole) in band.windows.iter_mut().zip(&layer.windows) {
                if window.output == name {
                    window.extent = Some(layer.window_cap(whole));
                }
            }
        }
        band
    }
}

/// All that sets a layer's `map` problem. Equal variants have equal problems.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Variant {
    /// The position among the network's distinct layers.
    pub(in crate::plan) shape: usize,
    pub(in crate::plan) cut: Cut,
    /// By the layer's operand, the memory that is its top, where the plan has it on chip.
    pub(in crate::plan) tops: [Option<MemoryId>; 3],
    /// The bits that the layer has of the keep memory.
    pub(in crate::plan) room: u64,
    /// The same for other memories in which weights are held.
    pub(in crate::plan) other_rooms: Vec<(MemoryId, u64)>,
}

/// One layer of a plan.
#[derive(Clone, Debug)]
pub(in crate::plan) struct LayerRun {
    /// Among the network's layers.
    pub(in crate::plan) position: usize,
    pub(in crate::plan) variant: Variant,
    /// The bands, times the operator's own repeats.
    pub(in crate::plan) runs: u64,
}

impl LayerRun {
    /// How often its objective counts. Its bands together are one layer, which matters for EDP.
    pub(in crate::plan) fn weight(&self, objective: Objective) -> f64 {
        self.variant.weight(self.runs, objective)
    }
}

impl Variant {
    /// How often the objective of a layer that runs so many times counts.
    pub(in crate::plan) fn weight(&self, runs: u64, objective: Objective) -> f64 {
        let again = if objective == Objective::Edp { self.cut.bands() } else { 1 };
        runs as f64 * again as f64
    }

    /// The band layer, or the whole one, on the whole hardware.
    pub(in crate::plan) fn unedited(&self, network: &Network) -> Result<map::Problem, Error> {
        let whole = &network.distinct_layers[self.shape];
        if self.cut == Cut::NONE {
            return Ok(whole.clone());
        }
        whole.with_layer(self.cut.band_of(&whole.layer))
    }

    /// The problem that [`Self::unedited`] gave, on this variant's hardware.
    pub(in crate::plan) fn edit(&self, unedited: &map::Problem, memories: &Memories) -> map::Problem {
        if self.tops == [None; 3] && self.room == memories.keep_bits() && self.other_rooms.is_empty() {
            return unedited.clone();
        }
        let mut hardware = memories.hardware.clone();
        let rooms = memories.keep.map(|keep| (keep, self.room)).into_iter();
        for (memory, bits) in rooms.chain(self.other_rooms.iter().copied()) {
            hardware.memories[memory.0].size_bits = bits;
        }
        for (top, operand) in self.tops.into_iter().zip(unedited.memory_operands) {
            let Some(MemoryId(top)) = top else { continue };
            for memory in &mut hardware.memories[top..] {
                memory.may_bypass.retain(|&other| other != operand);
            }
            for memory in &mut hardware.memories[top + 1..] {
                memory.operands.retain(|&other| other != operand);
                for port in &mut memory.ports {
                    port.allocation.retain(|&(other, _)| other != operand);
                }
            }
        }
        hardware.memories.retain(|memory| !memory.operands.is_empty());
        hardware.vector_unit = None;
        unedited.on_hardware(Arc::new(hardware))
    }
}
