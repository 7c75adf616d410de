"""Every example runs, and reaches a result that chance would not."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "examples"
CHECKS = {
    "demo": lambda found: (found["result"].score > 0.5).sum() == 7,
    "grid_search": lambda found: found["accuracy"] > 0.5,
    "sts": lambda found: found["spearman"] > 0.4,
    "chinese": lambda found: found["predicted"] == ["好评", "差评"],
    "dataframe": lambda found: found["accuracy"] > 0.5,
    "train_once": lambda found: found["accuracy"] > 0.3,
    "fine_tuning": lambda found: found["accuracy"]["contrastive"] > found["accuracy"][None] + 0.05,
    "clustering": lambda found: found["agreement"] > 0.25,
    "nearest_sentences": lambda found: set(found["found"].subpackage) == {"signal"},
}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in FOLDER.glob("*.py")} - {"docstrings"})
)
def test_example(name, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    assert CHECKS[name](runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__"))
