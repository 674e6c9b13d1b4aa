//! A layer at given sizes: which loops move each operand, and the footprints of sets of loops.

use num_integer::Integer;

use super::problem::{Layer, OUTPUT, Window, differ};
use crate::finding::{Checked, ill_formed, well_formed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Relevant,
    Windowed,
    /// This includes a dimension of size 1, which has no loops, if it does not move the operand.
    Irrelevant,
}

pub(super) struct Shape {
    pub(super) sizes: Vec<u64>,
    pub(super) operands: [OperandShape; 3],
}

pub(super) struct OperandShape {
    /// By dimension.
    pub(super) roles: Vec<Role>,
    windows: Vec<Slide>,
    /// Of a finished element, and of a partial sum. They are the same for an input.
    pub(super) bits: [f64; 2],
}

/// A window, with its stride and dilation divided by their greatest common divisor.
struct Slide {
    output: usize,
    filter: usize,
    stride: u64,
    dilation: u64,
    cap: u64,
}

impl Slide {
    fn new(layer: &Layer, window: &Window, sizes: &[u64]) -> Option<Self> {
        let (output, filter) = (layer.dim(&window.output)?, layer.dim(&window.filter)?);
        let common =
            (window.stride > 0 && window.dilation > 0).then(|| window.stride.gcd(&window.dilation))?;
        let (stride, dilation) = (window.stride / common, window.dilation / common);
        let slide = Self { output, filter, stride, dilation, cap: 0 };
        let growth = |dim: usize, step: u64| (sizes[dim] - layer.dims[dim].size).checked_mul(step);
        let cap = match window.extent {
            Some(extent) => extent
                .checked_add(growth(output, window.stride)?)?
                .checked_add(growth(filter, window.dilation)?)?,
            None => {
                let whole = slide.span([sizes[output], sizes[filter]], [1, 1]);
                whole.checked_sub(window.padding[0])?.checked_sub(window.padding[1])?
            }
        };
        (cap > 0).then_some(Self { cap, ..slide })
    }

    /// The span of `outputs / below[0]` positions and `taps / below[1]` taps, times both denominators.
    fn span(&self, [outputs, taps]: [u64; 2], below: [u64; 2]) -> u64 {
        let distinct = taps.min(self.stride.saturating_mul(below[1]));
        let halo = (taps - distinct).saturating_mul(self.dilation).saturating_mul(below[0]);
        outputs.saturating_mul(distinct).saturating_add(halo)
    }
}

impl Shape {
    /// `sizes` are no smaller than the layer's.
    pub(super) fn new(layer: &Layer, sizes: Vec<u64>) -> Checked<Self> {
        let operand = |index: usize| {
            let operand = &layer.operands[index];
            let windows = layer.windows.iter().filter(|window| operand.indices.contains(&window.input));
            let windows: Option<Vec<_>> = windows.map(|window| Slide::new(layer, window, &sizes)).collect();
            let windows = windows.ok_or_else(|| ill_formed("a window"))?;
            let moved = windows.iter().flat_map(|window| [window.output, window.filter]);
            well_formed(differ(moved.clone()), "windows that share a dimension")?;
            let role = |dim: usize| match operand.indices.contains(&layer.dims[dim].name) {
                _ if moved.clone().any(|other| other == dim) => Role::Windowed,
                true => Role::Relevant,
                false => Role::Irrelevant,
            };
            let roles = (0..sizes.len()).map(role).collect();
            let finished = if index == OUTPUT { layer.final_output_bits } else { operand.bits };
            Ok(OperandShape { roles, windows, bits: [finished.into(), operand.bits.into()] })
        };
        Ok(Self { operands: [operand(0)?, operand(1)?, operand(2)?], sizes })
    }
}

/// Whether a window's extents are cut down to whole numbers before its span is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spans {
    Truncated,
    Exact,
}

impl OperandShape {
    /// The footprint of loops whose product over dimension d is `extent(d) / denominators[d]`, times all the
    /// denominators. It saturates.
    pub(super) fn footprint(&self, extent: impl Fn(usize) -> u64, denominators: &[u64], spans: Spans) -> u64 {
        let mut footprint = 1_u64;
        for (dim, role) in self.roles.iter().enumerate() {
            footprint = footprint.saturating_mul(match role {
                Role::Relevant => extent(dim),
                Role::Irrelevant => denominators[dim],
                Role::Windowed => 1,
            });
        }
        for window in &self.windows {
            let extents = [extent(window.output), extent(window.filter)];
            let below = [denominators[window.output], denominators[window.filter]];
            let scale = below[0].saturating_mul(below[1]);
            let span = if spans == Spans::Exact || scale == 1 {
                window.span(extents, below)
            } else {
                window.span([extents[0] / below[0], extents[1] / below[1]], [1, 1]).saturating_mul(scale)
            };
            footprint = footprint.saturating_mul(span.min(window.cap.saturating_mul(scale)));
        }
        footprint
    }
}
