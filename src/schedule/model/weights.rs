//! The weights of the linear cost functions, under rocRoller's names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instruction::{Class, Instruction};
use super::peek::Peek;
use crate::Error;

/// Far above rocRoller's greatest weight, 1e9, and low enough that no cost overflows.
const GREATEST_WEIGHT: f64 = 1e30;

macro_rules! weights {
    ($($field:ident $key:literal $meaning:literal,)*) => {
        /// What a linear cost function charges for each feature of an instruction. The default is 0.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Weights {
            $(#[doc = $meaning] #[serde(rename = $key)] pub $field: f64,)*
            /// Whether a barrier that needs no wait costs nothing.
            #[serde(rename = "zeroFreeBarriers")]
            pub zero_free_barriers: bool,
        }

        impl Weights {
            /// The numbers, by their keys in a file.
            pub(crate) fn by_key(&mut self) -> Vec<(&'static str, &mut f64)> {
                vec![$(($key, &mut self.$field),)*]
            }
        }
    };
}

weights! {
    nops "nops" "For each nop.",
    vmcnt "vmcnt" "For each step by which a wait on vector memory is below its counter's range.",
    lgkmcnt "lgkmcnt" "The same for the local data share and scalar memory.",
    vm_queue_length "vmQueueLen" "The length of the vector memory queue that is free of charge.",
    vm_queue_excess "vectorQueueSat" "For each entry past that.",
    lgkm_queue_length "lgkmQueueLen" "The length of the `lgkm` queue that is free of charge.",
    lgkm_queue_excess "ldsQueueSat" "For each entry past that.",
    stall_cycles "stallCycles" "For each cycle until the resource has room.",
    not_mfma "notMFMA" "For anything but a matrix multiply.",
    is_smem "isSMEM" "For a scalar memory access.",
    is_scontrol "isSControl" "For a control instruction.",
    is_salu "isSALU" "For scalar arithmetic.",
    is_vmem_read "isVMEMRead" "For a load from vector memory.",
    is_vmem_write "isVMEMWrite" "For a store to vector memory.",
    is_lds_read "isLDSRead" "For a load from the local data share.",
    is_lds_write "isLDSWrite" "For a store to the local data share.",
    is_valu "isVALU" "For vector arithmetic, transcendentals and accumulator moves.",
    is_acc_write "isACCVGPRWrite" "In addition, for a move into an accumulator.",
    is_acc_read "isACCVGPRRead" "In addition, for a move out of an accumulator.",
    new_scalars "newSGPRs" "For each scalar register allocated.",
    new_vectors "newVGPRs" "For each vector register allocated.",
    scalar_high_water "highWaterMarkSGPRs" "For each rise of the most scalar registers ever in use.",
    vector_high_water "highWaterMarkVGPRs" "For each rise of the most vector registers ever in use.",
    scalar_fraction "fractionOfSGPRs" "For the scalar registers allocated, divided by those left.",
    vector_fraction "fractionOfVGPRs" "For the vector registers allocated, divided by those left.",
    out_of_registers "outOfRegisters" "For each kind of register that would run out.",
}

impl Weights {
    /// The schedulers stop at a cost of 0, which is right only if none can be lower.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let mut weights = self.clone();
        match weights.by_key().into_iter().find(|(_, weight)| !(0.0..=GREATEST_WEIGHT).contains(*weight)) {
            Some((key, &mut weight)) => {
                let found = if weight < 0.0 { format!("negative ({weight})") } else { format!("{weight:e}") };
                let message = format!("the weight is {found}; give a number from 0 to {GREATEST_WEIGHT:e}");
                Err(Error::input(message).in_field(key))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn cost(&self, instruction: &Instruction, peek: &Peek) -> f64 {
        if self.zero_free_barriers && instruction.barrier && peek.wait == Default::default() {
            return 0.0;
        }
        let class = instruction.class;
        let of_class = match class {
            Class::Salu => self.is_salu,
            Class::Smem => self.is_smem,
            Class::Scontrol => self.is_scontrol,
            Class::AccRead => self.is_acc_read,
            Class::AccWrite => self.is_acc_write,
            Class::VmemRead => self.is_vmem_read,
            Class::VmemWrite => self.is_vmem_write,
            Class::LdsRead => self.is_lds_read,
            Class::LdsWrite => self.is_lds_write,
            Class::Valu | Class::Trans | Class::Mfma => 0.0,
        };
        let excess = |length: u32, free: f64| (f64::from(length) - free).max(0.0);
        let (scalars, vectors) = (&peek.registers.scalar, &peek.registers.vector);
        let terms: [(f64, f64); 16] = [
            (self.nops, peek.nops.into()),
            (self.vmcnt, peek.wait_depth.vm.into()),
            (self.lgkmcnt, peek.wait_depth.lgkm.into()),
            (self.vm_queue_excess, excess(peek.queue_length.vm, self.vm_queue_length)),
            (self.lgkm_queue_excess, excess(peek.queue_length.lgkm, self.lgkm_queue_length)),
            (self.stall_cycles, peek.stall_cycles.into()),
            (self.not_mfma, (class != Class::Mfma).into()),
            (self.is_valu, class.is_valu().into()),
            (of_class, 1.0),
            (self.new_scalars, scalars.allocated.into()),
            (self.new_vectors, vectors.allocated.into()),
            (self.scalar_high_water, scalars.high_water_rise.into()),
            (self.vector_high_water, vectors.high_water_rise.into()),
            (self.scalar_fraction, scalars.fraction_of_rest),
            (self.vector_fraction, vectors.fraction_of_rest),
            (self.out_of_registers, peek.kinds_running_out().into()),
        ];
        terms.iter().map(|(weight, feature)| weight * feature).sum()
    }
}

/// The weights of each linear cost function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WeightSets {
    /// Those of `linear-weighted`, which depend on the chip.
    pub linear_weighted: Weights,
    /// Those of `linear-weighted-simple`.
    pub simple: Weights,
    /// Those of `linear-weighted-simple-stream-k`.
    pub simple_stream_k: Weights,
}

impl WeightSets {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let sets = [&self.linear_weighted, &self.simple, &self.simple_stream_k];
        sets.into_iter().try_for_each(Weights::validate).map_err(|error| error.in_field("weights"))
    }
}
