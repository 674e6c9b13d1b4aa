//! What a network's layers add up to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Metrics, Problem};
use crate::Layers;

/// Sums over the layers, which run one after another.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "MapTotals")]
pub(crate) struct Totals {
    pub(crate) macs: u64,
    pub(crate) energy: f64,
    pub(crate) latency: f64,
    pub(crate) roofline: u64,
    /// The layers' ideal cycles over their latency.
    pub(crate) utilization: f64,
    /// The hardware's.
    pub(crate) area: f64,
}

impl Totals {
    /// `None` unless every layer has a plan.
    pub(crate) fn of<'a>(layers: impl IntoIterator<Item = &'a Option<Metrics>>) -> Option<Self> {
        let layers: Vec<&Metrics> = layers.into_iter().map(Option::as_ref).collect::<Option<_>>()?;
        let count = |part: fn(&Metrics) -> u64| layers.iter().copied().map(part).fold(0, u64::saturating_add);
        let latency = layers.iter().map(|layer| layer.latency).sum();
        Some(Self {
            macs: count(|layer| layer.macs),
            energy: layers.iter().map(|layer| layer.energy).sum(),
            latency,
            roofline: count(|layer| layer.roofline),
            utilization: count(|layer| layer.ideal_cycles) as f64 / latency,
            area: layers.first()?.area,
        })
    }
}

/// The result of `tileplan map`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MapResult")]
pub(crate) struct Network {
    #[serde(flatten)]
    pub(crate) mapped: Layers<Problem>,
    /// Absent unless every layer has a plan.
    pub(crate) metrics: Option<Totals>,
    /// By type, how many operators are not layers, and so cost nothing.
    pub(crate) uncosted: BTreeMap<String, usize>,
}
