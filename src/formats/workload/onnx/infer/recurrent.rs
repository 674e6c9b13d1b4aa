//! The sizes of a recurrent operator.

use super::super::call::Call;
use super::super::value::Value;
use crate::Error;

pub(crate) const KINDS: &str = "RNN GRU LSTM DynamicQuantizeLSTM";

#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub(crate) steps: u64,
    pub(crate) batch: u64,
    pub(crate) directions: u64,
    pub(crate) gates: u64,
    /// The features of one step's input.
    pub(crate) input: u64,
    pub(crate) hidden: u64,
}

impl Recurrence {
    pub(crate) fn of(call: &Call) -> Result<Self, Error> {
        let (sequence, weights, recurrence) = (call.ranked(0, 3)?, call.ranked(1, 3)?, call.ranked(2, 3)?);
        let [steps, batch] =
            if call.flag("layout") { [1, 0] } else { [0, 1] }.map(|axis| sequence.shape[axis]);
        let gates = match call.kind() {
            "RNN" => 1,
            "GRU" => 3,
            _ => 4,
        };
        // The quantized operator keeps its weights transposed.
        let (gate_axis, feature_axis) = if call.kind() == "DynamicQuantizeLSTM" { (2, 1) } else { (1, 2) };
        let (directions, input, hidden) =
            (weights.shape[0], sequence.shape[2], recurrence.shape[feature_axis]);
        let fits = |matrix: &Value, features: u64| {
            [0, gate_axis, feature_axis].map(|axis| matrix.shape[axis])
                == [directions, gates * hidden, features]
        };
        if !(fits(weights, input) && fits(recurrence, hidden) && (1..=2).contains(&directions)) {
            return Err(Error::input(format_args!(
                "the weights {:?} and {:?} do not fit {gates} gate(s) and the input {:?}",
                weights.shape, recurrence.shape, sequence.shape
            )));
        }
        Ok(Self { steps, batch, directions, gates, input, hidden })
    }

    /// Every step's output, then the last hidden and cell states.
    pub(super) fn outputs(self, call: &Call) -> Result<Vec<Value>, Error> {
        let (Self { steps, batch, directions, hidden, .. }, input) = (self, call.input(0)?);
        let (all, last) = if call.flag("layout") {
            ([batch, steps, directions, hidden], [batch, directions, hidden])
        } else {
            ([steps, directions, batch, hidden], [directions, batch, hidden])
        };
        Ok(vec![input.like(all), input.like(last), input.like(last)])
    }
}
