//! Bit widths that the user sets for all layers.

use std::fmt;
use std::str::FromStr;

use super::layer::{self, Layer};
use crate::Error;
use crate::error::suggestion;

const MOST_BITS: u32 = 1024;

/// Bit widths that replace those of a workload. It parses from `I=8,W=8,O=16,O_final=8,KV=8,W_scale=16`
/// or any subset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Precision {
    /// `I`: an input activation.
    pub input_bits: Option<u32>,
    /// `W`: a weight.
    pub weight_bits: Option<u32>,
    /// `O`: a partial sum.
    pub partial_sum_bits: Option<u32>,
    /// `O_final`: a finished output.
    pub final_output_bits: Option<u32>,
    /// `KV`: a key or a value in the cache of an attention.
    pub cache_bits: Option<u32>,
    /// `W_scale`: the scale of a block of quantized weights.
    pub scale_bits: Option<u32>,
}

impl Precision {
    /// ZigZag's width for all but partial sums, which take twice as much.
    pub(crate) const DEFAULT_BITS: u32 = layer::DEFAULT_BITS;

    pub(crate) fn validate_bits(bits: u32) -> Result<(), Error> {
        if bits > MOST_BITS { Err(Error::limit("the width in bits", bits, MOST_BITS)) } else { Ok(()) }
    }

    /// Sets a layer's widths. An operand of 0 bits, such as a pooling's weight, stays so, and a
    /// `W` that another layer produces is an activation.
    pub(crate) fn apply(&self, layer: &mut Layer, is_weight_constant: bool) {
        for operand in layer.operands.iter_mut().filter(|operand| operand.bits > 0) {
            let bits = match operand.name.as_str() {
                "O" => self.partial_sum_bits,
                "W" if is_weight_constant => self.weight_bits,
                _ => self.input_bits,
            };
            operand.bits = bits.unwrap_or(operand.bits);
        }
        layer.final_output_bits = self.final_output_bits.unwrap_or(layer.final_output_bits);
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = [
            ("I", self.input_bits),
            ("W", self.weight_bits),
            ("O", self.partial_sum_bits),
            ("O_final", self.final_output_bits),
            ("KV", self.cache_bits),
            ("W_scale", self.scale_bits),
        ];
        let given: Vec<_> =
            widths.iter().filter_map(|&(name, bits)| Some(format!("{name}={}", bits?))).collect();
        f.write_str(&given.join(","))
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut precision = Self::default();
        for part in text.split([',', ';']).map(str::trim).filter(|part| !part.is_empty()) {
            let malformed = || Error::usage(format_args!("`{part}` is not like `W=8`, with 1 bit or more"));
            let (name, bits) = part.split_once(['=', ':']).ok_or_else(malformed)?;
            let bits = bits.trim().parse().ok().filter(|&bits| bits > 0).ok_or_else(malformed)?;
            Self::validate_bits(bits)?;
            let name = name.trim();
            let slot = match name.to_uppercase().as_str() {
                "I" => &mut precision.input_bits,
                "W" => &mut precision.weight_bits,
                "O" => &mut precision.partial_sum_bits,
                "O_FINAL" => &mut precision.final_output_bits,
                "KV" => &mut precision.cache_bits,
                "W_SCALE" => &mut precision.scale_bits,
                _ => {
                    let choices = suggestion(name, ["I", "W", "O", "O_final", "KV", "W_scale"]);
                    return Err(Error::usage(format_args!("`{name}` is not an operand; {choices}")));
                }
            };
            if slot.replace(bits).is_some() {
                return Err(Error::usage(format_args!("`{name}` is given twice")));
            }
        }
        Ok(precision)
    }
}
