//! What `plan` and `map` show and write for people.

use std::collections::BTreeMap;
use std::process::Command;

use crate::common::{Scratch, has_program, tileplan};
use crate::gemm;

/// Thirty equal blocks of three products, and a head whose name a spreadsheet would run.
fn blocks() -> String {
    let parts = [("attn.q_proj", [1, 16, 16]), ("attn.o_proj", [1, 16, 16]), ("mlp.up", [1, 16, 32])];
    let layer = |id: u32| {
        gemm(id, &format!("layers.{}.{}", id / 3, parts[id as usize % 3].0), parts[id as usize % 3].1)
    };
    (0..90).map(layer).collect::<String>() + &gemm(90, "'=head'", [1, 16, 64])
}

fn printed(command: &str, scratch: &Scratch, flags: &[&str]) -> String {
    let start = [command, &scratch.write("net.yaml", blocks()), "--hardware", "npu", "--mapping", "systolic"];
    tileplan([&start[..], &["--time-limit", "600"], flags].concat()).exits(0).stdout
}

#[test]
fn the_terminal_has_a_short_table_and_the_totals_last() {
    for command in ["plan", "map"] {
        let short = printed(command, &Scratch::new(), &[]);
        let row = short.lines().find(|line| line.starts_with("layers.*.attn.{q,o}_proj")).expect(&short);
        assert_eq!(row.split_whitespace().nth(1), Some("60"));
        assert!(short.lines().count() < 40 && short.rfind("status") > short.rfind("\ntotal"), "{short}");
        assert!([" µs", " µJ", " mW", " mm²"].iter().all(|unit| short.contains(unit)), "{short}");
        let long = printed(command, &Scratch::new(), &["--all-layers"]);
        assert_eq!(long.lines().filter(|line| line.starts_with("layers.")).count(), 90);
    }
}

#[test]
fn the_rows_of_the_csv_add_up_and_names_stay_text() {
    for command in ["plan", "map"] {
        let scratch = Scratch::new();
        let result = printed(command, &scratch, &["--json", "--output", &scratch.path("layers.csv")]);
        let metrics = serde_json::from_str::<serde_json::Value>(&result).unwrap()["metrics"].take();
        let mut reader = csv::Reader::from_path(scratch.path("layers.csv")).unwrap();
        let mut rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
        let total = rows.pop().unwrap();
        assert_eq!((rows[90]["name"].as_str(), total["status"].as_str()), ("'=head", "optimal"));
        for column in ["latency", "energy", "macs"] {
            let sum: f64 = rows.iter().filter_map(|row| row[column].parse::<f64>().ok()).sum();
            assert_eq!(total[column].parse().ok(), metrics[column].as_f64());
            approx::assert_relative_eq!(sum, metrics[column].as_f64().unwrap(), max_relative = 1e-9);
        }
        assert_eq!(
            total["milliseconds"].parse().ok(),
            metrics["latency"].as_f64().map(|cycles| cycles / 1e6)
        );
    }
}

#[test]
fn the_report_opens_on_the_answers_and_prints_on_few_pages() {
    let scratch = Scratch::new();
    printed("plan", &scratch, &["--output", &scratch.path("report.html")]);
    let html = scratch.read("report.html");
    let top = &html[html.find("<h1>").unwrap()..html.find("<figure>").unwrap()];
    for answer in [
        "16x16 multipliers at 1,000 MHz",
        "runs a second",
        " mW",
        " mm²",
        "DRAM traffic",
        "limited by",
        "optimal",
    ] {
        assert!(top.contains(answer), "no `{answer}` in {top}");
    }
    if !has_program("chromium") {
        return;
    }
    // The browser's sandbox cannot start in a container, and the page is our own.
    let flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"];
    let files =
        [("--user-data-dir=", "profile"), ("--print-to-pdf=", "report.pdf"), ("file://", "report.html")];
    Command::new("chromium")
        .args(flags)
        .args(files.map(|(start, name)| format!("{start}{}", scratch.path(name))))
        .output()
        .unwrap();
    let printout = std::fs::read(scratch.path("report.pdf")).unwrap();
    let pages = String::from_utf8_lossy(&printout).matches("/Type /Page\n").count();
    assert!((1..=4).contains(&pages), "{pages} pages");
}
