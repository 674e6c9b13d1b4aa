//! Prices every layout of every grid and transport, up to the numbering of ranks.

use super::cyclic;
use super::open::{OpenScenarios, best_ns_of};
use crate::Error;
use crate::budget::Meter;
use crate::critical_path::model::choices::Layout;
use crate::critical_path::model::price::NS_PER_S;
use crate::critical_path::problem::Problem;
use crate::critical_path::scenario::{Owners, Scenario};
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;

/// Pricing this many blocks counts as one node, so that the clock is read often enough.
const BLOCKS_PER_NODE: usize = 256;

/// A map from items to labels in which the labels first appear in order.
struct Labelling {
    labels: Vec<u32>,
    choices: u32,
}

impl Labelling {
    /// Steps to the next map. After the last one it returns to the first, and says false.
    fn advance(&mut self) -> bool {
        let (mut used, mut raisable) = (0, None);
        for (item, &label) in self.labels.iter().enumerate() {
            if label < used && label + 1 < self.choices {
                raisable = Some(item);
            }
            used = used.max(label + 1);
        }
        self.labels[raisable.map_or(0, |item| item + 1)..].fill(0);
        raisable.map(|item| self.labels[item] += 1).is_some()
    }

    /// At least `choices^items / choices!` maps exist.
    fn least_log10_count(&self) -> f64 {
        let choices = self.choices.min(self.labels.len() as u32);
        let renumberings: f64 = (1..=choices).map(|factor| f64::from(factor).log10()).sum();
        self.labels.len() as f64 * f64::from(choices).log10() - renumberings
    }
}

/// The process rows and the process columns; or the blocks' ranks, and nothing.
struct Layouts([Labelling; 2]);

impl Layouts {
    fn new(scenario: &Scenario) -> Self {
        let Scenario { graph, grid, .. } = scenario;
        let shape = match scenario.is_free() {
            true => [(graph.lead_blocks().count(), grid.ranks()), (1, 1)],
            false => [(graph.lead_count(), grid.rows), (graph.lead_count(), grid.cols)],
        };
        Self(shape.map(|(items, choices)| Labelling { labels: vec![0; items], choices }))
    }

    fn owners(&self, scenario: &Scenario) -> Owners {
        let [first, second] = &self.0;
        match scenario.is_free() {
            true => scenario.owners_of_leads(first.labels.iter().copied()),
            false => scenario.owners_by(|node| first.labels[node], |node| second.labels[node]),
        }
    }
}

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let problem = run.problem();
    if problem.layout == Layout::Cyclic {
        return cyclic::enumerate(run);
    }
    // For a plan and a bound in case the budget ends first. Nothing below is pruned by them.
    OpenScenarios::new(run)?;
    let (graph, grids) = (problem.graph()?, problem.processes.grids());
    let on = |&grid| Scenario { problem, graph, grid, transport: &problem.transports[0] };
    let mut meter = run.budget().meter();
    match grids.iter().map(on).find(|scenario| !price_all(run, scenario, &mut meter)) {
        None => run.prove_optimal(Evidence::Enumeration),
        Some(unfinished) => {
            let digits: f64 = Layouts::new(&unfinished).0.iter().map(Labelling::least_log10_count).sum();
            let (grid, digits) = (unfinished.grid, digits.floor());
            run.note_unfinished_enumeration(format_args!("at least 10^{digits} layouts on the {grid} grid"));
        }
    }
    Ok(())
}

/// Tries all transports on the scenario's grid, and says whether it came to the end.
fn price_all(run: &Run<Problem>, scenario: &Scenario, meter: &mut Meter) -> bool {
    let problem = scenario.problem;
    let (mut layouts, mut best_ns) = (Layouts::new(scenario), best_ns_of(run));
    while meter.tick_by(scenario.graph.blocks().len().div_ceil(BLOCKS_PER_NODE) as u64) {
        let owners = layouts.owners(scenario);
        let traffic = scenario.traffic(&owners);
        for transport in &problem.transports {
            let total_ns = traffic.times(transport).total_s(problem.total) * NS_PER_S;
            if total_ns < best_ns {
                best_ns = total_ns;
                run.offer(Scenario { transport, ..*scenario }.plan(&owners));
            }
        }
        if !layouts.0.iter_mut().any(Labelling::advance) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::Labelling;

    #[test]
    fn labellings_are_the_partitions_into_few_enough_parts() {
        for (choices, partitions) in [(1, 1), (2, 16), (3, 41), (9, 52)] {
            let mut labelling = Labelling { labels: vec![0; 5], choices };
            assert!(labelling.least_log10_count() <= f64::from(partitions).log10() + 1e-9);
            assert_eq!(
                1 + std::iter::from_fn(|| labelling.advance().then_some(())).count() as u32,
                partitions
            );
        }
    }
}
