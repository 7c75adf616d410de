"""Every example runs, and reaches a result that chance would not."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from benchmarks.gallery import LEFT_OUT
from sklearn_sentemb._methods import METHODS

ROOT = Path(__file__).parents[1]
CHECKS = {
    "demo": lambda found: found["result"].score["dan"] > max(0.8, found["result"].score["sif"]),
    "accuracy_and_speed": lambda found: (
        {text.get_text() for text in found["axes"].get_legend().texts}
        > set(METHODS) - set(LEFT_OUT)
        and found["scores"].score.min() > 50  # Among 77 classes.
        and len(found["main"].texts) == sum(map(len, found["groups"].values()))
    ),
    "cascade": lambda found: found["results"].accuracy[0.5] > found["results"].accuracy[0] + 0.02,
    "distilling": lambda found: found["accuracy"].mean().idxmax() == "static-dan",
    "explain": lambda found: found["accuracy"][0.9] > found["accuracy"][0] + 0.05,
    "misspellings": lambda found: found["accuracy"].diff(axis=1).subwords["with typos"] > 0.1,
    "grid_search": lambda found: found["accuracy"] > 0.5,
    "wine": lambda found: sorted(found["r2"].values())[1] > 0.68,
    "sts": lambda found: found["spearman"] > 0.4,
    "chinese": lambda found: found["predicted"] == ["好评", "差评"],
    "fine_tuning": lambda found: found["accuracy"]["contrastive"] > found["accuracy"][None] + 0.05,
    "clustering": lambda found: found["agreement"] > 0.2,
    "nearest_sentences": lambda found: set(found["found"].subpackage) == {"signal"},
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(path, monkeypatch, request):
    if path.stem == "wine":
        monkeypatch.setenv("SENTEMB_DATA", str(request.getfixturevalue("data")))
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().draw_without_rendering())
    found = runpy.run_path(str(path), run_name="__main__")
    plt.close("all")
    assert CHECKS[path.stem](found)


def test_the_commands_of_the_tutorial(tmp_path):
    """Its Python runs as a doctest."""
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```sh\n(python -c .*?)```", page, re.DOTALL)
    paths = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | paths, check=True)
    rows = pd.read_csv(tmp_path / "predictions.csv")
    assert (rows.prediction == rows.subpackage).mean() > 0.8
