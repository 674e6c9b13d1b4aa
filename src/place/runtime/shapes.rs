//! The shapes that kernels work out again while they are prepared. The runtime plans those, whatever
//! the file says.

use super::graph::{Graph, Kind, Operator, product};
use crate::Error;

/// Corrects the outputs' shapes in the order in which the runtime prepares its operators.
pub(super) fn recompute(graph: &mut Graph) -> Result<(), Error> {
    for position in 0..graph.operators.len() {
        let operator = &graph.operators[position];
        let Some(&output) = operator.outputs.first() else {
            continue;
        };
        let stored = &graph[output].shape;
        let shape = match operator.kind {
            Kind::Reshape if stored.contains(&-1) => stretched(graph, operator, stored),
            Kind::SpaceToDepth | Kind::DepthToSpace => reblocked(graph, operator),
            Kind::Gather => gathered(graph, operator),
            Kind::GatherNd => gathered_slices(graph, operator),
            Kind::EmbeddingLookup => looked_up(graph, operator),
            Kind::L2Pool => pooled(graph, operator),
            Kind::BatchMatmul => multiplied(graph, operator),
            _ => continue,
        };
        // The kernel writes the new extents over the stored ones, so there must be as many.
        let shape = shape.filter(|shape| shape.len() <= stored.len());
        let shape = shape.and_then(|shape| shape.into_iter().map(|extent| extent.try_into().ok()).collect());
        graph.tensors[output.0].shape = shape.ok_or_else(|| {
            Error::input("its inputs give no shape for its output that the runtime could use; convert the model with fixed shapes")
                .in_field(format_args!("operator {}", graph.operators[position]))
        })?;
    }
    Ok(())
}

fn input_shape(graph: &Graph, operator: &Operator, position: usize) -> Option<Vec<u64>> {
    Some(graph[operator.input(position)?].extents().collect())
}

fn stretched(graph: &Graph, operator: &Operator, stored: &[i32]) -> Option<Vec<u64>> {
    let given: Vec<u64> = stored.iter().filter_map(|&extent| extent.try_into().ok()).collect();
    let open = graph[operator.input(0)?].elements().checked_div(product(given.iter().copied()))?;
    (given.len() + 1 == stored.len())
        .then(|| stored.iter().map(|&extent| extent.try_into().unwrap_or(open)).collect())
}

fn reblocked(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let [batch, height, width, channels] = graph[operator.input(0)?].four_extents()?;
    let block = u64::try_from(operator.options.block_size).ok().filter(|&block| block > 0)?;
    Some(if operator.kind == Kind::SpaceToDepth {
        vec![batch, height / block, width / block, channels.checked_mul(block * block)?]
    } else {
        vec![batch, height * block, width * block, channels / (block * block)]
    })
}

fn gathered(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let (values, indices) = (input_shape(graph, operator, 0)?, input_shape(graph, operator, 1)?);
    let from_end =
        |axis: i32, rank: usize| usize::try_from(if axis < 0 { axis + rank as i32 } else { axis }).ok();
    let axis = from_end(operator.options.axis, values.len())?;
    let batch_dims = from_end(operator.options.batch_dims, indices.len())?;
    Some([values.get(..axis)?, indices.get(batch_dims..)?, values.get(axis + 1..)?].concat())
}

fn gathered_slices(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let (values, indices) = (input_shape(graph, operator, 0)?, input_shape(graph, operator, 1)?);
    let (&depth, outer) = indices.split_last()?;
    Some([outer, values.get(depth as usize..)?].concat())
}

fn looked_up(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let (indices, table) = (input_shape(graph, operator, 0)?, input_shape(graph, operator, 1)?);
    Some([indices.get(..1)?, table.get(1..)?].concat())
}

fn pooled(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let [batch, height, width, channels] = graph[operator.input(0)?].four_extents()?;
    let outputs = |axis, extent| operator.options.window(axis, extent, None).outputs;
    Some(vec![batch, outputs(0, height), outputs(1, width), channels])
}

fn multiplied(graph: &Graph, operator: &Operator) -> Option<Vec<u64>> {
    let (left, right) = (input_shape(graph, operator, 0)?, input_shape(graph, operator, 1)?);
    let ((left_batch, left), (right_batch, right)) =
        (left.split_last_chunk::<2>()?, right.split_last_chunk::<2>()?);
    let from_end = |batch: &[u64], back: usize| batch.iter().rev().nth(back).copied().unwrap_or(1);
    let broadcast = |back| match from_end(left_batch, back) {
        1 => from_end(right_batch, back),
        extent => extent,
    };
    let batch = (0..left_batch.len().max(right_batch.len())).rev().map(broadcast);
    let [is_left_transposed, is_right_transposed] = operator.options.adjoints;
    Some(
        batch
            .chain([left[usize::from(is_left_transposed)], right[usize::from(!is_right_transposed)]])
            .collect(),
    )
}
