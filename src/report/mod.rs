//! Results for people. Each planner builds a [`Page`], which prints as text or as HTML.

mod axis;
mod bars;
pub(crate) mod chart;
pub(crate) mod critical_path;
pub(crate) mod figure;
mod groups;
mod html;
pub(crate) mod layer_csv;
mod layers;
pub(crate) mod map;
mod page;
pub(crate) mod partition;
mod picture;
pub(crate) mod place;
pub(crate) mod plan;
mod plan_fusion;
mod plan_totals;
mod plan_vector;
pub(crate) mod schedule;
mod terminal;

pub(crate) use page::{Cell, Medium, Page, Table, cells};
pub(crate) use picture::Picture;
pub(crate) use terminal::printable;
