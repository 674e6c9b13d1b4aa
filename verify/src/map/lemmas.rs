//! Property tests of the lemmas that the search relies on.

use super::goal::Goal;
use super::link::Link;
use super::mapping::{Cost, Loop, Mapping};
use super::nest::{Machine, Nest};
use super::problem::{Objective, Pad, Problem, Spatial, Timing};
use super::prover::Prover;
use super::random;
use super::shape::Shape;
use super::space::Space;
use super::zigzag::{Chain, Runs};
use crate::budget::{Budget, Limits};
use crate::claim::{Limit, Scale};

fn budget() -> Budget {
    Budget::new(Limits { time: std::time::Duration::MAX, work: u64::MAX })
}

fn problem(seed: u64, primes: usize) -> Problem {
    serde_json::from_value(random::problem(seed, primes)).unwrap()
}

fn least(problem: &Problem, goal: Goal) -> f64 {
    let proof = Prover::new(&budget()).least(problem, goal, f64::INFINITY).unwrap();
    assert!(!matches!(proof.limit, Limit::Rule(_)), "the checker refuses the best plan of {problem:?}");
    proof.bound
}

/// With loops of any factors.
fn orders(rest: &[u64]) -> Vec<Vec<Loop>> {
    let firsts = (0..rest.len()).flat_map(|dim| (2..=rest[dim]).map(move |factor| Loop { dim, factor }));
    let from = |first: Loop| {
        let mut rest = rest.to_vec();
        rest[first.dim] /= first.factor;
        orders(&rest).into_iter().map(move |order| [vec![first], order].concat())
    };
    let orders: Vec<_> =
        firsts.filter(|first| rest[first.dim].is_multiple_of(first.factor)).flat_map(from).collect();
    if orders.is_empty() { vec![Vec::new()] } else { orders }
}

/// Merged or not.
fn cuts(loops: usize, levels: usize) -> Vec<Vec<usize>> {
    let longer =
        |cuts: Vec<usize>| (cuts[cuts.len() - 1]..=loops).map(move |cut| [&cuts[..], &[cut]].concat());
    let inner = (1..levels).fold(vec![vec![0]], |all, _| all.into_iter().flat_map(longer).collect());
    inner.into_iter().map(|cuts| [cuts, vec![loops]].concat()).collect()
}

/// Of all valid plans at these sizes.
fn costs(problem: &Problem, sizes: &[u64]) -> Vec<Cost> {
    let (space, mut costs) = (Space::new(problem).unwrap(), Vec::new());
    let shape = Shape::new(&problem.layer, sizes.to_vec()).unwrap();
    let searched = if problem.spatial == Spatial::Given {
        Vec::new()
    } else {
        space.searched(sizes, &budget()).unwrap()
    };
    for set in 0..1 << space.skips.len() {
        let skips = (0..space.skips.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| space.skips[bit]);
        let machine = Machine::new(problem, &skips.collect::<Vec<_>>());
        for loops in space.listed.iter().chain(&searched).filter(|loops| space.suits(loops, sizes)) {
            let nest = Nest::new(&machine, &shape, loops).unwrap();
            for order in orders(&nest.temporal) {
                let [outputs, firsts, seconds] =
                    [0, 1, 2].map(|operand| cuts(order.len(), nest.depth(operand)));
                for (output, first) in
                    outputs.iter().flat_map(|output| firsts.iter().map(move |first| (output, first)))
                {
                    let mapping = |second| Mapping {
                        order: order.clone(),
                        cuts: [output, first, second].map(Vec::clone),
                    };
                    costs.extend(seconds.iter().filter_map(|second| mapping(second).cost(&nest).ok()));
                }
            }
        }
    }
    costs
}

#[track_caller]
fn assert_least_of(problem: &Problem, goal: Goal, costs: &[Cost], seed: u64) {
    let (found, truth) =
        (least(problem, goal), costs.iter().map(|&cost| goal.of(cost)).fold(f64::INFINITY, f64::min));
    assert!(Scale::Real.equal(found, truth), "seed {seed}, {goal:?}: {found} against {truth}");
}

/// This covers merged cuts, the lines of both timings, dominance, and the walk over ZigZag's orders.
#[test]
fn the_search_finds_the_least_of_all_orders_and_cuts() {
    let mut infeasible = 0;
    for seed in 0..300 {
        let problem = &problem(seed, 3 + usize::from(seed % 3 == 0));
        let costs = &costs(problem, &problem.layer.sizes());
        let objectives = [Objective::Energy, Objective::Latency, Objective::Edp, Objective::Roofline];
        let goals = objectives
            .into_iter()
            .filter(|&each| each != Objective::Roofline || problem.max_latency.is_none());
        for goal in goals
            .map(Goal::Least)
            .chain([Goal::Any])
            .chain(problem.max_latency.is_none().then_some(Goal::Priced(3.7)))
        {
            assert_least_of(problem, goal, costs, seed);
        }
        infeasible += usize::from(costs.is_empty());
    }
    assert!((5..100).contains(&infeasible), "{infeasible} problems have no plan");
}

#[test]
fn no_padded_size_is_passed_over() {
    let mut gains = 0;
    for seed in 0..60 {
        let mut problem =
            Problem { pad: Pad::Rough, max_latency: None, max_port_cycles: None, ..problem(seed, 0) };
        problem.layer.dims[0].size = 37;
        problem.spatial = Spatial::Search;
        let by_size: Vec<_> = (37..=41).map(|size| costs(&problem, &[size, 1, 1, 1, 1])).collect();
        let goal = Goal::Least(problem.objective);
        assert_least_of(&problem, goal, &by_size.concat(), seed);
        gains += usize::from(by_size[0].iter().all(|&cost| goal.of(cost) > least(&problem, goal)));
    }
    assert!(gains > 5, "padding gained on {gains} layers");
}

#[test]
fn less_room_never_helps() {
    let mut rises = 0;
    for seed in 0..150 {
        let mut problem = Problem { timing: Timing::Buffered, ..problem(seed, 7) };
        problem.whole_hardware = Some(problem.hardware.clone());
        let goal = Goal::Least(problem.objective);
        let before = least(&problem, goal);
        let memories = &mut problem.hardware.memories;
        let shrunk = seed as usize % (memories.len() - 1);
        memories[shrunk].size_bits /= 2;
        let after = least(&problem, goal);
        assert!(after >= Scale::Real.threshold(before), "seed {seed}: {after} against {before}");
        rises += usize::from(after > before);
    }
    assert!(rises > 20, "less room cost more on {rises} layers");
}

#[test]
fn stall_never_rises_as_a_window_widens_and_loading_never_with_the_stall() {
    let (mut narrowed, mut hidden) = (0, 0);
    for seed in 0..4000 {
        let (problem, mut rng) =
            (&Problem { timing: Timing::Zigzag, ..problem(seed, 8) }, fastrand::Rng::with_seed(seed));
        let (machine, shape) =
            (Machine::new(problem, &[]), Shape::new(&problem.layer, problem.layer.sizes()).unwrap());
        let nest = &Nest::new(&machine, &shape, &[]).unwrap();
        // The tile of the first few dimensions; those of all links then lie on one path.
        let tile = |dims: usize| {
            (0..5).map(|dim| if dim < dims { nest.temporal[dim] } else { 1 }).collect::<Vec<_>>()
        };
        let links = [0, 1, 2].map(|operand| {
            let mut cuts: Vec<_> =
                (0..nest.depth(operand)).map(|link| if link == 0 { 0 } else { rng.usize(..=7) }).collect();
            cuts.sort_unstable();
            cuts.iter()
                .enumerate()
                .map(|(link, &cut)| Link::new(nest, operand, link, &tile(cut)).unwrap())
                .collect::<Vec<_>>()
        });
        let chain = Chain { nest, links: links.each_ref().map(|links| links.iter().collect()) };
        let stall = |runs: fn(&Link) -> Runs| {
            chain.stall(
                &links.each_ref().map(|links| links[1..].iter().map(runs).chain([Runs::NONE]).collect()),
            )
        };
        let (wide, narrow) =
            (stall(|_| Runs::NONE), stall(|link| Runs { relevant: 1, irrelevant: link.period as u64 }));
        assert!(wide <= narrow, "seed {seed}");
        let loadings = [0.0, 10.0, 1e3, 1e9].map(|stall| chain.loading(stall));
        assert!(loadings.is_sorted_by(|one, next| one >= next), "seed {seed}");
        (narrowed, hidden) =
            (narrowed + usize::from(wide < narrow), hidden + usize::from(loadings[0] > loadings[3]));
    }
    assert!(narrowed > 20 && hidden > 5, "{narrowed} stalls and {hidden} loadings changed");
}
