//! Files of `schedule`.
