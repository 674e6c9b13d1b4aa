//! A suite in TOML: cases whose keys are a planner's flags, and whose lists multiply out.

use std::collections::BTreeMap;

use toml::{Table, Value};

use crate::Error;

const MOST_SUITE_BYTES: usize = 4 << 20;
/// Keys that read better in the plural, or that a planner's help calls otherwise.
const SYNONYMS: [(&str, &str); 8] = [
    ("cases", "case"),
    ("inputs", "input"),
    ("workload", "input"),
    ("workloads", "input"),
    ("engines", "engine"),
    ("objectives", "objective"),
    ("seeds", "seed"),
    ("targets", "target"),
];

/// One of the things that a key may be set to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Setting {
    /// `true` gives a flag that has no value; `false` leaves any flag out.
    Switch(bool),
    One(String),
    /// Values for the same run, from a list inside the list or from a table.
    Together(Vec<String>),
}

/// By key, in lower case and with `-` for `_`: the settings to run with in turn.
pub(crate) type Keys = BTreeMap<String, Vec<Setting>>;

pub(crate) struct Suite {
    /// For each case that has the flag and does not set it.
    pub(crate) defaults: Keys,
    pub(crate) cases: Vec<Keys>,
}

pub(crate) fn read(text: &str) -> Result<Suite, Error> {
    Error::if_above_limit("the suite's size in bytes", text.len(), MOST_SUITE_BYTES)?;
    let table: Table = text.parse().map_err(|cause: toml::de::Error| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Error::input(format_args!("{:.300}", cause.message())).at_line(before.matches('\n').count() + 1)
    })?;
    let mut table = with_plain_keys(table)?;
    let cases = match table.remove("case") {
        Some(Value::Array(cases)) => cases,
        Some(case) => vec![case],
        // A suite of one case needs no heading.
        None if table.contains_key("planner") => vec![Table::new().into()],
        None => Vec::new(),
    };
    if cases.is_empty() {
        return Err(Error::input("the suite has no case; start one with [[case]] and planner = \"...\""));
    }
    let read_case = |(index, case): (usize, Value)| {
        let keys = match case {
            Value::Table(case) => with_plain_keys(case).and_then(settings),
            _ => Err(Error::input("expected a table; start each case with [[case]]")),
        };
        keys.map_err(|error| in_case(error, index))
    };
    Ok(Suite {
        cases: cases.into_iter().enumerate().map(read_case).collect::<Result<_, _>>()?,
        defaults: settings(table)?,
    })
}

pub(crate) fn in_case(error: Error, index: usize) -> Error {
    error.in_field(format_args!("case {}", index + 1))
}

fn with_plain_keys(table: Table) -> Result<BTreeMap<String, Value>, Error> {
    let mut plain = BTreeMap::new();
    for (key, value) in table {
        let key = key.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
        let key = SYNONYMS.iter().find(|&&(synonym, _)| synonym == key).map_or(key, |&(_, name)| name.into());
        if plain.insert(key.clone(), value).is_some() {
            return Err(Error::input("is set twice, in different spellings").in_field(key));
        }
    }
    Ok(plain)
}

fn settings(table: BTreeMap<String, Value>) -> Result<Keys, Error> {
    let read_key = |(key, value): (String, Value)| {
        let settings = match value {
            Value::Array(values) if values.is_empty() => {
                Err(Error::input("an empty list would leave no run"))
            }
            Value::Array(values) => values.into_iter().map(setting).collect(),
            value => setting(value).map(|setting| vec![setting]),
        };
        settings.map_err(|error| error.in_field(format_args!("{key:.100}"))).map(|settings| (key, settings))
    };
    table.into_iter().map(read_key).collect()
}

fn setting(value: Value) -> Result<Setting, Error> {
    Ok(match value {
        Value::Boolean(is_on) => Setting::Switch(is_on),
        Value::Array(values) => Setting::Together(values.into_iter().map(word).collect::<Result<_, _>>()?),
        Value::Table(entries) => {
            let pairs = entries.into_iter().map(|(name, value)| Ok(format!("{name}={}", word(value)?)));
            Setting::Together(pairs.collect::<Result<_, Error>>()?)
        }
        value => Setting::One(word(value)?),
    })
}

fn word(value: Value) -> Result<String, Error> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        other => Err(Error::input(format_args!(
            "expected text or a number here, not a value of type {}",
            other.type_str()
        ))),
    }
}
