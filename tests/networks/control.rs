//! Branches, loops, and what the user settles with `--value` and `--shape`.

use itertools::Itertools;
use tileplan::Error;
use tileplan::workload::{Settings, Workload};

use crate::common::{Scratch, solved, tileplan};
use crate::onnx_text::{assert_mentions, field, model, node, read, read_bytes};

fn with_values(text: &str, values: &[(&str, f64)]) -> Result<Workload, Error> {
    let fix = |settings: Settings, &(name, value): &(&str, f64)| settings.with_value(name, value);
    read_bytes(&model(text), &values.iter().fold(Settings::default(), fix))
}

fn arena_bytes(text: &str) -> u64 {
    solved(&["place", &Scratch::new().write("net.onnx", model(text))])["objective"].as_u64().unwrap()
}

#[test]
fn a_branch_on_an_input_is_chosen_by_its_value() {
    let text = "input t [64,4]; input use_cache [1] 9; weight w0 [4,24]; weight w1 [24,48]; weight w2 [24,24]
        x = MatMul t w0
        y = If use_cache then_branch={ a = MatMul x w1 | output a } else_branch={ u = MatMul x w2 | a = MatMul u w1 | output a }";
    assert_mentions(&with_values(text, &[]).unwrap_err(), &["--value use_cache=1", "--value use_cache=0"]);
    assert_eq!(with_values(text, &[("use_cache", 1.0)]).unwrap().macs(), 79_872);
    assert_eq!(with_values(text, &[("use_cache", 0.0)]).unwrap().macs(), 116_736);
    assert_mentions(&with_values(text, &[("use_cash", 1.0)]).unwrap_err(), &["did you mean `use_cache`"]);
    assert_mentions(&with_values(text, &[("t", 1.0)]).unwrap_err(), &["one number", "[64, 4]"]);
}

#[test]
fn a_branch_inside_a_function_reads_the_functions_tensors() {
    for formal in ["x", "p"] {
        let branch = format!(
            "r = If flag then_branch={{ u = Twice {formal} | output u }} else_branch={{ output {formal} }}"
        );
        let function = |name, input, statement: &str| {
            field(
                25,
                [field(1, name), field(4, input), field(4, "flag"), field(5, "r"), field(7, node(statement))]
                    .concat(),
            )
        };
        let text = "input x [1,64]; ints t [16,1]; bool c 1; weight w [64,8]; a = Tile x t; b = Choose a c; y = MatMul b w";
        let functions =
            [function("Choose", formal, &branch), function("Twice", "x", "r = Concat x x axis=0")];
        let workload = read_bytes(&[model(text), functions.concat()].concat(), &Settings::default());
        assert_eq!(workload.unwrap().macs(), 16_384);
    }
}

/// A loop whose body multiplies `h` by `w`, and does 4 × 8 × 8 MACs.
fn looping(limit: &str, condition: &str, goes_on: &str) -> String {
    format!(
        "input x [4,8]; weight w [8,8]; input n [] 7; input open [] 9; int five 5; int two 2; bool yes 1
         y all = Loop {limit} {condition} x body={{ input i [] 7 | input c [] 9 | input h [4,8]
            next = MatMul h w | {goes_on} | output more | output next | output next }}"
    )
}

#[test]
fn a_loop_costs_its_body_times_its_trips() {
    let (always, by_data) = ("more = Identity c", "m = ReduceMax next keepdims=0 | more = IsNaN m");
    let counted = read(&looping("five", "yes", always));
    assert_eq!((counted.layers.len(), counted.macs()), (1, 5 * 256));
    assert_eq!(counted.shape_of("all"), Some(&[5, 4, 8][..]));
    assert_eq!(read(&looping("five", "-", by_data)).macs(), 5 * 256);
    assert_eq!(read(&looping("five", "yes", "more = Less i two")).macs(), 3 * 256);
    assert_eq!(read(&looping("-", "yes", "more = Less i two")).macs(), 3 * 256);

    for (text, flag) in [
        (looping("n", "yes", always), "n"),
        (looping("n", "open", by_data), "n"),
        (looping("five", "yes", by_data), "y:trips"),
        (looping("-", "yes", by_data), "y:trips"),
    ] {
        assert_mentions(&with_values(&text, &[]).unwrap_err(), &[&format!("--value {flag}=N")]);
        for trips in [0, 1, 1_000_000] {
            assert_eq!(with_values(&text, &[(flag, trips as f64)]).unwrap().macs(), trips * 256, "{text}");
        }
    }
}

#[test]
fn a_loop_whose_tensors_grow_is_written_out() {
    let workload = read(
        "input x [1,8]; weight w [8,8]; int three 3
         y = Loop three - x body={ input i [] 7 | input c [] 9 | input h [n,8]
            p = MatMul h w | next = Concat h p axis=0 | output c | output next }",
    );
    let layers = workload.layers.iter().map(|named| (named.name.as_str(), named.layer.macs())).collect_vec();
    assert_eq!(layers, [("p", 64), ("p@2", 128), ("p@3", 256)]);
    assert_eq!(workload.shape_of("y"), Some(&[8, 8][..]));
}

#[test]
fn nested_scans_multiply_their_trips() {
    let workload = read(
        "input x [3,7,4]; weight w [4,2]
         y = Scan x num_scan_inputs=1 scan_input_axes=[1] scan_output_axes=[-1] body={ input rows [3,4]
            z = Scan rows num_scan_inputs=1 body={ input row [4] | p = MatMul row w | output p } | output z }",
    );
    assert_eq!((workload.layers[0].repeats(), workload.shape_of("y")), (21, Some(&[3, 2, 7][..])));
}

#[test]
fn what_a_loop_reads_stays_in_the_arena_until_its_last_trip() {
    // The second trip needs the 1,024 bytes of `big` again, after the first has made `wide`.
    let bytes = arena_bytes(
        "input big [256]; input x [1]; int two 2; ints size [256]
         y = Loop two - x body={ input i [] 7 | input c [] 9 | input h [1]
            m = ReduceMax big | wide = Expand m size | next = ReduceMin wide | output c | output next }; output y",
    );
    assert!((2048..2100).contains(&bytes), "{bytes}");
}

#[test]
fn a_length_from_the_data_is_given_by_a_flag() {
    let scratch = Scratch::new();
    let text = "input durations [20] 7; int zero 0; int one 1; weight table [128,8]; weight w [8,24]
        total = ReduceSum durations keepdims=0; positions = Range zero total one; x = Gather table positions
        y = MatMul x w; output y [frames,24]";
    let plan = ["plan", &scratch.write("net.onnx", model(text)), "--mapping", "systolic"];
    let with = |flags: &'static str| plan.iter().copied().chain(flags.split(' ')).collect_vec();
    tileplan(with("--dim frames=100")).is_refused(&["--shape positions=", "--value total="]);
    for flags in ["--shape positions=100", "--shape positions=[100]", "--value total=100"] {
        assert_eq!(solved(&with(flags))["metrics"]["macs"], 19_200, "{flags}");
    }
    tileplan(with("--value total=100 --shape x=99x8")).is_refused(&["[100, 8]", "--shape"]);
    tileplan(with("--value total=100 --value total=99")).is_refused(&["two values"]);
    tileplan(with("--shape durations=21")).is_refused(&["the file fixes [20]"]);
    tileplan(["plan", "resnet18", "--shape", "x=1"]).is_refused(&["--shape x", "only ONNX"]);
}

#[test]
fn what_is_inferred_must_agree_with_what_is_declared() {
    let error = |text: &str| read_bytes(&model(text), &Settings::default().with_dim("batch", 8)).unwrap_err();
    let reshaped = "input x [batch,4,4,4]; ints s [1,64]; declare flatten [1,64]; flatten = Reshape x s";
    assert_mentions(&error(reshaped), &["`flatten`", "[8, 4, 4, 4]", "[1, 64]"]);
    assert_mentions(
        &error("input x [batch,4]; y = Relu x; output y [1,4]"),
        &["[8, 4]", "[1, 4]", "--shape y=8x4"],
    );
    assert_mentions(&error("input x [batch,4]; y = Relu x; declare y [32]"), &["[8, 4]", "[32]"]);
    assert_mentions(&error("input x [batch,4]; y = Relu x; declare y [batch,4] 3"), &["float", "int8"]);

    assert_mentions(
        &error("input x [batch,4]; input s [1] 7; y = Reshape x s; declare y [4]"),
        &["[8, 4]", "[4]"],
    );

    let stale = model("input x [8,4]; y = Relu x; output y [1,4]");
    assert!(read_bytes(&stale, &Settings::default().with_shape("y", &[8, 4])).is_ok());
    let notes = read("input x [batch,4]; y = Transpose x; output y [batch,1]").notes;
    assert!(notes.iter().any(|note| note.contains("an axis of `y` `batch`")), "{notes:?}");
}

#[test]
fn the_arena_has_each_tensor_at_its_own_type() {
    for kind in ["RandomNormalLike", "RandomUniformLike", "Bernoulli", "EyeLike"] {
        assert_eq!(arena_bytes(&format!("input x [4,64] 2; y = {kind} x dtype=1; output y")), 1280, "{kind}");
    }
    assert_eq!(arena_bytes("input x [4,16]; sparse w [16,8]; y = MatMul x w; output y"), 384);
    let adapter =
        "input x [1,32]; weight a [32,4]; weight b [4,32]; w = MatMul a b; y = MatMul x w; output y";
    assert_eq!(arena_bytes(adapter), 256);
}

#[test]
fn an_input_that_is_also_an_output_is_never_overwritten() {
    let text = "input x [16,16]; a = Transpose x; b = Softmax a; y = Transpose b; output y; output x";
    assert_eq!(arena_bytes(text), 3072);
    assert_eq!(arena_bytes("input x [16]; input passed [100]; y = Softmax x; output y; output passed"), 528);
}
