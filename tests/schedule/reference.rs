//! The model against figures from elsewhere: a worked example, a prototype's suite, llc and llvm-mca.

use serde_json::{Value, json};
use tileplan::schedule::{self, CostFunction, Machine, Problem, Scheduler};
use tileplan::{Engine, Options, Outcome, Planner, Status};

use crate::{compiled, data, gfx90a, json, plan};

fn greedy(problem: &Problem, rule: &str) -> Outcome<Problem> {
    let (scheduler, cost) = rule.split_once('/').unwrap_or((rule, "None"));
    let mut problem = problem.clone();
    (problem.scheduler, problem.cost) = (scheduler.parse().unwrap(), cost.parse().unwrap());
    schedule::solve(problem, &Options::default().with_engine(Engine::Greedy)).unwrap()
}

fn proved(problem: &Problem, engine: Engine) -> Outcome<Problem> {
    let options =
        Options::default().with_engine(engine).with_threads(1).with_time_limit(std::time::Duration::MAX);
    let outcome = schedule::solve(problem.clone(), &options).unwrap();
    assert_eq!(outcome.summary.status, Status::Optimal, "{engine}");
    outcome
}

fn example() -> Problem {
    let machine = gfx90a().with_resource("vmem", 5, 1).unwrap().with_resource("lds", 6, 1).unwrap();
    Problem::read(&[data("example.json")], Some(machine)).unwrap()
}

/// The streams that a case names, on its machine.
fn case_problem(case: &Value, machine: Machine) -> Problem {
    let all = compiled(case["arch"].as_str().unwrap()).streams;
    let find = |name: &Value| all.iter().find(|stream| *name == stream.name).unwrap().clone();
    Problem::new(machine, case["streams"].as_array().unwrap().iter().map(find).collect()).unwrap()
}

fn suite() -> Vec<(Value, Problem)> {
    let with_problem = |case: &Value| {
        let figure = |resource: &str, name: &str| case[resource][name].as_u64().unwrap() as u32;
        let machine = ["vmem", "lds"].iter().fold(
            Machine::read(case["arch"].as_str().unwrap()).unwrap(),
            |machine, name| {
                machine.with_resource(name, figure(name, "latency"), figure(name, "capacity")).unwrap()
            },
        );
        (case.clone(), case_problem(case, machine))
    };
    let cases: Vec<_> = json("suite.json")["cases"].as_array().unwrap().iter().map(with_problem).collect();
    assert_eq!(cases.len(), 8);
    cases
}

#[test]
fn the_worked_example_has_its_orders_and_cycles() {
    let rows = [
        ("Sequential Priority/MinNops", "0001111", [0, 6, 7, 8, 13, 16, 22], 23),
        ("Priority/LinearWeighted Cooperative/LinearWeighted", "1000111", [0, 1, 7, 8, 9, 12, 18], 19),
        (
            "Priority/WaitCntNop Priority/LinearWeightedSimple Priority/LinearWeightedSimpleStreamK",
            "0100111",
            [0, 1, 6, 7, 8, 11, 17],
            18,
        ),
        ("RoundRobin", "0101011", [0, 1, 6, 7, 8, 10, 16], 17),
    ];
    let expect = |outcome: Outcome<Problem>, order: &str, issue_cycles: [u64; 7], total: u64| {
        let metrics = outcome.metrics.unwrap();
        assert_eq!(
            (outcome.plan.unwrap(), metrics.issue_cycles, metrics.cycles),
            (plan(order), issue_cycles.to_vec(), total)
        );
    };
    for (rules, order, issue_cycles, total) in rows {
        rules.split(' ').for_each(|rule| expect(greedy(&example(), rule), order, issue_cycles, total));
    }
    for engine in [Engine::Auto, Engine::Milp, Engine::Exhaustive, Engine::Search, Engine::Swap] {
        expect(proved(&example(), engine), "1010101", [0, 1, 5, 7, 8, 9, 14], 15);
    }
}

#[test]
fn the_worked_example_has_its_costs() {
    let mut problem = example();
    problem.explain = true;
    assert_eq!((problem.scheduler, problem.cost), (Scheduler::Priority, CostFunction::LinearWeighted));
    let choices = greedy(&problem, "priority/linear-weighted").details.ranking;
    let shown = |step: usize| -> Vec<_> {
        choices[step].ranking.iter().map(|one| format!("{} {:.2}", one.stream, one.cost)).collect()
    };
    assert_eq!(shown(0), ["1 1258.53", "0 1431.81"]);
    assert_eq!(shown(1), ["0 1431.81", "1 12372.43"]);
    assert_eq!(shown(2), ["0 2079.74", "1 12372.43"]);
    assert_eq!(shown(3), ["0 1500.89", "1 12372.43"]);
    assert_eq!(shown(4), ["1 12372.43"]);
}

#[test]
fn the_suite_has_its_greedy_totals_and_strict_counts() {
    for (case, problem) in suite() {
        for (rule, total) in case["greedy"].as_object().unwrap() {
            assert_eq!(
                greedy(&problem, rule).metrics.unwrap().cycles,
                *total,
                "{rule} on {}",
                case["streams"]
            );
        }
        let metrics = problem.check(&plan(case["order"].as_str().unwrap())).unwrap().metrics;
        assert_eq!(
            json!([metrics.cycles, metrics.strict_cycles]),
            json!([case["optimum"], case["strict_cycles_of_order"]])
        );
    }
}

#[test]
fn each_exact_engine_proves_the_suite() {
    for (case, problem) in suite() {
        for engine in [Engine::Auto, Engine::Search, Engine::Milp] {
            assert_eq!(
                proved(&problem, engine).metrics.unwrap().cycles,
                case["optimum"],
                "{engine} on {}",
                case["streams"]
            );
        }
    }
}

#[test]
fn nops_and_waits_are_those_of_llc() {
    let mut compared = 0;
    for chip in ["gfx90a", "gfx942"] {
        let (problem, file) = (compiled(chip), json(&format!("streams-{chip}.json")));
        let prepared = problem.prepare_merge().unwrap();
        for (stream, entry) in file["streams"].as_array().unwrap().iter().enumerate() {
            let mut merger = prepared.merger();
            for expected in entry["instructions"].as_array().unwrap() {
                let (peek, wait) = (merger.peek(stream).unwrap(), &expected["llc_wait"]);
                let nops = expected["llc_nops"].as_u64().unwrap_or(0);
                assert_eq!(
                    json!([peek.nops, peek.wait.vm, peek.wait.lgkm]),
                    json!([nops, wait["vm"], wait["lgkm"]]),
                    "{expected}"
                );
                merger.issue(stream).unwrap();
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 110);
}

#[test]
fn totals_are_those_of_llvm_mca() {
    let (machine, file) = (Machine::read(data("mca.yaml")).unwrap(), json("mca-cases.json"));
    let cases = file["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 200);
    for case in cases {
        let problem = case_problem(case, machine.clone());
        let checked = problem.check(&plan(case["order"].as_str().unwrap())).unwrap();
        assert_eq!(checked.metrics.cycles + 1, case["mca_total_cycles"], "{case}");
    }
}
