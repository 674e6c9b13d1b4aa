//! What the runtime makes of a set of pins under each library, and whether that is what the user asked.

use itertools::Itertools;

use super::exposure::Exposure;
use super::model::{Model, rounded};
use super::replay::{Request, head, replay};
use super::settings::Settings;
use super::sharing::Sharing;
use crate::place::share::Share;

pub(super) struct Judgement {
    /// By library of the settings.
    pub(super) heads: Vec<u64>,
    /// The first demand that is not sure to be met.
    pub(super) shortfall: Option<String>,
}

/// The operators whose scratch is not known for some library of the settings.
pub(super) fn unknown_scratch(model: &Model, settings: &Settings) -> Vec<String> {
    let operators = model.running().map(|(operator, _)| operator);
    let unknown = operators.filter(|operator| {
        settings.kernels.iter().any(|&kernels| model.scratch(operator, kernels).is_none())
    });
    unknown.map(ToString::to_string).collect()
}

/// "the scratch of operator 3 (MY_OP) is not known", if there is such an operator.
pub(super) fn name_unknown_scratch(model: &Model, settings: &Settings) -> Option<String> {
    let unknown = unknown_scratch(model, settings);
    let others =
        if unknown.len() > 1 { format!(" and of {} more", unknown.len() - 1) } else { String::new() };
    Some(format!("the scratch of operator {}{others} is not known", unknown.first()?))
}

impl Judgement {
    pub(super) fn of(model: &Model, settings: &Settings, pins: &[Option<u64>]) -> Self {
        let (mut heads, mut shortfall) = (Vec::new(), None);
        for &kernels in &settings.kernels {
            let requests = model.requests(pins, kernels);
            let offsets = replay(&requests);
            heads.push(head(&requests, &offsets));
            shortfall = shortfall.or_else(|| {
                shortfall_of(model, settings, &requests, &offsets)
                    .map(|fault| format!("{fault} with the {kernels} kernels"))
            });
        }
        Self { heads, shortfall: shortfall.or_else(|| doubt(model, settings, pins)) }
    }

    pub(super) fn highest_head(&self) -> u64 {
        self.heads.iter().copied().max().unwrap_or(0)
    }
}

fn shortfall_of(model: &Model, settings: &Settings, requests: &[Request], offsets: &[u64]) -> Option<String> {
    let head = head(requests, offsets);
    if let Some(capacity) = settings.capacity.filter(|&capacity| head > capacity) {
        return Some(format!("the head is {head} bytes, above the capacity of {capacity},"));
    }
    let tensor = |buffer: usize| &model.graph[model.planned[buffer].tensor];
    let is_misaligned =
        |offset: &&u64| settings.needs_alignment() && !offset.is_multiple_of(settings.alignment);
    if let Some((buffer, offset)) = offsets[..model.planned.len()].iter().find_position(is_misaligned) {
        let (id, alignment) = (tensor(buffer).address, settings.alignment);
        return Some(format!("tensor {id} lies at {offset}, which is no multiple of {alignment},"));
    }
    let views =
        (!settings.kept.is_empty()).then(|| Sharing::of(model, Share::Views, &settings.kept).groups)?;
    let is_overwritten = |&kept: &usize| {
        let is_view = |other: usize| {
            other < model.planned.len() && views.leader(other) == kept && offsets[other] == offsets[kept]
        };
        let meets = |other: usize| {
            offsets[other] < offsets[kept] + requests[kept].size
                && offsets[kept] < offsets[other] + requests[other].size
        };
        (0..requests.len()).any(|other| requests[other].life.last >= 0 && meets(other) && !is_view(other))
    };
    let lost = settings.kept.iter().copied().find(is_overwritten)?;
    Some(format!("a run overwrites the input `{:.60}`", tensor(lost).name))
}

/// Why the capacity or a kept input is in doubt under scratch that no replay covers.
fn doubt(model: &Model, settings: &Settings, pins: &[Option<u64>]) -> Option<String> {
    if settings.capacity.is_none() && settings.kept.is_empty() {
        return None;
    }
    let Some(scratch) = settings.scratch.map(rounded) else {
        let unknown = name_unknown_scratch(model, settings)?;
        return Some(format!("{unknown} (state the most that any operator takes with --scratch)"));
    };
    let Some(exposure) = Exposure::of(model, pins, &settings.kept) else {
        return Some(format!(
            "{scratch} bytes of scratch may move the tensors that the runtime places itself"
        ));
    };
    if !exposure.spares_kept_inputs(scratch) {
        return Some(format!("{scratch} bytes of scratch may land on a kept input"));
    }
    let head = exposure.greatest_head(scratch);
    let capacity = settings.capacity.filter(|&capacity| head > capacity)?;
    Some(format!(
        "with {scratch} bytes of scratch the head may be {head} bytes, above the capacity of {capacity}"
    ))
}
