"""Cut a batch of texts into tokens, whatever the tokenizer."""

from collections.abc import Iterable, Iterator
from typing import Any

from .._utils.threads import thread_map
from .containers import Text, Texts, batches
from .long_texts import is_long, stretches
from .tokenizer import Segmenter, call_tokenizer, compiled_rules, runs_no_code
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


def _stretches(text: Text, tokenizer: Segmenter) -> Iterable[Text]:
    if is_long(text) and runs_no_code(tokenizer):
        return stretches(str(text), lambda part: list(tokenizer(part)))
    return [text]


def short_batches(texts: Texts, tokenizer: Segmenter) -> Iterator[tuple[list[Text], bool]]:
    """Batches, and whether each one's last text is only a stretch that goes on in the next."""
    for *others, last in batches(texts):
        parts = iter(_stretches(last, tokenizer))
        group = [*others, next(parts)]
        for part in parts:
            yield group, True
            group = [part]
        yield group, False


def tokenize(
    texts: Texts, tokenizer: Segmenter, n_jobs: int | None, keeps_texts_whole: bool = True
) -> Iterator[Tokens]:
    """Each batch's tokens. Any after its last offset begin the next batch's first text."""

    def cut(task: tuple[Batch, bool]) -> Tokens:
        batch, goes_on = task
        tokens = batch.tokens()
        is_open = goes_on and keeps_texts_whole
        return tokens._replace(offsets=tokens.offsets[:-1]) if is_open else tokens

    groups = short_batches(texts, tokenizer)
    return thread_map(cut, ((Batch(group, tokenizer), on) for group, on in groups), n_jobs)
