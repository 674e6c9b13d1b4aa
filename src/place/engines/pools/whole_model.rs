//! The model that `--write-model` writes: the choice of pools together with the offsets in them.
//!
//! To the relaxation it adds, for each pool, with M a height that its buffers never need to pass:
//!
//! ```text
//! an offset y_b = alignment * k_b for each buffer that is open to it, within the capacity
//! for pieces p, q that are live together, z says that p is below q:
//!     y_p + high_p <= y_q + low_q + M (1 - z) + M (2 - x_p - x_q), and the reverse with z for 1 - z
//! ```

use super::milp::Encoding;
use super::relaxation::Relaxation;
use crate::Error;
use crate::milp::Model;
use crate::place::engines::precedences::{alternatives, count_alternatives};
use crate::place::model::choices::Choices;
use crate::place::problem::Problem;

/// A column, and two rows of five coefficients.
const ENTRIES_PER_PAIR: u128 = 13;

pub(crate) fn whole_model(problem: &Problem) -> Result<Model, Error> {
    let choices = Choices::new(problem)?;
    let mut encoding = Encoding::new(&Relaxation::new(&choices)?);
    for pool in 0..problem.pools.len() {
        add_offsets(&mut encoding, &choices, pool)?;
    }
    Ok(encoding.model)
}

fn add_offsets(encoding: &mut Encoding, choices: &Choices, pool: usize) -> Result<(), Error> {
    let Problem { buffers, pools, .. } = choices.problem;
    let capacity = pools[pool].capacity;
    // An unlimited pool has room for every free buffer, so only pins can clash in it.
    let is_member = |&buffer: &usize| {
        choices.cycles(buffer, pool).is_some() && (capacity.is_some() || buffers[buffer].offset.is_some())
    };
    let instance = choices.instance_in(pool, (0..buffers.len()).filter(is_member));
    Model::require_size(ENTRIES_PER_PAIR * u128::from(count_alternatives(&instance)))?;
    let highest_pin = instance.items.iter().filter_map(|item| Some(item.pin? + item.size)).max();
    let (unit, height) = (instance.unit(), capacity.or(highest_pin).unwrap_or(0));
    let units = |bytes: u64| (bytes / unit) as f64;
    let name = |item: usize| format!("{}_in_{}", buffers[instance.items[item].buffer].id, pools[pool].name);
    let chosen: Vec<_> =
        instance.items.iter().filter_map(|item| encoding.column(item.buffer, pool)).collect();
    let (model, mut offsets) = (&mut encoding.model, Vec::new());
    for (index, item) in instance.items.iter().enumerate() {
        let (least, most) = item.pin.map_or((0, height - item.size), |pin| (pin, pin));
        let offset = model.continuous(format_args!("offset_{}", name(index)), units(least), units(most));
        if item.alignment > unit {
            let multiple =
                model.integer(format_args!("multiple_{}", name(index)), 0.0, (most / item.alignment) as f64);
            let terms = [(offset, 1.0), (multiple, -units(item.alignment))];
            model.equal(format_args!("align_{}", name(index)), terms, 0.0);
        }
        offsets.push(offset);
    }
    let big = units(height);
    for [one, other] in alternatives(&instance) {
        let z = model.binary(format_args!("{}_below_{}", name(one.lower), name(one.upper)));
        for (order, z_factor, allowance) in [(one, big, 3.0 * big), (other, -big, 2.0 * big)] {
            let (lower, upper) = (order.lower, order.upper);
            let terms = [
                (offsets[lower], 1.0),
                (offsets[upper], -1.0),
                (z, z_factor),
                (chosen[lower], big),
                (chosen[upper], big),
            ];
            let most = allowance - (order.distance / unit as i64) as f64;
            model.at_most(format_args!("{}_under_{}", name(lower), name(upper)), terms, most);
        }
    }
    model.check_size()
}
