//! Whole results of `plan`, kept compressed until the front is known.

use std::io::{self, Read};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::api::command::Json;

/// It serialises as the JSON that it holds.
#[derive(Clone, Debug)]
pub(super) struct Packed(Arc<[u8]>);

/// By a chip's plan, and then by workload.
pub(super) type Results = Vec<Vec<Packed>>;

impl Packed {
    pub(super) fn new(result: &dyn Json) -> io::Result<Self> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        result.write_json(&mut encoder)?;
        Ok(Self(encoder.finish()?.into()))
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut text = String::new();
        DeflateDecoder::new(&*self.0).read_to_string(&mut text).map_err(S::Error::custom)?;
        RawValue::from_string(text).map_err(S::Error::custom)?.serialize(to)
    }
}
