//! Models on which HiGHS's defaults, or an earlier HiGHS, give a wrong answer.

use rand::RngExt;

use super::{Model, ModelFormat, Settings, Solution, Verdict};
use crate::Options;
use crate::budget::Budget;

fn budget() -> Budget {
    Budget::new(&Options::default().with_time_limit(std::time::Duration::MAX))
}

fn bound(model: &Model) -> f64 {
    model.solve(&Settings::default(), &budget()).unwrap().bound().unwrap()
}

#[test]
fn presolve_keeps_small_optima() {
    for (costs, least_x, most, sum, optimum) in
        [([2.0, 3.0], 0.0, 10.0, 4.5, 9.0), ([2.0, 1.0], 8.0, 20.0, 20.1, 28.2)]
    {
        let mut model = Model::new();
        let columns = [model.continuous("x", least_x, most), model.integer("z", 0.0, most)];
        columns.into_iter().zip(costs).for_each(|(column, cost)| model.set_cost(column, cost));
        model.at_least("sum", columns.map(|column| (column, 1.0)), sum);
        approx::assert_relative_eq!(bound(&model), optimum, max_relative = 1e-6);
    }
    let mut model = Model::new();
    let [a, b, y] = [model.continuous("a", 0.0, 1e6), model.continuous("b", 0.0, 1e6), model.binary("y")];
    model.set_cost(b, 2.0);
    model.set_cost(y, 99_999.0);
    model.equal("split", [(a, 1.0), (b, 1.0)], 10.0);
    model.at_most("switch", [(a, 1.0), (y, -100.0)], 0.0);
    model.add_constant(1000.0);
    approx::assert_relative_eq!(bound(&model), 1020.0, max_relative = 1e-9);
}

#[test]
fn a_large_common_cost_hides_no_better_choice() {
    const CAPACITY: usize = 200;
    for stream in 0..10 {
        let (mut rng, mut model, mut weights) = (budget().rng(stream), Model::new(), Vec::new());
        let mut least = [0_u64; CAPACITY + 1];
        for _ in 0..12 {
            let items = [0, 1, 2, 3].map(|item| {
                (item * rng.random_range(8..16), 1_001_250 - item as u64 * rng.random_range(200..400))
            });
            let columns = items.map(|_| model.binary("item"));
            model.equal("one", columns.map(|column| (column, 1.0)), 1.0);
            for (column, (weight, cost)) in columns.into_iter().zip(items) {
                model.set_cost(column, cost as f64);
                weights.push((column, weight as f64));
            }
            let with = |room: usize| {
                items
                    .iter()
                    .filter(|item| item.0 <= room)
                    .map(|&(weight, cost)| least[room - weight] + cost)
                    .min()
            };
            least = std::array::from_fn(|room| with(room).unwrap());
        }
        model.at_most("capacity", weights, CAPACITY as f64);
        assert_eq!(
            model.solve(&Settings::default(), &budget()).unwrap().whole_bound(),
            Some(least[CAPACITY])
        );
    }
}

#[test]
fn edge_cases_get_true_verdicts() {
    let verdict = |model: &Model| model.solve(&Settings::default(), &budget()).map(|answer| answer.verdict);
    let mut empty = Model::new();
    assert_eq!(verdict(&empty), Ok(Verdict::Solved));
    empty.at_least("impossible", [], 1.0);
    assert_eq!(verdict(&empty), Ok(Verdict::Infeasible));

    let mut linear = Model::new();
    let x = linear.continuous("x", 2.5, 9.0);
    linear.set_cost(x, 2.0);
    assert_eq!(bound(&linear), 5.0);
    let mut start = Solution::zeros(&linear);
    start[x] = 3.0;
    let stopped = linear
        .solve(&Settings { start: Some(start), ..Settings::default() }, &budget().with_work_cap(0))
        .unwrap();
    assert_eq!(
        (stopped.verdict, stopped.bound(), stopped.solution.unwrap()[x]),
        (Verdict::Stopped, None, 3.0)
    );
    linear.at_most("broken", [(x, f64::NAN)], 1.0);
    assert!(verdict(&linear).is_err());
}

#[test]
fn names_cannot_become_syntax() {
    let mut model = Model::new();
    let column = model.binary("a\nEnd <= 3");
    model.at_most("bounds", [(column, 1.0)], 1.0);
    for format in [ModelFormat::Lp, ModelFormat::Mps] {
        let mut text = Vec::new();
        model.write(format, &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert!(text.contains("a_End____3") && text.contains("x_bounds"), "{text}");
    }
}
