import numpy as np
import pytest

from sklearn_sentemb._base.folds import calibration_folds, cross_fit, draw_folds
from sklearn_sentemb._text.containers import number_distinct

SENTENCES = [f"This is the sentence with the number {n}, and no other." for n in range(200)]


def fold_numbers(texts, strata=None, seed=0, **settings):
    strata = np.zeros(len(texts), int) if strata is None else np.array(strata)
    rng, copies = np.random.default_rng(seed), number_distinct(texts)[1]
    folds = draw_folds(strata, copies, rng, 5, texts=texts, **settings)
    assert sorted(np.concatenate(folds)) == list(range(len(texts)))
    numbers = np.empty(len(texts), int)
    for number, fold in enumerate(folds):
        numbers[fold] = number
    return numbers


@pytest.mark.parametrize("repeats", [2, 10])
def test_copied_sentences_share_a_fold(repeats):
    numbers = fold_numbers(SENTENCES * repeats).reshape(repeats, -1)
    assert (numbers == numbers[0]).all()
    assert np.bincount(numbers[0]).tolist() == [40] * 5


@pytest.mark.parametrize(("text", "count"), [("nurse", 5), ("护士长", 5), ("No comment. " * 9, 20)])
def test_a_frequent_text_is_spread_evenly(text, count):
    numbers = fold_numbers([text] * count + SENTENCES * 2)
    assert np.bincount(numbers[:count]).tolist() == [count // 5] * 5


def test_a_class_of_one_text_is_in_every_training_set():
    numbers = fold_numbers(
        ["A rare class, of which there is only one text."] * 2 + SENTENCES, [1] * 2 + [0] * 200
    )
    assert numbers[0] != numbers[1]


def test_few_distinct_texts_still_fill_every_fold():
    assert len(set(fold_numbers(SENTENCES[:3] * 2))) == 5


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole_and_are_stratified(seed):
    groups = np.repeat(np.arange(50), 4)
    is_rare = groups % 10 == 0
    numbers = fold_numbers(SENTENCES, is_rare.astype(int), seed, groups=groups)
    assert (numbers.reshape(50, 4) == numbers[::4, None]).all()
    assert len(set(numbers[is_rare])) == 5


def test_groups_that_share_a_text_share_a_fold():
    texts = [*SENTENCES[:100], SENTENCES[0]]
    for seed in range(5):
        numbers = fold_numbers(texts, seed=seed, groups=np.arange(101) // 2)
        assert numbers[0] == numbers[1] == numbers[100]


def test_calibration_takes_only_the_rows_that_it_needs():
    strata = np.append(np.arange(2000) % 2, 2)
    folds = calibration_folds(strata, np.arange(2001), np.random.default_rng(0), 3)
    assert [np.bincount(strata[fold]).tolist() for fold in folds] == [[200, 200]] * 2
    for train, test in cross_fit(lambda *rows: rows, folds, 2001):
        assert sorted([*train, *test]) == list(range(2001))
    assert calibration_folds(np.arange(3), np.arange(3), np.random.default_rng(0), 3) == []
