//! Judges assembly from its statements alone. It uses none of the planner's graph, dataflow or emitter.

mod fault;
mod hazards;
mod loads;
mod pair;

pub(crate) use fault::{Fault, new_faults};
pub(crate) use pair::compare;

use super::model::listing::{Effect, Kind, Listing};
use super::model::machine::Machine;

/// What one file breaks, and what could not be judged.
#[derive(Clone, Debug)]
pub(crate) struct Findings {
    /// By line.
    pub(crate) faults: Vec<Fault>,
    /// The lines of code that are not understood. No fault is found across them.
    pub(crate) unjudged_lines: Vec<u32>,
    pub(crate) instructions: usize,
}

/// On every path, no register is touched under a pending load, and no hazard is short of slots.
pub(crate) fn validate(listing: &Listing, machine: &Machine) -> Findings {
    let mut faults = loads::faults(listing, machine);
    faults.extend(hazards::faults(listing, machine));
    faults.sort_by_key(|fault| fault.line);
    let unjudged = listing.statements.iter().filter(|statement| {
        statement.effect() > Effect::Nothing && statement.falls_in
            || matches!(statement.kind, Kind::Branch { target: None, .. })
    });
    Findings {
        faults,
        unjudged_lines: unjudged.map(|statement| statement.line).collect(),
        instructions: listing.statements.iter().filter(|statement| statement.instruction().is_some()).count(),
    }
}
