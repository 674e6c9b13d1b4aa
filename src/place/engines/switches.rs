//! The names of all that `--without` can switch off.

use super::valley::rules::Rules;
use super::{greedy, pair_search, pools, portfolio};

pub(crate) fn names() -> Vec<&'static str> {
    let mut names: Vec<&str> = greedy::RULES.iter().map(|&(name, _)| name).collect();
    names.extend(portfolio::table::names());
    names.extend(Rules::NAMES);
    names.push(pair_search::SECTION_CHECK);
    names.extend(pools::switches::NAMES);
    names
}
