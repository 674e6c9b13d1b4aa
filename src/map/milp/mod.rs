//! The `milp` engine: HiGHS on the part of each case's graph that can matter.
//!
//! The graph is narrowed to the paths below a ceiling, which starts at the bound and rises. A model
//! whose optimum is below its ceiling gives the case's optimum; any other shows that this is not
//! below the ceiling. Where the model's value only bounds a chain's cost, as for latency, the chain
//! is costed, ruled out by a row, and the model solved again.

mod flow;

use self::flow::{Flow, Form};
use super::bound::{self, Point, as_cost};
use super::graph::{Chart, Clock, Graph, Region};
use super::model::Nest;
use super::problem::{Objective, Problem};
use super::search::{self, Aim, Goal, Orders};
use super::space::{Case, Space};
use super::{check, start};
use crate::budget::Budget;
use crate::driver::planner;
use crate::driver::run::Run;
use crate::milp::{Model, Settings, Verdict};
use crate::{BoundBy, Engine, Error, Outcome};

/// The first ceiling is this share above the bound, and each later one [`GROWTH`] times as far.
const FIRST_MARGINS: [f64; 2] = [1e-9, 2.5e-4];
const GROWTH: f64 = 3.0;
/// What the bound on a real objective is scaled to.
const SCALED_OBJECTIVE: f64 = 1e6;
/// How far HiGHS's tolerances can move a bound, relatively.
const TOLERANCE: f64 = 1e-10;
/// Latency has too many ties to rule them out one by one.
const MOST_LATENCY_CHAINS: usize = 24;

pub(super) fn run(run: &Run<Problem>) -> Result<(), Error> {
    let (problem, budget) = (run.problem(), run.budget());
    start::offer(run);
    let space = Space::new(problem, budget);
    let mut goal = search::goal_of(run);
    let whole_floor = bound::space_floor(problem);
    let mut bound = if space.is_complete { f64::INFINITY } else { goal.value(whole_floor) };
    for (index, case) in space.cases.iter().enumerate() {
        if budget.is_spent() {
            let cycles = space.cases[index..]
                .iter()
                .map(|case| case.unrolling.temporal(&problem.layer).iterations())
                .min();
            bound = bound.min(goal.value(Point { time: cycles.unwrap_or(0) as f64, ..whole_floor }));
            break;
        }
        let floor = bound::floor(&Nest::new(problem, case.unrolling.clone()));
        if index == 0 || goal.admits(floor) {
            bound = bound.min(solve_case(run, case, floor, &mut goal));
            goal.found.iter().for_each(|found| _ = run.offer(found.plan.clone()));
        }
    }
    if bound >= goal.best() {
        bound::conclude(run, BoundBy::Milp);
    } else {
        run.raise_bound(as_cost(problem, bound), BoundBy::Milp);
    }
    Ok(())
}

/// Returns a bound on the objectives in the case that are below the best one.
fn solve_case(run: &Run<Problem>, case: &Case, floor: Point, goal: &mut Goal) -> f64 {
    let Some((chart, graph)) = Chart::build(run.problem(), case, run.budget()) else {
        return goal.value(floor);
    };
    let mut solver = Solver { run, chart: &chart, goal, floor };
    let bound = graph.map_or(f64::INFINITY, |graph| match run.problem().objective {
        Objective::Edp => {
            let energy = solver.least(&graph, Objective::Energy, None);
            if energy.is_finite() { energy * solver.least(&graph, Objective::Latency, None) } else { energy }
        }
        Objective::Roofline => {
            let roofline = solver.least(&graph, Objective::Roofline, None);
            if roofline.is_finite() && roofline >= solver.goal.best() {
                solver.least(&graph, Objective::Energy, Some(solver.goal.best()));
            }
            roofline
        }
        objective => solver.least(&graph, objective, None),
    });
    if chart.is_whole {
        return bound;
    }
    run.note("the layer has too many tiles for the integer model, which covers only a part of them");
    goal.value(floor)
}

/// The paths whose objective is below a ceiling and, to break ties, whose roofline is at most a limit.
struct Below<'a> {
    goal: &'a Goal,
    most_roofline: Option<f64>,
}

impl Region for Below<'_> {
    fn clock(&self) -> Clock {
        if self.most_roofline.is_some() { Clock::Roofline } else { self.goal.clock() }
    }

    fn time_to_beat(&self, energy: f64) -> f64 {
        self.goal.time_to_beat(energy).min(self.most_roofline.map_or(f64::INFINITY, |cycles| cycles + 0.5))
    }
}

struct Solver<'a> {
    run: &'a Run<'a, Problem>,
    chart: &'a Chart<'a>,
    goal: &'a mut Goal,
    floor: Point,
}

impl Solver<'_> {
    /// A bound on one objective of the case. It is the optimum, or the run's best objective, unless
    /// the budget ran out or the objective is latency.
    fn least(&mut self, graph: &Graph, objective: Objective, most_roofline: Option<f64>) -> f64 {
        let budget = self.run.budget();
        // The sieve has no plan, so that HiGHS gets the paths that tie with the best one too.
        let (mut sieve, mut own) = (Goal::new(Aim::Least(objective)), Goal::new(Aim::Least(objective)));
        let known = if self.goal.aim == own.aim { self.goal.best() } else { f64::INFINITY };
        let mut floor = self.floor;
        if budget.is_spent() {
            return sieve.value(floor);
        }
        let Some(graph) = graph.clone().narrow(
            &self.chart.nest,
            &Below { goal: &sieve, most_roofline },
            &mut floor,
            budget,
        ) else {
            return f64::INFINITY;
        };
        let root = sieve.value(floor);
        let mut bound = root;
        let margins = std::iter::successors(Some(FIRST_MARGINS[1]), |margin| Some(margin * GROWTH));
        for margin in [FIRST_MARGINS[0]]
            .into_iter()
            .chain(margins.take_while(|&margin| margin < 10.0))
            .chain([f64::INFINITY])
        {
            if budget.is_spent() {
                break;
            }
            let best = known.min(own.best());
            let ceiling = if margin.is_finite() { root * (1.0 + margin) } else { margin }
                .min(best * (1.0 + FIRST_MARGINS[0]));
            sieve.ceiling = ceiling + f64::MIN_POSITIVE;
            let mut floor = floor;
            let narrowed = graph.clone().narrow(
                &self.chart.nest,
                &Below { goal: &sieve, most_roofline },
                &mut floor,
                budget,
            );
            let scale =
                if objective == Objective::Roofline || root <= 0.0 { 1.0 } else { SCALED_OBJECTIVE / root };
            let form = Form {
                clock: sieve.clock(),
                least_time: floor.time.max(bound).min(ceiling),
                most_roofline,
                scale,
            };
            let proved =
                narrowed.map_or(Ok(f64::INFINITY), |graph| self.solve(&graph, form, ceiling, &mut own));
            let proved = self.run.unless_beyond_highs(proved).ok().flatten().unwrap_or(bound);
            let best = known.min(own.best());
            bound = bound.max(proved.min(ceiling));
            if bound >= best * (1.0 - 10.0 * TOLERANCE) {
                return best;
            }
            if proved < ceiling {
                break;
            }
        }
        bound
    }

    /// Returns a bound on the graph's chains that are not yet costed.
    fn solve(&mut self, graph: &Graph, form: Form, ceiling: f64, own: &mut Goal) -> Result<f64, Error> {
        let (budget, mut model) = (self.run.budget(), Model::new());
        // A graph whose narrowing was cut short can take seconds to become a model.
        if budget.is_spent() {
            return Ok(0.0);
        }
        let flow = Flow::add(&mut model, "", self.chart, graph, form)?;
        let settings = Settings { presolve: false, ..Settings::default() };
        let (mut bound, mut orders) = (0.0_f64, Orders::default());
        for _ in 0..if form.clock == Clock::Latency { MOST_LATENCY_CHAINS } else { usize::MAX } {
            let answer = model.solve(&settings, budget)?;
            let proved = match (answer.verdict, form.clock) {
                (Verdict::Infeasible, _) => return Ok(f64::INFINITY),
                (_, Clock::Roofline) => answer.whole_bound().map(|cycles| cycles as f64),
                _ => answer.bound().map(|scaled| scaled / form.scale * (1.0 - TOLERANCE)),
            };
            bound = bound.max(proved.unwrap_or(0.0));
            let Some(solution) = answer.solution else { break };
            let chain = flow.take_chain(&mut model, graph, &solution);
            let mut is_costed = true;
            for goal in [&mut *own, &mut *self.goal] {
                chain.offer(self.chart, &[], goal);
                is_costed &= orders.close(self.chart, &chain, goal, &mut budget.meter());
            }
            if !is_costed
                || answer.verdict != Verdict::Solved
                || bound >= ceiling.min(own.best() * (1.0 - 5.0 * TOLERANCE))
            {
                break;
            }
        }
        Ok(bound)
    }
}

/// The layers' models side by side, so that the optimum is their sum.
pub(crate) fn network_model(layers: &[(String, Problem)], budget: &Budget) -> Result<Model, Error> {
    let mut model = Model::new();
    for (index, (name, problem)) in layers.iter().enumerate() {
        let prefix = if layers.len() == 1 { String::new() } else { format!("layer{index}_") };
        let share = budget.part(1.0 / (layers.len() - index) as f64);
        add_model(&mut model, &prefix, problem, &share)
            .map_err(|error| error.in_field(format_args!("layer {name}")))?;
    }
    Ok(model)
}

/// Adds the model of the best plan's case, narrowed to the paths that are no worse than that plan.
pub(super) fn add_model(
    model: &mut Model,
    prefix: &str,
    problem: &Problem,
    budget: &Budget,
) -> Result<(), Error> {
    let Outcome { plan, summary, .. } =
        planner::solve_within(problem.clone(), Engine::Search, &budget.part(0.5))?;
    let no_model = |reason: &str| Error::usage(format_args!("there is no integer model to write: {reason}"));
    let case = match plan.and_then(|plan| check::resolve(problem, &plan).ok()) {
        Some((nest, tiling)) => {
            let count = |pins| super::space::active_pins(problem, pins, &nest.temporal).len();
            let inner = tiling.loops[..count(&problem.pins.innermost)].to_vec();
            let outer = tiling.loops[tiling.loops.len() - count(&problem.pins.outermost)..].to_vec();
            Some(Case { unrolling: nest.unrolling, frame: super::space::Frame { inner, outer } })
        }
        None => Space::new(problem, budget).cases.into_iter().next(),
    };
    let reason = summary.reason.as_deref().unwrap_or("the limit was met first");
    let (chart, graph) =
        case.and_then(|case| Chart::build(problem, &case, budget)).ok_or_else(|| no_model(reason))?;
    let (mut graph, mut floor) = (graph.ok_or_else(|| no_model(reason))?, bound::floor(&chart.nest));
    let mut sieve = Goal::new(Aim::Least(problem.objective));
    let least_time = floor.time;
    if let Some(objective) = summary.objective {
        sieve.ceiling = objective.as_f64() * (1.0 + FIRST_MARGINS[0]) + f64::MIN_POSITIVE;
        graph = graph.narrow(&chart.nest, &sieve, &mut floor, budget).ok_or_else(|| no_model(reason))?;
    }
    let clock = if problem.objective == Objective::Edp { Clock::None } else { sieve.clock() };
    Flow::add(model, prefix, &chart, &graph, Form { clock, least_time, most_roofline: None, scale: 1.0 })
        .map(drop)
}
