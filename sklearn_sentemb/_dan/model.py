"""Paths that are trained apart, and whose scores are added."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Self, TypeVar

import numpy as np

from .._text.containers import Texts, batches
from .._text.lookups.base import Match
from .._text.tokenizer import Segmenter
from .._utils.stored import State
from .._utils.threads import thread_map
from .._utils.typing import Array
from .deep import DeepPath
from .linear import NgramPath
from .path import Path
from .reader import Reader
from .sample import Sample
from .table import TablePath
from .tasks import TASKS, Task

Result = TypeVar("Result")

_KINDS = {"deep": DeepPath, "linear": NgramPath, "table": TablePath}


@dataclass
class Model:
    """The score is `offset` plus the sum of each path's scores times its factor.

    The "linear" path reads the first reader's samples, and the others read the last one's.
    """

    task: Task
    readers: list[Reader]
    paths: dict[str, Path]
    factors: dict[str, float]
    offset: float = 0.0

    @classmethod
    def new(cls, task: Task, readers: list[Reader], deep: DeepPath, is_linear_too: bool) -> Self:
        paths: dict[str, Path] = {"deep": deep}
        if not is_linear_too:
            return cls(task, readers, paths, {"deep": 1.0})
        width, n_outputs = deep.sizes[0], deep.sizes[-1]
        paths["linear"] = NgramPath.new(n_outputs)
        if not readers[-1].table:
            return cls(task, readers, paths, task.factors)
        paths["table"] = TablePath.new(width, n_outputs)
        return cls(task, readers, paths, task.factors_with_table)

    @property
    def deep(self) -> DeepPath:
        path = self.paths["deep"]
        assert isinstance(path, DeepPath)
        return path

    def reader_of(self, name: str) -> int:
        return 0 if name == "linear" else len(self.readers) - 1

    def paths_of(self, reader: int) -> dict[str, Path]:
        return {name: path for name, path in self.paths.items() if self.reader_of(name) == reader}

    def scores(self, samples: list[Sample], texts: Array) -> Array:
        scores = np.full((len(texts), self.deep.sizes[-1]), self.offset)
        for name, path in self.paths.items():
            scores += self.factors[name] * path.scores(samples[self.reader_of(name)], texts)
        return scores

    def to_state(self) -> State:
        paths = {
            name: path.to_state(self.readers[self.reader_of(name)].features.size)
            for name, path in self.paths.items()
        }
        return {
            "task": self.task.name,
            "readers": [reader.to_state() for reader in self.readers],
            "paths": paths,
            "factors": dict(self.factors),
            "offset": self.offset,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        readers = [Reader.from_state(reader) for reader in state["readers"]]
        model = cls(TASKS[state["task"]], readers, {}, dict(state["factors"]), state["offset"])
        for name, arrays in state["paths"].items():
            n_rows = readers[model.reader_of(name)].features.size
            model.paths[name] = _KINDS[name].from_state(arrays, n_rows)
        return model


def map_batches(
    function: Callable[[slice, list[Sample]], Result],
    readers: list[Reader],
    texts: Texts,
    tokenizer: Segmenter,
    n_jobs: int | None,
) -> Iterator[Result]:
    """Apply a function to each batch's place among the texts, and to each reader's sample of it."""

    def run(place: slice, matchers: list[Callable[[], Match]]) -> Result:
        pairs = zip(readers, matchers, strict=True)
        return function(place, [reader.read([match()]) for reader, match in pairs])

    def tasks() -> Iterator[Callable[[], Result]]:
        start = 0
        for group in batches(texts):
            matchers = [reader.prepare(group, tokenizer) for reader in readers]
            yield partial(run, slice(start, start + len(group)), matchers)
            start += len(group)

    return thread_map(call, tasks(), n_jobs)
