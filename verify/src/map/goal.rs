//! What is minimised.

use super::mapping::Cost;
use super::problem::{Objective, Problem, Timing};
use crate::claim::Scale;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    Least(Objective),
    /// Energy, plus this much for each cycle of latency. It is above 0.
    Priced(f64),
    /// Every valid plan costs 0.
    Any,
}

impl Goal {
    /// `time` is the latency, or the roofline if that is the objective. The value never falls as either rises.
    pub(crate) fn value(self, energy: f64, time: f64) -> f64 {
        match self {
            Self::Least(Objective::Energy) => energy,
            Self::Least(Objective::Latency | Objective::Roofline) => time,
            Self::Least(Objective::Edp) => energy * time,
            Self::Priced(multiplier) => energy + multiplier * time,
            Self::Any => 0.0,
        }
    }

    pub(crate) fn of(self, cost: Cost) -> f64 {
        self.value(
            cost.energy,
            if self == Self::Least(Objective::Roofline) { cost.roofline } else { cost.latency },
        )
    }

    /// The time at which a plan of this energy has this value. Infinite if the time does not count.
    pub(super) fn time_at(self, value: f64, energy: f64) -> f64 {
        match self {
            Self::Least(Objective::Energy) | Self::Any => f64::INFINITY,
            Self::Least(Objective::Latency | Objective::Roofline) => value,
            Self::Least(Objective::Edp) => value / energy,
            Self::Priced(multiplier) => (value - energy) / multiplier,
        }
    }

    pub(super) fn counts_energy(self) -> bool {
        matches!(self, Self::Least(Objective::Energy | Objective::Edp) | Self::Priced(_))
    }

    pub(crate) fn counts_latency(self) -> bool {
        matches!(self, Self::Least(Objective::Latency | Objective::Edp) | Self::Priced(_))
    }

    pub(crate) fn scale(self, problem: &Problem) -> Scale {
        match (self, problem.timing) {
            (Self::Least(Objective::Roofline), _) | (Self::Least(Objective::Latency), Timing::Buffered) => {
                Scale::Cycles
            }
            _ => Scale::Real,
        }
    }
}
