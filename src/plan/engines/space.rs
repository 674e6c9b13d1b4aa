//! Every fusion of a schedule as a path through a DAG.
//!
//! A node is a moment between two kernels, with the whole values that are then on chip. An arc runs a
//! stage, or lets values go and pays for their spills. Only so many values are *tracked* at a time. The
//! others are never kept in a plan, and *relaxed* arcs, on which they are on chip for nothing, keep the
//! bounds true of the fusions that do keep them.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc as Shared;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::paths::{ArcId, NodeId, Paths, SOURCE};
use crate::Error;
use crate::map::Objective;
use crate::plan::model::fusion::{Fusion, spill};
use crate::plan::model::schedule::{KernelId, Schedule, ValueId};
use crate::plan::model::stage::{Span, Stage, feeds_next, most_parts};
use crate::plan::model::traffic::Charge;
use crate::plan::model::variant::{CUT_DIMS, Cut, Variant};
use crate::plan::outcome::Point;
use crate::plan::problem::Fuse;

/// The values that are tracked at a time: the first of these with which the DAG stays small enough.
const WIDTHS: [usize; 4] = [8, 5, 2, 0];
/// About 200 MiB.
const MOST_ARCS: usize = 1_500_000;

/// A position in [`Space::variants`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct VariantId(pub(super) usize);

/// The costs of an arc beside its layers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fixed {
    pub(super) point: Point,
    edp: f64,
}

impl Fixed {
    fn add(&mut self, charge: Charge, runs: u64) {
        self.point = self.point.plus(Point { latency: charge.cycles, energy: charge.energy }, runs as f64);
        self.edp += runs as f64 * charge.cost(Objective::Edp);
    }

    pub(super) fn cost(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Energy => self.point.energy,
            Objective::Latency | Objective::Roofline => self.point.latency,
            Objective::Edp => self.edp,
        }
    }
}

pub(super) struct Arc {
    pub(super) fixed: Fixed,
    /// As they run, each with its number of runs.
    pub(super) layers: Box<[(VariantId, u64)]>,
    /// No plan may take it.
    pub(super) is_relaxed: bool,
    /// A position in [`Space::spans`], unless it only lets values go.
    span: Option<usize>,
    /// The whole values on chip meanwhile.
    pub(super) kept: Shared<[ValueId]>,
}

pub(super) struct Space<'a> {
    pub(super) schedule: &'a Schedule<'a>,
    pub(super) paths: Paths,
    pub(super) arcs: Vec<Arc>,
    pub(super) variants: IndexSet<Variant, FxBuildHasher>,
    spans: Vec<Span>,
    /// Whether every value that could be kept is tracked.
    pub(super) is_whole: bool,
}

impl<'a> Space<'a> {
    pub(super) fn new(schedule: &'a Schedule<'a>) -> Result<Self, Error> {
        let built = WIDTHS.into_iter().find_map(|width| Builder::new(schedule, width).build());
        built.ok_or_else(|| {
            let what = "the number of ways to run a layer or a group (a lower --fuse-depth has fewer)";
            Error::limit(what, "more", MOST_ARCS)
        })
    }

    /// By arc, whether a plan may take it.
    pub(super) fn real_arcs(&self) -> Vec<bool> {
        self.arcs.iter().map(|arc| !arc.is_relaxed).collect()
    }

    /// The path on which nothing is on chip.
    pub(super) fn unfused_path(&self) -> Vec<ArcId> {
        let is_unfused = |arc: &Arc| {
            !arc.is_relaxed && arc.kept.is_empty() && arc.span.is_none_or(|span| !self.spans[span].is_group())
        };
        let weight = |arc: ArcId| [if is_unfused(&self.arcs[arc]) { 0.0 } else { f64::INFINITY }, 0.0];
        self.paths.shortest(weight).expect("every kernel can run alone, with nothing on chip")
    }

    /// The layers of a path as they run, each with its number of runs.
    pub(super) fn layers_on(&self, path: &[ArcId]) -> impl Iterator<Item = (VariantId, u64)> {
        path.iter().flat_map(|&arc| self.arcs[arc].layers.iter().copied())
    }

    pub(super) fn fusion_of(&self, path: &[ArcId]) -> Fusion {
        let (mut kept, mut groups) = (IndexMap::new(), Vec::new());
        for arc in path.iter().map(|&arc| &self.arcs[arc]) {
            let Some(span) = arc.span.map(|span| &self.spans[span]) else { continue };
            for &value in arc.kept.iter() {
                let readers = self.schedule.value(value).near_readers();
                let until = readers.take_while(|&reader| reader < span.kernels.end).last();
                kept.insert(value, until.unwrap_or(span.kernels.start));
            }
            groups.extend(span.is_group().then(|| span.clone()));
        }
        Fusion { kept: kept.into_iter().collect(), groups }
    }
}

/// The kernels during which a value could be on chip as a whole.
pub(super) fn longest_stay(schedule: &Schedule, value: ValueId) -> Option<Range<KernelId>> {
    let value = schedule.value(value);
    let stay = value.writer?..value.near_readers().next_back()? + 1;
    (value.bits <= schedule.memories.keep_bits()).then_some(stay)
}

/// Each kernel alone, and every group that starts with it.
pub(super) fn spans_from(schedule: &Schedule, start: KernelId) -> Vec<Span> {
    let mut spans = vec![Span::single(start)];
    if schedule.network.fuse != Fuse::Tiles || schedule.kernels[start].layer.is_none() {
        return spans;
    }
    let (mut last, mut layers) = (start, 1);
    while layers < schedule.network.fuse_depth && feeds_next(schedule, last) {
        last += 1;
        if schedule.kernels[last].layer.is_none() {
            continue;
        }
        layers += 1;
        let kernels = start..last + 1;
        let parts = CUT_DIMS.map(|dim| divisors(most_parts(schedule, kernels.clone(), dim)));
        for parts in parts.into_iter().multi_cartesian_product().skip(1) {
            let cut = Cut(std::array::from_fn(|dim| parts[dim]));
            spans.extend([false, true].map(|holds_weights| Span {
                kernels: kernels.clone(),
                cut,
                holds_weights,
            }));
        }
    }
    spans
}

/// In rising order.
fn divisors(number: u64) -> Vec<u64> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    small.flat_map(|divisor| [divisor, number / divisor]).sorted().dedup().collect()
}

/// The values on chip after a stage, and those of them that it has read.
type Arrival = (Shared<[ValueId]>, Vec<ValueId>);

struct Builder<'a> {
    space: Space<'a>,
    is_tracked: Vec<bool>,
    /// By value, whether it could be kept, but is not tracked.
    is_untracked: Vec<bool>,
    /// By the kernel that is next, the nodes at which stages end.
    arrivals: Vec<IndexMap<Arrival, NodeId, FxBuildHasher>>,
}

impl<'a> Builder<'a> {
    /// Tracks the largest values first.
    fn new(schedule: &'a Schedule<'a>, width: usize) -> Self {
        let ids = (0..schedule.values.len()).map(ValueId);
        let stays = ids.filter_map(|value| Some((value, longest_stay(schedule, value)?)));
        let mut tracked_during = vec![0; schedule.kernels.len()];
        let mut is_tracked = vec![false; schedule.values.len()];
        let mut is_untracked = is_tracked.clone();
        for (value, stay) in
            stays.sorted_by_key(|(value, stay)| (Reverse(schedule.value(*value).bits), stay.len()))
        {
            let counts = &mut tracked_during[stay];
            if counts.iter().all(|&count| count < width) {
                counts.iter_mut().for_each(|count| *count += 1);
                is_tracked[value.0] = true;
            } else {
                is_untracked[value.0] = true;
            }
        }
        let space = Space {
            schedule,
            paths: Paths { node_count: SOURCE + 1, ..Paths::default() },
            arcs: Vec::new(),
            variants: IndexSet::default(),
            spans: Vec::new(),
            is_whole: !is_untracked.contains(&true),
        };
        Self {
            space,
            is_tracked,
            is_untracked,
            arrivals: vec![IndexMap::default(); schedule.kernels.len() + 1],
        }
    }

    /// `None` if there are too many arcs.
    fn build(mut self) -> Option<Space<'a>> {
        let schedule = self.space.schedule;
        let mut departures = IndexMap::<Shared<[ValueId]>, NodeId, FxBuildHasher>::default();
        departures.insert(Shared::default(), SOURCE);
        for kernel in 0..schedule.kernels.len() {
            for stage in spans_from(schedule, kernel).into_iter().flat_map(|span| Stage::new(schedule, span))
            {
                self.space.spans.push(stage.span.clone());
                for (kept, &node) in &departures {
                    self.add_runs(&stage, kept, node);
                }
                if self.space.arcs.len() > MOST_ARCS {
                    return None;
                }
            }
            departures = self.add_releases(kernel + 1);
        }
        self.space.paths.sink = departures[&[][..]];
        Some(self.space)
    }

    fn new_node(paths: &mut Paths) -> NodeId {
        paths.node_count += 1;
        paths.node_count - 1
    }

    /// The arcs that run the latest stage, one for each choice of its outputs to keep.
    fn add_runs(&mut self, stage: &Stage, before: &[ValueId], from: NodeId) {
        let (schedule, kernels) = (self.space.schedule, &stage.span.kernels);
        let members = &schedule.kernels[kernels.clone()];
        let is_read =
            |value: &&ValueId| schedule.value(**value).near_readers().any(|it| kernels.contains(&it));
        let read = before.iter().filter(is_read).copied().collect_vec();
        let is_free = |value: &ValueId| self.is_untracked[value.0] && !stage.inner.contains(value);
        let touches_untracked = members.iter().any(|it| it.reads.iter().chain(&it.writes).any(is_free));
        let operands = members.iter().flat_map(|kernel| kernel.operands).flatten();
        let untracked_operands = operands.filter(is_free).unique().collect_vec();
        let outputs = stage.outputs(schedule).iter().filter(|value| self.is_tracked[value.0]);
        for written in outputs.copied().collect_vec().into_iter().powerset() {
            let kept: Shared<[ValueId]> = before.iter().copied().chain(written).sorted().collect();
            if stage.moves_for_free(schedule, &kept).is_none() {
                self.add_run(stage, from, (&kept, &read), None);
            }
            if touches_untracked {
                for on_chip in untracked_operands.iter().copied().powerset() {
                    self.add_run(stage, from, (&kept, &read), Some(&on_chip));
                }
            }
        }
    }

    /// On a relaxed arc, `untracked` has the layers' operands that are on chip too, and vector operators
    /// find every untracked value there.
    fn add_run(
        &mut self,
        stage: &Stage,
        from: NodeId,
        (kept, read): (&Shared<[ValueId]>, &[ValueId]),
        untracked: Option<&[ValueId]>,
    ) {
        let schedule = self.space.schedule;
        let Ok(layers) = stage.layers(schedule, &[kept, untracked.unwrap_or_default()].concat()) else {
            return;
        };
        let is_relaxed = untracked.is_some();
        let is_untracked = &self.is_untracked;
        let is_kept = |value: ValueId| kept.contains(&value) || (is_relaxed && is_untracked[value.0]);
        let mut fixed = Fixed::default();
        stage.vector_charges(schedule, is_kept).for_each(|(_, charge, runs)| fixed.add(charge, runs));
        stage.loads().for_each(|(_, charge)| fixed.add(charge, 1));

        let Space { paths, variants, arcs, spans, .. } = &mut self.space;
        let layers = layers.into_iter().map(|it| (VariantId(variants.insert_full(it.variant).0), it.runs));
        let arrival = self.arrivals[stage.span.kernels.end].entry((kept.clone(), read.into()));
        let to = *arrival.or_insert_with(|| Self::new_node(paths));
        paths.ends.push((from, to));
        let span = Some(spans.len() - 1);
        arcs.push(Arc { fixed, layers: layers.collect(), is_relaxed, span, kept: kept.clone() });
    }

    /// A value may go once it has been read, and must go after its last reader that can reach it.
    /// Returns the nodes from which the next kernel starts.
    fn add_releases(&mut self, next: KernelId) -> IndexMap<Shared<[ValueId]>, NodeId, FxBuildHasher> {
        let schedule = self.space.schedule;
        let mut departures = IndexMap::default();
        for ((kept, read), from) in std::mem::take(&mut self.arrivals[next]) {
            let is_read_later = |value: &ValueId| schedule.value(*value).near_readers().any(|it| it >= next);
            let (may_stay, must_go): (Vec<_>, Vec<_>) = read.into_iter().partition(is_read_later);
            for chosen in may_stay.into_iter().powerset() {
                let gone = [&must_go[..], &chosen].concat();
                let mut fixed = Fixed::default();
                for &value in gone.iter().filter(|&&value| schedule.value(value).is_spilled(next)) {
                    fixed.add(spill(schedule, value), 1);
                }
                let left: Shared<[ValueId]> = kept.iter().copied().filter(|it| !gone.contains(it)).collect();
                let paths = &mut self.space.paths;
                let to = *departures.entry(left.clone()).or_insert_with(|| Self::new_node(paths));
                paths.ends.push((from, to));
                let arc = Arc { fixed, layers: Box::default(), is_relaxed: false, span: None, kept: left };
                self.space.arcs.push(arc);
            }
        }
        departures
    }
}
