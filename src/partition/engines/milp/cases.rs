//! The options that the integer model chooses from, less those that bounds rule out.
//!
//! The space is cut into cases inside which the axes are independent but for the tiles: one for
//! each variant, number of kernel parts, and side of the rule that only one kind of channel loops.

use itertools::Itertools;

use super::terms;
use super::terms::{Factors, terms_of};
use crate::Error;
use crate::budget::Budget;
use crate::partition::engines::space::{Axis, Space, Table};
use crate::partition::engines::switches;
use crate::partition::model::cost::FieldShare;
use crate::partition::model::goal::{Figures, Objective};
use crate::tolerance::partition::PRODUCT_ROUNDING;

/// The options of all cases together, before any is ruled out.
const MOST_OPTIONS: usize = 2_000_000;

pub(super) struct Candidate {
    /// The index on its axis.
    pub(super) option: usize,
    pub(super) tiles: u64,
    pub(super) factors: Factors,
}

pub(super) struct Case {
    pub(super) table: usize,
    pub(super) kernel_tiles: u64,
    pub(super) loops_over_input: bool,
    /// By [`Axis`], each in ascending order of tiles.
    pub(super) axes: [Vec<Candidate>; 4],
}

/// Of the variants whose bound is within the caps.
pub(super) fn all_cases(space: &Space, caps: Figures, budget: &Budget) -> Result<Vec<Case>, Error> {
    let (mut cases, mut option_count) = (Vec::new(), 0);
    let is_open = |table: &Table| table.bound.is_within(caps) || !budget.is_on(switches::VARIANT_BOUND);
    for (index, table) in space.tables.iter().enumerate().filter(|(_, table)| is_open(table)) {
        let fields = field_options(table, budget.is_on(switches::FIELD_DOMINANCE));
        let kernel_tiles_of = |&option: &usize| table.fields()[option].0.kernel_tiles;
        let kernels = fields.chunk_by(|a, b| kernel_tiles_of(a) == kernel_tiles_of(b));
        for (fields, loops_over_input) in kernels.cartesian_product([false, true]) {
            let kernel_tiles = kernel_tiles_of(&fields[0]);
            let tiles = |axis, option: usize| match axis {
                Axis::Field => table.fields()[option].0.position_tiles,
                Axis::Input => table.tiles(axis, option) * kernel_tiles,
                _ => table.tiles(axis, option),
            };
            let is_in_case = |axis, option: usize| match axis {
                Axis::Input => (table.inputs[option].serial > 1) == loops_over_input,
                Axis::Output => table.outputs[option].serial == 1 || !loops_over_input,
                _ => true,
            };
            let axes = Axis::ALL.map(|axis| {
                let options = if axis == Axis::Field {
                    fields.to_vec()
                } else {
                    (0..table.option_count(axis)).collect()
                };
                let options = options
                    .into_iter()
                    .filter(|&option| is_in_case(axis, option) && tiles(axis, option) <= space.tiles);
                let factors = |option| terms::factors(space, index, axis, option, kernel_tiles);
                options
                    .map(|option| Candidate { option, tiles: tiles(axis, option), factors: factors(option) })
                    .collect_vec()
            });
            option_count += axes.iter().map(Vec::len).sum::<usize>();
            if option_count > MOST_OPTIONS {
                let what = "the integer model's number of options";
                return Err(Error::limit(what, format_args!("{option_count} or more"), MOST_OPTIONS));
            }
            cases.push(Case { table: index, kernel_tiles, loops_over_input, axes });
        }
    }
    Ok(cases)
}

/// The field options by kernel parts, then tiles. Among those on the same tiles, no figure of a plan
/// falls when one of the field's rises, so an option that another matches or beats in all is dropped.
fn field_options(table: &Table, drops_dominated: bool) -> Vec<usize> {
    let tiles = |field: &FieldShare| (field.kernel_tiles, field.position_tiles);
    let costs = |field: &FieldShare| {
        [field.inputs, field.outputs, field.taps, field.grain_cycles, field.output_cycles]
    };
    let field = |option: usize| &table.fields()[option].0;
    let mut kept: Vec<usize> = Vec::new();
    for option in
        (0..table.fields().len()).sorted_by_cached_key(|&option| (tiles(field(option)), costs(field(option))))
    {
        let mut rivals = kept.iter().rev().take_while(|&&rival| tiles(field(rival)) == tiles(field(option)));
        let dominates =
            |&rival: &usize| costs(field(rival)).iter().zip(costs(field(option))).all(|(&a, b)| a <= b);
        if !(drops_dominated && rivals.any(dominates)) {
            kept.push(option);
        }
    }
    kept
}

/// Drops each option whose own bound passes a cap, until none does or the budget is spent.
pub(super) fn prune(cases: &mut Vec<Case>, caps: Figures, budget: &Budget) {
    cases.retain_mut(|case| {
        let mut fruitless = 0;
        for axis in (0..Axis::ALL.len()).cycle() {
            if case.axes.iter().any(Vec::is_empty) {
                return false;
            }
            if fruitless == Axis::ALL.len() || budget.is_spent() || !budget.is_on(switches::OPTION_BOUND) {
                break;
            }
            let before = case.axes[axis].len();
            prune_axis(case, axis, caps, budget);
            fruitless = if case.axes[axis].len() == before { fruitless + 1 } else { 1 };
        }
        true
    });
}

/// An option's bound takes, term by term, the least product over the other axes within the tiles left.
fn prune_axis(case: &mut Case, axis: usize, caps: Figures, budget: &Budget) {
    let others = |term: usize| {
        let others = case.axes.iter().enumerate().filter(|&(other, _)| other != axis);
        others.map(|(_, candidates)| staircase(candidates, term)).sorted_by_key(Vec::len).collect_vec()
    };
    let staircases = (0..terms::TERM_NAMES.len()).map(others).collect_vec();
    let (mut known_for, mut least) = (None, Factors::default());
    case.axes[axis].retain(|candidate| {
        let spare_tiles = caps.tiles / candidate.tiles;
        if known_for != Some(spare_tiles) {
            if budget.is_spent() {
                return true;
            }
            known_for = Some(spare_tiles);
            least = std::array::from_fn(|term| least_product(&staircases[term], spare_tiles));
        }
        // Where the other axes cannot fit, the products are infinite or not a number, and no cap admits them.
        Objective::ALL.into_iter().all(|figure| {
            let bound: f64 = terms_of(figure).map(|term| candidate.factors[term] * least[term]).sum();
            bound * (1.0 - PRODUCT_ROUNDING) <= caps[figure] as f64
        })
    });
}

/// The tiles at which a term's least factor falls, with that factor.
fn staircase(candidates: &[Candidate], term: usize) -> Vec<(u64, f64)> {
    let mut steps: Vec<(u64, f64)> = Vec::new();
    for candidate in candidates {
        if steps.last().is_none_or(|&(_, least)| candidate.factors[term] < least) {
            steps.push((candidate.tiles, candidate.factors[term]));
        }
    }
    steps
}

/// The least product of one step from each staircase within `tiles`; infinite if there is none.
fn least_product(staircases: &[Vec<(u64, f64)>], tiles: u64) -> f64 {
    let Some((steps, rest)) = staircases.split_first() else {
        return 1.0;
    };
    let fitting = &steps[..steps.partition_point(|&(needed, _)| needed <= tiles)];
    if rest.is_empty() {
        return fitting.last().map_or(f64::INFINITY, |&(_, factor)| factor);
    }
    // `min` passes over the not-a-number of zero times infinity.
    fitting
        .iter()
        .map(|&(needed, factor)| factor * least_product(rest, tiles / needed))
        .fold(f64::INFINITY, f64::min)
}
