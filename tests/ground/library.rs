//! The library does what the command does.

use serde_json::{Value, json};
use tileplan::api::{self, Format, Input, MapRequest, PlaceRequest, Request};
use tileplan::map::{self, Hardware, Mapping, Problem};
use tileplan::workload::{Settings, Workload};
use tileplan::{Options, Status};

use crate::common::differential::passes_check;
use crate::common::{Scratch, repository, solved};

fn request(value: Value) -> Request {
    serde_json::from_value(value).unwrap()
}

#[test]
fn a_request_in_json_gives_what_its_flags_give() {
    let (layers, blocks) =
        (repository("tests/data/map/tiny-workload.yaml"), repository("benchmarks/inputs/blocks.csv"));
    let (buffers, streams) =
        (repository("benchmarks/inputs/buffers.csv"), repository("tests/data/schedule/example.json"));
    let cases: [(Value, &[&str]); 6] = [
        (
            json!({"planner": "plan", "workload": layers, "mapping": "systolic", "precision": "W=4"}),
            &["plan", &layers, "--mapping", "systolic", "--precision", "W=4"],
        ),
        (
            json!({"planner": "map", "workload": layers, "hardware": {"built_in": "systolic"}, "objective": "edp"}),
            &["map", &layers, "--hardware", "systolic", "--objective", "edp"],
        ),
        (
            json!({"planner": "place", "input": buffers, "alignment": 64}),
            &["place", &buffers, "--alignment", "64"],
        ),
        (
            json!({"planner": "partition", "matmul": "64x64x64", "target": "mk2", "tiles": 4}),
            &["partition", "--matmul", "64x64x64", "--target", "mk2", "--tiles", "4"],
        ),
        (
            json!({"planner": "schedule", "inputs": [streams], "lds": "20,2"}),
            &["schedule", &streams, "--lds", "20,2"],
        ),
        (
            json!({"planner": "critical-path", "input": blocks, "grid": "2x2"}),
            &["critical-path", &blocks, "--grid", "2x2"],
        ),
    ];
    for (value, flags) in cases {
        let stored_again = request(json!(request(value)));
        let response = api::run(&stored_again, &Options::default()).unwrap();
        let (ours, commands): (Value, _) =
            (serde_json::from_str(&response.to_json()).unwrap(), solved(flags));
        for field in ["status", "objective", "problem"] {
            assert_eq!(ours[field], commands[field], "{field} of {flags:?}");
        }
        response.check().unwrap();
        assert!(response.render(Format::Html).unwrap().is_some_and(|page| page.starts_with(b"<!")));
        assert!(response.render(Format::Records).is_err());
    }
}

#[test]
fn a_path_a_name_bytes_and_a_value_are_the_same_input() {
    let path = repository("models/hardware/systolic.yaml");
    let text = std::fs::read_to_string(&path).unwrap();
    let value: Value = serde_saphyr::from_str(&text).unwrap();
    let inputs = [path.into(), "systolic".into(), Input::bytes("chip.yaml", text), value.into()];
    let objectives = inputs.map(|hardware| {
        let workload = repository("tests/data/map/tiny-workload.yaml").into();
        let request = MapRequest { workload, hardware, ..Default::default() };
        api::run(&request.into(), &Options::default()).unwrap().summary().objective.unwrap()
    });
    assert!(objectives.iter().all(|&objective| objective == objectives[0]), "{objectives:?}");
}

#[test]
fn a_misspelt_missing_or_conflicting_setting_is_named() {
    let misspelt = serde_json::from_value::<Request>(json!({"planner": "map", "objectiv": "edp"}));
    assert!(misspelt.unwrap_err().to_string().contains("did you mean `objective`"));
    let refusal = |value| api::run(&request(value), &Options::default()).unwrap_err().to_string();
    assert!(refusal(json!({"planner": "map", "workload": "resnet18"})).contains("--hardware"));
    assert!(
        refusal(json!({"planner": "place", "input": "a.csv", "capacity": 1, "pools": "b.yaml"}))
            .contains("--pools")
    );
}

#[test]
fn keywords_take_numbers_lists_and_tables() {
    let keywords = json!({"input": "resnet18", "hardware": "systolic", "layer": "conv1", "objective": "EDP",
        "dim": {"batch": 2}, "precision": {"W": 4, "I": 8}, "max_port_cycles": 1e6, "mapping": null, "time_limit": 2.5});
    let (found, options) = Request::from_keywords("map", serde_json::from_value(keywords).unwrap()).unwrap();
    let expected =
        request(json!({"planner": "map", "workload": "resnet18", "hardware": "systolic", "layer": ["conv1"],
        "objective": "edp", "dim": ["batch=2"], "precision": "I=8,W=4", "max-port-cycles": 1_000_000}));
    assert_eq!((json!(found), options.time_limit.as_secs_f64()), (json!(expected), 2.5));
    let misspelt = Request::from_keywords("map", serde_json::from_value(json!({"time_limt": 1})).unwrap());
    assert!(misspelt.unwrap_err().to_string().contains("did you mean `time_limit`"));
}

#[test]
fn a_response_is_never_saved_over_its_input() {
    let (scratch, text) = (Scratch::new(), "id,lower,upper,size\na,0,2,40\n");
    let path = scratch.write("a.csv", text);
    let request = PlaceRequest { input: path.as_str().into(), ..Default::default() };
    let response = api::run(&request.into(), &Options::default()).unwrap();
    assert!(response.save(Format::Csv, path.as_ref()).is_err());
    assert_eq!(scratch.read("a.csv"), text);
}

#[test]
fn one_layers_result_passes_check() {
    let network =
        Workload::read(repository("tests/data/map/tiny-workload.yaml"), &Settings::default()).unwrap();
    let problem = Problem::new(&network.layers[0], &Hardware::read("systolic").unwrap(), &Mapping::default());
    passes_check(&map::solve(problem.unwrap(), &Options::default()).unwrap(), "one layer");
}

#[test]
fn a_caller_needs_no_large_stack() {
    let rows: String =
        (0..300).map(|index| format!("b{index},{index},{},{}\n", index + 3, 1 + index % 7)).collect();
    let input = Input::bytes("chain.csv", format!("id,lower,upper,size\n{rows}"));
    let request = Request::from(PlaceRequest { input, ..Default::default() });
    let compare = move || api::compare(&request, &Options::default().with_work_limit(2_000)).unwrap();
    let comparison =
        std::thread::Builder::new().stack_size(128 << 10).spawn(compare).unwrap().join().unwrap();
    assert!(comparison.agree() && comparison.responses()[0].summary().status <= Status::Feasible);
}
