//! Block CSV, Matrix Market and transport files.

mod blocks;
mod matrix_market;
mod supernodes;

use std::path::Path;

pub(crate) use blocks::{histogram_csv, layout_csv};

use super::document;
use super::input::Input;
use super::source::Source;
use crate::Error;
use crate::critical_path::{Factor, GREATEST_SIZE, Transport};
use crate::models::Kind;

/// In the order that breaks ties.
const BUILT_IN_TRANSPORTS: [&str; 5] = ["two-sided", "fompi-put", "fompi-get", "nvshmem-put", "nvshmem-get"];
const USUAL_MAX_WIDTH: u32 = 128;

/// How a Matrix Market file becomes blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conversion {
    /// Whether the file is a matrix to factor, not the factor itself.
    pub(crate) factors: bool,
    pub(crate) max_width: Option<u32>,
}

pub(crate) fn read_factor(source: &Source, conversion: Conversion) -> Result<Factor, Error> {
    let max_width = conversion.max_width.unwrap_or(USUAL_MAX_WIDTH);
    if !(1..=GREATEST_SIZE).contains(&max_width) {
        return Err(Error::usage(format_args!(
            "--max-width must be from 1 to {GREATEST_SIZE}, not {max_width}"
        )));
    }
    source.parse(|text| {
        if source.extension() == "mtx" || matrix_market::has_banner(text) {
            let pattern = matrix_market::read(text, conversion.factors)?;
            Factor::new(supernodes::blocks(&pattern, conversion.factors, max_width)?)
        } else if conversion == Conversion::default() {
            blocks::read(text)
        } else {
            Err(Error::usage(
                "--factor and --max-width are for Matrix Market files; this file is already cut into blocks",
            ))
        }
    })
}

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

impl Factor {
    /// Reads a block CSV, or a Matrix Market file that holds a factor.
    ///
    /// # Errors
    /// With the file and the line at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_factor(&Source::read(path.as_ref())?, Conversion::default())
    }

    /// Reads a Matrix Market file and factors its pattern symbolically, in the file's order, into
    /// supernodes of at most `max_width` columns.
    ///
    /// # Errors
    /// With the file and the line at fault, or if the factor has too many blocks.
    pub fn of_matrix(path: impl AsRef<Path>, max_width: u32) -> Result<Self, Error> {
        read_factor(&Source::read(path.as_ref())?, Conversion { factors: true, max_width: Some(max_width) })
    }
}
