//! `tileplan models`.

use clap::Args;

use super::output;
use crate::report::{Page, Table, cells};
use crate::{Error, api};

#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  tileplan models\n  tileplan models systolic > mine.yaml\n  tileplan models mapping/systolic"
)]
pub(super) struct Arguments {
    /// The file to print, as NAME or KIND/NAME
    name: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Error> {
    if let Some(name) = &arguments.name {
        return output::print_text(api::model(name)?);
    }
    let mut table = Table::new(["name", "kind", "description"]);
    for model in api::models() {
        table.row(cells![model.name, model.kind, model.description]);
    }
    let mut page = Page::new("Built-in files");
    page.table(table)
        .text("`tileplan models NAME` or `tileplan models KIND/NAME` prints one for you to edit.");
    output::print_text(page.to_text())
}
