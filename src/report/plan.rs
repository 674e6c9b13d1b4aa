//! Pages and pictures of `plan`.
