//! What a result claims, and how that is held against a cost and a proof.

use serde::Deserialize;

use crate::finding::{Checked, Fault, Finding, ill_formed, require};
use crate::witness::Details;

/// Doubles count exactly below this. Rounding is monotone, so a larger count never falls below it.
pub(crate) const EXACT_BELOW: f64 = (1_u64 << 53) as f64;
/// Real costs this close are equal. A layer's proof and the sum over layers each use it once, within 1e-9 in all.
pub(crate) const ROUNDING: f64 = 4e-10;
/// A real bound this close to the objective makes a result optimal, by the format's definition.
const OPTIMAL_GAP: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Optimal,
    Feasible,
    Unknown,
    Infeasible,
}

/// A result, or one layer of it.
#[derive(Deserialize)]
pub(crate) struct Stored<Problem, Plan> {
    pub(crate) name: Option<String>,
    pub(crate) repeats: Option<u64>,
    pub(crate) status: Status,
    pub(crate) objective: Option<f64>,
    pub(crate) lower_bound: Option<f64>,
    pub(crate) metrics: Option<Metrics>,
    pub(crate) details: Option<Details>,
    pub(crate) problem: Option<Problem>,
    pub(crate) plan: Option<Plan>,
}

/// The metrics that are verified, where a result has them.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Metrics {
    pub(crate) energy: Option<f64>,
    pub(crate) latency: Option<f64>,
}

impl Metrics {
    pub(crate) fn require(self, energy: f64, latency: f64) -> Checked<()> {
        for (name, stored, cost) in [("energy", self.energy, energy), ("latency", self.latency, latency)] {
            let stored = stored.unwrap_or(cost);
            require!(Scale::Real.equal(stored, cost), "the plan's {name} is {cost}, not {stored}");
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    /// Costs are whole numbers, and are proved exactly.
    Whole,
    /// As `Whole`, but the format counts them as reals, so a small gap is still optimal.
    Cycles,
    Real,
}

impl Scale {
    /// A cost contradicts a bound if it is below this.
    pub(crate) fn threshold(self, bound: f64) -> f64 {
        if self == Self::Real { bound * (1.0 - ROUNDING) } else { bound }
    }

    pub(crate) fn equal(self, one: f64, other: f64) -> bool {
        one.min(other) >= self.threshold(one.max(other))
    }

    fn meets(self, bound: f64, cost: f64) -> bool {
        bound >= if self == Self::Whole { cost } else { cost * (1.0 - OPTIMAL_GAP - ROUNDING) }
    }
}

/// No plan costs less than `bound`.
#[derive(Clone, Debug)]
pub(crate) struct Proof {
    pub(crate) bound: f64,
    pub(crate) limit: Limit,
}

/// Why a proof goes no further.
#[derive(Clone, Debug)]
pub(crate) enum Limit {
    /// No more was asked for.
    Target,
    /// This valid plan is below the target.
    Plan(String),
    /// The rules end here, for this reason.
    Rule(&'static str),
}

impl Proof {
    pub(crate) fn reaching(target: f64) -> Self {
        Self { bound: target, limit: Limit::Target }
    }

    pub(crate) fn by_rule(bound: f64, shortfall: &'static str) -> Self {
        Self { bound, limit: Limit::Rule(shortfall) }
    }
}

impl<Problem, Plan> Stored<Problem, Plan> {
    pub(crate) fn problem(&self) -> Checked<&Problem> {
        self.problem.as_ref().ok_or_else(|| ill_formed("that it is missing"))
    }

    pub(crate) fn runs(&self) -> f64 {
        self.repeats.unwrap_or(1) as f64
    }

    /// The finding of `verify`, which gets one to fill in.
    pub(crate) fn finding(&self, verify: impl FnOnce(&mut Finding) -> Checked<()>) -> Finding {
        let mut finding = Finding::new(self.name.clone());
        if let Err(fault) = verify(&mut finding) {
            finding.record(fault);
        }
        finding
    }

    /// `cost` is that of the plan, which is valid. `prove` gets the bound to reach, which may be infinite.
    pub(crate) fn judge(
        &self,
        finding: &mut Finding,
        scale: Scale,
        cost: Option<f64>,
        prove: impl FnOnce(f64) -> Checked<Proof>,
    ) -> Checked<()> {
        let is_infeasible = self.status == Status::Infeasible;
        let target = if is_infeasible { f64::INFINITY } else { self.lower_bound.unwrap_or(0.0).max(0.0) };
        let is_between = scale == Scale::Cycles && target.fract() > 0.0;
        let target = if is_between { Scale::Real.threshold(target).ceil() } else { target };
        let figures = [cost.unwrap_or(0.0), self.lower_bound.unwrap_or(0.0)];
        if figures
            .iter()
            .any(|&figure| !figure.is_finite() || (scale != Scale::Real && figure >= EXACT_BELOW))
        {
            return Err(Fault::too_large("the cost"));
        }
        let is_solved = matches!(self.status, Status::Optimal | Status::Feasible);
        require!(is_solved == cost.is_some(), "the status does not fit whether there is a plan");
        require!(self.objective.is_some() == cost.is_some(), "a plan and an objective must come together");
        if let Some((cost, stored)) = cost.zip(self.objective) {
            require!(scale.equal(cost, stored), "the plan costs {cost}, not {stored}");
            require!(cost >= scale.threshold(target), "its own plan costs {cost}, below the bound {target}");
            let is_met = scale.meets(target, cost);
            require!(
                is_met || self.status != Status::Optimal,
                "it is called optimal with the bound {target}"
            );
        }
        finding.objective = cost;

        let proof = if target > 0.0 { prove(target)? } else { Proof::reaching(0.0) };
        let is_reached = proof.bound >= scale.threshold(target);
        let bound = if is_reached { target } else { proof.bound };
        finding.certified_bound = Some(bound);
        finding.optimal = cost.is_some_and(|cost| scale.meets(bound, cost));
        finding.infeasible = is_infeasible && is_reached;
        let claim = if is_infeasible { "infeasibility".into() } else { format!("the bound {target}") };
        match proof.limit {
            _ if is_reached => Ok(()),
            Limit::Plan(plan) => Err(Fault::rejected(format_args!("a better plan refutes {claim}: {plan}"))),
            Limit::Rule(why) => Err(Fault::uncertified(format_args!("no rule reaches {claim}: {why}"))),
            Limit::Target => Err(Fault::uncertified(format_args!("no rule reaches {claim}"))),
        }
    }

    /// Judges a result whose figures are those of independent `layers`, joined by `join`.
    pub(crate) fn judge_totals(
        &self,
        layers: &[Self],
        findings: Vec<Finding>,
        scale: Scale,
        join: fn(f64, f64, f64) -> f64,
    ) -> Finding {
        let total = |figure: fn(&Finding) -> Option<f64>| {
            let mut parts = layers.iter().zip(&findings);
            parts.try_fold(0.0, |total, (layer, found)| Some(join(total, layer.runs(), figure(found)?)))
        };
        let whole = self.finding(|finding| {
            let is_costed =
                |(layer, found): (&Self, &Finding)| layer.plan.is_none() || found.objective.is_some();
            if !layers.iter().zip(&findings).all(is_costed) {
                return Err(Fault::uncertified("a layer's plan was not costed"));
            }
            require!(layers.iter().all(|layer| layer.runs() > 0.0), "a layer never runs");
            self.judge(finding, scale, total(|found| found.objective), |_| {
                let bound = total(|found| found.certified_bound.or(Some(0.0))).unwrap_or(0.0);
                Ok(Proof::by_rule(bound, "the layers' bounds come to less"))
            })
        });
        whole.with_parts(findings, None)
    }
}

/// Adds the cost of a layer that runs several times to a total.
pub(crate) fn sum(total: f64, runs: f64, cost: f64) -> f64 {
    total + runs * cost
}
