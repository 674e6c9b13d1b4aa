//! Sums over links that ZigZag's latency is never below. The design page derives them.

use super::link::{Flow, Link};
use super::nest::Nest;
use super::placements::Placement;
use super::problem::OUTPUT;
use super::zigzag::{average_bits, shared_ends};

/// What a line counts for the compute cycles and the stall together.
#[derive(Clone, Copy, PartialEq)]
enum Running {
    Compute,
    /// The compute cycles, and what a port's transfers outlast their periods.
    Overruns(usize),
    /// All transfers of a port but the first.
    Transfers(usize),
    /// The share of the compute cycles in which a port can hide nothing. Its single flows then count in full.
    Unspared(usize),
}

/// What a line counts for loading.
#[derive(Clone)]
struct Loading {
    /// Links whose loads cannot overlap.
    links: Vec<(usize, usize)>,
    /// An input's links from this one up count only its innermost tile, and link 1 pays for them.
    first_deferred: usize,
}

pub(super) struct Lines<'a> {
    nest: &'a Nest<'a>,
    lines: Vec<(Running, Loading)>,
    /// By operand, a link of each index, and the fewest bits of its innermost tile.
    samples: [Vec<&'a Link>; 3],
    least_innermost: [f64; 3],
}

impl<'a> Lines<'a> {
    /// `links` has the placements of each link, and at least one.
    pub(super) fn new(nest: &'a Nest, links: &'a [Vec<Placement>]) -> Self {
        let of = |operand| links.iter().filter(move |all| all[0].link.operand == operand);
        let samples = [0, 1, 2].map(|operand| of(operand).map(|all| &all[0].link).collect::<Vec<_>>());
        let least_innermost = [0, 1, 2].map(|operand| {
            of(operand)
                .nth(1)
                .into_iter()
                .flatten()
                .map(|each| each.link.rounded_tile_bits)
                .fold(f64::INFINITY, f64::min)
        });
        let with_ends = |input: usize, ends| {
            let links = samples[input][1..].iter().filter(move |link| shared_ends(nest, link) == ends);
            links.map(move |link| (input, link.index))
        };
        let own = |input| {
            with_ends(input, 2).chain(with_ends(input, 0)).chain(with_ends(input, 1).next_back()).collect()
        };
        let mut sets: Vec<Vec<_>> = vec![own(1), own(2)];
        if with_ends(1, 2).next().and(with_ends(2, 2).next()).is_some() {
            sets.push(with_ends(1, 2).chain(with_ends(2, 2)).collect());
        }

        let mut most_busy = vec![0.0; nest.machine.ports.len()];
        for all in links {
            for (port, most) in most_busy.iter_mut().enumerate() {
                let busy = |each: &Placement| {
                    on(port, &each.link).map(|flow| flow.needed * each.link.transfers).sum()
                };
                *most += all.iter().map(busy).fold(0.0, f64::max);
            }
        }
        let tight = (0..most_busy.len()).filter(|&port| most_busy[port] > nest.cycles);
        let kinds = tight
            .flat_map(|port| [Running::Overruns(port), Running::Transfers(port), Running::Unspared(port)]);
        let mut lines = Vec::new();
        for running in [Running::Compute].into_iter().chain(kinds) {
            for set in &sets {
                let deepest = set.iter().map(|&(_, index)| index).max().unwrap_or(1);
                let links: Vec<_> =
                    (1..nest.depth(OUTPUT)).map(|index| (OUTPUT, index)).chain(set.clone()).collect();
                let lowest = if matches!(running, Running::Unspared(_)) { deepest + 1 } else { 2 };
                for first_deferred in lowest..=deepest + 1 {
                    lines.push((running, Loading { links: links.clone(), first_deferred }));
                }
            }
        }
        Self { nest, lines, samples, least_innermost }
    }

    /// What each line has before any link, without the drain.
    pub(super) fn starts(&self) -> impl Iterator<Item = f64> {
        self.lines.iter().map(|(running, _)| match running {
            Running::Compute | Running::Overruns(_) => self.nest.cycles,
            Running::Transfers(_) | Running::Unspared(_) => 0.0,
        })
    }

    /// The cycles for some bits to pass a flow's port.
    fn crossing(&self, flow: &Flow, bits: f64) -> f64 {
        (bits / self.nest.machine.ports[flow.route.port].bandwidth_max).ceil()
    }

    /// What a link adds to each line.
    pub(super) fn terms(&self, link: &Link) -> impl Iterator<Item = f64> {
        let (nest, operand, repeats) = (self.nest, link.operand, link.transfers - 1.0);
        let innermost = if link.index == 1 { link.rounded_tile_bits } else { self.least_innermost[operand] };
        let unhidden = |flow: &Flow| {
            if repeats > 0.0 { flow.needed } else { flow.needed.min(self.crossing(flow, innermost)) }
        };
        let least_load = link.flows().filter(|flow| !flow.is_return).map(unhidden).fold(0.0, f64::max);
        self.lines.iter().map(move |(running, loading)| {
            let is_deferred = |index| operand != OUTPUT && index >= loading.first_deferred;
            let is_counted = loading.links.contains(&(operand, link.index)) && !is_deferred(link.index);
            let mut load = if is_counted { least_load } else { 0.0 };
            for &(_, index) in loading
                .links
                .iter()
                .filter(|each| link.index == 1 && each.0 == operand && is_deferred(each.1))
            {
                load += self.samples[operand][index]
                    .flows()
                    .map(|flow| self.crossing(flow, innermost))
                    .fold(0.0, f64::max);
            }
            match *running {
                Running::Compute => load,
                Running::Overruns(port) => {
                    load + on(port, link)
                        .map(|flow| (flow.needed - link.period).max(0.0) * repeats)
                        .sum::<f64>()
                }
                Running::Transfers(port) => {
                    load + on(port, link).map(|flow| flow.needed * repeats).sum::<f64>()
                }
                Running::Unspared(port) => match on(port, link).find(|flow| !flow.is_return) {
                    Some(flow) if repeats > 0.0 => {
                        let share = average_bits(nest, link, flow) / nest.machine.ports[port].bandwidth_max;
                        load + (share * nest.cycles).min(flow.needed * repeats)
                    }
                    Some(flow) if is_counted => load.max(flow.needed),
                    _ => load,
                },
            }
        })
    }
}

fn on(port: usize, link: &Link) -> impl Iterator<Item = &Flow> {
    link.flows().filter(move |flow| flow.route.port == port && flow.rounded_bits.is_some())
}
