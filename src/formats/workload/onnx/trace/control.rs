//! Functions, branches and loops.

use std::rc::Rc;

use itertools::Itertools;

use super::super::call::{axis_of, flag, missing, undetermined};
use super::super::program::{Effect, Known, Origin, Site, SlotId, Step};
use super::super::proto::{Attribute, Function, Graph, Node};
use super::super::value::{Element, Value};
use super::scope::Scope;
use super::walk::{Walk, at};
use crate::workload::Class;
use crate::{Error, ErrorKind};

/// Functions may not call themselves, so real nesting is shallow.
const DEEPEST_CALL: usize = 64;
/// After the name of a loop's first output, it makes the name by which `--value` gives the trips.
pub(super) const TRIPS: &str = ":trips";

/// A branch or a loop, with the graph around it.
struct Holder<'m, 'a> {
    scope: &'a Scope<'m, 'a>,
    node: &'m Node,
    site: &'a Site,
    inputs: &'a [Option<SlotId>],
}

impl<'m> Holder<'m, '_> {
    fn attribute(&self, name: &str) -> Option<&'m Attribute> {
        self.scope.resolve(self.node.attribute.iter().find(|attribute| attribute.name == name)?)
    }

    fn body(&self, name: &str) -> Result<&'m Graph, Error> {
        self.attribute(name)
            .and_then(|attribute| attribute.g.as_deref())
            .ok_or_else(|| self.fault(missing(name)))
    }

    fn input(&self, position: usize) -> Option<SlotId> {
        self.inputs.get(position).copied().flatten()
    }

    /// The inputs from this position on, none of which may be left out.
    fn inputs_from(&self, position: usize) -> Result<Vec<SlotId>, Error> {
        let all: Option<_> = self.inputs.iter().skip(position).copied().collect();
        all.ok_or_else(|| self.fault(Error::input("one of its inputs is missing")))
    }

    fn fault(&self, error: Error) -> Error {
        at(self.site, self.node, error)
    }

    fn step(&self, label: &str, inputs: Vec<SlotId>, outputs: Vec<SlotId>) -> Step {
        let site = Site { name: format!("{}/{label}", self.site.name), ..self.site.clone() };
        Step { effect: Some(Effect::TIE), ..Step::new(site, &self.node.op_type, inputs, outputs) }
    }
}

/// One run of a loop's body that stands for all of its trips.
struct Trip {
    /// The position of the step that opens it, and the first tensor that is its own.
    opening: usize,
    first_own: SlotId,
    arguments: Vec<SlotId>,
    results: Vec<SlotId>,
}

impl<'m> Walk<'m> {
    pub(super) fn run_nodes(&mut self, scope: &mut Scope<'m, '_>, nodes: &'m [Node]) -> Result<(), Error> {
        Error::if_above_limit("the depth of function calls, branches and loops", scope.depth, DEEPEST_CALL)?;
        for position in self.order_of(nodes)?.iter().copied() {
            let node = &nodes[position];
            let site = self.site(scope, node, position)?;
            let inputs: Vec<_> = node.input.iter().map(|name| self.read(scope, name)).try_collect()?;
            let (holder, first_own) =
                (Holder { scope, node, site: &site, inputs: &inputs }, self.next_slot());
            let function = self.functions.get(&[&*node.domain, &node.op_type, &node.overload]).copied();
            let results = match (function, node.domain.as_str(), node.op_type.as_str()) {
                (Some(function), ..) => self.call(&holder, function)?,
                (_, "" | "ai.onnx", "If") => self.branch(&holder)?,
                (_, "" | "ai.onnx", "Loop") => self.run_loop(&holder)?,
                // The first version had a batch axis and a length for each sequence.
                (_, "" | "ai.onnx", "Scan") if self.opset > 8 => self.scan(&holder)?,
                _ => {
                    self.run_operator(scope, node, &site, &inputs)?;
                    continue;
                }
            };
            if results.len() < node.output.len() {
                return Err(at(&site, node, Error::input("it has more outputs than its body")));
            }
            for (name, slot) in node.output.iter().zip(results).filter(|(name, _)| !name.is_empty()) {
                let known = self.program[slot].value.clone();
                let known = self.declarations.settle(name, known, scope.declaration(name), Element::FLOAT);
                self.program[slot].value = known.map_err(|error| at(&site, node, error))?;
                self.bind(scope, name, slot, first_own);
            }
        }
        Ok(())
    }

    fn results(
        &mut self,
        holder: &Holder,
        scope: &mut Scope<'m, '_>,
        names: impl Iterator<Item = &'m String>,
    ) -> Result<Vec<SlotId>, Error> {
        let absent = || holder.fault(Error::input("an output of its body is missing"));
        names.map(|name| self.read(scope, name)?.ok_or_else(absent)).collect()
    }

    fn call(&mut self, holder: &Holder<'m, '_>, function: &'m Function) -> Result<Vec<SlotId>, Error> {
        let defaults = function.attribute_proto.iter().map(|default| (&default.name, default));
        self.count(
            function.input.iter().chain(&function.output).chain(defaults.clone().map(|(name, _)| name)),
        )?;
        let given =
            holder.node.attribute.iter().filter_map(|own| Some((&own.name, holder.scope.resolve(own)?)));
        let arguments =
            function.input.iter().enumerate().map(|(position, name)| (&**name, holder.input(position)));
        let mut scope = Scope {
            slots: arguments.collect(),
            attributes: given.chain(defaults).map(|(name, attribute)| (name.as_str(), attribute)).collect(),
            prefix: format!("{}/", holder.site.name),
            position: Some(holder.site.position),
            depth: holder.scope.depth + 1,
            ..Scope::default()
        };
        self.run_nodes(&mut scope, &function.node)?;
        self.results(holder, &mut scope, function.output.iter().take(holder.node.output.len()))
    }

    fn run_body(
        &mut self,
        holder: &Holder<'m, '_>,
        body: &'m Graph,
        arguments: &[SlotId],
    ) -> Result<Vec<SlotId>, Error> {
        let mut scope = Scope {
            parent: Some(holder.scope),
            attributes: holder.scope.attributes.clone(),
            prefix: holder.scope.prefix.clone(),
            position: Some(holder.site.position),
            depth: holder.scope.depth + 1,
            ..Scope::default()
        };
        self.enter(&mut scope, body)?;
        self.count(body.input.iter().map(|input| &input.name))?;
        if body.input.len() < arguments.len() {
            return Err(holder.fault(Error::input("it has more inputs than its body")));
        }
        scope
            .slots
            .extend(body.input.iter().zip(arguments).map(|(input, &slot)| (input.name.as_str(), Some(slot))));
        self.run_nodes(&mut scope, &body.node)?;
        self.results(holder, &mut scope, body.output.iter().map(|output| &output.name))
    }

    fn number(&self, slot: SlotId) -> Option<f64> {
        self.program.value(slot)?.number()
    }

    fn branch(&mut self, holder: &Holder<'m, '_>) -> Result<Vec<SlotId>, Error> {
        let condition = holder.input(0).ok_or_else(|| holder.fault(missing("cond")))?;
        let Some(holds) = self.number(condition) else {
            let name = &self.program[condition].name;
            let [yes, no] = ["1", "0"].map(|value| flag("--value", name, value));
            let message = format!("which branch runs depends on `{name}`; choose one with {yes} or {no}");
            return Err(holder.fault(undetermined(message)));
        };
        self.run_body(holder, holder.body(if holds != 0.0 { "then_branch" } else { "else_branch" })?, &[])
    }

    fn add(&mut self, holder: &Holder, label: &str, known: Known, origin: Origin) -> SlotId {
        self.program.add_slot(&format!("{}/{label}", holder.site.name), known, origin)
    }

    fn add_number(&mut self, holder: &Holder, element: Element, number: f64) -> SlotId {
        self.add(holder, "trip", Ok(Rc::new(Value::new(element, []).holding(number))), Origin::Constant)
    }

    /// A tensor of the same shape, whose contents are unknown.
    fn like(&self, slot: SlotId) -> Known {
        self.program[slot].value.clone().map(|value| Rc::new(value.like(&*value.shape)))
    }

    /// One such tensor for each trip, along a new axis.
    fn stacked(&self, slot: SlotId, trips: u64, axis: i128) -> Result<Known, Error> {
        let Some(value) = self.program.value(slot) else { return Ok(self.like(slot)) };
        let mut shape = value.shape.clone();
        shape.insert(axis_of(axis, value.rank() + 1)?, trips);
        Ok(Ok(Rc::new(value.like(shape).within_limits()?)))
    }

    /// Runs a body once, on new tensors like those of `varying`. A `Loop` has a condition as its second argument.
    fn open(
        &mut self,
        holder: &Holder<'m, '_>,
        body: &'m Graph,
        varying: Vec<Known>,
        condition: Option<SlotId>,
    ) -> Result<Trip, Error> {
        let (opening, first_own) = (self.program.steps.len(), self.next_slot());
        let made = varying
            .into_iter()
            .map(|known| self.add(holder, "carried", known, Origin::Operator))
            .collect_vec();
        self.program.steps.push(holder.step(
            "start",
            holder.inputs.iter().flatten().copied().collect(),
            made.clone(),
        ));
        let mut arguments = made;
        if let Some(condition) = condition {
            arguments.insert(1, condition);
        }
        let results = self.run_body(holder, body, &arguments)?;
        Ok(Trip { opening, first_own, arguments, results })
    }

    /// Repeats the steps of a trip. The outputs are the last `carried` tensors, and `scanned` ones stacked
    /// along their axes. All that a later trip needs stays live through the closing step.
    fn close(
        &mut self,
        holder: &Holder,
        trip: &Trip,
        trips: u64,
        carried: &[SlotId],
        scanned: &[(SlotId, i128)],
    ) -> Result<Vec<SlotId>, Error> {
        let body = &mut self.program.steps[trip.opening + 1..];
        body.iter_mut().for_each(|step| step.repeats = step.repeats.saturating_mul(trips));
        let captured = body.iter().flat_map(|step| &step.inputs).filter(|&&input| input < trip.first_own);
        let mut live = captured.copied().chain(holder.inputs.iter().flatten().copied()).collect_vec();
        live.extend(trip.arguments.iter().chain(&trip.results));
        let mut outputs = carried
            .iter()
            .map(|&slot| self.add(holder, "last", self.like(slot), Origin::Operator))
            .collect_vec();
        for &(slot, axis) in scanned {
            let stacked = self.stacked(slot, trips, axis).map_err(|error| holder.fault(error))?;
            let growing = self.add(holder, "so_far", stacked.clone(), Origin::Operator);
            self.program.steps[trip.opening].outputs.push(growing);
            live.push(growing);
            outputs.push(self.add(holder, "all", stacked, Origin::Operator));
        }
        let live = live.into_iter().filter(|&slot| !self.program.is_constant(slot)).unique().collect();
        self.program.steps.push(holder.step("end", live, outputs.clone()));
        self.program.has_loop = true;
        Ok(outputs)
    }

    fn scan(&mut self, holder: &Holder<'m, '_>) -> Result<Vec<SlotId>, Error> {
        let (body, inputs) = (holder.body("body")?, holder.inputs_from(0)?);
        let count = holder.attribute("num_scan_inputs").and_then(|count| usize::try_from(count.i?).ok());
        let states = count.filter(|&count| count > 0).and_then(|count| inputs.len().checked_sub(count));
        let states = states.ok_or_else(|| holder.fault(missing("num_scan_inputs")))?;
        let axis = |name: &str, index: usize| {
            holder.attribute(name).and_then(|axes| axes.ints.get(index)).map_or(0, |&axis| i128::from(axis))
        };
        let (mut varying, mut lengths) =
            (inputs[..states].iter().map(|&state| self.like(state)).collect_vec(), Vec::new());
        for (index, &sequence) in inputs[states..].iter().enumerate() {
            let sequence = self.program.required(sequence)?;
            let mut shape = sequence.shape.clone();
            let axis =
                axis_of(axis("scan_input_axes", index), shape.len()).map_err(|error| holder.fault(error))?;
            lengths.push(shape.remove(axis));
            varying.push(Ok(Rc::new(sequence.like(shape))));
        }
        let trips = match lengths.iter().copied().all_equal_value() {
            Ok(trips @ 1..) => trips,
            _ => {
                return Err(holder
                    .fault(Error::input(format_args!("it cannot scan sequences of lengths {lengths:?}"))));
            }
        };
        let trip = self.open(holder, body, varying, None)?;
        let (carried, scanned) = trip.results.split_at(states.min(trip.results.len()));
        let scanned =
            scanned.iter().enumerate().map(|(index, &slot)| (slot, axis("scan_output_axes", index)));
        self.close(holder, &trip, trips, carried, &scanned.collect_vec())
    }

    fn run_loop(&mut self, holder: &Holder<'m, '_>) -> Result<Vec<SlotId>, Error> {
        let (body, carried) = (holder.body("body")?, holder.inputs_from(2)?);
        if body.output.len() <= carried.len() {
            return Err(holder.fault(Error::input("its body returns fewer tensors than it carries")));
        }
        let name = format!("{}{TRIPS}", holder.node.output.first().map_or("", String::as_str));
        let values = &self.declarations.settings.values;
        let limit = holder.input(0).map(|limit| (self.number(limit), &self.program[limit].name));
        let unknown = |what: &str, name: &str| {
            holder.fault(undetermined(format_args!(
                "its trips depend on {what}; give them with {}",
                flag("--value", name, "N")
            )))
        };
        let (most, is_given) = match (values.get(&name), limit) {
            (Some(&trips), _) => (Some(trips), true),
            (_, Some((Some(trips), name))) => (Some(trips), values.contains_key(name)),
            (_, Some((None, name))) => return Err(unknown(&format!("`{name}`"), name)),
            (_, None) => (None, false),
        };
        let trips = Trips {
            most: most.map(|trips| trips as u64),
            has_condition: holder.input(1).is_some(),
            unknown: (!is_given).then(|| unknown("the data", &name)),
        };
        let starts = holder.input(1).map_or(Some(1.0), |condition| self.number(condition));
        if let Some(count @ 2..) = trips.most
            && trips.goes_on(starts)?
            && let Some(outputs) = self.repeat_alike(holder, body, &carried, count, &trips)?
        {
            return Ok(outputs);
        }
        self.unroll(holder, body, carried, starts, &trips)
    }

    /// Lists the body once, if every trip has the same shapes and none ends the loop early.
    fn repeat_alike(
        &mut self,
        holder: &Holder<'m, '_>,
        body: &'m Graph,
        carried: &[SlotId],
        count: u64,
        trips: &Trips,
    ) -> Result<Option<Vec<SlotId>>, Error> {
        let (steps, slots, has_loop) =
            (self.program.steps.len(), self.program.slots.len(), self.program.has_loop);
        let counter = Ok(Rc::new(Value::new(Element::INT64, [])));
        let varying = [counter].into_iter().chain(carried.iter().map(|&slot| self.like(slot))).collect();
        let condition = self.add_number(holder, Element::BOOL, 1.0);
        match self.open(holder, body, varying, Some(condition)) {
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
            Ok(trip) => {
                let (last, scanned) = trip.results[1..].split_at(carried.len());
                let keeps_shapes = last
                    .iter()
                    .zip(carried)
                    .all(|(&last, &first)| self.program.shape(last) == self.program.shape(first));
                let is_known = self.program.slots[slots..].iter().all(|slot| slot.value.is_ok());
                if keeps_shapes && is_known && trips.goes_on(self.number(trip.results[0])) == Ok(true) {
                    let scanned = scanned.iter().map(|&slot| (slot, 0)).collect_vec();
                    return self.close(holder, &trip, count, last, &scanned).map(Some);
                }
            }
            // The counter may settle what was left open, and a contradiction will show again.
            Err(_) => {}
        }
        // The tensors of the attempt stay in the list, but no step touches them.
        self.program.steps.truncate(steps);
        self.program.has_loop = has_loop;
        Ok(None)
    }

    /// Lists each trip, with its own number.
    fn unroll(
        &mut self,
        holder: &Holder<'m, '_>,
        body: &'m Graph,
        mut carried: Vec<SlotId>,
        mut condition: Option<f64>,
        trips: &Trips,
    ) -> Result<Vec<SlotId>, Error> {
        let mut scanned = vec![Vec::new(); body.output.len() - 1 - carried.len()];
        let mut count = 0;
        while trips.most.is_none_or(|most| count < most) && trips.goes_on(condition)? {
            let numbers = [(Element::INT64, count as f64), (Element::BOOL, 1.0)];
            let numbers = numbers.map(|(element, number)| self.add_number(holder, element, number));
            let results = self.run_body(holder, body, &[&numbers[..], &carried].concat())?;
            condition = self.number(results[0]);
            let (last, rest) = results[1..].split_at(carried.len());
            scanned.iter_mut().zip(rest).for_each(|(parts, &part)| parts.push(part));
            (carried, count) = (last.into(), count + 1);
        }
        for parts in scanned {
            carried.push(self.stack(holder, parts)?);
        }
        Ok(carried)
    }

    fn stack(&mut self, holder: &Holder, parts: Vec<SlotId>) -> Result<SlotId, Error> {
        let known = match parts.first() {
            Some(&first) => {
                self.stacked(first, parts.len() as u64, 0).map_err(|error| holder.fault(error))?
            }
            None => Err(Rc::new(holder.fault(undetermined(
                "it makes no trip, so its outputs have no shape; give them with --shape",
            )))),
        };
        if parts.iter().all(|&part| self.program.is_constant(part)) {
            return Ok(self.add(holder, "all", known, Origin::Constant));
        }
        let whole = self.add(holder, "all", known, Origin::Operator);
        let reads = parts.iter().filter_map(|&part| Some((part, self.program.elements(part)?))).collect();
        let copy = |elements| Effect { class: Class::Copy, elements, reads, writes: vec![(whole, elements)] };
        let effect = self.program.elements(whole).map(copy);
        self.program.steps.push(Step { effect, ..holder.step("stack", parts, vec![whole]) });
        Ok(whole)
    }
}

/// What ends a loop.
struct Trips {
    most: Option<u64>,
    /// A loop without a first condition ignores the one that its body returns.
    has_condition: bool,
    /// The error for a condition that depends on the data. There is none if the user gave the trips.
    unknown: Option<Error>,
}

impl Trips {
    fn goes_on(&self, condition: Option<f64>) -> Result<bool, Error> {
        match (condition, &self.unknown) {
            _ if !self.has_condition && self.most.is_some() => Ok(true),
            (Some(condition), _) => Ok(condition != 0.0),
            (None, Some(error)) => Err(error.clone()),
            (None, None) => Ok(true),
        }
    }
}
