"""`help` on anything public explains each of its own parameters."""

import inspect

import pytest
from numpydoc.docscrape import NumpyDocString

import sklearn_sentemb as sentemb


@pytest.mark.parametrize("name", [name for name in sentemb.__all__ if name[0].isupper()])
def test_each_parameter_is_explained(name):
    kind = getattr(sentemb, name)
    entries = NumpyDocString(inspect.getdoc(kind))["Parameters"]
    assert {name for entry in entries for name in entry.name.split(", ")} == set(
        inspect.signature(kind).parameters
    )
    for entry in entries:
        assert entry.desc, entry.name
