"""Tables of word pieces that were stored with a limit on a text's length."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_sentemb import MeanEmbedder, WordVectors
from sklearn_sentemb._text.lookups.pieces import PieceLookup
from sklearn_sentemb._vectors.formats.static_model import StaticModel, write_static_model
from sklearn_sentemb._vectors.rows import Rows
from sklearn_sentemb._vectors.table import Table
from sklearn_sentemb._vectors.word_vectors import table_of
from sklearn_sentemb.exceptions import TruncatedTextWarning

tokenizers = pytest.importorskip("tokenizers")


def stored(**limits):
    """A table as format 3 held it."""
    words = {"?": 0, "a": 1, "b": 2, "c": 3}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(words, unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    state = Table(PieceLookup(tokenizer.to_str().encode()), Rows(np.eye(4, 8))).to_state()
    reading = {"most_characters": None, "most_pieces": None, "keeps_end": False} | limits
    reading["skips_unknown"] = state.pop("skips_unknown")
    table = WordVectors.__new__(WordVectors)
    table.__setstate__(state | {"reading": reading, "_format_version": 3})
    return table


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({"most_pieces": 2}, "a"),
        ({"most_pieces": 2, "keeps_end": True}, "b c"),
        ({"most_characters": 5}, "a b"),
    ],
)
def test_long_texts_are_cut_also_after_another_save(limits, kept):
    whole = MeanEmbedder(stored(), normalize=False).fit(["a"])
    for table in (stored(**limits), pickle.loads(pickle.dumps(stored(**limits)))):
        model = MeanEmbedder(table, normalize=False).fit(["a"])
        assert_array_equal(model.transform(["b"]), whole.transform(["b"]))
        for copies in (2, 1):
            with pytest.warns(TruncatedTextWarning):
                found = model.transform(["a z b c"] * copies)
            assert_array_equal(found, whole.transform([kept] * copies))


def test_an_exported_folder_keeps_the_limit(tmp_path):
    table = table_of(stored(most_pieces=2, keeps_end=True))
    write_static_model(tmp_path, StaticModel(table.lookup, table.rows, normalizes=False))
    truncation = json.loads((tmp_path / "tokenizer.json").read_text())["truncation"]
    assert (truncation["direction"], truncation["max_length"]) == ("Left", 2)
    assert json.loads((tmp_path / "config.json").read_text())["max_length"] == 2
