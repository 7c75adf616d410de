"""The same values pose the same task in Python and on the command line."""

import numpy as np
import pytest

from sklearn_sentemb._base.task import infer_task

TASKS = [
    (["up", "down", "flat"], False, "classification"),
    ([1, 2, 3, 4, 5], False, "classification"),
    ([10, 20, 50], False, "classification"),
    (list(range(20)), False, "classification"),
    ([f"0{1000 + i}" for i in range(30)], False, "classification"),
    ([True, False], False, "classification"),
    (["Food, drink", "Arts; crafts", "Sport"], False, "classification"),
    ([0, 1], True, "classification"),
    ([1.0, 5.0], True, "classification"),
    ([0.5, 1.5, 2.0], False, "regression"),
    (["0,5", "1,5", "2"], False, "regression"),
    ([0, 1, 2, 3, 4, 5], True, "regression"),
    (["anger", "joy", "anger,joy", ""], False, "multilabel"),
    (["a", "b", "a, b"] + [""] * 80, False, "multilabel"),
    (["a|b", "a", "b", "c", "b|d"], False, "multilabel"),
    (["['a', 'b']", "['a']", "['b']"], False, "multilabel"),
    ([["a"], ["b, c"], []], False, "classification"),
    (["a", {"choices": ["a", "b"]}], False, "multilabel"),
    ([["a", "a"], ["b"], []], False, "classification"),
    (["a", "b", "a#b"], False, "multilabel"),
    (["C", "C#", "C#.NET", "issue", "issue#7"], False, "classification"),
    (["$9.99", "$19.99"] * 2, False, "classification"),
    (["$9.99", "$19.99", "$4"], False, "regression"),
    (["1,250.50", "900", "12"], False, "regression"),
]


@pytest.mark.parametrize("spelling", [lambda value: value, str], ids=["Python", "file"])
@pytest.mark.parametrize(("values", "has_pairs", "task"), TASKS)
def test_tasks(values, has_pairs, task, spelling):
    assert infer_task(list(map(spelling, values)), has_pairs) == task


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([(0, 1), (1, 1)], "multilabel"),
        ([("a", "b"), "a", ()], "multilabel"),
        ([(3, 7), 5], "multilabel"),
        ([(0.5, 1), (2, 3)], "regression"),
        (list(np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]")), "classification"),
    ],
)
def test_values_that_only_python_has(values, task):
    assert infer_task(values, has_pairs=False) == task


@pytest.mark.parametrize(
    ("values", "has_pairs"),
    [
        (list(range(30, 80)), False),
        (list(map(str, range(77))), False),
        ([0, 1, 2], True),
        (["Paris, France", "Lyon, France"], False),
        (["1", "2", "1,2"], False),
        (["a", "b"] * 10 + ["a, b"] + [""] * 80, False),
        (["1, 0, 0", "0, 1, 0"], False),
        ([(3, 7), (5, 2)], False),
    ],
)
def test_ambiguous_values_are_refused(values, has_pairs):
    with pytest.raises(ValueError, match=r'Say which they are, with task="\w+" or task='):
        infer_task(values, has_pairs)


def test_a_metric_settles_what_numbers_are():
    assert infer_task(list(range(77)), False, "f1_macro") == "classification"
    assert infer_task(list(range(77)), False, "r2") == "regression"
    assert infer_task(["a", "b", "a, b"], False, "f1_macro") == "multilabel"


def test_versions_that_are_one_number_are_ambiguous():
    with pytest.raises(ValueError, match=r"'1\.1' and '1\.10' may be versions"):
        infer_task(["1.1", "1.10", "1.2", "2.1"], has_pairs=False)
