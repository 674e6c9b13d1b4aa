//! When each tensor is live, on the runtime's counter of operators and subgraph entries.

use super::graph::{Graph, TensorId};
use crate::Error;

const MOST_NESTING: usize = 64;
/// Operators and their operands, counted at each call of their subgraph.
const MOST_STEPS: usize = 20_000_000;

/// The first and last live times. -1 is the runtime's mark for "never".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Life {
    pub(crate) first: i64,
    pub(crate) last: i64,
}

const NEVER: Life = Life { first: -1, last: -1 };

impl Life {
    pub(super) fn times(self) -> std::ops::Range<i64> {
        self.first..self.last + 1
    }

    fn start(&mut self, now: i64) {
        *self = Self { first: if self.first == NEVER.first { now } else { self.first }, last: now };
    }
}

pub(super) struct Timeline {
    /// By tensor.
    pub(super) lives: Vec<Life>,
    /// By tensor, how often it is written in one walk. A subgraph's caller writes its inputs.
    pub(super) writes: Vec<usize>,
    /// By operator, the life of its scratch, or `None` if its subgraph is never called.
    pub(super) runs: Vec<Option<Life>>,
    /// The last time.
    pub(super) end: i64,
    steps: usize,
}

impl Timeline {
    pub(super) fn of(graph: &Graph) -> Result<Self, Error> {
        let mut timeline = Self {
            lives: vec![NEVER; graph.tensors.len()],
            writes: vec![0; graph.tensors.len()],
            runs: vec![None; graph.operators.len()],
            end: 0,
            steps: 0,
        };
        timeline.walk(graph, 0, 0)?;
        Ok(timeline)
    }

    fn walk(&mut self, graph: &Graph, subgraph: usize, depth: usize) -> Result<(), Error> {
        if depth > MOST_NESTING {
            return Err(Error::limit(
                "the depth of subgraph calls",
                format_args!("{depth} or more"),
                MOST_NESTING,
            ));
        }
        let subgraph = &graph.subgraphs[subgraph];
        self.count(subgraph.inputs.len() + subgraph.outputs.len())?;
        self.write(&subgraph.inputs);
        for position in subgraph.operators.clone() {
            let operator = &graph.operators[position];
            self.count(operator.inputs.len() + operator.outputs.len())?;
            self.end += 1;
            self.write(&operator.outputs);
            let first = self.runs[position].map_or(self.end, |run| run.first);
            for &called in &operator.options.subgraphs {
                self.end += 1;
                self.walk(graph, called, depth + 1)?;
            }
            self.runs[position] = Some(Life { first, last: self.end });
            for tensor in operator.present_inputs().chain(operator.outputs.iter().copied()) {
                self.lives[tensor.0].last = self.end;
            }
        }
        for tensor in &subgraph.outputs {
            self.lives[tensor.0].start(self.end);
        }
        Ok(())
    }

    fn write(&mut self, tensors: &[TensorId]) {
        for tensor in tensors {
            self.lives[tensor.0].start(self.end);
            self.writes[tensor.0] += 1;
        }
    }

    fn count(&mut self, operands: usize) -> Result<(), Error> {
        self.steps += 1 + operands;
        Error::if_above_limit("the number of operands", self.steps, MOST_STEPS)
    }
}
