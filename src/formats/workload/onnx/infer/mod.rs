//! Shape inference: from an operator's inputs to its outputs. Small constants are computed too,
//! since exported graphs do arithmetic on shapes.

mod elementwise;
mod layout;
pub(super) mod product;
mod resize;
mod select;
pub(super) mod window;

use super::call::{Call, missing};
use super::value::{Element, Value, length, lengths};
use crate::Error;

/// The first output has the first input's shape and type.
const SHAPE_KEEPING: &str = "\
    Acos Acosh Asin Asinh Atan Atanh Bernoulli BiasGelu BitwiseNot Celu Clip Cos Cosh CumProd CumSum Elu \
    Erf Exp Expm1 FastGelu Gelu GroupNormalization HardSigmoid HardSwish Hardmax InstanceNormalization \
    LRN LeakyRelu Log Log1p LogCumSumExp LogSoftmax LpNormalization MeanVarianceNormalization Mish PRelu \
    QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QuickGelu RMSNormalization RandomNormalLike \
    RandomUniformLike Relu ReverseSequence RotaryEmbedding Scatter ScatterElements ScatterND Selu Shrink \
    Sigmoid SimplifiedLayerNormalization Sin Sinh Softmax Softplus Softsign Swish Tan Tanh TensorScatter \
    ThresholdedRelu Trilu";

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
            let mut outputs = vec![input.like([input.shape.get(1).copied().unwrap_or(1)]); 5];
            outputs[0] = input.like(&*input.shape);
            outputs
        }
        "LayerNormalization" | "SkipLayerNormalization" | "SkipSimplifiedLayerNormalization" => {
            normalised(call)?
        }
        "RNN" | "GRU" | "LSTM" => recurrent(call)?,
        "Attention" if call.node.domain.is_empty() => attention(call)?,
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
        "GatherElements" => Ok(call.input(0)?.like(&*call.input(1)?.shape)),
        "GatherND" => select::gather_nd(call),
        "OneHot" => select::one_hot(call),
        "ArgMax" | "ArgMin" => select::reduce(call),
        kind if kind.starts_with("Reduce") => select::reduce(call),
        "Pad" => resize::pad(call),
        "Resize" | "Upsample" => resize::resize(call),
        "GridSample" => resize::grid_sample(call),
        "RoiAlign" => resize::roi_align(call),
        "AveragePool" | "LpPool" | "QLinearAveragePool" => window::pool(call),
        "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" | "QLinearGlobalAveragePool" => {
            window::global_pool(call)
        }
        kind if SHAPE_KEEPING.split(' ').any(|keeping| keeping == kind) => {
            call.input(0).map(|input| input.like(&*input.shape))
        }
        "NonZero" | "NonMaxSuppression" | "Unique" | "Compress" => {
            Err(Error::input("it depends on the data"))
        }
        _ => Err(Error::input("there is no shape rule for this type")),
    }
}

fn constant(call: &Call) -> Result<Value, Error> {
    let attribute = call.node.attribute.first().ok_or_else(|| missing("value"))?;
    let scalar = |element, number: f64| Value::new(element, []).filled(|_| Some(number));
    Ok(match (attribute.name.as_str(), &attribute.t) {
        (_, Some(tensor)) => Value::of_tensor(tensor)?,
        ("value_int", _) => scalar(Element::INT64, attribute.i as f64),
        ("value_float", _) => scalar(Element::FLOAT, attribute.f.into()),
        ("value_ints", _) => {
            Value::list(Element::INT64, attribute.ints.iter().map(|&whole| whole as f64).collect())
        }
        ("value_floats", _) => {
            Value::list(Element::FLOAT, attribute.floats.iter().map(|&real| real.into()).collect())
        }
        _ => return Err(missing("value")),
    })
}

fn constant_of_shape(call: &Call) -> Result<Value, Error> {
    let fill = match call.node.attribute("value").and_then(|attribute| attribute.t.as_deref()) {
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
    let (whole, statistic) = (input.like(&*input.shape), Value::new(Element::FLOAT, reduced));
    Ok(vec![whole.clone(), statistic.clone(), statistic, whole])
}

/// Every step's output, then the last hidden and cell states.
fn recurrent(call: &Call) -> Result<Vec<Value>, Error> {
    let (input, recurrence) = (call.ranked(0, 3)?, call.ranked(2, 3)?);
    let (first, second) = (input.shape[0], input.shape[1]);
    let (directions, hidden) = (recurrence.shape[0], recurrence.shape[2]);
    let (steps, state) = if call.flag("layout") {
        ([first, second, directions, hidden], [first, directions, hidden])
    } else {
        ([first, directions, second, hidden], [directions, second, hidden])
    };
    Ok(vec![input.like(steps), input.like(state), input.like(state)])
}

/// The result, then the keys and the values with their pasts. Inputs of three axes hold their
/// heads side by side in the last.
fn attention(call: &Call) -> Result<Vec<Value>, Error> {
    let by_head = |position: usize, heads: &str| -> Result<[u64; 4], Error> {
        let shape = &call.ranked(position, 3)?.shape;
        if let Ok(shape) = shape[..].try_into() {
            return Ok(shape);
        }
        let heads = length(call.required_int(heads)?)?.max(1);
        Ok([shape[0], heads, shape[1], shape[2] / heads])
    };
    let ([batch, heads, tokens, _], input) = (by_head(0, "q_num_heads")?, call.input(0)?);
    let (mut keys, mut values) = (by_head(1, "kv_num_heads")?, by_head(2, "kv_num_heads")?);
    if call.has_input(4) {
        keys[2] += call.ranked(4, 4)?.shape[2];
        values[2] = keys[2];
    }
    let result = match input.rank() {
        4 => input.like([batch, heads, tokens, values[3]]),
        _ => input.like([batch, tokens, heads.saturating_mul(values[3])]),
    };
    Ok(vec![result, input.like(keys), input.like(values), input.like([batch, heads, tokens, keys[2]])])
}
