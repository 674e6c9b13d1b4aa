//! How the partial sums of several tiles are added up in stages.

use num_integer::Roots;
use num_rational::Ratio;

const LEAST_DEPTH_FOR_TWO_STAGES: u64 = 16;
const LEAST_DEPTH_FOR_THREE_STAGES: u64 = 125;

/// The number of partial sums that each stage adds into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stages {
    count: u8,
    factors: [u16; 3],
}

impl Stages {
    /// The stages that reduce `depth` partial sums, which is at most the number of tiles.
    pub(crate) fn of(depth: u64) -> Self {
        let wanted = match depth {
            ..LEAST_DEPTH_FOR_TWO_STAGES => 1,
            LEAST_DEPTH_FOR_TWO_STAGES..LEAST_DEPTH_FOR_THREE_STAGES => 2,
            _ => 3,
        };
        let (mut stages, mut planned, mut remaining) = (Self::default(), depth, depth);
        for left in (2..=wanted).rev() {
            planned = cheapest_step(planned, left).1;
            let factor = remaining.div_ceil(planned);
            stages.push(factor);
            remaining = remaining.div_ceil(factor);
        }
        if remaining > 1 {
            stages.push(remaining);
        }
        stages
    }

    fn push(&mut self, factor: u64) {
        self.factors[usize::from(self.count)] = factor as u16;
        self.count += 1;
    }

    pub(crate) fn count(self) -> u64 {
        self.count.into()
    }

    pub(crate) fn factors(self) -> impl Iterator<Item = u64> {
        self.factors.into_iter().take(self.count.into()).map(u64::from)
    }
}

/// The least sum of factors that reduces `depth` in `stages`, and the depth after its first stage.
fn cheapest_step(depth: u64, stages: u32) -> (Ratio<u64>, u64) {
    if stages == 1 {
        return (depth.into(), 1);
    }
    let even = depth.pow(stages - 1).nth_root(stages);
    let [lower, upper] =
        [even, even + 1].map(|next| (Ratio::new(depth, next) + cheapest_step(next, stages - 1).0, next));
    if lower.0 < upper.0 { lower } else { upper }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition::model::limits::MOST_TILES;

    #[test]
    fn depths_get_the_documented_stages() {
        let examples: [(u64, &[u64]); 8] = [
            (1, &[]),
            (15, &[15]),
            (16, &[4, 4]),
            (17, &[5, 4]),
            (124, &[12, 11]),
            (125, &[5, 5, 5]),
            (171, &[6, 5, 6]),
            (1472, &[12, 12, 11]),
        ];
        for (depth, factors) in examples {
            assert_eq!(Stages::of(depth).factors().collect::<Vec<_>>(), factors, "depth {depth}");
        }
    }

    #[test]
    fn the_stages_leave_one_sum() {
        for depth in (1..5000).chain(MOST_TILES - 100..=MOST_TILES) {
            assert_eq!(Stages::of(depth).factors().fold(depth, u64::div_ceil), 1, "depth {depth}");
        }
    }
}
