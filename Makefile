# Development commands; docs/building.md describes them.
PYTHON ?= python3

.PHONY: setup build docs lock

setup:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --requirement requirements-dev.txt
	.venv/bin/pip install --no-deps --no-build-isolation --editable .
	.venv/bin/pre-commit install

build:
	.venv/bin/python setup.py --quiet build_ext --inplace

docs:
	.venv/bin/sphinx-build --fail-on-warning docs build/site

lock:
	.venv/bin/uv pip compile pyproject.toml --extra test --group dev --universal --upgrade --quiet \
		--no-annotate --custom-compile-command "make lock" --output-file requirements-dev.txt
