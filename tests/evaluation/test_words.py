import gzip

import pytest

from sklearn_sentemb import WordVectors
from sklearn_sentemb.evaluation import word_analogies, word_similarity

TABLE = WordVectors(
    ["man", "woman", "King", "queen", "tax"],
    [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1], [-1, 0, 0]],
)


def test_analogies_by_section(tmp_path):
    path = tmp_path / "questions"
    path.write_text(
        ": royal\nMan woman king queen\nman woman king tax\n: rare\nman woman elk doe\n"
    )
    result = word_analogies(TABLE, path)
    assert result.iloc[:, :3].to_numpy().tolist() == [[2, 2, 1], [1, 0, 0], [3, 2, 1]]
    assert list(result.index) == ["royal", "rare", "all"]
    assert result.accuracy["all"] == 0.5


@pytest.mark.parametrize(
    "content",
    [
        "# note\nman\twoman\t7.5\nman\ttax\t1\nman\tqueen\t5\nelk\tdoe\t9\n",
        "\ufeffa;b;score\r\nman;woman;7,5\r\n\r\nｍａｎ;tax;1\r\nman;queen;5\r\nelk;doe;9",
    ],
)
def test_similarity_reports_its_coverage(tmp_path, content):
    (tmp_path / "pairs").write_bytes(content.encode())
    result = word_similarity(TABLE, tmp_path / "pairs")
    assert (result["spearman"], result["coverage"]) == pytest.approx((1, 0.75))


def test_bad_rows_are_named():
    with pytest.raises(ValueError, match=r"Row 1 .* 3 words"):
        word_analogies(TABLE, ["man woman king queen", "man woman king"])
    with pytest.raises(ValueError, match="Row 0 is not two words and a score"):
        word_similarity(TABLE, [("man", "woman", "high")])


def test_equal_to_gensim(data, tmp_path):
    table = WordVectors.load(data / "vectors/glove.6B.50d.top100k.txt.xz", 5000)
    questions, pairs = data / "words/questions-words.txt.gz", tmp_path / "pairs"
    pairs.write_bytes(gzip.decompress((data / "words/wordsim353.tsv.gz").read_bytes()))
    theirs = table.to_gensim()
    expected = theirs.evaluate_word_analogies(str(questions))[0]
    assert word_analogies(table, questions).accuracy["all"] == pytest.approx(expected, abs=1e-3)
    expected = theirs.evaluate_word_pairs(str(pairs))[1].statistic
    assert word_similarity(table, pairs)["spearman"] == pytest.approx(expected, abs=1e-4)
