//! The native search: beams for plans, and the dynamic programme for proofs.

mod space;
mod sweep;
mod trail;

use space::Space;
use sweep::{Guide, Pace, Sweep};

use super::clock::Clock;
use super::graph::Graph;
use super::problem::Problem;
use crate::run::Run;
use crate::{BoundBy, Error};

pub(super) fn run(run: &Run<Problem>, graph: &Graph) -> Result<(), Error> {
    let space = Space::new(run.problem(), graph);
    let spec = std::env::var("SW").unwrap_or("0,20,1,1000,100;0,20,1,1000,10000".into());
    let first = super::gap(run);
    for one in spec.split(';') {
        if !run.should_go_on() {
            break;
        }
        let v: Vec<f32> = one.split(',').map(|x| x.parse().unwrap()).collect();
        let pace = if v[0] == 0.0 { Pace::Turns } else { Pace::Cycles(v[0] as u32) };
        let guide = Guide { pace, ease_cycles: v[1], sharpness: v[2] as u32, most_per_node: v[3] as usize };
        let gap = if std::env::var("FIX").is_ok() { first.clone() } else { super::gap(run) };
        let found = Sweep {
            guide,
            width: v[4] as usize,
            to_beat: gap.end,
            known_bound: gap.start,
            most_trail_bytes: 1 << 28,
        }
        .run(&space, run.budget());
        if std::env::var("SW").is_ok() {
            eprintln!(
                "{one} {} {} {}",
                found.best.as_ref().map_or(gap.end, |b| b.0),
                found.bound,
                space.label_length()
            );
        }
        if let Some((_, turns)) = found.best {
            run.offer(Clock::after(graph, &turns).plan());
        }
        if std::env::var("FIX").is_err() {
            run.raise_bound(u64::from(found.bound), BoundBy::Search);
        }
    }
    Ok(())
}
