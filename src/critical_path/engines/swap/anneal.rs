//! One cooling of one layout.

use std::time::Instant;

use rand::RngExt;

use super::layout::IncrementalLayout;
use super::loads::Norm;
use super::moves::Mover;
use super::tree::Tree;
use crate::budget::{Budget, Meter};
use crate::critical_path::bound::StageBounds;
use crate::critical_path::engines::switches;
use crate::critical_path::model::index::Stage;
use crate::critical_path::scenario::{Owners, Scenario};
use crate::tolerance::critical_path::{ANNEALING_NOISE, RUNNING_TOTAL_DRIFT};

/// The last temperature, as a share of a typical move's cost.
const LAST_HEAT: f64 = 0.001;
/// The share of moves that go to stages by their gap to the bound, and not to any supernode.
const FOCUSED_SHARE: f64 = 0.7;
/// A stage with the mean gap gets this many times the moves of one without a gap.
const MEAN_GAP_WEIGHT: f64 = 4.0;
/// How fast the typical cost follows the median of the moves that make things worse.
const MEDIAN_STEP: f64 = 1.02;
/// A move that costs this many times the temperature is refused without a draw.
const HOPELESS_STEEPNESS: f64 = 16.0;

/// How a cooling starts.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    /// The first temperature, as a share of a typical move's cost.
    pub(super) heat: f64,
    /// The first norm's exponent is 2 to this power.
    pub(super) squarings: u32,
}

/// How long a cooling lasts.
#[derive(Clone, Copy)]
pub(super) struct Length {
    pub(super) moves: u64,
    /// Whether it also speeds up so as to end cold at the time limit.
    pub(super) fits_the_clock: bool,
}

/// A scenario with what all its coolings need.
pub(super) struct Setting<'a> {
    pub(super) scenario: Scenario<'a>,
    stage_bounds_ns: Vec<f64>,
}

impl<'a> Setting<'a> {
    pub(super) fn new(scenario: Scenario<'a>) -> Self {
        let mut bounds = StageBounds::new(scenario);
        Self {
            scenario,
            stage_bounds_ns: scenario.graph.stages().map(|stage| bounds.of(stage).total_ns).collect(),
        }
    }

    /// Each stage at least once, and more often the further it is from its bound.
    fn weighted_stages(&self, layout: &IncrementalLayout) -> Vec<Stage> {
        let stages = self.scenario.graph.stages();
        let gap_ns = |stage| (layout.loads.stage_peaks_ns(stage) - self.stage_bounds_ns[stage]).max(0.0);
        let gaps_ns: Vec<f64> = stages.clone().map(gap_ns).collect();
        let mean_ns = gaps_ns.iter().sum::<f64>() / gaps_ns.len() as f64;
        let copies = |stage: Stage| 1 + (MEAN_GAP_WEIGHT * gaps_ns[stage] / mean_ns) as usize;
        stages.flat_map(|stage| std::iter::repeat_n(stage, copies(stage))).collect()
    }
}

pub(super) struct Cooling<'a> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) tree: &'a Tree,
    pub(super) schedule: Schedule,
    pub(super) length: Length,
    /// Whether single blocks move. If not, process rows and columns do, and the start must be a
    /// layout on the grid.
    pub(super) moves_blocks: bool,
}

/// Makes moves and keeps some.
struct Walker<'a, 'b> {
    mover: Mover<'a>,
    meter: Meter<'b>,
    moves_made: u64,
    focused_share: f64,
    typical_ns: f64,
    noise_ns: f64,
}

impl Walker<'_, '_> {
    /// Says whether the budget lasted.
    fn walk(&mut self, moves: u64, heat: f64, stages: &[Stage], moves_blocks: bool) -> bool {
        let (mover, end) = (&mut self.mover, self.moves_made + moves);

        while self.moves_made < end {
            let focus = match mover.chance(self.focused_share) {
                true => {
                    let stage = stages[mover.below(stages.len())];
                    mover.busy_block(stage)
                }
                false => mover.any_block(),
            };
            if moves_blocks {
                mover.change_ranks(focus)
            } else {
                mover.change_labels(focus)
            }
            let rise_ns = mover.layout.rise_ns();
            let mut is_kept = rise_ns <= self.noise_ns;
            if !is_kept {
                self.typical_ns *= if rise_ns > self.typical_ns { MEDIAN_STEP } else { 1.0 / MEDIAN_STEP };
                let steepness = rise_ns / (heat * self.typical_ns);
                is_kept = steepness < HOPELESS_STEEPNESS && mover.rng.random::<f64>() < (-steepness).exp();
            }
            if is_kept {
                mover.layout.keep()
            } else {
                mover.layout.undo()
            }
            let work = 1 + std::mem::take(&mut mover.layout.loads.work);
            self.moves_made += work;
            if !self.meter.tick_by(work) {
                return false;
            }
        }
        true
    }
}

impl Cooling<'_> {
    /// The norm sharpens as the temperature falls, and the last moves see the model's own time.
    fn norm_at(&self, progress: f64, is_smooth: bool) -> Norm {
        match progress {
            _ if !is_smooth => Norm::Maximum,
            ..0.5 => Norm::Smooth(self.schedule.squarings),
            ..0.9 => Norm::Smooth(self.schedule.squarings + 2),
            _ => Norm::Maximum,
        }
    }

    /// Returns the best layout of the last phase with its time or, if cut short, the current one.
    pub(super) fn run(&self, start: &[u32], budget: &Budget, stream: u64) -> (Owners, f64) {
        let (started, time, scenario) = (Instant::now(), budget.time_left(), self.setting.scenario);
        let is_smooth = budget.is_on(switches::SMOOTHING);
        let mut norm = self.norm_at(0.0, is_smooth);
        let layout = IncrementalLayout::new(scenario, start, norm);
        let (ranks, typical_ns) =
            (layout.grid.ranks() as usize, layout.loads.peaks_ns() / start.len() as f64);
        let mover = Mover::new(layout, self.tree, budget.rng(stream), budget.is_on(switches::SUBTREE_MOVES));
        let focused_share = if budget.is_on(switches::FOCUS) { FOCUSED_SHARE } else { 0.0 };
        let mut walker = Walker {
            mover,
            meter: budget.meter(),
            moves_made: 0,
            focused_share,
            typical_ns,
            noise_ns: ANNEALING_NOISE * typical_ns,
        };
        // Long enough to outweigh the scans of all loads between batches.
        let batch = (start.len() / 2 + scenario.graph.stage_count() * ranks / 4 + 1) as u64;
        let (mut best, mut is_running) = (None, ranks > 1);

        while is_running {
            let by_clock =
                if self.length.fits_the_clock { started.elapsed().div_duration_f64(time) } else { 0.0 };
            let progress = (walker.moves_made as f64 / self.length.moves as f64).max(by_clock);
            if progress >= 1.0 {
                break;
            }
            if self.norm_at(progress, is_smooth) != norm {
                norm = self.norm_at(progress, is_smooth);
                walker.mover.layout =
                    IncrementalLayout::new(scenario, &walker.mover.layout.full_owners(), norm);
            }
            let heat = self.schedule.heat * (LAST_HEAT / self.schedule.heat).powf(progress);
            let stages = self.setting.weighted_stages(&walker.mover.layout);
            is_running = walker.walk(batch, heat, &stages, self.moves_blocks);
            let layout = &walker.mover.layout;
            let exact_ns = (norm == Norm::Maximum).then(|| layout.loads.peaks_ns());
            if let Some(ns) = exact_ns.filter(|&ns| best.as_ref().is_none_or(|&(_, best_ns)| ns < best_ns)) {
                best = Some((layout.full_owners(), ns));
            }
        }
        let (owners, running_ns) = best.unzip();
        let owners = owners.unwrap_or_else(|| walker.mover.layout.full_owners());
        let total_ns = scenario.price_ns(&owners);
        debug_assert!(
            running_ns.is_none_or(|ns| (ns - total_ns).abs() <= RUNNING_TOTAL_DRIFT * total_ns),
            "the running total drifted"
        );
        (owners, total_ns)
    }
}
