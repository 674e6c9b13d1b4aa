//! Tables and JSON as people write them, and every fault that MiniMalloc has with them.

use serde_json::{Value, json};

use crate::common::{Ran, Scratch, repository, solved, survives_mutations, tileplan};
use crate::pools::POOLS;

const CLEAN: &str = "id,lower,upper,size\na,0,2,40\nb,1,3,48\nc,2,4,1024\n";

fn run(name: &str, text: &str) -> Ran {
    tileplan(["place", &Scratch::new().write(name, text), "--json"])
}

fn result(text: &str) -> Value {
    run("in.csv", text).exits(0).json()
}

#[test]
fn every_way_to_save_a_table_reads_the_same() {
    let expected = result(CLEAN)["problem"].clone();
    for text in [
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace("\nb", "\n\n,,,\nb"),
        &CLEAN.replace(',', ";"),
        &format!("{CLEAN}Total,3,9,1112\n"),
        &CLEAN.replace(',', "\t"),
        &format!("\u{feff}Start, end and size of the buffers\n\n{CLEAN}# the end\n"),
        "Size , ID,Lower,UPPER\n40, a,0,2\n\"48\",b,1,3\n\"1,024\",c,2,4",
        "buffer_id,begin,end,size,comment\na,0,1,40,x\nb,1,2,48\nc,2,3,1024.0,y\n",
        "buffer,start,upper,size,offset,hint,alignment,gaps\na,0,2,40,,-1,,\nb,1,3,48,-1,,1,\nc,2,4,0x400\n",
    ] {
        assert_eq!(result(text)["problem"], expected, "{text:?}");
    }
}

#[test]
fn json_reads_as_the_table_does() {
    let table = result("id,start,end,size,alignment,gaps,offset\n7,-9,9,8,4,3-4@0:2 -7--3,4\n");
    let gaps =
        json!([{"lower": -7, "upper": -2}, {"lower": 3, "upper": 5, "window": {"start": 0, "end": 2}}]);
    assert_eq!(table["problem"]["buffers"][0]["gaps"], gaps);
    let buffer = json!({"id": 7, "start": -9, "end": 9.0, "size": "8", "alignment": 4, "gaps": "3-4@0:2 -7--3", "offset": 4});
    for document in [json!([buffer]), json!({"buffers": [buffer]}), table["problem"].clone(), table.clone()] {
        assert_eq!(run("in.json", &document.to_string()).exits(0).json()["problem"], table["problem"]);
    }
    run("in.json", r#"[{"lower": 0, "upper": 1, "size": 1, "alinment": 4}]"#).is_refused(&["alinment"]);
    run("in.json", r#"[{"id": "x", "lower": 0, "upper": 1, "size": -1}]"#).is_refused(&["size"]);
    run("in.json", r#"[{"id": "x", "lower": 2, "upper": 1, "size": 1}]"#).is_refused(&["`x`", "reversed"]);
}

#[test]
fn bad_rows_are_named() {
    let header = "id,lower,upper,size,alignment,gaps,offset\nfine,0,9,4,,,0\n";
    for (row, words) in [
        ("x,5,3,4", "reversed"),
        ("x,3,3,4", "empty"),
        ("x,0,1,-4", "negative"),
        ("x,0,1,many", "`many`"),
        ("x,0,1", "size"),
        ("x,0,1,4,0", "alignment is 0"),
        ("x,0,1,4,4,,6", "multiple"),
        ("x,0,1,4,,,2", "`fine`"),
        ("x,0,1,4,,,-2", "negative"),
        ("x,0,1,18446744073709551615", "64 bits"),
        ("x,0,1,9223372036854775805", "64 bits"),
        ("x,0,99999999999999999999,4", "64 bits"),
        ("x,0,9,4,,3", "not a gap"),
        ("x,0,9,4,,3-12", "lifetime"),
        ("x,0,9,4,,1-4 3-5", "gap"),
        ("x,0,9,4,,1-4@2:5", "window"),
        ("x,0,9,1,024,,,8", "quotes"),
    ] {
        run("in.csv", &format!("{header}{row}\n")).is_refused(&["in.csv", "line 3", words]);
    }
}

#[test]
fn bad_headers_are_named() {
    run("in.csv", "").is_refused(&["no header"]);
    run("in.csv", "id,lower,size\n").is_refused(&["`upper`"]);
    run("in.csv", "id,lower,upper,end,size\n").is_refused(&["`upper` and `end`"]);
    run("in.csv", "id,lower,upper,size,alignmnet\n").is_refused(&["`alignment`"]);
    assert_eq!(
        result("id,lower,upper,size,owner\na,0,1,1,me\n")["notes"],
        json!(["these columns are not used: `owner`"])
    );
}

#[test]
fn nothing_to_place_and_zero_sizes_are_legal() {
    assert_eq!(result("id,lower,upper,size\n")["objective"], 0);
    let zero = result("id,lower,upper,size\na,0,5,0\nb,0,5,4\n");
    assert_eq!((&zero["status"], &zero["objective"]), (&json!("optimal"), &json!(4)));
}

#[test]
fn any_subset_may_be_pinned() {
    let pinned = result("id,lower,upper,size,offset\na,0,5,4,4\nb,0,5,4,\nc,0,5,6,-1\n");
    assert_eq!((&pinned["status"], &pinned["plan"]["offsets"]), (&json!("optimal"), &json!([4, 0, 8])));
}

#[test]
fn hints_are_a_start_and_never_a_constraint() {
    let scratch = Scratch::new();
    let input = scratch.write("in.csv", "id,lower,upper,size,hint\na,0,5,8,12\nb,0,5,4,2\n");
    assert_eq!(solved(&["place", &input, "--capacity", "20"])["plan"]["offsets"], json!([12, 2]));
    assert_eq!(solved(&["place", &input])["plan"]["offsets"], json!([4, 0]));
    assert_eq!(
        result("id,lower,upper,size,hint\na,0,5,8,0\nb,0,5,4,0\nc,0,5,1,18446744073709551615\n")["objective"],
        13
    );
}

#[test]
fn damaged_files_never_panic() {
    let table = std::fs::read(repository("tests/data/place/features.csv")).unwrap();
    let quick = ["--work-limit", "2000", "--threads", "1"];
    let with = |arguments: &[&'static str]| [arguments, &quick].concat();
    survives_mutations("in.csv", &table, 150, &with(&["place", "{}"]));
    let problem = solved(&["place", &repository("tests/data/place/features.csv")])["problem"].to_string();
    survives_mutations("in.json", problem.as_bytes(), 100, &with(&["place", "{}"]));
    let input = repository("tests/data/place/features.csv");
    survives_mutations(
        "pools.yaml",
        POOLS.as_bytes(),
        60,
        &[&["place", &input, "--pools", "{}"][..], &quick].concat(),
    );
}
