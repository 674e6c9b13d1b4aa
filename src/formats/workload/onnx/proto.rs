//! The fields of `onnx.proto` that shapes depend on. Decoding skips all others.

use prost::bytes::{Buf, BufMut, Bytes};
use prost::encoding::{DecodeContext, WireType, decode_varint, skip_field};
use prost::{DecodeError, Message};

#[derive(Clone, Message)]
pub(super) struct Model {
    #[prost(message, optional, tag = "7")]
    pub(super) graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub(super) opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "25")]
    pub(super) functions: Vec<Function>,
}

#[derive(Clone, Message)]
pub(super) struct OperatorSet {
    #[prost(string, tag = "1")]
    pub(super) domain: String,
    #[prost(int64, tag = "2")]
    pub(super) version: i64,
}

#[derive(Clone, Message)]
pub(super) struct Function {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(string, repeated, tag = "4")]
    pub(super) input: Vec<String>,
    #[prost(string, repeated, tag = "5")]
    pub(super) output: Vec<String>,
    #[prost(message, repeated, tag = "7")]
    pub(super) node: Vec<Node>,
    #[prost(string, tag = "10")]
    pub(super) domain: String,
    /// The defaults of its attributes.
    #[prost(message, repeated, tag = "11")]
    pub(super) attribute_proto: Vec<Attribute>,
    #[prost(string, tag = "13")]
    pub(super) overload: String,
}

#[derive(Clone, Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub(super) node: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub(super) initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub(super) input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub(super) output: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "13")]
    pub(super) value_info: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "15")]
    pub(super) sparse_initializer: Vec<SparseTensor>,
}

#[derive(Clone, Message)]
pub(super) struct Node {
    /// An optional input that is left out has an empty name.
    #[prost(string, repeated, tag = "1")]
    pub(super) input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub(super) output: Vec<String>,
    #[prost(string, tag = "3")]
    pub(super) name: String,
    #[prost(string, tag = "4")]
    pub(super) op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub(super) attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub(super) domain: String,
    #[prost(string, tag = "8")]
    pub(super) overload: String,
    #[prost(message, repeated, tag = "9")]
    pub(super) metadata_props: Vec<Property>,
}

/// Both parts are views of the file, since exporters put whole stack traces here.
#[derive(Clone, Message)]
pub(super) struct Property {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) key: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) value: Bytes,
}

#[derive(Clone, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(float, optional, tag = "2")]
    pub(super) f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub(super) i: Option<i64>,
    #[prost(bytes = "bytes", tag = "4")]
    pub(super) s: Bytes,
    #[prost(message, optional, boxed, tag = "5")]
    pub(super) t: Option<Box<Tensor>>,
    #[prost(message, optional, boxed, tag = "6")]
    pub(super) g: Option<Box<Graph>>,
    #[prost(float, repeated, tag = "7")]
    pub(super) floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    pub(super) ints: Vec<i64>,
    /// Inside a function, the caller's attribute that this one stands for.
    #[prost(string, tag = "21")]
    pub(super) ref_attr_name: String,
    #[prost(message, optional, boxed, tag = "22")]
    pub(super) sparse_tensor: Option<Box<SparseTensor>>,
}

#[derive(Clone, Message)]
pub(super) struct SparseTensor {
    /// Those that are not zero. They carry the name and the element type.
    #[prost(message, optional, tag = "1")]
    pub(super) values: Option<Tensor>,
    /// Of the dense tensor.
    #[prost(int64, repeated, tag = "3")]
    pub(super) dims: Vec<i64>,
}

/// A `TensorProto` without its long lists of numbers, which are weights.
#[derive(Clone, Debug, Default)]
pub(super) struct Tensor(pub(super) TensorFields);

impl Tensor {
    /// The tags of the lists of numbers.
    pub(super) const LISTS: [u32; 4] = [4, 5, 7, 10];
    /// A packed list is skipped if it is longer. Every constant that is folded fits.
    pub(super) const MOST_LIST_BYTES: u64 = 4096;
}

impl Message for Tensor {
    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        bytes: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        let is_packed_list = Self::LISTS.contains(&tag) && wire_type == WireType::LengthDelimited;
        if is_packed_list && decode_varint(&mut bytes.chunk())? > Self::MOST_LIST_BYTES {
            return skip_field(wire_type, tag, bytes, context);
        }
        self.0.merge_field(tag, wire_type, bytes, context)
    }

    fn encode_raw(&self, bytes: &mut impl BufMut) {
        self.0.encode_raw(bytes);
    }

    fn encoded_len(&self) -> usize {
        self.0.encoded_len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Clone, Message)]
pub(super) struct TensorFields {
    #[prost(int64, repeated, tag = "1")]
    pub(super) dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub(super) data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub(super) float_data: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub(super) int32_data: Vec<i32>,
    #[prost(int64, repeated, tag = "7")]
    pub(super) int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub(super) name: String,
    /// A view of the file, so that weights are not copied.
    #[prost(bytes = "bytes", tag = "9")]
    pub(super) raw_data: Bytes,
    #[prost(double, repeated, tag = "10")]
    pub(super) double_data: Vec<f64>,
}

#[derive(Clone, Message)]
pub(super) struct ValueInfo {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(message, optional, tag = "2")]
    pub(super) r#type: Option<Type>,
}

#[derive(Clone, Message)]
pub(super) struct Type {
    #[prost(message, optional, tag = "1")]
    pub(super) tensor_type: Option<TensorType>,
}

#[derive(Clone, Message)]
pub(super) struct TensorType {
    #[prost(int32, tag = "1")]
    pub(super) elem_type: i32,
    #[prost(message, optional, tag = "2")]
    pub(super) shape: Option<Shape>,
}

#[derive(Clone, Message)]
pub(super) struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub(super) dim: Vec<Dimension>,
}

#[derive(Clone, Message)]
pub(super) struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub(super) dim_value: Option<i64>,
    #[prost(string, tag = "2")]
    pub(super) dim_param: String,
}

impl Node {
    /// Its branches or its loop body.
    pub(super) fn bodies(&self) -> impl Iterator<Item = &Graph> {
        self.attribute.iter().filter_map(|attribute| attribute.g.as_deref())
    }

    /// The names that it reads, with all that its branches and loop bodies read.
    pub(super) fn reads(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.input.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
        for body in self.bodies() {
            let inputs = body.input.iter().map(|input| &input.name);
            let made = body.node.iter().flat_map(|node| &node.output);
            let local: rustc_hash::FxHashSet<&str> =
                inputs.chain(body.constants()).chain(made).map(String::as_str).collect();
            let returned = body.output.iter().map(|output| output.name.as_str());
            names.extend(
                body.node.iter().flat_map(Self::reads).chain(returned).filter(|name| !local.contains(name)),
            );
        }
        names
    }
}

impl Graph {
    /// The names of its initializers.
    pub(super) fn constants(&self) -> impl Iterator<Item = &String> {
        let sparse = self.sparse_initializer.iter().filter_map(|tensor| tensor.values.as_ref());
        self.initializer.iter().chain(sparse).map(|tensor| &tensor.0.name)
    }
}

impl ValueInfo {
    /// The code of its element type, if it states one.
    pub(super) fn element(&self) -> Option<i32> {
        Some(self.r#type.as_ref()?.tensor_type.as_ref()?.elem_type).filter(|&code| code != 0)
    }

    /// The element type and the axes, unless it is no tensor or has no rank.
    pub(super) fn axes(&self) -> Option<(i32, &[Dimension])> {
        let tensor = self.r#type.as_ref()?.tensor_type.as_ref()?;
        Some((tensor.elem_type, &tensor.shape.as_ref()?.dim))
    }
}
