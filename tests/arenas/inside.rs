//! Buffers inside others, in tables and in JSON.

use serde_json::json;

use crate::common::{Ran, Scratch, check, check_guards, repository};
use crate::samples::place;

fn table(rows: &str) -> Ran {
    place(
        &Scratch::new().write("in.csv", format!("id,lower,upper,size,inside,alignment,offset\n{rows}")),
        &[],
    )
}

#[test]
fn a_concatenation_holds_its_inputs() {
    let scratch = Scratch::new();
    let (input, output) = (repository("tests/data/arenas/concatenation.csv"), scratch.path("out.csv"));
    let result = place(&input, &["--output", &output]).exits(0).json();
    assert_eq!((&result["status"], &result["objective"]), (&json!("optimal"), &json!(2304)));
    let buffers = result["problem"]["buffers"].as_array().unwrap();
    let inner = buffers.iter().position(|buffer| buffer["inside"]["offset"] == 1024).unwrap();
    check_guards(&result, |result| result["plan"]["offsets"][inner] = json!(1 << 20));

    assert!(scratch.read("out.csv").contains(",joined+1024,"));
    assert_eq!(place(&output, &[]).exits(0).json()["plan"], result["plan"]);
    assert_eq!(
        place(&scratch.write("in.json", result.to_string()), &[]).json()["problem"],
        result["problem"]
    );
    let refused = place(&input, &["--capacity", "2303"]).exits(1).json();
    assert_eq!(refused["status"], "infeasible");
    check(&refused).exits(0);
}

#[test]
fn every_spelling_reads_the_same() {
    let expected = table("a+1,0,2,8\nb,1,3,4,a+1+4\nc,1,3,4,b+0\n").exits(0).json()["problem"].clone();
    assert_eq!(expected["buffers"][1]["inside"], json!({"buffer": 0, "offset": 4}));
    assert_eq!(table("a+1,0,2,8\nb,1,3,4,a+1 + 0x4\nc,1,3,4,b\n").json()["problem"], expected);
    let mut texts = expected.clone();
    (texts["buffers"][1]["inside"], texts["buffers"][2]["inside"]) = (json!("a+1+4"), json!("b"));
    assert_eq!(place(&Scratch::new().write("in.json", texts.to_string()), &[]).json()["problem"], expected);
}

#[test]
fn a_row_of_sums_is_dropped_unless_it_holds_buffers() {
    let count = |rows| table(rows).exits(0).json()["plan"]["offsets"].as_array().unwrap().len();
    assert_eq!(count("a,0,2,8\nb,1,3,4,a\nTotal,1,5,12\n"), 2);
    assert_eq!(count("a,0,2,8,sum\nb,1,3,4,sum+8\nsum,1,5,12\n"), 3);
}

#[test]
fn a_hole_between_two_members_can_be_used() {
    let result = table("all,1,2,12\nleft,0,2,4,all\nright,0,2,4,all+8\nother,0,1,4\n").exits(0).json();
    assert_eq!((&result["status"], &result["plan"]["offsets"]), (&json!("optimal"), &json!([0, 0, 8, 4])));
}

#[test]
fn contradictions_are_named() {
    for (rows, words) in [
        ("a,0,1,8\nb,0,1,4,c+0", "names no buffer"),
        ("a,0,1,8\nb,0,1,4,a+-4", "names no buffer"),
        ("a,0,1,8\nb,0,1,4,a+5", "reach past"),
        ("a,0,1,8\nb,0,1,4,b", "inside itself"),
        ("a,0,1,8\nb,0,1,4,a\na,0,1,8", "several buffers"),
        ("a,0,1,8\nb,0,1,4,a+2,4", "multiple of its alignment"),
        ("a,0,1,8,,,0\nb,0,1,4,a+2,,4", "pinned offset 4"),
        ("a,0,1,8\nb,0,1,4,a+2,,1", "pinned offset 1"),
        ("c,0,1,4,,,0\na,0,1,8\nb,0,1,4,a+2,,2", "overlaps"),
    ] {
        table(rows).is_refused(&["in.csv: line 3", words]);
    }
    let stray = json!([{"lower": 0, "upper": 1, "size": 1, "inside": {"buffer": 7}}]);
    place(&Scratch::new().write("in.json", stray.to_string()), &[]).is_refused(&["no such buffer"]);
}
