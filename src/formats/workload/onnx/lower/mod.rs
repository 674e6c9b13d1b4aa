//! From one operator with known outputs to the steps that stand for it.

mod attention;
mod builder;
mod effect;
mod fused;
mod nest;
mod packed;
mod recurrent;
mod step;

pub(super) use builder::Builder;
pub(super) use effect::{broadcast_axes, fetched};
pub(super) use fused::take_apart;
pub(super) use packed::record_storage;
pub(super) use step::{has_products, step};
