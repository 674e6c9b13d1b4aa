//! `check` on assembly: the hazards of each chip, missing waits, and reorderings that change the result.

use itertools::Itertools;
use tileplan::api::{AssemblyCheck, AssemblyVerdict, Input, check_assembly};
use tileplan::schedule::{Machine, Plan, Problem, Stream};

use crate::common::{Scratch, records, survives_mutations, tileplan};
use crate::kernels::kernel;
use crate::{data, statements, text};

pub fn verdict(before: Option<&str>, file: &str) -> AssemblyVerdict {
    let input = |text: &str| Input::bytes("kernel.s", text);
    check_assembly(&AssemblyCheck { file: input(file), before: before.map(input), ..Default::default() })
        .unwrap()
}

fn first_fault(before: Option<&str>, file: &str) -> String {
    verdict(before, file).faults().first().map(|fault| fault.message.clone()).unwrap_or_default()
}

/// The slots of the nops just before the last instruction.
fn last_slots(assembly: &str) -> u64 {
    let lines = statements(assembly).into_iter().filter(|line| !line.starts_with("s_waitcnt")).rev();
    let nops = lines
        .skip_while(|line| line.starts_with("s_nop"))
        .skip(1)
        .map_while(|line| line.strip_prefix("s_nop "));
    nops.map(|count| count.parse::<u64>().unwrap() + 1).sum()
}

#[test]
fn hazards_are_those_of_llvm() {
    let cases = records(&data("kernels/hazards.jsonl"));
    assert_eq!(cases.len(), 239);
    let (scratch, machines) =
        (Scratch::new(), ["gfx90a", "gfx942", "gfx950"].map(|chip| (chip, Machine::read(chip).unwrap())));
    for (chip, machine) in machines {
        let (mut enough, mut short, mut expected) = (String::new(), String::new(), Vec::new());
        for (index, case) in cases.iter().enumerate().filter(|(_, case)| case["chip"] == chip) {
            let code =
                case["code"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect_vec();
            let (slots, order) = (case["slots"].as_u64().unwrap(), Plan::new(vec![0; code.len()]));
            let block =
                Problem::read(&[scratch.write("case.s", code.join("\n"))], Some(machine.clone())).unwrap();
            let stream = Problem::new(
                machine.clone(),
                vec![Stream::from_assembly("case", &code.join("\n"), &machine).unwrap()],
            )
            .unwrap();
            for problem in [block, stream] {
                assert_eq!(last_slots(&problem.to_assembly(&order).unwrap()), slots, "{case}");
            }
            let (last, first) = code.split_last().unwrap();
            let with = |slots: u64| {
                format!(
                    "case{index}:\n{}\n{}{last}\ns_endpgm\n",
                    first.join("\n"),
                    "s_nop 0\n".repeat(slots as usize)
                )
            };
            enough += &with(slots);
            if slots > 0 {
                short += &with(slots - 1);
                expected.push(short.lines().count() as u32);
            }
        }
        let lines = |file: String| {
            verdict(None, &format!("; arch: {chip}\n{file}"))
                .faults()
                .iter()
                .map(|fault| fault.line)
                .collect_vec()
        };
        assert_eq!((lines(enough), lines(short)), (Vec::new(), expected), "{chip}");
    }
}

#[test]
fn every_wait_of_a_compiled_loop_is_needed() {
    let input = text("kernels/gemm32-gfx90a.s");
    assert!(verdict(None, &input).is_valid());
    let lines = input.lines().collect_vec();
    for wait in lines.iter().positions(|line| line.contains("s_waitcnt")) {
        let damaged = [&lines[..wait], &lines[wait + 1..]].concat().join("\n");
        assert!(!verdict(Some(&input), &damaged).is_valid(), "line {}", wait + 1);
    }
}

#[test]
fn faults_are_found_on_every_path() {
    let multiply = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]";
    let into_lds =
        "ds_read_b32 v1, v0\nglobal_load_lds_dword v[8:9], off\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v2, v1";
    let rows = [
        (kernel("", into_lds, ""), "lgkmcnt(0)"),
        (kernel("", "v_mov_b32 v2, v1\nds_read_b32 v1, v0", ""), "lgkmcnt(0)"),
        (kernel("global_load_dword v1, v[2:3], off", "v_mov_b32 v4, v1", ""), "vmcnt(0)"),
        (kernel("", &format!("v_accvgpr_read_b32 v9, a0\n{multiply}"), ""), "needs 7 slots"),
        (
            kernel(
                "",
                &format!("{multiply}\ns_cbranch_vccz .Lout\ns_nop 7"),
                "s_endpgm\n.Lout:\nv_accvgpr_read_b32 v9, a0",
            ),
            "has 1;",
        ),
        (
            kernel(
                "s_load_dword s0, s[2:3], 0",
                "ds_read_b32 v1, v0\nds_read_b32 v2, v0\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v3, v1",
                "",
            ),
            "overtake",
        ),
        (kernel("", "flat_load_dword v1, v[2:3]\ns_waitcnt vmcnt(0)\nv_mov_b32 v4, v1", ""), "lgkmcnt(0)"),
    ];
    for (file, words) in rows {
        assert!(verdict(None, &file).to_string().contains(words), "{file}\n{}", verdict(None, &file));
    }
}

#[test]
fn a_pair_must_compute_the_same() {
    let pair = |before: &str, after: &str| first_fault(Some(&kernel("", before, "")), &kernel("", after, ""));
    let swapped =
        |first: &str, second: &str| pair(&format!("{first}\n{second}"), &format!("{second}\n{first}"));
    let rows = [
        ("v_mov_b32 v1, v0", "v_mov_b32 v2, v0", ""),
        ("v_mov_b32 v1, v0", "v_mov_b32 v2, v1", "gets `v1`"),
        ("v_mov_b32 v1, v0", "v_mov_b32 v0, v2", "gets `v0`"),
        ("v_mov_b32 v1, 0", "v_mov_b32 v1, 1", "gets `v1`"),
        ("s_add_u32 s0, s0, 1", "s_cmp_eq_u32 s1, 0", "gets `scc`"),
        ("s_mov_b64 exec, 1", "v_mov_b32 v1, 0", "gets `exec`"),
        ("ds_write_b32 v0, v1", "ds_write_b32 v2, v3", "keep their order"),
        ("ds_write_b32 v0, v1", "s_barrier", "keep their order"),
        ("ds_write_b32 v0, v1", "global_store_dword v[2:3], v4, off", ""),
        ("ds_write_b32 v0, v1", "buffer_load_dword v2, s[4:7], 0 offen lds", "same place in LDS"),
        ("v_mov_b32 v1, 0", "s_setprio 1", "fence"),
        ("v_mov_b32 v1, 0", ".set a, 1", "directive"),
    ];
    for (first, second, words) in rows {
        let fault = swapped(first, second);
        assert!(fault.contains(words) && fault.is_empty() == words.is_empty(), "{first}, {second}: {fault}");
    }
    let dead = ["s_add_u32 s0, s0, 1", "s_xor_b32 s2, s2, 1", "s_cmp_eq_u32 s1, 0"];
    assert_eq!(pair(&dead.join("\n"), &[dead[1], dead[0], dead[2]].join("\n")), "");
    assert!(pair("v_mov_b32 v1, 0", "v_mov_b32 v1, 1").contains("does not have"));
    assert!(pair("v_mov_b32 v1, 0\nv_nop", "v_nop").contains("is missing"));
    assert!(
        pair("ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\ns_barrier", "ds_write_b32 v0, v1\ns_barrier")
            .contains("keep that wait")
    );
    let input = text("kernels/gemm32-gfx90a.s");
    assert!(
        first_fault(Some(&input), &input.replace(".amdhsa_ieee_mode 1", ".amdhsa_ieee_mode 0"))
            .contains("ieee_mode")
    );
}

#[test]
fn a_fragments_waits_and_outer_nops_must_stay() {
    for (name, from, to) in [
        ("dropped-wait", "s_waitcnt vmcnt(0)\n", ""),
        ("weakened-wait", "lgkmcnt(0)", "lgkmcnt(1)"),
        ("ordering-wait", "s_waitcnt vmcnt(0)\n", ""),
    ] {
        let before = text(&format!("faults/{name}.s"));
        assert!(first_fault(Some(&before), &before.replace(from, to)).contains("keep that wait"), "{name}");
    }
    let before = "; arch: gfx90a\ns_nop 3\nv_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]\ns_nop 4\n";
    assert!(first_fault(Some(before), &before.replace("s_nop 3\n", "")).contains("start"));
    assert!(first_fault(Some(before), &before.replace("s_nop 4\n", "")).contains("end"));
}

#[test]
fn the_command_has_exit_codes_and_json() {
    let (scratch, good) = (Scratch::new(), data("faults/dropped-nop.s"));
    let bad = scratch.write("bad.s", text("faults/dropped-nop.s").replace("s_nop 1", "s_nop 0"));
    assert!(tileplan(["check", &good]).exits(0).stdout.contains("passed"));
    assert_eq!(tileplan(["check", &bad, "--json"]).exits(1).json()["faults"][0]["line"], 4);
    tileplan(["check", &bad, &bad]).exits(1);
    tileplan(["check", &bad, &bad, "--allow-input-faults"]).exits(0);
    tileplan(["check", &good, &bad, "--allow-input-faults"]).exits(1);
    tileplan(["check", &bad, "--machine", "gfx90a"]).exits(0);
    tileplan(["check", &data("faults/lost-lines.s")]).is_refused(&["line 4"]);
    tileplan(["check", &data("copy.s"), &data("example.json")]).is_refused(&["JSON"]);
    let compiled = data("kernels/gemm32-gfx90a.s");
    survives_mutations(
        "after.s",
        text("kernels/gemm32-gfx90a.s").as_bytes(),
        40,
        &["check", &compiled, "{}"],
    );
}
