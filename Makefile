PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-clients lint bench format docs

demo: .venv/.installed
	$(BIN)/kata demo

test: .venv/.installed-dev
	$(BIN)/python -m pytest -q -n auto -m "not slow"

test-slow: .venv/.installed-dev
	$(BIN)/python -m pytest -q -n auto -m slow

test-clients: .venv/.installed-dev
	$(BIN)/python tests/clients/run.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(wildcard examples/*/*.py examples/*/kata_*/)
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python tests/benchmarks/run.py

format: .venv/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/.installed-dev
	$(BIN)/python tests/docs/api_reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.installed
