//! The heuristics and pruning rules that can be switched off.

use itertools::Itertools;

use crate::driver::planner::Solver;
use crate::error::suggestion;
use crate::{Error, Options, critical_path, map, partition, place, plan, schedule};

/// Refuses a name that no planner has, since leaving it out would measure nothing.
pub(crate) fn require_known(options: &Options) -> Result<(), Error> {
    let known = [
        plan::Network::switches(),
        map::Problem::switches(),
        place::Problem::switches(),
        partition::Problem::switches(),
        schedule::Problem::switches(),
        critical_path::Problem::switches(),
    ];
    let known = known.into_iter().flatten().unique().collect_vec();
    match options.without.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            let message =
                format_args!("there is no heuristic or rule `{name:.40}`; {}", suggestion(name, known));
            Err(Error::usage(message).in_field("--without"))
        }
        None => Ok(()),
    }
}
