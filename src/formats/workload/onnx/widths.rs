//! The bits of one element of each tensor.

use super::value::Element;
use crate::Error;
use crate::workload::{Graph, Precision, Role, TensorId, Workload};

/// What bears on a tensor's width.
pub(super) struct Widths {
    pub(super) element: Option<Element>,
    /// The widest that any layer reads or writes it at.
    pub(super) in_layers: Option<u32>,
}

pub(super) fn from_element_types(workload: &mut Workload, widths: &[Widths]) {
    for (tensor, widths) in workload.graph.tensors.iter_mut().zip(widths) {
        let bits = widths.element.and_then(Element::bits);
        tensor.bits = bits.unwrap_or(0);
        if bits.is_none() {
            tensor.shape = None;
            let cause = || Error::input(format_args!("the elements of `{}` have no fixed size", tensor.name));
            workload.unknown_shape.get_or_insert_with(cause);
        }
    }
}

/// A tensor that no layer touches is as wide as the activations that it is made from. 64-bit
/// integers are indices, and stay so.
pub(super) fn from_layers(graph: &mut Graph, widths: &[Widths], precision: &Precision) {
    let is_index = |index: usize| widths[index].element == Some(Element::INT64);
    let fixed = |index: usize| widths[index].in_layers.or(is_index(index).then_some(i64::BITS));
    for (index, tensor) in graph.tensors.iter_mut().enumerate() {
        let chosen = if tensor.role == Role::Weight { precision.weight_bits } else { precision.input_bits };
        tensor.bits = fixed(index).or(chosen).unwrap_or(Precision::DEFAULT_BITS);
    }
    for operator in &graph.operators {
        let inputs =
            operator.inputs.iter().filter(|input| !is_index(input.0)).map(|input| &graph.tensors[input.0]);
        let inherited = inputs.filter(|input| input.role != Role::Weight).map(|input| input.bits).max();
        for &TensorId(index) in &operator.outputs {
            let bits = &mut graph.tensors[index].bits;
            *bits = fixed(index).or(inherited).unwrap_or(*bits);
        }
    }
}
