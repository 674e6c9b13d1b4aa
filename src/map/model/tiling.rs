//! A loop order with its cuts, and what it costs.

use super::timing::Loading;
use super::{ByLink, Link, LinkId, Loop, MOST_LINKS, Nest, Runs, Tile};
use crate::map::problem::{Objective, Plan};
use crate::workload::Layer;

/// The temporal loops, which multiply out to the nest's, and where each operand cuts them.
#[derive(Clone, Debug, Default)]
pub(in crate::map) struct Tiling {
    pub(in crate::map) loops: Vec<Loop>,
    /// The number of loops below each link: 0 for an operand's first, and rising.
    pub(in crate::map) cuts: ByLink<usize>,
}

pub(in crate::map) struct Evaluation {
    pub(in crate::map) links: ByLink<Link>,
    pub(in crate::map) runs: ByLink<Runs>,
    pub(in crate::map) energy: f64,
    pub(in crate::map) stall_cycles: f64,
    pub(in crate::map) loading: Loading,
    pub(in crate::map) latency: f64,
}

impl Nest<'_> {
    /// The number of loops in and below a level.
    pub(in crate::map) fn level_end(&self, tiling: &Tiling, level: LinkId) -> usize {
        if self.sites[level].is_top { tiling.loops.len() } else { tiling.cuts[level + 1] }
    }

    /// The bits that each level takes in its memory.
    pub(in crate::map) fn level_bits(&self, tiling: &Tiling) -> ByLink<f64> {
        let mut bits = [0.0; MOST_LINKS];
        for (operand, shape) in self.shapes.iter().enumerate() {
            let mut tile = Tile::EMPTY;
            for level in shape.links.clone() {
                let is_reduced_later = operand == Layer::OUTPUT && self.reduces_outside(&tile);
                tiling.loops[tiling.cuts[level]..self.level_end(tiling, level)]
                    .iter()
                    .for_each(|&each| tile.grow(each));
                bits[level] = self.stored_bits(level, &tile, is_reduced_later);
            }
        }
        bits
    }

    /// The first memory that the levels overfill, and the bits that it would need.
    pub(in crate::map) fn overflow(&self, level_bits: &ByLink<f64>) -> Option<(usize, f64)> {
        let used =
            self.levels.iter().map(|levels| levels.iter().map(|&level| level_bits[level]).sum::<f64>());
        used.enumerate().find(|&(memory, bits)| bits > self.capacity_bits(memory))
    }

    pub(in crate::map) fn fits(&self, tiling: &Tiling) -> bool {
        self.overflow(&self.level_bits(tiling)).is_none()
    }

    /// Costs a tiling, whether or not it fits. Fails with a link whose partial sums cannot return.
    pub(in crate::map) fn evaluate(&self, tiling: &Tiling) -> Result<Evaluation, LinkId> {
        let (mut links, mut runs) = ([Link::default(); MOST_LINKS], [Runs::NONE; MOST_LINKS]);
        let loops = &tiling.loops;
        for (operand, shape) in self.shapes.iter().enumerate() {
            let (mut tile, mut period, mut cut, mut level_start) = (Tile::EMPTY, 1, 0, 0);
            for id in shape.links.clone() {
                // A tile stays in place during the irrelevant loops just above it. Only the
                // multipliers' output does not.
                let stays = id > shape.links.start || operand != Layer::OUTPUT;
                let is_kept = |each: &&Loop| stays && shape.irrelevant.contains(each.dim);
                let given = tiling.cuts[id].max(cut);
                let merged = given + loops[given..].iter().take_while(is_kept).count();
                for &each in &loops[cut..merged] {
                    tile.grow(each);
                    period *= each.size;
                }
                cut = merged;
                links[id] = self.link(id, &tile, period).ok_or(id)?;
                if id > shape.links.start {
                    runs[id - 1] = self.runs(operand, &loops[level_start..cut]);
                    level_start = cut;
                }
            }
            runs[shape.links.end - 1] = self.runs(operand, &loops[level_start..]);
        }
        let windows = self.windows(&links, &runs, &self.double_buffered(&links, &runs));
        let stall_cycles = self.stall(&links, &windows);
        let loading = self.loading(&links, stall_cycles);
        let (energy, latency) = (self.energy(&links), self.latency(stall_cycles, &loading));
        Ok(Evaluation { links, runs, energy, stall_cycles, loading, latency })
    }

    fn runs(&self, operand: usize, level: &[Loop]) -> Runs {
        let shape = &self.shapes[operand];
        let [relevant, irrelevant] = [shape.relevant, shape.irrelevant].map(|dims| {
            level.iter().rev().take_while(|each| dims.contains(each.dim)).map(|each| each.size).product()
        });
        Runs { relevant, irrelevant }
    }

    pub(in crate::map) fn energy(&self, links: &ByLink<Link>) -> f64 {
        self.mac_energy + links[..self.sites.len()].iter().map(|link| link.energy).sum::<f64>()
    }

    pub(in crate::map) fn roofline(&self, links: &ByLink<Link>) -> u64 {
        self.busiest_port_cycles(links).max(self.cycles)
    }

    /// The objective, and what decides between equal ones.
    pub(in crate::map) fn rank(&self, evaluation: &Evaluation) -> (f64, f64) {
        let Evaluation { energy, latency, .. } = *evaluation;
        match self.problem.objective {
            Objective::Latency => (latency, energy),
            Objective::Energy => (energy, latency),
            Objective::Edp => (energy * latency, latency),
            Objective::Roofline => (self.roofline(&evaluation.links) as f64, energy),
        }
    }

    /// The costs of a tiling that fits the memories and keeps the limit on ports.
    pub(in crate::map) fn evaluate_valid(&self, tiling: &Tiling) -> Option<Evaluation> {
        let evaluation = self.fits(tiling).then(|| self.evaluate(tiling).ok())??;
        let is_within = |limit| self.busiest_port_cycles(&evaluation.links) <= limit;
        self.problem.max_port_cycles.is_none_or(is_within).then_some(evaluation)
    }

    pub(in crate::map) fn ideal_cycles(&self) -> u64 {
        self.problem.layer.macs().div_ceil(self.problem.hardware.multipliers())
    }

    pub(in crate::map) fn plan(&self, tiling: &Tiling) -> Plan {
        let layer = &self.problem.layer;
        let level = |level| {
            let loops = &tiling.loops[tiling.cuts[level]..self.level_end(tiling, level)];
            loops.iter().map(|each| each.named(layer)).collect()
        };
        let operands = layer.operands.iter().zip(&self.shapes);
        Plan {
            spatial_mapping: self.unrolling.named(self.problem),
            temporal_levels: operands
                .map(|(operand, shape)| (operand.name.clone(), shape.links.clone().map(level).collect()))
                .collect(),
        }
    }
}
