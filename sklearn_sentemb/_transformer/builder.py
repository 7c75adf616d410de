"""Build an ONNX model, one node after the other."""

import importlib.util
from functools import cache
from importlib.machinery import PathFinder
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import require

OPSET, IR_VERSION = 20, 9
FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}

Value = str  # The name of a node's output.


@cache
def _messages() -> Any:
    """ONNX's classes for Protocol Buffers. The rest of `onnx` takes half a second to import."""
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        return require("onnx", "onnx")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


class Graph:
    """Calling it adds a node, and returns its output. An input that is no name is a constant."""

    def __init__(self, holds_weights: bool) -> None:
        """Otherwise matrices stay in `weights`, which spares a session several copies of them."""
        self._holds_weights = holds_weights
        self.weights: dict[str, Array] = {}
        opsets = [{"domain": "", "version": OPSET}, {"domain": FUSED, "version": 1}]
        self._model = _messages().ModelProto(ir_version=IR_VERSION, opset_import=opsets)
        self._graph = self._model.graph

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> Value:
        domain, _, kind = operator.rpartition(".")
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        name = name or f"{kind}_{len(self._graph.node)}"
        node = self._graph.node.add(op_type=kind, domain=domain, input=names, output=[name])
        for key, value in attributes.items():
            if isinstance(value, float):
                node.attribute.add(name=key, type="FLOAT", f=value)
            elif isinstance(value, int):
                node.attribute.add(name=key, type="INT", i=value)
            else:
                node.attribute.add(name=key, type="INTS", ints=value)
        return name

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name, kind = f"constant_{len(self._graph.initializer)}", _TYPES[array.dtype.name]
        tensor = self._graph.initializer.add(name=name, dims=array.shape, data_type=kind)
        if self._holds_weights or array.ndim < 2:
            tensor.raw_data = array.tobytes()
        else:
            tensor.data_location, self.weights[name] = "EXTERNAL", np.ascontiguousarray(array)
            tensor.external_data.add(key="location", value=name)
        return name

    def declare(self, inputs: dict[str, str], outputs: list[Value]) -> None:
        """Each input is a matrix of the named type, and each output one of float32."""
        of_outputs = dict.fromkeys(outputs, "float32")
        for ends, types in ((self._graph.input, inputs), (self._graph.output, of_outputs)):
            for name, dtype in types.items():
                matrix = {"elem_type": _TYPES[dtype], "shape": {"dim": [{}, {}]}}
                ends.add(name=name, type={"tensor_type": matrix})

    def to_bytes(self) -> bytes:
        return bytes(self._model.SerializeToString())
