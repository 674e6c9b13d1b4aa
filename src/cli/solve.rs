//! Runs a planner with one engine or with all, and hands out the result.

use std::path::{Path, PathBuf};

use super::flags::OutputFlags;
use super::output;
use super::planners::PlannerCommand;
use super::progress::Spinner;
use crate::api::prepared::model_format;
use crate::api::{Comparison, Format, Input, Prepared, Request};
use crate::formats::destination::check_destinations;
use crate::{Error, Options};

/// Returns whether there is a plan within what was asked for.
pub(super) fn run(planner: PlannerCommand, options: &Options, flags: &OutputFlags) -> Result<bool, Error> {
    let (request, side_files) = planner.into_request();
    let mut files: Vec<_> = side_files.into_iter().map(|file| (file.format, file.path)).collect();
    files.extend(by_extension(&flags.output, &request.formats())?);
    files.extend(flags.certificate.clone().map(|path| (Format::Certificate, path)));
    check_files(&request, &files, flags)?;

    let spinner = Spinner::new(options.engine);
    let prepared = Prepared::new(&request)?;
    let response = prepared.run(&spinner.watch(options))?;
    drop(spinner);

    let save = |(format, path): &(Format, PathBuf)| {
        if !response.save(*format, path)? {
            output::tell(format_args!(
                "{}: not written, since there is no plan to put in it",
                path.display()
            ));
        }
        Ok(())
    };
    // One output that fails must not cost the user the others.
    let mut written: Vec<_> = files.iter().map(save).collect();
    written.push(if flags.json {
        output::print(|out| response.write_json(out))
    } else {
        output::print_text(&response)
    });
    written.push(write_model(&prepared, flags, options));
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(response.is_success())
}

/// Returns whether the engines agree.
pub(super) fn compare(
    planner: PlannerCommand,
    options: &Options,
    flags: &OutputFlags,
) -> Result<bool, Error> {
    let (request, side_files) = planner.into_request();
    let certificate = flags.certificate.as_ref().map(|_| "certificate");
    if let Some(flag) = side_files.first().map(|file| file.flag).or(certificate) {
        return Err(Error::usage(format_args!("compare does not take --{flag}; run the planner itself")));
    }
    let files = by_extension(&flags.output, &Comparison::FORMATS)?;
    check_files(&request, &files, flags)?;

    let spinner = Spinner::new("compare");
    let prepared = Prepared::new(&request)?;
    let comparison = prepared.compare(&spinner.watch(options))?;
    drop(spinner);

    let mut written: Vec<_> = files.iter().map(|(format, path)| comparison.save(*format, path)).collect();
    written.push(if flags.json {
        output::print_text(comparison.to_json() + "\n")
    } else {
        output::print_text(&comparison)
    });
    written.push(write_model(&prepared, flags, options));
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(comparison.agree())
}

pub(super) fn by_extension(paths: &[PathBuf], choices: &[Format]) -> Result<Vec<(Format, PathBuf)>, Error> {
    paths.iter().map(|path| Ok((Format::of_path(path, choices)?, path.clone()))).collect()
}

fn check_files(request: &Request, files: &[(Format, PathBuf)], flags: &OutputFlags) -> Result<(), Error> {
    let model = flags.write_model.as_deref();
    model.map(model_format).transpose()?;
    let outputs: Vec<_> = files.iter().map(|(_, path)| path.as_path()).chain(model).collect();
    let inputs: Vec<&Path> = request.inputs().into_iter().filter_map(Input::path).collect();
    check_destinations(&outputs, &inputs)
}

fn write_model(prepared: &Prepared, flags: &OutputFlags, options: &Options) -> Result<(), Error> {
    let Some(path) = &flags.write_model else {
        return Ok(());
    };
    prepared.save_integer_model(path, options)?;
    if let Some(note) = prepared.model_note() {
        output::tell(format_args!("note: {note}"));
    }
    Ok(())
}
