"""Build an ONNX model, one node after the other."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from itertools import count
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import require
from .._vectors.rows import Rows, ScaledRows

_OPSET, _IR_VERSION = 20, 9
FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9}
_TYPES |= {"float16": 10, "uint64": 13}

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

    def __init__(self, is_portable: bool) -> None:
        """A portable graph has only standard operators, and holds all its constants.

        Otherwise matrices stay in `weights`, which spares a session several copies of them.
        """
        self.is_portable = is_portable
        self.weights: dict[str, Array] = {}
        opsets = [{"domain": "", "version": _OPSET}, {"domain": FUSED, "version": 1}]
        opsets = opsets[:1] if is_portable else opsets
        self._model = _messages().ModelProto(ir_version=_IR_VERSION, opset_import=opsets)
        self._graph, self._numbers = self._model.graph, count()  # Or the body of an open `scan`.
        self._graph.name = "sentemb"

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> Value:
        return self._node(operator, inputs, [name or self._name(operator)], attributes)[0]

    def _name(self, kind: str) -> Value:
        return f"{kind.rpartition('.')[2]}_{next(self._numbers)}"

    def _node(
        self, operator: str, inputs: Sequence[Any], outputs: list[Value], attributes: dict[str, Any]
    ) -> list[Value]:
        domain, _, kind = operator.rpartition(".")
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        node = self._graph.node.add(op_type=kind, domain=domain, input=names, output=outputs)
        for key, value in attributes.items():
            if isinstance(value, float):
                node.attribute.add(name=key, type="FLOAT", f=value)
            elif isinstance(value, int):
                node.attribute.add(name=key, type="INT", i=value)
            elif isinstance(value, str):
                node.attribute.add(name=key, type="STRING", s=value.encode())
            elif isinstance(value, list | tuple):
                node.attribute.add(name=key, type="INTS", ints=value)
            else:
                node.attribute.add(name=key, type="GRAPH", g=value)
        return outputs

    def _constant(self, value: Any) -> Value:
        """Any fraction becomes a float32."""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == float else array
        name, kind = self._name("constant"), _TYPES[array.dtype.name]
        tensor = self._graph.initializer.add(name=name, dims=array.shape, data_type=kind)
        if self.is_portable or array.ndim < 2:
            tensor.raw_data = array.tobytes()
        else:
            tensor.data_location, self.weights[name] = "EXTERNAL", np.ascontiguousarray(array)
            tensor.external_data.add(key="location", value=name)
        return name

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[Value]:
        """For an operator with so many outputs."""
        return self._node(
            operator, inputs, [self._name(operator) for _ in range(count)], attributes
        )

    def cast(self, values: Value, dtype: str) -> Value:
        return self("Cast", values, to=_TYPES[dtype])

    def take_rows(self, rows: Rows, indices: Value) -> Value:
        """In float32, while the file has them as they are stored."""
        rows.check()
        found = self("Gather", rows.values, indices)
        if not isinstance(rows, ScaledRows):
            return found
        return self(
            "Mul", self.cast(found, "float32"), self("Gather", rows.scales[:, None], indices)
        )

    def scan(
        self, body: Callable[..., list[Value]], *matrices: Value, states: Sequence[Value] = ()
    ) -> list[Value]:
        """Run `body` on one row of each matrix after the other, and stack its outputs.

        It first takes any states, and first returns their next values.
        """
        outer, inner = self._graph, _messages().GraphProto(name=self._name("body"))
        self._graph = inner
        inputs = [inner.input.add(name=self._name("row")).name for _ in (*states, *matrices)]
        for output in body(*inputs):
            inner.output.add(name=output)
        self._graph, settings = outer, {"body": inner, "num_scan_inputs": len(matrices)}
        return self.several(len(inner.output), "Scan", *states, *matrices, **settings)

    def declare(self, inputs: dict[str, str], outputs: list[Value], **metadata: str) -> None:
        """Each input is a matrix of the named type, and each output one of float32."""
        of_outputs = dict.fromkeys(outputs, "float32")
        for ends, types in ((self._graph.input, inputs), (self._graph.output, of_outputs)):
            for name, dtype in types.items():
                matrix = {"elem_type": _TYPES[dtype], "shape": {"dim": [{}, {}]}}
                ends.add(name=name, type={"tensor_type": matrix})
        for key, value in metadata.items():
            self._model.metadata_props.add(key=key, value=value)

    def to_bytes(self) -> bytes:
        return bytes(self._model.SerializeToString())
