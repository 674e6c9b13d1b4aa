//! Files of `critical_path`.
