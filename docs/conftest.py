import pytest

collect_ignore = ["_build", "gallery"]  # They hold copies of the examples.


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
