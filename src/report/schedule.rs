//! Pages and pictures of `schedule`.
