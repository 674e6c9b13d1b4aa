//! The engine `exhaustive`: costs every plan, with no bound. Its work is the number of plans.

use std::collections::BTreeMap;

use super::space::{Choice, Space, Table, within_tiles};
use super::{auto, conflict};
use crate::Error;
use crate::driver::evidence::Evidence;
use crate::driver::run::Run;
use crate::partition::model::cost::Share;
use crate::partition::model::goal::Figures;
use crate::partition::problem::Problem;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (space, goal) = (Space::new(run.problem()), run.problem().goal());
    let mut best: Option<(Choice, Figures)> = None;
    let mut meter = run.budget().meter();
    let is_complete = plans(&space).all(|(choice, figures)| {
        let may_go_on = meter.tick();
        let is_better = best.is_none_or(|(_, best)| goal.rank(figures) < goal.rank(best));
        if may_go_on && is_better && figures.is_within(goal.limits) {
            best = Some((choice, figures));
        }
        may_go_on
    });
    drop(meter);
    if let Some((choice, _)) = best {
        run.offer(space.plan(choice));
    }
    if is_complete {
        conflict::conclude(run, &space, Evidence::Enumeration);
    } else {
        let count: u128 = space.tables.iter().map(|table| plan_count(table, space.tiles)).sum();
        run.note_unfinished_enumeration(format_args!("{count} plans"));
        auto::ensure_plan(run, &space);
    }
    Ok(())
}

/// Every plan with its figures.
pub(super) fn plans(space: &Space) -> impl Iterator<Item = (Choice, Figures)> {
    let choices = space.tables.iter().enumerate().flat_map(move |(index, table)| {
        let branches = table.groups.iter().enumerate().flat_map(move |(groups, share)| {
            let spare =
                table.fields().iter().map(move |(field, _)| space.tiles / (share.parallel * field.tiles()));
            spare.take_while(|&tiles| tiles > 0).enumerate().map(move |(field, tiles)| (groups, field, tiles))
        });
        branches.flat_map(move |(groups, field, tiles)| {
            within_tiles(&table.inputs, tiles).iter().enumerate().flat_map(move |(input, share)| {
                let outputs = 0..within_tiles(&table.outputs, tiles / share.parallel).len();
                outputs.map(move |output| Choice { table: index, options: [groups, field, input, output] })
            })
        })
    });
    choices.filter_map(|choice| Some((choice, space.figures(choice)?)))
}

/// Counts the plans without visiting them.
fn plan_count(table: &Table, tiles: u64) -> u128 {
    let tiles_of = |shares: &[Share], keep: fn(&&Share) -> bool| -> Vec<u64> {
        shares.iter().filter(keep).map(|share| share.parallel).collect()
    };
    let groups = tiles_of(&table.groups, |_| true);
    let fields: Vec<u64> = table.fields().iter().map(|(field, _)| field.tiles()).collect();
    let without_input_loop =
        [tiles_of(&table.inputs, |share| share.serial == 1), tiles_of(&table.outputs, |_| true)];
    let with_input_loop = [
        tiles_of(&table.inputs, |share| share.serial > 1),
        tiles_of(&table.outputs, |share| share.serial == 1),
    ];
    let count = |[inputs, outputs]: [Vec<u64>; 2]| {
        let axes = [&groups, &fields, &inputs, &outputs].into_iter();
        axes.fold(BTreeMap::from([(tiles, 1)]), |branches, axis| branch(&branches, axis))
            .into_values()
            .sum::<u128>()
    };
    count(without_input_loop) + count(with_input_loop)
}

/// Extends branches, counted by the tiles that they leave, with options that need `factors`, ascending.
fn branch(branches: &BTreeMap<u64, u128>, factors: &[u64]) -> BTreeMap<u64, u128> {
    let mut extended = BTreeMap::new();
    for (&tiles, &count) in branches {
        let mut rest = factors;
        while let Some(left) = rest.first().map(|factor| tiles / factor).filter(|&left| left > 0) {
            let alike = rest.partition_point(|&factor| factor <= tiles / left);
            *extended.entry(left).or_default() += count * alike as u128;
            rest = &rest[alike..];
        }
    }
    extended
}
