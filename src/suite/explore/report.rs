//! The report of a sweep.

use itertools::Itertools;

use super::pictures;
use crate::Status;
use crate::report::{Cell, Medium, Page, Table, cells, figure};
use crate::sweep::front::{Member, Point, broken_limit};
use crate::sweep::result::total_run;
use crate::sweep::space::{Chip, Limits, Space, Span};
use crate::sweep::survey::Criterion::{Area, Edp, Energy, Latency};
use crate::sweep::survey::{Standing, Survey};

const MOST_MEMBERS_IN_A_TERMINAL: usize = 40;
const MOST_FAULTS_IN_A_TERMINAL: usize = 5;
const MOST_ROWS_IN_HTML: usize = 2000;

/// The columns that tell the chips apart.
fn chip_header(space: &Space) -> Vec<&str> {
    let keys = space.keys().into_iter().map(String::as_str).collect_vec();
    (space.bases.len() > 1 || keys.is_empty()).then_some("hardware").into_iter().chain(keys).collect()
}

fn chip_cells(space: &Space, chip: &Chip) -> Vec<Cell> {
    let value = |key: &str| chip.values.get(key).or((key == "hardware").then_some(&chip.hardware)).into();
    chip_header(space).into_iter().map(value).collect()
}

fn area_cell(area: f64) -> Cell {
    Cell::number(area, figure::rounded(area))
}

fn latency_cell(point: Point) -> Cell {
    point.seconds.map_or_else(|| point.cycles.into(), Cell::seconds)
}

fn span_text(span: Span) -> String {
    match span {
        Span::Cycles(cycles) => format!("{} cycles", figure::real(cycles)),
        Span::Seconds(seconds) => figure::seconds(seconds),
    }
}

/// For `--list`.
pub(super) fn list(space: &Space, chips: &[(&Chip, f64)], notes: &[String]) -> Page {
    let mut table = Table::new(chip_header(space).into_iter().chain(["area (mm²)", ""]));
    for &(chip, area) in chips {
        let remark = if space.limits.area.is_some_and(|most| area > most) { "over the limit" } else { "" };
        table.row([chip_cells(space, chip), cells![area_cell(area), remark]].concat());
    }
    let mut page = Page::new(format_args!("{}: {}", space.name, figure::counted(chips.len(), "chip")));
    page.table(table);
    add_rules(&mut page, space);
    page.notes(notes);
    page
}

pub(super) fn page(survey: &Survey, notes: &[String], medium: Medium) -> Page {
    let mut page = Page::new(format_args!("{}: which chip to build", survey.space.name));
    if medium == Medium::Terminal {
        add_front(&mut page, survey, MOST_MEMBERS_IN_A_TERMINAL);
        add_faults(&mut page, survey, MOST_FAULTS_IN_A_TERMINAL);
        add_rules(&mut page, &survey.space);
        page.notes(notes).heading("Result");
        add_facts(&mut page, survey);
        add_picks(&mut page, survey);
        return page;
    }
    add_facts(&mut page, survey);
    add_picks(&mut page, survey);
    pictures::front(survey).into_iter().for_each(|picture| _ = page.picture(picture));
    add_front(&mut page, survey, MOST_ROWS_IN_HTML);
    let by_key = pictures::by_key(survey);
    if !by_key.is_empty() {
        page.heading("Each figure against each key").text(pictures::BY_KEY_CAPTION);
    }
    by_key.into_iter().for_each(|picture| _ = page.picture(picture));
    add_faults(&mut page, survey, MOST_ROWS_IN_HTML);
    add_rules(&mut page, &survey.space);
    page.notes(notes);
    page.section(all_chips(survey));
    page
}

fn add_facts(page: &mut Page, survey: &Survey) {
    let Survey { space, front, standings, chip_count, .. } = survey;
    let open =
        standings.iter().filter(|standing| !standing.is_settled()).count() + chip_count - standings.len();
    let gap = Some(survey.gap())
        .filter(|&gap| gap > 0.0)
        .map(|gap| format!("; the largest gap is {}", figure::percent(gap)));
    let unsettled =
        format!("{} may still change it{}", figure::counted(open, "chip"), gap.unwrap_or_default());
    let chips = front.members.iter().map(|member| member.chip).unique().count();
    let size = format!(
        "a front of {} on {}",
        figure::counted(front.members.len(), "plan"),
        figure::counted(chips, "chip")
    );
    let standing = match survey.status() {
        Status::Optimal => format!("{size}, proved for the listed chips and goals"),
        Status::Feasible => format!("{size}; {unsettled}"),
        Status::Infeasible => "no chip has a plan within the limits".into(),
        Status::Unknown => format!("no plan within the limits was found; {unsettled}"),
    };
    page.fact("status", format_args!("{}: {standing}", survey.status()));

    let kinds = standings.iter().map(|standing| match standing {
        Standing::Proved => (0, "proved"),
        Standing::Beaten(_) => (1, "beaten by their bounds"),
        Standing::OverLimit(_) => (2, "over a limit"),
        Standing::Infeasible(_) => (3, "infeasible"),
        Standing::Open => (4, "cut short"),
        Standing::Failed(_) => (5, "failed"),
    });
    let kinds = kinds.chain((standings.len()..*chip_count).map(|_| (6, "not tried")));
    let counts = kinds
        .sorted()
        .dedup_with_count()
        .map(|(count, (_, kind))| format!("{} {kind}", figure::count(count as u64)));
    page.fact("chips", format_args!("{}: {}", figure::count(*chip_count as u64), counts.format(", ")));

    let loads = space.workloads.iter().map(|load| {
        let times = (load.count != 1.0).then(|| format!("{} × ", figure::real(load.count)));
        let deadline = load.max_latency.map(|span| format!(" within {}", span_text(span)));
        format!("{}{}{}", times.unwrap_or_default(), load.name, deadline.unwrap_or_default())
    });
    page.fact("workloads", loads.format(" + "));
    let plans = survey.records.iter().flat_map(|record| &record.plans);
    if let Some(count) = plans.map(|plan| total_run(space, plan).products_left_out).find(|&count| count > 0) {
        let operators = figure::counted(count, "operator");
        page.fact("left out", format_args!("{operators} that may hold products, so all figures are too low"));
    }
    let Limits { area, latency, energy, power } = space.limits;
    let watts = power.map(|watts| figure::power(watts * 1e12, 1.0));
    let limits = [area.map(figure::area), latency.map(span_text), energy.map(figure::energy), watts]
        .into_iter()
        .flatten()
        .join(", ");
    if !limits.is_empty() {
        page.fact("limits", limits);
    }
}

/// The winner, or else the ends of the front.
fn add_picks(page: &mut Page, survey: &Survey) {
    let criteria = survey.criterion.map_or(vec![Latency, Energy, Edp, Area], |criterion| vec![criterion]);
    for criterion in criteria {
        let Some(member @ Member { point, .. }) = survey.best(criterion) else { continue };
        let time = span_text(point.seconds.map_or(Span::Cycles(point.cycles), Span::Seconds));
        let (area, energy) = (figure::area(point.area), figure::energy(point.energy));
        let (first, others) = match criterion {
            Area => (area, format!("{time}, {energy}")),
            Energy => (energy, format!("{time}, {area}")),
            Latency => (time, format!("{energy}, {area}")),
            Edp => (format!("{time}, {energy}"), area),
        };
        let label = format!("least {}", criterion.to_string().replace("edp", "EDP"));
        let label = if survey.criterion.is_some() { format!("winner ({label})") } else { label };
        page.headline(&label, first, format_args!("{others}; {}", survey.describe(member)));
    }
}

/// A long front is thinned evenly.
fn add_front(page: &mut Page, survey: &Survey, most_rows: usize) {
    let Survey { space, front, records, .. } = survey;
    let Some(first) = front.members.first() else { return };
    let is_timed = first.point.seconds.is_some();
    let has_gaps = front.members.iter().any(|member| !records[member.chip].plans[member.plan].is_proved());
    let figures = ["plan", "area (mm²)", if is_timed { "latency" } else { "cycles" }, "energy"].into_iter();
    let figures = figures
        .chain(is_timed.then_some("power"))
        .chain(["use", "limited by"])
        .chain(has_gaps.then_some("gap"));
    let mut table = Table::new(chip_header(space).into_iter().chain(figures));
    let (count, shown) = (front.members.len(), front.members.len().min(most_rows));
    for Member { chip, plan, point } in
        (0..shown).map(|row| front.members[row * (count - 1) / (shown - 1).max(1)])
    {
        let (record, plan) = (&records[chip], &records[chip].plans[plan]);
        let total = total_run(space, plan);
        let mut row = chip_cells(space, &record.chip);
        row.extend(cells![
            plan.goal.to_string(),
            area_cell(point.area),
            latency_cell(point),
            Cell::energy(point.energy)
        ]);
        row.extend(point.watts().map(|watts| Cell::number(watts, figure::power(point.energy, point.time()))));
        row.extend(cells![Cell::percent(total.utilization), total.limited_by]);
        row.extend(has_gaps.then(|| Cell::percent(plan.gap())));
        table.row(row);
    }
    page.heading("The front, by area").table(table);
    if shown < count {
        page.text(format_args!(
            "These are {shown} of its {} plans, evenly spread; a .csv output has all.",
            figure::count(count as u64)
        ));
    }
}

/// The chips that do not fit, failed, or were cut short.
fn add_faults(page: &mut Page, survey: &Survey, most_rows: usize) {
    let is_fault = |standing: &Standing| {
        matches!(standing, Standing::Infeasible(_) | Standing::Failed(_) | Standing::Open)
    };
    let faults = survey.standings.iter().positions(is_fault).collect_vec();
    if faults.is_empty() {
        return;
    }
    let mut table = Table::new(chip_header(&survey.space).into_iter().chain(["standing", "reason"]));
    for &chip in faults.iter().take(most_rows) {
        let record = &survey.records[chip];
        let gap = record.plans.iter().map(|plan| plan.gap()).reduce(f64::max).filter(|&gap| gap > 0.0);
        let gap = gap.map(|gap| format!(", with a gap of {}", figure::percent(gap))).unwrap_or_default();
        let reason = survey.reason(chip).unwrap_or_default() + &gap;
        table.row(
            [chip_cells(&survey.space, &record.chip), cells![survey.standings[chip].name(), reason]].concat(),
        );
    }
    page.heading("Chips without a proved plan").table(table);
    if faults.len() > most_rows {
        page.text(format_args!("And {} more; a .csv output has all.", faults.len() - most_rows));
    }
}

fn add_rules(page: &mut Page, space: &Space) {
    page.heading("How costs scale");
    for (part, rule) in space.rules() {
        page.fact(part, rule);
    }
}

fn all_chips(survey: &Survey) -> Page {
    let space = &survey.space;
    let mut table = Table::new(chip_header(space).into_iter().chain([
        "area (mm²)",
        "least latency",
        "least energy",
        "standing",
    ]));
    for (chip, record) in survey.records.iter().enumerate().take(MOST_ROWS_IN_HTML) {
        let points = || record.plans.iter().map(|plan| Point::of(space, record, plan));
        let fastest = points().min_by(|a, b| a.time().total_cmp(&b.time())).map(latency_cell);
        let frugal = points().map(|point| point.energy).reduce(f64::min).map(Cell::energy);
        let limits: Option<Vec<_>> =
            record.plans.iter().map(|plan| broken_limit(space, record, plan)).collect();
        let standing = match (survey.front.has_chip(chip), survey.reason(chip), limits) {
            (true, ..) => "on the front".into(),
            (_, Some(reason), _) => reason,
            (_, None, Some(limits)) => format!("over the limit on {}", limits.iter().unique().join(" or ")),
            (_, None, None) => "beaten".into(),
        };
        table.row(
            [chip_cells(space, &record.chip), cells![area_cell(record.area), fastest, frugal, standing]]
                .concat(),
        );
    }
    let mut page =
        Page::new(if survey.records.len() > MOST_ROWS_IN_HTML { "The first chips" } else { "All chips" });
    page.table(table);
    page
}
