use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{self, tileplan};
use crate::{CHIP, GRID, START, Study};

/// The one chip of a space, as `--write-hardware` gives it.
fn built(space: &str) -> Value {
    let study = Study::new(&format!("{START}slack: []\n{space}"));
    study.explore(&["--write-hardware", &study.0.path("front")]).exits(0);
    let file = std::fs::read_dir(study.0.path("front")).unwrap().exactly_one().ok().unwrap().unwrap();
    tileplan::map::Hardware::read(file.path()).unwrap().to_value()["memories"].take()
}

fn costs(memory: &Value) -> [f64; 3] {
    ["r_cost", "w_cost", "area"].map(|key| (memory[key].as_f64().unwrap() * 1e9).round() / 1e9)
}

#[test]
fn costs_follow_the_rules_of_the_space() {
    let larger = "vary: {buffer.size: 1KiB}\n";
    assert_eq!(costs(&built(larger)["buffer"]), [8.0, 8.0, 1.6]);
    assert_eq!(
        costs(&built(&format!("{larger}scale: {{buffer: {{energy: 0.25, area: 0.5}}}}"))["buffer"]),
        [4.0, 4.0, 0.4]
    );
    assert_eq!(costs(&built(&format!("{larger}scale: off"))["buffer"]), [2.0, 2.0, 0.1]);
    let table = "scale: {buffer: {table: [[4KiB, 9, 16, 4], {size: 256B, read: 1, write: 4, area: 1}]}}";
    assert_eq!(costs(&built(&format!("{larger}{table}"))["buffer"]), [3.0, 8.0, 2.0]);
    Study::new(&format!("{START}vary: {{buffer.size: 8KiB}}\n{table}"))
        .explore(&[])
        .is_refused(&["8KiB", "not extrapolated"]);

    let tied = built(
        "vary: {array: 4x2}\ntie: {dram.bandwidth: buffer.bandwidth / 4, buffer.bandwidth: 32 * array.D1}\n\
                      scale: {dram: {area_per_port_bit: 0.01}}",
    );
    assert_eq!((costs(&tied["buffer"]), costs(&tied["dram"])), ([4.0, 4.0, 0.1], [200.0, 200.0, 0.32]));
    assert_eq!(tied["buffer"]["ports"][0]["bandwidth_min"], json!(8));
}

#[test]
fn lists_multiply_out_and_nothing_is_planned_for_a_list() {
    let count = |space: &str| {
        let study = Study::new(space);
        study.0.write("other.yaml", CHIP);
        study.explore(&["--list"]).exits(0).stdout.lines().next().unwrap().to_string()
    };
    assert_eq!(count(&format!("{START}{GRID}")), "space: 16 chips");
    assert_eq!(
        count(&format!("{}{GRID}", START.replace("chip.yaml", "[chip.yaml, other.yaml]"))),
        "space: 32 chips"
    );
    assert_eq!(
        count(&format!("{START}{GRID}points: [{{clock_mhz: 100}}, {{clock_mhz: 200}}]")),
        "space: 32 chips"
    );
    assert_eq!(count(&format!("{START}{GRID}points: [{{array: [8, 8]}}]")), "space: 17 chips");
    assert_eq!(
        count(&format!("{START}vary: {{array.unit_energy: {{from: 0.1, to: 0.3, step: 0.1}}}}")),
        "space: 3 chips"
    );
    let shipped = tileplan(["explore", "edge-npu", "--list"]).exits(0).stdout;
    assert!(shipped.starts_with("edge-npu: 18 chips") && !shipped.contains("Note"), "{shipped}");
    let free =
        Study::new(&format!("{START}vary: {{dram.bandwidth: [8, 16]}}")).explore(&["--list"]).exits(0).stdout;
    assert!(free.contains("`dram.bandwidth` is varied but costs no area"), "{free}");
}

#[test]
fn all_faults_of_a_space_are_named() {
    let faulty = "hardware: chip.yaml\nworkloads: [{input: net.yaml, cuont: 2}]\nvary:\n  bufer.size: [1KiB]\n  \
                  dram.bandwidth: {from: 8, to: 4, times: 2}\ntie: {buffer.bandwidth: 2 * aray.D1}\n\
                  scale: {drum: {}}\nlimits: {latency: 3 min}\n";
    Study::new(faulty).explore(&[]).is_refused(&[
        "6 errors",
        "did you mean `count`",
        "line 4: vary",
        "did you mean `buffer.size`",
        "`to` is below `from`",
        "did you mean `array.D1`",
        "no memory `drum`",
        "`min` is not a unit",
    ]);
    let refused =
        |space: &str, words: &[&str]| Study::new(&format!("{START}{space}")).explore(&[]).is_refused(words);
    refused("vary:\n  array: [2x2]\n  array: [4x4]\n", &["`array`", "lines 4 and 5"]);
    refused("vary: {array: [2x2, 4]}\n", &["chip `toy array=4`", "each axis"]);
    refused("vary: {array: 2x2}\ntie: {array: dram.size}\n", &["set twice"]);
    refused("fuse: sometimes\n", &["sometimes"]);
}

#[test]
fn a_space_past_the_limit_is_refused_with_its_size() {
    let range = "{from: 1, to: 1000, step: 1}";
    let space = format!("{START}vary: {{array.D1: {range}, array.D2: {range}, dram.bandwidth: {range}}}");
    Study::new(&space).explore(&[]).is_refused(&["1000000000", "limit of 100000"]);
}

#[test]
fn no_damaged_space_panics() {
    let study = Study::grid("tie: {buffer.bandwidth: 32 * array.D1}\nlimits: {area: 6, energy: 2 mJ}\n");
    let original = study.0.read("space.yaml");
    for damaged in common::mutations(original.as_bytes(), 200) {
        study.0.write("space.yaml", damaged);
        study.explore(&["--list"]);
    }
}
