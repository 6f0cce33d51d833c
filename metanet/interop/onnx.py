"""A model as an ONNX graph, from the user's raw columns to their labels or units."""

import math
from typing import Any

import numpy as np

from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike, replacing, require_same_kind
from metanet.data.cells.text import MISSING, PLAIN_NUMBER, tidy
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category, Date, Number
from metanet.network.architecture import Network
from metanet.network.integer import BIAS_INPUT, HIGHEST, LOWEST, IntegerNetwork
from metanet.network.model import Model

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise MetanetError("Exporting to ONNX needs the onnx package: pip install onnx") from error

_OPSETS = {"": 17, "ai.onnx.ml": 2}


class Graph:
    """Collects nodes. An operand is a value's name, or else a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        # Column names never start with a space, so these cannot clash with them.
        result = f" {operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def input(self, name: str, kind: int, *width: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))
        return name

    def output(self, name: str, value: str, kind: int, *width: int) -> None:
        while any(name == taken.name for taken in self.inputs):
            name += "_"
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def double(self, value: str) -> str:
        return self("Cast", value, to=TensorProto.DOUBLE)

    def save(self, path: PathLike, properties: dict[str, str]) -> None:
        require_same_kind(
            path, "an ONNX file", lambda file: file.read(1) == b"\x08"
        )  # its first field is the IR version
        proto = helper.make_model_gen_version(
            helper.make_graph(self.nodes, "metanet", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="metanet",
        )
        helper.set_model_props(proto, properties)
        with replacing(path) as draft:
            draft.write_bytes(proto.SerializeToString())

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f" constant{len(self.constants)}"))
        return str(self.constants[-1].name)


def export_onnx(model: Model, path: PathLike) -> None:
    """Writes the model with its encoding. It computes in float64, as the model does, so the two agree."""
    graph, encoding = Graph(), model.encoding
    inputs = _encoded(graph, encoding)
    sums = [network_sums(graph, network, inputs) for network in model.networks]
    finish = _probabilities if encoding.classes else activated
    members = [finish(graph, net.architecture.output, z) for net, z in zip(model.networks, sums, strict=True)]
    mean = graph("Div", graph("Sum", *members), float(len(members)))
    if encoding.classes:
        winners = graph("ArgMax", sums[0] if len(sums) == 1 else mean, axis=1, keepdims=0)
        kind = helper.np_dtype_to_tensor_dtype(model.classes.dtype)
        graph.output("label", graph("Gather", model.classes, winners), kind)
        graph.output("probabilities", mean, TensorProto.DOUBLE, encoding.outputs)
    else:
        values = graph("Add", graph("Mul", mean, encoding.target_scale), encoding.target_mean)
        graph.output("prediction", values, TensorProto.DOUBLE, encoding.outputs)
    graph.save(path, {"encoding": encoding.to_json()})


def _encoded(graph: Graph, encoding: Encoding) -> str:
    """The network's inputs. All numbers and dates are encoded at once, so a wide table makes no larger graph."""
    numbers = [feature for feature in encoding.features if isinstance(feature, Number)]
    if not encoding.named and all(type(feature) is Number for feature in encoding.features):
        layout = {name: place for place, name in enumerate(n for n in encoding.columns if n not in encoding.targets)}
        matrix = graph.input("input", TensorProto.DOUBLE, len(layout))
        raw = graph("Gather", matrix, [layout[number.name] for number in numbers], axis=1)
        columns = {}
    else:
        kinds = {f.name: TensorProto.DOUBLE if isinstance(f, Number) else TensorProto.STRING for f in encoding.features}
        columns = {name: graph("Unsqueeze", graph.input(name, kind), [1]) for name, kind in kinds.items()}
        raw = graph("Concat", *(columns[number.name] for number in numbers), axis=1) if numbers else ""

    # The blocks are the numbers, their missing flags, then each wave or category; `order` interleaves them.
    blocks = [_standardised(graph, numbers, raw), graph.double(graph("IsNaN", raw))] if numbers else []
    order: list[int] = []
    number_place, end = 0, 2 * len(numbers)
    for feature in encoding.features:
        start = len(order)
        if isinstance(feature, Category):
            blocks.append(_one_hot(graph, feature, columns[feature.name]))
        else:
            if not isinstance(feature, Date) or feature.has_trend:
                order.append(number_place)
            if feature.flags_missing:
                order.append(len(numbers) + number_place)
            number_place += 1
            if isinstance(feature, Date) and feature.cycles:
                blocks.append(_waves(graph, feature, columns[feature.name]))
        rest = feature.width - (len(order) - start)
        order += range(end, end + rest)
        end += rest
    inputs = graph("Gather", graph("Concat", *blocks, axis=1), order, axis=1)
    return graph.double(graph("Cast", inputs, to=TensorProto.FLOAT))


def _standardised(graph: Graph, numbers: list[Any], raw: str) -> str:
    def each(field: str, default: float = 0.0) -> list[float]:
        return [default if (value := getattr(number, field)) is None else float(value) for number in numbers]

    values = graph("Min", graph("Max", raw, each("low", -math.inf)), each("high", math.inf))
    if any(compressed := [number.knee is not None for number in numbers]):
        # Asinh spelt out: onnxruntime has it only for float32.
        u = graph("Div", graph("Sub", values, each("origin")), each("knee", 1.0))
        size = graph("Log", graph("Add", graph("Abs", u), graph("Sqrt", graph("Add", graph("Mul", u, u), 1.0))))
        values = graph("Where", compressed, graph("Mul", graph("Sign", u), size), values)
    return graph("Where", graph("IsNaN", raw), 0.0, graph("Div", graph("Sub", values, each("mean")), each("scale")))


def _waves(graph: Graph, date: Date, seconds: str) -> str:
    periods, phases = np.array(date.waves).T
    waves = graph("Sin", graph("Add", graph("Mul", seconds, math.tau / periods), phases))
    return graph("Where", graph("IsNaN", seconds), 0.0, waves)


def _one_hot(graph: Graph, category: Category, texts: str) -> str:
    """ONNX matches text exactly, so it lists each spelling that training saw, and the usual others."""
    known = {*category.levels, *MISSING, "NaN"}
    known |= {f"{float(level):.15g}" for level in category.levels if PLAIN_NUMBER.fullmatch(level)}
    known = {spell(text) for text in known for spell in (str, str.lower, str.upper, str.title)}
    # A file's reader strips the spaces around its cells, so training never saw those.
    padded = {pad.format(text) for text in (*category.levels, *category.spellings) for pad in (" {}", "{} ", " {} ")}
    spellings = sorted({*known, *padded, *category.spellings})
    levels = category.positions([tidy(text) for text in spellings]).tolist()
    level = graph("LabelEncoder", texts, domain="ai.onnx.ml", keys_strings=spellings, values_int64s=levels)
    return graph.double(graph("Equal", level, np.arange(category.width)))


def network_sums(graph: Graph, network: Network, signal: str) -> str:
    if isinstance(network, IntegerNetwork):
        return _integer_sums(graph, network, signal)
    for depth, layer in enumerate(network.layers):
        if depth:
            signal = activated(graph, network.architecture.activation, signal)
        signal = graph("Add", graph("MatMul", signal, layer[:, :-1].T), layer[:, -1])
    return signal


def _integer_sums(graph: Graph, network: IntegerNetwork, x: str) -> str:
    """The same whole numbers as on a chip, held in float64."""

    def within(values: str, low: int) -> str:
        return graph("Min", graph("Max", values, float(low)), float(HIGHEST))

    inputs = network.inputs
    centred = graph("Sub", graph("Gather", x, inputs.places, axis=1), inputs.centres)
    scaled = within(graph("Mul", centred, inputs.gains), LOWEST)
    signal = graph("Mul", graph("Sign", scaled), graph("Floor", graph("Add", graph("Abs", scaled), 0.5)))
    for depth, layer in enumerate(network.layers):
        if depth:
            signal = within(graph("Floor", graph("Mul", signal, 2.0 ** -network.shifts[depth - 1])), 0)
        signal = graph("Add", graph("MatMul", signal, layer[:, :-1].T), BIAS_INPUT * layer[:, -1])
    return graph("Mul", signal, network.step)


def activated(graph: Graph, activation: str, z: str) -> str:
    match activation:
        case "linear":
            return z
        case "step":
            return graph.double(graph("Greater", z, 0.0))
        case _:
            return graph(activation.title(), z)


def _probabilities(graph: Graph, output: str, z: str) -> str:
    if output == "sigmoid":
        softened = graph("Log", graph("Add", graph("Exp", graph("Neg", graph("Abs", z))), 1.0))
        z = graph("Sub", graph("Min", z, 0.0), softened)
    return graph("Softmax", z)
