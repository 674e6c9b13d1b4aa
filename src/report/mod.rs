//! Results for people. Each planner builds a [`Page`], which prints as text or as HTML.

pub(crate) mod critical_path;

pub(crate) mod map;

pub(crate) mod partition;

pub(crate) mod place;

pub(crate) mod plan;

pub(crate) mod schedule;

pub(crate) mod bench;
pub(crate) mod chart;
pub(crate) mod figure;
mod html;
mod page;
mod terminal;

pub(crate) use chart::Picture;
pub(crate) use page::{Cell, Medium, Page, Table, cells};
pub(crate) use terminal::printable;
