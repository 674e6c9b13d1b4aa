//! What a result tells its reader beside the figures.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::outcome::Outcome;
use super::problem::{Fuse, Operators};

fn listed(counts: &BTreeMap<String, usize>) -> String {
    counts.iter().map(|(kind, count)| format!("{count} {kind}")).join(", ")
}

pub(super) fn of(outcome: &Outcome) -> Vec<String> {
    let (network, mut notes) = (&outcome.problem, Vec::new());
    let Some(metrics) = &outcome.metrics else { return notes };
    for top in metrics.memories.iter().filter(|top| !top.fits) {
        notes.push(format!(
            "the network does not fit: the memory {} has {} bytes, and would need {}",
            top.memory, top.capacity_bytes, top.needed_bytes
        ));
    }
    if let Some(frugal) = outcome.details.with_slack {
        let percent = (100.0 * (1.0 - frugal.energy / metrics.energy)).floor();
        notes.push(format!(
            "--slack 1 saves at least {percent}% of the energy for at most 1% more cycles: a plan of {} \
             cycles takes {:.0} pJ",
            frugal.latency, frugal.energy
        ));
    }
    match metrics.uncosted.values().sum::<usize>() {
        0 => {}
        1 => notes.push(format!("1 operator is not costed: {}", listed(&metrics.uncosted))),
        count => notes.push(format!("{count} operators are not costed: {}", listed(&metrics.uncosted))),
    }
    if network.fuse != Fuse::None && metrics.keep_memory.is_none() {
        notes.push(
            "nothing stays on chip between layers: no memory below the top holds both I1 and O and serves \
             every axis"
                .into(),
        );
    }
    let has_arithmetic = network.operators == Operators::All && !metrics.vector_operators.is_empty();
    match &network.hardware().vector_unit {
        None if has_arithmetic => notes.push(
            "the hardware has no `vector_unit`, so operators that are not products cost only their traffic"
                .into(),
        ),
        None => {}
        Some(unit) => {
            let types = || network.graph.operators.iter().map(|operator| &operator.operator_type);
            let unused = unit.passes.keys().filter(|name| !types().any(|it| it.eq_ignore_ascii_case(name)));
            let unused = unused.format(", ").to_string();
            if !unused.is_empty() {
                notes.push(format!("the vector unit's passes name types that no operator has: {unused}"));
            }
        }
    }
    notes
}
