//! The ways to run a layer before it is split: a transform and a vertex.

use super::problem::{Choices, Count, Dimension, Layer, Method, Problem, Vertices};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Transform {
    combined: Count,
    /// A bit for each dimension.
    pub(super) expanded: u8,
    pub(super) is_swapped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Vertex {
    pub(super) method: Method,
    /// 0 if it has none.
    pub(super) units: Count,
    /// Of groups, input channels and output channels.
    pub(super) grains: [Count; 3],
}

pub(super) struct Variant {
    pub(super) transform: Transform,
    pub(super) vertex: Vertex,
    /// After the transform.
    pub(super) layer: Layer,
    /// The numbers of its grains.
    pub(super) grains: [Count; 3],
}

fn pointwise(size: Count) -> Dimension {
    Dimension { input: size, output: size, kernel: 1, stride: 1, dilation: 1 }
}

fn is_pointwise(dimension: &Dimension) -> bool {
    (dimension.input, dimension.kernel, dimension.stride) == (dimension.output, 1, 1)
}

impl Transform {
    const NONE: Self = Self { combined: 1, expanded: 0, is_swapped: false };

    /// `None` if it swaps what is no matmul.
    fn apply(self, layer: &Layer) -> Option<Layer> {
        let mut layer = layer.clone();
        layer.groups = layer.groups.div_ceil(self.combined);
        layer.in_channels *= self.combined;
        layer.out_channels *= self.combined;
        for (_, dimension) in
            layer.field.iter_mut().enumerate().filter(|(index, _)| self.expanded >> index & 1 == 1)
        {
            layer.in_channels *= dimension.kernel;
            *dimension = pointwise(dimension.output);
        }
        let is_matmul = layer.field.iter().all(is_pointwise);
        if let Some(innermost) = layer.field.iter().rposition(is_pointwise) {
            let mut rows = std::mem::replace(&mut layer.batch, 1);
            for dimension in layer.field.iter_mut().filter(|dimension| is_pointwise(dimension)) {
                rows *= std::mem::replace(dimension, pointwise(1)).output;
            }
            if self.is_swapped {
                std::mem::swap(&mut rows, &mut layer.out_channels);
            }
            layer.field[innermost] = pointwise(rows);
        }
        (is_matmul || !self.is_swapped).then_some(layer)
    }
}

/// As a set of bits. A dimension that the layer lacks gives a set that no variant has.
fn expansion(dims: &[usize]) -> u8 {
    dims.iter().fold(0, |set, &dim| set | 1 << dim.min(7))
}

impl Variant {
    pub(super) fn meets(&self, pins: &Choices) -> bool {
        let (transform, Vertex { method, units, grains }) = (self.transform, self.vertex);
        let counts = [
            (pins.combine_conv_groups_factor, transform.combined),
            (pins.num_amp_conv_units, units),
            (pins.conv_groups_per_group, grains[0]),
            (pins.in_chans_per_group, grains[1]),
            (pins.partial_chans_per_group, grains[2]),
        ];
        counts.iter().all(|&(pin, own)| pin.is_none_or(|pin| pin == own))
            && pins.method.is_none_or(|pin| pin == method)
            && pins.swap_operands.is_none_or(|pin| pin == transform.is_swapped)
            && pins.expand_dims.as_ref().is_none_or(|pin| expansion(pin) == transform.expanded)
    }
}

/// Every vertex that can run a transformed layer.
fn vertices(problem: &Problem, layer: &Layer) -> Vec<Vertex> {
    let (element, partial, full) = (problem.dtype as Count, problem.partials as Count, problem.full_grain());
    let mut vertices = Vec::new();
    let mut add = |method, units, grains: &[[Count; 3]]| {
        vertices.extend(grains.iter().map(|&grains| Vertex { method, units, grains }))
    };
    let innermost = layer.field[layer.field.len() - 1];
    let suits_slic =
        element == 2 && innermost.stride <= 2 && (innermost.dilation == 1 || innermost.kernel == 1);
    for &units in problem.conv_units() {
        add(Method::Amp, units, &[1, 2, 4].map(|parts| [1, full / parts, units]));
        if problem.constraints.partial_chans_per_group == Some(full)
            && full > units
            && full.is_multiple_of(units)
        {
            add(Method::Amp, units, &[1, 2, 4].map(|parts| [1, full / parts, full]));
        }
        if suits_slic && (units == 8 || (units, partial) == (16, 2)) {
            let grains = [[1, 4, 4], [2, 2, 2], [4, 1, 1], [8, 1, 1], [16, 1, 1]];
            add(Method::Slic, units, &grains[..if units == 16 { 5 } else { 3 }]);
        }
    }
    if element == 2 {
        add(Method::Vmac, 0, &[[4, 1, 1], [8, 1, 1], [16, 1, 1]][..if partial == 2 { 3 } else { 1 }]);
    }
    add(Method::Hmac, 0, &[8, 4].map(|bytes| [1, bytes / element, 4 / partial]));
    if layer.in_channels == 1 && layer.field.iter().all(is_pointwise) {
        add(Method::OuterProduct, 0, &[[1, 1, 8 / element]]);
    }
    vertices
}

fn is_offered(problem: &Problem, Variant { transform, vertex, layer, .. }: &Variant) -> bool {
    let (whole, full, [groups, inputs, outputs]) = (&problem.layer, problem.full_grain(), vertex.grains);
    let is_amp = vertex.method == Method::Amp && outputs == vertex.units;
    let is_narrow =
        layer.in_channels < full || problem.conv_units().iter().all(|&units| layer.out_channels < units);
    let has_taps = |(index, dimension): (usize, &Dimension)| {
        transform.expanded >> index & 1 == 0 || dimension.kernel > 1
    };
    match (transform.combined, transform.expanded) {
        (1, 0) if is_amp && inputs == full => true,
        _ if problem.vertices == Vertices::Amp => false,
        (1, 0) => is_narrow && (is_amp || vertex.method != Method::Amp) && (groups == 1 || whole.groups > 1),
        (1, _) => {
            is_amp
                && inputs == full
                && whole.in_channels < full
                && whole.field.iter().enumerate().all(has_taps)
        }
        (combined, 0) => {
            is_amp && whole.groups > 1 && combined == inputs / whole.in_channels && !transform.is_swapped
        }
        _ => false,
    }
}

/// Those on offer that meet the pins or, if there are none, all under the pinned transform.
pub(super) fn variants(problem: &Problem, pins: &Choices) -> Vec<Variant> {
    let under = |transform: Transform| {
        let transforms = [false, true].map(|is_swapped| Transform { is_swapped, ..transform });
        let layers = transforms
            .into_iter()
            .filter_map(|transform| Some((transform, transform.apply(&problem.layer)?)));
        let variants = layers.flat_map(|(transform, layer)| {
            vertices(problem, &layer).into_iter().map(move |vertex| {
                let sizes = [layer.groups, layer.in_channels, layer.out_channels];
                let grains = [0, 1, 2].map(|index| sizes[index].div_ceil(vertex.grains[index]));
                Variant { transform, vertex, layer: layer.clone(), grains }
            })
        });
        variants.filter(|variant| variant.meets(pins))
    };
    let expansions = 0..1 << problem.layer.field.len();
    let expanding = expansions.clone().map(|expanded| Transform { expanded, ..Transform::NONE });
    let combining = (2..=problem.full_grain()).map(|combined| Transform { combined, ..Transform::NONE });
    let offered: Vec<_> =
        expanding.chain(combining).flat_map(under).filter(|variant| is_offered(problem, variant)).collect();
    let expanded = pins.expand_dims.as_deref().map_or(0, expansion);
    if !offered.is_empty() || !expansions.contains(&expanded) {
        return offered;
    }
    under(Transform { combined: pins.combine_conv_groups_factor.unwrap_or(1), expanded, is_swapped: false })
        .collect()
}
