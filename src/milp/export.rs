//! Writes a model as CPLEX LP or free MPS text.
//!
//! HiGHS's own writer is not used: it writes only to a path, so a caller could not get the text.

use std::io::{self, Write};

use rustc_hash::FxHashSet;

use super::model::{Column, Model, Names, Sense};

const OBJECTIVE: &str = "objective";
/// The formats allow 255 characters, and lines of 560.
const LONGEST_NAME: usize = 100;
const TERMS_PER_LINE: usize = 4;
/// Words that an LP reader would take for a section or a bound.
const RESERVED: [&str; 30] = [
    "min", "minimize", "minimum", "max", "maximize", "maximum", "st", "subject", "such", "to", "that",
    "bound", "bounds", "free", "bin", "binary", "binaries", "gen", "general", "generals", "integer",
    "integers", "semi", "semis", "sos", "end", "rhs", "marker", "name", OBJECTIVE,
];

/// A file format for integer models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelFormat {
    /// CPLEX LP.
    Lp,
    /// Free MPS.
    Mps,
}

/// Unique names of letters, digits and `_`, so that a user's text cannot become syntax.
fn safe_names(names: &Names) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let make_safe = |(index, name): (usize, &str)| {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let mut name: String = name.chars().take(LONGEST_NAME).map(plain).collect();
        let lower = name.to_ascii_lowercase();
        let reads_as_number = lower.starts_with("inf") || lower.starts_with("nan");
        let is_word = lower.starts_with(|c: char| c.is_ascii_alphabetic());
        if !is_word || reads_as_number || RESERVED.contains(&lower.as_str()) {
            name.insert_str(0, "x_");
        }
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        name
    };
    names.iter().enumerate().map(make_safe).collect()
}

impl Model {
    pub(crate) fn write(&self, format: ModelFormat, out: &mut dyn Write) -> io::Result<()> {
        let model = self.without_constant();
        let (columns, rows) = (safe_names(&model.column_names), safe_names(&model.row_names));
        match format {
            ModelFormat::Lp => model.write_lp(&columns, &rows, out),
            ModelFormat::Mps => model.write_mps(&columns, &rows, out),
        }
    }

    /// Solvers add an objective's constant, subtract it or refuse it, so it becomes the cost of a column
    /// that is fixed at 1. That column also fills an objective or a list of rows that would be empty,
    /// which GLPK refuses.
    fn without_constant(&self) -> Self {
        let mut model = self.clone();
        let one = model.continuous("constant", 1.0, 1.0);
        let constant = std::mem::take(&mut model.constant);
        model.set_cost(one, constant);
        model.equal("constant_is_one", [(one, 1.0)], 1.0);
        model
    }

    fn write_lp(&self, columns: &[String], rows: &[String], out: &mut dyn Write) -> io::Result<()> {
        let write_sum = |out: &mut dyn Write, terms: &mut dyn Iterator<Item = (usize, f64)>| {
            terms.enumerate().try_for_each(|(position, (column, factor))| {
                let is_new_line = position > 0 && position % TERMS_PER_LINE == 0;
                let separator = if is_new_line { "\n   " } else { "" };
                write!(out, "{separator} {factor:+} {}", columns[column])
            })
        };
        write!(out, "Minimize\n {OBJECTIVE}:")?;
        let costs = self.variables.iter().map(|variable| variable.cost).enumerate();
        write_sum(out, &mut costs.filter(|&(column, cost)| cost != 0.0 || column + 1 == columns.len()))?;
        writeln!(out, "\nSubject To")?;
        for (row, name) in self.rows().zip(rows) {
            write!(out, " {name}:")?;
            // The format has no empty sum.
            let filler = row.terms.is_empty().then_some((0, 0.0));
            let terms = row.terms.iter().map(|&(column, factor)| (column.index(), factor));
            write_sum(out, &mut terms.chain(filler))?;
            let sense = match row.sense {
                Sense::AtMost => "<=",
                Sense::AtLeast => ">=",
                Sense::Equal => "=",
            };
            writeln!(out, " {sense} {}", row.limit)?;
        }
        writeln!(out, "Bounds")?;
        for (variable, name) in self.variables.iter().zip(columns) {
            writeln!(out, " {} <= {name} <= {}", variable.lower, variable.upper)?;
        }
        writeln!(out, "General")?;
        for (_, name) in self.variables.iter().zip(columns).filter(|(v, _)| v.is_integer) {
            writeln!(out, " {name}")?;
        }
        writeln!(out, "End")
    }

    fn write_mps(&self, columns: &[String], rows: &[String], out: &mut dyn Write) -> io::Result<()> {
        // Without the word FREE, CBC cuts short lines at the columns of the fixed format.
        writeln!(out, "NAME tileplan FREE\nROWS\n N {OBJECTIVE}")?;
        let mut entries: Vec<(Column, &str, f64)> = Vec::new();
        for (row, name) in self.rows().zip(rows) {
            let sense = match row.sense {
                Sense::AtMost => 'L',
                Sense::AtLeast => 'G',
                Sense::Equal => 'E',
            };
            writeln!(out, " {sense} {name}")?;
            entries.extend(row.terms.iter().map(|&(column, factor)| (column, &**name, factor)));
        }
        entries.sort_by_key(|&(column, ..)| column);
        let mut entries = entries.into_iter().peekable();
        writeln!(out, "COLUMNS")?;
        let mut in_integers = false;
        for (index, (variable, name)) in self.variables.iter().zip(columns).enumerate() {
            if std::mem::replace(&mut in_integers, variable.is_integer) != variable.is_integer {
                let marker = if in_integers { "INTORG" } else { "INTEND" };
                writeln!(out, " MARKER 'MARKER' '{marker}'")?;
            }
            writeln!(out, " {name} {OBJECTIVE} {}", variable.cost)?;
            while let Some((_, row, factor)) = entries.next_if(|entry| entry.0.index() == index) {
                writeln!(out, " {name} {row} {factor}")?;
            }
        }
        if in_integers {
            writeln!(out, " MARKER 'MARKER' 'INTEND'")?;
        }
        writeln!(out, "RHS")?;
        for (row, name) in self.rows().zip(rows) {
            writeln!(out, " RHS {name} {}", row.limit)?;
        }
        writeln!(out, "BOUNDS")?;
        for (variable, name) in self.variables.iter().zip(columns) {
            writeln!(out, " LO BOUND {name} {}", variable.lower)?;
            writeln!(out, " UP BOUND {name} {}", variable.upper)?;
        }
        writeln!(out, "ENDATA")
    }
}
