//! The slots and codes of TensorFlow Lite's schema that planning needs.

pub(super) const IDENTIFIER: &str = "TFL3";
pub(super) const PLAN_NAME: &str = "OfflineMemoryAllocation";
/// A version, the number of subgraphs and the number of tensors.
pub(super) const PLAN_HEADER_WORDS: usize = 3;
pub(super) const COMPRESSION_NAME: &str = "COMPRESSION_METADATA";

pub(super) mod model {
    pub(crate) const VERSION: usize = 0;
    pub(crate) const OPERATOR_CODES: usize = 1;
    pub(crate) const SUBGRAPHS: usize = 2;
    pub(crate) const BUFFERS: usize = 4;
    pub(crate) const METADATA: usize = 6;
    /// The slots from 1 to here hold references. What later ones hold is not known.
    pub(crate) const LAST_KNOWN: usize = 9;
}

pub(super) mod subgraph {
    pub(crate) const TENSORS: usize = 0;
    pub(crate) const INPUTS: usize = 1;
    pub(crate) const OUTPUTS: usize = 2;
    pub(crate) const OPERATORS: usize = 3;
}

pub(super) mod tensor {
    pub(crate) const SHAPE: usize = 0;
    pub(crate) const TYPE: usize = 1;
    pub(crate) const BUFFER: usize = 2;
    pub(crate) const NAME: usize = 3;
    pub(crate) const QUANTIZATION: usize = 4;
    pub(crate) const IS_VARIABLE: usize = 5;
    pub(crate) const EXTERNAL_BUFFER: usize = 10;
}

pub(super) mod quantization {
    pub(crate) const SCALES: usize = 2;
}

pub(super) mod operator {
    pub(crate) const CODE_INDEX: usize = 0;
    pub(crate) const INPUTS: usize = 1;
    pub(crate) const OUTPUTS: usize = 2;
    pub(crate) const OPTIONS: usize = 4;
    pub(crate) const LARGE_OPTIONS_OFFSET: usize = 9;
}

pub(super) mod operator_code {
    pub(crate) const SHORT_CODE: usize = 0;
    pub(crate) const CUSTOM_NAME: usize = 1;
    pub(crate) const CODE: usize = 3;
}

pub(super) mod buffer {
    pub(crate) const DATA: usize = 0;
    pub(crate) const OFFSET: usize = 1;
    pub(crate) const SIZE: usize = 2;
}

pub(super) mod metadata {
    pub(crate) const NAME: usize = 0;
    pub(crate) const BUFFER: usize = 1;
}
