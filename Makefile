# Each target makes the environment in .venv on first use.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint comparison

serve: .venv/.installed
	$(BIN)/retinaseg serve $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make comparison DATA=folder-of-data-sets
comparison: .venv/.installed
	$(if $(DATA),,$(error Name the folder of data sets: make comparison DATA=...))
	$(BIN)/retinaseg-train compare --data "$(DATA)" --page docs/comparison.md

# TORCH picks a build of PyTorch, such as TORCH='torch --index-url https://download.pytorch.org/whl/cpu'.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(BIN)/pip install $(TORCH))
	$(BIN)/pip install -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -e '.[dev]'
	touch $@
