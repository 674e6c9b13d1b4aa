//! Walks all paths of a graph that its bounds leave open.

use rustc_hash::FxHashMap;

use super::graph::{Graph, SINK};
use super::incumbent::Incumbent;
use super::nest::Nest;
use super::orders::Cuts;
use super::placements::Placement;
use super::sums::{MOST_CELLS, Sums, Time};
use super::tiles::Tiles;
use crate::budget::Budget;
use crate::finding::Checked;

/// The arrivals that are remembered at one node. Forgetting one only costs time.
const MOST_ARRIVALS: usize = 256;

/// Lowers the incumbent to the least cost of the mappings over these tiles.
pub(super) fn settle(nest: &Nest, tiles: &Tiles, incumbent: &mut Incumbent, budget: &Budget) -> Checked<()> {
    let Some(sums) = &Sums::new(nest, tiles, incumbent, budget)? else { return Ok(()) };
    let mut graph = Graph::new(nest, tiles, sums, budget)?;
    let most: Vec<_> = (0..sums.links.len()).map(|link| sums.extremes(link, f64::max)).collect();
    while graph.narrow(sums, incumbent, budget)? {
        let mut walk = Walk {
            nest,
            tiles,
            sums,
            graph: &graph,
            budget,
            most: &most,
            first_bound: incumbent.proof.bound,
            incumbent,
            chosen: vec![None; sums.links.len()],
            arrivals: FxHashMap::default(),
            remembered: 0,
            last_seen: vec![0; graph.nodes],
            visits: 0,
        };
        if walk.visit(graph.source(), &sums.start)? == End::Finished {
            break;
        }
    }
    Ok(())
}

#[derive(PartialEq)]
enum End {
    Finished,
    /// The incumbent has fallen, and narrowing the graph again is likely to be quicker than going on.
    Outdated,
}

struct Walk<'a> {
    nest: &'a Nest<'a>,
    tiles: &'a Tiles,
    sums: &'a Sums,
    graph: &'a Graph,
    budget: &'a Budget,
    /// By link, its greatest terms.
    most: &'a [Vec<f64>],
    first_bound: f64,
    incumbent: &'a mut Incumbent,
    /// By link, its placement on the current path.
    chosen: Vec<Option<&'a Placement>>,
    /// By node, the sums of paths whose continuations have all been walked.
    arrivals: FxHashMap<u32, Vec<f64>>,
    remembered: usize,
    /// By node, the last visit that reached it by steps.
    last_seen: Vec<usize>,
    visits: usize,
}

impl Walk<'_> {
    /// Goes on from the source, or from a node just after a placement.
    fn visit(&mut self, node: u32, so_far: &[f64]) -> Checked<End> {
        let (sums, graph) = (self.sums, self.graph);
        let Some((energy, time)) = sums.joined(so_far, graph.to_go(node)) else { return Ok(End::Finished) };
        if !self.incumbent.is_open(energy, time) || self.is_dominated(node, so_far)? {
            return Ok(End::Finished);
        }
        if node == SINK {
            let cuts = Cuts::new(self.nest, self.tiles, self.chosen.iter().flatten().copied().collect());
            if sums.time == Time::Zigzag {
                cuts.try_every_order(energy, time, self.incumbent, self.budget)?;
            } else {
                self.incumbent.lower(self.incumbent.goal.value(energy, time), self.nest, &cuts.any_mapping());
            }
            return Ok(End::Finished);
        }
        self.visits += 1;
        if self.incumbent.proof.bound < self.first_bound && self.visits > graph.size() / 16 + 64 {
            return Ok(End::Outdated);
        }
        let (mut reached, mut children) = (vec![node], Vec::new());
        while let Some(from) = reached.pop() {
            self.budget.spend(graph.arcs(from).len() * (1 + sums.width() / 4))?;
            for arc in graph.arcs(from) {
                if let Some((link, index)) = arc.places {
                    let (link, index, mut next) = (usize::from(link), index as usize, so_far.to_vec());
                    sums.append(&mut next, sums.row(link, index));
                    let bound = sums.joined(&next, graph.to_go(arc.to));
                    if let Some((energy, time)) =
                        bound.filter(|&(energy, time)| self.incumbent.is_open(energy, time))
                    {
                        children.push((self.incumbent.goal.value(energy, time), arc.to, link, index, next));
                    }
                } else if std::mem::replace(&mut self.last_seen[arc.to as usize], self.visits) != self.visits
                    && sums.is_open(so_far, graph.to_go(arc.to), self.incumbent)
                {
                    // The last link may lie below the whole tile, so steps can end a path too.
                    match arc.to {
                        SINK => return self.visit(SINK, so_far),
                        _ => reached.push(arc.to),
                    }
                }
            }
        }
        children.sort_by(|one, other| one.0.total_cmp(&other.0));
        for (_, to, link, index, next) in children {
            self.chosen[link] = Some(&sums.links[link][index]);
            if self.visit(to, &next)? == End::Outdated {
                return Ok(End::Outdated);
            }
            self.chosen[link] = None;
        }
        Ok(End::Finished)
    }

    /// Whether an earlier path came here with no sum above this one's. ZigZag's latency depends on more than sums.
    fn is_dominated(&mut self, node: u32, so_far: &[f64]) -> Checked<bool> {
        if self.sums.time == Time::Zigzag {
            return Ok(false);
        }
        // Room that the links to come could never fill is no advantage.
        let mut own = so_far.to_vec();
        for (index, limit) in self.sums.limits.iter().enumerate() {
            let to_come = self.chosen.iter().zip(self.most).filter(|(chosen, _)| chosen.is_none());
            own[1 + index] =
                own[1 + index].max(limit - to_come.map(|(_, most)| most[1 + index]).sum::<f64>());
        }
        let earlier = self.arrivals.entry(node).or_default();
        self.budget.spend(4 + earlier.len() / 8)?;
        if earlier.chunks(own.len()).any(|other| other.iter().zip(&own).all(|(other, own)| other <= own)) {
            return Ok(true);
        }
        if earlier.len() < MOST_ARRIVALS * own.len() && self.remembered < MOST_CELLS / 2 {
            self.remembered += own.len();
            earlier.extend(own);
        }
        Ok(false)
    }
}
