//! Chains of plain operators that spell a norm, a softmax, an activation or a rotary embedding.
//!
//! Such a chain starts at a tensor that it reads twice, and ends at one of the same shape. Nothing outside
//! it reads a tensor in between.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::super::call::is_among;
use super::super::lower::{broadcast_axes, fetched};
use super::super::program::{Effect, Program, Rearrangement, SlotId, Step};
use crate::workload::{Class, Sharing};

/// The longest real chain, a GELU by its hyperbolic tangent, has about ten operators.
const MOST_STEPS: usize = 24;

struct Pattern {
    /// The type of the operator that replaces it.
    kind: &'static str,
    class: Class,
    /// The types that it may hold.
    members: &'static str,
    /// It must hold one type of each list.
    required: &'static [&'static str],
}

const NORM_MEMBERS: &str =
    "Add Cast Clip Div Expand Max Mul Pow Reciprocal ReduceL2 ReduceMean ReduceSum ReduceSumSquare Sqrt Sub";
const MEANS: &str = "ReduceL2 ReduceMean ReduceSum ReduceSumSquare";
const ROOTS: &str = "Pow ReduceL2 Sqrt";

/// The first that fits counts.
const PATTERNS: [Pattern; 9] = [
    Pattern {
        kind: "LayerNormalization",
        class: Class::Norm,
        members: NORM_MEMBERS,
        required: &["Sub", MEANS, ROOTS],
    },
    Pattern {
        kind: "RMSNormalization",
        class: Class::Norm,
        members: NORM_MEMBERS,
        required: &[MEANS, ROOTS],
    },
    Pattern {
        kind: "Softmax",
        class: Class::Softmax,
        members: "Cast Div Exp Log ReduceMax ReduceSum Sub",
        required: &["Exp", "ReduceSum"],
    },
    Pattern {
        kind: "Mish",
        class: Class::Transcendental,
        members: "Mul Softplus Tanh",
        required: &["Softplus", "Tanh"],
    },
    Pattern {
        kind: "Gelu",
        class: Class::Transcendental,
        members: "Add Div Erf Mul Pow Tanh",
        required: &["Erf Tanh", "Add"],
    },
    Pattern { kind: "Swish", class: Class::Transcendental, members: "Mul Sigmoid", required: &["Sigmoid"] },
    Pattern {
        kind: "HardSwish",
        class: Class::Elementwise,
        members: "Add Clip Div HardSigmoid Mul",
        required: &["Clip HardSigmoid", "Mul"],
    },
    Pattern {
        kind: "RotaryEmbedding",
        class: Class::Rotary,
        members: "Add Concat Flatten Mul Neg Reshape Slice Split Sub Unsqueeze",
        required: &["Concat", "Mul", "Add", "Neg Sub", "Slice Split"],
    },
    // PyTorch zeroes the rows of a softmax that are masked whole. A fused attention does so at no cost.
    Pattern { kind: "Identity", class: Class::View, members: "IsNaN Where", required: &["IsNaN", "Where"] },
];

pub(super) fn collapse(program: &mut Program) {
    let (readers, producers) = (program.readers(), program.producers());
    let mut is_taken = vec![false; program.steps.len()];
    let mut inner = Vec::new();
    for source in (0..program.slots.len()).map(SlotId) {
        let first_readers = &readers[source.0];
        let is_split = first_readers.iter().any(|&reader| program.steps[reader].kind == "Split");
        if program.is_constant(source) || !(first_readers.len() > 1 || is_split) {
            continue;
        }
        let search =
            Search { program, readers: &readers, producers: &producers, is_taken: &is_taken, source };
        if let Some((pattern, chain)) =
            PATTERNS.iter().find_map(|pattern| Some((pattern, search.chain(pattern)?)))
        {
            chain.iter().for_each(|&member| is_taken[member] = true);
            let (&last, rest) = chain.split_last().expect("a chain has steps");
            program.steps[last] = replacement(program, pattern, source, &chain);
            inner.extend(rest);
        }
    }
    let inner: BTreeSet<usize> = inner.into_iter().collect();
    let steps = std::mem::take(&mut program.steps).into_iter().enumerate();
    program.steps = steps.filter(|(position, _)| !inner.contains(position)).map(|(_, step)| step).collect();
}

struct Search<'a> {
    program: &'a Program,
    readers: &'a [Vec<usize>],
    producers: &'a [Option<usize>],
    /// By step, whether it is in a chain already.
    is_taken: &'a [bool],
    source: SlotId,
}

impl Search<'_> {
    /// The positions of its steps, in order. A rotary embedding ends as early as it can, since it may
    /// multiply by any tensor; any other chain takes in the scale and the bias that follow.
    fn chain(&self, pattern: &Pattern) -> Option<Vec<usize>> {
        let region = self.region(pattern);
        let mut chains = region
            .iter()
            .map(|&last| self.ancestors(&region, last))
            .filter(|chain| self.fits(pattern, chain));
        if pattern.class == Class::Rotary { chains.next() } else { chains.next_back() }
    }

    /// The first steps of the pattern's types that follow from the source and constants alone.
    fn region(&self, pattern: &Pattern) -> Vec<usize> {
        let first = |slot: SlotId| self.readers[slot.0].iter().copied().take(MOST_STEPS);
        let (mut region, mut inside) = (Vec::new(), vec![self.source]);
        let mut waiting: BTreeSet<usize> = first(self.source).collect();
        while let Some(position) = waiting.pop_first().filter(|_| region.len() < MOST_STEPS) {
            let step = &self.program.steps[position];
            let takes_table = pattern.class == Class::Rotary && step.kind == "Mul";
            let is_inside =
                |&input: &SlotId| takes_table || inside.contains(&input) || self.program.is_constant(input);
            let is_member =
                !self.is_taken[position] && step.class().is_some() && is_among(&step.kind, pattern.members);
            if is_member && step.outputs.len() <= 2 && step.inputs.iter().all(is_inside) {
                region.push(position);
                inside.extend(&step.outputs);
                waiting.extend(step.outputs.iter().flat_map(|&output| first(output)));
            }
        }
        region
    }

    /// The steps of the region that `last` depends on, with it.
    fn ancestors(&self, region: &[usize], last: usize) -> Vec<usize> {
        let (mut chain, mut needed) = (Vec::new(), vec![last]);
        for &position in region.iter().rev() {
            if needed.contains(&position) {
                chain.push(position);
                needed.extend(
                    self.program.steps[position].inputs.iter().filter_map(|input| self.producers[input.0]),
                );
            }
        }
        chain.reverse();
        chain
    }

    fn fits(&self, pattern: &Pattern, chain: &[usize]) -> bool {
        let steps = chain.iter().map(|&position| &self.program.steps[position]).collect_vec();
        let Some((last, inner)) = steps.split_last() else { return false };
        let stays_inside = |&slot: &SlotId| {
            let readers = &self.readers[slot.0];
            !self.program[slot].is_output && readers.iter().all(|reader| chain.contains(reader))
        };
        let reads_of_source =
            steps.iter().filter(|step| step.inputs.contains(&self.source)).map(|step| step.outputs.len());
        let follows_softmax =
            || self.producers[self.source.0].is_some_and(|step| self.program.steps[step].kind == "Softmax");
        pattern.required.iter().all(|kinds| steps.iter().any(|step| is_among(&step.kind, kinds)))
            && reads_of_source.sum::<usize>() > 1
            && matches!(last.outputs[..], [output] if self.program.shape(output) == self.program.shape(self.source))
            && inner.iter().flat_map(|step| &step.outputs).all(stays_inside)
            && steps.iter().map(|step| step.repeats).all_equal()
            && (pattern.class != Class::View || follows_softmax())
    }
}

fn replacement(program: &Program, pattern: &Pattern, source: SlotId, chain: &[usize]) -> Step {
    let steps = chain.iter().map(|&position| &program.steps[position]).collect_vec();
    let last = steps[steps.len() - 1];
    let is_inner = |slot: &SlotId| steps.iter().any(|step| step.outputs.contains(slot));
    let others = steps.iter().flat_map(|step| &step.inputs).copied().filter(|slot| !is_inner(slot));
    let inputs = [source].into_iter().chain(others).unique().collect_vec();

    let (output, shape) = (last.outputs[0], program.shape(source));
    let reductions = steps.iter().filter(|step| step.class() == Some(Class::Reduction));
    let reduced = reductions.map(|step| program.shape(step.outputs[0])).collect_vec();
    let is_whole = |axis: usize| {
        let is_rotated = pattern.class == Class::Rotary && axis + 1 == shape.len();
        is_rotated || reduced.iter().any(|left| left.len() != shape.len() || left[axis] != shape[axis])
    };
    let axes = inputs.iter().map(|&input| broadcast_axes(program.shape(input), shape, is_whole)).collect();

    let elements = program.elements(source).unwrap_or(0);
    let reads = inputs.iter().filter_map(|&input| fetched(program, input)).collect();
    let (effect, rearrangement) = match pattern.class {
        Class::View => (Effect::FREE, Some(Rearrangement::Reshape)),
        class => (Effect { class, elements, reads, writes: vec![(output, elements)] }, None),
    };
    let sharing = match pattern.class {
        Class::View | Class::Elementwise | Class::Transcendental => Sharing::InPlace,
        _ => Sharing::None,
    };
    let step = Step::new(last.site.clone(), pattern.kind, inputs, vec![output]);
    Step { repeats: last.repeats, effect: Some(effect), rearrangement, sharing, axes, ..step }
}
