"""Which of a graph's weights are learned, and how each lies beside PyTorch's own tensor.

This goes by names, types and shapes alone, so it holds for every checkpoint of a network. It
follows PyTorch's two exporters and ONNX Runtime's quantizer.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from inference_events.models import flow
from inference_events.models.formats.graph import Graph, ModelFile, Node, Tensor
from inference_events.models.parts import FLOATS, Part, UnknownLayoutError

Role = Literal["layer", "normalizer", "other"]

_QUANTIZED = {"int8", "uint8", "int4", "uint4", "float8e4m3fn", "float8e5m2"}
# Far above any policy, so that no graph takes long.
_MAX_EDGES, _MAX_LEAVES, _MAX_USES = 100_000, 16, 10_000


class Use(NamedTuple):
    part: Part
    role: Role
    # Of a layer's kernel, how many layers lead up to it. This tells swapped kernels apart.
    depth: int = 0
    # A factor says nothing if it is all ones, and any other tensor if it is all zeros.
    is_factor: bool = False


class Layers(NamedTuple):
    uses: list[Use]
    is_rounded: bool


class _Layer(NamedTuple):
    """Places among an operator's inputs."""

    kernel: int
    bias: int | None = None
    scale: int | None = None
    zero_point: int | None = None


_MATRICES = {
    "Gemm": _Layer(1, 2),
    "FusedGemm": _Layer(1, 2),
    "MatMul": _Layer(1),
    "FusedMatMul": _Layer(1),
    "MatMulInteger": _Layer(1, zero_point=3),
    "DynamicQuantizeMatMul": _Layer(1, 4, 2, 3),
    "MatMulIntegerToFloat": _Layer(1, 6, 3, 5),
    "QLinearMatMul": _Layer(3, None, 4, 5),
    "QGemm": _Layer(3, 6, 4, 5),
}
_LAYERS = _MATRICES | {
    "Conv": _Layer(1, 2),
    "FusedConv": _Layer(1, 2),
    "ConvTranspose": _Layer(1, 2),
    "ConvInteger": _Layer(1, zero_point=3),
    "QLinearConv": _Layer(3, 8, 4, 5),
}
# For each of PyTorch's gates, its place in ONNX.
_GATES = {"LSTM": (0, 2, 3, 1), "DynamicQuantizeLSTM": (0, 2, 3, 1), "GRU": (1, 0, 2), "RNN": (0,)}
_QUANTIZING = {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}
_KEEPING_ORDER = {"Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze", "Flatten"}
_KEEPING_ORDER |= _QUANTIZING
_SCALING = {"Add", "Sub", "Mul", "Div", "BatchNormalization"}
# These read bounds, masks and first states, which no trainer saves. Any other reads a layer's.
_UNTRAINED = {"Clip", "Min", "Max", "Where", "Pow", "Concat", "Pad", "Resize", "Upsample"}
_UNTRAINED |= {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}


def find_layers(file: ModelFile) -> Layers:
    """Raises `UnknownLayoutError`."""
    graph = file.graph
    if sum(1 + len(node.inputs) + len(node.outputs) for node in file.nodes) > _MAX_EDGES:
        raise UnknownLayoutError
    for inner in file.graphs[1:]:
        read = (graph.weights[name] for name in inner.readers if name in graph.weights)
        if any(_may_be_learned(w) and w.count > 1 for w in (*read, *inner.weights.values())):
            raise UnknownLayoutError
    graph = flow.with_inner_inputs(graph)
    if (nodes := flow.in_order(graph)) is None:
        raise UnknownLayoutError
    walk = _Walk(graph)
    for node in nodes:
        walk.visit(node)
    return walk.result()


def _may_be_learned(weight: Tensor) -> bool:
    """A scalar is a number from the network's code, and exporters spell those as they like."""
    is_typed = weight.dtype in FLOATS or weight.dtype in _QUANTIZED or weight.is_sparse
    return is_typed and bool(weight.shape) and weight.count > 0


def _input(node: Node, place: int | None) -> str:
    return node.inputs[place] if place is not None and place < len(node.inputs) else ""


class _Walk:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        # The values that no observation changes, each with the weights that it is made of.
        self._constants: dict[str, tuple[Part, ...]] = {
            name: (Part(name),) if _may_be_learned(weight) else ()
            for name, weight in graph.weights.items()
        } | {"": ()}
        # The constants that are worked out from weights, and not merely rearranged.
        self._computed: set[str] = set()
        self._depths: dict[str, int] = {}
        # The products that still lack their bias.
        self._unbiased: set[str] = set()
        self._uses: dict[Use, None] = {}
        # Before any layer. Those that lead on to one are a normalizer.
        self._scalings: list[tuple[Node, Use]] = []
        self._layer_inputs: list[str] = []
        self._is_quantized = False
        self._needed = flow.needed_for(graph, (port.name for port in graph.outputs))
        self._is_ml_agents = graph.output("version_number") is not None
        # The values that come from noise, or from the density of an action.
        self._spread: set[str] = set()

    def visit(self, node: Node) -> None:
        if not node.outputs or node.outputs[0] in self._graph.weights:
            return
        self._is_quantized |= node.operator in _QUANTIZING
        if len(self._uses) + len(self._scalings) > _MAX_USES:
            raise UnknownLayoutError
        inputs = node.inputs[:1] if node.operator in _KEEPING_ORDER else node.inputs
        data = [name for name in inputs if name not in self._constants]
        if node.operator in flow.MEASURING:
            self._constants[node.outputs[0]] = ()
        elif not data and node.operator.startswith("Random"):
            self._depths[node.outputs[0]] = 1  # Noise is neither a constant nor an observation.
        elif not data:
            self._fold(node)
        else:
            depth = max(self._depths.get(name, 0) for name in data)
            if self._needed.isdisjoint(node.outputs):
                return
            if self._read_layer(node, depth + 1):
                self._layer_inputs += data
                depth += 1
            else:
                if depth and self._is_spread(node):
                    self._spread.update(node.outputs)
                self._read_other(node, data[0], depth)
            self._depths.update(dict.fromkeys(node.outputs, depth))
            if node.operator == "DynamicQuantizeLinear":  # Its scale is no observation.
                self._constants.update(dict.fromkeys(node.outputs[1:], ()))

    def result(self) -> Layers:
        if not self._is_ml_agents:  # Its constant outputs are its specs.
            for port in self._graph.outputs:
                self._use(self._constants.get(port.name, ()), "other")
        before_layers = flow.needed_for(self._graph, self._layer_inputs)
        for node, use in self._scalings:
            is_vector = self._graph.weights[use.part.name].count > 1
            is_normalizer = is_vector and node.outputs[0] in before_layers
            self._uses[use._replace(role="normalizer") if is_normalizer else use] = None
        layers = (use.part.name for use in self._uses if use.role == "layer")
        types = {self._graph.weights[name].dtype for name in layers}
        return Layers(list(self._uses), self._is_quantized or bool(types - {"float32", "float64"}))

    def _use(self, parts: tuple[Part, ...], role: Role, depth: int = 0) -> None:
        self._uses.update((Use(part, role, depth), None) for part in parts)

    def _parts(self, node: Node, place: int | None) -> tuple[Part, ...]:
        return self._constants.get(_input(node, place), ())

    def _fold(self, node: Node) -> None:
        first, parts = _input(node, 0), self._parts(node, 0)
        is_plain = first not in self._computed
        if node.operator == "DequantizeLinear":
            axis = node.attributes.get("axis", 1)
            if not isinstance(axis, int) or node.attributes.get("block_size"):
                raise UnknownLayoutError
            parts = self._quantized(first, (_input(node, 1),), _input(node, 2), axis)
        elif node.operator == "Transpose":
            is_swap = node.attributes.get("perm") in (None, (1, 0))
            parts = tuple(p._replace(is_transposed=p.is_transposed != is_swap) for p in parts)
        elif node.operator not in _KEEPING_ORDER:
            leaves = (part for name in node.inputs for part in self._constants[name])
            parts, is_plain = tuple({p._replace(is_transposed=False): 0 for p in leaves}), False
            if len(parts) > _MAX_LEAVES:
                raise UnknownLayoutError
        self._constants.update(dict.fromkeys(node.outputs, parts))
        if not is_plain:
            self._computed.update(node.outputs)

    def _quantized(
        self, name: str, scales: tuple[str, ...], zero_point: str, axis: int
    ) -> tuple[Part, ...]:
        """The parts of a value, with the scales of those that are stored as integers."""
        weight = self._graph.weights.get(name)
        # Alone, 32-bit integers are shapes and indices. With a scale they are a bias.
        parts = (Part(name),) if weight and weight.shape else self._constants.get(name, ())
        return tuple(
            part._replace(scales=scales, zero_point=zero_point, axis=axis)
            if scales and self._graph.weights[part.name].dtype not in FLOATS
            else part
            for part in parts
        )

    def _read_layer(self, node: Node, depth: int) -> bool:
        if node.operator in _GATES:
            self._use(tuple(self._recurrent_parts(node)), "layer", depth)
            for place in (5, 6, 7):
                self._use(self._parts(node, place), "other")
            return True
        layer = _LAYERS.get(node.operator)
        if not layer or not self._parts(node, layer.kernel):
            return False
        name, output, scale = node.inputs[layer.kernel], node.outputs[0], _input(node, layer.scale)
        if node.operator in ("MatMulInteger", "ConvInteger"):
            scale, output = self._later_scale(output)
        is_flipped = node.operator in _MATRICES and not node.attributes.get("transB")
        scales = (scale,) if scale else ()
        for part in self._quantized(name, scales, _input(node, layer.zero_point), int(is_flipped)):
            is_transposed = part.is_transposed != is_flipped and name not in self._computed
            self._use((part._replace(is_transposed=is_transposed),), "layer", depth)
        bias = _input(node, layer.bias)
        # A bias of integers has the scale of the input times that of the kernel.
        self._use(self._quantized(bias, scales and (node.inputs[1], scale), "", 0), "layer")
        if not bias:
            self._unbiased.add(output)
        return True

    def _later_scale(self, product: str) -> tuple[str, str]:
        """An integer product is cast, and multiplied by the product of its two scales."""
        for cast, _ in self._graph.readers.get(product, [])[:1]:
            for node, place in self._graph.readers.get("".join(cast.outputs[:1]), [])[:1]:
                factor = _input(node, int(not place))
                both = self._graph.producers.get(factor)
                for name in (factor, *(both.inputs[1::-1] if both else ())):
                    if node.operator == "Mul" and name in self._graph.weights:
                        return name, "".join(node.outputs[:1])
        raise UnknownLayoutError

    def _recurrent_parts(self, node: Node) -> Iterator[Part]:
        """ONNX has another order of gates, and joins the two biases and the two directions."""
        gates = _GATES[node.operator]
        directions = 2 if node.attributes.get("direction") == b"bidirectional" else 1
        for place in (1, 2, 3):
            name = _input(node, place)
            parts = self._constants.get(name, ())
            if name in self._computed:  # The graph itself reorders PyTorch's tensors.
                yield from parts
                continue
            if node.operator == "DynamicQuantizeLSTM" and place < 3:
                scale, zero_point = _input(node, 6 + 2 * place), _input(node, 7 + 2 * place)
                parts = self._quantized(name, (scale,), zero_point, -1)
                parts = tuple(part._replace(is_transposed=True) for part in parts)
            count = len(gates) * directions * (2 if place == 3 else 1)
            for start in range(0, count, len(gates)):
                blocks = tuple(start + gate for gate in gates)
                yield from (part._replace(blocks=blocks, block_count=count) for part in parts)

    def _read_other(self, node: Node, data: str, depth: int) -> None:
        operator = node.operator.removeprefix("QLinear")
        if operator in _KEEPING_ORDER:
            if data in self._unbiased:
                self._unbiased.add(node.outputs[0])
            return
        parts = self._operands(node)
        if operator == "Mul" and self._is_standardized(data):
            self._use(parts, "layer")
            self._unbiased.add(node.outputs[0])
        elif operator == "Add" and data in self._unbiased:
            self._use(parts, "layer")
        elif operator in _SCALING and not (depth and operator == "BatchNormalization"):
            for part in parts:
                use = Use(part, "other", is_factor=operator in ("Mul", "Div"))
                if not depth:
                    self._scalings.append((node, use))
                elif node.outputs[0] not in self._spread:
                    self._uses[use] = None
        else:
            self._use(parts, "other" if operator in _UNTRAINED else "layer")

    def _operands(self, node: Node) -> tuple[Part, ...]:
        if node.operator in ("QLinearAdd", "QLinearMul"):
            triples = ([_input(node, start + n) for n in range(3)] for start in (0, 3))
            return sum((self._quantized(a, (b,), c, 0) for a, b, c in triples), ())
        # An embedding is looked up before it is scaled, and only its name says by what.
        stem, quantized, _ = _input(node, 0).rpartition("_quantized")
        if node.operator == "Gather" and quantized:
            return self._quantized(node.inputs[0], (f"{stem}_scale",), f"{stem}_zero_point", 0)
        return tuple(part for name in node.inputs for part in self._constants.get(name, ()))

    def _is_spread(self, node: Node) -> bool:
        """Whether a node works with a normal distribution's noise or density.

        One exporter keeps the deviation's logarithm, and the other only what it works out from
        that, so it cannot count. ML-Agents adds it to a layer's output, where both keep it.
        """
        if self._is_ml_agents:
            return False
        before = [self._graph.producers.get(name) for name in node.inputs]
        operators = {earlier.operator for earlier in before if earlier}
        is_density = node.operator == "Neg" and "Pow" in operators
        is_noise = not operators.isdisjoint(("RandomNormal", "RandomNormalLike"))
        return is_density or is_noise or not self._spread.isdisjoint(node.inputs)

    def _is_standardized(self, name: str) -> bool:
        """Before opset 17, a layer norm is spelled out, and divides by its input's deviation."""
        node = self._graph.producers.get(name)
        divisor = _input(node, 1) if node and node.operator == "Div" else ""
        root = self._graph.producers.get(divisor)
        return root is not None and root.operator == "Sqrt" and divisor not in self._constants
