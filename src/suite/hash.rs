//! Hashes by which a record knows its inputs again.

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hasher;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use fnv::FnvHasher;

use crate::api::Input;

pub(super) fn text_hash(text: &str) -> String {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{:016x}", hasher.finish())
}

/// FNV-1a, since records outlive the standard library's choice of hash.
pub(super) fn input_hash(inputs: &[&Input], file_hashes: &mut HashMap<PathBuf, u64>) -> String {
    let mut hasher = FnvHasher::default();
    for input in inputs {
        let hash =
            input.path().map_or(0, |path| *file_hashes.entry(path.into()).or_insert_with(|| file_hash(path)));
        hasher.write(&hash.to_le_bytes());
    }
    format!("{:016x}", hasher.finish())
}

/// 0 for what cannot be read: the run itself will say why.
fn file_hash(path: &Path) -> u64 {
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
        return 0;
    };
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 16, file), FnvHasher::default());
    while let Ok(bytes @ [_, ..]) = reader.fill_buf() {
        let length = bytes.len();
        hasher.write(bytes);
        reader.consume(length);
    }
    hasher.finish()
}
