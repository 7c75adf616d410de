"""The graphs of a DAN and of a hybrid. A DAN reads one text at a time, so nothing is padded."""

import math
from dataclasses import dataclass

import numpy as np

from .._dan.branch import TAGS
from .._dan.deep import DeepBranch
from .._dan.ensemble import NEVER, Ensemble
from .._dan.linear import NgramBranch
from .._dan.model import Model
from .._dan.rates import TextRates
from .._dan.table import TableBranch
from .._features.hashes import unigram_hashes
from .._features.terms import SHARES, Featurizer
from .._hybrid.base import HybridModel
from .._hybrid.head import GAMMA
from .._text.lookups.pieces import UNKNOWN_ID, PieceLookup
from .._text.piece_words import Pieces
from .._text.tokenizer import pieces_of
from .._transformer.builder import Graph, Value
from .._utils.arrays import Array
from .._vectors.rows import Rows
from .embedders import IDS, MASK, stored_rows, unit_rows, vectors
from .features import find, ngram_hashes, words


def checked_pieces(model: Model) -> Pieces:
    """The pieces that all of the model's inputs read."""
    if model.layout:
        raise ValueError(
            "A model of a data frame cannot be exported, since ONNX cannot read its cells. Fit one "
            'on the texts alone, with tokenizer="wordpiece". On the command line, use --join '
            "instead of --feature, and add --portable."
        )
    if (pieces := pieces_of(model.tokenizer)) is None:
        raise ValueError(
            "This model cuts words with this library's own code, which ONNX cannot hold. Fit it "
            'with tokenizer="wordpiece", or a FewShotClassifier with student={"tokenizer": '
            '"wordpiece"}. On the command line, pass --portable to compare or label. A hybrid '
            "needs that only if its transformer lacks characters of your texts, such as emoji."
        )
    if any(
        one.table and type(one.lookup) is not PieceLookup for one in model.ensemble.inputs.values()
    ):
        raise ValueError(
            "A model on a table of whole words cannot be exported. Fit it without vectors=, or "
            "with vectors=StaticEmbedder()."
        )
    return pieces


@dataclass
class _Input:
    """One text, as a `Featurizer` reads it."""

    featurizer: Featurizer
    order: Array  # The features' rows, by their hashes. The graph has them in this order.
    ngrams: list[Value]  # The hashes of the words' or pieces' n-grams.
    rows: Value  # The distinct ones that it has, and how often.
    counts: Value
    pretrained: Value = ""  # The sum of the table's vectors.
    n_unlearnt: Value = ""  # How many pieces have such a vector, but no learnt row.


@dataclass
class _Writer:
    node: Graph
    ensemble: Ensemble
    pieces: Pieces
    in_int8: bool

    def text(self, ids: Value, mask: Value) -> list[Value]:
        """Its scores, and whether it is frequent or empty."""
        node, ensemble = self.node, self.ensemble
        ids = node("Compress", ids, mask)
        inputs = {name: self._read(one, ids) for name, one in ensemble.inputs.items()}
        biases, parts = ensemble.biases, []
        for branch in ensemble.branches.values():
            factor, read = ensemble.factor_of(branch), inputs[branch.input]
            if isinstance(branch, DeepBranch):
                scores, own_biases = self._deep(branch, read, factor)
            elif isinstance(branch, NgramBranch):
                scores, own_biases = self._linear(branch, read, factor)
            else:
                assert isinstance(branch, TableBranch)
                scores, own_biases = self._table(branch, read, factor)
            parts.append(scores)
            biases = biases + factor * own_biases
        scores = node("Sum", *parts, biases)
        if ensemble.rates:
            scores, is_answered = self._rated(scores, ensemble.rates, inputs[ensemble.main_input])
        else:
            is_answered = node("Equal", node("Shape", ids), 0)
        if ensemble.task is TAGS:
            scores = node("Where", ensemble.is_seen, scores, NEVER)
        return [scores, is_answered]

    def _read(self, featurizer: Featurizer, ids: Value) -> _Input:
        node, lookup, order = self.node, featurizer.lookup, featurizer.features.hashes.argsort()
        characters = []
        if isinstance(lookup, PieceLookup):
            is_known = np.arange(lookup.n_rows) != lookup.skipped_id
            numbers = np.where(is_known, np.arange(lookup.n_rows), UNKNOWN_ID).astype(np.int32)
            tokens = node("Gather", numbers.view(np.uint32).astype(np.int64), ids)
            tokens = node.cast(tokens, "uint64")
        else:
            tokens, letters = words(node, ids, self.pieces.spellings)
            if featurizer.char_range:
                characters = ngram_hashes(node, letters, featurizer.char_range)
        ngrams = ngram_hashes(node, tokens, featurizer.ngram_range)
        hashes = node("Concat", *ngrams, *characters, axis=0)
        found = node.cast(find(node, hashes, featurizer.features.hashes[order]), "int64")
        read = _Input(featurizer, order, ngrams, *self._counted(found))
        if table := featurizer.table:
            is_known &= featurizer.ngram_range[0] == 1
            is_unlearnt = is_known & (featurizer.features.find(unigram_hashes(numbers)) < 0)
            known = node("Compress", ids, node("Gather", is_known, ids))
            read.pretrained = self._sum(table.rows, *self._counted(known))
            read.n_unlearnt = node(
                "ReduceSum", node.cast(node("Gather", is_unlearnt, ids), "float32")
            )
        return read

    def _counted(self, rows: Value) -> tuple[Value, Value]:
        """To add a row once for each occurrence would lose accuracy in a long text."""
        distinct, _, _, counts = self.node.several(4, "Unique", rows)
        return distinct, self.node.cast(counts, "float32")

    def _sum(self, matrix: Rows, rows: Value, weights: Value) -> Value:
        found = self.node.take_rows(stored_rows(matrix, self.in_int8), rows)
        return self.node("MatMul", weights, found)

    def _deep(self, branch: DeepBranch, read: _Input, factor: float) -> tuple[Value, Array]:
        node, embeddings = self.node, branch.stored_arrays(read.order)["embeddings"]
        values = self._sum(Rows(embeddings), read.rows, read.counts)
        count = node("ReduceSum", read.counts)
        if read.pretrained:
            values, count = (
                node("Add", values, read.pretrained),
                node("Add", count, read.n_unlearnt),
            )
        values = node("Div", values, node("Sqrt", node("Max", count, 1.0)))
        *hidden, (last, biases) = branch.layers()
        for weights, own_biases in hidden:
            values = node("Relu", node("Add", node("MatMul", values, weights.T), own_biases))
        return node("MatMul", values, factor * last.T), biases

    def _linear(self, branch: NgramBranch, read: _Input, factor: float) -> tuple[Value, Array]:
        node, rows = self.node, read.rows
        groups = read.featurizer.groups[read.order, None] == np.arange(1, len(SHARES))
        by_group = node("Gather", groups * branch.idf(read.order)[:, None], rows)
        lengths = node("Max", node("ReduceL2", by_group, [0], keepdims=0), 1e-30)
        inputs = node(
            "ReduceSum",
            node("Mul", by_group, node("Div", factor * np.sqrt(SHARES[1:]), lengths)),
            [1],
            keepdims=0,
        )
        weights = Rows(branch.arrays["weights"][read.order])
        return self._sum(weights, rows, inputs), branch.arrays["biases"]

    def _table(self, branch: TableBranch, read: _Input, factor: float) -> tuple[Value, Array]:
        weights, biases = branch.affine()
        return self.node("MatMul", unit_rows(self.node, read.pretrained), factor * weights), biases

    def _rated(self, scores: Value, rates: TextRates, read: _Input) -> list[Value]:
        """A text's key is the sum of its n-grams' hashes, and so 0 for an empty one."""
        node, keys = self.node, np.append(rates.keys, np.uint64(0))
        answers = np.empty((len(keys), self.ensemble.n_outputs))
        rates.overwrite(answers, self.ensemble.task, keys == 0, lambda: keys)
        hashes = node.cast(node("Concat", np.zeros(1, np.uint64), *read.ngrams, axis=0), "int64")
        key = node("Gather", node("CumSum", hashes, 0), -1)  # `ReduceSum` may round.
        found = node("Compress", answers, node("Equal", keys.view(np.int64), key), axis=0)
        both = node("Concat", found, node("Unsqueeze", scores, [0]), axis=0)
        return [node("Gather", both, 0), node.cast(node("Shape", found, end=1), "bool")]


def dan_scores(node: Graph, model: Model, in_int8: bool) -> list[Value]:
    """Also return a column that marks the frequent and the empty texts."""
    writer = _Writer(node, model.ensemble, checked_pieces(model), in_int8)
    padded = [node("Pad", one, [0, 0, 0, 1]) for one in (IDS, MASK)]  # A row must not be empty.
    return node.scan(writer.text, padded[0], node.cast(padded[1], "bool"))


def hybrid_scores(node: Graph, model: HybridModel, in_int8: bool) -> Value:
    dan, embedder, head, blend = model
    of_dan, is_answered = dan_scores(node, dan, in_int8)
    rows = node("Mul", node("Sub", vectors(node, embedder, in_int8), head.centre), head.scales)
    codes = head.landmarks.codes
    products = node(
        "MatMul", unit_rows(node, rows), node.cast(node("Identity", codes.T), "float32")
    )
    exponents = node("Mul", products, GAMMA / np.maximum(np.linalg.norm(codes, axis=1), 1e-12))
    kernel = node("Div", node("Sub", node("Exp", exponents), 1.0), math.expm1(GAMMA))
    of_head = node("Gemm", kernel, head.coefficients[1:], head.coefficients[0])
    parts = (node("Mul", *one) for one in zip((of_dan, of_head), blend.factors, strict=True))
    return node(
        "Where", is_answered, of_dan, node("Sum", *parts, blend.offset + dan.ensemble.bonuses)
    )
