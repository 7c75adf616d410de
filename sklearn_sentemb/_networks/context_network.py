"""What Skip-Thought, Quick-Thoughts and the Universal Sentence Encoder share."""

from dataclasses import KW_ONLY
from typing import Any

from .._base.estimator import parameters
from .._utils.params import AUTO, SIZE
from .._word2vec.word2vec import Word2VecVectorizer
from .context import CONTEXT
from .word_network import Config, WordNetwork


@parameters
class ContextNetwork(WordNetwork):
    """A network that learns from running text. It always has a table, and a bag of its rows."""

    _rules = {"context": CONTEXT, "hidden_size": AUTO | SIZE}

    _: KW_ONLY
    hidden_size: int | str = "auto"
    context: str = "auto"

    def _table_source(self) -> Any:
        if self.vectors is not None:
            return self.vectors
        # One thread, so that the seed decides the table.
        return Word2VecVectorizer(self.vector_size, min_count=self.min_count, n_jobs=1)

    def _word_config(self) -> Config:
        size = None if isinstance(self.hidden_size, str) else int(self.hidden_size)
        return super()._word_config() | {"has_bag": True, "hidden_size": size}
