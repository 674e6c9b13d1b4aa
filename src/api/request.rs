//! The one list of the planners' commands.

use clap::Subcommand;
use schemars::{Schema, SchemaGenerator};

use super::check::Verdict;
use super::job::Command;
use super::{critical_path, map, partition, place, plan, schedule};
use crate::Error;
use crate::error::suggestion;

/// What is needed of a planner without its arguments.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(super) verify: fn(&str) -> Result<Verdict, Error>,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
}

/// The planner that a file's `planner` field names, in any letter case.
pub(super) fn named(name: &str) -> Result<&'static Entry, Error> {
    let plain = name.trim().to_lowercase().replace('_', "-");
    PLANNERS.iter().find(|planner| planner.name == plain).ok_or_else(|| {
        let choices = suggestion(name, PLANNERS.iter().map(|planner| planner.name));
        Error::input(format_args!("there is no planner `{name:.40}`; {choices}")).in_field("planner")
    })
}

macro_rules! planners {
    ($($name:literal, $variant:ident($arguments:ty), $about:literal;)*) => {
        /// A planner with its own arguments.
        #[derive(Subcommand)]
        pub(crate) enum PlannerCommand {
            $(#[command(name = $name, about = $about, long_about = None)] $variant(Box<$arguments>),)*
        }

        impl PlannerCommand {
            pub(crate) fn command(&self) -> &dyn Command {
                match self {
                    $(Self::$variant(arguments) => &**arguments,)*
                }
            }
        }

        pub(crate) const PLANNERS: &[Entry] =
            &[$(Entry { name: $name, verify: <$arguments>::verify, schema: <$arguments>::schema },)*];
    };
}

planners! {
    "plan", Plan(plan::Arguments), "Plan a whole network: loop orders, execution order and memory";
    "map", Map(map::Arguments), "Choose each layer's loop order and memory allocation";
    "place", Place(place::Arguments), "Pack buffers with lifetimes into an arena";
    "partition", Partition(partition::Arguments), "Split convolutions and matmuls over tiles";
    "schedule", Schedule(schedule::Arguments), "Interleave instruction streams";
    "critical-path", CriticalPath(critical_path::Arguments), "Price and lay out a distributed triangular solve";
}
