//! Which values stay on chip and which kernels run band by band, and all that follows from it.

use itertools::Itertools;

use super::dataflow::OperatorId;
use super::schedule::{KernelId, Schedule, ValueId};
use super::stage::{Span, Stage};
use super::traffic::Charge;
use super::variant::{CUT_DIMS, Cut, LayerRun};
use crate::Violation;
use crate::map::Objective;
use crate::map::hardware::MemoryOperand;
use crate::plan::problem::{Group, Kept, Plan};
use crate::workload::TensorId;

/// The decisions, in the schedule's terms. The default fuses nothing.
#[derive(Clone, Debug, Default)]
pub(in crate::plan) struct Fusion {
    /// Each whole value that stays on chip, with the last kernel that reads it there.
    pub(in crate::plan) kept: Vec<(ValueId, KernelId)>,
    /// In order.
    pub(in crate::plan) groups: Vec<Span>,
}

/// A valid fusion, with what it makes of the network.
pub(in crate::plan) struct Fused {
    pub(in crate::plan) fusion: Fusion,
    /// They cover the kernels, in order.
    pub(in crate::plan) stages: Vec<Stage>,
    /// By kernel, the position of its stage.
    pub(in crate::plan) stage_of: Vec<usize>,
    /// By layer.
    pub(in crate::plan) layers: Vec<LayerRun>,
    /// Vector operators, and the biases and scales of layers, each with its number of runs.
    pub(in crate::plan) vector_work: Vec<(OperatorId, Charge, u64)>,
    /// Spills, and the loads of held weights.
    pub(in crate::plan) copies: Vec<(OperatorId, Charge)>,
    /// The most bits of whole values, halos and held weights in the keep memory at once.
    pub(in crate::plan) kept_bits: u64,
}

/// The cost of copying a kept value to the top memory.
pub(in crate::plan) fn spill(schedule: &Schedule, value: ValueId) -> Charge {
    let copy = |keep| schedule.memories.copy(MemoryOperand::O, keep, schedule.value(value).bits);
    schedule.memories.keep.map(copy).unwrap_or_default()
}

impl Fusion {
    /// Reads a plan's `kept` and `groups`.
    pub(in crate::plan) fn of_plan(schedule: &Schedule, plan: &Plan) -> Result<Self, Violation> {
        let kept = plan.kept.iter().map(|kept| read_kept(schedule, kept));
        let kept = kept.collect::<Result<_, _>>().map_err(|fault| fault.within("kept"))?;
        let mut kernel_of = vec![None; schedule.order.len()];
        for (id, kernel) in schedule.kernels.iter().enumerate() {
            kernel.operators.iter().for_each(|operator| kernel_of[operator.0] = Some(id));
        }
        let groups = plan.groups.iter().map(|group| read_group(schedule, &kernel_of, group));
        let groups = groups.collect::<Result<_, _>>().map_err(|fault| fault.within("groups"))?;
        Ok(Self { kept, groups })
    }

    /// The plan that [`Self::of_plan`] reads, with an offset for each kept value.
    pub(in crate::plan) fn to_plan(&self, schedule: &Schedule, offsets: &[u64]) -> Plan {
        let kept = |(&(value, until), &offset): (&(ValueId, KernelId), &u64)| Kept {
            tensor: schedule.value(value).tensor.0,
            until: schedule.kernels[until].step,
            spilled: schedule.value(value).is_spilled(until + 1),
            offset,
        };
        let group = |span: &Span| Group {
            operators: operators_in(schedule, span),
            bands: span.cut.dims().map(|(dim, parts)| (dim.into(), parts)).collect(),
            weights_held: span.holds_weights,
        };
        Plan {
            order: schedule.order.iter().map(|operator| operator.0).collect(),
            kept: self.kept.iter().zip(offsets).map(kept).collect(),
            groups: self.groups.iter().map(group).collect(),
        }
    }

    /// Checks every rule of fusion but the offsets, and derives the layers and the costs beside them.
    pub(in crate::plan) fn apply(self, schedule: &Schedule) -> Result<Fused, Violation> {
        let stages = self.stages(schedule)?;
        let positions =
            stages.iter().enumerate().flat_map(|(at, stage)| stage.span.kernels.clone().map(move |_| at));
        let stage_of = positions.collect_vec();
        let (mut starting, mut ending) = (vec![Vec::new(); stages.len()], vec![Vec::new(); stages.len()]);
        let mut copies = Vec::new();
        if let Some(&(value, _)) = self.kept.iter().duplicates_by(|(value, _)| value).next() {
            return Err(Violation::new(format_args!("`{}` is kept twice", schedule.name_of(value))));
        }
        for &(id, until) in &self.kept {
            let (value, name) = (schedule.value(id), schedule.name_of(id));
            let end = stages[stage_of[until]].span.kernels.end;
            let last_reader = value.near_readers().take_while(|&reader| reader < end).last();
            let Some(writer) = value.writer.filter(|_| last_reader == Some(until)) else {
                return Err(Violation::new(format_args!(
                    "`{name}` cannot be kept until `{}`: that must be a reader that can reach the keep \
                     memory, and the last such of its group",
                    schedule.kernel_name(until)
                )));
            };
            if stages[stage_of[writer]].inner.contains(&id) {
                return Err(Violation::new(format_args!("`{name}` is inside a group, and never whole")));
            }
            starting[stage_of[writer]].push(id);
            ending[stage_of[until]].push(id);
            if value.is_spilled(end) {
                copies.push((schedule.kernels[writer].operators[0], spill(schedule, id)));
            }
        }

        let (mut layers, mut vector_work, mut kept, mut kept_bits) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (at, stage) in stages.iter().enumerate() {
            kept.extend(&starting[at]);
            if let Some(kernel) = stage.moves_for_free(schedule, &kept) {
                return Err(Violation::new(format_args!(
                    "an operator without a cost at `{}` would move data between memories",
                    schedule.kernel_name(kernel)
                )));
            }
            layers.extend(stage.layers(schedule, &kept).map_err(|memory| {
                let (memory, name) =
                    (&schedule.memories.get(memory).name, schedule.kernel_name(stage.span.kernels.start));
                Violation::new(format_args!(
                    "the memory {memory} cannot hold what is on chip during `{name}`"
                ))
            })?);
            vector_work.extend(stage.vector_charges(schedule, |value| kept.contains(&value)));
            copies.extend(stage.loads());
            kept_bits = kept_bits.max(stage.reserved_bits(schedule, &kept));
            kept.retain(|value| !ending[at].contains(value));
        }
        layers.sort_by_key(|layer| layer.position);
        Ok(Fused { fusion: self, stages, stage_of, layers, vector_work, copies, kept_bits })
    }

    fn stages(&self, schedule: &Schedule) -> Result<Vec<Stage>, Violation> {
        let mut groups = self.groups.iter().peekable();
        let (mut stages, mut kernel) = (Vec::new(), 0);
        while kernel < schedule.kernels.len() {
            let span = groups
                .next_if(|group| group.kernels.start == kernel)
                .cloned()
                .unwrap_or(Span::single(kernel));
            let name = schedule.kernel_name(kernel);
            kernel = span.kernels.end;
            let stage = Stage::new(schedule, span);
            stages.push(stage.map_err(|fault| fault.within(format_args!("the group at `{name}`")))?);
        }
        if groups.next().is_some() {
            return Err(Violation::new("the groups overlap, or are not listed as they run"));
        }
        Ok(stages)
    }
}

impl Fused {
    /// Every cost beside the layers, with its operator and its number of runs.
    pub(in crate::plan) fn charges(&self) -> impl Iterator<Item = (OperatorId, Charge, u64)> {
        let copies = self.copies.iter().map(|&(operator, charge)| (operator, charge, 1));
        self.vector_work.iter().copied().chain(copies)
    }

    /// The network's objective, from that of one run of each layer.
    pub(in crate::plan) fn total(&self, objective: Objective, layers: impl Iterator<Item = f64>) -> f64 {
        let layers = self.layers.iter().zip(layers).map(|(layer, cost)| layer.weight(objective) * cost);
        let beside = self.charges().map(|(_, charge, runs)| runs as f64 * charge.cost(objective));
        layers.chain(beside).sum()
    }
}

fn operators_in(schedule: &Schedule, span: &Span) -> Vec<usize> {
    let operators = schedule.kernels[span.kernels.clone()].iter().flat_map(|kernel| &kernel.operators);
    operators.map(|operator| operator.0).collect()
}

fn read_kept(schedule: &Schedule, kept: &Kept) -> Result<(ValueId, KernelId), Violation> {
    let Some(tensor) = schedule.flow.graph.tensors.get(kept.tensor) else {
        return Err(Violation::new(format_args!("there is no tensor {}", kept.tensor)));
    };
    let (id, name) = (schedule.value_of(TensorId(kept.tensor)), &tensor.name);
    let value = schedule.value(id);
    if value.tensor.0 != kept.tensor || !value.can_be_on_chip {
        return Err(Violation::new(format_args!("`{name}` is not an activation that can stay on chip")));
    }
    let Ok(until) = schedule.kernels.binary_search_by_key(&kept.until, |kernel| kernel.step) else {
        return Err(Violation::new(format_args!("nothing finishes reading `{name}` at step {}", kept.until)));
    };
    if kept.spilled != value.is_spilled(until + 1) {
        let need = if kept.spilled { "nothing reads" } else { "it is needed" };
        return Err(Violation::new(format_args!(
            "`spilled` is wrong for `{name}`: {need} it in the top memory"
        )));
    }
    Ok((id, until))
}

fn read_group(schedule: &Schedule, kernel_of: &[Option<KernelId>], group: &Group) -> Result<Span, Violation> {
    let mut cut = Cut::NONE;
    for (name, &parts) in &group.bands {
        let Some(position) = CUT_DIMS.iter().position(|dim| dim == name) else {
            return Err(Violation::new(format_args!("no group can be cut along `{name:.40}`")));
        };
        cut.0[position] = parts;
    }
    let kernel = |operator: Option<&usize>| *kernel_of.get(*operator?)?;
    let ends = kernel(group.operators.first()).zip(kernel(group.operators.last()));
    let span = ends.filter(|(first, last)| first < last).map(|(first, last)| Span {
        kernels: first..last + 1,
        cut,
        holds_weights: group.weights_held,
    });
    span.filter(|span| operators_in(schedule, span) == group.operators)
        .ok_or_else(|| Violation::new("a group must list all the operators of successive steps"))
}
