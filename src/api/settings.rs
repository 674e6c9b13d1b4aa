//! A request's settings by name, for callers that have them as text, as a suite does. Which there are,
//! and of what type, is read from the request's own schema.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::Error;
use crate::error::suggestion;
use crate::formats::number;
use crate::names::plain;

/// What requests call the argument that the command line takes without a flag.
const MAIN_INPUTS: [&str; 3] = ["workload", "input", "inputs"];

/// What a setting holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Switch,
    Whole,
    Real,
    Choice(Vec<String>),
    Input,
    /// Text that the setting's own type parses.
    Text,
}

/// One field of a request.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    /// The flag without its dashes.
    pub(crate) key: String,
    pub(crate) kind: Kind,
    pub(crate) is_list: bool,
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

/// Refuses a key that is not among the known ones, and names the nearest.
pub(crate) fn require_known(key: &str, known: &[&str]) -> Result<(), Error> {
    if known.contains(&key) {
        return Ok(());
    }
    Err(Error::input(format_args!("there is no key `{key:.100}`; {}", suggestion(key, known))))
}
