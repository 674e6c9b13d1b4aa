//! The heads that `place` announces for models, and when it attaches a plan.

use serde_json::json;

use crate::common::{Scratch, check, shared, tileplan};
use crate::samples::{OVERLAP, REFERENCE, heads, is_attached, place, sample, says, shipped};

#[test]
fn a_plan_that_harms_a_library_is_attached_only_for_the_others() {
    let (scratch, model) = (Scratch::new(), sample("cmsis-scratch"));
    let copy = scratch.path("out.tflite");
    let result = place(&model, &["--output", &copy]).exits(0).json();
    assert_eq!(heads(&result, "unplanned"), [272, 272, 272, 320]);
    assert_eq!(std::fs::read(&copy).unwrap(), std::fs::read(&model).unwrap());
    assert_eq!(shipped(&place(&model, &REFERENCE).exits(0).json()), [240]);
}

#[test]
fn scratch_counts_so_that_no_head_grows() {
    let result = place(&sample("plan-grows-arena"), &[]).exits(0).json();
    let before = heads(&result, "unplanned");
    assert_eq!(before[0], 1472);
    assert!(shipped(&result).iter().zip(before).all(|(&after, before)| after <= before));
    assert!(result["problem"]["buffers"].to_string().contains("\"scratch:"));
}

#[test]
fn a_capacity_is_judged_on_real_heads() {
    let model = sample("capacity-ignores-scratch");
    let result = place(&model, &["--capacity", "2048"]).exits(1).json();
    assert_eq!(
        (&result["status"], heads(&result, "unplanned")),
        (&json!("infeasible"), vec![5376, 2096, 2096, 2096])
    );
    assert!(result["reason"].as_str().unwrap().contains("operator 0 (TRANSPOSE_CONV)"));
    check(&result).exits(0);
    place(&model, &["--capacity", "2096", "--kernels", "cmsis,cmsis-dsp"]).exits(0);
    place(&model, &["--capacity", "5375"]).exits(1);
    place(&model, &["--capacity", "5376"]).exits(0);
    place(&model, &["--capacity", "5376", "--scratch", "5000"]).exits(1);
}

#[test]
fn resource_handles_take_no_room() {
    let model = sample("resource-handles");
    let result = place(&model, &[]).exits(0).json();
    assert_eq!((&result["lower_bound"], shipped(&result)[0]), (&json!(192), 192));
    place(&model, &["--capacity", "192"]).exits(0);
}

#[test]
fn a_recomputed_shape_is_the_one_that_is_planned() {
    let result = place(&sample("stale-shape"), &[]).exits(0).json();
    let tensors = result["details"]["model"]["tensors"].as_array().unwrap();
    assert_eq!(
        tensors.iter().find(|tensor| tensor["name"] == "folded").unwrap()["shape"],
        json!([1, 2, 2, 32])
    );
    assert_eq!(heads(&result, "unplanned")[0], 272);
}

#[test]
fn weights_that_the_runtime_cannot_read_are_refused() {
    place(&sample("data-outside"), &[]).is_refused(&["cannot read these weights", "without buffer offsets"]);
}

#[test]
fn an_own_plan_is_judged_with_what_it_leaves_to_the_runtime() {
    let (scratch, model) = (Scratch::new(), sample("own-plan-fits"));
    let copy = scratch.path("out.tflite");
    let result = place(&model, &["--capacity", "48", "--output", &copy]).exits(1).json();
    assert!(shipped(&result)[0] == 128 && !std::fs::exists(&copy).unwrap());
    place(&model, &["--capacity", "128", "--kernels", "reference"]).exits(0);

    let replanned = place(&model, &["--replan", "--output", &copy]).exits(0).json();
    assert_eq!(shipped(&place(&copy, &[]).exits(0).json()), shipped(&replanned));
    assert_eq!(says(&place(&copy, &[]).json(), "not replanned"), is_attached(&replanned));
}

#[test]
fn an_alignment_reaches_the_written_model() {
    let result = place(&sample("alignment-dropped"), &["--alignment", "64"]).exits(0).json();
    assert!(is_attached(&result) && says(&result, "arena itself must be aligned to 64"));
    assert_eq!(shipped(&result)[0], 144);
}

#[test]
fn an_input_can_be_kept() {
    let model = sample("input-overwritten");
    assert!(says(&place(&model, &[]).exits(0).json(), "--keep-input"));
    let kept = place(&model, &["--keep-input", "gain"]).exits(0).json();
    assert_eq!((is_attached(&kept), shipped(&kept)[0]), (true, 192));
    place(&model, &["--keep-input", "gian"]).is_refused(&["no input `gian`", "gain"]);
}

#[test]
fn the_bottleneck_has_names_shapes_and_its_operator() {
    let model = sample("bottleneck-names");
    let reason = place(&model, &["--capacity", "65536"]).exits(1).json()["reason"].to_string();
    let page = tileplan(["place", &model]).exits(0).stdout;
    for words in ["first_conv", "float32, 1x24x24x32", "input", "operator 0 (CONV_2D)"] {
        assert!(reason.contains(words) && page.contains(words), "{words}: {reason}\n{page}");
    }
}

#[test]
fn each_level_of_sharing_gains_and_is_checked() {
    let result = place(&sample("in-place"), &[]).exits(0).json();
    assert!(result["objective"] == 24_576 && says(&result, "--share in-place lowers the peak to 16384"));
    let result = place(&sample("in-place"), &["--share", "in-place"]).exits(0).json();
    assert_eq!((&result["status"], shipped(&result)), (&json!("optimal"), vec![16_384; 4]));

    let mut result = place(&sample("overlap"), &OVERLAP).exits(0).json();
    assert_eq!((&result["status"], shipped(&result)), (&json!("optimal"), vec![8848]));
    check(&result).exits(0);
    for buffer in result["problem"]["buffers"].as_array_mut().unwrap() {
        buffer["gaps"] = json!([]);
    }
    assert!(check(&result).exits(1).stdout.contains("overlap"));
    place(&sample("overlap"), &["--share", "overlap"]).is_refused(&["--kernels reference"]);
}

#[test]
fn public_models_have_the_recorded_heads() {
    let Some(folder) = shared("place/tflite") else { return };
    // The least heads with the reference kernels and with overlap, and then the runtime's own with CMSIS-NN.
    for (name, reference, overlap, cmsis) in [
        ("vww_96_int8", 55_296, 36_896, Some([73_728; 3])),
        ("person_detect", 55_296, 36_896, Some([55_296; 3])),
        ("pretrainedResnet_quant", 49_152, 33_312, Some([49_728; 3])),
        ("kws_ref_model", 16_000, 10_048, Some([16_000, 16_000, 20_464])),
        ("str_ww_ref_model", 6656, 4016, Some([6656, 7936, 11_280])),
        ("micro_speech_quantized", 5968, 4176, Some([5968, 5968, 6928])),
        ("audio_preprocessor_int8", 3040, 3040, None),
        ("trained_lstm_int8", 1536, 1536, Some([1488; 3])),
        ("dtln_noise_suppression", 1424, 1424, Some([2464; 3])),
        ("ad01_int8", 768, 768, Some([768; 3])),
        ("keyword_scrambled_8bit", 672, 672, Some([672; 3])),
        ("hello_world_int8", 32, 32, Some([32; 3])),
    ] {
        let path = format!("{folder}/{name}.tflite");
        for (flags, head) in [(&REFERENCE[..], reference), (&OVERLAP, overlap)] {
            let result = place(&path, flags).exits(0).json();
            assert_eq!(
                (&result["status"], &result["objective"]),
                (&json!("optimal"), &json!(head)),
                "{name}"
            );
            assert_eq!(shipped(&result), [head], "{name}");
        }
        let result = place(&path, &[]).exits(0).json();
        assert!(
            cmsis.is_none_or(|cmsis| heads(&result, "unplanned")[1..] == cmsis),
            "{name}: {}",
            result["details"]["model"]["heads"]
        );
        assert_eq!(is_attached(&result), name == "vww_96_int8", "{name}");
    }
    let at = |name: &str, flags: &[&str]| place(&format!("{folder}/{name}.tflite"), flags);
    assert_eq!(shipped(&at("str_ww_ref_model", &["--kernels", "cmsis-mve"]).json()), [9952]);
    assert!(says(&at("str_ww_ref_model", &[]).json(), "--kernels cmsis-mve"));
    let margin = at("vww_96_int8", &[]).json()["details"]["model"]["margin"].clone();
    assert_eq!(margin, 18_416);
    assert!(is_attached(&at("vww_96_int8", &["--scratch", "18416"]).json()));
    assert!(!is_attached(&at("vww_96_int8", &["--scratch", "18417"]).json()));

    let vela = at("person_detect_vela", &[]).exits(0).json();
    assert!(says(&vela, "not replanned") && vela["plan"].is_null());
    at("person_detect_vela", &["--replan"]).is_refused(&["ethos-u"]);
}
