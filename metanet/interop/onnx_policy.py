"""A policy as an ONNX graph, from rows of observations to their actions."""

import numpy as np

from metanet.control.interface import Interface
from metanet.core.support.files import PathLike
from metanet.interop.onnx import Graph, TensorProto, activated, network_sums
from metanet.network.architecture import Architecture, Network


def export_policy(network: Network, interface: Interface | None, path: PathLike) -> None:
    """It computes in float64, as the policy does. Observations and actions are flat."""
    graph, (inputs, units, *_, outputs) = Graph(), (*network.architecture.sizes, network.architecture.sizes[-1])
    if interface is not None and interface.first_state is not None:
        states = graph("Unsqueeze", graph.input("observation", TensorProto.INT64), [1])
        signal = graph.double(graph("Equal", states, interface.first_state + np.arange(interface.observations)))
    else:
        signal = graph.input("observation", TensorProto.DOUBLE, inputs if interface is None else interface.observations)
    if is_recurrent := interface is not None and inputs > interface.observations:
        signal = graph("Concat", signal, graph.input("memory", TensorProto.DOUBLE, units), axis=1)

    sums, output = network_sums(graph, network, signal), network.architecture.output
    if interface is None:
        graph.output("action", activated(graph, output, sums), TensorProto.DOUBLE, outputs)
    elif interface.choices:
        choice = graph("ArgMax", sums, axis=1, keepdims=0)
        graph.output("action", graph("Add", choice, interface.first_choice), TensorProto.INT64)
    else:
        middle, reach = interface.middle_and_reach
        action = graph("Add", graph("Mul", graph("Tanh", sums), reach), middle)
        graph.output("action", action, TensorProto.DOUBLE, outputs)
    if is_recurrent:
        first = Network(Architecture((inputs, units)), network.layers[0].reshape(-1))
        graph.output("next_memory", graph("Tanh", network_sums(graph, first, signal)), TensorProto.DOUBLE, units)
    graph.save(path, {})
