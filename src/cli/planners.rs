//! The planners' commands: each one's request, with its examples and the flags that name files to write.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};

use crate::api::text::duration;
use crate::api::{CriticalPathRequest, Format, Input, MapRequest, PartitionRequest};
use crate::api::{PlaceRequest, PlanRequest, Request, ScheduleRequest};

#[derive(Subcommand)]
pub(super) enum PlannerCommand {
    /// Plan a whole network: loop orders, execution order and memory
    #[command(after_help = "Examples:\n  \
        tileplan plan --output report.html\n  \
        tileplan plan model.onnx --dim sequence_length=128 --hardware mine.yaml --output report.html\n  \
        tileplan plan resnet18 --max-latency 3000000")]
    Plan {
        #[command(flatten)]
        request: Box<PlanRequest>,
        #[command(flatten)]
        mapping_file: MappingFile,
    },
    /// Choose each layer's loop order and memory allocation
    #[command(after_help = "Examples:\n  \
        tileplan map resnet18 --hardware systolic --mapping systolic\n  \
        tileplan map model.onnx --hardware mine.yaml --objective edp --spatial search --output plans.yaml")]
    Map {
        #[command(flatten)]
        request: Box<MapRequest>,
        /// Save the energy, latency and utilization of each of LOMA's orderings as CSV; implies --engine loma
        #[arg(long, value_name = "FILE")]
        orderings: Option<PathBuf>,
        #[command(flatten)]
        mapping_file: MappingFile,
    },
    /// Pack buffers with lifetimes into an arena
    #[command(
        after_help = "Examples:\n  tileplan place buffers.csv --output placed.csv --output arena.svg\n  \
                            tileplan place buffers.csv --capacity 1048576\n  \
                            tileplan place buffers.csv --pools memories.yaml\n  \
                            tileplan place model.tflite --output planned.tflite"
    )]
    Place {
        #[command(flatten)]
        request: Box<PlaceRequest>,
        /// As in MiniMalloc: the same as INPUT
        #[arg(long = "input", value_name = "FILE", conflicts_with = "input")]
        minimalloc_input: Option<Input>,
        /// As in MiniMalloc: the time limit, such as 10s, 500ms or 1m30s
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        timeout: Option<Duration>,
        /// As in MiniMalloc, but changes nothing: every plan is checked
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true", hide_possible_values = true)]
        validate: Option<bool>,
    },
    /// Split convolutions and matmuls over tiles
    #[command(
        group = ArgGroup::new("layers").args(["workload", "matmul"]).required(true),
        allow_negative_numbers = true,
        after_help = "Examples:\n  tileplan partition --matmul 512x512x512 --target mk2 --front --output front.svg\n  \
                      tileplan partition resnet18 --target mk1 --memory-proportion 0.2"
    )]
    Partition(Box<PartitionRequest>),
    /// Reorder an AMDGPU kernel's main loop, or merge instruction streams
    #[command(after_help = "Examples:\n  tileplan schedule kernel.s --list\n  \
        tileplan schedule kernel.s --output rescheduled.s\n  \
        tileplan schedule load.s multiply.s --machine gfx90a --output merged.s\n  \
        tileplan schedule streams.json --streams copy,mma --output timeline.svg\n  \
        tileplan schedule streams.json --engine greedy --scheduler cooperative --cost min-nops --explain\n\n\
        Cycles are those of a model. Nothing runs on a GPU.")]
    Schedule {
        /// Only list the file's functions and loops, with their cycles and bounds
        #[arg(long, conflicts_with_all = ["block", "streams", "independent", "keep_order"])]
        list: bool,
        #[command(flatten)]
        request: Box<ScheduleRequest>,
    },
    /// Price and lay out a distributed triangular solve
    #[command(
        group = ArgGroup::new("processes").required(true).args(["grid", "ranks"]),
        after_help = "Examples:\n  tileplan critical-path blocks.csv --grid 16x16 --histogram messages.csv\n  \
                      tileplan critical-path matrix.mtx --factor --ranks 64 --layout grid --output layout.csv\n\n\
                      Times are the model's, not a machine's."
    )]
    CriticalPath {
        #[command(flatten)]
        request: Box<CriticalPathRequest>,
        /// Write the number of messages of each size as CSV
        #[arg(long, value_name = "FILE")]
        histogram: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(super) struct MappingFile {
    /// Save the chosen unrollings and loop orders as a mapping file for ZigZag
    #[arg(long, value_name = "FILE")]
    write_mapping: Option<PathBuf>,
}

/// A file that one of a planner's own flags asks for.
pub(super) struct SideFile {
    pub(super) flag: &'static str,
    pub(super) format: Format,
    pub(super) path: PathBuf,
}

impl SideFile {
    fn new(flag: &'static str, format: Format, path: Option<PathBuf>) -> Option<Self> {
        Some(Self { flag, format, path: path? })
    }
}

impl MappingFile {
    fn side_file(self) -> Option<SideFile> {
        SideFile::new("write-mapping", Format::Mapping, self.write_mapping)
    }
}

impl PlannerCommand {
    /// The time limit, if the planner's own flags set it.
    pub(super) fn time_limit(&self) -> Option<Duration> {
        match self {
            Self::Place { timeout, .. } => *timeout,
            _ => None,
        }
    }

    pub(super) fn into_request(self) -> (Request, Vec<SideFile>) {
        let (request, files) = match self {
            Self::Plan { request, mapping_file } => (Request::Plan(*request), vec![mapping_file.side_file()]),
            Self::Map { mut request, orderings, mapping_file } => {
                request.orderings = orderings.is_some();
                let orderings = SideFile::new("orderings", Format::Orderings, orderings);
                (Request::Map(*request), vec![orderings, mapping_file.side_file()])
            }
            Self::Place { mut request, minimalloc_input, .. } => {
                request.input = minimalloc_input.unwrap_or(request.input);
                (Request::Place(*request), Vec::new())
            }
            Self::Partition(request) => (Request::Partition(*request), Vec::new()),
            Self::Schedule { request, .. } => (Request::Schedule(*request), Vec::new()),
            Self::CriticalPath { request, histogram } => (
                Request::CriticalPath(*request),
                vec![SideFile::new("histogram", Format::Histogram, histogram)],
            ),
        };
        (request, files.into_iter().flatten().collect())
    }
}
