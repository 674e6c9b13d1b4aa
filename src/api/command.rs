//! What a planner's command provides, so that running, comparing and checking are written once.

use std::io::{self, Write};
use std::path::Path;

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;

use super::check::Verdict;
use crate::budget::Budget;
use crate::report::{Medium, Page, Picture};
use crate::{Engine, Error, Options, Summary, milp};

/// The arguments of one planner, without the flags that all share.
pub(crate) trait Command {
    /// Checks the text of a stored result.
    fn verify(text: &str) -> Result<Verdict, Error>
    where
        Self: Sized;

    /// The JSON Schema of the result.
    fn schema(generator: &mut SchemaGenerator) -> Schema
    where
        Self: Sized;

    /// Every path that [`Self::load`] may read, so that no output replaces one.
    fn inputs(&self) -> Vec<&Path>;

    /// The extensions that `--output` takes beside `json`, `svg` and `html`.
    fn own_formats(&self) -> &'static [&'static str] {
        &[]
    }

    /// The files that the planner's own flags ask for, each with its flag's name, such as `histogram`.
    fn side_files(&self) -> Vec<(&'static str, &Path)> {
        Vec::new()
    }

    /// Lets the planner's own flags imply shared ones.
    fn adjust(&self, _options: &mut Options) {}

    /// Reads the inputs. The time limit is already running.
    fn load(&self) -> Result<Box<dyn Job>, Error>;
}

/// Problems that are read and ready to solve.
pub(crate) trait Job {
    /// The engines that `compare` runs.
    fn engines(&self) -> Vec<Engine>;

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error>;

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error>;

    /// Adds what else `compare` shows for this planner to its page, and returns it as JSON fields.
    fn compare_more(
        &self,
        _page: &mut Page,
        _options: &Options,
    ) -> Result<serde_json::Map<String, serde_json::Value>, Error> {
        Ok(serde_json::Map::new())
    }
}

/// A finished run.
pub(crate) trait Report {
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

    /// The contents for one of [`Command::own_formats`] or of the names in [`Command::side_files`].
    /// `None` if there is nothing to write, as without a plan.
    fn file(&self, _kind: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(None)
    }
}

/// [`Serialize`] as a trait object.
pub(crate) trait Json {
    /// On one line, without a line end.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()>;
}

impl<T: Serialize> Json for T {
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, self)?;
        out.flush()
    }
}
