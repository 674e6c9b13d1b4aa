//! The slots and codes of TensorFlow Lite's schema that planning needs.

pub(super) const IDENTIFIER: &str = "TFL3";
pub(super) const PLAN_NAME: &str = "OfflineMemoryAllocation";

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
    pub(crate) const IS_VARIABLE: usize = 5;

    /// As TensorFlow Lite Micro sizes them. Strings have no fixed size.
    pub(crate) fn element_bytes(type_code: u8) -> Option<u64> {
        match type_code {
            3 | 6 | 9 | 17 => Some(1),
            1 | 7 | 16 | 18 => Some(2),
            0 | 2 | 13 | 15 => Some(4),
            4 | 8 | 10 | 12 => Some(8),
            11 => Some(16),
            _ => None,
        }
    }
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
    pub(crate) const CODE: usize = 3;

    /// How many subgraphs IF, WHILE and CALL_ONCE name, in the first slots of their options.
    pub(crate) fn called_subgraphs(code: i32) -> usize {
        match code {
            118 | 119 => 2,
            129 => 1,
            _ => 0,
        }
    }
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
