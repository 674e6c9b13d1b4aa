//! The lines of an assembly file without their comments, and the target that it names.

use std::ops::Range;

use crate::Error;

/// What may come before the chip's name on a line. The comments only say what a fragment is for.
const DIRECTIVES: [&str; 3] = [".amdgcn_target", ".amd_amdgpu_isa", "amdhsa.target"];
const COMMENTS: [&str; 3] = ["; arch", "// arch", "# arch"];

/// The chip that a file names.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) chip: String,
    pub(super) is_xnack_off: bool,
    /// Whether the assembler reads it too.
    pub(super) is_binding: bool,
    pub(super) line: usize,
}

pub(super) fn target(text: &str) -> Option<Target> {
    let mut lines = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| line.trim_start_matches('\u{feff}').trim_start())
        .enumerate();
    lines.find_map(|(index, line)| {
        let starts_with =
            |start: &&str| line.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start));
        let is_binding = DIRECTIVES.iter().any(starts_with);
        let line = (is_binding || COMMENTS.iter().any(starts_with)).then(|| line.to_lowercase())?;
        let chip = line.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| word.starts_with("gfx"))?;
        Some(Target { chip: chip.into(), is_xnack_off: line.contains("xnack-"), is_binding, line: index + 1 })
    })
}

/// A line, or several that a `/* */` comment joins.
pub(super) struct Line {
    /// That of its first code, counted from 1.
    pub(super) number: u32,
    /// With the line's end.
    pub(super) bytes: Range<usize>,
    /// The same bytes, with spaces for those of comments.
    pub(super) code: String,
}

pub(super) struct Lines<'a> {
    text: &'a str,
    at: usize,
    number: u32,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: text.len() - text.trim_start_matches('\u{feff}').len(), number: 1 }
    }

    /// Past the end of the line that holds this byte. A lone carriage return ends a line too.
    fn line_end(&self, at: usize) -> usize {
        let end = self.text[at..].find(['\n', '\r']).map_or(self.text.len(), |length| at + length + 1);
        end + usize::from(self.text[..end].ends_with('\r') && self.text[end..].starts_with('\n'))
    }

    /// Reads the next line. `is_raw` is for metadata, which has no comments of this kind.
    pub(super) fn next(&mut self, is_raw: bool) -> Result<Option<Line>, Error> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        if start == bytes.len() {
            return Ok(None);
        }
        let mut line = Line { number: self.number, bytes: start..self.line_end(start), code: String::new() };
        let (mut copied, mut at, mut is_quoted) = (start, start, false);
        while at < line.bytes.end && !is_raw {
            let comment_end = match (bytes[at], bytes.get(at + 1)) {
                (b'\\', _) if is_quoted => {
                    at += 2;
                    continue;
                }
                (b';' | b'#', _) | (b'/', Some(b'/')) if !is_quoted => line.bytes.end,
                (b'/', Some(b'*')) if !is_quoted => {
                    let never_closed =
                        || Error::input("the comment that starts here is never closed").at_line(self.number);
                    at + 2 + self.text[at + 2..].find("*/").ok_or_else(never_closed)? + 2
                }
                (byte, _) => {
                    (is_quoted, at) = (is_quoted != (byte == b'"'), at + 1);
                    continue;
                }
            };
            line.code += &self.text[copied..at];
            while line.bytes.end < comment_end {
                (line.bytes.end, self.number) = (self.line_end(line.bytes.end), self.number + 1);
                line.number = if line.code.trim().is_empty() { self.number } else { line.number };
            }
            line.code.extend(std::iter::repeat_n(' ', comment_end - at));
            (copied, at) = (comment_end, comment_end);
        }
        line.code += &self.text[copied..line.bytes.end];
        (self.at, self.number) = (line.bytes.end, self.number + 1);
        Ok(Some(line))
    }
}
