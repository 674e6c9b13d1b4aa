//! When each tensor is live, on TensorFlow Lite Micro's counter of operators and subgraph entries.

use super::flat::{Table, Tables};
use super::schema::{model, operator, operator_code, subgraph};
use crate::Error;

const MOST_NESTING: usize = 64;
/// Operators and their operands, counted at each call of their subgraph.
const MOST_STEPS: usize = 20_000_000;

/// The first and last live times. -1 is the runtime's mark for "never".
pub(super) type Lifetime = (i64, i64);

pub(super) struct Walk<'a> {
    subgraphs: Tables<'a>,
    codes: Tables<'a>,
    /// By subgraph and tensor.
    lifetimes: Vec<Vec<Lifetime>>,
    now: i64,
    steps: usize,
}

impl<'a> Walk<'a> {
    /// `tensor_counts` has the number of tensors of each subgraph.
    pub(super) fn lifetimes(root: Table<'a>, tensor_counts: &[usize]) -> Result<Vec<Vec<Lifetime>>, Error> {
        let mut walk = Self {
            subgraphs: root.tables(model::SUBGRAPHS)?,
            codes: root.tables(model::OPERATOR_CODES)?,
            lifetimes: tensor_counts.iter().map(|&count| vec![(-1, -1); count]).collect(),
            now: 0,
            steps: 0,
        };
        walk.subgraph(0, 0)?;
        Ok(walk.lifetimes)
    }

    fn subgraph(&mut self, index: usize, depth: usize) -> Result<(), Error> {
        if depth > MOST_NESTING {
            return Err(Error::limit(
                "the depth of subgraph calls",
                format_args!("{depth} or more"),
                MOST_NESTING,
            ));
        }
        let graph = self.subgraphs.get(index, "subgraph")?;
        self.touch(index, graph, subgraph::INPUTS, true)?;
        for operator in graph.tables(subgraph::OPERATORS)?.iter() {
            let operator = operator?;
            self.now += 1;
            self.touch(index, operator, operator::OUTPUTS, true)?;
            let code = self.codes.get(operator.index(operator::CODE_INDEX)?, "operator code")?;
            let short = i8::from_le_bytes(code.scalar(operator_code::SHORT_CODE)?);
            let code = i32::from_le_bytes(code.scalar(operator_code::CODE)?).max(short.into());
            for slot in 0..operator_code::called_subgraphs(code) {
                let options = operator.table(operator::OPTIONS)?;
                let options =
                    options.ok_or_else(|| Error::input("a control-flow operator names no subgraph"))?;
                self.now += 1;
                self.subgraph(options.index(slot)?, depth + 1)?;
            }
            self.touch(index, operator, operator::INPUTS, false)?;
            self.touch(index, operator, operator::OUTPUTS, false)?;
        }
        self.touch(index, graph, subgraph::OUTPUTS, true)
    }

    /// Extends to now the lives of the tensors listed in a slot, and starts them if `starts`.
    fn touch(&mut self, subgraph: usize, table: Table, slot: usize, starts: bool) -> Result<(), Error> {
        let tensors = table.integers(slot)?;
        self.steps += 1 + tensors.len();
        if self.steps > MOST_STEPS {
            return Err(Error::limit(
                "the number of operands",
                format_args!("{} or more", self.steps),
                MOST_STEPS,
            ));
        }
        for tensor in tensors.filter(|&tensor| tensor != -1) {
            let lifetime =
                usize::try_from(tensor).ok().and_then(|tensor| self.lifetimes[subgraph].get_mut(tensor));
            let missing = || {
                Error::input(format_args!("subgraph {subgraph} uses tensor {tensor}, which it does not have"))
            };
            let lifetime = lifetime.ok_or_else(missing)?;
            *lifetime = (if starts && lifetime.0 == -1 { self.now } else { lifetime.0 }, self.now);
        }
        Ok(())
    }
}
