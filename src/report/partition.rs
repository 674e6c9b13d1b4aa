//! Pages and pictures of `partition`.
