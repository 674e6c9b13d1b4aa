//! What the verifier answers.

use std::fmt::{self, Display};

use serde::Serialize;

/// Ordered from the best answer to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The plan, its cost and every lower bound hold, or the problem is infeasible as claimed.
    Certified,
    /// Nothing false was found, but no rule reaches a bound, or a limit came first.
    Uncertified,
    /// The result says something false.
    Rejected,
}

impl Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Certified => "certified",
            Self::Uncertified => "uncertified",
            Self::Rejected => "rejected",
        })
    }
}

/// The answer for a result, or for one of its parts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A layer's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The worst of its own and those of its parts.
    pub verdict: Verdict,
    /// The verifier's cost of the plan.
    pub objective: Option<f64>,
    /// The greatest bound that was proved, up to the claimed one. Infinite, and null in JSON, if no plan exists.
    pub certified_bound: Option<f64>,
    /// Whether that bound meets the objective.
    pub optimal: bool,
    /// Whether it was proved that no plan exists.
    pub infeasible: bool,
    /// Why it is not certified.
    pub reason: Option<String>,
    /// One for each of the result's layers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Finding>,
    /// For the arena of a network's plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arena: Option<Box<Finding>>,
}

impl Finding {
    pub(crate) fn new(name: Option<String>) -> Self {
        Self {
            name,
            verdict: Verdict::Certified,
            objective: None,
            certified_bound: None,
            optimal: false,
            infeasible: false,
            reason: None,
            layers: Vec::new(),
            arena: None,
        }
    }

    /// Keeps the first of the worst faults.
    pub(crate) fn record(&mut self, fault: Fault) {
        if fault.verdict > self.verdict {
            (self.verdict, self.reason) = (fault.verdict, Some(fault.reason));
        }
    }

    /// Adds the parts. A part's fault replaces an equal one of the whole, since it is nearer the cause.
    pub(crate) fn with_parts(mut self, layers: Vec<Self>, arena: Option<Self>) -> Self {
        let label = |layer: &Self| format!("layer {:?}", layer.name.as_deref().unwrap_or_default());
        let parts = layers.iter().map(|layer| (label(layer), layer));
        for (label, part) in parts.chain(arena.iter().map(|arena| ("the arena".into(), arena))).rev() {
            if let Some(reason) = part.reason.as_ref().filter(|_| part.verdict >= self.verdict) {
                (self.verdict, self.reason) = (part.verdict, Some(format!("{label}: {reason}")));
            }
        }
        Self { layers, arena: arena.map(Box::new), ..self }
    }

    fn figures(&self) -> String {
        match (self.objective, self.certified_bound) {
            _ if self.infeasible => "no plan exists".into(),
            (Some(cost), _) if self.optimal => format!("the plan costs {cost}, and is optimal"),
            (Some(cost), Some(bound)) => format!("the plan costs {cost}, and none costs less than {bound}"),
            (Some(cost), None) => format!("the plan costs {cost}"),
            (None, Some(bound)) => format!("no plan costs less than {bound}"),
            (None, None) => "nothing is proved".into(),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{}", self.verdict)?;
        if let Some(reason) = &self.reason {
            writeln!(formatter, "reason   {reason}")?;
        }
        if self.verdict == Verdict::Rejected {
            return Ok(());
        }
        writeln!(formatter, "proved   {}", self.figures())?;
        if !self.layers.is_empty() {
            let count = |holds: fn(&Self) -> bool| self.layers.iter().filter(|layer| holds(layer)).count();
            let certified = count(|layer| layer.verdict == Verdict::Certified);
            let (all, optimal) = (self.layers.len(), count(|layer| layer.optimal));
            writeln!(formatter, "layers   {certified} of {all} certified, {optimal} optimal")?;
        }
        if let Some(arena) = &self.arena {
            writeln!(formatter, "arena    {}: {}", arena.verdict, arena.figures())?;
        }
        writeln!(
            formatter,
            "trusted  the readers that made `problem`, the cost model, and the verifier's lemmas"
        )?;
        writeln!(formatter, "left out ties, fronts, the choice of an execution order, and the other metrics")
    }
}

/// Why a claim is not certified.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) verdict: Verdict,
    reason: String,
}

pub(crate) type Checked<T> = Result<T, Fault>;

impl Fault {
    pub(crate) fn rejected(reason: impl Display) -> Self {
        Self { verdict: Verdict::Rejected, reason: reason.to_string() }
    }

    pub(crate) fn uncertified(reason: impl Display) -> Self {
        Self { verdict: Verdict::Uncertified, reason: reason.to_string() }
    }

    pub(crate) fn too_large(what: &str) -> Self {
        Self::uncertified(format_args!("{what} is past the verifier's limits"))
    }
}

/// Rejects the result unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::finding::Fault::rejected(format_args!($($reason)+)));
        }
    };
}
pub(crate) use require;

/// Nothing is certified of a problem that the definitions do not cover.
pub(crate) fn well_formed(holds: bool, what: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(ill_formed(what)) }
}

pub(crate) fn ill_formed(what: &str) -> Fault {
    Fault::uncertified(format_args!("the problem is damaged, or past the verifier's limits, in {what}"))
}
