//! Harwell-Boeing files, compressed files, and the order in which a matrix is factored.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::{Itertools, iproduct};
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::common::{self, Ran, Scratch};
use crate::inputs::{matrix_text, run};

const HARWELL_BOEING: &str = "\
A small factor with a right-hand side                                   SMALL
             6             1             1             2             1
RUA                        5             5             6             0
(6I3)           (6I3)           (3E15.8)            (3E15.8)
F                          1             0
  1  4  5  6  7  7
  1  2  5  5  4  5
 1.00000000E+00 2.00000000E+00 3.00000000E+00
 4.00000000E+00 5.00000000E+00 6.00000000E+00
 1.00000000E+00
";
/// With fields that touch.
const RUTHERFORD_BOEING: &str = "\n 3 2 1 0\npua 5 5 6 0\n(4i1) (40I1)\n1456\n77\n125545\n";
const ENTRIES: [(usize, usize); 5] = [(1, 0), (4, 0), (4, 1), (3, 2), (4, 3)];

fn blocks(ran: Ran) -> Value {
    ran.exits(0).json()["problem"]["blocks"].take()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn run_bytes(name: &str, bytes: &[u8]) -> Ran {
    common::tileplan(["critical-path", &Scratch::new().write(name, bytes), "--grid", "2x2", "--json"])
}

#[test]
fn every_container_gives_the_same_blocks() {
    let market = matrix_text(5, &ENTRIES);
    let expected = blocks(run("a.mtx", &market, &[]));
    for text in [
        &market,
        HARWELL_BOEING,
        RUTHERFORD_BOEING,
        &HARWELL_BOEING.replace('\n', "\r\n"),
        &format!("Saved today\n{HARWELL_BOEING}"),
    ] {
        assert_eq!(blocks(run("a.txt", text, &[])), expected, "{text}");
        assert_eq!(blocks(run_bytes("a.gz", &gzip(text.as_bytes()))), expected, "{text}");
    }
    let (first, second) = crate::EXAMPLE.as_bytes().split_at(30);
    assert_eq!(
        blocks(run_bytes("a.csv.gz", &[gzip(first), gzip(second)].concat())),
        blocks(run("a.csv", crate::EXAMPLE, &[]))
    );

    let elements = "Two triangles\n2 1 1 0\nPSE 4 2 6 0\n(3I2) (6I2)\n 1 4 7\n 1 2 3 2 3 4\n";
    let assembled = matrix_text(4, &[(1, 0), (2, 0), (2, 1), (3, 1), (3, 2)]);
    assert_eq!(
        blocks(run("a.pse", elements, &["--factor"])),
        blocks(run("a.mtx", &assembled, &["--factor"]))
    );
}

#[test]
fn a_faulty_container_is_refused_with_its_cause() {
    for (old, new, words) in [
        ("  1  4  5  6  7  7", "  1  4  3  6  7  7", ["line 6", "must rise"]),
        ("  1  4  5  6  7  7", "  1  4  5  6  6  6", ["line 6", "6 entries"]),
        ("  5  4  5\n", "  5  4  6\n", ["line 7", "row 6"]),
        ("  5  4  5\n", "  5  4\n", ["line 8", "row indices"]),
        ("5             5  ", "5             4  ", ["line 3", "square"]),
        ("6             0\n", "99999999999 0\n", ["line 3", "limit"]),
        ("(6I3)           (6", "(6F3)           (6", ["line 4", "16I5"]),
        ("RUA", "XYZ", ["a.rua", "third line"]),
    ] {
        run("a.rua", &HARWELL_BOEING.replace(old, new), &[]).is_refused(&words);
    }
    let packed = gzip(HARWELL_BOEING.as_bytes());
    run_bytes("a.gz", &packed[..packed.len() - 9]).is_refused(&["damaged"]);
    run_bytes("a.tar.gz", &gzip(&[&[0; 257][..], b"ustar  \0"].concat())).is_refused(&["tar archive"]);
    run_bytes("a.mtx.bz2", b"BZh91AY&SY").is_refused(&["bzip2"]);
    run_bytes("a.mtx.gz", &gzip(&vec![b'\n'; 1 << 20]).repeat(513)).is_refused(&["unpacked size", "limit"]);
    let pricing = ["critical-path", "{}", "--grid", "2x2", "--ordering", "amd"];
    common::survives_mutations("a.rua", HARWELL_BOEING.as_bytes(), 100, &pricing);
    common::survives_mutations("a.rb", RUTHERFORD_BOEING.as_bytes(), 40, &pricing);
}

/// A square mesh, row by row.
fn mesh(side: usize) -> Vec<(usize, usize)> {
    let steps = iproduct!(0..side, 1..side);
    steps.flat_map(|(a, b)| [(a * side + b, a * side + b - 1), (b * side + a, (b - 1) * side + a)]).collect()
}

#[test]
fn minimum_degree_is_far_faster_on_a_mesh_and_the_files_order_says_so() {
    let matrix = matrix_text(900, &mesh(30));
    let natural = run("mesh.mtx", &matrix, &["--factor", "--solve", "both"]).exits(0).json();
    let ordered = run("mesh.mtx", &matrix, &["--ordering", "amd", "--solve", "both"]).exits(0).json();
    let gain = natural["objective"].as_f64().unwrap() / ordered["objective"].as_f64().unwrap();
    assert!(gain > 2.0, "{gain}");
    assert!(
        natural["notes"][0]
            .as_str()
            .unwrap()
            .contains(&format!("--ordering amd makes the block-cyclic solve {gain:.1} times"))
    );
    assert_eq!(ordered["notes"], json!([]));
    assert_eq!(
        run("diagonal.mtx", &matrix_text(3, &[]), &["--ordering", "amd"]).exits(0).json()["metrics"]["dag_levels"],
        1
    );
}

#[test]
fn a_permutation_reads_the_same_however_it_was_saved() {
    let (scratch, entries) = (Scratch::new(), mesh(4));
    let mut order = (0..16).collect_vec();
    order.shuffle(&mut common::rng(0));
    let places = (0..16).map(|column| order.iter().position(|&other| other == column).unwrap()).collect_vec();
    let permuted = entries.iter().map(|&(row, col)| (places[row], places[col])).collect_vec();
    let expected = blocks(run("a.mtx", &matrix_text(16, &permuted), &["--factor"]));
    let with = |text: &str, more: &[&str]| {
        run(
            "a.mtx",
            &matrix_text(16, &entries),
            &[&["--permutation", &scratch.write("p.txt", text)], more].concat(),
        )
    };
    let (lines, from_one) = (order.iter().join("\n"), order.iter().map(|column| column + 1).join(" "));
    for text in [
        lines.clone(),
        format!("\u{feff}Order 2 of mesh\r\n{}\r\n\r\n", from_one.replace(' ', ";")),
        format!("p = {order:?}  # from 0"),
        format!("16\n{from_one}"),
        format!("%%MatrixMarket matrix array integer general\n16 1\n{}", from_one.replace(' ', "\n")),
        order.iter().map(|&column| format!("{:.18e}\n", column as f64)).join(""),
        format!(
            ",0\n{}",
            order.iter().enumerate().map(|(line, column)| format!("{line},{column}\n")).join("")
        ),
    ] {
        assert_eq!(blocks(with(&text, &[])), expected, "{text}");
    }
    assert_eq!(blocks(with(&places.iter().join("\n"), &["--inverse"])), expected);

    with("0 1 2", &[]).is_refused(&["p.txt", "3 numbers", "16 columns"]);
    with(&lines.replace("15", "14"), &[]).is_refused(&["p.txt", "line", "14 is repeated"]);
    with(&lines.replace("15", "17"), &[]).is_refused(&["17 is outside 0 to 15"]);
    with(&lines, &["--ordering", "amd"]).is_refused(&["--ordering"]);
    let matrix = scratch.write("a.mtx", matrix_text(16, &entries));
    common::survives_mutations(
        "p.txt",
        lines.as_bytes(),
        40,
        &["critical-path", &matrix, "--ranks", "2", "--permutation", "{}"],
    );
}
