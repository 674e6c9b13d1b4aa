use serde_json::{Value, json};
use tileplan::api::{Edit, Input};
use tileplan::map::Hardware;

use crate::common::shared;

fn edited(edits: &[&str]) -> Result<Hardware, tileplan::Error> {
    let edits: Vec<Edit> = edits.iter().map(|edit| edit.parse().unwrap()).collect();
    Hardware::read("npu")?.replace(&edits)
}

/// r_cost, w_cost and area.
fn costs(edits: &[&str], memory: &str) -> Value {
    let memory = edited(edits).unwrap().to_value()["memories"][memory].take();
    json!([memory["r_cost"], memory["w_cost"], memory["area"]])
}

#[test]
fn costs_follow_size_and_width() {
    assert_eq!(costs(&[], "buffer"), json!([64.0, 69.0, 0.55]));
    assert_eq!(costs(&["buffer.size=2MiB"], "buffer"), json!([128.0, 138.0, 2.2]));
    assert_eq!(costs(&["buffer.bandwidth=1024"], "buffer"), json!([128.0, 138.0, 0.55]));
    assert_eq!(costs(&["buffer.w_port_1.bandwidth=256"], "buffer"), json!([64.0, 34.5, 0.55]));
    assert_eq!(
        costs(&["buffer.r_cost=70", "memories.buffer.size=2MiB"], "buffer"),
        json!([70.0, 138.0, 2.2])
    );
    assert_eq!(
        costs(&["dram.size=32GiB", "dram.bandwidth=16GB/s", "clock_mhz=500"], "dram"),
        json!([2200.0, 2400.0, 0.0])
    );
    assert!(edited(&["buffer.size=2MiB"]).unwrap().notes()[0].contains("size^0.5"));
}

#[test]
fn the_narrowest_access_stays_unless_it_would_pass_the_width() {
    let narrowest =
        |edit| edited(&[edit]).unwrap().to_value()["memories"]["dram"]["ports"][0]["bandwidth_min"].take();
    assert_eq!([narrowest("dram.bandwidth=256"), narrowest("dram.bandwidth=32")], [64, 32]);
}

#[test]
fn memories_multiply_with_the_axes_that_they_do_not_serve() {
    let expected = 32.0 * 8.0 * (0.0004 + 0.0001) + 32.0 * 0.002 + 0.55 + 16.0 * 0.002;
    for edits in [&["array=32x8"][..], &["array.d2=8", "operational_array.sizes=[32, 64]"]] {
        approx::assert_relative_eq!(edited(edits).unwrap().area(), expected, max_relative = 1e-12);
    }
}

#[test]
fn a_bad_edit_is_named() {
    for (edits, words) in [
        (&["bufer.size=1MiB"][..], "did you mean `buffer.size`"),
        (&["array=32"], "16x16"),
        (&["buffer.size=1MiB", "buffer.size=2MiB"], "set twice"),
        (&["buffer.size=0"], "at least 1 bit"),
        (&["dram.may_bypass=O"], "top memory"),
    ] {
        let message = edited(edits).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_written_file_reads_back_exactly() {
    let edits = [
        "buffer.size=333KiB",
        "buffer.may_bypass=I2",
        "dram.bandwidth=12.7",
        "array.unit_area=1e-9",
        "name=no: 1",
    ];
    let mut chips = vec![edited(&edits).unwrap(), Hardware::read("scratchpad").unwrap()];
    chips.extend(shared("map/hardware/tpu_like.yaml").map(|path| Hardware::read(path).unwrap()));
    for chip in chips {
        for input in [Input::bytes("chip.yaml", chip.to_yaml().unwrap()), chip.to_value().into()] {
            assert_eq!(json!(Hardware::load(&input).unwrap()), json!(chip));
        }
    }
}
