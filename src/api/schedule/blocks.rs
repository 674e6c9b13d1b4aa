//! `tileplan schedule --list`: the functions and loops of an assembly file.

use std::fmt;

use serde::Serialize;

use crate::formats::schedule::review::Listed;
use crate::outcome::FORMAT;
use crate::report::{Page, Table, cells};
use crate::schedule::{Problem, formula_bound};
use crate::{Error, Planner};

/// What [`list_blocks`](crate::api::list_blocks) found. `Display` gives the text that the command prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BlockList {
    /// The file's name.
    pub file: String,
    /// Each loop, each part of a loop with branches inside, and the main block of each function without loops.
    pub blocks: Vec<ListedBlock>,
}

/// A block that `--block` can choose.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListedBlock {
    /// The function that it is in, unless the file is a fragment.
    pub function: Option<String>,
    /// Its label or, without one, its first line.
    pub block: String,
    /// Its first line and its last.
    pub lines: [u32; 2],
    /// `loop`, `part of a loop` or `straight`.
    pub kind: &'static str,
    /// Whether it is taken without `--block`.
    pub is_default: bool,
    /// Without waits and nops.
    pub instructions: usize,
    /// Of its matrix multiplies.
    pub passes: u64,
    /// The input's cost.
    pub cycles: Option<u64>,
    /// The formula bound.
    pub lower_bound: Option<u64>,
    /// Why it cannot be scheduled, and so has neither figure.
    pub refusal: Option<String>,
}

impl ListedBlock {
    /// `adjust` applies the request's flags to the block's problem.
    pub(super) fn new(
        listed: Listed,
        adjust: impl Fn(Problem) -> Result<Problem, Error>,
    ) -> Result<Self, Error> {
        let refusal = listed.problem.as_ref().err().map(Error::to_string);
        let problem = listed.problem.ok().map(adjust).transpose()?;
        let input_cycles = |problem: &Problem| {
            let order: Vec<_> = (0..problem.instruction_count()).collect();
            problem.check(&problem.plan_of(&order)).ok()?.metrics.input_cycles
        };
        Ok(Self {
            function: listed.function,
            block: listed.name,
            lines: listed.lines,
            kind: match (listed.is_loop, listed.is_part_of_loop) {
                (true, _) => "loop",
                (_, true) => "part of a loop",
                _ => "straight",
            },
            is_default: listed.is_default,
            instructions: listed.instructions,
            passes: listed.passes,
            cycles: problem.as_ref().and_then(input_cycles),
            lower_bound: problem.as_ref().map(|problem| formula_bound(problem).into()),
            refusal,
        })
    }
}

impl BlockList {
    /// The list as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::json!({"format": FORMAT, "file": self.file, "blocks": self.blocks}).to_string()
    }
}

impl fmt::Display for BlockList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page::new(format_args!("Blocks of {}", self.file));
        for blocks in self.blocks.chunk_by(|a, b| a.function == b.function) {
            let mut table =
                Table::new(["block", "kind", "lines", "instructions", "MFMA passes", "cycles", "bound"]);
            for one in blocks {
                let kind = format!("{}{}", one.kind, if one.is_default { ", the default" } else { "" });
                let lines = format!("{} to {}", one.lines[0], one.lines[1]);
                table.row(cells![
                    &one.block,
                    kind,
                    lines,
                    one.instructions,
                    one.passes,
                    one.cycles,
                    one.lower_bound
                ]);
            }
            blocks[0].function.iter().for_each(|name| _ = page.heading(format_args!("Function {name}")));
            page.table(table);
        }
        page.text("Cycles are the input's in tileplan's model: for a loop, those of one trip. --block chooses a block by its label or a line.");
        page.notes(self.blocks.iter().filter_map(|one| {
            Some(format!("`{}` cannot be scheduled: {}", one.block, one.refusal.as_ref()?))
        }));
        f.write_str(&page.to_text())
    }
}
