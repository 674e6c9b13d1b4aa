//! Runs one planner with one engine, and hands out the result.

use std::io::Write;
use std::path::Path;

use super::flags::OutputFlags;
use super::job::{Command, Job, Report};
use super::output::{self, format_of, write_file};
use super::progress::Spinner;
use crate::budget::Budget;
use crate::milp::ModelFormat;
use crate::report::Medium;
use crate::{Error, Options};

const SHARED_FORMATS: [&str; 3] = ["json", "svg", "html"];

/// Returns whether there is a plan within what was asked for.
pub(super) fn run(command: &dyn Command, options: &Options, flags: &OutputFlags) -> Result<bool, Error> {
    let budget = Budget::new(options);
    let formats = [&SHARED_FORMATS, command.own_formats()].concat();
    let mut files = command.side_files();
    for path in &flags.output {
        files.push((format_of("output", path, &formats)?, path));
    }
    check_files(command, &files, flags)?;

    let spinner = Spinner::new(options.engine);
    let job = command.load()?;
    write_model(&*job, flags, options)?;
    let report = job.run(options.engine, &spinner.watch(&budget))?;
    drop(spinner);

    // One output that fails must not cost the user the others.
    let written: Vec<_> = files.iter().map(|(kind, path)| save(&*report, kind, path)).collect();
    if flags.json {
        output::print(|out| write_result(&*report, out))?;
    } else {
        output::print_text(report.page(Medium::Terminal).to_text())?;
    }
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(report.is_success())
}

pub(super) fn check_files(
    command: &dyn Command,
    files: &[(&str, &Path)],
    flags: &OutputFlags,
) -> Result<(), Error> {
    let model = flags.write_model.as_deref();
    model.map(model_format).transpose()?;
    let outputs: Vec<_> = files.iter().map(|&(_, path)| path).chain(model).collect();
    output::check_destinations(&outputs, &command.inputs())
}

fn model_format(path: &Path) -> Result<ModelFormat, Error> {
    let format = format_of("write-model", path, &["lp", "mps"])?;
    Ok(if format == "lp" { ModelFormat::Lp } else { ModelFormat::Mps })
}

pub(super) fn write_model(job: &dyn Job, flags: &OutputFlags, options: &Options) -> Result<(), Error> {
    let Some(path) = &flags.write_model else {
        return Ok(());
    };
    let (format, model) = (model_format(path)?, job.integer_model(&Budget::new(options))?);
    write_file(path, |out| model.write(format, out))
}

fn write_result(report: &dyn Report, out: &mut dyn Write) -> std::io::Result<()> {
    report.json().write_json(out)?;
    writeln!(out)
}

fn save(report: &dyn Report, kind: &str, path: &Path) -> Result<(), Error> {
    let contents = match kind {
        "json" => return write_file(path, |out| write_result(report, out)),
        "html" => Some(report.page(Medium::Html).to_html().into_bytes()),
        "svg" => report.picture().map(|picture| format!("{picture}\n").into_bytes()),
        own => report.file(own).map_err(|error| error.in_file(path.display()))?,
    };
    match contents {
        Some(contents) => write_file(path, |out| out.write_all(&contents)),
        None => {
            output::tell(format_args!(
                "{}: not written, since there is no plan to put in it",
                path.display()
            ));
            Ok(())
        }
    }
}
