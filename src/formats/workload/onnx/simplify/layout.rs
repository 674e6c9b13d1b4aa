//! Where the elements of a reshaped, transposed or repeated tensor lie in the one that it was made from.

use itertools::Itertools;

use super::super::program::Rearrangement;

/// A run of indices that is one factor of an axis.
#[derive(Clone, Copy)]
struct Part {
    length: u64,
    /// The axis of the source that it moves along. `None` if it only repeats elements.
    source: Option<usize>,
}

/// By axis, its parts from the outermost on. None has the length 1.
#[derive(Clone)]
pub(super) struct Layout(Vec<Vec<Part>>);

impl Layout {
    /// Of the source itself.
    pub(super) fn of(shape: &[u64]) -> Self {
        let part = |(axis, &length): (usize, &u64)| Part { length, source: Some(axis) };
        let parts = shape.iter().enumerate().map(part);
        Self(parts.map(|part| if part.length == 1 { Vec::new() } else { vec![part] }).collect())
    }

    /// `None` if the new axes cut across the parts.
    pub(super) fn after(&self, rearrangement: &Rearrangement, shape: &[u64]) -> Option<Self> {
        match rearrangement {
            Rearrangement::Scale => Some(self.clone()),
            Rearrangement::Transpose(order) => {
                order.iter().map(|&axis| self.0.get(axis).cloned()).collect::<Option<_>>().map(Self)
            }
            Rearrangement::Repeat => self.repeated(shape),
            Rearrangement::Reshape => self.reshaped(shape),
        }
    }

    fn repeated(&self, shape: &[u64]) -> Option<Self> {
        let added = vec![Vec::new(); shape.len().checked_sub(self.0.len())?];
        let axis = |(parts, &length): (&Vec<Part>, &u64)| {
            let copies = length.checked_div(parts.iter().map(|part| part.length).product())?;
            let repeat = (copies > 1).then_some(Part { length: copies, source: None });
            Some(repeat.into_iter().chain(parts.iter().copied()).collect())
        };
        added.iter().chain(&self.0).zip(shape).map(axis).collect::<Option<_>>().map(Self)
    }

    fn reshaped(&self, shape: &[u64]) -> Option<Self> {
        let mut left = self.0.iter().flatten().rev().copied().collect_vec();
        let mut axes = Vec::new();
        for &length in shape {
            let (mut parts, mut open) = (Vec::new(), length);
            while open > 1 {
                let part = left.pop()?;
                let taken = part.length.min(open);
                if taken == 0 || !open.is_multiple_of(taken) || !part.length.is_multiple_of(taken) {
                    return None;
                }
                left.extend((part.length > taken).then(|| Part { length: part.length / taken, ..part }));
                parts.push(Part { length: taken, ..part });
                open /= taken;
            }
            axes.push(parts);
        }
        Some(Self(axes))
    }

    /// By axis, how often it repeats each element of the source.
    pub(super) fn copies(&self) -> Vec<u64> {
        let copies = |parts: &Vec<Part>| {
            parts.iter().filter(|part| part.source.is_none()).map(|part| part.length).product()
        };
        self.0.iter().map(copies).collect()
    }

    /// The axis that is this one of the source and nothing else, apart from repeats.
    pub(super) fn axis_of(&self, source: usize) -> Option<usize> {
        let holders = self.0.iter().positions(|parts| parts.iter().any(|part| part.source == Some(source)));
        let is_pure =
            |&axis: &usize| self.0[axis].iter().all(|part| part.source.is_none_or(|own| own == source));
        holders.exactly_one().ok().filter(is_pure)
    }
}
