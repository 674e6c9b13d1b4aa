//! Arenas for TensorFlow Lite Micro.

pub(crate) mod policy;
