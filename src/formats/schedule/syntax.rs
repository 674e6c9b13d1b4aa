//! The lines that tileplan writes into assembly.

use itertools::Itertools;

use crate::schedule::Counter;

/// The longest `s_nop` that every chip takes.
const MOST_SLOTS_PER_NOP: u32 = 8;

/// Each line ends with `newline`.
pub(super) fn nops(slots: u32, newline: &str) -> String {
    let lengths =
        (0..slots).step_by(MOST_SLOTS_PER_NOP as usize).map(|done| (slots - done).min(MOST_SLOTS_PER_NOP));
    lengths.map(|length| format!("\ts_nop {}{newline}", length - 1)).collect()
}

/// Each part has a counter, its count, and what it is for. Without any there is no line.
pub(super) fn wait(parts: &[(Counter, u32, String)], newline: &str) -> String {
    if parts.is_empty() {
        return String::new();
    }
    let counts = parts.iter().map(|(counter, count, _)| format!("{counter}cnt({count})")).join(" ");
    let reasons = one_line(&parts.iter().map(|(.., reason)| reason).unique().join(", and "));
    format!("\t{:39} ; for {reasons}{newline}", format!("s_waitcnt {counts}"))
}

/// What a wait's comment calls an access: its mnemonic and its first operand.
pub(super) fn access_name(asm: &str) -> &str {
    asm.split(',').next().unwrap_or_default()
}

/// So that a name cannot leave its comment, nor one instruction become two.
pub(super) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ").replace(['\u{2028}', '\u{2029}'], " ")
}
