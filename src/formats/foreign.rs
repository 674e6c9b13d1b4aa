//! Files of neighbouring tools, which are recognised so that the refusal can name their format.

use crate::Error;

/// A format, known by its keys. They are sought line by line, since these files often hold
/// templates and are then not YAML.
struct Foreign {
    /// One of these starts a line.
    top_keys: &'static [&'static str],
    /// One of these stands anywhere, unless there are none.
    marks: &'static [&'static str],
    what: &'static str,
    advice: &'static str,
}

const WRITE_WORKLOAD: &str =
    "give an ONNX model, or ZigZag's workload YAML (`tileplan models resnet18` prints an example)";
const WRITE_MAPPING: &str =
    "give ZigZag's mapping YAML (`tileplan models mapping/systolic` prints an example)";

/// Of two that match, the first counts.
const FORMATS: [Foreign; 10] = [
    Foreign {
        top_keys: &["arch"],
        marks: &["!Memory", "!Compute", "!Toll", "!Fanout", "!Storage"],
        what: "an AccelForge architecture",
        advice: "describe the chip in ZigZag's hardware YAML, with the energies of its accesses (`tileplan models npu` prints an example)",
    },
    Foreign {
        top_keys: &["workload"],
        marks: &["einsums"],
        what: "an AccelForge workload",
        advice: WRITE_WORKLOAD,
    },
    Foreign {
        top_keys: &["mapping"],
        marks: &["!Storage", "!Temporal", "!Spatial", "!Compute"],
        what: "an AccelForge mapping",
        advice: WRITE_MAPPING,
    },
    Foreign {
        top_keys: &["architecture", "arch", "compound_components", "components", "ERT", "ART"],
        marks: &[],
        what: "a Timeloop architecture",
        advice: "it lacks the energies of its accesses, which Accelergy computes. Describe the chip in ZigZag's hardware YAML (`tileplan models npu` prints an example)",
    },
    Foreign { top_keys: &["problem"], marks: &[], what: "a Timeloop problem", advice: WRITE_WORKLOAD },
    Foreign {
        top_keys: &[
            "mapping",
            "mapper",
            "mapspace",
            "constraints",
            "architecture_constraints",
            "mapspace_constraints",
        ],
        marks: &[],
        what: "a Timeloop mapping or its constraints",
        advice: WRITE_MAPPING,
    },
    Foreign {
        top_keys: &["{{include_text", "{{include", "{{add_to_path"],
        marks: &[],
        what: "a template for Timeloop or AccelForge",
        advice: "give ZigZag's YAML (`tileplan models` lists examples)",
    },
    Foreign {
        top_keys: &["cores"],
        marks: &[],
        what: "a multi-core accelerator of Stream",
        advice: "give one of the core files that it lists",
    },
    Foreign {
        top_keys: &["type"],
        marks: &["aie2."],
        what: "an AI Engine tile of Stream",
        advice: "give a core file with `memories` and an `operational_array`",
    },
    Foreign {
        top_keys: &["layers", "fused_groups"],
        marks: &["core_allocation"],
        what: "Stream's allocation of layers to cores",
        advice: WRITE_MAPPING,
    },
];

/// For a file that could not be read: an error that names its format, or else `error`.
pub(crate) fn or_name_format(text: &str, error: Error) -> Error {
    let starts = |line: &str, key: &str| {
        let rest = line.strip_prefix(key).or_else(|| line.trim_start().strip_prefix('"')?.strip_prefix(key));
        rest.is_some_and(|rest| rest.trim_start_matches([' ', '"']).starts_with([':', '(', '=']))
    };
    let is_format = |format: &&Foreign| {
        text.lines().any(|line| format.top_keys.iter().any(|key| starts(line, key)))
            && (format.marks.is_empty() || format.marks.iter().any(|mark| text.contains(mark)))
    };
    let is_ours = text.lines().any(|line| starts(line, "operational_array") || line.contains("loop_dims"));
    if is_ours || error.kind() == crate::ErrorKind::Limit {
        return error;
    }
    match FORMATS.iter().find(is_format) {
        Some(Foreign { what, advice, .. }) => {
            Error::input(format_args!("this is {what}, which tileplan does not read; {advice}"))
        }
        None => error,
    }
}
