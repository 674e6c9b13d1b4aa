//! Compressed files.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::Error;
use crate::formats::source::Source;

/// As for a text file that is not compressed.
const MOST_UNPACKED_BYTES: u64 = 512 << 20;
const GZIP_MARK: &[u8] = b"\x1f\x8b";
/// Other containers: where their mark stands, the mark, and their name.
const OTHERS: [(usize, &[u8], &str); 6] = [
    (257, b"ustar", "a tar archive"),
    (0, b"PK\x03\x04", "a zip archive"),
    (4, b"1AY&SY", "compressed with bzip2"),
    (0, b"\xfd7zXZ\0", "compressed with xz"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (0, b"\x1f\x9d", "compressed with compress"),
];

/// The contents of a gzip file, and any other file as it is.
pub(super) fn unpacked(mut source: Source) -> Result<Source, Error> {
    let name = source.name().to_string();
    if source.bytes().starts_with(GZIP_MARK) {
        let mut bytes = Vec::new();
        let read = MultiGzDecoder::new(source.bytes()).take(MOST_UNPACKED_BYTES + 1).read_to_end(&mut bytes);
        read.map_err(|cause| Error::input(format_args!("the gzip file is damaged: {cause}")).in_file(&name))?;
        if bytes.len() as u64 > MOST_UNPACKED_BYTES {
            let found = format_args!("{} or more", bytes.len());
            return Err(Error::limit("the unpacked size in bytes", found, MOST_UNPACKED_BYTES).in_file(&name));
        }
        source = Source::from_bytes(&name, bytes);
    }
    let is_marked = |&&(at, mark, _): &&(usize, &[u8], &str)| {
        source.bytes().get(at..).is_some_and(|rest| rest.starts_with(mark))
    };
    match OTHERS.iter().find(is_marked) {
        Some((_, _, kind)) => Err(Error::input(format_args!(
            "this is {kind}; unpack the matrix, and give that file or its .gz"
        ))
        .in_file(&name)),
        None => Ok(source),
    }
}

/// A file's name without `.gz`.
pub(super) fn inner_name(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, extension)| extension.eq_ignore_ascii_case("gz"))
        .map_or(name, |(inner, _)| inner)
}
