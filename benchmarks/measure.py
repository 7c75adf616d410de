"""How figures are averaged, timed and printed."""

import gc
import re
import time
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

N_RUNS = 3  # Of seeds for a score, and of runs for a time.


def seeds():
    return range(N_RUNS)


def over_seeds(scores, *args):
    """The mean of each figure in the dictionary that ``scores(*args, seed)`` returns."""
    return pd.DataFrame([scores(*args, seed) for seed in seeds()]).mean().to_dict()


def score(model, X, y, test_X, test_y):
    return 100 * model.fit(X, y).score(test_X, test_y)


def calibration_error(model, texts, labels):
    """The gap between confidence and accuracy, averaged over 15 bins by their sizes."""
    probabilities = model.predict_proba(texts)
    confidence = probabilities.max(axis=1)
    gaps = confidence - (model.classes_[probabilities.argmax(axis=1)] == labels)
    bins = np.minimum(15 * confidence, 14).astype(int)
    return np.abs(np.bincount(bins, gaps)).sum() / len(texts)


@cache
def _cache_folder():
    return TemporaryDirectory()


def memory():
    """A folder for ``memory=``. It lasts for one process, so no figure comes from older code."""
    return _cache_folder().name


def timed(function, *args):
    # Else a full garbage collection of all that the process has loaded may fall into a short call.
    gc.freeze()
    start = time.perf_counter()
    result = function(*args)
    seconds = time.perf_counter() - start
    gc.unfreeze()
    return seconds, result


def peak_bytes(status):
    """From a process's /proc/self/status. `getrusage` would count its parent's memory too."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])


def race(functions):
    """Call the functions in turn, several times. Return each one's times and its last result."""
    times, results = {name: [] for name in functions}, {}
    for _ in range(N_RUNS):
        for name, function in functions.items():
            results.pop(name, None)  # Frees its memory first.
            seconds, results[name] = timed(function)
            times[name].append(seconds)
    return times, results


def warm_race(functions):
    """The times of a race after a first call of each, which compiles and loads."""
    for function in functions.values():
        function()
    return race(functions)[0]


def speed_up(theirs, ours):
    """The median of the runs' ratios, and their range."""
    ratios = np.divide(theirs, ours)
    digits = 1 if np.median(ratios) >= 1 else 2
    median, low, high = (f"{one:.{digits}f}" for one in np.quantile(ratios, [0.5, 0, 1]))
    return f"{median} ({low}–{high})"


def transposed(columns):
    return pd.DataFrame(columns).to_dict("index")


def with_mean(rows):
    return {name: row | {"mean": np.mean(list(row.values()))} for name, row in rows.items()}


def _cell(value):
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value:.1f}"


def show(corner, rows):
    """Print ``{row: {column: value}}`` as a Markdown table."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(_cell(row.get(one)) for one in columns)] for name, row in rows.items()]
    for cells in lines:
        print("|" + "".join(f" {cell} |" if cell else " |" for cell in cells))
    print(flush=True)
