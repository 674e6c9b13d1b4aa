//! The command line.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use lexopt::prelude::{Long, Short, Value, ValueExt};

use crate::budget::Limits;
use crate::finding::Verdict;
use crate::result::verify;

/// As much as tileplan itself reads.
const MOST_BYTES: u64 = 512 << 20;

const HELP: &str = "\
Prove the plan, the cost and the lower bounds of a tileplan result again

Usage: tileplan-verify [OPTIONS] <RESULT> [CERTIFICATE]

Arguments:
  <RESULT>       The JSON that tileplan wrote with --output or --json
  [CERTIFICATE]  The JSON that it wrote with --certificate

Options:
      --json                  Print the answer as JSON
      --time-limit <SECONDS>  Leave uncertified what is not proved by then [default: 60]
  -h, --help                  Print help
  -V, --version               Print the version

Exit codes: 0 certified, 1 rejected, 2 bad usage or an unreadable file, 3 uncertified
";

/// Runs `tileplan-verify`, and returns its exit code. The first argument is the program's name.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = run(lexopt::Parser::from_iter(arguments)).and_then(|(text, code)| {
        match io::stdout().write_all(text.as_bytes()) {
            // A reader that has seen enough does not change the verdict.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(code),
        }
    });
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error}");
        2
    })
}

fn run(mut parser: lexopt::Parser) -> Result<(String, u8), Box<dyn Error>> {
    let (mut paths, mut is_json, mut limits) = (Vec::new(), false, Limits::default());
    while let Some(argument) = parser.next()? {
        match argument {
            Long("json") => is_json = true,
            Long("time-limit") => {
                let seconds = Duration::try_from_secs_f64(parser.value()?.parse()?);
                limits.time = seconds.map_err(|_| "--time-limit takes a number of seconds, 0 or more")?;
            }
            Short('h') | Long("help") => return Ok((HELP.into(), 0)),
            Short('V') | Long("version") => {
                return Ok((format!("tileplan-verify {}\n", env!("CARGO_PKG_VERSION")), 0));
            }
            Value(path) if paths.len() < 2 => paths.push(PathBuf::from(path)),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let result = read(paths.first().ok_or("name a result to verify; see --help")?)?;
    let certificate = paths.get(1).map(|path| read(path)).transpose()?;
    let finding = verify(&result, certificate.as_deref(), limits)?;
    let text = if is_json { serde_json::to_string_pretty(&finding)? + "\n" } else { finding.to_string() };
    let code = match finding.verdict {
        Verdict::Certified => 0,
        Verdict::Rejected => 1,
        Verdict::Uncertified => 3,
    };
    Ok((text, code))
}

fn read(path: &Path) -> Result<String, String> {
    let within_limit = || {
        let file = File::open(path)?;
        // A pipe has no length, so the reading is limited too.
        let is_long = file.metadata()?.len() > MOST_BYTES;
        let text = if is_long { None } else { Some(io::read_to_string(file.take(MOST_BYTES + 1))?) };
        text.filter(|text| text.len() as u64 <= MOST_BYTES).ok_or(io::Error::other("it is over 512 MiB"))
    };
    within_limit().map_err(|error: io::Error| format!("{}: {error}", path.display()))
}
