//! The report of `bench`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::record::Record;
use super::tally::{EngineTally, Tally};
use crate::report::chart::{Axis, Chart, colour};
use crate::report::{Cell, Medium, Page, Picture, Table, cells, figure};

const MOST_FAULTS_IN_A_TERMINAL: usize = 10;
const MOST_ROWS_IN_HTML: usize = 5_000;
const MOST_STEPS_IN_A_CURVE: usize = 500;
/// The range of the time axis, in seconds.
const SHOWN_SECONDS: std::ops::RangeInclusive<f64> = 1e-6..=1e9;

pub(crate) fn page(
    title: &str,
    tally: &Tally,
    records: &[&Record],
    notes: &[String],
    medium: Medium,
) -> Page {
    let mut page = Page::new(format_args!("Runs of {title}"));
    let failed = if tally.failed > 0 { format!(", of which {} failed", tally.failed) } else { String::new() };
    page.fact("runs", format_args!("{}{failed}", figure::count(tally.runs as u64)));
    if !records.is_empty() {
        page.fact("version", records.iter().map(|record| &record.version).unique().join(", "));
        page.table(engine_table(&tally.engines)).text(
            "The time ratio is the geometric mean of a run's time over that of the fastest proof of\n\
             its instance, for the runs that met no limit.",
        );
    }
    let most_faults = if medium == Medium::Html { MOST_ROWS_IN_HTML } else { MOST_FAULTS_IN_A_TERMINAL };
    let failures = records.iter().filter_map(|record| {
        Some(format!("{} {}: {}", record.id.planner, record.id.case, record.error.as_ref()?))
    });
    list_faults(&mut page, "Failed", &failures.unique().collect_vec(), most_faults);
    let too_large = records.iter().filter(|record| record.does_not_fit);
    let too_large = too_large.map(|record| format!("{} {}", record.id.planner, record.id.case));
    list_faults(&mut page, "The plan does not fit", &too_large.unique().collect_vec(), most_faults);
    list_faults(&mut page, "The engines disagree", &tally.disagreements, most_faults);
    if tally.rejected > 0 {
        page.text(format_args!("The checker rejected {}.", figure::counted(tally.rejected, "result")));
    } else if tally.agree && tally.runs > tally.failed {
        page.text("Every result passed its check, and the engines agree.");
    }
    page.notes(notes);
    if medium == Medium::Html {
        page.picture(picture(tally));
        for (planner, runs) in
            &records.iter().sorted_by_key(|run| &run.id.planner).chunk_by(|run| &run.id.planner)
        {
            page.section(planner_section(planner, tally, &runs.copied().collect_vec()));
        }
    }
    page
}

fn label(tally: &EngineTally) -> String {
    tally.limits.as_ref().map_or(tally.engine.to_string(), |limits| format!("{} ({limits})", tally.engine))
}

fn engine_table(engines: &[EngineTally]) -> Table {
    let mut table = Table::new([
        "planner",
        "engine",
        "runs",
        "proved",
        "no plan",
        "failed",
        "mean gap",
        "time",
        "time ratio",
    ]);
    for tally in engines {
        let EngineTally { runs, proved, unknown, failed, .. } = *tally;
        let ratio = tally.time_ratio.map(|ratio| match ratio {
            ..100.0 => Cell::number(ratio, format!("{ratio:.2}")),
            _ => Cell::from(ratio.round()),
        });
        let (gap, time) = (tally.mean_gap.map(Cell::percent), Cell::seconds(tally.seconds));
        table.row(cells![&tally.planner, label(tally), runs, proved, unknown, failed, gap, time, ratio]);
    }
    table
}

fn list_faults(page: &mut Page, heading: &str, faults: &[String], most: usize) {
    if faults.is_empty() {
        return;
    }
    let rest = (faults.len() > most).then(|| format!("and {} more", faults.len() - most));
    page.heading(heading).listing(faults.iter().take(most).chain(&rest).join("\n"));
}

fn planner_section(planner: &str, tally: &Tally, runs: &[&Record]) -> Page {
    let mut table =
        Table::new(["case", "engine", "seed", "status", "objective", "lower bound", "gap", "time"]);
    for run in runs.iter().take(MOST_ROWS_IN_HTML) {
        let (id, claim) = (&run.id, &run.claim);
        let case = claim.name.as_ref().map_or(id.case.clone(), |name| format!("{name}: {}", id.case));
        let (gap, time) =
            (run.gap().map(Cell::percent), run.has_result().then(|| Cell::seconds(run.seconds)));
        table.row(cells![
            case,
            id.engine.to_string(),
            id.seed,
            claim.status.to_string(),
            claim.objective,
            claim.lower_bound,
            gap,
            time
        ]);
    }
    let mut section = Page::new(format_args!("{planner}: {}", figure::counted(runs.len(), "run")));
    section.picture(proofs_against_time(tally, Some(planner))).table(table);
    if runs.len() > MOST_ROWS_IN_HTML {
        section
            .text(format_args!("These are the first {MOST_ROWS_IN_HTML} runs. A .csv output has them all."));
    }
    section
}

pub(crate) fn picture(tally: &Tally) -> Picture {
    proofs_against_time(tally, None)
}

/// One curve for each engine, over one planner or all. An engine has the same colour in every picture.
fn proofs_against_time(tally: &Tally, planner: Option<&str>) -> Picture {
    let mut curves = BTreeMap::<_, (usize, Vec<f64>)>::new();
    for engine in &tally.engines {
        let (runs, seconds) = curves.entry((engine.engine, label(engine))).or_default();
        if planner.is_none_or(|planner| planner == engine.planner) {
            *runs += engine.runs;
            seconds.extend(
                engine
                    .proof_seconds
                    .iter()
                    .map(|time| time.clamp(*SHOWN_SECONDS.start(), *SHOWN_SECONDS.end())),
            );
        }
    }
    let all_seconds = curves.values().flat_map(|(_, seconds)| seconds.iter().copied());
    let (first, last) = all_seconds.minmax().into_option().unwrap_or((1e-3, 1.0));
    let most_runs = curves.values().map(|&(runs, _)| runs).max().unwrap_or(1);
    let title = planner.map_or("Instances proved against time".into(), |planner| {
        format!("Instances of {planner} proved against time")
    });
    let y = Axis::whole("instances proved", 0.0..most_runs as f64 * 1.03);
    let mut chart = Chart::new(title, Axis::logarithmic("seconds for one run", first..last), y);
    let end = 10_f64.powf(last.log10().ceil());
    for (series, ((_, name), (runs, seconds))) in
        curves.into_iter().enumerate().filter(|(_, (_, (runs, _)))| *runs > 0)
    {
        let seconds = seconds.into_iter().sorted_by(f64::total_cmp).collect_vec();
        let (mut points, mut proved) = (vec![(0.0, 0.0)], 0.0);
        for step in seconds.chunks(seconds.len().div_ceil(MOST_STEPS_IN_A_CURVE).max(1)) {
            let (time, more) = (step[step.len() - 1], proved + step.len() as f64);
            points.extend([(time, proved), (time, more)]);
            proved = more;
        }
        chart.line(points.into_iter().chain([(end, proved)]), colour(series));
        chart.key(&format!("{name}: {} of {runs}", seconds.len()), colour(series));
    }
    chart.finish()
}
