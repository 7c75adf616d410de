"""The networks' parts, against values that follow from their formulas."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from sklearn_sentemb._networks.context import running_text, split_sentences
from sklearn_sentemb._networks.nets.batching import bucketed, encode, inference_batches
from sklearn_sentemb._networks.nets.encoders.averaging import Averaging
from sklearn_sentemb._networks.nets.encoders.recurrent import Recurrent
from sklearn_sentemb._networks.nets.encoders.self_attention import redundancy
from sklearn_sentemb._networks.nets.encoders.transformer import root_pool
from sklearn_sentemb._networks.nets.objectives.contrastive import Contrastive
from sklearn_sentemb._networks.nets.objectives.generation import NEXT, Generation
from sklearn_sentemb._networks.nets.objectives.neighbours import Neighbours
from sklearn_sentemb._networks.nets.objectives.similarity import Triplets
from sklearn_sentemb._networks.nets.words import N_SPECIAL, ExpandedWords, Words, WordSentences
from sklearn_sentemb._text.corpus import Corpus
from sklearn_sentemb._text.lookups.base import Match
from sklearn_sentemb._vectors.rows import Rows
from sklearn_sentemb._vectors.token_vectors import TokenVectors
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
    return WordSentences(corpus, np.arange(5), pretrained, 50, "cpu")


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
    objective = Neighbours(gru(), gru(), sentences(), np.array([0, 0, 0, 1]))
    objective.scores = lambda rows: torch.zeros(4, 4)
    assert objective(ROWS).item() == pytest.approx(math.log(3))


def test_neighbour_batches_keep_every_link_and_no_other():
    documents = np.repeat(range(7), [1, 9, 2, 1, 1, 30, 5])
    objective, links = Neighbours(gru(), gru(), sentences(), documents), []
    for rows in objective.batches(np.arange(len(documents)), 4, None):
        links += rows[np.argwhere(np.triu(objective._adjacent(rows)))].tolist()
    assert links == [[i, i + 1] for i in np.flatnonzero(np.diff(documents) == 0)]


def test_decoder_is_a_distribution_that_depends_on_the_thought():
    encoder = gru()
    objective = Generation(encoder, 7, sentences(), ROWS[:2], np.array([[-1, 1], [0, 2]]))
    decoders = objective.decoders
    assert_allclose(decoders.softmax.log_prob(torch.randn(3, 7)).exp().sum(1), 1, rtol=1e-5)
    log_p = decoders(encoder.words, torch.randn(2, 8), sentences().take(np.array([0, 0])), NEXT)
    assert log_p[0] != log_p[1]
    for weights in decoders.softmax.parameters():
        weights.zero_()
    assert objective(ROWS[:2]).item() == pytest.approx(math.log(5 + N_SPECIAL))


def test_expansion_recovers_a_planted_affine_map():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(6, 3)).astype(np.float32)
    planted = torch.as_tensor(table @ rng.normal(size=(3, 4)) + 1).float()
    words = ExpandedWords(5, 4, 3)
    words.learnt.weight[N_SPECIAL:] = planted[:5]
    words.expand(N_SPECIAL + np.arange(5), table[:5])
    known, borrowed = words(sentences([0, 5], table=table).take(ROWS[:1]))[0]
    assert_allclose(borrowed / planted[5], known / planted[0], rtol=1e-3)


def test_triplet_with_one_text_for_both_sides_costs_the_margin():
    assert Triplets(gru(), sentences(), np.array([[0, 1, 1]]))(ROWS[:1]).item() == pytest.approx(1)


def test_a_repeated_partner_is_no_negative():
    objective = Contrastive(gru(), sentences(), np.array([[0, 1], [2, 1]]), ROWS)
    assert objective(ROWS[:2]).item() == 0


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
