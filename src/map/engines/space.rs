//! The unrollings of the search space, and its cases.

use std::cmp::Reverse;

use itertools::Itertools;

use super::switches;
use crate::budget::Budget;
use crate::map::bound::{self, Point};
use crate::map::model::factors::divisors;
use crate::map::model::nest::Nest;
use crate::map::model::pins::{self, Frame};
use crate::map::model::spatial::{OpenAxes, Rules, listed_unrollings};
use crate::map::model::tile::{Dims, Loop};
use crate::map::model::unrolling::Unrolling;
use crate::map::model::variant::Variant;
use crate::map::problem::{Pins, Problem};
use crate::workload::{DimId, Layer, Window};

/// Ways to size the pinned loops of one nest.
const MOST_FRAMES: usize = 100_000;

/// An unrolling of the space.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) unrolling: Unrolling,
    /// The dimensions that it need not divide.
    pub(crate) fractional: Dims,
}

#[derive(Clone, Debug)]
pub(crate) struct Space {
    pub(crate) candidates: Vec<Candidate>,
    /// Holds for the unrollings that are left out; infinite if none are.
    pub(crate) omitted: Point,
}

impl Space {
    /// The unrollings of `spatial_mappings`.
    pub(crate) fn listed(problem: &Problem) -> Self {
        let candidate = |unrolling| Candidate { unrolling, fractional: Dims::ALL };
        Self { candidates: listed_unrollings(problem).map(candidate).collect(), omitted: Point::INFINITE }
    }

    /// Those, then all that a search of the open axes adds, the fullest arrays first.
    pub(crate) fn with_open_axes(problem: &Problem, budget: &Budget) -> Self {
        let mut space = Self::listed(problem);
        let Some(axes) = OpenAxes::of(problem) else { return space };
        let (mut searched, is_complete) = Rules::new(problem).searched(&axes, budget);
        searched.retain(|unrolling| space.candidates.iter().all(|listed| &listed.unrolling != unrolling));
        searched.sort_by_key(|unrolling| Reverse(unrolling.multipliers()));
        for unrolling in searched {
            let on_open_axes = unrolling.0.iter().filter(|(axis, _)| axes.open.contains(axis));
            let fractional = on_open_axes.fold(Dims::ALL, |dims, (_, each)| dims.without(each.dim));
            space.candidates.push(Candidate { unrolling, fractional });
        }
        if !is_complete {
            space.omitted = bound::of_searched_unrollings(problem);
        }
        space
    }

    /// On a square layer with no pinned loop, an unrolling and its mirror image have the same costs.
    pub(crate) fn without_mirror_images(mut self, problem: &Problem, budget: &Budget) -> Self {
        let applies = problem.pins == Pins::default() && budget.is_on(switches::MIRROR_IMAGES);
        let Some(pairs) = mirrored_dims(&problem.layer).filter(|_| applies) else { return self };
        let mirrored = |dim: DimId| {
            let pair = pairs.iter().find(|pair| pair.contains(&dim));
            pair.map_or(dim, |&[a, b]| if dim == a { b } else { a })
        };
        let key = |Candidate { unrolling, fractional }: &Candidate| {
            let loops =
                unrolling.0.iter().map(|&(axis, each)| (axis, Loop { dim: mirrored(each.dim), ..each }));
            (loops.collect_vec().min(unrolling.0.clone()), *fractional == Dims::ALL)
        };
        self.candidates = self.candidates.into_iter().unique_by(key).collect();
        self
    }
}

/// The loops that change places when a layer with two equal windows is mirrored along its diagonal.
fn mirrored_dims(layer: &Layer) -> Option<[[DimId; 2]; 2]> {
    let [a, b] = &layer.windows[..] else { return None };
    let form = |window: &Window| {
        let role = |dim: &String| {
            (layer.size_of(dim), layer.operands.each_ref().map(|operand| layer.relevance(operand, dim)))
        };
        let holders = layer.operands.each_ref().map(|operand| operand.indices.contains(&window.input));
        let length = (window.extent, window.padding.iter().sum::<u64>());
        (window.stride, window.dilation, length, holders, role(&window.output), role(&window.filter))
    };
    let pair = |one: &str, other: &str| Some([layer.dim_id(one)?, layer.dim_id(other)?]);
    let pairs = [pair(&a.output, &b.output)?, pair(&a.filter, &b.filter)?];
    (form(a) == form(b) && pairs.as_flattened().iter().all_unique()).then_some(pairs)
}

/// An unrolling, with sizes for the layer and the memories that each operand skips.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) unrolling: Unrolling,
    pub(crate) variant: Variant,
}

impl Layout {
    pub(crate) fn nest<'a>(&self, problem: &'a Problem) -> Nest<'a> {
        Nest::new(problem, self.unrolling.clone(), self.variant)
    }

    /// One for each way to size the pinned loops, and whether that is all.
    pub(crate) fn cases(&self, problem: &Problem) -> (Vec<Case>, bool) {
        let temporal = self.unrolling.temporal(&self.variant.sizes);
        let (frames, is_complete) =
            pins::frames(problem, &temporal, MOST_FRAMES, |left, _| divisors(left.size));
        (frames.into_iter().map(|frame| Case { layout: self.clone(), frame }).collect(), is_complete)
    }
}

/// A part of the space that one graph covers.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) layout: Layout,
    pub(crate) frame: Frame,
}
