//! The engines, which propose layouts and prove bounds.

mod auto;
pub(crate) mod cyclic;
mod exhaustive;
pub(crate) mod milp;
mod open;
mod relaxation;
mod search;
mod swap;
pub(crate) mod switches;

use super::problem::Problem;
use crate::Engine;
use crate::driver::planner::EngineFn;

pub(crate) const ENGINES: &[(Engine, EngineFn<Problem>)] = &[
    (Engine::Auto, auto::run),
    (Engine::Milp, milp::run),
    (Engine::Exhaustive, exhaustive::run),
    (Engine::Swap, swap::run),
    (Engine::Search, search::run),
];
