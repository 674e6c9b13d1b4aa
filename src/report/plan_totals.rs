//! The first screen of a network's report: which chip, how fast, at what cost, and what is proved.

use itertools::Itertools;

use super::{Page, figure, plan_vector};
use crate::map::{Hardware, Objective};
use crate::plan::{Metrics, Outcome};
use crate::{Status, Summary};

pub(super) fn add(page: &mut Page, outcome: &Outcome) {
    let (network, summary) = (&outcome.problem, &outcome.summary);
    let objective = network.objective().to_string().replace("edp", "EDP");
    page.fact("chip", chip(network.hardware()));
    if let Some(metrics) = &outcome.metrics {
        add_headlines(page, network.hardware(), metrics);
        let is_within = network.objective() == Objective::Energy && network.max_latency.is_some();
        add_proof(page, summary, &objective, if is_within { " within the deadline" } else { "" });
        add_sizes(page, outcome, metrics);
    }
    if let Some(deadline) = network.max_latency {
        let slack = network.slack.map(|percent| format!(", {percent}% above the least latency"));
        page.fact(
            "deadline",
            format_args!("{} cycles{}", figure::count(deadline), slack.unwrap_or_default()),
        );
    }
    page.summary(&format!("objective ({objective})"), summary);
}

/// Such as "npu: 16x16 multipliers at 1,000 MHz; buffer 512 KiB, dram 8.00 GiB at 128 bits a cycle".
fn chip(hardware: &Hardware) -> String {
    let array = hardware.axes.iter().map(|axis| axis.length).join("x");
    let clock =
        hardware.clock_mhz.map(|clock| format!(" at {} MHz", figure::real(clock))).unwrap_or_default();
    let shared =
        hardware.memories.iter().positions(|memory| hardware.axes.iter().all(|axis| memory.serves(axis)));
    let memories = shared.map(|index| {
        let memory = &hardware.memories[index];
        let width = memory.ports.iter().map(|port| port.bandwidth_max).fold(0.0, f64::max);
        let rate = hardware.is_top(index).then(|| format!(" at {} bits a cycle", figure::real(width)));
        format!(
            "; {} {}{}",
            memory.name,
            figure::bytes(memory.size_bits as f64 / 8.0),
            rate.unwrap_or_default()
        )
    });
    format!("{}: {array} multipliers{clock}{}", hardware.name, memories.collect::<String>())
}

fn add_headlines(page: &mut Page, hardware: &Hardware, metrics: &Metrics) {
    let cycles = format!("{} cycles", figure::real(metrics.latency));
    let energy = figure::energy(metrics.energy);
    let traffic = figure::bytes(metrics.dram_bytes as f64);
    let area = if metrics.area > 0.0 { figure::area(metrics.area) } else { "not given".into() };
    match hardware.clock_mhz.map(|clock| metrics.latency / (clock * 1e6)) {
        Some(seconds) => {
            let rate = figure::rounded(1.0 / seconds);
            page.headline(
                "latency",
                figure::seconds(seconds),
                format_args!("{rate} runs a second, {cycles}"),
            );
            page.headline(
                "energy",
                energy,
                format_args!("{} on average", figure::power(metrics.energy, seconds)),
            );
            let flow = figure::rounded(metrics.dram_bytes as f64 / seconds / 1e9);
            page.headline("area", area, "").headline(
                "DRAM traffic",
                traffic,
                format_args!("{flow} GB/s on average"),
            );
        }
        None => {
            page.headline("latency", figure::in_units(metrics.latency, figure::CYCLES), cycles);
            page.headline("energy", energy, "for ms and watts, add --set clock_mhz=N");
            page.headline("area", area, "").headline("DRAM traffic", traffic, "");
        }
    }
    if let Some(limit) = metrics.limits.first() {
        let share = figure::percent(limit.cycles / metrics.latency);
        match limit.part.rsplit_once('.') {
            Some((memory, _)) => {
                page.headline("limited by", memory, format_args!("{}, for {share} of the cycles", limit.part))
            }
            None => page.headline("limited by", &limit.part, format_args!("for {share} of the cycles")),
        };
    }
}

fn add_proof(page: &mut Page, summary: &Summary, objective: &str, within: &str) {
    match (summary.status, summary.gap()) {
        (Status::Optimal, _) => {
            page.headline("proved", "optimal", format_args!("no plan{within} has less {objective}"))
        }
        (Status::Feasible, Some(gap)) => {
            let gap = figure::percent(gap);
            page.headline(
                "proved",
                format_args!("within {gap}"),
                format_args!("no plan{within} saves more {objective}"),
            )
        }
        (Status::Feasible, None) => page.headline("proved", "valid", "no bound is known"),
        (status, _) => page.headline(
            "proved",
            if status == Status::Infeasible { "infeasible" } else { "nothing" },
            "the figures are those of the nearest plan",
        ),
    };
}

fn add_sizes(page: &mut Page, outcome: &Outcome, metrics: &Metrics) {
    let (macs, layers) = (figure::count(metrics.macs), figure::counted(outcome.layers.len(), "layer"));
    page.fact(
        "MACs",
        format_args!("{macs} in {layers}, at a utilization of {}", figure::percent(metrics.utilization)),
    );
    let too_small = metrics.memories.iter().filter(|top| !top.fits).map(|top| &top.memory).join(", ");
    let verdict =
        if too_small.is_empty() { "they fit".into() } else { format!("they DO NOT FIT in {too_small}") };
    let parts =
        [(metrics.arena_bytes, "arena"), (metrics.weight_bytes, "weights"), (metrics.cache_bytes, "cache")];
    let parts = parts
        .iter()
        .filter(|(bytes, _)| *bytes > 0)
        .map(|&(bytes, part)| format!("{part} {}", figure::bytes(bytes as f64)));
    page.fact("memory", format_args!("{}; {verdict}", parts.format(", ")));
    plan_vector::add_omissions(page, metrics);
}
