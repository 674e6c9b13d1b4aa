//! From a workload's loop nest to a convolution.

use super::convolution::{Convolution, FieldDimension};
use crate::workload::{Layer, Window};

impl Convolution {
    /// The convolution or matmul that a loop nest computes. `None` for other layers, such as
    /// pooling and element-wise operators.
    pub fn from_layer(layer: &Layer) -> Option<Self> {
        let [output, first, second] = &layer.operands;
        let has_windows = |operand| layer.windows_of(operand).next().is_some();
        let is_first_input =
            has_windows(first) || (!has_windows(second) && first.name != "W" && second.name != "I");
        let (input, weights) = if is_first_input { (first, second) } else { (second, first) };
        let is_pooling = weights.bits == 0 || layer.operator_type.to_lowercase().contains("pool");
        let is_reduced = |index: &String| !output.indices.contains(index);
        if is_pooling || has_windows(weights) || !weights.indices.iter().any(is_reduced) {
            return None;
        }

        let window_of = |index: &String| layer.windows.iter().find(|window| &window.input == index);
        let windows: Vec<&Window> = input.indices.iter().filter_map(window_of).collect();
        let mut convolution =
            Self::new(1, 1, 1, windows.iter().map(|window| dimension(layer, window)).collect());
        for dim in layer.dims.iter().filter(|dim| dim.size != 1) {
            let is_position = windows.iter().any(|window| window.output == dim.name);
            let is_tap = windows.iter().any(|window| window.filter == dim.name);
            let indexes = [output, input, weights].map(|operand| operand.indices.contains(&dim.name));
            let size = match (is_position, is_tap, indexes) {
                (true, false, [true, false, false]) | (false, true, [false, false, true]) => continue,
                (false, false, [true, true, true]) => &mut convolution.groups,
                (false, false, [true, true, false]) => &mut convolution.batch,
                (false, false, [true, false, true]) => &mut convolution.out_channels,
                (false, false, [false, true, true]) => &mut convolution.in_channels,
                _ => return None,
            };
            *size = size.saturating_mul(dim.size);
        }
        let Self { groups, batch, in_channels, out_channels, .. } = convolution;
        Some(if windows.is_empty() {
            Self::matmul(batch, in_channels, out_channels).with_groups(groups)
        } else {
            convolution
        })
    }
}

fn dimension(layer: &Layer, window: &Window) -> FieldDimension {
    let (output, kernel) = (layer.size_of(&window.output), layer.size_of(&window.filter));
    let reach = |count: u64, step: u64| count.saturating_sub(1).saturating_mul(step);
    let padded =
        reach(output, window.stride).saturating_add(reach(kernel, window.dilation)).saturating_add(1);
    let [before, after] = window.padding;
    let read = padded.saturating_sub(before);
    let input = window.extent.map_or(read.saturating_sub(after), |extent| extent.min(read)).max(1);
    FieldDimension { input, output, kernel, stride: window.stride, dilation: window.dilation }
}
