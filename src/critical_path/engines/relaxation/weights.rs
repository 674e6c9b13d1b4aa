//! Lower bounds on each stage's times, and the weights with which they are mixed.
//!
//! A maximum is at least any weighted mean of things below it. The weights climb by
//! exponentiated gradient: each grows by how far its term came out above the mean.

use crate::critical_path::bound::StageBound;
use crate::critical_path::model::choices::Total;
use crate::critical_path::model::index::{Stage, Supernode};
use crate::critical_path::scenario::Scenario;

/// The first step, in spreads of the terms' values. It shrinks with the root of the rounds, counted in tens.
const FIRST_STEP: f64 = 0.5;
const ROUNDS_PER_DECAY: f64 = 10.0;
/// What the gradient and the spread keep of their past in each round.
const MOMENTUM: f64 = 0.5;
const SPREAD_MEMORY: f64 = 0.95;
/// The share of the best term's lead in the spread. It keeps steps short while one term has all the weight.
const LEAD_SHARE: f64 = 0.1;
/// Limits on a weight's logarithm: its change in a round, and its distance below the greatest, from which it
/// must be able to come back.
const LONGEST_STEP: f64 = 2.0;
const DEEPEST_LOGARITHM: f64 = -9.0;

/// Of this many members of a stage, the heaviest, the own updates and messages are terms.
const MOST_SINGLES: usize = 12;

/// A time of the busiest rank.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Solve,
    Comm,
    Update,
}

/// Ranks whose mean time is at most the busiest rank's.
#[derive(Clone, Copy)]
pub(super) enum Ranks {
    All,
    AnchorRow,
    AnchorCol,
    Anchor,
}

/// Something that the busiest rank's time is at least.
#[derive(Clone, Copy)]
pub(super) enum Term {
    /// This many nanoseconds, from the stage's formula.
    Formula(f64),
    Mean(Part, Ranks),
    /// One supernode's broadcast and reduction.
    Messages(Supernode),
    /// The most work that one column has in one process row.
    Column(Supernode),
}

/// Weights that sum to 1.
pub(super) struct Mix {
    logarithms: Vec<f64>,
    gradient: Vec<f64>,
    /// The running mean of the values' squared spread.
    variance: f64,
    rounds: i32,
    /// Over the rounds so far, later ones counting more.
    sums: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Mix {
    fn new(count: usize) -> Self {
        let zeros = vec![0.0; count];
        let weights = vec![1.0 / count as f64; count];
        Self {
            logarithms: zeros.clone(),
            gradient: zeros.clone(),
            variance: 0.0,
            rounds: 0,
            sums: zeros,
            weights,
        }
    }

    /// Sets the weights for the next round or, with `is_mean`, to the mean of all rounds', which
    /// swings less.
    pub(super) fn choose(&mut self, is_mean: bool) {
        for (index, weight) in self.weights.iter_mut().enumerate() {
            *weight =
                if is_mean && self.rounds > 0 { self.sums[index] } else { self.logarithms[index].exp() };
        }
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
    }

    /// Takes in a round's values, and returns their weighted mean.
    pub(super) fn learn(&mut self, values: &[f64], importance: f64) -> f64 {
        let weighted = || self.weights.iter().zip(values);
        let mean: f64 = weighted().map(|(weight, value)| weight * value).sum();
        let variance: f64 = weighted().map(|(weight, value)| weight * (value - mean).powi(2)).sum();
        let lead = values.iter().map(|value| value - mean).fold(0.0, f64::max);
        self.rounds += 1;
        self.variance =
            SPREAD_MEMORY * self.variance + (1.0 - SPREAD_MEMORY) * (variance + LEAD_SHARE * lead * lead);
        let spread = (self.variance / (1.0 - SPREAD_MEMORY.powi(self.rounds))).sqrt();
        let step = if spread > 0.0 {
            FIRST_STEP / spread / (1.0 + f64::from(self.rounds) / ROUNDS_PER_DECAY).sqrt()
        } else {
            0.0
        };
        for (index, value) in values.iter().enumerate() {
            self.sums[index] += importance * self.weights[index];
            self.gradient[index] = MOMENTUM * self.gradient[index] + (1.0 - MOMENTUM) * (value - mean);
            self.logarithms[index] += (step * self.gradient[index]).clamp(-LONGEST_STEP, LONGEST_STEP);
        }
        let greatest = self.logarithms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for logarithm in &mut self.logarithms {
            *logarithm = (*logarithm - greatest).max(DEEPEST_LOGARITHM);
        }
        mean
    }
}

/// The terms of one maximum, each with a time that is added to it.
pub(super) struct Maximum {
    pub(super) terms: Vec<(Term, f64)>,
    pub(super) mix: Mix,
}

/// A stage takes at least `formula_ns`, and at least `overhead_ns` and its maxima together.
pub(super) struct StageTerms {
    pub(super) formula_ns: f64,
    pub(super) overhead_ns: f64,
    pub(super) maxima: Vec<Maximum>,
    /// Of those two.
    pub(super) mix: Mix,
}

impl StageTerms {
    pub(super) fn new(scenario: &Scenario, stage: Stage, bound: &StageBound) -> Self {
        let (graph, overhead_ns) = (scenario.graph, scenario.transport.level_overhead_ns);
        let means =
            |part| [Ranks::AnchorRow, Ranks::AnchorCol, Ranks::Anchor].map(|ranks| Term::Mean(part, ranks));
        let heaviest = |weight: &dyn Fn(Supernode) -> f64| {
            let mut members = graph.members(stage).to_vec();
            members.sort_by_cached_key(|&node| std::cmp::Reverse(weight(node).to_bits()));
            members.into_iter().take(MOST_SINGLES)
        };
        let messages_ns = |node| {
            scenario.broadcast(node).ns(graph.column(node).len() as u32)
                + scenario.reduction(node).ns(graph.row(node).len() as u32)
        };
        let work_ns = |node| graph.column(node).map(|block| scenario.block_ns(block)).sum::<f64>();

        let solve = [Term::Formula(bound.solve_ns)].into_iter().chain(means(Part::Solve));
        let solve: Vec<_> = solve.map(|term| (term, overhead_ns)).collect();
        let comm = [Term::Mean(Part::Comm, Ranks::All)].into_iter().chain(means(Part::Comm));
        let comm: Vec<_> =
            comm.chain(heaviest(&messages_ns).map(Term::Messages)).map(|term| (term, 0.0)).collect();
        let mut maxima = match scenario.problem.total {
            Total::NoOverlap => vec![solve, comm],
            Total::Overlap => vec![[solve, comm].concat()],
        };
        if graph.has_updates(stage) {
            let columns = heaviest(&work_ns).filter(|&node| !graph.is_backward(node)).map(Term::Column);
            let update =
                [Term::Formula(bound.update_ns())].into_iter().chain(means(Part::Update)).chain(columns);
            maxima.push(update.map(|term| (term, 0.0)).collect());
        }
        Self {
            formula_ns: bound.total_ns,
            overhead_ns: if graph.has_updates(stage) { overhead_ns } else { 0.0 },
            maxima: maxima.into_iter().map(|terms| Maximum { mix: Mix::new(terms.len()), terms }).collect(),
            mix: Mix::new(2),
        }
    }
}
