//! Worked examples, known optima and the cycles that Poplibs recorded.

use tileplan::partition::{
    Convolution, DataType, ExchangeEstimator, FieldDimension, Problem, TileOrder, Vertices,
};
use tileplan::{BoundBy, Engine, Status};

use crate::{objective, on, solve};

#[test]
fn the_exchange_estimator_scales_rounds_clamps_and_doubles() {
    let table = [
        (4.0, 1000, 2, 500, 250),
        (4.0, 1001, 2, 501, 251),
        (2.3, 1000, 4, 1730, 865),
        (2.03125, 100, 2, 97, 49),
        (0.01, 10, 2, 320, 160),
        (1e9, 1000, 2, 1, 1),
        // The doubling comes after the upper clamp, and no product wraps at 32 bits.
        (1e9, 1 << 40, 4, 32769, 16385),
        (4.0, 1 << 26, 4, 1 << 26, 1 << 25),
    ];
    for (rate, elements, bytes, plain, doubled) in table {
        let exchange = ExchangeEstimator::new(rate, 2, TileOrder::Standard).unwrap();
        assert_eq!(exchange.cycles(elements, bytes), Some(plain), "{rate}");
        assert_eq!(exchange.input_cycles(elements, bytes, 2), Some(doubled), "{rate}");
    }
}

#[test]
fn only_whole_shared_buses_in_the_standard_order_double_the_input_rate() {
    let cycles =
        |bus, order, split| ExchangeEstimator::new(4.0, bus, order).unwrap().input_cycles(1000, 2, split);
    assert_eq!(cycles(4, TileOrder::Standard, 8), Some(250));
    assert_eq!(cycles(4, TileOrder::Standard, 6), Some(500));
    assert_eq!(cycles(1, TileOrder::Standard, 8), Some(500));
    assert_eq!(cycles(2, TileOrder::FcBackward, 8), Some(500));
    assert_eq!(cycles(2, TileOrder::FcWeightUpdate, 8), Some(500));
    assert_eq!(ExchangeEstimator::new(4.0, 2, TileOrder::Standard).unwrap().cycles(u64::MAX, 2), None);
    for rate in [0.0, -4.0, f64::NAN, f64::INFINITY] {
        assert!(ExchangeEstimator::new(rate, 2, TileOrder::Standard).is_err());
    }
}

/// Unswapped, with this many units; 16 means f16 partial sums too, unless the inputs are f32.
fn case(target: &str, layer: Convolution, units: u64, change: impl FnOnce(&mut Problem)) -> Problem {
    let mut problem = on(target, layer);
    problem.partials = if units == 16 { DataType::F16 } else { DataType::F32 };
    problem.constraints.num_amp_conv_units = Some(units);
    problem.constraints.swap_operands = Some(false);
    problem.vertices = Vertices::Amp;
    change(&mut problem);
    problem
}

fn square(batch: u64, side: u64, kernel: u64, stride: u64, channels: [u64; 2]) -> Convolution {
    Convolution::new(
        batch,
        channels[0],
        channels[1],
        vec![FieldDimension::new(side, side / stride, kernel, stride); 2],
    )
}

/// Each with its number of plans and its optimum.
fn known_optima() -> [(Problem, u64, u64); 11] {
    let (matmul, as_is) = (Convolution::matmul, |_: &mut Problem| {});
    let in_f32 = |problem: &mut Problem| (problem.dtype, problem.partials) = (DataType::F32, DataType::F32);
    [
        (case("mk2", matmul(64, 64, 64), 8, |problem| problem.target.tiles = 16), 266, 2504),
        (case("mk2", matmul(512, 512, 512), 8, as_is), 29771, 9651),
        (case("mk2", matmul(1000, 512, 10000), 8, as_is), 161864, 198789),
        (case("mk2", matmul(3584, 3584, 3584), 16, in_f32), 345502, 2599030),
        (
            case("mk2", matmul(4096, 4096, 4096), 16, |problem| problem.memory_limit_bytes = Some(65536)),
            276648,
            1548784,
        ),
        (case("mk2", matmul(16, 16384, 64), 8, as_is), 12001, 2856),
        (case("mk2", matmul(384, 64, 384).with_groups(16), 16, as_is), 24919, 6257),
        (case("mk2", square(4, 56, 3, 1, [64, 64]), 8, as_is), 56880, 22813),
        (case("mk2", square(8, 14, 3, 1, [256, 256]), 16, as_is), 120206, 26641),
        (case("mk1", square(4, 7, 3, 1, [512, 512]), 8, as_is), 134300, 32535),
        (case("mk2", square(4, 224, 7, 2, [4, 64]), 8, as_is), 42709, 82312),
    ]
}

#[test]
fn the_worked_plans_cost_what_the_manual_says() {
    // fieldSplit, kernelSplit, ip, op, os; elements; the three exchanges, compute, reduction, loop; the figures.
    let worked = [
        (0, vec![2], vec![1], [1, 8, 1], [2048, 512, 256], [448, 128, 256, 1384, 288, 0], [2504, 6144, 16]),
        (
            1,
            vec![4],
            vec![1],
            [11, 32, 1],
            [6144, 768, 2048],
            [1488, 288, 2048, 4330, 1497, 0],
            [9651, 22016, 1408],
        ),
        (
            3,
            vec![13],
            vec![1],
            [14, 8, 14],
            [70656, 8192, 8832],
            [30912, 14 * 7562, 14 * 8832, 14 * 159310, 14 * 5661, 14 * 2072],
            [2599030, 350720, 1456],
        ),
        (
            8,
            vec![7, 1],
            vec![3, 1],
            [4, 16, 1],
            [14336, 3072, 3584],
            [3360, 1317, 1792, 18759, 1413, 0],
            [26641, 41984, 1344],
        ),
    ];
    for (index, field, kernel, channels, elements, cycles, figures) in worked {
        let outcome = solve(&known_optima()[index].0, Engine::Auto);
        let (plan, m) = (outcome.plan.unwrap(), outcome.metrics.unwrap());
        assert_eq!((plan.field_split, plan.kernel_split), (field, kernel));
        assert_eq!(
            [plan.in_chan_split.parallel, plan.out_chan_split.parallel, plan.out_chan_split.serial],
            channels
        );
        assert_eq!([m.input_elements, m.weight_elements, m.partial_elements], elements);
        let exchange = [m.input_exchange_cycles, m.weight_exchange_cycles, m.partials_exchange_cycles];
        assert_eq!([exchange, [m.compute_cycles, m.reduction_cycles, m.loop_cycles]].concat(), cycles);
        assert_eq!(exchange.iter().sum::<u64>(), m.exchange_cycles);
        assert_eq!([m.cycles, m.temp_bytes, m.tiles], figures);
    }
}

#[test]
fn every_exact_engine_proves_the_known_optima() {
    let proofs = [
        (Engine::Exhaustive, BoundBy::Enumeration),
        (Engine::Auto, BoundBy::Search),
        (Engine::Milp, BoundBy::Milp),
    ];
    for (problem, plans, optimum) in known_optima() {
        for (engine, by) in proofs {
            let outcome = solve(&problem, engine);
            let summary = &outcome.summary;
            assert_eq!(
                (summary.status, objective(&outcome), summary.bound_by),
                (Status::Optimal, Some(optimum), Some(by))
            );
            match engine {
                Engine::Exhaustive => assert_eq!(summary.work, plans),
                Engine::Auto => assert!(summary.work < plans / 3, "{} nodes for {plans} plans", summary.work),
                _ => {}
            }
        }
    }
}

#[test]
fn exhaustive_counts_a_space_that_it_cannot_finish() {
    for (problem, plans, _) in known_optima() {
        let options = tileplan::Options::default().with_engine(Engine::Exhaustive).with_work_limit(100);
        let summary = tileplan::partition::solve(problem, &options).unwrap().summary;
        assert!(
            summary.notes.iter().any(|note| note.contains(&format!(" {plans} plans"))),
            "{:?}",
            summary.notes
        );
        assert_eq!(summary.status, Status::Feasible);
    }
}

#[test]
fn the_better_orientation_gives_the_known_optima() {
    let optima = [
        ("mk1", 200, 64, 10000, 11418),
        ("mk2", 200, 64, 10000, 9827),
        ("mk1", 1000, 512, 30000, 680219),
        ("mk2", 1000, 512, 30000, 489832),
    ];
    for (target, m, k, n, optimum) in optima {
        for layer in [Convolution::matmul(m, k, n), Convolution::matmul(n, k, m)] {
            assert_eq!(objective(&solve(&on(target, layer), Engine::Auto)), Some(optimum));
        }
    }
}

#[test]
fn the_optima_are_near_the_cycles_that_poplibs_recorded() {
    let mut reader = csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_path(crate::common::repository("benchmarks/partition_recorded.csv"))
        .unwrap();
    let rows: Vec<(u64, u64, u64, u64, u64)> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 27);
    for (m, k, n, mk1, mk2) in rows {
        let ratio = |target, recorded| {
            objective(&solve(&on(target, Convolution::matmul(m, k, n)), Engine::Auto)).unwrap() as f64
                / recorded as f64
        };
        assert!((0.85..=1.15).contains(&ratio("mk2", mk2)), "{m}x{k}x{n}");
        assert!((0.67..=1.13).contains(&ratio("mk1", mk1)), "{m}x{k}x{n}");
    }
}
