//! Witnesses: what is hard to find and easy to check. A wrong one can only weaken a bound.

use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(tag = "rule", rename_all = "lowercase")]
pub(crate) enum Witness {
    /// Buffers that need the bound's bytes with all others left out.
    Core { part: Part, buffers: Vec<usize> },
    /// Prices on the pools' limits.
    Prices { part: Part, prices: Vec<Price> },
    /// What a cycle of a deadline is worth in energy.
    Price { part: Part, multiplier: f64 },
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Part {
    Arena,
    Pools,
    Network,
}

/// The price of a pool's bytes at a time, counted in steps, or without a time that of its cycles.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Price {
    pub(crate) pool: usize,
    pub(crate) time: Option<i64>,
    pub(crate) step: u64,
    /// In cycles over 2^40.
    pub(crate) price: u64,
}

/// The witnesses that a result carries itself. They stand in where there is no certificate.
#[derive(Deserialize)]
pub(crate) struct Details {
    bottleneck: Option<Bottleneck>,
    price_bound: Option<PriceBound>,
    multiplier: Option<f64>,
}

#[derive(Deserialize)]
struct Bottleneck {
    buffers: Vec<usize>,
}

#[derive(Deserialize)]
struct PriceBound {
    prices: Vec<Price>,
}

/// The witnesses for one result.
#[derive(Clone, Copy)]
pub(crate) struct Witnesses<'a> {
    pub(crate) certificate: &'a [Witness],
    pub(crate) details: Option<&'a Details>,
}

impl<'a> Witnesses<'a> {
    pub(crate) fn core(self) -> Option<&'a [usize]> {
        let given = self.certificate.iter().find_map(|witness| match witness {
            Witness::Core { part: Part::Arena, buffers } => Some(&buffers[..]),
            _ => None,
        });
        given.or_else(|| Some(&self.details?.bottleneck.as_ref()?.buffers))
    }

    pub(crate) fn prices(self) -> &'a [Price] {
        let given = self.certificate.iter().find_map(|witness| match witness {
            Witness::Prices { part: Part::Pools, prices } => Some(&prices[..]),
            _ => None,
        });
        given.or_else(|| Some(&self.details?.price_bound.as_ref()?.prices)).unwrap_or_default()
    }

    pub(crate) fn multiplier(self) -> Option<f64> {
        let given = self.certificate.iter().find_map(|witness| match witness {
            Witness::Price { part: Part::Network, multiplier } => Some(*multiplier),
            _ => None,
        });
        given.or_else(|| self.details?.multiplier)
    }
}

impl Witness {
    /// Whether a result of this planner has the part, and the part has the rule.
    pub(crate) fn suits(&self, planner: &str) -> bool {
        matches!(
            (planner, self),
            ("place" | "plan", Self::Core { part: Part::Arena, .. })
                | ("place", Self::Prices { part: Part::Pools, .. })
                | ("plan", Self::Price { part: Part::Network, .. })
        )
    }
}
