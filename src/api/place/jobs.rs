//! Placements that are read and ready to solve.

use std::sync::{Arc, Mutex, PoisonError};

use super::placed::{Placed, Runtime};
use crate::api::command::{Job, Report};
use crate::budget::Budget;
use crate::driver::planner::{Solver, solve_within};
use crate::formats::place::{Loaded, read_buffers};
use crate::formats::source::Source;
use crate::place::origins::Origins;
use crate::place::runtime::model::Model;
use crate::place::runtime::policy::{self, Arena};
use crate::place::runtime::settings::Settings;
use crate::place::validate::joint_alignment;
use crate::place::{Pool, Problem, Share};
use crate::plan::activations::Activations;
use crate::workload::Workload;
use crate::{Engine, Error, Planner, milp};

/// The flags that go over what a file says.
pub(super) struct Overrides {
    pub(super) alignment: Option<u64>,
    pub(super) capacity: Option<u64>,
    pub(super) pools: Option<Vec<Pool>>,
}

impl Overrides {
    fn apply(&self, problem: &mut Problem) -> Result<(), Error> {
        if let Some(alignment) = self.alignment {
            for buffer in &mut problem.buffers {
                buffer.alignment = joint_alignment(buffer.alignment, alignment)?;
            }
        }
        if let Some(pools) = &self.pools {
            problem.pools.clone_from(pools);
        }
        problem.capacity = self.capacity.or(problem.capacity);
        Ok(())
    }
}

/// A table, a JSON problem, or the activations of an ONNX model.
pub(super) struct Buffers {
    name: String,
    notes: Vec<String>,
    origins: Option<Arc<Origins>>,
    /// A result owns its problem, which takes several times the memory of its file. So the first run
    /// takes this one, and any later run makes it again.
    first: Mutex<Option<Problem>>,
    again: Box<dyn Fn() -> Result<Problem, Error> + Send + Sync>,
}

impl Buffers {
    pub(super) fn of_file(source: Source, overrides: Overrides) -> Result<Self, Error> {
        let name = source.stem();
        let read = move || {
            let mut input = read_buffers(&source)?;
            overrides.apply(&mut input.problem)?;
            input.validate(source.name()).map(|()| input)
        };
        let Loaded { problem, mut notes, .. } = read()?;
        if problem.pools.is_empty() && problem.buffers.iter().any(|buffer| buffer.pool.is_some()) {
            notes.push("without --pools all buffers share one arena, whatever pool they name".into());
        }
        let again = Box::new(move || read().map(|input| input.problem));
        Ok(Self { name, notes, origins: None, first: Some(problem).into(), again })
    }

    pub(super) fn of_network(
        workload: &Workload,
        share: Share,
        overrides: &Overrides,
    ) -> Result<Self, Error> {
        let Activations { mut problem, origins, notes } = Activations::of(workload, share)?;
        overrides.apply(&mut problem)?;
        let again = Box::new(move || Ok(problem.clone()));
        Ok(Self {
            name: workload.name.clone(),
            notes,
            origins: Some(origins.into()),
            first: None.into(),
            again,
        })
    }

    fn problem(&self) -> Result<Problem, Error> {
        let first = self.first.lock().unwrap_or_else(PoisonError::into_inner).take();
        first.map_or_else(&self.again, Ok)
    }
}

impl Job for Buffers {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let mut outcome = solve_within(self.problem()?, engine, budget)?;
        outcome.summary.notes.extend(self.notes.iter().cloned());
        if let Some(origins) = &self.origins {
            origins.reword_conflict(&mut outcome);
        }
        Ok(Box::new(Placed::new(self.name.clone(), outcome, self.origins.clone(), None)))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        self.problem()?.integer_model(budget)
    }
}

/// A model for TensorFlow Lite Micro.
pub(super) struct Micro {
    pub(super) source: Arc<Source>,
    pub(super) model: Model,
    pub(super) settings: Settings,
}

impl Job for Micro {
    fn engines(&self) -> Vec<Engine> {
        Problem::engines()
    }

    fn run(&self, engine: Engine, budget: &Budget) -> Result<Box<dyn Report>, Error> {
        let arena = policy::plan(&self.model, &self.settings, engine, budget);
        let Arena { outcome, origins, output, planner } =
            arena.map_err(|error| error.in_file(self.source.name()))?;
        let runtime = planner.map(|planner| Runtime { source: self.source.clone(), output, planner });
        Ok(Box::new(Placed::new(self.source.stem(), outcome, Some(origins.into()), runtime)))
    }

    fn integer_model(&self, budget: &Budget) -> Result<milp::Model, Error> {
        policy::problem(&self.model, &self.settings).integer_model(budget)
    }
}
