//! Pages and pictures of `place`.
