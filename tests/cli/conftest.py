import shlex

import pandas as pd
import pytest

from sklearn_sentemb._cli.main import main
from tests.samples import table, topic_texts


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, labels = topic_texts()
    pd.DataFrame({"review": texts, "topic": labels}).to_csv("data.csv", index=False)
    table().save("table.vec")


@pytest.fixture
def sentemb(files, capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run
