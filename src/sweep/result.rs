//! A sweep's rows and its JSON result, and the check of that.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::front::{Member, Point, broken_limit, total};
use super::record::{Obstacle, Plan, Record, Run, Totals};
use super::space::{Goal, Space};
use super::survey::{Criterion, Standing, Survey};
use crate::driver::stored::Verdict;
use crate::formats::document;
use crate::map::Hardware;
use crate::outcome::FORMAT;
use crate::{Cost, Error, Planner, Status, Violation, plan};

pub(crate) const NAME: &str = "explore";
/// What the `workload` of a row with the weighted sums is called.
pub(crate) const TOTAL: &str = "total";

/// Figures by column.
pub(crate) type Row = Map<String, Value>;

/// The columns after the varied keys.
const FIGURES: [&str; 19] = [
    "area",
    "plan",
    "workload",
    "latency",
    "milliseconds",
    "energy",
    "leakage_energy",
    "watts",
    "utilization",
    "dram_bytes",
    "limited_by",
    "status",
    "latency_bound",
    "energy_bound",
    "gap",
    "products_left_out",
    "on_front",
    "reason",
    "command",
];

pub(crate) fn columns(space: &Space) -> Vec<&str> {
    ["chip", "hardware"]
        .into_iter()
        .chain(space.keys().into_iter().map(String::as_str))
        .chain(FIGURES)
        .unique()
        .collect()
}

/// The figures of all workloads together, as those of one.
pub(crate) fn total_run(space: &Space, plan: &Plan) -> Run {
    let latency = total(space, plan, |run| run.latency);
    let limited =
        |name: &str| total(space, plan, |run| if run.limited_by == name { run.limited_cycles } else { 0.0 });
    let limit = plan.runs.iter().map(|run| &run.limited_by).max_by(|a, b| limited(a).total_cmp(&limited(b)));
    let limited_by = limit.cloned().unwrap_or_default();
    Run {
        flags: String::new(),
        status: plan.runs.iter().map(|run| run.status).max().unwrap_or(Status::Unknown),
        latency,
        energy: total(space, plan, |run| run.energy),
        lower_bound: total(space, plan, |run| run.lower_bound),
        utilization: total(space, plan, |run| run.utilization * run.latency) / latency,
        dram_bytes: total(space, plan, |run| run.dram_bytes as f64) as u64,
        products_left_out: plan.runs.iter().map(|run| run.products_left_out).sum(),
        limited_cycles: limited(&limited_by),
        limited_by,
    }
}

impl Survey {
    /// A row for each chip, plan and workload; one for the totals, unless they are one workload's
    /// own; and one for the plans that a chip lacks.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        let columns = columns(&self.space);
        (0..self.records.len()).flat_map(move |chip| {
            let record = &self.records[chip];
            let mut start: Row = columns.iter().map(|&column| (column.into(), Value::Null)).collect();
            start.extend(record.chip.values.iter().map(|(key, value)| (key.clone(), json!(value))));
            let own =
                json!({"chip": record.chip.name(), "hardware": record.chip.hardware, "area": record.area});
            let rows =
                record.plans.iter().flat_map(|plan| self.plan_rows(chip, plan)).chain(self.lacking_row(chip));
            let filled = |figures: Value| {
                let mut row = start.clone();
                row.extend(
                    [&own, &figures]
                        .into_iter()
                        .filter_map(Value::as_object)
                        .flatten()
                        .map(|(key, value)| (key.clone(), value.clone())),
                );
                row
            };
            rows.map(filled).collect_vec()
        })
    }

    fn plan_rows(&self, chip: usize, plan: &Plan) -> Vec<Value> {
        let (space, record) = (&self.space, &self.records[chip]);
        let whole = Point::of(space, record, plan);
        let on_front = self.front.members.iter().any(|member| member.chip == chip && member.point == whole);
        let row = |name: &str, run: &Run| {
            let point = Point::new(space, record, Totals { latency: run.latency, energy: run.energy });
            let is_latency = plan.goal == Goal::Latency;
            let objective = if is_latency { run.latency } else { run.energy };
            json!({
                "plan": plan.goal.to_string(), "workload": name, "latency": run.latency,
                "milliseconds": point.seconds.map(|seconds| seconds * 1e3),
                "energy": run.energy, "leakage_energy": space.leakage * record.area * run.latency, "watts": point.watts(),
                "utilization": run.utilization, "dram_bytes": run.dram_bytes, "limited_by": run.limited_by,
                "status": run.status,
                "latency_bound": is_latency.then_some(run.lower_bound),
                "energy_bound": (!is_latency).then_some(run.lower_bound),
                "gap": if run.status == Status::Optimal { 0.0 } else { 1.0 - run.lower_bound / objective },
                "products_left_out": run.products_left_out, "on_front": on_front,
                "reason": broken_limit(space, record, plan).map(|limit| format!("over the limit on {limit}")),
                "command": (!run.flags.is_empty()).then(|| format!("plan {}", run.flags)),
            })
        };
        let mut rows =
            space.workloads.iter().zip(&plan.runs).map(|(load, run)| row(&load.name, run)).collect_vec();
        if !matches!(&space.workloads[..], [only] if only.count == 1.0) {
            rows.push(row(TOTAL, &total_run(space, plan)));
        }
        rows
    }

    fn lacking_row(&self, chip: usize) -> Option<Value> {
        let (record, standing) = (&self.records[chip], &self.standings[chip]);
        if record.plans.len() == self.space.goals().len() {
            return None;
        }
        let known = |bound: f64| (bound > 0.0).then_some(bound);
        Some(json!({
            "workload": TOTAL, "status": standing.name(), "on_front": false, "reason": self.reason(chip),
            "latency_bound": known(record.bounds.latency), "energy_bound": known(record.bounds.energy),
        }))
    }

    /// Why a chip is not simply proved.
    pub(crate) fn reason(&self, chip: usize) -> Option<String> {
        Some(match (&self.standings[chip], &self.records[chip].obstacle) {
            (Standing::Proved, _) => return None,
            (Standing::Beaten(member), _) => format!("its bounds are beaten by {}", self.describe(*member)),
            (Standing::OverLimit(limit), _) => format!("over the limit on {limit}"),
            (Standing::Infeasible(reason) | Standing::Failed(reason), _) => reason.clone(),
            (Standing::Open, Some(Obstacle::NoPlan(reason))) => reason.clone(),
            (Standing::Open, _) => "cut short by a limit".into(),
        })
    }

    fn member_figures(&self, member: Member) -> Figures {
        let record = &self.records[member.chip];
        Figures {
            chip: record.chip.name(),
            plan: record.plans[member.plan].goal.to_string(),
            area: member.point.area,
            latency: member.point.cycles,
            seconds: member.point.seconds,
            energy: member.point.energy,
        }
    }

    /// `results` gives a member's whole results, one for each workload.
    pub(crate) fn stored<R>(&self, notes: &[String], results: impl Fn(Member) -> Vec<R>) -> Stored<R> {
        let member = |&member: &Member| StoredMember {
            figures: self.member_figures(member),
            results: results(member),
        };
        Stored {
            format: FORMAT,
            planner: NAME.into(),
            status: self.status(),
            minimise: self.criterion,
            winner: self.winner().map(|winner| self.member_figures(winner)),
            notes: notes.into(),
            space: self.space.clone(),
            chips: self.records.clone(),
            points: self.rows().collect(),
            front: self.front.members.iter().map(member).collect(),
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Figures {
    chip: String,
    plan: String,
    area: f64,
    latency: f64,
    seconds: Option<f64>,
    /// With leakage.
    energy: f64,
}

#[derive(Serialize, Deserialize)]
struct StoredMember<R> {
    figures: Figures,
    results: Vec<R>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stored<R> {
    format: u32,
    planner: String,
    status: Status,
    minimise: Option<Criterion>,
    winner: Option<Figures>,
    notes: Vec<String>,
    space: Space,
    chips: Vec<Record>,
    points: Vec<Row>,
    front: Vec<StoredMember<R>>,
}

/// Checks the text of one result of `plan`.
type PlanCheck<'a> = &'a dyn Fn(&str) -> Result<Verdict, Error>;

/// Checks a stored sweep, and says in a sentence what passed.
pub(crate) fn verify(text: &str, check_plan: PlanCheck) -> Result<Result<String, Violation>, Error> {
    let stored: Stored<&RawValue> = document::json(text)?;
    Ok(stored.verify(check_plan))
}

fn require(holds: bool, otherwise: impl std::fmt::Display) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::new(otherwise)) }
}

impl Stored<&RawValue> {
    fn verify(self, check_plan: PlanCheck) -> Result<String, Violation> {
        self.space.bases.iter().try_for_each(Hardware::validate)?;
        let chips: IndexMap<String, _> =
            self.space.chips()?.into_iter().map(|chip| (chip.name(), chip)).collect();
        let mut seen = BTreeSet::new();
        for record in &self.chips {
            let name = record.chip.name();
            let is_listed = chips.get(&name) == Some(&record.chip) && seen.insert(name.clone());
            require(is_listed, format_args!("the chip `{name}` is not of the space, or is listed twice"))?;
            verify_record(&self.space, record)
                .map_err(|violation| violation.within(format_args!("chip `{name}`")))?;
        }
        let survey = Survey::new(self.space, self.chips, chips.len(), self.minimise);
        let derived = survey.stored::<()>(&[], |_| Vec::new());
        let is_front = derived.front.iter().map(|it| &it.figures).eq(self.front.iter().map(|it| &it.figures));
        require(is_front, "`front` is not the set of plans that nothing beats")?;
        require(derived.points == self.points, "`points` does not follow from `chips`")?;
        require(derived.winner == self.winner, "`winner` is not the best of the front")?;
        require(
            derived.status == self.status,
            format_args!("the status is {}, not {}", derived.status, self.status),
        )?;
        for (&member, stored) in survey.front.members.iter().zip(&self.front) {
            verify_member(&survey, member, &stored.results, check_plan)
                .map_err(|it| it.within(survey.describe(member)))?;
        }
        Ok(format!(
            "this sweep has a front of {} valid plan(s), of which none beats another, and the areas of its {} chip(s) \
             follow from its space; it is claimed {}",
            survey.front.members.len(),
            survey.records.len(),
            self.status
        ))
    }
}

fn verify_record(space: &Space, record: &Record) -> Result<(), Violation> {
    let hardware = space.hardware(&record.chip)?;
    let is_area = Cost::Real(hardware.area()).matches(Cost::Real(record.area));
    require(is_area, format_args!("its area is {}, not {}", hardware.area(), record.area))?;
    require(hardware.clock_mhz == record.clock_mhz, "its clock is not its hardware's")?;
    let mut goals = space.goals().into_iter();
    for plan in &record.plans {
        let is_whole = goals.any(|goal| goal == plan.goal) && plan.runs.len() == space.workloads.len();
        require(is_whole, "its plans are not those of the space's goals and workloads")?;
        for run in &plan.runs {
            let objective = Cost::Real(if plan.goal == Goal::Latency { run.latency } else { run.energy });
            let bound = Cost::Real(run.lower_bound);
            let is_derived =
                !bound.exceeds(objective) && (run.status != Status::Optimal || bound.matches(objective));
            require(
                is_derived,
                format_args!("the status of its plan for {} does not follow from its bound", plan.goal),
            )?;
        }
    }
    Ok(())
}

/// As much of a plan's result as it takes to hold it against its row.
#[derive(Deserialize)]
struct Outline {
    problem: OutlineProblem,
    metrics: OutlineMetrics,
}

#[derive(Deserialize)]
struct OutlineProblem {
    hardware: Value,
}

#[derive(Deserialize)]
struct OutlineMetrics {
    latency: f64,
    energy: f64,
    utilization: f64,
    dram_bytes: u64,
}

fn verify_member(
    survey: &Survey,
    member: Member,
    results: &[&RawValue],
    check_plan: PlanCheck,
) -> Result<(), Violation> {
    let record = &survey.records[member.chip];
    let (hardware, runs) = (json!(survey.space.hardware(&record.chip)?), &record.plans[member.plan].runs);
    require(results.len() == runs.len(), "it needs one whole result for each workload")?;
    for (run, result) in runs.iter().zip(results) {
        let summary = check_plan(result.get())??;
        require(summary.planner == plan::Network::NAME, "its result is not one of `plan`")?;
        let Outline { problem, metrics } = serde_json::from_str(result.get()).map_err(Violation::new)?;
        require(is_near(&problem.hardware, &hardware), "its result is for other hardware")?;
        let found =
            (summary.status, metrics.latency, metrics.energy, metrics.utilization, metrics.dram_bytes);
        let is_same = found == (run.status, run.latency, run.energy, run.utilization, run.dram_bytes);
        require(is_same, "its figures are not those of its result")?;
    }
    Ok(())
}

/// Scaled costs are powers, whose last digit may differ from one platform to another.
fn is_near(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_near(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, a)| other.get(key).is_some_and(|b| is_near(a, b)))
        }
        _ => match one.as_f64().zip(other.as_f64()).filter(|_| one.is_f64()) {
            Some((a, b)) => Cost::Real(a).matches(Cost::Real(b)),
            None => one == other,
        },
    }
}
