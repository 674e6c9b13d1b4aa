//! A file with its block in a new order, and with the waits and nops of that order.

use super::{listing, syntax};
use crate::schedule::listing::{Kind, Listing};
use crate::schedule::{Block, Fault, Kernel, Machine, Plan, Problem, Wait, compare, new_faults, validate};
use crate::{Error, Planner};

/// The whole file. It has passed the validator.
pub(super) fn rewrite(problem: &Problem, block: &Block, plan: &Plan) -> Result<String, Error> {
    let kernel = problem.kernel.as_deref().filter(|kernel| kernel.body.len() == problem.instruction_count());
    let kernel = kernel.ok_or_else(|| {
        Error::usage("this block is not as it was read from assembly, so it cannot be written back")
    })?;
    kernel.reading.refusal.clone().map_or(Ok(()), Err)?;
    let (input, machine) = (&*kernel.listing, &problem.machine);
    let mut metrics = problem.check(plan).map_err(Error::usage)?.metrics;
    let mut order = problem.numbers(plan).map_err(Error::usage)?;

    let input_faults = &kernel.findings(machine).faults;
    let is_beaten = metrics.input_cycles.is_some_and(|cycles| metrics.cycles < cycles);
    if !is_beaten && input_faults.is_empty() {
        return Ok(input.text.clone());
    }
    if !is_beaten {
        order.sort_unstable();
        metrics = problem.check(&problem.plan_of(&order)).map_err(Error::usage)?.metrics;
    }
    let refuse = |fault: &Fault, advice: &str| {
        Error::input(format_args!("{}{advice}", fault.message))
            .at_line(fault.line)
            .in_file(&kernel.reading.file)
    };
    if let Some(line) = input.relative_jump {
        let message =
            "this jumps by a number of words, so the code's size must not change; give its target a label";
        return Err(Error::input(message).at_line(line).in_file(&kernel.reading.file));
    }

    let text = write(kernel, machine, &order, &block.nops(&order, &metrics.issue_cycles, metrics.cycles));
    let output = listing::read(&text, machine)?;
    let faults = validate(&output, machine).faults;
    let broken = compare(input, &output, machine).err();
    if let Some(fault) = broken.as_ref().or(new_faults(input_faults, &faults).next()) {
        let first_line = input.statements[kernel.region.statements.start].line;
        let message = format_args!(
            "the block that starts here is not written, since the new file fails the check at its {fault}"
        );
        return Err(Error::input(message).at_line(first_line).in_file(&kernel.reading.file));
    }
    let inherited =
        input_faults.iter().find(|fault| faults.iter().any(|left| left.identity == fault.identity));
    match inherited {
        Some(fault) if !kernel.reading.allows_input_faults => Err(refuse(
            fault,
            ". That is outside the block: mend it, or write the file as it is there with --allow-input-faults",
        )),
        _ if !is_beaten && faults.len() == input_faults.len() => Ok(input.text.clone()),
        _ => Ok(text),
    }
}

/// The output as it grows.
struct Writer<'a> {
    input: &'a Listing,
    text: String,
    newline: &'a str,
}

impl Writer<'_> {
    fn copy(&mut self, bytes: std::ops::Range<usize>) {
        self.text += &self.input.text[bytes];
    }

    /// Only the file's last line can lack its end.
    fn end_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with(['\n', '\r']) {
            self.text += self.newline;
        }
    }

    fn add_lines(&mut self, lines: &str) {
        if !lines.is_empty() {
            self.end_line();
            self.text += lines;
        }
    }

    /// Where the comments before a statement start. Those at the top of the file belong to none.
    fn lead_start(&self, statement: usize) -> usize {
        match statement.checked_sub(1) {
            Some(before) => self.input.statements[before].bytes.end,
            None => self.input.statements[0].bytes.start,
        }
    }

    /// Copies bytes outside the block, and adds the nops that belong among them.
    fn copy_padded(&mut self, bytes: std::ops::Range<usize>, padding: &[(usize, u32)]) {
        let mut copied = bytes.start;
        for &(statement, slots) in padding {
            let at = self.lead_start(statement).clamp(copied, bytes.end);
            self.copy(copied..at);
            self.add_lines(&syntax::nops(slots, self.newline));
            copied = at;
        }
        self.copy(copied..bytes.end);
    }

    fn add_wait(&mut self, waits: &[Wait], is_loop: bool) {
        let part = |wait: &Wait| {
            let access = wait.access.and_then(|statement| self.input.statements[statement].instruction());
            let reason = match (access.map(|one| syntax::access_name(&one.asm)), wait.is_earlier) {
                (None, _) => "accesses before this block".into(),
                (Some(name), false) => name.into(),
                (Some(name), true) if is_loop => format!("{name}, from before this trip"),
                (Some(name), true) => format!("{name}, from before this block"),
            };
            (wait.counter, wait.count, reason)
        };
        let line = syntax::wait(&waits.iter().map(part).collect::<Vec<_>>(), self.newline);
        self.add_lines(&line);
    }
}

/// An instruction takes the comments and `.loc` lines above it along. Labels and directives keep their places.
fn write(kernel: &Kernel, machine: &Machine, order: &[usize], nops: &[u32]) -> String {
    let (input, region) = (&*kernel.listing, &kernel.region.statements);
    let layout = kernel.layout(machine, order, nops);
    let first_break = input.text.find(['\n', '\r']).map_or("\n", |at| &input.text[at..]);
    let newline = ["\r\n", "\r"].into_iter().find(|newline| first_break.starts_with(newline)).unwrap_or("\n");
    let mut writer =
        Writer { input, text: String::with_capacity(input.text.len() + 64 * order.len()), newline };

    // By gap: the bytes that stay there, and the comments that go with the instruction after it.
    let (mut fixed, mut comments) = (vec![Vec::new(); order.len() + 1], vec![Vec::new(); order.len() + 1]);
    let follows_label =
        region.start.checked_sub(1).is_some_and(|before| input.statements[before].label().is_some());
    let start = if follows_label {
        writer.lead_start(region.start)
    } else {
        input.statements[region.start].bytes.start
    };
    let mut gap = 0;
    for index in region.clone() {
        let statement = &input.statements[index];
        comments[gap].push(writer.lead_start(index).max(start)..statement.bytes.start);
        match statement.kind {
            Kind::Wait(_) | Kind::Nop(_) => {}
            Kind::Instruction(_) | Kind::Branch { .. } => gap += 1,
            _ => fixed[gap].push(statement.bytes.clone()),
        }
    }

    let (before, after) =
        layout.padding.split_at(layout.padding.partition_point(|&(statement, _)| statement < region.end));
    writer.copy_padded(0..start, before);
    for (place, one) in order.iter().copied().chain([order.len()]).enumerate() {
        fixed[place].iter().for_each(|bytes| writer.copy(bytes.clone()));
        // Nops come first, so that they pass while the wait lasts.
        writer.add_lines(&syntax::nops(nops.get(place).copied().unwrap_or(0), newline));
        writer.add_wait(&layout.waits[place], kernel.region.is_loop);
        comments[one].iter().for_each(|bytes| writer.copy(bytes.clone()));
        if let Some(&statement) = kernel.body.statements.get(one) {
            writer.copy(input.statements[statement].bytes.clone());
            writer.end_line();
        }
    }
    writer.copy_padded(input.statements[region.end - 1].bytes.end..input.text.len(), after);
    writer.text
}
