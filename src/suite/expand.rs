//! Multiplies a suite's cases out into command lines. Which keys exist, and which of them name
//! files, is read from the planners' own flags.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction};
use itertools::Itertools;

use crate::Error;
use crate::cli::planners::{self, PLANNERS};
use crate::error::suggestion;
use crate::formats::suite::{Keys, Setting, Suite, in_case};

const MOST_RUNS: usize = 100_000;
/// Stands for the folder of `--data` at the start of a path.
const DATA_FOLDER: &str = "{data}";
/// The key of a planner's positional arguments.
const INPUT: &str = "input";
/// These say how a case is solved, and are no part of it. The last varies fastest.
const SEARCH_KEYS: [&str; 5] = ["seed", "threads", "time-limit", "work-limit", "engine"];
const OUTPUT_KEYS: [&str; 4] = ["json", "output", "write-model", "help"];

/// One run's arguments.
pub(super) struct CommandLine {
    pub(super) case_index: usize,
    pub(super) name: Option<String>,
    pub(super) planner: &'static str,
    /// The planner's own arguments, the same on every machine.
    pub(super) case: String,
    /// After the planner's name.
    pub(super) arguments: Vec<String>,
}

/// One setting of one key, as arguments.
#[derive(Clone)]
struct Words {
    is_positional: bool,
    arguments: Vec<String>,
    /// For the case's description; empty for a search flag.
    shown: Vec<String>,
}

pub(super) struct Expander<'a> {
    pub(super) definition: &'a clap::Command,
    pub(super) data_folder: Option<&'a Path>,
    /// From the command line. They beat the suite's own settings.
    pub(super) overrides: &'a Keys,
}

impl Expander<'_> {
    /// Relative patterns are matched in the current folder.
    pub(super) fn expand(&self, suite: &Suite) -> Result<Vec<CommandLine>, Error> {
        let (mut lines, mut planners) = (Vec::new(), Vec::new());
        for (index, case) in suite.cases.iter().enumerate() {
            let planner = self.expand_case(index, case, &suite.defaults, &mut lines);
            planners.push(planner.map_err(|error| in_case(error, index))?);
        }
        let known =
            planners.into_iter().unique().flat_map(|planner| self.keys_of(planner)).unique().collect_vec();
        suite.defaults.keys().try_for_each(|key| require_known(key, &known))?;
        Ok(lines)
    }

    fn flags_of(&self, planner: &str) -> impl Iterator<Item = (&str, &Arg)> {
        let flags =
            self.definition.find_subcommand(planner).into_iter().flat_map(clap::Command::get_arguments);
        // `place` also has --input, as another spelling of its positional argument.
        let flags = flags.filter(|flag| flag.get_long() != Some(INPUT));
        flags
            .map(|flag| (flag.get_long().unwrap_or(INPUT), flag))
            .filter(|(key, _)| !OUTPUT_KEYS.contains(key))
    }

    fn keys_of(&self, planner: &str) -> Vec<&str> {
        self.flags_of(planner).map(|(key, _)| key).chain(["planner", "name"]).collect()
    }

    /// Returns the case's planner.
    fn expand_case(
        &self,
        index: usize,
        case: &Keys,
        defaults: &Keys,
        lines: &mut Vec<CommandLine>,
    ) -> Result<&'static str, Error> {
        let settings = |key: &str| self.overrides.get(key).or(case.get(key)).or(defaults.get(key));
        let text = |key: &str| match settings(key).map(Vec::as_slice) {
            None => Ok(None),
            Some([Setting::One(text)]) => Ok(Some(text.clone())),
            Some(_) => Err(Error::input("expected one name").in_field(key)),
        };
        let (planner, name) = (planner_named(text("planner")?)?, text("name")?);
        let known = self.keys_of(planner);
        case.keys().try_for_each(|key| require_known(key, &known))?;

        let order = |&(key, _): &(&str, &Arg)| {
            (SEARCH_KEYS.iter().position(|&search| search == key), key != INPUT, key.to_string())
        };
        let mut axes = Vec::new();
        for (key, flag) in self.flags_of(planner).sorted_by_key(order) {
            if let Some(settings) = settings(key) {
                axes.push(self.choices(key, flag, settings).map_err(|error| error.in_field(key))?);
            }
        }
        let count = axes.iter().map(Vec::len).fold(1, usize::saturating_mul).saturating_add(lines.len());
        require_few(count)?;
        for choice in axes.iter().multi_cartesian_product() {
            let (inputs, flags): (Vec<&Words>, Vec<&Words>) =
                choice.iter().partition(|words| words.is_positional);
            // `--` lets an input's name start with a dash.
            let mut arguments = flags.iter().flat_map(|words| words.arguments.clone()).collect_vec();
            arguments.push("--".into());
            arguments.extend(inputs.iter().flat_map(|words| words.arguments.clone()));
            let case = choice.iter().flat_map(|words| &words.shown).join(" ");
            lines.push(CommandLine { case_index: index, name: name.clone(), planner, case, arguments });
        }
        Ok(planner)
    }

    /// A pattern by itself gives one choice for each file; among values that go together, all its files.
    fn choices(&self, key: &str, flag: &Arg, settings: &[Setting]) -> Result<Vec<Words>, Error> {
        let mut choices = Vec::new();
        for setting in settings {
            match setting {
                Setting::Switch(false) => choices.push(self.words(key, flag, None)),
                Setting::Switch(true) if flag.is_positional() => return Err(Error::input("expected a file")),
                Setting::Switch(true) => choices.push(self.words(key, flag, Some(Vec::new()))),
                _ if !flag.get_action().takes_values() => return Err(Error::input("expected true or false")),
                Setting::One(value) => {
                    let values = self.values(flag, value)?.into_iter();
                    choices.extend(values.map(|value| self.words(key, flag, Some(vec![value]))));
                }
                Setting::Together(values) => {
                    let values: Vec<_> =
                        values.iter().map(|value| self.values(flag, value)).flatten_ok().try_collect()?;
                    choices.push(self.words(key, flag, (!values.is_empty()).then_some(values)));
                }
            }
            require_few(choices.len())?;
        }
        Ok(choices)
    }

    /// `None` leaves the flag out.
    fn words(&self, key: &str, flag: &Arg, values: Option<Vec<String>>) -> Words {
        let mut words =
            Words { is_positional: flag.is_positional(), arguments: Vec::new(), shown: Vec::new() };
        let Some(mut values) = values else {
            return words;
        };
        if values.is_empty() {
            words.arguments.push(format!("--{key}"));
            words.shown.push(format!("--{key}"));
        } else if !words.is_positional && !matches!(flag.get_action(), ArgAction::Append) {
            values = vec![values.join(",")];
        }
        for value in values {
            if !words.is_positional {
                words.shown.push(format!("--{key}"));
            }
            words.shown.push(self.shown(&value));
            words.arguments.push(if words.is_positional { value } else { format!("--{key}={value}") });
        }
        if SEARCH_KEYS.contains(&key) {
            words.shown.clear();
        }
        words
    }

    fn shown(&self, value: &str) -> String {
        let in_data = self.data_folder.and_then(|folder| Path::new(value).strip_prefix(folder).ok());
        let value = in_data.map_or(value.into(), |path| format!("{DATA_FOLDER}/{}", path.display()));
        if value.is_empty() || value.contains(char::is_whitespace) { format!("{value:?}") } else { value }
    }

    /// The files that a pattern matches, in order of name. A pattern that matches none stands for
    /// itself, so that its run fails and is recorded.
    fn values(&self, flag: &Arg, value: &str) -> Result<Vec<String>, Error> {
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
        let is_path = flag.get_value_parser().type_id() == TypeId::of::<PathBuf>();
        if !is_path || !pattern.contains(['*', '?', '[']) || Path::new(&literal).exists() {
            return Ok(vec![literal]);
        }
        // As in a shell, `*` passes over hidden files.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&(glob::Pattern::escape(&folder) + pattern), options);
        let matches = matches.map_err(|cause| Error::input(format_args!("`{value:.200}`: {cause}")))?;
        let files: Vec<_> = matches
            .take(MOST_RUNS + 1)
            .map_ok(|file| file.display().to_string())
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

fn planner_named(name: Option<String>) -> Result<&'static str, Error> {
    let Some(name) = name else {
        let choices = suggestion("", PLANNERS.iter().map(|planner| planner.name));
        return Err(Error::input(format_args!("there is no key `planner`; {choices}")));
    };
    Ok(planners::named(&name)?.name)
}

fn require_known(key: &str, known: &[&str]) -> Result<(), Error> {
    if known.contains(&key) {
        Ok(())
    } else if OUTPUT_KEYS.contains(&key) {
        Err(Error::input(format_args!("`{key}` has no place in a suite, which writes only records")))
    } else {
        Err(Error::input(format_args!("there is no key `{key:.100}`; {}", suggestion(key, known))))
    }
}
