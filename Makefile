PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# The command that installs into .venv. CI replaces it with uv, which is faster but does not read pip's configuration.
INSTALL ?= $(BIN)/pip install --quiet
# If it is set, each of the hundreds of processes that the tests start compiles the product again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo install test test-fast test-postgres lint format lock

demo: $(READY)
	$(BIN)/chartreview demo $(if $(PORT),--port $(PORT))

install: $(READY)

test: $(READY)
	$(PYTEST)

# The tests that need no browser and no server, and take under about a second each.
test-fast: $(READY)
	$(PYTEST) -m 'not slow'

# The tests that use the database in process, on a temporary PostgreSQL server.
test-postgres: $(READY)
	$(BIN)/python -m tests.support.run_on_postgres $(PYTEST) -m database

lint: $(READY) node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djhtml --tabwidth 2 --check templates
	npm run --silent lint
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: $(READY) node_modules
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/djhtml --tabwidth 2 templates
	npm run --silent format

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 14) else "ChartReview needs Python 3.14 or later. Try: make demo PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@

node_modules: package-lock.json
	npm ci --silent
	touch $@

# Pins what is installed now. Upgrade a package in .venv first. Each build of PyTorch names its own CUDA libraries.
lock:
	$(BIN)/pip freeze --exclude-editable --exclude gensim --exclude uv | sed -E 's/\+cpu$$//; /^(cuda-|nvidia-|triton)/d' > constraints.txt
