//! One line of assembly to its class and registers.

use itertools::Itertools;

use super::mnemonics::*;
use super::operands::Operands;
use crate::Error;
use crate::error::suggestion;
use crate::schedule::{Class, Counter, Instruction, Machine, Register, Registers, Special};

const ENCODINGS: [&str; 4] = ["_e32", "_e64", "_sdwa", "_dpp"];
/// Modifiers that bring hazards of their own: those of DPP, SDWA and half registers, by their starts.
const LANE_MODIFIERS: [&str; 5] = ["row_", "wave_", "quad_perm", "dst_sel", "op_sel"];
const VCC: Register = Register::Special(Special::Vcc);

/// `mnemonic` is in lower case.
pub(super) fn decode(
    mnemonic: &str,
    operands: &str,
    machine: &Machine,
) -> Result<(Instruction, Traits), Error> {
    let encoding = ENCODINGS.iter().find_map(|encoding| mnemonic.strip_suffix(encoding));
    let base = encoding.filter(|base| base.starts_with("v_")).unwrap_or(mnemonic);
    let Some(&(class, traits)) = MNEMONICS.get(base) else {
        let (name, &passes) = matrix_multiply(base, machine).ok_or_else(|| unknown(mnemonic, machine))?;
        return decode_matrix(name, passes, Operands::read(operands)?);
    };
    let operands = Operands::read(operands)?;
    let (class, traits) = with_modifiers(class, traits, &operands);
    let mut instruction = Instruction::bare(class);
    instruction.asm = [mnemonic, if operands.text.is_empty() { "" } else { " " }, &operands.text].concat();
    instruction.barrier = base == "s_barrier";
    if base.starts_with("flat_") {
        instruction.counters = vec![Counter::Vm, Counter::Lgkm];
    }
    (instruction.defs, instruction.uses) =
        registers(traits, operands.values).map_err(|error| error.in_field(format_args!("`{mnemonic}`")))?;
    let sets_exec = instruction.defs.contains(&Register::Special(Special::Exec));
    Ok((instruction, traits | if sets_exec { OWN_HAZARDS } else { 0 }))
}

fn with_modifiers(mut class: Class, mut traits: Traits, operands: &Operands) -> (Class, Traits) {
    if traits & ATOMIC != 0 && !operands.has("glc") && !operands.has("sc0") {
        traits |= WRITES_NONE;
    } else if traits & ATOMIC != 0 && class == Class::VmemWrite {
        class = Class::VmemRead;
    }
    if operands.has("lds") || operands.has("gds") {
        traits |= READS_M0 | OWN_HAZARDS | if operands.has("lds") { WRITES_NONE } else { 0 };
    }
    if operands
        .modifiers
        .iter()
        .any(|modifier| LANE_MODIFIERS.iter().any(|start| modifier.starts_with(start)))
    {
        traits |= OWN_HAZARDS;
    }
    (class, traits)
}

/// What is written, and what is read.
fn registers(traits: Traits, mut values: Vec<Vec<Register>>) -> Result<(Registers, Registers), Error> {
    let has = |wanted: Traits| traits & wanted != 0;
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
    let (mut defs, mut uses) = (results.concat(), if has(UPDATES) { &values } else { sources }.concat());
    let special = |(wanted, special): (Traits, Special)| has(wanted).then_some(Register::Special(special));
    defs.extend(
        [(SETS_SCC, Special::Scc), (SETS_EXEC, Special::Exec), (SETS_MODE, Special::Mode)]
            .into_iter()
            .filter_map(special),
    );
    uses.extend(
        [(READS_SCC, Special::Scc), (READS_VCC, Special::Vcc), (READS_M0, Special::M0)]
            .into_iter()
            .filter_map(special),
    );
    Ok((Registers::new(defs)?, Registers::new(uses)?))
}

/// The chips spell one instruction differently: `32x32x4bf16_1k` and `32x32x4_2b_bf16`. Returns the machine's spelling.
fn matrix_multiply<'a>(mnemonic: &str, machine: &'a Machine) -> Option<(&'a String, &'a u32)> {
    let is_block_count =
        |part: &str| part.strip_suffix(['b', 'k']).is_some_and(|count| count.parse::<u8>().is_ok());
    let plain = |name: &str| name.split('_').filter(|part| !is_block_count(part)).join("").to_lowercase();
    machine.passes.get_key_value(mnemonic).or_else(|| {
        let wanted = plain(mnemonic);
        machine.passes.iter().filter(|(name, _)| plain(name) == wanted).exactly_one().ok()
    })
}

fn decode_matrix(name: &str, passes: u32, operands: Operands) -> Result<(Instruction, Traits), Error> {
    let Some([result, a, b, last]) =
        operands.values.into_iter().collect_array::<4>().filter(|[result, ..]| !result.is_empty())
    else {
        return Err(Error::input(format_args!("`{name}` takes a result register and three inputs")));
    };
    // A sparse multiply adds to its result, and its last operand is an index.
    let (index, src_c) =
        if name.starts_with("v_smfmac") { (last, result.clone()) } else { (Vec::new(), last) };
    let instruction = Instruction {
        asm: [name, " ", &operands.text].concat(),
        defs: Registers::new(result)?,
        uses: Registers::new([&a[..], &b, &index].concat())?,
        passes,
        src_a: Registers::new(a)?,
        src_c: Registers::new(src_c)?,
        f32_inputs: name.ends_with("f32") && !name.ends_with("xf32"),
        ..Instruction::bare(Class::Mfma)
    };
    Ok((instruction, if name.contains("f64") { OWN_HAZARDS } else { 0 }))
}

fn unknown(mnemonic: &str, machine: &Machine) -> Error {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
    let fault = if starts_with(&BRANCHES) {
        "is a branch, or part of one; a stream must be straight-line code".into()
    } else if starts_with(&INDIRECT) {
        "indexes registers at run time, so what it reads and writes is not known".into()
    } else if starts_with(&["v_mfma", "v_smfmac"]) {
        let advice = suggestion(mnemonic, machine.passes.keys());
        format!("is not under `passes` in the machine {}; {advice}", machine.name)
    } else {
        let advice = suggestion(mnemonic, MNEMONICS.keys().sorted());
        let advice =
            if advice.ends_with('?') { advice } else { "if this line is a remark, start it with `;`".into() };
        format!("is an unknown mnemonic; {advice}")
    };
    Error::input(format_args!("`{mnemonic:.60}` {fault}"))
}
