//! The layer to split: a grouped convolution, of which a matmul is the plainest case.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limits::{GREATEST_DIMENSION, MOST_FIELD_DIMENSIONS, require_count};
use crate::Error;

/// One spatial dimension of a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FieldDimension {
    /// The input positions that are read, without padding.
    pub input: u64,
    /// The output positions.
    pub output: u64,
    /// The kernel's taps.
    pub kernel: u64,
    /// Input positions from one output to the next.
    pub stride: u64,
    /// Input positions from one tap to the next.
    pub dilation: u64,
}

impl FieldDimension {
    /// A dimension whose kernel is not dilated.
    pub fn new(input: u64, output: u64, kernel: u64, stride: u64) -> Self {
        Self { input, output, kernel, stride, dilation: 1 }
    }

    /// A dimension in which each output reads one input of its own.
    fn pointwise(size: u64) -> Self {
        Self::new(size, size, 1, 1)
    }

    fn is_pointwise(&self) -> bool {
        self.kernel == 1 && self.stride == 1 && self.input == self.output
    }

    /// The input positions under this many consecutive outputs and taps.
    pub(crate) fn span(&self, outputs: u64, taps: u64) -> u64 {
        if outputs == self.output && taps == self.kernel {
            return self.input;
        }
        self.input.min((outputs - 1) * self.stride + (taps - 1) * self.dilation + 1)
    }
}

/// How a layer is reshaped before it is split: groups are combined, then dimensions expanded, then
/// the layer is folded, and then its operands are swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transform {
    /// So many groups become one, with zeros in the weights between them.
    pub(crate) combined_groups: u64,
    /// The dimensions whose taps become input channels.
    pub(crate) expanded: [bool; MOST_FIELD_DIMENSIONS],
    pub(crate) is_swapped: bool,
}

impl Transform {
    pub(crate) const NONE: Self =
        Self { combined_groups: 1, expanded: [false; MOST_FIELD_DIMENSIONS], is_swapped: false };

    pub(crate) fn expanding(dimensions: &[usize]) -> Self {
        Self { expanded: std::array::from_fn(|dimension| dimensions.contains(&dimension)), ..Self::NONE }
    }

    pub(crate) fn with_swap(self, is_swapped: bool) -> Self {
        Self { is_swapped, ..self }
    }

    pub(crate) fn expanded_dimensions(&self) -> Vec<usize> {
        (0..MOST_FIELD_DIMENSIONS).filter(|&dimension| self.expanded[dimension]).collect()
    }

    pub(crate) fn expands(&self) -> bool {
        self.expanded.contains(&true)
    }
}

/// The shape of a convolution or matmul.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Convolution {
    /// Independent convolutions, each with its own weights.
    pub groups: u64,
    /// Inputs that share the weights.
    pub batch: u64,
    /// In each group.
    pub in_channels: u64,
    /// In each group.
    pub out_channels: u64,
    /// One to three dimensions, outermost first.
    pub field: Vec<FieldDimension>,
}

impl Convolution {
    /// A convolution with one group.
    pub fn new(batch: u64, in_channels: u64, out_channels: u64, field: Vec<FieldDimension>) -> Self {
        Self { groups: 1, batch, in_channels, out_channels, field }
    }

    /// The product of an `m` by `k` matrix and a `k` by `n` one.
    pub fn matmul(m: u64, k: u64, n: u64) -> Self {
        Self::new(1, k, n, vec![FieldDimension::pointwise(m)])
    }

    /// This many independent copies, each with its own weights.
    #[must_use]
    pub fn with_groups(self, groups: u64) -> Self {
        Self { groups, ..self }
    }

    /// `M`, if the layer is a matmul, as a 1x1 convolution without stride or padding is.
    pub(crate) fn matmul_rows(&self) -> Option<u64> {
        self.field.iter().all(FieldDimension::is_pointwise).then(|| self.output_positions())
    }

    /// In one channel, over the whole batch.
    pub(crate) fn output_positions(&self) -> u64 {
        self.batch * self.field.iter().map(|dimension| dimension.output).product::<u64>()
    }

    pub(crate) fn input_positions(&self) -> u64 {
        self.batch * self.field.iter().map(|dimension| dimension.input).product::<u64>()
    }

    pub(crate) fn kernel_taps(&self) -> u64 {
        self.field.iter().map(|dimension| dimension.kernel).product()
    }

    /// The multiply-accumulates of a valid layer.
    pub(crate) fn macs(&self) -> u64 {
        self.groups * self.output_positions() * self.kernel_taps() * self.in_channels * self.out_channels
    }

    /// The batch and all pointwise dimensions, merged into the innermost of those.
    fn folded(&self) -> Self {
        let mut folded = self.clone();
        let mut pointwise: Vec<_> =
            folded.field.iter_mut().filter(|dimension| dimension.is_pointwise()).collect();
        if let Some((innermost, outer)) = pointwise.split_last_mut() {
            let mut size = std::mem::replace(&mut folded.batch, 1) * innermost.output;
            for dimension in outer {
                size *= std::mem::replace(*dimension, FieldDimension::pointwise(1)).output;
            }
            **innermost = FieldDimension::pointwise(size);
        }
        folded
    }

    /// `None` if it is to be swapped, and has not become a matmul.
    pub(crate) fn transformed(&self, transform: Transform) -> Option<Self> {
        let (mut layer, factor) = (self.clone(), transform.combined_groups);
        layer.groups = layer.groups.div_ceil(factor);
        layer.in_channels *= factor;
        layer.out_channels *= factor;
        for (dimension, _) in
            layer.field.iter_mut().zip(transform.expanded).filter(|&(_, is_expanded)| is_expanded)
        {
            layer.in_channels *= dimension.kernel;
            *dimension = FieldDimension::pointwise(dimension.output);
        }
        if transform.is_swapped { layer.swapped() } else { Some(layer.folded()) }
    }

    pub(crate) fn weight_elements(&self) -> u64 {
        self.groups * self.kernel_taps() * self.in_channels * self.out_channels
    }

    /// The inputs, the weights and the outputs of a valid layer, without padding.
    pub(crate) fn operand_elements(&self) -> u64 {
        let activations =
            self.input_positions() * self.in_channels + self.output_positions() * self.out_channels;
        self.groups * activations + self.weight_elements()
    }

    /// A matmul, folded, with `M` and `N` exchanged.
    pub(crate) fn swapped(&self) -> Option<Self> {
        let mut swapped = Self { out_channels: self.matmul_rows()?, ..self.folded() };
        *swapped.field.last_mut()? = FieldDimension::pointwise(self.out_channels);
        Some(swapped)
    }

    /// The multiply-accumulates with the groups and the channels padded to these grains, and with inputs that a
    /// stride skips counted too. It saturates, so it is safe on any shape.
    pub(crate) fn padded_macs(&self, [group_grain, in_grain, out_grain]: [u64; 3]) -> u128 {
        let padded = |count: u64, grain: u64| u128::from(count.div_ceil(grain)) * u128::from(grain);
        let positions =
            |d: &FieldDimension| (u128::from(d.output) * u128::from(d.kernel)).max(d.input.into());
        let channels = [padded(self.in_channels, in_grain), padded(self.out_channels, out_grain)];
        let factors = [padded(self.groups, group_grain), self.batch.into()].into_iter().chain(channels);
        factors.chain(self.field.iter().map(positions)).fold(1, u128::saturating_mul)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        require_count(
            "the number of field dimensions",
            self.field.len() as u64,
            MOST_FIELD_DIMENSIONS as u64,
        )?;
        let require = |field: &str, size| require_count(field, size, GREATEST_DIMENSION);
        require("groups", self.groups)?;
        require("batch", self.batch)?;
        require("in_channels (K of a matmul)", self.in_channels)?;
        require("out_channels (N of a matmul)", self.out_channels)?;
        for dimension in &self.field {
            require("the field's output size (M of a matmul)", dimension.output)?;
            require("the field's input size", dimension.input)?;
            require("kernel", dimension.kernel)?;
            require("stride", dimension.stride)?;
            require("dilation", dimension.dilation)?;
        }
        Ok(())
    }
}
