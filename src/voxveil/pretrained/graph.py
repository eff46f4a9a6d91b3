"""Write ONNX graphs from NumPy weights, so that neither export nor inference needs PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

Operand = str | ArrayLike
"""The name of a tensor in the graph, or a constant."""
Bounds = Sequence[tuple[float, float]]

# Seven bits: on processors without VNNI, products with full 8-bit weights overflow.
_WEIGHT_RANGE = 63
_END = 2**62
_GELU_FLOOR = np.float32(0.2)
_RUNTIME_OPS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention", "QLinearConv"}


class Graph:
    """A graph under construction. Sequences are laid out as (1, frames, channels)."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], *, quantize: bool) -> None:
        self.weights = weights
        self.quantize = quantize
        self._numbers = count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add one operator and return the name of its result."""
        name = f"{kind}_{next(self._numbers)}"
        domain = "com.microsoft" if kind in _RUNTIME_OPS else ""
        inputs = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def affine(self, x: str, weight: NDArray[Any], bias: NDArray[Any] | None) -> str:
        """Return ``x @ weight.T + bias``."""
        weight = weight.astype(np.float32).T
        bias = np.zeros(weight.shape[1], np.float32) if bias is None else bias.astype(np.float32)
        if not self.quantize:
            return self.op("Add", self.op("MatMul", x, weight), bias)
        integers, step = _integers(weight.T)
        return self.op("DynamicQuantizeMatMul", x, integers.T, step, "", bias)

    def affine_by_frame(self, x: str, weight: NDArray[Any]) -> str:
        """Multiply a GELU's output. Each frame gets all 8 bits, or the quiet ones would be lost."""
        peak = self.op("Add", self.op("ReduceMax", x, axes=[2]), _GELU_FLOOR)
        return self.op("Mul", self.affine(self.op("Div", x, peak), weight, None), peak)

    def bounded_conv(
        self, x: str, weight: NDArray[Any], bias: NDArray[Any], bounds: Bounds, **shape: list[int]
    ) -> str:
        """Convolve in 8 bits. `bounds` are the least and the most that come in, and that go out."""
        inward, outward = (_grid(*pair) for pair in bounds)
        integers, step = _integers(weight)
        offsets = np.rint(bias / (step * inward[0])).astype(np.int32)
        x = self.op("QuantizeLinear", x, *inward)
        operands = x, *inward, integers, step, np.zeros(len(step), np.int8), *outward, offsets
        x = self.op("QLinearConv", *operands, channels_last=1, **shape)
        return self.op("DequantizeLinear", x, *outward)

    def linear(self, x: str, layer: str) -> str:
        """Apply the stored linear layer."""
        return self.affine(x, self.weights[f"{layer}.weight"], self.weights.get(f"{layer}.bias"))

    def norm(self, x: str, layer: str) -> str:
        """Apply the stored layer normalization."""
        return self.op("LayerNormalization", x, *self._parameters(layer), epsilon=1e-5)

    def instance_norm(self, x: str, channels: int) -> str:
        """Give each channel a mean of 0 and a variance of 1 over time."""
        ones = np.ones(channels, np.float32)
        return self.swap(self.op("InstanceNormalization", self.swap(x), ones, 0 * ones))

    def block(self, x: str, layer: str) -> str:
        """Apply the stored residual block: a convolution of each channel, and two linear layers."""
        y = self.conv(x, f"{layer}.mix", groups=len(self.weights[f"{layer}.mix.bias"]))
        y = self.op("Relu", self.linear(self.norm(y, f"{layer}.norm"), f"{layer}.up"))
        return self.op("Add", x, self.linear(y, f"{layer}.down"))

    def stack(self, x: str, layer: str, blocks: int) -> str:
        """Apply the stored `learn.stack.Stack`."""
        x = self.linear(x, f"{layer}.enter")
        for index in range(blocks):
            x = self.block(x, f"{layer}.blocks.{index}")
        return self.linear(self.norm(x, f"{layer}.norm"), f"{layer}.leave")

    def conv(self, x: str, layer: str, *, stride: int = 1, groups: int = 1) -> str:
        """Apply the stored convolution in floating point, padded to keep the length."""
        weight, bias = self._parameters(layer)
        pads = [weight.shape[2] // 2] * 2
        x = self.op("Conv", self.swap(x), weight, bias, pads=pads, strides=[stride], group=groups)
        return self.swap(x)

    def dense_conv(self, x: str, layer: str) -> str:
        """Apply the stored convolution as one matrix product, which suits wide layers."""
        weight, bias = self._parameters(layer)
        size = weight.shape[2]
        if size > 1:
            x = self.windows(self.op("Pad", x, np.array([0, size // 2, 0] * 2)), size)
        return self.affine(x, taps_first(weight), bias)

    def windows(self, x: str, size: int, stride: int = 1) -> str:
        """Put each `size` neighbouring frames side by side, without padding."""
        length = self.op("Squeeze", self.op("Shape", x, start=1, end=2))
        starts = self.op("Range", 0, self.op("Sub", length, size - 1), stride)
        places = self.op("Add", self.op("Unsqueeze", starts, [1]), np.arange(size))
        return self.op("Reshape", self.op("Gather", x, places, axis=1), [0, 0, -1])

    def in_tiles(self, x: str, size: int, margin: int, work: Callable[[str], str]) -> str:
        """Apply `work` to `size` frames at a time, so that its tensors stay in the cache.

        It gets `margin` more on either side, flattened, and leaves out what stems from those.
        Its results are joined, with those of the padding at the end.
        """
        padded = self.op("Pad", x, [0, margin, 0, 0, margin + size - 1, 0])
        tiles = self.op("Squeeze", self.windows(padded, size + 2 * margin, size), [0])
        first = len(self._nodes), len(self._constants)
        result = work(tile := f"tile_{next(self._numbers)}")
        nodes, constants = self._nodes[first[0] :], self._constants[first[1] :]
        del self._nodes[first[0] :], self._constants[first[1] :]
        sides = [_declare(tile, [None])], [_declare(result, None)]
        body = helper.make_graph(nodes, tile, *sides, constants)
        return self.op("Reshape", self.op("Scan", tiles, body=body, num_scan_inputs=1), [-1])

    def attention(self, x: str, layer: str, heads: int) -> str:
        """Apply the stored self-attention."""
        projections = [self.linear(x, f"{layer}.{part}_proj") for part in "qkv"]
        mixed = self.op("MultiHeadAttention", *projections, num_heads=heads)
        return self.linear(mixed, f"{layer}.out_proj")

    def transformer(self, x: str, layer: str, heads: int) -> str:
        """Apply the stored layer of wav2vec2 or BERT, which normalize after each sum."""
        x = self.op("Add", x, self.attention(x, f"{layer}.attention", heads))
        x = self.norm(x, f"{layer}.layer_norm")
        y = self.op("Gelu", self.linear(x, f"{layer}.feed_forward.intermediate_dense"))
        x = self.op("Add", x, self.linear(y, f"{layer}.feed_forward.output_dense"))
        return self.norm(x, f"{layer}.final_layer_norm")

    def part(self, x: str, start: int, end: int | None, *, axis: int) -> str:
        """Take a slice."""
        return self.op("Slice", x, *np.array([[start], [_END if end is None else end], [axis]]))

    def halves(self, x: str, channels: int) -> list[str]:
        """Split the channels in two."""
        return [self.part(x, start, start + channels // 2, axis=2) for start in (0, channels // 2)]

    def swap(self, x: str) -> str:
        """Exchange frames and channels."""
        return self.op("Transpose", x, perm=[0, 2, 1])

    def model(self, inputs: Mapping[str, int], outputs: Mapping[str, str]) -> onnx.ModelProto:
        """Finish the graph. `inputs` gives each input's rank, `outputs` each result's tensor."""
        names = [helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()]
        graph = helper.make_graph(
            self._nodes + names,
            "voxveil",
            [_declare(name, [None] * rank) for name, rank in inputs.items()],
            [_declare(name, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _parameters(self, layer: str) -> list[NDArray[np.float32]]:
        return [self.weights[f"{layer}.{part}"].astype(np.float32) for part in ("weight", "bias")]

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant_{next(self._numbers)}"
        self._constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name


def taps_first(weight: NDArray[Any]) -> NDArray[Any]:
    """Turn a convolution's (outputs, inputs, taps) into a matrix for `Graph.windows`."""
    return weight.transpose(0, 2, 1).reshape(len(weight), -1)


def _integers(weight: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Round each output's weights, and return the size of its steps."""
    step = np.abs(weight).reshape(len(weight), -1).max(1).clip(min=1e-6) / _WEIGHT_RANGE
    return np.rint(weight.T / step).T.astype(np.int8), step.astype(np.float32)


def _grid(low: float, high: float) -> tuple[np.float32, np.uint8]:
    step = (high - low) / 255
    return np.float32(step), np.uint8(round(-low / step))


def _declare(name: str, shape: Sequence[None] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
