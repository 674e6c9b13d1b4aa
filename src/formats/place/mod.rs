//! Files of `place`.
