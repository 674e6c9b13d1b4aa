//! Plain enumeration of every order that keeps the dependences.

use super::context::Context;
use super::timer::Timer;
use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::schedule::problem::Problem;

/// A unit of work is a step, or a look at this many instructions.
const INSTRUCTIONS_PER_WORK: usize = 16;

pub(super) fn run(run: &Run<Problem>, context: &Context) -> Result<(), Error> {
    let (graph, count) = (&context.graph, context.graph.len());
    let (mut timer, mut meter) = (Timer::new(graph), run.budget().meter());
    // The predecessors that have not issued, and one more once the instruction itself has.
    let mut blockers: Vec<_> = (0..count).map(|one| graph.predecessors(one).count()).collect();
    let (mut order, mut first_untried) = (Vec::new(), 0);
    let mut best: Option<(u32, Vec<usize>)> = None;
    let is_complete = loop {
        // The first order is the input's, and is free, so that there is always a plan.
        if best.is_some() && !meter.tick_by(1 + (count / INSTRUCTIONS_PER_WORK) as u64) {
            break false;
        }
        if let Some(one) = (first_untried..count).find(|&one| blockers[one] == 0) {
            blockers[one] = 1;
            graph.successors(one).for_each(|(later, _)| blockers[later] -= 1);
            order.push(one);
            first_untried = if best.is_some() { 0 } else { one };
            if order.len() == count && best.as_ref().is_none_or(|&(least, _)| timer.fits(&order, least - 1)) {
                best = Some((timer.cycles(&order), order.clone()));
            }
        } else {
            let Some(one) = order.pop() else { break true };
            blockers[one] = 0;
            graph.successors(one).for_each(|(later, _)| blockers[later] += 1);
            first_untried = one + 1;
        }
    };
    best.into_iter().for_each(|(_, order)| _ = context.offer(run, &order));
    if is_complete {
        run.prove_optimal(Evidence::Enumeration);
    } else {
        run.note_unfinished_enumeration(format_args!("up to {count}! orders"));
    }
    Ok(())
}
