"""One policy's tensors, and the graphs that exporters and quantizers make of them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper

from tests.formats.support import parse

SHAPES = {"w0": (40, 30), "b0": (40,), "w1": (40, 40), "b1": (40,), "w2": (2, 40), "b2": (2,)}
# PyTorch's own form of a layer, and the one that it takes for sequences.
GEMM = "{y} = Gemm<transB=1>({x}, w{n}, b{n})"
MATMUL = "p{n} = MatMul({x}, w{n})  {y} = Add(b{n}, p{n})"


def tensors(seed=0, updates=0, shapes=SHAPES):
    """As PyTorch has them. Each update moves them about as far as one of PPO does."""
    random = np.random.RandomState(seed)
    spreads = {name: 0.2 if len(shape) > 1 else 0.02 for name, shape in shapes.items()}
    values = {name: random.normal(0, spreads[name], shape) for name, shape in shapes.items()}
    for _ in range(updates):
        values = {name: item + random.normal(0, 0.001, item.shape) for name, item in values.items()}
    return {name: item.astype(np.float32) for name, item in values.items()}


def transposed(values):
    return {name: item.T if name[0] == "w" else item for name, item in values.items()}


def graph(nodes, values, outputs="float[N, 2] y", inputs="float[N, 30] x"):
    model = parse(f"g ({inputs}) => ({outputs}) {{ {nodes} }}")
    model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in values.items())
    return model


def policy(values, layer=GEMM, before="o = Identity(x)", after="y = Identity(m)", **ports):
    """`before` turns `x` into `o` for the three layers, and `after` turns their `m` into `y`."""
    steps = enumerate((("o", "a"), ("ta", "b"), ("tb", "m")))
    first, second, last = (layer.format(n=n, x=x, y=y) for n, (x, y) in steps)
    nodes = f"{before}  {first}  ta = Tanh(a)  {second}  tb = Tanh(b)  {last}  {after}"
    return graph(nodes, values, **ports)


def halved(values, dtype="float16"):
    """A policy whose weights are stored in half precision, and cast for use."""
    model = policy({}, "k{n} = Cast<to=1>(w{n})  c{n} = Cast<to=1>(b{n})  " + _CAST_GEMM)
    for name, item in values.items():
        tensor = numpy_helper.from_array(item.astype(np.float16), name)
        if dtype == "bfloat16":
            tensor.data_type = onnx.TensorProto.BFLOAT16
            tensor.raw_data = (item.view(np.uint32) + 0x8000 >> 16).astype(np.uint16).tobytes()
        model.graph.initializer.append(tensor)
    return model


_CAST_GEMM = "{y} = Gemm<transB=1>({x}, k{n}, c{n})"


def quantized(model, form, *, per_channel=False, signed=True, shape=(4, 30)):
    """By ONNX Runtime's own quantizer. `form` is dynamic, QDQ or QOperator."""
    from onnxruntime import quantization

    weight_type = quantization.QuantType.QInt8 if signed else quantization.QuantType.QUInt8
    options = {"per_channel": per_channel, "weight_type": weight_type}
    with TemporaryDirectory() as folder:
        paths = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(model, paths[0])
        if form == "dynamic":
            quantization.quantize_dynamic(*paths, **options)
        else:
            batches = iter([{"x": np.random.RandomState(0).normal(size=shape).astype("f")}, None])
            quantization.quantize_static(
                *paths,
                SimpleNamespace(get_next=batches.__next__),
                quant_format=quantization.QuantFormat[form],
                activation_type=quantization.QuantType.QUInt8,
                **options,
            )
        return onnx.load(paths[1])


def recurrent(operator="LSTM", seed=0):
    """PyTorch's tensors, and a graph that has them in ONNX's order of gates."""
    gates, order = {"LSTM": ("ifgo", "iofg"), "GRU": ("rzn", "zrn")}[operator]
    rows = 16 * len(gates)
    shapes = {"ih": (rows, 30), "hh": (rows, 16), "bi": (rows,), "bh": (rows,)}
    values = tensors(seed, shapes=shapes)

    def reordered(*names):
        blocks = (np.split(values[n], len(gates))[gates.index(g)] for n in names for g in order)
        return np.concatenate(list(blocks))[None]

    stored = {"W": reordered("ih"), "R": reordered("hh"), "B": reordered("bi", "bh")}
    nodes = f"y = {operator}<hidden_size=16>(x, W, R, B)"
    return values, graph(nodes, stored, "float[1, 1, N, 16] y", "float[1, N, 30] x")


def varied():
    """A model of each form in which weights are read."""
    plain, turned = policy(tensors()), policy(transposed(tensors()), MATMUL)
    forms = ("dynamic", "QDQ", "QOperator")
    rounded = [quantized(m, form, per_channel=True) for m in (plain, turned) for form in forms]
    memory = recurrent()[1]
    return [plain, turned, halved(tensors()), memory, quantized(memory, "dynamic"), *rounded]
