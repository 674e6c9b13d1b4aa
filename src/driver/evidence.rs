//! Why a bound, or a claim that there is no plan, holds.

use crate::BoundBy;
use crate::milp::Answer;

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

/// Only [`Evidence::of_highs`] makes one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trusted(());

/// For engines that still name their method.
impl From<BoundBy> for Evidence {
    fn from(by: BoundBy) -> Self {
        match by {
            BoundBy::Formula => Self::Formula,
            BoundBy::Enumeration => Self::Enumeration,
            BoundBy::Search => Self::Search,
            BoundBy::Milp => Self::Highs(Trusted(())),
        }
    }
}

impl Evidence {
    /// `None` where HiGHS's word alone proves nothing.
    pub(crate) fn of_highs(answer: &Answer) -> Option<Self> {
        answer.is_trusted().then_some(Self::Highs(Trusted(())))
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
