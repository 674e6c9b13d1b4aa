//! ZigZag's workload YAML, and the built-in workloads.

use tileplan::Error;
use tileplan::workload::{Settings, Workload};

use crate::common::{Scratch, mutations, records, shared};
use crate::onnx_text::assert_mentions;

const CONV: &str = "\
- id: 0
  operator_type: Conv
  equation: O[k][ox]+=W[k][n][fx]*I[n][ix]
  dimension_relations: [ix=2*ox+1*fx]
  loop_dims: [K, N, OX, FX]
  loop_sizes: [4, 2, 1024, 3]
  pr_loop_dims: [IX]
  padding: [[1, 0]]
  operand_precision: {W: 4, I: 8, O: 16, O_final: 8}
  operand_source: {W: 0, I: 0}
";

fn read(text: impl AsRef<[u8]>) -> Result<Workload, Error> {
    Workload::read(Scratch::new().write("net.yaml", text), &Settings::default())
}

#[test]
fn the_built_in_workloads_have_their_published_macs() {
    for (name, macs) in
        [("resnet18", 1_814_073_344), ("mobilenetv2", 300_774_272), ("transformer-block", 931_135_488)]
    {
        let workload = Workload::read(name, &Settings::default()).unwrap();
        let layers = workload.layers.iter().map(|named| &named.layer);
        let products = layers.filter(|layer| matches!(&*layer.operator_type, "Conv" | "Gemm"));
        assert_eq!(products.map(|layer| layer.macs()).sum::<u64>(), macs, "{name}");
        assert!(workload.notes.is_empty(), "{:?}", workload.notes);
    }
}

#[test]
fn zigzags_own_files_and_records_are_read() {
    let Some(folder) = shared("map") else { return };
    for (file, layers) in [("resnet18", 31), ("gemm_layer", 1), ("tiny", 1)] {
        let workload = Workload::read(format!("{folder}/workload/{file}.yaml"), &Settings::default());
        assert_eq!(workload.unwrap().layers.len(), layers);
    }
    let layers: Vec<_> = records(&format!("{folder}/evaluations.jsonl"))
        .iter()
        .map(|record| record["layer"].clone())
        .collect();
    assert_eq!(read(serde_json::to_string(&layers).unwrap()).unwrap().layers.len(), 626);
}

#[test]
fn a_file_as_people_type_it_reads_the_same() {
    let clean = read(CONV).unwrap().layers.remove(0);
    assert_eq!(
        (clean.name.as_str(), clean.layer.macs(), clean.layer.windows[0].padding),
        ("Layer0", 24576, [1, 0])
    );
    let typed = [
        format!("\u{feff}# A title\n---\n\n{}", CONV.replace('\n', "  \r\n")),
        CONV.replace("O[k][ox]+=W[k][n][fx]*I[n][ix]", "o[K, OX] = W[K][N][FX] * i[n][ix]"),
        CONV.replace("id: 0", "id: '0'").replace("I: 0}", "I: -1}").replace("1024", "\"1024\""),
        CONV.replace("ix=2*ox+1*fx", "IX = ox*2 + fx"),
        CONV.replace("[K, N, OX, FX]", "[k, 'n', \"ox\", Fx]").replace("Conv", "conv"),
        CONV.replace("1024", "1_024").replace("W: 4", "w: 4.0").replace("O_final", "o_final"),
        CONV.replace("operand_source: {W: 0, I: 0}", "pr_loop_sizes:"),
    ];
    for text in typed {
        assert_eq!(read(&text).unwrap().layers[0].layer, clean.layer, "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    let cases: [(&str, &str, &[&str]); 12] = [
        ("loop_sizes", "loop_size", &["net.yaml", "line 6", "loop_size"]),
        ("1024, 3]", "1024]", &["layer Layer0", "loop_sizes", "3 entries"]),
        ("1024", "0", &["`OX` is 0"]),
        ("1024", "-4", &["line 6", "-4"]),
        ("1024", "18446744073709551557", &["`OX`", "limit"]),
        ("*I[n][ix]", "", &["equation", "is not like"]),
        ("W[k]", "W[kk]", &["operand `W`", "`KK` is not a loop dimension"]),
        ("2*ox", "0*ox", &["stride"]),
        ("[IX]", "[IZ]", &["pr_loop_dims", "`IZ`"]),
        ("[[1, 0]]", "[[2000, 2000]]", &["less padding"]),
        (", O_final: 8", "", &["operand_precision", "`O_final`"]),
        ("{W: 0, I: 0}", "{V: 0}", &["operand_source", "`V`"]),
    ];
    for (right, wrong, words) in cases {
        assert_mentions(&read(CONV.replace(right, wrong)).unwrap_err(), words);
    }
    assert_mentions(&read("# nothing\n").unwrap_err(), &["no layer"]);
    let circle = CONV.replace("I: 0", "I: 1") + &CONV.replace("id: 0", "id: 1");
    assert_mentions(&read(circle).unwrap_err(), &["operand_source", "its own output"]);
}

#[test]
fn no_damaged_file_panics() {
    let refused = mutations(CONV.as_bytes(), 2000).filter(|bytes| read(bytes).is_err()).count();
    assert!((1..2000).contains(&refused));
}
