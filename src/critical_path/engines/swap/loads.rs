//! Every rank's time in every level, with the total kept up to date and a way back.
//!
//! A sum of maxima is flat almost everywhere: relieving one of two equally busy ranks gains
//! nothing. So the search may first replace each maximum by a high norm, which rewards that too.

use crate::critical_path::model::index::Stage;
use crate::critical_path::scenario::Scenario;
use crate::tolerance::critical_path::CANCELLED_SUM;

/// Scanning this many ranks counts as one move.
const RANKS_PER_MOVE: usize = 32;

/// The three loads that each rank has in a stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Solve,
    Comm,
    Update,
}

/// What stands for the busiest rank's time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Norm {
    Maximum,
    /// The norm whose exponent is 2 to this power.
    Smooth(u32),
}

/// The ranks' loads of one part of one stage.
#[derive(Clone, Copy, Default)]
struct Line {
    /// The maximum, or the sum of powers.
    measure: f64,

    /// The highest sum of powers since the last scan; infinite if the maximum is in doubt.
    highest: f64,
    ns: f64,
    is_changed: bool,
}

#[derive(Clone, Copy, Default)]
struct StageState {
    lines: [Line; 3],
    ns: f64,
    is_saved: bool,
}

pub(super) struct Loads<'a> {
    scenario: Scenario<'a>,
    ranks: usize,
    norm: Norm,
    /// Loads are divided by this before they are raised to a power, which keeps them in range.
    unit_ns: f64,
    per_unit: f64,
    cells: Vec<f64>,
    stages: Vec<StageState>,
    saved_cells: Vec<(usize, f64)>,
    saved_stages: Vec<(Stage, StageState)>,
    /// Moves' worth of scanning, for the caller to collect.
    pub(super) work: u64,
}

#[inline]
fn power(value: f64, squarings: u32) -> f64 {
    (0..squarings).fold(value, |value, _| value * value)
}

/// In independent lanes, which the compiler turns into vector instructions.
#[inline]
fn fold_lanes(cells: &[f64], term: impl Fn(f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = cells.as_chunks::<8>();
    let last = rest.iter().fold(0.0, |so_far, &cell| join(so_far, term(cell)));
    if chunks.is_empty() {
        return last;
    }
    let step =
        |lanes: [f64; 8], chunk: &[f64; 8]| std::array::from_fn(|lane| join(lanes[lane], term(chunk[lane])));
    chunks.iter().fold([0.0; 8], step).into_iter().fold(last, &join)
}

fn maximum(cells: &[f64]) -> f64 {
    fold_lanes(cells, |cell| cell, |a, b| if b > a { b } else { a })
}

impl<'a> Loads<'a> {
    pub(super) fn new(scenario: Scenario<'a>, ranks: usize) -> Self {
        let stages = scenario.graph.stage_count();
        Self {
            scenario,
            ranks,
            norm: Norm::Maximum,
            unit_ns: 1.0,
            per_unit: 1.0,
            cells: vec![0.0; 3 * stages * ranks],
            stages: vec![StageState::default(); stages],
            saved_cells: Vec::new(),
            saved_stages: Vec::new(),
            work: 0,
        }
    }

    fn first_cell(&self, stage: Stage, part: usize) -> usize {
        (3 * stage.index() + part) * self.ranks
    }

    fn line_cells(&self, stage: Stage, part: usize) -> &[f64] {
        &self.cells[self.first_cell(stage, part)..][..self.ranks]
    }

    pub(super) fn ns(&self, stage: Stage, part: Part, rank: u32) -> f64 {
        self.line_cells(stage, part as usize)[rank as usize]
    }

    /// Adds a load of the first layout. [`Self::measure_by`] must follow.
    pub(super) fn preload(&mut self, stage: Stage, part: Part, rank: u32, ns: f64) {
        let cell = self.first_cell(stage, part as usize) + rank as usize;
        self.cells[cell] += ns;
    }

    pub(super) fn measure_by(&mut self, norm: Norm) {
        self.norm = norm;
        self.unit_ns = self.peaks_ns() / self.stages.len() as f64;
        self.per_unit = 1.0 / self.unit_ns;
        let unscanned = Line { highest: f64::INFINITY, is_changed: true, ..Line::default() };
        for stage in self.scenario.graph.stages() {
            self.stages[stage].lines = [unscanned; 3];
            self.update(stage);
        }
    }

    /// A stage's time by its busiest ranks, whatever the norm.
    pub(super) fn stage_peaks_ns(&self, stage: Stage) -> f64 {
        let [solve_ns, comm_ns, update_ns] = [0, 1, 2].map(|part| maximum(self.line_cells(stage, part)));
        self.scenario.stage_ns(stage, solve_ns, comm_ns, update_ns)
    }

    pub(super) fn peaks_ns(&self) -> f64 {
        self.scenario.graph.stages().map(|stage| self.stage_peaks_ns(stage)).sum()
    }

    #[inline]
    pub(super) fn add(&mut self, stage: Stage, part: Part, rank: u32, ns: f64) {
        let cell = self.first_cell(stage, part as usize) + rank as usize;
        let (old, state) = (self.cells[cell], &mut self.stages[stage]);
        let new = old + ns;
        self.cells[cell] = new;
        self.saved_cells.push((cell, old));
        if !state.is_saved {
            self.saved_stages.push((stage, *state));
            state.is_saved = true;
        }
        let line = &mut state.lines[part as usize];
        match self.norm {
            Norm::Maximum if new >= line.measure => (line.measure, line.highest) = (new, 0.0),
            Norm::Maximum if old >= line.measure => line.highest = f64::INFINITY,
            Norm::Maximum => return,

            Norm::Smooth(squarings) => {
                let term = |ns: f64| power(ns * self.per_unit, squarings);
                line.measure += term(new) - term(old);
                line.highest = if line.measure > line.highest { line.measure } else { line.highest };
            }
        }
        line.is_changed = true;
    }

    /// Brings a stage's time up to date, and returns it.
    #[inline]
    fn update(&mut self, stage: Stage) -> f64 {
        for part in 0..3 {
            let mut line = self.stages[stage].lines[part];
            if !line.is_changed {
                continue;
            }
            if line.measure < line.highest * CANCELLED_SUM {
                let cells = self.line_cells(stage, part);
                line.measure = match self.norm {
                    Norm::Maximum => maximum(cells),
                    Norm::Smooth(squarings) => {
                        fold_lanes(cells, |cell| power(cell * self.per_unit, squarings), |a, b| a + b)
                    }
                };
                line.highest = line.measure;
                self.work += (self.ranks / RANKS_PER_MOVE) as u64;
            }
            line.ns = match self.norm {
                Norm::Maximum => line.measure,
                Norm::Smooth(squarings) => {
                    self.unit_ns * (0..squarings).fold(line.measure, |value, _| value.sqrt())
                }
            };
            self.stages[stage].lines[part] = Line { is_changed: false, ..line };
        }
        let state = &mut self.stages[stage];
        let [solve, comm, update] = &state.lines;
        state.ns = self.scenario.stage_ns(stage, solve.ns, comm.ns, update.ns);
        state.ns
    }

    /// By how much the total has risen since the last `keep` or `undo`.
    pub(super) fn rise_ns(&mut self) -> f64 {
        let changed = 0..self.saved_stages.len();
        let rise = |index: usize| {
            let (stage, old_ns) = (self.saved_stages[index].0, self.saved_stages[index].1.ns);
            self.update(stage) - old_ns
        };
        changed.map(rise).sum()
    }

    /// Follows [`Self::rise_ns`].
    pub(super) fn keep(&mut self) {
        self.saved_cells.clear();
        self.saved_stages.drain(..).for_each(|(stage, _)| self.stages[stage].is_saved = false);
    }

    pub(super) fn undo(&mut self) {
        self.saved_cells.drain(..).rev().for_each(|(cell, ns)| self.cells[cell] = ns);
        self.saved_stages.drain(..).for_each(|(stage, state)| self.stages[stage] = state);
    }
}
