//! The strategy that joins buffers into blocks, of which there may be far fewer, and searches over those:
//! first at the goal, then in dives that widen the capacity as they must.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::blocks::Blocks;
use super::strategy::{Finding, Strategy, Task};
use crate::budget::Budget;
use crate::place::engines::answer::Answer;
use crate::place::engines::greedy;
use crate::place::engines::valley::dive::Dive;
use crate::place::engines::valley::space::Space;
use crate::place::engines::valley::tree::Search;

/// The work of a search at the goal, for each block.
const PROBE_WORK_PER_BLOCK: u64 = 100;
/// Such a search seldom ends among many blocks, unless the joins have left at most this share of the buffers.
const MOST_PROBED_BLOCKS: usize = 500;
const MOST_PROBED_SHARE: f64 = 0.5;

/// In backtracks. Later dives are slower and tighter.
const FIRST_PATIENCE: u64 = 25;
const PATIENCE_PER_DIVE: u64 = 5;
/// Ten times as many follow a joining that gained little, since the next will gain no more.
const DIVES_PER_ATTEMPT: u64 = 2;

/// One way to join the buffers, and the dive over its blocks.
struct Attempt {
    blocks: Blocks,
    space: Arc<Space>,
    is_probed: bool,
    dives: u64,
    dive: Option<Dive>,
}

pub(super) struct Coarse {
    rng: ChaCha8Rng,
    attempts: usize,
    dives: u64,
    current: Option<Attempt>,
}

impl Coarse {
    pub(super) fn new(rng: ChaCha8Rng) -> Self {
        Self { rng, attempts: 0, dives: 0, current: None }
    }
}

impl Strategy for Coarse {
    fn work_per_item(&self) -> u64 {
        if self.current.is_none() { 60 } else { 0 }
    }

    fn take_turn(&mut self, task: &Task, budget: &Budget) -> Option<Finding> {
        let rng = ChaCha8Rng::seed_from_u64(self.rng.random());
        let answer = match &mut self.current {
            None => {
                let blocks = Blocks::new(task.instance, self.attempts, &mut self.rng, budget);
                let instance = blocks.instance();
                let Some(space) = Space::new(&instance, budget).map(Arc::new) else {
                    return Some(Finding::Done);
                };
                self.attempts += 1;
                let is_probed = instance.len() <= MOST_PROBED_BLOCKS
                    || instance.len() as f64 <= MOST_PROBED_SHARE * task.instance.len() as f64;
                self.current =
                    Some(Attempt { blocks, space: space.clone(), is_probed, dives: 0, dive: None });
                if !is_probed {
                    return None;
                }
                Search::new(space, task.goal, rng)
                    .run(&budget.with_work_cap(PROBE_WORK_PER_BLOCK * instance.len() as u64))
            }
            Some(attempt) => {
                let patience = FIRST_PATIENCE + PATIENCE_PER_DIVE * self.dives;
                let dive = attempt.dive.get_or_insert_with(|| {
                    Dive::new(attempt.space.clone(), task.goal, patience, self.dives, rng)
                });
                // Compacting a dive's plan gains a little, so one just above the best is still of use.
                let answer = dive.run(task.best.peak.saturating_add(task.best.peak / 50), budget);
                if !matches!(answer, Answer::Paused) {
                    (attempt.dive, attempt.dives, self.dives) = (None, attempt.dives + 1, self.dives + 1);
                }
                answer
            }
        };
        let attempt = self.current.as_ref()?;
        let packing = match answer {
            Answer::Fits(found) => {
                Some(greedy::polished(task.instance, &attempt.blocks.offsets(&found.offsets), budget))
            }
            _ => None,
        };
        if attempt.dives >= DIVES_PER_ATTEMPT * if attempt.is_probed { 1 } else { 10 } {
            self.current = None;
        }
        packing.filter(|packing| packing.peak < task.best.peak).map(Finding::Packing)
    }
}
