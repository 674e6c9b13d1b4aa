//! The splits that the rules and the pins allow for each dimension, and why a pin allows none.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::cost::{FieldSplit, Share, Variant};
use super::limits::MOST_FIELD_SPLITS;
use super::plan::{ChannelSplit, Constraints, pin_at};
use crate::Error;

/// The splits of `grains` that leave no part empty, in ascending order.
fn minimal_splits(grains: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(1), move |&parts| match grains.div_ceil(parts) {
        1 => None,
        fullest => Some(grains.div_ceil(fullest - 1)),
    })
}

/// One variant's allowed splits, dimension by dimension, each in ascending order of tiles.
pub(crate) struct Splits {
    pub(crate) groups: Vec<Share>,
    batch: Vec<u64>,
    field: Vec<Vec<u64>>,
    kernel: Vec<Vec<u64>>,
    pub(crate) input: Vec<Share>,
    pub(crate) output: Vec<Share>,
    tiles: u64,
}

impl Splits {
    /// Fails if the pins leave the variant no plan.
    pub(crate) fn new(variant: &Variant, pins: &Constraints, tiles: u64) -> Result<Self, Error> {
        let layer = &variant.layer;
        let rank = layer.field.len();
        let groups = parallel_splits("convGroupSplit", variant.group_grains(), pins.conv_group_split, tiles)?;
        let (mut field, mut kernel) = (Vec::new(), Vec::new());
        for (index, dimension) in layer.field.iter().enumerate() {
            let pin = pin_at(&pins.field_split, index);
            field.push(parallel_splits(&format!("fieldSplit[{index}]"), dimension.output, pin, tiles)?);
            let (name, pin) = (format!("kernelSplit[{index}]"), pin_at(&pins.kernel_split, index));
            kernel.push(match pin {
                _ if index + 1 < rank => parallel_splits(&name, dimension.kernel, pin, tiles)?,
                None | Some(1) => vec![1],
                Some(_) => {
                    return Err(Error::input("the innermost kernel dimension is never split").in_field(name));
                }
            });
        }
        let splits = Self {
            groups: groups.into_iter().map(|parts| Share::of_groups(variant.group_grains(), parts)).collect(),
            batch: parallel_splits("batchSplit", layer.batch, pins.batch_split, tiles)?,
            field,
            kernel,
            input: channel_splits("inChanSplit", variant.in_grains(), pins.in_chan_split, tiles)?,
            output: channel_splits("outChanSplit", variant.out_grains(), pins.out_chan_split, tiles)?,
            tiles,
        };
        match splits.least_tiles() {
            None => Err(Error::input(
                "the pins need serial splits of both the input and the output channels; only one is possible",
            )),
            Some(least) if least > tiles => {
                Err(Error::input(format_args!("the pins need {least} tiles, and there are {tiles}")))
            }
            Some(_) => Ok(splits),
        }
    }

    fn least_tiles(&self) -> Option<u64> {
        let least_unlooped = |shares: &[Share]| Some(shares.iter().find(|share| share.serial == 1)?.parallel);
        let channels = [
            least_unlooped(&self.input).map(|tiles| tiles * self.output[0].parallel),
            least_unlooped(&self.output).map(|tiles| tiles * self.input[0].parallel),
        ];
        let others = self.field.iter().chain(&self.kernel).chain([&self.batch]).map(|splits| splits[0]);
        let channels = channels.into_iter().flatten().min()?;
        Some(others.fold(channels.saturating_mul(self.groups[0].parallel), u64::saturating_mul))
    }

    /// Visits the splits of the batch, the field and the kernel that fit the tiles, until `visit` breaks.
    pub(crate) fn visit_field_splits(
        &self,
        mut visit: impl FnMut(FieldSplit) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.batch.iter().try_for_each(|&batch| {
            self.extend(FieldSplit { batch, ..FieldSplit::NONE }, 0, self.tiles / batch, &mut visit)
        })
    }

    fn extend(
        &self,
        mut split: FieldSplit,
        dimension: usize,
        tiles: u64,
        visit: &mut impl FnMut(FieldSplit) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if dimension == self.field.len() {
            return visit(split);
        }
        for &kernel in self.kernel[dimension].iter().take_while(|&&parts| parts <= tiles) {
            for &field in self.field[dimension].iter().take_while(|&&parts| parts * kernel <= tiles) {
                (split.field[dimension], split.kernel[dimension]) = (field, kernel);
                self.extend(split, dimension + 1, tiles / (field * kernel), visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn require_few_field_splits(&self) -> Result<(), Error> {
        let choices = self.field.iter().chain(&self.kernel).chain([&self.batch]).map(Vec::len);
        if choices.fold(1, usize::saturating_mul) <= MOST_FIELD_SPLITS {
            return Ok(());
        }
        let mut count = 0;
        let counted = self.visit_field_splits(|_| {
            count += 1;
            if count > MOST_FIELD_SPLITS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if counted.is_break() {
            let what =
                "the number of ways to split the batch, the field and the kernel (pin one to lower it)";
            return Err(Error::limit(what, format_args!("{count} or more"), MOST_FIELD_SPLITS));
        }
        Ok(())
    }
}

/// The minimal splits on either side of `parts`, for a message.
fn nearest_splits(grains: u64, parts: u64) -> String {
    let below = minimal_splits(grains).take_while(|&split| split < parts).last();
    below.into_iter().chain(minimal_splits(grains).find(|&split| split > parts)).join(" or ")
}

fn parallel_splits(name: &str, size: u64, pin: Option<u64>, tiles: u64) -> Result<Vec<u64>, Error> {
    let within_tiles = minimal_splits(size).take_while(|&parts| parts <= tiles);
    let splits: Vec<u64> = within_tiles.filter(|&parts| pin.is_none_or(|pin| pin == parts)).collect();
    let fault = match pin {
        Some(pin) if pin > tiles => format!("{pin} parts need more than the {tiles} tiles"),
        Some(pin) if splits.is_empty() => {
            format!("{pin} is not a minimal split of {size}; use {}", nearest_splits(size, pin))
        }
        _ => return Ok(splits),
    };
    Err(Error::input(fault).in_field(name))
}

/// The rule of minimal splits applies to the product of the parallel and the serial split.
fn channel_splits(
    name: &str,
    grains: u64,
    pins: ChannelSplit<Option<u64>>,
    tiles: u64,
) -> Result<Vec<Share>, Error> {
    let is_allowed = |parts: u64, pin: Option<u64>| parts <= tiles && pin.is_none_or(|pin| pin == parts);
    let mut shares = Vec::new();
    for parts in minimal_splits(grains).take_while(|&parts| parts <= tiles * tiles) {
        let smaller_factors = parts.div_ceil(tiles)..=parts.isqrt();
        for smaller in smaller_factors.filter(|&factor| parts.is_multiple_of(factor)) {
            let orders = [(smaller, parts / smaller), (parts / smaller, smaller)].into_iter().dedup();
            let allowed = orders.filter(|&(a, b)| is_allowed(a, pins.parallel) && is_allowed(b, pins.serial));
            shares.extend(
                allowed.map(|(parallel, serial)| Share::new(grains, ChannelSplit { parallel, serial })),
            );
        }
    }
    if !shares.is_empty() {
        shares.sort_unstable_by_key(|share| (share.parallel, share.serial));
        return Ok(shares);
    }
    let pinned = [("parallel", pins.parallel), ("serial", pins.serial)];
    let pinned = pinned.iter().filter_map(|&(kind, pin)| Some(format!("{kind} {}", pin?))).join(" with ");
    let (parallel, serial) = (pins.parallel.unwrap_or(1), pins.serial.unwrap_or(1));
    let fault = if parallel.max(serial) > tiles {
        format!("{pinned} is above the {tiles} tiles, which limit both kinds of split")
    } else {
        let nearest = nearest_splits(grains, parallel * serial);
        format!(
            "{pinned} gives no minimal split of {grains} grains of channels; parallel times serial can be {nearest}"
        )
    };
    Err(Error::input(fault).in_field(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_minimal_splits_are_those_with_no_empty_part() {
        for grains in 1..300_u64 {
            let by_rule = (1..=grains).filter(|&parts| (parts - 1) * grains.div_ceil(parts) < grains);
            assert!(minimal_splits(grains).eq(by_rule), "{grains}");
        }
    }
}
