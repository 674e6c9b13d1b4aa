//! The checker of independent streams: replays an order on the instructions themselves.

use rustc_hash::FxHashMap;

use crate::schedule::model::hazard::OpenHazard;
use crate::schedule::model::instruction::Instruction;
use crate::schedule::model::machine::Machine;
use crate::schedule::model::register::Register;
use crate::schedule::model::traits::Traits;
use crate::schedule::problem::{Metrics, Plan, Problem};
use crate::{Checked, Violation};

/// A moment by the plain count and by the strict one.
#[derive(Clone, Copy, Default)]
struct Moment {
    plain: u64,
    strict: u64,
}

impl Moment {
    fn plus(self, cycles: u32) -> Self {
        Self { plain: self.plain + u64::from(cycles), strict: self.strict + u64::from(cycles) }
    }

    fn wait_for(&mut self, other: Self) {
        *self = Self { plain: self.plain.max(other.plain), strict: self.strict.max(other.strict) };
    }
}

#[derive(Clone, Copy)]
struct Issued {
    place: usize,
    /// Counts nops too.
    slot: u64,
    at: Moment,
}

/// What a stream has done so far.
#[derive(Default)]
struct Past<'a> {
    last: Option<Issued>,
    written_at: FxHashMap<&'a Register, Moment>,
    hazards: Vec<(Issued, OpenHazard<'a>)>,
}

impl Past<'_> {
    fn data_ready(&self, machine: &Machine, instruction: &Instruction) -> Moment {
        let overwritten = instruction.defs.iter().filter(|_| machine.overwrite_waits);
        let needs = instruction.reads().chain(overwritten).map(|register| (register, 0));
        let early_needs = instruction.src_a.iter().map(|register| (register, machine.src_a_lead_cycles));
        let mut ready = Moment::default();
        for (register, lead_cycles) in needs.chain(early_needs) {
            if let Some(written) = self.written_at.get(register) {
                ready.wait_for(written.plus(lead_cycles));
            }
        }
        ready
    }
}

pub(super) fn check(problem: &Problem, plan: &Plan) -> Result<Checked<Metrics>, Violation> {
    check_order(problem, plan)?;
    let machine = &problem.machine;
    let mut pasts: Vec<Past> = problem.streams.iter().map(|_| Past::default()).collect();
    let mut releases: Vec<Vec<Moment>> = vec![Vec::new(); machine.resources.len()];
    let (mut next_free, mut next_slot, mut end) = (Moment::default(), 0, Moment::default());
    let mut issue_cycles = Vec::with_capacity(plan.order.len());

    for (place, (stream, instruction)) in problem.merged(plan).enumerate() {
        let past = &mut pasts[stream];
        let mut at = past.data_ready(machine, instruction);

        // Instructions enough have passed since the others, and each took a slot and a cycle.
        past.hazards.retain(|(first, hazard)| place - first.place <= hazard.slots as usize);
        let listed = past.hazards.iter().filter(|(_, hazard)| hazard.applies_to(instruction));
        let stated = past.last.map(|last| (last, instruction.nops));
        let mut slot = next_slot;
        for (first, slots) in listed.map(|(first, hazard)| (*first, hazard.slots)).chain(stated) {
            at.wait_for(first.at.plus(slots + 1));
            slot = slot.max(first.slot + u64::from(slots) + 1);
        }
        at.wait_for(Moment { strict: next_free.strict + (slot - next_slot), ..next_free });

        let latency = machine.latency_cycles(instruction);
        if let Some(resource) = machine.resource_of(instruction.class) {
            let (releases, capacity) = (&mut releases[resource], machine.resources[resource].capacity);
            if let Some(user) = capacity.and_then(|capacity| releases.len().checked_sub(capacity as usize)) {
                at.wait_for(releases[user]);
            }
            releases.push(at.plus(latency));
        }

        let issued = Issued { place, slot, at };
        past.last = Some(issued);
        past.written_at.extend(instruction.defs.iter().map(|register| (register, at.plus(latency))));
        past.hazards
            .extend(machine.hazards_from(instruction, Traits::default()).map(|hazard| (issued, hazard)));
        (next_free, next_slot) = (at.plus(1), slot + 1);
        end.wait_for(at.plus(latency));
        issue_cycles.push(at.plain);
    }
    let nops = next_slot - plan.order.len() as u64;
    let metrics =
        Metrics { cycles: end.plain, strict_cycles: end.strict, nops, issue_cycles, input_cycles: None };
    Ok(Checked::new(end.plain, metrics).ties_by(end.strict))
}

/// Every instruction issues once, and no hold is broken.
fn check_order(problem: &Problem, plan: &Plan) -> Result<(), Violation> {
    if !plan.positions.is_empty() {
        return Err(Violation::new("the plan has `positions`, but independent streams keep their order"));
    }
    let mut issued = vec![0; problem.streams.len()];
    let mut holder: Option<usize> = None;
    for (place, &index) in plan.order.iter().enumerate() {
        let fault = |what: String| Violation::new(format_args!("order[{place}] is {index}, but {what}"));
        let stream = problem.streams.get(index).ok_or_else(|| fault("there is no such stream".into()))?;
        if let Some(holder) = holder.filter(|&holder| holder != index) {
            return Err(fault(format!("stream `{}` is inside a hold", problem.streams[holder].name)));
        }
        let instruction = stream.instructions.get(issued[index]);
        let instruction = instruction.ok_or_else(|| fault(format!("stream `{}` has ended", stream.name)))?;
        holder = instruction.hold.then_some(index);
        issued[index] += 1;
    }
    match problem.streams.iter().zip(issued).find(|(stream, issued)| *issued < stream.instructions.len()) {
        Some((stream, issued)) => Err(Violation::new(format_args!(
            "the order has {issued} of the {} instructions of stream `{}`",
            stream.instructions.len(),
            stream.name
        ))),
        None => Ok(()),
    }
}
