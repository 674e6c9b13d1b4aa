//! Plain enumeration of every interleaving.

use super::clock::Clock;
use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::schedule::graph::streams::Graph;
use crate::schedule::problem::Problem;

pub(crate) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let (mut clock, mut meter) = (Clock::new(graph), run.budget().meter());
    let (mut turns, mut first_untried) = (Vec::new(), 0);
    let mut best = None;
    let is_complete = loop {
        match (first_untried..graph.streams.len()).find(|&stream| clock.next_step(stream).is_some()) {
            // The first order is free, so that there is always a plan.
            Some(_) if best.is_some() && !meter.tick() => break false,
            Some(stream) => {
                clock.take_turn(stream);
                turns.push(stream);
                first_untried = 0;
                if clock.is_done() && best.as_ref().is_none_or(|&(least, _)| clock.end() < least) {
                    best = Some((clock.end(), clock.plan()));
                    meter.tick_by(turns.len() as u64);
                }
            }
            None => {
                let Some(stream) = turns.pop() else { break true };
                clock.undo_turn();
                first_untried = stream + 1;
            }
        }
    };
    if let Some((_, plan)) = best {
        run.offer(plan);
    }
    if is_complete {
        run.prove_optimal(Evidence::Enumeration);
    } else {
        run.note_unfinished_enumeration(format_args!("{} orders", order_count(graph)));
    }
    Ok(())
}

/// The multinomial coefficient of the streams' turns, to two digits.
fn order_count(graph: &Graph) -> String {
    let log_factorial = |count: usize| (2..=count).map(|factor| (factor as f64).log10()).sum::<f64>();
    let counts = graph.turn_counts();
    let digits = log_factorial(counts.iter().sum()) - counts.into_iter().map(log_factorial).sum::<f64>();
    if digits < 6.0 {
        format!("{:.0}", 10_f64.powf(digits))
    } else {
        format!("about {:.1}e{}", 10_f64.powf(digits.fract()), digits.trunc())
    }
}
