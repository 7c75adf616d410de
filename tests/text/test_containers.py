"""Records and dicts of columns, as a server passes them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_sentemb import DANClassifier
from sklearn_sentemb._text.containers import indexable, plain_columns, read_texts
from sklearn_sentemb.exceptions import MissingTextWarning
from tests.samples import tickets, topic_texts

TEXTS, LABELS = topic_texts()


@pytest.mark.parametrize(
    "X", [{"text": TEXTS}, {"text": np.array(TEXTS)}, [{"text": text} for text in TEXTS]]
)
def test_one_field_is_read_as_texts(X):
    model = DANClassifier(random_state=0).fit(TEXTS, LABELS)
    assert_array_equal(model.predict_proba(X), model.predict_proba(TEXTS))
    assert read_texts(indexable(X)) == TEXTS


@pytest.mark.parametrize("orient", ["records", "list"])
def test_a_model_of_a_frame_reads_json(orient):
    frame, labels = tickets(200)
    model, new = DANClassifier(random_state=0).fit(frame, labels), frame[:20]
    request = json.dumps(new[new.columns[::-1]].to_dict(orient), default=str)
    assert_array_equal(model.predict_proba(json.loads(request)), model.predict_proba(new))


def test_records_are_matched_by_key():
    records = [{"a": 1, "b": "x"}, {"b": "y", "a": 2}, {"b": None}]
    assert plain_columns(records) == {"a": [1, 2, None], "b": ["x", "y", None]}


def test_a_record_without_its_text_counts_as_empty():
    with pytest.warns(MissingTextWarning, match="1 of 2"):
        assert read_texts([{"text": "cat"}, {}]) == ["cat", ""]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"title": ["cat"], "body": ["dog"]}, "has 2 columns"),
        ([{"title": "cat"}, {"body": "dog"}], "has 2 columns"),
        ({"title": ["cat"], "body": []}, "differ in length"),
        ({"first": "cat", "second": "dog"}, "in order"),
        ({}, "in order"),
    ],
)
def test_other_mappings_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        read_texts(X)
