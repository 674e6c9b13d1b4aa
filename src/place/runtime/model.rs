//! A model as the runtime sees it once its kernels are prepared.

use super::graph::{Graph, Kind, Operator, Storage, Tensor, TensorId};
use super::replay::{Request, live_pairs};
use super::timeline::{Life, Timeline};
use super::{scratch, shapes};
use crate::Error;
use crate::place::heads::Kernels;
use crate::place::problem::{Buffer, Problem};

/// The runtime rounds each size up to this, and so keeps each offset a multiple of it.
pub(super) const ALIGNMENT: u64 = 16;
/// Of a tensor or a piece of scratch. Far above what the runtime's 32-bit sizes hold, and no sum wraps.
const MOST_BYTES: u64 = 1 << 40;
/// Of tensors and operators. The runtime's own planner would take hours on more.
const MOST_LIVE_PAIRS: usize = 50_000_000;

/// A tensor in the head.
pub(super) struct Planned {
    pub(super) tensor: TensorId,
    /// Rounded up.
    pub(super) size: u64,
    pub(super) life: Life,
    /// Whether no offline plan may pin it; see [`Model::new`].
    pub(super) stays_free: bool,
}

pub(crate) struct Model {
    pub(super) graph: Graph,
    pub(super) timeline: Timeline,
    /// In the order in which the runtime hands them to its planner. Problems start with these buffers.
    pub(super) planned: Vec<Planned>,
    /// By tensor, its position in `planned`.
    buffers: Vec<Option<usize>>,
    /// Whether the file has a plan that is to be replaced.
    pub(super) drops_own_plan: bool,
}

impl Model {
    /// With `replan`, the model is taken as if it had no plan of its own.
    pub(crate) fn new(mut graph: Graph, replan: bool) -> Result<Self, Error> {
        let npu = graph.operators.iter().find(|operator| operator.kind == Kind::EthosU);
        if let Some(operator) = npu.filter(|_| replan) {
            return Err(Error::usage(format_args!(
                "--replan would break operator {operator}, whose commands hold the offsets of the model's own plan"
            )));
        }
        let drops_own_plan = graph.own_plan.take_if(|_| replan).is_some();
        shapes::recompute(&mut graph)?;
        let timeline = Timeline::of(&graph)?;
        let own_pin = |position: usize| graph.own_plan.as_ref().and_then(|plan| plan[position]);

        // To decide whether a variable goes to the tail, the runtime reads the plan at the variable's index
        // in its own subgraph. If that word pins some other tensor, the variable gets no memory at all.
        let mut stays_free = vec![false; graph.tensors.len()];
        for (position, tensor) in graph.tensors.iter().enumerate() {
            if tensor.storage == Storage::Variable && own_pin(position).is_none() {
                stays_free[tensor.address.index] = true;
                if own_pin(tensor.address.index).is_some() {
                    return Err(Error::input(format_args!(
                        "under the model's own plan the runtime gives the variable {} no memory, and crashes; \
                         --replan replaces that plan",
                        tensor.address
                    )));
                }
            }
        }
        // A handle points at its operator's own data.
        let mut is_handle = vec![false; graph.tensors.len()];
        for operator in graph.operators.iter().filter(|operator| operator.kind == Kind::VarHandle) {
            operator.outputs.iter().for_each(|output| is_handle[output.0] = true);
        }

        let (mut planned, mut buffers) = (Vec::new(), vec![None; graph.tensors.len()]);
        for (position, tensor) in graph.tensors.iter().enumerate() {
            let is_in_head = match tensor.storage {
                Storage::Constant => false,
                Storage::Variable => own_pin(position).is_some(),
                Storage::Head => !is_handle[position],
            };
            let at_tensor = |error: Error| error.in_field(format_args!("tensor {}", tensor.address));
            let size = if is_in_head { planned_bytes(tensor).map_err(at_tensor)? } else { 0 };
            if size > 0 {
                buffers[position] = Some(planned.len());
                let (life, stays_free) = (timeline.lives[position], stays_free[position]);
                planned.push(Planned { tensor: TensorId(position), size, life, stays_free });
            }
        }
        let lives = planned.iter().map(|tensor| tensor.life).chain(timeline.runs.iter().copied().flatten());
        let pairs = live_pairs(&lives.collect::<Vec<_>>());
        Error::if_above_limit(
            "the number of pairs of tensors that are live together",
            pairs,
            MOST_LIVE_PAIRS,
        )?;
        Ok(Self { graph, timeline, planned, buffers, drops_own_plan })
    }

    /// The tensors alone, with no scratch and nothing shared.
    pub(crate) fn tensors(&self) -> Problem {
        Problem::new(self.planned.iter().map(|planned| {
            Buffer::new(self.graph[planned.tensor].address, planned.life.times(), planned.size)
                .with_alignment(ALIGNMENT)
        }))
    }

    pub(super) fn buffer_of(&self, tensor: TensorId) -> Option<usize> {
        self.buffers[tensor.0]
    }

    /// The operators that run, each with the life of its scratch.
    pub(super) fn running(&self) -> impl Iterator<Item = (&Operator, Life)> {
        self.graph
            .operators
            .iter()
            .zip(&self.timeline.runs)
            .filter_map(|(operator, life)| Some((operator, (*life)?)))
    }

    /// The pieces of an operator's scratch, rounded up, or `None` if they are not known.
    pub(super) fn scratch(&self, operator: &Operator, kernels: Kernels) -> Option<Vec<u64>> {
        let pieces = scratch::pieces(&self.graph, operator, kernels)?.into_iter().filter(|&bytes| bytes > 0);
        Some(pieces.map(rounded).collect())
    }

    /// The tensors, with the pin of each buffer.
    pub(super) fn tensor_requests(&self, pins: &[Option<u64>]) -> Vec<Request> {
        self.planned
            .iter()
            .zip(pins)
            .map(|(tensor, &pin)| Request { size: tensor.size, life: tensor.life, pin })
            .collect()
    }

    /// All that the runtime's planner is asked for: the tensors, and then the scratch that is known.
    pub(super) fn requests(&self, pins: &[Option<u64>], kernels: Kernels) -> Vec<Request> {
        let mut requests = self.tensor_requests(pins);
        for (operator, life) in self.running() {
            let pieces = self.scratch(operator, kernels).unwrap_or_default();
            requests.extend(pieces.into_iter().map(|size| Request { size, life, pin: None }));
        }
        requests
    }

    /// By buffer, what the model's own plan pins; nothing if it has none.
    pub(super) fn own_pins(&self) -> Vec<Option<u64>> {
        self.planned.iter().map(|planned| self.graph.own_plan.as_ref()?[planned.tensor.0]).collect()
    }

    /// By buffer, what an offline plan with these offsets pins.
    pub(super) fn pins_for(&self, offsets: &[u64]) -> Vec<Option<u64>> {
        self.planned
            .iter()
            .zip(offsets)
            .map(|(tensor, &offset)| (!tensor.stays_free).then_some(offset))
            .collect()
    }

    /// By tensor of the file, the words of that plan.
    pub(super) fn offline_plan(&self, offsets: &[u64]) -> Vec<Option<u64>> {
        let pins = self.pins_for(offsets);
        self.buffers.iter().map(|buffer| pins[(*buffer)?]).collect()
    }
}

pub(super) fn rounded(bytes: u64) -> u64 {
    bytes.min(MOST_BYTES).next_multiple_of(ALIGNMENT)
}

fn planned_bytes(tensor: &Tensor) -> Result<u64, Error> {
    const STRING: u8 = 5;
    if let Err(code) = tensor.element {
        let kind = if code == STRING { "strings".into() } else { format!("type {code}") };
        return Err(Error::input(format_args!("TensorFlow Lite Micro cannot size a tensor of {kind}")));
    }
    if let Some(extent) = tensor.shape.iter().find(|&&extent| extent < 0) {
        return Err(Error::input(format_args!(
            "its shape has the extent {extent}; convert the model with fixed shapes"
        )));
    }
    Error::if_above_limit("its size in bytes", tensor.bytes(), MOST_BYTES)?;
    Ok(rounded(tensor.bytes()))
}
