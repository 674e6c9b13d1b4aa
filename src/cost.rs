//! Objective values and bounds, and the one rule for when a bound meets an objective.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tolerance;

/// An objective value or a bound on one. Less is better.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Cost {
    /// A count, which a bound must meet exactly.
    Whole(u64),
    /// A measure, which a bound must meet within a relative 1e-6.
    Real(f64),
}

impl Cost {
    /// The value, rounded if it is a count above 2^53.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// The value, if it is a count.
    pub fn as_u64(self) -> Option<u64> {
        match self {
            Self::Whole(value) => Some(value),
            Self::Real(_) => None,
        }
    }

    /// Whether the two are equal, by the rule for their kind.
    pub(crate) fn matches(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a == b,
            _ => approx::relative_eq!(
                self.as_f64(),
                other.as_f64(),
                epsilon = 0.0,
                max_relative = tolerance::REAL_COST
            ),
        }
    }

    /// Whether this is above `other` by more than rounding.
    pub(crate) fn exceeds(self, other: Self) -> bool {
        self > other && !self.matches(other)
    }

    /// The product. A count that passes 64 bits becomes a real.
    pub(crate) fn times(self, factor: u64) -> Self {
        let exact = self.as_u64().and_then(|count| count.checked_mul(factor));
        exact.map_or(Self::Real(self.as_f64() * factor as f64), Self::Whole)
    }

    /// The sum. Counts whose sum passes 64 bits become a real.
    pub(crate) fn plus(self, other: Self) -> Self {
        let exact = self.as_u64().zip(other.as_u64());
        exact
            .and_then(|(a, b)| a.checked_add(b))
            .map_or(Self::Real(self.as_f64() + other.as_f64()), Self::Whole)
    }
}

impl From<u64> for Cost {
    fn from(value: u64) -> Self {
        Self::Whole(value)
    }
}

impl From<f64> for Cost {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl PartialEq for Cost {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Cost {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Some(a.cmp(b)),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
        }
    }
}
