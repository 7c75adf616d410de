"""What the models share that read a pretrained table, or else learn words of their own."""

from .._text.lookups.base import Lookup, Match
from .._text.lookups.words import WordLookup
from .._text.vocabulary import Vocabulary
from .._utils.stored import Field, StoredEstimator
from .._vectors.token_vectors import TokenVectors
from .._vectors.word_vectors import WordVectors


class TableOrWords(StoredEstimator):
    """`fit` sets `_table_`, and where that is None, `_words_`."""

    _stored = {
        "table": "_table_",
        "words": Field("_words_", Vocabulary.to_plain, Vocabulary.from_plain),
    }
    _table_: WordVectors | None
    _words_: Vocabulary

    @property
    def _lookup(self) -> Lookup:
        return self._table_._lookup if self._table_ else WordLookup(self._words_, "none")

    def _pretrained(self, match: Match) -> TokenVectors | None:
        return TokenVectors(match, self._table_._rows) if self._table_ else None
