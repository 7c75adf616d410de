"""Train a model's paths on copies of their rows, and only then write those back."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from .._kernels.bags import ABSENT
from .._text.containers import Text
from .._utils.limits import check_memory
from .._utils.typing import Array
from .deep import Curves, DeepPath, Schedule
from .model import Model
from .path import Lesson, LinearPath, Path
from .sample import Sample

_MOST_REPEATS = 20
_TEXTS_AT_ONCE = 2**12
_KEY_BYTES = 24  # About what a feature's key takes.
_MOST_BYTES = 85 * 10**6  # The default `min_count` keeps a reader's features within so many,
_FEWEST_FEATURES = 2**16  # or up to four times that, if it would leave fewer features than this.


def merge_copies(texts: list[Text], lesson: Lesson) -> tuple[list[Text], Lesson]:
    """Keep each text once, with its copies' summed weight and mean target.

    So no text is held out while its copy is trained on, and a weight of 2 is just two copies.
    The weights are scaled, if need be, so that the average row counts from once to 20 times.
    """
    rows = np.flatnonzero(lesson.weights)
    numbers: dict[Hashable, int] = {}
    kept = [texts[row] for row in rows]
    keys = (text if isinstance(text, str) else tuple(text) for text in kept)
    places = np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), int)
    weights = lesson.weights[rows]
    totals = np.bincount(places, weights)
    means = sparse.csr_array((weights / totals[places], (places, rows)), (len(totals), len(texts)))
    targets = (means @ lesson.targets).astype(np.float32)
    totals *= np.clip(weights.mean(), 1, _MOST_REPEATS) / weights.mean()
    _, firsts = np.unique(places, return_index=True)
    return [kept[first] for first in firsts], Lesson(lesson.task, targets, totals)


def automatic_min_count(model: Model, samples: list[Sample], weights: Array) -> int:
    n_tokens = np.diff(samples[0].bags.word_offsets) @ weights or samples[0].tally[1]
    min_count = min(1 + int(n_tokens) // 10**6, 5)
    for number, sample in enumerate(samples):
        width = sum(path.floats_per_feature for path in model.paths_of(number).values())
        if number == model.reader_of("deep"):  # So wide a layer would leave hardly any features.
            size, fewest = model.deep.sizes[0], min(len(sample.rows), _FEWEST_FEATURES)
            check_memory(2 * fewest * size, f"training {fewest:,} features", vector_size=size)
        affordable = _MOST_BYTES // (4 * width + _KEY_BYTES)
        most = int(np.clip(_FEWEST_FEATURES, affordable, 4 * affordable))
        if len(sample.rows) > most:
            counts, _ = sample.count(np.maximum(weights, 1))
            min_count = max(min_count, int(-np.partition(-counts, most)[most]) + 1)
    return min_count


def without_rare_features(sample: Sample, weights: Array, min_count: int) -> Sample:
    """In many texts most features are too rare to learn, and would only take memory and time."""
    if min_count == 1:
        return sample
    counts, _ = sample.count(np.maximum(weights, 1))
    return sample.shrink((counts >= min_count) | (sample.bags.places.max(axis=1) != ABSENT))


class Draft:
    """The part of a model that some weighted texts train."""

    def __init__(self, model: Model, samples: list[Sample], lesson: Lesson, min_count: int) -> None:
        self._model, self._samples, self._lesson = model, samples, lesson
        self._counting = np.maximum(lesson.weights, lesson.weights > 0), min_count
        self._chosen: list[Array] = []  # For each reader, the features that have rows here.
        self._parts: dict[str, tuple[Path, Sample]] = {}
        for number, (reader, sample) in enumerate(zip(model.readers, samples, strict=True)):
            chosen, rows = reader.choose(sample, *self._counting), np.full(len(sample.rows), ABSENT)
            rows[chosen] = np.arange(len(chosen))
            self._chosen.append(chosen)
            width = sum(path.floats_per_feature for path in model.paths_of(number).values())
            size, *_, n_outputs = model.deep.sizes
            what = f"training {len(chosen):,} features for {n_outputs:,} outputs"
            check_memory(2 * len(chosen) * width, what, vector_size=size)
            renumbered = sample.with_rows(rows)
            for name, path in model.paths_of(number).items():
                self._parts[name] = path.part(sample.rows[chosen]), renumbered

    @property
    def is_empty(self) -> bool:
        return not any(map(len, self._chosen)) and not len(self._samples[-1].vectors)

    def train(self, held: Array, schedule: Schedule, rng: np.random.Generator) -> Curves:
        """`held` texts only tell the deep path when to stop."""
        (linear_rng,) = rng.spawn(1)
        for path, sample in self._parts.values():
            if isinstance(path, LinearPath):
                path.train(sample, self._lesson, linear_rng)
        deep, sample = self._parts["deep"]
        assert isinstance(deep, DeepPath)
        return deep.train(sample, self._lesson, held, schedule, rng)

    def scores(self, texts: Array) -> Array:
        """Each path's, in the model's order."""
        parts = [self._parts[name] for name in self._model.paths]
        blocks = np.array_split(texts, len(texts) // _TEXTS_AT_ONCE + 1)
        return np.hstack([[path.scores(sample, one) for path, sample in parts] for one in blocks])

    def commit(self) -> None:
        for number, reader in enumerate(self._model.readers):
            sample, chosen = self._samples[number], self._chosen[number]
            rows = sample.rows[chosen]
            is_new, n_known = rows == ABSENT, reader.features.size
            rows[is_new] = n_known + np.arange(is_new.sum())
            for name, path in self._model.paths_of(number).items():
                path.reserve(n_known + int(is_new.sum()))
                path.absorb(self._parts[name][0], rows)
            reader.admit(sample, chosen, *self._counting)
