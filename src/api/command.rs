//! What a planner's request provides, so that running, comparing and checking are written once.

use std::io::{self, Write};

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;

use super::format::Format;
use crate::budget::Budget;
use crate::driver::stored::Verdict;
use crate::formats::input::Input;
use crate::report::{Medium, Page, Picture};
use crate::{Engine, Error, Summary, milp};

/// The request of one planner.
pub(crate) trait Command {
    /// Checks the text of a stored result.
    fn verify(text: &str) -> Result<Verdict, Error>
    where
        Self: Sized;

    /// The JSON Schema of the result.
    fn result_schema(generator: &mut SchemaGenerator) -> Schema
    where
        Self: Sized;

    /// Every input that [`Self::load`] may read, in the order in which a suite's records hash them.
    fn inputs(&self) -> Vec<&Input>;

    /// Its formats beside JSON, SVG and HTML.
    fn own_formats(&self) -> Vec<Format> {
        Vec::new()
    }

    /// Refuses settings that are missing or do not go together, without reading anything.
    fn validate(&self) -> Result<(), Error>;

    /// The engine that runs when `auto` is asked for.
    fn default_engine(&self) -> Engine {
        Engine::Auto
    }

    /// Reads the inputs of a valid request.
    fn load(&self) -> Result<Box<dyn Job>, Error>;
}

/// Problems that are read and ready to solve.
pub(crate) trait Job: Send + Sync {
    /// The engines that `compare` runs.
    fn engines(&self) -> Vec<Engine>;

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error>;

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error>;

    /// Says how the integer model differs from the problem, where no linear model can be the problem.
    fn model_note(&self) -> Option<&'static str> {
        None
    }

    /// Adds what else `compare` shows for this planner to its page, and returns it as JSON fields.
    fn compare_more(&self, _page: &mut Page) -> serde_json::Map<String, serde_json::Value> {
        serde_json::Map::new()
    }
}

/// A finished run.
pub(crate) trait Report: Send + Sync {
    fn summary(&self) -> &Summary;

    /// The results of its layers, on each of which engines must agree too.
    fn parts(&self) -> Vec<&Summary> {
        Vec::new()
    }

    /// Whether the exit code is 0.
    fn is_success(&self) -> bool {
        self.summary().objective.is_some()
    }

    /// The value that `--json` prints.
    fn json(&self) -> &dyn Json;

    fn page(&self, medium: Medium) -> Page;

    /// `None` without a plan.
    fn picture(&self) -> Option<Picture>;

    /// The contents for one of [`Command::own_formats`].
    /// `None` if there is nothing to write, as without a plan.
    fn file(&self, _format: Format) -> Result<Option<Vec<u8>>, Error> {
        Ok(None)
    }
}

/// [`Serialize`] as a trait object.
pub(crate) trait Json {
    /// On one line, without a line end.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()>;

    fn to_json(&self) -> String;
}

impl<T: Serialize> Json for T {
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, self)?;
        out.flush()
    }

    fn to_json(&self) -> String {
        serde_json::to_string(self).expect("results have only text as keys")
    }
}
