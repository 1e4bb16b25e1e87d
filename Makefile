PYTHON ?= python3
# Use RUNTIME=gpu for CUDA. The two cannot share one .venv.
RUNTIME ?= cpu
SOURCE ?= export/earsight_export/sample.mp4
BIN := .venv/bin

.PHONY: demo test lint stubs

demo: .venv/installed-export
	$(BIN)/earsight watch "$$SOURCE"

test: .venv/installed-train,dev
	if command -v npm >/dev/null; then for each in tests clients/node; do npm install --prefix $$each; done; fi
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: .venv/installed-train,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/buf lint protos

stubs: .venv/installed-train,dev
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/generate-stubs.sh

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[$(RUNTIME),$*]"
	touch $@

# Passed through the environment, so that no file name is read as shell or make syntax.
override SOURCE := $(value SOURCE)
export SOURCE
