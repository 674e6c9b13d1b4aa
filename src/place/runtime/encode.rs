//! A model's tensors and scratch as plain buffers.

use super::graph::Operator;
use super::model::{ALIGNMENT, Model, rounded};
use super::settings::Settings;
use super::sharing::{Overlap, Sharing};
use crate::place::heads::Kernels;
use crate::place::origins::{Origin, Origins};
use crate::place::problem::{Buffer, Gap, Inside, Problem};
use crate::place::share::Share;

/// How an operator's scratch enters the problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scratch {
    /// One buffer, for the library that takes most. The runtime then finds room for the pieces of each.
    Joined,
    /// A buffer for each piece of that library. Every real arena holds these, so bounds on them are true.
    Pieces,
    /// Exactly the pieces of one library.
    Of(Kernels),
}

/// What a problem's buffers and times stand for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    pub(super) level: Share,
    pub(super) scratch: Scratch,
}

impl Encoding {
    pub(super) fn problem(self, model: &Model, settings: &Settings) -> Problem {
        let mut problem = model.tensors();
        for buffer in &mut problem.buffers {
            buffer.alignment = settings.alignment;
        }
        for &kept in &settings.kept {
            problem.buffers[kept].upper = model.timeline.end + 1;
        }
        for (operator, life) in model.running() {
            for (piece, size) in self.pieces(model, settings, operator).into_iter().enumerate() {
                let suffix = if piece == 0 { String::new() } else { format!(".{piece}") };
                let id = format_args!("scratch:{}{suffix}", operator.address);
                problem.buffers.push(Buffer::new(id, life.times(), size).with_alignment(ALIGNMENT));
            }
        }
        let sharing = Sharing::of(model, self.level, &settings.kept);
        for (buffer, leader) in sharing.groups.followers() {
            problem.buffers[buffer].inside = Some(Box::new(Inside::new(leader, 0)));
        }
        if !sharing.overlaps.is_empty() {
            let_overlap(&mut problem.buffers, model.planned.len(), &sharing);
        }
        Problem { capacity: settings.capacity, pools: settings.pools.clone(), ..problem }
    }

    fn pieces(self, model: &Model, settings: &Settings, operator: &Operator) -> Vec<u64> {
        if !settings.pools.is_empty() {
            return Vec::new();
        }
        let of = |kernels| model.scratch(operator, kernels).unwrap_or_default();
        // These two promises must hold under a library of which only `--scratch` is known.
        let is_promised = settings.capacity.is_some() || !settings.kept.is_empty();
        let stated =
            settings.scratch.filter(|&bytes| is_promised && bytes > 0).map(|bytes| vec![rounded(bytes)]);
        let all = settings.kernels.iter().copied().map(of).chain(stated);
        let most = all.max_by_key(|pieces| pieces.iter().sum::<u64>()).unwrap_or_default();
        match self.scratch {
            Scratch::Of(kernels) => of(kernels),
            Scratch::Joined if !most.is_empty() => vec![most.iter().sum()],
            _ => most,
        }
    }

    pub(super) fn origins(self, model: &Model, settings: &Settings) -> Origins {
        let mut origins = Origins::default();
        for planned in &model.planned {
            let tensor = &model.graph[planned.tensor];
            let name = if tensor.name.is_empty() {
                format!("tensor {}", tensor.address)
            } else {
                tensor.name.clone()
            };
            let element = tensor.element.map(|element| element.to_string()).unwrap_or_default();
            origins.buffers.push(Origin::tensor(&name, &element, &tensor.shape));
        }
        let is_doubled = !Sharing::of(model, self.level, &settings.kept).overlaps.is_empty();
        for (operator, life) in model.running() {
            let scratch = Origin { name: format!("scratch of {}", operator.name), layout: String::new() };
            origins
                .buffers
                .extend(std::iter::repeat_n(scratch, self.pieces(model, settings, operator).len()));
            // An operator in a subgraph with two callers runs at both ends of its life.
            let last = if operator.options.subgraphs.is_empty() { life.last } else { life.first };
            for time in [life.first, last] {
                let times = if is_doubled { 2 * time..2 * time + 2 } else { time..time + 1 };
                origins.operators.extend(times.map(|time| (time, operator.to_string())));
            }
        }
        origins
    }
}

/// Splits each operator's time in two. In the first half an overlapping output holds only its lead; in
/// the second it is whole, and the input that it consumed is gone.
fn let_overlap(buffers: &mut [Buffer], tensors: usize, sharing: &Sharing) {
    for buffer in &mut *buffers {
        (buffer.lower, buffer.upper) = (2 * buffer.lower, 2 * buffer.upper);
    }
    let mut gone_at = vec![i64::MAX; tensors];
    for &Overlap { input, output, lead } in &sharing.overlaps {
        let start = buffers[output].lower;
        buffers[output].gaps.push(Gap::new(start..start + 1).with_window(0..lead));
        gone_at[sharing.groups.leader(input)] = start + 1;
    }
    for (index, buffer) in buffers[..tensors].iter_mut().enumerate() {
        buffer.upper = buffer.upper.min(gone_at[sharing.groups.leader(index)]);
    }
}
