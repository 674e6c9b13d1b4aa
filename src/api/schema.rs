//! The JSON Schema of results.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::request::{PLANNERS, planner_named};
use crate::Error;

/// The JSON Schema of one planner's result, or of any.
///
/// # Errors
/// If there is no such planner.
pub fn schema(planner: Option<&str>) -> Result<Value, Error> {
    let chosen = match planner {
        Some(name) => std::slice::from_ref(planner_named(name)?),
        None => PLANNERS,
    };
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let dialect = settings.meta_schema.clone();
    let mut generator = settings.into_generator();
    let results: Vec<_> = chosen
        .iter()
        .map(|planner| {
            let result = (planner.result_schema)(&mut generator);
            json!({"allOf": [{"properties": {"planner": {"const": planner.name}}}, result]})
        })
        .collect();
    let definitions = generator.take_definitions(true);
    Ok(json!({"$schema": dialect, "title": "tileplan result", "oneOf": results, "$defs": definitions}))
}
