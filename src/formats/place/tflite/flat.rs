//! A FlatBuffers reader that checks every access, for the few tables that are needed.
//!
//! `planus` would need TensorFlow's schema in the repository, or code generated from it, and its
//! readers hide where a table lies. `rewrite` needs those positions: it keeps the old file whole, so
//! fields that no schema of ours knows survive, which unpacking and packing again would drop.

use crate::Error;

fn damaged() -> Error {
    Error::input("the model is cut short or damaged: a reference points outside the file")
}

fn read<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Error> {
    bytes.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or_else(damaged)
}

/// Where the reference stored at `at` points.
fn follow(bytes: &[u8], at: usize) -> Result<usize, Error> {
    let target = at.checked_add(u32::from_le_bytes(read(bytes, at)?) as usize);
    target.filter(|&target| target < bytes.len()).ok_or_else(damaged)
}

#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    bytes: &'a [u8],
    pub(super) position: usize,
    /// The offset of each slot's field, or 0 for none.
    slots: &'a [[u8; 2]],
}

impl<'a> Table<'a> {
    pub(super) fn root(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::behind(bytes, 0)
    }

    fn behind(bytes: &'a [u8], reference: usize) -> Result<Self, Error> {
        let position = follow(bytes, reference)?;
        let back = i32::from_le_bytes(read(bytes, position)?);
        let vtable = position.checked_add_signed(-(back as isize)).ok_or_else(damaged)?;
        let length = u16::from_le_bytes(read(bytes, vtable)?).into();
        let slots = bytes[vtable..].get(4..length).ok_or_else(damaged)?.as_chunks().0;
        Ok(Self { bytes, position, slots })
    }

    /// The slots that have a field.
    pub(super) fn filled_slots(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&slot| self.field(slot).is_some())
    }

    fn field(&self, slot: usize) -> Option<usize> {
        let offset = usize::from(u16::from_le_bytes(*self.slots.get(slot)?));
        (offset > 0).then_some(self.position + offset)
    }

    /// The bytes of a number, which is 0 if absent.
    pub(super) fn scalar<const N: usize>(&self, slot: usize) -> Result<[u8; N], Error> {
        self.field(slot).map_or(Ok([0; N]), |at| read(self.bytes, at))
    }

    pub(super) fn index(&self, slot: usize) -> Result<usize, Error> {
        self.scalar(slot).map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    pub(super) fn integer(&self, slot: usize, default: i32) -> Result<i32, Error> {
        self.field(slot).map_or(Ok(default), |at| read(self.bytes, at).map(i32::from_le_bytes))
    }

    pub(super) fn long(&self, slot: usize) -> Result<u64, Error> {
        self.scalar(slot).map(u64::from_le_bytes)
    }

    /// Whether a field of one byte is not 0.
    pub(super) fn is_set(&self, slot: usize) -> Result<bool, Error> {
        Ok(self.scalar(slot)? != [0])
    }

    /// Where the table, vector or string in this slot starts.
    pub(super) fn target(&self, slot: usize) -> Result<Option<usize>, Error> {
        self.field(slot).map(|at| follow(self.bytes, at)).transpose()
    }

    pub(super) fn table(&self, slot: usize) -> Result<Option<Self>, Error> {
        self.field(slot).map(|at| Self::behind(self.bytes, at)).transpose()
    }

    /// A vector's position and contents. An absent one is empty.
    fn vector<const N: usize>(&self, slot: usize) -> Result<(usize, &'a [[u8; N]]), Error> {
        let Some(start) = self.target(slot)? else {
            return Ok((0, &[]));
        };
        let length = u32::from_le_bytes(read(self.bytes, start)?) as usize;
        Ok((start + 4, self.bytes[start + 4..].as_chunks().0.get(..length).ok_or_else(damaged)?))
    }

    pub(super) fn data(&self, slot: usize) -> Result<&'a [u8], Error> {
        Ok(self.vector::<1>(slot)?.1.as_flattened())
    }

    pub(super) fn integers(
        &self,
        slot: usize,
    ) -> Result<impl ExactSizeIterator<Item = i32> + use<'a>, Error> {
        Ok(self.vector(slot)?.1.iter().map(|&bytes| i32::from_le_bytes(bytes)))
    }

    pub(super) fn tables(&self, slot: usize) -> Result<Tables<'a>, Error> {
        let (start, references) = self.vector::<4>(slot)?;
        Ok(Tables { bytes: self.bytes, start, length: references.len() })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    bytes: &'a [u8],
    start: usize,
    length: usize,
}

impl<'a> Tables<'a> {
    pub(super) fn len(&self) -> usize {
        self.length
    }

    /// `what` names the kind of table for the error.
    pub(super) fn get(&self, index: usize, what: &str) -> Result<Table<'a>, Error> {
        if index >= self.length {
            return Err(Error::input(format_args!("there is no {what} {index}; the model is damaged")));
        }
        Table::behind(self.bytes, self.start + 4 * index)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Result<Table<'a>, Error>> {
        (0..self.length).map(move |index| Table::behind(self.bytes, self.start + 4 * index))
    }
}
