//! What is known of a tensor before the network runs: its type, its shape and, if it is a small
//! constant, its contents.

use std::fmt;

use super::proto;
use crate::Error;

/// Enough for the shapes, pads and split sizes that shape arithmetic works on.
const MOST_FOLDED_ELEMENTS: u64 = 256;
const MOST_AXES: usize = 32;
const MOST_ELEMENTS: u64 = 1 << 48;

/// A `TensorProto.DataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Element(pub(super) i32);

impl Element {
    pub(super) const FLOAT: Self = Self(1);
    pub(super) const UINT8: Self = Self(2);
    pub(super) const INT32: Self = Self(6);
    pub(super) const INT64: Self = Self(7);
    pub(super) const BOOL: Self = Self(9);
    const DOUBLE: Self = Self(11);

    /// `None` for strings and for types that are not known here.
    pub(super) fn bits(self) -> Option<u32> {
        Some(match self.0 {
            25 | 26 => 2,
            21..=23 => 4,
            27 | 28 => 6,
            2 | 3 | 9 | 17..=20 | 24 => 8,
            4 | 5 | 10 | 16 => 16,
            1 | 6 | 12 => 32,
            7 | 11 | 13 | 14 => 64,
            15 => 128,
            _ => return None,
        })
    }

    /// The number as this type holds it. `None` for the types whose arithmetic is not followed.
    fn rounded(self, number: f64) -> Option<f64> {
        match self {
            Self::BOOL => Some(f64::from(number != 0.0)),
            Self::INT32 | Self::INT64 => number.is_finite().then(|| number.trunc()),
            Self::FLOAT => Some(f64::from(number as f32)),
            Self::DOUBLE => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: &str = "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double \
            uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz \
            uint4 int4 float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2";
        match usize::try_from(self.0).ok().and_then(|code| NAMES.split(' ').nth(code)) {
            Some(name) => f.write_str(name),
            None => write!(f, "of type {}", self.0),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub(super) element: Element,
    pub(super) shape: Vec<u64>,
    /// In row-major order. Doubles hold every length exactly.
    data: Option<Vec<f64>>,
}

/// A computed length, which must not be negative.
pub(super) fn length(value: i128) -> Result<u64, Error> {
    match u64::try_from(value) {
        Ok(length @ ..=MOST_ELEMENTS) => Ok(length),
        _ if value < 0 => Err(Error::input(format_args!("an axis would have the length {value}"))),
        _ => Err(Error::limit("the length of an axis", value, "2^48")),
    }
}

pub(super) fn lengths(values: impl IntoIterator<Item = i128>) -> Result<Vec<u64>, Error> {
    values.into_iter().map(length).collect()
}

pub(super) fn product(lengths: &[u64]) -> u64 {
    lengths.iter().copied().fold(1, u64::saturating_mul)
}

impl Value {
    pub(super) fn new(element: Element, shape: impl Into<Vec<u64>>) -> Self {
        Self { element, shape: shape.into(), data: None }
    }

    /// A list of numbers.
    pub(super) fn list(element: Element, numbers: Vec<f64>) -> Self {
        Self::new(element, [numbers.len() as u64]).filled(|index| Some(numbers[index[0] as usize]))
    }

    /// The same tensor of one element, holding this number whatever its type.
    pub(super) fn holding(&self, number: f64) -> Self {
        let number = if self.element == Element::BOOL { f64::from(number != 0.0) } else { number };
        Self { data: Some(vec![number]), ..self.like(&*self.shape) }
    }

    /// Only the dense shape matters.
    pub(super) fn of_sparse(tensor: &proto::SparseTensor) -> Result<Self, Error> {
        let element = tensor.values.as_ref().map_or(0, |values| values.0.data_type);
        Self::new(Element(element), lengths(tensor.dims.iter().map(|&length| length.into()))?).within_limits()
    }

    pub(super) fn of_tensor(proto::Tensor(tensor): &proto::Tensor) -> Result<Self, Error> {
        let shape = lengths(tensor.dims.iter().map(|&length| length.into()))?;
        let value = Self::new(Element(tensor.data_type), shape).within_limits()?;
        let count = value.elements();
        let data = (count <= MOST_FOLDED_ELEMENTS).then(|| contents(tensor)).flatten();
        Ok(Self { data: data.filter(|data| data.len() as u64 == count), ..value })
    }

    pub(super) fn within_limits(self) -> Result<Self, Error> {
        Error::if_above_limit("the number of a tensor's axes", self.rank(), MOST_AXES)?;
        // An empty tensor's other axes are multiplied too, when it is flattened.
        let extent = self.shape.iter().map(|&length| length.max(1)).fold(1, u64::saturating_mul);
        if extent > MOST_ELEMENTS {
            return Err(Error::limit(
                "the size of a tensor",
                format_args!("{:?}", self.shape),
                "2^48 elements",
            ));
        }
        Ok(self)
    }

    pub(super) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(super) fn elements(&self) -> u64 {
        product(&self.shape)
    }

    pub(super) fn data(&self) -> Option<&[f64]> {
        self.data.as_deref()
    }

    /// The contents, if they are one known number.
    pub(super) fn number(&self) -> Option<f64> {
        self.data().filter(|data| data.len() == 1).map(|data| data[0])
    }

    /// The same element type in another shape, with unknown contents.
    pub(super) fn like(&self, shape: impl Into<Vec<u64>>) -> Self {
        Self::new(self.element, shape)
    }

    /// The same contents in another shape of as many elements.
    pub(super) fn reshaped(&self, shape: Vec<u64>) -> Self {
        Self { shape, ..self.clone() }
    }

    /// The element at an index of any shape that this one broadcasts to.
    pub(super) fn at(&self, index: &[u64]) -> Option<f64> {
        let own = index.get(index.len().checked_sub(self.rank())?..)?;
        let step = |flat: u64, (&length, &at): (&u64, &u64)| flat * length + if length == 1 { 0 } else { at };
        self.data.as_ref()?.get(self.shape.iter().zip(own).fold(0, step) as usize).copied()
    }

    /// With the contents that `element_at` gives, if the tensor is small and all of them are known.
    pub(super) fn filled(self, element_at: impl Fn(&[u64]) -> Option<f64>) -> Self {
        if self.elements() > MOST_FOLDED_ELEMENTS {
            return self;
        }
        let mut index = vec![0; self.rank()];
        let element = |mut flat: u64| {
            for (at, length) in index.iter_mut().zip(&self.shape).rev() {
                (flat, *at) = (flat / length, flat % length);
            }
            self.element.rounded(element_at(&index)?)
        };
        Self { data: (0..self.elements()).map(element).collect(), ..self }
    }
}

fn contents(tensor: &proto::TensorFields) -> Option<Vec<f64>> {
    fn decoded<T: Copy, const N: usize>(
        listed: &[T],
        raw: &[u8],
        from_bytes: fn([u8; N]) -> T,
        widened: fn(T) -> f64,
    ) -> Vec<f64> {
        let raw = raw.as_chunks().0.iter().map(|&bytes| from_bytes(bytes));
        listed.iter().copied().chain(raw).take(MOST_FOLDED_ELEMENTS as usize + 1).map(widened).collect()
    }
    let raw = &tensor.raw_data[..];
    Some(match Element(tensor.data_type) {
        Element::FLOAT => decoded(&tensor.float_data, raw, f32::from_le_bytes, f64::from),
        Element::DOUBLE => decoded(&tensor.double_data, raw, f64::from_le_bytes, f64::from),
        Element::INT32 => decoded(&tensor.int32_data, raw, i32::from_le_bytes, f64::from),
        Element::INT64 => decoded(&tensor.int64_data, raw, i64::from_le_bytes, |whole| whole as f64),
        Element::BOOL => decoded(&tensor.int32_data, raw, |[byte]| byte.into(), f64::from),
        _ => return None,
    })
}
