//! The strategy that shakes the best plan where its chains of buffers are longest.

use rand_chacha::ChaCha8Rng;

use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::chains::order::Chains;

pub(super) struct Repair {
    rng: ChaCha8Rng,
    chains: Option<Chains>,
}

impl Repair {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        Self { rng, chains: None }
    }
}

impl Strategy for Repair {
    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        self.chains.take_if(|chains| chains.peak() > task.best.peak);
        let chains = self.chains.get_or_insert_with(|| Chains::of(task.instance, task.best));
        while budget.spend(chains.take_work()) && chains.peak() > task.goal {
            chains.shake(&mut self.rng);
        }
        (chains.peak() < task.best.peak).then(|| Finding::Packing(chains.packing()))
    }
}
