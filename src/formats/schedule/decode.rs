//! One line of assembly to its class, registers and traits.

use itertools::Itertools;

use super::expression::{self, Symbols, split_group};
use super::mnemonics::*;
use super::operands::Operands;
use crate::Error;
use crate::error::suggestion;
use crate::schedule::{
    Class, Counter, Instruction, Machine, PerCounter, Register, Registers, Special, Trait,
};

const ENCODINGS: [&str; 4] = ["_e32", "_e64", "_sdwa", "_dpp"];
/// The starts of DPP's modifiers.
const DPP_MODIFIERS: [&str; 3] = ["row_", "wave_", "quad_perm"];
const VCC: Register = Register::Special(Special::Vcc);

/// An instruction, with the names among its operands that have no value yet.
pub(super) struct Decoded {
    pub(super) instruction: Instruction,
    pub(super) open_names: Vec<String>,
}

fn without_encoding(mnemonic: &str) -> &str {
    let base = ENCODINGS.iter().find_map(|encoding| mnemonic.strip_suffix(encoding));
    base.filter(|base| base.starts_with("v_")).unwrap_or(mnemonic)
}

/// `mnemonic` is in lower case. Returns `None` if it is not known.
pub(super) fn decode(
    mnemonic: &str,
    operands: &str,
    symbols: &Symbols,
    machine: &Machine,
) -> Result<Option<Decoded>, Error> {
    let base = without_encoding(mnemonic);
    let entry = MNEMONICS.get(base);
    let matrix = entry.is_none().then(|| matrix_multiply(base, machine)).flatten();
    if entry.is_none() && matrix.is_none() {
        return Ok(None);
    }
    let mut operands = Operands::read(operands, symbols)?;
    let open_names = std::mem::take(&mut operands.open_names);
    let instruction = match (entry, matrix) {
        (Some(entry), _) => decode_listed(mnemonic, base, entry, operands)
            .map_err(|error| error.in_field(format_args!("`{mnemonic}`")))?,
        (_, Some((name, &passes))) => decode_matrix(name, passes, operands)?,
        _ => return Ok(None),
    };
    Ok(Some(Decoded { instruction, open_names }))
}

fn decode_listed(
    mnemonic: &str,
    base: &str,
    entry: &Entry,
    mut operands: Operands,
) -> Result<Instruction, Error> {
    if operands.has("gds") {
        return Err(Error::input("the global data share is not modelled"));
    }
    let (mut class, mut form, mut traits) = (entry.class, entry.form, entry.traits);
    let (is_atomic, is_dma) = (form & ATOMIC != 0, operands.has("lds") || traits.has(Trait::LdsDma));
    let returns = operands.has("glc") || operands.has("sc0");
    let is_dpp = mnemonic.ends_with("_dpp")
        || operands.modifiers.iter().any(|one| DPP_MODIFIERS.iter().any(|start| one.name.starts_with(start)));
    if is_atomic && returns && class == Class::VmemWrite {
        class = Class::VmemRead;
    }
    form |= if is_atomic && !returns { WRITES_NONE } else { 0 };
    form |= if is_dma { WRITES_NONE | READS_M0 } else { 0 };
    form |= if is_dpp { UPDATES } else { 0 };
    traits.set_if(Trait::Atomic, is_atomic);
    traits.set_if(Trait::Coherent, class == Class::VmemRead && (returns || operands.has("sc1")));
    traits.set_if(Trait::LdsDma, is_dma);
    traits.set_if(Trait::EarlyM0, is_dma);
    traits.set_if(Trait::Dpp, is_dpp);
    traits.set_if(Trait::PackedResult, class.is_valu() && has_packed_result(base, &operands));
    let writes_half = ["vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "flat_scratch_", "xnack_mask_"]
        .iter()
        .any(|half| operands.text.starts_with(half));
    traits.set_if(
        Trait::KeepsPart,
        writes_half || base.ends_with("16") || operands.has("op_sel") || operands.has("dst_sel"),
    );

    let mut instruction = Instruction::bare(class);
    let mut values = std::mem::take(&mut operands.values);
    let is_wide = |registers: &&Vec<Register>| registers.len() > 2 && !registers[0].is_scalar();
    let singled_out = if traits.has(Trait::Dot) {
        values.iter().skip(1).take(2).flatten().cloned().collect()
    } else if base == "v_readlane_b32" || traits.has(Trait::WritesLane) {
        values.get(2).cloned().unwrap_or_default()
    } else if class == Class::VmemWrite || class == Class::VmemRead && is_atomic {
        let data = values.iter().find(is_wide).cloned().unwrap_or_default();
        traits.set_if(Trait::WideStore, !data.is_empty());
        traits.set_if(
            Trait::ScalarOffset,
            base.contains("buffer_") && values.get(3).is_some_and(|offset| !offset.is_empty()),
        );
        data
    } else {
        Vec::new()
    };
    if base.starts_with("flat_") || base.starts_with("scratch_") {
        values.push(vec![Register::Named("flat_scratch".to_string().into())]);
    }
    instruction.counters = match base {
        _ if base.starts_with("flat_") => vec![Counter::Vm, Counter::Lgkm],
        "s_sendmsg" => vec![Counter::Lgkm],
        _ => Vec::new(),
    };
    (instruction.defs, instruction.uses) = registers(form, values)?;
    instruction.asm = [mnemonic, if operands.text.is_empty() { "" } else { " " }, &operands.text].concat();
    instruction.barrier = base == "s_barrier";
    (instruction.traits, instruction.hazard_uses) = (traits, Registers::new(singled_out)?);
    Ok(instruction)
}

/// Whether LLVM takes the result to be shifted into place. For packed arithmetic that depends on a bit
/// which also says that the first input's high half is read.
fn has_packed_result(base: &str, operands: &Operands) -> bool {
    let selects = |index: usize| operands.number("op_sel", index).is_some_and(|bit| bit != 0);
    let reads_high = operands.number("op_sel_hi", 0).map(|bit| bit != 0);
    let is_made = |kind: &str| {
        base.starts_with("v_cvt_")
            && ["pk_", "sr_"].iter().any(|step| base.contains(&format!("{step}{kind}")))
    };
    if operands.has("dst_sel") {
        operands.modifier("dst_sel").is_some_and(|modifier| modifier.word != "DWORD")
    } else if base.starts_with("v_fma_mix") {
        reads_high.unwrap_or(false)
    } else if base.starts_with("v_pk_") && base != "v_pk_fmac_f16" || base.starts_with("v_dot2_") {
        reads_high.unwrap_or(true)
    } else {
        let sources = operands.values.len().saturating_sub(1);
        (sources..4).any(selects)
            || (is_made("fp8") || is_made("bf8")) && base.contains("sr_") && selects(2)
            || is_made("fp4") && (base.contains("sr_") || selects(2))
    }
}

/// What is written, and what is read.
fn registers(form: Form, mut values: Vec<Vec<Register>>) -> Result<(Registers, Registers), Error> {
    let has = |wanted: Form| form & wanted != 0;
    if has(COMPARES) && values.len() == 2 {
        values.insert(0, vec![VCC]);
    }
    if has(CARRY_OUT) && values.len() == 3 {
        values.insert(1, vec![VCC]);
    }
    let result_count = if has(WRITES_NONE) { 0 } else { 1 + usize::from(has(CARRY_OUT | SWAPS)) };
    if has(MASK_IN) && values.len() == result_count + 2 {
        values.push(vec![VCC]);
    }
    if values.len() < result_count + usize::from(!has(BARE | SWAPS)) {
        return Err(Error::input("operands are missing"));
    }
    let (results, sources) = values.split_at(result_count);
    if results.iter().any(Vec::is_empty) {
        return Err(Error::input("its result must be a register"));
    }
    let updated = if has(SWAPS) { results } else { &results[..usize::from(has(UPDATES)).min(result_count)] };
    let (mut defs, mut uses) = (results.concat(), [updated.concat(), sources.concat()].concat());
    let special = |(wanted, special): (Form, Special)| has(wanted).then_some(Register::Special(special));
    defs.extend(
        [(SETS_SCC, Special::Scc), (SETS_EXEC, Special::Exec), (SETS_MODE, Special::Mode)]
            .into_iter()
            .filter_map(special),
    );
    let reads = [
        (READS_SCC, Special::Scc),
        (READS_VCC, Special::Vcc),
        (READS_M0, Special::M0),
        (READS_EXEC, Special::Exec),
    ];
    uses.extend(reads.into_iter().filter_map(special));
    Ok((Registers::new(defs)?, Registers::new(uses)?))
}

/// The chips spell one instruction differently: `32x32x4bf16_1k` and `32x32x4_2b_bf16`. Returns the machine's spelling.
fn matrix_multiply<'a>(mnemonic: &str, machine: &'a Machine) -> Option<(&'a String, &'a u32)> {
    let is_block_count =
        |part: &str| part.strip_suffix(['b', 'k']).is_some_and(|count| count.parse::<u8>().is_ok());
    let plain = |name: &str| name.split('_').filter(|part| !is_block_count(part)).join("").to_lowercase();
    machine.passes.get_key_value(mnemonic).or_else(|| {
        // The result's type and the shape are spelt alike, which rules out nearly all at once.
        let shape_end = mnemonic.rfind('x').filter(|_| mnemonic.starts_with("v_"))?;
        let start = &mnemonic[..mnemonic[..shape_end].rfind('x').unwrap_or(0)];
        let wanted = plain(mnemonic);
        machine
            .passes
            .iter()
            .filter(|(name, _)| name.starts_with(start) && plain(name) == wanted)
            .exactly_one()
            .ok()
    })
}

fn decode_matrix(name: &str, passes: u32, operands: Operands) -> Result<Instruction, Error> {
    let scale_count = if name.starts_with("v_mfma_scale") { 2 } else { 0 };
    let is_whole = |values: &&[Vec<Register>]| values.len() == 4 + scale_count && !values[0].is_empty();
    let Some([result, a, b, last, scales @ ..]) = Some(&operands.values[..]).filter(is_whole) else {
        let scales = if scale_count > 0 { ", with two scales" } else { "" };
        return Err(Error::input(format_args!("`{name}` takes a result register and three inputs{scales}")));
    };
    // A sparse multiply adds to its result, and its last operand is an index.
    let (index, src_c) = if name.starts_with("v_smfmac") { (&last[..], result) } else { (&[][..], last) };
    // `cbsz` and `blgp` give the inputs' formats, of which 0 and 1 have 8 bits.
    let is_slow = name.ends_with("f8f6f4")
        && ["cbsz", "blgp"].iter().any(|format| operands.number(format, 0).unwrap_or(0) < 2);
    let mut instruction = Instruction {
        asm: [name, " ", &operands.text].concat(),
        defs: Registers::new(result.clone())?,
        uses: Registers::new([a, b, index, &scales.concat()].concat())?,
        passes: if is_slow { 2 * passes } else { passes },
        src_a: Registers::new(a.clone())?,
        src_c: Registers::new(src_c.clone())?,
        f32_inputs: name.ends_with("f32") && !name.ends_with("xf32"),
        ..Instruction::bare(Class::Mfma)
    };
    instruction.traits.set_if(Trait::F64Inputs, name.ends_with("f64"));
    Ok(instruction)
}

/// A direct branch, and whether it is conditional. Returns `None` for any other mnemonic.
pub(super) fn decode_branch(mnemonic: &str, target: &str) -> Option<(Instruction, bool)> {
    let tested = match mnemonic.strip_prefix("s_cbranch_") {
        Some("scc0" | "scc1") => "scc",
        Some("vccz" | "vccnz") => "vcc",
        Some("execz" | "execnz") => "exec",
        Some(debug) if debug.starts_with("cdbg") => "",
        None if mnemonic == "s_branch" => "",
        _ => return None,
    };
    let mut instruction = Instruction::new(Class::Scontrol, "", tested).ok()?;
    (instruction.asm, instruction.traits) =
        (format!("{mnemonic} {target}"), vec![Trait::Fence, Trait::Synchronises].into());
    Some((instruction, mnemonic != "s_branch"))
}

/// The hardware reads four bits of the count.
pub(super) fn nop_slots(operand: &str, symbols: &Symbols) -> Result<u32, Error> {
    let count = expression::value(operand, symbols).and_then(|count| u16::try_from(count).ok());
    count
        .map(|count| u32::from(count & 0xf) + 1)
        .ok_or_else(|| Error::input("`s_nop` takes one small number, as in `s_nop 2`"))
}

/// Reads `vmcnt(1) lgkmcnt(0)`, or the same as one number.
pub(super) fn wait_counts(mut operands: &str, symbols: &Symbols) -> Result<PerCounter<Option<u32>>, Error> {
    let malformed = || Error::input("`s_waitcnt` takes counts such as `vmcnt(1) lgkmcnt(0)`");
    let mut counts = PerCounter::default();
    if let Some(bits) = expression::value(operands, symbols) {
        let fields = [(bits & 0xf | bits >> 10 & 0x30, 0x3f), (bits >> 8 & 0xf, 0xf), (bits >> 4 & 0x7, 0x7)];
        for (counter, (count, no_wait)) in Counter::ALL.into_iter().zip(fields) {
            counts[counter] = (count < no_wait).then_some(count as u32);
        }
        return Ok(counts);
    }
    loop {
        let (name, rest) = operands.split_at(operands.find('(').ok_or_else(malformed)?);
        let (count, rest) = split_group(rest).ok_or_else(malformed)?;
        let counter = match name.trim_matches([' ', ',', '&']).to_ascii_lowercase().trim_end_matches("_sat") {
            "vmcnt" => Counter::Vm,
            "lgkmcnt" => Counter::Lgkm,
            "expcnt" => Counter::Exp,
            _ => return Err(malformed()),
        };
        // Of a counter that is named twice, the assembler keeps the last.
        counts[counter] = Some(
            expression::value(count, symbols)
                .and_then(|count| u16::try_from(count).ok())
                .ok_or_else(malformed)?
                .into(),
        );
        operands = rest.trim();
        if operands.is_empty() {
            return Ok(counts);
        }
    }
}

/// Why a line whose mnemonic is not known cannot be scheduled.
pub(super) fn unknown(code: &str, machine: &Machine) -> Error {
    let mnemonic = code.split(' ').next().unwrap_or_default().to_ascii_lowercase();
    let starts_with = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
    let fault = if starts_with(&JUMPS) {
        "is a call, a trap or part of a long branch, which a block cannot hold".into()
    } else if starts_with(&INDIRECT) {
        "indexes registers at run time, so what it reads and writes is not known".into()
    } else if starts_with(&["ds_gws"]) {
        "uses the global data share, which is not modelled".into()
    } else if starts_with(&["v_mfma", "v_smfmac"]) {
        let advice = suggestion(&mnemonic, machine.passes.keys());
        format!("is not under `passes` in the machine {}; {advice}", machine.name)
    } else {
        let advice = suggestion(&mnemonic, MNEMONICS.keys().sorted());
        let other = "start a remark with `;`, and pass a file with macros through llvm-mc first";
        format!("is an unknown mnemonic; {}", if advice.ends_with('?') { &advice } else { other })
    };
    Error::input(format_args!("`{mnemonic:.60}` {fault}"))
}
