//! Shape inference: from an operator's inputs to its outputs. Small constants are computed too,
//! since exported graphs do arithmetic on shapes.

pub(super) mod attention;
mod elementwise;
mod layout;
pub(super) mod product;
pub(super) mod recurrent;
mod resize;
pub(super) mod select;
mod signal;
pub(super) mod window;

use super::call::{Call, is_among, missing, undetermined};
use super::value::{Element, Value, length, lengths};
use crate::Error;

/// The first output has the first input's shape and type.
const SHAPE_KEEPING: &str = "\
    Acos Acosh Asin Asinh Atan Atanh BiasAdd BiasGelu BiasSoftmax BitwiseNot Celu Clip Cos Cosh CumProd \
    CumSum Elu Erf Exp Expm1 FastGelu Gelu GroupNorm GroupNormalization HardSigmoid HardSwish Hardmax \
    InstanceNormalization LRN LeakyRelu Log Log1p LogCumSumExp LogSoftmax LpNormalization \
    MeanVarianceNormalization Mish PRelu QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QuickGelu Relu \
    ReverseSequence RotaryEmbedding Scatter ScatterElements ScatterND Selu Shrink Sigmoid Sin Sinh Softmax \
    Softplus Softsign Swish Tan Tanh TensorScatter ThresholdedRelu Trilu";

/// The outputs, in order. Those past the end of the list stay unknown.
pub(super) fn outputs(call: &Call) -> Result<Vec<Value>, Error> {
    let outputs = match call.kind() {
        "Split" => select::split(call)?,
        "TopK" => select::top_k(call)?,
        "MaxPool" => {
            let pooled = window::pool(call)?;
            vec![pooled.clone(), Value::new(Element::INT64, pooled.shape)]
        }
        "Dropout" => {
            let input = call.input(0)?;
            let mask = if call.opset < 10 { input.element } else { Element::BOOL };
            vec![input.clone(), Value::new(mask, &*input.shape)]
        }
        "DynamicQuantizeLinear" => {
            let quantized = Value::new(Element::UINT8, &*call.input(0)?.shape);
            vec![quantized, Value::new(Element::FLOAT, []), Value::new(Element::UINT8, [])]
        }
        "BatchNormalization" => {
            let input = call.ranked(0, 1)?;
            let statistic = call.known(3).unwrap_or(input).like([input.shape.get(1).copied().unwrap_or(1)]);
            let mut outputs = vec![statistic; 5];
            outputs[0] = input.like(&*input.shape);
            outputs
        }
        "LayerNormalization"
        | "RMSNormalization"
        | "SimplifiedLayerNormalization"
        | "SkipLayerNormalization"
        | "SkipSimplifiedLayerNormalization" => normalised(call)?,
        "EmbedLayerNormalization" => embedded(call)?,
        kind if is_among(kind, recurrent::KINDS) => recurrent::Recurrence::of(call)?.outputs(call)?,
        kind if is_among(kind, attention::KINDS) => attention::Attention::of(call)?.outputs(call)?,
        _ => vec![only_output(call)?],
    };
    outputs.into_iter().map(Value::within_limits).collect()
}

fn only_output(call: &Call) -> Result<Value, Error> {
    if let Some(product) = product::Product::of(call) {
        return product.output(call);
    }
    if let Some(output) = elementwise::output(call) {
        return output;
    }
    match call.kind() {
        "Identity" => call.input(0).cloned(),
        "Constant" => constant(call),
        "ConstantOfShape" => constant_of_shape(call),
        "Range" => range(call),
        "Shape" => layout::shape(call),
        "Size" => call
            .input(0)
            .map(|input| Value::new(Element::INT64, []).filled(|_| Some(input.elements() as f64))),
        "Reshape" => layout::reshape(call),
        "Flatten" => layout::flatten(call),
        "Squeeze" => layout::squeeze(call),
        "Unsqueeze" => layout::unsqueeze(call),
        "Transpose" => layout::transpose(call),
        "Expand" => layout::expand(call),
        "Tile" => layout::tile(call),
        "DepthToSpace" | "SpaceToDepth" => layout::blocks(call),
        "Concat" => layout::concat(call, &call.all_inputs()?),
        "QLinearConcat" => {
            let parts = (2..call.inputs.len().max(3)).step_by(3).map(|position| call.input(position));
            layout::concat(call, &parts.collect::<Result<Vec<_>, _>>()?)
        }
        "Slice" => select::slice(call),
        "Gather" => select::gather(call),
        "GatherBlockQuantized" => select::gather_quantized(call),
        "GatherElements" => Ok(call.input(0)?.like(&*call.input(1)?.shape)),
        "GatherND" => select::gather_nd(call),
        "OneHot" => select::one_hot(call),
        "ArgMax" | "ArgMin" => select::reduce(call),
        kind if kind.starts_with("Reduce") => select::reduce(call),
        "Pad" => resize::pad(call),
        "Resize" | "Upsample" => resize::resize(call),
        "GridSample" => resize::grid_sample(call),
        "RoiAlign" => resize::roi_align(call),
        "AveragePool" | "LpPool" | "NhwcMaxPool" | "QLinearAveragePool" => window::pool(call),
        "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" | "QLinearGlobalAveragePool" => {
            window::global_pool(call)
        }
        "STFT" => signal::short_time_transform(call),
        "DFT" => signal::fourier_transform(call),
        "HannWindow" | "HammingWindow" | "BlackmanWindow" => signal::window(call),
        "RandomNormal" | "RandomUniform" => {
            let shape = lengths(call.ints("shape").ok_or_else(|| missing("shape"))?)?;
            Ok(Value::new(Element(call.int("dtype").unwrap_or(1) as i32), shape))
        }
        "BiasSplitGelu" => {
            let input = call.ranked(0, 1)?;
            let (outer, last) = input.shape.split_at(input.rank() - 1);
            Ok(input.like([outer, &[last[0] / 2]].concat()))
        }
        kind if is_among(kind, SHAPE_KEEPING) => call.input(0).map(|input| input.like(&*input.shape)),
        "NonZero" | "NonMaxSuppression" | "Unique" | "Compress" => {
            Err(undetermined("it depends on the data"))
        }
        _ => Err(undetermined("there is no shape rule for this type")),
    }
}

fn constant(call: &Call) -> Result<Value, Error> {
    let name = &call.node.attribute.first().ok_or_else(|| missing("value"))?.name;
    let attribute = call.attribute(name).ok_or_else(|| missing("value"))?;
    let scalar = |element, number: f64| Value::new(element, []).filled(|_| Some(number));
    if let Some(tensor) = &attribute.t {
        return Value::of_tensor(tensor);
    }
    if let Some(tensor) = &attribute.sparse_tensor {
        return Value::of_sparse(tensor);
    }
    Ok(match name.as_str() {
        "value_int" => scalar(Element::INT64, attribute.i.unwrap_or(0) as f64),
        "value_float" => scalar(Element::FLOAT, attribute.f.unwrap_or(0.0).into()),
        "value_ints" => Value::new(Element::INT64, [attribute.ints.len() as u64])
            .filled(|index| Some(attribute.ints[index[0] as usize] as f64)),
        "value_floats" => Value::new(Element::FLOAT, [attribute.floats.len() as u64])
            .filled(|index| Some(attribute.floats[index[0] as usize].into())),
        _ => return Err(undetermined("strings have no shape rule")),
    })
}

fn constant_of_shape(call: &Call) -> Result<Value, Error> {
    let fill = match call.attribute("value").and_then(|attribute| attribute.t.as_deref()) {
        Some(tensor) => Value::of_tensor(tensor)?,
        None => Value::list(Element::FLOAT, vec![0.0]),
    };
    Ok(fill.like(lengths(call.integers(0)?)?).filled(|_| fill.data()?.first().copied()))
}

fn range(call: &Call) -> Result<Value, Error> {
    let scalar =
        |position| call.numbers(position)?.first().copied().ok_or_else(|| missing("start, limit and delta"));
    let (start, limit, delta) = (scalar(0)?, scalar(1)?, scalar(2)?);
    let count = length(((limit - start) / delta).ceil().max(0.0) as i128)?;
    Ok(call.input(0)?.like([count]).filled(|index| Some(start + index[0] as f64 * delta)))
}

/// The result, its mean, its inverse deviation and, for the fused forms, the sum before normalising.
fn normalised(call: &Call) -> Result<Vec<Value>, Error> {
    let input = call.input(0)?;
    let mut reduced = input.shape.clone();
    reduced[call.axis(-1, input.rank())?..].fill(1);
    let statistic = Value::new(Element(call.int("stash_type").unwrap_or(1) as i32), reduced);
    let whole = input.like(&*input.shape);
    Ok(match call.kind() {
        // Their results have the type of their scales.
        "RMSNormalization" | "SimplifiedLayerNormalization" => {
            vec![call.known(1).unwrap_or(input).like(&*input.shape), statistic]
        }
        _ => vec![whole.clone(), statistic.clone(), statistic, whole],
    })
}

/// `EmbedLayerNormalization`: the result, the length of each sequence, and the sum before normalising.
fn embedded(call: &Call) -> Result<Vec<Value>, Error> {
    let (tokens, table) = (call.ranked(0, 2)?, call.ranked(2, 2)?);
    let rows = table.like([tokens.shape[0], tokens.shape[1], table.shape[1]]);
    Ok(vec![rows.clone(), Value::new(Element::INT32, [tokens.shape[0]]), rows])
}

/// The element type of an output whose shape the user gives, where the file does not declare it.
pub(super) fn likely_element(call: &Call, output: usize) -> Element {
    let fill = call.attribute("value").and_then(|attribute| attribute.t.as_deref());
    match call.kind() {
        "NonZero" | "NonMaxSuppression" | "ArgMax" | "ArgMin" | "Shape" => Element::INT64,
        "Unique" | "TopK" if output > 0 => Element::INT64,
        "ConstantOfShape" => fill.map_or(Element::FLOAT, |fill| Element(fill.0.data_type)),
        "Cast" => Element(call.int("to").unwrap_or(1) as i32),
        "OneHot" | "Where" => call.known(2).map_or(Element::FLOAT, |input| input.element),
        _ => call.known(0).map_or(Element::FLOAT, |input| input.element),
    }
}
