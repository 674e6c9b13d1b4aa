//! `tileplan models`: lists the built-in files, or prints one.

use clap::Args;

use super::output;
use crate::Error;
use crate::error::suggestion;
use crate::models::Kind;
use crate::report::{Page, Table, cells};

#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  tileplan models\n  tileplan models systolic > mine.yaml\n  tileplan models mapping/systolic"
)]
pub(super) struct Arguments {
    /// The file to print, as NAME or KIND/NAME
    name: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let all = || Kind::ALL.into_iter().flat_map(Kind::built_ins);
    let Some(name) = &arguments.name else {
        let mut table = Table::new(["name", "kind", "description"]);
        all().for_each(|model| table.row(cells![model.name, model.kind.folder(), model.description()]));
        let mut page = Page::new("Built-in files");
        page.table(table)
            .text("`tileplan models NAME` or `tileplan models KIND/NAME` prints one for you to edit.");
        return output::print_text(page.to_text()).map(|()| true);
    };
    let (folder, name) =
        name.split_once('/').map_or((None, name.as_str()), |(folder, name)| (Some(folder), name));
    let kinds = Kind::ALL.into_iter().filter(|kind| folder.is_none_or(|folder| folder == kind.folder()));
    let model = kinds.into_iter().find_map(|kind| kind.find(name)).ok_or_else(|| {
        let choices = suggestion(name, all().map(|model| model.name));
        Error::usage(format_args!("there is no built-in {} `{name}`; {choices}", folder.unwrap_or("file")))
    })?;
    output::print_text(model.text).map(|()| true)
}
