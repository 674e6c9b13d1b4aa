//! Tests of `tileplan explore`.

#[path = "../common/mod.rs"]
mod common;
mod front;
mod records;
mod spaces;

use std::collections::BTreeMap;

use common::{Ran, Scratch, tileplan};
use serde_json::Value;

/// Small enough for a chip to take milliseconds, and with plans that trade latency for energy.
const CHIP: &str = "name: toy
clock_mhz: 500
operational_array: {sizes: 2x2, unit_energy: 0.1, unit_area: 0.01}
memories:
  buffer: {size: 64B, bandwidth: 64, bandwidth_min: 8, r_cost: 2, w_cost: 2, area: 0.1}
  dram: {size: 1MiB, bandwidth: 16, bandwidth_min: 8, r_cost: 100, w_cost: 100}
";
const NETWORK: &str =
    "- {id: 0, name: up, operator_type: Gemm, equation: 'O[d][k]+=I[d][c]*W[c][k]', loop_dims: [D, C, K],
   loop_sizes: [8, 4, 12], operand_precision: {W: 8, I: 8, O: 16, O_final: 8}}
- {id: 1, name: down, operator_type: Gemm, equation: 'O[d][k]+=I[d][c]*W[c][k]', loop_dims: [D, C, K],
   loop_sizes: [8, 12, 2], operand_precision: {W: 8, I: 8, O: 16, O_final: 8}, operand_source: {I: 0}}
";
const START: &str = "hardware: chip.yaml\nworkloads: [net.yaml]\n";
const GRID: &str = "vary:
  array: [2x2, 4x4]
  buffer.size: {from: 32B, to: 2KiB, times: 4}
  dram.bandwidth: [8, 32]
scale:
  dram: {area_per_port_bit: 0.002}
";

type Row = BTreeMap<String, String>;

/// A folder with a chip, a network and a space.
struct Study(Scratch);

impl Study {
    fn new(space: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("chip.yaml", CHIP);
        scratch.write("net.yaml", NETWORK);
        scratch.write("space.yaml", space);
        Self(scratch)
    }

    fn grid(more: &str) -> Self {
        Self::new(&format!("{START}{GRID}{more}"))
    }

    fn explore(&self, flags: &[&str]) -> Ran {
        let start = ["explore", &self.0.path("space.yaml"), "--threads", "1", "--time-limit", "600"];
        tileplan([&start[..], flags].concat())
    }

    fn json(&self, flags: &[&str]) -> Value {
        self.explore(&[flags, &["--json"]].concat()).exits(0).json()
    }

    fn rows(&self, flags: &[&str]) -> Vec<Row> {
        self.explore(&[flags, &["--output", &self.0.path("points.csv")]].concat()).exits(0);
        self.written_rows()
    }

    fn written_rows(&self) -> Vec<Row> {
        csv::Reader::from_path(self.0.path("points.csv")).unwrap().deserialize().map(Result::unwrap).collect()
    }
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} of {row:?}"))
}

/// The distinct chips and figures on the front.
fn front_of(rows: &[Row]) -> Vec<[String; 4]> {
    let on_front = rows.iter().filter(|row| row["on_front"] == "true");
    on_front
        .map(|row| ["chip", "area", "latency", "energy"].map(|column| row[column].clone()))
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}
