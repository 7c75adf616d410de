PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
LOWEST := .venv/lowest
CORE_TESTS ?= tests/text tests/vectors tests/word2vec tests/pooling tests/ngrams tests/dan \
	tests/similarity tests/stored/test_fixtures.py tests/kernels/test_dan.py \
	tests/kernels/test_training.py tests/test_conformance.py

.PHONY: demo quick test test-lowest docs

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

# The core's tests, offline, without PyTorch and without the real data sets.
quick: .venv/quick-installed
	SENTEMB_QUICK=1 SENTEMB_DATA=none HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 \
		$(BIN)/pytest -q -r fE -n 2 --dist loadfile $(CORE_TESTS)

# The same, with the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	SENTEMB_QUICK=1 OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -q $(CORE_TESTS) tests/cli

docs: .venv/dev-installed
	$(BIN)/sphinx-build -q -W --keep-going $(SPHINX_OPTIONS) docs docs/_build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[cli]"
	touch $@

.venv/quick-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[quick]"
	touch $@

# PyTorch comes first and alone, so that no other package chooses a larger build of it.
.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH)
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/quick-installed

# A newer pyarrow installs beside NumPy 1.26, but cannot be imported.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([^,"]*\).*/\1==\2/p' $< > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install -q --no-compile -r $(LOWEST)/pins.txt -e ".[quick]" pyarrow==15
	touch $@
