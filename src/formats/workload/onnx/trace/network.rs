//! The main graph: its inputs, the user's flags and its outputs.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::call::{flag, undetermined};
use super::super::program::{Origin, Program};
use super::super::proto::{Dimension, Graph, Model, Node, ValueInfo};
use super::super::value::{Element, Value};
use super::control::TRIPS;
use super::declared::Declarations;
use super::scope::Scope;
use super::symbols::{Symbols, symbol};
use super::walk::Walk;
use crate::Error;
use crate::error::suggestion;
use crate::workload::Settings;

/// With `keeps_operators`, each node that runs is one step.
pub(crate) fn program(model: &Model, settings: &Settings, keeps_operators: bool) -> Result<Program, Error> {
    let graph =
        model.graph.as_ref().ok_or_else(|| Error::input("this is not an ONNX model: it has no graph"))?;
    require_names(model, graph, settings)?;
    let Some(name) = open_key_size(graph, settings) else {
        return walk(model, graph, settings, keeps_operators);
    };
    // The operator knows the size of a key from its queries, so a first walk leaves it empty.
    let size = walk(model, graph, &settings.clone().with_dim(&name, 0), false)?.key_size.unwrap_or(0);
    walk(model, graph, &settings.clone().with_dim(&name, size), keeps_operators)
}

/// The symbolic dimension that ONNX Runtime's model builder gives the last axis of a cache, if it is open.
fn open_key_size(graph: &Graph, settings: &Settings) -> Option<String> {
    let is_packed =
        |node: &Node| node.attribute.iter().any(|attribute| attribute.name == "kv_cache_bit_width");
    let attention =
        graph.node.iter().find(|node| node.op_type == "GroupQueryAttention" && !is_packed(node))?;
    let past = graph.input.iter().find(|input| Some(&input.name) == attention.input.get(3))?;
    symbol(&past.name, 3, past.axes()?.1.get(3)?).filter(|name| !settings.dims.contains_key(name))
}

fn walk(model: &Model, graph: &Graph, settings: &Settings, keeps_operators: bool) -> Result<Program, Error> {
    // Older files list their weights among the inputs.
    let constants: FxHashSet<_> = graph.constants().collect();
    let inputs = graph.input.iter().filter(|input| !constants.contains(&input.name)).collect_vec();
    let (shaped, open): (Vec<&ValueInfo>, Vec<_>) =
        inputs.iter().partition(|input| settings.shapes.contains_key(&input.name));
    let declared = graph.value_info.iter().chain(&graph.output).chain(shaped).collect_vec();
    let mut program = Program::default();
    let symbols = Symbols::bind(&open, &declared, &settings.dims, &mut program.notes)?;
    let standard = model.opset_import.iter().find(|set| matches!(set.domain.as_str(), "" | "ai.onnx"));
    let functions = model
        .functions
        .iter()
        .map(|function| ([&*function.domain, &function.name, &function.overload], function));
    let mut walk = Walk {
        program,
        declarations: Declarations { symbols, settings, mislabelled: None },
        functions: functions.collect::<FxHashMap<_, _>>(),
        opset: standard.map_or(i64::MAX, |set| set.version),
        keeps_operators,
        operators_seen: 0,
        bytes_seen: 0,
        orders: FxHashMap::default(),
    };
    let mut scope = Scope {
        results: graph.output.iter().map(|output| output.name.as_str()).collect(),
        ..Scope::default()
    };
    walk.enter(&mut scope, graph)?;
    for input in inputs {
        let named = |error: Error| error.in_field(format_args!("input `{}`", input.name));
        let fix = flag("--shape", &input.name, "AxB");
        let shapeless = named(undetermined(format_args!("the file gives it no shape; give one with {fix}")));
        let known = walk
            .declarations
            .settle(&input.name, Err(shapeless.into()), Some(input), Element::FLOAT)
            .map_err(named)?;
        if let (Ok(value), Some((_, axes))) = (&known, input.axes()) {
            require_fixed_axes(value, axes).map_err(named)?;
        }
        walk.define(&mut scope, &input.name, known, Origin::NetworkInput);
    }
    walk.run_nodes(&mut scope, &graph.node)?;
    for output in graph.output.iter().filter_map(|output| scope.find(&output.name).flatten()) {
        walk.program[output].is_output = true;
    }
    walk.program.notes.extend(walk.declarations.mislabelled);
    Ok(walk.program)
}

/// A runtime refuses an input that differs from its declaration, so `--shape` may only fill its open axes.
fn require_fixed_axes(value: &Value, axes: &[Dimension]) -> Result<(), Error> {
    let fixed = axes.iter().map(|axis| axis.dim_value.filter(|&length| length > 0).map(i64::unsigned_abs));
    if axes.len() == value.rank()
        && fixed.clone().zip(&value.shape).all(|(fixed, &length)| fixed.is_none_or(|fixed| fixed == length))
    {
        return Ok(());
    }
    let declared = fixed.map(|length| length.map_or("?".into(), |length| length.to_string())).join(", ");
    Err(Error::usage(format_args!("--shape gives it {:?}, but the file fixes [{declared}]", value.shape)))
}

/// Refuses a `--value` or a `--shape` that names no tensor.
fn require_names(model: &Model, graph: &Graph, settings: &Settings) -> Result<(), Error> {
    fn collect(nodes: &[Node], names: &mut BTreeSet<String>) {
        for node in nodes {
            names.extend(node.input.iter().chain(&node.output).filter(|name| !name.is_empty()).cloned());
            names.extend(
                node.output.first().filter(|_| node.op_type == "Loop").map(|name| format!("{name}{TRIPS}")),
            );
            node.bodies().for_each(|body| collect(&body.node, names));
        }
    }
    let values = settings.values.keys().map(|name| ("--value", name));
    let given = values.chain(settings.shapes.keys().map(|name| ("--shape", name))).collect_vec();
    if given.is_empty() {
        return Ok(());
    }
    let mut names = graph.input.iter().map(|input| input.name.clone()).collect();
    collect(&graph.node, &mut names);
    model.functions.iter().for_each(|function| collect(&function.node, &mut names));
    match given.into_iter().find(|(_, name)| !names.contains(*name)) {
        Some((flag, name)) => Err(Error::usage(format_args!(
            "{flag}: there is no tensor `{name}`; {}",
            suggestion(name, &names)
        ))),
        None => Ok(()),
    }
}
