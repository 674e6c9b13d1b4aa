//! Why a bound, or a claim that there is no plan, holds.

use crate::milp::Answer;
use crate::{BoundBy, Summary};

/// What an engine shows for a bound. A result's `bound_by` follows from it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// A closed formula of the problem, which `check` works out again.
    Formula,
    /// Every plan was costed.
    Enumeration,
    /// A native exact search closed its tree.
    Search,
    /// An answer of HiGHS, for a model in the range where its word holds.
    Highs(Trusted),
}

/// Only an answer that is trusted gives one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trusted(());

impl Evidence {
    /// `None` where HiGHS's word alone proves nothing.
    pub(crate) fn of_highs(answer: &Answer) -> Option<Self> {
        answer.is_trusted().then_some(Self::Highs(Trusted(())))
    }

    /// The evidence behind the bound of a part that the driver has solved.
    pub(crate) fn of_part(part: &Summary) -> Option<Self> {
        part.bound_by.map(|by| match by {
            BoundBy::Formula => Self::Formula,
            BoundBy::Enumeration => Self::Enumeration,
            BoundBy::Search => Self::Search,
            BoundBy::Milp => Self::Highs(Trusted(())),
        })
    }

    /// For a bound that rests on both: the one that takes more trust.
    pub(crate) fn weakest(self, other: Self) -> Self {
        if other.bound_by() > self.bound_by() { other } else { self }
    }

    pub(crate) fn bound_by(&self) -> BoundBy {
        match self {
            Self::Formula => BoundBy::Formula,
            Self::Enumeration => BoundBy::Enumeration,
            Self::Search => BoundBy::Search,
            Self::Highs(_) => BoundBy::Milp,
        }
    }
}
