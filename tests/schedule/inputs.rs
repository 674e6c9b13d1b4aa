//! JSON streams, machines and weights: as people write them, with faults, damaged and too large.

use serde_json::{Value, json};

use crate::common::{Scratch, solved, survives_mutations, tileplan};
use crate::{data, text};

fn built_in(name: &str) -> String {
    tileplan(["models", name]).exits(0).stdout
}

fn greedy_with(flag: &str, file: &str) -> Value {
    let path = Scratch::new();
    solved(&[
        "schedule",
        &data("example.json"),
        "--engine",
        "greedy",
        "--explain",
        flag,
        &path.write("file.yaml", file),
    ])
}

#[test]
fn typed_json_reads_as_clean_json() {
    let (scratch, clean) = (Scratch::new(), text("example.json"));
    let problem = |text: &str| solved(&["schedule", &scratch.write("streams.txt", text)])["problem"].take();
    let forms = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("lds_read", "LDS-Read").replace("gfx90a", "GFX90A:xnack-").replace("\"v1\"", "\" V1\""),
        clean
            .replace("[\"a[0:3]\"]", "\"a0, a1, a[2:3]\"")
            .replace("\"passes\": 2", "\"passes\": 2.0, \"src_c\": null"),
    ];
    for form in forms {
        assert_eq!(problem(&form), problem(&clean), "{form}");
    }
}

#[test]
fn faults_in_streams_are_named() {
    let rows: [(&str, &str, &[&str]); 9] = [
        ("\"uses\": [\"a0\"]", "\"hold\": true", &["stream `B`, instruction 4", "ends inside a hold"]),
        ("lds_write", "lds_wirte", &["line 5", "did you mean `lds_write`"]),
        ("\"class\": \"lds_write\", ", "", &["instruction 3", "`class` is missing"]),
        ("\"defs\"", "\"def\"", &["line 3", "`def`"]),
        ("\"passes\": 2, ", "", &["`passes`", "at least 1"]),
        ("\"mfma\"", "\"valu\"", &["are for `mfma`"]),
        ("a[0:3]", "a0 a1", &["line 10", "comma"]),
        ("gfx90a", "gfx1100", &["gfx1100", "--machine"]),
        ("\"arch\": \"gfx90a\", ", "", &["--machine"]),
    ];
    let scratch = Scratch::new();
    for (from, to, words) in rows {
        tileplan(["schedule", &scratch.write("bad.json", text("example.json").replacen(from, to, 1))])
            .is_refused(words);
    }
    tileplan(["schedule", &scratch.write("empty.s", "; arch: gfx90a\n")])
        .is_refused(&["empty.s", "no instructions"]);
    tileplan(["schedule", &data("example.json"), "--streams", "A,C"]).is_refused(&["no stream `C`", "A, B"]);
    tileplan(["schedule", &data("copy.s"), &data("streams-gfx942.json")]).is_refused(&[
        "gfx90a",
        "gfx942",
        "--machine",
    ]);
}

#[test]
fn a_machine_file_replaces_the_built_in_one() {
    let edited = built_in("gfx90a")
        .replace("75, capacity: 4", "5, capacity: 1")
        .replace("20, capacity: 4", "6, capacity: 1");
    assert_eq!(greedy_with("--machine", &edited)["objective"], 19);
    let typed = edited
        .replace("latency: 5", "latency: \"5\"")
        .replace("latency: 6", "latency: 6.0")
        .replace("[mfma]", "[MFMA]");
    assert_eq!(greedy_with("--machine", &typed)["problem"], greedy_with("--machine", &edited)["problem"]);
    let faults = [
        ("capacity: 4", "capacity: 0", "at least 1"),
        ("latency: 75", "latency: 100001", "limit of 100000"),
        ("capacity: 1}", "capacity: 2}", "one latency"),
        ("[lds_read, ", "[vmem_read, ", "already has a resource"),
        ("hazards:", "hazzards:", "hazzards"),
    ];
    let scratch = Scratch::new();
    for (from, to, words) in faults {
        let machine = scratch.write("bad.yaml", built_in("gfx90a").replace(from, to));
        tileplan(["schedule", &data("example.json"), "--machine", &machine]).is_refused(&["bad.yaml", words]);
    }
}

#[test]
fn the_chip_chooses_the_weights() {
    let nops_weight = |chip: &str| {
        let result =
            greedy_with("--machine", &built_in("gfx942").replace("name: gfx942", &format!("name: {chip}")));
        result["problem"]["weights"]["linear_weighted"]["nops"].clone()
    };
    assert_eq!(
        ["gfx908", "gfx942", "gfx950", "mine"].map(nops_weight),
        [620.44819, 194.43895, 1001.4279, 102.16064]
    );
}

#[test]
fn a_file_replaces_weights() {
    let result = greedy_with(
        "--weights",
        "notMFMA: 1\nis_lds_read: 2.5\nisMFMA: 9\nzeroFreeBarriers: False\nvmemCycles: 149\n",
    );
    assert_eq!(
        result["details"]["ranking"][0]["ranking"],
        json!([{"stream": 0, "cost": 3.5}, {"stream": 1, "cost": 133.5154}])
    );
    assert_eq!(result["problem"]["machine"]["resources"]["vmem"]["latency"], 149);
    let scratch = Scratch::new();
    for (line, words) in [
        ("nops: -1", "negative"),
        ("nops: .nan", "NaN"),
        ("nops: NaN", "NaN"),
        ("nops: .inf", "number"),
        ("nop: 1", "`nops`"),
        ("NOPS: 1\nnops: 2", "twice"),
        ("nops: 1,5", "number"),
    ] {
        let weights = scratch.write("weights.yaml", line);
        tileplan(["schedule", &data("example.json"), "--weights", &weights]).is_refused(&[
            "weights.yaml",
            "nop",
            words,
        ]);
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let scratch = Scratch::new();
    let long = scratch.write("long.s", "v_nop\n".repeat(1_000_001));
    tileplan(["schedule", &long, "--machine", "gfx90a"]).is_refused(&["instructions", "limit of 1000000"]);
    tileplan(["schedule", &data("example.json"), "--streams", &"A,".repeat(257)])
        .is_refused(&["streams", "limit of 256"]);
    let empty = format!("{{\"streams\": [{{\"instructions\": [{}{{}}]}}]}}", "{},".repeat(1_000_000));
    tileplan(["schedule", &scratch.write("long.json", empty)]).is_refused(&["limit of 1000000"]);
    let slow = scratch.write("slow.s", "ds_nop\n".repeat(20_000));
    tileplan(["schedule", &slow, "--machine", "gfx90a", "--lds", "100000,1"])
        .is_refused(&["latencies", "limit"]);
}

#[test]
fn damaged_files_cause_no_panic() {
    let (example, quick) = (data("example.json"), ["--work-limit", "2000", "--threads", "1"]);
    let survives = |name: &str, original: &str, arguments: &[&str]| {
        survives_mutations(name, original.as_bytes(), 80, &[&["schedule"], arguments, &quick].concat());
    };
    survives("streams.json", &text("streams-gfx942.json"), &["{}"]);
    survives(
        "stream.s",
        &(text("copy.s") + "s_waitcnt vmcnt(0)\ns_nop 1\n" + &text("multiply.s")),
        &["{}", &data("copy.s")],
    );
    survives("machine.yaml", &built_in("gfx942"), &[&data("streams-gfx942.json"), "--machine", "{}"]);
    survives("weights.yaml", &built_in("linear-gfx90a"), &[&example, "--weights", "{}"]);
    survives_mutations("result.json", text("format-1.json").as_bytes(), 80, &["check", "{}"]);
}
