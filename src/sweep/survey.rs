//! What a sweep's records add up to: the front, each chip's standing, and what is proved.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::front::{Front, Member, Point};
use super::record::{Obstacle, Record};
use super::space::Space;
use crate::Status;
use crate::names::display_as_in_json;

/// The figure by which one member of the front is named the winner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Criterion {
    /// The chip's area; ties by energy times latency
    Area,
    /// The workloads' energy; ties by area
    Energy,
    /// The workloads' latency; ties by area
    Latency,
    /// Energy times latency; ties by area
    Edp,
}

display_as_in_json!(Criterion);

/// What is known of a chip. It is derived from the records, never stored in them.
#[derive(Clone, Debug)]
pub(crate) enum Standing {
    /// Every plan is proved, or its bounds are beaten.
    Proved,
    /// Plans were left out, since this member beats their bounds.
    Beaten(Member),
    /// Plans were left out, since their bounds pass the limit of this name.
    OverLimit(&'static str),
    Infeasible(String),
    /// A limit cut it short, and it may still change the front.
    Open,
    Failed(String),
}

impl Standing {
    pub(crate) fn of(space: &Space, record: &Record, front: &Front) -> Self {
        let ruled_out = |bounds| {
            let point = Point::new(space, record, bounds);
            point
                .passed_limit(space, record.clock_mhz)
                .map(Self::OverLimit)
                .or_else(|| front.beater(point).map(Self::Beaten))
        };
        match &record.obstacle {
            Some(Obstacle::Infeasible(reason)) => Self::Infeasible(reason.clone()),
            Some(Obstacle::Error(message)) => Self::Failed(message.clone()),
            _ if record.plans.iter().any(|plan| !plan.is_proved() && ruled_out(plan.bounds).is_none()) => {
                Self::Open
            }
            _ if record.plans.len() == space.goals().len() => Self::Proved,
            _ => ruled_out(record.bounds).unwrap_or(Self::Open),
        }
    }

    pub(crate) fn is_settled(&self) -> bool {
        !matches!(self, Self::Open | Self::Failed(_))
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Beaten(_) => "beaten",
            Self::OverLimit(_) => "over-limit",
            Self::Infeasible(_) => "infeasible",
            Self::Open => "open",
            Self::Failed(_) => "error",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub(crate) space: Space,
    /// One for each chip that has been tried, in the space's order.
    pub(crate) records: Vec<Record>,
    /// Of the whole space.
    pub(crate) chip_count: usize,
    pub(crate) front: Front,
    /// One for each record.
    pub(crate) standings: Vec<Standing>,
    pub(crate) criterion: Option<Criterion>,
}

impl Survey {
    pub(crate) fn new(
        space: Space,
        records: Vec<Record>,
        chip_count: usize,
        criterion: Option<Criterion>,
    ) -> Self {
        let mut front = Front::default();
        for (position, record) in records.iter().enumerate() {
            front.add(&space, position, record);
        }
        front.sort();
        let standings = records.iter().map(|record| Standing::of(&space, record, &front)).collect();
        Self { space, records, chip_count, front, standings, criterion }
    }

    /// Of the front, for the listed chips and goals.
    pub(crate) fn status(&self) -> Status {
        let is_settled =
            self.records.len() == self.chip_count && self.standings.iter().all(Standing::is_settled);
        match (self.front.members.is_empty(), is_settled) {
            (false, true) => Status::Optimal,
            (false, false) => Status::Feasible,
            (true, true) => Status::Infeasible,
            (true, false) => Status::Unknown,
        }
    }

    /// The greatest gap among the plans of open chips.
    pub(crate) fn gap(&self) -> f64 {
        let open = self
            .records
            .iter()
            .zip(&self.standings)
            .filter(|(_, standing)| matches!(standing, Standing::Open));
        open.flat_map(|(record, _)| &record.plans).map(|plan| plan.gap()).fold(0.0, f64::max)
    }

    pub(crate) fn winner(&self) -> Option<Member> {
        self.best(self.criterion?)
    }

    pub(crate) fn best(&self, criterion: Criterion) -> Option<Member> {
        let rank = |&&Member { point, .. }: &&Member| {
            let edp = point.energy * point.time();
            let first = match criterion {
                Criterion::Area => point.area,
                Criterion::Energy => point.energy,
                Criterion::Latency => point.time(),
                Criterion::Edp => edp,
            };
            [first, point.area, edp]
        };
        self.front
            .members
            .iter()
            .min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))
            .copied()
    }

    /// Such as "npu array=16x16, for latency".
    pub(crate) fn describe(&self, member: Member) -> String {
        let record = &self.records[member.chip];
        format!("{}, for {}", record.chip.name(), record.plans[member.plan].goal)
    }
}
