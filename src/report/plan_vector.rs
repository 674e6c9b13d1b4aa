//! The parts of a network's report on the operators that are not products.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Cell, Page, Table, cells, figure};
use crate::plan::Metrics;

/// Types that the line beside the totals names.
const MOST_NAMED_TYPES: usize = 6;

fn listed(counts: &BTreeMap<String, usize>) -> String {
    let named = counts.iter().sorted_by_key(|&(_, count)| std::cmp::Reverse(count)).take(MOST_NAMED_TYPES);
    let more = if counts.len() > MOST_NAMED_TYPES { " and others" } else { "" };
    format!("{}{more}", named.map(|(kind, count)| format!("{count} {kind}")).join(", "))
}

/// The facts that stand beside the totals: what those leave out, and the MACs that a mask discards.
pub(super) fn add_omissions(page: &mut Page, metrics: &Metrics) {
    if metrics.masked_macs > 0 {
        let share = figure::percent(metrics.masked_macs as f64 / metrics.macs as f64);
        page.fact("masked", format_args!("{share} of the MACs, which are costed all the same"));
    }
    if !metrics.products_left_out.is_empty() {
        page.fact("PRODUCTS LEFT OUT", format_args!("those inside {}", listed(&metrics.products_left_out)));
    }
    if !metrics.uncosted.is_empty() {
        page.fact("not costed", listed(&metrics.uncosted));
    }
}

/// Their costs by type, the slowest first. Adds nothing if there are none.
pub(super) fn add(page: &mut Page, metrics: &Metrics) {
    if metrics.vector_cycles == 0.0 {
        return;
    }
    let mut table = Table::new(["type", "count", "cycles", "energy", "of the latency"]);
    let share = |cycles: f64| Cell::percent(cycles / metrics.latency);
    let costly = metrics.vector_operators.iter().filter(|(_, costs)| costs.cycles > 0.0);
    for (kind, costs) in costly.sorted_by(|a, b| b.1.cycles.total_cmp(&a.1.cycles)) {
        table.row(cells![kind, costs.count, costs.cycles, Cell::energy(costs.energy), share(costs.cycles)]);
    }
    table.total(cells![
        "total",
        "",
        metrics.vector_cycles,
        Cell::energy(metrics.vector_energy),
        share(metrics.vector_cycles)
    ]);
    page.heading("Vector operators, biases and scales").table(table);
}
