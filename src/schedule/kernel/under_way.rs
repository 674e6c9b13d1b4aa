//! The memory accesses that may be under way where a block starts, over all paths that lead there.

use std::collections::{BTreeMap, BTreeSet};

use crate::schedule::model::instruction::{Counter, Instruction, PerCounter};
use crate::schedule::model::listing::{Effect, Entry, Kind, Label, Listing, Statement};
use crate::schedule::model::register::Register;
use crate::schedule::model::traits::Trait;

/// Counts and ages stop here, above every count that a wait can name.
const MANY: u32 = 255;

/// One counter's accesses. The age of one is the least number of younger ones on any path.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Accesses {
    /// By register: the age and the statement of the youngest load of it.
    pub(super) loads: BTreeMap<Register, (u32, usize)>,
    /// The age of the youngest that a later access may have to follow: a store, a flag, a load into LDS.
    pub(super) signal_age: Option<u32>,
    /// How many there are at most.
    count: u32,
    /// Whether one may finish out of order.
    pub(super) is_unordered: bool,
    pub(super) has_flat: bool,
    /// Whether code that is not seen may have left any.
    pub(super) is_unknown: bool,
}

pub(super) type State = PerCounter<Accesses>;

impl Accesses {
    /// The youngest access that has surely finished. The last one before the block has the number -1.
    pub(super) fn finished(&self) -> i64 {
        if self.count < MANY { -1 - i64::from(self.count) } else { i64::MIN }
    }

    fn forget(&mut self) {
        (self.is_unknown, self.count) = (true, MANY);
    }

    fn wait(&mut self, count: u32) {
        if count == 0 {
            *self = Self::default();
        } else if !self.is_unordered {
            self.loads.retain(|_, (age, _)| *age < count);
            self.signal_age.take_if(|age| *age >= count);
            self.count = self.count.min(count);
        }
    }

    fn issue(&mut self, counter: Counter, instruction: &Instruction, statement: usize) {
        let ages = self.loads.values_mut().map(|(age, _)| age);
        ages.chain(&mut self.signal_age).chain([&mut self.count]).for_each(|age| *age = MANY.min(*age + 1));
        self.loads.extend(instruction.defs.iter().map(|register| (register.clone(), (0, statement))));
        if instruction.plain_counter() != Some(counter) {
            self.signal_age = Some(0);
        }
        self.is_unordered |= instruction.finishes_out_of_order();
        self.has_flat |= instruction.joins().len() > 1;
    }

    fn merge(&mut self, other: &Self) {
        for (register, &load) in &other.loads {
            self.loads.entry(register.clone()).and_modify(|known| *known = load.min(*known)).or_insert(load);
        }
        self.signal_age = self.signal_age.into_iter().chain(other.signal_age).min();
        self.count = self.count.max(other.count);
        self.is_unordered |= other.is_unordered;
        self.has_flat |= other.has_flat;
        self.is_unknown |= other.is_unknown;
    }
}

fn unknown() -> State {
    let mut state = State::default();
    Counter::MEMORY.into_iter().for_each(|counter| state[counter].forget());
    state
}

fn pass(state: &mut State, index: usize, statement: &Statement) {
    for counter in Counter::MEMORY {
        let accesses = &mut state[counter];
        match &statement.kind {
            Kind::Wait(counts) => counts[counter].into_iter().for_each(|count| accesses.wait(count)),
            Kind::Instruction(one) if one.joins().contains(&counter) => accesses.issue(counter, one, index),
            // A wait may be for it, although it makes no access older.
            Kind::Instruction(one) if counter == Counter::Vm && one.traits.has(Trait::Cache) => {
                (accesses.count, accesses.signal_age) = (MANY.min(accesses.count + 1), Some(0));
            }
            _ if statement.effect() == Effect::Anything => accesses.forget(),
            _ => {}
        }
    }
}

/// The state at the file's start and at each label that starts a block, if control can reach it.
pub(crate) struct UnderWay(BTreeMap<usize, State>);

impl UnderWay {
    pub(crate) fn new(listing: &Listing) -> Self {
        let mut states = BTreeMap::new();
        for (index, statement) in listing.statements.iter().enumerate() {
            match statement.label().and_then(|label| label.entry) {
                Some(Entry::Kernel) => _ = states.insert(index, State::default()),
                entry if entry.is_some() || index == 0 => _ = states.insert(index, unknown()),
                _ => {}
            }
        }
        let mut changed: BTreeSet<_> = states.keys().copied().collect();
        while let Some(start) = changed.pop_first() {
            let mut state = states[&start].clone();
            let mut next = Some(start);
            while let Some(index) = next.take() {
                pass(&mut state, index, &listing.statements[index]);
                for successor in listing.successors(index) {
                    if !listing.statements[successor].label().is_some_and(Label::starts_block) {
                        next = Some(successor);
                        continue;
                    }
                    let mut merged = states.get(&successor).unwrap_or(&state).clone();
                    Counter::MEMORY.into_iter().for_each(|counter| merged[counter].merge(&state[counter]));
                    if states.get(&successor) != Some(&merged) {
                        states.insert(successor, merged);
                        changed.insert(successor);
                    }
                }
            }
        }
        Self(states)
    }

    /// Before a statement. Of one that no path seems to reach, nothing is known.
    pub(super) fn before(&self, listing: &Listing, statement: usize) -> State {
        let nearest = self.0.range(..=statement).next_back();
        let leads_here = |(start, _): &(&usize, _)| {
            listing.statements[*start + 1..=statement].iter().all(|one| one.falls_in)
        };
        let Some((&start, state)) = nearest.filter(leads_here) else { return unknown() };
        let mut state = state.clone();
        (start..statement).for_each(|index| pass(&mut state, index, &listing.statements[index]));
        state
    }
}
