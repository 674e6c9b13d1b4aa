//! When nothing fits: the least limit that would do.

use super::search;
use super::space::Space;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::partition::model::goal::{Figures, Objective};
use crate::partition::problem::Problem;

/// Records an engine's proof that nothing beats the run's best plan or, with none, that nothing fits.
pub(super) fn conclude(run: &Run<Problem>, space: &Space, evidence: Evidence) {
    if run.objective().is_some() {
        return run.prove_optimal(evidence);
    }
    let (problem, goal) = (run.problem(), run.problem().goal());
    let budget = run.budget().detached(None);
    let least = |figure| match goal.limits[figure] {
        Figures::UNLIMITED => None,
        _ => search::least(space, goal.least(figure), &budget).flatten(),
    };
    let (least_temp_bytes, least_cycles) = (least(Objective::Memory), least(Objective::Cycles));
    run.details(|details| {
        (details.least_temp_bytes, details.least_cycles) = (least_temp_bytes, least_cycles)
    });

    let limits = [
        problem.memory_limit_bytes.map(|bytes| format!("{bytes} bytes per tile")),
        problem.max_cycles.map(|cycles| format!("{cycles} cycles")),
    ];
    let limits = limits.into_iter().flatten().collect::<Vec<_>>().join(" and ");
    let mut reason = match (least_temp_bytes, problem.room_bytes()) {
        (Some(bytes), Some(room)) if bytes > room => format!(
            "the layer cannot be resident{}: its operands take {} bytes, and the chip has {}. That leaves {room} on each tile for temporary data; the least memory that would do is {bytes} bytes",
            problem.max_cycles.map(|cycles| format!(" within {cycles} cycles")).unwrap_or_default(),
            problem.operand_bytes(),
            problem.target.chip_bytes(),
        ),
        (Some(bytes), _) => format!(
            "no plan fits in {limits}; the least memory that would do is {bytes} bytes ({})",
            as_share(problem, bytes)
        ),
        (None, _) if limits.is_empty() => "no plan fits beside the operands".into(),
        (None, _) => format!("no plan fits in {limits}"),
    };
    if let Some(cycles) = least_cycles {
        reason += &format!("; the least cycle limit that would do is {cycles}");
    }
    run.prove_infeasible(reason, evidence);
}

fn as_share(problem: &Problem, bytes: u64) -> String {
    let tile_bytes = problem.target.bytes_per_tile;
    if bytes > tile_bytes {
        return format!("a tile has {tile_bytes}");
    }
    format!(
        "memory proportion {}",
        problem.target.shortest_proportion(bytes, tile_bytes.min(bytes + bytes / 100))
    )
}
