"""What was downloaded once works without the hub, however the hub is away."""

import socket

import pytest

from sklearn_sentemb import StaticEmbedder
from tests.mock_hub import environment, mock_hub
from tests.samples import run_python, tiny_bert, topic_texts

CODE = """
from sklearn_sentemb import SentenceBERTEmbedder, StaticEmbedder
from sklearn_sentemb._utils import hub
hub._WAITING_SECONDS = 1
for model in (SentenceBERTEmbedder("own/bert", backend="torch"), StaticEmbedder("own/static")):
    print(model.fit_transform(["cat dog"])[0, 0])
try:
    StaticEmbedder("own/other").fit(["cat"])
except (ConnectionError, ValueError) as error:
    print(error)
"""


def test_the_cache_answers_when_the_hub_stalls_and_lacks_a_file_that_we_do_not_need(tmp_path):
    model = StaticEmbedder(tiny_bert(), epochs=0).fit(topic_texts()[0])
    model.save_pretrained(tmp_path / "static")
    with mock_hub({"own/bert": tiny_bert(), "own/static": tmp_path / "static"}, tmp_path) as env:
        *online, refusal = run_python(CODE, env=env).splitlines()
    assert float(online[1]) == pytest.approx(model.transform(["cat dog"])[0, 0])
    assert "no model that you can access" in refusal

    next(tmp_path.glob("hub/*static/snapshots/*/modules.json")).unlink()  # As model2vec leaves it.
    with socket.create_server(("127.0.0.1", 0), backlog=99) as stalled:
        env = environment(stalled.getsockname()[1], tmp_path)
        *offline, failure = run_python(CODE, env=env).splitlines()
    assert offline == online
    assert "cannot be reached" in failure
