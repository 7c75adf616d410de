"""The networks' parts, against values that follow from their formulas."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from sklearn_sentemb._networks.context import running_text, split_sentences
from sklearn_sentemb._text.lookups.base import Match
from sklearn_sentemb._text.tokens import Corpus
from sklearn_sentemb._torch.context_objectives import (
    NEXT,
    Decoders,
    Generation,
    Neighbours,
    SharedNeighbours,
)
from sklearn_sentemb._torch.encoders import Averaging, Bag, Recurrent, redundancy, root_pool
from sklearn_sentemb._torch.objectives import Centroids, Contrastive, Triplets, pair_loss
from sklearn_sentemb._torch.runtime import bucketed, encode, inference_batches
from sklearn_sentemb._torch.words import N_SPECIAL, SPREAD, TableWords, Words, WordSentences
from sklearn_sentemb._vectors.rows import Rows
from sklearn_sentemb._vectors.table import TokenVectors
from sklearn_sentemb.exceptions import RowOrderWarning

ROWS = np.arange(4)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        yield


def sentences(*texts, table=None):
    texts = texts or ([0, 1, 2], [3], [2, 1, 0], [4, 4, 1, 0, 2])
    corpus = Corpus(np.concatenate(texts), np.cumsum([0, *map(len, texts)]))
    pretrained = None if table is None else TokenVectors(Match(corpus), Rows(table))
    return WordSentences(corpus, np.arange(5), pretrained, 50, True, "cpu")


def gru():
    return Recurrent(Words(5, 6, None), "gru", 4, 2)


def test_two_directions_equal_pytorchs_packed_bilstm():
    ours, theirs = (
        Recurrent(Words(5, 6, None), "lstm", 4, 2),
        nn.LSTM(6, 4, batch_first=True, bidirectional=True),
    )
    weights = zip(ours.cells, ("", "_reverse"), strict=True)
    theirs.load_state_dict(
        {k + end: v for cell, end in weights for k, v in cell.state_dict().items()}
    )
    batch = sentences().take(ROWS)
    packed = nn.utils.rnn.pack_padded_sequence(ours.words(batch), batch.mask.sum(1), True, False)
    states, (last, _) = theirs(packed)
    states = nn.utils.rnn.pad_packed_sequence(states, batch_first=True)[0]
    assert_allclose(ours.states(batch)[batch.mask], states[batch.mask], atol=1e-6)
    assert_allclose(ours(batch), torch.cat([*last], dim=1), atol=1e-6)


def test_attention_penalty():
    hops, n = 3, 5
    assert redundancy(torch.eye(hops, n)[None]) == 0
    uniform = hops * (1 - 1 / n) ** 2 + hops * (hops - 1) / n**2
    assert redundancy(torch.full((1, hops, n), 1 / n)).item() == pytest.approx(uniform)


def test_equal_states_pool_to_their_root():
    mask = torch.tensor([[True] * 9 + [False]])
    assert root_pool(torch.full((1, 10, 1), 2.0), mask).item() == 6


def test_dan_sees_order_only_through_bigrams():
    encoder, batch = Averaging(Words(5, 6, None), 4, 2, 5), sentences().take(np.array([0, 2]))
    assert_allclose(*encoder(batch), atol=1e-6)
    encoder.bigrams.weight.normal_()
    assert not np.allclose(*encoder(batch), atol=1e-3)


def test_zero_scores_cost_the_log_of_the_other_candidates():
    objective = Neighbours(gru(), sentences(), np.array([0, 0, 0, 1]))
    objective.scores = lambda rows: torch.zeros(4, 4)
    assert objective(ROWS).item() == pytest.approx(math.log(3))


def test_near_sentences_are_no_wrong_answers_for_the_universal_encoder():
    objective = SharedNeighbours(gru(), sentences(), np.array([0, 0, 0, 1]))
    objective.scores = lambda rows: torch.zeros(4, 4)
    assert objective(ROWS).item() == pytest.approx(np.log([2, 3, 2]).mean())


@pytest.mark.parametrize("size", [3, 4, 17, 40])
def test_neighbour_batches_keep_every_link_and_no_other(size):
    documents = np.repeat(range(7), [1, 9, 2, 1, 1, 30, 5])
    objective, links = Neighbours(gru(), sentences(), documents), []
    for rows in objective.batches(np.arange(len(documents)), size, np.random.default_rng(0)):
        assert len(rows) <= size
        links += rows[np.argwhere(np.triu(objective._distances(rows) == 1))].tolist()
    assert np.unique(links, axis=0).tolist() == [
        [i, i + 1] for i in np.flatnonzero(np.diff(documents) == 0)
    ]


def test_decoder_is_a_distribution_that_depends_on_the_thought():
    texts = sentences(table=np.eye(5, dtype=np.float32))
    decoders = Decoders(TableWords(5), 5 + N_SPECIAL, 8, 7)
    objective = Generation(gru(), decoders, texts, ROWS[:2], np.array([[-1, 1], [0, 2]]))
    assert_allclose(decoders.softmax.log_prob(torch.randn(3, 7)).exp().sum(1), 1, rtol=1e-5)
    log_p = decoders(torch.randn(2, 8), texts.take(np.array([0, 0])), NEXT)
    assert log_p[0] != log_p[1]
    for weights in decoders.softmax.parameters():
        weights.zero_()
    assert objective(ROWS[:2]).item() == pytest.approx(math.log(5 + N_SPECIAL))


def test_an_untrained_bag_is_the_centred_sum_of_the_table():
    table = np.random.default_rng(0).normal(3, size=(5, 6)).astype(np.float32)
    texts, bag = sentences([0, 1, 2], [3, 4], table=table), Bag(TableWords(6), 5, 6)
    texts.standardise_tables([bag])
    centred = table - table.mean(axis=0)
    expected = np.array([centred[:3].sum(axis=0), centred[3:].sum(axis=0)]) * SPREAD / centred.std()
    assert_allclose(bag(texts.take(ROWS[:2])), expected, atol=1e-5)


def test_triplet_with_one_text_for_both_sides_costs_the_margin():
    assert Triplets(gru(), sentences(), np.array([[0, 1, 1]]))(ROWS[:1]).item() == pytest.approx(1)


def test_a_repeated_partner_is_no_negative():
    objective = Contrastive(gru(), sentences(), np.array([[0, 1], [2, 1]]), ROWS)
    assert objective(ROWS[:2]).item() == 0


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([0, 0, 1], (0.4**2 + (0**2 + 0.8**2) / 2) / 2),
        ([0, 0, 0], (0.4**2 + 1**2 + 0.2**2) / 3 / 2),
        ([0, 1, 2], (0.6**2 + 0**2 + 0.8**2) / 3 / 2),
        ([0], 0),
    ],
)
def test_alike_and_unlike_pairs_weigh_half_each(labels, expected):
    vectors = torch.tensor([[2.0, 0], [3, 4], [0, 1]])[: len(labels)]
    assert pair_loss(vectors, torch.tensor(labels)).item() == pytest.approx(expected)


@pytest.mark.parametrize(("n_classes", "has_pairs"), [(10, True), (11, False)])
def test_a_texts_loss_depends_on_its_batch_only_up_to_ten_classes(n_classes, has_pairs):
    rows = np.arange(22)
    texts = sentences(*np.random.default_rng(0).integers(5, size=(22, 6)))
    objective = Centroids(gru(), texts, rows[:, None], rows % n_classes)
    alone = np.mean([objective(rows[[row]]).item() for row in rows])
    assert (objective(rows).item() > alone + 1e-3) == has_pairs


def test_batching_covers_each_row_once_in_the_right_order():
    rng = np.random.default_rng(0)
    texts = sentences(*(rng.integers(5, size=rng.integers(1, 40)) for _ in range(300)))
    rows, encoder = np.arange(300), gru()
    assert_allclose(encode(encoder, texts, rows), encoder(texts.take(rows)), atol=1e-6)
    for batches in (
        bucketed(rows, texts.lengths, 10, rng),
        list(inference_batches(texts.lengths, 200)),
    ):
        assert sorted(np.concatenate(batches)) == list(rows)
        assert sum(texts.lengths[b].max() * len(b) for b in batches) < 1.15 * texts.lengths.sum()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('Mr. Smith paid 3.5 dollars. "Why?" he asked', 3),
        ("J. Doe, e.g. him", 1),
        ("下雨了。我们在家！“好。”", 3),
        ("it rained . we read . ", 2),
        (["a", ".", "!", "b", "."], 2),
        ("Title\n\nText", 2),
    ],
)
def test_sentence_splitting_loses_nothing(text, count):
    parts = split_sentences(text)
    assert len(parts) == count
    assert "".join(map("".join, parts)).split() == "".join(text).split()


def test_context():
    assert running_text(["It is. So be.", "Go on."], "auto").documents.tolist() == [0, 0, 1]
    with pytest.warns(RowOrderWarning):
        text = running_text(["a", "b", "", "c", "d"], "auto")
    assert text.neighbours().tolist() == [[-1, 1], [0, -1], [-1, 3], [2, -1]]
    with pytest.raises(ValueError, match='use context="rows"'):
        running_text(["a", "b"], "sentences")
    with pytest.raises(ValueError, match='use context="sentences"'):
        running_text(["It is. So be.", "", "b"], "rows")
