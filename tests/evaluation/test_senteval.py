import pytest

from sklearn_sentemb import MeanEmbedder
from sklearn_sentemb.evaluation import senteval


@pytest.mark.parametrize(("name", "score"), [("sick-entailment", 0.5), ("snli", 1)])
def test_sick_s_features_cannot_tell_which_text_came_first(name, score):
    split = [("a", "b"), ("b", "a")] * 5, [0, 1] * 5
    embedder = MeanEmbedder({"a": [1, 0], "b": [0, 1]}).fit(["a"])
    tasks = {name: dict.fromkeys(["train", "dev", "test"], split)}
    assert senteval(embedder, tasks).score[name] == score
