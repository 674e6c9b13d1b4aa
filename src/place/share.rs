//! The levels at which a network's tensors may share bytes, and the groups that share one offset.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which tensors of a network may share bytes. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Share {
    /// Every tensor has bytes of its own.
    #[default]
    None,
    /// The output of a reshape is its input.
    Views,
    /// An element-wise operator overwrites an input that nothing reads later.
    InPlace,
    /// A convolution, pooling or padding runs into its input; for .tflite, with --kernels reference.
    Overlap,
}

crate::names::display_as_in_json!(Share);

impl Share {
    pub(crate) const ALL: [Self; 4] = [Self::None, Self::Views, Self::InPlace, Self::Overlap];
}

/// Buffers joined into groups with one offset, operator by operator in the order of time.
pub(crate) struct Groups {
    /// By buffer, the first buffer of its group.
    leaders: Vec<usize>,
    /// By leader, the last time at which a member is read; `None` if one outlasts the operators.
    last_reads: Vec<Option<i64>>,
}

impl Groups {
    /// Each buffer alone.
    pub(crate) fn new(last_reads: Vec<Option<i64>>) -> Self {
        Self { leaders: (0..last_reads.len()).collect(), last_reads }
    }

    pub(crate) fn leader(&self, buffer: usize) -> usize {
        self.leaders[buffer]
    }

    /// Whether nothing needs the bytes of the buffer's group after the operator at this time.
    pub(crate) fn dies_at(&self, buffer: usize, time: i64) -> bool {
        self.last_reads[self.leaders[buffer]] == Some(time)
    }

    /// `output` has just been written, so it is still alone.
    pub(crate) fn join(&mut self, output: usize, input: usize) {
        let leader = self.leaders[input];
        self.leaders[output] = leader;
        let both = self.last_reads[leader].zip(self.last_reads[output]);
        self.last_reads[leader] = both.map(|(one, other)| one.max(other));
    }

    /// The buffers that are not the first of their group, each with that first.
    pub(crate) fn followers(&self) -> impl Iterator<Item = (usize, usize)> {
        self.leaders.iter().copied().enumerate().filter(|(buffer, leader)| buffer != leader)
    }
}
