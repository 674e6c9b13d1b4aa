//! Plans without search: first fit and the skyline rule, in several orders. No one order wins.

use std::cmp::Reverse;

use crate::budget::Budget;
use crate::place::engines::first_fit::FirstFit;
use crate::place::engines::skyline;
use crate::place::model::instance::{Instance, Item, Packing};
use crate::place::problem::Buffer;

/// Plans are built side by side only while they hold this many items in all, which bounds their memory.
pub(super) const MOST_ITEMS_AT_ONCE: usize = 1_000_000;
/// First fit takes ten times the skyline rule's time, and several hundred bytes an item.
const MOST_ITEMS_FOR_FIRST_FIT: usize = 500_000;

/// What goes first. Every key falls, and ties go to the later row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// TensorFlow Lite Micro's.
    Size,
    SizeThenLife,
    Life,
    Area,
    Neighbours,
    NeighboursTimesSize,
    Earliest,
    /// Vela's: by the highest load during a buffer's life.
    Urgency,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    FirstFit(Order),
    Skyline(Order),
}

/// What follows the [`quickest`] plan. The quicker and the more often best come first.
pub(super) const RULES: [(&str, Rule); 6] = [
    ("skyline-area", Rule::Skyline(Order::Area)),
    ("fit-size", Rule::FirstFit(Order::Size)),
    ("skyline-neighbours", Rule::Skyline(Order::Neighbours)),
    ("fit-size-life", Rule::FirstFit(Order::SizeThenLife)),
    ("fit-neighbours-size", Rule::FirstFit(Order::NeighboursTimesSize)),
    // It is exact where all sizes are equal.
    ("fit-earliest", Rule::FirstFit(Order::Earliest)),
];

fn sorted_by<K: Ord>(instance: &Instance, key: impl Fn(usize, &Item) -> K) -> Vec<usize> {
    let keyed = instance.items.iter().enumerate().map(|(index, item)| Reverse((key(index, item), index)));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|Reverse((_, index))| index).collect()
}

/// For each item, how many are live at some time with it, itself included and gaps aside.
pub(super) fn neighbour_counts(instance: &Instance) -> Vec<u64> {
    let mut passed = vec![(0, 0); instance.section_count() + 1];
    for item in &instance.items {
        passed[item.first as usize + 1].0 += 1;
        passed[item.end as usize].1 += 1;
    }
    for edge in 1..passed.len() {
        passed[edge] = (passed[edge].0 + passed[edge - 1].0, passed[edge].1 + passed[edge - 1].1);
    }
    instance.items.iter().map(|item| passed[item.end as usize].0 - passed[item.first as usize].1).collect()
}

impl Order {
    pub(super) fn of(self, instance: &Instance) -> Vec<usize> {
        let times_size = |factor: u64, item: &Item| u128::from(factor) * u128::from(item.size);
        match self {
            Self::Size => sorted_by(instance, |_, item| item.size),
            Self::SizeThenLife => sorted_by(instance, |index, item| (item.size, item.life, Reverse(index))),
            Self::Life => sorted_by(instance, |_, item| (item.life, item.size)),
            Self::Area => sorted_by(instance, |_, item| times_size(item.life, item)),
            Self::Earliest => sorted_by(instance, |_, item| (Reverse(item.first), item.size)),
            Self::Neighbours => {
                let counts = neighbour_counts(instance);
                sorted_by(instance, |index, item| (counts[index], item.size))
            }
            Self::NeighboursTimesSize => {
                let counts = neighbour_counts(instance);
                sorted_by(instance, |index, item| {
                    (times_size(counts[index] - 1, item), item.size, Reverse(index))
                })
            }
            Self::Urgency => {
                let urgencies = instance.urgencies();
                sorted_by(instance, |index, item| {
                    (urgencies[index], item.life, Reverse(item.first), item.size, Reverse(index))
                })
            }
        }
    }
}

impl Rule {
    /// If time runs out, the [`quickest`] plan.
    pub(super) fn first_fit(order: Order, instance: &Instance, budget: &Budget) -> Packing {
        Self::FirstFit(order).pack(instance, u64::MAX, budget).unwrap_or_else(|| quickest(instance))
    }

    /// `None` if the peak would pass `most`, or time runs out.
    fn pack(self, instance: &Instance, most: u64, budget: &Budget) -> Option<Packing> {
        match self {
            Self::FirstFit(order) => FirstFit::new(instance).pack(&order.of(instance), most, budget),
            Self::Skyline(order) => {
                skyline::pack(instance, &order.of(instance), most, || !budget.is_out_of_time())
            }
        }
    }
}

/// The plan that is due whatever the time limit. It takes about as long as reading the buffers does.
pub(super) fn quickest(instance: &Instance) -> Packing {
    skyline::pack(instance, &Order::Life.of(instance), u64::MAX, || true).expect("nothing limits it")
}

/// Only first fit uses the room in gaps and under pins.
pub(super) fn is_first_fit_worth_it(instance: &Instance) -> bool {
    instance.len() <= MOST_ITEMS_FOR_FIRST_FIT || instance.has_pins() || instance.has_gaps()
}

/// First fit in the order of these offsets. If they are valid, it puts no item higher.
pub(super) fn following(instance: &Instance, offsets: &[u64], budget: &Budget) -> Packing {
    let order = sorted_by(instance, |index, _| Reverse(offsets[index]));
    FirstFit::new(instance).pack(&order, u64::MAX, budget).unwrap_or_else(|| quickest(instance))
}

/// [`following`], and then the same upside down for as long as that gains.
pub(super) fn polished(instance: &Instance, offsets: &[u64], budget: &Budget) -> Packing {
    let mut best = following(instance, offsets, budget);
    while budget.spend(instance.len() as u64) {
        let from_top = |(item, offset): (&Item, &u64)| best.peak - offset - item.size;
        let flipped: Vec<u64> = instance.items.iter().zip(&best.offsets).map(from_top).collect();
        match following(instance, &flipped, budget) {
            flipped if flipped.peak < best.peak => best = flipped,
            _ => break,
        }
    }
    best
}

/// Plans that start from the hints: one keeps each hint that is clear, one keeps only their order.
fn from_hints(instance: &Instance, buffers: &[Buffer], budget: &Budget) -> Vec<Packing> {
    if instance.items.iter().all(|item| buffers[item.buffer].hint.is_none()) {
        return Vec::new();
    }
    let hint = |item: &Item| buffers[item.buffer].hint.filter(|&hint| hint < 1 << 62);
    let order = sorted_by(instance, |_, item| (hint(item).map(Reverse), item.size));
    let mut first_fit = FirstFit::new(instance);
    let from = |index: usize| hint(&instance.items[index]).unwrap_or(0);
    let kept = first_fit.pack_from(&order, from, i64::MAX as u64, budget);
    kept.into_iter().chain(first_fit.pack(&order, u64::MAX, budget)).collect()
}

/// The best of the rules, or the first that reaches `goal`.
pub(super) fn best(instance: &Instance, buffers: &[Buffer], goal: u64, budget: &Budget) -> Packing {
    improved(instance, first(instance, buffers, goal, budget), goal, budget)
}

/// A plan from the hints if that reaches `goal`, or else the lowest of those and the [`quickest`].
pub(super) fn first(instance: &Instance, buffers: &[Buffer], goal: u64, budget: &Budget) -> Packing {
    let mut hinted = from_hints(instance, buffers, budget);
    if let Some(position) = hinted.iter().position(|packing| packing.peak <= goal) {
        return hinted.swap_remove(position);
    }
    let quickest = quickest(instance);
    let lowest = hinted.into_iter().min_by_key(|packing| packing.peak);
    lowest.filter(|packing| packing.peak <= quickest.peak).unwrap_or(quickest)
}

/// Tries the [`RULES`] until one reaches `goal`.
pub(super) fn improved(instance: &Instance, mut best: Packing, goal: u64, budget: &Budget) -> Packing {
    /// Under this many items a thread costs more than a rule.
    const LEAST_FOR_THREADS: usize = 2000;
    let is_large = instance.len() >= LEAST_FOR_THREADS;
    let at_once = if is_large { (MOST_ITEMS_AT_ONCE / instance.len()).clamp(1, budget.threads()) } else { 1 };
    let is_wanted = |&&(name, rule): &&(&str, Rule)| {
        budget.is_on(name) && (matches!(rule, Rule::Skyline(_)) || is_first_fit_worth_it(instance))
    };
    let rules: Vec<Rule> = RULES.iter().filter(is_wanted).map(|&(_, rule)| rule).collect();
    for rules in rules.chunks(at_once) {
        if best.peak <= goal || (is_large && budget.is_out_of_time()) {
            break;
        }
        let most = best.peak - 1;
        let packings = budget.parallel(rules.len(), |rule, budget| rules[rule].pack(instance, most, budget));
        for packing in packings.into_iter().flatten() {
            if packing.peak < best.peak && best.peak > goal {
                best = packing;
            }
        }
    }
    best
}
