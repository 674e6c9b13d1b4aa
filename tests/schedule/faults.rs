//! The ways in which written code could lose a wait, a nop or an order, each with its right result.

use itertools::Itertools;

use crate::common::{Scratch, solved, tileplan};
use crate::{code, data, rescheduled, statements};

fn fault(name: &str) -> String {
    data(&format!("faults/{name}.s"))
}

/// The cycles and the statements of the output, with and without `--independent`.
fn written(names: &[&str], flags: &[&str]) -> (u64, Vec<String>) {
    let (scratch, files) = (Scratch::new(), names.iter().map(|name| fault(name)).collect_vec());
    let output = scratch.path("out.s");
    let result = solved(
        &[&["schedule", "--output", &output], &files.iter().map(String::as_str).collect_vec()[..], flags]
            .concat(),
    );
    tileplan(["check", &output]).exits(0);
    (
        result["objective"].as_u64().unwrap(),
        statements(&scratch.read("out.s")).into_iter().map(String::from).collect(),
    )
}

#[track_caller]
fn place(lines: &[String], start: &str) -> usize {
    lines
        .iter()
        .position(|line| line.starts_with(start))
        .unwrap_or_else(|| panic!("no `{start}` in {lines:#?}"))
}

/// As the hardware counts them, without waits.
fn slots_between(lines: &[String], first: &str, second: &str) -> usize {
    let slots = |line: &String| match line.strip_prefix("s_nop ") {
        Some(count) => count.parse::<usize>().unwrap() + 1,
        None => usize::from(!line.starts_with("s_waitcnt")),
    };
    lines[place(lines, first) + 1..place(lines, second)].iter().map(slots).sum()
}

const READINGS: [&[&str]; 3] = [&[], &["--keep-order"], &["--independent"]];

#[test]
fn waits_for_earlier_loads_and_for_memory_order_stay() {
    let rows = [
        ("dropped-wait", "s_waitcnt vmcnt(0)", "ds_write_b128"),
        ("weakened-wait", "s_waitcnt lgkmcnt(0)", "v_add_f32_e32 v7"),
        ("ordering-wait", "s_waitcnt vmcnt(0)", "ds_read_b32"),
    ];
    for ((name, wait, user), flags) in rows.into_iter().cartesian_product(READINGS) {
        let (_, lines) = written(&[name], flags);
        assert!(place(&lines, wait) < place(&lines, user), "{name} {flags:?}: {lines:#?}");
    }
}

#[test]
fn nops_stay() {
    for flags in READINGS {
        assert_eq!(slots_between(&written(&["dropped-nop"], flags).1, "v_cmp", "v_cndmask"), 2);
        let (_, lines) = written(&["memory-clause"], flags);
        assert_eq!(slots_between(&lines, "global_load_dwordx2 v[4:5]", "global_load_dwordx2 v[0:1]"), 1);
        let (_, lines) = written(&["wait-as-slot"], flags);
        let waits = lines[place(&lines, "v_add_f32_e32 v1")..place(&lines, "v_add_f32_dpp")]
            .iter()
            .filter(|line| line.starts_with("s_wait"))
            .count();
        let is_untouched = lines == statements(&crate::text("faults/wait-as-slot.s"));
        assert_eq!(
            slots_between(&lines, "v_add_f32_e32 v1", "v_add_f32_dpp") + if is_untouched { waits } else { 0 },
            2
        );
    }
}

#[test]
fn a_clause_is_broken_only_with_xnack() {
    let loads = "global_load_dwordx2 v[4:5], v[0:1], off\nglobal_load_dwordx2 v[0:1], v[2:3], off\n";
    assert!(code(&rescheduled(&format!("; arch: gfx90a\n{loads}"), &[])).contains("s_nop 0"));
    assert!(!rescheduled(&format!("; arch: gfx90a:xnack-\n{loads}"), &[]).contains("s_nop"));
}

#[test]
fn a_merge_makes_no_hazard() {
    for flags in [&[][..], &["--independent"]] {
        let (_, lines) = written(&["merge-hazard.multiply", "merge-hazard.scale"], flags);
        let multiply = place(&lines, "v_mfma");
        for later in lines[multiply..].iter().filter(|line| line.starts_with("v_fma")) {
            assert!(slots_between(&lines, "v_mfma", later) >= 2, "{lines:#?}");
        }
    }
}

#[test]
fn barriers_registers_and_last_values_order_streams() {
    let (_, lines) = written(&["barrier-order.fill", "barrier-order.use"], &[]);
    assert!(place(&lines, "s_barrier") < place(&lines, "ds_read"));
    let (_, lines) = written(&["live-out.advance", "live-out.count"], &[]);
    assert!(place(&lines, "s_add_u32") < place(&lines, "s_cmp"));
    assert_eq!(written(&["shared-registers.reads", "shared-registers.multiply"], &[]).0, 37);
}

#[test]
fn independent_streams_that_are_not_are_named() {
    let files = [fault("shared-registers.reads"), fault("shared-registers.multiply")];
    let result = solved(&["schedule", &files[0], &files[1], "--independent"]);
    assert!(result["objective"] == 23 && result["notes"].to_string().contains("`v10`"));
    let output = Scratch::new();
    tileplan([
        "schedule",
        &fault("live-out.advance"),
        &fault("live-out.count"),
        "--independent",
        "--output",
        &output.path("out.s"),
    ])
    .is_refused(&["`scc`"]);
    tileplan(["schedule", &files[0], &files[1], &data("example.json")]).is_refused(&["--independent"]);
}

#[test]
fn what_a_fragment_leaves_for_the_code_after_it_stays() {
    let body = "; arch: gfx90a\nglobal_load_dword v9, v[10:11], off\nv_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]\n\
        v_mov_b32 v20, 0\ns_nop 7\ns_nop 1\ns_waitcnt vmcnt(0)\n";
    let scratch = Scratch::new();
    let other = scratch.write("other.s", "; arch: gfx90a\nv_mov_b32 v30, 0\nds_read_b32 v31, v30\n");
    for flags in [&[other.as_str()][..], &[&other, "--independent"]] {
        let lines =
            statements(&(rescheduled(body, flags) + "v_nop")).into_iter().map(String::from).collect_vec();
        assert!(
            slots_between(&lines, "v_mfma", "v_nop") >= 11 && place(&lines, "s_waitcnt vmcnt(0)") > 0,
            "{lines:#?}"
        );
    }
}

#[test]
fn nops_for_the_code_before_a_fragment_stay() {
    let body = "; arch: gfx90a\ns_mov_b32 s0, 0\ns_nop 7\nv_accvgpr_read_b32 v0, a0\nds_read_b32 v1, v2\nv_add_f32 v3, v1, v1\n";
    for flags in READINGS {
        let lines = statements(&format!("v_nop\n{}", rescheduled(body, flags)))
            .into_iter()
            .map(String::from)
            .collect_vec();
        assert!(slots_between(&lines, "v_nop", "v_accvgpr_read") >= 9, "{lines:#?}");
    }
}

#[test]
fn data_among_instructions_is_refused() {
    let (scratch, original) = (Scratch::new(), crate::text("faults/lost-lines.s"));
    let directives = [
        ".int",
        ".long",
        ".4byte",
        ".fill 1, 4,",
        ".octa",
        ".zero",
        ".skip",
        ".ascii",
        ".inst",
        ".p2alignl 4,",
    ];
    for (directive, flags) in directives.into_iter().cartesian_product(READINGS) {
        let file = scratch.write("a.s", original.replace(".int", directive));
        tileplan([&["schedule", &file], flags].concat()).is_refused(&["line 4", "raw data", "llvm-mc"]);
    }
}

#[test]
fn one_stream_is_reordered() {
    assert_eq!(READINGS.map(|flags| written(&["one-stream"], flags).0), [52, 91, 91]);
}

#[test]
fn symbols_are_resolved() {
    assert_eq!(written(&["real-kernel"], &[]).0, 28);
    assert_eq!(written(&["real-kernel"], &["--independent"]).1[0], "ds_read_b64 v[10:11], v[1]");
}
