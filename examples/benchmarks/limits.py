"""How near the kernels come to this machine's limits on one thread."""

import re
import time
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import numba
import numpy as np
from common import lines, race, show, timed
from threadpoolctl import threadpool_limits

from sklearn_sentemb import Word2VecVectorizer
from sklearn_sentemb._kernels.simd import LANES, add, load, prefetch_row, splat, total
from sklearn_sentemb._vectors import rows as table_rows
from sklearn_sentemb._word2vec import trainer as model

spent = Counter()


@numba.njit
def gather(table, rows):
    """Read the rows, and do next to nothing with them."""
    result = splat(0.0)
    for i in range(len(rows)):
        prefetch_row(table, rows[min(i + 8, len(rows) - 1)])
        row = splat(0.0)
        for column in range(0, table.shape[1] - LANES + 1, LANES):
            row = add(row, load(table, rows[i], column))
        result = add(result, row)
    return total(result)


def gather_seconds(table, rows):
    gather(table, rows[:1])
    return timed(gather, table, rows)[0]


def training_work(plan, first, count, inputs, *others):
    """Six operations a coordinate for each scored pair, and one for each row summed or updated."""
    is_skip_gram = len(others) == 3
    outputs, blocks = others[0 if is_skip_gram else 1], plan.blocks[count - 1, 1]
    n_context = np.diff(plan.windows[:count]).ravel() - 1
    n_targets = np.add.reduceat(abs(plan.signs[:blocks]).sum(axis=1), plan.blocks[:count, 0])
    work = 6 * n_targets * n_context if is_skip_gram else 6 * n_targets + 2 * n_context
    targets = plan.targets[:blocks][plan.signs[:blocks, :6] != 0]
    reading = gather_seconds(inputs, plan.words[:count]) + gather_seconds(outputs, targets)
    return 100 * work.sum(dtype=float), reading


def pooling_work(table, scales, ids, *others):
    return 2 * len(ids) * table.shape[1], gather_seconds(table, ids)


def watched(owner, name, work):
    original = getattr(owner, name)

    def run(*args):
        # Calls take turns, since the first to read the rows would warm the cache for the other.
        spent["calls"] += 1
        operations, reading = work(*args) if spent["calls"] % 2 else (0, 0)
        start = time.perf_counter()
        result = original(*args)
        seconds = time.perf_counter() - start
        spent.update(operations=operations, reading=reading, kernel=0 if operations else seconds)
        return result

    return mock.patch.object(owner, name, run)


def shares(function, *watchers):
    function(texts[:1000])  # Compiles.
    spent.clear()
    with ExitStack() as stack:
        for watcher in watchers:
            stack.enter_context(watcher)
        function(texts)
    rate = spent["operations"] / spent["kernel"]
    return {
        "GFLOPS": rate / 1e9,
        "% of the product's rate": 100 * rate / peak,
        "% of the gather's rate": 100 * spent["reading"] / spent["kernel"],
    }


texts = [" ".join(re.findall(r"\w+", line.lower())) for line in lines("enwiki_part1") if line]
square = np.ones((2048, 2048), np.float32)
with threadpool_limits(1):
    peak = 2 * 2048**3 / race({"": lambda: square @ square}, 5)[0][""]
print(f"A float32 matrix product: {peak / 1e9:.0f} GFLOPS")

rows = {}
for architecture, name in (("skipgram", "train_skip_gram"), ("cbow", "train_bag")):
    for loss in ("negative", "hierarchical"):
        word2vec = Word2VecVectorizer(100, architecture=architecture, loss=loss, epochs=1)
        rows[f"{architecture}, {loss}"] = shares(word2vec.fit, watched(model, name, training_work))
word2vec = Word2VecVectorizer(256, architecture="cbow", epochs=1, n_jobs=2).fit(texts)
word2vec.set_params(n_jobs=1)
rows["mean, 256-d"] = shares(
    word2vec.transform, watched(table_rows, "weighted_means", pooling_work)
)
show(rows)
