"""By default, duplicates are safe to delete."""

import pickle
import random
from string import ascii_lowercase
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sentemb import DANClassifier, MeanEmbedder, NearestTexts, NgramVectorizer
from sklearn_sentemb._features.hashes import string_hashes
from sklearn_sentemb._neighbors import copies, spelling
from sklearn_sentemb._neighbors.copies import number_duplicates
from sklearn_sentemb._neighbors.wording import readings, skeleton

NOTICE = "Your order of {} has {}been shipped, and will arrive within three working days from today"


@pytest.mark.parametrize(
    "texts",
    [
        ("Where is my card?", "where is my card", " WHERE  IS\tMY CARD!!", "Where is my card ?"),
        ("I can't log in", "I cant login", "i can’t log-in."),
        ("I can not pay", "I cannot pay"),
        ("It costs $1,000.50.", "it costs $ 1,000.50"),
        ("Straße café", "straße cafe\u0301"),
        ("我的卡丢了。", "我的卡 丢了!"),
        ("The parcel was recieved", "The parcel was received", "the parcel was receivd."),
        ("a delivery is late", "a deilvery is late", "a dellivery is late", "a delivary is late"),
        ("Die Lieferung ist verspätet", "die  Lieferung ist verspätet!"),
        ("Hi, my card is lost. Please help!", "hi my card is lost, please help"),
        ("URGENT: my iPhone is GONE", "urgent: my iphone is gone", "Urgent: My Iphone Is Gone"),
        ("he said “fine” – twice", 'he said "fine" - twice', 'ｈｅ said "fine"\u200b - twice'),
        ("it takes 5 kg and 10 %", "It takes 5kg and 10%."),
        ("OK, the ATM has my PIN", "ok the atm has my pin"),
        ("I recieved the pacrel at the station", "I received the parcel at the station"),
        ("x = f(a)\r\n", "x = f(a)"),
        ("👍", " 👍"),
    ],
)
def test_texts_that_say_the_same(texts):
    assert not number_duplicates(texts).any()


@pytest.mark.parametrize(
    "texts",
    [
        ("Transfer 500 from Alice to Bob", "Transfer 500 from Bob to Alice"),
        (NOTICE.format(20, ""), NOTICE.format(2000, ""), NOTICE.format(20, "not ")),
        ("pay 1.5", "pay 15", "pay 1 5", "pay -15", "pay .15", "pay 15%", "pay $15", "pay €15"),
        ("10²", "102"),
        ("ticket AB123456", "ticket AB123465"),
        ("Call Kristen today", "Call Kirsten today", "Call Kristenn today"),
        ("Johnson called", "Johnsen called"),
        ("write to @michael", "write to @micheal"),
        ("he is not able", "he is notable", "he is unable", "he is able"),
        ("it is nowhere", "it is now here"),
        ("a man is slicing", "a man is sliding"),
        ("it was typical", "it was atypical"),
        ("ich will verkaufen", "ich will verlaufen"),
        ("la directora llega hoy mismo", "la director llega hoy mismo"),
        ("I love C", "I love C#", "I love C++"),
        ("fine :)", "fine :(", "fine 👍", "fine 👎"),
        ("a != b", "a = b"),
        ("blood type A-", "blood type A+", "blood type A"),
        ("?", "!", ""),
        ("दिन", "दान", "दीन"),
        ("我喜欢", "我不喜欢"),
        # Signs, operators and units.
        ("-$50 refund", "$50 refund", "$-50 refund", "+$50 refund", "($50) refund"),
        ("balance (500)", "balance 500", "balance 500-", "balance - 500", "balance ~500"),
        ("change -.5", "change .5", "change 5", "change 5!", "change ,5"),
        ("what is 12 * 4", "what is 12 / 4", "what is 12 - 4", "what is 12 4", "what is 12 ** 4"),
        ("(1 + 2) * 3", "1 + (2 * 3)", "1 + 2 * 3"),
        ("range [0, 1)", "range (0, 1]", "range [0,1]"),
        ("rows 1, 200", "rows 1,200", "rows 1.200", "rows 1 200", "rows 1-200", "rows 1:200"),
        ("2ⁿ", "2n"),
        ("Rating: *", "Rating: *****", "Rating:"),
        ("Board 6'", 'Board 6"', "Board 6", "Board 6°"),
        ("blood group AB-", "blood group AB", "blood group AB+"),
        ("5 mW", "5 MW", "5 Mw"),
        ("10 Mb", "10 MB", "10 mb"),
        ("at 100 Mbps", "at 100 MBps"),
        ("under 3 MPa", "under 3 mPa"),
        ("CO levels", "Co levels"),
        # Addresses and code.
        ("https://youtu.be/aBcD", "https://youtu.be/AbCd", "https://youtu.be/abcd"),
        ("see bit.ly/Abcd", "see bit.ly/abcd", "see bit.ly/ABCD"),
        ("jo.ann@x.com", "joann@x.com", "jo-ann@x.com", "jo_ann@x.com"),
        ("see example.com", "see exmaple.com"),
        ("open /tmp/a b", "open /tmp/ab", "open tmp/ab", "open /tmp/Ab"),
        ("x = a - b", "x = a * b", "x = A - b", "x == a - b"),
        ("if x:\n  f()\n  g()", "if x:\n  f()\ng()"),
        ("run ls -l", "run ls -L", "run ls --l", "run ls l"),
        ("cd ..", "cd .", "cd", "cd /"),
        ("call getUser", "call getuser", "call get_user", "call get user"),
        # Marks, spaces and capitals that make other words.
        ("不，要退款", "不要退款", "不 要退款"),
        ("下雨天，留客", "下雨，天留客"),
        ("No, refund please", "No refund please"),
        ("No, refund is needed", "No refund is needed"),
        ("No, money is missing from my account", "No money is missing from my account"),
        ("Don't, stop", "Don't stop", "dont, cancel", "dont cancel"),
        ("Nein, danke", "Nein danke", "Non, merci", "Non merci"),
        ("what is n!", "what is n"),
        ("password Hunter2", "password hunter2"),
        ("Let's eat, grandma", "Let's eat grandma"),
        ("we're here", "were here"),
        ("I will re-sign", "I will resign"),
        ("ask the therapist", "ask the the rapist"),
        ('a "fresh" fish', "a fresh fish"),
        ("the student's books", "the students' books", "the students books"),
        ("made in the US", "made in the us"),
        ("IT is down", "It is down"),
        ("👨‍👩‍👧", "👨👩👧"),
        ("good :D", "good :d", "good :/", "good :*", "good"),
        # Words that are no typos.
        ("we sell iphones", "we sell phones"),
        ("please unlist my item", "please enlist my item"),
        ("check the ureteral stent", "check the urethral stent"),
        ("I need a rebill", "I need a refill"),
        ("add ethanol", "add ethanal"),
        ("after an ileostomy", "after an ileotomy"),
        ("Stop, charging me", "Stop charging me"),
        ("退款了？", "退款了。"),
        ("the vaping ban is new", "the taping ban is new"),
        ("I watch esports", "I watch sports"),
        ("she is a vlogger", "she is a blogger"),
        ("a cold draught", "a cold drought"),
        ("ten metres away", "ten metros away"),
        ("restart the systemd", "restart the system"),
        ("open the gsheets", "open the sheets"),
        ("ask for Sandor today", "ask for Sander today"),
        ("Millar called", "Miller called"),
        ("il cappello rosso", "il capello rosso"),
        ("", "", " ", " "),
    ],
)
def test_texts_that_differ(texts):
    assert number_duplicates(texts).tolist() == list(range(len(texts)))


def test_a_typo_is_no_bridge_between_two_words():
    groups = number_duplicates(["he is plaing", "he is playing", "he is placing"])
    assert groups.tolist() == [0, 1, 2]


def test_a_new_text_has_one_answer_and_costs_no_reading_of_the_index(monkeypatch):
    index = NearestTexts().fit(["it was recieved today", "it has shipped", ""])
    new = ["it was receved today", "I received a cat", "it was received today", "it has shiped", ""]
    assert index.duplicates_of(new).tolist() == [-1, -1, 0, 1, -1]
    for one in (index, pickle.loads(pickle.dumps(index))):
        monkeypatch.setattr(copies, "readings", spy := mock.Mock(wraps=readings))
        assert [one.duplicates_of([text]).item() for text in new] == [-1, -1, 0, 1, -1]
        assert one.partial_fit([new[2]]).duplicates().tolist()[:4] == [0, 1, 2, 0]
        assert spy.call_count <= len(new) + 1
        monkeypatch.undo()


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("threshold", [None, "auto", -1])
def test_blank_texts_duplicate_nothing(threshold):
    index = NearestTexts(MeanEmbedder({"cat": [0.3, 0.1]})).fit(["", "cat", "", " ", "cat"])
    assert index.duplicates(threshold).tolist() == [0, 1, 2, 3, 1]
    assert index.duplicates_of(["", " ", "cat"], threshold).tolist() == [-1, -1, 1]


def test_an_index_of_release_0_3_keeps_its_groups_and_finds_new_texts():
    texts = ["I can't pay $1,000.50!", "-$5 refund", "$5 refund", "it was recieved", "很好，很快"]
    keys = string_hashes(
        ["icantpay$ 1,000.50  1", *["$ 5 refund 0"] * 2, "itwasrecieved 0", "很好很快 0"]
    )
    groups = keys.copy()
    groups[3:4] = string_hashes(["itwasreceived 0"])
    parts = {"text_hashes": string_hashes(texts), "duplicates": {"keys": keys, "groups": groups}}
    index = NearestTexts()
    state = {"embedder_": None, "n_texts_": 5, "_declared": parts, "_format_version": 3}
    index.__setstate__(state)
    new = ["i cant pay $1,000.50", "It was received.", "很好，很快！", "($5) refund", "很好很快 0"]
    for one in (index, pickle.loads(pickle.dumps(index))):
        assert one.duplicates().tolist() == [0, 1, 1, 2, 3]
        assert one.duplicates_of(texts).tolist() == [0, 1, 1, 3, 4]
        assert one.duplicates_of(new).tolist() == [0, 3, 4, -1, -1]
        assert one.partial_fit(new).duplicates().tolist()[5:] == [0, 2, 3, 4, 5]


def test_an_index_is_stored_with_its_duplicates_but_without_its_texts():
    texts = ["the secret parcel", "The secret parcle!", "the parcel secret"]
    content = pickle.dumps(NearestTexts(NgramVectorizer()).fit(texts))
    assert b"secret" not in content
    assert pickle.loads(content).duplicates().tolist() == [0, 0, 1]


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("threshold", [None, "auto", 0.9, 1])
def test_equal_texts_share_a_group_even_without_a_vector(threshold):
    texts = ["👍", "cat", "👍", "👎", "cat tax " * 12_000, "cat tax " * 12_000]
    index = NearestTexts(MeanEmbedder({"cat": [0.3, 0.1], "tax": [-0.7, 0.9]})).fit(texts)
    assert index.duplicates(threshold).tolist() == [0, 1, 0, 2, 3, 3]


def read(data, name):
    return pd.read_csv(data / f"{name}.tsv.gz", sep="\t", quoting=3, keep_default_na=False)


def test_the_automatic_threshold_suits_an_embedder_that_draws_classes_together(data):
    rows = read(data, "classification/banking77_train").sample(1000, random_state=0)
    index = NearestTexts(DANClassifier(random_state=0)).fit(rows.text, rows.label)
    assert index.duplicates(0.9).max() < 800 < 950 < index.duplicates("auto").max()


def test_on_sick_copies_are_found_and_contradictions_are_not(data):
    rows = read(data, "sts/sick_train")
    pairs = rows[rows.label.str.lower() == "contradiction"].iloc[:, :2].to_numpy()
    groups = number_duplicates(pairs.ravel())
    assert np.mean(groups[::2] == groups[1::2]) < 0.005

    rng, texts = random.Random(0), list(rows.iloc[:, 0].unique())
    texts = [text for text in texts if max(map(len, text.split())) > 6]

    def with_typo(text):
        word = max(text.split(), key=len)
        at = rng.randrange(1, len(word) - 1)
        edit = rng.choice([word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]])
        return text.replace(word, word[:at] + edit + word[at + 2 :], 1)

    groups = number_duplicates([*texts, *map(with_typo, texts)]).reshape(2, -1)
    assert np.mean(groups[0] == groups[1]) > 0.95


PARTS = ["The", "received", "recieved", "Logout", "log out", "logoit", "doesn't", "dosen't", "5 mW"]
PARTS += ["x(", "2²", "ΟΔΟΣ", "οδος", "İ", "卡", "\u200b", "’", "ﬁnished", "finishde", *" ,.?\n"]


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=4).map(" ".join), max_size=30), st.text())
def test_the_texts_that_are_passed_over_duplicate_nothing(texts, other):
    texts = [*texts, *(text.replace(" ", "", 1) for text in texts), other, other.upper()]
    (index := copies.Duplicates()).add(texts, first_row=0)
    assert number_duplicates(texts).tolist() == index.groups(len(texts)).tolist()
    assert skeleton(next(readings(other))) == skeleton(other)


@given(st.sampled_from(["received", "aardvark", "zygotes", "logout"]), st.data())
def test_no_edit_that_gives_a_word_is_passed_over(word, data):
    start = data.draw(st.integers(0, len(word)))
    stop = data.draw(st.integers(start, start + 2))
    typo = word[:start] + data.draw(st.text(ascii_lowercase, max_size=2)) + word[stop:]
    with mock.patch.object(spelling, "_n_shared", return_value=len(typo)):
        at_every_place = spelling._edits(typo)
    has = spelling.dictionary().has
    assert set(filter(has, spelling._edits(typo))) == set(filter(has, at_every_place))
