//! Files of blocks, sparse matrices, permutations and transports.

mod archive;
mod blocks;
mod factor;
mod harwell_boeing;
mod matrix_market;
mod ordering;
mod pattern;
mod supernodes;

use std::path::Path;

pub(crate) use blocks::{histogram_csv, layout_csv};
pub(crate) use factor::{Conversion, Order, read_factor, title};

use super::document;
use super::input::Input;
use super::source::Source;
use crate::Error;
use crate::critical_path::Transport;
use crate::models::Kind;

/// In the order that breaks ties.
const BUILT_IN_TRANSPORTS: [&str; 5] = ["two-sided", "fompi-put", "fompi-get", "nvshmem-put", "nvshmem-get"];

fn read_transport(source: &Source) -> Result<Transport, Error> {
    source.parse(|text| {
        let mut transport: Transport = document::yaml(text)?;
        if transport.name.trim().is_empty() {
            transport.name = source.stem();
        }
        transport.validate().map(|()| transport)
    })
}

/// The named transports, each once, with the built-in ones first. Without names, all of those.
pub(crate) fn read_transports(names: &[Input]) -> Result<Vec<Transport>, Error> {
    if names.is_empty() {
        return Ok(Transport::built_in());
    }
    let mut transports = Vec::new();
    for name in names {
        let transport = read_transport(&name.open_as(Kind::Transport)?)?;
        if !transports.contains(&transport) {
            transports.push(transport);
        }
    }
    let place = |transport: &Transport| {
        BUILT_IN_TRANSPORTS.iter().take_while(|&&name| name != transport.name).count()
    };
    transports.sort_by_key(place);
    Ok(transports)
}

impl Transport {
    /// Reads a YAML or JSON file or, if there is none, the built-in transport of that name.
    ///
    /// # Errors
    /// With the file and the line or field at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_transport(&Source::named(Kind::Transport, path.as_ref())?)
    }

    /// The five transports of the published model.
    pub fn built_in() -> Vec<Self> {
        let read = |name| read_transport(&Source::built_in(Kind::Transport, name)?);
        BUILT_IN_TRANSPORTS.into_iter().flat_map(read).collect()
    }
}
