"""What tokenises texts and runs a checkpoint on their ids, and the runner on ONNX Runtime."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._text.tokens import Corpus
from .._utils.arrays import Array
from .._utils.extras import require_runtime
from .._utils.threads import cached_property, thread_map
from .builder import Graph, Value
from .graph import GraphWriter
from .network import Network

# Plain data: the estimator's "pooling", "layers", "backend", "prompt" and "long_texts", and
# "max_length", "width" and "even_windows", which `fit` settles.
Settings = dict[str, Any]

_PRECISIONS = {"onnx-int8": "int8", "onnx-int8-by-text": "int8 by batch"}


def layer_numbers(layers: Any, n_layers: int) -> list[int]:
    """0 is the embedding layer, and negative numbers count from the last one."""
    if layers is None or layers == "all":
        return list(range(1, n_layers + 1)) if layers else [n_layers]
    if any(not -n_layers - 1 <= number <= n_layers for number in layers):
        raise ValueError(f"layers={layers} is beyond the model's {n_layers} layers.")
    return [number % (n_layers + 1) for number in layers]


def check_pooling(pooling: str | None, n_own: int, has_dense: bool) -> None:
    if pooling and n_own > 1 and has_dense:
        raise ValueError(
            f"pooling={pooling!r} cannot replace this model's own, which joins several "
            "poolings for its next layer. Leave pooling=None."
        )


def _shared_length(ids: Array, others: Array) -> int:
    size = min(len(ids), len(others))
    return int(np.append(ids[:size] == others[:size], False).argmin())


class Runner:
    """One checkpoint under one pooling, prompt and choice of layers. Threads may share it."""

    layers: list[int]
    width: int
    own_length: int  # The most tokens that the checkpoint is meant to read at once,
    n_positions: int  # and the most that it can.
    unknown_id: int | None
    keeps_end = False  # Of a text that is cut.
    batch_tokens: int

    def tokenize(self, texts: list[str], has_prompt: bool = True) -> Corpus:
        """Whole texts as the model reads them: with special tokens, the prompt, a chat template."""
        raise NotImplementedError

    def map(self, batches: Iterable[Array], n_jobs: int | None) -> Iterator[Array]:
        """The vectors of each matrix of ids, which has no padding."""
        raise NotImplementedError

    def tokenizer_definition(self) -> bytes:
        raise NotImplementedError

    def token_vectors(self) -> Array:
        """The embedding matrix that its first layer reads."""
        raise NotImplementedError

    def find_template(self, has_prompt: bool) -> tuple[Array, Array]:
        """The ids that stand before and after every text's own."""
        ids, offsets = self.tokenize(["", "a"], has_prompt)
        empty, other = np.split(ids, offsets[1:2])
        before, rest = np.split(empty, [_shared_length(empty, other)])
        return before, rest[len(rest) - _shared_length(rest[::-1], other[::-1]) :]

    @cached_property
    def template(self) -> tuple[Array, Array]:
        return self.find_template(has_prompt=True)


class OnnxRunner(Runner):
    """Whole batches on separate threads scale better than one batch on all, and survive a fork."""

    batch_tokens = 2**8  # Their states stay in the CPU's cache.

    def __init__(self, network: Network, settings: Settings) -> None:
        self._network, encoder = network, network.encoder
        check_pooling(settings["pooling"], len(network.poolings), any(network.head))
        self._poolings = [settings["pooling"]] if settings["pooling"] else network.poolings
        self.layers = layer_numbers(settings["layers"], len(encoder.layers))
        self._prompt = network.prompt if settings["prompt"] is None else settings["prompt"]
        self._precision = _PRECISIONS.get(settings["backend"], "float32")
        if self._precision == "int8 by batch":
            self.batch_tokens = 1
        self._tokenizer = network.library_tokenizer
        self.width = len(self.layers) * network.width(self._poolings)
        spent = 0 if encoder.padding_id is None else encoder.padding_id + 1
        self.n_positions = len(encoder.positions) - spent
        self.own_length = min(network.max_length, self.n_positions)
        self.unknown_id = self._tokenizer.encoder.token_to_id(network.unknown_token)

    def tokenize(self, texts: list[str], has_prompt: bool = True) -> Corpus:
        prompted = [self._prompt * has_prompt + text for text in texts]
        return self._tokenizer.ids(prompted, add_special_tokens=True)

    def write(self, node: Graph) -> tuple[Value, Value]:
        """As `GraphWriter.write`."""
        n_unpooled = 0
        if self._prompt and not self._network.pools_prompt:
            n_unpooled = len(self.tokenize([""]).ids) - 1  # All but the last special token.
        settings = self._poolings, n_unpooled, self.layers, self._precision
        return GraphWriter(self._network, *settings).write(node)

    def graph(self) -> Graph:
        outputs = self.write(node := Graph(is_portable=False))
        node.declare({"ids": "int64", "mask": "int64", "tokens": "float32"}, list(outputs))
        return node

    @cached_property
    def _session(self) -> Any:
        runtime = require_runtime("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        graph = self.graph()
        weights = list(map(runtime.OrtValue.ortvalue_from_numpy, graph.weights.values()))
        options.add_external_initializers(list(graph.weights), weights)
        slower = ["SkipLayerNormFusion", "BiasGeluFusion"]  # On a CPU, than the steps they join.
        session = runtime.InferenceSession(
            graph.to_bytes(), options, ["CPUExecutionProvider"], disabled_optimizers=slower
        )
        session.weights = graph.weights, weights  # They must live as long as it does.
        return session

    def map_with_states(self, batches: Iterable[Array], n_jobs: int | None) -> Iterator[Any]:
        """For each matrix of ids, its vectors, and a matrix with a row for each token."""
        session, tokens = self._session, self.token_vectors()

        def run(ids: Array) -> Any:
            return session.run(None, {"ids": ids, "mask": np.ones_like(ids), "tokens": tokens})

        return thread_map(run, batches, n_jobs or -1)

    def map(self, batches: Iterable[Array], n_jobs: int | None) -> Iterator[Array]:
        return (vectors for vectors, _ in self.map_with_states(batches, n_jobs))

    def tokenizer_definition(self) -> bytes:
        return self._network.tokenizer

    def token_vectors(self) -> Array:
        return self._network.encoder.tokens
