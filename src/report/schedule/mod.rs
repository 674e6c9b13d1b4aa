//! The page of `schedule`: both cycle counts, the greedy rules beside them, and the order.

mod timeline;

use itertools::Itertools;
pub(crate) use timeline::timeline;

use super::{Cell, Medium, Page, Table, cells, figure};
use crate::schedule::{Choice, CostFunction, Instruction, Metrics, Pairing, Plan, Problem, Scheduler};
use crate::{Engine, Outcome, Status, Summary};

const MOST_TERMINAL_ROWS: usize = 100;
const MOST_HTML_ROWS: usize = 5000;

pub(crate) fn page(outcome: &Outcome<Problem>, medium: Medium) -> Page {
    let Outcome { summary, problem, details, .. } = outcome;
    let mut page = Page::new(format_args!(
        "Schedule of {} ({}) on {}",
        figure::counted(problem.streams.len(), "stream"),
        figure::counted(problem.instruction_count(), "instruction"),
        problem.machine.name
    ));
    page.summary("total", summary);
    if let (Some(plan), Some(metrics)) = (&outcome.plan, &outcome.metrics) {
        let proved = match (details.cycles_proved, details.strict_cycles_proved) {
            (_, true) => "both counts are optimal",
            (true, _) => "the total is optimal; the strict count is not proved",
            _ => "neither count; the lower bound holds for both",
        };
        let nops = figure::counted(metrics.nops as usize, "nop");
        page.fact(
            "strict count",
            format_args!("{} cycles, with the emitted code's {nops}", figure::count(metrics.strict_cycles)),
        );
        page.fact("proved", proved);
        add_greedy_facts(&mut page, outcome);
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
    let mut table = Table::new(["cycle", "stream", "instruction"]);
    for ((stream, instruction), &cycle) in problem.merged(plan).zip(&metrics.issue_cycles).take(most_rows) {
        let hold = if instruction.hold { " (holds)" } else { "" };
        table.row(cells![cycle, &problem.streams[stream].name, describe(instruction) + hold]);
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
        let costs = choice
            .ranking
            .iter()
            .map(|ranked| format!("{} {:.2}", problem.streams[ranked.stream].name, ranked.cost));
        let text = describe(&stream.instructions[choice.instruction]);
        let mnemonic = text.split_whitespace().next().unwrap_or_default();
        table.row(cells![step + 1, choice.cycle, &stream.name, mnemonic, costs.format(", ").to_string()]);
    }
    page.heading(format_args!("Choices of {}", rule_name(problem.scheduler, problem.cost))).table(table);
}
