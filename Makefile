PYTHON ?= python3
VENV ?= .venv
SETUP ?= $(VENV)/.installed
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo quick test lowest lint bench growth scale coverage diagnosis labels fuzz completions docs
.DELETE_ON_ERROR:
.DEFAULT_GOAL := demo

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(SETUP)
	rm -rf build/demo && mkdir -p build/demo
	cp fixtures/attrition.csv fixtures/fit.py fixtures/pipeline.mk build/demo
	$(MAKE) --no-print-directory -C build/demo -f pipeline.mk

PYTEST = $(BIN)/python -m pytest -q -n auto --maxprocesses 4

# This leaves out the manual, clusters, stores and the slowest tests.
quick: $(SETUP)
	$(PYTEST) -m 'not slow and not simulation' --ignore tests/test_docs.py --ignore tests/scale

test: $(SETUP)
	$(PYTEST) -m 'not simulation'

# The tests again, with each dependency at the oldest version that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear build/lowest
	sed -n 's/.*"\([a-z-]*\)>=\([0-9.]*\).*# lowest$$/\1==\2/p' pyproject.toml > build/lowest/pins.txt
	build/lowest/bin/python -m pip install --quiet --constraint build/lowest/pins.txt --editable '.[test]'
	$(MAKE) test VENV=build/lowest SETUP=

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY='split Parquet' runs the jobs whose names have these words. Bytecode is compiled first, as in an install.
bench: $(SETUP)
	$(BIN)/python -m compileall -q sampkit benchmarks/peers
	$(BIN)/python benchmarks/compare.py $(ONLY)
	$(BIN)/python benchmarks/frames.py $(ONLY)

growth: $(SETUP)
	$(BIN)/python benchmarks/growth.py $(ONLY)

scale: $(SETUP)
	$(BIN)/python benchmarks/scale.py

# ONLY='Groups Sample' runs the scenarios whose names have one of these words.
coverage: $(SETUP)
	$(BIN)/python benchmarks/simulate.py $(ONLY)
	$(if $(ONLY),,$(PYTEST) -m simulation)

diagnosis: $(SETUP)
	$(BIN)/python benchmarks/diagnosis.py

labels: $(SETUP)
	$(BIN)/python benchmarks/labels.py

# ONLY=60 runs it for so many seconds, in place of ten minutes.
fuzz: $(SETUP)
	$(BIN)/python tests/fuzzing.py $(ONLY)

completions: $(SETUP)
	$(BIN)/sampkit --completion bash > completions/sampkit.bash
	$(BIN)/sampkit --completion zsh > completions/_sampkit
	$(BIN)/sampkit --completion fish > completions/sampkit.fish

docs: $(SETUP)
	$(BIN)/python docs/make_metrics.py > docs/metrics.md
	names=$$($(BIN)/python docs/make_metrics.py --names) && echo "$$names" > sampkit/api/metric_names.json
