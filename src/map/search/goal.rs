//! What a search is after, and the best that it has found.

use crate::map::bound::Point;
use crate::map::graph::{Clock, Region};
use crate::map::problem::{Objective, Plan};

/// Costs that differ by less are ties. It is far above the rounding of their sums.
const TIE: f64 = 1e-11;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::map) enum Aim {
    Least(Objective),
    /// Every tiling that no other beats in both energy and latency.
    Front,
}

#[derive(Clone, Debug)]
pub(in crate::map) struct Found {
    pub(in crate::map) point: Point,
    pub(in crate::map) plan: Plan,
}

#[derive(Clone, Debug)]
pub(in crate::map) struct Goal {
    pub(in crate::map) aim: Aim,
    /// The best tiling, or the front by rising energy.
    pub(in crate::map) found: Vec<Found>,
    /// Whether a tiling with the best objective and a better second one is of interest.
    pub(in crate::map) breaks_ties: bool,
    /// Only objectives below this are of interest.
    pub(in crate::map) ceiling: f64,
    /// A point of the front also stands for those that are better by no more than this share.
    pub(in crate::map) slack: f64,
}

impl Goal {
    pub(in crate::map) fn new(aim: Aim) -> Self {
        Self { aim, found: Vec::new(), breaks_ties: false, ceiling: f64::INFINITY, slack: 0.0 }
    }

    /// Holds all that a later round can be after.
    pub(in crate::map) fn widest(&self) -> impl Region + use<> {
        Widest(Self { breaks_ties: true, ceiling: f64::INFINITY, slack: 0.0, ..self.clone() }, self.clock())
    }

    /// What `time` stands for in the points.
    pub(in crate::map) fn measures_roofline(&self) -> bool {
        self.aim == Aim::Least(Objective::Roofline)
    }

    /// The objective; for a front, a value that puts balanced points first.
    pub(in crate::map) fn value(&self, point: Point) -> f64 {
        match self.aim {
            Aim::Least(objective) => objective.of(point.energy, point.time),
            Aim::Front => point.energy * point.time,
        }
    }

    /// The best objective so far.
    pub(in crate::map) fn best(&self) -> f64 {
        self.found.first().map_or(f64::INFINITY, |found| self.value(found.point))
    }

    /// What a finished round shows that no objective is below.
    pub(in crate::map) fn cutoff(&self) -> f64 {
        self.best().min(self.ceiling)
    }

    /// Keeps a valid tiling if it is of any use.
    pub(in crate::map) fn record(&mut self, point: Point, plan: impl FnOnce() -> Plan) {
        let is_covered = |other: &Found| match self.aim {
            Aim::Front => other.point.energy <= point.energy && other.point.time <= point.time,
            Aim::Least(objective) => {
                let (old, new) = (self.value(other.point), self.value(point));
                let second = |point: Point| {
                    if matches!(objective, Objective::Energy | Objective::Edp) {
                        point.time
                    } else {
                        point.energy
                    }
                };
                old < new * (1.0 - TIE) || (old <= new * (1.0 + TIE) && second(other.point) <= second(point))
            }
        };
        if !self.found.iter().any(is_covered) {
            let stays = |other: &Found| other.point.energy < point.energy || other.point.time < point.time;
            let is_front = self.aim == Aim::Front;
            self.found.retain(|other| is_front && stays(other));
            let position = self.found.partition_point(|other| other.point.energy < point.energy);
            self.found.insert(position, Found { point, plan: plan() });
        }
    }
}

impl Region for Goal {
    fn clock(&self) -> Clock {
        match self.aim {
            Aim::Least(Objective::Roofline) => Clock::Roofline,
            Aim::Least(Objective::Energy) if !self.breaks_ties => Clock::None,
            _ => Clock::Latency,
        }
    }

    #[inline]
    fn time_to_beat(&self, energy: f64) -> f64 {
        const UNKNOWN: Point = Point { energy: f64::INFINITY, time: f64::INFINITY };
        let Aim::Least(objective) = self.aim else {
            let scale = 1.0 - self.slack.max(TIE);
            let cheaper = self.found.partition_point(|found| found.point.energy * scale <= energy);
            return cheaper.checked_sub(1).map_or(f64::INFINITY, |last| self.found[last].point.time * scale);
        };
        let best = self.found.first().map_or(UNKNOWN, |found| found.point);
        let is_cheaper = energy < best.energy * (1.0 - TIE);
        let wins_ties = self.breaks_ties && is_cheaper;
        match objective {
            Objective::Energy if energy >= self.ceiling => f64::NEG_INFINITY,
            Objective::Energy if is_cheaper => f64::INFINITY,
            Objective::Energy if self.breaks_ties && energy <= best.energy * (1.0 + TIE) => {
                best.time * (1.0 - TIE)
            }
            Objective::Energy => f64::NEG_INFINITY,
            Objective::Latency => self.ceiling.min(best.time * if wins_ties { 1.0 + TIE } else { 1.0 - TIE }),
            Objective::Roofline => self.ceiling.min(best.time + if wins_ties { 0.5 } else { -0.5 }),
            Objective::Edp => match self.ceiling.min(best.energy * best.time * (1.0 - TIE)) {
                0.0 => f64::NEG_INFINITY,
                f64::INFINITY => f64::INFINITY,
                product => product / energy,
            },
        }
    }
}

/// A goal that breaks ties, without the cost of bounds on time that the round at hand does not need.
struct Widest(Goal, Clock);

impl Region for Widest {
    fn clock(&self) -> Clock {
        self.1
    }

    fn time_to_beat(&self, energy: f64) -> f64 {
        self.0.time_to_beat(energy)
    }
}
