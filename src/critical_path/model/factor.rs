//! The blocks of a lower triangular factor.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::block::{Block, one_for_each};
use super::choices::Solve;
use super::columns::{Fault, sorted_columns};
use super::graph::BlockGraph;
use super::index::Groups;
use crate::Error;

/// The blocks of a lower factor, or of an upper one's transpose, with their DAG. Clones share both. In JSON it is the list of blocks.
#[derive(Clone, Debug)]
pub struct Factor {
    parts: Arc<Parts>,
    pub(crate) origin: Origin,
}

#[derive(Debug)]
struct Parts {
    blocks: Vec<Block>,
    /// A stored result with faulty blocks still opens, so that the checker can name the fault.
    columns: Result<Groups<Block>, Fault>,
    /// By [`Solve`], each built when it is first needed.
    graphs: [OnceLock<BlockGraph>; 3],
}

/// What a factor's file said beside its blocks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The solve that the file's triangle is for.
    pub(crate) solve: Solve,
    /// What was left out or added, for the result.
    pub(crate) notes: Vec<String>,
}

impl Factor {
    /// A factor of these blocks, in any order.
    ///
    /// # Errors
    /// If there is no block, or one is above the diagonal, empty, repeated or past a limit, or a
    /// supernode lacks its diagonal block.
    pub fn new(blocks: Vec<Block>) -> Result<Self, Error> {
        let factor = Self::unchecked(blocks);
        factor.columns()?;
        Ok(factor)
    }

    /// As [`Self::new`], for blocks whose line in a file `line` tells from their position.
    pub(crate) fn from_lines(blocks: Vec<Block>, line: impl Fn(usize) -> u64) -> Result<Self, Error> {
        let factor = Self::unchecked(blocks);
        match &factor.parts.columns {
            Ok(_) => Ok(factor),
            Err(Fault { position: Some(position), error }) => Err(error.clone().at_line(line(*position))),
            Err(Fault { error, .. }) => Err(error.clone()),
        }
    }

    fn unchecked(blocks: Vec<Block>) -> Self {
        let parts = Parts { columns: sorted_columns(&blocks), blocks, graphs: Default::default() };
        Self { parts: Arc::new(parts), origin: Origin::default() }
    }

    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The blocks, in the order given.
    pub fn blocks(&self) -> &[Block] {
        &self.parts.blocks
    }

    pub(crate) fn columns(&self) -> Result<&Groups<Block>, Error> {
        self.parts.columns.as_ref().map_err(|fault| fault.error.clone())
    }

    pub(crate) fn graph(&self, solve: Solve) -> Result<&BlockGraph, Error> {
        let columns = self.columns()?;
        Ok(self.parts.graphs[solve as usize].get_or_init(|| BlockGraph::new(columns, solve)))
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
