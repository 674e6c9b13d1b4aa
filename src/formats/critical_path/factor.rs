//! From a file of blocks or a sparse matrix to a factor.

use std::path::Path;

use super::ordering::Permutation;
use super::pattern::{Matrix, Pattern};
use super::supernodes::{self, Elimination};
use super::{archive, blocks, harwell_boeing, matrix_market};
use crate::Error;
use crate::critical_path::{Factor, GREATEST_SIZE, Solve};
use crate::formats::source::{Source, extension_of};

const USUAL_MAX_WIDTH: u32 = 128;
/// Another order is worth pricing if the chosen one's factor has this many times its entries.
const FAR_MORE_FILL: f64 = 1.5;

/// The order in which a matrix is factored.
pub(crate) enum Order {
    /// The file's own.
    Natural,
    MinimumDegree,
    /// That of a permutation file, or its inverse.
    Given {
        file: Source,
        is_inverse: bool,
    },
}

/// How a matrix becomes blocks.
#[derive(Default)]
pub(crate) struct Conversion {
    /// `None` if the file is the factor itself.
    pub(crate) order: Option<Order>,
    pub(crate) max_width: Option<u32>,
    /// `None` leaves it to the file's triangle.
    pub(crate) solve: Option<Solve>,
    /// Whether to look for orders with far less fill.
    pub(crate) seeks_rivals: bool,
}

/// The factor under an order that was not chosen, and how to ask for that order.
pub(crate) type Rival = (Factor, &'static str);

/// The file's name without its folders and extensions.
pub(crate) fn title(source: &Source) -> String {
    Path::new(archive::inner_name(source.name()))
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(crate) fn read_factor(source: Source, conversion: Conversion) -> Result<(Factor, Vec<Rival>), Error> {
    let max_width = conversion.max_width.unwrap_or(USUAL_MAX_WIDTH);
    if !(1..=GREATEST_SIZE).contains(&max_width) {
        return Err(Error::usage(format_args!(
            "--max-width must be from 1 to {GREATEST_SIZE}, not {max_width}"
        )));
    }
    let source = archive::unpacked(source)?;
    let name = source.name().to_string();
    let Some(matrix) = source.parse(|text| read_matrix(text, &name))? else {
        if conversion.order.is_some() || conversion.max_width.is_some() {
            let fault = "--factor, --ordering, --permutation and --max-width are for Matrix Market and Harwell-Boeing files; this file is already cut into blocks";
            return Err(Error::usage(fault).in_file(name));
        }
        return Ok((source.parse(blocks::read)?, Vec::new()));
    };
    drop(source);
    let read = match &conversion.order {
        Some(order) => factored(&matrix.into_symmetric(), order, max_width, conversion.seeks_rivals),
        None => {
            let (pattern, origin) = matrix.into_factor(conversion.solve);
            Factor::new(supernodes::given_blocks(&pattern, max_width))
                .map(|factor| (factor.with_origin(origin), Vec::new()))
        }
    };
    read.map_err(|error| error.in_file(name))
}

/// `None` if the text is in no format of matrices.
fn read_matrix(text: &str, name: &str) -> Result<Option<Matrix>, Error> {
    if matrix_market::has_banner(text) {
        return matrix_market::read(text).map(Some);
    }
    if let Some(lines_above) = harwell_boeing::lines_above(text) {
        return harwell_boeing::read(text, lines_above).map(Some);
    }
    match extension_of(archive::inner_name(name)).as_str() {
        "mtx" => matrix_market::read(text).map(Some),
        "hb" | "rb" | "rua" | "rsa" | "cua" | "csa" | "psa" | "pua" => Err(Error::input(
            "a Harwell-Boeing or Rutherford-Boeing matrix has a type such as `RUA` on its third line, and formats such as `(16I5)` on its fourth",
        )),
        _ => Ok(None),
    }
}

fn factored(
    pattern: &Pattern,
    order: &Order,
    max_width: u32,
    seeks_rivals: bool,
) -> Result<(Factor, Vec<Rival>), Error> {
    let permutation = match order {
        Order::Natural => None,
        Order::MinimumDegree => Some(Permutation::minimum_degree(pattern)?),
        Order::Given { file, is_inverse } => {
            let listed = file.parse(|text| Permutation::read(text, pattern.order))?;
            Some(if *is_inverse { listed.inverse() } else { listed })
        }
    };
    let permuted = permutation.as_ref().map(|permutation| permutation.apply(pattern));
    let elimination = Elimination::new(permuted.as_ref().unwrap_or(pattern));
    let worthwhile_entries = (elimination.entry_count() as f64 / FAR_MORE_FILL) as u64;
    let factor = Factor::new(elimination.blocks(max_width)?)?;

    // No order has fewer entries than the matrix itself.
    let may_gain = (pattern.entries.len() + pattern.order) as u64 <= worthwhile_entries;
    let mut others = Vec::new();
    if seeks_rivals && may_gain && !matches!(order, Order::MinimumDegree) {
        others.push((Permutation::minimum_degree(pattern)?, "--ordering amd"));
        if let (Some(given), Order::Given { is_inverse, .. }) = (permutation, order) {
            let flag = if *is_inverse {
                "the permutation without --inverse"
            } else {
                "the permutation with --inverse"
            };
            others.push((given.inverse(), flag));
        }
    }
    let rival = |(permutation, flag): (Permutation, &'static str)| {
        let permuted = permutation.apply(pattern);
        let elimination =
            Some(Elimination::new(&permuted)).filter(|other| other.entry_count() <= worthwhile_entries)?;
        Some((Factor::new(elimination.blocks(max_width).ok()?).ok()?, flag))
    };
    Ok((factor, others.into_iter().filter_map(rival).collect()))
}

impl Factor {
    /// Reads a block CSV, or a Matrix Market, Harwell-Boeing or Rutherford-Boeing file that holds a
    /// factor. It may be gzipped. An upper factor is transposed, and priced by its backward solve.
    ///
    /// # Errors
    /// With the file and the line at fault.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(read_factor(Source::read(path.as_ref())?, Conversion::default())?.0)
    }

    /// Reads a matrix and factors its pattern symbolically, in the file's order, into supernodes of at
    /// most `max_width` columns.
    ///
    /// # Errors
    /// With the file and the line at fault, or if the factor has too many blocks.
    pub fn of_matrix(path: impl AsRef<Path>, max_width: u32) -> Result<Self, Error> {
        Self::factored(path.as_ref(), Order::Natural, max_width)
    }

    /// As [`Self::of_matrix`], in an approximate minimum degree order.
    ///
    /// # Errors
    /// With the file and the line at fault, or if the factor has too many blocks.
    pub fn of_reordered_matrix(path: impl AsRef<Path>, max_width: u32) -> Result<Self, Error> {
        Self::factored(path.as_ref(), Order::MinimumDegree, max_width)
    }

    fn factored(path: &Path, order: Order, max_width: u32) -> Result<Self, Error> {
        let conversion =
            Conversion { order: Some(order), max_width: Some(max_width), ..Conversion::default() };
        Ok(read_factor(Source::read(path)?, conversion)?.0)
    }
}
