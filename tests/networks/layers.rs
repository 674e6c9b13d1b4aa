//! The loop nests of ONNX operators.

use itertools::Itertools;
use serde_json::json;
use tileplan::workload::{Layer, Settings, Workload};

use crate::common::{Scratch, records, shared};
use crate::onnx_text::{assert_mentions, field, graph, model, node, read, read_bytes};

/// Such as `C8 D4 K2: O[D,K] I[D,C] W[C,K]`.
pub fn nest(layer: &Layer) -> String {
    let dims = layer.dims.iter().map(|dim| format!("{}{}", dim.name, dim.size)).join(" ");
    let operands =
        layer.operands.iter().map(|operand| format!("{}[{}]", operand.name, operand.indices.join(",")));
    format!("{dims}: {}", operands.format(" "))
}

fn only_layer(text: &str) -> Layer {
    read(text).layers.into_iter().exactly_one().unwrap().layer
}

#[test]
fn zigzags_layers_are_reproduced() {
    let Some(path) = shared("map/onnx_layers.jsonl") else { return };
    let records = records(&path);
    assert_eq!(records.len(), 21 + 53 + 8);
    for (file, records) in &records.iter().chunk_by(|record| record["workload"].as_str().unwrap()) {
        let entries = json!(records.map(|record| &record["layer"]).collect_vec());
        let expected =
            Workload::read(Scratch::new().write("zigzag.yaml", entries.to_string()), &Settings::default());
        let found = Workload::read(shared(&format!("map/{file}")).unwrap(), &Settings::default());
        for (found, expected) in found.unwrap().layers.iter().zip_eq(expected.unwrap().layers) {
            assert_eq!((&found.name, &found.layer), (&expected.name, &expected.layer), "{file}");
        }
    }
}

#[test]
fn the_first_axis_of_a_kernel_is_its_height() {
    let layer =
        only_layer("input x [1,3,20,30]; weight w [8,3,1,7]; y = Conv x w strides=[2,1] pads=[0,3,1,2]");
    assert!(nest(&layer).starts_with("B1 K8 G1 OX29 OY11 C3 FX7 FY1:"), "{}", nest(&layer));
    let windows =
        layer.windows.iter().map(|window| (&*window.input, window.stride, window.extent, window.padding));
    assert_eq!(windows.collect_vec(), [("IX", 1, Some(30), [3, 2]), ("IY", 2, Some(20), [0, 1])]);
}

#[test]
fn auto_pad_puts_the_odd_element_where_it_says() {
    for (mode, padding) in [("SAME_UPPER", [0, 1]), ("SAME_LOWER", [1, 0]), ("VALID", [0, 0])] {
        let layer = only_layer(&format!(
            "input x [1,1,8]; weight w [1,1,3]; y = Conv x w strides=[2] auto_pad={mode}"
        ));
        assert_eq!((layer.windows[0].padding, layer.macs()), (padding, if mode == "VALID" { 9 } else { 12 }));
    }
}

#[test]
fn every_kind_of_product_has_its_nest() {
    let cases = [
        (
            "input x [2,6,50]; weight w [4,3,5]; y = Conv x w group=2",
            "B2 K2 G2 OX46 C3 FX5: O[B,G,K,OX] W[G,K,C,FX] I[B,G,C,IX]",
        ),
        (
            "input x [1,2,5,6,7]; weight w [4,2,1,2,3]; y = Conv x w",
            "B1 K4 G1 OX5 OY5 OZ5 C2 FX3 FY2 FZ1: O[B,G,K,OZ,OY,OX] W[G,K,C,FZ,FY,FX] I[B,G,C,IZ,IY,IX]",
        ),
        (
            "input x [1,6,10]; weight w [6,4,3]; y = ConvTranspose x w group=2 strides=[2]",
            "B1 K4 G2 OX10 C3 FX3: O[B,G,K,OX,FX] W[G,K,C,FX] I[B,G,C,OX]",
        ),
        (
            "input x [1,2,9] 2; weight s []; weight w [4,2,3] 3; y = QLinearConv x s s w s s s s",
            "B1 K4 G1 OX7 C2 FX3: O[B,G,K,OX] W[G,K,C,FX] I[B,G,C,IX]",
        ),
        (
            "input x [1,2,9]; declare y [1,4,7]; y = Conv x stripped kernel_shape=[3]",
            "B1 K4 G1 OX7 C2 FX3: O[B,G,K,OX] W[G,K,C,FX] I[B,G,C,IX]",
        ),
        ("input x [8,4]; weight w [2,8]; y = Gemm x w transA=1 transB=1", "C8 D4 K2: O[D,K] I[D,C] W[C,K]"),
        ("input x [4,8] 2; weight w [8,2] 3; y = MatMulInteger x w", "C8 D4 K2: O[D,K] I[D,C] W[C,K]"),
        ("input x [3,4,8]; weight w [8,2]; y = MatMul x w", "C8 D4 K2 B3: O[B,D,K] I[B,D,C] W[C,K]"),
        (
            "input x [3,1,4,8]; input w [5,8,2]; y = MatMul x w",
            "C8 D4 K2 B3 H5: O[B,H,D,K] I[B,D,C] W[H,C,K]",
        ),
        (
            "input q [64,4,16]; input k [32,4,16]; y = FusedMatMul q k transB=1 transBatchA=1 transBatchB=1",
            "C16 D64 K32 B4: O[B,D,K] I[B,D,C] W[B,C,K]",
        ),
        (
            "input q [16,2,3,5]; input k [2,3,16,7]; y = FusedMatMul q k transA=1 transBatchA=1",
            "C16 D5 K7 B2 H3: O[B,H,D,K] I[B,H,D,C] W[B,H,C,K]",
        ),
        (
            "input x [1,9,2] 2; weight s []; weight w [4,2,3] 3; y = QLinearConv x s s w s s s s channels_last=1",
            "B1 K4 G1 OX7 C2 FX3: O[B,G,K,OX] W[G,K,C,FX] I[B,G,C,IX]",
        ),
        (
            "input x [1,9,2]; weight w [4,3,2]; y = NhwcConv x w",
            "B1 K4 G1 OX7 C2 FX3: O[B,G,K,OX] W[G,K,C,FX] I[B,G,C,IX]",
        ),
        ("input x [4,8]; sparse w [8,2]; y = MatMul x w", "C8 D4 K2: O[D,K] I[D,C] W[C,K]"),
        (
            "input x [1,32]; weight a [32,4]; weight b [4,32]; d = MatMul a b; w = Add d d; y = MatMul x w",
            "C32 D1 K32: O[D,K] I[D,C] W[C,K]",
        ),
        ("input x [8]; weight w [8,2]; y = MatMul x w", "C8 D1 K2: O[D,K] I[D,C] W[C,K]"),
        ("input x [3,4,8]; weight w [8]; y = MatMul x w", "C8 D4 K1 B3: O[B,D,K] I[B,D,C] W[C,K]"),
        ("weight w [2,8]; input x [3,8,4]; y = MatMul w x", "C8 D4 K2 B3: O[B,K,D] I[B,C,D] W[K,C]"),
        (
            "input q [2,3,4,8]; input k [2,3,5,8]; y = Einsum q k equation=bhid,bhjd->bhij",
            "C8 D4 K5 B6: O[D,K,B] I[C,D,B] W[C,K,B]",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(nest(&only_layer(text)), expected, "{text}");
    }
}

#[test]
fn a_transposed_convolution_has_the_standards_output() {
    for (attributes, length) in [
        ("pads=[1,1] output_padding=[1]", 20),
        ("auto_pad=SAME_UPPER", 20),
        ("output_shape=[22]", 22),
        ("dilations=[2]", 23),
    ] {
        let workload = read(&format!(
            "input x [1,6,10]; weight w [6,4,3]; y = ConvTranspose x w strides=[2] {attributes}"
        ));
        assert_eq!(workload.shape_of("y"), Some(&[1, 4, length][..]), "{attributes}");
    }
}

#[test]
fn widths_come_from_attributes_and_then_from_the_user() {
    let text = "input x [4,4]; weight q [4,4] 3; weight s []; w = DequantizeLinear q s
                a = MatMul x w weight_size=2; b = MatMul a a act_size=6";
    let widths = |precision: &str| {
        let settings = Settings::default().with_precision(precision.parse().unwrap());
        let layers = read_bytes(&model(text), &settings).unwrap().layers.into_iter().map(|named| named.layer);
        layers
            .map(|layer| (layer.operands.map(|operand| operand.bits), layer.final_output_bits))
            .collect_vec()
    };
    assert_eq!(widths(""), [([16, 8, 2], 8), ([12, 6, 6], 6)]);
    assert_eq!(widths("w=4, I=16, O_final=12"), [([16, 16, 4], 12), ([12, 16, 16], 12)]);
    for bad in ["W", "W=0", "W=x", "X=8", "W=4,W=8", "O=99999"] {
        assert!(bad.parse::<tileplan::workload::Precision>().is_err(), "{bad}");
    }
}

#[test]
fn a_width_attribute_is_one_whole_number() {
    let text = |width: &str| format!("input x [4,32]; weight w [32,32]; y = MatMul x w weight_size={width}");
    for four in ["4", "4.0", "[4]"] {
        assert_eq!(only_layer(&text(four)).operands[2].bits, 4, "{four}");
    }
    for bad in ["4.5", "[4,8]", "four", "-4", "[]", "9999"] {
        assert_mentions(&read_bytes(&model(&text(bad)), &Settings::default()).unwrap_err(), &["weight_size"]);
    }
}

#[test]
fn a_recurrence_has_one_product_for_its_input_and_one_for_each_step() {
    for (call, gates, [w, r]) in [
        ("LSTM x w r", 4, ["[2,64,8]", "[2,64,16]"]),
        ("GRU x w r", 3, ["[2,48,8]", "[2,48,16]"]),
        ("RNN x w r", 1, ["[2,16,8]", "[2,16,16]"]),
        ("DynamicQuantizeLSTM x w r", 4, ["[2,8,64] 3", "[2,16,64] 3"]),
        ("LSTM by_batch w r layout=1", 4, ["[2,64,8]", "[2,64,16]"]),
    ] {
        let inputs = "input x [50,3,8]; input by_batch [3,50,8]";
        let workload = read(&format!("{inputs}; weight w {w}; weight r {r}; y h = {call}"));
        assert_eq!(workload.macs(), 2 * 50 * 3 * gates * 16 * (8 + 16), "{call}");
        let runs = workload.layers.iter().map(|named| (named.name.as_str(), named.repeats())).collect_vec();
        assert_eq!(runs, [("y/input", 1), ("y/state", 50), ("y/reverse_input", 1), ("y/reverse_state", 50)]);
    }
}

#[test]
fn a_numbered_node_is_named_after_its_module() {
    let modules = "['', 'encoder', 'encoder.0.query', 'linear']";
    let property = field(9, [field(1, "pkg.torch.onnx.name_scopes"), field(2, modules)].concat());
    let recorded = ["node_MatMul_1 = MatMul x w", "node_MatMul_2 = MatMul x w", "own = MatMul x w"];
    let nodes = recorded.map(|statement| field(1, [node(statement), property.clone()].concat())).concat();
    let rest =
        graph("input x [4,4]; weight w [4,4]; weight head.weight [4,4]; node_Gemm_3 = Gemm x head.weight");
    let workload = read_bytes(&field(7, [nodes, rest].concat()), &Settings::default()).unwrap();
    let names = workload.layers.iter().map(|named| &named.name).collect_vec();
    assert_eq!(names, ["encoder.0.query", "encoder.0.query@2", "own", "head"]);
}
