KAFKA_PORT ?= 9092
# The first interpreter that pyproject.toml allows, unless one is given: make test PYTHON=python3.13
PYTHON ?= $(or $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null && echo $$name && break; done), \
	$(error Hostwise needs Python 3.11 or newer, up to 3.14. Install it, or name it with PYTHON=/path/to/python))
BIN := .venv/bin
DEVTOOLS := PYTHONPATH=.
# Many tests wait more than they compute, so even two cores keep this many processes busy.
WORKERS ?= 4
# Tests start the command hundreds of times, and without cached bytecode each start would compile it again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --dist loadscope --no-loadscope-reorder

# The URL reaches the shell in a variable, and make never expands it, so it stays text whatever it holds.
unexport URL
crawl: export CRAWL_URL := $(value URL)
MAKEOVERRIDES :=

.PHONY: help crawl test test-fast test-pods image lint bench chaos generate constraints kafka-up kafka-down

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

crawl: .venv/runtime-installed ## Crawl a site: make crawl URL=https://example.org/
	@test -n "$$CRAWL_URL" || { echo "Say what to crawl: make crawl URL=https://example.org/" >&2; exit 2; }
	@exec $(BIN)/hostwise crawl -- "$$CRAWL_URL"

test: .venv/dev-installed ## Install the programs that tests need, then run every test
	$(BIN)/python -m devtools.programs
	$(PYTEST) --numprocesses $(WORKERS)

test-fast: .venv/dev-installed ## Run the quick tests that need nothing but Python
	$(PYTEST) --numprocesses auto --maxprocesses 4 -m "not programs and not slow"

image: .venv/dev-installed ## Build the image, and crawl a site from it
	$(BIN)/python -m devtools.image

test-pods: .venv/dev-installed ## Install the chart on a real node, and crawl in its pods
	$(BIN)/python -m devtools.pods

lint: .venv/dev-installed ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev-installed ## Measure speed and memory, on real pages too with PAGES=FILE
	$(BIN)/python -m benchmarks $(if $(PAGES),--pages "$(PAGES)")

chaos: .venv/dev-installed ## Crawl on Kafka while services and the broker are killed
	$(BIN)/python -m devtools.chaos

generate: .venv/dev-installed ## Rewrite the files that are generated from the source
	for script in scripts/generate_*.py; do $(DEVTOOLS) $(BIN)/python $$script || exit; done

constraints: ## Pin the newest versions that pyproject.toml allows in constraints.txt
	$(PYTHON) scripts/pin_versions.py

kafka-up: ## Start a real broker on 127.0.0.1, port KAFKA_PORT (9092)
	@$(DEVTOOLS) $(PYTHON) scripts/kafka.py up "$(KAFKA_PORT)"

kafka-down: ## Stop that broker and delete its data
	@$(DEVTOOLS) $(PYTHON) scripts/kafka.py down "$(KAFKA_PORT)"

# An environment that exists is only ever added to, never made again.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# pip leaves an editable install uncompiled, which slows every start where Python may not write bytecode.
COMPILE := $(BIN)/python -m compileall -q schemas core config services runtime library cli

$(BIN)/pip:
	@$(PYTHON) -m venv .venv

.venv/runtime-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Hostwise into .venv" >&2
	@$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	@$(COMPILE)
	@touch $@ .venv/runtime-installed
