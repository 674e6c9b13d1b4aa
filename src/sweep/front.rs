//! The chips and plans that nothing beats in area, energy and latency together.

use super::record::{Plan, Record, Run, Totals};
use super::space::Space;

/// A chip with a plan, or the bounds on its plans.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) area: f64,
    pub(crate) cycles: f64,
    pub(crate) seconds: Option<f64>,
    /// With leakage.
    pub(crate) energy: f64,
}

impl Point {
    pub(crate) fn new(space: &Space, record: &Record, totals: Totals) -> Self {
        Self {
            area: record.area,
            cycles: totals.latency,
            seconds: record.clock_mhz.map(|clock| totals.latency / (clock * 1e6)),
            energy: totals.energy + space.leakage * record.area * totals.latency,
        }
    }

    pub(crate) fn of(space: &Space, record: &Record, plan: &Plan) -> Self {
        let totals = Totals {
            latency: total(space, plan, |run| run.latency),
            energy: total(space, plan, |run| run.energy),
        };
        Self::new(space, record, totals)
    }

    /// What chips are compared by. Either all chips of a space have a clock, or none has.
    pub(crate) fn time(self) -> f64 {
        self.seconds.unwrap_or(self.cycles)
    }

    pub(crate) fn watts(self) -> Option<f64> {
        self.seconds.map(|seconds| self.energy * 1e-12 / seconds)
    }

    fn figures(self) -> [f64; 3] {
        [self.area, self.time(), self.energy]
    }

    /// No worse in any figure, and better in one.
    pub(crate) fn beats(self, other: Self) -> bool {
        self.figures().into_iter().zip(other.figures()).all(|(own, theirs)| own <= theirs)
            && self.figures() != other.figures()
    }

    /// The limit that it passes, and with it any point that is no better. Power is not among these,
    /// since a slower plan may draw less.
    pub(crate) fn passed_limit(self, space: &Space, clock_mhz: Option<f64>) -> Option<&'static str> {
        let limits = &space.limits;
        let latency = limits.latency.map(|span| span.cycles(clock_mhz));
        let tests = [
            ("area", self.area, limits.area),
            ("latency", self.cycles, latency),
            ("energy", self.energy, limits.energy),
        ];
        tests
            .into_iter()
            .find(|&(_, value, limit)| limit.is_some_and(|limit| value > limit))
            .map(|(name, ..)| name)
    }
}

/// A figure of all workloads, weighted by their counts.
pub(crate) fn total(space: &Space, plan: &Plan, figure: impl Fn(&Run) -> f64) -> f64 {
    space.workloads.iter().zip(&plan.runs).map(|(load, run)| load.count * figure(run)).sum()
}

/// The limit that keeps a plan off the front, if any does.
pub(crate) fn broken_limit(space: &Space, record: &Record, plan: &Plan) -> Option<&'static str> {
    let point = Point::of(space, record, plan);
    let is_late = |(load, run): (_, &Run)| {
        space.deadline(load, record.clock_mhz).is_some_and(|most| run.latency > most as f64)
    };
    let is_hot = space.limits.power.zip(point.watts()).is_some_and(|(most, watts)| watts > most);
    let late = space.workloads.iter().zip(&plan.runs).any(is_late).then_some("latency");
    point.passed_limit(space, record.clock_mhz).or(late).or(is_hot.then_some("power"))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    /// The position of its record.
    pub(crate) chip: usize,
    /// The position among that record's plans. Of plans with equal figures it is the first.
    pub(crate) plan: usize,
    pub(crate) point: Point,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Front {
    pub(crate) members: Vec<Member>,
}

impl Front {
    /// Offers all plans of the record at this position.
    pub(crate) fn add(&mut self, space: &Space, chip: usize, record: &Record) {
        for (position, plan) in record.plans.iter().enumerate() {
            let point = Point::of(space, record, plan);
            let is_repeat = self.members.iter().any(|member| member.chip == chip && member.point == point);
            if !is_repeat && broken_limit(space, record, plan).is_none() && self.beater(point).is_none() {
                self.members.retain(|member| !point.beats(member.point));
                self.members.push(Member { chip, plan: position, point });
            }
        }
    }

    pub(crate) fn beater(&self, point: Point) -> Option<Member> {
        self.members.iter().find(|member| member.point.beats(point)).copied()
    }

    pub(crate) fn has_chip(&self, chip: usize) -> bool {
        self.members.iter().any(|member| member.chip == chip)
    }

    /// By area, and then from the fastest.
    pub(crate) fn sort(&mut self) {
        let key = |member: &Member| (member.point.area, member.point.time(), member.chip);
        self.members.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
    }
}
