//! Mappings with their costs as YAML, which `--evaluate` reads back, and LOMA's orderings as CSV.

use std::fmt::Write;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::mapping::{links_of, memory_operands, spatial_mapping};
use super::words::loops;
use crate::formats::document;
use crate::formats::source::Source;
use crate::formats::table::spreadsheet_text;
use crate::map::hardware::MemoryOperand;
use crate::map::{Plan, Problem};
use crate::{Error, Outcome};

/// A plan from a file.
pub(crate) struct GivenPlan {
    pub(crate) layer_name: Option<String>,
    pub(crate) plan: Plan,
    /// By the layer's name for an operand; may be empty.
    pub(crate) memory_operands: IndexMap<String, MemoryOperand>,
}

/// Other fields, such as costs, are not input.
#[derive(Deserialize)]
#[serde(expecting = "a plan with a spatial_mapping and temporal_levels")]
struct PlanEntry {
    spatial_mapping: IndexMap<String, Value>,
    temporal_levels: IndexMap<String, Vec<Value>>,
    #[serde(default)]
    bypassed: IndexMap<String, Vec<String>>,
    #[serde(default)]
    padded: IndexMap<String, u64>,
    memory_operand_links: Option<IndexMap<String, String>>,
}

/// One plan, a list of named ones, the YAML of [`write_plans`], or a JSON result.
pub(crate) fn read_plans(source: &Source) -> Result<Vec<GivenPlan>, Error> {
    source.parse(|text| {
        let mut whole: Value =
            if source.extension() == "json" { document::small_json(text)? } else { document::yaml(text)? };
        let entries = match whole.get_mut("layers").map(Value::take).unwrap_or(whole) {
            Value::Array(entries) => entries,
            entry => vec![entry],
        };
        let plans =
            entries.into_iter().filter(|entry| entry.get("plan") != Some(&Value::Null)).map(|entry| {
                let name = entry.get("name").and_then(Value::as_str).map(String::from);
                let in_layer = |error: Error| {
                    name.iter().fold(error, |error, name| error.in_field(format_args!("layer {name}")))
                };
                given_plan(entry, name.clone()).map_err(in_layer)
            });
        let plans: Vec<_> = plans.collect::<Result<_, _>>()?;
        if plans.is_empty() { Err(Error::input("the file holds no plan")) } else { Ok(plans) }
    })
}

fn given_plan(mut entry: Value, layer_name: Option<String>) -> Result<GivenPlan, Error> {
    let stored = entry.get("problem").and_then(|problem| Problem::deserialize(problem).ok());
    let entry: PlanEntry = document::typed(entry.get_mut("plan").map(Value::take).unwrap_or(entry))?;
    let levels = |(operand, levels): (&String, &Vec<Value>)| {
        let levels = levels.iter().map(loops).collect::<Result<_, _>>();
        Ok((
            operand.to_uppercase(),
            levels.map_err(|error| error.in_field(format_args!("temporal_levels.{operand}")))?,
        ))
    };
    let stored_links = |problem: Problem| {
        problem.layer.operands.map(|operand| operand.name).into_iter().zip(problem.memory_operands).collect()
    };
    Ok(GivenPlan {
        layer_name,
        plan: Plan {
            spatial_mapping: spatial_mapping(entry.spatial_mapping.iter())?,
            temporal_levels: entry.temporal_levels.iter().map(levels).collect::<Result<_, Error>>()?,
            bypassed: entry
                .bypassed
                .into_iter()
                .map(|(operand, names)| (operand.to_uppercase(), names))
                .collect(),
            padded: entry.padded.into_iter().map(|(dim, size)| (dim.to_uppercase(), size)).collect(),
        },
        memory_operands: stored
            .map(stored_links)
            .map_or_else(|| memory_operands(entry.memory_operand_links.iter().flatten()), Ok)?,
    })
}

/// `None` if no layer has a plan.
pub(crate) fn write_plans(layers: &[Outcome<Problem>]) -> Option<Vec<u8>> {
    let mut text = String::from(
        "# Mappings from tileplan; `map --evaluate` reads them back. Lists run innermost first.\nlayers:\n",
    );
    let planned = layers
        .iter()
        .filter_map(|layer| Some((layer, layer.plan.as_ref()?, layer.metrics.as_ref()?)))
        .collect_vec();
    for (Outcome { summary, problem, .. }, plan, metrics) in &planned {
        // JSON's strings and lists are YAML too, and keep any name text.
        _ = writeln!(text, "  - name: {}\n    status: {}", json!(summary.name), summary.status);
        _ = writeln!(text, "    energy: {}\n    latency: {}", metrics.energy, metrics.latency);
        _ = writeln!(text, "    roofline: {}\n    utilization: {}", metrics.roofline, metrics.utilization);
        _ = writeln!(text, "    memory_operand_links: {}", links_of(problem));
        if !plan.bypassed.is_empty() {
            _ = writeln!(text, "    bypassed: {}", json!(plan.bypassed));
        }
        if !plan.padded.is_empty() {
            _ = writeln!(text, "    padded: {}", json!(plan.padded));
        }
        _ = writeln!(text, "    spatial_mapping: {}\n    temporal_levels:", json!(plan.spatial_mapping));
        for (operand, levels) in &plan.temporal_levels {
            _ = writeln!(text, "      {}:", json!(operand));
            levels.iter().for_each(|level| _ = writeln!(text, "        - {}", json!(level)));
        }
    }
    (!planned.is_empty()).then(|| text.into_bytes())
}

/// One row for each ordering that LOMA costed.
pub(crate) fn write_orderings(layers: &[Outcome<Problem>]) -> Result<Vec<u8>, Error> {
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(["layer", "spatial_mapping", "ordering", "energy", "latency", "utilization"])
        .map_err(Error::input)?;
    for layer in layers {
        let name = spreadsheet_text(layer.summary.name.as_deref().unwrap_or_default());
        for (spatial_mapping, orderings) in
            &layer.details.orderings.iter().chunk_by(|ordering| &ordering.spatial_mapping)
        {
            let loops = spatial_mapping.iter().flat_map(|(axis, loops)| {
                loops.iter().map(move |(dim, size)| format!("{axis} {dim} {size}"))
            });
            let unrolling = spreadsheet_text(&loops.format("; ").to_string()).into_owned();
            for each in orderings {
                let row = (
                    &name,
                    &unrolling,
                    spreadsheet_text(&each.loops),
                    each.energy,
                    each.latency,
                    each.utilization,
                );
                out.serialize(row).map_err(Error::input)?;
            }
        }
    }
    out.into_inner().map_err(Error::input)
}
