//! `tileplan explore`: several plans for each chip of a space, and the front among them.

mod chip;
mod file;
mod pictures;
mod report;
mod request;
mod response;
mod results;
mod sweep;

pub use request::ExploreRequest;
pub use response::SweepResponse;
pub use sweep::Sweep;
