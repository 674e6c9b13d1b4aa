//! A model as one list of the operators that run, with no functions, branches or loops left.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use super::value::Value;
use crate::Error;
use crate::workload::{Class, Layer, Role, Sharing};

/// A position in [`Program::slots`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SlotId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Constant,
    NetworkInput,
    Operator,
}

/// The shape and type of a tensor, or an error that names the operator at which they were first lost.
pub(super) type Known = Result<Rc<Value>, Rc<Error>>;

/// A tensor.
pub(super) struct Slot {
    pub(super) name: String,
    pub(super) value: Known,
    pub(super) origin: Origin,
    pub(super) is_output: bool,
    /// Whether its name is the main graph's. Any other gives way if two are equal.
    pub(super) is_top_level: bool,
    /// `Past` or `Cache`.
    pub(super) cache: Option<Role>,
    pub(super) storage: Storage,
}

/// How a tensor is stored, where its type does not tell.
#[derive(Clone, Default)]
pub(super) struct Storage {
    /// The constant that this one is a view or the dequantized form of.
    pub(super) source: Option<SlotId>,
    /// In elements, if several are packed into a byte or not all positions are used.
    pub(super) shape: Option<Vec<u64>>,
    /// The width that the file packs it at.
    pub(super) bits: Option<u32>,
    /// The scales and zero points of its blocks.
    pub(super) blocks: Vec<SlotId>,
    /// What it is to the blocks of another tensor.
    pub(super) serves_as: Option<BlockParameter>,
}

#[derive(Clone, Copy)]
pub(super) enum BlockParameter {
    Scale,
    ZeroPoint,
}

/// What a step does beside its layer. The transfers are those of a step that runs alone.
#[derive(Clone)]
pub(super) struct Effect {
    pub(super) class: Class,
    pub(super) elements: u64,
    pub(super) reads: Vec<(SlotId, u64)>,
    pub(super) writes: Vec<(SlotId, u64)>,
}

impl Effect {
    /// Of a step whose output is its first input.
    pub(super) const FREE: Self =
        Self { class: Class::View, elements: 0, reads: Vec::new(), writes: Vec::new() };
    /// Of a step that costs nothing, but whose outputs are tensors of their own.
    pub(super) const TIE: Self =
        Self { class: Class::Copy, elements: 0, reads: Vec::new(), writes: Vec::new() };
}

/// How a step's output has the elements of its first input, so that a layer could read them there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Rearrangement {
    Reshape,
    Transpose(Vec<usize>),
    /// `Expand` and `Tile`.
    Repeat,
    /// By one constant factor, or to another type.
    Scale,
}

/// An input of a layer.
#[derive(Clone)]
pub(super) struct Factor {
    pub(super) slot: SlotId,
    /// By axis, the loop or window that runs along it.
    pub(super) loops: Vec<Option<String>>,
}

/// The widths that ZigZag's attributes give a node.
#[derive(Clone, Copy, Default)]
pub(super) struct StatedBits {
    pub(super) activation: Option<u32>,
    pub(super) weight: Option<u32>,
    pub(super) partial_sum: Option<u32>,
}

/// What the operand `W` holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Weights,
    Activations,
    /// The keys or values of an attention, from a cache or from an input of the network.
    Cache,
}

/// A step's layer, before its widths are set.
#[derive(Clone)]
pub(super) struct Nest {
    pub(super) layer: Layer,
    /// `I`, then `W`.
    pub(super) factors: [Factor; 2],
    pub(super) output_loops: Vec<Option<String>>,
    pub(super) holds: Holds,
    pub(super) stated: StatedBits,
    /// Whether `W` is the node's first input.
    pub(super) is_mirrored: bool,
    pub(super) masked_macs: u64,
}

impl Nest {
    pub(super) fn is_matrix_product(&self) -> bool {
        self.layer.dim_id("D").is_some()
    }
}

/// Where in the file a step comes from.
#[derive(Clone, Default)]
pub(super) struct Site {
    pub(super) name: String,
    /// The position of its node in the main graph, or of the call, branch or loop that holds it.
    pub(super) position: usize,
    /// The module that the exporter says it belongs to.
    pub(super) module: Option<String>,
    /// Which of a fused operator's products it is.
    pub(super) part: Option<&'static str>,
}

impl Site {
    /// Whether its name only counts the nodes, as `node_MatMul_43` does.
    pub(super) fn is_numbered(&self) -> bool {
        self.name.starts_with("node_")
    }
}

/// An operator that runs.
#[derive(Clone)]
pub(super) struct Step {
    pub(super) site: Site,
    pub(super) kind: String,
    pub(super) inputs: Vec<SlotId>,
    pub(super) outputs: Vec<SlotId>,
    pub(super) repeats: u64,
    pub(super) nest: Option<Box<Nest>>,
    /// `None` if it is unknown, or if a layer does nothing else.
    pub(super) effect: Option<Effect>,
    pub(super) rearrangement: Option<Rearrangement>,
    pub(super) sharing: Sharing,
    /// As in a `Behaviour`.
    pub(super) axes: Vec<Vec<Option<usize>>>,
    pub(super) hides_products: bool,
}

impl Step {
    /// One of which nothing is known yet.
    pub(super) fn new(site: Site, kind: &str, inputs: Vec<SlotId>, outputs: Vec<SlotId>) -> Self {
        Self {
            site,
            kind: kind.into(),
            inputs,
            outputs,
            repeats: 1,
            nest: None,
            effect: None,
            rearrangement: None,
            sharing: Sharing::None,
            axes: Vec::new(),
            hides_products: false,
        }
    }

    /// `None` for a layer.
    pub(super) fn class(&self) -> Option<Class> {
        self.effect.as_ref().filter(|_| self.nest.is_none()).map(|effect| effect.class)
    }
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) slots: Vec<Slot>,
    /// They can run in this order.
    pub(super) steps: Vec<Step>,
    /// Whether some steps are the body of a loop, listed once.
    pub(super) has_loop: bool,
    /// The size of a key of the last fused attention.
    pub(super) key_size: Option<u64>,
    pub(super) notes: Vec<String>,
}

impl Index<SlotId> for Program {
    type Output = Slot;

    fn index(&self, SlotId(index): SlotId) -> &Slot {
        &self.slots[index]
    }
}

impl IndexMut<SlotId> for Program {
    fn index_mut(&mut self, SlotId(index): SlotId) -> &mut Slot {
        &mut self.slots[index]
    }
}

impl Program {
    pub(super) fn add_slot(&mut self, name: &str, value: Known, origin: Origin) -> SlotId {
        let (name, storage) = (name.into(), Storage::default());
        self.slots.push(Slot {
            name,
            value,
            origin,
            is_output: false,
            is_top_level: false,
            cache: None,
            storage,
        });
        SlotId(self.slots.len() - 1)
    }

    pub(super) fn value(&self, slot: SlotId) -> Option<&Value> {
        self[slot].value.as_deref().ok()
    }

    /// Its value, or why that is unknown.
    pub(super) fn required(&self, slot: SlotId) -> Result<Rc<Value>, Error> {
        self[slot].value.clone().map_err(Rc::unwrap_or_clone)
    }

    /// Empty if it is unknown.
    pub(super) fn shape(&self, slot: SlotId) -> &[u64] {
        self.value(slot).map_or(&[], |value| &value.shape)
    }

    pub(super) fn elements(&self, slot: SlotId) -> Option<u64> {
        self.value(slot).map(Value::elements)
    }

    pub(super) fn is_constant(&self, slot: SlotId) -> bool {
        self[slot].origin == Origin::Constant
    }

    /// The tensor whose bytes hold this one.
    pub(super) fn stored(&self, slot: SlotId) -> SlotId {
        self[slot].storage.source.unwrap_or(slot)
    }

    /// By slot, the positions of the steps that read it, each once.
    pub(super) fn readers(&self) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); self.slots.len()];
        for (position, step) in self.steps.iter().enumerate() {
            for &SlotId(input) in &step.inputs {
                if readers[input].last() != Some(&position) {
                    readers[input].push(position);
                }
            }
        }
        readers
    }

    /// By slot, the position of the step that writes it.
    pub(super) fn producers(&self) -> Vec<Option<usize>> {
        let mut producers = vec![None; self.slots.len()];
        for (position, step) in self.steps.iter().enumerate() {
            step.outputs.iter().for_each(|output| producers[output.0] = Some(position));
        }
        producers
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|given| given == note) {
            self.notes.push(note.into());
        }
    }
}
