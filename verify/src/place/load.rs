//! The rule `load`: the fullest moment, with the padding that alignment forces.

use std::collections::{BTreeMap, BTreeSet};

use num_integer::Integer;

use super::family::{Family, events};
use crate::budget::Budget;
use crate::finding::Checked;

/// Any step gives a bound, so leaving some out only weakens it.
const MOST_STEPS: usize = 64;

/// No plan has a lower peak. It stops looking once it reaches `target`.
pub(super) fn bound(families: &[Family], target: u64, budget: &Budget) -> Checked<u64> {
    let mut bound = families.iter().map(|family| family.pin.unwrap_or(0) + family.size).max().unwrap_or(0);
    let events = events(families);
    let mut steps = BTreeSet::from([1]);
    for step in
        events.iter().map(|&(.., family, block)| families[family].step(block)).filter(|&step| step > 0)
    {
        if steps.len() < MOST_STEPS && steps.insert(step) {
            steps.extend(steps.clone().iter().map(|other| other.gcd(&step)));
        }
    }
    for step in steps {
        if bound >= target {
            break;
        }
        budget.spend(4 * events.len())?;
        let (mut filled, mut paddings) = (0_u128, BTreeMap::<u64, usize>::new());
        for &(_, is_start, family, block) in &events {
            if !families[family].step(block).is_multiple_of(step) {
                continue;
            }
            let rounded = block.bytes().next_multiple_of(step);
            let count = paddings.entry(rounded - block.bytes()).or_default();
            if is_start {
                (filled, *count) = (filled + u128::from(rounded), *count + 1);
                let top_padding = paddings.last_key_value().map_or(0, |(&padding, _)| padding);
                bound = bound.max((filled - u128::from(top_padding)).try_into().unwrap_or(u64::MAX));
            } else {
                (filled, *count) = (filled - u128::from(rounded), *count - 1);
                if *count == 0 {
                    paddings.remove(&(rounded - block.bytes()));
                }
            }
        }
    }
    Ok(bound)
}
