//! Whether one file is a reordering of another that computes the same.

use std::ops::Range;

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fault::Fault;
use super::loads::{Arrivals, Queue, Queues};
use crate::schedule::model::instruction::{Counter, Instruction, PerCounter};
use crate::schedule::model::listing::{Effect, Entry, Kind, Label, Listing, Statement};
use crate::schedule::model::machine::Machine;
use crate::schedule::model::register::{Register, Special};
use crate::schedule::model::traits::{Trait, Traits};

/// What the waits so far prove on one counter.
#[derive(Clone, Copy, Default, PartialEq)]
struct Done {
    /// The accesses below this number are over. The stretch's first is 0. `None` before any wait.
    below: Option<i64>,
    /// How many accesses that may overtake others are over, with one more for all before the stretch.
    unordered: usize,
    caches: usize,
}

/// A statement other than a wait, a nop, or a label that nothing leads to.
struct Item<'a> {
    statement: &'a Statement,
    /// Without spaces, which the assembler does not mind.
    code: String,
    done: PerCounter<Done>,
    /// The slots from the start of the stretch.
    offset: u32,
}

/// The statements from one label that starts a block to the next.
struct Stretch<'a> {
    items: Vec<Item<'a>>,
    done_at_end: PerCounter<Done>,
    slots: u32,
    last_line: u32,
}

fn fault(line: u32, message: String) -> Fault {
    Fault { line, identity: message.clone(), message }
}

/// Returns how many blocks differ, or the first reason why `after` may not compute what `before` does.
pub(crate) fn compare(before: &Listing, after: &Listing, machine: &Machine) -> Result<usize, Fault> {
    let labels = |listing: &'_ Listing| {
        listing.statements.iter().filter_map(|one| Some((one.label()?.name.clone(), one.line))).collect_vec()
    };
    for pair in labels(before).into_iter().zip_longest(labels(after)) {
        match pair {
            EitherOrBoth::Both((old, _), (new, _)) if old == new => {}
            EitherOrBoth::Both(_, (new, line)) | EitherOrBoth::Right((new, line)) => {
                return Err(fault(line, format!("the first file does not have the label `{new}` here")));
            }
            EitherOrBoth::Left((old, _)) => {
                return Err(fault(
                    after.statements.last().map_or(1, |last| last.line),
                    format!("the label `{old}` is missing"),
                ));
            }
        }
    }
    let (arrivals, mut changed) = (Arrivals::new(after), 0);
    for pair in stretches(before).into_iter().zip_longest(stretches(after)) {
        let (old, new) = pair.or(0..0, 0..0);
        let entry = arrivals.at(new.start);
        let label =
            after.statements.get(new.start).and_then(Statement::label).filter(|label| label.starts_block());
        let opens_fragment = label.map_or(new.start == 0, |label| {
            label.entry == Some(Entry::Function) && label.branches.is_empty()
        });
        let is_edge = (opens_fragment, new.end == after.statements.len());
        let (old_statements, new_statements) = (&before.statements[old], &after.statements[new]);
        if old_statements.len() == new_statements.len()
            && old_statements.iter().zip(new_statements).all(|(a, b)| is_same(a, b))
        {
            continue;
        }
        if let Some(line) = before.relative_jump {
            return Err(fault(
                line,
                "this line of the first file jumps by a number of words, and the code has changed".into(),
            ));
        }
        let (old, new) = (Stretch::new(old_statements), Stretch::new(new_statements));
        let origins = origins(&old, &new)?;
        keeps_places(&new, &origins)?;
        keeps_dataflow(&old, &new, &origins)?;
        keeps_waits(&old, &new, &origins, &entry, after)?;
        keeps_outer_nops(old_statements, &old, &new, &origins, is_edge, machine)?;
        changed += usize::from(
            !origins.is_sorted() || old.items.iter().zip(&new.items).any(|(a, b)| a.done != b.done),
        );
    }
    Ok(changed)
}

fn stretches(listing: &Listing) -> Vec<Range<usize>> {
    let starts = listing.statements.iter().positions(|one| one.label().is_some_and(Label::starts_block));
    [0].into_iter()
        .chain(starts)
        .chain([listing.statements.len()])
        .tuple_windows()
        .map(|(start, end)| start..end)
        .collect()
}

fn code(statement: &Statement) -> &str {
    match &statement.kind {
        Kind::Instruction(instruction) | Kind::Branch { instruction, .. } => &instruction.asm,
        Kind::End { code, .. } | Kind::Directive(code) => code,
        Kind::Opaque(opaque) => &opaque.code,
        Kind::Label(label) => &label.name,
        Kind::Wait(_) | Kind::Nop(_) => "",
    }
}

fn is_same(a: &Statement, b: &Statement) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Wait(a), Kind::Wait(b)) => a == b,
        (Kind::Nop(a), Kind::Nop(b)) => a == b,
        _ => !code(a).is_empty() && code(a) == code(b),
    }
}

impl<'a> Stretch<'a> {
    fn new(statements: &'a [Statement]) -> Self {
        let (mut items, mut done, mut offset) = (Vec::new(), PerCounter::<Done>::default(), 0);
        let (mut issued, mut unordered) = (PerCounter::<i64>::default(), PerCounter::<usize>::default());
        // For each cache operation, the vector accesses before it.
        let mut caches = Vec::new();
        for statement in statements {
            if let Kind::Wait(counts) = statement.kind {
                for counter in Counter::MEMORY {
                    let Some(count) = counts[counter] else { continue };
                    let (done, below) = (&mut done[counter], issued[counter] - i64::from(count));
                    done.below = done.below.max(Some(below));
                    done.unordered = if count == 0 { 1 + unordered[counter] } else { done.unordered };
                    if counter == Counter::Vm {
                        done.caches = done.caches.max(caches.partition_point(|&before| before <= below));
                    }
                }
            } else if !matches!(statement.kind, Kind::Nop(_) | Kind::Label(_)) {
                items.push(Item { statement, code: code(statement).replace(' ', ""), done, offset });
            }
            offset += statement.slots();
            if let Some(instruction) = statement.instruction() {
                for &counter in instruction.joins() {
                    issued[counter] += 1;
                    unordered[counter] += usize::from(instruction.finishes_out_of_order());
                }
                caches.extend(instruction.traits.has(Trait::Cache).then_some(issued.vm));
            } else if statement.effect() == Effect::Anything {
                // Each later wait may be for what it starts.
                for counter in Counter::MEMORY {
                    (issued[counter], unordered[counter]) =
                        (issued[counter] + STRANGERS, unordered[counter] + 1);
                }
            }
        }
        Self {
            items,
            done_at_end: done,
            slots: offset,
            last_line: statements.last().map_or(1, |last| last.line),
        }
    }
}

/// The accesses that a line which is not understood is taken to start: more than any wait leaves.
const STRANGERS: i64 = 1 << 16;

/// For each item of `new`, the same item of `old`. Equal lines are matched in their order.
fn origins(old: &Stretch, new: &Stretch) -> Result<Vec<usize>, Fault> {
    let mut unmatched: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    old.items
        .iter()
        .enumerate()
        .rev()
        .for_each(|(index, item)| unmatched.entry(&item.code).or_default().push(index));
    let mut origins = Vec::new();
    for item in &new.items {
        let added = || {
            fault(
                item.statement.line,
                format!("the first file does not have `{}` in this block", code(item.statement)),
            )
        };
        origins.push(unmatched.get_mut(item.code.as_str()).and_then(Vec::pop).ok_or_else(added)?);
    }
    match unmatched.into_values().flatten().min().map(|lost| old.items[lost].statement) {
        Some(lost) => {
            let message = format!(
                "`{}`, of line {} in the first file, is missing from the block that ends here",
                code(lost),
                lost.line
            );
            Err(fault(new.last_line, message))
        }
        None => Ok(origins),
    }
}

/// Nothing has passed a fence or a directive, and memory is accessed in the same order.
fn keeps_places(new: &Stretch, origins: &[usize]) -> Result<(), Fault> {
    let is_fence = |item: &Item| item.statement.instruction().is_none_or(|one| one.traits.has(Trait::Fence));
    let on = |counter: Counter| {
        move |item: &Item| {
            item.statement
                .instruction()
                .is_some_and(|one| one.joins().contains(&counter) || one.orders_memory())
        }
    };
    let in_lds = |item: &Item| {
        item.statement.instruction().is_some_and(|one| one.is_lds() || one.traits.has(Trait::LdsDma))
    };
    let anything = |_: &Item| true;
    type Test<'t> = &'t dyn Fn(&Item) -> bool;
    let rules: [(Test, Test, &str); 5] = [
        (&is_fence, &anything, "nothing may move across a branch, a fence or a directive"),
        (&anything, &is_fence, "nothing may move across a branch, a fence or a directive"),
        (&on(Counter::Vm), &on(Counter::Vm), "vector memory accesses and barriers must keep their order"),
        (
            &on(Counter::Lgkm),
            &on(Counter::Lgkm),
            "scalar and LDS accesses and barriers must keep their order",
        ),
        (&in_lds, &in_lds, "both may touch the same place in LDS"),
    ];
    for (is_first, is_second, reason) in rules {
        // Of the items so far that can be the first of such a pair, the one that was latest.
        let mut latest: Option<(usize, &Item)> = None;
        for (item, &origin) in new.items.iter().zip(origins) {
            if let Some((_, other)) = latest.filter(|&(latest, _)| latest > origin && is_second(item)) {
                let (ours, theirs) = (code(item.statement), code(other.statement));
                return Err(fault(
                    item.statement.line,
                    format!("`{ours}` now follows `{theirs}` of line {}, but {reason}", other.statement.line),
                ));
            }
            if is_first(item) && latest.is_none_or(|(latest, _)| latest < origin) {
                latest = Some((origin, item));
            }
        }
    }
    Ok(())
}

/// What an instruction's result depends on.
fn inputs(instruction: &Instruction) -> impl Iterator<Item = &Register> {
    instruction
        .all_reads()
        .chain(instruction.defs.iter().filter(|_| instruction.traits.has(Trait::KeepsPart)))
}

/// Each read has the same writer, and so has each register wherever control may leave.
fn keeps_dataflow(old: &Stretch, new: &Stretch, origins: &[usize]) -> Result<(), Fault> {
    /// By item of the first file: its inputs' writers or, at a fence, those of all written since the last.
    fn sources<'a>(
        old: &'a Stretch,
        order: impl Iterator<Item = usize>,
    ) -> Vec<Vec<(&'a Register, Option<usize>)>> {
        let (mut sources, mut writers, mut fresh) =
            (vec![Vec::new(); old.items.len() + 1], FxHashMap::default(), Vec::new());
        for index in order.chain([old.items.len()]) {
            let instruction = old.items.get(index).and_then(|item| item.statement.instruction());
            let mut registers = instruction.into_iter().flat_map(|one| inputs(one)).collect_vec();
            if instruction.is_none_or(|one| one.traits.has(Trait::Fence)) {
                registers.extend(fresh.drain(..).sorted().dedup());
            }
            sources[index] =
                registers.into_iter().map(|register| (register, writers.get(register).copied())).collect();
            for register in instruction.into_iter().flat_map(|one| one.defs.iter()) {
                writers.insert(register, index);
                fresh.push(register);
            }
        }
        sources
    }

    let (expected, found) = (sources(old, 0..old.items.len()), sources(old, origins.iter().copied()));
    for (place, origin) in origins.iter().copied().chain([old.items.len()]).enumerate() {
        let Some((&(register, was), &(_, is))) =
            expected[origin].iter().zip(&found[origin]).find(|(a, b)| a != b)
        else {
            continue;
        };
        let [was, is] = [was, is].map(|writer| {
            writer.map_or("earlier code".into(), |index| format!("`{}`", code(old.items[index].statement)))
        });
        let item = new.items.get(place).map(|item| item.statement);
        let reader =
            item.map_or("the code after the block".into(), |statement| format!("`{}`", code(statement)));
        let message = format!("{reader} gets `{register}` from {is}, but in the first file from {was}");
        return Err(fault(item.map_or(new.last_line, |statement| statement.line), message));
    }
    Ok(())
}

/// What had finished before an instruction in the first file has in the second, wherever that can
/// matter for more than a register whose load is seen.
fn keeps_waits(
    old: &Stretch,
    new: &Stretch,
    origins: &[usize],
    entry: &Queues,
    listing: &Listing,
) -> Result<(), Fault> {
    for counter in Counter::MEMORY {
        let mut history = History::new(&entry[counter], counter, listing);
        let mut has_strangers = entry[counter].has_strangers;
        let mut written = FxHashSet::default();
        let items = new
            .items
            .iter()
            .zip(origins)
            .map(|(item, &origin)| (Some(item.statement), old.items[origin].done, item.done));
        for (statement, was, is) in items.chain([(None, old.done_at_end, new.done_at_end)]) {
            let instruction = statement.and_then(Statement::instruction);
            let may_be_loaded = |register: &Register| {
                let is_loadable = !register.is_scalar() && !matches!(register, Register::Named(_))
                    || counter == Counter::Lgkm
                        && !matches!(register, Register::Special(special) if *special != Special::Vcc);
                is_loadable && !written.contains(register)
            };
            let is_bound = match instruction {
                Some(one) => {
                    one.traits.has(Trait::Synchronises)
                        || has_strangers && one.reads().chain(one.defs.iter()).any(may_be_loaded)
                }
                None => statement.is_none_or(Statement::is_code),
            };
            let is_plain = !is_bound && instruction.is_some_and(|one| one.plain_counter() == Some(counter));
            if (is_bound || instruction.is_some_and(|one| !one.joins().is_empty()))
                && history.is_lost(was[counter], is[counter], is_plain)
            {
                let subject = statement
                    .map_or("the end of the block".into(), |statement| format!("`{}`", code(statement)));
                let message = format!(
                    "in the first file a wait on `{counter}cnt` sees more accesses finish before {subject}; keep that wait"
                );
                return Err(fault(statement.map_or(new.last_line, |statement| statement.line), message));
            }
            if let Some(instruction) = instruction {
                written.extend(instruction.defs.iter());
                history.add(instruction, counter);
            } else if statement.is_some_and(|statement| statement.effect() == Effect::Anything) {
                (has_strangers, written) = (true, FxHashSet::default());
                history.issued += STRANGERS;
                history.signals.push(history.issued - STRANGERS..history.issued);
            }
        }
    }
    Ok(())
}

/// One counter's accesses so far.
struct History<'a> {
    entry: &'a Queue,
    issued: i64,
    /// The numbers of those that are not plain, in ascending order.
    signals: Vec<Range<i64>>,
}

impl<'a> History<'a> {
    fn new(entry: &'a Queue, counter: Counter, listing: &Listing) -> Self {
        let is_signal = |statement: usize| {
            listing.statements[statement]
                .instruction()
                .is_some_and(|one| one.plain_counter() != Some(counter))
        };
        let ages = entry
            .behind
            .iter()
            .filter(|(statement, _)| is_signal(**statement))
            .map(|(_, &behind)| i64::from(behind));
        let youngest = if entry.has_strangers { Some(0) } else { ages.min() };
        Self { entry, issued: 0, signals: youngest.map(|behind| i64::MIN..-behind).into_iter().collect() }
    }

    fn add(&mut self, instruction: &Instruction, counter: Counter) {
        if instruction.joins().contains(&counter) {
            self.signals.extend(
                (instruction.plain_counter() != Some(counter)).then_some(self.issued..self.issued + 1),
            );
            self.issued += 1;
        }
    }

    /// A plain access need not wait for other plain ones.
    fn is_lost(&self, was: Done, is: Done, is_plain: bool) -> bool {
        let Some(mut below) = was.below else { return false };
        if is_plain {
            let signal = self.signals[..self.signals.partition_point(|signal| signal.start < below)].last();
            below = signal.map_or(i64::MIN + 1, |signal| signal.end.min(below));
        }
        let lacks_access =
            is.below < Some(below) && below > i64::MIN + 1 && (below > 0 || self.entry.reaches(-below));
        let is_entry_unordered = self.entry.is_out_of_order || self.entry.has_strangers;
        let lacks_zero = was.unordered > is.unordered.max(usize::from(!is_entry_unordered));
        lacks_access || lacks_zero || was.caches > is.caches
    }
}

/// Nops at the very start or end of a fragment are for code that is not seen. So each instruction must
/// stay as far from that end as it was, or as any hazard could need.
fn keeps_outer_nops(
    statements: &[Statement],
    old: &Stretch,
    new: &Stretch,
    origins: &[usize],
    (is_first, is_last): (bool, bool),
    machine: &Machine,
) -> Result<(), Fault> {
    let code_lines = || statements.iter().filter(|one| one.is_code() && !matches!(one.kind, Kind::Wait(_)));
    let is_nop =
        |statement: Option<&Statement>| statement.is_some_and(|one| matches!(one.kind, Kind::Nop(_)));
    let opens = is_first && is_nop(code_lines().next());
    let closes = is_last && is_nop(code_lines().next_back()) && code_lines().all(Statement::falls_out);
    for (item, &origin) in new.items.iter().zip(origins).filter(|_| opens || closes) {
        let Some(instruction) = item.statement.instruction() else { continue };
        let worst = |first, second| machine.slots_between(first, second, Traits::default());
        let was = old.items[origin].offset;
        let side = if opens && item.offset < worst(None, Some(instruction)).min(was) {
            "start"
        } else if closes
            && new.slots - item.offset - 1 < worst(Some(instruction), None).min(old.slots - was - 1)
        {
            "end"
        } else {
            continue;
        };
        let message = format!(
            "`{}` is nearer to the fragment's {side} than in the first file, which has nops there",
            instruction.asm
        );
        return Err(fault(item.statement.line, message));
    }
    Ok(())
}
