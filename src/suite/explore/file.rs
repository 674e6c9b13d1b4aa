//! Reads a space file, with all its errors in one run.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::api::request::planner_named;
use crate::api::settings::{self, Setting};
use crate::api::{Edit, Input, PlanRequest, Request};
use crate::error::suggestion;
use crate::formats::fields::{Fields, Findings};
use crate::formats::map::hardware::edit::Key;
use crate::formats::tree::{Content, Node};
use crate::formats::{document, number, pyyaml, units};
use crate::map::Hardware;
use crate::map::hardware::scaling::{Rule, Sample, Scaling};
use crate::models::Kind;
use crate::sweep::result::TOTAL;
use crate::sweep::space::{Limits, Load, MOST_CHIPS, Space, Span, Tie, Values};
use crate::sweep::survey::Criterion;
use crate::{Error, Planner, plan};

const LEAKAGE: &str = "leakage_pj_per_cycle_per_area";
const TOP_KEYS: [&str; 12] = [
    "name",
    "hardware",
    "clock_mhz",
    "workloads",
    "vary",
    "points",
    "tie",
    "scale",
    "limits",
    "minimise",
    "slack",
    LEAKAGE,
];
const WORKLOAD_KEYS: [&str; 4] = ["name", "input", "count", "max_latency"];
/// The flags of `plan` that the sweep chooses, or that have a key of their own.
const SWEEPS_OWN: [&str; 7] =
    ["workload", "hardware", "set", "objective", "slack", "max-latency", "all-layers"];
const DEFAULT_SLACKS: [f64; 3] = [1.0, 5.0, 25.0];
const MOST_WORKLOADS: usize = 100;
const MOST_BASES: usize = 1000;
const MOST_SLACKS: usize = 20;

const TIME_UNITS: [(&str, f64); 4] = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];
const ENERGY_UNITS: [(&str, f64); 5] = [("J", 1e12), ("mJ", 1e9), ("uJ", 1e6), ("nJ", 1e3), ("pJ", 1.0)];
const POWER_UNITS: [(&str, f64); 3] = [("W", 1.0), ("mW", 1e-3), ("uW", 1e-6)];

pub(super) struct SpaceFile {
    pub(super) space: Space,
    /// One for each workload, with every setting but the hardware and the goal.
    pub(super) requests: Vec<PlanRequest>,
    pub(super) hardware_inputs: Vec<Input>,
    pub(super) criterion: Option<Criterion>,
    pub(super) notes: Vec<String>,
}

/// `edits` change each hardware file before it is varied.
pub(super) fn read(input: &Input, edits: &[Edit]) -> Result<SpaceFile, Error> {
    let source = input.open_as(Kind::Space)?;
    let folder = input.path().and_then(Path::parent).filter(|_| !source.is_built_in());
    let file = source.parse(|text| {
        let (root, mut notes) = pyyaml::tree(text)?;
        let findings = Findings::default();
        let all_settings = planner_named(plan::Network::NAME)?.settings().iter();
        let settings =
            all_settings.filter(|setting| !SWEEPS_OWN.contains(&setting.key.as_str())).collect_vec();
        let reader = Reader { folder, settings };
        let top = Fields::new(
            &root,
            "",
            &reader.keys(&TOP_KEYS).iter().map(String::as_str).collect_vec(),
            &findings,
        );
        let file = reader.space(&top, source.stem(), edits);
        notes.extend(findings.finish()?);
        Ok(SpaceFile { notes, ..file })
    })?;
    Ok(SpaceFile { notes: source.locate(file.notes), ..file })
}

struct Reader<'a> {
    /// Paths are relative to it. `None` where the space is no file.
    folder: Option<&'a Path>,
    /// The flags of `plan` that a workload, or the whole space, may give.
    settings: Vec<&'static Setting>,
}

fn amount(node: &Node) -> Result<f64, Error> {
    Ok(units::quantity(node.text()?, &[])?.0)
}

fn span(node: &Node) -> Result<Span, Error> {
    let (value, is_time) = units::quantity(node.text()?.trim_end_matches("cycles"), &TIME_UNITS)?;
    Ok(if is_time { Span::Seconds(value) } else { Span::Cycles(value) })
}

/// A key's value as `--set` takes it.
fn value_text(node: &Node, key: Key) -> Result<String, Error> {
    let parts: Vec<&str> = node.items().iter().map(Node::text).try_collect()?;
    Ok(parts.join(if key == Key::Array { "x" } else { "," }))
}

impl Reader<'_> {
    /// These, and the flags of `plan` with `_` or `-` between their words.
    fn keys(&self, own: &[&str]) -> Vec<String> {
        let flags =
            self.settings.iter().flat_map(|setting| [setting.key.replace('-', "_"), setting.key.clone()]);
        own.iter().map(|&key| key.into()).chain(flags).unique().collect()
    }

    fn input(&self, node: &Node, kind: Kind) -> Input {
        let Ok(text) = node.text() else { return node.to_value().into() };
        let path = self.folder.unwrap_or(Path::new("")).join(text);
        if !path.is_file() && kind.find(text).is_some() {
            Input::BuiltIn { built_in: text.into() }
        } else {
            path.into()
        }
    }

    fn space(&self, top: &Fields, file_name: String, edits: &[Edit]) -> SpaceFile {
        let listed = |node: &Node| {
            Error::if_above_limit("the number of hardware files", node.items().len(), MOST_BASES)?;
            Ok(node.items().iter().map(|item| self.input(item, Kind::Hardware)).collect_vec())
        };
        let hardware_inputs = top.required("hardware", listed).unwrap_or_default();
        let clock = top.optional("clock_mhz", amount).map(|clock| Edit::new("clock_mhz", clock));
        let bases = top
            .optional("hardware", |_| bases(&hardware_inputs, clock.as_slice(), edits))
            .unwrap_or_default();
        let (workloads, requests) = self.workloads(top).into_iter().unzip();
        let leakage = |fields: &Node| fields.get(LEAKAGE).map(amount).transpose();
        let mut space = Space {
            name: top.optional("name", Node::text).map_or(file_name, String::from),
            vary: by_key(top, "vary", &bases, |node, key, base| values(node, key, base.clock_mhz)),
            points: top.optional("points", |node| points(node, &bases)).unwrap_or_default(),
            ties: by_key(top, "tie", &bases, |node, _, base| tie(node, base))
                .into_iter()
                .map(|(key, (factor, source))| Tie { key, factor, source })
                .collect(),
            scaling: scaling(top, &bases),
            leakage: top
                .optional(LEAKAGE, amount)
                .or(top.optional("scale", leakage).flatten())
                .unwrap_or(0.0),
            limits: top.get("limits").map(|node| limits(top, node)).unwrap_or_default(),
            slacks: top.optional("slack", slacks).unwrap_or(DEFAULT_SLACKS.into()),
            workloads,
            bases,
        };
        order_ties(&mut space.ties);
        let criterion = top.optional("minimise", |node| document::typed(json!(node.text()?.to_lowercase())));
        SpaceFile { space, requests, hardware_inputs, criterion, notes: Vec::new() }
    }

    fn workloads(&self, top: &Fields) -> Vec<(Load, PlanRequest)> {
        let count = |node: &Node| match node.items().len() {
            0 => Err(Error::input("list one or more")),
            count => Error::if_above_limit("the number of workloads", count, MOST_WORKLOADS),
        };
        let listed = top.required("workloads", count).and(top.get("workloads")).map_or(&[][..], Node::items);
        let (known, mut loads) = (self.keys(&WORKLOAD_KEYS), Vec::<(Load, PlanRequest)>::new());
        let shared = self.flags(top);
        for (index, item) in listed.iter().enumerate() {
            // A bare name stands for `input`.
            let as_table =
                Node { line: item.line, content: Content::Table(vec![("input".into(), item.clone())]) };
            let item = if item.text().is_ok() { &as_table } else { item };
            let fields = top.inner(
                item,
                format_args!("workload {}", index + 1),
                &known.iter().map(String::as_str).collect_vec(),
            );
            let input =
                fields.required("input", |node| Ok(self.input(node, Kind::Workload))).unwrap_or_default();
            let stem =
                Path::new(&input.to_string()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let name = fields.optional("name", Node::text).map_or(stem, String::from);
            if name == TOTAL || loads.iter().any(|(load, _)| load.name == name && !name.is_empty()) {
                fields.fail(
                    "name",
                    Error::input(format_args!("the name `{name}` is taken; give it another `name`")),
                );
            }
            let positive = |node: &Node| {
                Some(amount(node)?)
                    .filter(|&count| count > 0.0)
                    .ok_or_else(|| Error::input("must be above 0"))
            };
            let (count, max_latency) =
                (fields.optional("count", positive).unwrap_or(1.0), fields.optional("max_latency", span));
            let mut flags = shared.clone();
            flags.extend(self.flags(&fields));
            match plan_request(flags) {
                Ok(request) => loads
                    .push((Load { name, count, max_latency }, PlanRequest { workload: input, ..request })),
                Err(error) => fields.report("", error),
            }
        }
        loads
    }

    /// The flags of `plan` that a table gives, as a request holds them.
    fn flags(&self, fields: &Fields) -> Map<String, Value> {
        let mut flags = Map::new();
        for setting in &self.settings {
            let convert = |node: &Node| match setting.kind {
                settings::Kind::Switch => node.flag().map(Value::from),
                settings::Kind::Input => Ok(json!(self.input(node, Kind::Mapping))),
                _ => setting.convert(node.to_value()),
            };
            for key in [setting.key.replace('-', "_"), setting.key.clone()].into_iter().dedup() {
                flags.extend(fields.optional(&key, convert).map(|value| (setting.key.clone(), value)));
            }
        }
        flags
    }
}

fn plan_request(flags: Map<String, Value>) -> Result<PlanRequest, Error> {
    let request = document::typed::<PlanRequest>(flags.into())?;
    Request::from(request.clone()).command().validate().map(|()| request)
}

fn bases(inputs: &[Input], clock: &[Edit], edits: &[Edit]) -> Result<Vec<Hardware>, Error> {
    let mut bases: Vec<Hardware> = Vec::new();
    for input in inputs {
        let mut base =
            Hardware::load(input)?.replace(clock)?.replace(edits).map_err(|error| error.in_field("--set"))?;
        // A copied file often keeps its name.
        if bases.iter().any(|earlier| earlier.name == base.name) {
            base.name = format!("{}-{}", base.name, bases.len() + 1);
        }
        bases.push(base);
    }
    if bases.is_empty() { Err(Error::input("list one or more")) } else { Ok(bases) }
}

/// What a key stands for in the first base. Every base must have it.
fn key_of<'a>(name: &str, bases: &'a [Hardware]) -> Result<Option<(Key, &'a Hardware)>, Error> {
    let keys: Vec<Key> = bases.iter().map(|base| base.key(name)).try_collect()?;
    Ok(keys.into_iter().zip(bases).next())
}

/// A table whose keys are the hardware's.
fn by_key<T>(
    top: &Fields,
    table: &str,
    bases: &[Hardware],
    read: impl Fn(&Node, Key, &Hardware) -> Result<T, Error>,
) -> IndexMap<String, T> {
    let mut found = IndexMap::new();
    for (name, node) in top.optional(table, Node::table).unwrap_or_default() {
        let value = key_of(name, bases).and_then(|key| {
            key.map(|(key, base)| read(node, key, base).map_err(|error| error.in_field(name))).transpose()
        });
        match value {
            Ok(value) => found.extend(value.map(|value| (name.clone(), value))),
            Err(error) => top.report(table, error.in_field(table).at_line(node.line)),
        }
    }
    found
}

/// A list, one value, or a range.
fn values(node: &Node, key: Key, clock_mhz: Option<f64>) -> Result<Vec<String>, Error> {
    let Ok(entries) = node.table() else {
        let values: Vec<String> = node.items().iter().map(|item| value_text(item, key)).try_collect()?;
        return if values.is_empty() { Err(Error::input("list one or more values")) } else { Ok(values) };
    };
    let known = ["from", "to", "times", "step"];
    entries.iter().try_for_each(|(name, _)| settings::require_known(name, &known))?;
    let malformed = || {
        Error::input(
            "a range is like {from: 256KiB, to: 4MiB, times: 2}, or has a `step` in place of `times`",
        )
    };
    if key == Key::Array {
        return Err(Error::input("list the arrays, such as [16x16, 32x32], or give a range for `array.D1`"));
    }
    let figure = |name: &str| node.get(name).map(|value| key.number(value.text()?, clock_mhz)).transpose();
    let (first, last) = figure("from")?.zip(figure("to")?).ok_or_else(malformed)?;
    let (times, step) = (node.get("times").map(amount).transpose()?, figure("step")?);
    let steps = match (times, step) {
        (Some(times), None) if times > 1.0 && first > 0.0 => (last / first).ln() / times.ln(),
        (None, Some(step)) if step > 0.0 => (last - first) / step,
        _ => return Err(malformed()),
    };
    // The last value counts though rounding leaves it a little short.
    let count = (steps + 1e-9).floor() + 1.0;
    if count.is_nan() || count < 1.0 {
        return Err(Error::input("`to` is below `from`"));
    }
    Error::if_above_limit("the number of values", count, MOST_CHIPS as f64)?;
    let value = |index: i32| {
        times.map_or(first + f64::from(index) * step.unwrap_or(0.0), |times| first * times.powi(index))
    };
    let tidy = |value: f64| format!("{value:.14e}").parse().unwrap_or(value);
    Ok((0..count as i32).map(|index| key.text(tidy(value(index)))).collect())
}

fn points(node: &Node, bases: &[Hardware]) -> Result<Vec<Values>, Error> {
    let point = |item: &Node| {
        let mut values = Values::new();
        for (name, value) in item.table()? {
            if let Some((key, _)) = key_of(name, bases)? {
                values.insert(name.clone(), value_text(value, key)?);
            }
        }
        Ok(values)
    };
    node.items().iter().map(|item| point(item).map_err(|error: Error| error.at_line(item.line))).collect()
}

/// A number times a key, in either order, a key over a number, or a key alone.
fn tie(node: &Node, base: &Hardware) -> Result<(f64, String), Error> {
    let text = node.text()?;
    let number = |text: &str| {
        let bits = || units::size_bits(text).ok().map(|bits| bits as f64);
        number::real(text).ok().or_else(bits).filter(|number| number.is_finite() && *number > 0.0)
    };
    let found = match (text.split_once('*'), text.split_once('/')) {
        (Some((left, right)), None) => number(left).zip(Some(right)).or(number(right).zip(Some(left))),
        (None, Some((source, divisor))) => number(divisor).map(f64::recip).zip(Some(source)),
        (None, None) => Some((1.0, text)),
        _ => None,
    };
    let (factor, source) =
        found.ok_or_else(|| Error::input("expected a number times a key, such as 32 * array.D1"))?;
    base.key(source).map(|_| (factor, source.trim().into()))
}

/// A tie that follows another comes after it.
fn order_ties(ties: &mut Vec<Tie>) {
    let mut waiting = std::mem::take(ties);
    while !waiting.is_empty() {
        let is_ready = |tie: &Tie| waiting.iter().all(|other| !other.key.eq_ignore_ascii_case(&tie.source));
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ties.push(waiting.remove(next));
    }
}

fn scaling(top: &Fields, bases: &[Hardware]) -> Scaling {
    let memories = || bases.iter().flat_map(|base| &base.memories).map(|memory| &memory.name).unique();
    if top.get("scale").is_some_and(|node| node.flag() == Ok(false) || node.text() == Ok("none")) {
        let fixed = Rule { energy_exponent: Some(0.0), area_exponent: Some(0.0), ..Rule::default() };
        return memories().map(|name| (name.clone(), fixed.clone())).collect();
    }
    let mut scaling = Scaling::new();
    for (name, node) in
        top.optional("scale", Node::table).unwrap_or_default().iter().filter(|(name, _)| name != LEAKAGE)
    {
        if !bases.is_empty() && !memories().contains(name) {
            let error =
                Error::input(format_args!("there is no memory `{name}`; {}", suggestion(name, memories())));
            top.report("scale", error.in_field("scale").at_line(node.line));
        }
        let fields =
            top.inner(node, format_args!("scale: {name}"), &["energy", "area", "area_per_port_bit", "table"]);
        if fields.has("table") && (fields.has("energy") || fields.has("area")) {
            fields.report(
                "table",
                Error::input("`table` stands in place of `energy` and `area`; give one or the other"),
            );
        }
        let rule = Rule {
            energy_exponent: fields.optional("energy", amount),
            area_exponent: fields.optional("area", amount),
            area_per_port_bit: fields.optional("area_per_port_bit", amount),
            table: fields.optional("table", table).unwrap_or_default(),
        };
        scaling.insert(name.clone(), rule);
    }
    scaling
}

/// Each row is `[size, read, write, area]`, or has those as keys.
fn table(node: &Node) -> Result<Vec<Sample>, Error> {
    let sample = |row: &Node| {
        let named = [["size", "size"], ["read", "r_cost"], ["write", "w_cost"], ["area", "area"]];
        let cells = match row.table() {
            Ok(entries) if entries.len() == named.len() => {
                named.iter().filter_map(|[key, other]| row.get(key).or(row.get(other))).collect()
            }
            _ => row.items().iter().collect_vec(),
        };
        let [size, read, write, area] = cells[..] else {
            return Err(
                Error::input("a row has a size, a read and a write energy, and an area").at_line(row.line)
            );
        };
        let size_bits = units::size_bits(size.text()?)?.max(1);
        Ok(Sample {
            size_bits,
            read_energy: amount(read)?,
            write_energy: amount(write)?,
            area: amount(area)?,
        })
    };
    let mut rows: Vec<Sample> = node.items().iter().map(sample).try_collect()?;
    rows.sort_by_key(|row| row.size_bits);
    match rows.iter().map(|row| row.size_bits).duplicates().next() {
        Some(bits) => Err(Error::input(format_args!("two rows have the size {}", units::size_text(bits)))),
        None => Ok(rows),
    }
}

fn limits(top: &Fields, node: &Node) -> Limits {
    let fields = top.inner(node, "limits", &["area", "latency", "energy", "power"]);
    let limit =
        |key, units: &[(&str, f64)]| fields.optional(key, |node| Ok(units::quantity(node.text()?, units)?.0));
    Limits {
        area: limit("area", &[("mm", 1.0)]),
        latency: fields.optional("latency", span),
        energy: limit("energy", &ENERGY_UNITS),
        power: limit("power", &POWER_UNITS),
    }
}

fn slacks(node: &Node) -> Result<Vec<f64>, Error> {
    Error::if_above_limit("the number of slacks", node.items().len(), MOST_SLACKS)?;
    let percent = |item: &Node| amount(&Node::scalar(item.text()?.trim_end_matches('%')));
    let slacks: Vec<f64> = node.items().iter().map(percent).try_collect()?;
    Ok(slacks.into_iter().sorted_by(f64::total_cmp).dedup().collect())
}
