PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs

demo: .venv/demo-installed
	$(BIN)/python examples/demo.py

test: .venv/dev-installed docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

docs: .venv/dev-installed
	$(BIN)/sphinx-build -q -W --keep-going docs docs/_build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[cli]"
	touch $@

# PyTorch comes first and alone, so that no other package chooses a larger build of it.
.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
