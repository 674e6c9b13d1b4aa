//! Whole files: which block is read, and what comes back.

use itertools::Itertools;
use serde_json::json;

use crate::common::{Scratch, check, check_guards, solved, survives_mutations, tileplan};
use crate::{code, data, rescheduled, text};

/// A kernel around a loop's body.
pub fn kernel(before: &str, body: &str, after: &str) -> String {
    format!(
        "\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nmain:\n{before}\n.Lloop:\n{body}\n\ts_cbranch_scc1 .Lloop\n{after}\n\ts_endpgm\n"
    )
}

/// The reads can be hoisted, so it is always beaten.
const SLOW: &str = "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\nv_add_f32 v2, v1, v2\nds_read_b32 v3, v0 offset:4\ns_waitcnt lgkmcnt(0)\nv_add_f32 v4, v3, v4";

#[test]
fn compiled_kernels_come_back_whole_and_no_slower_than_known() {
    let rows = [
        ("gemm32-gfx90a", 296, 290, true),
        ("gemm16-gfx950", 331, 262, false),
        ("attention-gfx942", 470, 406, false),
        ("unpack-gfx942", 509, 367, true),
    ];
    let scratch = Scratch::new();
    for (name, input_cycles, known, is_proved) in rows {
        let (path, output) = (data(&format!("kernels/{name}.s")), scratch.path("out.s"));
        let result = solved(&[
            "schedule",
            &path,
            "--output",
            &output,
            "--threads",
            "1",
            "--work-limit",
            "300000",
            "--time-limit",
            "inf",
        ]);
        assert_eq!(result["metrics"]["input_cycles"], input_cycles, "{name}");
        assert!(result["objective"].as_u64().unwrap() <= known, "{name}: {}", result["objective"]);
        assert!(!is_proved || result["status"] == "optimal" && result["bound_by"] == "formula", "{name}");
        check(&result).exits(0);
        tileplan(["check", &path, &output]).exits(0);

        let (before, after) = (text(&format!("kernels/{name}.s")), scratch.read("out.s"));
        let outside = |text: &str| {
            let (head, rest) = text.split_once(".LBB0_2:").unwrap();
            let tail = rest.split_once(".LBB0_2\n").unwrap().1;
            [head, tail].concat().lines().filter(|line| !line.contains("s_nop")).join("\n")
        };
        assert_eq!(outside(&before), outside(&after));
        // What is written costs what the plan does.
        let again = solved(&["schedule", &output, "--engine", "greedy"]);
        assert_eq!(again["metrics"]["input_cycles"], result["objective"], "{name}");
    }
}

#[test]
fn the_page_explains_the_gap() {
    let page = tileplan(["schedule", &data("kernels/gemm32-gfx90a.s")]).exits(0).stdout;
    for words in [
        "one trip      290 cycles",
        "296 cycles; the plan takes 2.03% fewer",
        "`mfma` alone needs 256",
        "mfma is full",
        "`.LBB0_2`",
    ] {
        assert!(page.contains(words), "no `{words}` in {page}");
    }
    let result = solved(&["schedule", &data("kernels/gemm32-gfx90a.s")]);
    let idle = |field: &str| {
        result["details"]["stalls"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stall| stall[field].as_u64().unwrap())
            .sum::<u64>()
    };
    assert_eq!([53 + idle("cycles"), 53 + idle("input_cycles")], [290, 296]);
}

#[test]
fn check_guards_a_blocks_result() {
    let result = solved(&["schedule", &data("kernels/gemm32-gfx90a.s")]);
    check_guards(&result, |result| result["plan"]["positions"].as_array_mut().unwrap().reverse());
    let mut changed = result.clone();
    changed["plan"]["positions"][0] = changed["plan"]["positions"][1].clone();
    assert!(check(&changed).exits(1).stdout.contains("twice"));
    let mut changed = result;
    changed["problem"]["block"]["edges"][0]["from"] = json!(1000);
    assert!(check(&changed).exits(1).stdout.contains("later instruction"));
    tileplan(["check", &data("format-1-block.json")]).exits(0);
}

#[test]
fn an_input_that_is_not_beaten_comes_back_untouched() {
    let input = format!(
        "\u{feff}{}",
        kernel("", "  v_add_f32 v1, v1, v1 // as typed\nS_ADD_U32 s0, s0, 1", "").replace('\n', "\r\n")
    );
    for engine in ["auto", "greedy", "exhaustive", "milp"] {
        assert_eq!(rescheduled(&input, &["--engine", engine]), input);
    }
}

#[test]
fn lines_keep_their_bytes_and_comments_travel() {
    let body = SLOW.replace("ds_read_b32 v3", ".Ltmp1:\n; the second\n\t.loc 1 7 0\n  DS_READ_B32 v3")
        + " /* two\nlines */";
    let input = format!("\u{feff}{}", kernel("", &body, "").replace('\n', "\r\n"));
    let output = rescheduled(&input, &[]);
    assert!(output.starts_with('\u{feff}') && !output.replace("\r\n", "").contains('\n'));
    assert!(
        output.contains(
            "ds_read_b32 v1, v0\r\n; the second\r\n\t.loc 1 7 0\r\n  DS_READ_B32 v3, v0 offset:4\r\n"
        ),
        "{output}"
    );
    assert!(output.contains("v3, v4 /* two\r\nlines */\r\n") && output.contains(".Ltmp1:"), "{output}");
    assert!(output.contains("s_waitcnt lgkmcnt(1)                    ; for ds_read_b32 v1\r\n"), "{output}");
}

#[test]
fn the_first_trip_decides_a_wait() {
    // The loop loads v1 first, but the code before it loads v1 last.
    let before = "global_load_dword v2, v[8:9], off\nglobal_load_dword v1, v[8:9], off";
    let body = format!(
        "s_waitcnt vmcnt(0)\nv_add_f32 v5, v1, v5\nv_add_f32 v6, v2, v5\nglobal_load_dword v1, v[8:9], off\nglobal_load_dword v2, v[8:9], off\n{}",
        SLOW.replace("v1", "v11").replace("v2", "v12")
    );
    let output = code(&rescheduled(&kernel(before, &body, ""), &[]));
    assert!(output.contains("s_waitcnt vmcnt(0)\nv_add_f32 v5"), "{output}");
}

#[test]
fn a_scalar_load_before_the_loop_needs_a_wait_for_zero() {
    let output = code(&rescheduled(
        &kernel("s_load_dword s4, s[0:1], 0", &SLOW.replace("v1, v2", "s4, v1"), ""),
        &["--lds", "20,2"],
    ));
    assert!(output.contains("s_waitcnt lgkmcnt(0)\nv_add_f32 v2, s4"), "{output}");
}

#[test]
fn hazards_cross_entries_and_exits() {
    // The multiply is best last, and the read of `v20` best first.
    let multiply = "v_mfma_f32_32x32x8_f16 a[0:15], v[10:11], v[12:13], a[0:15]";
    let body = format!(
        "{multiply}\ns_nop 7\ns_nop 7\ns_add_u32 s0, s0, 1\nbuffer_load_dword v9, v0, s[4:7], 0 offen\n{SLOW}\ns_cbranch_vccz .Lside"
    );
    let after = "v_accvgpr_read_b32 v5, a0\ns_endpgm\n.Lside:\nv_accvgpr_read_b32 v6, a1";
    let (scratch, input) = (
        Scratch::new(),
        kernel("v_readfirstlane_b32 s4, v7", &body.replace("a[0:15], v[10:11]", "a[0:15], v[2:3]"), after),
    );
    let output = rescheduled(&input, &[]);
    let (head, rest) = output.split_once(".Lloop:").unwrap();
    assert!(head.contains("s_nop"), "{output}");
    let (exit, side) = rest.split_once("s_cbranch_scc1").unwrap().1.split_once(".Lside:").unwrap();
    assert!(exit.contains("s_nop") && side.contains("s_nop"), "{output}");
    tileplan(["check", &scratch.write("in.s", input), &scratch.write("out.s", output)]).exits(0);
}

/// In the manner of a kernel generator: symbols, macros, a side exit and a long branch.
const GENERATED: &str = r#"
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl product
.section .rodata,#alloc
.amdhsa_kernel product
  .amdhsa_next_free_vgpr 64 // registers
.end_amdhsa_kernel
.text
.amdgpu_metadata
---
amdhsa.kernels: [{.name: "a /* b"}]
.end_amdgpu_metadata
.macro DIVIDE result:req, input:req
    v_rcp_f32 v[\result], v[\input]
.endm
.set vgprA, 2
.set wide, 1
.if wide
.set vgprB, vgprA+2*(1<<1)
.else
.set vgprB, vgprA
.endif
sgprCount = 5
product:
/******************/
DIVIDE 20 21
s_load_dword s[sgprCount], s[0:1], 0x0
s_waitcnt 0
label_Begin: ds_read_b64 v[vgprA+0:vgprA+0+1], v0 offset:0 // L -> Reg
s_waitcnt lgkmcnt(0) & vmcnt(0)
v_mfma_f32_16x16x16_f16 acc[0:3], v[vgprA:vgprA+1], v[vgprA:vgprA+1], acc[0:3]
ds_read_b64 v[vgprB:vgprB+1], v0 offset:8*4
s_waitcnt lgkmcnt(0)
v_mfma_f32_16x16x16_f16 acc[4:7], v[vgprB:vgprB+1], v[vgprB:vgprB+1], acc[4:7]
s_sub_u32 s[sgprCount], s[sgprCount], 1
s_cmp_eq_i32 s[sgprCount], 0x2
s_cbranch_scc1 label_End
.set vgprA, 12
v_cndmask_b32 v[vgprA], 1+2, v0
s_branch label_Begin
label_End:
s_getpc_b64 s[8:9]
s_add_i32 s10, label_Far, 0x4
s_add_u32 s8, s8, s10
s_setpc_b64 s[8:9]
label_Far:
.long 0xbf800000
label_Tail:
v_add_f32 v30, v30, v30
s_cbranch_scc0 label_Tail
s_endpgm
"#;

#[test]
fn a_generated_kernel_is_read_as_it_is() {
    let scratch = Scratch::new();
    let path = scratch.write("product.s", GENERATED);
    let result = solved(&["schedule", &path]);
    let instructions = result["problem"]["streams"][0]["instructions"].as_array().unwrap();
    assert_eq!(instructions[2]["asm"], "ds_read_b64 v[6:7], v0 offset:8*4");
    assert_eq!(json!([instructions[7]["defs"], instructions[7]["uses"]]), json!([["v12"], ["v0", "vcc"]]));
    let output = rescheduled(GENERATED, &[]);
    assert!(output.contains("offset:0 // L -> Reg\nds_read_b64 v[vgprB"), "{output}");
    // The macro and the long branch are not understood, so nops keep the loop's distance from them.
    let outside = output.split_inclusive('\n').filter(|line| !line.contains("s_nop")).join("");
    assert!(outside.starts_with(GENERATED.split_once(" ds_read").unwrap().0), "{output}");
    assert!(outside.ends_with(GENERATED.split_once("s_branch").unwrap().1), "{output}");

    let list = solved(&["schedule", &path, "--list"]);
    let row = |index: usize| {
        ["function", "block", "kind", "is_default", "instructions"]
            .map(|key| list["blocks"][index][key].clone())
    };
    assert_eq!(
        json!([row(0), row(1)]),
        json!([["product", "label_Begin", "loop", true, 9], ["product", "label_Tail", "loop", false, 2]])
    );
    assert_eq!(list["blocks"][0]["cycles"], result["metrics"]["input_cycles"]);
    assert_eq!(solved(&["schedule", &path, "--block", "label_Tail"])["objective"], 2);
    assert_eq!(solved(&["schedule", &path, "--block", "product"])["objective"], result["objective"]);
    tileplan(["schedule", &path, "--block", "label_Tale"]).is_refused(&["did you mean `label_Tail`"]);
    survives_mutations(
        "product.s",
        GENERATED.as_bytes(),
        150,
        &["schedule", "{}", "--work-limit", "500", "--output", &scratch.path("out.s")],
    );
}

#[test]
fn what_is_not_handled_is_refused_with_its_line() {
    let rows = [
        ("s_cmp_eq_i32", "DIVIDE 1 2\ns_cmp_eq_i32", "line 37", "llvm-mc"),
        ("s_cmp_eq_i32", ".if 1\n.endif\ns_cmp_eq_i32", "line 37", "llvm-mc"),
        ("s_cmp_eq_i32", "s_swappc_b64 s[30:31], s[8:9]\ns_cmp_eq_i32", "line 37", "call"),
        ("s_cmp_eq_i32", "s_add_u32 s0, s0, table@rel32@lo+4\ns_cmp_eq_i32", "line 37", "address"),
        ("s_cbranch_scc1 label_End", "s_cbranch_scc1 nowhere", "line 38", "no label"),
        (".if wide", ".ifdef FROM_COMMAND_LINE", "line 33", "`vgprB` is not known"),
        ("    v_rcp_f32", ".set vgprB, 8\nv_rcp_f32", "line 34", "`vgprB` is not known"),
        ("s_cbranch_scc0 label_Tail", "s_cbranch_scc0 65500", "line 51", "number of words"),
        ("label_Far, 0x4", "label_Begin, 0x4", "line 30", "may be entered"),
        ("s_waitcnt 0\n", "v_mov_b32 v1, s5\n", "line 29", "--allow-input-faults"),
    ];
    let scratch = Scratch::new();
    for (from, to, line, words) in rows {
        let path = scratch.write("bad.s", GENERATED.replace(from, to));
        tileplan(["schedule", &path, "--output", &scratch.path("out.s")]).is_refused(&["bad.s", line, words]);
        assert!(!scratch.folder().join("out.s").exists());
    }
    let faulty = GENERATED.replace("s_waitcnt 0\n", "v_mov_b32 v1, s5\ns_waitcnt 0\n");
    assert_ne!(rescheduled(&faulty, &["--allow-input-faults"]), faulty);
    let path = scratch.write("good.s", GENERATED);
    tileplan(["schedule", &path, "--machine", "gfx950", "--output", &scratch.path("out.s")])
        .is_refused(&["line 2", "gfx942"]);
}

#[test]
fn a_loop_with_branches_inside_gives_its_heaviest_part() {
    let body = format!("s_cbranch_execz .Lskip\nv_mov_b32 v9, 0\n.Lskip:\n{SLOW}");
    let scratch = Scratch::new();
    let result = solved(&["schedule", &scratch.write("a.s", kernel(&"v_nop\n".repeat(20), &body, ""))]);
    assert!(result["notes"].to_string().contains("part of a loop at `.Lskip`"), "{}", result["notes"]);
    assert_eq!(result["problem"]["block"]["is_loop"], false);
    let no_cycle = "; arch: gfx942\nk:\nv_nop\nv_nop\ns_branch .Llate\n.Learly:\nv_nop\ns_endpgm\n.Llate:\ns_branch .Learly\n";
    assert_eq!(
        solved(&["schedule", &scratch.write("b.s", no_cycle), "--list"])["blocks"][0]["kind"],
        "straight"
    );
}

#[test]
fn a_machine_file_without_all_hazards_gets_the_chips() {
    let scratch = Scratch::new();
    let machine =
        scratch.write("mine.yaml", "name: mine\nresources: {lds: {classes: [lds_read], latency: 9}}\n");
    let input = "; arch: gfx942\nv_exp_f32 v1, v2\nv_add_f32 v3, v1, v1\n";
    assert!(rescheduled(input, &["--machine", &machine]).contains("s_nop 0"));
    let machine = scratch.write("mine.yaml", scratch.read("mine.yaml") + "has_all_hazards: true\n");
    assert_eq!(rescheduled(input, &["--machine", &machine]), input);
}

#[test]
fn every_greedy_rule_works_on_a_loop() {
    let path = data("kernels/gemm16-gfx950.s");
    let greedy =
        |flags: &[&str]| solved(&[&["schedule", &path, "--engine", "greedy", "--explain"], flags].concat());
    let list = greedy(&["--cost", "list"]);
    assert_eq!(list["objective"], 262);
    assert_eq!(list["details"]["ranking"].as_array().unwrap().len(), 84);
    assert!(greedy(&["--scheduler", "sequential"])["plan"]["positions"].is_null());
    let all = solved(&["schedule", &path, "--engine", "swap", "--work-limit", "1", "--time-limit", "inf"]);
    assert_eq!(all["details"]["greedy"].as_array().unwrap().len(), 16);
}
