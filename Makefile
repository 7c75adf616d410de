PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
LOWEST := .venv/lowest
CORE_TESTS ?= tests/text tests/vectors tests/word2vec tests/pooling tests/dan tests/stored \
	tests/test_conformance.py tests/test_limits.py tests/test_search.py \
	-k "not (SelfAttentive or InferSent or Thought or Universal or BERT or Static)"

.PHONY: demo test test-lowest docs

demo: .venv/demo-installed
	$(BIN)/python examples/demo.py

# The tests run the examples, so the gallery need not.
test: SPHINX_OPTIONS = -D plot_gallery=0
test: .venv/dev-installed docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

# The core's tests, with the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -q $(CORE_TESTS)

docs: .venv/dev-installed
	$(BIN)/sphinx-build -q -W --keep-going $(SPHINX_OPTIONS) docs docs/_build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[cli]"
	touch $@

# PyTorch comes first and alone, so that no other package chooses a larger build of it.
.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

# A newer pyarrow installs beside NumPy 1.26, but cannot be imported.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' $< > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install -q --no-compile $(TORCH)
	$(LOWEST)/bin/pip install -q --no-compile -r $(LOWEST)/pins.txt -e ".[sbert,zh,cli]" \
		cloudpickle gensim hypothesis polars psutil pyarrow==15 pytest
	touch $@
