//! `tileplan critical-path`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use schemars::{Schema, SchemaGenerator};

use super::check::{self, Verdict};
use super::job::{Command, Job, Json, Report};
use crate::budget::Budget;
use crate::critical_path::{Grid, Layout, Messages, Model, Problem, Processes, Total};
use crate::formats::critical_path::{self as formats, Conversion};
use crate::formats::source::Source;
use crate::planner::{self, Solver};
use crate::report::{Medium, Page, Picture, critical_path as report};
use crate::{Engine, Error, Outcome, Planner, Summary, milp};

#[derive(Args, Debug)]
#[command(
    group = ArgGroup::new("processes").required(true).args(["grid", "ranks"]),
    after_help = "Examples:\n  tileplan critical-path blocks.csv --grid 16x16 --histogram messages.csv\n  \
                  tileplan critical-path matrix.mtx --factor --ranks 64 --layout grid --output layout.csv\n\n\
                  Times are the model's, not a machine's."
)]
pub(crate) struct Arguments {
    /// A block CSV (col,row,rank,width,height) or a Matrix Market file
    input: PathBuf,
    /// Process rows by process columns
    #[arg(long, value_name = "RxC", value_parser = grid)]
    grid: Option<Grid>,
    /// Choose the best grid of this many ranks
    #[arg(long, value_name = "P")]
    ranks: Option<u32>,
    /// An allowed transport, built in or a file; may be repeated [default: all five built in]
    #[arg(long, value_name = "NAME|FILE")]
    transport: Vec<PathBuf>,
    /// The time to minimise
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    total: Total,
    /// The owners that blocks may have
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    layout: Layout,
    /// The formulas for messages
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    model: Model,
    /// What counts as one message
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    messages: Messages,
    /// The Matrix Market file is a matrix to factor symbolically, not the factor
    #[arg(long)]
    factor: bool,
    /// The most columns in a supernode of a Matrix Market file [default: 128]
    #[arg(long, value_name = "N")]
    max_width: Option<u32>,
    /// Write the number of messages of each size as CSV
    #[arg(long, value_name = "FILE")]
    histogram: Option<PathBuf>,
}

fn grid(text: &str) -> Result<Grid, &'static str> {
    let sides = text.split_once(['x', 'X', '×', '*', ',']);
    let sides =
        sides.and_then(|(rows, cols)| Some(Grid::new(rows.trim().parse().ok()?, cols.trim().parse().ok()?)));
    sides.ok_or("write process rows by process columns, each at least 1, as in 4x8")
}

impl Command for Arguments {
    fn verify(text: &str) -> Result<Verdict, Error> {
        check::one::<Problem>(text)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Path> {
        self.transport.iter().chain([&self.input]).map(PathBuf::as_path).collect()
    }

    fn own_formats(&self) -> &'static [&'static str] {
        &["csv"]
    }

    fn side_files(&self) -> Vec<(&'static str, &Path)> {
        self.histogram.iter().map(|path| ("histogram", path.as_path())).collect()
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let processes = self.grid.map_or(Processes::Ranks(self.ranks.unwrap_or(0)), Processes::Grid);
        processes
            .validate()
            .map_err(|error| error.in_field(if self.grid.is_some() { "--grid" } else { "--ranks" }))?;
        let (transports, source) = (formats::read_transports(&self.transport)?, Source::read(&self.input)?);
        let factor =
            formats::read_factor(&source, Conversion { factors: self.factor, max_width: self.max_width })?;
        let Self { total, layout, model, messages, .. } = *self;
        let problem = Problem { processes, transports, total, layout, model, messages, factor };
        problem.validate()?;
        Ok(Box::new(Loaded { name: source.stem(), problem }))
    }
}

struct Loaded {
    name: String,
    problem: Problem,
}

impl Job for Loaded {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let outcome = planner::solve_within(self.problem.clone(), engine, budget)?;
        Ok(Box::new(Solved { name: self.name.clone(), outcome }))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        self.problem.integer_model(budget)
    }
}

struct Solved {
    name: String,
    outcome: Outcome<Problem>,
}

impl Report for Solved {
    fn summary(&self) -> &Summary {
        &self.outcome.summary
    }

    fn json(&self) -> &dyn Json {
        &self.outcome
    }

    fn page(&self, medium: Medium) -> Page {
        report::page(&self.name, &self.outcome, medium)
    }

    fn picture(&self) -> Option<Picture> {
        report::picture(&self.name, &self.outcome)
    }

    fn file(&self, kind: &str) -> Result<Option<Vec<u8>>, Error> {
        let Outcome { problem, plan: Some(plan), metrics: Some(metrics), .. } = &self.outcome else {
            return Ok(None);
        };
        let text = match kind {
            "histogram" => formats::histogram_csv(&metrics.histogram),
            _ => formats::layout_csv(
                problem.factor.blocks(),
                &problem.block_ranks(plan).map_err(Error::input)?,
            ),
        };
        Ok(Some(text.into()))
    }
}
