//! Depthwise layers, layers with few channels, and the plans that Poplibs saves for them.

use serde_json::{Value, json};
use tileplan::Engine;
use tileplan::partition::{Constraints, Convolution, FieldDimension, Method, Vertices};

use crate::command::matmul;
use crate::common::{self, Scratch, solved};
use crate::{objective, on, solve};

const SAVED: &str = include_str!("../data/partition/saved-plan.json");

fn window(side: u64, kernel: u64, stride: u64) -> Vec<FieldDimension> {
    vec![FieldDimension::new(side, side / stride, kernel, stride); 2]
}

#[test]
fn narrow_layers_get_the_vertex_that_suits_them() {
    let filter = vec![FieldDimension::new(56, 3, 56, 1); 2];
    for (layer, method) in [
        (Convolution::new(4, 1, 1, window(56, 3, 1)).with_groups(128), Method::Slic),
        (Convolution::new(1, 4, 1, filter).with_groups(128), Method::Vmac),
        (Convolution::new(4, 3, 64, window(224, 7, 2)), Method::Amp),
        (Convolution::matmul(1, 4096, 1).with_groups(1472), Method::Hmac),
    ] {
        let mut problem = on("mk2", layer);
        let outcome = solve(&problem, Engine::Auto);
        assert_eq!(outcome.plan.as_ref().unwrap().method, method, "{:?}", problem.layer);
        assert_eq!(objective(&solve(&problem, Engine::Milp)), objective(&outcome));
        problem.vertices = Vertices::Amp;
        assert!(
            objective(&solve(&problem, Engine::Auto)).unwrap() > 2 * objective(&outcome).unwrap(),
            "{method}"
        );
    }
}

#[test]
fn milp_equals_exhaustive_on_every_layer_of_mobilenet() {
    let objectives = |engine: &str| {
        let result = solved(&[
            "partition",
            "mobilenetv2",
            "--target",
            "mk2",
            "--engine",
            engine,
            "--time-limit",
            "600",
        ]);
        assert_eq!(result["status"], "optimal");
        result["layers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|layer| layer["objective"].clone())
            .collect::<Vec<_>>()
    };
    let optima = objectives("exhaustive");
    assert_eq!(objectives("milp"), optima);
    assert_eq!(objectives("auto"), optima);
}

fn with_saved(change: impl FnOnce(&mut Value)) -> Value {
    let mut saved: Value = serde_json::from_str(SAVED).unwrap();
    change(&mut saved);
    let scratch = Scratch::new();
    let result =
        solved(&matmul("256x256x256", &["--constraints", &scratch.write("plan.json", saved.to_string())]));
    common::check(&result).exits(0);
    result["layers"][0].clone()
}

#[test]
fn a_saved_plan_is_read_as_it_is() {
    assert_eq!(with_saved(|_| {})["objective"], 4765);
    let with_extra_dimension = with_saved(|saved| {
        saved["0"]["partition"]["fieldSplit"] = json!({"0": "1", "1": "8"});
        saved["0"]["partition"]["kernelSplit"] = json!({"0": "1", "1": "1"});
        saved["method"] = json!("AMP");
    });
    assert_eq!(with_extra_dimension["objective"], 4765);
    // Two passes of 8 units leave the tile the same 16 output channels.
    let wide = with_saved(|saved| saved["partialChansPerGroup"] = json!("16"));
    assert_eq!((&wide["plan"]["numAmpConvUnits"], &wide["objective"]), (&json!(8), &json!(4765)));
    let dot_products = with_saved(|saved| {
        saved["method"] = json!({"type": "HMAC", "useLimitedVersion": "true"});
        (saved["inChansPerGroup"], saved["partialChansPerGroup"]) = (json!("64"), json!("1"));
    });
    assert_eq!(dot_products["plan"]["method"], "HMAC");
}

#[test]
fn saved_plans_of_a_depthwise_layer_keep_their_vertex_and_transform() {
    let scratch = Scratch::new();
    let slic = json!({"type": "SLIC", "windowWidth": "4", "convUnitChainsRequired": "2"});
    let amp = json!({"type": "AMP", "convUnits": "8", "convInputLoadElems": "4"});
    for (method, grains, expanded, combined, expected) in [
        (slic, [4, 1, 1], json!(""), 1, Method::Slic),
        (json!({"type": "VMAC"}), [4, 1, 1], json!(""), 1, Method::Vmac),
        (amp.clone(), [1, 4, 8], json!(""), 4, Method::Amp),
        (amp, [1, 8, 16], json!(["1", "0"]), 8, Method::Amp),
    ] {
        let mut saved: Value = serde_json::from_str(SAVED).unwrap();
        // Expanded dimensions fold into the innermost.
        let rows = if expanded == "" { "7" } else { "1" };
        saved["0"]["partition"] = json!({"fieldSplit": {"0": rows, "1": "2"}, "convGroupSplit": "4"});
        saved["0"]["transform"]["expandDims"] = expanded.clone();
        saved["0"]["transform"]["combineConvGroupsFactor"] = json!([combined.to_string()]);
        saved["method"] = method;
        for (name, grain) in
            ["convGroupsPerGroup", "inChansPerGroup", "partialChansPerGroup"].into_iter().zip(grains)
        {
            saved[name] = json!(grain.to_string());
        }
        let mut problem = on("mk2", Convolution::new(1, 1, 1, window(14, 3, 1)).with_groups(64));
        problem.constraints = Constraints::read(scratch.write("plan.json", saved.to_string())).unwrap();
        let outcome = solve(&problem, Engine::Auto);
        assert_eq!(objective(&solve(&problem, Engine::Exhaustive)), objective(&outcome));
        assert_eq!(objective(&solve(&problem, Engine::Milp)), objective(&outcome));
        let plan = outcome.plan.unwrap();
        assert_eq!(
            (plan.method, plan.in_chans_per_group, plan.combine_conv_groups_factor),
            (expected, Some(grains[1]), combined)
        );
        assert_eq!(plan.expand_dims.is_empty(), expanded == "");
    }
}
