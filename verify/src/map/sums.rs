//! The sums over a mapping's links that bound its cost, and those that its validity limits.

use super::buffered::Delay;
use super::goal::Goal;
use super::incumbent::Incumbent;
use super::link::capacity;
use super::nest::Nest;
use super::placements::{self, Placement};
use super::problem::{Objective, Timing};
use super::tiles::Tiles;
use super::zigzag_lines::Lines;
use crate::budget::Budget;
use crate::finding::{Checked, Fault};

/// Doubles in one table: 128 MiB.
pub(super) const MOST_CELLS: usize = 1 << 24;

/// What the lines bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Time {
    Ignored,
    /// The compute cycles, and a line for each port.
    Roofline,
    /// The recurrence's T, and each port's load, all with the serial cycles. After a link, T is at least each load.
    Buffered,
    Zigzag,
}

/// A row has the energy, then the limited sums, then the lines.
pub(super) struct Sums {
    pub(super) time: Time,
    /// By link, and for each by rising tile. The links go by operand, from the array outwards.
    pub(super) links: Vec<Vec<Placement>>,
    /// By link, a row for each placement.
    terms: Vec<Vec<f64>>,
    /// The row of a mapping before any link.
    pub(super) start: Vec<f64>,
    pub(super) limits: Vec<f64>,
    /// Under a multiplier the lines count energy too, which keeps the two from being minimised apart.
    multiplier: Option<f64>,
}

impl Sums {
    /// `None` if the links' least terms already show that nothing is open.
    pub(super) fn new(
        nest: &Nest,
        tiles: &Tiles,
        incumbent: &Incumbent,
        budget: &Budget,
    ) -> Checked<Option<Self>> {
        let (problem, goal) = (nest.machine.problem, incumbent.goal);
        let time = match problem.timing {
            _ if goal == Goal::Least(Objective::Roofline) => Time::Roofline,
            _ if !goal.counts_latency() && problem.max_latency.is_none() => Time::Ignored,
            Timing::Buffered => Time::Buffered,
            Timing::Zigzag => Time::Zigzag,
        };
        let drain = if time == Time::Roofline { 0.0 } else { nest.drain };
        let (mut links, mut least_energy) = (Vec::new(), nest.mac_energy);
        for link in (0..3).flat_map(|operand| (0..nest.depth(operand)).map(move |index| (operand, index))) {
            let all = placements::of_link(nest, tiles, link, time == Time::Buffered, budget)?;
            least_energy += all.iter().map(|each| each.link.energy).fold(f64::INFINITY, f64::min);
            if all.is_empty() || !incumbent.is_open(least_energy, nest.cycles + drain) {
                return Ok(None);
            }
            links.push(all);
        }

        let (memories, ports) = (problem.hardware.memories.len(), nest.machine.ports.len());
        let mut limits: Vec<_> = (0..memories).map(|memory| capacity(nest, memory)).collect();
        limits.extend(problem.max_port_cycles.iter().flat_map(|&most| vec![most as f64; ports]));
        let zigzag = (time == Time::Zigzag).then(|| Lines::new(nest, &links));
        let lines: Vec<_> = match &zigzag {
            Some(lines) => lines.starts().collect(),
            None if time == Time::Ignored => vec![0.0],
            None => [vec![nest.cycles], vec![0.0; ports]].concat(),
        };
        let multiplier = if let Goal::Priced(multiplier) = goal { Some(multiplier) } else { None };
        let finish = |row: &mut [f64], energy: f64| {
            row[0] = if goal.counts_energy() { energy } else { 0.0 };
            if let Some(multiplier) = multiplier {
                row[1 + limits.len()..].iter_mut().for_each(|line| *line = *line * multiplier + energy);
            }
        };
        let mut start = vec![0.0; 1 + limits.len()];
        start.extend(lines.iter().map(|line| line + drain));
        finish(&mut start, nest.mac_energy);

        let cells = links.iter().map(Vec::len).sum::<usize>() * start.len();
        if cells > MOST_CELLS {
            return Err(Fault::too_large("the number of tiles"));
        }
        budget.spend(cells / 4)?;
        let mut terms: Vec<_> = links.iter().map(|all| vec![0.0; all.len() * start.len()]).collect();
        let rows = terms.iter_mut().flat_map(|rows| rows.chunks_mut(start.len()));
        for (each, row) in links.iter().flatten().zip(rows) {
            let (limited, lines) = row[1..].split_at_mut(limits.len());
            each.rooms.iter().for_each(|&(memory, bits)| limited[memory] += bits);
            if problem.max_port_cycles.is_some() {
                each.link.busy(nest).for_each(|(port, cycles)| limited[memories + port] += cycles);
            }
            if let Some(zigzag) = &zigzag {
                lines.iter_mut().zip(zigzag.terms(&each.link)).for_each(|(line, term)| *line = term);
            } else if time == Time::Roofline {
                each.link.busy(nest).for_each(|(port, cycles)| lines[1 + port] += cycles);
            } else if time == Time::Buffered {
                let delay = Delay::new(&each.link, each.is_doubled);
                lines.fill(delay.serial);
                lines[0] += delay.halt;
                delay.loads.iter().for_each(|&(port, load)| lines[1 + port] += load);
            }
            finish(row, each.link.energy);
        }
        let mut sums = Self { time, links, terms, start, limits, multiplier };
        Ok(sums.drop_placements(incumbent).then(|| sums.without_idle_columns()))
    }

    pub(super) fn width(&self) -> usize {
        self.start.len()
    }

    pub(super) fn row(&self, link: usize, placement: usize) -> &[f64] {
        &self.terms[link][placement * self.width()..][..self.width()]
    }

    /// Each column of a link's rows, folded by `pick`.
    pub(super) fn extremes(&self, link: usize, pick: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let mut extremes = self.row(link, 0).to_vec();
        for row in self.terms[link].chunks(self.width()) {
            extremes.iter_mut().zip(row).for_each(|(extreme, &term)| *extreme = pick(*extreme, term));
        }
        extremes
    }

    /// The energy and the time of a path with the sums `before`, which goes on with at least those `after`. `None`
    /// if it must break a limit.
    pub(super) fn joined(&self, before: &[f64], after: &[f64]) -> Option<(f64, f64)> {
        let mut totals = before.iter().zip(after).map(|(before, after)| before + after);
        let energy = totals.next()?;
        if energy == f64::INFINITY || self.limits.iter().zip(&mut totals).any(|(&limit, total)| total > limit)
        {
            return None;
        }
        let longest = totals.fold(0.0, f64::max);
        Some((energy, self.multiplier.map_or(longest, |multiplier| (longest - energy) / multiplier)))
    }

    pub(super) fn is_open(&self, before: &[f64], after: &[f64], incumbent: &Incumbent) -> bool {
        self.joined(before, after).is_some_and(|(energy, time)| incumbent.is_open(energy, time))
    }

    /// Adds a link after those that `sums` has.
    pub(super) fn append(&self, sums: &mut [f64], row: &[f64]) {
        sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
        if self.time == Time::Buffered {
            let lines = &mut sums[1 + self.limits.len()..];
            lines[0] = lines.iter().copied().fold(0.0, f64::max);
        }
    }

    /// Adds a link before those that `sums` has.
    pub(super) fn prepend(&self, sums: &mut [f64], row: &[f64]) {
        if self.time == Time::Buffered {
            let lines = &mut sums[1 + self.limits.len()..];
            let halts = lines[0];
            lines.iter_mut().for_each(|line| *line = line.max(halts));
        }
        sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
    }

    /// Drops what is not open with every other link at its least terms. Returns whether each link has any left.
    fn drop_placements(&mut self, incumbent: &Incumbent) -> bool {
        let width = self.width();
        let mut least: Vec<_> = (0..self.links.len()).map(|link| self.extremes(link, f64::min)).collect();
        for link in (0..self.links.len()).cycle().take(2 * self.links.len()) {
            let mut others = self.start.clone();
            for (_, row) in least.iter().enumerate().filter(|&(other, _)| other != link) {
                others.iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
            }
            let is_kept: Vec<_> =
                self.terms[link].chunks(width).map(|row| self.is_open(&others, row, incumbent)).collect();
            let mut kept = is_kept.iter();
            self.links[link].retain(|_| kept.next() == Some(&true));
            let rows = self.terms[link].chunks(width).zip(&is_kept).filter(|(_, is_kept)| **is_kept);
            self.terms[link] = rows.flat_map(|(row, _)| row).copied().collect();
            if self.links[link].is_empty() {
                return false;
            }
            least[link] = self.extremes(link, f64::min);
        }
        true
    }

    /// Leaves out the limits that no mapping can break, and the lines that can never pass an earlier one.
    fn without_idle_columns(mut self) -> Self {
        let (width, first_line) = (self.width(), 1 + self.limits.len());
        let most_of = |term: &dyn Fn(&[f64]) -> f64| {
            let most = self.terms.iter().map(|rows| rows.chunks(width).map(term).fold(0.0, f64::max));
            term(&self.start) + most.sum::<f64>()
        };
        let mut columns = vec![0];
        columns
            .extend((1..first_line).filter(|&column| most_of(&|row| row[column]) > self.limits[column - 1]));
        let limited = columns.len();
        columns.push(first_line);
        for line in first_line + 1..width {
            // The buffered recurrence needs every line that can pass the first.
            let rivals = columns[limited..].iter().take(if self.time == Time::Zigzag { 6 } else { 1 });
            if rivals.copied().all(|rival| most_of(&|row| row[line] - row[rival]) > 0.0) {
                columns.push(line);
            }
        }
        let narrowed = |rows: &[f64]| {
            rows.chunks(width).flat_map(|row| columns.iter().map(|&column| row[column])).collect()
        };
        self.limits = columns[1..limited].iter().map(|column| self.limits[column - 1]).collect();
        self.terms = self.terms.iter().map(|rows| narrowed(rows)).collect();
        self.start = narrowed(&self.start);
        self
    }
}
