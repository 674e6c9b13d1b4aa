//! Writes plain operators in place of a fused one.

use std::rc::Rc;

use itertools::Itertools;

use super::super::call::Call;
use super::super::program::{Effect, Origin, Program, Site, SlotId, Step};
use super::super::value::{Element, Value, product};
use super::super::{infer, proto};
use super::step::step;
use crate::Error;

pub(crate) struct Builder<'a> {
    pub(crate) program: &'a mut Program,
    /// Of the fused operator.
    pub(crate) site: Site,
    /// Its inputs, by position.
    pub(crate) inputs: &'a [Option<SlotId>],
    /// Its attributes that state widths, which each of its products inherits.
    pub(crate) widths: Vec<proto::Attribute>,
}

impl Builder<'_> {
    pub(super) fn optional(&self, position: usize) -> Option<SlotId> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn input(&self, position: usize) -> Result<SlotId, Error> {
        self.optional(position)
            .ok_or_else(|| Error::input(format_args!("its input {} is missing", position + 1)))
    }

    pub(super) fn shape(&self, slot: SlotId) -> Vec<u64> {
        self.program.shape(slot).into()
    }

    /// A tensor that no step writes yet.
    pub(super) fn slot(&mut self, label: &str, shape: &[u64], origin: Origin) -> Result<SlotId, Error> {
        let value = Value::new(Element::FLOAT, shape).within_limits()?;
        Ok(self.program.add_slot(&format!("{}/{label}", self.site.name), Ok(Rc::new(value)), origin))
    }

    /// A part of a tensor of weights, in the shape of a matrix.
    pub(super) fn weights(&mut self, whole: SlotId, shape: [u64; 2]) -> Result<SlotId, Error> {
        if !self.program.is_constant(whole) {
            return Ok(self.parts("weights", whole, &[shape.into()])?[0]);
        }
        let part = self.slot("weights", &shape, Origin::Constant)?;
        self.program[part].storage.source = Some(self.program.stored(whole));
        Ok(part)
    }

    /// Adds an operator with outputs of these shapes or, if none are given, with the one that its rule infers.
    fn add(
        &mut self,
        kind: &str,
        label: &str,
        inputs: &[SlotId],
        attribute: Vec<proto::Attribute>,
        shapes: &[Vec<u64>],
    ) -> Result<Vec<SlotId>, Error> {
        let values: Vec<Rc<Value>> =
            inputs.iter().map(|&input| self.program.required(input)).try_collect()?;
        let names = inputs.iter().map(|&input| self.program[input].name.clone()).collect_vec();
        let output = vec![label.into(); shapes.len().max(1)];
        let node = proto::Node { op_type: kind.into(), output, attribute, ..Default::default() };
        let call = Call {
            node: &node,
            kind,
            outer: &[],
            inputs: values.iter().map(|value| Some(&**value)).collect(),
            names: names.iter().map(String::as_str).collect(),
            opset: i64::MAX,
        };
        let inferred = match shapes {
            [] => vec![infer::outputs(&call)?.swap_remove(0).shape],
            _ => shapes.into(),
        };
        let outputs: Vec<SlotId> =
            inferred.iter().map(|shape| self.slot(label, shape, Origin::Operator)).try_collect()?;
        let site = Site { name: format!("{}/{label}", self.site.name), ..self.site.clone() };
        let inputs = inputs.iter().copied().map(Some).collect_vec();
        let step = step(self.program, &call, site, &inputs, outputs.clone())?;
        self.program.steps.push(step);
        Ok(outputs)
    }

    /// An operator whose output has this shape.
    pub(super) fn shaped(
        &mut self,
        kind: &str,
        label: &str,
        inputs: &[SlotId],
        shape: &[u64],
    ) -> Result<SlotId, Error> {
        Ok(self.add(kind, label, inputs, Vec::new(), &[shape.into()])?[0])
    }

    /// An operator whose output has the shape of its first input.
    pub(super) fn apply(&mut self, kind: &str, label: &str, inputs: &[SlotId]) -> Result<SlotId, Error> {
        self.shaped(kind, label, inputs, &self.shape(inputs[0]))
    }

    /// Adds the inputs at these positions that are given.
    pub(super) fn add_given(
        &mut self,
        label: &str,
        sum: SlotId,
        positions: &[usize],
    ) -> Result<SlotId, Error> {
        let terms = positions.iter().filter_map(|&position| self.optional(position)).collect_vec();
        terms.into_iter().try_fold(sum, |sum, term| self.apply("Add", label, &[sum, term]))
    }

    pub(super) fn reshape(&mut self, input: SlotId, shape: &[u64]) -> Result<SlotId, Error> {
        if self.program.shape(input) == shape {
            return Ok(input);
        }
        self.shaped("Reshape", "reshape", &[input], shape)
    }

    pub(super) fn transpose(&mut self, input: SlotId, order: &[i64]) -> Result<SlotId, Error> {
        let order = proto::Attribute { name: "perm".into(), ints: order.into(), ..Default::default() };
        Ok(self.add("Transpose", "transpose", &[input], vec![order], &[])?[0])
    }

    pub(super) fn parts(
        &mut self,
        label: &str,
        input: SlotId,
        shapes: &[Vec<u64>],
    ) -> Result<Vec<SlotId>, Error> {
        self.add("Split", label, &[input], Vec::new(), shapes)
    }

    pub(super) fn matmul(&mut self, part: &'static str, factors: [SlotId; 2]) -> Result<SlotId, Error> {
        let output = self.add("MatMul", part, &factors, self.widths.clone(), &[])?[0];
        let site = Site { part: Some(part), ..self.site.clone() };
        self.last().site = site;
        Ok(output)
    }

    /// A step that only ties tensors together.
    pub(super) fn tie(&mut self, kind: &str, label: &str, inputs: Vec<SlotId>, outputs: Vec<SlotId>) {
        let site = Site { name: format!("{}/{label}", self.site.name), ..self.site.clone() };
        // Named after its part, so that a count of uncosted operators does not seem to hold the products.
        let kind = &format!("{kind} {label}");
        self.program.steps.push(Step { effect: Some(Effect::TIE), ..Step::new(site, kind, inputs, outputs) });
    }

    pub(super) fn last(&mut self) -> &mut Step {
        self.program.steps.last_mut().expect("a step was just added")
    }

    pub(super) fn elements(&self, slot: SlotId) -> u64 {
        product(self.program.shape(slot))
    }
}
