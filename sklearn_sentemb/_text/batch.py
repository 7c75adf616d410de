"""Cut a batch of texts into tokens, whatever the tokenizer."""

from collections.abc import Iterator
from typing import Any

from .._utils.threads import thread_map
from .containers import Texts, batches
from .tokenizer import Segmenter, call_tokenizer, compiled_rules
from .tokens import Tokens


class Batch:
    """Some texts, packed by Python in the calling thread, for kernels to cut in any thread.

    `rules` is None if the tokens are a user's own, which are taken as they are.
    """

    def __init__(self, texts: list[Any], tokenizer: Segmenter) -> None:
        is_raw = isinstance(texts[0], str)
        self.rules = compiled_rules(tokenizer) if is_raw else None
        if self.rules:
            self._packed = self.rules._pack(texts)
            return
        if is_raw:
            texts = [call_tokenizer(tokenizer, text) if text else [] for text in texts]
        self._given = Tokens.listed(texts)

    def tokens(self) -> Tokens:
        return self.rules._words(*self._packed) if self.rules else self._given

    def tokens_to_match(self) -> Tokens:
        """Runs of ideographs and stop words are left to a look-up."""
        return self.rules._to_match(*self._packed) if self.rules else self._given


def tokenize(texts: Texts, tokenizer: Segmenter, n_jobs: int | None) -> Iterator[Tokens]:
    """Each batch's tokens."""
    return thread_map(Batch.tokens, (Batch(group, tokenizer) for group in batches(texts)), n_jobs)
