PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-python lint wheel

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "LaneLens needs Python 3.11 or newer: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --editable '.[dev]'
	@$(BIN)/python -m compileall -q analyses server
	@touch $@

# The faulty examples must be reported (status 1), and their fixed twins must pass.
demo: $(INSTALLED)
	@$(BIN)/lanelens check $(filter-out %-fixed.ll,$(wildcard examples/*.ll)); test $$? -eq 1
	@printf '\nThe fixed twins:\n\n'
	@$(BIN)/lanelens check examples/*-fixed.ll

test: test-python

test-python: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --quiet

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(INSTALLED)
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

-include vscode-extension/extension.mk
