//! Shortest paths in a DAG whose arcs are listed in topological order.

/// A position in [`Paths::ends`].
pub(super) type ArcId = usize;
pub(super) type NodeId = usize;

pub(super) const SOURCE: NodeId = 0;

/// Every arc into a node is listed before any arc out of it. An infinite weight leaves an arc out.
#[derive(Clone, Debug, Default)]
pub(super) struct Paths {
    /// From and to.
    pub(super) ends: Vec<(NodeId, NodeId)>,
    pub(super) node_count: usize,
    pub(super) sink: NodeId,
}

impl Paths {
    /// By node, the least weight of a path from it to the sink.
    pub(super) fn distances_to_sink(&self, weights: &[f64]) -> Vec<f64> {
        let mut distances = vec![f64::INFINITY; self.node_count];
        distances[self.sink] = 0.0;
        for (&(from, to), weight) in self.ends.iter().zip(weights).rev() {
            distances[from] = distances[from].min(weight + distances[to]);
        }
        distances
    }

    /// The least weight of a whole path.
    pub(super) fn least(&self, weights: &[f64]) -> f64 {
        self.distances_to_sink(weights)[SOURCE]
    }

    /// By arc, the least weight of a whole path that takes it.
    pub(super) fn least_through(&self, weights: &[f64]) -> Vec<f64> {
        let after = self.distances_to_sink(weights);
        let mut before = vec![f64::INFINITY; self.node_count];
        before[SOURCE] = 0.0;
        let mut through = Vec::with_capacity(weights.len());
        for (&(from, to), weight) in self.ends.iter().zip(weights) {
            before[to] = before[to].min(before[from] + weight);
            through.push(before[from] + weight + after[to]);
        }
        through
    }

    /// The path of least weight, and among those of least second weight.
    pub(super) fn shortest(&self, weight: impl Fn(ArcId) -> [f64; 2]) -> Option<Vec<ArcId>> {
        let mut distances = vec![[f64::INFINITY; 2]; self.node_count];
        let mut last_arcs = vec![None; self.node_count];
        distances[SOURCE] = [0.0; 2];
        for (arc, &(from, to)) in self.ends.iter().enumerate() {
            if distances[from][0].is_infinite() {
                continue;
            }
            let [first, second] = weight(arc);
            let distance = [distances[from][0] + first, distances[from][1] + second];
            if first.is_finite() && distance < distances[to] {
                distances[to] = distance;
                last_arcs[to] = Some(arc);
            }
        }
        let backwards = std::iter::successors(last_arcs[self.sink], |&arc| last_arcs[self.ends[arc].0]);
        let mut path: Vec<_> = backwards.collect();
        path.reverse();
        (!path.is_empty()).then_some(path)
    }
}
