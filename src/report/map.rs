//! Pages and pictures of `map`.
