# Every target sets up what it needs. Pass flags in ARGS: make play ARGS="-g zork1 -n 50"

PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev,web
INFORM_LIBRARY ?= /usr/share/inform6/library
STORY_OUT ?= lantern/stories/skerry.b64

BIN := $(VENV)/bin
# uv is the quicker, but reads none of pip's settings, so pip takes over if it fails.
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
INSTALLED := $(VENV)/.installed

# Compiling every dependency would slow the install, so each module is compiled when first used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install play web test lint story

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1: /p' Makefile

install: $(INSTALLED) ## build .venv, with Jericho and the test tools in it

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("Lantern needs Python 3.10 or later. Try: make PYTHON=python3.12")'
	@command -v gcc >/dev/null || { echo "Jericho is compiled as it installs: install gcc first." >&2; exit 1; }
	@echo "Installing into $(VENV), which takes a minute or so."
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(PIP) uv && $(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$(EXTRAS)]" || \
	$(PIP) --editable ".[$(EXTRAS)]"
	$(BIN)/python -c 'import jericho, lantern.cli.play, lantern.server.tools'
	@touch $@

play: install ## watch the agent play the bundled story
	$(BIN)/python run_agent.py -v $(ARGS)

web: install ## start the web app
	$(BIN)/python -m lantern web $(ARGS)

# Tests often wait for a server, so three workers are needed to keep two cores busy.
test: install ## run the tests; ARGS=--slow adds the slow ones, and GAMES_DIR those that need stories
	$(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install ## check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# -~S and -~D leave out strict mode and the debugging verbs, with which a player could cheat.
story: ## compile the bundled story; needs inform6-compiler and inform6-library
	@command -v inform6 >/dev/null || { echo "Install inform6-compiler and inform6-library first." >&2; exit 1; }
	@folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	inform6 -v5 '-~S' '-~D' +include_path=$(INFORM_LIBRARY) lantern/stories/skerry.inf "$$folder/story.z5" && \
	$(PYTHON) -m base64 "$$folder/story.z5" > "$(STORY_OUT)"
