//! A layer on a machine, with the limits, the objective and the pins.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::convolution::Convolution;
use super::model::exchange::TileOrder;
use super::model::goal::{Figures, Goal, Objective};
use super::model::plan::{Constraints, Mispriced};
use super::model::target::{DataType, Target};
use super::model::vertex;
use super::model::vertex::Vertices;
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
    /// The kinds of vertex to choose from. A stored problem without this has only the matrix unit.
    #[serde(default = "only_amp")]
    pub vertices: Vertices,
    /// Whether the inputs, the weights and the outputs must fit on the tiles beside the temporary data.
    #[serde(default)]
    pub resident: bool,
}

fn only_amp() -> Vertices {
    Vertices::Amp
}

impl Problem {
    /// The fewest cycles in f16 with f32 partial sums, within 0.6 of a tile's memory, with the operands on the chip.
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
            vertices: Vertices::All,
            resident: true,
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

    /// Of a valid problem.
    pub(crate) fn operand_bytes(&self) -> u64 {
        self.layer.operand_elements() * self.dtype.bytes()
    }

    /// What resident operands leave of each tile, when they are spread evenly over all.
    pub(crate) fn room_bytes(&self) -> Option<u64> {
        let Target { tiles, bytes_per_tile, .. } = self.target;
        self.resident.then(|| bytes_per_tile.saturating_sub(self.operand_bytes().div_ceil(tiles)))
    }

    /// Why the layer cannot be resident, if its operands alone fill the chip.
    pub(crate) fn overflow(&self) -> Option<String> {
        let (operand_bytes, chip_bytes) = (self.operand_bytes(), self.target.chip_bytes());
        (self.room_bytes() == Some(0)).then(|| {
            format!("the layer cannot be resident: its operands take {operand_bytes} bytes, and the chip has {chip_bytes}")
        })
    }

    pub(crate) fn goal(&self) -> Goal {
        let limits = Figures {
            cycles: self.max_cycles.unwrap_or(Figures::UNLIMITED),
            temp_bytes: self
                .memory_limit_bytes
                .into_iter()
                .chain(self.room_bytes())
                .min()
                .unwrap_or(Figures::UNLIMITED),
            tiles: self.target.tiles,
        };
        Goal { objective: self.objective, limits }
    }

    /// The input channels that the convolution units take at once.
    pub(crate) fn full_grain(&self) -> u64 {
        vertex::full_grain(self.dtype.bytes())
    }

    pub(crate) fn conv_unit_choices(&self) -> &[u64] {
        self.target.conv_units_for(self.dtype, self.partials).1
    }

    pub(crate) fn mispriced(&self) -> Option<Mispriced> {
        let layer = &self.layer;
        let out_channels = layer.out_channels.max(layer.matmul_rows().unwrap_or(0));
        let has_few_outputs = self.conv_unit_choices().iter().all(|&units| out_channels < units);
        if self.vertices == Vertices::All {
            None
        } else if layer.groups > 1 && layer.in_channels == 1 {
            Some(Mispriced::Depthwise)
        } else if layer.in_channels < self.full_grain() || has_few_outputs {
            Some(Mispriced::FewChannels)
        } else {
            None
        }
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
}
