//! A graph's kernels and values under an execution order.

use super::problem::{Class, Graph, Role};
use crate::finding::{Checked, require, well_formed};

/// No sum of the bits of tensors can wrap.
const MOST_BYTES: f64 = (1_u64 << 56) as f64;

/// A layer with the operators that ride on it, or another operator that is no view.
pub(super) struct Kernel {
    /// The first is the layer, if there is one.
    pub(super) operators: Vec<usize>,
    /// That of its last operator.
    pub(super) step: usize,
    pub(super) writes: Vec<usize>,
    pub(super) reads: Vec<usize>,
}

/// A tensor with its views. It has the position of the tensor that names it.
#[derive(Clone, Default)]
pub(super) struct Value {
    /// 0 if it is not in the arena, or its size is unknown.
    pub(super) bytes: u64,
    pub(super) is_output: bool,
    /// Positions among the kernels, rising.
    pub(super) writer: Option<usize>,
    pub(super) readers: Vec<usize>,
}

pub(super) struct Dataflow {
    /// In the order in which they run.
    pub(super) kernels: Vec<Kernel>,
    /// By tensor, its value.
    pub(super) value_of: Vec<usize>,
    pub(super) values: Vec<Value>,
    pub(super) steps: usize,
}

/// Everything else relies on this.
pub(super) fn validate(graph: &Graph, layers: usize) -> Checked<()> {
    let (operators, tensors) = (&graph.operators, &graph.tensors);
    well_formed(graph.behaviours.is_empty() || graph.behaviours.len() == operators.len(), "the behaviours")?;
    well_formed(
        tensors.iter().map(|tensor| tensor.bytes() as f64).sum::<f64>() < MOST_BYTES,
        "a tensor's size",
    )?;
    let mut exists: Vec<_> = tensors.iter().map(|tensor| !tensor.role.is_written()).collect();
    for (position, operator) in operators.iter().enumerate() {
        well_formed(
            operator.inputs.iter().all(|&input| exists.get(input) == Some(&true)),
            "an operator's inputs",
        )?;
        for &output in &operator.outputs {
            let is_new = exists.get_mut(output).is_some_and(|exists| !std::mem::replace(exists, true));
            well_formed(is_new, "an operator's outputs")?;
        }
        let work = graph.work(position);
        let moved =
            work.iter().flat_map(|work| work.reads.iter().chain(&work.writes)).map(|each| each.tensor);
        let mut named = moved.chain(graph.operands(position).into_iter().flatten());
        let is_host =
            |host: usize| host < position && operators[host].layer.is_some() && operator.layer.is_none();
        let fits = named.all(|tensor| exists.get(tensor) == Some(&true))
            && work.and_then(|work| work.rides_on).is_none_or(is_host)
            && graph.repeats(position) > 0;
        well_formed(fits, "an operator's behaviour")?;
    }
    well_formed(exists.iter().all(|&exists| exists), "a tensor that nothing writes")?;
    let mut named: Vec<_> = operators.iter().filter_map(|operator| operator.layer).collect();
    named.sort_unstable();
    require!(named.into_iter().eq(0..layers), "the result must have one layer for each of the graph's");
    Ok(())
}

/// By operator, its step. Rejects an order that cannot run.
pub(super) fn steps(graph: &Graph, order: &[usize]) -> Checked<Vec<usize>> {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    require!(sorted.into_iter().eq(0..graph.operators.len()), "the order must list each operator once");
    require!(!graph.keeps_order || order.is_sorted(), "the operators must run in the order listed");
    let mut exists: Vec<_> = graph.tensors.iter().map(|tensor| !tensor.role.is_written()).collect();
    let mut steps = vec![0; order.len()];
    for (step, &position) in order.iter().enumerate() {
        let operator = &graph.operators[position];
        require!(
            operator.inputs.iter().all(|&input| exists[input]),
            "operator {position} runs before its inputs exist"
        );
        operator.outputs.iter().for_each(|&output| exists[output] = true);
        steps[position] = step;
    }
    Ok(steps)
}

impl Dataflow {
    /// Unless `merges`, each operator is a kernel and each tensor a value.
    pub(super) fn new(graph: &Graph, steps: &[usize], merges: bool) -> Self {
        let tensors = &graph.tensors;
        let mut source: Vec<_> = (0..tensors.len()).collect();
        let mut names = source.clone();
        let mut members = vec![Vec::new(); graph.operators.len()];
        for (position, operator) in graph.operators.iter().enumerate() {
            let work = graph.work(position).filter(|_| merges);
            let viewed = work
                .filter(|work| work.class == Class::View && operator.layer.is_none())
                .and(operator.inputs.first());
            if let Some(&viewed) = viewed {
                operator.outputs.iter().for_each(|&output| source[output] = source[viewed]);
                continue;
            }
            let host = work.and_then(|work| work.rides_on);
            members[host.unwrap_or(position)].push(position);
            let Some((work, &first)) = work.zip(host.and_then(|host| graph.operators[host].outputs.first()))
            else {
                continue;
            };
            for &output in operator
                .outputs
                .iter()
                .filter(|&&output| work.writes.iter().all(|each| each.tensor != output))
            {
                source[output] = first;
                if tensors[output].bytes() >= tensors[first].bytes() {
                    names[first] = output;
                }
            }
        }
        let value_of: Vec<_> = source.iter().map(|&source| names[source]).collect();

        let kernel = |operators: Vec<usize>| {
            let values = |tensors: fn(&super::problem::Operator) -> &Vec<usize>| {
                let all = operators.iter().flat_map(|&operator| tensors(&graph.operators[operator]));
                let mut values: Vec<_> = all.map(|&tensor| value_of[tensor]).collect();
                values.sort_unstable();
                values.dedup();
                values
            };
            let (writes, mut reads) =
                (values(|operator| &operator.outputs), values(|operator| &operator.inputs));
            reads.retain(|value| writes.binary_search(value).is_err());
            Some(Kernel {
                step: operators.iter().map(|&operator| steps[operator]).max()?,
                operators,
                writes,
                reads,
            })
        };
        let mut kernels: Vec<_> = members.into_iter().filter_map(kernel).collect();
        kernels.sort_by_key(|kernel| kernel.step);
        let mut values = vec![Value::default(); tensors.len()];
        for (index, kernel) in kernels.iter().enumerate() {
            kernel.writes.iter().for_each(|&value| values[value].writer = Some(index));
            kernel.reads.iter().for_each(|&value| values[value].readers.push(index));
        }
        for (tensor, &value) in tensors.iter().zip(&value_of) {
            values[value].is_output |= tensor.role.lives_to_end();
        }
        for (index, (value, tensor)) in values.iter_mut().zip(tensors).enumerate() {
            let is_idle = tensor.role == Role::Input && value.readers.is_empty() && !value.is_output;
            if value_of[index] == index && tensor.role.is_in_arena() && !is_idle {
                value.bytes = tensor.bytes();
            }
        }
        Self { kernels, value_of, values, steps: steps.len() }
    }
}
