"""Compare the two texts of each pair. Text 2i and text 2i + 1 are a pair."""

import numpy as np

from .._utils.arrays import Array
from .jit import kernel
from .plan import BLOCK
from .simd import store
from .step import dot_products

WINDOW = 96  # A token is compared with so many of the other text's, so time grows with the tokens.


@kernel
def align(
    ids: Array,
    offsets: Array,
    units: Array,
    scratch: tuple[Array, Array],
    cosines: Array,
    moves: Array,
) -> None:
    """For each token, write its highest cosine with a token of the other text.

    Also write how far that one is from it, as a share of the texts' lengths. `units` has a padded
    row for each id. A token that the other text has anywhere gets the cosine 1.
    """
    seen, sums = scratch
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        first, size = offsets[text ^ 1], offsets[(text ^ 1) + 1] - offsets[text ^ 1]
        for other in range(first, first + size):
            seen[ids[other]] = text
        for token in range(start, stop):
            place = (token - start + 0.5) / (stop - start)
            low = first + max(min(int(place * size) - WINDOW // 2, size - WINDOW), 0)
            last = min(low + WINDOW, first + size) - 1
            best, move = np.float32(0), 0.0
            for at in range(low, last + 1, BLOCK):
                a, b, c = ids[at], ids[min(at + 1, last)], ids[min(at + 2, last)]
                d, e, f = ids[min(at + 3, last)], ids[min(at + 4, last)], ids[min(at + 5, last)]
                found = dot_products(units, ids[token], units, (a, b, c, d, e, f), units.shape[1])
                store(sums, 0, 0, found)
                for other in range(at, min(at + BLOCK, last + 1)):
                    cosine = np.float32(1) if ids[other] == ids[token] else sums[0, other - at]
                    distance = abs((other - first + 0.5) / size - place)
                    if cosine > best or (cosine == best and distance < move):
                        best, move = cosine, distance
            cosines[token] = 1 if seen[ids[token]] == text else best
            moves[token] = move


@kernel
def overlap(
    ids: Array,
    offsets: Array,
    terms: Array,
    term_offsets: Array,
    weights: Array,
    seen: Array,
    out: Array,
) -> None:
    """Add up the weight of each text's distinct terms, and of those that both texts have.

    Each id stands for a range of `terms`. `out` has a row for each pair: first, second and shared.
    """
    for text in range(len(offsets) - 1):
        own = shared = 0.0
        for word in ids[offsets[text] : offsets[text + 1]]:
            for term in terms[term_offsets[word] : term_offsets[word + 1]]:
                own += weights[term] * (seen[term] != text)
                shared += weights[term] * (seen[term] == text - 1)
                seen[term] = text
        out[text // 2, text % 2], out[text // 2, 2] = own, shared
