//! The statements of an assembly file, without its comments, directives and metadata.

use crate::Error;

/// Directives that decide which instructions there are.
const GENERATORS: [&str; 6] = [".macro", ".rept", ".irp", ".if", ".include", ".incbin"];
/// Directives that emit bytes.
const DATA: [&str; 6] = [".long", ".byte", ".word", ".short", ".quad", ".dword"];
/// Directives whose lines, up to the matching `.end_`, are not assembly.
const BLOCKS: [&str; 4] =
    [".amdgpu_metadata", ".amdgpu_pal_metadata", ".amd_kernel_code_t", ".amd_amdgpu_hsa_metadata"];
/// What may come before the chip's name on a line.
const TARGETS: [&str; 6] =
    [".amdgcn_target", ".amd_amdgpu_isa", "amdhsa.target", "; arch", "// arch", "# arch"];

pub(super) enum Statement<'a> {
    /// A label that is not local, and so may name a function.
    Label(&'a str),
    Instruction(&'a str),
    /// Bytes in the section of the instructions before it.
    Data,
}

/// The chip that the file names.
pub(super) fn chip(text: &str) -> Option<String> {
    let starts_with = |line: &str, start: &str| {
        line.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start))
    };
    let mut targets = text
        .split(['\n', '\r'])
        .map(str::trim_start)
        .filter(|line| TARGETS.iter().any(|start| starts_with(line, start)));
    targets.find_map(|line| {
        let line = line.to_lowercase();
        line.split(|c: char| !c.is_ascii_alphanumeric())
            .find(|word| word.starts_with("gfx"))
            .map(String::from)
    })
}

/// Hands each statement to `visit`, and names the line in its errors.
pub(super) fn statements(
    text: &str,
    mut visit: impl FnMut(Statement) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut open_comment, mut open_block, mut is_code) = (None, None, true);
    let mut code = String::new();
    // A lone carriage return ends a line too.
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        if open_block.is_some() {
            open_block = open_block.filter(|_| !line.trim_start().starts_with(".end_"));
            continue;
        }
        strip_comments(line, index, &mut open_comment, &mut code);
        let mut read_line = || {
            let rest = skip_labels(code.trim(), &mut visit)?;
            let word = rest.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
            match word.as_str() {
                "" => {}
                ".text" | ".data" | ".rodata" | ".section" => is_code = rest.contains(".text"),
                word if BLOCKS.contains(&word) => open_block = Some(index),
                word if DATA.contains(&word) && is_code => visit(Statement::Data)?,
                word if GENERATORS.iter().any(|start| word.starts_with(start)) => {
                    return Err(Error::input(format_args!(
                        "`{word:.40}` is not expanded here; pass the file through llvm-mc first"
                    )));
                }
                word if word.starts_with('.') || is_assignment(rest) => {}
                _ => visit(Statement::Instruction(rest))?,
            }
            Ok(())
        };
        read_line().map_err(|error: Error| error.at_line(index + 1))?;
    }
    match open_comment.or(open_block) {
        Some(index) => {
            Err(Error::input("the comment or block that starts here is never closed").at_line(index + 1))
        }
        None => Ok(()),
    }
}

fn is_symbol(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

fn is_assignment(statement: &str) -> bool {
    statement.trim_start_matches(is_symbol).trim_start().starts_with('=')
}

fn skip_labels<'a>(
    mut code: &'a str,
    visit: &mut impl FnMut(Statement) -> Result<(), Error>,
) -> Result<&'a str, Error> {
    loop {
        let (label, rest) = code.split_at(code.find(|c| !is_symbol(c)).unwrap_or(code.len()));
        let Some(rest) = rest.trim_start().strip_prefix(':').filter(|_| !label.is_empty()) else {
            return Ok(code);
        };
        if !label.starts_with('.') {
            visit(Statement::Label(label))?;
        }
        code = rest.trim_start();
    }
}

/// `open_comment` is the line on which a `/* */` comment that is still open began.
fn strip_comments(mut line: &str, index: usize, open_comment: &mut Option<usize>, code: &mut String) {
    code.clear();
    loop {
        if open_comment.is_some() {
            let Some((_, rest)) = line.split_once("*/") else { return };
            (line, *open_comment) = (rest, None);
        }
        let starts_comment = |&at: &usize| {
            !line[at..].starts_with('/') || matches!(line.as_bytes().get(at + 1), Some(b'/' | b'*'))
        };
        let start = line.match_indices([';', '#', '/']).map(|(at, _)| at).find(starts_comment);
        let (before, comment) = line.split_at(start.unwrap_or(line.len()));
        code.extend([before, " "]);
        let Some(rest) = comment.strip_prefix("/*") else { return };
        (line, *open_comment) = (rest, Some(index));
    }
}
