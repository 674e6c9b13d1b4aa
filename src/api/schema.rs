//! `tileplan schema`: the JSON Schema of results.

use clap::Args;
use clap::builder::PossibleValuesParser;
use schemars::generate::SchemaSettings;
use serde_json::json;

use super::output;
use super::planners::PLANNERS;
use crate::Error;

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  tileplan schema place > place.schema.json")]
pub(super) struct Arguments {
    /// Only this planner's result
    #[arg(value_parser = PossibleValuesParser::new(PLANNERS.iter().map(|planner| planner.name)))]
    planner: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<bool, Error> {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let dialect = settings.meta_schema.clone();
    let mut generator = settings.into_generator();
    let chosen =
        PLANNERS.iter().filter(|planner| arguments.planner.as_ref().is_none_or(|name| name == planner.name));
    let results: Vec<_> = chosen
        .map(|planner| {
            let result = (planner.schema)(&mut generator);
            json!({"allOf": [{"properties": {"planner": {"const": planner.name}}}, result]})
        })
        .collect();
    let definitions = generator.take_definitions(true);
    let schema =
        json!({"$schema": dialect, "title": "tileplan result", "oneOf": results, "$defs": definitions});
    output::print_text(format_args!("{schema:#}\n")).map(|()| true)
}
