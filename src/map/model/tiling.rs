//! A loop order with its cuts, and what it costs.

use itertools::Itertools;

use super::nest::{Link, Nest};
use super::tile::{ByLink, LinkId, Loop, MOST_LINKS, Tile};
use super::zigzag::Runs;
use crate::map::problem::{Objective, Plan, Timing};
use crate::workload::{DimId, Layer};

/// The temporal loops, which multiply out to the nest's, and where each operand cuts them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tiling {
    pub(crate) loops: Vec<Loop>,
    /// The number of loops below each link: 0 for an operand's first, and rising.
    pub(crate) cuts: ByLink<usize>,
}

impl Tiling {
    /// With neighbouring loops of one dimension joined where no cut parts them, which changes no
    /// cost. So many loops at the inner and the outer end are pinned, and stay as they are.
    pub(crate) fn joined(&self, [inner, outer]: [usize; 2]) -> Self {
        let free = inner + 1..self.loops.len().saturating_sub(outer);
        let mut joined = Self::default();
        for (position, &each) in self.loops.iter().enumerate() {
            let may_join = free.contains(&position) && !self.cuts.contains(&position);
            match joined.loops.last_mut() {
                Some(last) if may_join && last.dim == each.dim => last.size *= each.size,
                _ => joined.loops.push(each),
            }
            for link in self.cuts.iter().positions(|&cut| cut == position + 1) {
                joined.cuts[link] = joined.loops.len();
            }
        }
        joined
    }
}

pub(crate) struct Evaluation {
    pub(crate) links: ByLink<Link>,
    pub(crate) energy: f64,
    pub(crate) stall_cycles: f64,
    pub(crate) onload_cycles: f64,
    pub(crate) offload_cycles: f64,
    pub(crate) latency: f64,
}

impl Nest<'_> {
    /// The number of loops in and below a level, when the order has `count` loops and these cuts.
    pub(crate) fn level_end(&self, cuts: &ByLink<usize>, count: usize, level: LinkId) -> usize {
        if self.sites[level].is_top { count } else { cuts[level + 1] }
    }

    fn level_loops<'t>(&self, loops: &'t [Loop], cuts: &ByLink<usize>, level: LinkId) -> &'t [Loop] {
        let start = if self.sites[level].depth == 0 { 0 } else { cuts[level] };
        &loops[start..self.level_end(cuts, loops.len(), level)]
    }

    /// Each cut moved outwards past the irrelevant loops just above it, during which its tile stays
    /// in place. Only the multipliers' output does not stay.
    pub(crate) fn merged_cuts(&self, tiling: &Tiling) -> ByLink<usize> {
        let mut cuts = [0; MOST_LINKS];
        for (id, site) in self.sites.iter().enumerate().skip(1) {
            let given = if site.depth == 0 { 0 } else { tiling.cuts[id].max(cuts[id - 1]) };
            let is_irrelevant = |each: &&Loop| self.shapes[site.operand].irrelevant.contains(each.dim);
            cuts[id] = given + tiling.loops[given..].iter().take_while(is_irrelevant).count();
        }
        cuts
    }

    /// By level, the bits that it takes under these cuts, and those that a second copy would add.
    pub(crate) fn level_and_copy_bits(&self, loops: &[Loop], cuts: &ByLink<usize>) -> [ByLink<f64>; 2] {
        let (mut bits, mut copy_bits) = ([0.0; MOST_LINKS], [0.0; MOST_LINKS]);
        for (operand, shape) in self.shapes.iter().enumerate() {
            let mut tile = Tile::EMPTY;
            for level in shape.links.clone() {
                let is_reduced_later = operand == Layer::OUTPUT && self.reduces_outside(&tile);
                for &each in self.level_loops(loops, cuts, level) {
                    tile.grow(each);
                }
                [bits[level], copy_bits[level]] = self.stored_and_copy_bits(level, &tile, is_reduced_later);
            }
        }
        [bits, copy_bits]
    }

    /// The bits that each level takes in its memory. Wide outputs arrive as the merged cuts say,
    /// so their room is counted there too.
    pub(crate) fn level_bits(&self, tiling: &Tiling) -> ByLink<f64> {
        let cuts = if self.counts_wide_outputs() { self.merged_cuts(tiling) } else { tiling.cuts };
        self.level_and_copy_bits(&tiling.loops, &cuts)[0]
    }

    /// The first memory that the levels overfill, and the bits that it would need.
    pub(crate) fn overflow(&self, level_bits: &ByLink<f64>) -> Option<(usize, f64)> {
        let used =
            self.levels.iter().map(|levels| levels.iter().map(|&level| level_bits[level]).sum::<f64>());
        used.enumerate().find(|&(memory, bits)| bits > self.capacity_bits(memory))
    }

    /// Whether levels of one memory that end after so many loops leave it together: from the
    /// earliest end on, each holds only loops that are irrelevant to it.
    pub(crate) fn leave_together(
        &self,
        loops: &[Loop],
        ends: impl Iterator<Item = (LinkId, usize)> + Clone,
    ) -> bool {
        let mut leaving = ends.filter(|&(level, _)| !self.sites[level].is_top);
        let earliest = leaving.clone().map(|(_, end)| end).min().unwrap_or(0);
        leaving.all(|(level, end)| {
            let irrelevant = self.shapes[self.sites[level].operand].irrelevant;
            loops[earliest..end].iter().all(|each| irrelevant.contains(each.dim))
        })
    }

    /// The first memory whose operands do not leave it together, if the problem asks that they do.
    pub(crate) fn uneven_memory(&self, tiling: &Tiling) -> Option<usize> {
        let end = |&level: &LinkId| (level, self.level_end(&tiling.cuts, tiling.loops.len(), level));
        let is_uneven = |levels: &Vec<LinkId>| !self.leave_together(&tiling.loops, levels.iter().map(end));
        if self.problem.even { self.levels.iter().position(is_uneven) } else { None }
    }

    /// Whether a tiling keeps the rules that do not depend on its costs.
    pub(crate) fn fits(&self, tiling: &Tiling) -> bool {
        self.overflow(&self.level_bits(tiling)).is_none() && self.uneven_memory(tiling).is_none()
    }

    /// Costs a tiling, whether or not it fits. Fails with a link whose partial sums cannot return.
    pub(crate) fn evaluate(&self, tiling: &Tiling) -> Result<Evaluation, LinkId> {
        let cuts = self.merged_cuts(tiling);
        let mut links = [Link::default(); MOST_LINKS];
        for shape in &self.shapes {
            let (mut tile, mut period, mut below) = (Tile::EMPTY, 1, 0);
            for id in shape.links.clone() {
                for &each in &tiling.loops[below..cuts[id]] {
                    tile.grow(each);
                    period *= each.size;
                }
                below = cuts[id];
                links[id] = self.link(id, &tile, period).ok_or(id)?;
            }
        }
        let [stall_cycles, onload_cycles, offload_cycles] = match self.timing {
            Timing::Buffered => {
                let [level_bits, copy_bits] = self.level_and_copy_bits(&tiling.loops, &cuts);
                let stall = self.double_best(&mut links, &level_bits, &copy_bits);
                let [output, first, second] = self.shapes.each_ref().map(|shape| {
                    links[shape.links.clone()].iter().map(|link| link.serial_cycles).sum::<f64>()
                });
                [stall, first + second, output]
            }
            Timing::Zigzag => {
                let runs = self.runs(&tiling.loops, &cuts);
                let stall =
                    self.stall(&links, &self.windows(&links, &runs, &self.double_buffered(&links, &runs)));
                let loading = self.loading(&links, stall);
                [stall, loading.onload_cycles, loading.offload_cycles]
            }
        };
        let latency =
            self.cycles as f64 + stall_cycles + onload_cycles + offload_cycles + self.drain_cycles as f64;
        Ok(Evaluation {
            energy: self.energy(&links),
            links,
            stall_cycles,
            onload_cycles,
            offload_cycles,
            latency,
        })
    }

    /// By level, the runs of like loops at its outer end, under merged cuts.
    pub(crate) fn runs(&self, loops: &[Loop], cuts: &ByLink<usize>) -> ByLink<Runs> {
        let mut runs = [Runs::NONE; MOST_LINKS];
        for (level, site) in self.sites.iter().enumerate() {
            let shape = &self.shapes[site.operand];
            let [relevant, irrelevant] = [shape.relevant, shape.irrelevant].map(|dims| {
                let outermost_first = self.level_loops(loops, cuts, level).iter().rev();
                outermost_first.take_while(|each| dims.contains(each.dim)).map(|each| each.size).product()
            });
            runs[level] = Runs { relevant, irrelevant };
        }
        runs
    }

    pub(crate) fn energy(&self, links: &ByLink<Link>) -> f64 {
        self.mac_energy + links[..self.sites.len()].iter().map(|link| link.energy).sum::<f64>()
    }

    pub(crate) fn roofline(&self, links: &ByLink<Link>) -> u64 {
        self.busiest_port_cycles(links).max(self.cycles)
    }

    /// The objective, and what decides between equal ones.
    pub(crate) fn rank(&self, evaluation: &Evaluation) -> (f64, f64) {
        let Evaluation { energy, latency, .. } = *evaluation;
        match self.problem.objective {
            Objective::Latency => (latency, energy),
            Objective::Energy => (energy, latency),
            Objective::Edp => (energy * latency, latency),
            Objective::Roofline => (self.roofline(&evaluation.links) as f64, energy),
        }
    }

    /// Whether the costs keep the problem's limits on ports and latency.
    pub(crate) fn keeps_limits(&self, evaluation: &Evaluation) -> bool {
        self.problem.max_latency.is_none_or(|limit| evaluation.latency <= limit)
            && self
                .problem
                .max_port_cycles
                .is_none_or(|limit| self.busiest_port_cycles(&evaluation.links) <= limit)
    }

    /// The costs of a tiling that fits and keeps the limits.
    pub(crate) fn evaluate_valid(&self, tiling: &Tiling) -> Option<Evaluation> {
        if !self.fits(tiling) {
            return None;
        }
        self.evaluate(tiling).ok().filter(|evaluation| self.keeps_limits(evaluation))
    }

    /// For the layer's real work, without any padding.
    pub(crate) fn ideal_cycles(&self) -> u64 {
        self.problem.layer.macs().div_ceil(self.problem.hardware.multipliers())
    }

    pub(crate) fn plan(&self, tiling: &Tiling) -> Plan {
        let layer = &self.problem.layer;
        let mut plan = Plan { spatial_mapping: self.unrolling.named(self.problem), ..Plan::default() };
        for ((operand, shape), skipped) in layer.operands.iter().zip(&self.shapes).zip(self.variant.skipped) {
            let level = |level| {
                self.level_loops(&tiling.loops, &tiling.cuts, level)
                    .iter()
                    .map(|each| each.named(layer))
                    .collect()
            };
            plan.temporal_levels.insert(operand.name.clone(), shape.links.clone().map(level).collect());
            for (index, memory) in self.problem.hardware.memories.iter().enumerate() {
                if skipped.contains(index) {
                    plan.bypassed.entry(operand.name.clone()).or_default().push(memory.name.clone());
                }
            }
        }
        for (index, dim) in layer.dims.iter().enumerate() {
            let size = self.variant.sizes.extent(DimId(index));
            if size > dim.size {
                plan.padded.insert(dim.name.clone(), size);
            }
        }
        plan
    }
}
