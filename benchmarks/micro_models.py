"""Seeded random models that run on TensorFlow Lite Micro.

They hold every kind of operator that has a rule in docs/arenas.md and a reference kernel that is easy to
feed: windows with strides, dilation, groups and batches, views, operators with scratch, stale shapes,
state, and subgraphs with one or two callers.
"""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from micro_builder import SCALES, Model, Shape, Subgraph, Tensor, packed, schema

MOST_ELEMENTS = 3000


class Grower:
    """Adds operators to a subgraph. Each reads images of four axes and returns one, or None if it does not apply."""

    def __init__(self, graph: Subgraph, rng: random.Random, inputs: Sequence[Tensor]) -> None:
        self.graph, self.rng, self.images = graph, rng, list(inputs)
        self.element = inputs[0].element
        self.numbers = np.random.default_rng(rng.randrange(1 << 32))

    def grow(self, count: int) -> None:
        steps: list[Callable[[Tensor], Tensor | None]] = [self.convolve, self.depthwise, self.combine] * 3
        steps += [self.pool, self.pad, self.activate, self.view] * 2
        steps += [self.transpose_convolve, self.reduce, self.join, self.connect_fully, self.reblock]
        steps += [self.gather, self.multiply, self.remember, self.hold, self.branch, self.loop]
        goal = len(self.images) + count
        while len(self.images) < goal:
            source = self.images[-1] if self.rng.random() < 0.7 else self.rng.choice(self.images)
            step = self.rng.choice(steps) if math.prod(source.shape) <= MOST_ELEMENTS else self.reduce
            if image := step(source):
                self.images.append(image)

    def apply(
        self, name: str, inputs: Sequence[Tensor], shape: Shape, options: str = "", **fields: Any
    ) -> Tensor:
        output = self.graph.tensor(shape, self.element, fields.pop("stored", None))
        self.graph.operator(name, inputs, [output], options, **fields)
        return output

    def stale(self, shape: Shape) -> list[int]:
        """A shape as a converter stores it when some extents were open."""
        return [1 if self.rng.random() < 0.4 else extent for extent in shape]

    def weights(self, shape: Shape, fan_in: int, may_pack: bool = True) -> Tensor:
        """Scaled so that outputs neither vanish nor saturate."""
        if self.element == "float32":
            return self.graph.constant(self.numbers.normal(size=shape) / math.sqrt(fan_in), "float32")
        element = "int4" if may_pack and self.element == "int8" and self.rng.random() < 0.05 else "int8"
        return self.graph.constant(self.numbers.integers(-127, 128, shape), element, 1 / 64 / math.sqrt(fan_in))

    def bias(self, channels: int, fan_in: int) -> Tensor:
        if self.element == "float32":
            return self.graph.constant(self.numbers.normal(size=channels), "float32")
        scale = SCALES[self.element] / 64 / math.sqrt(fan_in)
        element = "int32" if self.element == "int8" else "int64"
        return self.graph.constant(self.numbers.integers(-99, 99, channels), element, scale)

    def window(self, image: Tensor, most_dilation: int) -> tuple[Shape, Shape, dict[str, int]]:
        """The filter's extents, the output's first three, and the options."""
        filters, strides = (tuple(self.rng.choice([1, 1, 2, 3, 3, 5][:n]) for _ in "hw") for n in (6, 4))
        dilations = [self.rng.choice([1, 1, most_dilation]) for _ in "hw"]
        spare = [n - (f - 1) * d for n, f, d in zip(image.shape[1:3], filters, dilations, strict=True)]
        is_valid = min(spare) > 0 and self.rng.random() < 0.4
        extents = [-(-n // s) for n, s in zip(spare if is_valid else image.shape[1:3], strides, strict=True)]
        options = {"padding": int(is_valid), "strideH": strides[0], "strideW": strides[1]}
        if most_dilation > 1:
            options |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        return filters, (image.shape[0], *extents), options

    def convolve(self, image: Tensor) -> Tensor:
        filters, extents, options = self.window(image, 2)
        groups = 2 if image.shape[3] % 2 == 0 and self.rng.random() < 0.2 else 1
        outputs, depth = groups * self.rng.randint(1, 10), image.shape[3] // groups
        fan_in = math.prod(filters) * depth
        inputs = [image, self.weights((outputs, *filters, depth), fan_in), self.bias(outputs, fan_in)]
        return self.apply("CONV_2D", inputs, (*extents, outputs), "Conv2D", **options)

    def depthwise(self, image: Tensor) -> Tensor:
        filters, extents, options = self.window(image, 2)
        options["depthMultiplier"] = self.rng.choice([1, 1, 2])
        outputs, fan_in = image.shape[3] * options["depthMultiplier"], math.prod(filters)
        inputs = [image, self.weights((1, *filters, outputs), fan_in), self.bias(outputs, fan_in)]
        return self.apply("DEPTHWISE_CONV_2D", inputs, (*extents, outputs), "DepthwiseConv2D", **options)

    def pool(self, image: Tensor) -> Tensor:
        filters, extents, options = self.window(image, 1)
        name = self.rng.choice(["AVERAGE", "MAX", "L2" if self.element == "float32" else "MAX"])
        shape = (*extents, image.shape[3])
        stored = self.stale(shape) if name == "L2" else None
        options |= {"filterHeight": filters[0], "filterWidth": filters[1]}
        return self.apply(f"{name}_POOL_2D", [image], shape, "Pool2D", stored=stored, **options)

    def pad(self, image: Tensor) -> Tensor:
        widths = [[self.rng.randint(0, 1) * (axis > 0) for _ in "lr"] for axis in range(4)]
        shape = tuple(extent + sum(pair) for extent, pair in zip(image.shape, widths, strict=True))
        inputs = [image, self.graph.constant(widths)]
        if self.element != "int16" and self.rng.random() < 0.3:
            return self.apply("MIRROR_PAD", inputs, shape, "MirrorPad", mode=1)
        return self.apply("PAD", inputs, shape, "Pad")

    def activate(self, image: Tensor) -> Tensor:
        names = {"float32": ["LOGISTIC", "TANH", "HARD_SWISH", "NEG"], "int8": ["HARD_SWISH", "QUANTIZE", "TANH"]}
        name = self.rng.choice(["RELU", "RELU6", "LEAKY_RELU", *names.get(self.element, ["QUANTIZE"])])
        if name == "LEAKY_RELU":
            return self.apply(name, [image], image.shape, "LeakyRelu", alpha=0.5)
        return self.apply(name, [image], image.shape)

    def partner(self, image: Tensor) -> Tensor:
        return self.rng.choice([other for other in self.images if other.shape == image.shape])

    def combine(self, image: Tensor) -> Tensor:
        name = self.rng.choice(["ADD", "ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "ADD_N"])
        if name == "ADD_N" and self.element != "int16":
            return self.apply(name, [image, self.partner(image), self.partner(image)], image.shape, "AddN")
        # Any image that broadcasts to this one will do.
        fitting = [t for t in self.images if all(a in (1, b) for a, b in zip(t.shape, image.shape, strict=True))]
        inputs, name = self.rng.sample([image, self.rng.choice(fitting)], 2), name.removesuffix("_N")
        return self.apply(name, inputs, image.shape, name.title() if len(name) == 3 else "MaximumMinimum")

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        stored = list(shape)
        if self.rng.random() < 0.3:
            stored[self.rng.randrange(len(shape))] = -1
        return self.apply("RESHAPE", [tensor, self.graph.constant(shape)], shape, stored=stored)

    def view(self, image: Tensor) -> Tensor:
        if image.shape[0] == 1 and self.rng.random() < 0.4:
            squeezed = self.apply("SQUEEZE", [image], image.shape[1:], "Squeeze", squeezeDims=[0])
            return self.apply("EXPAND_DIMS", [squeezed, self.graph.constant([0])], image.shape)
        return self.reshape(image, (image.shape[0], *self.rng.sample(image.shape[1:], 3)))

    def transpose_convolve(self, image: Tensor) -> Tensor:
        stride, extent, outputs = self.rng.randint(1, 2), self.rng.randint(2, 3), self.rng.randint(1, 4)
        batch, height, width, depth = image.shape
        shape = (batch, height * stride, width * stride, outputs)
        weights = self.weights((outputs, extent, extent, depth), depth * extent, may_pack=False)
        inputs = [self.graph.constant(shape), weights, image]
        if self.element == "int16" and self.rng.random() < 0.5:
            inputs.append(self.graph.constant([3] * outputs, "int16", SCALES["int16"] / 64 / math.sqrt(depth * extent)))
        return self.apply("TRANSPOSE_CONV", inputs, shape, "TransposeConv", strideH=stride, strideW=stride)

    def reduce(self, image: Tensor) -> Tensor:
        axes = self.rng.sample([1, 2, 3], self.rng.randint(1, 2))
        shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(image.shape))
        name = self.rng.choice(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"][: 2 if self.element == "int16" else 4])
        return self.apply(name, [image, self.graph.constant(axes)], shape, "Reducer", keepDims=True)

    def join(self, image: Tensor) -> Tensor:
        shape = (*image.shape[:3], 2 * image.shape[3])
        return self.apply("CONCATENATION", [image, self.partner(image)], shape, "Concatenation", axis=3)

    def connect_fully(self, image: Tensor) -> Tensor:
        outputs, depth = self.rng.randint(1, 12), image.shape[3]
        inputs = [image, self.weights((outputs, depth), depth), self.bias(outputs, depth)]
        return self.apply("FULLY_CONNECTED", inputs, (*image.shape[:3], outputs), "FullyConnected", keepNumDims=True)

    def reblock(self, image: Tensor) -> Tensor | None:
        batch, height, width, depth = image.shape
        if self.element != "int16" and height % 2 == width % 2 == 0:
            shape = (batch, height // 2, width // 2, depth * 4)
            return self.apply("SPACE_TO_DEPTH", [image], shape, "SpaceToDepth", blockSize=2, stored=self.stale(shape))
        if self.element != "int16" and depth % 4 == 0:
            shape = (batch, height * 2, width * 2, depth // 4)
            return self.apply("DEPTH_TO_SPACE", [image], shape, "DepthToSpace", blockSize=2, stored=self.stale(shape))
        return None

    def gather(self, image: Tensor) -> Tensor | None:
        if self.element == "int16":
            return None
        name = self.rng.choice(["GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"])
        axis = self.rng.randint(1, 3) if name == "GATHER" else 0
        picks = [self.rng.randrange(image.shape[axis]) for _ in range(self.rng.randint(1, 4 if axis else 2))]
        shape = (*image.shape[:axis], len(picks), *image.shape[axis + 1 :])
        indices = self.graph.constant([[pick] for pick in picks] if name == "GATHER_ND" else picks)
        if name == "GATHER":
            return self.apply(name, [image, indices], shape, "Gather", axis=axis, stored=self.stale(shape))
        if name == "GATHER_ND":
            return self.apply(name, [image, indices], shape, stored=self.stale(shape))
        # This kernel only ever shrinks a shape.
        return self.apply(name, [indices, image], shape, stored=[2, *shape[1:]])

    def multiply(self, image: Tensor) -> Tensor:
        is_left = self.rng.random() < 0.5
        shape = (*image.shape[:2], *[image.shape[3 if is_left else 2]] * 2)
        options = {"adjX": is_left, "adjY": not is_left, "stored": shape[::-1]}
        return self.apply("BATCH_MATMUL", [image, self.partner(image)], shape, "BatchMatMul", **options)

    def remember(self, image: Tensor) -> Tensor | None:
        """An SVDF, whose state is a variable."""
        if self.element != "float32":
            return None
        rows, depth, units, memory = math.prod(image.shape[:3]), image.shape[3], self.rng.randint(1, 6), 3
        state = self.graph.variable((rows, units * memory), "float32")
        filters = [self.weights((units, depth), depth), self.weights((units, memory), memory)]
        inputs = [self.reshape(image, (rows, depth)), *filters, self.bias(units, depth), state]
        return self.reshape(self.apply("SVDF", inputs, (rows, units), "SVDF", rank=1), (*image.shape[:3], units))

    def hold(self, image: Tensor) -> Tensor | None:
        """Through a resource variable, which the runtime sizes by the stored shape."""
        if self.graph.index > 0 or tuple(self.graph.table.tensors[image.index].shape) != image.shape:
            return None
        handle = self.graph.tensor((), "resource")
        self.graph.operator("VAR_HANDLE", [], [handle], "VarHandle", container="", sharedName=str(handle.index))
        self.graph.operator("ASSIGN_VARIABLE", [handle, image], [])
        return self.apply("READ_VARIABLE", [handle], image.shape)

    def callee(self, image: Tensor, extra: Sequence[Tensor] = ()) -> tuple[Subgraph, list[Tensor], Tensor]:
        """A subgraph from an image to one of the same shape, its inputs and that output."""
        graph = Subgraph(self.graph.model)
        inputs = [graph.tensor(tensor.shape, tensor.element) for tensor in [image, *extra]]
        grower = Grower(graph, self.rng, inputs[:1])
        grower.grow(self.rng.randint(1, 3))
        mean = grower.apply("MEAN", [grower.images[-1], graph.constant(range(4))], (1,) * 4, "Reducer", keepDims=True)
        output = grower.apply("ADD", [grower.partner(inputs[0]), mean], image.shape, "Add")
        graph.connect(inputs, [output])
        return graph, inputs, output

    def branch(self, image: Tensor) -> Tensor | None:
        if self.graph.index > 0:
            return None
        first = self.callee(image)[0].index
        second = first if self.rng.random() < 0.3 else self.callee(image)[0].index
        inputs = [self.graph.constant([self.rng.random() < 0.5], "bool"), image]
        return self.apply("IF", inputs, image.shape, "If", thenSubgraphIndex=first, elseSubgraphIndex=second)

    def loop(self, image: Tensor) -> Tensor | None:
        """Two trips."""
        if self.graph.index > 0:
            return None
        start = self.graph.constant([0])
        body, inputs, output = self.callee(image, [start])
        count = body.tensor((1,), "int32")
        body.operator("ADD", [inputs[1], body.constant([1])], [count], "Add")
        body.connect(inputs, [output, count])
        test = Subgraph(self.graph.model)
        inputs, goes_on = [test.tensor(t.shape, t.element) for t in (image, start)], test.tensor((1,), "bool")
        test.operator("LESS", [inputs[1], test.constant([2])], [goes_on])
        test.connect(inputs, [goes_on])
        outputs = [self.graph.tensor(tensor.shape, tensor.element) for tensor in (image, start)]
        options = {"condSubgraphIndex": test.index, "bodySubgraphIndex": body.index}
        self.graph.operator("WHILE", [image, start], outputs, "While", **options)
        return outputs[0]


def random_model(seed: int) -> bytes:
    """Its inputs are called `t0_0` and perhaps `t0_1`."""
    rng, model = random.Random(seed), Model()
    graph, element = Subgraph(model), rng.choice(["float32", "float32", "int8", "int8", "int16"])
    shape = (rng.choice([1, 1, 1, 2]), rng.randint(1, 12), rng.randint(2, 12), rng.choice([1, 2, 3, 4, 8]))
    inputs = [graph.tensor(shape, element) for _ in range(rng.randint(1, 2))]
    grower = Grower(graph, rng, inputs)
    grower.grow(rng.randint(2, 14))
    read = {index for operator in graph.table.operators for index in operator.inputs}
    # Every result reaches an output, so that any byte that a plan spoils can show.
    outputs = [t for t in grower.images[len(inputs) :] if t.index not in read or rng.random() < 0.1]
    # The Python wrapper copies an output by its stored shape, so that must be the true one.
    for output in outputs:
        graph.table.tensors[output.index].shape = list(output.shape)
    graph.connect(inputs, outputs)
    return packed(model.table)


def with_random_plan(model: bytes, seed: int) -> bytes:
    """Pins some tensors of the first subgraph, variables too. They may overlap, so only the head means anything."""
    rng, table = random.Random(seed), schema.ModelT.InitFromPackedBuf(model, 0)
    tensors = [tensor for graph in table.subgraphs for tensor in graph.tensors]
    words, top = [-1] * len(tensors), 0
    has_inner_state = any(tensor.isVariable for tensor in tensors[len(table.subgraphs[0].tensors) :])
    for index, tensor in enumerate([] if has_inner_state else table.subgraphs[0].tensors):
        if tensor.buffer == 0 and rng.random() < 0.3:
            words[index], top = top, top + 64 * rng.randint(1, 99)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.array([0, len(table.subgraphs), len(words), *words], dtype="<i4").view(np.uint8)
    entry.name, entry.buffer = "OfflineMemoryAllocation", len(table.buffers)
    table.buffers.append(buffer)
    table.metadata = [entry]
    return packed(table)
