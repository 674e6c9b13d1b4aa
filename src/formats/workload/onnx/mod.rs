//! ONNX models as people export them. Shapes are inferred, and the weights are never read.
//!
//! A file is decoded, traced into a [`program`] of the operators that run, simplified into a form that
//! does not depend on its exporter, and assembled into a workload.

mod assemble;
mod call;
mod decode;
mod infer;
mod lower;
mod program;
mod proto;
mod simplify;
mod trace;
mod value;

use crate::Error;
use crate::formats::source::Source;
use crate::workload::{Settings, Workload};

pub(super) fn read(source: Source, settings: &Settings) -> Result<Workload, Error> {
    let model = decode::model(source)?;
    let mut program = trace::program(&model, settings, false)?;
    simplify::simplify(&mut program);
    let workload = assemble::workload(program, settings)?;
    if !settings.uses_element_types {
        return Ok(workload);
    }
    // A runtime allocates the file's own tensors, whatever a layer could do without.
    let mut program = trace::program(&model, settings, true)?;
    program.steps.iter_mut().for_each(|step| step.nest = None);
    let as_written = assemble::workload(program, settings)?;
    Ok(Workload { graph: as_written.graph, unknown_shape: as_written.unknown_shape, ..workload })
}
