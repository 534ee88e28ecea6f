# Each target makes the environment in .venv on first use.
PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest

# On Linux, PyPI's PyTorch brings gigabytes of CUDA, which are of no use without NVIDIA's driver.
SYSTEM := $(shell uname -s)
NVIDIA_DRIVER := $(wildcard /proc/driver/nvidia/version)$(shell command -v nvidia-smi)
CPU_INDEX := --index-url https://download.pytorch.org/whl/cpu
CPU_TORCH := torch==2.13.0+cpu $(CPU_INDEX)

.PHONY: serve test test-all test-oldest test-image check-gpu lint comparison

serve: .venv/.installed
	$(BIN)/retinaseg serve $(ARGS)

# Side by side, a file at a time, each process on one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test: .venv/.installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: .venv/.installed-dev
	$(PYTEST) $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs Docker Compose on Podman, and tests it. TORCH_SOURCE is pip's options for finding PyTorch's CPU build.
TORCH_SOURCE ?= $(CPU_INDEX)
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
GRAFANA_SCHEMA := .tools/node_modules/@grafana/schema/package.json

test-image: .venv/.installed-dev $(GRAFANA_SCHEMA)
	$(AS_ROOT) env PATH="$$PATH:/usr/sbin:$(CURDIR)/.tools/bin" BIN=$(BIN) TORCH_SOURCE='$(TORCH_SOURCE)' \
		DEBIAN_MIRROR='$(DEBIAN_MIRROR)' docker/test-image.sh

# The schema of the Grafana that Compose runs.
$(GRAFANA_SCHEMA): docker-compose.yml
	npm install --prefix "$(CURDIR)/.tools" --ignore-scripts --no-audit --no-fund --save-exact typescript@5.9.3 \
		@grafana/schema@$$(sed -n 's|.*image: grafana/grafana:\([0-9.]*\).*|\1|p' $<)
	touch $@

# The CUDA tests, the benchmark, and the GPU's results against the CPU's. DEVICE=cpu tries it without a GPU.
DEVICE ?= cuda

check-gpu: .venv/.installed-dev
	$(BIN)/python -m tests.check_gpu $(DEVICE) $(ARGS)

# make comparison DATA=folder-of-data-sets [ARGS="--size paper"]
comparison: .venv/.installed
	$(if $(DATA),,$(error Name the folder of data sets: make comparison DATA=...))
	$(BIN)/retinaseg-train compare --data "$(DATA)" --page docs/comparison.md $(ARGS)

# The tests, with each dependency at the lower bound that pyproject.toml declares. It needs the oldest Python, 3.11.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install uv
	$(OLDEST)/bin/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct --only-binary :all: \
		pyproject.toml --output-file $(OLDEST)/bounds.txt
	$(OLDEST)/bin/uv pip install --python $(OLDEST) --constraint $(OLDEST)/bounds.txt -e '.[dev]'
	$(OLDEST)/bin/pytest $(ARGS)

# TORCH picks a build of PyTorch, such as TORCH='torch --index-url https://download.pytorch.org/whl/cu126'.
# Debian 12's pip can't install from PyTorch's index: it rejects the spelling of typing_extensions there.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install 'pip>=24'
ifdef TORCH
	$(BIN)/pip install $(TORCH)
else ifeq ($(SYSTEM)$(NVIDIA_DRIVER),Linux)
	$(BIN)/pip show --quiet torch 2>/dev/null || $(BIN)/pip install --no-deps --retries 1 --timeout 15 $(CPU_TORCH) \
		|| echo "PyTorch's CPU build can't be had here, so the CUDA build is installed. It runs on a CPU too."
endif
	$(BIN)/pip install -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -e '.[dev]'
	touch $@
