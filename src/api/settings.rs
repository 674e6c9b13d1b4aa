//! A request's settings by name, for callers that have them as text, as a suite does. Which there are,
//! and of what type, is read from the request's own schema.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::text::seconds;
use crate::budget::MOST_THREADS;
use crate::error::suggestion;
use crate::formats::{document, number};
use crate::names::plain;
use crate::{Error, Options};

/// What requests call the argument that the command line takes without a flag.
const MAIN_INPUTS: [&str; 3] = ["workload", "input", "inputs"];

/// What a setting holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// On or off.
    Switch,
    /// A whole number.
    Whole,
    /// A real number.
    Real,
    /// One of these names.
    Choice(Vec<String>),
    /// An [`Input`](super::Input).
    Input,
    /// Text that the setting's own type parses.
    Text,
}

/// One field of a request.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes.
    pub key: String,
    /// What it holds.
    pub kind: Kind,
    /// Whether it holds several.
    pub is_list: bool,
}

/// A schema and all its alternatives.
fn alternatives(schema: &Value) -> Vec<&Value> {
    let inner = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    std::iter::once(schema).chain(inner.flat_map(alternatives)).collect()
}

fn kind_of(schema: &Value) -> Kind {
    let forms = alternatives(schema);
    let has_type = |name: &str| {
        let types =
            |form: &&Value| form["type"].as_array().cloned().unwrap_or_else(|| vec![form["type"].clone()]);
        forms.iter().flat_map(types).any(|found| found == name)
    };
    let listed = forms.iter().filter_map(|form| form["enum"].as_array()).flatten();
    let constants = listed.chain(forms.iter().map(|form| &form["const"]));
    let choices: Vec<String> = constants.filter_map(Value::as_str).map(String::from).collect();
    if forms.iter().any(|form| form["properties"].get("built_in").is_some()) {
        Kind::Input
    } else if !choices.is_empty() {
        Kind::Choice(choices)
    } else if has_type("boolean") {
        Kind::Switch
    } else if has_type("integer") {
        Kind::Whole
    } else if has_type("number") {
        Kind::Real
    } else {
        Kind::Text
    }
}

impl Setting {
    /// The fields of the request that has this schema.
    pub(crate) fn all_of(schema: fn(&mut SchemaGenerator) -> Schema) -> Vec<Self> {
        let inlined = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = schema(&mut inlined.into_generator());
        let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        fields.map(|(key, schema)| Self::new(key, schema)).collect()
    }

    fn new(key: &str, schema: &Value) -> Self {
        let items = alternatives(schema).into_iter().find_map(|form| form.get("items"));
        Self { key: key.into(), kind: kind_of(items.unwrap_or(schema)), is_list: items.is_some() }
    }

    /// Whether the command line takes it without a flag.
    pub(crate) fn is_main_input(&self) -> bool {
        MAIN_INPUTS.contains(&self.key.as_str())
    }

    /// The value in the form that the request holds, from any form in which a program may have it: one
    /// value for a list of one, a number as text, a table for `NAME=VALUE` pairs.
    pub(crate) fn convert(&self, value: Value) -> Result<Value, Error> {
        match (&self.kind, value) {
            (Kind::Switch, Value::Bool(is_on)) => Ok(json!(is_on)),
            (Kind::Input, Value::Array(inputs)) if self.is_list => Ok(inputs.into()),
            (Kind::Input, input) => Ok(if self.is_list { json!([input]) } else { input }),
            (_, value) if self.is_list => words(&value).iter().map(|word| self.parse(word)).collect(),
            (_, value) => self.parse(&words(&value).join(",")),
        }
    }

    /// One value, from text in any spelling that the flag takes.
    pub(crate) fn parse(&self, text: &str) -> Result<Value, Error> {
        Ok(match &self.kind {
            Kind::Switch => return Err(Error::input("expected true or false")),
            Kind::Whole => json!(number::whole(text)?),
            Kind::Real => {
                let number: Option<f64> = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
                json!(number.ok_or_else(|| Error::input(format_args!("`{text:.40}` is not a number")))?)
            }
            // A spelling that is no choice may still be another name for one, which the request knows.
            Kind::Choice(choices) => match choices.iter().find(|choice| plain(choice) == plain(text)) {
                Some(choice) => json!(choice),
                None => json!(text.to_lowercase()),
            },
            Kind::Input | Kind::Text => json!(text),
        })
    }
}

/// A value as the command line would have it, one word for each time that its flag is given.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(pairs) => {
            pairs.iter().map(|(name, value)| format!("{name}={}", words(value).join("x"))).collect()
        }
        other => vec![other.to_string()],
    }
}

impl Options {
    /// The keys that [`Self::set`] takes.
    pub const KEYS: [&str; 6] = ["seed", "threads", "time-limit", "work-limit", "without", "engine"];

    /// Sets what the flag `--KEY` sets, from text as that flag takes it.
    ///
    /// # Errors
    /// If there is no such flag, or it refuses the text.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), Error> {
        let threads = |count| {
            let count = usize::try_from(count).ok().filter(|count| (1..=MOST_THREADS).contains(count));
            count.ok_or_else(|| Error::input(format_args!("expected 1 to {MOST_THREADS}")))
        };
        match key {
            "engine" => self.engine = document::typed(json!(text.to_lowercase()))?,
            "time-limit" => self.time_limit = seconds(text).map_err(Error::input)?,
            "work-limit" => self.work_limit = Some(number::whole(text)?),
            "seed" => self.seed = number::whole(text)?,
            "threads" => self.threads = threads(number::whole(text)?)?,
            "without" => self.without = text.split_terminator(',').map(String::from).collect(),
            _ => require_known(key, &Self::KEYS)?,
        }
        Ok(())
    }
}

/// Applies the keywords that are shared flags to `options`, and returns the others in the form that the
/// request holds. `_` stands for `-`, `input` for the main input, and a null for the default.
pub(crate) fn sort_keywords(
    settings: &[Setting],
    keywords: Map<String, Value>,
    options: &mut Options,
) -> Result<Map<String, Value>, Error> {
    let mut fields = Map::new();
    for (keyword, value) in keywords.into_iter().filter(|(_, value)| !value.is_null()) {
        let key = keyword.replace('_', "-");
        let is_named = |setting: &&Setting| setting.key == key || key == "input" && setting.is_main_input();
        let in_keyword = |error: Error| error.in_field(&keyword);
        if let Some(setting) = settings.iter().find(is_named) {
            fields.insert(setting.key.clone(), setting.convert(value).map_err(in_keyword)?);
        } else if Options::KEYS.contains(&key.as_str()) {
            options.set(&key, &words(&value).join(",")).map_err(in_keyword)?;
        } else {
            let known = settings.iter().map(|setting| setting.key.as_str()).chain(Options::KEYS);
            let advice = suggestion(&keyword, known.map(|key| key.replace('-', "_")));
            return Err(Error::usage(format_args!("there is no keyword `{keyword:.100}`; {advice}")));
        }
    }
    Ok(fields)
}

/// Refuses a key that is not among the known ones, and names the nearest.
pub(crate) fn require_known(key: &str, known: &[&str]) -> Result<(), Error> {
    if known.contains(&key) {
        return Ok(());
    }
    Err(Error::input(format_args!("there is no key `{key:.100}`; {}", suggestion(key, known))))
}
