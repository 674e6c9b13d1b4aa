//! Files of `map`.
