//! `tileplan schedule --list`.

use super::flags::OutputFlags;
use super::output;
use crate::Error;
use crate::api::{self, ScheduleRequest};

pub(super) fn list(request: &ScheduleRequest, flags: &OutputFlags) -> Result<bool, Error> {
    if !flags.output.is_empty() || flags.write_model.is_some() {
        return Err(Error::usage("--list writes no file; leave out --output and --write-model"));
    }
    let list = api::list_blocks(request)?;
    output::print_text(if flags.json { list.to_json() + "\n" } else { list.to_string() }).map(|()| true)
}
