//! rocRoller's five schedulers on a block. The candidates are the instructions that are ready.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::seq::IndexedRandom;

use super::context::Context;
use super::timer::Timer;
use crate::Error;
use crate::budget::Budget;
use crate::driver::run::Run;
use crate::schedule::bound::block::Windows;
use crate::schedule::engines::gap::gap;
use crate::schedule::kernel::needs::Progress;
use crate::schedule::model::instruction::{Class, Counter, Instruction, PerCounter};
use crate::schedule::model::peek::Peek;
use crate::schedule::model::rules::{self, CostFunction, Scheduler};
use crate::schedule::problem::{Choice, Pairing, Problem, Ranked};

/// Only the first so many that are ready compete, so that a rule takes linear time.
const MOST_CANDIDATES: usize = 256;
/// Peeks between two looks at the clock. A rule with fewer always finishes.
const PEEKS_PER_POLL: usize = 1 << 19;
/// The part of the time that the rules may take which are only reported.
const REPORT_SHARE: f64 = 0.15;
/// Rankings hold up to one entry per candidate and choice.
const MOST_EXPLAINED: usize = 20_000;
const RANDOM_STREAM: u64 = 0;
const LIST: (Scheduler, CostFunction) = (Scheduler::Priority, CostFunction::List);

/// What does not change while a rule is followed.
struct Rules<'a> {
    problem: &'a Problem,
    context: &'a Context<'a>,
    instructions: Vec<&'a Instruction>,
    resources: Vec<Option<usize>>,
    /// By instruction: the earlier ones that it needs slots after, and how many.
    hazards: Vec<Vec<(usize, u32)>>,
    /// Those at the lower bound, so that the list rule knows what later trips wait for.
    windows: Windows,
    addresses: Vec<(usize, usize)>,
}

/// An order as it grows.
struct Partial {
    order: Vec<usize>,
    /// By instruction: when its data is ready or, once it has issued, when it did.
    times: Vec<u32>,
    /// By instruction that has issued: its place among instructions and nops.
    slots: Vec<u32>,
    next_cycle: u32,
    next_slot: u32,
    /// By resource: when each user so far leaves it.
    releases: Vec<Vec<u32>>,
    counters: PerCounter<Progress>,
}

impl<'a> Rules<'a> {
    fn new(run: &Run<'a, Problem>, context: &'a Context) -> Self {
        let problem = run.problem();
        let mut hazards = vec![Vec::new(); context.graph.len()];
        for edge in context.block.edges.iter().filter(|edge| edge.counts_slots() && edge.trips == 0) {
            hazards[edge.to as usize].push((edge.from as usize, edge.slots));
        }
        Self {
            problem,
            context,
            instructions: problem.instructions().collect(),
            resources: problem.instructions().map(|one| problem.machine.resource_of(one.class)).collect(),
            hazards,
            windows: context
                .windows
                .within(&context.graph, gap(run).start)
                .unwrap_or_else(|| context.windows.clone()),
            addresses: problem.addresses(),
        }
    }

    /// What takes a stream's part in `round-robin` and `cooperative`: the stream itself if there are
    /// several, and otherwise vector memory, the `lgkm` counter, the matrix unit or the rest.
    fn lane(&self, one: usize) -> usize {
        match self.instructions[one].joins().first() {
            _ if self.problem.streams.len() > 1 => self.addresses[one].0,
            Some(Counter::Vm) => 0,
            Some(_) => 1,
            None if self.instructions[one].class == Class::Mfma => 2,
            None => 3,
        }
    }

    fn peek(&self, partial: &Partial, one: usize) -> Peek {
        let machine = &self.problem.machine;
        let clear_slot =
            self.hazards[one].iter().map(|&(earlier, slots)| partial.slots[earlier] + slots + 1).max();
        let leaving = |index: usize| {
            partial.releases[index].iter().nth_back(machine.resources[index].capacity? as usize - 1)
        };
        let stall_cycles =
            self.resources[one].and_then(leaving).map_or(0, |room| room.saturating_sub(partial.next_cycle));
        let mut peek = Peek {
            nops: clear_slot.unwrap_or(0).saturating_sub(partial.next_slot),
            stall_cycles,
            delay_cycles: stall_cycles.max(partial.times[one].saturating_sub(partial.next_cycle)),
            tail_cycles: self.windows.tails[one],
            ..Peek::default()
        };
        // A problem that was stored does not have its file, and so has no waits to see.
        let Some(needs) = self.problem.kernel.as_ref().and_then(|kernel| kernel.needs.of.get(one)) else {
            return peek;
        };
        for counter in Counter::MEMORY {
            let (progress, limit) = (&partial.counters[counter], machine.counter_limits[counter]);
            peek.wait[counter] = progress.count_for(needs[counter], limit - 1);
            peek.wait_depth[counter] = peek.wait[counter].map_or(0, |count| limit + 1 - count);
            let joins = self.instructions[one].joins().contains(&counter);
            peek.queue_length[counter] = peek.wait[counter].unwrap_or(progress.length()) + u32::from(joins);
        }
        peek
    }

    fn cost(&self, partial: &Partial, one: usize, function: CostFunction) -> f64 {
        function.evaluate(&self.problem.weights, self.instructions[one], &self.peek(partial, one))
    }

    fn issue(&self, partial: &mut Partial, one: usize) {
        let (peek, graph) = (self.peek(partial, one), &self.context.graph);
        let at = partial.next_cycle + peek.delay_cycles;
        (partial.times[one], partial.slots[one]) = (at, partial.next_slot + peek.nops);
        (partial.next_cycle, partial.next_slot) = (at + 1, partial.slots[one] + 1);
        graph
            .successors(one)
            .for_each(|(later, cycles)| partial.times[later] = partial.times[later].max(at + cycles));
        self.resources[one]
            .into_iter()
            .for_each(|index| partial.releases[index].push(at + graph.latencies[one]));
        for counter in Counter::MEMORY {
            peek.wait[counter].into_iter().for_each(|count| partial.counters[counter].wait(count));
            partial.counters[counter].issue(self.instructions[one]);
        }
        partial.order.push(one);
    }

    /// Follows one rule to the end; `None` if time is up first.
    fn follow(
        &self,
        (scheduler, cost): (Scheduler, CostFunction),
        budget: &Budget,
        mut choices: Option<&mut Vec<Choice>>,
    ) -> Option<Vec<usize>> {
        let (graph, count) = (&self.context.graph, self.context.graph.len());
        let mut partial = Partial {
            order: Vec::with_capacity(count),
            times: self.windows.heads.clone(),
            slots: vec![0; count],
            next_cycle: 0,
            next_slot: 0,
            releases: vec![Vec::new(); self.problem.machine.resources.len()],
            counters: self.problem.kernel.as_ref().map(|kernel| kernel.needs.at_entry).unwrap_or_default(),
        };
        let mut blockers = (0..count).map(|one| graph.predecessors(one).count()).collect_vec();
        let mut ready: BTreeSet<_> = blockers.iter().positions(|&blockers| blockers == 0).collect();
        let (mut rng, mut lane, mut peeks, mut candidates) = (budget.rng(RANDOM_STREAM), None, 0, Vec::new());
        while !ready.is_empty() {
            candidates.clear();
            candidates.extend(ready.iter().take(MOST_CANDIDATES));
            let onward_from = |first: usize| move |&one: &usize| self.lane(one).wrapping_sub(first);
            match scheduler {
                Scheduler::RoundRobin => candidates.sort_by_key(onward_from(lane.map_or(0, |lane| lane + 1))),
                Scheduler::Cooperative => candidates.sort_by_key(onward_from(lane.unwrap_or(0))),
                _ => {}
            }
            let costs = candidates.iter().map(|&one| (self.cost(&partial, one, cost), one));
            let one = match scheduler {
                Scheduler::Random => *candidates.choose(&mut rng)?,
                Scheduler::Sequential | Scheduler::RoundRobin => candidates[0],
                Scheduler::Priority | Scheduler::Cooperative => {
                    costs.clone().min_by(|a, b| a.0.total_cmp(&b.0))?.1
                }
            };
            let ranking =
                choices.as_ref().filter(|_| cost != CostFunction::None).map(|_| self.ranking(costs));
            self.issue(&mut partial, one);
            if let Some(choices) = &mut choices {
                let (stream, instruction) = self.addresses[one];
                choices.push(Choice {
                    ranking: ranking.unwrap_or_default(),
                    stream,
                    instruction,
                    cycle: partial.times[one].into(),
                });
            }
            ready.remove(&one);
            for (later, _) in graph.successors(one) {
                blockers[later] -= 1;
                ready.extend((blockers[later] == 0).then_some(later));
            }
            (lane, peeks) = (Some(self.lane(one)), peeks + candidates.len());
            if peeks > PEEKS_PER_POLL && std::mem::take(&mut peeks) > 0 && budget.is_out_of_time() {
                return None;
            }
        }
        Some(partial.order)
    }

    fn ranking(&self, costs: impl Iterator<Item = (f64, usize)>) -> Vec<Ranked> {
        let ranked = |(cost, one): (f64, usize)| Ranked {
            stream: self.addresses[one].0,
            instruction: Some(self.addresses[one].1),
            cost,
        };
        costs.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(ranked).collect()
    }

    /// Puts what a rule achieves in the details, and returns its cycles.
    fn report(
        &self,
        run: &Run<Problem>,
        (scheduler, cost): (Scheduler, CostFunction),
        order: &[usize],
    ) -> u64 {
        let cycles = Timer::new(&self.context.graph).cycles(order).into();
        let pairing = Pairing { scheduler, cost: scheduler.effective(cost), cycles, strict_cycles: cycles };
        run.details(|details| details.greedy.push(pairing));
        cycles
    }

    /// Follows the problem's own rule, and reports on it.
    fn follow_own(&self, run: &Run<Problem>) -> Result<Option<Vec<usize>>, Error> {
        let problem = self.problem;
        if problem.explain {
            Error::if_above_limit(
                "the number of a block's instructions to explain",
                self.instructions.len(),
                MOST_EXPLAINED,
            )?;
        }
        let (rule, mut choices) = ((problem.scheduler, problem.cost), Vec::new());
        let order = self.follow(rule, run.budget(), problem.explain.then_some(&mut choices));
        run.details(|details| (details.ranking, details.greedy) = (choices, Vec::new()));
        order.iter().for_each(|order| _ = self.report(run, rule, order));
        Ok(order)
    }
}

/// Reports on the problem's own rule without offering its plan.
pub(super) fn report(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    Rules::new(run, context).follow_own(run).map(drop)
}

/// The `greedy` engine: the problem's own rule.
pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let order = Rules::new(run, context).follow_own(run)?.unwrap_or_else(|| {
        run.note("the greedy rule was cut short, so the plan is the input's order");
        context.best_order(run)
    });
    context.offer(run, &order);
    Ok(())
}

/// The input's order and every rule, as the start of the other engines.
pub(super) fn run_all(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let (rules, problem) = (Rules::new(run, context), run.problem());
    context.offer(run, &context.best_order(run));
    let list = rules.follow(LIST, run.budget(), None);
    list.iter().for_each(|order| _ = context.offer(run, order));
    let Some(own) = rules.follow_own(run)? else { return Ok(()) };
    context.offer(run, &own);

    let own = (problem.scheduler, problem.scheduler.effective(problem.cost));
    list.iter().filter(|_| own != LIST).for_each(|order| _ = rules.report(run, LIST, order));
    let (budget, count) = (run.budget().part(REPORT_SHARE), context.graph.len());
    for rule in rules::pairings().filter(|&rule| rule != own) {
        let has_time = count * count.min(MOST_CANDIDATES) <= PEEKS_PER_POLL / 16 || !budget.is_out_of_time();
        let Some(order) = has_time.then(|| rules.follow(rule, &budget, None)).flatten() else {
            run.note("there was no time to try every greedy rule");
            break;
        };
        if rules.report(run, rule, &order) < gap(run).end.into() {
            context.offer(run, &order);
        }
    }
    Ok(())
}
