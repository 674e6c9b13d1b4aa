//! Decides whether a model gets the plan, and says what the user should know.

use itertools::Itertools;

use super::encode::{Encoding, Scratch};
use super::exposure::Exposure;
use super::judge::{Judgement, name_unknown_scratch, unknown_scratch};
use super::model::Model;
use super::replay::Request;
use super::search::{self, Solved};
use super::settings::Settings;
use crate::budget::Budget;
use crate::driver::planner::solve_within;
use crate::place::heads::{Head, Kernels, ModelDetails, TensorDetails};
use crate::place::origins::Origins;
use crate::place::problem::Problem;
use crate::place::share::Share;
use crate::{Cost, Engine, Error, Outcome};

/// For telling what a higher level would save: enough to settle a model of some hundred tensors.
const PREVIEW_WORK: u64 = 20_000;

/// What the `.tflite` output holds.
pub(crate) enum Output {
    Unchanged,
    /// The model with this offline plan, by tensor, in place of any of its own.
    Planned(Vec<Option<u64>>),
    WithoutOwnPlan,
    /// No model is sure to meet the capacity, the alignment and the kept inputs.
    Nothing,
}

/// What a `MicroMemoryPlanner` needs beside the offsets.
pub(crate) struct PlannerTable {
    /// The tensors, as the runtime will ask for them.
    pub(crate) requests: Vec<Request>,
    /// Positions in `requests`.
    pub(crate) kept: Vec<usize>,
    /// Whether the runtime's own greedy is no alternative, since it aligns to 16 only.
    pub(crate) is_required: bool,
    pub(crate) needs_reference_kernels: bool,
}

pub(crate) struct Arena {
    pub(crate) outcome: Outcome<Problem>,
    pub(crate) origins: Origins,
    pub(crate) output: Output,
    /// `None` with pools.
    pub(crate) planner: Option<PlannerTable>,
}

/// The problem that [`plan`] starts from.
pub(crate) fn problem(model: &Model, settings: &Settings) -> Problem {
    Encoding { level: settings.share, scratch: Scratch::Joined }.problem(model, settings)
}

pub(crate) fn plan(
    model: &Model,
    settings: &Settings,
    engine: Engine,
    budget: &Budget,
) -> Result<Arena, Error> {
    if !settings.pools.is_empty() {
        let Solved { encoding, mut outcome } = search::solve(model, settings, engine, budget)?;
        outcome.summary.notes.push(
            "only the tensors are placed; kernel scratch and the arena's persistent tail are not counted"
                .into(),
        );
        return Ok(Arena {
            outcome,
            origins: encoding.origins(model, settings),
            output: Output::Nothing,
            planner: None,
        });
    }
    let as_given = Judgement::of(model, settings, &model.own_pins());
    let (solved, decision) = if model.graph.own_plan.is_some() {
        let highest =
            as_given.heads.iter().position_max().map_or(Kernels::Reference, |at| settings.kernels[at]);
        (search::assess_own_plan(model, settings, highest, engine, budget)?, keep_own_plan(&as_given))
    } else {
        let mut solved = search::solve(model, settings, engine, budget)?;
        if solved.outcome.plan.is_none() && as_given.shortfall.is_none() {
            // The runtime fits each library in a way of its own, which one plan for all may not match.
            solved = search::solve(model, &Settings { capacity: None, ..settings.clone() }, engine, budget)?;
        }
        let decision = decide(model, settings, &solved, &as_given);
        (solved, decision)
    };

    let notes = notes(model, settings, &solved, &decision, budget)?;
    let Solved { encoding, mut outcome } = solved;
    let reserved = Settings { capacity: outcome.problem.capacity, ..settings.clone() };
    let origins = encoding.origins(model, &reserved);
    outcome.summary.notes.extend(notes);
    origins.reword_conflict(&mut outcome);
    let head = |(at, &kernels): (usize, &Kernels)| Head {
        kernels,
        unplanned: as_given.heads[at],
        planned: decision.heads.get(at).copied(),
    };
    let bottleneck =
        outcome.details.bottleneck.iter().flat_map(|bottleneck| origins.operators_at(bottleneck));
    outcome.details.model = Some(ModelDetails {
        share: encoding.level,
        attached: matches!(decision.output, Output::Planned(_)),
        reason: decision.reason,
        meets_request: !matches!(decision.output, Output::Nothing),
        margin: decision.margin,
        unknown_scratch: unknown_scratch(model, settings),
        heads: settings.kernels.iter().enumerate().map(head).collect(),
        bottleneck_operators: bottleneck.map(String::from).collect(),
        tensors: tensor_details(model, &outcome),
    });
    let planner = PlannerTable {
        requests: model.tensor_requests(&model.own_pins()),
        kept: settings.kept.clone(),
        is_required: settings.needs_alignment(),
        needs_reference_kernels: encoding.level == Share::Overlap,
    };
    Ok(Arena { outcome, origins, output: decision.output, planner: Some(planner) })
}

struct Decision {
    output: Output,
    reason: String,
    /// With the plan, by library. Empty without one.
    heads: Vec<u64>,
    margin: Option<u64>,
}

fn keep_own_plan(own: &Judgement) -> Decision {
    let kept = format!(
        "the model already has an offline plan, with a head of {} bytes; it is not replanned without --replan",
        own.highest_head()
    );
    let (output, reason) = match &own.shortfall {
        None => (Output::Unchanged, kept),
        Some(shortfall) => (Output::Nothing, format!("{kept}, and under it {shortfall}")),
    };
    Decision { output, reason, heads: own.heads.clone(), margin: None }
}

fn decide(model: &Model, settings: &Settings, solved: &Solved, unplanned: &Judgement) -> Decision {
    let without_plan = || match unplanned.shortfall {
        Some(_) => Output::Nothing,
        None if model.drops_own_plan => Output::WithoutOwnPlan,
        None => Output::Unchanged,
    };
    let Some(plan) = &solved.outcome.plan else {
        let unplanned =
            unplanned.shortfall.as_ref().map(|shortfall| format!(", and without one {shortfall}"));
        let reason = format!("there is no plan to attach{}", unplanned.unwrap_or_default());
        return Decision { output: without_plan(), reason, heads: Vec::new(), margin: None };
    };
    let pins = model.pins_for(&plan.offsets);
    let planned = Judgement::of(model, settings, &pins);
    let margin = Exposure::of(model, &pins, &settings.kept).and_then(|exposure| exposure.margin(model));
    let verdict = match (&planned.shortfall, &unplanned.shortfall) {
        (Some(shortfall), _) => Err(format!("with it {shortfall}")),
        (None, Some(shortfall)) => Ok(format!("without it {shortfall}")),
        (None, None) => weigh(model, settings, &planned, unplanned, margin),
    };
    let (output, reason) = match verdict {
        Ok(reason) => {
            let reason = format!("--output FILE.tflite attaches the plan, since {reason}");
            (Output::Planned(model.offline_plan(&plan.offsets)), reason)
        }
        Err(reason) => (without_plan(), format!("no plan is attached, since {reason}")),
    };
    Decision { output, reason, heads: planned.heads, margin }
}

/// The reason to attach a plan that nothing requires, or the reason not to.
fn weigh(
    model: &Model,
    settings: &Settings,
    planned: &Judgement,
    unplanned: &Judgement,
    margin: Option<u64>,
) -> Result<String, String> {
    let changes =
        planned.heads.iter().zip(&unplanned.heads).map(|(planned, unplanned)| planned.cmp(unplanned));
    let gaining = settings.kernels.iter().zip(changes.clone()).filter(|(_, change)| change.is_lt());
    let gaining = gaining.map(|(kernels, _)| kernels).collect_vec();
    // The greedy meets these two only by chance.
    let is_wanted = settings.needs_alignment() || !settings.kept.is_empty();
    let reason = if gaining.len() == settings.kernels.len() {
        "it shrinks the head with each library"
    } else if is_wanted && changes.clone().all(|change| change.is_le()) {
        "it fixes the offsets that were asked for and grows no head"
    } else if gaining.is_empty() {
        return Err("the runtime's own greedy does as well".into());
    } else {
        let names = gaining.iter().join(",");
        return Err(format!("it shrinks the head only with some libraries; --kernels {names} attaches one"));
    };
    let sure = margin.map_or("is not sure to be harmless with any".into(), |margin| {
        format!("is harmless up to {margin} bytes")
    });
    match (settings.scratch, name_unknown_scratch(model, settings)) {
        (Some(scratch), _) if margin < Some(scratch) => {
            Err(format!("an operator may take {scratch} bytes of scratch, and the plan {sure}"))
        }
        (None, Some(unknown)) => {
            Err(format!("{unknown}; --scratch states the most that any operator takes, and the plan {sure}"))
        }
        _ => Ok(reason.into()),
    }
}

fn notes(
    model: &Model,
    settings: &Settings,
    solved: &Solved,
    decision: &Decision,
    budget: &Budget,
) -> Result<Vec<String>, Error> {
    let mut notes = vec![decision.reason.clone()];
    let (level, is_attached) = (solved.encoding.level, matches!(decision.output, Output::Planned(_)));
    if model.drops_own_plan {
        notes.push(
            "the model's own plan is dropped; the heads without a plan are those without that one too".into(),
        );
    }
    if model.graph.own_plan.is_none() {
        notes.extend(preview(model, settings, solved, budget)?);
    }
    if level == Share::Overlap && settings.kernels != [Kernels::Reference] {
        notes.push(
            "that plan lets outputs run into their inputs, which only the reference kernels allow".into(),
        );
    }
    if level == Share::InPlace && settings.kernels.contains(&Kernels::CmsisMve) {
        notes.push("working in place has not been run on Helium; compare the outputs there".into());
    }
    if settings.needs_alignment() {
        notes.push(format!("the arena itself must be aligned to {} bytes", settings.alignment));
    }
    let inputs = model.graph.subgraphs[0].inputs.iter().filter_map(|&input| model.buffer_of(input));
    if is_attached && inputs.into_iter().any(|input| !settings.kept.contains(&input)) {
        notes.push(
            "a run may overwrite inputs, so set each before every run; --keep-input NAME preserves one"
                .into(),
        );
    }
    if let Some(unknown) =
        name_unknown_scratch(model, settings).filter(|unknown| !decision.reason.contains(unknown))
    {
        notes.push(format!("{unknown}, and the heads leave it out"));
    }
    notes.push("a head holds tensors and kernel scratch; the arena also needs its persistent tail, so measure it on the target".into());
    Ok(notes)
}

/// What the lowest level that gains anything would save.
fn preview(
    model: &Model,
    settings: &Settings,
    solved: &Solved,
    budget: &Budget,
) -> Result<Option<String>, Error> {
    let to_beat = match (solved.peak(), settings.capacity) {
        (Some(peak), None) => peak,
        (None, Some(capacity)) => capacity.saturating_add(1),
        _ => return Ok(None),
    };
    let budget = budget.detached(Some(PREVIEW_WORK)).with_threads(1).with_progress(None).part(0.5);
    for share in Share::ALL.into_iter().filter(|&level| level > settings.share) {
        let is_overlap = share == Share::Overlap;
        let kernels = if is_overlap { vec![Kernels::Reference] } else { settings.kernels.clone() };
        let higher = problem(model, &Settings { share, kernels, ..settings.clone() });
        if higher != solved.outcome.problem && !budget.is_spent() {
            let peak = solve_within(Problem { capacity: None, ..higher }, Engine::Search, &budget)?
                .summary
                .objective;
            if let Some(peak) = peak.and_then(Cost::as_u64).filter(|&peak| peak < to_beat) {
                let kernels = if is_overlap { " --kernels reference" } else { "" };
                return Ok(Some(format!("--share {share}{kernels} lowers the peak to {peak} bytes")));
            }
        }
    }
    Ok(None)
}

fn tensor_details(model: &Model, outcome: &Outcome<Problem>) -> Vec<TensorDetails> {
    let mut writers = vec![None; model.graph.tensors.len()];
    for operator in model.graph.operators.iter().rev() {
        operator.outputs.iter().for_each(|output| writers[output.0] = Some(operator));
    }
    let buffers = &outcome.problem.buffers;
    let details = model.planned.iter().enumerate().map(|(index, planned)| {
        let tensor = &model.graph[planned.tensor];
        let leader = buffers[index].inside.as_ref().map_or(index, |inside| inside.buffer);
        TensorDetails {
            id: buffers[index].id.clone(),
            name: tensor.name.clone(),
            element: tensor.element.map(|element| element.to_string()).unwrap_or_default(),
            shape: tensor.shape.clone(),
            operator: writers[planned.tensor.0].map(ToString::to_string),
            offset: outcome.plan.as_ref().map(|plan| plan.offsets[index]),
            group: buffers[leader].id.clone(),
        }
    });
    details.collect()
}
