//! The native part of the Python package. It converts and calls `tileplan::api`, and plans nothing.

mod convert;
mod output;
mod worker;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use pyo3::prelude::*;
    use serde_json::json;
    use tileplan::api::{self, CheckRequest, Comparison, Edit, Format, Input, Prepared, Request};
    use tileplan::map::Hardware;
    use tileplan::suite::{ExploreRequest, Sweep, SweepResponse};
    use tileplan::{Error, Options};

    use crate::convert::{exception, format_named, from_json};
    use crate::output::Finished;
    #[pymodule_export]
    use crate::output::Output;
    use crate::worker::{self, Ended};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic becomes an exception, so it need not be printed too. The hook is this library's alone.
        std::panic::set_hook(Box::new(|_| {}));
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// A file to write, with its format unless its extension tells it.
    type File = (PathBuf, Option<String>);

    /// Refuses, before any work is done, files that could not be written.
    fn check_files(
        files: &[File],
        other: Option<&Path>,
        formats: &[Format],
        inputs: &[&Input],
    ) -> Result<(), Error> {
        for (path, _) in files.iter().filter(|(_, format)| format.is_none()) {
            Format::of_path(path, formats)?;
        }
        let paths: Vec<_> = files.iter().map(|(path, _)| path.as_path()).chain(other).collect();
        api::check_destinations(&paths, inputs)
    }

    /// Runs a planner, or with `compares` each of its engines. The caller writes `files`.
    #[pyfunction]
    fn run(
        py: Python<'_>,
        planner: &str,
        keywords: &str,
        compares: bool,
        files: Vec<File>,
        model: Option<PathBuf>,
        progress: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Ended<Output>> {
        let (request, options) = Request::from_keywords(planner, from_json(keywords)?).map_err(exception)?;
        let formats = if compares { Comparison::FORMATS.into() } else { request.formats() };
        check_files(&files, model.as_deref(), &formats, &request.inputs()).map_err(exception)?;
        worker::run(py, options, progress, move |options| {
            let prepared = Prepared::new(&request)?;
            let finished: Box<dyn Finished> = if compares {
                Box::new(prepared.compare(options)?)
            } else {
                Box::new(prepared.run(options)?)
            };
            if let Some(path) = model.filter(|_| !options.interrupt.is_raised()) {
                prepared.save_integer_model(&path, options)?;
            }
            Ok(Output(finished))
        })
    }

    /// Runs a sweep, which resumes from `records`. The caller writes `files`.
    #[pyfunction]
    fn explore(
        py: Python<'_>,
        keywords: &str,
        files: Vec<File>,
        records: Option<PathBuf>,
        hardware_folder: Option<PathBuf>,
        progress: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Ended<Output>> {
        let (request, options) = ExploreRequest::from_keywords(from_json(keywords)?).map_err(exception)?;
        worker::run(py, options, progress, move |options| {
            let sweep = Sweep::new(&request, options)?;
            let inputs: Vec<Input> = sweep.inputs().into_iter().map(Input::from).collect();
            check_files(&files, records.as_deref(), &SweepResponse::FORMATS, &Vec::from_iter(&inputs))?;
            let response = sweep.run(records.as_deref())?;
            if let Some(folder) = hardware_folder {
                response.save_hardware(&folder)?;
            }
            Ok(Output(Box::new(response)))
        })
    }

    /// For calls that take no options, and so have no result to keep when they are interrupted.
    fn call<T: Send + 'static>(
        py: Python<'_>,
        job: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        match worker::run(py, Options::default(), None, |_| job())? {
            (_, Some(interruption)) => Err(PyErr::from_value(interruption.into_bound(py).into_any())),
            (value, None) => Ok(value.expect("a job that was not interrupted has a value")),
        }
    }

    /// The verdict as JSON, and as the command's text.
    #[pyfunction]
    fn check(py: Python<'_>, request: &str) -> PyResult<(String, String)> {
        let request: CheckRequest = from_json(request)?;
        call(py, move || request.run().map(|verdict| (verdict.to_json(), verdict.to_string())))
    }

    /// The functions and loops of a kernel, as JSON.
    #[pyfunction]
    fn list_blocks(py: Python<'_>, keywords: &str) -> PyResult<String> {
        let (request, _) = Request::from_keywords("schedule", from_json(keywords)?).map_err(exception)?;
        let Request::Schedule(request) = request else { unreachable!("the request is for `schedule`") };
        call(py, move || Ok(api::list_blocks(&request)?.to_json()))
    }

    /// The settings of a command's request, as JSON.
    #[pyfunction]
    fn settings(command: &str) -> PyResult<String> {
        if command == "explore" {
            return Ok(json!(ExploreRequest::settings()).to_string());
        }
        Ok(json!(Request::settings(command).map_err(exception)?).to_string())
    }

    #[pyfunction]
    fn models() -> String {
        json!(api::models()).to_string()
    }

    #[pyfunction]
    fn model(name: &str) -> PyResult<&'static str> {
        api::model(name).map_err(exception)
    }

    /// The hardware file after these edits, as JSON.
    #[pyfunction]
    fn read_hardware(py: Python<'_>, input: &str, edits: Vec<(String, String)>) -> PyResult<String> {
        let input = from_json(input)?;
        let edits: Vec<_> = edits.iter().map(|(key, value)| Edit::new(key, value)).collect();
        call(py, move || Ok(Hardware::load(&input)?.replace(&edits)?.to_value().to_string()))
    }

    /// The id, name and loop nest of each layer that `map` reads for these keywords, as JSON.
    #[pyfunction]
    fn read_layers(py: Python<'_>, keywords: &str) -> PyResult<String> {
        let (Request::Map(request), _) =
            Request::from_keywords("map", from_json(keywords)?).map_err(exception)?
        else {
            unreachable!("the request is for `map`");
        };
        let layers = call(py, move || api::read_workload(&request))?.layers;
        Ok(json!(layers.iter().map(|named| (named.id, &named.name, &named.layer)).collect::<Vec<_>>())
            .to_string())
    }

    #[pyfunction]
    fn read_yaml(py: Python<'_>, input: &str) -> PyResult<String> {
        let input = from_json(input)?;
        call(py, move || Ok(api::read_yaml(&input)?.to_string()))
    }

    #[pyfunction]
    fn read_text(py: Python<'_>, path: PathBuf) -> PyResult<String> {
        call(py, move || api::read_text(&path.into()))
    }

    #[pyfunction]
    fn write_file(py: Python<'_>, path: PathBuf, contents: &[u8]) -> PyResult<()> {
        py.detach(|| api::write_file(&path, contents)).map_err(exception)
    }

    /// The one among these formats that the path's extension names.
    #[pyfunction]
    fn format_of(path: PathBuf, formats: Vec<String>) -> PyResult<String> {
        let formats: Vec<_> = formats.iter().map(|name| format_named(name)).collect::<PyResult<_>>()?;
        Ok(Format::of_path(&path, &formats).map_err(exception)?.to_string())
    }

    /// The `tileplan` command, which prints and may end the process. Returns its exit code.
    #[pyfunction]
    fn run_command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| tileplan::run_command_line(arguments))
    }

    /// The `tileplan-verify` command. Returns its exit code.
    #[pyfunction]
    fn run_verifier(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| tileplan_verify::run_command_line(arguments))
    }
}
