//! The integer model of one round.
//!
//! One binary chooses the case, and one on each axis an option of that case. A term is a product
//! of one factor for each axis, so its logarithm is linear in the binaries, and tangents of the
//! exponential bound the term from below. Terms are measured in parts of their figure's scale.

use itertools::Itertools;

use super::cases::{Candidate, Case};
use super::terms;
use super::terms::{Factors, TERM_NAMES, terms_of};
use crate::milp::{Column, Model, Solution};
use crate::partition::engines::space::{Axis, Choice, Space};
use crate::partition::model::convolution::Transform;
use crate::partition::model::goal::{Figures, Objective};
use crate::tolerance::partition::{CAP_SLACK, LEAST_LOGARITHM_STEP, SAME_TANGENT};

/// What one round asks of HiGHS.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Question {
    pub(super) minimise: Objective,
    /// No plan above one of these is wanted.
    pub(super) caps: Figures,
    /// At least the caps. A figure without a limit is left out of the model.
    pub(super) scales: Figures,
}

pub(super) struct Encoding<'a> {
    pub(super) model: Model,
    cases: &'a [Case],
    /// By case and axis, in the order of the candidates.
    binaries: Vec<[Vec<Column>; 4]>,
    /// The terms of the figure to minimise.
    pub(super) objective_terms: Vec<Column>,
}

impl<'a> Encoding<'a> {
    /// The model has no objective yet. Its tangents are exact at the `visited` plans.
    pub(super) fn new(space: &Space, cases: &'a [Case], question: Question, visited: &[Choice]) -> Self {
        let mut encoding =
            Self { model: Model::new(), cases, binaries: Vec::new(), objective_terms: Vec::new() };
        encoding.add_choices(space);
        let logarithms = encoding.columns_with(|_, candidate| (candidate.tiles as f64).ln());
        // Half a tile of slack makes the row exact for whole numbers.
        encoding.model.at_most("tiles", logarithms, (question.caps.tiles as f64 + 0.5).ln());

        let visited: Vec<Factors> = visited.iter().map(|&choice| terms::of_plan(space, choice)).collect();
        for figure in Objective::ALL {
            let is_capped = figure != Objective::Tiles && question.caps[figure] != Figures::UNLIMITED;
            if !is_capped && figure != question.minimise {
                continue;
            }
            let scale = question.scales[figure].max(1) as f64;
            let terms = terms_of(figure)
                .filter_map(|term| encoding.add_term(figure, term, scale, &visited))
                .collect_vec();
            let cap = (question.caps[figure] as f64 + 0.5) / scale + CAP_SLACK;
            encoding.model.at_most(format_args!("most_{figure}"), terms.iter().map(|&term| (term, 1.0)), cap);
            if figure == question.minimise {
                encoding.objective_terms = terms;
            }
        }
        encoding
    }

    fn add_choices(&mut self, space: &Space) {
        let mut case_columns = Vec::new();
        for case in self.cases {
            let variant = &space.tables[case.table].variant;
            let Transform { combined_groups, is_swapped, .. } = variant.transform;
            let name = format!(
                "{}{}{}{}_kernel{}{}",
                variant.vertex,
                if combined_groups > 1 { format!("_combined{combined_groups}") } else { String::new() },
                variant
                    .transform
                    .expanded_dimensions()
                    .iter()
                    .map(|dimension| format!("_expanded{dimension}"))
                    .join(""),
                if is_swapped { "_swapped" } else { "" },
                case.kernel_tiles,
                if case.loops_over_input { "_inloop" } else { "" }
            );
            let chosen = self.model.binary(&name);
            case_columns.push((chosen, 1.0));
            self.binaries.push(Axis::ALL.map(|axis| {
                let names = case.axes[axis as usize]
                    .iter()
                    .map(|candidate| option_name(space, case, axis, candidate.option));
                let columns =
                    names.map(|option| self.model.binary(format_args!("{name}_{option}"))).collect_vec();
                let sum = columns.iter().map(|&column| (column, 1.0)).chain([(chosen, -1.0)]);
                self.model.equal(format_args!("{name}_one_{}", axis_name(axis)), sum, 0.0);
                columns
            }));
        }
        self.model.equal("one_case", case_columns, 1.0);
    }

    /// Every option's binary with a coefficient, which may depend on its axis.
    fn columns_with(&self, coefficient: impl Fn(usize, &Candidate) -> f64) -> Vec<(Column, f64)> {
        let axes = self
            .cases
            .iter()
            .zip(&self.binaries)
            .flat_map(|(case, columns)| case.axes.iter().zip(columns).enumerate());
        let options = axes.flat_map(|(axis, (candidates, columns))| {
            candidates.iter().zip(columns).map(move |(candidate, &column)| (axis, candidate, column))
        });
        options.map(|(axis, candidate, column)| (column, coefficient(axis, candidate))).collect()
    }

    /// Adds a column that is at least the term, unless the term is always negligible.
    fn add_term(
        &mut self,
        figure: Objective,
        term: usize,
        scale: f64,
        visited: &[Factors],
    ) -> Option<Column> {
        let name = TERM_NAMES[term];
        let greatest: [f64; 4] = std::array::from_fn(|axis| {
            let candidates = self.cases.iter().flat_map(|case| &case.axes[axis]);
            candidates.map(|candidate| candidate.factors[term]).fold(0.0, f64::max).ln()
        });
        let top = greatest.iter().sum::<f64>() - scale.ln();
        let lowest_tangent = negligible_share(figure).ln();
        if top <= lowest_tangent {
            return None;
        }
        // From 1 below the lowest tangent every tangent is negative, so a factor that takes the term
        // there whatever the others are, a zero above all, need not take it further.
        let deepest = lowest_tangent - 1.0 - top;
        let drops =
            self.columns_with(|axis, candidate| match candidate.factors[term].ln() - greatest[axis] {
                0.0 => 0.0,
                drop => drop.clamp(deepest, -LEAST_LOGARITHM_STEP),
            });
        let logarithm = self.model.continuous(format_args!("log_{name}"), top + 4.0 * deepest, top);
        self.model.equal(
            format_args!("define_log_{name}"),
            drops.into_iter().chain([(logarithm, -1.0)]),
            -top,
        );

        let value = self.model.continuous(name, 0.0, 2.0);
        // Closer together where the term is large, so that each errs by about a thousandth of the scale.
        let grid =
            std::iter::successors(Some(top.min(0.0)), |&at| Some(at - (0.1 * (-at / 2.0).exp()).min(1.0)));
        let exact = visited.iter().map(|terms| (terms[term] / scale).ln()).filter(|&at| at <= 0.1);
        let points =
            grid.take_while(|&at| at >= lowest_tangent).chain(exact.filter(|&at| at >= lowest_tangent));
        for (index, at) in
            points.sorted_by(f64::total_cmp).dedup_by(|a, b| (a - b).abs() < SAME_TANGENT).enumerate()
        {
            let slope = at.exp();
            let row = [(value, 1.0), (logarithm, -slope)];
            self.model.at_least(format_args!("tangent_{name}_{index}"), row, slope * (1.0 - at));
        }
        Some(value)
    }

    /// The four binaries of a plan, if none of its options has been ruled out.
    pub(super) fn binaries_of(&self, choice: Choice) -> Option<Vec<Column>> {
        let mut cases = self.cases.iter().zip(&self.binaries).filter(|(case, _)| case.table == choice.table);
        cases.find_map(|(case, columns)| {
            let column = |axis: Axis| {
                let position =
                    case.axes[axis as usize].iter().position(|candidate| candidate.option == choice[axis]);
                Some(columns[axis as usize][position?])
            };
            Axis::ALL.into_iter().map(column).collect()
        })
    }

    pub(super) fn forbid(&mut self, choice: Choice) {
        if let Some(binaries) = self.binaries_of(choice) {
            self.model.at_most("already_costed", binaries.into_iter().map(|column| (column, 1.0)), 3.0);
        }
    }

    pub(super) fn decode(&self, solution: &Solution) -> Option<Choice> {
        self.cases.iter().zip(&self.binaries).find_map(|(case, columns)| {
            let mut choice = Choice { table: case.table, options: [0; 4] };
            for axis in Axis::ALL {
                let position = columns[axis as usize].iter().position(|&column| solution.is_set(column))?;
                choice[axis] = case.axes[axis as usize][position].option;
            }
            Some(choice)
        })
    }
}

/// Below this part of the scale a term counts as zero. Many plans differ in memory by a few bytes.
fn negligible_share(figure: Objective) -> f64 {
    if figure == Objective::Memory { 1e-5 } else { 1e-3 }
}

fn axis_name(axis: Axis) -> &'static str {
    ["groups", "field", "in", "out"][axis as usize]
}

fn option_name(space: &Space, case: &Case, axis: Axis, option: usize) -> String {
    let table = &space.tables[case.table];
    let share = match axis {
        Axis::Groups => return format!("groups{}", table.groups[option].parallel),
        Axis::Field => {
            let (split, rank) = (&table.fields()[option].1, table.variant.layer.field.len());
            let [field, kernel] = [split.field, split.kernel].map(|parts| parts[..rank].iter().join("x"));
            return format!("batch{}_field{field}_taps{kernel}", split.batch);
        }
        Axis::Input => table.inputs[option],
        Axis::Output => table.outputs[option],
    };
    format!("{}{}_serial{}", axis_name(axis), share.parallel, share.serial)
}
