//! What each instruction must wait for, whatever the order. `docs/design/schedule-blocks.md` has the rules.
//!
//! Each counter's accesses are numbered from 0; those before the block are negative. Some *events* are
//! proved over only by a wait for 0: an access that may finish out of order, a cache operation, and
//! whatever unseen code has left. They are numbered from 1.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::under_way::State;
use crate::schedule::model::block::{Cause, Edge};
use crate::schedule::model::instruction::{Class, Counter, Instruction, PerCounter};
use crate::schedule::model::register::{Register, Special};
use crate::schedule::model::traits::Trait;

/// What must be over on one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Need {
    /// The number of the youngest access.
    pub(super) access: i64,
    /// The number of the youngest event; 0 for none.
    pub(super) event: u32,
    /// The statement of the load whose register is needed, if that is the reason.
    pub(super) load: Option<usize>,
}

impl Default for Need {
    fn default() -> Self {
        Self { access: i64::MIN, event: 0, load: None }
    }
}

impl Need {
    fn and(self, other: Self) -> Self {
        let younger = if other.access > self.access { other } else { self };
        Self { event: self.event.max(other.event), ..younger }
    }
}

/// How far one counter has come along some order.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    accesses: i64,
    events: u32,
    /// What the waits so far have seen to.
    over: Need,
    is_vm: bool,
}

impl Progress {
    pub(super) fn at_entry(entry: &State) -> PerCounter<Self> {
        let mut progress = PerCounter::<Self>::default();
        for counter in Counter::MEMORY {
            let accesses = &entry[counter];
            progress[counter] = Self {
                accesses: 0,
                events: u32::from(accesses.is_unordered || accesses.is_unknown),
                over: Need { access: accesses.finished(), ..Need::default() },
                is_vm: counter == Counter::Vm,
            };
        }
        progress
    }

    /// What a wait for this count sees to.
    fn covered_by(&self, count: u32) -> Need {
        Need {
            access: self.accesses - 1 - i64::from(count),
            event: if count == 0 { self.events } else { 0 },
            load: None,
        }
    }

    pub(super) fn lacks_event(&self, need: Need) -> bool {
        need.event > self.over.event
    }

    fn lacks(&self, need: Need) -> bool {
        self.lacks_event(need) || need.access > self.over.access
    }

    /// The loosest count that meets the need, unless it is met. No count is above `most`.
    pub(crate) fn count_for(&self, need: Need, most: u32) -> Option<u32> {
        if self.lacks_event(need) {
            return Some(0);
        }
        (need.access > self.over.access).then(|| (self.accesses - 1 - need.access).min(most.into()) as u32)
    }

    pub(crate) fn wait(&mut self, count: u32) {
        self.over = self.over.and(self.covered_by(count));
    }

    /// The block's own accesses that no wait has seen to.
    pub(crate) fn length(&self) -> u32 {
        (self.accesses - 1 - self.over.access.max(-1)) as u32
    }

    pub(crate) fn issue(&mut self, instruction: &Instruction) {
        let joins = instruction.joins().contains(if self.is_vm { &Counter::Vm } else { &Counter::Lgkm });
        self.accesses += i64::from(joins);
        self.events += u32::from(
            joins && instruction.finishes_out_of_order()
                || self.is_vm && instruction.traits.has(Trait::Cache),
        );
    }
}

/// The needs of a block, and the accesses that they number.
#[derive(Debug)]
pub(crate) struct Needs {
    /// For each instruction, and then for the block's end.
    pub(crate) of: Vec<PerCounter<Need>>,
    pub(crate) at_entry: PerCounter<Progress>,
    /// The instruction of each access.
    accesses: PerCounter<Vec<usize>>,
    /// The numbers of the accesses of each class, since classes differ in latency.
    by_class: PerCounter<Vec<Vec<i64>>>,
    is_loop: bool,
}

impl Needs {
    /// Adds the edges that the waits call for.
    pub(super) fn new(body: &Body, entry: &State, edges: &mut Vec<Edge>) -> Self {
        let mut needs = Self {
            of: vec![PerCounter::default(); body.len() + 1],
            at_entry: Progress::at_entry(entry),
            accesses: PerCounter::default(),
            by_class: PerCounter::default(),
            is_loop: body.is_loop,
        };
        for counter in Counter::MEMORY {
            let accesses =
                body.instructions.iter().positions(|one| one.joins().contains(&counter)).collect_vec();
            let class_of = |number: &i64| body.instructions[accesses[*number as usize]].class;
            let classes: Vec<Class> =
                (0..accesses.len() as i64).map(|number| class_of(&number)).unique().collect();
            let of_class =
                |class| (0..accesses.len() as i64).filter(|number| class_of(number) == class).collect();
            needs.by_class[counter] = classes.into_iter().map(of_class).collect();
            needs.accesses[counter] = accesses;
            needs.find(body, entry, counter);
        }
        needs.fix_waits_for_zero(body, entry, edges);
        for (to, counter) in (0..body.len()).cartesian_product(Counter::MEMORY) {
            let need = needs.of[to][counter];
            if needs.at_entry[counter].lacks(need) {
                edges.extend(needs.edges_from(counter, need.access, to));
            }
        }
        needs
    }

    /// Takes each need from the instruction's registers, and from what the input's waits had seen to.
    fn find(&mut self, body: &Body, entry: &State, counter: Counter) {
        let entry = &entry[counter];
        let load_need = |access: i64, statement: usize| Need { access, event: 0, load: Some(statement) };
        let mut loads: FxHashMap<&Register, Need> = entry
            .loads
            .iter()
            .map(|(register, &(age, statement))| (register, load_need(-1 - i64::from(age), statement)))
            .collect();
        let mut written = FxHashSet::default();
        // The accesses that a later one of the same kind may have to follow.
        let mut signals = Vec::new();
        let entry_signal =
            if entry.is_unknown { Some(-1) } else { entry.signal_age.map(|age| -1 - i64::from(age)) };
        let (mut progress, mut done) = (self.at_entry[counter], Need::default());
        // For each cache operation, the number of the access after it.
        let mut caches = Vec::new();

        for (index, gap) in body.gaps.iter().enumerate() {
            if let Some(count) = gap.wait[counter] {
                // A wait that just reaches a cache operation names no access, so it becomes one for 0.
                let is_for_cache = caches.binary_search(&(progress.accesses - i64::from(count))).is_ok();
                done = done.and(progress.covered_by(if is_for_cache { 0 } else { count }));
            }
            let Some(instruction) = body.instructions.get(index) else {
                self.of[index][counter] = done;
                break;
            };
            let mut need = Need::default();
            for register in instruction.reads() {
                need = need.and(loads.get(register).copied().unwrap_or_default());
            }
            // Vector loads write their registers in order, so one need not wait to overwrite another's.
            let overwrites_in_order =
                counter == Counter::Vm && instruction.loads_in_order() && !entry.has_flat;
            for load in instruction.defs.iter().filter_map(|register| loads.get(register)) {
                let is_flat = || {
                    load.access >= 0
                        && !body.instructions[self.accesses[counter][load.access as usize]].loads_in_order()
                };
                if !overwrites_in_order || is_flat() {
                    need = need.and(*load);
                }
            }
            let may_be_loaded =
                |register: &Register| can_be_loaded(register, counter) && !written.contains(register);
            let meets_unknown =
                entry.is_unknown && instruction.reads().chain(instruction.defs.iter()).any(may_be_loaded);
            if meets_unknown || instruction.traits.has(Trait::Synchronises) {
                need = need.and(done);
            } else if instruction.plain_counter() == Some(counter) {
                let own = signals[..signals.partition_point(|&signal| signal <= done.access)].last().copied();
                let signal = own.or(entry_signal.map(|signal| signal.min(done.access)));
                need = need.and(Need { access: signal.unwrap_or(i64::MIN), ..done });
            } else if !instruction.joins().is_empty() {
                need = need.and(done);
            }
            self.of[index][counter] = need;

            if instruction.joins().contains(&counter) {
                let need = load_need(progress.accesses, body.statements[index]);
                loads.extend(instruction.defs.iter().map(|register| (register, need)));
                // To wait for the access after a cache operation is to wait for that.
                let is_signal =
                    instruction.plain_counter() != Some(counter) || caches.last() == Some(&progress.accesses);
                signals.extend(is_signal.then_some(progress.accesses));
            } else if counter == Counter::Vm && instruction.traits.has(Trait::Cache) {
                caches.push(progress.accesses);
            }
            written.extend(instruction.defs.iter());
            progress.issue(instruction);
        }
    }

    /// A wait for 0 also waits for every access that happens to be before it. So that its cost does not
    /// depend on the order, the input's first instruction that needs it stays before the next access,
    /// and all who share it need all that it covers. Likewise the first to need a looser wait stays
    /// before the next access that would make it a wait for 0.
    fn fix_waits_for_zero(&mut self, body: &Body, entry: &State, edges: &mut Vec<Edge>) {
        let mut progress = self.at_entry;
        let mut is_unordered =
            PerCounter { vm: entry.vm.is_unordered, lgkm: entry.lgkm.is_unordered, exp: false };
        let mut has_flat = entry.vm.has_flat || entry.lgkm.has_flat;
        // Each wait for 0, with the access after which no looser wait could have served.
        let mut drains = PerCounter::<Vec<(i64, Need)>>::default();
        let unordered = |counter: Counter| -> Vec<_> {
            self.accesses[counter]
                .iter()
                .copied()
                .filter(|&one| body.instructions[one].finishes_out_of_order())
                .collect()
        };
        let unordered =
            PerCounter { vm: unordered(Counter::Vm), lgkm: unordered(Counter::Lgkm), exp: Vec::new() };

        for (index, needs) in self.of.iter_mut().enumerate() {
            // LLVM trusts neither counter while a flat access is under way on one.
            let drains_both =
                has_flat && Counter::MEMORY.iter().any(|&counter| progress[counter].lacks(needs[counter]));
            has_flat &= !drains_both;
            for counter in Counter::MEMORY {
                let (need, progress, drains) =
                    (&mut needs[counter], &mut progress[counter], &mut drains[counter]);
                let mut stay_before = |later: &[usize]| {
                    let next =
                        later.get(later.partition_point(|&one| one < index)).filter(|&&next| next != index);
                    edges.extend(next.map(|&next| Edge::new(index, next, Cause::Memory)));
                };
                let is_open = progress.lacks(*need);
                let only_zero_serves = drains_both || is_unordered[counter];
                if drains_both || is_open && (only_zero_serves || progress.lacks_event(*need)) {
                    *need = Need { load: need.load, ..progress.covered_by(0) };
                    drains.push((if only_zero_serves { progress.over.access } else { need.access }, *need));
                    stay_before(&self.accesses[counter]);
                    is_unordered[counter] = false;
                } else if is_open {
                    stay_before(&unordered[counter]);
                } else {
                    let by_event = drains
                        .get(drains.partition_point(|(_, drain)| drain.event < need.event))
                        .filter(|_| need.event > 0);
                    let by_access =
                        drains.get(drains.partition_point(|(_, drain)| drain.access < need.access));
                    let shared =
                        by_event.into_iter().chain(by_access.filter(|(after, _)| need.access > *after));
                    *need =
                        Need { load: need.load, ..shared.fold(*need, |need, &(_, drain)| need.and(drain)) };
                }
                progress.over = progress.over.and(*need);
            }
            if let Some(instruction) = body.instructions.get(index) {
                Counter::MEMORY.into_iter().for_each(|counter| progress[counter].issue(instruction));
                instruction
                    .joins()
                    .iter()
                    .for_each(|&counter| is_unordered[counter] |= instruction.finishes_out_of_order());
                has_flat |= instruction.joins().len() > 1;
            }
        }
    }

    /// The instruction of an access, and how many trips ago it issued. `None` if it is outside the block.
    pub(super) fn instruction_of(&self, counter: Counter, access: i64) -> Option<(usize, u32)> {
        let per_trip = self.accesses[counter].len() as i64;
        let is_inside = per_trip > 0 && access > i64::MIN && (access >= 0 || self.is_loop);
        is_inside.then(|| {
            (
                self.accesses[counter][access.rem_euclid(per_trip) as usize],
                -access.div_euclid(per_trip) as u32,
            )
        })
    }

    /// The edges that make `to` wait for this access and all before it.
    fn edges_from(&self, counter: Counter, access: i64, to: usize) -> impl Iterator<Item = Edge> {
        let per_trip = self.accesses[counter].len() as i64;
        self.by_class[counter].iter().filter_map(move |numbers| {
            let within = access.rem_euclid(per_trip);
            let earlier = numbers[..numbers.partition_point(|&number| number <= within)].last().copied();
            let youngest = earlier.unwrap_or(numbers[numbers.len() - 1] - per_trip);
            let (from, trips) = self.instruction_of(counter, access - within + youngest)?;
            Some(Edge { trips, ..Edge::new(from, to, Cause::Wait) })
        })
    }

    /// What the input's own waits and nops cost.
    pub(super) fn input_edges(&self, body: &Body) -> Vec<Edge> {
        let (mut edges, mut progress) = (Vec::new(), self.at_entry);
        for (to, (instruction, gap)) in body.instructions.iter().zip(&body.gaps).enumerate() {
            for counter in Counter::MEMORY {
                if let Some(count) = gap.wait[counter] {
                    let waits = self.edges_from(counter, progress[counter].covered_by(count).access, to);
                    edges.extend(waits.map(|edge| Edge { slots: gap.nops_after_wait, ..edge }));
                }
                progress[counter].issue(instruction);
            }
            if gap.nops > 0 && (to > 0 || body.is_loop) {
                let from = (to + body.len() - 1) % body.len();
                edges.push(Edge {
                    slots: gap.nops,
                    trips: u32::from(to == 0),
                    ..Edge::new(from, to, Cause::Order)
                });
            }
        }
        edges
    }
}

/// Whether an access on this counter could write the register.
fn can_be_loaded(register: &Register, counter: Counter) -> bool {
    match register {
        Register::Vector(_) | Register::Accumulator(_) => true,
        Register::Scalar(_) | Register::Named(_) | Register::Special(Special::Vcc) => {
            counter == Counter::Lgkm
        }
        Register::Special(_) => false,
    }
}
