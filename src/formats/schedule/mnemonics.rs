//! The instructions of gfx90a, gfx942 and gfx950, and what each does with its operands. The matrix
//! multiplies are in the machine files.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::schedule::Class::{self, *};
use crate::schedule::{Trait, Traits};

/// What an instruction does beside writing its first operand and reading the rest.
pub(super) type Form = u16;
pub(super) const WRITES_NONE: Form = 1;
/// It also reads the operand that it writes, or keeps a part of it.
pub(super) const UPDATES: Form = 1 << 1;
/// Its second operand is a scalar result; `vcc` if left out.
pub(super) const CARRY_OUT: Form = 1 << 2;
/// Its last operand is a lane mask; `vcc` if left out.
pub(super) const MASK_IN: Form = 1 << 3;
/// Its first operand is a lane mask; `vcc` if left out.
pub(super) const COMPARES: Form = 1 << 4;
pub(super) const SETS_SCC: Form = 1 << 5;
pub(super) const READS_SCC: Form = 1 << 6;
pub(super) const READS_VCC: Form = 1 << 7;
pub(super) const READS_M0: Form = 1 << 8;
pub(super) const SETS_EXEC: Form = 1 << 9;
/// It returns the old value only with `glc` or `sc0`.
pub(super) const ATOMIC: Form = 1 << 10;
/// It writes and reads both of its operands.
pub(super) const SWAPS: Form = 1 << 11;
/// It combines its operand with `exec`.
pub(super) const READS_EXEC: Form = 1 << 12;
/// It may have no operand to read.
pub(super) const BARE: Form = 1 << 13;
/// It changes how all vector instructions work.
pub(super) const SETS_MODE: Form = 1 << 14;

/// `{a,b}` stands for each of its parts, and `$name` for one of [`PARTS`].
const TABLE: &[(Class, Form, &str)] = &[
    (Salu, 0, "s_{mov,brev,bfm}_{b32,b64} s_movk_i32 s_mul_i32 s_mul_hi_{i32,u32} s_{ff0,ff1}_i32_{b32,b64}
        s_flbit_i32{,_b32,_b64,_i64} s_sext_i32_{i8,i16} s_pack_{ll,lh,hh}_b32_b16 s_bitreplicate_b64_b32"),
    (Salu, SETS_SCC, "s_{add,sub,min,max}_{i32,u32} s_{abs,absdiff}_i32 s_ashr_{i32,i64} s_bfe_{i32,i64,u32,u64}
        s_{$logic,not,lshl,lshr,wqm,quadmask}_{b32,b64} s_bcnt{0,1}_i32_{b32,b64} s_lshl{1,2,3,4}_add_u32"),
    (Salu, SETS_SCC | READS_SCC, "s_{addc,subb}_u32"),
    (Salu, READS_SCC, "s_cselect_{b32,b64}"),
    (Salu, READS_SCC | UPDATES, "s_cmov_{b32,b64} s_cmovk_i32"),
    (Salu, SETS_SCC | UPDATES, "s_addk_i32"),
    (Salu, UPDATES, "s_mulk_i32 s_bitset{0,1}_{b32,b64}"),
    (Salu, SETS_SCC | WRITES_NONE, "s_{cmp,cmpk}_{eq,lg,gt,ge,lt,le}_{i32,u32} s_cmp_{eq,lg}_u64 s_bitcmp{0,1}_{b32,b64}"),
    (Salu, SETS_SCC | SETS_EXEC | READS_EXEC, "s_{$logic,andn1,orn1}_saveexec_b64 s_{andn1,andn2}_wrexec_b64"),
    (Salu, 0, "s_getreg_b32"),
    (Salu, WRITES_NONE | SETS_MODE, "s_setreg{,_imm32}_b32"),
    (Scontrol, WRITES_NONE | BARE, "s_barrier s_wakeup s_icache_inv"),
    (Scontrol, WRITES_NONE, "s_{setprio,sleep,incperflevel,decperflevel}"),
    (Scontrol, WRITES_NONE | BARE | READS_M0, "s_sendmsg s_ttracedata"),
    (Smem, 0, "s_{,buffer_}load_dword{,x2,x4,x8,x16} s_scratch_load_dword{,x2,x4}"),
    (Smem, BARE, "s_{memtime,memrealtime}"),
    (Smem, WRITES_NONE, "s_{,buffer_,scratch_}store_dword{,x2,x4} s_atc_probe{,_buffer} s_dcache_discard{,_x2}"),
    (Smem, WRITES_NONE | BARE, "s_dcache_{inv,wb}{,_vol}"),
    (Smem, ATOMIC | UPDATES, "s_{,buffer_}atomic_{$atomic}{,_x2}"),
    (Valu, 0, "v_mov_{b32,b64} v_accvgpr_mov_b32 v_{add,sub}_{f16,f32,i16,i32,u16,u32} v_subrev_{f16,f32,u16,u32}
        v_{add,mul}_f64 v_mul_{f16,f32,legacy_f32} v_mul_lo_{u16,u32,i32} v_mul_hi_{i32,u32} v_mul_{,hi_}{i32_i24,u32_u24}
        v_{min,max}_{f16,f32,f64,i16,i32,u16,u32} v_{min3,max3,med3}_{f16,f32,i16,i32,u16,u32}
        v_{fma,ceil,floor,trunc,rndne,fract,ldexp,frexp_mant,div_fixup}_{f16,f32,f64} v_{fma,div_fixup}_legacy_f16
        v_{fmaak,fmamk,fma_mix}_f32 v_{madak,madmk}_{f16,f32} v_mad_{,legacy_}{f16,f32,i16,u16}
        v_mad_{i32_i16,i32_i24,u32_u16,u32_u24} v_frexp_exp_{i16_f16,i32_f32,i32_f64} v_trig_preop_f64
        v_{and,or,xor,xnor,not,or3,and_or,lshl_or,bfi,bfm,bfrev,ffbl,perm,alignbit,alignbyte}_b32
        v_{add3,add_lshl,xad}_u32 v_lshl_add_{u32,u64} v_{lshlrev,lshrrev}_{b16,b32,b64} v_ashrrev_{i16,i32,i64}
        v_{bfe,ffbh}_{i32,u32} v_{bcnt,mbcnt_lo,mbcnt_hi}_u32_b32 v_cube{id,ma,sc,tc}_f32 v_pack_b32_f16
        v_{lerp,msad,sad_hi}_u8 v_sad_{u8,u16,u32} v_{qsad,mqsad}_pk_u16_u8 v_mqsad_u32_u8 v_sat_pk_u8_i16
        v_screen_partition_4se_b32 v_cvt_f16_{f32,i16,u16} v_cvt_f32_{f16,f64,i32,u32,fp8,bf8} v_cvt_f32_ubyte{0,1,2,3}
        v_cvt_f64_{f32,i32,u32} v_cvt_{i32,u32}_{f32,f64} v_cvt_{,norm_}{i16,u16}_f16 v_cvt_{flr,rpi}_i32_f32
        v_cvt_off_f32_i4 v_cvt_pk_{f32_fp8,f32_bf8,i16_i32,u16_u32,u8_f32} v_cvt_pknorm_{i16,u16}_{f16,f32}
        v_cvt_pkrtz_f16_f32 v_pk_{add,mul,fma}_{f16,f32} v_pk_{add,sub,mad,min,max}_{i16,u16} v_pk_{min,max}_f16
        v_pk_{lshlrev,lshrrev}_b16 v_pk_ashrrev_i16 v_pk_mul_lo_u16 v_pk_mov_b32"),
    (Valu, 0, "v_bitop3_{b16,b32} v_prng_b32 v_cvt_f32_bf16 v_cvt_pk_{f16,bf16}_f32 v_ashr_pk_{i8,u8}_i32
        v_{minimum3,maximum3}_f32 v_pk_{minimum3,maximum3}_f16 v_cvt_scalef32_f32_{fp8,bf8}
        v_cvt_scalef32_pk_{f32,f16,bf16}_{fp8,bf8,fp4} v_cvt_scalef32_2xpk16_{fp6,bf6}_f32
        v_cvt_scalef32_pk32_{f32,f16,bf16}_{fp6,bf6} v_cvt_scalef32_pk32_{fp6,bf6}_{f16,bf16}
        v_cvt_scalef32_sr_pk32_{fp6,bf6}_{f32,f16,bf16}"),
    (Valu, UPDATES, "v_cvt_scalef32_{pk,sr}_{fp8,bf8}_{f32,f16,bf16} v_cvt_scalef32_{,sr_}pk_fp4_{f32,f16,bf16}
        v_cvt_scalef32_f16_{fp8,bf8} v_cvt_sr_{f16,bf16}_f32"),
    (Valu, UPDATES, "v_mac_{f16,f32} v_fmac_{f32,f64} v_pk_fmac_f16 v_cvt_pkaccum_u8_f32"),
    (Valu, UPDATES, "v_dot2c_{f32_f16,f32_bf16,i32_i16} v_dot4c_i32_i8 v_dot8c_i32_i4 v_writelane_b32
        v_fma_mix{lo,hi}_f16 v_cvt_{pk,sr}_{fp8,bf8}_f32"),
    (Valu, 0, "v_dot2_{f32_f16,f32_bf16,i32_i16,u32_u16} v_dot4_{i32_i8,u32_u8} v_dot8_{i32_i4,u32_u4}
        v_{readlane,readfirstlane}_b32"),
    (Valu, CARRY_OUT, "v_{add,sub,subrev}_co_u32 v_mad_{i64_i32,u64_u32} v_div_scale_{f32,f64}"),
    (Valu, CARRY_OUT | MASK_IN, "v_{addc,subb,subbrev}_co_u32"),
    (Valu, MASK_IN, "v_cndmask_b32"),
    (Valu, READS_VCC, "v_div_fmas_{f32,f64}"),
    (Valu, COMPARES, "v_cmp_{$real_test}_{f16,f32,f64} v_cmp_{$whole_test}_{i,u}{16,32,64}"),
    (Valu, COMPARES | SETS_EXEC, "v_cmpx_{$real_test}_{f16,f32,f64} v_cmpx_{$whole_test}_{i,u}{16,32,64}"),
    (Valu, SWAPS, "v_swap_b32 v_permlane{16,32}_swap_b32"),
    (Valu, WRITES_NONE | BARE, "v_{nop,clrexcp}"),
    (Trans, 0, "v_{exp,log,sin,cos}_{f16,f32} v_{exp,log}_legacy_f32 v_{rcp,rsq,sqrt}_{f16,f32,f64} v_rcp_iflag_f32"),
    (AccRead, 0, "v_accvgpr_read{,_b32}"),
    (AccWrite, 0, "v_accvgpr_write{,_b32}"),
    (VmemRead, 0, "{$space}_load_{$dwords,sbyte,ubyte,sshort,ushort} {,t}buffer_load_format_{,d16_}{x,xy,xyz,xyzw}"),
    (VmemRead, UPDATES, "{$space}_load_{sbyte,ubyte,short}_d16{,_hi} buffer_load_format_d16_hi_x"),
    (VmemRead, WRITES_NONE | READS_M0, "{global,scratch}_load_lds_{dword,dwordx3,dwordx4,sbyte,ubyte,sshort,ushort}"),
    (VmemWrite, WRITES_NONE, "{$space}_store_{dword,dwordx2} {$space}_store_{byte,short}{,_d16_hi}
        {,t}buffer_store_format_{x,xy,d16_x,d16_xy,d16_xyz,d16_xyzw} buffer_store_format_d16_hi_x"),
    (VmemWrite, WRITES_NONE, "{$space}_store_dword{x3,x4} {,t}buffer_store_format_{xyz,xyzw}"),
    (VmemWrite, WRITES_NONE | READS_M0, "buffer_store_lds_dword"),
    (VmemWrite, WRITES_NONE | BARE, "buffer_{inv,invl2,wbl2,wbinvl1,wbinvl1_vol}"),
    (VmemWrite, ATOMIC | UPDATES, "buffer_atomic_{$atomic}{,_x2} buffer_atomic_{$real_atomic,pk_add_bf16}"),
    (VmemWrite, ATOMIC, "{flat,global}_atomic_{$atomic}{,_x2} {flat,global}_atomic_{$real_atomic,pk_add_bf16}"),
    (LdsRead, 0, "ds_read_{b32,b64,b96,b128,i8,u8,i16,u16} ds_read2{,st64}_{b32,b64} ds_{permute,bpermute,swizzle}_b32
        ds_{add,sub,rsub,inc,dec}_rtn_{u32,u64} ds_{add,cmpst}_rtn_{f32,f64} ds_{min,max}_rtn_{f,i,u}{32,64}
        ds_{and,or,xor,mskor,cmpst,wrxchg,wrxchg2,wrxchg2st64}_rtn_{b32,b64} ds_pk_add_rtn_{f16,bf16}
        ds_wrap_rtn_b32 ds_condxchg32_rtn_b64 ds_read_b64_tr_{b4,b8,b16} ds_read_b96_tr_b6"),
    (LdsRead, UPDATES, "ds_read_{i8,u8,u16}_d16{,_hi}"),
    (LdsRead, BARE | READS_M0, "ds_read_addtid_b32 ds_{append,consume}"),
    (LdsWrite, WRITES_NONE, "ds_write_{b8,b16,b32,b64,b96,b128} ds_write_{b8,b16}_d16_hi ds_write2{,st64}_{b32,b64}
        ds_{add,sub,rsub,inc,dec}_{u32,u64} ds_{add,cmpst}_{f32,f64} ds_{min,max}_{f,i,u}{32,64}
        ds_{and,or,xor,mskor,cmpst}_{b32,b64} ds_pk_add_{f16,bf16}"),
    (LdsWrite, WRITES_NONE | READS_M0, "ds_write_addtid_b32"),
    (LdsWrite, WRITES_NONE | BARE, "ds_nop"),
];

/// The mnemonics that have each trait whatever their operands, by their starts.
const TRAITS: &[(Trait, &str)] = &[
    (Trait::Dot, "v_dot"),
    (Trait::ReadsLane, "v_readlane v_readfirstlane"),
    (Trait::WritesLane, "v_writelane"),
    (Trait::SwapsLanes, "v_permlane"),
    (Trait::DivFmas, "v_div_fmas"),
    (Trait::FmaF64, "v_fma_f64 v_fmac_f64"),
    (Trait::LdsDma, "{global,scratch}_load_lds buffer_store_lds"),
    (Trait::EarlyM0, "s_sendmsg s_ttracedata ds_{read,write}_addtid"),
    (Trait::SetsHardwareRegister, "s_setreg"),
    (Trait::GetsHardwareRegister, "s_getreg"),
    (Trait::KeepsPart, "s_setreg"),
    (Trait::Cache, "buffer_{inv,wb} s_dcache s_icache"),
    (Trait::Fence, "s_{setprio,sleep,incperflevel,decperflevel} $signals"),
    (Trait::Synchronises, "s_barrier buffer_{inv,wb} s_dcache s_icache $signals"),
];

const PARTS: [(&str, &str); 8] = [
    ("$signals", "s_{sendmsg,ttracedata,wakeup,memtime,memrealtime,setreg,getreg} v_clrexcp"),
    ("$logic", "and,or,xor,nand,nor,xnor,andn2,orn2"),
    ("$atomic", "add,sub,inc,dec,and,or,xor,smin,smax,umin,umax,swap,cmpswap"),
    ("$real_atomic", "add_f32,add_f64,min_f64,max_f64,pk_add_f16"),
    ("$real_test", "f,lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt,tru,class"),
    ("$whole_test", "f,lt,eq,le,gt,ne,ge,t"),
    ("$space", "buffer,global,flat,scratch"),
    ("$dwords", "dword,dwordx2,dwordx3,dwordx4"),
];

/// The starts of instructions that run other code, or depend on their address.
pub(super) const JUMPS: [&str; 7] =
    ["s_cbranch", "s_call", "s_swappc", "s_getpc", "s_rfe", "s_trap", "s_setvskip"];
/// The starts of instructions whose registers are known only when they run.
pub(super) const INDIRECT: [&str; 2] = ["s_movrel", "s_set_gpr_idx"];

pub(super) struct Entry {
    pub(super) class: Class,
    pub(super) form: Form,
    pub(super) traits: Traits,
}

pub(super) static MNEMONICS: LazyLock<FxHashMap<String, Entry>> = LazyLock::new(|| {
    let starts: Vec<_> = TRAITS.iter().map(|&(one, patterns)| (one, expand_all(patterns))).collect();
    let mut all = FxHashMap::default();
    for &(class, form, patterns) in TABLE {
        for mnemonic in expand_all(patterns) {
            let mut traits = Traits::default();
            starts.iter().for_each(|(one, starts)| {
                traits.set_if(*one, starts.iter().any(|start| mnemonic.starts_with(start)))
            });
            all.insert(mnemonic, Entry { class, form, traits });
        }
    }
    all
});

fn expand_all(patterns: &str) -> Vec<String> {
    let patterns = PARTS.iter().fold(patterns.to_string(), |text, (name, parts)| text.replace(name, parts));
    patterns.split_whitespace().flat_map(expand).collect()
}

fn expand(pattern: &str) -> Vec<String> {
    let group = pattern.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match group {
        Some((start, (parts, end))) => {
            parts.split(',').flat_map(|part| expand(&format!("{start}{part}{end}"))).collect()
        }
        None => vec![pattern.into()],
    }
}
