//! The blocks of a lower triangular factor.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::block::{Block, one_for_each};
use super::graph::{BlockGraph, Fault};
use crate::Error;

/// A factor's blocks with their DAG. Clones share both. In JSON it is the list of blocks.
#[derive(Clone, Debug)]
pub struct Factor(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    blocks: Vec<Block>,
    /// A stored result with faulty blocks still opens, so that the checker can name the fault.
    graph: Result<BlockGraph, Fault>,
}

impl Factor {
    /// A factor of these blocks, in any order.
    ///
    /// # Errors
    /// If there is no block, or one is above the diagonal, empty, repeated or past a limit, or a
    /// supernode lacks its diagonal block.
    pub fn new(blocks: Vec<Block>) -> Result<Self, Error> {
        let factor = Self::unchecked(blocks);
        factor.graph()?;
        Ok(factor)
    }

    /// As [`Self::new`], for blocks whose line in a file `line` tells from their position.
    pub(crate) fn from_lines(blocks: Vec<Block>, line: impl Fn(usize) -> u64) -> Result<Self, Error> {
        let factor = Self::unchecked(blocks);
        match &factor.0.graph {
            Ok(_) => Ok(factor),
            Err(Fault { position: Some(position), error }) => Err(error.clone().at_line(line(*position))),
            Err(Fault { error, .. }) => Err(error.clone()),
        }
    }

    fn unchecked(blocks: Vec<Block>) -> Self {
        Self(Arc::new(Parts { graph: BlockGraph::new(&blocks), blocks }))
    }

    /// The blocks, in the order given.
    pub fn blocks(&self) -> &[Block] {
        &self.0.blocks
    }

    pub(crate) fn graph(&self) -> Result<&BlockGraph, Error> {
        self.0.graph.as_ref().map_err(|fault| fault.error.clone())
    }
}

impl Serialize for Factor {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.blocks().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Factor {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        one_for_each(from).map(Self::unchecked)
    }
}

impl JsonSchema for Factor {
    fn schema_name() -> Cow<'static, str> {
        "Factor".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        <Vec<Block>>::json_schema(generator)
    }
}
