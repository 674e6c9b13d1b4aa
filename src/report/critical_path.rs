//! Pages and pictures of `critical_path`.
