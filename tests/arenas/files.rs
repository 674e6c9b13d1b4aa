//! Nothing in a file is lost, run as a formula, or allowed to fill the memory.

use std::process::Command;

use serde_json::json;

use crate::common::{Scratch, binary, solved, tileplan};

#[test]
fn ids_stay_text_in_a_spreadsheet_and_read_back() {
    let ids =
        ["=1+1", "+a", "-a", "@SUM(A1)", "\t=x", "'=x", "''-x", "'quoted", "conv-1", "-1", "a,b", "total"];
    let size = |id: &str| if id == "total" { ids.len() - 1 } else { 1 };
    let buffers = ids.map(|id| json!({"id": id, "lower": 0, "upper": 1, "size": size(id)}));
    let scratch = Scratch::new();
    let output = scratch.path("out.csv");
    solved(&["place", &scratch.write("in.json", json!(buffers).to_string()), "--output", &output]);

    let rows = csv::Reader::from_path(&output).unwrap().into_records();
    let cells: Vec<String> = rows.map(|row| row.unwrap()[0].to_string()).collect();
    assert_eq!(cells[..7], ids[..7].iter().map(|id| format!("'{id}")).collect::<Vec<_>>());
    assert_eq!(cells[7..], ids[7..]);
    let again = solved(&["place", &output]);
    let read = again["problem"]["buffers"].as_array().unwrap().iter().map(|buffer| &buffer["id"]);
    assert_eq!(json!(read.collect::<Vec<_>>()), json!(ids));
}

#[test]
fn a_pool_name_stays_text_too() {
    let scratch = Scratch::new();
    let pools = scratch.write("pools.yaml", "- {name: '=sram', bytes_per_cycle: 4}");
    let (input, output) =
        (scratch.write("in.csv", "id,lower,upper,size\na,0,1,4\n"), scratch.path("out.csv"));
    solved(&["place", &input, "--pools", &pools, "--output", &output]);
    assert!(scratch.read("out.csv").contains(",'=sram,"));
    assert_eq!(solved(&["place", &output, "--pools", &pools])["problem"]["buffers"][0]["pool"], "=sram");
}

#[test]
fn repeated_keys_and_columns_are_never_dropped_in_silence() {
    let scratch = Scratch::new();
    let buffer = r#""lower": 0, "upper": 9, "size": 4"#;
    for (text, key) in [
        (format!(r#"[{{{buffer}, "size": 8}}]"#), "size"),
        (format!(r#"[{{{buffer}, "start": 1}}]"#), "lower"),
        (format!(r#"[{{{buffer}, "gaps": [{{"lower": 1, "upper": 2, "upper": 3}}]}}]"#), "upper"),
        (
            format!(
                r#"[{{{buffer}, "gaps": {{"lower": 1, "upper": 2, "window": {{"end": 1, "end": 2}}}}}}]"#
            ),
            "end",
        ),
        (format!(r#"{{"buffers": [], "buffers": [{{{buffer}}}]}}"#), "buffers"),
        (r#"{"planner": "place", "problem": {"buffers": []}, "problem": {"buffers": []}}"#.into(), "problem"),
    ] {
        tileplan(["place", &scratch.write("in.json", text)]).is_refused(&[&format!("`{key}`")]);
    }
    tileplan(["place", &scratch.write("in.csv", "id,lower,upper,size,Size\n")])
        .is_refused(&["`size` and `Size`"]);
    let input = scratch.write("in.csv", "id,,lower,upper,size\na,7,0,1,4\n");
    assert!(solved(&["place", &input])["notes"].to_string().contains("without a title"));
    let pools = scratch.write("pools.yaml", "- {name: a, bytes_per_cycle: 4, capacity: 1, capacity: 2}");
    tileplan(["place", &input, "--pools", &pools]).is_refused(&["capacity"]);
}

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    const TOO_MANY: usize = 10_000_001;
    let list = |entry: &str| format!("[{}{entry}]", format!("{entry},").repeat(TOO_MANY - 1));
    let (gaps, row) = ("1-2 ".repeat(TOO_MANY), format!("a,0,9,1,{}\n", "1-2 ".repeat(1_000_000)));
    let scratch = Scratch::new();
    for (command, name, text, words) in [
        ("place", "in.json", list("{ }"), "buffers is 10000001, above the limit of 10000000"),
        ("place", "in.json", format!(r#"[{{"gaps": "{gaps}"}}]"#), "gaps is 10000001"),
        ("place", "in.json", format!(r#"[{{"id": {}}}]"#, list("0")), "a number or a text"),
        ("place", "in.csv", format!("id,lower,upper,size,gaps\n{}", row.repeat(11)), "gaps is 11000000"),
        ("place", "in.csv", format!("id,lower,upper,size\r{}", "a,0,1,1\r".repeat(TOO_MANY)), "buffers is"),
        (
            "check",
            "in.json",
            format!(r#"{{"format": 1, "planner": "place", "problem": {{"buffers": {}}}}}"#, list("{ }")),
            "buffers is 10000001",
        ),
    ] {
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -v 1048576; exec \"$@\"", "sh"]).arg(binary().get_program());
        let output = limited.args([command, &scratch.write(name, text)]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(words), "{words}: {message}");
    }
}
