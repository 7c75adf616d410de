import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from sklearn_sentemb import WordVectors

FLOATS = st.floats(width=32, allow_nan=False, allow_infinity=False)
PLAIN_WORDS = st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"), min_size=1)
ANY_WORDS = st.text(st.characters(exclude_categories=[]))


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("fuzz"), itertools.count()
    return lambda name: folder / f"{next(numbers)}{name}"


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.sentemb"])
@given(st.data())
def test_round_trip(new_path, name, draws):
    any_word = ANY_WORDS if name == "v.sentemb" else PLAIN_WORDS
    words = draws.draw(st.lists(any_word, min_size=1, max_size=5, unique=True))
    vectors = draws.draw(
        arrays(np.float32, (len(words), draws.draw(st.integers(1, 9))), elements=FLOATS)
    )
    WordVectors(words, vectors).save(path := new_path(name))
    loaded = WordVectors.load(path)
    assert loaded.words == tuple(words)
    assert_array_equal(loaded.vectors, vectors)


@given(
    st.lists(
        st.from_regex(r"\A[-+]?[0-9]{1,25}(\.[0-9]{0,25})?([eE](-[0-9]{1,3}|\+?[0-9]))?\Z"),
        min_size=1,
    )
)
def test_numbers_are_read_as_python_reads_them(new_path, numbers):
    (path := new_path("v.txt")).write_text(f"a {' '.join(numbers)}")
    assert_array_equal(WordVectors.load(path)["a"], np.float32(list(map(float, numbers))))
