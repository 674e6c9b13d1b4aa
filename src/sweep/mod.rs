//! Hardware sweeps as data: a space of chips, what was found for each, and the front that follows.
//!
//! Nothing here plans. `suite::explore` makes the records, and `check` reads them again.

pub(crate) mod front;
pub(crate) mod record;
pub(crate) mod result;
pub(crate) mod space;
pub(crate) mod survey;
