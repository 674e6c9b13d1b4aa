//! A layer on a machine, with the limits, the objective and the pins.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::convolution::Convolution;
use super::model::cost::{Variant, in_grain};
use super::model::exchange::TileOrder;
use super::model::goal::{Figures, Goal, Objective};
use super::model::limits::MOST_MACS;
use super::model::plan::{Constraints, Mispriced};
use super::model::splits::Splits;
use super::model::target::{DataType, Target};
use crate::Error;

/// Poplibs' default share of a tile's memory for temporary data.
pub(crate) const DEFAULT_MEMORY_PROPORTION: f64 = 0.6;

/// One convolution or matmul to split over a target's tiles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PartitionProblem")]
#[non_exhaustive]
pub struct Problem {
    /// The layer, before folding.
    pub layer: Convolution,
    /// The machine.
    pub target: Target,
    /// The type of the inputs, weights and outputs.
    pub dtype: DataType,
    /// The type of the partial sums; at least as wide as `dtype`.
    pub partials: DataType,
    /// How parts are numbered onto tiles.
    pub tile_order: TileOrder,
    /// What to minimise.
    pub objective: Objective,
    /// The most temporary memory on a tile.
    pub memory_limit_bytes: Option<u64>,
    /// The most cycles. The objective `tiles` needs it.
    pub max_cycles: Option<u64>,
    /// Pins, which only remove candidates.
    #[serde(default)]
    pub constraints: Constraints,
    /// Whether to trace the whole trade of cycles against memory too.
    #[serde(default)]
    pub front: bool,
}

impl Problem {
    /// The fewest cycles in f16 with f32 partial sums, within 0.6 of a tile's memory.
    pub fn new(layer: Convolution, target: Target) -> Self {
        Self {
            layer,
            dtype: DataType::F16,
            partials: DataType::F32,
            tile_order: TileOrder::Standard,
            objective: Objective::Cycles,
            memory_limit_bytes: Some(target.memory_share_bytes(DEFAULT_MEMORY_PROPORTION)),
            max_cycles: None,
            constraints: Constraints::default(),
            front: false,
            target,
        }
    }

    /// Limits temporary memory to this share of a tile's. As in Poplibs, 0 asks for the least memory.
    ///
    /// # Errors
    /// If the proportion is not between 0 and 1.
    pub fn with_memory_proportion(self, proportion: f64) -> Result<Self, Error> {
        if !(0.0..=1.0).contains(&proportion) {
            return Err(Error::input(format_args!(
                "the memory proportion must be from 0 to 1, not {proportion}"
            )));
        }
        if proportion == 0.0 {
            return Ok(Self { objective: Objective::Memory, memory_limit_bytes: None, ..self });
        }
        Ok(Self { memory_limit_bytes: Some(self.target.memory_share_bytes(proportion)), ..self })
    }

    pub(crate) fn goal(&self) -> Goal {
        let limits = Figures {
            cycles: self.max_cycles.unwrap_or(Figures::UNLIMITED),
            temp_bytes: self.memory_limit_bytes.unwrap_or(Figures::UNLIMITED),
            tiles: self.target.tiles,
        };
        Goal { objective: self.objective, limits }
    }

    pub(crate) fn conv_unit_choices(&self) -> &[u64] {
        self.target.conv_units_for(self.dtype, self.partials).1
    }

    /// One orientation with one count of convolution units; `None` if the layer cannot be swapped.
    pub(crate) fn variant(&self, is_swapped: bool, conv_units: u64) -> Option<Variant> {
        Some(Variant {
            layer: if is_swapped { self.layer.swapped()? } else { self.layer.folded() },
            is_swapped,
            conv_units,
            element_bytes: self.dtype.bytes(),
            partial_bytes: self.partials.bytes(),
            workers: self.target.workers_per_tile,
            exchange: self.target.exchange(self.tile_order).ok()?,
        })
    }

    /// The variants that the pins allow. The swap of a square matmul adds nothing, and is left out.
    pub(crate) fn variants(&self) -> Vec<Variant> {
        let pins = &self.constraints;
        let is_square = self.layer.matmul_rows() == Some(self.layer.out_channels);
        let is_allowed = |&swap: &bool| pins.swap_operands.map_or(!(swap && is_square), |pin| pin == swap);
        let units = self.conv_unit_choices().iter().copied().sorted().rev().dedup();
        let units = units.filter(|&units| pins.num_amp_conv_units.is_none_or(|pin| pin == units));
        let choices = units.cartesian_product([false, true].into_iter().filter(is_allowed));
        choices.filter_map(|(units, swap)| self.variant(swap, units)).collect()
    }

    /// Fails if the pins leave the variant no plan.
    pub(crate) fn splits(&self, variant: &Variant) -> Result<Splits, Error> {
        Splits::new(variant, &self.constraints, self.target.tiles)
    }

    pub(crate) fn mispriced(&self) -> Option<Mispriced> {
        let layer = &self.layer;
        let out_channels = layer.out_channels.max(layer.matmul_rows().unwrap_or(0));
        let has_few_outputs = self.conv_unit_choices().iter().all(|&units| out_channels < units);
        if layer.groups > 1 && layer.in_channels == 1 {
            Some(Mispriced::Depthwise)
        } else if layer.in_channels < in_grain(self.dtype.bytes()) || has_few_outputs {
            Some(Mispriced::FewChannels)
        } else {
            None
        }
    }

    pub(crate) fn validate_parts(&self) -> Result<(), Error> {
        self.validate_setting()?;
        self.layer.validate()?;
        self.require_countable()?;
        require_candidates(self)
    }

    /// Refuses what is wrong whatever the layer.
    pub(crate) fn validate_setting(&self) -> Result<(), Error> {
        self.target.validate().map_err(|error| error.in_field("target"))?;
        if self.partials.bytes() < self.dtype.bytes() {
            return Err(Error::usage("f32 inputs need f32 partial sums; change --dtype or --partials"));
        }
        if let (key, []) = self.target.conv_units_for(self.dtype, self.partials) {
            return Err(Error::input(format_args!(
                "the target has no conv_units.{key}, so it cannot run {} inputs with {} partial sums",
                self.dtype, self.partials
            )));
        }
        if self.objective == Objective::Tiles && self.max_cycles.is_none() {
            return Err(Error::usage("the objective `tiles` needs a cycle limit; add --max-cycles N"));
        }
        Ok(())
    }

    fn require_countable(&self) -> Result<(), Error> {
        let require =
            |layer: &Convolution, units| match layer.padded_macs(in_grain(self.dtype.bytes()), units) {
                macs if macs <= MOST_MACS.into() => Ok(()),
                macs => Err(Error::limit(
                    "the layer's number of multiply-accumulates, with its channels padded to grains,",
                    format_args!("{:.3e}", macs as f64),
                    format_args!("{:.3e}", MOST_MACS as f64),
                )),
            };
        self.conv_unit_choices().iter().try_for_each(|&units| {
            require(&self.layer, units)?;
            self.layer.swapped().map_or(Ok(()), |swapped| require(&swapped, units))
        })
    }
}

/// Refuses pins that no plan can meet whatever the limits on memory and cycles, and tables past their limit.
fn require_candidates(problem: &Problem) -> Result<(), Error> {
    let in_pins = |error: Error| error.in_field("constraints");
    require_fitting_pins(problem).map_err(in_pins)?;
    let (allowed, faults): (Vec<_>, Vec<_>) =
        problem.variants().iter().map(|variant| problem.splits(variant)).partition_result();
    match faults.into_iter().next() {
        Some(fault) if allowed.is_empty() => Err(in_pins(fault)),
        _ => allowed.iter().try_for_each(Splits::require_few_field_splits),
    }
}

fn require_fitting_pins(problem: &Problem) -> Result<(), Error> {
    let (pins, rank) = (&problem.constraints, problem.layer.field.len());
    for (name, pins) in [("fieldSplit", &pins.field_split), ("kernelSplit", &pins.kernel_split)] {
        if pins.len() > rank {
            let fault = format!("there is no dimension {}; the layer's last is {}", pins.len() - 1, rank - 1);
            return Err(Error::input(fault).in_field(name));
        }
    }
    if pins.swap_operands == Some(true) && problem.layer.matmul_rows().is_none() {
        return Err(Error::input("only a matmul can be swapped").in_field("swapOperands"));
    }
    let choices = problem.conv_unit_choices();
    if let Some(units) = pins.num_amp_conv_units.filter(|units| !choices.contains(units)) {
        let fault =
            format!("the target runs these types with {} units, not {units}", choices.iter().join(" or "));
        return Err(Error::input(fault).in_field("numAmpConvUnits"));
    }
    Ok(())
}
