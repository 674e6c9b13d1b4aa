//! How an operand depends on the loops, and so how many of its elements a tile touches.

use std::ops::Range;

use itertools::Itertools;
use num_integer::Integer;
use num_rational::Ratio;

use super::fraction::Fraction;
use super::tile::{Dims, LinkId, Tile};
use super::unrolling::Share;
use crate::workload::{DimId, Layer, Relevance, Window};

/// The unrolled loops below some point, as far as they widen an operand's footprint.
#[derive(Clone)]
pub(crate) struct Spread {
    numerator: f64,
    denominator: f64,
    /// Positions and taps.
    windows: Vec<[Ratio<u64>; 2]>,
}

#[derive(Clone)]
pub(crate) struct SlidingWindow<'a> {
    window: &'a Window,
    /// Positions and taps.
    pub(crate) dims: [DimId; 2],
    /// The input's length.
    cap: u64,
    /// The stride and the dilation, each over their common divisor.
    steps: [u64; 2],
}

impl<'a> SlidingWindow<'a> {
    fn new(layer: &Layer, sizes: &Tile, window: &'a Window) -> Option<Self> {
        let dims = [layer.dim_id(&window.output)?, layer.dim_id(&window.filter)?];
        let [positions, taps] = dims.map(|dim| sizes.extent(dim));
        let [more_positions, more_taps] = dims.map(|dim| sizes.extent(dim) - layer.dims[dim.0].size);
        let growth = window
            .stride
            .saturating_mul(more_positions)
            .saturating_add(window.dilation.saturating_mul(more_taps));
        let [before, after] = window.padding;
        let cap = match window.extent {
            Some(extent) => extent.saturating_add(growth),
            None => window.span(positions, taps).saturating_sub(before).saturating_sub(after),
        };
        let common = window.stride.gcd(&window.dilation).max(1);
        Some(Self { window, dims, cap, steps: [window.stride / common, window.dilation / common] })
    }

    /// The span of fractional positions and taps.
    fn real_span(&self, [positions, taps]: [Fraction; 2]) -> Fraction {
        let [stride, dilation] = self.steps.map(u128::from);
        let apart = taps.numerator.min(stride.saturating_mul(taps.denominator));
        let overlapping =
            (taps.numerator - apart).saturating_mul(dilation).saturating_mul(positions.denominator);
        let denominator = positions.denominator * taps.denominator;
        let span = positions.numerator.saturating_mul(apart).saturating_add(overlapping);
        Fraction { numerator: span.min(denominator.saturating_mul(self.cap.into())), denominator }
    }
}

/// How an operand depends on the loops.
#[derive(Clone)]
pub(crate) struct Shape<'a> {
    pub(crate) relevant: Dims,
    pub(crate) irrelevant: Dims,
    pub(crate) windows: Vec<SlidingWindow<'a>>,
    pub(crate) links: Range<LinkId>,
    /// Bits of an element, final and partial. For an input they are equal.
    pub(crate) bits: [f64; 2],
}

impl<'a> Shape<'a> {
    /// Of the operand at `index`, in the layer padded to `sizes`. Its links are yet to be set.
    pub(crate) fn new(layer: &'a Layer, sizes: &Tile, index: usize) -> Self {
        let operand = &layer.operands[index];
        let dims = |relevance| {
            let chosen = layer.dims.iter().positions(|dim| layer.relevance(operand, &dim.name) == relevance);
            chosen.map(DimId).filter(|&dim| sizes.extent(dim) > 1).collect()
        };
        let final_bits = if index == Layer::OUTPUT { layer.final_output_bits } else { operand.bits };
        Self {
            relevant: dims(Relevance::Relevant),
            irrelevant: dims(Relevance::Irrelevant),
            windows: layer
                .windows_of(operand)
                .filter_map(|each| SlidingWindow::new(layer, sizes, each))
                .collect(),
            links: 0..0,
            bits: [final_bits.into(), operand.bits.into()],
        }
    }

    pub(crate) fn narrowest_bits(&self) -> f64 {
        self.bits[0].min(self.bits[1])
    }

    /// Elements. One division of exact products, so that the order of the loops cannot matter.
    pub(crate) fn footprint(&self, spread: &Spread, tile: &Tile) -> f64 {
        self.with_windows(self.without_windows(spread, tile), spread, tile) / spread.denominator
    }

    fn without_windows(&self, spread: &Spread, tile: &Tile) -> f64 {
        self.relevant.iter().fold(spread.numerator, |so_far, dim| so_far * tile.extent(dim) as f64)
    }

    /// `elements` times the input that each window spans.
    pub(crate) fn with_windows(&self, mut elements: f64, spread: &Spread, tile: &Tile) -> f64 {
        for (sliding, unrolled) in self.windows.iter().zip(&spread.windows) {
            let [positions, taps] = [0, 1].map(|side| {
                let length = tile.extent(sliding.dims[side]) * unrolled[side].numer();
                let parts = *unrolled[side].denom();
                if parts == 1 { length } else { length / parts }
            });
            elements *= sliding.window.span(positions, taps).min(sliding.cap) as f64;
        }
        elements
    }

    /// The footprint with nothing rounded, not even the positions and taps of a window.
    pub(crate) fn real_footprint(&self, spread: &Spread, tile: &Tile) -> Fraction {
        let plain: u64 = self.relevant.iter().map(|dim| tile.extent(dim)).product();
        let mut elements = Fraction {
            numerator: u128::from(plain) * u128::from(spread.numerator as u64),
            denominator: (spread.denominator as u64).into(),
        };
        for (sliding, unrolled) in self.windows.iter().zip(&spread.windows) {
            let lengths = [0, 1].map(|side| Fraction {
                numerator: (tile.extent(sliding.dims[side]) * unrolled[side].numer()).into(),
                denominator: (*unrolled[side].denom()).into(),
            });
            elements = elements.times(sliding.real_span(lengths));
        }
        elements
    }

    /// The elements of `tile` without the halos of its windows, under a whole unrolling. However
    /// the tile is divided, its parts hold as many together, and a larger layer's tile holds more.
    pub(crate) fn footprint_without_halos(&self, spread: &Spread, tile: &Tile) -> f64 {
        let mut elements = self.without_windows(spread, tile);
        for (sliding, unrolled) in self.windows.iter().zip(&spread.windows) {
            let [positions, taps] =
                [0, 1].map(|side| tile.extent(sliding.dims[side]) * unrolled[side].to_integer());
            elements *= positions.saturating_mul(taps.min(sliding.steps[0])).min(sliding.cap) as f64;
        }
        elements
    }

    pub(crate) fn spread<'s>(&self, shares: impl Iterator<Item = &'s Share> + Clone) -> Spread {
        let unrolled = |dim| {
            shares.clone().filter(|share| share.dim == dim).map(|share| share.size).product::<Ratio<u64>>()
        };
        let relevant =
            || shares.clone().filter(|share| self.relevant.contains(share.dim)).map(|share| share.size);
        Spread {
            numerator: relevant().map(|size| *size.numer() as f64).product(),
            denominator: relevant().map(|size| *size.denom() as f64).product(),
            windows: self.windows.iter().map(|sliding| sliding.dims.map(unrolled)).collect(),
        }
    }
}
