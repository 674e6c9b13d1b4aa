//! Decodes a model, once it is known that this takes bounded memory.
//!
//! Two bytes of a file can stand for a message of hundreds of bytes, so the file's size is no bound.

use prost::Message;
use prost::bytes::Bytes;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::proto::{self, Tensor};
use crate::Error;
use crate::formats::source::Source;
use crate::workload::Graph;

/// Of the decoded model, without its weights. A language model of 10,000 operators takes about 10 MiB.
const MOST_DECODED_BYTES: u64 = 512 << 20;
/// The decoder's own limit on nested messages.
const DEEPEST_MESSAGE: usize = 100;

/// Lets the decoder point into the file's bytes.
struct Shared(Source);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

pub(super) fn model(source: Source) -> Result<proto::Model, Error> {
    if source.bytes().starts_with(b"version https://git-lfs") {
        return Err(Error::input("this is a Git LFS pointer, not the model; fetch it with `git lfs pull`"));
    }
    Census::default().count(Kind::Model, source.bytes(), 0)?;
    proto::Model::decode(Bytes::from_owner(Shared(source))).map_err(damaged)
}

fn damaged(cause: impl ToString) -> Error {
    Error::input(format_args!("this is not a whole ONNX model ({:.200})", cause.to_string()))
}

/// What a field of [`proto`] holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Name,
    Numbers,
    Model,
    OperatorSet,
    Function,
    Graph,
    Node,
    Property,
    Attribute,
    Tensor,
    SparseTensor,
    ValueInfo,
    Type,
    TensorType,
    Shape,
    Dimension,
}

impl Kind {
    /// `None` for a field that takes no memory of its own.
    fn field(self, tag: u32) -> Option<Self> {
        Some(match (self, tag) {
            (Self::Model, 7) | (Self::Attribute, 6) => Self::Graph,
            (Self::Model, 8) => Self::OperatorSet,
            (Self::Model, 25) => Self::Function,
            (Self::Function, 7) | (Self::Graph, 1) => Self::Node,
            (Self::Function, 11) | (Self::Node, 5) => Self::Attribute,
            (Self::Graph | Self::Attribute, 5) | (Self::SparseTensor, 1) => Self::Tensor,
            (Self::Graph, 11..=13) => Self::ValueInfo,
            (Self::Graph, 15) | (Self::Attribute, 22) => Self::SparseTensor,
            (Self::Node, 9) => Self::Property,
            (Self::ValueInfo, 2) => Self::Type,
            (Self::Type, 1) => Self::TensorType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Shape, 1) => Self::Dimension,
            (Self::Attribute, 7 | 8) | (Self::Tensor, 1 | 4 | 5 | 7 | 10) | (Self::SparseTensor, 3) => {
                Self::Numbers
            }
            (Self::OperatorSet | Self::ValueInfo, 1)
            | (Self::Function, 1 | 4 | 5 | 10 | 13)
            | (Self::Node, 1..=4 | 7 | 8)
            | (Self::Attribute, 1 | 21)
            | (Self::Tensor, 8)
            | (Self::Dimension, 2) => Self::Name,
            _ => return None,
        })
    }

    /// The bytes that a field of this length takes when it is decoded, without the messages inside it.
    fn decoded_bytes(self, length: usize) -> usize {
        match self {
            Self::Name => size_of::<String>() + length,
            Self::Numbers => size_of::<i64>().saturating_mul(length.max(1)),
            Self::Function => size_of::<proto::Function>(),
            Self::Graph => size_of::<proto::Graph>(),
            Self::Node => size_of::<proto::Node>(),
            Self::Attribute => size_of::<proto::Attribute>(),
            Self::Tensor | Self::SparseTensor => size_of::<proto::SparseTensor>(),
            _ => size_of::<proto::Property>(),
        }
    }
}

#[derive(Default)]
struct Census {
    bytes: u64,
    nodes: usize,
}

impl Census {
    fn count(&mut self, message: Kind, mut bytes: &[u8], depth: usize) -> Result<(), Error> {
        Error::if_above_limit("the depth of nested messages", depth, DEEPEST_MESSAGE)?;
        while !bytes.is_empty() {
            let (tag, wire_type) = decode_key(&mut bytes).map_err(damaged)?;
            let mut contents = &[][..];
            if wire_type == WireType::LengthDelimited {
                let length = usize::try_from(decode_varint(&mut bytes).map_err(damaged)?).map_err(damaged)?;
                (contents, bytes) =
                    bytes.split_at_checked(length).ok_or_else(|| damaged("it is cut short"))?;
            } else {
                skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).map_err(damaged)?;
            }
            let is_list = message == Kind::Tensor && Tensor::LISTS.contains(&tag);
            let is_skipped = is_list && contents.len() as u64 > Tensor::MOST_LIST_BYTES;
            if let Some(field) = message.field(tag).filter(|_| !is_skipped) {
                self.add(field, contents, depth)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, field: Kind, contents: &[u8], depth: usize) -> Result<(), Error> {
        self.bytes = self.bytes.saturating_add(field.decoded_bytes(contents.len()) as u64);
        if self.bytes > MOST_DECODED_BYTES {
            let (what, found) = ("the model's size in memory, without its weights,", self.bytes);
            return Err(Error::limit(what, format_args!("{found} bytes or more"), "512 MiB"));
        }
        self.nodes += usize::from(field == Kind::Node);
        require_operators(self.nodes)?;
        match field {
            Kind::Numbers => Ok(()),
            Kind::Name => std::str::from_utf8(contents).map(drop).map_err(|_| {
                let start = contents[..contents.len().min(80)].escape_ascii();
                Error::input(format_args!("the name `{start}` is not UTF-8, as ONNX requires"))
            }),
            _ => self.count(field, contents, depth + 1),
        }
    }
}

/// Refuses a count that is still growing.
pub(super) fn require_operators(count: usize) -> Result<(), Error> {
    if count > Graph::MOST_OPERATORS {
        return Err(Error::limit(
            "the number of operators",
            format_args!("{count} or more"),
            Graph::MOST_OPERATORS,
        ));
    }
    Ok(())
}
