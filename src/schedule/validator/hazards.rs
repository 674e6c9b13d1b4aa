//! Hazards that are short of slots, and clauses that are not broken.

use std::collections::BTreeMap;

use super::fault::Fault;
use crate::schedule::model::hazard::{OpenHazard, shortest_unsafe_clause};
use crate::schedule::model::instruction::Instruction;
use crate::schedule::model::listing::{Effect, Listing};
use crate::schedule::model::machine::Machine;
use crate::schedule::model::register::Register;
use crate::schedule::model::traits::Traits;

/// LLVM looks this far back for a clause, without and with accumulator registers. Compiled code has
/// longer clauses that clash, so only these count as faults.
const CLAUSE_LENGTHS: [usize; 2] = [5, 19];

/// A hazard from the statement `first` that has fewer slots than it needs.
#[derive(Clone, Copy)]
struct Shortfall {
    first: usize,
    needed: u32,
    found: u32,
}

pub(super) fn faults(listing: &Listing, machine: &Machine) -> Vec<Fault> {
    let every_trait = listing
        .statements
        .iter()
        .filter_map(|one| one.instruction())
        .fold(Traits::default(), |all, one| all.union(one.traits));
    let mut shortfalls: BTreeMap<usize, Shortfall> = BTreeMap::new();
    let (mut open, mut paths) = (Vec::new(), Paths::default());
    for (first, statement) in listing.statements.iter().enumerate() {
        let Some(instruction) = statement.instruction() else { continue };
        open.clear();
        open.extend(machine.hazards_from(instruction, every_trait).filter(|hazard| !hazard.rule.precaution));
        paths.follow(listing, first, &open, |second, shortfall| {
            let worst = shortfalls.entry(second).or_insert(shortfall);
            if shortfall.needed - shortfall.found > worst.needed - worst.found {
                *worst = shortfall;
            }
        });
    }

    let mut faults = Vec::new();
    // The statement of the last fault and the slots that it lacks, which would serve later ones too.
    let mut mended = (0, 0);
    for (second, Shortfall { first, needed, found }) in shortfalls {
        if first < mended.0 && mended.0 < second && needed - found <= mended.1 {
            continue;
        }
        mended = (second, needed - found);
        let (from, to) = (&listing.statements[first], &listing.statements[second]);
        let [from_code, to_code] = [from, to].map(|one| one.instruction().map_or("", |one| &one.asm));
        let slots = if needed == 1 { "1 slot".into() } else { format!("{needed} slots") };
        faults.push(Fault {
            line: to.line,
            message: format!(
                "`{to_code}` needs {slots} after `{from_code}` of line {}, but has {found}; put `s_nop {}` before it",
                from.line,
                needed - found - 1
            ),
            identity: format!("hazard {from_code} {to_code}"),
        });
    }
    if listing.has_xnack {
        add_clause_faults(listing, &mut faults);
    }
    faults
}

/// The paths from one statement, as far as its hazards reach.
#[derive(Default)]
struct Paths {
    /// A statement, the slots before it, and the traits of the instructions that were passed.
    waiting: Vec<(usize, u32, Traits)>,
    /// The same for each label that was reached.
    seen: Vec<(usize, u32, Traits)>,
}

impl Paths {
    fn follow(
        &mut self,
        listing: &Listing,
        first: usize,
        open: &[OpenHazard],
        mut report: impl FnMut(usize, Shortfall),
    ) {
        let reach = open.iter().map(|hazard| hazard.slots).max().unwrap_or(0);
        self.seen.clear();
        self.waiting.extend(listing.successors(first).map(|next| (next, 0, Traits::default())));
        while let Some(state @ (index, found, mut passed)) = self.waiting.pop() {
            let statement = &listing.statements[index];
            if found >= reach || statement.effect() > Effect::Nothing {
                continue;
            }
            if statement.label().is_some_and(|label| !label.branches.is_empty()) {
                if self
                    .seen
                    .iter()
                    .any(|&(label, slots, traits)| label == index && slots <= found && traits == passed)
                {
                    continue;
                }
                self.seen.push(state);
            }
            if let Some(second) = statement.instruction() {
                let is_between = |traits: Traits| traits.is_empty() || traits.has_any(passed);
                let short = open.iter().filter(|hazard| {
                    hazard.slots > found && is_between(hazard.rule.if_between) && hazard.applies_to(second)
                });
                if let Some(needed) = short.map(|hazard| hazard.slots).max() {
                    report(index, Shortfall { first, needed, found });
                }
                passed = passed.union(second.traits);
            }
            self.waiting
                .extend(listing.successors(index).map(|next| (next, found + statement.slots(), passed)));
        }
    }
}

fn add_clause_faults(listing: &Listing, faults: &mut Vec<Fault>) {
    let mut instructions = listing.statements.iter().filter_map(|one| one.instruction());
    let uses_accumulators = instructions.any(|one| one.defs.contains(&Register::Accumulator(0)));
    let longest = CLAUSE_LENGTHS[usize::from(uses_accumulators)];
    let mut run: Vec<(u32, &Instruction)> = Vec::new();
    for statement in listing.statements.iter().filter(|one| one.is_code()) {
        let Some(instruction) = statement.instruction().filter(|one| one.clause_kind().is_some()) else {
            run.clear();
            continue;
        };
        if let Some(length) =
            shortest_unsafe_clause(run.iter().rev().take(longest).map(|&(_, one)| one), instruction)
        {
            let (line, first) = run[run.len() - length];
            faults.push(Fault {
                line: statement.line,
                message: format!(
                    "`{}` joins the run of memory accesses from line {line}, which xnack could not replay safely; put `s_nop 0` before it",
                    instruction.asm
                ),
                identity: format!("clause {} {}", first.asm, instruction.asm),
            });
            run.clear();
        }
        run.push((statement.line, instruction));
    }
}
