//! Shape inference, symbolic dimensions and damaged models.

use tileplan::ErrorKind;
use tileplan::workload::Settings;

use crate::common::mutations;
use crate::onnx_text::{ATTENTION, assert_mentions, field, graph, model, node, read, read_bytes};

#[test]
fn each_operator_gives_the_shape_that_the_standard_defines() {
    let cases: &[(&str, &[u64])] = &[
        ("weight b [3,1,1]; y = Add b x", &[2, 3, 10, 7]),
        ("input c [5,1,1,1,1] 9; y = Where c x x", &[5, 2, 3, 10, 7]),
        ("y = MaxPool x kernel_shape=[3,2] strides=[2,2]", &[2, 3, 4, 3]),
        ("y = MaxPool x kernel_shape=[3,2] strides=[2,2] ceil_mode=1", &[2, 3, 5, 4]),
        ("y = MaxPool x kernel_shape=[2,2] strides=[2,2] pads=[0,1,0,1] ceil_mode=1", &[2, 3, 5, 4]),
        ("y = AveragePool x kernel_shape=[3,3] strides=[3,2] auto_pad=SAME_LOWER", &[2, 3, 4, 4]),
        ("y = MaxPool x kernel_shape=[3,3] dilations=[2,3]", &[2, 3, 6, 1]),
        ("y = GlobalAveragePool x", &[2, 3, 1, 1]),
        ("y = ReduceMean x axes=[-1,1] keepdims=0", &[2, 10]),
        ("ints a [2]; y = ReduceSum x a", &[2, 3, 1, 7]),
        ("y = ReduceMax x", &[1, 1, 1, 1]),
        ("y = ArgMax x axis=1 keepdims=0", &[2, 10, 7]),
        ("ints k [4]; z y = TopK x k axis=2", &[2, 3, 4, 7]),
        ("weight g [7]; z y = LayerNormalization x g axis=-2", &[2, 3, 1, 1]),
        ("floats s [1,1,0.7,2]; y = Resize x - s", &[2, 3, 7, 14]),
        ("floats none []; ints s [2,3,5,5]; y = Resize x none none s", &[2, 3, 5, 5]),
        ("ints s [5,7]; y = Resize x - - s axes=[2,3] keep_aspect_ratio_policy=not_larger", &[2, 3, 5, 4]),
        ("floats s [1,1,2,2]; y = Upsample x s", &[2, 3, 20, 14]),
        ("y = Pad x pads=[0,0,1,2,0,0,3,-1]", &[2, 3, 14, 8]),
        ("ints p [1,2]; ints a [-1]; y = Pad x p - a", &[2, 3, 10, 10]),
        ("a b y = Split x axis=2 num_outputs=3", &[2, 3, 2, 7]),
        ("ints p [1,2]; a y = Split x p axis=1", &[2, 2, 10, 7]),
        ("y = Slice x starts=[1,-3] ends=[9223372036854775807,-1] axes=[1,3]", &[2, 2, 10, 2]),
        ("ints s [-1]; ints e [-99]; ints a [2]; ints t [-3]; y = Slice x s e a t", &[2, 3, 4, 7]),
        ("ints s [0,-1,5]; y = Reshape x s", &[2, 42, 5]),
        ("y = Flatten x axis=-2", &[6, 70]),
        ("z = Unsqueeze x axes=[-1,0]; y = Squeeze z axes=[0]", &[2, 3, 10, 7, 1]),
        ("y = Transpose x", &[7, 10, 3, 2]),
        ("y = Concat x x x axis=-3", &[2, 9, 10, 7]),
        ("input i [4,5] 7; y = Gather x i axis=1", &[2, 4, 5, 10, 7]),
        ("input i [2,6,1] 7; y = GatherND x i batch_dims=1", &[2, 6, 10, 7]),
        ("ints s [4,1,1,1,7]; y = Expand x s", &[4, 2, 3, 10, 7]),
        ("ints r [1,2,1,3]; y = Tile x r", &[2, 6, 10, 21]),
        ("input d [1,8,3,5]; y = DepthToSpace d blocksize=2", &[1, 2, 6, 10]),
        ("weight s []; z = QuantizeLinear x s; y = DequantizeLinear z s", &[2, 3, 10, 7]),
        ("input s [9,2,5]; weight w [2,16,5]; weight r [2,16,4]; y = LSTM s w r", &[9, 2, 2, 4]),
        (
            "s = Shape x start=2; n = ReduceProd s keepdims=0; int z 0; int k 4; r = Range z n k; input v [1]; y = Add v r",
            &[18],
        ),
        (
            "s = Shape x; f = Cast s to=1; floats h [1,1,0.5,1.5]; m = Mul f h; l = Floor m; t = Cast l to=7; y = Resize x - - t",
            &[2, 3, 5, 10],
        ),
        (
            "ints p [1,2,3,4,0,0,0,0]; ints by2 [-1,2]; ints flat [-1]; ints m [-1]; ints e [-9]; ints a [0]
          r = Reshape p by2; v = Slice r m e a m; t = Transpose v; q = Reshape t flat; y = Pad x q",
            &[2, 3, 17, 10],
        ),
        ("z = Mystery x; declare z [6,6]; y = Relu z", &[6, 6]),
        ("y = Relu z; z = Flatten x", &[2, 210]),
    ];
    for (text, shape) in cases {
        assert_eq!(read(&format!("input x [2,3,10,7]; {text}")).shape_of("y"), Some(*shape), "{text}");
    }
}

#[test]
fn shape_arithmetic_is_folded_and_not_counted() {
    let workload = read_bytes(&model(ATTENTION), &Settings::default().with_dim("tokens", 10)).unwrap();
    assert_eq!(workload.shape_of("y"), Some(&[1, 4, 10, 10][..]));
    assert_eq!(workload.layers.iter().map(|named| named.layer.macs()).collect::<Vec<_>>(), [10240, 3200]);
    assert_eq!(workload.uncosted().values().sum::<usize>(), 1);
    assert!(workload.notes.iter().any(|note| note.contains("`batch` is taken as 1")), "{:?}", workload.notes);
    assert!(
        workload.notes.iter().any(|note| note.contains("I=8,W=8,O=16,O_final=8")),
        "{:?}",
        workload.notes
    );
}

#[test]
fn only_a_batch_may_stay_unbound() {
    let unbound = |text: &str| read_bytes(&model(text), &Settings::default()).unwrap_err();
    assert_mentions(&unbound(ATTENTION), &["model.onnx", "--dim tokens=N"]);
    assert_mentions(&unbound("input x [seq,batch,4]; y = Relu x"), &["--dim seq=N"]);
    assert_mentions(&unbound("input x [n,n]; y = Relu x"), &["--dim n=N"]);
    assert_mentions(&unbound("input x [1,-1,w]; y = Relu x"), &["--dim x:1=N --dim w=N"]);
    assert_eq!(read("input x [N,4]; y = Relu x").shape_of("y"), Some(&[1, 4][..]));

    let settings = Settings::default().with_dim("tokens", 10).with_dim("batch", 3);
    assert_eq!(read_bytes(&model(ATTENTION), &settings).unwrap().shape_of("y"), Some(&[3, 4, 10, 10][..]));
    let misspelt = read_bytes(&model(ATTENTION), &settings.with_dim("token", 1)).unwrap_err();
    assert_mentions(&misspelt, &["did you mean `tokens`"]);
}

#[test]
fn an_unknown_shape_is_an_error_only_where_a_layer_needs_it() {
    let text = "input x [4,8]; weight w [8,8]; a = MatMul x w; odd = Mystery a; b = Relu odd";
    assert_eq!((read(text).layers.len(), read(text).shape_of("b")), (1, None));
    let error = read_bytes(&model(&format!("{text}; c = MatMul b w")), &Settings::default()).unwrap_err();
    assert_mentions(&error, &["operator `odd` (Mystery)", "unknown"]);
}

#[test]
fn contradictions_are_named() {
    let cases: [(&str, &[&str]); 6] = [
        ("input x [4,8]; weight w [9,8]; y = MatMul x w", &["`y` (MatMul)", "[4, 8]", "[9, 8]"]),
        ("input x [1,3,8,8]; weight w [4,2,3,3]; y = Conv x w", &["`y` (Conv)", "2 channels"]),
        ("input x [1,3,2,2]; weight w [4,3,3,3]; y = Conv x w", &["does not fit"]),
        ("input x [1,3,8,8]; weight w [4,3,3,3]; y = Conv x w strides=[0,1]", &["`strides`"]),
        ("input x [4]; c = Relu a; a = Add x b; b = Relu a", &["depends on its own output"]),
        ("input x [4]; y = Relu x; y = Neg x", &["`y` is written twice"]),
    ];
    for (text, words) in cases {
        assert_mentions(&read_bytes(&model(text), &Settings::default()).unwrap_err(), words);
    }
    assert_mentions(&read_bytes(b"", &Settings::default()).unwrap_err(), &["no graph"]);
    let huge = read_bytes(&model("input x [4294967296,4294967296]; y = Relu x"), &Settings::default());
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_branch_on_a_shape_is_followed() {
    let branch = |name: &str, text: &str| field(5, [field(1, name), field(6, graph(text))].concat());
    let branches =
        [branch("then_branch", "t = MatMul x w; output t"), branch("else_branch", "e = Relu x; output e")];
    let choice = field(1, [node("z = If wide"), branches.concat()].concat());
    for (width, layers, shape) in [(8, 1, [4, 2]), (3, 0, [4, 3])] {
        let text = format!(
            "input x [4,{width}]; weight w [8,2]; ints k [5]; s = Shape x start=1; wide = Greater s k; y = Relu z"
        );
        let workload =
            read_bytes(&field(7, [graph(&text), choice.clone()].concat()), &Settings::default()).unwrap();
        assert_eq!((workload.layers.len(), workload.shape_of("y")), (layers, Some(&shape[..])));
    }
}

#[test]
fn the_models_own_functions_are_inlined() {
    let function = |body: &[&str]| {
        let nodes: Vec<u8> = body.iter().flat_map(|statement| field(7, node(statement))).collect();
        field(25, [field(1, "Block"), field(4, "a"), field(4, "k"), field(5, "out"), nodes].concat())
    };
    let calls =
        model("input x [1,2,9,9]; weight w [2,2,1,1]; h = Block x w step=[2,2]; y = Block h w step=[1,3]");
    let with = |body| read_bytes(&[calls.clone(), function(body)].concat(), &Settings::default());
    let workload = with(&["c = Conv a k strides=@step", "out = Relu c"]).unwrap();
    assert_eq!(workload.layers.iter().map(|named| &named.name).collect::<Vec<_>>(), ["h/c", "y/c"]);
    assert_eq!(workload.shape_of("y"), Some(&[1, 2, 5, 2][..]));
    assert_eq!(with(&["c = Block a k", "out = Block c k"]).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn no_damaged_model_panics() {
    let original = model(&format!(
        "{ATTENTION}; input i [1,4,9,9]; weight k [4,2,3,3]; ints p [0,0,1,1,0,0,1,1]; floats f [1,1,2,2]
         u = Conv i k group=2 strides=[2,1] pads=[1,1,1,1]; v = ConvTranspose u k strides=[2,2]; g = Pad v p
         h = Resize g - f; m = MaxPool h kernel_shape=[2,2] ceil_mode=1; n o = Split m axis=2
         e = Slice n starts=[1] ends=[-1] axes=[3]; z = Einsum e e equation=...ij,...kj"
    ));
    assert_damage_is_survived(&original, 5);
    let fused = model(
        "input x [1,tokens,8]; input p [1,1,3,4]; weight w [8,24]; weight b [24]; weight g [8]; int two 2
         a k v = GroupQueryAttention x h h p p num_heads=2 kv_num_heads=1 do_rotary=1 local_window_size=2
         weight q [4,1,4] 2; weight s [4]; h = MatMulNBits x q s K=8 N=4 bits=4
         e = Attention a w b num_heads=2 domain=com.microsoft; n = SkipLayerNormalization e a g
         weight u [1,8,8]; r = RNN n u u; m = Sigmoid r; z = Mul r m
         y all = Loop two - z body={ input i [] | input c [] | input t [] | o = MatMul t u | output c | output o | output o }",
    );
    assert_damage_is_survived(&fused, 9);
}

fn assert_damage_is_survived(original: &[u8], layers: usize) {
    let settings = Settings::default().with_dim("tokens", 10);
    assert_eq!(read_bytes(original, &settings).unwrap().layers.len(), layers);
    let changed_bytes = (0..original.len()).flat_map(|at| [0, 1, 3, 0x7f].map(|byte| (at, byte)));
    let changed = changed_bytes.map(|(at, byte)| [&original[..at], &[byte], &original[at + 1..]].concat());
    let read = mutations(original, 500).chain(changed).map(|bytes| read_bytes(&bytes, &settings).is_ok());
    let (accepted, refused): (Vec<_>, Vec<_>) = read.partition(|&is_read| is_read);
    assert!(accepted.len() > 100 && refused.len() > 100);
}
