//! Smaller problems whose optimum bounds the whole problem's.

use super::{Edge, Graph, PerCounter, REDUCTION_WINDOW, Resource, Step, StepId, append};

impl Graph {
    /// Keeps the users of some resources in some streams, and each such stream's first step. Their
    /// distances are the longest paths between them and their tails stay, so any order of the whole
    /// graph gives an order of this one that ends no later.
    pub(crate) fn relaxed(&self, streams: &[usize], resources: &[usize]) -> Self {
        let unused = |resource: &Resource| Resource { name: String::new(), users: Vec::new(), ..*resource };
        let mut relaxed = Self::with_resources(self.resources.iter().map(unused).collect());
        let (mut edges, mut paths) = (Vec::new(), Vec::new());
        for (stream, steps) in self.streams.iter().enumerate() {
            let kept_resource =
                |id: StepId| self[id].resource.filter(|resource| resources.contains(resource));
            let all = (steps.start.0..steps.end.0).map(StepId).filter(|_| streams.contains(&stream));
            let kept: Vec<_> = all.filter(|&id| id == steps.start || kept_resource(id).is_some()).collect();
            let start = relaxed.steps.len();
            relaxed.streams.push(StepId::new(start)..StepId::new(start + kept.len()));
            for (position, &id) in kept.iter().enumerate() {
                let is_near = |earlier: &&StepId| id.index() - earlier.index() <= REDUCTION_WINDOW;
                let near = kept[..position].iter().rev().take_while(is_near).count().max(1).min(position);
                self.paths_to(id, kept[position - near], &mut paths);
                edges.clear();
                edges.extend((position - near..position).map(|earlier| Edge {
                    from: StepId::new(start + earlier),
                    cycles: paths[id.index() - kept[earlier].index()],
                }));
                let resource = kept_resource(id);
                let queue = resource.and_then(|resource| relaxed.join_queue(resource));
                relaxed.drop_implied(&mut edges, queue, &mut paths);
                let distances = append(&mut relaxed.distances, &edges);
                let (hold, awaits, hazards) = (false, PerCounter::default(), 0..0);
                relaxed.steps.push(Step { resource, hold, awaits, queue, distances, hazards, ..self[id] });
            }
        }
        relaxed
    }

    /// Sets `paths[k]` to the longest path from `k` steps before `last`, back to `first`.
    fn paths_to(&self, last: StepId, first: StepId, paths: &mut Vec<u32>) {
        paths.clear();
        paths.resize(last.index() - first.index() + 1, 0);
        for steps_back in 0..paths.len() {
            for edge in self.edges(StepId::new(last.index() - steps_back)).filter(|edge| edge.from >= first) {
                let back = last.index() - edge.from.index();
                paths[back] = paths[back].max(paths[steps_back] + edge.cycles);
            }
        }
    }
}
