//! Files of `partition`.
