//! Local search on a plan that is kept only as who lies above whom, so that buffers can slide.

pub(super) mod order;
mod shake;
