//! Reading assembly, and writing the merged code.

use tileplan::Planner;
use tileplan::schedule::{Class, Instruction, Machine, Problem, Stream};

use crate::{compiled, gfx90a, plan, statements, text, typed};

fn read(assembly: &str) -> Vec<Instruction> {
    Stream::from_assembly("test", assembly, &gfx90a()).unwrap().instructions
}

fn public_fields(one: &Instruction) -> String {
    let Instruction { asm, class, defs, uses, passes, src_a, src_c, f32_inputs, hold, barrier, .. } = one;
    format!("{asm}: {class}; {defs}; {uses}; {passes}; {src_a}; {src_c}; {f32_inputs}, {hold}, {barrier}")
}

/// What one stream is written as.
fn rewritten(assembly: &str) -> String {
    let problem = typed(&[assembly]);
    let order = plan(&"0".repeat(problem.streams[0].instructions.len()));
    statements(&problem.to_assembly(&order).unwrap()).join("\n")
}

#[test]
fn the_reader_derives_the_classes_registers_and_holds_of_the_compiled_streams() {
    for chip in ["gfx90a", "gfx942"] {
        let Problem { machine, streams, .. } = compiled(chip);
        for stream in streams {
            let lines: Vec<_> = stream.instructions.iter().map(|one| one.asm.as_str()).collect();
            let mut derived = Stream::from_assembly(&stream.name, &lines.join("\n"), &machine).unwrap();
            // The flag makes no difference on gfx90a, and its file leaves it out.
            derived.instructions.iter_mut().for_each(|one| one.f32_inputs &= chip == "gfx942");
            let known = |stream: &Stream| stream.instructions.iter().map(public_fields).collect::<Vec<_>>();
            assert_eq!(known(&derived), known(&stream));
        }
    }
}

#[test]
fn implicit_operands_are_known() {
    use Class::*;
    let rows = [
        ("v_cmp_lt_u32 v0, v1", Valu, "vcc", "v0, v1"),
        ("v_cmpx_lt_f32_e64 s[2:3], -|v0|, abs(v1) clamp", Valu, "s[2:3], exec", "v0, v1"),
        ("v_cndmask_b32 v0, 0, v1", Valu, "v0", "v1, vcc"),
        ("v_addc_co_u32_e32 v1, vcc, 0, v3, vcc", Valu, "v1, vcc", "v3, vcc"),
        ("v_mad_u64_u32 v[0:1], s[4:5], v2, s0, 0", Valu, "v[0:1], s[4:5]", "v2, s0"),
        ("v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf", Valu, "v0", "v0, v1"),
        ("v_mul_f32 v0, 1.5e-3, v1", Valu, "v0", "v1"),
        ("v_cndmask_b32 v0, (1 + 2) * 4, v1", Valu, "v0", "v1, vcc"),
        ("v_permlane32_swap_b32 v0, v1", Valu, "v0, v1", "v0, v1"),
        ("v_swap_b32 v0, v1", Valu, "v0, v1", "v0, v1"),
        ("v_accvgpr_write acc3, v0", AccWrite, "a3", "v0"),
        ("s_and_saveexec_b64 s[0:1], vcc", Salu, "s[0:1], exec, scc", "vcc, exec"),
        ("s_addk_i32 s0, 0x10", Salu, "s0, scc", "s0"),
        ("s_load_dwordx2 [s0, s1], s[4:5], 0x0", Smem, "s[0:1]", "s[4:5]"),
        ("global_store_dword v[0:1], v2, off offset:-16", VmemWrite, "", "v[0:2]"),
        ("global_atomic_add v0, v1, s[0:1]", VmemWrite, "", "v[0:1], s[0:1]"),
        ("global_atomic_add v2, v0, v1, s[0:1] glc", VmemRead, "v2", "v[0:1], s[0:1]"),
        ("buffer_load_dword v0, s[0:3], 0 offen lds", VmemRead, "", "v0, s[0:3], m0"),
        ("ds_read_u16_d16_hi v1, v0", LdsRead, "v1", "v0, v1"),
        ("ds_swizzle_b32 v1, v0 offset:swizzle(BITMASK_PERM,\"01pi0\")", LdsRead, "v1", "v0"),
    ];
    for (line, class, defs, uses) in rows {
        let mut expected = Instruction::new(class, defs, uses).unwrap();
        expected.asm = line.into();
        assert_eq!(public_fields(&read(line)[0]), public_fields(&expected));
    }
}

#[test]
fn typed_assembly_reads_as_clean_assembly() {
    let clean = text("multiply.s");
    let forms = [
        clean.to_uppercase(),
        clean.replace('\n', "\r\n\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\t \u{a0}"),
        clean.replace('\n', " // a remark\n"),
        clean.replace("\nds_", "\n/* a\nremark */ ds_"),
        clean.replace("\nds_", "\n.p2align 2\n# a remark\nds_"),
        clean.replace("\nds_read_b64 v[12", "\n.set size, 4\nwidth = 2\nstart: ds_read_b64 v[12"),
        clean.replace("16f16", "16_f16"),
        clean.clone() + "s_endpgm\ns_nop 0\n.long 0\n",
    ];
    for form in forms {
        assert_eq!(read(&form), read(&clean), "{form}");
    }
    let spaced = &read("ds_read_b64 v [12 : 13] v10 offset : 512")[0];
    assert_eq!((spaced.defs.to_string(), spaced.uses.to_string()), ("v12, v13".into(), "v10".into()));
}

#[test]
fn faults_name_their_line() {
    let rows = [
        ("v_add_f33 v0, v1, v2", "did you mean `v_add_f32`"),
        ("Kernel for the main loop", "unknown mnemonic"),
        ("s_cbranch_scc1 .LBB0_1", "branch"),
        ("s_branch done", "branch"),
        ("s_setpc_b64 s[4:5]", "branch"),
        ("v_mfma_f32_16x16x32_fp8_fp8 a[0:3], v[0:1], v[2:3], 0", "gfx90a"),
        ("v_mfma_f32_4x4x1f32 a[0:3], v0", "three inputs"),
        ("v_mov_b32 v0, w1", "`w1`"),
        ("v_mov_b32 v[base+1], 0", "not a register"),
        ("v_mov_b32 v[3:1], 0", "not a register"),
        ("v_mov_b32 v[0:4000000000], 0", "limit"),
        ("v_mov_b32 4, v0", "must be a register"),
        ("v_mov_b32 v0", "missing"),
        ("s_movrels_b32 s0, s1", "run time"),
        (".rept 4", "llvm-mc"),
        (".long 0xbf800000", "raw data"),
        ("/* never closed", "never closed"),
        ("s_waitcnt vmcount(0)", "vmcnt(1)"),
    ];
    for (line, words) in rows {
        let error =
            Stream::from_assembly("test", &format!("v_nop\n\n{line}\nv_nop\n"), &gfx90a()).unwrap_err();
        assert_eq!(error.line(), Some(3), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn holds_cover_the_lives_of_special_registers() {
    let holds = |assembly: &str| -> String {
        read(assembly).iter().map(|one| if one.hold { 'h' } else { '.' }).collect()
    };
    assert_eq!(
        holds("s_add_u32 s0, s0, 1\nv_nop\ns_add_u32 s1, s1, 1\ns_cselect_b32 s2, 0, 1\nv_nop"),
        "..h.."
    );
    assert_eq!(holds("v_cmp_eq_u32 v0, v1\nv_cndmask_b32 v2, 0, v1\nv_nop\nv_cndmask_b32 v3, 0, v1"), "hhh.");
    assert_eq!(holds("s_mov_b32 vcc_lo, 1\ns_mov_b32 vcc_hi, 0\nv_cndmask_b32 v2, 0, v1"), "hh.");
    assert_eq!(holds("s_mov_b32 m0, 0\nbuffer_load_dword v0, s[0:3], 0 offen lds\nv_nop"), "h..");
    assert_eq!(holds("s_mov_b64 exec, 1\nv_nop\ns_mov_b64 exec, -1\nv_nop"), "hh..");
}

#[test]
fn nops_and_waits_that_the_model_cannot_derive_are_kept() {
    let kept = [
        "v_readfirstlane_b32 s0, v0\ns_nop 3\nv_readlane_b32 s1, v1, s0",
        "ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\ns_barrier",
        "buffer_load_dword v0, s[0:3], 0 offen lds\ns_waitcnt vmcnt(0)\nds_read_b32 v1, v2",
    ];
    kept.iter().for_each(|assembly| assert_eq!(rewritten(assembly), *assembly));
    assert_eq!(rewritten("ds_write_b32 v0, v1\ns_waitcnt 0xc07f\ns_barrier"), kept[1]);
    assert_eq!(
        rewritten("ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_nop 4\nv_nop"),
        "ds_read_b32 v1, v0\nv_nop\ns_waitcnt lgkmcnt(0)"
    );
}

#[test]
fn the_merged_code_has_the_nops_and_waits_of_its_order() {
    let problem = typed(&[&text("copy.s"), &text("multiply.s")]);
    let order = plan("0011110011001");
    let code = problem.to_assembly(&order).unwrap();
    let added: Vec<_> = statements(&code)
        .into_iter()
        .enumerate()
        .filter(|(_, line)| line.starts_with("s_nop") || line.starts_with("s_wait"))
        .collect();
    let expected = [
        (8, "s_waitcnt lgkmcnt(2)"),
        (10, "s_waitcnt lgkmcnt(0)"),
        (12, "s_waitcnt vmcnt(1)"),
        (14, "s_waitcnt vmcnt(0)"),
        (16, "s_nop 7"),
        (17, "s_nop 0"),
    ];
    assert_eq!(added, expected);
    assert_eq!(problem.check(&order).unwrap().metrics.nops, 9);
}

#[test]
fn streams_that_would_overwrite_each_other_are_not_written() {
    let clash = |first: &str, second: &str| {
        let problem = typed(&[first, second]);
        let order = "0".repeat(first.lines().count()) + &"1".repeat(second.lines().count());
        problem
            .to_assembly(&plan(&order))
            .err()
            .map(|error| error.to_string().split('`').nth(3).unwrap().to_string())
    };
    let select = |to: &str| format!("v_cmp_eq_u32 v0, v1\nv_cndmask_b32 {to}, v0, v1");
    assert_eq!(clash(&select("v2"), &select("v3")), None);
    assert_eq!(clash(&select("v2"), &select("v2")).unwrap(), "v2");
    assert_eq!(clash(&select("v2"), "v_mov_b32 v1, 0").unwrap(), "v1");
    assert_eq!(clash(&select("v2"), "v_cndmask_b32 v3, v0, v1").unwrap(), "vcc");
    assert_eq!(clash(&select("v2"), "s_mov_b64 exec, 0").unwrap(), "exec");
}

#[test]
fn names_stay_inside_comments() {
    let machine = Machine::read("gfx942").unwrap();
    let stream = Stream::from_assembly("a\ns_endpgm", "v_nop", &machine).unwrap();
    let code = Problem::new(machine, vec![stream]).unwrap().to_assembly(&plan("0")).unwrap();
    assert_eq!(statements(&code), ["v_nop"]);
}
