//! What a search is after, and the best that it has found.

use crate::driver::run::Run;
use crate::map::bound::Point;
use crate::map::model::nest::Nest;
use crate::map::model::tiling::Evaluation;
use crate::map::problem::{Objective, Plan, Problem};
use crate::tolerance::map::TIE;

/// What "time" means to a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeMeasure {
    /// Only energy matters.
    None,
    Latency,
    Roofline,
}

/// The energies and times that are still of interest.
pub(crate) trait Region {
    fn time_measure(&self) -> TimeMeasure;

    /// A tiling of this energy matters only if it takes less time. It never rises with the energy.
    fn time_to_beat(&self, energy: f64) -> f64;

    fn admits(&self, point: Point) -> bool {
        point.time < self.time_to_beat(point.energy)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Aim {
    Least(Objective),
    /// Every tiling that no other beats in both energy and latency.
    Front,
    /// Any one valid tiling.
    First,
}

#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) point: Point,
    pub(crate) plan: Plan,
}

/// What one round of a search leaves out, beyond what the plans found rule out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Focus {
    /// Whether a tiling with the best objective and a better second one is of interest.
    pub(crate) breaks_ties: bool,
    /// Only objectives below this are of interest.
    pub(crate) cutoff: f64,
    /// A point of the front also stands for those that are better by no more than this share.
    pub(crate) relative_gap: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Goal {
    pub(crate) aim: Aim,
    /// Whether the time of a point is its roofline, and not its latency.
    pub(crate) measures_roofline: bool,
    /// Slower tilings are not valid.
    pub(crate) most_time: f64,
    pub(crate) focus: Focus,
    /// The best tiling, or the front by rising energy.
    pub(crate) found: Vec<Found>,
}

impl Goal {
    pub(crate) fn new(problem: &Problem, aim: Aim) -> Self {
        Self {
            aim,
            measures_roofline: problem.objective == Objective::Roofline,
            most_time: problem.max_latency.unwrap_or(f64::INFINITY),
            focus: Focus { breaks_ties: false, cutoff: f64::INFINITY, relative_gap: 0.0 },
            found: Vec::new(),
        }
    }

    /// The run's objective, starting from its best plan.
    pub(crate) fn of_run(run: &Run<Problem>) -> Self {
        let mut goal = Self::new(run.problem(), Aim::Least(run.problem().objective));
        if let (Some(plan), Some(metrics)) = (run.best(), run.best_metrics()) {
            let time = if goal.measures_roofline { metrics.roofline as f64 } else { metrics.latency };
            goal.record(Point { energy: metrics.energy, time }, || plan);
        }
        goal
    }

    /// Hands the run what has been found, unless it has that already.
    pub(crate) fn offer_to(&self, run: &Run<Problem>) {
        for found in self.found.iter().filter(|found| run.best().as_ref() != Some(&found.plan)) {
            run.offer(found.plan.clone());
        }
    }

    /// Holds all that a later round can be after.
    pub(crate) fn widest(&self) -> impl Region {
        Widest(self)
    }

    pub(crate) fn point(&self, nest: &Nest, evaluation: &Evaluation) -> Point {
        let time =
            if self.measures_roofline { nest.roofline(&evaluation.links) as f64 } else { evaluation.latency };
        Point { energy: evaluation.energy, time }
    }

    /// The objective; for a front, a value that puts balanced points first.
    pub(crate) fn value(&self, point: Point) -> f64 {
        match self.aim {
            _ if point.time.is_infinite() => f64::INFINITY,
            Aim::Least(objective) => objective.of(point.energy, point.time),
            Aim::Front => point.energy * point.time,
            Aim::First => point.time,
        }
    }

    /// What decides between equal values.
    pub(crate) fn second_value(&self, point: Point) -> f64 {
        if matches!(self.aim, Aim::Least(Objective::Energy | Objective::Edp)) {
            point.time
        } else {
            point.energy
        }
    }

    /// Whether a bound on energy can rule anything out but ties.
    pub(crate) fn weighs_energy(&self) -> bool {
        matches!(self.aim, Aim::Front | Aim::Least(Objective::Energy | Objective::Edp))
    }

    /// The best objective so far.
    pub(crate) fn best(&self) -> f64 {
        self.found.first().map_or(f64::INFINITY, |found| self.value(found.point))
    }

    /// What a finished round shows that no objective is below.
    pub(crate) fn proved_by_round(&self) -> f64 {
        self.best().min(self.focus.cutoff)
    }

    /// Keeps a valid tiling if it is of any use.
    pub(crate) fn record(&mut self, point: Point, plan: impl FnOnce() -> Plan) {
        let covers = |Found { point: known, .. }: &Found| {
            if self.aim == Aim::Front {
                return known.energy <= point.energy && known.time <= point.time;
            }
            let (old, new) = (self.value(*known), self.value(point));
            old < new * (1.0 - TIE)
                || (old <= new * (1.0 + TIE) && self.second_value(*known) <= self.second_value(point))
        };
        if point.time > self.most_time || self.found.iter().any(covers) {
            return;
        }
        let is_front = self.aim == Aim::Front;
        self.found
            .retain(|other| is_front && (other.point.energy < point.energy || other.point.time < point.time));
        let position = self.found.partition_point(|other| other.point.energy < point.energy);
        self.found.insert(position, Found { point, plan: plan() });
    }

    #[inline]
    fn time_to_beat_in(&self, focus: Focus, energy: f64) -> f64 {
        let unlimited = match self.aim {
            Aim::Least(objective) => self.time_to_beat_best(objective, focus, energy),
            Aim::First if self.found.is_empty() => f64::INFINITY,
            Aim::First => f64::NEG_INFINITY,
            Aim::Front => {
                let scale = 1.0 - focus.relative_gap.max(TIE);
                let cheaper = self.found.partition_point(|found| found.point.energy * scale <= energy);
                cheaper.checked_sub(1).map_or(f64::INFINITY, |last| self.found[last].point.time * scale)
            }
        };
        let limit = self.most_time * (1.0 + TIE);
        if limit < unlimited { limit } else { unlimited }
    }

    #[inline]
    fn time_to_beat_best(&self, objective: Objective, focus: Focus, energy: f64) -> f64 {
        let best = self.found.first().map_or(Point::INFINITE, |found| found.point);
        let is_cheaper = energy < best.energy * (1.0 - TIE);
        let wins_ties = focus.breaks_ties && is_cheaper;
        match objective {
            Objective::Energy if energy >= focus.cutoff => f64::NEG_INFINITY,
            Objective::Energy if is_cheaper => f64::INFINITY,
            Objective::Energy if focus.breaks_ties && energy <= best.energy * (1.0 + TIE) => {
                best.time * (1.0 - TIE)
            }
            Objective::Energy => f64::NEG_INFINITY,
            Objective::Latency => focus.cutoff.min(best.time * if wins_ties { 1.0 + TIE } else { 1.0 - TIE }),
            Objective::Roofline if wins_ties => focus.cutoff.min(best.time.next_up()),
            Objective::Roofline => focus.cutoff.min(best.time),
            Objective::Edp => match focus.cutoff.min(best.energy * best.time * (1.0 - TIE)) {
                0.0 => f64::NEG_INFINITY,
                f64::INFINITY => f64::INFINITY,
                product => product / energy,
            },
        }
    }
}

impl Region for Goal {
    fn time_measure(&self) -> TimeMeasure {
        let needs_no_time = match self.aim {
            Aim::Least(Objective::Energy) => !self.focus.breaks_ties,
            Aim::First => true,
            _ => false,
        };
        if needs_no_time && self.most_time.is_infinite() {
            TimeMeasure::None
        } else if self.measures_roofline {
            TimeMeasure::Roofline
        } else {
            TimeMeasure::Latency
        }
    }

    #[inline]
    fn time_to_beat(&self, energy: f64) -> f64 {
        self.time_to_beat_in(self.focus, energy)
    }
}

/// A goal that breaks ties, without the cost of bounds on time that the round at hand does not need.
struct Widest<'a>(&'a Goal);

impl Region for Widest<'_> {
    fn time_measure(&self) -> TimeMeasure {
        self.0.time_measure()
    }

    #[inline]
    fn time_to_beat(&self, energy: f64) -> f64 {
        self.0.time_to_beat_in(Focus { breaks_ties: true, cutoff: f64::INFINITY, relative_gap: 0.0 }, energy)
    }
}
