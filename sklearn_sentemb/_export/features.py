"""The graph from one text's ids to its features, with the hashes that the kernels compute."""

import numpy as np

from .._features.hashes import Range
from .._kernels.lookup import FNV_BASIS, FNV_PRIME, TOKEN_HASH_SHIFT
from .._kernels.random import GOLDEN, MULTIPLIERS, SHIFTS
from .._text.piece_words import LONGEST_WORD
from .._text.tokens import Corpus
from .._transformer.builder import Graph, Value
from .._utils.arrays import Array, offsets_of

_SPACE = np.int32(ord(" "))
_END = 2**62


def _shifted(node: Graph, bits: Value, count: int | np.uint64) -> Value:
    return node("BitShift", bits, np.uint64(count), direction="RIGHT")


def _marked(node: Graph, matrix: Value, is_marked: Value) -> Value:
    return node("Compress", matrix, node("Reshape", is_marked, [-1]))


def _characters(node: Graph, ids: Value, spellings: Corpus) -> Value:
    bounds = node("Add", node("Unsqueeze", ids, [1]), [0, 1])
    bounds = node("Gather", spellings.offsets.astype(np.int32), bounds)
    starts, ends = node.several(2, "Split", bounds, axis=1, num_outputs=2)
    places = node("Add", starts, np.arange(spellings.lengths.max(), dtype=np.int32))
    return node(
        "Gather", spellings.ids.view(np.int32), _marked(node, places, node("Less", places, ends))
    )


def _token_ids(node: Graph, letters: Value, lengths: Value) -> Value:
    """As `HashLookup` gives them, without their sign. Each word is a column of `letters`."""

    def step(state: Value, characters: Value) -> list[Value]:
        state = node("Mul", node("BitwiseXor", state, characters), FNV_PRIME)
        return [state, node("Identity", state)]

    start = node("Expand", FNV_BASIS, node("Shape", letters, start=1))
    _, states = node.scan(step, letters, states=[start])
    hashes = node("Mul", node("GatherElements", states, node("Sub", lengths, 1)), GOLDEN)
    ids = node("BitwiseXor", _shifted(node, hashes, TOKEN_HASH_SHIFT), np.uint64(2**32 - 1))
    return node("Squeeze", ids, [0])


def words(node: Graph, ids: Value, spellings: Corpus) -> tuple[Value, Value]:
    """Each word's id, and the words that have character n-grams, each between two spaces."""
    last_word = np.array([_SPACE, ord("."), _SPACE], np.int32)  # So that there is always one.
    chars = node("Concat", last_word[:1], _characters(node, ids, spellings), last_word, axis=0)
    is_letter = node("Greater", chars, _SPACE)
    is_edge = node(
        "Xor", node("Slice", is_letter, [0], [-1]), node("Slice", is_letter, [1], [_END])
    )
    edges = node("Transpose", node("Reshape", node("NonZero", is_edge), [-1, 2]))
    spaces, ends = node.several(2, "Split", edges, num_outputs=2)  # A column for each word.
    lengths = node("Min", node("Sub", ends, spaces), LONGEST_WORD)
    height = node("Add", node("ReduceMax", lengths, [1], keepdims=0), 2)
    places = node("Slice", np.arange(LONGEST_WORD + 2)[:, None], [0], height)
    sources = node("Where", node("Greater", places, lengths), 0, node("Add", spaces, places))
    letters = node.cast(node("Gather", chars, sources), "uint64")
    token_ids = _token_ids(node, node("Slice", letters, [1], [-1]), lengths)
    widths = node("Gather", np.append([0, 0], np.arange(2, LONGEST_WORD + 1) + 2), lengths)
    is_read = node("Transpose", node("Less", places, widths))
    return node("Slice", token_ids, [0], [-1]), _marked(node, node("Transpose", letters), is_read)


def _mixed(node: Graph, bits: Value) -> Value:
    for shift, multiplier in zip(SHIFTS, [*MULTIPLIERS, None], strict=True):
        bits = node("BitwiseXor", bits, _shifted(node, bits, shift))
        bits = bits if multiplier is None else node("Mul", bits, multiplier)
    return bits


def ngram_hashes(node: Graph, ids: Value, ngram_range: Range) -> list[Value]:
    """For each length, what `random_bits` makes of the ids from each place on."""
    shortest, longest = ngram_range
    steps = node("Mul", node("Add", ids, np.uint64(1)), GOLDEN)
    hashes = [_mixed(node, steps)]
    for length in range(1, longest):
        parts = node("Slice", hashes[-1], [0], [-1]), node("Slice", steps, [length], [_END])
        hashes.append(_mixed(node, node("Add", *parts)))
    return hashes[shortest - 1 :]


def find(node: Graph, hashes: Value, keys: Array) -> Value:
    """The places of those hashes that are among some sorted keys.

    The first bits of a hash tell where to look, and only a few keys share them.
    """
    n_bits = len(keys).bit_length() + 1
    counts = np.bincount((keys >> np.uint64(64 - n_bits)).astype(int), minlength=2**n_bits)
    width, starts = max(counts.max(), 1), offsets_of(counts).astype(np.int32)
    column = node("Unsqueeze", hashes, [1])
    firsts = node("Gather", starts, node.cast(_shifted(node, column, 64 - n_bits), "int64"))
    places = node("Add", firsts, np.arange(width, dtype=np.int32))
    found = node("Gather", np.pad(keys, (0, width)).view(np.int64), places)
    return _marked(node, places, node("Equal", found, node.cast(column, "int64")))
