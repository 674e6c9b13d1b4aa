//! The tensors and operators of a TensorFlow Lite model, as far as its arena depends on them.

use std::fmt;
use std::ops::Range;

use strum::{Display, EnumString, FromRepr};

/// A position among the tensors of all subgraphs, which is also the tensor's word in an offline plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TensorId(pub(crate) usize);

/// The element types that the runtime can size, by their codes in the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub(crate) enum Element {
    Float32 = 0,
    Float16,
    Int32,
    Uint8,
    Int64,
    Bool = 6,
    Int16,
    Complex64,
    Int8,
    Float64,
    Complex128,
    Uint64,
    Resource,
    Uint32 = 15,
    Uint16,
    Int4,
    Bfloat16,
}

impl Element {
    pub(super) fn bytes(self) -> u64 {
        match self {
            Self::Uint8 | Self::Bool | Self::Int8 | Self::Int4 => 1,
            Self::Float16 | Self::Int16 | Self::Uint16 | Self::Bfloat16 => 2,
            Self::Float32 | Self::Int32 | Self::Resource | Self::Uint32 => 4,
            Self::Int64 | Self::Complex64 | Self::Float64 | Self::Uint64 => 8,
            Self::Complex128 => 16,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Read in place from the model.
    Constant,
    /// In the arena's persistent tail, unless a plan pins it.
    Variable,
    Head,
}

/// A position in a subgraph: `7` in the first, `2:7` in a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) subgraph: usize,
    pub(crate) index: usize,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subgraph {
            0 => write!(f, "{}", self.index),
            subgraph => write!(f, "{subgraph}:{}", self.index),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub(crate) address: Address,
    pub(crate) name: String,
    /// The schema's code, if the runtime cannot size that type.
    pub(crate) element: Result<Element, u8>,
    pub(crate) shape: Vec<i32>,
    pub(crate) storage: Storage,
    /// Of its quantisation: 1 for the whole tensor, or one for each channel.
    pub(crate) scales: usize,
}

/// Saturates, since a damaged model may hold any numbers.
pub(super) fn product(factors: impl IntoIterator<Item = u64>) -> u64 {
    factors.into_iter().fold(1, u64::saturating_mul)
}

impl Tensor {
    /// The extents, with 0 for a negative one.
    pub(super) fn extents(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.shape.iter().map(|&extent| extent.try_into().unwrap_or(0))
    }

    /// The extents of an image or a filter: batch or outputs, height, width and channels.
    pub(super) fn four_extents(&self) -> Option<[u64; 4]> {
        self.extents().collect::<Vec<_>>().try_into().ok()
    }

    pub(super) fn elements(&self) -> u64 {
        product(self.extents())
    }

    pub(super) fn element_bytes(&self) -> u64 {
        self.element.map_or(0, Element::bytes)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.elements().saturating_mul(self.element_bytes())
    }
}

/// The operators that have a rule of their own here, by their names in the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Kind {
    Reshape,
    /// Another operator whose output is its first input, byte for byte.
    #[strum(serialize = "SQUEEZE", serialize = "EXPAND_DIMS")]
    View,
    /// Reads each element of an input of the output's shape just before it writes that of the output.
    #[strum(serialize = "ADD", serialize = "SUB", serialize = "MUL", serialize = "QUANTIZE")]
    #[strum(serialize = "RELU", serialize = "RELU6", serialize = "LEAKY_RELU", serialize = "HARD_SWISH")]
    #[strum(serialize = "LOGISTIC", serialize = "TANH")]
    Elementwise,
    /// The same, but only without broadcasting.
    #[strum(serialize = "MAXIMUM", serialize = "MINIMUM")]
    Extremum,
    #[strum(serialize = "CONV_2D")]
    Conv,
    #[strum(serialize = "DEPTHWISE_CONV_2D")]
    DepthwiseConv,
    TransposeConv,
    FullyConnected,
    BatchMatmul,
    #[strum(serialize = "AVERAGE_POOL_2D")]
    AveragePool,
    #[strum(serialize = "MAX_POOL_2D")]
    MaxPool,
    #[strum(serialize = "L2_POOL_2D")]
    L2Pool,
    Pad,
    MirrorPad,
    #[strum(serialize = "MEAN", serialize = "SUM")]
    Summation,
    #[strum(serialize = "REDUCE_MAX", serialize = "REDUCE_MIN", serialize = "REDUCE_ALL")]
    Reduction,
    AddN,
    Svdf,
    #[strum(serialize = "UNIDIRECTIONAL_SEQUENCE_LSTM")]
    Lstm,
    #[strum(serialize = "SignalRfft")]
    Rfft,
    SpaceToDepth,
    DepthToSpace,
    Gather,
    GatherNd,
    EmbeddingLookup,
    VarHandle,
    /// Calls two subgraphs.
    #[strum(serialize = "IF", serialize = "WHILE")]
    Branching,
    CallOnce,
    #[strum(serialize = "ethos-u")]
    EthosU,
    /// Any other kernel of the runtime. None asks for scratch or changes a shape.
    #[strum(disabled)]
    Plain,
    /// A kernel that the firmware brings, or whose scratch is not modelled.
    #[strum(disabled)]
    Unknown,
}

/// How a filter slides along one axis.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slide {
    pub(crate) stride: i32,
    pub(crate) dilation: i32,
    /// Of a pooling. A convolution has a filter tensor.
    pub(crate) extent: i32,
}

/// The options of all kinds; each operator sets its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) is_padded: bool,
    /// Down and across.
    pub(crate) slides: [Slide; 2],
    pub(crate) block_size: i32,
    pub(crate) axis: i32,
    pub(crate) batch_dims: i32,
    /// Whether each operand of a batched product is transposed.
    pub(crate) adjoints: [bool; 2],
    pub(crate) subgraphs: Vec<usize>,
}

/// A [`Slide`] over an input, as the runtime works it out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub(super) stride: u64,
    pub(super) is_dilated: bool,
    pub(super) outputs: u64,
    /// In front of the input.
    pub(super) padding: u64,
}

impl Options {
    /// `axis` is 0 for down and 1 for across. `filter` is `None` for a pooling.
    pub(super) fn window(&self, axis: usize, input: u64, filter: Option<u64>) -> Window {
        let Slide { stride, dilation, extent } = self.slides[axis];
        let [stride, dilation, extent] =
            [stride, dilation, extent].map(|value| u64::from(value.max(1).cast_unsigned()));
        let reach = filter.unwrap_or(extent).saturating_sub(1) * dilation + 1;
        let outputs = if self.is_padded {
            input.div_ceil(stride)
        } else {
            (input + stride).saturating_sub(reach) / stride
        };
        let padding = (outputs * stride + reach).saturating_sub(input + stride) / 2;
        Window { stride, is_dilated: dilation > 1, outputs, padding }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Operator {
    pub(crate) address: Address,
    /// Such as `CONV_2D`, or a custom operator's own.
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// `None` where an optional one is absent.
    pub(crate) inputs: Vec<Option<TensorId>>,
    pub(crate) outputs: Vec<TensorId>,
    pub(crate) options: Options,
}

impl Operator {
    pub(super) fn input(&self, position: usize) -> Option<TensorId> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn present_inputs(&self) -> impl Iterator<Item = TensorId> + Clone {
        self.inputs.iter().copied().flatten()
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.address, self.name)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Subgraph {
    pub(crate) inputs: Vec<TensorId>,
    pub(crate) outputs: Vec<TensorId>,
    /// Positions in the graph's list.
    pub(crate) operators: Range<usize>,
}

/// A model as its file has it. Every index in it is in range.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub(crate) tensors: Vec<Tensor>,
    pub(crate) operators: Vec<Operator>,
    /// The first is the one that runs.
    pub(crate) subgraphs: Vec<Subgraph>,
    /// The model's own offline plan, by tensor. `None` leaves a tensor to the runtime.
    pub(crate) own_plan: Option<Vec<Option<u64>>>,
    /// Whether constants may be compressed, so that kernels unpack them into scratch.
    pub(crate) is_compressed: bool,
}

impl std::ops::Index<TensorId> for Graph {
    type Output = Tensor;

    fn index(&self, tensor: TensorId) -> &Tensor {
        &self.tensors[tensor.0]
    }
}
