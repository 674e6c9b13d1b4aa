//! Multiplies a suite's cases out into requests.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::file::{Keys, Setting as Given, Suite, in_case};
use crate::api::request::{Entry, PLANNERS, planner_named};
use crate::api::settings::{self, Kind, Setting};
use crate::api::text::duration;
use crate::api::{self, Request};
use crate::error::suggestion;
use crate::{Error, Options};

const MOST_RUNS: usize = 100_000;
/// Stands for the folder of `--data` at the start of a path.
const DATA_FOLDER: &str = "{data}";
/// The key of a planner's main input.
const INPUT: &str = "input";
/// The flags that `place` shares with MiniMalloc, which are no part of its request.
const MINIMALLOC_KEYS: [&str; 2] = ["timeout", "validate"];
const OUTPUT_KEYS: [&str; 6] = ["json", "output", "write-model", "write-mapping", "orderings", "histogram"];

/// One run of a suite.
pub(super) struct Case {
    pub(super) name: Option<String>,
    /// The planner's own arguments as a command line has them, the same on every machine.
    pub(super) arguments: String,
    pub(super) request: Request,
    pub(super) options: Options,
}

/// What one key is set to in one run.
#[derive(Clone)]
enum Choice {
    Absent,
    On,
    Values(Vec<String>),
}

/// A key that a case sets, with what it is set to in turn.
struct Axis<'a> {
    key: &'a str,
    /// `None` for a key that is no part of the request.
    setting: Option<&'a Setting>,
    choices: Vec<Choice>,
}

pub(super) struct Expander<'a> {
    /// Relative paths start here.
    pub(super) suite_folder: &'a Path,
    pub(super) data_folder: Option<&'a Path>,
    /// They beat the suite's own settings.
    pub(super) overrides: &'a Keys,
    /// For whatever the suite does not set.
    pub(super) options: &'a Options,
}

/// A planner's keys in the order in which they vary, the last fastest.
fn keys_of<'a>(planner: &Entry, settings: &'a [Setting]) -> Vec<(&'a str, Option<&'a Setting>)> {
    let key_of = |setting: &'a Setting| if setting.is_main_input() { INPUT } else { setting.key.as_str() };
    let own = settings.iter().map(|setting| (key_of(setting), Some(setting)));
    let borrowed = MINIMALLOC_KEYS.into_iter().filter(|_| planner.name == "place").map(|key| (key, None));
    let sorted = own.chain(borrowed).sorted_by_key(|&(key, _)| (key != INPUT, key));
    // A record does not say which rules were switched off, so a suite cannot do that.
    let search = Options::KEYS.into_iter().filter(|&key| key != "without").map(|key| (key, None));
    sorted.filter(|(key, _)| !OUTPUT_KEYS.contains(key)).chain(search).collect()
}

impl Expander<'_> {
    pub(super) fn expand(&self, suite: &Suite) -> Result<Vec<Case>, Error> {
        let (mut cases, mut known) = (Vec::new(), Vec::new());
        for (index, case) in suite.cases.iter().enumerate() {
            let keys = self.expand_case(case, &suite.defaults, &mut cases);
            known.extend(keys.map_err(|error| in_case(error, index))?);
        }
        let known = known.iter().map(String::as_str).unique().collect_vec();
        suite.defaults.keys().try_for_each(|key| require_known(key, &known))?;
        Ok(cases)
    }

    /// Returns the keys that the case's planner knows.
    fn expand_case(&self, case: &Keys, defaults: &Keys, cases: &mut Vec<Case>) -> Result<Vec<String>, Error> {
        let given = |key: &str| self.overrides.get(key).or(case.get(key)).or(defaults.get(key));
        let text = |key: &str| match given(key).map(Vec::as_slice) {
            None => Ok(None),
            Some([Given::One(text)]) => Ok(Some(text.clone())),
            Some(_) => Err(Error::input("expected one name").in_field(key)),
        };
        let Some(planner) = text("planner")? else {
            let choices = suggestion("", PLANNERS.iter().map(|planner| planner.name));
            return Err(Error::input(format_args!("there is no key `planner`; {choices}")));
        };
        let (planner, name) = (planner_named(&planner)?, text("name")?);
        let settings = planner.settings();
        let keys = keys_of(planner, settings);
        let known = keys.iter().map(|&(key, _)| key).chain(["planner", "name"]).collect_vec();
        case.keys().try_for_each(|key| require_known(key, &known))?;

        let mut axes = Vec::new();
        for &(key, setting) in &keys {
            if let Some(given) = given(key) {
                let choices = self.choices(setting, given).map_err(|error| error.in_field(key))?;
                axes.push(Axis { key, setting, choices });
            }
        }
        let count = axes.iter().map(|axis| axis.choices.len()).fold(1, usize::saturating_mul);
        require_few(count.saturating_add(cases.len()))?;
        for choices in axes.iter().map(|axis| &axis.choices).multi_cartesian_product() {
            cases.push(self.case(planner, name.clone(), axes.iter().zip(choices))?);
        }
        Ok(known.into_iter().map(String::from).collect())
    }

    /// A pattern by itself gives one choice for each file; among values that go together, all its files.
    fn choices(&self, setting: Option<&Setting>, given: &[Given]) -> Result<Vec<Choice>, Error> {
        let is_path = setting.is_some_and(|setting| setting.kind == Kind::Input);
        let mut choices = Vec::new();
        for each in given {
            match each {
                Given::Switch(false) => choices.push(Choice::Absent),
                Given::Switch(true) => choices.push(Choice::On),
                Given::One(value) => {
                    choices.extend(
                        self.values(value, is_path)?.into_iter().map(|value| Choice::Values(vec![value])),
                    );
                }
                Given::Together(values) => {
                    let values: Vec<_> =
                        values.iter().map(|value| self.values(value, is_path)).flatten_ok().try_collect()?;
                    choices.push(if values.is_empty() { Choice::Absent } else { Choice::Values(values) });
                }
            }
            require_few(choices.len())?;
        }
        Ok(choices)
    }

    fn case<'a>(
        &self,
        planner: &Entry,
        name: Option<String>,
        choices: impl Iterator<Item = (&'a Axis<'a>, &'a Choice)>,
    ) -> Result<Case, Error> {
        let (mut fields, mut options, mut arguments) = (Map::new(), self.options.clone(), Vec::new());
        let mut timeout = None;
        for (axis, choice) in choices {
            let in_key = |error: Error| error.in_field(axis.key);
            let values = match choice {
                Choice::Absent => continue,
                Choice::On => &[][..],
                Choice::Values(values) => values,
            };
            match (axis.setting, axis.key) {
                (Some(setting), _) => {
                    _ = fields.insert(setting.key.clone(), self.field(setting, values).map_err(in_key)?)
                }
                (None, "timeout") => {
                    timeout = Some(duration(&values.join(",")).map_err(Error::input).map_err(in_key)?)
                }
                (None, "validate") => {}
                (None, key) => {
                    options.set(key, &values.join(",")).map_err(in_key)?;
                    continue;
                }
            }
            arguments.extend(self.arguments(axis, values));
        }
        options.time_limit = timeout.unwrap_or(options.time_limit);
        let request = planner.request(fields)?;
        request.command().validate()?;
        Ok(Case { name, arguments: arguments.join(" "), request, options })
    }

    /// No values stand for `true`.
    fn field(&self, setting: &Setting, values: &[String]) -> Result<Value, Error> {
        let one =
            |text: &str| if setting.kind == Kind::Input { Ok(self.input(text)) } else { setting.parse(text) };
        match values {
            [] if setting.kind == Kind::Switch => Ok(json!(true)),
            [] if setting.kind == Kind::Input => Err(Error::input("expected a file")),
            [] => Err(Error::input("expected a value, not `true`")),
            _ if setting.is_list => values.iter().map(|text| one(text)).collect(),
            [_, _, ..] if setting.kind == Kind::Input => Err(Error::input("expected one file")),
            _ => one(&values.join(",")),
        }
    }

    /// A file beside the suite comes before a built-in one, and one in the current folder never counts.
    fn input(&self, text: &str) -> Value {
        let path = self.suite_folder.join(text);
        let is_file = path.exists() && !path.is_dir();
        if !is_file && api::model(text).is_ok() {
            json!({"built_in": text})
        } else {
            json!(path.to_string_lossy())
        }
    }

    fn arguments(&self, axis: &Axis, values: &[String]) -> Vec<String> {
        let flag = format!("--{}", axis.key);
        match axis.setting {
            _ if values.is_empty() => vec![flag],
            _ if axis.key == INPUT => values.iter().map(|value| self.shown(value)).collect(),
            Some(setting) if setting.is_list => {
                values.iter().map(|value| format!("{flag} {}", self.shown(value))).collect()
            }
            _ => vec![flag, self.shown(&values.join(","))],
        }
    }

    fn shown(&self, value: &str) -> String {
        let in_data = self.data_folder.and_then(|folder| Path::new(value).strip_prefix(folder).ok());
        let value = in_data.map_or(value.into(), |path| format!("{DATA_FOLDER}/{}", path.display()));
        if value.is_empty() || value.contains(char::is_whitespace) { format!("{value:?}") } else { value }
    }

    /// The files that a pattern matches, in order of name. A pattern that matches none stands for
    /// itself, so that its run fails and is recorded.
    fn values(&self, value: &str, is_path: bool) -> Result<Vec<String>, Error> {
        let (folder, pattern) = match value.strip_prefix(DATA_FOLDER) {
            None => (String::new(), value),
            Some(rest) => {
                let folder = self
                    .data_folder
                    .ok_or_else(|| Error::usage("the suite reads {data}; add --data FOLDER"))?;
                (folder.display().to_string(), rest)
            }
        };
        let literal = format!("{folder}{pattern}");
        if !is_path || !pattern.contains(['*', '?', '[']) || self.suite_folder.join(&literal).exists() {
            return Ok(vec![literal]);
        }
        let start = if Path::new(&literal).is_absolute() { Path::new("") } else { self.suite_folder };
        let escaped = PathBuf::from(glob::Pattern::escape(&start.to_string_lossy()));
        let whole_pattern = escaped.join(glob::Pattern::escape(&folder) + pattern);
        // As in a shell, `*` passes over hidden files.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&whole_pattern.to_string_lossy(), options);
        let matches = matches.map_err(|cause| Error::input(format_args!("`{value:.200}`: {cause}")))?;
        let files: Vec<_> = matches
            .take(MOST_RUNS + 1)
            .map_ok(|file| file.strip_prefix(start).unwrap_or(&file).display().to_string())
            .try_collect()
            .map_err(Error::input)?;
        require_few(files.len())?;
        Ok(if files.is_empty() { vec![literal] } else { files })
    }
}

fn require_few(runs: usize) -> Result<(), Error> {
    if runs > MOST_RUNS {
        return Err(Error::limit("the suite's number of runs", format_args!("{runs} or more"), MOST_RUNS));
    }
    Ok(())
}

fn require_known(key: &str, known: &[&str]) -> Result<(), Error> {
    if OUTPUT_KEYS.contains(&key) {
        return Err(Error::input(format_args!("`{key}` has no place in a suite, which writes only records")));
    }
    settings::require_known(key, known)
}
