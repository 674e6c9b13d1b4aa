//! The page of `schedule`: the cycles and where they go, the greedy rules beside them, and the order.

mod timeline;

use itertools::Itertools;
pub(crate) use timeline::timeline;

use super::{Cell, Medium, Page, Table, cells, figure};
use crate::schedule::{
    Choice, CostFunction, Details, Instruction, Metrics, Pairing, Plan, Problem, Ranked, Scheduler, Stall,
};
use crate::{Engine, Outcome, Status, Summary};

const MOST_TERMINAL_ROWS: usize = 100;
/// A longer block would push its figures off the screen.
const MOST_TERMINAL_BLOCK_ROWS: usize = 24;
/// Of those that are ready at a step; the JSON has them all.
const MOST_RANKED_INSTRUCTIONS: usize = 4;
const MOST_HTML_ROWS: usize = 5000;

pub(crate) fn page(outcome: &Outcome<Problem>, medium: Medium) -> Page {
    let Outcome { summary, problem, details, .. } = outcome;
    let instructions = figure::counted(problem.instruction_count(), "instruction");
    let is_loop = problem.block.as_ref().is_some_and(|block| block.is_loop);
    let subject = match &problem.streams[..] {
        [only] if problem.block.is_some() => {
            format!("a {} of {}", if is_loop { "loop" } else { "block" }, only.name)
        }
        streams => figure::counted(streams.len(), "stream"),
    };
    let mut page =
        Page::new(format_args!("Schedule of {subject} ({instructions}) on {}", problem.machine.name));
    page.summary(if is_loop { "one trip" } else { "total" }, summary);
    if let (Some(plan), Some(metrics)) = (&outcome.plan, &outcome.metrics) {
        match metrics.input_cycles {
            Some(input_cycles) => add_block_facts(&mut page, metrics, input_cycles, details),
            None => add_both_counts(&mut page, metrics, details),
        }
        add_greedy_facts(&mut page, outcome);
        add_stalls(&mut page, problem, metrics, &details.stalls);
        if medium == Medium::Html {
            timeline(outcome).map(|picture| page.picture(picture));
            if details.greedy.len() > 1 {
                add_pairings(&mut page, &details.greedy, summary);
            }
        }
        add_order(&mut page, problem, plan, metrics, medium);
    }
    if !details.ranking.is_empty() {
        add_ranking(&mut page, problem, &details.ranking);
    }
    page.text("Cycles are those of tileplan's model. Nothing ran on a GPU.").notes(&summary.notes);
    page
}

fn add_both_counts(page: &mut Page, metrics: &Metrics, details: &Details) {
    let proved = match (details.cycles_proved, details.strict_cycles_proved) {
        (_, true) => "both counts are optimal",
        (true, _) => "the total is optimal; the strict count is not proved",
        _ => "neither count; the lower bound holds for both",
    };
    let nops = figure::counted(metrics.nops as usize, "nop");
    page.fact(
        "strict count",
        format_args!("{} cycles, with the streams' {nops}", figure::count(metrics.strict_cycles)),
    );
    page.fact("proved", proved);
}

fn add_block_facts(page: &mut Page, metrics: &Metrics, input_cycles: u64, details: &Details) {
    let gain = if metrics.cycles < input_cycles {
        format!("the plan takes {} fewer", figure::percent(1.0 - metrics.cycles as f64 / input_cycles as f64))
    } else {
        "it is not beaten, so its order is kept in assembly".into()
    };
    page.fact("input", format_args!("{} cycles; {gain}", figure::count(input_cycles)));
    details.bound_reason.iter().for_each(|reason| _ = page.fact("bound set by", reason));
}

/// Accounts for every cycle of the plan and of the input.
fn add_stalls(page: &mut Page, problem: &Problem, metrics: &Metrics, stalls: &[Stall]) {
    let Some(input_cycles) = metrics.input_cycles.filter(|_| !stalls.is_empty()) else { return };
    let mut table = Table::new(["cycles of", "input", "plan", "the longest stall"]);
    table.row(cells!["issuing", problem.instruction_count(), problem.instruction_count(), ""]);
    stalls
        .iter()
        .for_each(|stall| table.row(cells![&stall.cause, stall.input_cycles, stall.cycles, &stall.longest]));
    table.total(cells!["total", input_cycles, metrics.cycles, ""]);
    page.heading("Where the cycles go").table(table);
}

fn rule_name(scheduler: Scheduler, cost: CostFunction) -> String {
    if cost == CostFunction::None { scheduler.to_string() } else { format!("{scheduler} with {cost}") }
}

/// What greedy rules are measured against, and its name.
fn yardstick(summary: &Summary) -> Option<(f64, &'static str)> {
    match (summary.status, summary.engine) {
        (Status::Optimal, _) => Some((summary.objective?.as_f64(), "the optimum")),
        (_, Engine::Greedy | Engine::Exhaustive) => Some((summary.lower_bound?.as_f64(), "the lower bound")),
        _ => Some((summary.objective?.as_f64(), "the best plan")),
    }
}

fn add_greedy_facts(page: &mut Page, outcome: &Outcome<Problem>) {
    let Some((least, yardstick)) = yardstick(&outcome.summary) else { return };
    let describe = |pairing: &Pairing| {
        let excess = figure::percent(pairing.cycles as f64 / least - 1.0);
        let rule = rule_name(pairing.scheduler, pairing.cost);
        format!("{} cycles, {excess} above {yardstick} ({rule})", figure::count(pairing.cycles))
    };
    if let [own, others @ ..] = &outcome.details.greedy[..] {
        page.fact("greedy", describe(own));
        if let Some(best) =
            others.iter().min_by_key(|pairing| pairing.cycles).filter(|best| best.cycles < own.cycles)
        {
            page.fact("best greedy", describe(best));
        }
    }
}

/// Every greedy rule, best first.
pub(crate) fn add_pairings(page: &mut Page, pairings: &[Pairing], summary: &Summary) {
    let Some((least, yardstick)) = yardstick(summary) else { return };
    let mut table = Table::new(["scheduler", "cost", "cycles", "strict", &format!("above {yardstick}")]);
    for pairing in pairings.iter().sorted_by_key(|pairing| pairing.cycles) {
        let cost = if pairing.scheduler.needs_cost() {
            pairing.cost.to_string()
        } else {
            "none, or any other".into()
        };
        let excess = Cell::percent(pairing.cycles as f64 / least - 1.0);
        table.row(cells![pairing.scheduler.to_string(), cost, pairing.cycles, pairing.strict_cycles, excess]);
    }
    page.heading("Greedy rules").table(table);
}

/// Its assembly or, without any, its class and registers.
fn describe(instruction: &Instruction) -> String {
    if !instruction.asm.is_empty() {
        return instruction.asm.clone();
    }
    let written = if instruction.defs.is_empty() { String::new() } else { format!(" {}", instruction.defs) };
    let read = instruction.reads().join(", ");
    format!("{}{written}{}{read}", instruction.class, if read.is_empty() { "" } else { " <- " })
}

fn add_order(page: &mut Page, problem: &Problem, plan: &Plan, metrics: &Metrics, medium: Medium) {
    let most_rows = if medium == Medium::Html { MOST_HTML_ROWS } else { MOST_TERMINAL_ROWS };
    let lines = problem.block.as_ref().zip(problem.numbers(plan).ok());
    if lines.is_some() && medium == Medium::Terminal && plan.order.len() > MOST_TERMINAL_BLOCK_ROWS {
        page.text("--output FILE.s writes the code, and --output FILE.html shows each instruction's cycle.");
        return;
    }
    let has_streams = lines.is_none() || problem.streams.len() > 1;
    let header =
        ["cycle"].into_iter().chain(has_streams.then_some("stream")).chain(lines.as_ref().map(|_| "line"));
    let mut table = Table::new(header.chain(["instruction"]));
    for (place, (stream, instruction)) in problem.merged(plan).enumerate().take(most_rows) {
        let mut row = cells![metrics.issue_cycles[place]];
        row.extend(has_streams.then(|| Cell::from(&problem.streams[stream].name)));
        row.extend(lines.as_ref().map(|(block, numbers)| Cell::from(block.lines[numbers[place]])));
        row.push((describe(instruction) + if instruction.hold { " (holds)" } else { "" }).into());
        table.row(row);
    }
    page.heading("Order").table(table);
    if let Some(rest @ 1..) = plan.order.len().checked_sub(most_rows) {
        page.text(format_args!(
            "... and {} more; --json and --output FILE.s have them all.",
            figure::count(rest as u64)
        ));
    }
}

fn add_ranking(page: &mut Page, problem: &Problem, choices: &[Choice]) {
    let mut table = Table::new(["step", "cycle", "takes", "instruction", "ranking"]);
    for (step, choice) in choices.iter().enumerate() {
        let stream = &problem.streams[choice.stream];
        let name = |ranked: &Ranked| match ranked.instruction {
            Some(index) => {
                format!("{}#{}", problem.streams[ranked.stream].instructions[index].mnemonic(), index + 1)
            }
            None => problem.streams[ranked.stream].name.clone(),
        };
        let shown = if problem.block.is_some() { MOST_RANKED_INSTRUCTIONS } else { usize::MAX };
        let costs =
            choice.ranking.iter().take(shown).map(|ranked| format!("{} {:.2}", name(ranked), ranked.cost));
        let text = describe(&stream.instructions[choice.instruction]);
        let mnemonic = text.split_whitespace().next().unwrap_or_default();
        table.row(cells![step + 1, choice.cycle, &stream.name, mnemonic, costs.format(", ").to_string()]);
    }
    page.heading(format_args!("Choices of {}", rule_name(problem.scheduler, problem.cost))).table(table);
}
