//! `tileplan compare`: every engine of a planner on one input.

use std::io::{self, Write};

use super::flags::OutputFlags;
use super::job::{Command, Report};
use super::output::{self, format_of, write_file};
use super::progress::Spinner;
use super::solve;
use crate::budget::Budget;
use crate::outcome::{FORMAT, disagreements};
use crate::report::{Cell, Page, Table, cells};
use crate::{Error, Options};

/// Returns whether the engines agree.
pub(super) fn run(command: &dyn Command, options: &Options, flags: &OutputFlags) -> Result<bool, Error> {
    if let Some((flag, _)) = command.side_files().first() {
        return Err(Error::usage(format_args!("compare does not take --{flag}; run the planner itself")));
    }
    let mut files = Vec::new();
    for path in &flags.output {
        files.push((format_of("output of compare", path, &["json", "html"])?, path.as_path()));
    }
    solve::check_files(command, &files, flags)?;
    let job = command.load()?;
    solve::write_model(&*job, flags, options)?;

    let mut reports = Vec::new();
    for engine in job.engines() {
        reports.push(job.run(engine, &Spinner::new(engine).watch(&Budget::new(options)))?);
        if options.interrupt.is_raised() {
            break;
        }
    }
    let faults = faults(&reports);
    let mut page = page(&reports, &faults);
    let mut fields = job.compare_more(&mut page, options)?;
    fields.insert("disagreements".into(), faults.clone().into());

    let write_json = |out: &mut dyn Write| -> io::Result<()> {
        write!(out, r#"{{"format":{FORMAT},"agree":{},"results":["#, faults.is_empty())?;
        for (index, report) in reports.iter().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"," })?;
            report.json().write_json(out)?;
        }
        write!(out, "]")?;
        fields.iter().try_for_each(|(key, value)| write!(out, r#","{key}":{value}"#))?;
        writeln!(out, "}}")
    };
    let save = |&(format, path): &(&str, _)| match format {
        "json" => write_file(path, write_json),
        _ => write_file(path, |out| out.write_all(page.to_html().as_bytes())),
    };
    let written: Vec<_> = files.iter().map(save).collect();
    if flags.json {
        output::print(write_json)?;
    } else {
        output::print_text(page.to_text())?;
    }
    written.into_iter().collect::<Result<(), _>>()?;
    Ok(faults.is_empty())
}

fn faults(reports: &[Box<dyn Report>]) -> Vec<String> {
    let wholes: Vec<_> = reports.iter().map(|report| report.summary()).collect();
    let parts: Vec<_> = reports.iter().map(|report| report.parts()).collect();
    let in_part = |index: usize| {
        let results: Vec<_> = parts.iter().filter_map(|parts| parts.get(index).copied()).collect();
        let name = results[0].name.clone().unwrap_or_else(|| results[0].planner.clone());
        disagreements(&results).into_iter().map(move |fault| format!("{name}: {fault}"))
    };
    let count = parts.iter().map(Vec::len).max().unwrap_or(0);
    (0..count).flat_map(in_part).chain(disagreements(&wholes)).collect()
}

fn page(reports: &[Box<dyn Report>], faults: &[String]) -> Page {
    let summaries = || reports.iter().map(|report| report.summary());
    let (planner, unit) = summaries().next().map_or(("", ""), |first| (&first.planner, &first.unit));
    let mut table =
        Table::new(["engine", "status", "objective", "lower bound", "gap", "bound by", "work", "time"]);
    for summary in summaries() {
        table.row(cells![
            summary.engine.to_string(),
            summary.status,
            summary.objective,
            summary.lower_bound,
            summary.gap().map(Cell::percent),
            summary.bound_by.map(|by| by.to_string()),
            summary.work,
            Cell::seconds(summary.seconds),
        ]);
    }
    let mut page = Page::new(format_args!("Engines of {planner}, in {unit}"));
    page.table(table).text(if faults.is_empty() { "The engines agree." } else { "The engines disagree:" });
    for fault in faults {
        page.text(fault);
    }
    let own_notes = summaries().flat_map(|summary| {
        let is_own = |note: &&String| !summaries().all(|other| other.notes.contains(note));
        summary.notes.iter().filter(is_own).map(|note| format!("{}: {note}", summary.engine))
    });
    page.notes(own_notes);
    page
}
