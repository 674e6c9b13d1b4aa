//! What a network's layers add up to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::metrics::Metrics;
use super::problem::Problem;
use crate::{Layers, Outcome};

/// Sums over the layers, which run one after another.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "MapTotals")]
pub(crate) struct Totals {
    pub(crate) macs: u64,
    pub(crate) padded_macs: u64,
    pub(crate) energy: f64,
    pub(crate) latency: f64,
    pub(crate) zigzag_latency: f64,
    /// Absent unless every layer was replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replayed_cycles: Option<u64>,
    pub(crate) roofline: u64,
    /// The layers' ideal cycles over their latency.
    pub(crate) utilization: f64,
    /// The hardware's.
    pub(crate) area: f64,
}

impl Totals {
    /// Of each layer's figures and the times that it runs. `None` unless every layer has a plan.
    pub(crate) fn of<'a>(layers: impl IntoIterator<Item = (&'a Option<Metrics>, u64)>) -> Option<Self> {
        let layers: Vec<(&Metrics, u64)> = layers
            .into_iter()
            .map(|(metrics, runs)| Some((metrics.as_ref()?, runs)))
            .collect::<Option<_>>()?;
        let count = |part: fn(&Metrics) -> u64| {
            layers.iter().map(|&(layer, runs)| part(layer).saturating_mul(runs)).fold(0, u64::saturating_add)
        };
        let sum =
            |part: fn(&Metrics) -> f64| layers.iter().map(|&(layer, runs)| part(layer) * runs as f64).sum();
        let latency = sum(|layer| layer.latency);
        let is_replayed = layers.iter().all(|(layer, _)| layer.replayed_cycles().is_some());
        Some(Self {
            macs: count(|layer| layer.macs),
            padded_macs: count(|layer| layer.padded_macs),
            energy: sum(|layer| layer.energy),
            latency,
            zigzag_latency: sum(|layer| layer.zigzag_latency),
            replayed_cycles: is_replayed.then(|| count(|layer| layer.replayed_cycles().unwrap_or(0))),
            roofline: count(|layer| layer.roofline),
            utilization: count(|layer| layer.ideal_cycles) as f64 / latency,
            area: layers.first()?.0.area,
        })
    }

    pub(crate) fn of_outcomes(layers: &[Outcome<Problem>]) -> Option<Self> {
        Self::of(layers.iter().map(|layer| (&layer.metrics, layer.summary.runs())))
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
