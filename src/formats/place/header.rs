//! A plan as a C99 header and, for a TensorFlow Lite model, a memory planner in C++.
//!
//! Users' names appear only in string literals and, reduced to letters and digits, in identifiers.

use std::fmt::{self, Display};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::place::runtime::policy::PlannerTable;
use crate::place::{Buffer, Plan, Problem};

const PLANNER: &str = include_str!("planner.h.in");
/// C99 promises no longer string literal.
const MOST_NAME_BYTES: usize = 4095;
const MOST_IDENTIFIER_CHARACTERS: usize = 100;

pub(crate) struct Header<'a> {
    /// Of the input. It keeps the identifiers of several headers apart.
    pub(crate) title: &'a str,
    pub(crate) problem: &'a Problem,
    pub(crate) plan: &'a Plan,
    /// Of the first buffers. The later ones are scratch, which the runtime places.
    pub(crate) names: Vec<&'a str>,
    pub(crate) planner: Option<&'a PlannerTable>,
}

/// Lower-case letters and digits, with single underscores between their runs. C++ reserves double ones.
fn identifier(text: &str) -> String {
    let start: String = text.chars().take(MOST_IDENTIFIER_CHARACTERS).collect();
    let joined = start.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_");
    if joined.is_empty() { "unnamed".into() } else { joined.to_ascii_lowercase() }
}

/// Gives each name an identifier of its own.
#[derive(Default)]
struct Identifiers(FxHashSet<String>);

impl Identifiers {
    fn new_for(&mut self, name: &str, index: usize) -> String {
        let mut unique = identifier(name).to_ascii_uppercase();
        while !self.0.insert(unique.clone()) {
            unique += &format!("_{index}");
        }
        unique
    }
}

struct Literal<'a>(&'a str);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for &byte in &self.0.as_bytes()[..self.0.floor_char_boundary(MOST_NAME_BYTES)] {
            // `?` may start a trigraph. An octal escape ends after three digits, unlike a hexadecimal one.
            if (byte == b' ' || byte.is_ascii_graphic()) && !b"\"\\?".contains(&byte) {
                write!(f, "{}", char::from(byte))?;
            } else {
                write!(f, "\\{byte:03o}")?;
            }
        }
        f.write_str("\"")
    }
}

impl Display for Header<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = format!("tileplan_{}", identifier(self.title));
        let upper = prefix.to_ascii_uppercase();
        writeln!(f, "/* A memory plan from tileplan. Offsets and sizes are in bytes. */")?;
        writeln!(f, "#ifndef {upper}_H\n#define {upper}_H\n\n#include <stdint.h>\n")?;
        self.write_totals(f, &upper)?;

        let mut identifiers = Identifiers::default();
        for (index, name, buffer, offset) in self.rows() {
            let unique = identifiers.new_for(name, index);
            writeln!(f, "#define {upper}_OFFSET_{unique} {offset}")?;
            writeln!(f, "#define {upper}_SIZE_{unique} {}", buffer.size)?;
        }
        writeln!(f, "\nstruct {prefix}_buffer {{")?;
        writeln!(
            f,
            "    const char *name;\n    uint64_t offset;\n    uint64_t size;\n    unsigned pool;\n}};\n"
        )?;
        writeln!(f, "/* In the order of the input. The last entry has no name. */")?;
        writeln!(f, "static const struct {prefix}_buffer {prefix}_buffers[{upper}_COUNT + 1] = {{")?;
        for (index, name, buffer, offset) in self.rows() {
            let pool = self.plan.pools.get(index).unwrap_or(&0);
            writeln!(f, "    {{{}, {offset}, {}, {pool}}},", Literal(name), buffer.size)?;
        }
        writeln!(f, "    {{0, 0, 0, 0}}\n}};")?;
        if let Some(planner) = self.planner {
            write!(f, "\n{}", self.planner_text(planner, &prefix, &upper))?;
        }
        writeln!(f, "\n#endif")
    }
}

impl Header<'_> {
    fn rows(&self) -> impl Iterator<Item = (usize, &str, &Buffer, u64)> {
        let names = self.names.iter().enumerate();
        names.map(|(index, &name)| (index, name, &self.problem.buffers[index], self.plan.offsets[index]))
    }

    fn write_totals(&self, f: &mut fmt::Formatter<'_>, upper: &str) -> fmt::Result {
        let buffers = &self.problem.buffers;
        let top = |index: usize| self.plan.offsets[index] + buffers[index].size;
        writeln!(f, "#define {upper}_PEAK {}", (0..buffers.len()).map(top).max().unwrap_or(0))?;
        let alignments = buffers
            .iter()
            .map(|buffer| buffer.alignment)
            .chain(self.problem.pools.iter().map(|pool| pool.alignment));
        // An address can only be aligned to a power of two.
        let alignment = alignments.map(|alignment| 1_u64 << alignment.trailing_zeros()).max().unwrap_or(1);
        writeln!(f, "#define {upper}_ALIGNMENT {alignment}")?;
        writeln!(f, "#define {upper}_COUNT {}", self.names.len())?;
        let mut identifiers = Identifiers::default();
        for (index, pool) in self.problem.pools.iter().enumerate() {
            let unique = identifiers.new_for(&pool.name, index);
            let peak = self.plan.pools.iter().positions(|&pool| pool == index).map(top).max().unwrap_or(0);
            writeln!(f, "#define {upper}_POOL_{unique} {index}\n#define {upper}_PEAK_{unique} {peak}")?;
        }
        writeln!(f)
    }

    fn planner_text(&self, planner: &PlannerTable, prefix: &str, upper: &str) -> String {
        let rows =
            planner.requests.iter().zip(&self.plan.offsets).enumerate().map(|(index, (request, offset))| {
                let (size, life, is_kept) = (request.size, request.life, planner.kept.contains(&index));
                format!("        {{{size}, {}, {}, {offset}, {is_kept}}},\n", life.first, life.last)
            });
        PLANNER
            .replace("@prefix@", prefix)
            .replace("@PREFIX@", upper)
            .replace("@is_required@", &planner.is_required.to_string())
            .replace("@needs_reference_kernels@", if planner.needs_reference_kernels { "1" } else { "0" })
            .replace("@rows@\n", &rows.collect::<String>())
    }
}
