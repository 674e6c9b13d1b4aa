//! Operators that work element by element, with broadcasting.

use super::super::call::Call;
use super::super::value::{Element, Value};
use crate::Error;

type Binary = fn(f64, f64) -> f64;

/// The shape that both shapes stretch to.
pub(super) fn broadcast(a: &[u64], b: &[u64]) -> Result<Vec<u64>, Error> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (length, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *length == 1 {
            *length = other;
        } else if other != 1 && other != *length {
            return Err(Error::input(format_args!("the shapes {a:?} and {b:?} do not broadcast")));
        }
    }
    Ok(shape)
}

/// `None` if the operator is of another family.
pub(super) fn output(call: &Call) -> Option<Result<Value, Error>> {
    let kind = call.kind();
    if let Some(apply) = unary(kind) {
        let mapped = |input: &Value| input.like(&*input.shape).filled(|index| input.at(index).map(apply));
        return Some(call.input(0).map(mapped));
    }
    if let Some(apply) = arithmetic(kind, call.flag("fmod")) {
        return Some(combine(call, None, Some(apply)));
    }
    if let Some(apply) = logic(kind) {
        return Some(combine(call, Some(Element::BOOL), Some(apply)));
    }
    let typed = |name| call.int(name).filter(|&code| code != 0).map(|code| Element(code as i32));
    let like = |position| call.known(position).map(|value| value.element);
    let converted = |element| call.input(0).map(|input| Value::new(element, &*input.shape));
    let cast = |element| converted(element).map(|output| output.filled(|index| call.known(0)?.at(index)));
    Some(match kind {
        "Mean" | "SwiGLU" | "GeGLU" | "BitShift" | "BitwiseAnd" | "BitwiseOr" | "BitwiseXor" => {
            combine(call, None, None)
        }
        "Where" => choose(call),
        "IsNaN" | "IsInf" => converted(Element::BOOL),
        // Before version 6 the type was given by its name.
        "Cast" if call.opset < 6 => return None,
        "Cast" => call.required_int("to").and_then(|code| cast(Element(code as i32))),
        "BitCast" => call.required_int("to").and_then(|code| converted(Element(code as i32))),
        "Bernoulli" | "RandomNormalLike" | "RandomUniformLike" | "EyeLike" => {
            call.input(0).and_then(|input| converted(typed("dtype").unwrap_or(input.element)))
        }
        "CastLike" => call.input(1).and_then(|target| cast(target.element)),
        "QuantizeLinear" => converted(like(2).or(typed("output_dtype")).unwrap_or(Element::UINT8)),
        "DequantizeLinear" => converted(typed("output_dtype").or(like(1)).unwrap_or(Element::FLOAT)),
        "QLinearWhere" => {
            call.input(1).and_then(|yes| Ok(yes.like(common_shape(&[call.input(0)?, yes, call.input(4)?])?)))
        }
        "QLinearAdd" | "QLinearMul" => {
            call.input(0).and_then(|first| Ok(first.like(broadcast(&first.shape, &call.input(3)?.shape)?)))
        }
        _ => return None,
    })
}

fn unary(kind: &str) -> Option<fn(f64) -> f64> {
    Some(match kind {
        "Abs" => f64::abs,
        "Ceil" => f64::ceil,
        "Floor" => f64::floor,
        "Neg" => |x| -x,
        "Not" => |x| f64::from(x == 0.0),
        "Reciprocal" => f64::recip,
        "Round" => f64::round_ties_even,
        "Sign" => |x| if x == 0.0 { 0.0 } else { x.signum() },
        "Sqrt" => f64::sqrt,
        _ => return None,
    })
}

/// An integer result is truncated when it is stored.
fn arithmetic(kind: &str, keeps_sign_of_dividend: bool) -> Option<Binary> {
    Some(match kind {
        "Add" | "Sum" => |a, b| a + b,
        "Sub" => |a, b| a - b,
        "Mul" => |a, b| a * b,
        "Div" => |a, b| a / b,
        "Mod" if keeps_sign_of_dividend => |a, b| a % b,
        "Mod" => |a, b| (a % b + b) % b,
        "Pow" => f64::powf,
        "Max" => f64::max,
        "Min" => f64::min,
        _ => return None,
    })
}

fn logic(kind: &str) -> Option<Binary> {
    Some(match kind {
        "Equal" => |a, b| f64::from(a == b),
        "Less" => |a, b| f64::from(a < b),
        "LessOrEqual" => |a, b| f64::from(a <= b),
        "Greater" => |a, b| f64::from(a > b),
        "GreaterOrEqual" => |a, b| f64::from(a >= b),
        "And" => f64::min,
        "Or" => f64::max,
        "Xor" => |a, b| f64::from(a != b),
        _ => return None,
    })
}

fn common_shape(inputs: &[&Value]) -> Result<Vec<u64>, Error> {
    inputs.iter().try_fold(Vec::new(), |shape, input| broadcast(&shape, &input.shape))
}

fn combine(call: &Call, element: Option<Element>, apply: Option<Binary>) -> Result<Value, Error> {
    let inputs = call.all_inputs()?;
    let element = element.unwrap_or(inputs[0].element);
    // Before version 7 the second input stretched to the first, from any axis.
    if call.flag("broadcast") {
        return Ok(Value::new(element, &*inputs[0].shape));
    }
    Ok(Value::new(element, common_shape(&inputs)?).filled(|index| {
        inputs[1..]
            .iter()
            .try_fold(inputs[0].at(index)?, |so_far, input| Some(apply?(so_far, input.at(index)?)))
    }))
}

fn choose(call: &Call) -> Result<Value, Error> {
    let (condition, yes, no) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let output = yes.like(common_shape(&[condition, yes, no])?);
    Ok(output.filled(|index| if condition.at(index)? != 0.0 { yes.at(index) } else { no.at(index) }))
}
