//! `tileplan critical-path`.

use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::command::{Command, Job, Json, Report};
use super::format::Format;
use super::stored;
use super::text::serde_as_text;
use crate::budget::Budget;
use crate::critical_path::{Grid, Layout, Messages, Model, Problem, Processes, Solve, Total};
use crate::driver::planner::{self, Solver};
use crate::driver::stored::Verdict;
use crate::formats::critical_path::{self as formats, Conversion, Order};
use crate::formats::input::Input;
use crate::report::{Medium, Page, Picture, critical_path as report};
use crate::{Engine, Error, Outcome, Planner, Summary, milp};

/// Price and lay out a distributed triangular solve
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct CriticalPathRequest {
    /// A block CSV (col,row,rank,width,height) or a Matrix Market, Harwell-Boeing or Rutherford-Boeing file; it may be gzipped
    pub input: Input,
    /// Process rows by process columns
    #[cfg_attr(feature = "cli", arg(long, value_name = "RxC"))]
    pub grid: Option<GridShape>,
    /// Choose the best grid of this many ranks
    #[cfg_attr(feature = "cli", arg(long, value_name = "P"))]
    pub ranks: Option<u32>,
    /// An allowed transport, built in or a file; may be repeated [default: all five built in]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub transport: Vec<Input>,
    /// The time to minimise
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub total: Total,
    /// The owners that blocks may have
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub layout: Layout,
    /// The formulas for messages
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub model: Model,
    /// What counts as one message
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub messages: Messages,
    /// The solves to price [default: forward, or backward for an upper factor]
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub solve: Option<Solve>,
    /// The right-hand sides that are solved together [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub rhs: Option<u32>,
    /// The file is a matrix to factor symbolically, not the factor
    #[cfg_attr(feature = "cli", arg(long))]
    pub factor: bool,
    /// Factor the matrix in this order
    #[cfg_attr(feature = "cli", arg(long, value_enum, ignore_case = true))]
    pub ordering: Option<Ordering>,
    /// Factor A(p, p), where this file lists p: the columns in the order of their elimination
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub permutation: Option<Input>,
    /// The permutation lists each column's new place, as SuperLU's perm_c and METIS's .iperm do
    #[cfg_attr(feature = "cli", arg(long))]
    pub inverse: bool,
    /// The most columns in a supernode of a matrix [default: 128]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_width: Option<u32>,
}

/// The order in which a matrix is factored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MatrixOrdering")]
#[non_exhaustive]
pub enum Ordering {
    /// The file's own.
    Natural,
    /// Approximate minimum degree, which reduces the fill.
    Amd,
}

/// Process rows by process columns. It parses from `RxC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridShape(pub Grid);

impl FromStr for GridShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let side = |text: &str| text.trim().parse().ok();
        let sides = text.split_once(['x', 'X', '×', '*', ',']);
        let grid = sides.and_then(|(rows, cols)| Some(Self(Grid::new(side(rows)?, side(cols)?))));
        grid.ok_or_else(|| Error::usage("write process rows by process columns, each at least 1, as in 4x8"))
    }
}

impl fmt::Display for GridShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0.rows, self.0.cols)
    }
}

serde_as_text!(GridShape);

impl CriticalPathRequest {
    fn order(&self) -> Result<Option<Order>, Error> {
        Ok(match (&self.permutation, self.ordering) {
            (Some(file), _) => Some(Order::Given { file: file.open()?, is_inverse: self.inverse }),
            (None, Some(Ordering::Amd)) => Some(Order::MinimumDegree),
            (None, Some(Ordering::Natural)) => Some(Order::Natural),
            (None, None) => self.factor.then_some(Order::Natural),
        })
    }

    fn processes(&self) -> Result<Processes, Error> {
        let (processes, flag) = match (self.grid, self.ranks) {
            (Some(GridShape(grid)), None) => (Processes::Grid(grid), "--grid"),
            (None, Some(ranks)) => (Processes::Ranks(ranks), "--ranks"),
            _ => return Err(Error::usage("give either --grid or --ranks")),
        };
        processes.validate().map_err(|error| error.in_field(flag))?;
        Ok(processes)
    }
}

impl Command for CriticalPathRequest {
    fn verify(text: &str) -> Result<Verdict, Error> {
        stored::one::<Problem>(text)
    }

    fn result_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Outcome<Problem>>()
    }

    fn inputs(&self) -> Vec<&Input> {
        self.transport.iter().chain([&self.input]).chain(&self.permutation).collect()
    }

    fn own_formats(&self) -> Vec<Format> {
        vec![Format::Csv, Format::Histogram]
    }

    fn validate(&self) -> Result<(), Error> {
        self.input.require("an input")?;
        if self.permutation.is_some() && self.ordering.is_some() {
            return Err(Error::usage("--permutation cannot be used with --ordering"));
        }
        if self.inverse && self.permutation.is_none() {
            return Err(Error::usage("--inverse needs --permutation"));
        }
        self.processes().map(drop)
    }

    fn load(&self) -> Result<Box<dyn Job>, Error> {
        let processes = self.processes()?;
        let (transports, source) = (formats::read_transports(&self.transport)?, self.input.open()?);
        let Self { total, layout, model, messages, solve, max_width, .. } = *self;
        let name = formats::title(&source);
        let (factor, rivals) = formats::read_factor(
            source,
            Conversion { order: self.order()?, max_width, solve, seeks_rivals: true },
        )?;
        let (solve, right_hand_sides) = (solve.unwrap_or(factor.origin.solve), self.rhs.unwrap_or(1));
        let mut problem = Problem {
            processes,
            transports,
            total,
            layout,
            model,
            messages,
            solve,
            right_hand_sides,
            factor,
        };
        problem.validate()?;
        problem.compare_orders(rivals)?;
        Ok(Box::new(Loaded { name, problem }))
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

    fn file(&self, format: Format) -> Result<Option<Vec<u8>>, Error> {
        let Outcome { problem, plan: Some(plan), metrics: Some(metrics), .. } = &self.outcome else {
            return Ok(None);
        };
        let text = match format {
            Format::Histogram => formats::histogram_csv(&metrics.histogram),
            _ => {
                let backward = (problem.solve == Solve::Both).then(|| problem.ranks_in(plan, true));
                let backward = backward.transpose().map_err(Error::input)?;
                let ranks = problem.block_ranks(plan).map_err(Error::input)?;
                formats::layout_csv(problem.factor.blocks(), &ranks, backward.as_deref())
            }
        };
        Ok(Some(text.into()))
    }
}
