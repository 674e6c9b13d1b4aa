//! The operators' names, which of them TensorFlow Lite Micro has a kernel for, and their options.

use super::flat::Table;
use super::schema::{operator, operator_code};
use crate::Error;
use crate::place::runtime::graph::{Kind, Options, Slide};

/// The schema's builtin operators, from code 0. Those in brackets have no kernel in the runtime.
const BUILTINS: &str = "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE \
    EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED [HASHTABLE_LOOKUP] L2_NORMALIZATION L2_POOL_2D \
    [LOCAL_RESPONSE_NORMALIZATION] LOGISTIC [LSH_PROJECTION] [LSTM] MAX_POOL_2D MUL RELU [RELU_N1_TO_1] RELU6 \
    RESHAPE RESIZE_BILINEAR [RNN] SOFTMAX SPACE_TO_DEPTH SVDF TANH [CONCAT_EMBEDDINGS] [SKIP_GRAM] [CALL] \
    [CUSTOM] [EMBEDDING_LOOKUP_SPARSE] PAD [UNIDIRECTIONAL_SEQUENCE_RNN] GATHER BATCH_TO_SPACE_ND \
    SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE \
    [BIDIRECTIONAL_SEQUENCE_RNN] EXP [TOPK_V2] SPLIT LOG_SOFTMAX [DELEGATE] [BIDIRECTIONAL_SEQUENCE_LSTM] CAST \
    PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL [SELECT] SLICE SIN \
    TRANSPOSE_CONV [SPARSE_TO_DENSE] [TILE] EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE [POW] ARG_MIN \
    [FAKE_QUANT] [REDUCE_PROD] REDUCE_MAX PACK LOGICAL_OR [ONE_HOT] LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN \
    FLOOR_DIV [REDUCE_ANY] SQUARE ZEROS_LIKE FILL FLOOR_MOD [RANGE] RESIZE_NEAREST_NEIGHBOR LEAKY_RELU \
    SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V [UNIQUE] CEIL REVERSE_V2 ADD_N GATHER_ND COS [WHERE] [RANK] ELU \
    [REVERSE_SEQUENCE] [MATRIX_DIAG] QUANTIZE [MATRIX_SET_DIAG] ROUND HARD_SWISH IF WHILE \
    [NON_MAX_SUPPRESSION_V4] [NON_MAX_SUPPRESSION_V5] [SCATTER_ND] SELECT_V2 [DENSIFY] [SEGMENT_SUM] \
    BATCH_MATMUL [PLACEHOLDER_FOR_GREATER_OP_CODES] CUMSUM CALL_ONCE BROADCAST_TO [RFFT2D] [CONV_3D] [IMAG] \
    [REAL] [COMPLEX_ABS] [HASHTABLE] [HASHTABLE_FIND] [HASHTABLE_IMPORT] [HASHTABLE_SIZE] REDUCE_ALL \
    [CONV_3D_TRANSPOSE] VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS [RANDOM_STANDARD_NORMAL] \
    [BUCKETIZE] [RANDOM_UNIFORM] [MULTINOMIAL] [GELU] DYNAMIC_UPDATE_SLICE";

/// The runtime's custom operators for signal processing, but for `SignalRfft`. None asks for scratch.
const SIGNAL_OPERATORS: &str = "SignalDelay SignalEnergy SignalFftAutoScale SignalFilterBank SignalFilterBankLog \
    SignalFilterBankSpectralSubtraction SignalFilterBankSquareRoot SignalFramer SignalIrfft SignalOverlapAdd \
    SignalPCAN SignalStacker SignalWindow";

const CUSTOM: i32 = 32;
const MOST_NAME_CHARACTERS: usize = 80;

/// The name and the kind of an entry of the model's operator codes.
pub(super) fn identify(code: Table) -> Result<(String, Kind), Error> {
    let short = i8::from_le_bytes(code.scalar(operator_code::SHORT_CODE)?);
    let long = code.integer(operator_code::CODE, 0)?;
    let number = long.max(short.into());
    if number == CUSTOM {
        let name = code.data(operator_code::CUSTOM_NAME)?;
        let name = String::from_utf8_lossy(&name[..name.len().min(MOST_NAME_CHARACTERS)]).into_owned();
        let kind = match name.parse() {
            Ok(kind @ (Kind::Rfft | Kind::EthosU)) => kind,
            _ if SIGNAL_OPERATORS.split_whitespace().any(|known| known == name) => Kind::Plain,
            _ => Kind::Unknown,
        };
        return Ok((name, kind));
    }
    let Some(entry) = usize::try_from(number).ok().and_then(|number| BUILTINS.split_whitespace().nth(number))
    else {
        return Ok((format!("builtin {number}"), Kind::Unknown));
    };
    let name = entry.trim_matches(['[', ']']);
    let kind = if name == entry { name.parse().unwrap_or(Kind::Plain) } else { Kind::Unknown };
    // The runtime's planner looks only at the newer field, though its interpreter takes either.
    if kind == Kind::Branching && long != number {
        return Err(Error::input(format_args!(
            "the runtime would not plan the subgraphs of {name}, whose code is only in the deprecated field; convert the model again"
        )));
    }
    Ok((name.into(), kind))
}

/// The numbers are the slots of each kind's table of options.
pub(super) fn options(kind: Kind, operator: Table) -> Result<Options, Error> {
    let mut options = Options::default();
    let Some(table) = operator.table(operator::OPTIONS)? else {
        return match kind {
            Kind::Branching | Kind::CallOnce => Err(Error::input("it names no subgraph")),
            _ => Ok(options),
        };
    };
    // Each pair has the width first.
    let pair = |slot: usize| Ok::<_, Error>([table.integer(slot + 1, 1)?, table.integer(slot, 1)?]);
    let (dilations, extents) = match kind {
        Kind::Conv => (pair(4)?, [1; 2]),
        Kind::DepthwiseConv => (pair(5)?, [1; 2]),
        Kind::TransposeConv => ([1; 2], [1; 2]),
        Kind::AveragePool | Kind::MaxPool | Kind::L2Pool => ([1; 2], pair(3)?),
        _ => {
            match kind {
                Kind::SpaceToDepth | Kind::DepthToSpace => options.block_size = table.integer(0, 0)?,
                Kind::Gather => {
                    (options.axis, options.batch_dims) = (table.integer(0, 0)?, table.integer(1, 0)?)
                }
                Kind::BatchMatmul => options.adjoints = [table.is_set(0)?, table.is_set(1)?],
                Kind::Branching => options.subgraphs = vec![table.index(0)?, table.index(1)?],
                Kind::CallOnce => options.subgraphs = vec![table.index(0)?],
                _ => {}
            }
            return Ok(options);
        }
    };
    let strides = pair(1)?;
    // The schema's `Padding` is 0 for SAME and 1 for VALID.
    options.is_padded = !table.is_set(0)?;
    options.slides =
        [0, 1].map(|axis| Slide { stride: strides[axis], dilation: dilations[axis], extent: extents[axis] });
    Ok(options)
}
