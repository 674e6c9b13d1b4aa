//! Says when another order of the matrix would be far faster.

use super::engines::cyclic;
use super::model::factor::Factor;
use super::problem::Problem;
use crate::Error;

/// An order is worth a note if it is this many times as fast.
const FAR_FASTER: f64 = 1.5;

impl Problem {
    /// Adds a note to the result for each factor of the same matrix that is far faster. Each comes with
    /// the words that ask for it. Block-cyclic times are compared, since they need no search.
    pub(crate) fn compare_orders(&mut self, rivals: Vec<(Factor, &str)>) -> Result<(), Error> {
        if rivals.is_empty() {
            return Ok(());
        }
        let own_s = cyclic::least_time_s(self)?;
        for (factor, order) in rivals {
            let gain = own_s / cyclic::least_time_s(&Self { factor, ..self.clone() })?;
            if gain >= FAR_FASTER {
                self.factor.origin.notes.push(format!(
                    "another order would be far better: {order} makes the block-cyclic solve {gain:.1} times as fast, in the model"
                ));
            }
        }
        Ok(())
    }
}
