//! Plans one chip for every goal, and stops as soon as the bounds on the rest are beaten.

use std::time::Instant;

use itertools::Itertools;

use super::results::{Packed, Results};
use crate::api::PlanRequest;
use crate::budget::{Budget, on_large_stack};
use crate::map::{Hardware, Mapping, Objective};
use crate::sweep::front::Point;
use crate::sweep::record::{Obstacle, Plan, Record, Run, Totals};
use crate::sweep::space::{Chip, Goal, Space};
use crate::workload::Workload;
use crate::{Cost, Error, Options, Status, plan};

/// A workload of the space, read once for all chips.
pub(super) struct Network {
    /// With every setting but the hardware and the goal.
    pub(super) request: PlanRequest,
    pub(super) workload: Workload,
    pub(super) mapping: Option<Mapping>,
}

pub(super) struct Planner<'a> {
    pub(super) space: &'a Space,
    pub(super) networks: &'a [Network],
    /// Of each run.
    pub(super) options: &'a Options,
    pub(super) keeps_results: bool,
}

/// A run, with its whole result if those are kept.
type Made = (Run, Option<Packed>);

/// The engine and the limits, as a record holds them.
pub(super) fn effort(options: &Options) -> String {
    let work = options.work_limit.map(|work| format!(" --work-limit {work}")).unwrap_or_default();
    format!(
        "--engine {} --seed {} --time-limit {}{work}",
        options.engine,
        options.seed,
        options.time_limit.as_secs_f64()
    )
}

impl Planner<'_> {
    /// A record without plans.
    pub(super) fn blank(&self, chip: &Chip, hardware: &Hardware) -> Record {
        Record {
            chip: chip.clone(),
            area: hardware.area(),
            clock_mhz: hardware.clock_mhz,
            plans: Vec::new(),
            bounds: Totals::default(),
            obstacle: None,
            effort: effort(self.options),
            seconds: 0.0,
        }
    }

    /// `is_ruled_out` says of lower bounds whether the plans above them need not be made.
    pub(super) fn plan(
        &self,
        chip: &Chip,
        hardware: &Hardware,
        is_ruled_out: impl Fn(Point) -> bool,
    ) -> Result<(Record, Results), Error> {
        let started = Instant::now();
        let mut record = self.blank(chip, hardware);
        // By workload, the bounds on the plans that are still to be made.
        let mut least = vec![Totals::default(); self.networks.len()];
        let is_pointless = |record: &Record| is_ruled_out(Point::new(self.space, record, record.bounds));
        for (index, Network { request, workload, mapping }) in self.networks.iter().enumerate() {
            if is_pointless(&record) {
                break;
            }
            let problem = request.problem(workload, hardware, mapping.as_ref())?;
            let bounds = on_large_stack(|| plan::quick_bounds(&problem, &Budget::new(self.options)))?;
            // A chip on which something does not fit has no finite bound, and its plan will say why.
            if bounds.latency.is_finite() && bounds.energy.is_finite() {
                least[index] = Totals { latency: bounds.latency, energy: bounds.energy };
                record.bounds = self.weighted(&least);
            }
        }
        // Each deadline is tighter than the one before, so its plan's bound holds for the rest too.
        let slacks = self.space.slacks.iter().rev().map(|&percent| Goal::Slack(percent));
        let mut made: Vec<(Plan, Vec<Made>)> = Vec::new();
        'goals: for goal in [Goal::Energy, Goal::Latency].into_iter().chain(slacks) {
            let mut runs = Vec::new();
            for index in 0..self.networks.len() {
                if is_pointless(&record) || self.options.interrupt.is_raised() {
                    break 'goals;
                }
                let (run, result) = match self.run(index, goal, hardware, &made) {
                    Ok(run) => run,
                    Err(obstacle) => {
                        record.obstacle = Some(obstacle);
                        break 'goals;
                    }
                };
                let bound =
                    if goal == Goal::Latency { &mut least[index].latency } else { &mut least[index].energy };
                *bound = bound.max(run.lower_bound);
                record.bounds = self.weighted(&least);
                runs.push((run, result));
            }
            let plan =
                Plan { goal, runs: runs.iter().map(|(run, _)| run.clone()).collect(), bounds: record.bounds };
            made.push((plan, runs));
        }
        let goals = self.space.goals();
        made.sort_by_key(|(plan, _)| goals.iter().position(|&goal| goal == plan.goal));
        let results = made
            .iter()
            .map(|(_, runs)| runs.iter().filter_map(|(_, result)| result.clone()).collect())
            .collect();
        record.plans = made.into_iter().map(|(plan, _)| plan).collect();
        record.plans.iter_mut().for_each(|plan| plan.bounds.latency = record.bounds.latency);
        record.seconds = started.elapsed().as_secs_f64();
        Ok((record, results))
    }

    fn weighted(&self, by_workload: &[Totals]) -> Totals {
        let sum = |figure: fn(&Totals) -> f64| {
            self.space.workloads.iter().zip(by_workload).map(|(load, own)| load.count * figure(own)).sum()
        };
        Totals { latency: sum(|own| own.latency), energy: sum(|own| own.energy) }
    }

    /// One workload's plan for a goal. `made` has the plans for the goals before it.
    fn run(
        &self,
        index: usize,
        goal: Goal,
        hardware: &Hardware,
        made: &[(Plan, Vec<Made>)],
    ) -> Result<Made, Obstacle> {
        let mut request = self.networks[index].request.clone();
        let earlier = |is_wanted: fn(Goal) -> bool| {
            made.iter().filter(move |(plan, _)| is_wanted(plan.goal)).map(|(_, runs)| &runs[index])
        };
        let flags = match (goal, self.space.deadline(&self.space.workloads[index], hardware.clock_mhz)) {
            (Goal::Latency, _) => {
                request.objective = Some(Objective::Latency);
                "--objective latency".into()
            }
            (Goal::Energy, None) => {
                request.objective = Some(Objective::Energy);
                "--objective energy".into()
            }
            (Goal::Energy, Some(cycles)) => {
                request.max_latency = Some(cycles);
                format!("--max-latency {cycles}")
            }
            (Goal::Slack(percent), _) => {
                // The best plan under a looser deadline is the best under this one too, if it meets it.
                let fastest =
                    earlier(|goal| goal == Goal::Latency).map(|(run, _)| run.latency).next().unwrap_or(0.0);
                let looser = earlier(|goal| goal != Goal::Latency).next_back();
                if let Some(known) =
                    looser.filter(|(run, _)| run.latency <= (fastest + fastest * percent / 100.0).floor())
                {
                    return Ok(known.clone());
                }
                request.slack = Some(percent);
                format!("--slack {percent}")
            }
        };
        self.solve(index, &request, hardware, flags)
    }

    fn solve(
        &self,
        index: usize,
        request: &PlanRequest,
        hardware: &Hardware,
        flags: String,
    ) -> Result<Made, Obstacle> {
        let (Network { workload, mapping, .. }, name) =
            (&self.networks[index], &self.space.workloads[index].name);
        let about = |text: &dyn std::fmt::Display| format!("{name}: {text}");
        let solved = on_large_stack(|| {
            let problem = request.problem(workload, hardware, mapping.as_ref())?;
            plan::solve_within(&problem, self.options.engine, &Budget::new(self.options))
        });
        let outcome = solved.map_err(|error| Obstacle::Error(about(&error)))?;
        let summary = &outcome.summary;
        if summary.status == Status::Infeasible {
            return Err(Obstacle::Infeasible(about(&summary.reason.as_deref().unwrap_or_default())));
        }
        let Some(metrics) = outcome.metrics.as_ref().filter(|_| summary.objective.is_some()) else {
            return Err(Obstacle::NoPlan(about(&format_args!(
                "no plan was found within the limits for {flags}"
            ))));
        };
        if !metrics.fits() {
            let lacks = metrics.memories.iter().filter(|top| !top.fits);
            let lacks = lacks.map(|top| {
                format!("{} has {} bytes, but needs {}", top.memory, top.capacity_bytes, top.needed_bytes)
            });
            return Err(Obstacle::Infeasible(about(&lacks.format("; ").to_string())));
        }
        let objective =
            if request.objective == Some(Objective::Latency) { metrics.latency } else { metrics.energy };
        let run = Run {
            flags,
            status: summary.status,
            latency: metrics.latency,
            energy: metrics.energy,
            // Rounding may leave a bound above the plan that meets it.
            lower_bound: summary.lower_bound.map_or(0.0, Cost::as_f64).min(objective),
            utilization: metrics.utilization,
            dram_bytes: metrics.dram_bytes,
            limited_by: metrics.limited_by.clone(),
            products_left_out: metrics.products_left_out.values().sum(),
            limited_cycles: metrics.limits.first().map_or(0.0, |limit| limit.cycles),
        };
        let result = self.keeps_results.then(|| Packed::new(&outcome)).transpose();
        Ok((run, result.map_err(|cause| Obstacle::Error(about(&cause)))?))
    }
}
