//! A request whose inputs are read.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::command::Job;
use super::format::Format;
use super::request::Request;
use super::response::Response;
use super::switches;
use crate::budget::{Budget, on_large_stack};
use crate::formats::destination::{check_destinations, write_file};
use crate::formats::input::Input;
use crate::formats::source::extension_of;
use crate::milp::ModelFormat;
use crate::{Engine, Error, Options};

/// A request whose inputs are read, to be run with several engines or seeds or written as a model.
pub struct Prepared {
    pub(super) job: Box<dyn Job>,
    formats: Vec<Format>,
    inputs: Vec<PathBuf>,
    /// What `auto` stands for in this request.
    default_engine: Engine,
    reading_time: Duration,
}

impl Prepared {
    /// Reads the inputs.
    ///
    /// # Errors
    /// With the setting, or the file and the line, at fault.
    pub fn new(request: &Request) -> Result<Self, Error> {
        let started = Instant::now();
        let command = request.command();
        command.validate()?;
        let job = on_large_stack(|| command.load())?;
        let paths = request.inputs().into_iter().filter_map(Input::path);
        let inputs = paths.filter_map(|path| path.canonicalize().ok()).collect();
        let default_engine = command.default_engine();
        Ok(Self { job, formats: request.formats(), inputs, default_engine, reading_time: started.elapsed() })
    }

    /// The engines that can run it, `auto` first.
    pub fn engines(&self) -> Vec<Engine> {
        self.job.engines()
    }

    /// Plans. The time that reading took counts towards the time limit.
    ///
    /// # Errors
    /// If the problem is malformed or past a limit, or the planner lacks the engine.
    pub fn run(&self, options: &Options) -> Result<Response, Error> {
        switches::require_known(options)?;
        let time_left = options.time_limit.saturating_sub(self.reading_time);
        let engine = if options.engine == Engine::Auto { self.default_engine } else { options.engine };
        self.run_within(engine, &Budget::new(options).with_time_cap(time_left))
    }

    pub(super) fn run_within(&self, engine: Engine, budget: &Budget) -> Result<Response, Error> {
        let report = on_large_stack(|| self.job.run(engine, budget))?;
        Ok(Response::new(report, self.formats.clone(), self.inputs.clone()))
    }

    /// The problem as an integer model. Building it has the limits of `options` to itself.
    ///
    /// # Errors
    /// If the model is past a limit, or could not be built whole within the limits.
    pub fn integer_model(&self, format: ModelFormat, options: &Options) -> Result<Vec<u8>, Error> {
        let budget = Budget::new(options).with_progress(None);
        let model = on_large_stack(|| self.job.integer_model(&budget))?;
        let mut text = Vec::new();
        model.write(format, &mut text).map_err(Error::solver)?;
        Ok(text)
    }

    /// Says how [`Self::integer_model`] differs from the problem, where no linear model can be the problem.
    pub fn model_note(&self) -> Option<&'static str> {
        self.job.model_note()
    }

    /// Writes [`Self::integer_model`] to an `.lp` or `.mps` file, whole or not at all.
    ///
    /// # Errors
    /// As that, or if the file cannot be written.
    pub fn save_integer_model(&self, path: &Path, options: &Options) -> Result<(), Error> {
        check_destinations(&[path], &self.inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
        let text = self.integer_model(model_format(path)?, options)?;
        write_file(path, |out: &mut dyn Write| out.write_all(&text))
    }
}

pub(crate) fn model_format(path: &Path) -> Result<ModelFormat, Error> {
    match extension_of(path).as_str() {
        "lp" => Ok(ModelFormat::Lp),
        "mps" => Ok(ModelFormat::Mps),
        _ => {
            let message = "--write-model writes .lp, .mps; end the name with one of them";
            Err(Error::usage(message).in_file(path.display()))
        }
    }
}
